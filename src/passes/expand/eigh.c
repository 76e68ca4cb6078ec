/* The custom call Eigh, by Jacobi's method. A rotation of two rows and their columns clears one
 * element off the diagonal. A round does that for all pairs (i, i + n/2) at once, and then changes
 * the partners as in a tournament, so that in a sweep of n - 1 rounds every pair has met and all
 * are back in their places. An odd matrix gets a row and a column of zeros, which never mix in. */
#include "passes/expand/matrices.h"

#include <math.h>
#include <stdlib.h>

/* [[c, s], [-conj(s), c]] for each pair, as [batch, pair]. */
typedef struct {
    Instr *c, *s;
} Rotations;

static Instr *diagonal(Builder *b, Instr *x)
{
    return build_sum(b, matrix_masked(b, matrix_where(b, x, COMPARE_EQ), x), INTS(ROWS));
}

/* The tangent t is the smaller root of t^2 + 2 t tau = 1, where tau = (a[q,q] - a[p,p]) /
 * 2|a[p,q]|.
 */
static Rotations find_rotations(Builder *b, Instr *a, int64_t h, Type type)
{
    Instr *pp = matrix_real_part(b, diagonal(b, matrix_block(b, a, 0, h, 0, h)));
    Instr *qq = matrix_real_part(b, diagonal(b, matrix_block(b, a, h, 2 * h, h, 2 * h)));
    Instr *pq = diagonal(b, matrix_block(b, a, 0, h, h, 2 * h)), *size = build_unary(b, OP_ABS, pq);
    Instr *one = build_filled(b, size, 1), *turns = build_compare_int(b, COMPARE_NE, size, 0);
    Instr *gap = build_with_real(b, OP_MULTIPLY, build_binary(b, OP_SUBTRACT, qq, pp), 0.5);
    Instr *tau = build_binary(b, OP_DIVIDE, gap, size);
    Instr *square = build_binary(b, OP_MULTIPLY, tau, tau);
    Instr *root = build_unary(b, OP_SQRT, build_binary(b, OP_ADD, one, square));
    Instr *is_negative = build_compare_int(b, COMPARE_LT, tau, 0);
    root = build_select(b, is_negative, build_unary(b, OP_NEGATE, root), root);
    Instr *t = build_binary(b, OP_DIVIDE, one, build_binary(b, OP_ADD, tau, root));
    t = matrix_masked(b, turns, t);
    square = build_binary(b, OP_MULTIPLY, t, t);
    Instr *c = build_unary(b, OP_RSQRT, build_binary(b, OP_ADD, one, square));
    Instr *s = build_as(b, build_binary(b, OP_MULTIPLY, t, c), type);
    return (Rotations){build_as(b, c, type),
                       build_binary(b, OP_MULTIPLY, s, build_unary(b, OP_SIGN, pq))};
}

static Instr *scale_columns(Builder *b, Instr *x, Instr *factors)
{
    return x ? build_binary(b, OP_MULTIPLY, x,
                            build_broadcast(b, factors, x->shape->dims, INTS(0, COLUMNS)))
             : NULL;
}

/* Rotates each pair of columns, and moves all but the first one place round the table. */
static Instr *turn_columns(Builder *b, Instr *x, Rotations r, int64_t h)
{
    Instr *p = build_slice_axis(b, x, COLUMNS, 0, h);
    Instr *q = build_slice_axis(b, x, COLUMNS, h, 2 * h);
    Instr *left = scale_columns(b, p, r.c), *right = scale_columns(b, p, r.s);
    left = build_binary(b, OP_SUBTRACT, left, scale_columns(b, q, matrix_conjugated(b, r.s)));
    right = build_binary(b, OP_ADD, right, scale_columns(b, q, r.c));
    if (h == 1)
        return build_concatenate(b, INSTRS(left, right), COLUMNS);
    const struct {
        Instr *half;
        int64_t start, limit;
    } seats[] = {{left, 0, 1}, {right, 0, 1}, {left, 1, h - 1}, {right, 1, h}, {left, h - 1, h}};
    Instr *parts[COUNT_OF(seats)];
    for (int i = 0; i < COUNT_OF(seats); i++)
        parts[i] = build_slice_axis(b, seats[i].half, COLUMNS, seats[i].start, seats[i].limit);
    return build_concatenate(b, (Instrs){parts, COUNT_OF(parts)}, COLUMNS);
}

/* The state is the matrix and the vectors. Since a = a*, the rows are turned as columns. */
static Instr **sweep(Builder *b, Instr *const *state, int64_t h, Type type)
{
    CountedLoop loop = loop_begin(b, 2 * h - 1, (Instrs){state, 2});
    Builder *body = &loop.body;
    Rotations r = find_rotations(body, loop.state[0], h, type);
    Instr *half_turned = turn_columns(body, loop.state[0], r, h);
    loop.state[0] = turn_columns(body, matrix_adjoint(body, half_turned), r, h);
    loop.state[1] = turn_columns(body, loop.state[1], r, h);
    return loop_end(b, &loop);
}

typedef struct {
    double lower, sorts, most_sweeps, tolerance;
} Options;

static Instr *any_unfinished(Builder *b, Instr *a, double tolerance)
{
    Instr *off = matrix_norm(b, matrix_masked(b, matrix_where(b, a, COMPARE_NE), a));
    Instr *allowed = build_with_real(b, OP_MULTIPLY, matrix_norm(b, a), tolerance);
    return build_sum(b, build_compare(b, COMPARE_GT, off, allowed), INTS(0));
}

static Instr **diagonalize(Builder *b, Instr *a, Options options)
{
    Type type = a->shape->type;
    int64_t sweeps = (int64_t)options.most_sweeps, h = size_of(a, ROWS) / 2;
    Instr *identity = build_convert(b, matrix_where(b, a, COMPARE_EQ), type);
    CountedLoop loop = loop_begin(b, sweeps, INSTRS(a, identity));
    Builder *body = &loop.body;
    memcpy(loop.state, sweep(body, loop.state, h, type), 2 * sizeof *loop.state);
    Instr *goes_on = any_unfinished(body, loop.state[0], options.tolerance);
    Instr *last = build_filled(body, loop.index, (double)sweeps - 1);
    loop.index = build_select(body, goes_on, loop.index, last);
    return loop_end(b, &loop);
}

/* The whole matrix, of even order, from one triangle. */
static Instr *complete(Builder *b, Instr *a, bool lower)
{
    Type type = a->shape->type;
    int64_t odd = size_of(a, ROWS) % 2;
    Instr *is_given = matrix_where(b, a, lower ? COMPARE_GT : COMPARE_LT);
    Instr *whole = build_select(b, is_given, a, matrix_adjoint(b, a));
    Instr *real = build_as(b, matrix_real_part(b, a), type);
    whole = build_select(b, matrix_where(b, a, COMPARE_EQ), real, whole);
    PadDim padding[] = {{0}, {.high = odd}, {.high = odd}};
    return odd ? build_pad(b, whole, build_scalar(b, type, 0), (Padding){padding, 3}) : whole;
}

/* Each row of the vectors is sorted with a copy of the values. */
static void sort_by_value(Builder *b, Instr **values, Instr **vectors)
{
    if (b->error)
        return;
    Instr *arrays[] = {build_broadcast(b, *values, (*vectors)->shape->dims, INTS(0, COLUMNS)),
                       *vectors};
    Instr *sort = build_sort_by_key(b, (Instrs){arrays, 2}, COMPARE_LT);
    *values = build_slice_axis(b, build_get_tuple_element(b, sort, 0), ROWS, 0, 1);
    *vectors = build_get_tuple_element(b, sort, 1);
}

static bool read_options(Arena *arena, const Instr *in, Options *options)
{
    double *fields[] = {&options->lower, &options->sorts, &options->most_sweeps,
                        &options->tolerance};
    char *at = str_copy(arena, attr(in, ATTR_BACKEND_CONFIG).text), *end;
    for (int i = 0; i < COUNT_OF(fields); i++, at = end + 1) {
        *fields[i] = strtod(at, &end);
        if (end == at || *end != (i + 1 < COUNT_OF(fields) ? ',' : '\0') || !isfinite(*fields[i]))
            return false;
    }
    return options->most_sweeps >= 0 && options->most_sweeps <= INT32_MAX;
}

static Instr *expand_eigh(Builder *b, Instr *in)
{
    if (!str_is(attr(in, ATTR_CUSTOM_CALL_TARGET).text, "Eigh") || instr_is_dynamic(in))
        return NULL;
    const Shape *s = in->operand_count == 1 ? in->operands[0]->shape : NULL;
    if (!s || s->rank < 2 || !type_is(s->type, CLASS_INEXACT) ||
        s->dims.at[s->rank - 2] != s->dims.at[s->rank - 1])
        return builder_fail(b, "it takes square floating-point or complex matrices");
    Options options;
    if (!read_options(b->arena, in, &options))
        return builder_fail(b, "its backend_config must be \"lower,sort,sweeps,tolerance\", such "
                               "as \"1,1,15,1e-6\"");
    const Shape *spectrum =
        shape_array(s->table, type_real_part(s->type), (Ints){s->dims.at, s->rank - 1});
    if (s->element_count == 0)
        return build_zeros(b, shape_tuple(s->table, SHAPES(s, spectrum)));
    int64_t n = s->dims.at[s->rank - 1];
    Instr *a = complete(b, matrix_from(b, in->operands[0]), options.lower != 0);
    if (!a)
        return NULL;
    Instr **final = diagonalize(b, a, options);
    Instr *values = matrix_real_part(b, diagonal(b, matrix_block(b, final[0], 0, n, 0, n)));
    Instr *vectors = matrix_block(b, final[1], 0, n, 0, n);
    if (options.sorts != 0)
        sort_by_value(b, &values, &vectors);
    vectors = matrix_to(b, vectors, s);
    return build_tuple(b, INSTRS(vectors, matrix_to(b, values, spectrum)));
}

EXPANDER_PASS(eigh_expander, expand_eigh)
