/* Chooses vector loops, by rough counts of cycles. Any loop can run in vectors, inner or
 * outer; the count mostly weighs which of them reads memory in order. */
#include "cpu/tune.h"

#include "cpu/pack.h"
#include "cpu/spell.h"
#include "runtime/runtime.h"

#include <math.h>
#include <stdlib.h>

enum {
    MISS_CYCLES = 3,
    PREFETCH_CYCLES = 200000, /* A smaller kernel probably finds its arrays in the cache. */
    WEAVE_CYCLES = 15000,
    MAX_PREFETCHED_ROW = 64 << 10,
    MAX_KEPT_VECTORS = 128,
};

static double vector_move_cycles(const Kernel *k, const Node *n, const Loop *loop,
                                 const Loop *vector)
{
    int64_t stride;
    bool is_even = index_stride(n->index, vector->counter->depth, &stride);
    switch (move_of(k, loop, vector, n)) {
    case MOVE_WHOLE:
        return index_extent(vector->counter) < k->lanes && !spell_moves_as_float(n->type) ? k->lanes
                                                                                          : 1;
    case MOVE_PICKED:
        return 1 + (double)llabs(stride);
    case MOVE_INTERLEAVED:
    case MOVE_CLAMPED:
    case MOVE_TRANSPOSED:
        return 3;
    case MOVE_GATHERED:
        return 0.7 * k->lanes + (is_even ? 0 : n->index->size);
    default:
        return k->lanes * (is_even ? 1 : 3);
    }
}

static double access_cycles(const Kernel *k, const Node *n, const Loop *loop, const Loop *vector)
{
    int64_t bytes = type_bytes(n->type), stride;
    if (vector && move_of(k, loop, vector, n) == MOVE_TRANSPOSED)
        return vector_move_cycles(k, n, loop, vector) + MISS_CYCLES;
    bool is_spread = vector && index_stride(n->index, vector->counter->depth, &stride) &&
                     llabs(stride) * bytes >= CACHE_LINE;
    bool jumps = loop->counter && index_stride(n->index, loop->counter->depth, &stride) &&
                 llabs(stride) * bytes >= CACHE_LINE;
    return (vector ? vector_move_cycles(k, n, loop, vector) : 1) +
           jumps * (is_spread ? k->lanes : 1) * MISS_CYCLES;
}

/* Lanes narrower than 32 bits hold only integers and preds. */
static bool fits_type(const Kernel *k, Type type)
{
    return type_bits(type_real_part(type)) <= k->mask_bits &&
           (k->mask_bits >= 32 || !type_is(type, CLASS_INEXACT));
}

static bool fits_lane(const Kernel *k, const Node *n)
{
    FOR_EACH(operand, n->operands)
        if (n->kind == NODE_OP && !fits_type(k, (*operand)->type))
            return false;
    return fits_type(k, n->type) && (n->kind != NODE_GUARD || fits_type(k, index_type(n->index)));
}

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

/* `vector` is the loop around it that runs in vectors, if any. */
static double statement_cycles(const Kernel *k, const Statement *statement, const Loop *loop,
                               const Loop *vector)
{
    const Node *n = statement->node;
    if (vector && !(n->loops & vector->counter->loops))
        vector = NULL;
    if (vector &&
        (!fits_lane(k, n) || ((statement->kept || statement->reloaded) && k->mask_bits < 32)))
        return INFINITY;
    if (statement->reloaded)
        return 1;
    if (n->kind == NODE_LOAD || n->kind == NODE_STORE)
        return access_cycles(k, n, loop, vector);
    int64_t stride;
    if (n->index && vector && !index_stride(n->index, vector->counter->depth, &stride))
        return index_fits_vectors(n->index, vector->counter) ? 2 * n->index->size : 2 * k->lanes;
    if (n->index)
        return 1;
    double cycles = operation_cycles(n);
    return vector && n->kind == NODE_OP && !spell_has_vector_form(n) ? (cycles + 2) * k->lanes
                                                                     : cycles;
}

static double loop_cycles(const Kernel *k, const Loop *loop, const Loop *vector)
{
    double body = 0.5 + (double)loop->owners.count * (loop->reduces || loop->folds);
    double trips = (double)index_extent(loop->counter);
    if (loop->iteration == ITERATE_IN_ORDER) /* Each gather would wait for the lanes just stored. */
        return INFINITY;
    FOR_EACH(owner, loop->owners)
        FOR_EACH(operand, (*owner)->operands)
            if (!fits_type(k, (*operand)->type) && (*owner)->kind != NODE_FOR)
                return INFINITY;
    FOR_EACH(statement, loop->statements) {
        body += statement->loop ? loop_cycles(k, statement->loop, vector)
                                : statement_cycles(k, statement, loop, vector);
        if (statement->kept && loop != vector && trips > MAX_KEPT_VECTORS)
            return INFINITY;
    }
    if (loop != vector)
        return trips * body;
    return ceil(trips / k->lanes) * body + 2 * log2(k->lanes) * loop->reduces;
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
static int vectors_for(const Kernel *k, const Loop *loop)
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

/* Returns the cycles of the best choice for it and the loops inside. */
static double choose_vectors(const Kernel *k, Loop *loop)
{
    double body = 0.5 + (double)loop->owners.count * 3 * (loop->reduces || loop->folds);
    FOR_EACH(statement, loop->statements)
        body += statement->loop ? choose_vectors(k, statement->loop)
                                : statement_cycles(k, statement, loop, NULL);
    if (!loop->counter)
        return body;
    double scalar = body * (double)index_extent(loop->counter);
    if (!loop_may_use_lanes(loop) || k->lanes < 2)
        return scalar;
    double vector = loop_cycles(k, loop, loop);
    if (vector >= scalar)
        return scalar;
    loop_clear_vectors(loop);
    loop->vectors = vectors_for(k, loop);
    return vector;
}

/* Whether it is a load or store that walks along a row, in a loop that walks down many. */
static bool streams(const Statement *statement, const Loop *rows, const Loop *along)
{
    const Node *n = statement->node;
    int64_t across, down;
    if (!n || statement->reloaded || statement->prefetches ||
        (n->kind != NODE_LOAD && n->kind != NODE_STORE) ||
        n->operands.count > 2 * (n->kind == NODE_STORE))
        return false;
    return index_stride(n->index, along->counter->depth, &across) && across == 1 &&
           index_stride(n->index, rows->counter->depth, &down) && down > 0 &&
           down * type_bytes(n->type) <= MAX_PREFETCHED_ROW;
}

static bool is_prefetched(const Loop *loop, const Node *n)
{
    FOR_EACH(statement, loop->statements)
        if (statement->prefetches && statement->node->number == n->number &&
            statement->node->index == n->index)
            return true;
    return false;
}

/* The passes over a row would take turns to wait for memory and to compute. So the busiest of them
 * fetches the next row for all. */
static void add_prefetches(Arena *arena, const Kernel *k, Loop *rows)
{
    Loop *busiest = NULL;
    FOR_EACH(statement, rows->statements) {
        if (statement->loop && !statement->loop->vectors)
            add_prefetches(arena, k, statement->loop);
        else if (statement->loop && (!busiest || loop_cycles(k, statement->loop, statement->loop) >
                                                     loop_cycles(k, busiest, busiest)))
            busiest = statement->loop;
    }
    FOR_EACH(pass, rows->statements) {
        if (!rows->counter || !busiest || !pass->loop || pass->loop == busiest ||
            pass->loop->counter != busiest->counter)
            continue;
        FOR_EACH(statement, pass->loop->statements) {
            if (!streams(statement, rows, busiest) || is_prefetched(busiest, statement->node))
                continue;
            Statement prefetch = {.node = statement->node};
            index_stride(statement->node->index, rows->counter->depth, &prefetch.prefetches);
            VEC_PUSH(arena, &busiest->statements, prefetch);
        }
    }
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

static double try_vectors(Kernel *kernel, int lanes, int widest_bits)
{
    kernel->mask_bits = widest_bits;
    kernel->lanes = lanes;
    loop_clear_vectors(kernel->body);
    return kernel->cycles = choose_vectors(kernel, kernel->body);
}

/* All vectors of a kernel have the same number of lanes. The narrower its types, the more there can
 * be; but where its loops are short, fewer do better. */
static void choose_lanes(Kernel *kernel, int vector_bytes)
{
    static const int widths[] = {32, 64, 16, 8};
    double least = try_vectors(kernel, 1, 32);
    int best_lanes = 1, best_bits = 32;
    for (int bytes = vector_bytes; bytes >= 16; bytes /= 2)
        for (int i = 0; i < COUNT_OF(widths); i++) {
            int lanes = 8 * bytes / widths[i];
            double cycles = try_vectors(kernel, lanes, widths[i]) * (1 + 0.0001 * bytes);
            if (cycles < least) {
                least = cycles;
                best_lanes = lanes;
                best_bits = widths[i];
            }
        }
    try_vectors(kernel, best_lanes, best_bits);
}

void loops_tune(Arena *arena, Kernel *kernel, Tuning tuning)
{
    if (kernel->mask_bits) {
        kernel->lanes = PACK_LANES;
        FOR_EACH(statement, kernel->body->statements)
            if (statement->loop)
                statement->loop->vectors = 1;
        return;
    }
    choose_lanes(kernel, tuning.vector_bytes);
    if (tuning.may_weave && kernel->cycles > WEAVE_CYCLES)
        weave(kernel, kernel->body, NEW_ARRAY(arena, int, kernel->node_count));
    if (kernel->cycles > PREFETCH_CYCLES)
        add_prefetches(arena, kernel, kernel->body);
    if (tuning.may_share) {
        loops_share(kernel);
        loops_share_by_owner(arena, kernel);
    }
}
