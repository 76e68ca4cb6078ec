/* Which of several instructions most likely brought in a type or a size: the one of the greatest
 * height, which is the longest chain of arithmetic after it. */
#pragma once

#include "ir/module.h"

/* Whether it only supplies or packs values. */
bool op_is_plumbing(Opcode op);

/* What it adds to the height of its operands. */
int arithmetic_weight(const Instr *in);

/* Breaks ties of height: the later, the likelier a cause. */
typedef enum {
    STANDING_PLUMBING,
    STANDING_ARITHMETIC,
    STANDING_PROMOTION, /* A conversion within an installed package. */
    STANDING_OWN_CONVERSION,
    STANDING_INPUT,
    STANDINGS
} Standing;

Standing standing_as_cause(Arena *arena, const Instr *in);

/* The conversion or parameter, in its computation, through which a type first came to an
 * instruction; or NULL. */
const Instr *type_source(Arena *arena, const Instr *in, Type type);
