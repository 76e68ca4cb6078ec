/* MLIR as both readers give it: operations with regions, values and attributes. The type of a value
 * is a Shape already. Attributes are flat, as in VHLO: the fields of #stablehlo.gather<...> and its
 * like belong to the operation itself. */
#pragma once

#include "ir/module.h"

/* An attribute, a type or a location. Beside each kind, the members that it uses. */
typedef enum {
    TERM_UNIT,
    TERM_BOOL,       /* number */
    TERM_INT,        /* number; text is its type */
    TERM_REAL,       /* real; text is its type */
    TERM_STRING,     /* text */
    TERM_WORD,       /* text: a case of an enumeration */
    TERM_SYMBOL,     /* text */
    TERM_LIST,       /* items */
    TERM_ARRAY,      /* items; text is their type */
    TERM_DICTIONARY, /* items */
    TERM_RECORD,     /* items; text is its name, as in #stablehlo.NAME<key = value> */
    TERM_DENSE,      /* shape; literal has that shape, or is the one scalar of a splat */
    TERM_RESOURCE,   /* shape; text names its bytes */
    TERM_VERBATIM,   /* text: an attribute of another dialect, such as Shardy's */
    TERM_ELEMENT,    /* text: a type such as f32 or index */
    TERM_TYPE,       /* shape */
    TERM_FUNCTION,   /* shape: a tuple of the inputs' tuple and the results' */
    TERM_NOWHERE,
    TERM_POSITION, /* position; text is the file */
    TERM_NAMED,    /* text; items has the location that it names */
    TERM_CALL,     /* items: the callee's location, and the caller's */
    TERM_FUSED,    /* items */
} TermKind;

typedef struct Term Term;

typedef struct {
    Str key; /* Empty in a list. */
    const Term *value;
    Span span;
} Entry;
typedef VEC(Entry) Entries;

struct Term {
    TermKind kind;
    Str text;
    union {
        int64_t number;
        double real;
        const Literal *literal;
        struct {
            int32_t line, column, end_line, end_column;
        } position;
    };
    const Shape *shape;
    Entries items;
};

typedef struct {
    const Shape *shape;
    const Term *location; /* Of a region's argument; may be NULL. */
    Instr *instr;         /* What the translator made of it. */
} Value;
typedef VEC(Value *) Values;

typedef struct Operation Operation;
typedef struct OperationInfo OperationInfo;

/* StableHLO's regions have one block. */
typedef struct {
    Values arguments;
    Operation *first, *last;
} Region;

struct Operation {
    const OperationInfo *info;
    Span span; /* Of its name; in bytecode, its offset. */
    Values operands;
    Value *results;
    int64_t result_count;
    Entries attributes;
    VEC(Region *) regions;
    const Term *location; /* May be NULL. */
    Operation *next;
};

typedef struct {
    Arena arena;
    Module *module; /* Owns the shapes and literals. */
    Region top;
    Map operations; /* From a name, as it was spelt, to its OperationInfo. */
    Map resources;  /* From a name to a Str of bytes. */
} Tree;

/* Aliases, splats and shared entries let a few bytes stand for much. This bounds how much. */
static inline int64_t work_allowed(int64_t input_size)
{
    return (1 << 22) + 64 * input_size;
}

#define TERM(tree, of_kind, ...) term_new(tree, (Term){.kind = TERM_##of_kind, __VA_ARGS__})
Term *term_new(Tree *tree, Term term);
void entries_add(Tree *tree, Entries *entries, Str key, const Term *value);
const Entry *entries_find(Entries entries, const char *key); /* NULL if it is absent. */
const Term *entries_get(Entries entries, const char *key);

Value *region_add_argument(Tree *tree, Region *region, const Shape *shape, const Term *location);
void region_append(Region *region, Operation *op);
void operation_set_results(Tree *tree, Operation *op, ShapeList shapes);

/* types.c */

const char *element_spelling(Type type);
Type element_named(Str name); /* TYPE_COUNT if HLO has no such type. */

/* A size or a bound of DIM_UNBOUNDED is `?`. Returns NULL, and why, if HLO cannot hold the type. */
const Shape *tensor_type(Tree *tree, Str element, Ints sizes, Ints bounds, const char **problem);
const Shape *tuple_type(Tree *tree, ShapeList elements, const char **problem);
extern const char unranked_problem[], quantized_problem[];

void type_print(Buf *out, const Shape *shape);
const char *type_text(Arena *arena, const Shape *shape); /* For messages: cut if long. */

/* The elements of a tensor, or the one of a splat, from MLIR's raw form; NULL if the size is wrong.
 */
const Literal *dense_from_bytes(Arena *arena, const Shape *shape, Str bytes);

/* term_print.c: as MLIR prints them. term_print gives up, and returns false, once `out` holds more
 * than `limit` bytes. */
bool term_print(Buf *out, const Term *term, int64_t limit);
void quoted_print(Buf *out, Str text);
void identifier_print(Buf *out, Str name); /* In quotes if it needs them. */

/* The readers fill a tree, or return false after adding an error. */
bool tree_parse(Tree *tree, Source *source, Span part, Diags *diags);
bool tree_decode(Tree *tree, const Source *source, Str bytes, Diags *diags);

/* One attribute or type in text, as bytecode holds those that have no encoding. */
const Term *term_parse(Tree *tree, Str text, Diags *diags);

/* The bytecode in a source: all of it, or the part that jax.export wrapped. `at` is NULL if none.
 */
Str bytecode_within(Str file);
