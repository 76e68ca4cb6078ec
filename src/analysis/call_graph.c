#include "analysis/call_graph.h"

bool instr_is_control_flow(const Instr *in)
{
    return in->op == OP_WHILE || in->op == OP_CONDITIONAL || in->op == OP_CALL;
}

bool computation_is_loop_body(const Computation *c)
{
    return c->caller && c->caller->op == OP_WHILE && attr_computation(c->caller, ATTR_BODY) == c;
}

bool call_graph_has_effect(CallGraph graph, const Instr *in)
{
    bool found = instr_has_effect(in) || op_has(in->op, TRAIT_COLLECTIVE);
    for (int i = 0, count = instr_callee_count(in); i < count && !found; i++)
        found = call_node(graph, instr_callee(in, i))->has_effect;
    return found;
}

/* Callees come first, so what they inherit upwards is known. */
static void add_calls(Arena *arena, CallGraph graph, const Computation *c)
{
    CallNode *node = &graph.nodes[c->id];
    FOR_EACH_INSTR(in, c) {
        node->has_effect |= call_graph_has_effect(graph, in);
        node->has_control_flow |= instr_is_control_flow(in);
        node->needs_memory |= in->op == OP_WHILE || in->op == OP_CUSTOM_CALL || in->shape->rank > 0;
        for (int i = 0, count = instr_callee_count(in); i < count; i++) {
            CallNode *callee = &graph.nodes[instr_callee(in, i)->id];
            VEC_PUSH(arena, &callee->callers, in);
            node->needs_memory |= callee->needs_memory;
        }
    }
}

static void find_buffers(CallGraph graph, const Module *m)
{
    graph.nodes[m->entry->id].has_buffers = true;
    for (const Computation *c = m->last; c; c = c->previous) {
        CallNode *node = &graph.nodes[c->id];
        FOR_EACH(caller, node->callers)
            node->has_buffers |=
                instr_is_control_flow(*caller) && call_node(graph, (*caller)->parent)->has_buffers;
    }
}

CallGraph call_graph_build(Arena *arena, const Module *m)
{
    CallGraph graph = {NEW_ARRAY(arena, CallNode, m->id_limit)};
    FOR_EACH_COMPUTATION(c, m)
        add_calls(arena, graph, c);
    find_buffers(graph, m);
    return graph;
}

const Computation *call_graph_find_shared(CallGraph graph, const Module *m)
{
    FOR_EACH_COMPUTATION(c, m)
        if (call_node(graph, c)->has_buffers && call_node(graph, c)->callers.count > 1)
            return c;
    return NULL;
}

void call_graph_print(Buf *out, const Module *m)
{
    Arena arena = {0};
    CallGraph graph = call_graph_build(&arena, m);
    FOR_EACH_COMPUTATION(c, m) {
        const CallNode *node = call_node(graph, c);
        buf_printf(out, "%s%%%s%s\n", c == m->entry ? "ENTRY " : "", c->name,
                   node->has_effect ? ", with side effects" : "");
        FOR_EACH(caller, node->callers)
            buf_printf(out, "  called by %s %%%s in %%%s\n", op_name((*caller)->op),
                       (*caller)->name, (*caller)->parent->name);
    }
    arena_free(&arena);
}
