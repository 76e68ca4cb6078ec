#include "passes/lower/leaves.h"

/* Not if that would bypass its control edges too, or give a pending transfer a second user. */
static bool can_bypass(const Instr *tuple)
{
    bool can = tuple->op == OP_TUPLE && !instr_has_control_edges(tuple);
    for (int i = 0; i < tuple->operand_count && can; i++)
        can = !op_has(tuple->operands[i]->op, TRAIT_STARTS);
    return can;
}

static void split(Builder *b, Instr *whole, const Shape *shape, InstrVec *leaves)
{
    if (!shape_is_tuple(shape)) {
        VEC_PUSH(b->arena, leaves, whole);
        return;
    }
    bool is_open = whole && can_bypass(whole);
    for (int i = 0; i < shape->elements.count; i++)
        split(b, is_open ? whole->operands[i] : build_get_tuple_element(b, whole, i),
              shape->elements.at[i], leaves);
}

InstrVec build_leaves(Builder *b, Instr *whole)
{
    InstrVec leaves = {0};
    split(b, whole, whole->shape, &leaves);
    return leaves;
}

static Instr *join(Builder *b, const Shape *shape, Instr ***next)
{
    if (!shape_is_tuple(shape))
        return *(*next)++;
    InstrVec elements = {0};
    FOR_EACH(element, shape->elements)
        VEC_PUSH(b->arena, &elements, join(b, *element, next));
    return build_tuple(b, instrs_of(elements));
}

Instr *build_from_leaves(Builder *b, const Shape *structure, InstrVec leaves)
{
    return join(b, structure, &leaves.at);
}
