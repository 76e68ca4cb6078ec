/* Makes instructions that apply equal computations to elements share the first of them. Control
 * flow and fusions keep their own, which other passes change in place. */
#include "passes/pass.h"
#include "passes/simplify/equal.h"

static bool share_callees(Classes *classes, Instr *in)
{
    bool changed = false;
    if (op_has(in->op, TRAIT_CONTROL_FLOW) || in->op == OP_FUSION || in->op == OP_CUSTOM_CALL)
        return false;
    for (int i = 0, count = instr_callee_count(in); i < count; i++) {
        Computation *callee = instr_callee(in, i), *first = class_of(classes, callee);
        if (first == callee || computation_is_wrapped(first) || first == first->module->entry)
            continue;
        instr_set_callee(in, i, first);
        changed = in->parent->edited = true;
    }
    return changed;
}

bool pass_computation_deduplicator(PassContext *cx, Module *m)
{
    Classes *classes = classes_new(cx->scratch, m);
    bool changed = false;
    FOR_EACH_COMPUTATION(c, m)
        FOR_EACH_INSTR(in, c)
            changed |= share_callees(classes, in);
    if (changed)
        pass_remove_uncalled(m);
    return changed;
}
