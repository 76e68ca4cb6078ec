/* What the expanders of linear algebra share. Matrices here have one batch axis in front. Like the
 * builder's functions, those that return an instruction accept NULL. */
#pragma once

#include "passes/expand/expand.h"

enum { ROWS = 1, COLUMNS = 2 };

static inline int64_t size_of(const Instr *x, int axis)
{
    return x->shape->dims.at[axis];
}

/* From an array of rank 2 or more, in the type to compute in; and back. */
Instr *matrix_from(Builder *b, Instr *x);
Instr *matrix_to(Builder *b, Instr *x, const Shape *shape);

Instr *matrix_transposed(Builder *b, Instr *x);
Instr *matrix_conjugated(Builder *b, Instr *x);
Instr *matrix_adjoint(Builder *b, Instr *x);
Instr *matrix_real_part(Builder *b, Instr *x);
Instr *matrix_product(Builder *b, Instr *x, Instr *y);
Instr *matrix_minus_product(Builder *b, Instr *from, Instr *x, Instr *y); /* from - x y */
Instr *matrix_block(Builder *b, Instr *x, int64_t top, int64_t bottom, int64_t left, int64_t right);

/* For each element, whether `row direction column`; or whether its place along the axis is so
 * beside the index of a loop. */
Instr *matrix_where(Builder *b, const Instr *x, Direction direction);
Instr *matrix_where_index(Builder *b, const Instr *x, int axis, Direction direction, Instr *index);

/* `x` where the mask holds, and 0 elsewhere. */
Instr *matrix_masked(Builder *b, Instr *mask, Instr *x);

/* One number for each matrix of the batch, spread to the shape of `like`. */
Instr *matrix_spread(Builder *b, Instr *numbers, const Instr *like);

/* For each matrix, the square root of the sum of its elements' squared magnitudes. */
Instr *matrix_norm(Builder *b, Instr *x);
