/* Chooses vector loops, by rough counts of cycles. Any loop can run in vectors, inner or
 * outer; the count mostly weighs which of them reads memory in order. */
#include "cpu/tune.h"

#include "cpu/pack.h"
#include "cpu/spell.h"

#include <math.h>
#include <stdlib.h>

enum {
    MISS_CYCLES = 3,
    PREFETCH_CYCLES = 200000, /* A smaller kernel probably finds its arrays in the cache. */
    MAX_PREFETCHED_ROW = 64 << 10,
    MAX_KEPT_VECTORS = 128,
};

static double access_cycles(const Kernel *k, const Node *n, const Loop *loop, const Loop *vector)
{
    int64_t bytes = type_bytes(n->type), stride;
    double cycles = 1, lines = 1;
    if (vector && !(index_stride(n->index, vector->counter->depth, &stride) && stride == 1)) {
        bool regular = index_stride(n->index, vector->counter->depth, &stride);
        cycles = regular && n->kind == NODE_LOAD && stride_is_short(stride)
                     ? 3
                     : k->lanes * (regular ? 1 : 3);
        if (regular && llabs(stride) * bytes >= CACHE_LINE)
            lines = k->lanes;
    }
    bool jumps = loop->counter && index_stride(n->index, loop->counter->depth, &stride) &&
                 llabs(stride) * bytes >= CACHE_LINE;
    return cycles + jumps * lines * MISS_CYCLES;
}

static bool fits_type(const Kernel *k, Type type)
{
    return type_bits(type) <= k->mask_bits && !type_is(type, CLASS_COMPLEX);
}

static bool fits_lane(const Kernel *k, const Node *n)
{
    FOR_EACH(operand, n->operands)
        if (n->kind == NODE_OP && !fits_type(k, (*operand)->type))
            return false;
    return fits_type(k, n->type) && (n->kind != NODE_GUARD || index_type(n->index) == TYPE_S32);
}

/* `vector` is the loop around it that runs in vectors, if any. */
static double statement_cycles(const Kernel *k, const Statement *statement, const Loop *loop,
                               const Loop *vector)
{
    const Node *n = statement->node;
    if (vector && !(n->loops & vector->counter->loops))
        vector = NULL;
    if (vector && !fits_lane(k, n))
        return INFINITY;
    if (statement->reloaded)
        return 1;
    if (n->kind == NODE_LOAD || n->kind == NODE_STORE)
        return access_cycles(k, n, loop, vector);
    int64_t stride;
    if (n->index)
        return vector && !index_stride(n->index, vector->counter->depth, &stride) ? 2 * k->lanes
                                                                                  : 1;
    double cycles = n->kind == NODE_OP && op_has(n->op, TRAIT_COSTLY) ? 14 : 0.7;
    return vector && n->kind == NODE_OP && !spell_has_vector_form(n) ? (cycles + 2) * k->lanes
                                                                     : cycles;
}

static double loop_cycles(const Kernel *k, const Loop *loop, const Loop *vector)
{
    double body = 0.5 + (double)loop->owners.count * (loop->reduces || loop->folds);
    double trips = (double)index_extent(loop->counter);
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
    return ceil(trips / k->lanes) * body + 8 * loop->reduces;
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

/* A short reduction waits for its accumulator, so it gets several. */
static int vectors_for(const Kernel *k, const Loop *loop)
{
    bool reduces = false;
    int64_t size = loop_size(loop, &reduces);
    int vectors = !reduces ? 1 : size <= 4 ? 4 : size <= 10 ? 2 : 1;
    int64_t extent = index_extent(loop->counter), step = k->lanes;
    /* A tail repeats the body, so one more is not worth causing. */
    while (vectors > 1 &&
           (extent < step * vectors || (extent % step == 0 && extent % (step * vectors))))
        vectors /= 2;
    return vectors;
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

static double tune_vectors(Kernel *kernel, int vector_bytes, int widest_bits)
{
    kernel->mask_bits = widest_bits;
    kernel->lanes = (int)max64(8 * vector_bytes / widest_bits, 1);
    loop_clear_vectors(kernel->body);
    return kernel->cycles = choose_vectors(kernel, kernel->body);
}

void loops_tune(Arena *arena, Kernel *kernel, int vector_bytes, bool may_share)
{
    if (kernel->mask_bits) {
        kernel->lanes = PACK_LANES;
        FOR_EACH(statement, kernel->body->statements)
            if (statement->loop)
                statement->loop->vectors = 1;
        return;
    }
    /* Half as many lanes make room for 64-bit types. */
    double wide = tune_vectors(kernel, vector_bytes, 64);
    if (wide < tune_vectors(kernel, vector_bytes, 32))
        tune_vectors(kernel, vector_bytes, 64);
    if (kernel->cycles > PREFETCH_CYCLES)
        add_prefetches(arena, kernel, kernel->body);
    if (may_share)
        loops_share(kernel);
}
