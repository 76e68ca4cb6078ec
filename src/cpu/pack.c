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

static int lane_of(const Pack *known, const Node *n)
{
    for (int lane = 0; known && lane < PACK_LANES; lane++)
        if (known->lanes[lane] == n)
            return lane;
    return -1;
}

/* The same values picked from one or two earlier packs, if those have them all. */
static const Node *as_shuffle(Packer *p, const Pack *wanted)
{
    const Pack *first = p->pack[wanted->lanes[0]->id], *second = NULL;
    Node shuffle = {NODE_SHUFFLE, .type = wanted->lanes[0]->type};
    if (!first || !memcmp(first->lanes, wanted->lanes, sizeof first->lanes))
        return first ? first->vector : NULL;
    for (int lane = 0; lane < PACK_LANES; lane++) {
        const Node *n = wanted->lanes[lane];
        int from = lane_of(first, n);
        if (from < 0) {
            second = second ? second : p->pack[n->id];
            if (lane_of(second, n) < 0)
                return NULL;
            from = PACK_LANES + lane_of(second, n);
        }
        shuffle.bits[0] |= (uint64_t)from << 8 * lane;
    }
    const Node *sources[] = {first->vector, (second ? second : first)->vector};
    shuffle.operands = (Nodes){sources, 2};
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
    n.operands =
        (Nodes){operands, n.kind == NODE_OP ? n.operands.count : 2 * (n.kind == NODE_STORE)};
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
        vector =
            node_new(p->g, (Node){NODE_LANES, wanted.lanes[0]->type, .loops = p->counter->loops,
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
            cost += n->kind == NODE_LANES                               ? PACK_LANES
                    : n->kind == NODE_OP && op_has(n->op, TRAIT_COSTLY) ? 8
                                                                        : 1;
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

/* Packs the stores in rows of a given length. A row's last pack may overlap the one before. */
static NodeVec pack_rows(Graph *g, NodeVec stores, int64_t row, int bits)
{
    Packer p = {g, index_counter(g->indices, 0, 0, PACK_LANES), bits,
                NEW_ARRAY(g->arena, const Pack *, g->nodes.count), g->nodes.count};
    NodeVec packed = {0}, effects = {0};
    for (int64_t i = 0; i < stores.count;) {
        int64_t column = stores.at[i]->index->constant % row;
        int64_t first = i - max64(column + PACK_LANES - row, 0);
        bool may_pack =
            first >= 0 && first + PACK_LANES <= stores.count && fits(&p, stores.at[i]->type);
        const Node *store = may_pack ? as_one(&p, stores.at + first) : NULL;
        NodeVec *list = store ? &packed : &effects;
        VEC_PUSH(g->arena, list, store ? store : stores.at[i]);
        i = store ? first + PACK_LANES : i + 1;
    }
    VEC_PUSH(g->arena, &effects,
             node_new(g, (Node){NODE_FOR, .number = ITERATE_AT_ONCE, .index = p.counter,
                                .operands = nodes_of(packed)}));
    return effects;
}

void nest_pack(Nest *nest, int vector_bytes)
{
    Graph *g = &nest->graph;
    FOR_EACH(n, g->nodes)
        if (node_is_loop(*n))
            return;
    NodeVec stores = by_array(g->arena, nest->effects);
    int bits = 32;
    FOR_EACH(store, stores)
        if ((*store)->type == TYPE_F64 && vector_bytes >= 8 * PACK_LANES)
            bits = 64;
    int64_t least = cost_of(g, nest->effects) * 2 / 3;
    for (int64_t row = PACK_LANES; row < 2 * PACK_LANES && row <= stores.count; row++) {
        NodeVec effects = pack_rows(g, stores, row, bits);
        if (cost_of(g, effects) < least) {
            least = cost_of(g, effects);
            nest->effects = effects;
            nest->packed_bits = bits;
        }
    }
}
