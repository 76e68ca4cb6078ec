/* A list scheduler. Of the instructions that are ready it takes, in this order:
 *  1. one that frees as much memory as it takes, the newest first, while its inputs are in cache;
 *  2. the next by the strategy's own preference;
 *  3. one that would overwrite a value with readers to come, which costs a copy;
 *  4. a recv-done.
 * No one preference suits every graph, so each strategy is tried and the leanest order kept. */
#include "analysis/schedule.h"

#include "analysis/aliasing.h"

#include <stdlib.h>

typedef enum { DEEPEST_FIRST, AS_WRITTEN, GREEDY } Preference;

typedef struct {
    Preference preference;
    bool shares_credit; /* Each reader counts its share of a value as freed, not just the last. */
} Strategy;

static const Strategy strategies[] = {
    {DEEPEST_FIRST, true}, {AS_WRITTEN, true}, {DEEPEST_FIRST, false}, {GREEDY, false}};

/* Sizes are doubles here: they are only compared, and their sums cannot overflow. */
typedef struct Node Node;
struct Node {
    Instr *instr;
    VEC(Node *) successors;
    ValueVec reads;
    int predecessor_count;
    int depth, rank;   /* The longest path to it, and its place in the deepest-first order. */
    double takes;      /* For its results that are read later. */
    double overwrites; /* Of values that it would have to copy if it ran too early. */

    /* In one attempt: */
    int waiting, hazards;
    double gain;
    bool done;
};

/* A node that wants to overwrite a value. */
typedef struct {
    Node *node;
    bool cleared;
} Hazard;

typedef struct {
    VEC(Hazard) hazards;
    const Value *origin; /* The first of the chain of updates that ends in it. */
    int64_t readers_left;
} ValueState;

typedef struct {
    enum { URGENCY_WAITS, URGENCY_COPIES, URGENCY_NORMAL, URGENCY_FREES } urgency;
    double key;
    int64_t stamp;
    Node *node;
} Candidate;

typedef struct {
    Arena *arena;
    const Dataflow *flow;
    Value *const *ancestors;
    Computation *computation;
    ValueVec values;
    Node *nodes;        /* By Instr.id. */
    ValueState *states; /* Parallel to `values`. */

    /* In one attempt: */
    Strategy strategy;
    VEC(Candidate) heap; /* A node is pushed again when it gains; the stale entry comes up later. */
    int64_t clock;
    double live, peak, copied;
} Scheduler;

static ValueState *state_of(const Scheduler *s, const Value *v)
{
    return &s->states[v->id - s->values.at[0]->id];
}

static Node *node_of(const Scheduler *s, const Instr *in)
{
    return &s->nodes[in->id];
}

/* Parameters, constants and results have their storage whatever the order. */
static double temporary_bytes(const Value *v)
{
    bool is_given = v->instr->op == OP_PARAMETER || v->instr->op == OP_CONSTANT || v->escapes;
    return is_given || v->readers.count == 0 ? 0 : (double)v->bytes;
}

static void add_edge(Scheduler *s, const Instr *first, Node *then)
{
    Node *node = node_of(s, first);
    VEC_PUSH(s->arena, &node->successors, then);
    then->predecessor_count++;
    then->depth = (int)max64(then->depth, node->depth + !instr_only_forwards(then->instr));
}

static void add_edges(Scheduler *s)
{
    const Instr *last_effect = NULL, *last_wait = NULL;
    FOR_EACH_INSTR(in, s->computation) {
        Node *node = node_of(s, in);
        Instrs predecessors = instr_predecessors(in);
        node->instr = in;
        for (int i = 0; i < in->operand_count; i++)
            add_edge(s, in->operands[i], node);
        FOR_EACH(first, predecessors)
            add_edge(s, *first, node);
        if (!call_graph_has_effect(s->flow->calls, in))
            continue;
        const Instr **last = in->op == OP_RECV_DONE ? &last_wait : &last_effect;
        if (*last)
            add_edge(s, *last, node);
        *last = in;
    }
}

/* Whether a branch may change a parameter is for copy-insertion to say, so assume that it may. */
static bool may_be_writable(const Value *v)
{
    return value_is_writable(v) ||
           (v->instr->op == OP_PARAMETER && v->sources.count && !v->escapes);
}

static void add_hazard(Scheduler *s, const Instr *writer, const Value *old)
{
    Node *node = node_of(s, writer);
    node->overwrites += (double)old->bytes;
    VEC_PUSH(s->arena, &state_of(s, old)->hazards, (Hazard){node, false});
}

static void add_values(Scheduler *s)
{
    FOR_EACH(v, s->values) {
        const Value *old = s->ancestors[(*v)->id];
        bool in_place = old && may_be_writable(old);
        state_of(s, *v)->origin = in_place ? state_of(s, old)->origin : *v;
        if (in_place)
            add_hazard(s, (*v)->instr, old);
        node_of(s, (*v)->instr)->takes += temporary_bytes(*v);
        FOR_EACH(reader, (*v)->readers)
            VEC_PUSH(s->arena, &node_of(s, *reader)->reads, *v);
    }
}

/* The next state of a loop goes where the old one is. */
static void add_state_hazards(Scheduler *s)
{
    const Computation *body = s->computation;
    ValueVec old = value_leaves(s->arena, dataflow_value(s->flow, body->parameters.at[0]));
    ValueVec next = value_leaves(s->arena, dataflow_value(s->flow, body->root));
    for (int64_t i = 0; i < old.count; i++) {
        const Instr *writer = state_of(s, next.at[i])->origin->instr;
        if (value_is_writable(old.at[i]) && writer->op != OP_PARAMETER && writer->op != OP_CONSTANT)
            add_hazard(s, writer, old.at[i]);
    }
}

typedef struct {
    Node *node;
    bool expanded;
} Visit;

/* The top of the stack is the deepest, and of those the first written. */
static int compare_visits(const void *a, const void *b)
{
    const Node *x = ((const Visit *)a)->node, *y = ((const Visit *)b)->node;
    return x->depth != y->depth ? x->depth - y->depth : y->instr->id - x->instr->id;
}

/* A post-order that finishes the long computation of one operand before it starts a short one,
 * whose result would have to wait. */
static void rank_deepest_first(Scheduler *s)
{
    VEC(Visit) stack = {0};
    int rank = 0;
    FOR_EACH_INSTR_REVERSE(in, s->computation)
        if (in->use_count == 0)
            VEC_PUSH(s->arena, &stack, (Visit){node_of(s, in), false});
    while (stack.count) {
        Visit visit = VEC_POP(&stack);
        if (visit.node->rank)
            continue;
        if (visit.expanded) {
            visit.node->rank = ++rank;
            continue;
        }
        const Instr *in = visit.node->instr;
        VEC_PUSH(s->arena, &stack, (Visit){visit.node, true});
        for (int i = 0; i < in->operand_count; i++)
            VEC_PUSH(s->arena, &stack, (Visit){node_of(s, in->operands[i]), false});
        qsort(stack.at + stack.count - in->operand_count, in->operand_count, sizeof(Visit),
              compare_visits);
    }
}

static Candidate appraise(Scheduler *s, Node *node)
{
    Candidate c = {URGENCY_NORMAL, 0, s->clock++, node};
    const Instr *in = node->instr;
    if (in->op == OP_RECV_DONE)
        c.urgency = URGENCY_WAITS;
    else if (node->hazards)
        c = (Candidate){URGENCY_COPIES, -node->overwrites, c.stamp, node};
    else if (in->operand_count == 0 && node->takes == 0)
        c = (Candidate){URGENCY_FREES, s->computation->id_limit - in->id, c.stamp, node};
    else if (node->gain >= 0)
        c.urgency = URGENCY_FREES;
    else if (s->strategy.preference == GREEDY)
        c.key = node->gain;
    else
        c.key = s->strategy.preference == AS_WRITTEN ? -in->id : -node->rank;
    return c;
}

static bool goes_before(Candidate a, Candidate b)
{
    if (a.urgency != b.urgency)
        return a.urgency > b.urgency;
    return a.key != b.key ? a.key > b.key : a.stamp > b.stamp;
}

static void offer(Scheduler *s, Node *node)
{
    if (node->waiting || node->done)
        return;
    Candidate c = appraise(s, node);
    VEC_PUSH(s->arena, &s->heap, c);
    int64_t i = s->heap.count - 1;
    for (; i > 0 && goes_before(c, s->heap.at[(i - 1) / 2]); i = (i - 1) / 2)
        s->heap.at[i] = s->heap.at[(i - 1) / 2];
    s->heap.at[i] = c;
}

static Node *take_best(Scheduler *s)
{
    Candidate *heap = s->heap.at, last = VEC_POP(&s->heap);
    Node *best = heap[0].node;
    int64_t i = 0;
    for (int64_t child = 1; child < s->heap.count; i = child, child = 2 * i + 1) {
        child += child + 1 < s->heap.count && goes_before(heap[child + 1], heap[child]);
        if (!goes_before(heap[child], last))
            break;
        heap[i] = heap[child];
    }
    heap[i] = last;
    return best;
}

static double share_of(const Scheduler *s, const Value *v)
{
    return s->strategy.shares_credit ? temporary_bytes(v) / (double)v->readers.count : 0;
}

/* With one reader left, that one will free the value and may overwrite it; with none, any may. */
static void review_value(Scheduler *s, const Value *v)
{
    ValueState *state = state_of(s, v);
    Node *last = NULL;
    if (state->readers_left > 1)
        return;
    FOR_EACH(reader, v->readers)
        if (!node_of(s, *reader)->done)
            last = node_of(s, *reader);
    FOR_EACH(hazard, state->hazards) {
        if (hazard->cleared || (last && last != hazard->node))
            continue;
        hazard->cleared = true;
        hazard->node->hazards--;
        offer(s, hazard->node);
    }
    if (last) {
        last->gain += temporary_bytes(v) - share_of(s, v);
        offer(s, last);
    } else {
        s->live -= temporary_bytes(v);
    }
}

static void run_node(Scheduler *s, Node *node)
{
    node->done = true;
    s->copied += node->hazards ? node->overwrites : 0;
    s->live += node->takes;
    s->peak = s->live > s->peak ? s->live : s->peak;
    FOR_EACH(v, node->reads) {
        state_of(s, *v)->readers_left--;
        review_value(s, *v);
    }
    for (int64_t i = node->successors.count - 1; i >= 0; i--) {
        node->successors.at[i]->waiting--;
        offer(s, node->successors.at[i]);
    }
}

static void begin_attempt(Scheduler *s, Strategy strategy)
{
    s->strategy = strategy;
    s->live = s->peak = s->copied = 0;
    FOR_EACH_INSTR(in, s->computation) {
        Node *node = node_of(s, in);
        node->waiting = node->predecessor_count + 1; /* Not to be offered half counted. */
        node->hazards = 0;
        node->gain = -node->takes;
        node->done = false;
        FOR_EACH(v, node->reads)
            node->gain += share_of(s, *v);
    }
    FOR_EACH(v, s->values) {
        ValueState *state = state_of(s, *v);
        state->readers_left = (*v)->readers.count;
        FOR_EACH(hazard, state->hazards) {
            hazard->cleared = false;
            hazard->node->hazards++;
        }
        review_value(s, *v);
    }
    FOR_EACH_INSTR_REVERSE(in, s->computation) {
        node_of(s, in)->waiting--;
        offer(s, node_of(s, in));
    }
}

static InstrVec attempt(Scheduler *s, Strategy strategy)
{
    InstrVec order = {0};
    begin_attempt(s, strategy);
    while (s->heap.count) {
        Node *node = take_best(s);
        if (node->done)
            continue;
        VEC_PUSH(s->arena, &order, node->instr);
        run_node(s, node);
    }
    return order;
}

static bool schedule_computation(Arena *arena, const Dataflow *flow, Value *const *ancestors,
                                 Computation *c)
{
    ValueVec values = flow->locals[c->id];
    Scheduler s = {.arena = arena,
                   .flow = flow,
                   .ancestors = ancestors,
                   .computation = c,
                   .values = values,
                   .nodes = NEW_ARRAY(arena, Node, c->id_limit),
                   .states = NEW_ARRAY(arena, ValueState, values.count)};
    add_edges(&s);
    add_values(&s);
    if (computation_is_loop_body(c))
        add_state_hazards(&s);
    rank_deepest_first(&s);

    InstrVec best = {0};
    double least = 0;
    for (int i = 0; i < COUNT_OF(strategies); i++) {
        InstrVec order = attempt(&s, strategies[i]);
        if (i == 0 || s.peak + s.copied < least) {
            least = s.peak + s.copied;
            best = order;
        }
    }
    bool changed = false;
    for (int i = 0; i < best.count; i++) {
        changed |= best.at[i]->id != i;
        instr_move_before(best.at[i], NULL);
    }
    return changed;
}

bool module_schedule(Module *m)
{
    Arena arena = {0};
    bool changed = !module_is_scheduled(m);
    const Dataflow *flow = dataflow_analyze(&arena, m);
    Value *const *ancestors = aliasing_ancestors(&arena, flow);
    FOR_EACH_COMPUTATION(c, m)
        if (call_node(flow->calls, c)->has_buffers)
            changed |= schedule_computation(&arena, flow, ancestors, c);
    module_set_attr(m, ATTR_IS_SCHEDULED, (AttrValue){.number = true});
    module_normalize(m);
    arena_free(&arena);
    return changed;
}
