/* The scanner of MLIR text. It works in place, and shares its position with the parser's cursor,
 * which reads all that follows an operation's name. */
%option reentrant bison-bridge bison-locations extra-type="Parser *" prefix="mlir_yy"
%option full 8bit batch never-interactive nodefault noyywrap nounput noinput warn
%option noyyalloc noyyrealloc noyyfree

%{
#include "mlir.tab.h"

#define YYSTYPE MLIR_YYSTYPE
#define YYLTYPE MLIR_YYLTYPE
#define YY_DECL static int scan(YYSTYPE *yylval_param, YYLTYPE *yylloc_param, yyscan_t yyscanner)
#define YY_FATAL_ERROR(message) ((void)yy_fatal_error, (void)yyscanner, out_of_memory())

/* flex ends each match with a NUL. The cursor and the messages need the text whole. */
#define YY_USER_ACTION                                                                             \
    *yy_cp = yyg->yy_hold_char;                                                                    \
    *yylloc = cursor_span(text, yytext, text->at = yy_cp);
%}

word     [A-Za-z_][A-Za-z0-9_.$]*
suffix   [A-Za-z0-9_.$-]+

%%
%{
    Cursor *text = &yyextra->text;
    yyg->yy_c_buf_p = (char *)text->at;
    yyg->yy_hold_char = *text->at;
%}

[ \t\r\n\f\v]+|"\xef\xbb\xbf"  {}
"//"[^\n\r]*                   {}
[,=}]                          { return yytext[0]; }
"%"{suffix}                    { return MLIR_VALUE; }
":"" "*[0-9]+                  { return MLIR_COUNT; }
{word}|"\""{suffix}"\""        { return MLIR_NAME; }
"^"{suffix}                    { return MLIR_LABEL; }
[#!]{word}                     { return MLIR_ALIAS; }
"{-#"                          { return MLIR_RESOURCES; }
.                              { return MLIR_OTHER; }
<<EOF>>                        { *yylloc = cursor_span(text, text->end, text->end); return 0; }
%%

/* flex's few allocations live as long as the tree. */
void *yyalloc(yy_size_t size, yyscan_t scanner)
{
    return arena_alloc(parser_arena(yyget_extra(scanner)), size, 1);
}

void *yyrealloc(UNUSED void *old, UNUSED yy_size_t size, UNUSED yyscan_t scanner)
{
    out_of_memory(); /* Only a second buffer would need it. */
}

void yyfree(UNUSED void *block, UNUSED yyscan_t scanner)
{
}

/* As for HLO, flex is given only the two NULs that end the text, and scans up to them. */
void mlir_scanner_open(Parser *p)
{
    yylex_init_extra(p, &p->scanner);
    yy_scan_buffer((char *)p->text.end, 2, p->scanner);
}

int mlir_scanner_next(YYSTYPE *value, Span *span, Parser *p)
{
    if (p->pause == AT_TOKEN)
        return scan(value, span, p->scanner);
    int token = p->pause == AT_REGION ? MLIR_REGION : MLIR_DONE;
    p->pause = AT_TOKEN;
    return token;
}
