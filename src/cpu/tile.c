#include "cpu/tile.h"

#include "cpu/tune.h"

#include <stdlib.h>

/* Loops that each hold only the next, around stores. */
typedef struct {
    const Index *counters[MAX_LOOP_DEPTH];
    int depth;
    Nodes stores;
} PerfectNest;

typedef struct {
    Graph *g;
    const Index *counters[MAX_LOOP_DEPTH]; /* What each old one becomes. */
    LoopSet all_loops;
    const Node **made; /* By the old node's id. */
} Tiler;

static bool find_perfect_nest(const Node *outermost, PerfectNest *nest)
{
    *nest = (PerfectNest){.stores = {&outermost, 1}};
    while (nest->stores.count == 1 && nest->stores.at[0]->kind == NODE_FOR) {
        const Node *loop = nest->stores.at[0];
        if (loop->number != ITERATE_FREELY || loop->index->depth != nest->depth)
            return false;
        nest->counters[nest->depth++] = loop->index;
        nest->stores = loop->operands;
    }
    FOR_EACH(store, nest->stores)
        if ((*store)->kind != NODE_STORE)
            return false;
    return nest->depth >= 2 && nest->depth + 2 < MAX_LOOP_DEPTH;
}

/* The nodes that the stores need, by id; or NULL if one of them is a loop or has an index that
 * depends on data. Operands have lower ids than their users. */
static const bool *plain_nodes(const Graph *g, Nodes stores)
{
    bool *needed = NEW_ARRAY(g->arena, bool, g->nodes.count);
    FOR_EACH(store, stores)
        needed[(*store)->id] = true;
    for (int64_t id = g->nodes.count - 1; id >= 0; id--) {
        const Node *n = g->nodes.at[id];
        if (needed[id] &&
            (node_is_loop(n) || (n->index && n->operands.count > 2 * (n->kind == NODE_STORE))))
            return NULL;
        for (int64_t i = 0; needed[id] && i < n->operands.count; i++)
            needed[n->operands.at[i]->id] = true;
    }
    return needed;
}

/* The depth of the loop along which it reads in order, if the innermost reads far apart; or -1. */
static int depth_along(const PerfectNest *nest, const Node *n)
{
    int64_t stride;
    if (n->kind != NODE_LOAD || !index_stride(n->index, nest->depth - 1, &stride) ||
        llabs(stride) <= MAX_INTERLEAVED)
        return -1;
    for (int depth = 0; depth < nest->depth - 1; depth++)
        if (index_stride(n->index, depth, &stride) && stride == 1)
            return depth;
    return -1;
}

static const Node *rebuild(Tiler *t, const Node *old)
{
    Node n = *old;
    const Node *operands[3];
    for (int64_t i = 0; i < n.operands.count; i++)
        operands[i] = t->made[old->operands.at[i]->id];
    n.operands.at = operands;
    n.index = n.index ? index_substitute(t->g->indices, n.index, t->counters) : NULL;
    n.loops = n.kind == NODE_STORE ? t->all_loops : 0;
    return node_new(t->g, n);
}

/* Cuts the loop at `depth` into squares' sides, of which the short loop goes at `inner_depth`. */
static void cut_loop(Tiler *t, PerfectNest *nest, int depth, int inner_depth, int side)
{
    Indices *table = t->g->indices;
    const Index *old = nest->counters[depth];
    int64_t extent = index_extent(old);
    nest->counters[depth] = index_counter(table, depth, 0, (extent + side - 1) / side);
    nest->counters[inner_depth] = index_counter(table, inner_depth, 0, side);
    const Index *start = index_affine(table, nest->counters[depth], side, old->low);
    t->counters[depth] = index_add(table, index_clamp(table, start, old->low, old->high + 1 - side),
                                   nest->counters[inner_depth], 1);
}

static const Node *tile(Graph *g, PerfectNest nest, const bool *needed, int along, int side)
{
    int64_t count = g->nodes.count;
    Tiler t = {g, .made = NEW_ARRAY(g->arena, const Node *, count)};
    memcpy(t.counters, nest.counters, sizeof t.counters);
    cut_loop(&t, &nest, along, nest.depth, side);
    cut_loop(&t, &nest, nest.depth - 1, nest.depth + 1, side);
    for (int depth = 0; depth < nest.depth + 2; depth++)
        t.all_loops |= nest.counters[depth]->loops;
    for (int64_t id = 0; id < count; id++)
        t.made[id] = needed[id] ? rebuild(&t, g->nodes.at[id]) : NULL;
    NodeVec body = {0};
    FOR_EACH(store, nest.stores)
        VEC_PUSH(g->arena, &body, t.made[(*store)->id]);
    for (int depth = nest.depth + 1; depth >= 0; depth--) {
        const Index *counter = nest.counters[depth];
        if (index_is_constant(counter))
            continue;
        body.at[0] = node_new(
            g,
            (Node){NODE_FOR, .number = depth < nest.depth ? ITERATE_FREELY : ITERATE_ON_ONE_THREAD,
                   .index = counter, .loops = t.all_loops & (counter->loops - 1),
                   .operands = nodes_of(body)});
        body.count = 1;
    }
    return body.at[0];
}

static bool may_cut(const Index *counter, int side, bool in_place)
{
    return index_extent(counter) >= side && (!in_place || index_extent(counter) % side == 0);
}

void nest_tile(Nest *nest, int vector_bytes, bool in_place)
{
    Graph *g = &nest->graph;
    FOR_EACH(effect, nest->effects) {
        PerfectNest loops;
        const bool *needed =
            find_perfect_nest(*effect, &loops) ? plain_nodes(g, loops.stores) : NULL;
        int along = -1, side = vector_bytes / 4;
        for (int64_t id = 0; needed && id < g->nodes.count; id++) {
            const Node *n = g->nodes.at[id];
            along = needed[id] && along < 0 ? depth_along(&loops, n) : along;
            side = needed[id] && type_bits(type_real_part(n->type)) == 64 ? vector_bytes / 8 : side;
        }
        if (along >= 0 && may_cut(loops.counters[along], side, in_place) &&
            may_cut(loops.counters[loops.depth - 1], side, in_place))
            *effect = tile(g, loops, needed, along, side);
    }
}
