/* In a computation that runs on elements, such as a reducer or a comparator, a conditional
 * computes all its branches and selects. That is safe, since no HLO arithmetic can trap. */
#include "analysis/call_graph.h"
#include "passes/expand/expand.h"
#include "passes/lower/leaves.h"

enum { MOST_INSTRUCTIONS = 1000 }; /* In all branches together. */

static bool is_cheap(const Instr *conditional, CallGraph graph)
{
    int64_t size = 0;
    for (int i = 0, count = instr_callee_count(conditional); i < count; i++) {
        const Computation *branch = instr_callee(conditional, i);
        if (call_node(graph, branch)->needs_memory || call_node(graph, branch)->has_effect)
            return false;
        size += branch->instr_count;
    }
    return size <= MOST_INSTRUCTIONS && !conditional->shape->has_token;
}

static InstrVec build_branch(Builder *b, const Instr *in, int i)
{
    Instr *result = build_inlined(b, instr_callee(in, i), INSTRS(in->operands[i + 1]));
    return result ? build_leaves(b, result) : (InstrVec){0};
}

/* An index out of range takes the last branch. */
static Instr *build_selection(Builder *b, const Instr *in)
{
    Instr *selector = in->operands[0];
    int last = instr_callee_count(in) - 1;
    InstrVec chosen = build_branch(b, in, last);
    for (int i = last - 1; i >= 0; i--) {
        InstrVec leaves = build_branch(b, in, i);
        Instr *taken = selector->shape->type == TYPE_PRED
                           ? selector
                           : build_compare_int(b, COMPARE_EQ, selector, i);
        for (int64_t k = 0; k < leaves.count; k++)
            chosen.at[k] = build_select(b, taken, leaves.at[k], chosen.at[k]);
    }
    return b->error ? NULL : build_from_leaves(b, in->shape, chosen);
}

bool pass_conditional_to_select(PassContext *cx, Module *m)
{
    CallGraph graph = call_graph_build(cx->scratch, m);
    bool changed = false;
    int known = m->id_limit;
    FOR_EACH_COMPUTATION(c, m) {
        if (c->id >= known || call_node(graph, c)->has_buffers)
            continue;
        FOR_EACH_INSTR(in, c) {
            if (in->op != OP_CONDITIONAL || instr_has_control_edges(in) || !is_cheap(in, graph))
                continue;
            Builder b = builder_before(in, cx->scratch);
            changed |= pass_replace_built(cx, &b, in, build_selection(&b, in));
        }
    }
    return changed;
}
