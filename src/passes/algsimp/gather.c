/* Gathers and scatters. */
#include "infer/infer.h"
#include "passes/algsimp/rule.h"

/* The result axis that runs along a whole operand axis, whatever the indices are; otherwise -1.
 * `*index_axis` gets the axis of the indices that does so too, or -1. */
static int64_t result_axis_along(Arena *arena, const Instr *gather, int64_t axis,
                                 int64_t *index_axis)
{
    Ints offsets = attr_ints(gather, ATTR_OFFSET_DIMS);
    Ints batching = attr_ints(gather, ATTR_OPERAND_BATCHING_DIMS);
    Ints dropped = ints_concat(arena, attr_ints(gather, ATTR_COLLAPSED_SLICE_DIMS), batching);
    int64_t place = ints_find(batching, axis);
    *index_axis = place < 0 ? -1 : attr_ints(gather, ATTR_START_BATCHING_DIMS).at[place];
    if (place >= 0) {
        bool is_after_vector = *index_axis > attr_int(gather, ATTR_INDEX_VECTOR_DIM);
        return ints_complement(arena, offsets, gather->shape->rank)
            .at[*index_axis - is_after_vector];
    }
    place = ints_find(ints_complement(arena, dropped, lhs(gather)->shape->rank), axis);
    return place >= 0 && dim(gather, offsets.at[place]) == dim(lhs(gather), axis)
               ? offsets.at[place]
               : -1;
}

/* The padding that `pad` would have after a reshape to these dimensions, which become those of its
 * operand. NULL if the reshape splits or merges a padded axis. */
static const PadDim *reshaped_padding(Arena *arena, const Instr *pad, int64_t *dims, int rank)
{
    Ints map = reshape_axis_map(arena, pad->shape->dims, (Ints){dims, rank});
    PadDim *moved = NEW_ARRAY(arena, PadDim, rank);
    for (int i = 0; i < map.count; i++) {
        PadDim along = attr(pad, ATTR_PADDING).padding.at[i];
        if (!along.low && !along.high && !along.interior)
            continue;
        if (map.at[i] < 0)
            return NULL;
        moved[map.at[i]] = along;
        dims[map.at[i]] = dim(lhs(pad), i);
    }
    return moved;
}

/* gather(pad(a, c), i) = pad(gather(a, i), c), if no index runs along a padded axis; also with a
 * reshape between them. */
static Instr *gather_of_pad(Site *s)
{
    Instr *padded = is_sole(s->x, OP_RESHAPE) ? lhs(s->x) : s->x;
    if (!is_sole(padded, OP_PAD) || is_empty(s->in) || is_empty(padded) || is_empty(lhs(padded)) ||
        !infer_check_runnable(s->in, NULL))
        return NULL;
    Arena *arena = s->b->arena;
    int rank = s->x->shape->rank;
    int64_t *unpadded = COPY_ARRAY(arena, s->x->shape->dims.at, rank);
    const PadDim *padding = reshaped_padding(arena, padded, unpadded, rank);
    Instr *a = padding ? build_reshape(s->b, lhs(padded), (Ints){unpadded, rank}) : NULL;
    Instr *indices = s->y;
    if (!a)
        return NULL;
    PadDim *pads = NEW_ARRAY(arena, PadDim, s->in->shape->rank);
    int64_t *sizes = COPY_ARRAY(arena, attr_ints(s->in, ATTR_SLICE_SIZES).at, a->shape->rank);
    int64_t *dims = COPY_ARRAY(arena, s->in->shape->dims.at, s->in->shape->rank);
    for (int64_t axis = 0, index_axis; axis < a->shape->rank; axis++) {
        PadDim pad = padding[axis];
        if (!pad.low && !pad.high && !pad.interior)
            continue;
        int64_t result_axis = result_axis_along(arena, s->in, axis, &index_axis);
        if (result_axis < 0 || pad.low < 0 || pad.high < 0 || pad.interior)
            return NULL;
        pads[result_axis] = pad;
        dims[result_axis] = dim(a, axis);
        if (index_axis >= 0)
            indices = build_slice_axis(s->b, indices, index_axis, pad.low, pad.low + dim(a, axis));
        else
            sizes[axis] = dim(a, axis);
    }
    const Shape *shape = shape_with_dims(s->in->shape, (Ints){dims, s->in->shape->rank});
    Instr *inner = build_with(s->b, s->in, shape, INSTRS(a, indices),
                              ATTRS(WITH(SLICE_SIZES, .ints = {sizes, a->shape->rank})));
    return build_pad(s->b, inner, rhs(padded), (Padding){pads, s->in->shape->rank});
}

/* A scatter of no updates leaves its operands. */
static Instr *scatter_nothing(Site *s)
{
    int count = s->in->operand_count / 2;
    if (!is_empty(s->in->operands[count + 1]))
        return NULL;
    return shape_is_tuple(s->in->shape) ? build_tuple(s->b, (Instrs){s->in->operands, count})
                                        : s->x;
}

/* x + scatter(0, i, u) = scatter(x, i, u), for a scatter that adds. */
static Instr *add_scattered(Site *s)
{
    if (!is_sole(s->y, OP_SCATTER) || !is_value(lhs(s->y), 0) ||
        reducer_op(attr_computation(s->y, ATTR_TO_APPLY)) != OP_ADD)
        return NULL;
    return build_like(s->b, s->y, NULL, INSTRS(s->x, rhs(s->y), s->y->operands[2]));
}

/* p, spread over a scatter's indices, if `mask` is a broadcast of it along batch axes; else NULL.
 */
static Instr *mask_of_indices(Site *s, const Instr *mask, const Instr *scatter)
{
    if (!is(mask, OP_BROADCAST))
        return NULL;
    Ints from = axes_of(mask);
    int64_t *axes = NEW_ARRAY(s->b->arena, int64_t, from.count);
    for (int64_t i = 0; i < from.count; i++) {
        int64_t pair = ints_find(attr_ints(scatter, ATTR_INPUT_BATCHING_DIMS), from.at[i]);
        if (pair < 0 || dim(lhs(mask), i) != dim(mask, from.at[i]))
            return NULL;
        axes[i] = attr_ints(scatter, ATTR_SCATTER_BATCHING_DIMS).at[pair];
        if (i > 0 && axes[i] < axes[i - 1])
            return NULL;
    }
    return build_broadcast(s->b, lhs(mask), rhs(scatter)->shape->dims, (Ints){axes, from.count});
}

/* select(p, scatter(x, i, u), x) = scatter(x, select(p, i, -1), u), where p is the same throughout
 * a batch, since a window outside is dropped. Then x can be updated in place. */
static Instr *select_scattered(Site *s)
{
    for (int side = 0; side < 2; side++) {
        Instr *scatter = s->in->operands[1 + side], *x = s->in->operands[2 - side], *choices[2];
        if (!is_sole(scatter, OP_SCATTER) || lhs(scatter) != x ||
            !has_class(rhs(scatter), CLASS_SIGNED) ||
            !attr_ints(scatter, ATTR_SCATTER_INDEX_MAP).count || rhs(scatter)->shape->has_dynamic)
            continue;
        Instr *p = mask_of_indices(s, s->x, scatter);
        if (!p)
            continue;
        choices[side] = rhs(scatter);
        choices[!side] = build_splat_int(s->b, rhs(scatter)->shape, -1);
        return build_with(
            s->b, scatter, NULL,
            INSTRS(x, build_select(s->b, p, choices[0], choices[1]), scatter->operands[2]),
            ATTRS(WITH(INDICES_ARE_SORTED, .number = false),
                  WITH(UNIQUE_INDICES, .number = false)));
    }
    return NULL;
}

const Rule gather_rules[] = {
    RULE(GATHER, gather_of_pad),
    RULE(SCATTER, scatter_nothing),
    RULE(SELECT, select_scattered),
    MIXED_RULE(ADD, add_scattered, CLASS_BITS, CLASS_INEXACT),
    {0},
};
