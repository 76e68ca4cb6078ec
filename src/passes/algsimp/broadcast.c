/* Broadcasts and iotas. They move towards the end, so that the rest works on small arrays. */
#include "passes/algsimp/rule.h"

/* The order that sorts distinct values: result[i] is the position of the i-th smallest. */
static Ints sorting_order(Arena *arena, Ints values)
{
    Ints sorted = ints_sorted(arena, values);
    int64_t *order = NEW_ARRAY(arena, int64_t, values.count);
    for (int64_t i = 0; i < values.count; i++)
        order[i] = ints_find(values, sorted.at[i]);
    return (Ints){order, values.count};
}

/* A broadcast that repeats nothing is a transpose and a reshape. */
static Instr *broadcast_in_name_only(Site *s)
{
    if (s->x->shape->element_count != s->in->shape->element_count || is_empty(s->in))
        return NULL;
    if (s->x->shape->rank == s->in->shape->rank)
        return build_transpose(s->b, s->x, sorting_order(s->b->arena, axes_of(s->in)));
    return ints_are_sorted(axes_of(s->in)) ? build_reshape(s->b, s->x, s->in->shape->dims) : NULL;
}

/* broadcast(broadcast(a)) = broadcast(a), broadcast(iota) = iota */
static Instr *broadcast_twice(Site *s)
{
    Ints axes = axes_of(s->in);
    if (is(s->x, OP_IOTA))
        return build_iota(s->b, s->in->shape, axes.at[attr_int(s->x, ATTR_IOTA_DIMENSION)]);
    if (!is(s->x, OP_BROADCAST))
        return NULL;
    return build_broadcast(s->b, lhs(s->x), s->in->shape->dims,
                           ints_select(s->b->arena, axes, axes_of(s->x)));
}

/* Completes a list of result axes for the axes of `x`, in which those of size 1 may be -1, with
 * result axes of size 1 that keep it ascending. */
static bool place_unit_axes(const Instr *x, Ints dims, int64_t *axes)
{
    for (int64_t i = 0, next = 0; i < x->shape->rank; next = axes[i++] + 1) {
        if (dim(x, i) == 1) {
            axes[i] = next;
            while (axes[i] < dims.count && dims.at[axes[i]] != 1)
                axes[i]++;
        }
        if (axes[i] < next || axes[i] >= dims.count)
            return false;
    }
    return true;
}

/* broadcast(reshape(a)) = broadcast(a), if the reshape only adds and drops axes of size 1. */
static Instr *broadcast_of_reshape(Site *s)
{
    if (!is(s->x, OP_RESHAPE) || is_empty(s->in))
        return NULL;
    Instr *a = lhs(s->x);
    Ints map = reshape_axis_map(s->b->arena, a->shape->dims, s->x->shape->dims);
    int64_t *axes = NEW_ARRAY(s->b->arena, int64_t, map.count);
    for (int64_t i = 0; i < map.count; i++)
        axes[i] = map.at[i] < 0 ? -1 : axes_of(s->in).at[map.at[i]];
    if (!place_unit_axes(a, s->in->shape->dims, axes))
        return NULL;
    return build_broadcast(s->b, a, s->in->shape->dims, (Ints){axes, map.count});
}

/* reshape(broadcast(a)) = broadcast(a), reshape(iota) = iota, if the axes that vary stay whole. */
static Instr *reshape_of_broadcast(Site *s)
{
    if ((!is(s->x, OP_BROADCAST) && !is(s->x, OP_IOTA)) || is_empty(s->in))
        return NULL;
    Arena *arena = s->b->arena;
    Ints dims = s->in->shape->dims, map = reshape_axis_map(arena, s->x->shape->dims, dims);
    if (s->x->op == OP_IOTA) {
        int64_t axis = map.at[attr_int(s->x, ATTR_IOTA_DIMENSION)];
        return axis < 0 ? NULL : build_iota(s->b, s->in->shape, axis);
    }
    Instr *a = lhs(s->x);
    Ints moved = ints_select(arena, map, axes_of(s->x));
    IntVec varying = {0};
    for (int64_t i = 0; i < moved.count; i++)
        if (dim(a, i) != 1)
            VEC_PUSH(arena, &varying, moved.at[i]);
    if (ints_contain(ints_of(varying), -1))
        return NULL;
    int64_t *axes = COPY_ARRAY(arena, moved.at, moved.count);
    if (place_unit_axes(a, dims, axes))
        return build_broadcast(s->b, a, dims, (Ints){axes, moved.count});
    if (!is_sole(s->x, OP_BROADCAST))
        return NULL;
    Instr *squeezed = build_reshape(s->b, a, ints_select(arena, dims, ints_of(varying)));
    return build_broadcast(s->b, squeezed, dims, ints_of(varying));
}

/* transpose(broadcast(a)) = broadcast(transpose(a)), transpose(iota) = iota */
static Instr *transpose_of_broadcast(Site *s)
{
    if (!is(s->x, OP_BROADCAST) && !is(s->x, OP_IOTA))
        return NULL;
    Arena *arena = s->b->arena;
    Ints moved_to = ints_inverse(arena, axes_of(s->in));
    if (s->x->op == OP_IOTA)
        return build_iota(s->b, s->in->shape, moved_to.at[attr_int(s->x, ATTR_IOTA_DIMENSION)]);
    Ints axes = ints_select(arena, moved_to, axes_of(s->x));
    if (!ints_are_sorted(axes) && !is_sole(s->x, OP_BROADCAST))
        return NULL;
    Instr *a = build_transpose(s->b, lhs(s->x), sorting_order(arena, axes));
    return build_broadcast(s->b, a, s->in->shape->dims, ints_sorted(arena, axes));
}

/* The broadcast among the operands that the others match or broadcast scalars to, or NULL. */
static Instr *common_broadcast(const Instr *in)
{
    Instr *widest = NULL;
    for (int i = 0; i < in->operand_count; i++) {
        Instr *operand = in->operands[i];
        if (!is(operand, OP_BROADCAST) && operand->shape->rank > 0)
            return NULL;
        if (operand->shape->rank == 0)
            continue;
        if (!widest || uniform_value(widest))
            widest = operand;
        else if (!uniform_value(operand) && !ints_equal(axes_of(operand), axes_of(widest)))
            return NULL;
    }
    return widest;
}

/* f(broadcast(a), broadcast(b)) = broadcast(f(a, b)) */
static Instr *elementwise_of_broadcasts(Site *s)
{
    Instr *model = common_broadcast(s->in), *operands[3];
    if (!model || s->in->shape->rank != model->shape->rank || is_empty(s->in))
        return NULL;
    const Shape *small = lhs(model)->shape;
    for (int i = 0; i < s->in->operand_count; i++) {
        Instr *scalar = uniform_value(s->in->operands[i]);
        operands[i] =
            scalar ? build_broadcast_scalar(s->b, scalar, small) : lhs(s->in->operands[i]);
    }
    Instr *once = build_like(s->b, s->in, shape_with_dims(s->in->shape, small->dims),
                             (Instrs){operands, s->in->operand_count});
    return build_broadcast(s->b, once, s->in->shape->dims, axes_of(model));
}

/* Any selection of the elements of broadcast(c) is broadcast(c). */
static Instr *part_of_uniform(Site *s)
{
    Instr *scalar = is_empty(s->x) || is_empty(s->in) ? NULL : uniform_value(s->x);
    if (!scalar && s->in->op == OP_GATHER && s->x->shape->element_count == 1)
        scalar = build_reshape(s->b, s->x, NO_INTS);
    return scalar ? build_broadcast_scalar(s->b, scalar, s->in->shape) : NULL;
}

const Rule broadcast_rules[] = {
    RULE(BROADCAST, broadcast_twice),
    RULE(BROADCAST, broadcast_in_name_only),
    RULE(BROADCAST, broadcast_of_reshape),
    RULE(RESHAPE, reshape_of_broadcast),
    RULE(TRANSPOSE, transpose_of_broadcast),
    RULE(ANY_ELEMENTWISE, elementwise_of_broadcasts),
    RULE(BITCAST_CONVERT, elementwise_of_broadcasts),
    RULE(SLICE, part_of_uniform),
    RULE(DYNAMIC_SLICE, part_of_uniform),
    RULE(GATHER, part_of_uniform),
    {0},
};
