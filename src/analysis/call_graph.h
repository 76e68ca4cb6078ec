/* Which instructions call which computations, and what follows from that. */
#pragma once

#include "ir/module.h"

typedef struct {
    InstrVec callers; /* In the module's order; one that calls it twice is listed twice. */
    bool has_control_flow;
    /* These count what it calls too, at any depth. */
    bool has_effect;   /* A side effect or a collective: its place among the others matters. */
    bool needs_memory; /* A loop, a custom call, or an array that is not a scalar. */
    /* It is the entry, or the entry runs it by control flow alone. Other computations are fused, or
     * applied to elements, and keep their values in registers. */
    bool has_buffers;
} CallNode;

typedef struct {
    CallNode *nodes; /* By Computation.id. */
} CallGraph;

/* The module must be normal and verified, as for every analysis. Results live in the arena and
 * describe the module until it changes. */
CallGraph call_graph_build(Arena *arena, const Module *m);

static inline const CallNode *call_node(CallGraph graph, const Computation *c)
{
    return &graph.nodes[c->id];
}

/* Whether it runs its computations on its own operands: while, conditional and call. */
bool instr_is_control_flow(const Instr *in);

/* Going by Computation.caller. */
bool computation_is_loop_body(const Computation *c);

/* Whether it, or anything that it calls, has a side effect or is a collective. */
bool call_graph_has_effect(CallGraph graph, const Instr *in);

/* The call graph is flat if control flow is the only caller of what it calls, so that each value
 * can have one address. Returns a computation with buffers that breaks this rule, or NULL. */
const Computation *call_graph_find_shared(CallGraph graph, const Module *m);

void call_graph_print(Buf *out, const Module *m);
