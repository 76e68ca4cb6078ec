/* Replaces calls by copies of their computations.
 *
 * It first decides, callees first, which computations to inline everywhere, and then copies from
 * the callers down. So each instruction is copied only to where it ends up, and a long chain of
 * calls takes linear time. */
#include "passes/pass.h"

typedef struct {
    int64_t sites; /* Calls of it that could be inlined. */
    int64_t cost;  /* Instructions made by inlining it once, nested calls included. */
    bool chosen;
} Callee;

static bool may_inline(const Instr *in)
{
    if (in->op != OP_CALL || attr_present(in, ATTR_BACKEND_CONFIG))
        return false;
    const Computation *c = in->parent;
    Str wish = pairs_get(attr(in, ATTR_FRONTEND_ATTRIBUTES).pairs, "inlineable");
    return !str_is(wish, "false") && str_equal(c->thread, instr_callee(in, 0)->thread) &&
           !(c->caller && c->caller->op == OP_ASYNC_START);
}

static bool is_chosen(const Instr *in, const Callee *callees)
{
    return may_inline(in) && callees[instr_callee(in, 0)->id].chosen;
}

static int64_t count_sites(const Module *m, Callee *callees)
{
    int64_t total = 0;
    FOR_EACH_COMPUTATION(c, m) {
        FOR_EACH_INSTR(in, c) {
            if (may_inline(in)) {
                callees[instr_callee(in, 0)->id].sites++;
                total++;
            }
        }
    }
    return total;
}

static void choose(const Module *m, Callee *callees, int64_t room)
{
    FOR_EACH_COMPUTATION(c, m) {
        Callee *callee = &callees[c->id];
        callee->cost = c->instr_count - c->parameters.count;
        FOR_EACH_INSTR(in, c)
            if (attr_present(in, ATTR_CALLS) || is_chosen(in, callees))
                callee->cost += callees[instr_callee(in, 0)->id].cost;
        int64_t growth = callee->cost > 1 ? max64(callee->sites - 1, 0) * callee->cost : 0;
        callee->chosen = growth == 0 || growth <= room;
        if (callee->chosen)
            room -= growth;
    }
}

/* Also inlines the calls that inlining brings in. */
static bool inline_into(PassContext *cx, Computation *c, const Callee *callees)
{
    bool changed = false;
    for (Instr *in = c->first; in;) {
        if (!is_chosen(in, callees)) {
            in = in->next;
            continue;
        }
        Instr *behind = in->previous;
        pass_inline_call(cx, in);
        in = instr_resume_after(c, behind);
        changed = true;
    }
    return changed;
}

bool pass_call_inliner(PassContext *cx, Module *m)
{
    Callee *callees = NEW_ARRAY(cx->scratch, Callee, m->id_limit);
    if (count_sites(m, callees) == 0)
        return false;
    choose(m, callees, pass_option(cx, "max-instructions") - module_instr_count(m));

    VEC(Computation *) pending = {0};
    Map seen = {.arena = cx->scratch};
    bool changed = false;
    VEC_PUSH(cx->scratch, &pending, m->entry);
    while (pending.count) {
        Computation *c = VEC_POP(&pending);
        changed |= inline_into(cx, c, callees);
        FOR_EACH_INSTR(in, c) {
            for (int i = 0, count = instr_callee_count(in); i < count; i++) {
                Computation *callee = instr_callee(in, i);
                if (!map_get(&seen, callee))
                    VEC_PUSH(cx->scratch, &pending, callee);
                map_put(&seen, callee, callee);
            }
        }
    }
    if (changed)
        pass_remove_uncalled(m);
    return changed;
}
