/* triangular-solve and cholesky. Both halve the problem a few times, so that most of the work is
 * in matrix products, and finish with a loop over rows or columns. */
#include "passes/expand/matrices.h"

#include <math.h>

enum { SMALL = 64, MOST_HALVINGS = 4 };

/* x[i] = (rhs[i] - a[i, :i] x[:i]) / a[i, i] */
static Instr *solve_by_rows(Builder *b, Instr *a, Instr *rhs, bool unit_diagonal)
{
    Instr *below = matrix_masked(b, matrix_where(b, a, COMPARE_GT), a);
    CountedLoop loop =
        loop_begin(b, size_of(a, ROWS), INSTRS(build_filled(b, rhs, 0), a, below, rhs));
    Builder *body = &loop.body;
    Instr *i = loop.index, *x = loop.state[0];
    Instr *row = matrix_minus_product(body, build_slice_at(body, loop.state[3], ROWS, i),
                                      build_slice_at(body, loop.state[2], ROWS, i), x);
    if (!unit_diagonal) {
        Instr *pivot =
            build_slice_at(body, build_slice_at(body, loop.state[1], ROWS, i), COLUMNS, i);
        row = build_binary(body, OP_DIVIDE, row, matrix_spread(body, pivot, row));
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
    Instr *top = solve_lower(b, matrix_block(b, a, 0, h, 0, h),
                             build_slice_axis(b, rhs, ROWS, 0, h), unit_diagonal, halvings - 1);
    Instr *rest = matrix_minus_product(b, build_slice_axis(b, rhs, ROWS, h, n),
                                       matrix_block(b, a, h, n, 0, h), top);
    Instr *bottom =
        solve_lower(b, matrix_block(b, a, h, n, h, n), rest, unit_diagonal, halvings - 1);
    return build_concatenate(b, INSTRS(top, bottom), ROWS);
}

/* x op(a) = rhs is op(a)' x' = rhs', and an upper triangle is a lower one read backwards. */
static Instr *expand_solve(Builder *b, Instr *in)
{
    if (in->op != OP_TRIANGULAR_SOLVE || instr_is_dynamic(in))
        return NULL;
    if (in->shape->element_count == 0)
        return build_zeros(b, in->shape);
    Instr *a = matrix_from(b, in->operands[0]), *rhs = matrix_from(b, in->operands[1]);
    SolveTranspose mode = attr_int(in, ATTR_TRANSPOSE_A);
    bool right_side = !attr_int(in, ATTR_LEFT_SIDE);
    bool flipped = (mode != SOLVE_NO_TRANSPOSE) != right_side;
    bool upper = (bool)attr_int(in, ATTR_LOWER) == flipped;
    a = mode == SOLVE_ADJOINT ? matrix_conjugated(b, a) : a;
    a = flipped ? matrix_transposed(b, a) : a;
    rhs = right_side ? matrix_transposed(b, rhs) : rhs;
    if (upper) {
        a = build_reverse(b, a, INTS(ROWS, COLUMNS));
        rhs = build_reverse(b, rhs, INTS(ROWS));
    }
    Instr *x = solve_lower(b, a, rhs, attr_int(in, ATTR_UNIT_DIAGONAL), MOST_HALVINGS);
    x = upper ? build_reverse(b, x, INTS(ROWS)) : x;
    return matrix_to(b, right_side ? matrix_transposed(b, x) : x, in->shape);
}

/* v = a[:, j] - l conj(l[j, :]); l[j:, j] = v[j:] / sqrt(v[j]) */
static Instr *factor_by_columns(Builder *b, Instr *a)
{
    CountedLoop loop = loop_begin(b, size_of(a, ROWS), INSTRS(build_filled(b, a, 0), a));
    Builder *body = &loop.body;
    Instr *j = loop.index, *l = loop.state[0];
    Instr *v = matrix_minus_product(body, build_slice_at(body, loop.state[1], COLUMNS, j), l,
                                    matrix_adjoint(body, build_slice_at(body, l, ROWS, j)));
    Instr *root =
        build_unary(body, OP_SQRT, matrix_real_part(body, build_slice_at(body, v, ROWS, j)));
    root = matrix_spread(body, build_as(body, root, a->shape->type), v);
    Instr *is_below = matrix_where_index(body, v, ROWS, COMPARE_GT, j);
    Instr *column = matrix_masked(body, is_below, build_binary(body, OP_DIVIDE, v, root));
    column = build_select(body, matrix_where_index(body, v, ROWS, COMPARE_EQ, j), root, column);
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
    Instr *first = factor(b, matrix_block(b, a, 0, h, 0, h), halvings - 1);
    Instr *beside = solve_lower(b, first, matrix_adjoint(b, matrix_block(b, a, h, n, 0, h)), false,
                                halvings - 1);
    Instr *below = matrix_adjoint(b, beside);
    Instr *last = factor(b, matrix_minus_product(b, matrix_block(b, a, h, n, h, n), below, beside),
                         halvings - 1);
    Instr *top = build_concatenate(b, INSTRS(first, build_filled(b, beside, 0)), COLUMNS);
    return build_concatenate(b, INSTRS(top, build_concatenate(b, INSTRS(below, last), COLUMNS)),
                             ROWS);
}

/* A matrix that is not positive definite gives NaN throughout. */
static Instr *poison_failures(Builder *b, Instr *l)
{
    Instr *real = matrix_real_part(b, l);
    Instr *is_bad = build_unary(b, OP_NOT, build_compare_int(b, COMPARE_GT, real, 0));
    is_bad = build_binary(b, OP_AND, is_bad, matrix_where(b, l, COMPARE_EQ));
    Instr *failed = matrix_spread(b, build_sum(b, is_bad, INTS(ROWS, COLUMNS)), l);
    return build_select(b, failed, build_filled(b, l, NAN), l);
}

static Instr *expand_cholesky(Builder *b, Instr *in)
{
    if (in->op != OP_CHOLESKY || instr_is_dynamic(in))
        return NULL;
    if (in->shape->element_count == 0)
        return build_zeros(b, in->shape);
    bool lower = attr_int(in, ATTR_LOWER);
    Instr *a = matrix_from(b, in->operands[0]);
    Instr *l = poison_failures(b, factor(b, lower ? a : matrix_transposed(b, a), MOST_HALVINGS));
    return matrix_to(b, lower ? l : matrix_transposed(b, l), in->shape);
}

bool pass_triangular_solve_expander(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, expand_solve);
}

bool pass_cholesky_expander(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, expand_cholesky);
}
