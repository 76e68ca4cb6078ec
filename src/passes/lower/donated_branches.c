/* donated-argument-copier: a conditional may update in place only what its caller may destroy, and
 * a parameter of the entry is not that. So a donated one that a branch hands back is copied first.
 * The copy costs nothing where the caller gives one buffer for the input and its output, and
 * otherwise stands in for those that the branches would have made. */
#include "analysis/aliasing.h"
#include "analysis/donation.h"
#include "passes/pass.h"

static void copy_before_uses(PassContext *cx, Instr *parameter)
{
    Builder b = builder_before(parameter->next, cx->scratch);
    Instr *copy = build_unary(&b, OP_COPY, parameter);
    instr_replace_uses(parameter, copy);
    instr_set_operand(copy, 0, parameter);
}

bool pass_donated_argument_copier(PassContext *cx, Module *m)
{
    if (!module_attr(m, ATTR_INPUT_OUTPUT_ALIAS).aliases.count &&
        !module_attr(m, ATTR_BUFFER_DONOR).aliases.count)
        return false;
    const Dataflow *flow = dataflow_analyze(cx->scratch, m);
    Value *const *ancestors = aliasing_ancestors(cx->scratch, flow);
    Donations donations = module_donations(cx->scratch, flow);
    bool changed = false;
    FOR_EACH(d, donations) {
        const Value *heir = d->result;
        while (heir && ancestors[heir->id] && ancestors[heir->id] != d->parameter)
            heir = ancestors[heir->id];
        if (heir && ancestors[heir->id] && heir->instr->op == OP_CONDITIONAL &&
            shape_is_array(d->parameter->instr->shape)) {
            copy_before_uses(cx, d->parameter->instr);
            changed = true;
        }
    }
    return changed;
}
