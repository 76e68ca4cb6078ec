/* The table of operations. operation.def has the rows, and explains them. */
#pragma once

#include "stablehlo/tree.h"

typedef enum {
    FIELD_NEEDED = 1 << 0,
    FIELD_NESTED = 1 << 1,  /* Text has it in the operation's record. */
    FIELD_ONLY_V1 = 1 << 2, /* Of the versions in VHLO. */
    FIELD_FROM_V2 = 1 << 3,
    FIELD_MAYBE = 1 << 4, /* Bytecode marks whether it is there. */
} FieldTrait;

typedef struct {
    const char *name; /* NULL ends a row. */
    AttrId attr;      /* ATTR_NONE if the operation's own rule reads it. */
    unsigned traits;
} OperationField;

typedef struct Translator Translator;

/* Returns the instruction that is the operation's result, or the tuple of its results. Returns NULL
 * after an error, or if it gave each result its instruction itself. */
typedef Instr *TranslationRule(Translator *t, Operation *op);

enum { MAX_FIELDS = 17 };
#define AT_LEAST(count) (-1 - (count))

struct OperationInfo {
    const char *name;
    int versions;
    Opcode opcode;
    int operands, regions; /* A number, or AT_LEAST one. */
    TranslationRule *rule;
    const char *syntax; /* NULL if it has only the generic one. */
    OperationField fields[MAX_FIELDS + 1];
};

extern const OperationInfo operation_table[]; /* Ends with a row that has no name. */
extern const char generic_syntax[];

/* The fields that hold a convolution's ConvAxes, for its input, kernel and output. */
extern const char *const label_fields[3][3];

/* A convolution's window: each key of the short syntax, and its field. */
extern const char *const window_keys[5][2];

/* The row for a name in any dialect that is read. NULL, and what to say, if there is none. */
const OperationInfo *operation_named(Tree *tree, Str name, const char **problem);

const OperationInfo *operation_for(Opcode opcode); /* Its first row outside MHLO, or NULL. */
const OperationField *operation_field(const OperationInfo *info, Str name); /* Or NULL. */

/* A case of an enumerated attribute as StableHLO names it, but for capitals. */
const char *enum_case_name(AttrId id, int64_t value);

/* constraints.c: what StableHLO asks of a valid instruction that it does not meet, or NULL. */
const char *broken_constraint(Arena *arena, const Instr *in);

static inline bool operation_is(const Operation *op, const char *name)
{
    return strcmp(op->info->name, name) == 0;
}

static inline const Term *operation_get(const Operation *op, const char *name)
{
    return entries_get(op->attributes, name);
}

/* Takes the first step off a syntax. */
static inline Str syntax_next(const char **syntax)
{
    const char *start = *syntax + (**syntax == ' '), *end = start;
    while (*end && *end != ' ')
        end++;
    *syntax = end;
    return (Str){start, end - start};
}

static inline bool step_is_literal(Str step)
{
    return step.count == 1 ? step.at[0] != '%' : step.at[0] >= 'a' && step.at[0] <= 'z';
}
