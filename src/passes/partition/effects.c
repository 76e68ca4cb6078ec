/* What the host sees happens once, on one device. */
#include "passes/partition/spmd.h"

static bool has_manual_values(Spmd *s, const Instr *in)
{
    const Sharding *own = attr(in, ATTR_SHARDING).sharding;
    bool found = own && own->kind == SHARDING_MANUAL;
    for (int i = -1; i < in->operand_count; i++) {
        const Instr *x = i < 0 ? in : in->operands[i];
        Value **leaves = i < 0 ? values_new(s, x) : values_of(s, x);
        for (int64_t leaf = 0; leaves && leaf < x->shape->leaf_count; leaf++)
            found |= leaves[leaf]->manual.count;
    }
    return found;
}

int64_t effect_device(Spmd *s, const Instr *in)
{
    bool is_feed = in->op == OP_INFEED || in->op == OP_OUTFEED;
    const Instr *done = op_has(in->op, TRAIT_STARTS) ? instr_only_user(in) : NULL;
    bool is_host = op_has(in->op, TRAIT_TRANSFER) && attr_int(in, ATTR_IS_HOST_TRANSFER) && done &&
                   op_has(done->op, TRAIT_FINISHES) && !instr_is_root(in);
    if (in->op == OP_CUSTOM_CALL)
        return instr_placement(in);
    if ((!is_feed && !is_host) || has_manual_values(s, in))
        return -1;
    return is_feed ? 0 : max64(instr_placement(in), 0);
}

static Computation *build_branch(Spmd *s, const Instr *start, const Instr *end, const Shape *taken,
                                 bool does_it)
{
    Builder inner = builder_inner(&s->b, does_it ? "on_one_device" : "on_the_others");
    Instr *arguments = build_parameter(&inner, taken), *x = NULL;
    InstrVec operands = {0};
    for (int i = 0; does_it && i < start->operand_count; i++)
        VEC_PUSH(s->arena, &operands, build_get_tuple_element(&inner, arguments, i));
    if (does_it)
        x = build_like(&inner, start, start->shape, instrs_of(operands));
    if (does_it && end != start)
        x = build_like(&inner, end, end->shape, INSTRS(x));
    return builder_finish_inner(&s->b, &inner, does_it ? x : build_zeros(&inner, end->shape));
}

/* The others take zeros, so the result is the sum over all devices. */
Instr *build_on_one_device(Spmd *s, const Instr *start, const Instr *end, int64_t device)
{
    Instr *arguments = build_tuple(&s->b, (Instrs){operands_whole(s, start), start->operand_count});
    if (!arguments)
        return NULL;
    Computation *branches[] = {build_branch(s, start, end, arguments->shape, true),
                               build_branch(s, start, end, arguments->shape, false)};
    int *ids = NEW_ARRAY(s->arena, int, s->grid->devices);
    for (int id = 0; id < s->grid->devices; id++)
        ids[id] = id;
    Tiling all = grid_axes_of(s->grid, ids, s->grid->devices);
    Instr *is_here = build_compare_int(&s->b, COMPARE_EQ, build_tile_offset(s, all, 1), device);
    Instr *made = build_conditional(&s->b, is_here, INSTRS(arguments, arguments),
                                    (Computations){branches, 2});
    Value **results = values_of(s, end);
    Tiling *tilings = NEW_ARRAY(s->arena, Tiling, end->shape->leaf_count);
    for (int64_t i = 0; i < end->shape->leaf_count; i++)
        if (shape_is_array(results[i]->shape))
            tilings[i] = tiling_with(s->grid, REPLICATED, all, UNREDUCED);
    values_take_apart(s, made, end->shape, results, tilings);
    return made;
}
