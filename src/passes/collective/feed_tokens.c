/* Infeeds within a loop or a conditional often start from a token of their own, so that nothing
 * orders them against those outside. This threads one token through all of them, by way of the
 * loop's state and the branches' tuples; and another through the outfeeds.
 *
 * Callees come first. Within a computation the transfers, and the instructions that now carry a
 * token, are chained in their present order, from a new token that the caller then replaces. */
#include "passes/simplify/tuples.h"

typedef struct {
    Instr *first, *last; /* Tokens; NULL in a computation that has no chain. */
} Chain;

typedef struct {
    PassContext *cx;
    Opcode op;
    const bool *reachable; /* Both by computation id. */
    Chain *chains;
} Threader;

static bool is_transfer(const Threader *t, const Instr *in)
{
    return in->op == t->op && instr_transfer_form(in) == FORM_TODAY;
}

static bool is_new_token(const Instr *in)
{
    return in->op == OP_AFTER_ALL && !in->operand_count && !instr_has_control_edges(in);
}

/* Marks the bodies and branches whose caller may change the shapes of all that it calls. */
static const bool *find_reachable(Arena *arena, const Module *m)
{
    const int *callers = pass_count_callers(arena, m);
    bool *reachable = NEW_ARRAY(arena, bool, m->id_limit);
    FOR_EACH_COMPUTATION(c, m) {
        FOR_EACH_INSTR(in, c) {
            bool owns =
                (in->op == OP_WHILE || in->op == OP_CONDITIONAL) && !computation_is_wrapped(c);
            int count = owns ? instr_callee_count(in) : 0;
            for (int i = 0; i < count; i++)
                owns &= callers[instr_callee(in, i)->id] == 1;
            for (int i = in->op == OP_WHILE; owns && i < count; i++)
                reachable[instr_callee(in, i)->id] = true;
        }
    }
    return reachable;
}

static bool must_carry(const Threader *t, const Instr *in)
{
    for (int i = 0, count = instr_callee_count(in); i < count; i++)
        if (t->chains[instr_callee(in, i)->id].first)
            return true;
    return false;
}

static Instr *build_last_element(const Threader *t, Instr *tuple)
{
    Builder b = builder_after(tuple, t->cx->scratch);
    return build_get_tuple_element(&b, tuple, tuple->shape->elements.count - 1);
}

static void pass_through(const Threader *t, Computation *c)
{
    Chain chain = t->chains[c->id];
    Instr *given = build_last_element(t, c->parameters.at[0]);
    if (chain.first) {
        instr_replace_uses(chain.first, given);
        instr_remove(chain.first);
    }
    Builder b = builder_at_end(c, t->cx->scratch);
    replace_root(t->cx, c, build_extended(&b, c->root, chain.first ? chain.last : given));
}

/* Returns the token that comes out of the loop or the conditional. */
static Instr *carry(const Threader *t, Instr *in, Instr *token)
{
    for (int i = 0, count = instr_callee_count(in); i < count; i++) {
        Computation *callee = instr_callee(in, i);
        tuple_extend(t->cx, callee->parameters.at[0], token->shape);
        if (callee != attr_computation(in, ATTR_CONDITION))
            pass_through(t, callee);
    }
    Builder b = builder_before(in, t->cx->scratch);
    for (int i = in->op == OP_CONDITIONAL; i < in->operand_count; i++) {
        Instr *old = in->operands[i];
        instr_set_operand(in, i, build_extended(&b, old, token));
        pass_remove_if_dead(t->cx, old);
    }
    tuple_extend(t->cx, in, token->shape);
    return build_last_element(t, in);
}

static const Instr *maker_of(const Instr *token)
{
    return token->op == OP_GET_TUPLE_ELEMENT ? token->operands[0] : token;
}

/* Makes a transfer wait for the token too, and returns its own. */
static Instr *link_transfer(const Threader *t, Instr *in, Instr *token)
{
    Builder b = builder_before(in, t->cx->scratch);
    Instr *old = in->operands[in->operand_count - 1];
    bool waits_already = maker_of(old) == maker_of(token) && maker_of(old)->op == t->op;
    if (!waits_already)
        instr_set_operand(in, in->operand_count - 1,
                          is_new_token(old) ? token : build_after_all(&b, INSTRS(old, token)));
    pass_remove_if_dead(t->cx, waits_already ? token : old);
    return shape_is_token(in->shape) ? in : build_last_element(t, in);
}

static bool thread(const Threader *t, Computation *c)
{
    bool has_loose_end = false, carries = false;
    FOR_EACH_INSTR(in, c) {
        has_loose_end |= is_transfer(t, in) && is_new_token(in->operands[in->operand_count - 1]);
        carries |= must_carry(t, in);
    }
    bool goes_out = (has_loose_end || carries) && t->reachable[c->id];
    if (!carries && !goes_out)
        return false;
    computation_normalize(c);
    Builder b = builder_at_end(c, t->cx->scratch);
    b.before = c->first;
    Instr *first = build_token(&b), *token = first;
    FOR_EACH_INSTR(in, c) {
        if (is_transfer(t, in))
            token = link_transfer(t, in, token);
        else if (must_carry(t, in))
            token = carry(t, in, token);
    }
    if (goes_out)
        t->chains[c->id] = (Chain){first, token};
    else
        pass_remove_if_dead(t->cx, token);
    return true;
}

bool pass_infeed_token_propagation(PassContext *cx, Module *m)
{
    bool changed = false;
    for (int i = 0; i < 2; i++) {
        Threader t = {cx, i ? OP_OUTFEED : OP_INFEED, find_reachable(cx->scratch, m),
                      NEW_ARRAY(cx->scratch, Chain, m->id_limit)};
        FOR_EACH_COMPUTATION(c, m)
            changed |= thread(&t, c);
    }
    return changed;
}
