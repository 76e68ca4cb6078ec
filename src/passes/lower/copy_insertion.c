/* Adds the copies that make it safe for values to share storage as analysis/aliasing.h says.
 *
 * Each computation is handled alone, in the order of its schedule. Updates in place form chains of
 * values that live one after another in one buffer. A copy starts a new chain where an update would
 * destroy something that is still needed, or that is not the computation's to change; and where a
 * result would otherwise be in a buffer that is taken. Tokens and empty arrays are never copied. */
#include "analysis/aliasing.h"
#include "analysis/in_place.h"
#include "analysis/liveness.h"
#include "analysis/schedule.h"
#include "passes/lower/leaves.h"
#include "passes/pass.h"

typedef struct {
    const Value *first, *last;
    bool is_result; /* It has its place in the computation's result. */
} Chain;

/* A new operand, or without a user a new root. Edits wait until the analysis has been read. */
typedef struct {
    Instr *user;
    int operand;
    Instr *value;
} Edit;

typedef struct {
    PassContext *cx;
    const Dataflow *flow;
    Chain **chain_of; /* By Value.id. */
    int *reads_left;  /* By Value.id: how often the instruction at hand still reads it. */
    VEC(Edit) edits;
} Inserter;

static void defer(Inserter *s, Instr *user, int operand, Instr *value)
{
    VEC_PUSH(s->cx->scratch, &s->edits, (Edit){user, operand, value});
}

static Instr *keep_sharding(Instr *in, const Instr *like)
{
    if (in && attr_present(like, ATTR_SHARDING))
        attr_set(in, ATTR_SHARDING, attr(like, ATTR_SHARDING));
    return in;
}

static Instr *build_copy(Builder *b, Instr *x)
{
    return keep_sharding(build(b, OP_COPY, x->shape, INSTRS(x), NO_ATTRIBUTES), x);
}

static Instr *rejoin(Builder *b, Instr *whole, InstrVec leaves)
{
    return keep_sharding(build_from_leaves(b, whole->shape, leaves), whole);
}

static ValueVec leaves_of(const Inserter *s, const Instr *in)
{
    return value_leaves(s->cx->scratch, dataflow_value(s->flow, in));
}

static void count_reads(Inserter *s, const Instr *in)
{
    for (int step = 0; step <= 1; step++) {
        for (int i = 0; i < in->operand_count; i++) {
            ValueVec leaves = leaves_of(s, in->operands[i]);
            FOR_EACH(v, leaves)
                s->reads_left[(*v)->id] = step * (s->reads_left[(*v)->id] + 1);
        }
    }
}

/* Whether `in` may destroy the value. If not, it is about to read a copy instead. */
static bool take_over(Inserter *s, const Instr *in, const Value *old)
{
    return s->reads_left[old->id]-- == 1 && value_is_writable(old) &&
           value_live_range(old).end == in->id;
}

static void start_chain(Inserter *s, const Value *v)
{
    Chain *chain = s->chain_of[v->id] = NEW(s->cx->scratch, Chain);
    chain->first = chain->last = v;
}

/* Protects what one instruction, which defines `values`, updates. */
static void guard_updates(Inserter *s, Instr *in, ValueVec values)
{
    Builder b = builder_before(in, s->cx->scratch);
    InstrVec state = {0};
    bool counted = false;
    FOR_EACH(v, values) {
        const Value *old = (*v)->bytes ? value_updated(s->flow, *v) : NULL;
        if (old && !counted)
            count_reads(s, in);
        counted |= old != NULL;
        if (old && take_over(s, in, old)) {
            s->chain_of[(*v)->id] = s->chain_of[old->id];
            s->chain_of[(*v)->id]->last = *v;
            continue;
        }
        start_chain(s, *v);
        if (old && in->op == OP_WHILE) {
            if (!state.count)
                state = build_leaves(&b, in->operands[0]);
            state.at[(*v)->leaf] = build_copy(&b, state.at[(*v)->leaf]);
        } else if (old) {
            int operand = instr_updated_operand(in, (*v)->leaf);
            defer(s, in, operand, build_copy(&b, in->operands[operand]));
        }
    }
    if (state.count)
        defer(s, in, 0, rejoin(&b, in->operands[0], state));
}

static bool is_fresh(const Chain *chain)
{
    Opcode op = chain->first->instr->op;
    return op != OP_PARAMETER && op != OP_CONSTANT && !chain->is_result;
}

/* Each result needs a buffer to itself, which the caller supplies. */
static void guard_results(Inserter *s, Computation *c)
{
    Builder b = builder_at_end(c, s->cx->scratch);
    ValueVec values = leaves_of(s, c->root);
    InstrVec results = {0};
    for (int64_t i = 0; i < values.count; i++) {
        Chain *chain = s->chain_of[values.at[i]->id];
        if (values.at[i]->bytes && !is_fresh(chain)) {
            if (!results.count)
                results = build_leaves(&b, c->root);
            results.at[i] = build_copy(&b, results.at[i]);
        }
        chain->is_result = true;
    }
    if (results.count)
        defer(s, NULL, 0, rejoin(&b, c->root, results));
}

/* Whether the next value of some loop state can be computed straight into the old one's buffer. */
static bool can_follow(const Inserter *s, const Chain *next, const Chain *old)
{
    int begin = next->first->instr->id, end = value_live_range(old->last).end;
    return is_fresh(next) &&
           (end < begin || (end == begin && value_may_overwrite(s->flow, next->first, old->last)));
}

/* A copy into one leaf of the loop state, at the end of the body. */
typedef struct {
    bool pending;
    int64_t from;   /* The leaf in whose buffer its source is, or -1. */
    int64_t needed; /* How many pending moves have their source in this leaf's buffer. */
} Move;

/* Makes this move if its buffer is free, and then the move that it was holding up, and so on. */
static void make_moves(Builder *b, Move *moves, InstrVec state, int64_t i)
{
    while (i >= 0 && moves[i].pending && !moves[i].needed) {
        state.at[i] = build_copy(b, state.at[i]);
        moves[i].pending = false;
        i = moves[i].from;
        if (i >= 0)
            moves[i].needed--;
    }
}

/* The moves happen as if at once. Those that form a cycle need one temporary. */
static void sequence_moves(Builder *b, Move *moves, InstrVec state)
{
    for (int64_t i = 0; i < state.count; i++)
        make_moves(b, moves, state, i);
    for (int64_t i = 0; i < state.count; i++) {
        if (!moves[i].pending)
            continue;
        int64_t from = moves[i].from;
        state.at[i] = build_copy(b, state.at[i]);
        moves[i].from = -1;
        moves[from].needed--;
        make_moves(b, moves, state, from);
    }
}

static void guard_next_state(Inserter *s, Computation *body)
{
    ValueVec old = leaves_of(s, body->parameters.at[0]), next = leaves_of(s, body->root);
    Move *moves = NEW_ARRAY(s->cx->scratch, Move, old.count);
    bool any = false;
    for (int64_t i = 0; i < old.count; i++) {
        Chain *chain = s->chain_of[next.at[i]->id], *place = s->chain_of[old.at[i]->id];
        if (!old.at[i]->bytes || chain == place || can_follow(s, chain, place)) {
            chain->is_result = true;
            continue;
        }
        any = moves[i].pending = true;
        moves[i].from = chain->first->instr->op == OP_PARAMETER ? chain->first->leaf : -1;
        if (moves[i].from >= 0)
            moves[moves[i].from].needed++;
    }
    if (!any)
        return;
    Builder b = builder_at_end(body, s->cx->scratch);
    InstrVec state = build_leaves(&b, body->root);
    sequence_moves(&b, moves, state);
    defer(s, NULL, 0, rejoin(&b, body->root, state));
}

static void guard_computation(Inserter *s, Computation *c)
{
    ValueVec values = s->flow->locals[c->id];
    for (int64_t first = 0, end = 0; first < values.count; first = end) {
        Instr *in = values.at[first]->instr;
        while (end < values.count && values.at[end]->instr == in)
            end++;
        guard_updates(s, in, (ValueVec){values.at + first, end - first, 0});
    }
    if (computation_is_loop_body(c))
        guard_next_state(s, c);
    else if (!c->caller || c->caller->op != OP_WHILE)
        guard_results(s, c);
}

static void apply_edit(PassContext *cx, Edit edit)
{
    Instr *old = edit.user ? edit.user->operands[edit.operand] : edit.value->parent->root;
    if (edit.user)
        instr_set_operand(edit.user, edit.operand, edit.value);
    else
        computation_set_root(old->parent, edit.value);
    pass_remove_if_dead(cx, old);
}

bool pass_copy_insertion(PassContext *cx, Module *m)
{
    bool was_scheduled = module_is_scheduled(m);
    if (!was_scheduled)
        module_schedule(m);
    const Dataflow *flow = dataflow_analyze(cx->scratch, m);
    const Computation *shared = call_graph_find_shared(flow->calls, m);
    if (shared)
        return diag_error(
            cx->diags, computation_place(shared),
            "copy-insertion needs '%s' to have one caller: run flatten-call-graph first",
            shared->name);
    Inserter s = {.cx = cx,
                  .flow = flow,
                  .chain_of = NEW_ARRAY(cx->scratch, Chain *, flow->values.count),
                  .reads_left = NEW_ARRAY(cx->scratch, int, flow->values.count)};
    FOR_EACH_COMPUTATION(c, m)
        if (call_node(flow->calls, c)->has_buffers)
            guard_computation(&s, c);
    FOR_EACH(edit, s.edits)
        apply_edit(cx, *edit);
    return !was_scheduled || s.edits.count;
}
