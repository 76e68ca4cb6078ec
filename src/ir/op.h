/* The opcode table. Passes ask for a trait, not for a list of opcodes. */
#pragma once

#include "ir/attr.h"

typedef enum {
#define OP(id, ...) OP_##id,
#include "ir/op.def"
#undef OP
    OP_COUNT
} Opcode;

typedef enum {
    TRAIT_ELEMENTWISE = 1 << 0,  /* A result element depends on the operands' at its index. */
    TRAIT_COMMUTES = 1 << 1,     /* Its two operands may be swapped. */
    TRAIT_COSTLY = 1 << 2,       /* Elementwise, and takes many cycles. */
    TRAIT_FORWARDS = 1 << 3,     /* Its value is its first operand's. */
    TRAIT_CONTROL_FLOW = 1 << 4, /* Runs its computations on whole values, not on elements. */
    TRAIT_EFFECT = 1 << 5,       /* Changes hidden state: the random generator's. */
    TRAIT_TRANSFER = 1 << 6,     /* send, recv, their dones, infeed and outfeed. */
    TRAIT_COLLECTIVE = 1 << 7,
    TRAIT_STARTS = 1 << 8, /* Begins an asynchronous operation, which one that FINISHES ends. */
    TRAIT_FINISHES = 1 << 9,
} Trait;

enum { ANY_ARITY = -1, MAX_OP_ATTRS = 15 };

typedef struct {
    Str name;
    int arity;
    unsigned traits;
    AttrSlot attrs[MAX_OP_ATTRS + 1];
} OpInfo;

extern const OpInfo op_table[OP_COUNT];

/* What any instruction takes besides its opcode's row, and what a module takes. */
extern const AttrSlot common_attrs[], module_attrs[];

static inline const char *op_name(Opcode op)
{
    return op_table[op].name.at;
}

/* Whether it has any of the traits. */
static inline bool op_has(Opcode op, unsigned traits)
{
    return op_table[op].traits & traits;
}

Opcode op_named(Str name); /* OP_COUNT if there is none. */

/* How the opcode takes an attribute, common ones included; NULL if it does not. */
const AttrSlot *op_attr_slot(Opcode op, AttrId id);

/* Whether it takes that many operands, today or in the form from before tokens. */
bool op_takes_operands(Opcode op, int64_t count);
