/* Chooses vector loops, by rough counts of cycles. Any loop can run in vectors, inner or
 * outer; the count mostly weighs which of them reads memory in order. */
#include "cpu/tune.h"

#include "cpu/chains.h"
#include "cpu/pack.h"
#include "cpu/spell.h"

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
    loop->vectors = loop_vector_count(k, loop);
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
        loops_weave(arena, kernel);
    if (kernel->cycles > PREFETCH_CYCLES)
        add_prefetches(arena, kernel, kernel->body);
    if (tuning.may_share) {
        loops_share(kernel);
        loops_share_by_owner(arena, kernel);
    }
}
