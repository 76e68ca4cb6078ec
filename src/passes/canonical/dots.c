/* Dots with fewer or more axes. Each rewrite reshapes the operands, and the result back. */
#include "passes/canonical/dots.h"

Instr *build_dot_like(Builder *b, const Instr *in, const Factor sides[2])
{
    if (b->error)
        return NULL;
    Ints dims = ints_select(b->arena, sides[0].array->shape->dims, sides[0].axes.batch);
    for (int i = 0; i < 2; i++) {
        Ints bound = ints_concat(b->arena, sides[i].axes.batch, sides[i].axes.contracting);
        dims =
            ints_concat(b->arena, dims, ints_without(b->arena, sides[i].array->shape->dims, bound));
    }
    if (dims.count > MAX_RANK)
        return builder_fail(b, "an array would have too many axes");
    return build_with(b, in, shape_with_dims(in->shape, dims),
                      INSTRS(sides[0].array, sides[1].array),
                      dot_attributes(b->arena, sides[0].axes, sides[1].axes));
}

static Factor factor_of(Builder *b, const Instr *dot, int side)
{
    return (Factor){dot->operands[side], dot_axes(b->arena, dot, side)};
}

static Instr *build_reshaped_dot(Builder *b, const Instr *in, const Factor sides[2])
{
    return build_reshape(b, build_dot_like(b, in, sides), in->shape->dims);
}

static int64_t size_along(Builder *b, Factor x, Ints axes)
{
    return ints_product(ints_select(b->arena, x.array->shape->dims, axes));
}

static bool is_matrices(Factor x)
{
    return ints_are_iota(x.axes.batch) && x.axes.contracting.count == 1 && x.axes.free.count <= 1;
}

/* [batch..., free, contracting] on the left, and [batch..., contracting, free] on the right. */
static Factor as_matrices(Builder *b, Factor x, int side)
{
    int64_t free = size_along(b, x, x.axes.free), summed = size_along(b, x, x.axes.contracting);
    Ints inner = side ? ints_concat(b->arena, x.axes.contracting, x.axes.free)
                      : ints_concat(b->arena, x.axes.free, x.axes.contracting);
    Ints matrix = free == 1 ? INTS(summed) : side ? INTS(summed, free) : INTS(free, summed);
    Ints batch = ints_select(b->arena, x.array->shape->dims, x.axes.batch);
    Instr *ordered = build_transpose(b, x.array, ints_concat(b->arena, x.axes.batch, inner));
    int64_t axis = batch.count + (!side && free != 1);
    return (Factor){build_reshape(b, ordered, ints_concat(b->arena, batch, matrix)),
                    {ints_range(b->arena, 0, batch.count),
                     .contracting = ints_range(b->arena, axis, axis + 1)}};
}

static Instr *decompose_dot(Builder *b, Instr *in)
{
    if (!instr_is_plain(in, OP_DOT))
        return NULL;
    Factor sides[] = {factor_of(b, in, 0), factor_of(b, in, 1)};
    if (is_matrices(sides[0]) && is_matrices(sides[1]))
        return NULL;
    for (int i = 0; i < 2; i++)
        sides[i] = as_matrices(b, sides[i], i);
    return build_reshaped_dot(b, in, sides);
}

/* The numbers that `axes` have among the `kept` ones. */
static Ints renumbered(Arena *arena, Ints axes, Ints kept)
{
    IntVec numbers = {0};
    FOR_EACH(axis, axes)
        if (ints_contain(kept, *axis))
            VEC_PUSH(arena, &numbers, ints_find(kept, *axis));
    return ints_of(numbers);
}

/* The dot without the batch axes at these positions, whose sizes go into the first batch axis. */
static Instr *build_without_batch_axes(Builder *b, const Instr *in, Ints positions)
{
    Factor sides[2];
    for (int i = 0; i < 2; i++) {
        Factor x = factor_of(b, in, i);
        const Shape *shape = x.array->shape;
        Ints gone = ints_select(b->arena, x.axes.batch, positions);
        Ints kept = ints_complement(b->arena, gone, shape->rank);
        int64_t *dims = COPY_ARRAY(b->arena, shape->dims.at, shape->rank);
        dims[x.axes.batch.at[0]] *= size_along(b, x, gone);
        Ints sizes = ints_select(b->arena, (Ints){dims, shape->rank}, kept);
        sides[i] = (Factor){build_reshape(b, x.array, sizes),
                            {renumbered(b->arena, x.axes.batch, kept),
                             .contracting = renumbered(b->arena, x.axes.contracting, kept)}};
    }
    return build_reshaped_dot(b, in, sides);
}

static Instr *drop_batch_axes_of_one(Builder *b, Instr *in)
{
    if (!instr_is_plain(in, OP_DOT))
        return NULL;
    IntVec ones = {0};
    for (int64_t i = 0; i < attr_ints(in, ATTR_LHS_BATCH_DIMS).count; i++)
        if (in->shape->dims.at[i] == 1)
            VEC_PUSH(b->arena, &ones, i);
    return ones.count ? build_without_batch_axes(b, in, ints_of(ones)) : NULL;
}

/* Whether the batch axes follow each other, both by number and in memory. */
static bool has_one_run_of_batch_axes(Factor x)
{
    Ints batch = x.axes.batch, order = x.array->shape->layout.minor_to_major;
    for (int64_t i = 1; i < batch.count; i++)
        if (batch.at[i] != batch.at[i - 1] + 1 ||
            ints_find(order, batch.at[i]) != ints_find(order, batch.at[i - 1]) - 1)
            return false;
    return batch.count > 1;
}

static Instr *merge_batch_axes(Builder *b, Instr *in)
{
    if (!instr_is_plain(in, OP_DOT) || !has_one_run_of_batch_axes(factor_of(b, in, 0)) ||
        !has_one_run_of_batch_axes(factor_of(b, in, 1)))
        return NULL;
    int64_t count = attr_ints(in, ATTR_LHS_BATCH_DIMS).count;
    return build_without_batch_axes(b, in, ints_range(b->arena, 1, count));
}

/* A vector beside a matrix becomes a matrix of one column. */
static Instr *rewrite_gemv(Builder *b, Instr *in)
{
    if (!instr_is_plain(in, OP_DOT))
        return NULL;
    Factor sides[] = {factor_of(b, in, 0), factor_of(b, in, 1)};
    if (sides[0].axes.free.count + sides[1].axes.free.count != 1)
        return NULL;
    Instr **vector = &sides[sides[0].axes.free.count].array;
    *vector = build_reshape(b, *vector, ints_concat(b->arena, (*vector)->shape->dims, INTS(1)));
    return build_reshaped_dot(b, in, sides);
}

EXPANDER_PASS(dot_decomposer, decompose_dot)
EXPANDER_PASS(batch_dot_simplification, drop_batch_axes_of_one)
EXPANDER_PASS(dot_dimension_merger, merge_batch_axes)
EXPANDER_PASS(gemv_rewriter, rewrite_gemv)
