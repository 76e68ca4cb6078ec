/* Computing values ahead of time. */
#pragma once

#include "passes/pass.h"

/* The value of an instruction whose operands are constants, or iotas, broadcasts or tuples of such.
 * NULL if it has none, or if that would take more work than one instruction is allowed or than is
 * left in `*budget`. */
const Literal *fold_instr(PassContext *cx, const Instr *in, int64_t *budget);

/* Whether build_empty would be simpler than this instruction, an array without elements. */
bool empty_is_replaceable(PassContext *cx, const Instr *in);

/* A constant, or a broadcast where the constant's text would be a long row of `{}`. */
Instr *build_empty(Builder *b, const Shape *shape);
bool empty_prints_briefly(const Shape *shape);
