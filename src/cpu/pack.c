#include "cpu/pack.h"

#include "cpu/spell.h"

typedef struct {
    const Node *lanes[PACK_LANES];
    const Node *vector; /* Is lanes[i] where the counter is i. */
} Pack;

typedef struct {
    Graph *g;
    const Index *counter;
    int bits;          /* Of a lane. */
    const Pack **pack; /* By node id: the first that holds it. */
    int64_t budget;
} Packer;

static const Node *pack(Packer *p, Pack wanted);

static bool fits(const Packer *p, Type type)
{
    return type_bits(type) <= p->bits && !type_is(type, CLASS_COMPLEX);
}

/* The same values in another order, if an earlier pack has them all. */
static const Node *as_shuffle(Packer *p, const Pack *wanted)
{
    const Pack *known = p->pack[wanted->lanes[0]->id];
    Node shuffle = {NODE_SHUFFLE, .type = wanted->lanes[0]->type};
    bool moves = false;
    for (int lane = 0; known && lane < PACK_LANES; lane++) {
        int from = 0;
        while (from < PACK_LANES && known->lanes[from] != wanted->lanes[lane])
            from++;
        if (from == PACK_LANES)
            return NULL;
        shuffle.bits[0] |= (uint64_t)from << 8 * lane;
        moves |= known->lanes[lane] != wanted->lanes[lane];
    }
    if (!known || !moves)
        return known ? known->vector : NULL;
    shuffle.operands = (Nodes){&known->vector, 1};
    return node_new(p->g, shuffle);
}

static bool are_alike(const Packer *p, const Node *first, const Node *n, int lane)
{
    if (n->kind != first->kind || n->type != first->type || n->op != first->op ||
        n->number != first->number)
        return false;
    if (n->kind == NODE_LOAD || n->kind == NODE_STORE)
        return n->index == index_affine(p->g->indices, first->index, 1, lane);
    if (n->kind != NODE_OP || !spell_has_vector_form(n) || !spell_has_vector_form(first))
        return false;
    for (int64_t i = 0; i < n->operands.count; i++)
        if (n->operands.at[i]->type != first->operands.at[i]->type ||
            !fits(p, n->operands.at[i]->type))
            return false;
    /* Only a constant divisor has a vector form. */
    return !type_is(n->type, CLASS_INTEGER) || (n->op != OP_DIVIDE && n->op != OP_REMAINDER) ||
           n->operands.at[1] == first->operands.at[1];
}

/* One node for lanes that are alike, or NULL. */
static const Node *as_one(Packer *p, const Node *const *lanes)
{
    for (int lane = 1; lane < PACK_LANES; lane++)
        if (!are_alike(p, lanes[0], lanes[lane], lane))
            return NULL;
    Node n = *lanes[0];
    const Node *operands[3];
    n.operands = (Nodes){operands, n.kind == NODE_OP ? n.operands.count : 2 * (n.kind == NODE_STORE)};
    for (int64_t i = 0; i < n.operands.count; i++) {
        Pack of_operand = {0};
        for (int lane = 0; lane < PACK_LANES; lane++)
            of_operand.lanes[lane] = lanes[lane]->operands.at[i];
        operands[i] = pack(p, of_operand);
    }
    if (n.index)
        n.index = index_add(p->g->indices, n.index, p->counter, 1);
    return node_new(p->g, n);
}

static const Node *pack(Packer *p, Pack wanted)
{
    const Node *vector = as_shuffle(p, &wanted);
    bool all_same = true;
    for (int lane = 1; lane < PACK_LANES; lane++)
        all_same &= wanted.lanes[lane] == wanted.lanes[0];
    if (vector || all_same)
        return vector ? vector : wanted.lanes[0];
    /* The budget ends a search that meets the same nodes in ever new company. */
    vector = p->budget-- > 0 ? as_one(p, wanted.lanes) : NULL;
    if (!vector)
        vector = node_new(p->g, (Node){NODE_LANES, wanted.lanes[0]->type, .loops = p->counter->loops,
                                       .operands = {wanted.lanes, PACK_LANES}});
    wanted.vector = vector;
    const Pack *kept = COPY_ARRAY(p->g->arena, &wanted, 1);
    for (int lane = 0; lane < PACK_LANES; lane++)
        if (!p->pack[wanted.lanes[lane]->id] && wanted.lanes[lane]->kind != NODE_CONSTANT)
            p->pack[wanted.lanes[lane]->id] = kept;
    return vector;
}

/* How many instructions the effects take. Operands have lower ids than their users. */
static int64_t cost_of(const Graph *g, NodeVec effects)
{
    bool *needed = NEW_ARRAY(g->arena, bool, g->nodes.count);
    FOR_EACH(effect, effects)
        needed[(*effect)->id] = true;
    int64_t cost = 0;
    for (int64_t id = g->nodes.count - 1; id >= 0; id--) {
        const Node *n = g->nodes.at[id];
        for (int64_t i = 0; needed[id] && i < n->operands.count; i++)
            needed[n->operands.at[i]->id] = true;
        if (needed[id] && n->kind != NODE_CONSTANT)
            cost += n->kind == NODE_LANES ? PACK_LANES : 1;
    }
    return cost;
}

/* The stores of each array together, in their order. */
static NodeVec by_array(Arena *arena, NodeVec stores)
{
    NodeVec sorted = {0};
    FOR_EACH(store, stores) {
        VEC_PUSH(arena, &sorted, *store);
        int64_t i = sorted.count - 1;
        for (; i > 0 && (*store)->number < sorted.at[i - 1]->number; i--)
            sorted.at[i] = sorted.at[i - 1];
        sorted.at[i] = *store;
    }
    return sorted;
}

void nest_pack(Nest *nest, int vector_bytes)
{
    Graph *g = &nest->graph;
    FOR_EACH(n, g->nodes)
        if (node_is_loop(*n))
            return;
    Packer p = {g, index_counter(g->indices, 0, 0, PACK_LANES), 32,
                NEW_ARRAY(g->arena, const Pack *, g->nodes.count), g->nodes.count};
    NodeVec stores = by_array(g->arena, nest->effects), packed = {0}, effects = {0};
    FOR_EACH(store, stores)
        if ((*store)->type == TYPE_F64 && vector_bytes >= 8 * PACK_LANES)
            p.bits = 64;
    for (int64_t i = 0; i < stores.count; i++) {
        bool may_pack = i + PACK_LANES <= stores.count && fits(&p, stores.at[i]->type);
        const Node *store = may_pack ? as_one(&p, stores.at + i) : NULL;
        NodeVec *list = store ? &packed : &effects;
        VEC_PUSH(g->arena, list, store ? store : stores.at[i]);
        i += store ? PACK_LANES - 1 : 0;
    }
    VEC_PUSH(g->arena, &effects,
             node_new(g, (Node){NODE_FOR, .number = ITERATE_AT_ONCE, .index = p.counter,
                                .operands = nodes_of(packed)}));
    if (3 * cost_of(g, effects) < 2 * cost_of(g, nest->effects)) {
        nest->effects = effects;
        nest->packed_bits = p.bits;
    }
}
