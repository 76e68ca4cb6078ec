/* The leaves of a tuple are values, so a tuple is built only where an instruction takes one. */
#include "passes/partition/spmd.h"

Value **values_new(Spmd *s, const Instr *in)
{
    ShapeList leaves = shape_leaves(s->arena, in->shape);
    Annotation *given = annotations_of(&s->annotations, in);
    Value **values = NEW_ARRAY(s->arena, Value *, leaves.count);
    for (int64_t i = 0; i < leaves.count; i++) {
        Tiling t = tiling_without(given[i].tiling, BARRED);
        *(values[i] = NEW(s->arena, Value)) =
            (Value){leaves.at[i], in, tiling_without(t, MANUAL), .manual = tiling_only(t, MANUAL)};
    }
    return values;
}

Tiling *values_homes(Spmd *s, const Instr *in)
{
    Value **values = values_new(s, in);
    Tiling *homes = NEW_ARRAY(s->arena, Tiling, in->shape->leaf_count);
    for (int64_t i = 0; i < in->shape->leaf_count; i++)
        homes[i] = values[i]->home;
    return homes;
}

static const Shape *local_shape(Spmd *s, const Shape *shape, const Tiling **next)
{
    if (!shape_is_tuple(shape))
        return shard_shape(s, shape, *(*next)++);
    const Shape **elements = NEW_ARRAY(s->arena, const Shape *, shape->elements.count);
    for (int64_t i = 0; i < shape->elements.count; i++)
        elements[i] = local_shape(s, shape->elements.at[i], next);
    return shape_tuple(shape->table, (ShapeList){elements, shape->elements.count});
}

const Shape *shard_shapes(Spmd *s, const Shape *shape, const Tiling *tilings)
{
    return local_shape(s, shape, &tilings);
}

/* A tuple that was only taken apart is itself again, as the end of a transfer needs its start. */
static Instr *tuple_of(Spmd *s, Instrs elements)
{
    Instr *first = elements.count ? elements.at[0] : NULL;
    Instr *whole = first && first->op == OP_GET_TUPLE_ELEMENT ? first->operands[0] : NULL;
    bool is_whole = whole && whole->shape->elements.count == elements.count;
    for (int64_t i = 0; is_whole && i < elements.count; i++) {
        const Instr *x = elements.at[i];
        is_whole = x && x->op == OP_GET_TUPLE_ELEMENT && x->operands[0] == whole &&
                   attr_int(x, ATTR_INDEX) == i;
    }
    return is_whole ? whole : build_tuple(&s->b, elements);
}

Instr *values_assemble(Spmd *s, const Shape *shape, Value **leaves, const Tiling *tilings)
{
    if (!shape_is_tuple(shape))
        return value_as(s, *leaves, tilings ? *tilings : REPLICATED);
    InstrVec elements = {0};
    int64_t done = 0;
    FOR_EACH(element, shape->elements) {
        VEC_PUSH(s->arena, &elements,
                 values_assemble(s, *element, leaves + done, tilings ? tilings + done : NULL));
        done += (*element)->leaf_count;
    }
    return tuple_of(s, instrs_of(elements));
}

Instr *operand_as(Spmd *s, const Instr *in, int index, const Tiling *tilings)
{
    const Instr *x = in->operands[index];
    return values_assemble(s, x->shape, values_of(s, x), tilings);
}

void values_take_apart(Spmd *s, Instr *local, const Shape *shape, Value **leaves,
                       const Tiling *tilings)
{
    if (!shape_is_tuple(shape)) {
        VEC_PUSH(s->arena, &(*leaves)->versions, {local, tilings ? *tilings : REPLICATED});
        return;
    }
    for (int64_t i = 0, done = 0; i < shape->elements.count; i++) {
        values_take_apart(s, build_get_tuple_element(&s->b, local, i), shape->elements.at[i],
                          leaves + done, tilings ? tilings + done : NULL);
        done += shape->elements.at[i]->leaf_count;
    }
}

Value **values_forwarded(Spmd *s, const Instr *in)
{
    if (in->op == OP_GET_TUPLE_ELEMENT)
        return values_of(s, in->operands[0]) +
               leaves_before(in->operands[0]->shape, attr_int(in, ATTR_INDEX));
    if (in->op != OP_TUPLE)
        return values_of(s, in->operands[0]);
    Value **leaves = NEW_ARRAY(s->arena, Value *, in->shape->leaf_count), **next = leaves;
    for (int i = 0; i < in->operand_count; i++)
        for (int64_t leaf = 0; leaf < in->operands[i]->shape->leaf_count; leaf++)
            *next++ = values_of(s, in->operands[i])[leaf];
    return leaves;
}

Instr **operands_whole(Spmd *s, const Instr *in)
{
    Instr **operands = NEW_ARRAY(s->arena, Instr *, in->operand_count);
    for (int i = 0; i < in->operand_count; i++)
        operands[i] = operand_as(s, in, i, NULL);
    return operands;
}
