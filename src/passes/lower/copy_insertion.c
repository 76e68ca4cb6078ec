/* Adds the copies that make it safe for values to share storage as analysis/aliasing.h says.
 *
 * Each computation is handled alone, callers first, in the order of its schedule. Updates in place
 * form chains of values that live one after another in one buffer. A copy starts a new chain where
 * an update would destroy something that is still needed, or that is not the computation's to
 * change; and where a result would otherwise be in the wrong buffer. Tokens and empty arrays are
 * never copied. */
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

typedef struct {
    Chain *chain;
    /* Of a parameter that its computation may change: what the caller finds there afterwards. */
    const Value *becomes;
    /* At the instruction in hand: */
    int reads_left;
    const Value *wanted_by;
    const Computation *passed_to;
} Facts;

/* A new operand, or without a user a new root. Edits wait until the analysis has been read. */
typedef struct {
    Instr *user;
    int operand;
    Instr *value;
} Edit;

typedef struct {
    Arena *arena;
    const Dataflow *flow;
    Value *const *ancestors; /* By Value.id, like the facts. */
    Facts *facts;
    VEC(Edit) edits;
} Inserter;

static Facts *facts_of(const Inserter *s, const Value *v)
{
    return &s->facts[v->id];
}

static ValueVec leaves_of(const Inserter *s, const Instr *in)
{
    return value_leaves(s->arena, dataflow_value(s->flow, in));
}

static void defer(Inserter *s, Instr *user, int operand, Instr *value)
{
    VEC_PUSH(s->arena, &s->edits, (Edit){user, operand, value});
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

static bool is_spent_at(const Inserter *s, const Value *v, const Instr *in)
{
    return (value_is_writable(v) || facts_of(s, v)->becomes) && value_live_range(v).end == in->id;
}

static void continue_chain(Inserter *s, const Value *v, const Value *old)
{
    Chain *chain = facts_of(s, v)->chain = facts_of(s, old)->chain;
    chain->last = v;
}

static void count_reads(Inserter *s, const Instr *in)
{
    ValueVec read = {0};
    for (int i = 0; i < in->operand_count; i++) {
        ValueVec leaves = leaves_of(s, in->operands[i]);
        FOR_EACH(v, leaves) {
            facts_of(s, *v)->reads_left = 0;
            VEC_PUSH(s->arena, &read, *v);
        }
    }
    FOR_EACH(v, read)
        facts_of(s, *v)->reads_left++;
}

/* Gives `in`, which defines `values`, a copy of each operand that it updates but cannot have. Where
 * it reads a value several times, only the last of those can be the value itself. */
static void guard_updates(Inserter *s, Instr *in, ValueVec values)
{
    Builder b = builder_before(in, s->arena);
    InstrVec state = {0};
    count_reads(s, in);
    FOR_EACH(v, values) {
        const Value *old = s->ancestors[(*v)->id];
        if (!old)
            continue;
        if (facts_of(s, old)->reads_left-- == 1 && is_spent_at(s, old, in)) {
            continue_chain(s, *v, old);
        } else if (in->op == OP_WHILE) {
            state = state.count ? state : build_leaves(&b, in->operands[0]);
            state.at[(*v)->leaf] = build_copy(&b, state.at[(*v)->leaf]);
        } else {
            int operand = instr_updated_operand(in, (*v)->leaf);
            defer(s, in, operand, build_copy(&b, in->operands[operand]));
        }
    }
    if (state.count)
        defer(s, in, 0, rejoin(&b, in->operands[0], state));
}

static ValueVec parameters_of_callees(const Inserter *s, const Instr *in)
{
    ValueVec all = {0};
    for (int i = 0, count = instr_callee_count(in); i < count; i++) {
        FOR_EACH(parameter, instr_callee(in, i)->parameters) {
            ValueVec leaves = leaves_of(s, *parameter);
            FOR_EACH(v, leaves)
                VEC_PUSH(s->arena, &all, *v);
        }
    }
    return all;
}

/* A conditional or call gets to keep an argument that it would hand back, if the caller is done
 * with it and no callee sees it twice. */
static void donate_arguments(Inserter *s, const Instr *in, ValueVec values)
{
    ValueVec parameters = parameters_of_callees(s, in);
    FOR_EACH(v, values) {
        const Value *old = s->ancestors[(*v)->id];
        if (old && is_spent_at(s, old, in))
            facts_of(s, old)->wanted_by = *v;
    }
    FOR_EACH(parameter, parameters) {
        Facts *argument = facts_of(s, (*parameter)->sources.at[0]);
        if (argument->passed_to == (*parameter)->instr->parent)
            argument->wanted_by = NULL;
        argument->passed_to = (*parameter)->instr->parent;
    }
    FOR_EACH(parameter, parameters) {
        const Value *argument = (*parameter)->sources.at[0];
        const Value *result = facts_of(s, *parameter)->becomes = facts_of(s, argument)->wanted_by;
        if (result)
            continue_chain(s, result, argument);
    }
}

static void guard_instr(Inserter *s, Instr *in, ValueVec values)
{
    bool inherits = false;
    FOR_EACH(v, values) {
        Chain *chain = facts_of(s, *v)->chain = NEW(s->arena, Chain);
        chain->first = chain->last = *v;
        inherits |= s->ancestors[(*v)->id] != NULL;
    }
    if (inherits && (in->op == OP_CONDITIONAL || in->op == OP_CALL))
        donate_arguments(s, in, values);
    else if (inherits)
        guard_updates(s, in, values);
}

/* The leaf of the result that will be where this parameter is, or -1. */
static int64_t result_leaf_of(const Inserter *s, const Value *v)
{
    if (v->instr->op != OP_PARAMETER || shape_is_tuple(v->shape))
        return -1;
    if (computation_is_loop_body(v->instr->parent))
        return v->leaf;
    return facts_of(s, v)->becomes ? facts_of(s, v)->becomes->leaf : -1;
}

/* The buffer of one leaf of the result. */
typedef struct {
    const Chain *occupant; /* A parameter's, which is there first; or NULL. */
    bool needs_move;       /* The result has to be copied in, at the end. */
    int64_t from;          /* The leaf in whose buffer that finds it, or -1. */
    int64_t moves_from;    /* How many moves that are still to be made read this buffer. */
} ResultBuffer;

/* Whether the chain can be computed straight into the buffer. */
static bool can_occupy(const Inserter *s, const Chain *chain, const Chain *occupant)
{
    const Instr *writer = chain->first->instr;
    if (chain == occupant)
        return true;
    if (writer->op == OP_PARAMETER || writer->op == OP_CONSTANT || chain->is_result)
        return false;
    int end = occupant ? value_live_range(occupant->last).end : -1;
    return end < writer->id ||
           (end == writer->id && value_may_overwrite(s->flow, chain->first, occupant->last));
}

/* Makes this move if its buffer is free, and then the move that it was holding up, and so on. */
static void make_moves(Builder *b, ResultBuffer *buffers, InstrVec results, int64_t i)
{
    while (i >= 0 && buffers[i].needs_move && !buffers[i].moves_from) {
        results.at[i] = build_copy(b, results.at[i]);
        buffers[i].needs_move = false;
        i = buffers[i].from;
        if (i >= 0)
            buffers[i].moves_from--;
    }
}

/* The moves happen as if at once. Those that form a cycle need one temporary. */
static void sequence_moves(Builder *b, ResultBuffer *buffers, InstrVec results)
{
    for (int64_t i = 0; i < results.count; i++)
        make_moves(b, buffers, results, i);
    for (int64_t i = 0; i < results.count; i++) {
        if (!buffers[i].needs_move)
            continue;
        int64_t from = buffers[i].from;
        results.at[i] = build_copy(b, results.at[i]);
        buffers[i].from = -1;
        buffers[from].moves_from--;
        make_moves(b, buffers, results, from);
    }
}

static void guard_results(Inserter *s, Computation *c)
{
    ValueVec values = leaves_of(s, c->root);
    ResultBuffer *buffers = NEW_ARRAY(s->arena, ResultBuffer, values.count);
    bool moves = false;
    FOR_EACH(v, s->flow->locals[c->id])
        if (result_leaf_of(s, *v) >= 0)
            buffers[result_leaf_of(s, *v)].occupant = facts_of(s, *v)->chain;
    for (int64_t i = 0; i < values.count; i++) {
        Chain *chain = facts_of(s, values.at[i])->chain;
        if (!values.at[i]->bytes || can_occupy(s, chain, buffers[i].occupant)) {
            chain->is_result = true;
            continue;
        }
        moves = buffers[i].needs_move = true;
        buffers[i].from = result_leaf_of(s, chain->first);
        if (buffers[i].from >= 0)
            buffers[buffers[i].from].moves_from++;
    }
    if (!moves)
        return;
    Builder b = builder_at_end(c, s->arena);
    b.origin = c->root;
    InstrVec results = build_leaves(&b, c->root);
    sequence_moves(&b, buffers, results);
    defer(s, NULL, 0, rejoin(&b, c->root, results));
}

static void guard_computation(Inserter *s, Computation *c)
{
    ValueVec values = s->flow->locals[c->id];
    for (int64_t first = 0, end = 0; first < values.count; first = end) {
        Instr *in = values.at[first]->instr;
        while (end < values.count && values.at[end]->instr == in)
            end++;
        guard_instr(s, in, (ValueVec){values.at + first, end - first, 0});
    }
    bool is_condition = c->caller && c->caller->op == OP_WHILE && !computation_is_loop_body(c);
    if (!is_condition)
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
    const Computation *shared = call_graph_find_shared(call_graph_build(cx->scratch, m), m);
    if (shared)
        return diag_error(
            cx->diags, computation_place(shared),
            "copy-insertion needs '%s' to have one caller: run flatten-call-graph first",
            shared->name);
    bool was_scheduled = module_is_scheduled(m);
    if (!was_scheduled)
        module_schedule(m);
    const Dataflow *flow = dataflow_analyze(cx->scratch, m);
    Inserter s = {.arena = cx->scratch,
                  .flow = flow,
                  .ancestors = aliasing_ancestors(cx->scratch, flow),
                  .facts = NEW_ARRAY(cx->scratch, Facts, flow->values.count)};
    for (Computation *c = m->last; c; c = c->previous)
        if (call_node(flow->calls, c)->has_buffers)
            guard_computation(&s, c);
    FOR_EACH(edit, s.edits)
        apply_edit(cx, *edit);
    return !was_scheduled || s.edits.count;
}
