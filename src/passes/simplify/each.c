#include "passes/simplify/each.h"

/* The counts are from before the pass. A rewrite may copy a caller, but only once the walk has
 * passed the original, and the walk never meets the copy. */
static bool owns_callees(const Instr *in, const int *callers)
{
    FOR_EACH(a, in->attrs) {
        Computations callees = attr_callees(a);
        FOR_EACH(callee, callees)
            if (callers[(*callee)->id] != 1)
                return false;
    }
    return true;
}

bool rewrite_each(PassContext *cx, Opcode op, Rewrite *rewrite)
{
    const int *callers = NULL;
    int known = cx->module->id_limit;
    bool changed = false;
    for (Computation *c = cx->module->first; c && c->id < known; c = c->next) {
        for (Instr *in = computation_is_wrapped(c) ? NULL : c->first; in; in = instr_next(in)) {
            if (in->op != op)
                continue;
            if (!callers)
                callers = pass_count_callers(cx->lasting, cx->module);
            if (rewrite(cx, in, owns_callees(in, callers)))
                changed = c->edited = true;
            arena_free(cx->scratch);
        }
    }
    if (changed && !inline_calls(cx, true, INLINING_LIMIT))
        pass_remove_uncalled(cx->module);
    return changed;
}
