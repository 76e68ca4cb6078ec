/* Dots and convolutions. */
#include "ir/dot.h"
#include "passes/algsimp/rule.h"
#include "passes/simplify/transposes.h"

/* A sum of no products is 0. */
static Instr *product_of_empty(Site *s)
{
    bool has_no_terms = (is_empty(s->x) || is_empty(s->y)) && !is_empty(s->in);
    return has_no_terms ? build_zeros(s->b, s->in->shape) : NULL;
}

/* dot(x, 0) = 0, but inf * 0 is NaN. */
static Instr *product_with_zeros(Site *s)
{
    return is_value(s->x, 0) || is_value(s->y, 0) ? build_zeros(s->b, s->in->shape) : NULL;
}

/* dot(transpose(a), y) = dot(a, y), with other axes named. */
static Instr *dot_of_transpose(Site *s)
{
    for (int side = 0; side < 2; side++) {
        Instr *folded = is(s->in->operands[side], OP_TRANSPOSE)
                            ? build_dot_through_transpose(s->b, s->in, side)
                            : NULL;
        if (folded)
            return folded;
    }
    return NULL;
}

/* A dot that only pairs elements up multiplies them. */
static Instr *dot_of_pairs(Site *s)
{
    Ints left = dot_axes(s->b->arena, s->in, 0).batch,
         right = dot_axes(s->b->arena, s->in, 1).batch;
    int64_t count = s->in->shape->element_count;
    Type type = s->in->shape->type;
    if (s->x->shape->element_count != count || s->y->shape->element_count != count ||
        ints_product(ints_select(s->b->arena, s->x->shape->dims, left)) != count ||
        !ints_are_sorted(left) || !ints_are_sorted(right) || s->x->shape->type != type ||
        s->y->shape->type != type || attr_present(s->in, ATTR_DOT_ALGORITHM))
        return NULL;
    Instr *x = build_reshape(s->b, s->x, s->in->shape->dims);
    return build_binary(s->b, OP_MULTIPLY, x, build_reshape(s->b, s->y, s->in->shape->dims));
}

/* A dot that contracts nothing, or has a side without free axes, is a multiply and a sum. */
static Instr *dot_as_products(Site *s)
{
    Arena *arena = s->b->arena;
    DotAxes axes[] = {dot_axes(arena, s->in, 0), dot_axes(arena, s->in, 1)};
    Type type = s->in->shape->type;
    Ints sizes = ints_select(arena, s->x->shape->dims, axes[0].contracting);
    Ints dims = ints_concat(arena, s->in->shape->dims, sizes);
    if ((sizes.count && axes[0].free.count && axes[1].free.count) || s->x->shape->type != type ||
        s->y->shape->type != type || attr_present(s->in, ATTR_DOT_ALGORITHM) || is_empty(s->in))
        return NULL;
    Type wide = sizes.count && has_class(s->in, CLASS_FLOAT) && type != TYPE_F64 ? TYPE_F32 : type;
    Ints summed = ints_range(arena, s->in->shape->rank, dims.count);
    Instr *factors[2];
    for (int64_t side = 0, next = axes[0].batch.count; side < 2; next += axes[side++].free.count) {
        DotAxes a = axes[side];
        Ints order = ints_concat(arena, ints_concat(arena, a.batch, a.free), a.contracting);
        Ints places = ints_concat(arena, ints_range(arena, 0, a.batch.count),
                                  ints_range(arena, next, next + a.free.count));
        Instr *x = build_transpose(s->b, build_convert(s->b, s->in->operands[side], wide), order);
        factors[side] = build_broadcast(s->b, x, dims, ints_concat(arena, places, summed));
    }
    Instr *products = build_binary(s->b, OP_MULTIPLY, factors[0], factors[1]);
    return build_convert(s->b, sizes.count ? build_sum(s->b, products, summed) : products, type);
}

/* For reshape(transpose(a)) where the transpose only permutes what the reshape merges into one
 * axis: the axes of a that are merged, in their new order. None if it does anything else. */
static Ints merged_axes(Arena *arena, const Instr *reshape, int64_t axis)
{
    const Instr *transpose = lhs(reshape);
    int64_t low = ints_product((Ints){reshape->shape->dims.at, axis}), covered = 1;
    IntVec groups[3] = {0}; /* Before the axis, within it, and after it. */
    for (int64_t i = 0, seen = 1; i < transpose->shape->rank; seen *= dim(transpose, i++)) {
        int group = seen < low ? 0 : seen * dim(transpose, i) <= low * dim(reshape, axis) ? 1 : 2;
        if (dim(transpose, i) > 1)
            VEC_PUSH(arena, &groups[group], axes_of(transpose).at[i]);
        covered *= group == 1 ? dim(transpose, i) : 1;
    }
    Ints undone = ints_concat(arena, ints_of(groups[0]), ints_sorted(arena, ints_of(groups[1])));
    bool fits = covered == dim(reshape, axis) &&
                ints_are_sorted(ints_concat(arena, undone, ints_of(groups[2])));
    return fits ? ints_of(groups[1]) : NO_INTS;
}

/* Undoes, along one axis of x, the order that merged_axes found among those of `a`. */
static Instr *build_unmerged(Builder *b, Instr *x, int64_t axis, const Instr *a, Ints merged)
{
    Ints dims = x->shape->dims, sorted = ints_sorted(b->arena, merged);
    Ints split =
        ints_concat(b->arena, (Ints){dims.at, axis}, ints_select(b->arena, a->shape->dims, merged));
    split = ints_concat(b->arena, split, (Ints){dims.at + axis + 1, dims.count - axis - 1});
    int64_t *order = NEW_ARRAY(b->arena, int64_t, split.count);
    for (int64_t i = 0; i < split.count; i++)
        order[i] = i < axis || i >= axis + merged.count
                       ? i
                       : axis + ints_find(merged, sorted.at[i - axis]);
    Instr *ordered = build_transpose(b, build_reshape(b, x, split), (Ints){order, split.count});
    return build_reshape(b, ordered, dims);
}

/* dot(reshape(transpose(a)), c) = dot(reshape(a), c'): terms may be summed in any order, so the
 * constant can be permuted instead. */
static Instr *reorder_terms(Site *s)
{
    bool side = is(s->x, OP_CONSTANT);
    Instr *operands[] = {s->x, s->y}, *x = operands[side], *c = operands[!side];
    Ints summed = dot_axes(s->b->arena, s->in, side).contracting;
    if (!is(c, OP_CONSTANT) || !is_sole(x, OP_RESHAPE) || !is(lhs(x), OP_TRANSPOSE) ||
        summed.count != 1 || is_empty(x))
        return NULL;
    Ints merged = merged_axes(s->b->arena, x, summed.at[0]);
    if (merged.count == 0 || merged.count + c->shape->rank > MAX_RANK)
        return NULL;
    Instr *a = lhs(lhs(x));
    operands[side] = build_reshape(s->b, a, x->shape->dims);
    operands[!side] =
        build_unmerged(s->b, c, dot_axes(s->b->arena, s->in, !side).contracting.at[0], a, merged);
    return build_like(s->b, s->in, s->in->shape, (Instrs){operands, 2});
}

/* transpose(dot(a, b)) = dot(b, a), or the same dot with its batch axes in another order. */
static Instr *transpose_of_dot(Site *s)
{
    Instr *dot = s->x;
    if (!is_sole(dot, OP_DOT) || attr_present(dot, ATTR_DOT_ALGORITHM))
        return NULL;
    Arena *arena = s->b->arena;
    DotAxes axes[] = {dot_axes(arena, dot, 0), dot_axes(arena, dot, 1)};
    int64_t first_free = axes[0].batch.count, first_right = first_free + axes[0].free.count;
    int64_t rank = dot->shape->rank;
    Ints batch_order = {axes_of(s->in).at, first_free};
    Ints rest = {axes_of(s->in).at + first_free, rank - first_free};
    bool swaps = !ints_equal(rest, ints_range(arena, first_free, rank));
    if (swaps && !ints_equal(rest, ints_concat(arena, ints_range(arena, first_right, rank),
                                               ints_range(arena, first_free, first_right))))
        return NULL;
    Ints precision = attr_ints(dot, ATTR_OPERAND_PRECISION);
    if (swaps && precision.count == 2)
        precision = ints_select(arena, precision, INTS(1, 0));
    for (int side = 0; side < 2; side++)
        axes[side].batch = ints_select(arena, axes[side].batch, batch_order);
    return build(s->b, OP_DOT, s->in->shape, INSTRS(dot->operands[swaps], dot->operands[!swaps]),
                 attrs_with(arena, dot_attributes(arena, axes[swaps], axes[!swaps]),
                            WITH(OPERAND_PRECISION, .ints = precision)));
}

/* Summing a dot over batch axes contracts them. */
static Instr *sum_of_dot(Site *s)
{
    if (!is_sole(s->x, OP_DOT) || !is_value(s->y, 0) || s->in->operand_count != 2 ||
        reducer_op(attr_computation(s->in, ATTR_TO_APPLY)) != OP_ADD)
        return NULL;
    Arena *arena = s->b->arena;
    Ints summed = axes_of(s->in);
    DotAxes axes[] = {dot_axes(arena, s->x, 0), dot_axes(arena, s->x, 1)};
    if (!ints_are_axes(summed, axes[0].batch.count))
        return NULL;
    for (DotAxes *side = axes; side < axes + 2; side++) {
        side->contracting =
            ints_concat(arena, ints_select(arena, side->batch, summed), side->contracting);
        side->batch = ints_without(arena, side->batch, summed);
    }
    return build_with(s->b, s->x, s->in->shape, instr_operands(s->x),
                      dot_attributes(arena, axes[0], axes[1]));
}

/* The padding of zeros along an operand's spatial axes, if it has no other; otherwise NULL. */
static const PadDim *spatial_zeros(const Instr *in, const ConvAxes *axes)
{
    if (!is(in, OP_PAD) || !is_value(rhs(in), 0) || is_empty(lhs(in)))
        return NULL;
    const PadDim *pads = attr(in, ATTR_PADDING).padding.at, none = {0};
    bool is_spatial = memcmp(&pads[axes->batch], &none, sizeof none) == 0 &&
                      memcmp(&pads[axes->feature], &none, sizeof none) == 0;
    return is_spatial ? pads : NULL;
}

static WindowDim *copy_of_window(Site *s)
{
    Window window = attr(s->in, ATTR_WINDOW).window;
    return COPY_ARRAY(s->b->arena, window.at, window.count);
}

/* A convolution's window can pad and dilate its input. It then skips the zeros, and 0 * inf. */
static Instr *convolve_padded_input(Site *s)
{
    const DimLabels *labels = attr(s->in, ATTR_DIM_LABELS).labels;
    const PadDim *pads = spatial_zeros(s->x, &labels->input);
    WindowDim *window = pads ? copy_of_window(s) : NULL;
    for (int64_t i = 0; window && i < labels->spatial_count; i++)
        if (!window_absorb_padding(&window[i], pads[labels->input.spatial[i]]))
            return NULL;
    return window ? build_with(s->b, s->in, s->in->shape, INSTRS(lhs(s->x), s->y),
                               ATTRS(WITH(WINDOW, .window = {window, labels->spatial_count})))
                  : NULL;
}

/* Likewise, it can dilate its kernel. */
static Instr *convolve_padded_kernel(Site *s)
{
    const DimLabels *labels = attr(s->in, ATTR_DIM_LABELS).labels;
    const PadDim *pads = spatial_zeros(s->y, &labels->kernel);
    WindowDim *window = pads ? copy_of_window(s) : NULL;
    for (int64_t i = 0; window && i < labels->spatial_count; i++) {
        PadDim pad = pads[labels->kernel.spatial[i]];
        if (pad.low || pad.high || pad.interior > INT32_MAX ||
            !checked_multiply(window[i].window_dilation, pad.interior + 1,
                              &window[i].window_dilation))
            return NULL;
        window[i].size = dim(lhs(s->y), labels->kernel.spatial[i]);
    }
    return window ? build_with(s->b, s->in, s->in->shape, INSTRS(s->x, lhs(s->y)),
                               ATTRS(WITH(WINDOW, .window = {window, labels->spatial_count})))
                  : NULL;
}

const Rule product_rules[] = {
    RULE(DOT, product_of_empty),
    MIXED_RULE(DOT, product_with_zeros, CLASS_BITS, CLASS_INEXACT),
    RULE(DOT, dot_of_transpose),
    RULE_FOR(DOT, dot_of_pairs, CLASS_INTEGER | CLASS_FLOAT),
    CANONICAL_RULE(DOT, dot_as_products, CLASS_INTEGER | CLASS_INEXACT),
    CANONICAL_RULE(DOT, reorder_terms, CLASS_ANY),
    RULE(TRANSPOSE, transpose_of_dot),
    RULE(REDUCE, sum_of_dot),
    RULE(CONVOLUTION, product_of_empty),
    MIXED_RULE(CONVOLUTION, convolve_padded_input, CLASS_BITS, CLASS_INEXACT),
    MIXED_RULE(CONVOLUTION, convolve_padded_kernel, CLASS_BITS, CLASS_INEXACT),
    {0},
};
