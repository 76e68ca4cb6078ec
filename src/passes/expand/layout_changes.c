/* Takes the changes of layout out of reshape and reduce, and makes them copies. Layouts with tiles
 * or other details are left alone. */
#include "passes/expand/expand.h"

static Ints order_of(const Shape *array)
{
    return array->layout.minor_to_major;
}

static const Shape *with_order(const Shape *array, Ints minor_to_major)
{
    return shape_with_layout(array, (Layout){minor_to_major, NULL});
}

static Instr *build_in_layout(Builder *b, Instr *x, const Shape *shape)
{
    return x && x->shape == shape ? x : build(b, OP_COPY, shape, INSTRS(x), NO_ATTRIBUTES);
}

/* The distance between neighbours along an axis, in row-major order. */
static int64_t stride_of(const Shape *array, int64_t axis)
{
    return ints_product((Ints){array->dims.at + axis + 1, array->rank - axis - 1});
}

/* The axes that have a say in where an element is. */
static Ints long_axes(Arena *arena, const Shape *array)
{
    IntVec axes = {0};
    FOR_EACH(axis, array->layout.minor_to_major)
        if (array->dims.at[*axis] > 1)
            VEC_PUSH(arena, &axes, *axis);
    return ints_of(axes);
}

/* `to` in the layout that makes a reshape from `from` move nothing; NULL if there is none. Axes
 * that are neighbours both in memory and in row-major order form a run, and each run must be made
 * up of whole axes of `to`. */
static const Shape *aligned(Arena *arena, const Shape *from, const Shape *to)
{
    Ints axes = long_axes(arena, from);
    IntVec order = {0};
    for (int64_t i = 0; i < axes.count;) {
        int64_t reached = stride_of(from, axes.at[i]), end = reached;
        while (i < axes.count && stride_of(from, axes.at[i]) == end)
            end *= from->dims.at[axes.at[i++]];
        for (int64_t axis = to->rank - 1; axis >= 0 && reached < end; axis--) {
            if (to->dims.at[axis] > 1 && stride_of(to, axis) == reached) {
                VEC_PUSH(arena, &order, axis);
                reached *= to->dims.at[axis];
            }
        }
        if (reached != end)
            return NULL;
    }
    if (ints_equal(ints_of(order), long_axes(arena, to)))
        return to;
    Ints rest = ints_complement(arena, ints_of(order), to->rank);
    return with_order(to, ints_concat(arena, ints_of(order), rest));
}

static Instr *decompose_reshape(Builder *b, Instr *in)
{
    if (!instr_is_plain(in, OP_RESHAPE) || in->shape->element_count == 0 ||
        in->shape->layout.details || in->operands[0]->shape->layout.details)
        return NULL;
    const Shape *given = in->operands[0]->shape;
    const Shape *from = aligned(b->arena, in->shape, given), *to = in->shape;
    if (!from) {
        to = aligned(b->arena, given, in->shape);
        from = to ? given : given->plain;
        to = to ? to : in->shape->plain;
    }
    Instr *x = build_in_layout(b, in->operands[0], from);
    return build_in_layout(b, build(b, OP_BITCAST, to, INSTRS(x), NO_ATTRIBUTES), in->shape);
}

/* The order in memory of the axes that a reduction keeps. */
static Ints kept_order(Arena *arena, const Shape *input, Ints reduced)
{
    Ints kept = ints_complement(arena, reduced, input->rank);
    IntVec order = {0};
    FOR_EACH(axis, input->layout.minor_to_major)
        if (!ints_contain(reduced, *axis))
            VEC_PUSH(arena, &order, ints_find(kept, *axis));
    return ints_of(order);
}

/* All inputs get the first one's layout, and the results what is left of it. */
static Instr *decompose_reduce(Builder *b, Instr *in)
{
    if (!instr_is_plain(in, OP_REDUCE))
        return NULL;
    const Shape *first = in->operands[0]->shape;
    Ints order = kept_order(b->arena, first, attr_ints(in, ATTR_DIMENSIONS));
    ShapeList results = shape_leaves(b->arena, in->shape);
    bool is_natural = true;
    for (int i = 0; i < results.count; i++) {
        if (results.at[i]->layout.details || in->operands[i]->shape->layout.details)
            return NULL;
        is_natural &= ints_equal(order_of(in->operands[i]->shape), order_of(first)) &&
                      ints_equal(order_of(results.at[i]), order);
    }
    if (is_natural)
        return NULL;
    Instr **parts = COPY_ARRAY(b->arena, in->operands, in->operand_count);
    const Shape **natural = NEW_ARRAY(b->arena, const Shape *, results.count);
    for (int i = 0; i < results.count; i++) {
        parts[i] = build_in_layout(b, parts[i], with_order(parts[i]->shape, order_of(first)));
        natural[i] = with_order(results.at[i], order);
    }
    Instrs operands = {parts, in->operand_count};
    if (!shape_is_tuple(in->shape))
        return build_in_layout(b, build_like(b, in, natural[0], operands), in->shape);
    const Shape *shape = shape_tuple(first->table, (ShapeList){natural, results.count});
    Instr *reduce = build_like(b, in, shape, operands);
    if (shape == in->shape)
        return reduce;
    for (int i = 0; i < results.count; i++)
        parts[i] = build_in_layout(b, build_get_tuple_element(b, reduce, i), results.at[i]);
    return build_tuple(b, (Instrs){parts, results.count});
}

EXPANDER_PASS(reshape_decomposer, decompose_reshape)
EXPANDER_PASS(reduce_decomposer, decompose_reduce)
