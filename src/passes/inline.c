/* Copying a computation into its caller. */
#include "ir/trail.h"
#include "passes/pass.h"

Instr *build_copy_of(Builder *b, const Instr *in, Instrs operands)
{
    Computation *c = b->computation;
    Instr *copy = instr_clone(c, b->before, in, operands);
    if (op_reads_layout(in->op) && operands.at[0]->shape != in->operands[0]->shape)
        instr_set_operand(
            copy, 0, instr_new(c, copy, OP_COPY, in->operands[0]->shape, INSTRS(operands.at[0])));
    if (attr_present(in, ATTR_CALLS)) {
        Computation *own = computation_clone(attr_computation(in, ATTR_CALLS));
        own->caller = copy;
        instr_set_callee(copy, 0, own);
    }
    return copy;
}

static Instr *copy_instr(Builder *b, const Instr *in, Instr **twin)
{
    Instr **operands = NEW_ARRAY(b->arena, Instr *, in->operand_count);
    for (int i = 0; i < in->operand_count; i++)
        operands[i] = twin[in->operands[i]->id];
    Instr *copy = build_copy_of(b, in, (Instrs){operands, in->operand_count});
    Instrs predecessors = instr_predecessors(in);
    FOR_EACH(first, predecessors)
        instr_add_control_edge(twin[(*first)->id], copy);
    return copy;
}

Instr *build_inlined(Builder *b, Computation *callee, Instrs arguments)
{
    if (b->error || !callee)
        return NULL;
    if (callee->edited)
        computation_normalize(callee);
    Instr **twin = NEW_ARRAY(b->arena, Instr *, callee->id_limit);
    FOR_EACH_INSTR(in, callee)
        twin[in->id] = in->op == OP_PARAMETER ? arguments.at[attr_int(in, ATTR_NUMBER)]
                                              : copy_instr(b, in, twin);
    return twin[callee->root->id];
}

/* Orders the copies, which run from `first` up to the call, as the call was ordered. */
static void pass_on_control_edges(const Instr *call, Instr *first)
{
    Instrs before = instr_predecessors(call), after = instr_successors(call);
    for (Instr *in = first; in != call; in = in->next) {
        bool follows_a_copy = false;
        for (int i = 0; i < in->operand_count; i++)
            follows_a_copy |= in->operands[i]->id >= first->id;
        if (!follows_a_copy)
            FOR_EACH(predecessor, before)
                instr_add_control_edge(*predecessor, in);
        if (in->use_count == 0)
            FOR_EACH(successor, after)
                instr_add_control_edge(in, *successor);
    }
}

Instr *pass_inline_call(PassContext *cx, Instr *call)
{
    Builder b = builder_before(call, cx->scratch);
    Instr *last_before = call->previous;
    Computation *callee = instr_callee(call, 0);
    Instr *result = build_inlined(&b, callee, instr_operands(call));
    for (Instr *copy = call->previous; copy != last_before; copy = copy->previous)
        instr_join_metadata(copy, call);
    if (callee->root->op == OP_PARAMETER && !pass_can_replace(call, result))
        result = instr_new(call->parent, call, call->shape->has_token ? OP_OPT_BARRIER : OP_COPY,
                           call->shape, INSTRS(result));
    if (instr_has_control_edges(call)) {
        pass_on_control_edges(call, last_before ? last_before->next : call->parent->first);
        instr_drop_control_edges(call);
    }
    if (attr_present(call, ATTR_IS_COMPOSITE))
        attr_clear(call, ATTR_FRONTEND_ATTRIBUTES); /* They describe the call, not its value. */
    pass_replace(cx, call, result);
    return result;
}
