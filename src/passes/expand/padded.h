/* An array with bounded dynamic dimensions, as static data and run-time sizes. */
#pragma once

#include "passes/expand/expand.h"

typedef struct {
    Instr *data;   /* At the bounds. What lies past the sizes is arbitrary. */
    Instr **sizes; /* An s32[] for each axis; NULL where the size is the bound. */
    Ints bounds;
} Padded;

/* The size of any axis. */
Instr *padded_extent(Builder *b, Padded x, int64_t axis);

/* The sizes that a reshape of `x` to the bounded shape `to` has; false if they are ambiguous. */
bool padded_reshaped_sizes(Builder *b, Padded x, const Shape *to, Instr **sizes);

/* The data of `x`, for the bounds and sizes of `y`. */
Instr *padded_reshape(Builder *b, Padded x, Padded y);

/* Builds what `in` computes from arrays, with the static `shape`, and fills in the sizes of its
 * result; several results have the same sizes. Fails the builder if there is no rule for it. */
Instr *padded_compute(Builder *b, const Instr *in, const Shape *shape, const Padded *operands,
                      Instr **sizes);
