/* Computing values ahead of time. */
#pragma once

#include "passes/pass.h"

enum {
    FOLDING_BUDGET = 1 << 23,    /* For one pass, in elements as interp_fold counts them. */
    WORK_PER_STORED_ELEMENT = 8, /* On top of that, so that large constants can be rearranged. */
    SMALL_ARRAY = 64,
};

/* The value of an instruction whose operands are constants, or iotas, broadcasts or tuples of such.
 * NULL if it has none, or if that would take more work than one instruction is allowed or than is
 * left in `*budget`. */
const Literal *fold_instr(PassContext *cx, const Instr *in, int64_t *budget);

/* The same, if a constant would be better than the instruction. It may be larger than the
 * constants that it comes from only up to `limit` elements. */
const Literal *fold_if_worthwhile(PassContext *cx, const Instr *in, int64_t limit, int64_t *budget);

/* Whether build_empty would be simpler than this instruction, an array without elements. */
bool empty_is_replaceable(PassContext *cx, const Instr *in);

/* A constant, or a broadcast where the constant's text would be a long row of `{}`. */
Instr *build_empty(Builder *b, const Shape *shape);
