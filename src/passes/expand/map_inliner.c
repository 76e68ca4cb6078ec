/* A map of straight-line arithmetic is that arithmetic on whole arrays. Any other is a loop. */
#include "passes/expand/expand.h"

static bool is_straight_line(const Computation *c)
{
    FOR_EACH_INSTR(in, c) {
        bool is_source = in->op == OP_PARAMETER || in->op == OP_CONSTANT;
        if (!shape_is_scalar(in->shape) || !(is_source || op_has(in->op, TRAIT_ELEMENTWISE)))
            return false;
    }
    return true;
}

static Instr *widen(Builder *b, const Instr *map, const Computation *c)
{
    Instr **twin = NEW_ARRAY(b->arena, Instr *, c->id_limit);
    FOR_EACH_INSTR(in, c) {
        Instr **operands = NEW_ARRAY(b->arena, Instr *, in->operand_count);
        for (int i = 0; i < in->operand_count; i++)
            operands[i] = twin[in->operands[i]->id];
        if (in->op == OP_PARAMETER)
            twin[in->id] = map->operands[attr_int(in, ATTR_NUMBER)];
        else if (in->op == OP_CONSTANT)
            twin[in->id] = build_broadcast_scalar(
                b, build_constant(b, attr(in, ATTR_VALUE).literal), map->shape);
        else
            twin[in->id] = build_like(b, in, shape_with_type(map->shape, in->shape->type),
                                      (Instrs){operands, in->operand_count});
    }
    return twin[c->root->id];
}

static Instr *expand_map(Builder *b, Instr *in)
{
    if (in->op != OP_MAP || instr_is_dynamic(in))
        return NULL;
    Computation *c = attr_computation(in, ATTR_TO_APPLY);
    if (in->shape->element_count == 0)
        return build_zeros(b, in->shape);
    if (c->edited)
        computation_normalize(c);
    return is_straight_line(c) ? widen(b, in, c) : build_for_each(b, c, instr_operands(in))[0];
}

bool pass_map_inliner(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, expand_map);
}
