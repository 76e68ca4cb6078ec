/* Control edges: order between instructions that share no data. */
#include "ir/module.h"

Instrs instr_predecessors(const Instr *in)
{
    return in->control ? instrs_of(in->control->predecessors) : NO_INSTRS;
}

Instrs instr_successors(const Instr *in)
{
    return in->control ? instrs_of(in->control->successors) : NO_INSTRS;
}

bool instr_has_control_edges(const Instr *in)
{
    return instr_predecessors(in).count || instr_successors(in).count;
}

static int64_t position_in(Instrs list, const Instr *in)
{
    int64_t i = list.count - 1;
    while (i >= 0 && list.at[i] != in)
        i--;
    return i;
}

/* Searches the shorter list, so that a wide fan is built in linear time. */
static bool has_edge(const Instr *first, const Instr *then)
{
    Instrs after = instr_successors(first), before = instr_predecessors(then);
    return (after.count < before.count ? position_in(after, then) : position_in(before, first)) >=
           0;
}

static ControlEdges *edges_of(Instr *in)
{
    if (!in->control)
        in->control = NEW(&in->parent->module->arena, ControlEdges);
    return in->control;
}

void instr_add_control_edge(Instr *first, Instr *then)
{
    if (has_edge(first, then))
        return;
    Arena *arena = &first->parent->module->arena;
    ControlEdges *from = edges_of(first), *to = edges_of(then);
    VEC_PUSH(arena, &from->successors, then);
    VEC_PUSH(arena, &to->predecessors, first);
    first->parent->edited = true;
}

static void erase(InstrVec *list, const Instr *in)
{
    int64_t i = position_in(instrs_of(*list), in);
    memmove(list->at + i, list->at + i + 1, (--list->count - i) * sizeof *list->at);
}

void instr_drop_control_edges(Instr *in)
{
    if (!in->control)
        return;
    FOR_EACH(first, in->control->predecessors)
        erase(&(*first)->control->successors, in);
    FOR_EACH(then, in->control->successors)
        erase(&(*then)->control->predecessors, in);
    in->control = NULL;
    in->parent->edited = true;
}

void instr_copy_control_edges(const Instr *from, Instr *to)
{
    Instrs before = instr_predecessors(from), after = instr_successors(from);
    FOR_EACH(first, before)
        if (*first != to)
            instr_add_control_edge(*first, to);
    FOR_EACH(then, after)
        if (*then != to)
            instr_add_control_edge(to, *then);
}
