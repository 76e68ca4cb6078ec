/* The structure of MLIR text. It knows no operations: each action is one call into src/stablehlo.
 *
 * Most actions read on in the text themselves. Each is the only move in its state, so bison has not
 * looked ahead. An operation's syntax then tells the scanner what it stopped at: REGION or DONE. */
%require "3.6"
%define api.pure full
%define api.prefix {mlir_yy}
%define api.token.prefix {MLIR_}
%define api.location.type {Span}
%define parse.error custom
%locations
%expect 0
%param {Parser *p}

%code requires {
#include "stablehlo/parser.h"
}

%code provides {
int mlir_scanner_next(MLIR_YYSTYPE *value, Span *span, Parser *p);
}

%code {
#undef yylex
#define yylex mlir_scanner_next
#define YYMAXDEPTH (8 * MAX_NESTING)
#define YYLLOC_DEFAULT(whole, parts, count) ((whole) = YYRHSLOC(parts, count))

/* Stops at the first error, which the action has reported. */
#define TRY(call)                                                                                  \
    if (!(call))                                                                                   \
    YYABORT

static void yyerror(Span *span, Parser *p, const char *message)
{
    cursor_fail_at(&p->text, *span, "%s", message);
}
}

%token VALUE COUNT NAME LABEL ALIAS RESOURCES OTHER
%token REGION DONE

%%

file: %empty
    | file operation
    | file ALIAS '='                           { TRY(parse_alias(p, @2)); }
    | file RESOURCES                           { TRY(parse_resources(p)); }
    ;

operation: head DONE                           { TRY(parse_operation_end(p)); }
         ;

head: NAME                                     { TRY(parse_operation(p, @1)); }
    | results '=' NAME                         { TRY(parse_operation(p, @3)); }
    | head opening label operations '}'        { TRY(parse_region_end(p)); }
    ;

results: result
       | results ',' result
       ;

result: VALUE                                  { TRY(parse_result(p, @1, (Span){0})); }
      | VALUE COUNT                            { TRY(parse_result(p, @1, @2)); }
      ;

opening: REGION                                { TRY(parse_region(p)); }
       ;

label: %empty
     | LABEL                                   { TRY(parse_label(p)); }
     ;

operations: %empty
          | operations operation
          ;

%%

static int yyreport_syntax_error(const yypcontext_t *context, Parser *p)
{
    yysymbol_kind_t expected[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, expected, YYNTOKENS);
    const char *what = count == 1 && expected[0] == YYSYMBOL_VALUE ? "a value" : "'='";
    for (int i = 0; i < count; i++)
        if (expected[i] == YYSYMBOL_NAME)
            what = count > 1 && p->statements.count ? "an operation or '}'" : "an operation";
    p->text.at = p->text.source->text + yypcontext_location(context)->begin;
    if (yypcontext_token(context) == YYSYMBOL_LABEL)
        cursor_fail(&p->text, p->text.at, "a region of StableHLO has only one block");
    cursor_expected(&p->text, what);
    return 0;
}

bool mlir_grammar_run(Parser *p)
{
    return yyparse(p) == 0 && !p->text.failed;
}
