/* Shardy's operations, in the form that XLA carries them through HLO: custom calls and frontend
 * attributes named xla.sdy.*, which hold Shardy's attributes as text. */
#include "stablehlo/translator.h"

#include "ir/tiling.h"

Str shardy_body(Str text, char open, char close)
{
    const char *first = memchr(text.at, open, text.count),
               *last = memrchr(text.at, close, text.count);
    return first && last > first ? (Str){first, last + 1 - first} : STR("");
}

/* Shardy's reader reports to diagnostics of its own, whose first error becomes the operation's. */
static bool check_read(Translator *t)
{
    if (t->shardy.diags->errors)
        FAIL(t, "%s", t->shardy.diags->list.at[0].message);
    return !failed(t);
}

void shardy_declare(Translator *t, Str mesh)
{
    const char *text = arena_printf(t->arena, "{%s}", str_copy(t->arena, mesh));
    shardy_read_meshes(&t->shardy, str_of(text), NOWHERE);
    check_read(t);
}

/* A run of the devices' numbers: `size` values that lie `stride` apart. */
typedef struct {
    int64_t stride, size;
} Factor;
typedef VEC(Factor) Factors;

/* Returns the product of their sizes. */
static int64_t add_factors(Arena *arena, const Mesh *mesh, AxisList axes, Factors *factors)
{
    Ints sizes = mesh->devices.dims;
    IntVec own = {0};
    FOR_EACH(ref, axes.refs) {
        int64_t whole = sizes.at[ref->axis], size = ref->pre_size ? ref->size : whole;
        int64_t after = ints_product((Ints){sizes.at + ref->axis + 1, sizes.count - ref->axis - 1});
        if (size > 1)
            VEC_PUSH(arena, factors, {after * (whole / max64(ref->pre_size, 1) / size), size});
        VEC_PUSH(arena, &own, size);
    }
    return ints_product(ints_of(own));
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

/* The same as tiles, in which nothing is open and whatever cuts no dimension is replicated. */
static const Sharding *tiled(Translator *t, const NamedSharding *named)
{
    Arena *arena = &t->module->arena;
    Sharding *s = NEW(arena, Sharding);
    IntVec dims = {0};
    Factors factors = {0};
    FOR_EACH(axes, named->dims)
        VEC_PUSH(arena, &dims, add_factors(t->arena, &named->mesh, *axes, &factors));
    if (!factors.count)
        return s;
    if (dims.count >= MAX_RANK || factors.count > MAX_RANK ||
        !arrange(arena, &named->mesh, factors, &s->tiles)) {
        FAIL(t, "its sharding uses an axis twice, or has too many dimensions");
        return s;
    }
    int64_t copies = ints_product(named->mesh.devices.dims) / ints_product(ints_of(dims));
    if (copies > 1)
        VEC_PUSH(arena, &dims, copies);
    s->tiles.dims = ints_of(dims);
    *s = (Sharding){SHARDING_TILED, .tiles = in_mesh_order(t, &named->mesh, s->tiles),
                    .last_tile_replicated = copies > 1};
    tiling_simplify(arena, s);
    return s;
}

const Sharding *shardy_sharding(Translator *t, Str text)
{
    ShardingVec all =
        failed(t) ? (ShardingVec){0} : shardy_read_shardings(&t->shardy, text, NOWHERE);
    if (!check_read(t) || !all.count)
        return NULL;
    FOR_EACH(s, all)
        *s = (*s)->named ? tiled(t, (*s)->named) : *s;
    Sharding tuple = {SHARDING_TUPLE, .elements = {all.at, all.count}};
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
    if (!failed(t)) {
        Str text = pairs_get(attr(in, ATTR_FRONTEND_ATTRIBUTES).pairs, "xla.sdy.sharding");
        annotate(t, in, &(InstrAnnotations){.sharding = shardy_sharding(t, text)});
    }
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
