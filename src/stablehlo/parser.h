/* What the grammar of MLIR text and its actions share. The grammar owns the nesting of operations
 * and regions. After an operation's name, its syntax (operation.def) reads on with the cursor, and
 * pauses at each region. Errors stick, as in any Cursor: what is read after one is a placeholder.
 */
#pragma once

#include "stablehlo/operation.h"
#include "text/cursor.h"

/* A name for one value, or for the `count` of `%x:2`. */
typedef struct {
    Str name;
    Span span;
    int64_t count;
    Value *values; /* NULL while it is out of scope. */
} Binding;

typedef struct {
    Binding name;
    const Shape *shape;
    const Term *location;
} Argument;

/* An operation that is being read. */
typedef struct {
    Operation *op;
    const char *syntax;      /* The steps that are left. */
    int64_t first_result;    /* In Parser.results. */
    VEC(Argument) arguments; /* Of its regions, where they are named outside them. */
    Region *region;          /* The one that is open. */
    int64_t first_binding;   /* Of that region, in Parser.in_scope. */
} Statement;

typedef struct {
    Cursor text;
    Tree *tree;
    void *scanner;
    enum { AT_TOKEN, AT_REGION, AT_OPERATION_END } pause; /* Where a syntax has stopped. */
    VEC(Statement) statements;                            /* The innermost is last. */
    VEC(Binding) results;                                 /* Of those, and then of the next. */
    int64_t results_taken;
    VEC(Binding *) in_scope;
    Map bindings;
    Map aliases; /* From #name or !name to a Term. */
} Parser;

static inline Arena *parser_arena(const Parser *p)
{
    return &p->tree->arena;
}

/* grammar/mlir.l and mlir.y */
void mlir_scanner_open(Parser *p);
bool mlir_grammar_run(Parser *p);

/* parse.c: the grammar's actions, which return false after an error. */
bool parse_result(Parser *p, Span name, Span count);
bool parse_operation(Parser *p, Span name);
bool parse_operation_end(Parser *p);
bool parse_region(Parser *p);
bool parse_label(Parser *p);
bool parse_region_end(Parser *p);
bool parse_alias(Parser *p, Span name);
bool parse_resources(Parser *p);

Value *read_operand(Parser *p);
Binding read_value_name(Parser *p);
Argument read_argument(Parser *p, const Term **attributes); /* %x: type {attributes} loc(...) */

/* parse_syntax.c: runs a statement's steps up to its next region, or to their end. */
void syntax_resume(Parser *p, Statement *s);

/* parse_term.c */
Str read_word(Parser *p, const char *what);
Str read_quoted(Parser *p);
Str read_bracketed(Parser *p); /* From an opening bracket of any kind to its partner. */
const Term *read_term(Parser *p);
const Term *read_bare_term(Parser *p); /* A `: type` after a number is not its own. */
const Term *read_record(Parser *p, Str name);
const Term *read_labels(Parser *p);   /* [b, 0, f]x[0, i, o]->[b, 0, f], as a record. */
const Term *read_location(Parser *p); /* loc(...); NULL if none comes next. */

/* parse_type.c */
typedef VEC(const Shape *) ShapeVec;
const Term *read_type(Parser *p);
const Shape *read_shape(Parser *p); /* The type of a value. */
ShapeVec read_shapes(Parser *p);    /* One or more, with commas. */
ShapeVec read_shapes_in_parentheses(Parser *p);
ShapeVec read_result_shapes(Parser *p); /* One, or any number in parentheses. */

/* parse_dense.c */
const Term *read_dense(Parser *p); /* What follows `dense`. */
Str read_hex_string(Parser *p, Arena *arena);
void read_element(Parser *p, Type type, void *data, int64_t index);
int hex_digit(char c); /* -1 if it is none. */
