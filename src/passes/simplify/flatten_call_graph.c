/* Copies computations until each that control flow runs has no other caller. */
#include "passes/pass.h"

static bool runs_whole_values(const Instr *in)
{
    return op_has(in->op, TRAIT_CONTROL_FLOW) && in->op != OP_ASYNC_START;
}

typedef struct {
    PassContext *cx;
    Map claimed; /* Computations that have a caller already. */
    VEC(Computation *) pending;
    int64_t room;
    bool changed;
} Flattener;

/* Whether this is the first caller found. */
static bool claim(Flattener *f, Computation *c)
{
    if (map_get(&f->claimed, c))
        return false;
    map_put(&f->claimed, c, c);
    VEC_PUSH(f->cx->scratch, &f->pending, c);
    return true;
}

static void claim_applied(Flattener *f, const Computation *c)
{
    FOR_EACH_INSTR(in, c)
        for (int i = 0, count = runs_whole_values(in) ? 0 : instr_callee_count(in); i < count; i++)
            claim(f, instr_callee(in, i));
}

static bool unshare_callees(Flattener *f, Instr *in)
{
    for (int i = 0, count = instr_callee_count(in); i < count; i++) {
        if (claim(f, instr_callee(in, i)) || !runs_whole_values(in))
            continue;
        Computation *copy = computation_clone(instr_callee(in, i));
        for (const Computation *added = copy; added; added = added->next)
            f->room -= added->instr_count;
        if (f->room < 0)
            return diag_error(f->cx->diags, instr_place(in),
                              "giving each caller its own computations would take more than %lld "
                              "instructions",
                              (long long)pass_option(f->cx, "max-instructions"));
        instr_set_callee(in, i, copy);
        claim(f, copy);
        f->changed = in->parent->edited = true;
    }
    return true;
}

bool pass_flatten_call_graph(PassContext *cx, Module *m)
{
    Flattener f = {.cx = cx, .claimed.arena = cx->scratch};
    f.room = pass_option(cx, "max-instructions") - module_instr_count(m);
    FOR_EACH_COMPUTATION(c, m) {
        if (!c->caller)
            claim(&f, c);
        claim_applied(&f, c);
    }
    for (int64_t i = 0; i < f.pending.count; i++)
        FOR_EACH_INSTR(in, f.pending.at[i])
            if (!unshare_callees(&f, in))
                return false;
    return f.changed;
}
