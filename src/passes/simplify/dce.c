/* Dead code elimination: removes what nobody observes, neither its value nor its effects. */
#include "passes/simplify/tuples.h"

static bool remove_dead_instrs(PassContext *cx, Computation *c)
{
    bool changed = false;
    FOR_EACH_INSTR_REVERSE(in, c)
        changed |= in->use_count == 0 && pass_remove_if_dead(cx, in);
    return changed;
}

static bool remove_unread_outputs(PassContext *cx, Instr *fusion, Computation *c)
{
    if (c->root->op != OP_TUPLE || c->root->use_count || !fusion->use_count ||
        !tuple_is_only_read(fusion))
        return false;
    bool *is_read = NEW_ARRAY(cx->scratch, bool, c->root->operand_count);
    tuple_mark_reads(fusion, is_read);
    Ints kept = flagged(cx->scratch, is_read, c->root->operand_count);
    if (kept.count == c->root->operand_count)
        return false;
    tuple_narrow(cx, fusion, kept);
    tuple_narrow(cx, c->root, kept);
    if (kept.count == 1 && !tuple_reads_wait(fusion)) {
        tuple_unwrap(cx, fusion);
        replace_root(cx, c, c->root->operands[0]);
    }
    return true;
}

static bool remove_unused_inputs(PassContext *cx, Instr *fusion, Computation *c)
{
    InstrVec kept = {0};
    Instrs before = instr_operands(fusion);
    for (int i = 0; i < before.count; i++) {
        Instr *parameter = c->parameters.at[i];
        if (parameter->use_count || instr_is_root(parameter))
            VEC_PUSH(cx->scratch, &kept, before.at[i]);
        else
            instr_remove(parameter);
    }
    if (kept.count == before.count)
        return false;
    computation_renumber_parameters(c);
    instr_set_operands(fusion, instrs_of(kept));
    FOR_EACH(operand, before)
        pass_remove_if_dead(cx, *operand);
    return true;
}

/* The fusion whose inputs and outputs may change along with the computation's, or NULL. */
static Instr *adjustable_fusion(PassContext *cx, const Computation *c, const int *callers)
{
    Instr *fusion = c->caller;
    if (!computation_is_fused(c) || callers[c->id] != 1 || fusion->removed)
        return NULL;
    const Instr *outer = fusion->parent->caller;
    bool is_pinned = attr_int(fusion, ATTR_FUSION_KIND) == FUSION_CUSTOM ||
                     attr_present(fusion, ATTR_OUTPUT_ALIASING) ||
                     fusion->operand_count != c->parameters.count ||
                     (outer && outer->op == OP_ASYNC_START);
    FOR_EACH_INSTR(in, c)
        is_pinned |= instr_has_control_edges(in) || pass_has_effect(cx, in);
    return is_pinned ? NULL : fusion;
}

/* Callers come first, so that what one gives up is dead by the time its callee is swept. */
bool pass_dce(PassContext *cx, Module *m)
{
    const int *callers = NULL;
    bool changed = false;
    for (Computation *c = m->last; c; c = c->previous) {
        if (!callers && computation_is_fused(c))
            callers = pass_count_callers(cx->scratch, m);
        Instr *fusion = adjustable_fusion(cx, c, callers);
        changed |= fusion && remove_unread_outputs(cx, fusion, c);
        changed |= remove_dead_instrs(cx, c);
        changed |= fusion && remove_unused_inputs(cx, fusion, c);
    }
    return pass_remove_uncalled(m) || changed;
}
