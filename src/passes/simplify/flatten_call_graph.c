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

/* The callee, or a copy of it if it has a caller already; NULL if there is no room for that. */
static Computation *own_callee(Flattener *f, const Instr *in, Computation *callee)
{
    if (claim(f, callee) || !runs_whole_values(in))
        return callee;
    Computation *copy = computation_clone(callee);
    for (const Computation *added = copy; added; added = added->next)
        f->room -= added->instr_count;
    claim(f, copy);
    f->changed = in->parent->edited = true;
    return f->room < 0 ? NULL : copy;
}

static bool unshare_callees(Flattener *f, Instr *in)
{
    Attrs before = in->attrs;
    FOR_EACH(a, before) {
        Computations callees = attr_callees(a);
        if (callees.count == 0)
            continue;
        Computation **own = COPY_ARRAY(&f->cx->module->arena, callees.at, callees.count);
        for (int64_t i = 0; i < callees.count; i++)
            if (!(own[i] = own_callee(f, in, own[i])))
                return diag_error(f->cx->diags, instr_place(in),
                                  "giving each caller its own computations would take more than "
                                  "%lld instructions",
                                  (long long)pass_option(f->cx, "max-instructions"));
        if (memcmp(own, callees.at, callees.count * sizeof *own) == 0)
            continue;
        attr_set(in, a->id,
                 attr_table[a->id].kind == KIND_COMPUTATION
                     ? (AttrValue){.computation = own[0]}
                     : (AttrValue){.computations = {own, callees.count}});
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
