/* Shardings, and the domains between them. */
#include "ir/tiling.h"
#include "text/syntax.h"

/* The first five are the ShardingKinds. */
static const char *const words[] = {"replicated", "manual",         "unreduced",
                                    "unknown",    "maximal",        "devices",
                                    "device",     "last_tile_dims", "last_tile_dim_replicate",
                                    "shard_as",   "shard_like",     "metadata",
                                    NULL};

enum { DEVICES = SHARDING_TILED, DEVICE, LAST_DIMS, LAST_REPLICATE, AS, LIKE, METADATA };

static const char *const reductions[] = {"sum", "max", "min", NULL};

/* {op_name="a"}, or a list of those. */
static void read_metadata_list(Cursor *c, Sharding *s)
{
    VEC(const Metadata *) list = {0};
    const char *start = cursor_mark(c);
    bool is_list = cursor_eat(c, '{') && cursor_peek(c) == '{';
    c->at = start;
    if (!is_list)
        VEC_PUSH(cursor_arena(c), &list, metadata_read(c));
    else
        FOR_EACH_ITEM(c, '{', '}')
            VEC_PUSH(cursor_arena(c), &list, metadata_read(c));
    s->metadata.at = list.at;
    s->metadata.count = list.count;
}

static void print_metadata_list(Buf *out, const Sharding *s)
{
    bool is_list = s->named || s->metadata.count > 1;
    buf_text(out, s->named ? ", metadata=" : " metadata=");
    buf_text(out, is_list ? "{" : "");
    FOR_EACH(metadata, s->metadata) {
        buf_text(out, metadata == s->metadata.at ? "" : ", ");
        metadata_print(out, *metadata);
    }
    buf_text(out, is_list ? "}" : "");
}

static Ints read_subgroups(Cursor *c)
{
    static const char *const kinds[] = {"replicated", "manual", "unreduced", NULL};
    IntVec list = {0};
    FOR_EACH_ITEM(c, '{', '}')
        VEC_PUSH(cursor_arena(c), &list, cursor_choice(c, kinds));
    return ints_of(list);
}

/* Reads one word of a sharding with its value, and returns the word. */
static int64_t read_part(Cursor *c, Sharding *s)
{
    int64_t word = cursor_choice(c, words);
    if (word == DEVICES || word == DEVICE || word == LAST_DIMS || word == METADATA)
        cursor_expect(c, '=');
    if (word <= DEVICES)
        s->kind = word;
    if (word == DEVICES) {
        s->tiles = devices_read(c, cursor_ints(c, '[', ']'));
    } else if (word == DEVICE) {
        s->device = cursor_int(c);
    } else if (word == LAST_DIMS) {
        s->subgroups = read_subgroups(c);
    } else if (word == AS || word == LIKE) {
        s->group_kind = word == AS ? SHARD_AS : SHARD_LIKE;
        s->group = cursor_int(c);
    } else if (word == METADATA) {
        read_metadata_list(c, s);
    }
    s->last_tile_replicated |= word == LAST_REPLICATE;
    return word;
}

static const char *fault_in(const Sharding *s, unsigned seen)
{
    if (__builtin_popcount(seen & ((1U << DEVICE) - 1)) != 1)
        return "has exactly one of replicated, manual, unreduced, unknown, maximal and devices";
    if ((s->kind == SHARDING_MAXIMAL) != (seen >> DEVICE & 1))
        return "has a device= if it is maximal, and only then";
    if (s->tiles.ids.count == 1)
        return "on a single device is written {maximal device=N}";
    if (s->subgroups.count + s->last_tile_replicated > s->tiles.dims.count ||
        (s->subgroups.count && s->last_tile_replicated))
        return "needs a dimension of devices for each of its last tile dimensions";
    return NULL;
}

static void read_parts(Cursor *c, Sharding *s, const char *start)
{
    unsigned seen = 0;
    if (shape_is_next(c)) /* 2018 wrote the shape of a tile, which follows from the rest. */
        shape_read(c);
    while (!c->failed && !cursor_eat(c, '}'))
        seen |= 1U << read_part(c, s);
    const char *fault = fault_in(s, seen);
    if (fault)
        cursor_fail(c, start, "a sharding %s", fault);
    if (!c->failed && s->kind == SHARDING_TILED)
        tiling_simplify(cursor_arena(c), s);
}

static void read_named_dims(Cursor *c, NamedSharding *named)
{
    VEC(AxisList) dims = {0};
    FOR_EACH_ITEM(c, '[', ']')
        VEC_PUSH(cursor_arena(c), &dims, axes_read(c, &named->mesh));
    named->dims.at = dims.at;
    named->dims.count = dims.count;
}

/* Without dimensions, a sharding that treats the whole mesh alike has a word for that. */
static ShardingKind kind_of_named(const NamedSharding *named)
{
    int64_t axes = named->mesh.names.count;
    if (named->dims.count)
        return SHARDING_TILED;
    if (!named->manual.refs.count && !named->unreduced.refs.count)
        return named->replicated.refs.count ? SHARDING_TILED : SHARDING_REPLICATED;
    if (named->manual.refs.count == axes || named->unreduced.refs.count == axes)
        return named->manual.refs.count ? SHARDING_MANUAL : SHARDING_UNREDUCED;
    return SHARDING_TILED;
}

static void read_named_part(Cursor *c, Sharding *s, NamedSharding *named)
{
    static const char *const parts[] = {"replicated", "manual", "unreduced", "metadata", NULL};
    AxisList *lists[] = {&named->replicated, &named->manual, &named->unreduced};
    if (cursor_peek(c) == '[') {
        read_named_dims(c, named);
        return;
    }
    int64_t part = cursor_choice(c, parts);
    bool has_value = part == COUNT_OF(lists) ? cursor_expect(c, '=') : cursor_eat(c, '=');
    if (part == SHARDING_UNREDUCED) { /* unreduced=max{'x'}, where either half may be missing. */
        if (has_value && is_letter(cursor_peek(c)))
            named->reduction = cursor_choice(c, reductions);
        has_value = cursor_peek(c) == '{';
    }
    if (part == COUNT_OF(lists))
        read_metadata_list(c, s);
    else if (has_value)
        *lists[part] = axes_read(c, &named->mesh);
    else
        s->kind = part;
}

static void read_named(Cursor *c, Sharding *s)
{
    NamedSharding *named = NEW(cursor_arena(c), NamedSharding);
    *s = (Sharding){.kind = SHARDING_TILED, .named = named};
    if (cursor_eat_text(c, "maximal_mesh[device_id=")) {
        s->kind = SHARDING_MAXIMAL;
        s->device = cursor_int(c);
        cursor_expect(c, ']');
    } else {
        named->mesh = mesh_read(c);
    }
    while (cursor_eat(c, ',') || (cursor_peek(c) && *c->at != '}'))
        read_named_part(c, s, named);
    cursor_expect(c, '}');
    if (s->kind == SHARDING_TILED)
        s->kind = kind_of_named(named);
}

static const Sharding *read_leaf(Cursor *c)
{
    Sharding *s = NEW(cursor_arena(c), Sharding);
    const char *start = cursor_mark(c);
    cursor_expect(c, '{');
    const char *first = cursor_mark(c);
    if (strncmp(first, "mesh", strlen("mesh")) == 0 ||
        strncmp(first, "maximal_", strlen("maximal_")) == 0)
        read_named(c, s);
    else
        read_parts(c, s, start);
    return s;
}

static const Sharding *read_any(Cursor *c)
{
    const char *start = cursor_mark(c);
    bool is_tuple = cursor_eat(c, '{') && (cursor_peek(c) == '{' || *c->at == '}');
    c->at = start;
    if (!is_tuple)
        return read_leaf(c);
    VEC(const Sharding *) leaves = {0};
    FOR_EACH_ITEM(c, '{', '}')
        VEC_PUSH(cursor_arena(c), &leaves, read_leaf(c));
    Sharding tuple = {SHARDING_TUPLE, .elements = {leaves.at, leaves.count}};
    return COPY_ARRAY(cursor_arena(c), &tuple, 1);
}

static void print_named_axes(Buf *out, const NamedSharding *named, ShardingKind kind,
                             const AxisList *axes)
{
    if (!axes->refs.count)
        return;
    buf_printf(out, ", %s=%s", words[kind],
               kind == SHARDING_UNREDUCED && named->reduction ? reductions[named->reduction] : "");
    axes_print(out, &named->mesh, axes);
}

static void print_named(Buf *out, const Sharding *s)
{
    const NamedSharding *named = s->named;
    if (s->kind == SHARDING_MAXIMAL) {
        buf_printf(out, "maximal_mesh[device_id=%lld]", (long long)s->device);
        return;
    }
    mesh_print(out, &named->mesh);
    buf_text(out, ", ");
    if (s->kind != SHARDING_TILED) {
        buf_text(out, words[s->kind]);
        if (s->kind == SHARDING_UNREDUCED && named->reduction)
            buf_printf(out, "=%s", reductions[named->reduction]);
        return;
    }
    buf_char(out, '[');
    FOR_EACH(axes, named->dims) {
        buf_text(out, axes == named->dims.at ? "" : ", ");
        axes_print(out, &named->mesh, axes);
    }
    buf_char(out, ']');
    print_named_axes(out, named, SHARDING_REPLICATED, &named->replicated);
    print_named_axes(out, named, SHARDING_UNREDUCED, &named->unreduced);
    print_named_axes(out, named, SHARDING_MANUAL, &named->manual);
}

static void print_parts(Buf *out, const Sharding *s)
{
    buf_text(out, words[s->kind]);
    if (s->kind == SHARDING_MAXIMAL) {
        buf_text(out, " device=");
        buf_int(out, s->device);
    } else if (s->kind == SHARDING_TILED) {
        buf_char(out, '=');
        devices_print(out, &s->tiles);
    }
    buf_text(out, s->last_tile_replicated ? " last_tile_dim_replicate" : "");
    FOR_EACH(kind, s->subgroups) {
        buf_text(out, kind == s->subgroups.at ? " last_tile_dims={" : ", ");
        buf_text(out, words[*kind]);
    }
    buf_text(out, s->subgroups.count ? "}" : "");
    if (s->group_kind != SHARD_ALONE)
        buf_printf(out, " %s %lld", words[s->group_kind == SHARD_AS ? AS : LIKE],
                   (long long)s->group);
}

void sharding_print(Buf *out, const Sharding *s, bool with_metadata)
{
    buf_char(out, '{');
    for (int64_t i = 0; s && i < s->elements.count; i++) {
        print_list_separator(out, i);
        sharding_print(out, s->elements.at[i], with_metadata);
    }
    if (s && s->kind != SHARDING_TUPLE)
        (s->named ? print_named : print_parts)(out, s);
    if (s && s->metadata.count && with_metadata)
        print_metadata_list(out, s);
    buf_char(out, '}');
}

static AttrValue read_sharding(Cursor *c, UNUSED const AttrInfo *info)
{
    return (AttrValue){.sharding = read_any(c)};
}

static void print_sharding(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    sharding_print(out, v.sharding, true);
}

const Syntax syntax_sharding = {read_sharding, print_sharding};

static AttrValue read_domain(Cursor *c, UNUSED const AttrInfo *info)
{
    static const char *const fields[] = {"entry", "exit", "kind", NULL};
    const Sharding *sides[2] = {0};
    FOR_EACH_ITEM(c, '{', '}') {
        int64_t field = cursor_choice(c, fields);
        cursor_expect(c, '=');
        if (field == COUNT_OF(sides)) {
            cursor_expect_text(c, "\"sharding\"");
            continue;
        }
        const Sharding *s = read_any(c);
        sides[field] = s->kind == SHARDING_TUPLE && !s->elements.count ? NULL : s;
    }
    return (AttrValue){.domain = {sides[0], sides[1]}};
}

static void print_domain(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    buf_text(out, "{kind=\"sharding\", entry=");
    sharding_print(out, v.domain.entry, false);
    buf_text(out, ", exit=");
    sharding_print(out, v.domain.exit, false);
    buf_char(out, '}');
}

const Syntax syntax_domain = {read_domain, print_domain};
