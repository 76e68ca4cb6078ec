/* The scanner of HLO text. It works in place, and shares its position with the parser's cursor,
 * which reads attribute values and literals in between its tokens. */
%option reentrant bison-bridge bison-locations extra-type="Parser *" prefix="hlo_yy"
/* Not `fast`: flex 2.6.4 then reads past its table for some bytes. */
%option full 8bit batch never-interactive nodefault noyywrap nounput noinput warn
%option noyyalloc noyyrealloc noyyfree

%{
#include "hlo.tab.h"
#include "text/runs.h"

/* Half of all tokens are one sign, and should not pay for the registers that the others need. */
#define OUT_OF_LINE __attribute__((noinline))

#define YYSTYPE HLO_YYSTYPE
#define YYLTYPE HLO_YYLTYPE
#define YY_DECL                                                                                    \
    OUT_OF_LINE static int scan(YYSTYPE *yylval_param, YYLTYPE *yylloc_param, yyscan_t yyscanner)
#define YY_FATAL_ERROR(message) ((void)yy_fatal_error, (void)yyscanner, out_of_memory())

/* flex ends each match with a NUL. The cursor and the messages need the text whole. */
#define YY_USER_ACTION                                                                             \
    *yy_cp = yyg->yy_hold_char;                                                                    \
    *yylloc = parser_advance(p, yytext, yy_cp);

#define SEEK(position) (yyg->yy_c_buf_p = (char *)(position), yyg->yy_hold_char = *(position))
#define FAIL(...) return cursor_fail_at(&p->text, *yylloc, __VA_ARGS__), TOKEN_HLO_YYerror
%}

blank    [ \t\r\f\v]
word     [A-Za-z_][A-Za-z0-9_.-]*
digit    [0-9]
utf8     [\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}

/* The braces of a layout start with an axis or a colon, and those of a computation never do. */
braced   ([^{}\0]|"{"[^{}\0]*"}")*"}"
layout   "{}"|[ \t\r\n]*"{"" "*[0-9:-]{braced}
array    [A-Za-z][A-Za-z0-9]*" "*"["[^\[\]\0]*"]"{layout}?

/* What a log puts before each line: glog's prefix, a time stamp, a rank, or several of those. */
clock    {digit}{2}":"{digit}{2}":"{digit}{2}([.,]{digit}+)?
stamp    "["?{digit}{4}"-"{digit}{2}"-"{digit}{2}[T ]{clock}(Z|[+-]{digit}{2}":"?{digit}{2})?"]"?":"?
origin   " "+({digit}+" "+)?[^ \]\n\0]+":"{digit}+"]"
glog     [IWEF]{digit}+" "{clock}{origin}
prefix   ("[rank"{digit}+"]:"" "?)?({glog}|{stamp}(" "{glog}|" "+[IWEFD]{origin})?)

/* PyTorch/XLA's tensor-graph files have prose around each module, which starts in these ways. */
prose    "["[A-Za-z]+"]"{blank}*\n|"TensorsGraphInfo:"|"Graph Hash:"|"## END_GRAPH"

%x COMMENT PROSE LOG

%%
%{
    Parser *p = yyextra;
    const char *resume = NULL; /* Where a comment or a sweep for log prefixes began. */
    SEEK(p->text.at);
    yy_set_bol(p->text.at == p->begin);
%}

^"//"{blank}*"-----"{blank}*  { if (p->splitting) return TOKEN_SEPARATOR; }
{blank}+                     {}
{blank}*\n" "*               { yy_set_bol(1); }
"//"[^\n\r]*                 {}
"\xef\xbb\xbf"               { yy_set_bol(1); }
"/*index="{digit}+"*/"       {}
"/*"                         { resume = yytext; BEGIN(COMMENT); }
<COMMENT>[^*]+|"*"           {}
<COMMENT>"*/"                { BEGIN(INITIAL); }
<COMMENT><<EOF>>             { *yylloc = parser_advance(p, resume, resume + 2);
                               p->text.at = p->end;
                               BEGIN(INITIAL);
                               FAIL("this comment is never closed"); }

"HloModule"                  { return TOKEN_MODULE; }
"FileNames"                  { return TOKEN_FILE_NAMES; }
"ENTRY"                      { return TOKEN_ENTRY; }
"ROOT"                       { return TOKEN_ROOT; }
"->"                         { return TOKEN_ARROW; }
[(){},=:#]                   { return yytext[0]; }
{word}                       { return TOKEN_WORD; }
"%"[A-Za-z0-9_.-]+           { return TOKEN_NAME; }
{array}|"b("{array}")"       { yylval->TOKEN_ARRAY = shape_of_token(&p->text, (Str){yytext, yyleng});
                               return p->text.failed ? TOKEN_HLO_YYerror : TOKEN_ARRAY; }

    /* A value can span lines, so the first prefix has all of them overwritten with blanks. */
^{prefix}                    { resume = yytext; SEEK(resume); yy_set_bol(1); BEGIN(LOG); }
<LOG>^{prefix}               { memset(yytext, ' ', yyleng); }
<LOG>.|\n                   { const char *end = memchr(yytext, '\n', p->end - yytext);
                               SEEK(end ? end + 1 : p->end);
                               yy_set_bol(1); }
<LOG><<EOF>>                 { SEEK(resume); BEGIN(INITIAL); }

^{prose}                     { BEGIN(PROSE); }
<INITIAL,PROSE>^"## BEGIN_GRAPH" { BEGIN(INITIAL); }
<PROSE>[^\n#]+|[\n#]         {}

"\xc2\xa0"                   { FAIL("this is a non-breaking space; use an ordinary one"); }
"\x1b["                      { FAIL("this is a terminal's colour code; save the text without them"); }
{utf8}|[!-~]                 { return TOKEN_OTHER; }
.                            { FAIL("expected HLO as plain text, in ASCII or UTF-8; this may be "
                                    "UTF-16, a gzip file or a binary proto"); }
<INITIAL,PROSE><<EOF>>       { *yylloc = parser_advance(p, p->end, p->end); return 0; }
%%

/* flex's few allocations live as long as the cursor. */
void *yyalloc(yy_size_t size, yyscan_t scanner)
{
    return arena_alloc(&yyget_extra(scanner)->text.scratch, size, 1);
}

void *yyrealloc(UNUSED void *old, UNUSED yy_size_t size, UNUSED yyscan_t scanner)
{
    out_of_memory(); /* Only a second buffer would need it. */
}

void yyfree(UNUSED void *block, UNUSED yyscan_t scanner)
{
}

/* flex counts a buffer's size in an int. So it is given only the two NULs that end the text, and
 * scans from the cursor up to them. */
void scanner_open(Parser *p)
{
    yylex_init_extra(p, &p->scanner);
    yy_scan_buffer(p->end, 2, p->scanner);
}

/* flex's automaton waits for a load at each byte. So the tokens of an ordinary line are measured
 * below, many bytes at a time, wherever only one of the rules above can match. */

static Marks shape_stops(Bytes b)
{
    return (Marks)((b == ']') | (b == '}') | (b <= ' '));
}

/* Where a shape without blanks ends, given its '['. NULL if a layout might yet follow. */
static const char *shape_end(const char *bracket, const char *limit)
{
    const char *last = run_end(bracket, limit, shape_stops);
    if (last[0] == ']' && last[1] == '{')
        last = run_end(last + 1, limit, shape_stops);
    if (*last != ']')
        return *last == '}' ? last + 1 : NULL;
    char next = last[1 + (last[1] == ' ')];
    return next > ' ' && next != '{' ? last + 1 : NULL;
}

/* A word in lower case, or a shape whose very text the rules have matched before. */
OUT_OF_LINE static int scan_word(YYSTYPE *value, Span *span, Parser *p, const char *at)
{
    const char *end = run_end(at, p->end, name_stops);
    char next = end[*end == ' '];
    bool may_be_shape = next == ' ' || next == '[' || (at[0] == 'b' && at[1] == '(');
    if (may_be_shape) {
        end = *end == '[' ? shape_end(end, p->end) : NULL;
        value->TOKEN_ARRAY = end ? map_str_get(&p->text.shapes, (Str){at, end - at}) : NULL;
        if (!value->TOKEN_ARRAY)
            return scan(value, span, p->scanner);
    }
    *span = parser_advance(p, at, end);
    return may_be_shape ? TOKEN_ARRAY : TOKEN_WORD;
}

OUT_OF_LINE static int scan_name(Span *span, Parser *p, const char *at)
{
    *span = parser_advance(p, at, run_end(at + 1, p->end, name_stops));
    return TOKEN_NAME;
}

static int scan_quickly(YYSTYPE *value, Span *span, Parser *p)
{
    static const bool is_sign[256] = {['('] = 1, [')'] = 1, [','] = 1, ['='] = 1,
                                      ['{'] = 1, ['}'] = 1, [':'] = 1};
    const char *at = p->text.at;
    while (*at == ' ' || *at == '\n')
        at++;
    if (is_sign[(unsigned char)*at]) {
        *span = parser_advance(p, at, at + 1);
        return *at;
    }
    if (*at == '%' && is_name_char(at[1]))
        return scan_name(span, p, at);
    if (is_lower(*at))
        return scan_word(value, span, p, at);
    return scan(value, span, p->scanner);
}

int scanner_next(YYSTYPE *value, Span *span, Parser *p)
{
    NextToken next = p->next;
    if (p->text.failed)
        return TOKEN_HLO_YYerror;
    if (next == NEXT_SCANNED)
        return scan_quickly(value, span, p);
    p->next = NEXT_SCANNED;
    *span = parser_advance(p, p->text.at, p->text.at);
    return next == NEXT_CALLEE ? TOKEN_CALLEE : TOKEN_CALLEES;
}

Landmark scanner_next_landmark(Parser *p, Span *span)
{
    YYSTYPE value;
    for (int token; (token = scanner_next(&value, span, p));) {
        if (token == TOKEN_MODULE || token == TOKEN_SEPARATOR)
            return token == TOKEN_MODULE ? LANDMARK_HEADER : LANDMARK_SEPARATOR;
        p->has_text = true;
        if (token == TOKEN_OTHER && p->text.at[-1] == '"') {
            const char *inside = p->text.at--;
            string_read(&p->text);
            p->text.at = p->text.at < inside ? inside : p->text.at; /* If it is never closed. */
        }
        p->text.failed = false; /* The part's own reading will report it. */
    }
    return LANDMARK_END;
}
