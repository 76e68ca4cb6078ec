/* The custom calls Qr and ProductOfElementaryHouseholderReflectors, which are LAPACK's geqrf and
 * orgqr: Q is a product of reflections I - tau v v*, where v[j] = 1, and the rest of each v is kept
 * below the diagonal of R. */
#include "passes/expand/matrices.h"

/* The vector of reflection j, from a column that holds its tail. */
static Instr *reflector(Builder *b, Instr *column, Instr *j)
{
    Instr *tail = matrix_masked(b, matrix_where_index(b, column, ROWS, COMPARE_GT, j), column);
    Instr *is_first = matrix_where_index(b, column, ROWS, COMPARE_EQ, j);
    return build_select(b, is_first, build_filled(b, column, 1), tail);
}

/* (I - tau v v*) x */
static Instr *reflect(Builder *b, Instr *x, Instr *v, Instr *tau)
{
    Instr *weights = matrix_product(b, matrix_adjoint(b, v), x);
    return matrix_minus_product(b, x, build_binary(b, OP_MULTIPLY, matrix_spread(b, tau, v), v),
                                weights);
}

/* Reflects column j, from the diagonal down, onto beta times the first axis. Beta is real, and has
 * the sign that makes alpha - beta large. A column that is like that already is left: tau is 0. */
static void reduce_column(Builder *b, Instr **a, Instr **taus, Instr *j, Type type)
{
    Instr *x = build_slice_at(b, *a, COLUMNS, j);
    Instr *is_below = matrix_where_index(b, x, ROWS, COMPARE_GT, j);
    Instr *is_first = matrix_where_index(b, x, ROWS, COMPARE_EQ, j);
    Instr *alpha = build_sum(b, matrix_masked(b, is_first, x), INTS(ROWS, COLUMNS));
    Instr *length = matrix_norm(b, matrix_masked(b, build_binary(b, OP_OR, is_first, is_below), x));
    Instr *real = matrix_real_part(b, alpha);
    Instr *is_real = build_compare(b, COMPARE_EQ, build_as(b, real, type), alpha);
    Instr *rest = matrix_norm(b, matrix_masked(b, is_below, x));
    Instr *is_done = build_binary(b, OP_AND, is_real, build_compare_int(b, COMPARE_EQ, rest, 0));
    Instr *is_negative = build_compare_int(b, COMPARE_LT, real, 0);
    Instr *beta = build_select(b, is_negative, length, build_unary(b, OP_NEGATE, length));
    beta = build_select(b, is_done, alpha, build_as(b, beta, type));

    Instr *gap = build_binary(b, OP_SUBTRACT, alpha, beta);
    Instr *tau = build_unary(b, OP_NEGATE, build_binary(b, OP_DIVIDE, gap, beta));
    tau = matrix_masked(b, build_unary(b, OP_NOT, is_done), tau);
    gap = build_select(b, is_done, build_filled(b, gap, 1), gap);
    Instr *v = reflector(b, build_binary(b, OP_DIVIDE, x, matrix_spread(b, gap, x)), j);
    Instr *reflected = reflect(b, *a, v, matrix_conjugated(b, tau));
    *a = build_select(b, matrix_where_index(b, *a, COLUMNS, COMPARE_GT, j), reflected, *a);
    x = build_select(b, is_first, matrix_spread(b, beta, x), x);
    *a = build_update_at(b, *a, COLUMNS, j, build_select(b, is_below, v, x));
    *taus = build_update_at(b, *taus, 1, j, tau);
}

static Instr *factor(Builder *b, Instr *a, ShapeList results)
{
    Type type = a->shape->type;
    int64_t steps = min64(size_of(a, ROWS), size_of(a, COLUMNS));
    Instr *taus = build_zeros(b, shape_with_dims(a->shape, INTS(size_of(a, 0), steps)));
    CountedLoop loop = loop_begin(b, steps, INSTRS(a, taus));
    reduce_column(&loop.body, &loop.state[0], &loop.state[1], loop.index, type);
    Instr **final = loop_end(b, &loop);
    for (int i = 0; i < 2; i++)
        final[i] = matrix_to(b, final[i], results.at[i]);
    return build_tuple(b, (Instrs){final, 2});
}

/* Applies the reflections, last first, to the first columns of the identity. */
static Instr *multiply_out(Builder *b, Instr *a, Instr *taus, int64_t count)
{
    Instr *q = build_convert(b, matrix_where(b, a, COMPARE_EQ), a->shape->type);
    if (count == 0)
        return q;
    taus = build_as(b, build_with_dims(b, taus, INTS(size_of(a, 0), count)), a->shape->type);
    CountedLoop loop = loop_begin(b, count, INSTRS(q, a, taus));
    Builder *body = &loop.body;
    Instr *j = build_unary(body, OP_NEGATE, build_with_int(body, OP_ADD, loop.index, 1 - count));
    Instr *v = reflector(body, build_slice_at(body, loop.state[1], COLUMNS, j), j);
    loop.state[0] = reflect(body, loop.state[0], v, build_slice_at(body, loop.state[2], 1, j));
    return loop_end(b, &loop)[0];
}

/* The shape of `count` numbers for each matrix. */
static const Shape *numbers_for(Arena *arena, const Shape *a, int64_t count)
{
    return shape_with_dims(a, ints_concat(arena, (Ints){a->dims.at, a->rank - 2}, INTS(count)));
}

static Instr *expand_qr(Builder *b, Instr *in)
{
    Str target = attr(in, ATTR_CUSTOM_CALL_TARGET).text;
    bool factors = str_is(target, "Qr");
    if ((!factors && !str_is(target, "ProductOfElementaryHouseholderReflectors")) ||
        instr_is_dynamic(in))
        return NULL;
    const Shape *a = in->operand_count == (factors ? 1 : 2) ? in->operands[0]->shape : NULL;
    if (!a || a->rank < 2 || !type_is(a->type, CLASS_INEXACT))
        return builder_fail(b, "it takes floating-point or complex matrices%s",
                            factors ? "" : ", and their taus");
    int64_t most = min64(a->dims.at[a->rank - 2], a->dims.at[a->rank - 1]);
    const Shape *taus = factors ? numbers_for(b->arena, a, most) : in->operands[1]->shape;
    int64_t count = taus->rank ? taus->dims.at[taus->rank - 1] : 0;
    if (count > most || !shape_same(taus, numbers_for(b->arena, a, count)))
        return builder_fail(b, "%s has no taus of shape %s", shape_text(b->arena, a),
                            shape_text(b->arena, taus));
    const Shape *result = factors ? shape_tuple(a->table, SHAPES(a, taus)) : a;
    if (a->element_count == 0)
        return build_zeros(b, result);
    Instr *matrices = matrix_from(b, in->operands[0]);
    return factors ? factor(b, matrices, result->elements)
                   : matrix_to(b, multiply_out(b, matrices, in->operands[1], count), a);
}

EXPANDER_PASS(qr_expander, expand_qr)
