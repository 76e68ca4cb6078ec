#include "passes/partition/notes.h"

#include "text/reader.h"
#include "text/syntax.h"

Pairs pairs_with(Arena *arena, Pairs pairs, const char *key, Str value)
{
    VEC(Pair) all = {0};
    FOR_EACH(pair, pairs)
        if (str_compare(pair->key, str_of(key)) < 0)
            VEC_PUSH(arena, &all, *pair);
    if (value.at)
        VEC_PUSH(arena, &all, {str_of(key), value});
    FOR_EACH(pair, pairs)
        if (str_compare(pair->key, str_of(key)) > 0)
            VEC_PUSH(arena, &all, *pair);
    return (Pairs){all.at, all.count};
}

void module_set_note(Module *m, const char *key, Str value)
{
    Pairs pairs = pairs_with(&m->arena, module_attr(m, ATTR_FRONTEND_ATTRIBUTES).pairs, key, value);
    module_set_attr(m, ATTR_FRONTEND_ATTRIBUTES, (AttrValue){.pairs = pairs});
}

Str module_note(const Module *m, const char *key)
{
    return pairs_get(module_attr(m, ATTR_FRONTEND_ATTRIBUTES).pairs, key);
}

Str instr_note(const Instr *in, const char *key)
{
    return pairs_get(attr(in, ATTR_FRONTEND_ATTRIBUTES).pairs, key);
}

const Sharding *module_noted_sharding(const Module *m, const char *key, Module *owner)
{
    Str text = module_note(m, key);
    Diags ignored = {0};
    AttrValue value;
    bool ok = text.at && attr_parse(owner, ATTR_SHARDING, text, &value, &ignored);
    diags_free(&ignored);
    return ok ? value.sharding : NULL;
}

void module_note_sharding(Module *m, const char *key, const Sharding *s)
{
    Buf text = {0};
    sharding_print(&text, s, false);
    module_set_note(m, key, str_of(buf_finish(&text, &m->arena)));
}

void module_note_mesh(Module *m, Mesh mesh)
{
    module_note_sharding(m, MESH_NOTE, &(Sharding){.named = &(NamedSharding){.mesh = mesh}});
}

typedef void ShardingVisitor(const Sharding *leaf, void *context);

static void visit_shardings(const Module *m, ShardingVisitor *visit, void *context)
{
    FOR_EACH_COMPUTATION(c, m) {
        FOR_EACH_INSTR(in, c) {
            const Sharding *s = attr(in, ATTR_SHARDING).sharding;
            if (s && s->kind != SHARDING_TUPLE)
                visit(s, context);
            for (int64_t i = 0; s && i < s->elements.count; i++)
                visit(s->elements.at[i], context);
        }
    }
}

typedef struct {
    int64_t tiled, placed; /* Devices of the first tiled sharding, and of all maximal ones. */
} Counts;

static void count_devices(const Sharding *s, void *context)
{
    Counts *counts = context;
    if (s->kind == SHARDING_MAXIMAL)
        counts->placed = max64(counts->placed, min64(s->device, INT32_MAX) + 1);
    else if (counts->tiled <= 1)
        counts->tiled = ints_product(s->named ? s->named->mesh.devices.dims : s->tiles.dims);
}

int64_t module_partition_count(const Module *m)
{
    Counts counts = {module_attr(m, ATTR_NUM_PARTITIONS).number, 1};
    if (counts.tiled <= 1)
        visit_shardings(m, count_devices, &counts);
    return counts.tiled > 1 ? counts.tiled : counts.placed;
}

typedef struct {
    Arena *arena;
    int64_t devices;
    const Mesh *named;
    IntVec strides; /* Where the axes end. Of any two, one divides the other. */
} Implied;

static void add_stride(Implied *mesh, int64_t stride)
{
    FOR_EACH(other, mesh->strides)
        if (*other == stride || max64(*other, stride) % min64(*other, stride))
            return;
    if (stride < mesh->devices && mesh->devices % stride == 0)
        VEC_PUSH(mesh->arena, &mesh->strides, stride);
}

static void imply_mesh(const Sharding *s, void *context)
{
    Implied *mesh = context;
    if (!mesh->named && s->named && ints_product(s->named->mesh.devices.dims) == mesh->devices)
        mesh->named = &s->named->mesh;
    Ints dims = s->tiles.iota_dims.count > 1 ? s->tiles.iota_dims : s->tiles.dims;
    for (int64_t i = dims.count - 1, stride = 1; i >= 0; i--)
        add_stride(mesh, stride *= dims.at[i]);
}

static Mesh implied_mesh(Module *m)
{
    Implied implied = {&m->arena, .devices = module_partition_count(m)};
    add_stride(&implied, 1);
    visit_shardings(m, imply_mesh, &implied);
    if (implied.named)
        return *implied.named;
    Ints strides = ints_sorted(&m->arena, ints_of(implied.strides));
    Str *names = NEW_ARRAY(&m->arena, Str, strides.count);
    int64_t *sizes = NEW_ARRAY(&m->arena, int64_t, strides.count), above = implied.devices;
    for (int i = 0; i < strides.count; i++) {
        names[i] = str_of(arena_printf(&m->arena, "axis%d", i));
        sizes[i] = above / strides.at[strides.count - 1 - i];
        above /= sizes[i];
    }
    return (Mesh){{names, strides.count}, {.dims = {sizes, strides.count}}};
}

const Mesh *module_choose_mesh(Module *m)
{
    const Sharding *noted = module_noted_sharding(m, MESH_NOTE, m);
    if (noted && noted->named)
        return &noted->named->mesh;
    Mesh mesh = implied_mesh(m);
    module_note_mesh(m, mesh);
    return COPY_ARRAY(&m->arena, &mesh, 1);
}
