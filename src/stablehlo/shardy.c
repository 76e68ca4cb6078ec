/* Shardy's operations, in the form that XLA carries them through HLO: custom calls and frontend
 * attributes named xla.sdy.*, which hold Shardy's attributes as text. */
#include "stablehlo/translator.h"

#include "ir/tiling.h"
#include "stablehlo/parser.h"

enum { MAX_DEVICES = 1 << 24 };

Str shardy_body(Str text, char open, char close)
{
    const char *first = memchr(text.at, open, text.count),
               *last = memrchr(text.at, close, text.count);
    return first && last > first ? (Str){first, last + 1 - first} : STR("");
}

int64_t mesh_axis_named(const Mesh *mesh, Str name)
{
    for (int64_t i = 0; i < mesh->names.count; i++)
        if (str_equal(mesh->names.at[i], name))
            return i;
    return -1;
}

typedef struct {
    Translator *t;
    Source source;
    Diags diags;
    Parser parser;
} Reading;

static Cursor *reading_begin(Reading *r, Translator *t, Str text)
{
    *r = (Reading){t, {"", str_copy(t->arena, text), text.count}, .parser.tree = t->tree};
    cursor_open(&r->parser.text, t->module, &r->source, r->source.text, &r->diags);
    return &r->parser.text;
}

static bool reading_end(Reading *r)
{
    if (r->diags.errors)
        FAIL(r->t, "in %.200s: %s", r->source.text, r->diags.list.at[0].message);
    cursor_close(&r->parser.text);
    diags_free(&r->diags);
    return !failed(r->t);
}

/* <["x"=2, "y"=4], device_ids=[...]> */
static const Mesh *read_mesh(Reading *r)
{
    Cursor *c = &r->parser.text;
    Arena *arena = cursor_arena(c);
    VEC(Str) names = {0};
    IntVec sizes = {0};
    cursor_expect(c, '<');
    FOR_EACH_ITEM(c, '[', ']') {
        VEC_PUSH(arena, &names, lasting(r->t, read_quoted(&r->parser)));
        cursor_expect(c, '=');
        VEC_PUSH(arena, &sizes, cursor_int(c));
    }
    Mesh mesh = {{names.at, names.count}, {.dims = ints_of(sizes)}};
    if (cursor_eat(c, ',') && cursor_expect_text(c, "device_ids") && cursor_expect(c, '='))
        mesh.devices.ids = cursor_ints(c, '[', ']');
    cursor_expect(c, '>');
    int64_t count = ints_product(mesh.devices.dims);
    if (count < 1 || count > MAX_DEVICES || sizes.count > MAX_RANK / 2 ||
        (mesh.devices.ids.count && mesh.devices.ids.count != count))
        cursor_fail(c, c->at, "this is no possible arrangement of devices");
    return COPY_ARRAY(arena, &mesh, 1);
}

const Mesh *shardy_mesh(Translator *t, Str text)
{
    Reading r;
    reading_begin(&r, t, shardy_body(text, '<', '>'));
    const Mesh *mesh = read_mesh(&r);
    return reading_end(&r) ? mesh : NULL;
}

/* A run of the devices' numbers: `size` values that lie `stride` apart. */
typedef struct {
    int64_t stride, size;
} Factor;
typedef VEC(Factor) Factors;

/* {"x", "y":(1)2, ?}. Returns the product of their sizes. */
static int64_t read_axes(Reading *r, const Mesh *mesh, Factors *factors)
{
    Cursor *c = &r->parser.text;
    Ints sizes = mesh->devices.dims;
    int64_t product = 1;
    FOR_EACH_ITEM(c, '{', '}') {
        if (cursor_eat(c, '?'))
            continue;
        int64_t axis = mesh_axis_named(mesh, read_quoted(&r->parser)), before = 1;
        int64_t whole = axis < 0 ? 0 : sizes.at[axis], size = whole;
        if (cursor_eat(c, ':') && cursor_expect(c, '(')) {
            before = cursor_int(c);
            size = cursor_expect(c, ')') ? cursor_int(c) : 0;
        }
        if (before < 1 || size < 1 || whole % before || whole / before % size ||
            size > MAX_DEVICES / product) {
            cursor_fail(c, c->at, "an axis is not one of the mesh's");
            break;
        }
        int64_t after = ints_product((Ints){sizes.at + axis + 1, sizes.count - axis - 1});
        if (size > 1)
            VEC_PUSH(r->t->arena, factors, {after * (whole / before / size), size});
        product *= size;
    }
    return product;
}

/* The devices, with the factors in the order given and then those that are left, from the widest
 * stride down. False if two factors overlap. */
static bool arrange(Arena *arena, const Mesh *mesh, Factors factors, Devices *devices)
{
    IntVec dims = {0}, rest = {0};
    int64_t *places = NEW_ARRAY(arena, int64_t, factors.count), placed = 0;
    for (int64_t span = ints_product(mesh->devices.dims); span > 1; span /= VEC_LAST(&dims)) {
        int64_t next = -1, extent = 1;
        for (int64_t i = 0; i < factors.count; i++)
            if (factors.at[i].stride < span && factors.at[i].stride * factors.at[i].size > extent)
                extent = factors.at[next = i].stride * factors.at[i].size;
        if (span % extent)
            return false;
        if (extent == span)
            places[next] = dims.count, placed++;
        else
            VEC_PUSH(arena, &rest, dims.count);
        VEC_PUSH(arena, &dims, extent == span ? factors.at[next].size : span / extent);
    }
    devices->iota_dims = ints_of(dims);
    devices->iota_order = ints_concat(arena, (Ints){places, factors.count}, ints_of(rest));
    return placed == factors.count;
}

static Devices in_mesh_order(Translator *t, const Mesh *mesh, Devices devices)
{
    Ints listed = mesh->devices.ids;
    if (!listed.count || !spend(t, listed.count))
        return devices_simplify(&t->module->arena, devices);
    int64_t *ids = NEW_ARRAY(&t->module->arena, int64_t, listed.count);
    for (int64_t i = 0; i < listed.count; i++)
        ids[i] = listed.at[devices_at(&devices, i)];
    return (Devices){.dims = devices.dims, .ids = {ids, listed.count}};
}

/* <@mesh, [{"x"}, {}], ...>, as tiles. What follows the dimensions does not change those. */
static const Sharding *read_sharding(Reading *r)
{
    Cursor *c = &r->parser.text;
    Arena *arena = cursor_arena(c);
    const char *start = cursor_mark(c), *end = start + read_bracketed(&r->parser).count;
    c->at = start + !c->failed;
    const Mesh *mesh = cursor_eat_text(c, "mesh")
                           ? read_mesh(r)
                           : map_str_get(&r->t->meshes, read_bare_term(&r->parser)->text);
    if (!mesh)
        cursor_fail(c, start, "it names no mesh of this module");
    IntVec dims = {0};
    Factors factors = {0};
    if (cursor_expect(c, ','))
        FOR_EACH_ITEM(c, '[', ']') {
            VEC_PUSH(arena, &dims, read_axes(r, mesh, &factors));
            if (cursor_eat(c, 'p'))
                cursor_int(c);
        }
    c->at = end;
    Sharding *s = NEW(arena, Sharding);
    if (c->failed || !factors.count) {
        if (!c->failed && !mesh->names.count && mesh->devices.ids.count)
            *s = (Sharding){SHARDING_MAXIMAL, .device = mesh->devices.ids.at[0]};
        return s;
    }
    if (dims.count >= MAX_RANK || factors.count > MAX_RANK ||
        !arrange(arena, mesh, factors, &s->tiles)) {
        cursor_fail(c, start, "it uses an axis twice");
        return s;
    }
    int64_t copies = ints_product(mesh->devices.dims) / ints_product(ints_of(dims));
    if (copies > 1)
        VEC_PUSH(arena, &dims, copies);
    s->tiles.dims = ints_of(dims);
    *s = (Sharding){SHARDING_TILED, .tiles = in_mesh_order(r->t, mesh, s->tiles),
                    .last_tile_replicated = copies > 1};
    tiling_simplify(arena, s);
    return s;
}

const Sharding *shardy_sharding(Translator *t, Str text)
{
    Reading r;
    Cursor *c = reading_begin(&r, t, text);
    VEC(const Sharding *) all = {0};
    if (cursor_peek(c) == '[')
        FOR_EACH_ITEM(c, '[', ']')
            VEC_PUSH(cursor_arena(c), &all, read_sharding(&r));
    else
        VEC_PUSH(cursor_arena(c), &all, read_sharding(&r));
    Sharding tuple = {SHARDING_TUPLE, .elements = {all.at, all.count}};
    if (!reading_end(&r) || !all.count)
        return NULL;
    return all.count == 1 ? all.at[0] : COPY_ARRAY(&t->module->arena, &tuple, 1);
}

static Instr *emit_marker(Translator *t, const char *target, const Shape *shape, Instrs operands,
                          bool has_effect)
{
    return build(&t->b, OP_CUSTOM_CALL, shape, operands,
                 ATTRS(WITH(CUSTOM_CALL_TARGET, .text = str_of(target)),
                       WITH(HAS_SIDE_EFFECT, .number = has_effect)));
}

static void set_wrapped(Translator *t, Instr *in, const char *key, const char *format, Str body)
{
    if (spend(t, body.count))
        frontend_set(t, in, key, str_of(arena_printf(t->arena, format, str_copy(t->arena, body))));
}

static Str body_of(Translator *t, const Operation *op, const char *name, char open, char close)
{
    return shardy_body(entry_term(t, FIELD_OF(op, name), TERM_VERBATIM)->text, open, close);
}

Instr *shardy_result(Translator *t, Instr *result, Str sharding)
{
    Instr *in =
        emit_marker(t, "xla.sdy.FuncResultSharding", result->shape->plain, INSTRS(result), true);
    set_wrapped(t, in, "xla.sdy.sharding", "#sdy.sharding_per_value<[%s]>",
                shardy_body(sharding, '<', '>'));
    return in;
}

Instr *translate_constraint(Translator *t, Operation *op)
{
    Str sharding = body_of(t, op, "sharding", '<', '>');
    bool is_unreduced = memmem(sharding.at, sharding.count, "unreduced=", strlen("unreduced="));
    Instr *in =
        emit_marker(t, "Sharding", op->operands.at[0]->shape, operands_of(t, op), is_unreduced);
    set_wrapped(t, in, "xla.sdy.sharding", "#sdy.sharding_per_value<[%s]>", sharding);
    annotate(t, in, &(Annotations){.sharding = shardy_sharding(t, sharding)});
    return in;
}

Instr *translate_group(Translator *t, Operation *op)
{
    Instr *in =
        emit_marker(t, "xla.sdy.ShardingGroup", declared_shape(t, op), operands_of(t, op), true);
    frontend_set(t, in, "xla.sdy.sharding_group_id", entry_text(t, FIELD_OF(op, "group_id")));
    return in;
}

Instr *translate_direction(Translator *t, Operation *op)
{
    static const char *const directions[] = {"NONE", "FORWARD", "BACKWARD", "BOTH"};
    const Term *given = operation_get(op, "allowed_direction");
    int64_t direction = given->kind == TERM_INT ? given->number : 0;
    for (int i = 0; i < COUNT_OF(directions); i++)
        direction = str_is(given->text, directions[i]) ? i : direction;
    Instr *in = emit_marker(t, "xla.sdy.PropagationBarrier", op->operands.at[0]->shape,
                            operands_of(t, op), true);
    frontend_set(t, in, "xla.sdy.allowed_direction",
                 str_of(arena_printf(t->arena, "%d : i32", (int)direction)));
    return in;
}

static Instrs unpacked(Translator *t, Instr *packed, int64_t count)
{
    InstrVec parts = {0};
    for (int64_t i = 0; i < count; i++) {
        VEC_PUSH(t->arena, &parts, count == 1 ? packed : build_get_tuple_element(&t->b, packed, i));
        if (!failed(t) && packed->op == OP_CALL)
            attr_set(parts.at[i], ATTR_FRONTEND_ATTRIBUTES, attr(packed, ATTR_FRONTEND_ATTRIBUTES));
    }
    return instrs_of(parts);
}

/* Marks where whole arrays become one device's parts, or the reverse. */
static Instr *emit_border(Translator *t, const Operation *op, bool is_entry, const Shape *shape,
                          Instrs values)
{
    Instr *in =
        emit_marker(t, is_entry ? "xla.sdy.GlobalToLocalShape" : "xla.sdy.LocalToGlobalShape",
                    shape, values, true);
    set_wrapped(t, in, is_entry ? "xla.sdy.in_shardings" : "xla.sdy.out_shardings",
                "#sdy.sharding_per_value<%s>",
                body_of(t, op, is_entry ? "in_shardings" : "out_shardings", '[', ']'));
    set_wrapped(t, in, "xla.sdy.manual_axes", "#sdy<manual_axes%s>",
                body_of(t, op, "manual_axes", '{', '}'));
    return in;
}

Instr *translate_manual(Translator *t, Operation *op)
{
    const Region *region = op->regions.at[0];
    Computation *body = region_computation(t, op, region);
    if (!body)
        return NULL;
    if (region->arguments.count != op->operands.count ||
        region->last->operands.count != op->result_count)
        return FAIL(
            t, "its region must take one value for each operand, and return one for each result");
    body->name = "xla.sdy.manual_computation_body";
    const Shape *local = computation_signature(body).parameters;
    Instrs arguments = operands_of(t, op);
    if (arguments.count)
        arguments =
            unpacked(t,
                     emit_border(t, op, true, arguments.count == 1 ? local->elements.at[0] : local,
                                 arguments),
                     arguments.count);
    Instr *call = build_call(&t->b, body, arguments);
    frontend_set(t, call, "inlineable", STR("false"));
    if (!op->result_count)
        return call;
    return emit_border(t, op, false, declared_shape(t, op), unpacked(t, call, op->result_count));
}

Instr *translate_named(Translator *t, Operation *op)
{
    Computation *body = region_computation(t, op, op->regions.at[0]);
    if (body)
        body->name = name_from_text(t, entry_term(t, FIELD_OF(op, "name"), TERM_STRING)->text);
    Instr *call = build_call(&t->b, body, operands_of(t, op));
    if (FIELD_OF(op, "out_shardings"))
        set_wrapped(t, call, "xla.sdy.sharding", "#sdy.sharding_per_value<%s>",
                    body_of(t, op, "out_shardings", '[', ']'));
    return call;
}
