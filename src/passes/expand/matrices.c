#include "passes/expand/matrices.h"

Instr *matrix_from(Builder *b, Instr *x)
{
    const Shape *s = x->shape;
    int64_t batch = ints_product((Ints){s->dims.at, s->rank - 2});
    x = build_with_dims(b, x, INTS(batch, s->dims.at[s->rank - 2], s->dims.at[s->rank - 1]));
    return build_as(b, x, working_type(s->type));
}

Instr *matrix_to(Builder *b, Instr *x, const Shape *shape)
{
    return build_with_dims(b, build_as(b, x, shape->type), shape->dims);
}

Instr *matrix_transposed(Builder *b, Instr *x)
{
    return build_transpose(b, x, INTS(0, COLUMNS, ROWS));
}

Instr *matrix_conjugated(Builder *b, Instr *x)
{
    if (!x || !type_is(x->shape->type, CLASS_COMPLEX))
        return x;
    Instr *imaginary = build_unary(b, OP_NEGATE, build_unary(b, OP_IMAG, x));
    return build_binary(b, OP_COMPLEX, build_unary(b, OP_REAL, x), imaginary);
}

Instr *matrix_adjoint(Builder *b, Instr *x)
{
    return matrix_conjugated(b, matrix_transposed(b, x));
}

Instr *matrix_real_part(Builder *b, Instr *x)
{
    return x && type_is(x->shape->type, CLASS_COMPLEX) ? build_unary(b, OP_REAL, x) : x;
}

Instr *matrix_product(Builder *b, Instr *x, Instr *y)
{
    return build_dot(b, x, y, (DotSpec){INTS(0), INTS(COLUMNS), INTS(0), INTS(ROWS)});
}

Instr *matrix_minus_product(Builder *b, Instr *from, Instr *x, Instr *y)
{
    return build_binary(b, OP_SUBTRACT, from, matrix_product(b, x, y));
}

Instr *matrix_block(Builder *b, Instr *x, int64_t top, int64_t bottom, int64_t left, int64_t right)
{
    return build_slice_axis(b, build_slice_axis(b, x, ROWS, top, bottom), COLUMNS, left, right);
}

static Instr *indices_along(Builder *b, const Instr *x, int axis, Type type)
{
    return build_iota(b, shape_with_type(x->shape, type), axis);
}

Instr *matrix_where(Builder *b, const Instr *x, Direction direction)
{
    if (!x)
        return NULL;
    Type type = index_type_for(max64(size_of(x, ROWS), size_of(x, COLUMNS)));
    Instr *rows = indices_along(b, x, ROWS, type);
    return build_compare(b, direction, rows, indices_along(b, x, COLUMNS, type));
}

Instr *matrix_where_index(Builder *b, const Instr *x, int axis, Direction direction, Instr *index)
{
    if (!x)
        return NULL;
    Type type = index_type_for(size_of(x, axis));
    Instr *places = indices_along(b, x, axis, type);
    return build_compare(b, direction, places,
                         build_broadcast_scalar(b, build_as(b, index, type), x->shape));
}

Instr *matrix_masked(Builder *b, Instr *mask, Instr *x)
{
    return build_select(b, mask, x, build_filled(b, x, 0));
}

Instr *matrix_spread(Builder *b, Instr *numbers, const Instr *like)
{
    return like ? build_broadcast(b, build_with_dims(b, numbers, INTS(size_of(like, 0))),
                                  like->shape->dims, INTS(0))
                : NULL;
}

/* The elements are scaled by the largest, so that their squares neither overflow nor vanish. */
Instr *matrix_norm(Builder *b, Instr *x)
{
    Instr *sizes = build_unary(b, OP_ABS, x);
    if (!sizes)
        return NULL;
    Type type = sizes->shape->type;
    Instr *largest = build_reduce(b, sizes, build_scalar(b, type, 0), INTS(ROWS, COLUMNS),
                                  build_reducer(b, OP_MAXIMUM, type));
    Instr *is_zero = build_compare_int(b, COMPARE_EQ, largest, 0);
    Instr *scale = build_select(b, is_zero, build_filled(b, largest, 1), largest);
    Instr *scaled = build_binary(b, OP_DIVIDE, sizes, matrix_spread(b, scale, x));
    Instr *sum = build_sum(b, build_binary(b, OP_MULTIPLY, scaled, scaled), INTS(ROWS, COLUMNS));
    return build_binary(b, OP_MULTIPLY, build_unary(b, OP_SQRT, sum), scale);
}
