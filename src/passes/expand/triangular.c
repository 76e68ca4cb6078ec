/* triangular-solve and cholesky. Both halve the problem a few times, so that most of the work is
 * in matrix products, and finish with a loop over rows or columns. Matrices here have one batch
 * axis in front. */
#include "passes/expand/expand.h"

#include <math.h>

enum { ROWS = 1, COLUMNS = 2 };
enum { SMALL = 64, MOST_HALVINGS = 4 };

static int64_t size_of(const Instr *x, int axis)
{
    return x->shape->dims.at[axis];
}

static Instr *as_batch(Builder *b, Instr *x)
{
    const Shape *s = x->shape;
    int64_t batch = ints_product((Ints){s->dims.at, s->rank - 2});
    x = build_with_dims(b, x, INTS(batch, s->dims.at[s->rank - 2], s->dims.at[s->rank - 1]));
    return build_as(b, x, working_type(s->type));
}

static Instr *from_batch(Builder *b, Instr *x, const Shape *shape)
{
    return build_with_dims(b, build_as(b, x, shape->type), shape->dims);
}

static Instr *transposed(Builder *b, Instr *x)
{
    return build_transpose(b, x, INTS(0, COLUMNS, ROWS));
}

static Instr *conjugated(Builder *b, Instr *x)
{
    if (!x || !type_is(x->shape->type, CLASS_COMPLEX))
        return x;
    Instr *imaginary = build_unary(b, OP_NEGATE, build_unary(b, OP_IMAG, x));
    return build_binary(b, OP_COMPLEX, build_unary(b, OP_REAL, x), imaginary);
}

static Instr *adjoint(Builder *b, Instr *x)
{
    return conjugated(b, transposed(b, x));
}

/* from - x y */
static Instr *minus_product(Builder *b, Instr *from, Instr *x, Instr *y)
{
    Instr *product = build_dot(b, x, y, (DotSpec){INTS(0), INTS(COLUMNS), INTS(0), INTS(ROWS)});
    return build_binary(b, OP_SUBTRACT, from, product);
}

static Instr *block(Builder *b, Instr *x, int64_t top, int64_t bottom, int64_t left, int64_t right)
{
    return build_slice_axis(b, build_slice_axis(b, x, ROWS, top, bottom), COLUMNS, left, right);
}

static Instr *indices_along(Builder *b, const Instr *x, int axis)
{
    return x ? build_iota(b, shape_with_type(x->shape, index_type_for(size_of(x, axis))), axis)
             : NULL;
}

/* Whether `row direction column`, for each element of a square matrix. */
static Instr *where(Builder *b, const Instr *x, Direction direction)
{
    return build_compare(b, direction, indices_along(b, x, ROWS), indices_along(b, x, COLUMNS));
}

/* One number for each matrix of the batch, spread to the shape of `like`. */
static Instr *for_each_element(Builder *b, Instr *numbers, const Instr *like)
{
    return like ? build_broadcast(b, build_reshape(b, numbers, INTS(size_of(like, 0))),
                                  like->shape->dims, INTS(0))
                : NULL;
}

/* x[i] = (rhs[i] - a[i, :i] x[:i]) / a[i, i] */
static Instr *solve_by_rows(Builder *b, Instr *a, Instr *rhs, bool unit_diagonal)
{
    Instr *below = build_select(b, where(b, a, COMPARE_GT), a, build_filled(b, a, 0));
    CountedLoop loop =
        loop_begin(b, size_of(a, ROWS), INSTRS(build_filled(b, rhs, 0), a, below, rhs));
    Builder *body = &loop.body;
    Instr *i = loop.index, *x = loop.state[0];
    Instr *row = minus_product(body, build_slice_at(body, loop.state[3], ROWS, i),
                               build_slice_at(body, loop.state[2], ROWS, i), x);
    if (!unit_diagonal) {
        Instr *pivot =
            build_slice_at(body, build_slice_at(body, loop.state[1], ROWS, i), COLUMNS, i);
        row = build_binary(body, OP_DIVIDE, row, for_each_element(body, pivot, row));
    }
    loop.state[0] = build_update_at(body, x, ROWS, i, row);
    return loop_end(b, &loop)[0];
}

/* Solves a x = rhs, reading the lower triangle of `a` only. */
static Instr *solve_lower(Builder *b, Instr *a, Instr *rhs, bool unit_diagonal, int halvings)
{
    if (b->error)
        return NULL;
    int64_t n = size_of(a, ROWS), h = n / 2;
    if (n <= SMALL || halvings == 0)
        return solve_by_rows(b, a, rhs, unit_diagonal);
    Instr *top = solve_lower(b, block(b, a, 0, h, 0, h), build_slice_axis(b, rhs, ROWS, 0, h),
                             unit_diagonal, halvings - 1);
    Instr *rest =
        minus_product(b, build_slice_axis(b, rhs, ROWS, h, n), block(b, a, h, n, 0, h), top);
    Instr *bottom = solve_lower(b, block(b, a, h, n, h, n), rest, unit_diagonal, halvings - 1);
    return build_concatenate(b, INSTRS(top, bottom), ROWS);
}

/* x op(a) = rhs is op(a)' x' = rhs', and an upper triangle is a lower one read backwards. */
static Instr *expand_solve(Builder *b, Instr *in)
{
    if (in->op != OP_TRIANGULAR_SOLVE || instr_is_dynamic(in))
        return NULL;
    if (in->shape->element_count == 0)
        return build_zeros(b, in->shape);
    Instr *a = as_batch(b, in->operands[0]), *rhs = as_batch(b, in->operands[1]);
    SolveTranspose mode = attr_int(in, ATTR_TRANSPOSE_A);
    bool right_side = !attr_int(in, ATTR_LEFT_SIDE);
    bool flipped = (mode != SOLVE_NO_TRANSPOSE) != right_side;
    bool upper = (bool)attr_int(in, ATTR_LOWER) == flipped;
    a = mode == SOLVE_ADJOINT ? conjugated(b, a) : a;
    a = flipped ? transposed(b, a) : a;
    rhs = right_side ? transposed(b, rhs) : rhs;
    if (upper) {
        a = build_reverse(b, a, INTS(ROWS, COLUMNS));
        rhs = build_reverse(b, rhs, INTS(ROWS));
    }
    Instr *x = solve_lower(b, a, rhs, attr_int(in, ATTR_UNIT_DIAGONAL), MOST_HALVINGS);
    x = upper ? build_reverse(b, x, INTS(ROWS)) : x;
    return from_batch(b, right_side ? transposed(b, x) : x, in->shape);
}

static Instr *real_part(Builder *b, Instr *x)
{
    return x && type_is(x->shape->type, CLASS_COMPLEX) ? build_unary(b, OP_REAL, x) : x;
}

/* v = a[:, j] - l conj(l[j, :]); l[j:, j] = v[j:] / sqrt(v[j]) */
static Instr *factor_by_columns(Builder *b, Instr *a)
{
    CountedLoop loop = loop_begin(b, size_of(a, ROWS), INSTRS(build_filled(b, a, 0), a));
    Builder *body = &loop.body;
    Instr *j = loop.index, *l = loop.state[0];
    Instr *v = minus_product(body, build_slice_at(body, loop.state[1], COLUMNS, j), l,
                             adjoint(body, build_slice_at(body, l, ROWS, j)));
    Instr *root = build_unary(body, OP_SQRT, real_part(body, build_slice_at(body, v, ROWS, j)));
    root = for_each_element(body, build_as(body, root, a->shape->type), v);
    Instr *rows = indices_along(body, v, ROWS);
    Instr *here = rows ? build_broadcast_scalar(body, j, rows->shape) : NULL;
    Instr *column = build_select(body, build_compare(body, COMPARE_GT, rows, here),
                                 build_binary(body, OP_DIVIDE, v, root), build_filled(body, v, 0));
    column = build_select(body, build_compare(body, COMPARE_EQ, rows, here), root, column);
    loop.state[0] = build_update_at(body, l, COLUMNS, j, column);
    return loop_end(b, &loop)[0];
}

/* The lower triangular l with l l* = a, reading the lower triangle of `a` only. */
static Instr *factor(Builder *b, Instr *a, int halvings)
{
    if (b->error)
        return NULL;
    int64_t n = size_of(a, ROWS), h = n / 2;
    if (n <= SMALL || halvings == 0)
        return factor_by_columns(b, a);
    Instr *first = factor(b, block(b, a, 0, h, 0, h), halvings - 1);
    Instr *beside = solve_lower(b, first, adjoint(b, block(b, a, h, n, 0, h)), false, halvings - 1);
    Instr *below = adjoint(b, beside);
    Instr *last = factor(b, minus_product(b, block(b, a, h, n, h, n), below, beside), halvings - 1);
    Instr *top = build_concatenate(b, INSTRS(first, build_filled(b, beside, 0)), COLUMNS);
    return build_concatenate(b, INSTRS(top, build_concatenate(b, INSTRS(below, last), COLUMNS)),
                             ROWS);
}

/* A matrix that is not positive definite gives NaN throughout. */
static Instr *poison_failures(Builder *b, Instr *l)
{
    Instr *real = real_part(b, l);
    Instr *is_bad = build_unary(b, OP_NOT, build_compare_int(b, COMPARE_GT, real, 0));
    is_bad = build_binary(b, OP_AND, is_bad, where(b, l, COMPARE_EQ));
    Instr *failed = for_each_element(b, build_sum(b, is_bad, INTS(ROWS, COLUMNS)), l);
    return build_select(b, failed, build_filled(b, l, NAN), l);
}

static Instr *expand_cholesky(Builder *b, Instr *in)
{
    if (in->op != OP_CHOLESKY || instr_is_dynamic(in))
        return NULL;
    if (in->shape->element_count == 0)
        return build_zeros(b, in->shape);
    bool lower = attr_int(in, ATTR_LOWER);
    Instr *a = as_batch(b, in->operands[0]);
    Instr *l = poison_failures(b, factor(b, lower ? a : transposed(b, a), MOST_HALVINGS));
    return from_batch(b, lower ? l : transposed(b, l), in->shape);
}

bool pass_triangular_solve_expander(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, expand_solve);
}

bool pass_cholesky_expander(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, expand_cholesky);
}
