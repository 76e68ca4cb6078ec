#include "passes/partition/shardy_syntax.h"

#include "text/syntax.h"

typedef struct {
    Cursor cursor;
    Source source;
    Diags diags;
} Text;

static Cursor *text_open(Text *t, Shardy *s, Str text)
{
    *t = (Text){.source = {"", str_copy(&s->module->arena, text), text.count}};
    cursor_open(&t->cursor, s->module, &t->source, t->source.text, &t->diags);
    return &t->cursor;
}

static bool text_close(Text *t, Shardy *s, Place place)
{
    if (cursor_mark(&t->cursor) != t->cursor.end)
        cursor_expected(&t->cursor, "nothing more");
    bool ok = !t->diags.errors ||
              diag_error(s->diags, place, "in Shardy's annotation: %s", t->diags.list.at->message);
    cursor_close(&t->cursor);
    diags_free(&t->diags);
    return ok;
}

static Str read_symbol(Cursor *c)
{
    return cursor_peek(c) == '"' ? string_read(c) : cursor_word(c, "the name of a mesh");
}

/* HLO has no way to write a name with a quote or a line's end in it. */
static Str read_axis_name(Cursor *c)
{
    Str name = string_read(c);
    char *plain = str_copy(cursor_arena(c), name);
    for (char *at = plain; at < plain + name.count; at++)
        *at = strchr("'\r\n", *at) ? '_' : *at;
    return (Str){plain, name.count};
}

static const Mesh *read_mesh(Cursor *c)
{
    VEC(Str) names = {0};
    IntVec sizes = {0};
    const char *start = cursor_mark(c);
    cursor_expect(c, '<');
    FOR_EACH_ITEM(c, '[', ']') {
        VEC_PUSH(cursor_arena(c), &names, read_axis_name(c));
        cursor_expect(c, '=');
        VEC_PUSH(cursor_arena(c), &sizes, cursor_int(c));
    }
    Mesh mesh = {{names.at, names.count}, {.dims = ints_of(sizes)}};
    if (cursor_eat(c, ',') && cursor_expect_text(c, "device_ids") && cursor_expect(c, '='))
        mesh.devices.ids = cursor_ints(c, '[', ']');
    cursor_expect(c, '>');
    int64_t count = ints_product(mesh.devices.dims), listed = mesh.devices.ids.count;
    if (count < 1 || names.count > MAX_RANK || (listed && listed != count))
        cursor_fail(c, start,
                    "a mesh has at most %d axes, of positive sizes, and an id for each "
                    "device or none",
                    MAX_RANK);
    if (names.count && ints_are_iota(mesh.devices.ids))
        mesh.devices.ids = NO_INTS;
    return COPY_ARRAY(cursor_arena(c), &mesh, 1);
}

void shardy_read_meshes(Shardy *s, Str text, Place place)
{
    Text t;
    Cursor *c = text_open(&t, s, text);
    FOR_EACH_ITEM(c, '{', '}') {
        Str name = read_symbol(c);
        cursor_expect(c, '=');
        cursor_expect_text(c, "#sdy.mesh");
        const Mesh *mesh = read_mesh(c);
        if (c->failed)
            break;
        *map_str_slot(&s->meshes, name) = (void *)mesh;
        if (mesh->names.count &&
            (!s->main || ints_product(mesh->devices.dims) > ints_product(s->main->devices.dims)))
            s->main = mesh;
    }
    text_close(&t, s, place);
}

static AxisList read_axes(Cursor *c, const Mesh *mesh)
{
    return axes_read_named(c, mesh, read_axis_name);
}

const Sharding *sharding_named(Arena *arena, NamedSharding named)
{
    Sharding s = {SHARDING_TILED, .named = COPY_ARRAY(arena, &named, 1)};
    int64_t listed = named.manual.refs.count + named.unreduced.refs.count;
    if (!named.dims.count && !listed && !named.replicated.refs.count)
        s.kind = SHARDING_REPLICATED;
    else if (!named.dims.count && named.manual.refs.count == named.mesh.names.count)
        s.kind = SHARDING_MANUAL;
    return COPY_ARRAY(arena, &s, 1);
}

/* A mesh without axes stands for whichever the module has. */
static const Mesh *read_mesh_reference(Cursor *c, Shardy *s)
{
    static const Mesh empty;
    const char *start = cursor_mark(c);
    const Mesh *mesh = &empty;
    if (cursor_eat_text(c, "mesh")) {
        mesh = read_mesh(c);
    } else if (cursor_expect(c, '@')) {
        Str name = read_symbol(c);
        if (!(mesh = map_str_get(&s->meshes, name)))
            cursor_fail(c, start, "the module has no mesh '%.*s'", STR_ARGS(name));
    }
    if (c->failed)
        return &empty;
    return mesh->names.count || mesh->devices.ids.count || !s->main ? mesh : s->main;
}

static const Sharding *read_sharding(Cursor *c, Shardy *s)
{
    VEC(AxisList) dims = {0};
    cursor_expect(c, '<');
    const Mesh *mesh = read_mesh_reference(c, s);
    cursor_expect(c, ',');
    FOR_EACH_ITEM(c, '[', ']') {
        VEC_PUSH(cursor_arena(c), &dims, read_axes(c, mesh));
        if (cursor_peek(c) == 'p')
            cursor_word(c, "a priority");
    }
    NamedSharding named = {*mesh, .dims = {dims.at, dims.count}};
    while (cursor_eat(c, ',')) {
        static const char *const lists[] = {"replicated", "unreduced", NULL};
        AxisList *list = cursor_choice(c, lists) ? &named.unreduced : &named.replicated;
        cursor_expect(c, '=');
        *list = read_axes(c, mesh);
    }
    cursor_expect(c, '>');
    if (mesh->names.count)
        return sharding_named(cursor_arena(c), named);
    Sharding *plain = NEW(cursor_arena(c), Sharding);
    if (mesh->devices.ids.count)
        *plain = (Sharding){SHARDING_MAXIMAL, .device = mesh->devices.ids.at[0]};
    return plain;
}

ShardingVec shardy_read_shardings(Shardy *s, Str text, Place place)
{
    Text t;
    ShardingVec all = {0};
    Cursor *c = text_open(&t, s, text);
    if (cursor_eat_text(c, "#sdy.sharding_per_value")) {
        cursor_expect(c, '<');
        FOR_EACH_ITEM(c, '[', ']')
            VEC_PUSH(cursor_arena(c), &all, read_sharding(c, s));
        cursor_expect(c, '>');
    } else if (cursor_expect_text(c, "#sdy.sharding")) {
        VEC_PUSH(cursor_arena(c), &all, read_sharding(c, s));
    }
    return text_close(&t, s, place) ? all : (ShardingVec){0};
}

AxisList shardy_read_manual_axes(Shardy *s, const Mesh *mesh, Str text, Place place)
{
    Text t;
    Cursor *c = text_open(&t, s, text);
    cursor_expect_text(c, "#sdy");
    cursor_expect(c, '<');
    cursor_expect_text(c, "manual_axes");
    AxisList axes = read_axes(c, mesh);
    cursor_expect(c, '>');
    return text_close(&t, s, place) ? axes : (AxisList){0};
}
