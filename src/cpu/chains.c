#include "cpu/chains.h"

#include "runtime/runtime.h"

/* What a costly operation is in vectors. */
typedef enum { COSTLY_CALL, COSTLY_INSTRUCTION, COSTLY_CHAIN } CostlyForm;

static const CostlyForm costly_forms[OP_COUNT] = {
    [OP_DIVIDE] = COSTLY_INSTRUCTION, [OP_SQRT] = COSTLY_INSTRUCTION,
    [OP_RSQRT] = COSTLY_INSTRUCTION,  [OP_EXP] = COSTLY_CHAIN,
    [OP_EXPM1] = COSTLY_CHAIN,        [OP_LOG] = COSTLY_CHAIN,
    [OP_LOG1P] = COSTLY_CHAIN,        [OP_LOGISTIC] = COSTLY_CHAIN,
    [OP_TANH] = COSTLY_CHAIN,         [OP_ERF] = COSTLY_CHAIN,
};

double operation_cycles(const Node *n)
{
    if (n->kind != NODE_OP || !op_has(n->op, TRAIT_COSTLY))
        return 0.7;
    return n->type == TYPE_F64 && costly_forms[n->op] != COSTLY_INSTRUCTION ? 24 : 14;
}

/* How many statements it has in all; sets `reduces` if it or a loop inside it does. */
static int64_t loop_size(const Loop *loop, bool *reduces)
{
    int64_t size = 0;
    *reduces |= loop->reduces || loop->folds;
    FOR_EACH(statement, loop->statements)
        size += statement->loop                             ? loop_size(statement->loop, reduces)
                : statement->node->kind != NODE_OP          ? 1
                : op_has(statement->node->op, TRAIT_COSTLY) ? 8
                                                            : 1;
    return size;
}

/* As many as are wanted and fit. A tail repeats the body, so one more is not worth causing. */
static int fitting_vectors(const Kernel *k, const Loop *loop, int vectors)
{
    int64_t extent = index_extent(loop->counter), step = k->lanes;
    if (loop->iteration == ITERATE_COLUMNS)
        vectors = (int)max64(min64(vectors, RT_EPILOGUE_STEP / step), 1);
    while (vectors > 1 &&
           (extent < step * vectors || (extent % step == 0 && extent % (step * vectors))))
        vectors /= 2;
    return vectors;
}

/* Whether it walks along rows that one small sum inside it goes down. */
static bool sums_columns(const Loop *loop, int64_t most_size)
{
    const Loop *inner = NULL;
    FOR_EACH(statement, loop->statements) {
        if (statement->loop && inner)
            return false;
        inner = statement->loop ? statement->loop : inner;
    }
    return inner && inner->reduces && inner->owners.count == 1 && !loop->reduces &&
           loop_size(inner, &(bool){false}) <= most_size;
}

/* A reduction waits for its accumulator, and a long body for its own chain of results, which fills
 * the processor's window before the next iteration can start. Several vectors go side by side. So
 * they do down columns, to visit each row less often, and along the short rows of a scatter. */
int loop_vector_count(const Kernel *k, const Loop *loop)
{
    enum {
        TINY = 4,
        LONG = 16,
        LONGEST_REDUCING = 64,
        LONGEST = 700,
        FEW_TRIPS = 8,
        MANY_TRIPS = 32
    };
    bool reduces = false;
    int64_t size = loop_size(loop, &reduces), trips = index_extent(loop->counter) / k->lanes;
    if (size <= LONG && sums_columns(loop, TINY))
        return fitting_vectors(k, loop, 8);
    if (size <= TINY &&
        (reduces || (trips <= FEW_TRIPS && loop->outer->iteration == ITERATE_IN_ORDER)))
        return fitting_vectors(k, loop, 4);
    bool waits =
        reduces ? size <= LONGEST_REDUCING : size >= LONG && size <= LONGEST && trips >= MANY_TRIPS;
    return fitting_vectors(k, loop, waits ? 2 : 1);
}

/* The cycles from its operands to its result. */
static int latency_of(const Node *n)
{
    if (n->kind != NODE_OP)
        return n->kind == NODE_LOAD && n->operands.count ? 20 : 0;
    if (op_has(n->op, TRAIT_COSTLY))
        return costly_forms[n->op] == COSTLY_CHAIN && type_is(n->type, CLASS_FLOAT) ? 60 : 14;
    return type_is(n->type, CLASS_FLOAT) && n->op != OP_SELECT ? 3 : 1;
}

/* The latencies of one iteration: their sum, and that along its longest chain. */
typedef struct {
    int total, longest;
} Latencies;

/* Of the loop, or of that within it which has the most. `ready` is by node id. */
static Latencies latencies_of(const Loop *loop, int *ready)
{
    Latencies own = {0}, inner = {0};
    FOR_EACH(statement, loop->statements) {
        const Node *n = statement->node;
        if (!n) {
            Latencies each = latencies_of(statement->loop, ready);
            inner = each.total > inner.total ? each : inner;
            continue;
        }
        int start = 0, latency = statement->reloaded ? 0 : latency_of(n);
        for (int64_t i = 0; !statement->reloaded && i < n->operands.count; i++)
            if (n->operands.at[i]->loops & loop->counter->loops)
                start = (int)max64(start, ready[n->operands.at[i]->id]);
        ready[n->id] = start + latency;
        own = (Latencies){own.total + latency, (int)max64(own.longest, start + latency)};
    }
    return inner.total ? inner : own;
}

/* A processor overlaps little of two long chains that follow each other, as elementary functions
 * and hashes are. So about four go side by side, with their instructions alternating. */
static void weave(Kernel *k, Loop *loop, int *ready)
{
    enum { LONG_CHAIN = 60, MOST_LATENCY = 600, CHAINS = 4 };
    FOR_EACH(statement, loop->statements)
        if (statement->loop && !loop->vectors)
            weave(k, statement->loop, ready);
    Latencies l = loop->vectors ? latencies_of(loop, ready) : (Latencies){0};
    if (l.longest < LONG_CHAIN || l.total > MOST_LATENCY || l.total >= CHAINS * l.longest ||
        loop_size(loop, &(bool){false}) > MOST_LATENCY / 2)
        return;
    loop->vectors = fitting_vectors(k, loop, l.total < 2 * l.longest ? CHAINS : CHAINS / 2);
    k->weaves |= loop->vectors > 1;
}

void loops_weave(Arena *arena, Kernel *kernel)
{
    weave(kernel, kernel->body, NEW_ARRAY(arena, int, kernel->node_count));
}
