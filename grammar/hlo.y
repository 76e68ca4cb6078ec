/* The structure of HLO text. It knows no opcodes or attributes: each action is one call into
 * src/text, which keeps what is being built on stacks of its own.
 *
 * Some actions read on in the text themselves: those for an opening, a '#', an instruction's
 * attributes, the start of a tuple and the stack frame tables. Each is the only move in its state,
 * so bison has not looked ahead.
 *
 * Every reduction costs time, so the rules for an ordinary line go through few symbols. */
%require "3.6"
%define api.pure full
%define api.prefix {hlo_yy}
%define api.token.prefix {TOKEN_}
%define api.value.type union
%define api.location.type {Span}
%define parse.error custom
%locations
%expect 0
%param {Parser *p}

%code requires {
#include "text/parser.h"
}

%code provides {
int scanner_next(HLO_YYSTYPE *value, Span *span, Parser *p);
}

%code {
#undef yylex
#define yylex scanner_next

/* Tuples, operands and inline computations each nest up to the limit, a few symbols a level. */
#define YYMAXDEPTH (32 * MAX_NESTING)

#define YYLLOC_DEFAULT(whole, parts, count)                                                        \
    ((whole) = (Span){(count) ? YYRHSLOC(parts, 1).begin : YYRHSLOC(parts, 0).end,                 \
                      YYRHSLOC(parts, count).end})

#define JOIN(first, last) ((Span){(first).begin, (last).end})

#define TEXT(span) parser_name(p, span)

/* Stops at the first error, which the action has reported. */
#define TRY(call)                                                                                  \
    if (!(call))                                                                                   \
    YYABORT

static void yyerror(Span *span, Parser *p, const char *message)
{
    cursor_fail_at(&p->text, *span, "%s", message);
}
}

%token END 0 "the end of the text"
%token MODULE "'HloModule'" FILE_NAMES "'FileNames'" ENTRY "'ENTRY'" ROOT "'ROOT'" ARROW "'->'"
%token WORD "a word" NAME "a name"
%token <const Shape *> ARRAY "a shape"
%token SEPARATOR OTHER
%token CALLEE CALLEES /* After an attribute's name, if its action found computations there. */

%type <bool> entry
%type <const Shape *> shape tuple signature
%type <int64_t> tuple_start

%%

module: header tables computations             { TRY(parse_module_end(p)); }
      ;

header: %empty
      | MODULE name colon                      { parse_header(p, @1, TEXT(@2)); }
        attributes                             { TRY(parse_header_end(p)); }
      ;

colon: %empty | ':' ;

tables: %empty
      | FILE_NAMES                             { TRY(stack_frames_read(&p->text)); }
      ;

computations: computation
            | computations computation
            | computations MODULE              { TRY(parse_second_module(p, @2)); }
            ;

computation: entry name signature '{'          { TRY(parse_computation(p, $1, @1, TEXT(@2), @2)); }
             instructions '}'                  { TRY(parse_body_end(p, $3, @3)); }
             attributes                        { parse_computation_end(p); }
           ;

entry: %empty { $$ = false; } | ENTRY { $$ = true; } ;

signature: %empty                              { $$ = NULL; }
         | '(' ')' ARROW shape                 { $$ = $4; @$ = @4; }
         | '(' parameters ')' ARROW shape      { $$ = $5; @$ = @5; }
         ;

parameters: name colon shape | parameters ',' name colon shape ;

instructions: instruction | instructions instruction ;

instruction: label application attributes      { TRY(parse_instruction(p, false, @1, TEXT(@1), JOIN(@1, @2))); }
           | ROOT label application attributes { TRY(parse_instruction(p, true, @1, TEXT(@2), JOIN(@2, @3))); }
           ;

label: WORD '='                                { parser_expect_instr(p, TEXT(@1)); @$ = @1; }
     | NAME '='                                { parser_expect_instr(p, TEXT(@1)); @$ = @1; }
     ;

application: opening ')' | opening operands ')' ;

opening: ARRAY WORD '('                        { TRY(parse_opening(p, $1, @1, TEXT(@2), @2)); }
       | tuple WORD '('                        { TRY(parse_opening(p, $1, @1, TEXT(@2), @2)); }
       | WORD '('                              { TRY(parse_opening(p, NULL, @1, TEXT(@1), @1)); }
       ;

operands: reference | operands ',' reference
        | compound | operands ',' compound
        ;

compound: ARRAY reference                      { TRY(parse_operand_shape(p, $1, @$)); }
        | tuple reference                      { TRY(parse_operand_shape(p, $1, @$)); }
        | application                          { TRY(parse_nested_operand(p, @1)); }
        ;

reference: WORD                                { TRY(parse_operand(p, TEXT(@1), @1)); }
         | NAME                                { TRY(parse_operand(p, TEXT(@1), @1)); }
         | reference '#'                       { TRY(parse_operand_element(p, @$)); }
         ;

attributes: %empty                             { TRY(parse_printed_attributes(p)); }
          | attributes ',' WORD '='            { TRY(parse_attribute(p, TEXT(@3), @3)); }
          | attributes called                  { TRY(parse_attribute_end(p, @2.end)); }
          ;

called: CALLEE callee | CALLEES '{' '}' | CALLEES '{' callees '}' ;

callees: callee | callees ',' callee ;

callee: name                                   { TRY(parse_callee(p, TEXT(@1), @1)); }
      | '{'                                    { TRY(parse_inline_computation(p, @1)); }
        instructions '}'                       { TRY(parse_inline_computation_end(p)); }
      ;

shape: ARRAY | tuple ;

tuple: tuple_start ')'                         { $$ = parse_tuple_end(p, $1, @$); }
     | tuple_start elements ')'                { $$ = parse_tuple_end(p, $1, @$); }
     ;

tuple_start: '('                               { $$ = p->elements.count; TRY(parse_tuple(p)); }
           ;

elements: shape                                { parse_tuple_element(p, $1); }
        | elements ',' shape                   { parse_tuple_element(p, $3); }
        ;

name: WORD | NAME ;

%%

static int yyreport_syntax_error(const yypcontext_t *context, Parser *p)
{
    yysymbol_kind_t kinds[YYNTOKENS];
    const char *expected[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, kinds, YYNTOKENS);
    for (int i = 0; i < count; i++)
        expected[i] = yysymbol_name(kinds[i]);
    parse_syntax_error(p, *yypcontext_location(context), expected, count);
    return 0;
}

bool grammar_run(Parser *p)
{
    return yyparse(p) == 0 && !p->text.failed;
}
