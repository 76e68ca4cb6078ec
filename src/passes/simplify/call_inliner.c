/* Replaces calls by copies of their computations.
 *
 * It first decides, callees first, which computations to inline everywhere, and then copies from
 * the callers down. So each instruction is copied only to where it ends up, and a long chain of
 * calls takes linear time. */
#include "passes/simplify/each.h"

typedef struct {
    int64_t sites; /* Calls of it that could be inlined. */
    int64_t cost;  /* Instructions made by inlining it once, nested calls included. */
    bool wanted, chosen;
} Callee;

/* Only call-inliner itself can be told that it is late. */
static bool may_inline(const PassContext *cx, const Instr *in)
{
    if (in->op != OP_CALL || attr_present(in, ATTR_BACKEND_CONFIG))
        return false;
    const Computation *c = in->parent;
    Str wish = instr_mark(in, "inlineable");
    bool is_late = cx->pass->on_module == pass_call_inliner && pass_option(cx, "late");
    return !str_is(wish, "false") && (is_late || !str_is(wish, "xla_late")) &&
           str_equal(c->thread, instr_callee(in, 0)->thread) &&
           !(c->caller && c->caller->op == OP_ASYNC_START);
}

static bool is_chosen(const PassContext *cx, const Instr *in, const Callee *callees)
{
    return may_inline(cx, in) && callees[instr_callee(in, 0)->id].chosen;
}

/* Returns whether any computation is wanted. */
static bool count_sites(const PassContext *cx, Callee *callees, bool only_new)
{
    bool any = false;
    FOR_EACH_COMPUTATION(c, cx->module) {
        FOR_EACH_INSTR(in, c) {
            if (!may_inline(cx, in))
                continue;
            Callee *callee = &callees[instr_callee(in, 0)->id];
            callee->sites++;
            callee->wanted |= in->provisional || !only_new;
            any |= callee->wanted;
        }
    }
    return any;
}

static void choose(const PassContext *cx, Callee *callees, int64_t room)
{
    FOR_EACH_COMPUTATION(c, cx->module) {
        Callee *callee = &callees[c->id];
        callee->cost = c->instr_count - c->parameters.count;
        FOR_EACH_INSTR(in, c)
            if (attr_present(in, ATTR_CALLS) || is_chosen(cx, in, callees))
                callee->cost += callees[instr_callee(in, 0)->id].cost;
        int64_t growth = callee->cost > 1 ? max64(callee->sites - 1, 0) * callee->cost : 0;
        callee->chosen = callee->wanted && (growth == 0 || growth <= room);
        if (callee->chosen)
            room -= growth;
    }
}

/* Also inlines the calls that inlining brings in. */
static bool inline_into(PassContext *cx, Computation *c, const Callee *callees)
{
    bool changed = false;
    for (Instr *in = c->first; in;) {
        if (!is_chosen(cx, in, callees)) {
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

bool inline_calls(PassContext *cx, bool only_new, int64_t max_instructions)
{
    Module *m = cx->module;
    Callee *callees = NEW_ARRAY(cx->scratch, Callee, m->id_limit);
    if (!count_sites(cx, callees, only_new))
        return false;
    choose(cx, callees, max_instructions - module_instr_count(m));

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

bool pass_call_inliner(PassContext *cx, Module *m UNUSED)
{
    return inline_calls(cx, false, pass_option(cx, "max-instructions"));
}
