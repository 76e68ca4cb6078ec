/* A node belongs just inside the innermost loop that it varies with. Within a loop, what waits for
 * an inner loop's result goes in a later *phase*, and the inner loops of one phase that have the
 * same counter become one:
 *
 *     y[i,j] = x[i,j] - sum(x[i,:]) / sum(x[i,:]^2)      for i
 *                                                            for j: a += x[i,j], b += x[i,j]^2
 *                                                            q = a / b
 *                                                            for j: y[i,j] = x[i,j] - q */
#include "kernel/loops.h"

enum {
    KEEP_BYTES = 256 << 10, /* Of the stack. */
    KEEP_COST = 5,          /* Fewer operations than this are just repeated. */
};

typedef struct {
    bool available;   /* It has been computed in a loop around the current one. */
    const Loop *seen; /* The last loop to visit it, which left: */
    int ready;        /*   how many of that loop's inner loops must run, one after another, first */
    int cost;         /* Of computing it from loads, within its own loop. */
    Loop *home, *home_parent; /* Where it was last computed, */
    int64_t home_position;    /* and at which statement. */
} Placement;

typedef struct {
    Arena *arena;
    Placement *of; /* By node id. */
    int64_t kept_bytes;
} Arranger;

/* A statement that waits for `phase` rounds of inner loops. */
typedef struct {
    const Node *node;
    int phase;
    bool reloaded;
} Pending;

typedef struct {
    Arranger *a;
    Loop *loop, *parent;
    LoopSet inner; /* The depths inside the loop. */
    VEC(Pending) pending;
    int last_phase;
} Scope;

static bool try_reload(Scope *s, const Node *n)
{
    Placement *p = &s->a->of[n->id];
    if (!p->home || p->home_parent != s->parent || p->home->counter != s->loop->counter ||
        n->kind == NODE_FOLD || p->cost < KEEP_COST || type_is(n->type, CLASS_PRED | CLASS_COMPLEX))
        return false;
    Statement *statement = &p->home->statements.at[p->home_position];
    int64_t bytes = index_extent(s->loop->counter) * max64(type_bytes(n->type), 4);
    if (!statement->kept && s->a->kept_bytes + bytes > KEEP_BYTES)
        return false;
    s->a->kept_bytes += statement->kept ? 0 : bytes;
    statement->kept = true;
    return true;
}

static int cost_of(const Scope *s, const Node *n)
{
    int cost = n->kind == NODE_OP ? (op_has(n->op, TRAIT_COSTLY) ? KEEP_COST : 1)
                                  : node_is_loop(n) * KEEP_COST;
    FOR_EACH(operand, n->operands)
        if (!s->a->of[(*operand)->id].available)
            cost += s->a->of[(*operand)->id].cost;
    return (int)min64(cost, KEEP_COST);
}

/* Collects what `n` needs that belongs in this loop. Returns the phase in which it is ready. */
static int collect(Scope *s, const Node *n)
{
    Placement *p = &s->a->of[n->id];
    if (p->available || n->kind == NODE_CONSTANT || n->kind == NODE_STATE)
        return 0;
    if (p->seen == s->loop)
        return p->ready;
    bool belongs = !(n->loops & s->inner), reloaded = belongs && try_reload(s, n);
    int phase = 0;
    for (int64_t i = 0; i < n->operands.count && !reloaded; i++)
        phase = (int)max64(phase, collect(s, n->operands.at[i]));
    if (belongs) {
        p->cost = reloaded ? p->cost : cost_of(s, n);
        VEC_PUSH(s->a->arena, &s->pending, (Pending){n, phase, reloaded});
        s->last_phase = (int)max64(s->last_phase, phase);
    }
    p->seen = s->loop;
    p->ready = phase + (belongs && node_is_loop(n) && !reloaded);
    return p->ready;
}

static void add_statement(Scope *s, const Pending *pending)
{
    Placement *p = &s->a->of[pending->node->id];
    if (!pending->reloaded) {
        p->home = s->loop;
        p->home_parent = s->parent;
        p->home_position = s->loop->statements.count;
    }
    VEC_PUSH(s->a->arena, &s->loop->statements,
             (Statement){pending->node, .reloaded = pending->reloaded});
}

/* Adds `n` to a loop of this phase, whose statements begin at `first`. */
static void add_owner(Scope *s, const Node *n, int64_t first)
{
    Loop *loop = NULL;
    for (int64_t i = first; i < s->loop->statements.count && !loop; i++)
        if (s->loop->statements.at[i].loop->counter == n->index)
            loop = s->loop->statements.at[i].loop;
    if (!loop) {
        loop = NEW(s->a->arena, Loop);
        loop->counter = n->index;
        loop->outer = s->loop;
        VEC_PUSH(s->a->arena, &s->loop->statements, (Statement){.loop = loop});
    }
    VEC_PUSH(s->a->arena, &loop->owners, n);
    loop->reduces |= n->kind == NODE_REDUCE;
    loop->folds |= n->kind == NODE_FOLD;
    if (n->kind == NODE_FOR)
        loop->iteration = n->number;
}

/* In each phase, values and then loops. Stores come last, so that a kernel that works in place has
 * read an element before it writes it. */
static void add_statements(Scope *s)
{
    for (int phase = 0; phase <= s->last_phase; phase++) {
        FOR_EACH(p, s->pending)
            if (p->phase == phase && p->node->kind != NODE_STORE &&
                (p->reloaded || !node_is_loop(p->node)))
                add_statement(s, p);
        int64_t first = s->loop->statements.count;
        FOR_EACH(p, s->pending)
            if (p->phase == phase && !p->reloaded && node_is_loop(p->node))
                add_owner(s, p->node, first);
    }
    FOR_EACH(p, s->pending)
        if (p->node->kind == NODE_STORE)
            add_statement(s, p);
}

static void arrange(Arranger *a, Loop *loop, Loop *parent, Nodes needed)
{
    Scope s = {a, loop, parent, loop->counter ? -(loop->counter->loops << 1) : ~(LoopSet)0, {0}, 0};
    FOR_EACH(n, needed)
        collect(&s, *n);
    add_statements(&s);
    FOR_EACH(p, s.pending)
        a->of[p->node->id].available = true;
    FOR_EACH(statement, loop->statements) {
        if (!statement->loop)
            continue;
        NodeVec inside = {0};
        FOR_EACH(owner, statement->loop->owners)
            FOR_EACH(operand, (*owner)->operands)
                VEC_PUSH(a->arena, &inside, *operand);
        arrange(a, statement->loop, loop, nodes_of(inside));
    }
    FOR_EACH(p, s.pending)
        a->of[p->node->id].available = false;
}

Kernel loops_arrange(Arena *arena, const Nest *nest, bool keep_rows)
{
    Arranger a = {arena, NEW_ARRAY(arena, Placement, nest->graph.nodes.count),
                  keep_rows ? 0 : KEEP_BYTES};
    Kernel kernel = {NEW(arena, Loop), (int)nest->graph.nodes.count, .mask_bits = nest->packed_bits,
                     .tasks = 1};
    arrange(&a, kernel.body, NULL, nodes_of(nest->effects));
    return kernel;
}

void loop_clear_vectors(Loop *loop)
{
    loop->vectors = 0;
    FOR_EACH(statement, loop->statements)
        if (statement->loop)
            loop_clear_vectors(statement->loop);
}
