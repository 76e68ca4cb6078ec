#include "passes/simplify/loop.h"

#include "ir/constant.h"

bool loop_view(Instr *in, WhileLoop *loop)
{
    Computation *condition = attr_computation(in, ATTR_CONDITION);
    Computation *body = attr_computation(in, ATTR_BODY);
    *loop = (WhileLoop){in,
                        condition,
                        body,
                        condition->parameters.at[0],
                        body->parameters.at[0],
                        body->root,
                        (int)in->shape->elements.count};
    return loop->next->op == OP_TUPLE && loop->next->use_count == 0 &&
           tuple_is_only_read(loop->tested) && tuple_is_only_read(loop->current);
}

Instr *loop_initial(const WhileLoop *loop, int64_t index)
{
    const Instr *state = loop->in->operands[0];
    return state->op == OP_TUPLE ? state->operands[index] : NULL;
}

bool loop_keeps(const WhileLoop *loop, int64_t index)
{
    const Instr *next = loop->next->operands[index];
    if (next->op == OP_GET_TUPLE_ELEMENT)
        return next->operands[0] == loop->current && attr_int(next, ATTR_INDEX) == index;
    const Literal *later = constant_literal(next),
                  *first = constant_literal(loop_initial(loop, index));
    return later && first && literal_equal(first, later);
}

static bool is_sinkable(const Instr *in)
{
    return in &&
           (in->op == OP_IOTA || constant_literal(in->op == OP_BROADCAST ? in->operands[0] : in));
}

static Instr *copy_before(Instr *before, const Instr *constant)
{
    if (constant->op != OP_BROADCAST)
        return instr_clone(before->parent, before, constant, NO_INSTRS);
    Instr *small = instr_clone(before->parent, before, constant->operands[0], NO_INSTRS);
    return instr_clone(before->parent, before, constant, INSTRS(small));
}

static bool is_passing_on(const WhileLoop *loop, const Use *use, const Instr *read)
{
    return use->user == loop->next && use_operand_index(use) == attr_int(read, ATTR_INDEX);
}

/* The read stays to pass the element on, which keeps it evidently unchanged. */
static bool sink_at(PassContext *cx, const WhileLoop *loop, Instr *read)
{
    int64_t index = attr_int(read, ATTR_INDEX);
    const Instr *constant = loop_initial(loop, index);
    Instr *copy = NULL;
    if (!is_sinkable(constant) || !loop_keeps(loop, index) || !pass_can_replace(read, constant))
        return false;
    FOR_EACH_USE(use, read) {
        if (is_passing_on(loop, use, read))
            continue;
        copy = copy ? copy : copy_before(read, constant);
        instr_set_operand(use->user, use_operand_index(use), copy);
    }
    if (instr_is_root(read))
        computation_set_root(read->parent, copy = copy ? copy : copy_before(read, constant));
    if (copy)
        pass_remove_if_dead(cx, read);
    return copy;
}

bool loop_sink_constants(PassContext *cx, const WhileLoop *loop)
{
    bool changed = false;
    for (int i = 0; i < 2; i++) {
        Instrs reads = tuple_reads(cx->scratch, i ? loop->current : loop->tested);
        FOR_EACH(read, reads)
            changed |= sink_at(cx, loop, *read);
    }
    return changed;
}

static bool sink_constants(PassContext *cx, Instr *in, bool owns_callees)
{
    WhileLoop loop;
    return owns_callees && loop_view(in, &loop) && loop_sink_constants(cx, &loop);
}

bool pass_loop_constant_sinking(PassContext *cx, Module *m UNUSED)
{
    return rewrite_each(cx, OP_WHILE, sink_constants);
}
