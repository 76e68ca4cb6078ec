/* Rules about asynchronous operations: each start leads to one done, on the same channel. */
#include "verify/verifier.h"

typedef struct {
    Opcode start, done;
} Chain;

static const Chain *chain_of(Opcode op)
{
    static const Chain chains[] = {
        {OP_ASYNC_START, OP_ASYNC_DONE},
        {OP_COPY_START, OP_COPY_DONE},
        {OP_SEND, OP_SEND_DONE},
        {OP_RECV, OP_RECV_DONE},
        {OP_ALL_REDUCE_START, OP_ALL_REDUCE_DONE},
        {OP_ALL_GATHER_START, OP_ALL_GATHER_DONE},
        {OP_COLLECTIVE_PERMUTE_START, OP_COLLECTIVE_PERMUTE_DONE},
    };
    const Chain *chain = chains;
    while (op != OP_ASYNC_UPDATE && chain->start != op && chain->done != op)
        chain++;
    return chain;
}

/* In today's form a pipelined loop carries a started transfer round in its tuple. */
static bool may_be_carried(const Instr *in)
{
    return op_has(in->op, TRAIT_TRANSFER) && instr_transfer_form(in) == FORM_TODAY;
}

static bool check_continued(Verifier *v, const Instr *in, Opcode done)
{
    if (may_be_carried(in) && instr_is_root(in) && computation_is_async(in->parent))
        return true;
    const Instr *next = NULL;
    bool several = false;
    FOR_EACH_USE(use, in) {
        if (is_custom_call(use->user, "control_dep"))
            continue;
        several |= next && next != use->user;
        next = use->user;
    }
    if (!next || several)
        return instr_error(v->diags, in, instr_place(in),
                           "it must have exactly one user, its %s, but has %s", op_name(done),
                           several ? "several" : "none");
    return next->op == done || (done == OP_ASYNC_DONE && next->op == OP_ASYNC_UPDATE) ||
           (next->op == OP_TUPLE && may_be_carried(in)) ||
           instr_error(v->diags, in, instr_place(in), "its user must be a %s, not the %s '%.200s'",
                       op_name(done), op_name(next->op), next->name);
}

static bool check_started(Verifier *v, const Instr *in, Opcode start)
{
    const Instr *before = in->operands[0];
    return before->op == start || (start == OP_ASYNC_START && before->op == OP_ASYNC_UPDATE) ||
           (before->op == OP_GET_TUPLE_ELEMENT && may_be_carried(in)) ||
           instr_error(v->diags, in, operand_place(in, 0),
                       "its operand must be a %s, not the %s '%.200s'", op_name(start),
                       op_name(before->op), before->name);
}

static bool check_done_channel(Verifier *v, const Instr *done)
{
    const Instr *start = done->operands[0];
    if (!op_has(start->op, TRAIT_STARTS) || !attr_present(start, ATTR_CHANNEL_ID))
        return true;
    int64_t channel = attr_int(start, ATTR_CHANNEL_ID);
    if (attr_int(done, ATTR_CHANNEL_ID) != channel)
        return instr_error(v->diags, done, attr_place(done, ATTR_CHANNEL_ID),
                           "it must have the channel_id of '%.200s', %" PRId64, start->name,
                           channel);
    return attr_int(done, ATTR_IS_HOST_TRANSFER) == attr_int(start, ATTR_IS_HOST_TRANSFER) ||
           instr_error(v->diags, done, attr_place(done, ATTR_IS_HOST_TRANSFER),
                       "it must agree with '%.200s' in is_host_transfer", start->name);
}

/* The host has one handler for a channel, so all transfers on it must be alike. */
static bool check_host_channel(Verifier *v, const Instr *in)
{
    if (!attr_int(in, ATTR_IS_HOST_TRANSFER) || !attr_present(in, ATTR_CHANNEL_ID))
        return true;
    int64_t channel = attr_int(in, ATTR_CHANNEL_ID);
    void **slot = map_str_slot(&v->host_channels, verifier_part_key(v, channel, NO_INTS));
    if (!*slot)
        *slot = (void *)in;
    const Instr *first = *slot;
    AttrId marks = ATTR_FRONTEND_ATTRIBUTES;
    return (first->op == in->op && first->shape == in->shape &&
            attr_equal(marks, attr(first, marks), attr(in, marks))) ||
           instr_error(
               v->diags, in, attr_place(in, ATTR_CHANNEL_ID),
               "host channel %" PRId64
               " already serves '%.200s', which differs in opcode, shape or frontend_attributes",
               channel, first->name);
}

static bool check_channel(Verifier *v, const Instr *in)
{
    if (op_has(in->op, TRAIT_FINISHES))
        return check_done_channel(v, in);
    if (instr_transfer_form(in) != FORM_TODAY && !attr_present(in, ATTR_CHANNEL_ID))
        return instr_error(v->diags, in, instr_place(in),
                           "in this older form it needs a channel_id");
    return check_host_channel(v, in);
}

bool verify_chain(Verifier *v, const Instr *in)
{
    if (!op_has(in->op, TRAIT_STARTS | TRAIT_FINISHES) && in->op != OP_ASYNC_UPDATE)
        return true;
    const Chain *chain = chain_of(in->op);
    return (in->op == chain->start || check_started(v, in, chain->start)) &&
           (in->op == chain->done || check_continued(v, in, chain->done)) &&
           (!op_has(in->op, TRAIT_TRANSFER) || check_channel(v, in));
}
