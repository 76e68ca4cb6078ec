/* Chooses the loops that run in blocks, by rough counts of cycles. An operation costs the same to
 * call for one lane as for many, so a long loop is best, unless its elements are far apart. */
#include "kernel/eval/translator.h"

#include <math.h>
#include <stdlib.h>

enum {
    CALL_CYCLES = 8,
    LANE_BY_LANE_CYCLES = 40,
    MISS_CYCLES = 3,
};

static double lane_cycles(const Node *n, const Index *in_blocks)
{
    int64_t stride = 0;
    if (n->index && in_blocks && !index_stride(n->index, in_blocks->depth, &stride))
        return 3.0 * n->index->size;
    if (n->kind == NODE_LOAD || n->kind == NODE_STORE)
        return stride == 1                                        ? 0.2
               : llabs(stride) * type_bytes(n->type) < CACHE_LINE ? 1
                                                                  : MISS_CYCLES;
    if (n->index && n->kind != NODE_REDUCE)
        return 0.6;
    if (n->kind == NODE_RESULT)
        return 0.1;
    if (!operation_has_vector_form(n))
        return LANE_BY_LANE_CYCLES;
    return (op_has(n->op, TRAIT_COSTLY) ? 0.2 : 0.03) * type_bytes(carrier_of(n->type));
}

/* One iteration's own operations, on `lanes` elements of the loop `in_blocks`, if there is one. */
static double own_cycles(const Loop *loop, const Index *in_blocks, double lanes)
{
    double cycles = CALL_CYCLES;
    FOR_EACH(statement, loop->statements) {
        const Node *n = statement->node;
        if (n)
            cycles +=
                CALL_CYCLES * (1 + (n->index != NULL)) +
                lane_cycles(n, in_blocks) * (in_blocks && n->loops & in_blocks->loops ? lanes : 1);
    }
    FOR_EACH(owner, loop->owners)
        if ((*owner)->kind != NODE_FOR)
            cycles += (double)(*owner)->operands.count / 2 * (CALL_CYCLES + 0.1 * lanes);
    return cycles;
}

/* One iteration, with the loops inside it. */
static double block_cycles(const Loop *loop, const Index *in_blocks, double lanes)
{
    double cycles = own_cycles(loop, in_blocks, lanes);
    FOR_EACH(statement, loop->statements)
        if (statement->loop)
            cycles += (double)index_extent(statement->loop->counter) *
                      block_cycles(statement->loop, in_blocks, lanes);
    return cycles;
}

/* Returns the cycles of the best choice for it and the loops inside. */
static double choose_blocks(Loop *loop)
{
    double body = own_cycles(loop, NULL, 1);
    FOR_EACH(statement, loop->statements)
        if (statement->loop)
            body += choose_blocks(statement->loop);
    if (!loop->counter)
        return body;
    double extent = (double)index_extent(loop->counter), blocks = ceil(extent / LARGEST_BLOCK);
    if (!loop_may_use_lanes(loop))
        return extent * body;
    double halvings = loop->reduces ? log2(fmin(extent, LARGEST_BLOCK)) + 1 : 0;
    double in_blocks = blocks * block_cycles(loop, loop->counter, extent / blocks) +
                       halvings * (double)loop->owners.count * 2 * CALL_CYCLES;
    if (in_blocks >= extent * body)
        return extent * body;
    loop_clear_vectors(loop);
    loop->vectors = 1;
    return in_blocks;
}

static int64_t longest_in_blocks(const Loop *loop)
{
    int64_t longest = loop->vectors ? index_extent(loop->counter) : 0;
    FOR_EACH(statement, loop->statements)
        if (statement->loop)
            longest = max64(longest, longest_in_blocks(statement->loop));
    return longest;
}

Kernel evaluator_arrange(Arena *arena, const Nest *nest, bool may_share)
{
    Kernel kernel = loops_arrange(arena, nest, false);
    kernel.cycles = choose_blocks(kernel.body);
    int64_t longest = min64(longest_in_blocks(kernel.body), LARGEST_BLOCK);
    for (kernel.lanes = SMALLEST_BLOCK; kernel.lanes < longest;)
        kernel.lanes *= 2;
    if (may_share)
        loops_share(&kernel);
    return kernel;
}
