/* Equality and hashing of attribute values. A value is one run of plain bytes, or is flattened to
 * one by its kind, so that both are defined once. */
#include "ir/attr.h"

static void put_word(Buf *key, int64_t word)
{
    buf_bytes(key, &word, sizeof word);
}

#define PUT_LIST(key, list)                                                                        \
    (put_word(key, (list).count), buf_bytes(key, (list).at, (list).count * sizeof *(list).at))

static void put_lists(Buf *key, AttrValue v)
{
    put_word(key, v.lists.count);
    FOR_EACH(list, v.lists)
        PUT_LIST(key, *list);
}

static void put_shape(Buf *key, AttrValue v)
{
    if (v.shape)
        shape_print(key, v.shape, true);
}

static void put_signature(Buf *key, AttrValue v)
{
    put_shape(key, (AttrValue){.shape = v.signature.parameters});
    put_shape(key, (AttrValue){.shape = v.signature.result});
}

static void put_devices(Buf *key, const Devices *devices)
{
    PUT_LIST(key, devices->dims);
    PUT_LIST(key, devices->ids);
    PUT_LIST(key, devices->iota_dims);
    PUT_LIST(key, devices->iota_order);
}

static void put_mesh(Buf *key, const Mesh *mesh)
{
    put_devices(key, &mesh->devices);
    FOR_EACH(name, mesh->names)
        PUT_LIST(key, *name);
}

static void put_axes(Buf *key, const AxisList *axes)
{
    PUT_LIST(key, axes->refs);
    put_word(key, axes->open);
}

static void put_named_sharding(Buf *key, const NamedSharding *named)
{
    put_mesh(key, &named->mesh);
    put_axes(key, &named->replicated);
    put_axes(key, &named->unreduced);
    put_axes(key, &named->manual);
    PUT_LIST(key, INTS(named->reduction, named->dims.count));
    FOR_EACH(axes, named->dims)
        put_axes(key, axes);
}

/* A sharding's metadata is no part of it. */
static void put_sharding(Buf *key, AttrValue v)
{
    const Sharding *s = v.sharding;
    put_word(key, s ? (int64_t)s->kind : -1);
    if (!s)
        return;
    PUT_LIST(key, INTS(s->device, s->last_tile_replicated, s->group_kind, s->group,
                       s->elements.count, s->named != NULL));
    PUT_LIST(key, s->subgroups);
    put_devices(key, &s->tiles);
    if (s->named)
        put_named_sharding(key, s->named);
    FOR_EACH(element, s->elements)
        put_sharding(key, (AttrValue){.sharding = *element});
}

static void put_domain(Buf *key, AttrValue v)
{
    put_sharding(key, (AttrValue){.sharding = v.domain.entry});
    put_sharding(key, (AttrValue){.sharding = v.domain.exit});
}

static void put_groups(Buf *key, AttrValue v)
{
    if (replica_groups_count(v.groups) == 0)
        return;
    put_lists(key, (AttrValue){.lists = v.groups->listed});
    put_devices(key, &v.groups->iota);
    put_mesh(key, &v.groups->mesh);
    put_axes(key, &v.groups->axes);
}

static void put_aliases(Buf *key, AttrValue v)
{
    FOR_EACH(alias, v.aliases) {
        PUT_LIST(key, alias->output);
        PUT_LIST(key, alias->index);
        PUT_LIST(key, INTS(alias->operand, alias->must));
    }
}

static void put_pairs(Buf *key, AttrValue v)
{
    FOR_EACH(pair, v.pairs) {
        PUT_LIST(key, pair->key);
        PUT_LIST(key, pair->value);
    }
}

static void put_metadata(Buf *key, AttrValue v)
{
    const Metadata *m = v.metadata;
    if (!m)
        return;
    Str texts[] = {m->op_type,         m->op_name, m->source_file, m->deduplicated_name,
                   m->scheduling_name, m->payload, m->unknown};
    for (int i = 0; i < COUNT_OF(texts); i++)
        PUT_LIST(key, texts[i]);
    PUT_LIST(key, m->profile_type);
    PUT_LIST(key, INTS(m->source_line, m->source_end_line, m->source_column, m->source_end_column,
                       m->stack_frame_id));
}

static void put_statistics(Buf *key, AttrValue v)
{
    if (!v.statistics)
        return;
    put_word(key, v.statistics->visualizing_index);
    FOR_EACH(statistic, v.statistics->values) {
        PUT_LIST(key, statistic->name);
        buf_bytes(key, &statistic->value, sizeof statistic->value);
    }
}

static void put_origin(Buf *key, AttrValue v)
{
    if (!v.origin)
        return;
    PUT_LIST(key, INTS(v.origin->kind, v.origin->elements.count));
    PUT_LIST(key, v.origin->instruction);
    PUT_LIST(key, v.origin->index);
    FOR_EACH(element, v.origin->elements)
        put_origin(key, (AttrValue){.origin = element});
}

static void put_recoveries(Buf *key, AttrValue v)
{
    FOR_EACH(recovery, v.recoveries) {
        put_origin(key, (AttrValue){.origin = &recovery->lost});
        put_origin(key, (AttrValue){.origin = &recovery->replacement});
        PUT_LIST(key, recovery->module);
    }
}

static void put_watches(Buf *key, AttrValue v)
{
    FOR_EACH(watch, v.watches) {
        put_origin(key, (AttrValue){.origin = &watch->array});
        PUT_LIST(key, INTS(watch->log_mode, watch->callback_id, watch->partitioned, watch->op_id));
    }
}

/* A kind that is not listed is one word. */
static const struct {
    size_t item_size;   /* A list of plain items, */
    size_t record_size; /* or a pointer to one, */
    void (*flatten)(Buf *key, AttrValue v);
} storage[KIND_COUNT] = {
    [KIND_STRING] = {.item_size = 1},
    [KIND_CONFIG] = {.item_size = 1},
    [KIND_VERBATIM] = {.item_size = 1},
    [KIND_INTS] = {.item_size = sizeof(int64_t)},
    [KIND_BOOLS] = {.item_size = sizeof(int64_t)},
    [KIND_ENUMS] = {.item_size = sizeof(int64_t)},
    [KIND_WINDOW] = {.item_size = sizeof(WindowDim)},
    [KIND_PADDING] = {.item_size = sizeof(PadDim)},
    [KIND_SLICE] = {.item_size = sizeof(SliceDim)},
    [KIND_COMPUTATIONS] = {.item_size = sizeof(Computation *)},
    [KIND_DIM_LABELS] = {.record_size = sizeof(DimLabels)},
    [KIND_ACCURACY] = {.record_size = sizeof(Accuracy)},
    [KIND_SPARSITY] = {.record_size = sizeof(Sparsity)},
    [KIND_INT_LISTS] = {.flatten = put_lists},
    [KIND_SHAPE] = {.flatten = put_shape},
    [KIND_SHAPES] = {.flatten = put_shape},
    [KIND_SIGNATURE] = {.flatten = put_signature},
    [KIND_SHARDING] = {.flatten = put_sharding},
    [KIND_DOMAIN] = {.flatten = put_domain},
    [KIND_REPLICA_GROUPS] = {.flatten = put_groups},
    [KIND_OUTPUT_ALIASES] = {.flatten = put_aliases},
    [KIND_INPUT_ALIASES] = {.flatten = put_aliases},
    [KIND_DONORS] = {.flatten = put_aliases},
    [KIND_PAIRS] = {.flatten = put_pairs},
    [KIND_METADATA] = {.flatten = put_metadata},
    [KIND_STATISTICS] = {.flatten = put_statistics},
    [KIND_ORIGIN] = {.flatten = put_origin},
    [KIND_RECOVERIES] = {.flatten = put_recoveries},
    [KIND_WATCHES] = {.flatten = put_watches},
};

static Str bytes_of(AttrKind kind, const AttrValue *v, Buf *scratch)
{
    if (storage[kind].flatten) {
        storage[kind].flatten(scratch, *v);
        return (Str){scratch->at, scratch->count};
    }
    if (storage[kind].item_size)
        return (Str){v->array.at, v->array.count * (int64_t)storage[kind].item_size};
    if (storage[kind].record_size)
        return (Str){v->record, v->record ? (int64_t)storage[kind].record_size : 0};
    return (Str){(const char *)&v->number, sizeof v->number};
}

bool attr_equal(AttrId id, AttrValue a, AttrValue b)
{
    AttrKind kind = attr_table[id].kind;
    if (kind == KIND_LITERAL)
        return a.literal && b.literal ? literal_equal(a.literal, b.literal)
                                      : a.literal == b.literal;
    if (a.array.at == b.array.at && a.array.count == b.array.count)
        return true;
    Buf x = {0}, y = {0};
    bool equal = str_equal(bytes_of(kind, &a, &x), bytes_of(kind, &b, &y));
    buf_free(&x);
    buf_free(&y);
    return equal;
}

uint64_t attr_hash(AttrId id, AttrValue value)
{
    AttrKind kind = attr_table[id].kind;
    if (kind == KIND_LITERAL)
        return value.literal ? literal_hash(value.literal) : 0;
    if (kind == KIND_COMPUTATION || kind == KIND_COMPUTATIONS)
        return id;
    Buf scratch = {0};
    Str bytes = bytes_of(kind, &value, &scratch);
    uint64_t hash = hash_bytes(id, bytes.at, bytes.count);
    buf_free(&scratch);
    return hash;
}
