/* Gives each branch of a conditional a tuple for its parameter and for its result. */
#include "passes/expand/expand.h"
#include "passes/simplify/tuples.h"

static bool is_canonical(const Computation *branch)
{
    return shape_is_tuple(branch->parameters.at[0]->shape) && shape_is_tuple(branch->root->shape);
}

/* A copy, made once, since other instructions may call the original. */
static Computation *canonical_branch(PassContext *cx, Map *copies, Computation *branch)
{
    if (is_canonical(branch))
        return branch;
    if (!map_get(copies, branch)) {
        Computation *copy = computation_clone(branch);
        tuple_extend(cx, copy->parameters.at[0], NULL);
        Builder b = builder_at_end(copy, cx->scratch);
        computation_set_root(copy, build_extended(&b, copy->root, NULL));
        map_put(copies, branch, copy);
    }
    return map_get(copies, branch);
}

static bool canonicalize(PassContext *cx, Map *copies, Instr *in)
{
    Computations branches = attr(in, ATTR_BRANCHES).computations;
    Computation **tupled = NEW_ARRAY(&cx->module->arena, Computation *, branches.count);
    Builder b = builder_before(in, cx->scratch);
    bool changed = false;
    for (int i = 0; i < branches.count; i++) {
        tupled[i] = canonical_branch(cx, copies, branches.at[i]);
        if (tupled[i] != branches.at[i])
            instr_set_operand(in, i + 1, build_extended(&b, in->operands[i + 1], NULL));
        changed |= tupled[i] != branches.at[i];
    }
    if (changed) {
        attr_set(in, ATTR_BRANCHES, (AttrValue){.computations = {tupled, branches.count}});
        tuple_extend(cx, in, NULL);
    }
    return changed;
}

bool pass_conditional_canonicalizer(PassContext *cx, Module *m)
{
    Map copies = {.arena = cx->scratch};
    bool changed = false;
    FOR_EACH_COMPUTATION(c, m)
        FOR_EACH_INSTR(in, c)
            if (in->op == OP_CONDITIONAL && !computation_is_wrapped(c))
                changed |= canonicalize(cx, &copies, in);
    if (changed)
        pass_remove_uncalled(m);
    return changed;
}
