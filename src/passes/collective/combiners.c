/* Fewer collectives for the same data: independent ones that are alike become one with several
 * operands, and a repeated all-gather goes. */
#include "passes/batches.h"
#include "passes/collective/collective.h"

static bool can_share(const void *item, const void *key)
{
    return collectives_alike(item, key);
}

static bool can_share_in_one_type(const void *item, const void *key)
{
    const Instr *a = item, *b = key;
    return a->shape->type == b->shape->type && collectives_alike(a, b);
}

static uint64_t kind_hash(const Instr *in)
{
    return attr_present(in, ATTR_REPLICA_GROUPS)
               ? attr_hash(ATTR_REPLICA_GROUPS, attr(in, ATTR_REPLICA_GROUPS))
               : 0;
}

/* Each result takes over the metadata and the marks of the collective that it stands for. */
static bool combine(PassContext *cx, Instrs members)
{
    if (members.count < 2)
        return false;
    Instr **operands = NEW_ARRAY(cx->scratch, Instr *, members.count);
    const Shape **results = NEW_ARRAY(cx->scratch, const Shape *, members.count);
    for (int64_t i = 0; i < members.count; i++) {
        operands[i] = members.at[i]->operands[0];
        results[i] = members.at[i]->shape;
    }
    const Instr *first = members.at[0];
    Builder b = builder_before(members.at[0], cx->scratch);
    const Shape *shape = shape_tuple(cx->module->shapes, (ShapeList){results, members.count});
    Instr *all = build_like(&b, first, shape, (Instrs){operands, members.count});
    if (!all)
        return pass_replace_built(cx, &b, members.at[0], NULL);
    if (attr_present(first, ATTR_SHARDING))
        attr_set(all, ATTR_SHARDING, attr(first, ATTR_SHARDING));
    for (int64_t i = 0; i < members.count; i++) {
        b = builder_before(members.at[i], cx->scratch);
        expand_replace(cx, &b, members.at[i], build_get_tuple_element(&b, all, i));
    }
    return true;
}

/* Combines each longest run of the batch that is within the limits. */
static bool combine_batch(PassContext *cx, Instrs batch)
{
    bool changed = false;
    for (int64_t start = 0, end = 0; start < batch.count; start = end) {
        int64_t room = pass_option(cx, "max-bytes") - shape_bytes(batch.at[end++]->shape);
        while (end < batch.count && end - start < pass_option(cx, "max-count") &&
               (room -= shape_bytes(batch.at[end]->shape)) >= 0)
            end++;
        changed |= combine(cx, (Instrs){batch.at + start, end - start});
    }
    return changed;
}

static bool combine_each(PassContext *cx, Computation *c, Opcode op, MapMatches *are_alike)
{
    if (cx->has_peers || module_is_scheduled(cx->module))
        return false;
    Map firsts = {.arena = cx->scratch};
    Instr **kinds = NEW_ARRAY(cx->scratch, Instr *, c->id_limit);
    FOR_EACH_INSTR(in, c) {
        if (!collective_is_free(in, op) || (!in->use_count && pass_is_removable(cx, in)) ||
            shape_bytes(in->shape) > pass_option(cx, "max-bytes"))
            continue;
        void **slot = map_slot(&firsts, kind_hash(in), are_alike, in);
        kinds[in->id] = *slot = *slot ? *slot : in;
    }
    Batches batches = find_batches(cx->scratch, c, kinds);
    bool changed = false;
    FOR_EACH(batch, batches)
        changed |= combine_batch(cx, *batch);
    return changed;
}

bool pass_all_reduce_combiner(PassContext *cx, Computation *c)
{
    return combine_each(cx, c, OP_ALL_REDUCE, can_share);
}

bool pass_all_gather_combiner(PassContext *cx, Computation *c)
{
    bool mixes = pass_option(cx, "different-types");
    return combine_each(cx, c, OP_ALL_GATHER, mixes ? can_share : can_share_in_one_type);
}

/* An array, or one element of a tuple. */
typedef struct {
    const Instr *value;
    int64_t index; /* -1 for the whole. */
} Part;

/* Where an operand comes from, behind a few barriers and tuples. */
static Part source_of(const Instr *x)
{
    for (int64_t index = -1, steps = 16;; steps--) {
        bool unpacks = x->op == OP_GET_TUPLE_ELEMENT && index < 0;
        bool packs = x->op == OP_TUPLE && index >= 0;
        if (!steps || (!unpacks && !packs && x->op != OP_OPT_BARRIER))
            return (Part){x, index};
        int64_t operand = packs ? index : 0;
        index = unpacks ? attr_int(x, ATTR_INDEX) : packs ? -1 : index;
        x = x->operands[operand];
    }
}

static bool gathers_the_same(const void *item, const void *key)
{
    const Instr *earlier = item, *in = key;
    Part a = source_of(earlier->operands[0]), b = source_of(in->operands[0]);
    return a.value == b.value && a.index == b.index && collectives_alike(earlier, in) &&
           pass_can_replace(in, earlier);
}

bool pass_all_gather_cse(PassContext *cx, Computation *c)
{
    Map earlier = {.arena = cx->scratch};
    bool changed = false;
    FOR_EACH_INSTR(in, c) {
        if (cx->has_peers || !collective_is_free(in, OP_ALL_GATHER))
            continue;
        Part source = source_of(in->operands[0]);
        uint64_t hash = hash_word(hash_word(kind_hash(in), source.value->id), source.index);
        void **slot = map_slot(&earlier, hash, gathers_the_same, in);
        changed |= *slot != NULL;
        if (*slot)
            pass_replace(cx, in, *slot);
        else
            *slot = in;
    }
    return changed;
}
