/* Replaces instructions on constants by their values, as the interpreter computes them. */
#include "analysis/call_graph.h"
#include "ir/constant.h"
#include "passes/simplify/fold.h"

/* Its operands are smaller than its value, and algsimp computes on those. */
static bool works_on_broadcasts(const Instr *in)
{
    bool all = op_has(in->op, TRAIT_ELEMENTWISE);
    for (int i = 0; all && i < in->operand_count; i++)
        all = in->operands[i]->op == OP_BROADCAST;
    return all || (in->op == OP_PAD && in->operands[0]->op == OP_BROADCAST);
}

static bool fold_instrs(PassContext *cx, Computation *c, int64_t *budget)
{
    int64_t limit = pass_option(cx, "max-elements");
    bool changed = false;
    FOR_EACH_INSTR(in, c)
        if (constant_literal(in))
            *budget += WORK_PER_STORED_ELEMENT * in->shape->element_count;
    FOR_EACH_INSTR(in, c) {
        bool is_wanted = (in->use_count || instr_is_root(in)) && !works_on_broadcasts(in);
        const Literal *value = is_wanted ? fold_if_worthwhile(cx, in, limit, budget) : NULL;
        if (!value)
            continue;
        Builder b = builder_before(in, cx->scratch);
        changed |= pass_replace_built(cx, &b, in, build_constant(&b, value));
    }
    return changed;
}

/* The constant that every caller passes as an argument, or NULL. */
static const Instr *agreed_constant(Instrs callers, int64_t number)
{
    const Instr *agreed = NULL;
    FOR_EACH(caller, callers) {
        if ((*caller)->removed)
            continue;
        const Instr *argument = (*caller)->op == OP_CALL ? (*caller)->operands[number] : NULL;
        const Literal *value = constant_literal(argument);
        if (!value || (agreed && !literal_equal(value, constant_literal(agreed))))
            return NULL;
        agreed = argument;
    }
    return agreed;
}

static bool take_constant_arguments(Computation *c, Instrs callers)
{
    bool changed = false;
    for (int64_t i = 0; i < c->parameters.count; i++) {
        Instr *parameter = c->parameters.at[i];
        const Instr *constant = parameter->use_count ? agreed_constant(callers, i) : NULL;
        if (!constant || !pass_can_replace(parameter, constant))
            continue;
        instr_replace_uses(parameter, instr_clone(c, parameter, constant, NO_INSTRS));
        changed = true;
    }
    return changed;
}

/* Callers come first, so that constants reach the computations that they are passed to. */
bool pass_constant_folding(PassContext *cx, Module *m)
{
    CallGraph graph = {0};
    int64_t budget = FOLDING_BUDGET;
    bool changed = false;
    FOR_EACH_COMPUTATION(c, m)
        if (!graph.nodes && c->caller && c->caller->op == OP_CALL)
            graph = call_graph_build(cx->scratch, m);
    for (Computation *c = m->last; c; c = c->previous) {
        if (computation_is_wrapped(c))
            continue;
        if (graph.nodes && c != m->entry)
            changed |= take_constant_arguments(c, instrs_of(call_node(graph, c)->callers));
        changed |= fold_instrs(cx, c, &budget);
    }
    return changed;
}
