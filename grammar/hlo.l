/* The scanner of HLO text. It works in place, and shares its position with the parser's cursor,
 * which reads attribute values and literals in between its tokens. */
%option reentrant bison-bridge bison-locations extra-type="Parser *" prefix="hlo_yy"
/* Not `fast`: flex 2.6.4 then reads past its table for some bytes. */
%option full 8bit batch never-interactive nodefault noyywrap nounput noinput warn
%option noyyalloc noyyrealloc noyyfree

%{
#include "hlo.tab.h"

#define YYSTYPE HLO_YYSTYPE
#define YYLTYPE HLO_YYLTYPE
#define YY_DECL static int scan(YYSTYPE *yylval_param, YYLTYPE *yylloc_param, yyscan_t yyscanner)
#define YY_FATAL_ERROR(message) ((void)yy_fatal_error, (void)yyscanner, out_of_memory())

/* flex ends each match with a NUL. The cursor and the messages need the text whole. */
#define YY_USER_ACTION                                                                             \
    *yy_cp = yyg->yy_hold_char;                                                                    \
    *yylloc = parser_advance(p, yytext, yy_cp);

#define SEEK(position) (yyg->yy_c_buf_p = (char *)(position), yyg->yy_hold_char = *(position))
#define TEXT(skipped) ((Str){yytext + (skipped), yyleng - (skipped)})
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
{word}                       { yylval->TOKEN_WORD = TEXT(0); return TOKEN_WORD; }
"%"[A-Za-z0-9_.-]+           { yylval->TOKEN_NAME = TEXT(1); return TOKEN_NAME; }
{array}|"b("{array}")"       { yylval->TOKEN_ARRAY = shape_of_token(&p->text, TEXT(0));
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

/* Half of all tokens are one sign, perhaps after a blank. Those are not worth a call of flex. */
static int scan_quickly(YYSTYPE *value, Span *span, Parser *p)
{
    static const bool is_sign[256] = {['('] = 1, [')'] = 1, [','] = 1, ['='] = 1};
    const char *at = p->text.at + (*p->text.at == ' ');
    bool found = is_sign[(unsigned char)*at];
    *span = parser_advance(p, at, at + found);
    return found ? *at : scan(value, span, p->scanner);
}

int scanner_next(YYSTYPE *value, Span *span, Parser *p)
{
    static const int tokens[] = {[NEXT_VALUE] = TOKEN_VALUE,
                                 [NEXT_CALLEE] = TOKEN_CALLEE,
                                 [NEXT_CALLEES] = TOKEN_CALLEES};
    NextToken next = p->next;
    if (p->text.failed)
        return TOKEN_HLO_YYerror;
    if (next == NEXT_SCANNED)
        return scan_quickly(value, span, p);
    p->next = NEXT_SCANNED;
    *span = parser_advance(p, p->text.at, p->text.at);
    return tokens[next];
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
