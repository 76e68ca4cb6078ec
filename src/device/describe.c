#include "device/describe.h"

#include "analysis/reducer.h"
#include "device/roles.h"

#include <stdio.h>

static const ExchangeKind kinds[OP_COUNT] = {
    [OP_REPLICA_ID] = EXCHANGE_REPLICA_ID,
    [OP_PARTITION_ID] = EXCHANGE_PARTITION_ID,
    [OP_INFEED] = EXCHANGE_HOST_READ,
    [OP_OUTFEED] = EXCHANGE_HOST_WRITE,
    [OP_SEND] = EXCHANGE_SEND,
    [OP_RECV] = EXCHANGE_RECV,
    [OP_RECV_DONE] = EXCHANGE_RECV_DONE,
    [OP_COLLECTIVE_PERMUTE] = EXCHANGE_PERMUTE,
    [OP_COLLECTIVE_PERMUTE_START] = EXCHANGE_PERMUTE,
    [OP_RAGGED_ALL_TO_ALL] = EXCHANGE_RAGGED_ALL_TO_ALL,
    [OP_ALL_REDUCE] = EXCHANGE_ALL_REDUCE,
    [OP_ALL_REDUCE_START] = EXCHANGE_ALL_REDUCE,
    [OP_REDUCE_SCATTER] = EXCHANGE_REDUCE_SCATTER,
    [OP_ALL_GATHER] = EXCHANGE_ALL_GATHER,
    [OP_ALL_GATHER_START] = EXCHANGE_ALL_GATHER,
    [OP_ALL_TO_ALL] = EXCHANGE_ALL_TO_ALL,
    [OP_COLLECTIVE_BROADCAST] = EXCHANGE_BROADCAST,
};

/* Like a collective, a host transfer is complete when it has started. */
static ExchangeKind kind_of(const Instr *in)
{
    if (attr_int(in, ATTR_IS_HOST_TRANSFER))
        return in->op == OP_SEND   ? EXCHANGE_HOST_WRITE
               : in->op == OP_RECV ? EXCHANGE_HOST_READ
                                   : EXCHANGE_NOTHING;
    if (in->op == OP_ALL_TO_ALL && !attr_ints(in, ATTR_DIMENSIONS).count)
        return EXCHANGE_TUPLE_ALL_TO_ALL;
    return kinds[in->op];
}

static bool has_roles(ExchangeKind kind)
{
    return kind >= EXCHANGE_SEND;
}

/* Reductions. */

static const Opcode fold_opcodes[FOLD_COUNT] = {OP_ADD,     OP_MULTIPLY, OP_MINIMUM,
                                                OP_MAXIMUM, OP_AND,      OP_OR};
static const Type number_types[NUMBER_COUNT] = {TYPE_S8,  TYPE_U8,   TYPE_S32, TYPE_U32, TYPE_S64,
                                                TYPE_U64, TYPE_BF16, TYPE_F32, TYPE_F64};

static Fold fold_of(const Instr *in)
{
    Opcode op = reducer_op(attr_computation(in, ATTR_TO_APPLY));
    Fold fold = 0;
    while (fold < FOLD_COUNT && fold_opcodes[fold] != op)
        fold++;
    return fold;
}

/* What the elements can be folded as, or NUMBER_COUNT. */
static Number number_of(Type type, Fold fold)
{
    if (type == TYPE_PRED && fold != FOLD_ADD)
        type = TYPE_U8;
    if (fold == FOLD_ADD)
        type = type_real_part(type);
    Number number = 0;
    while (number < NUMBER_COUNT && number_types[number] != type)
        number++;
    return number < NUMBER_COUNT && combine_table[number][fold] ? number : NUMBER_COUNT;
}

bool reduction_is_standard(const Instr *in)
{
    Fold fold = fold_of(in);
    for (int i = 0; fold < FOLD_COUNT && i < in->operand_count; i++)
        if (number_of(in->operands[i]->shape->type, fold) == NUMBER_COUNT)
            return false;
    return fold < FOLD_COUNT;
}

/* Describing. */

typedef struct {
    Arena *arena;
    const Instr *in;
    Diags *diags;
    Exchange *x;
    ShapeList inputs, outputs, data; /* Arrays. `data` is the run of either that has parts. */
} Describer;

static ShapeList operand_arrays(Arena *arena, const Instr *in)
{
    VEC(const Shape *) all = {0};
    for (int i = 0; i < in->operand_count; i++) {
        ShapeList arrays = shape_arrays(arena, in->operands[i]->shape);
        FOR_EACH(array, arrays)
            VEC_PUSH(arena, &all, *array);
    }
    return (ShapeList){all.at, all.count};
}

static ShapeList data_of(const Describer *d)
{
    Opcode op = d->in->op;
    if (d->x->kind == EXCHANGE_NOTHING)
        return (ShapeList){0};
    if (op == OP_RECV)
        return (ShapeList){d->outputs.at, d->outputs.count - 1};
    return op == OP_RECV_DONE || op == OP_INFEED ? d->outputs : d->inputs;
}

/* A start's result is its operands, if it keeps them, then its outcome, then its contexts. This is
 * where a done finds the outcome among its inputs. */
static int outcome_position(const Describer *d)
{
    Opcode op = d->in->op;
    return op == OP_ALL_GATHER_DONE || op == OP_COLLECTIVE_PERMUTE_DONE ? d->outputs.count : 0;
}

static void find_forwards(Describer *d)
{
    const Instr *in = d->in;
    Exchange *x = d->x;
    int inputs = d->inputs.count, outputs = d->outputs.count, first = 0, count = 0, contexts = 0;
    if (x->kind == EXCHANGE_NOTHING) {
        first = outcome_position(d);
        count = outputs;
    } else if (in->op == OP_RECV) {
        contexts = x->kind == EXCHANGE_HOST_READ;
    } else if (op_has(in->op, TRAIT_STARTS) && in->op != OP_ALL_REDUCE_START) {
        count = x->first_output = inputs;
        contexts = outputs - (in->op == OP_SEND ? 1 : 2) * inputs;
    }
    Forward *forwards = NEW_ARRAY(d->arena, Forward, count + contexts);
    for (int i = 0; i < count + contexts; i++) {
        int output = i < count ? i : outputs - 1 - (i - count);
        forwards[i] =
            (Forward){i < count ? first + i : -1, output, shape_bytes(d->outputs.at[output])};
    }
    x->forwards = forwards;
    x->forward_count = count + contexts;
}

static Part part_of(const Describer *d, const Shape *array)
{
    Part part = {.bytes = shape_bytes(array), .rows = 1, .unit = type_bytes(array->type)};
    Ints axes = attr_ints(d->in, ATTR_DIMENSIONS);
    if (axes.count)
        part.rows = ints_product((Ints){array->dims.at, axes.at[0]});
    if (attr_present(d->in, ATTR_TO_APPLY)) {
        part.number = number_of(array->type, d->x->fold);
        part.unit = type_bytes(number_types[part.number]);
    }
    return part;
}

static void find_parts(Describer *d)
{
    Part *parts = NEW_ARRAY(d->arena, Part, d->data.count);
    for (int64_t i = 0; i < d->data.count; i++) {
        const Shape *array = d->data.at[i];
        parts[i] = part_of(d, array);
        if (d->x->kind == EXCHANGE_RAGGED_ALL_TO_ALL && i < 2) {
            parts[i].rows = array->rank ? array->dims.at[0] : 1;
            parts[i].unit = parts[i].bytes / max64(parts[i].rows, 1);
        }
    }
    d->x->parts = parts;
    d->x->part_count = d->data.count;
}

static uint64_t hash_ints(uint64_t hash, Ints ints)
{
    return hash_bytes(hash_word(hash, ints.count), ints.at, ints.count * sizeof *ints.at);
}

/* Fills in the site and the signature. A send matches a recv-done of the same arrays; collectives
 * must also agree in kind, axis, reduction and in who takes part. */
static void identify(Describer *d, int devices)
{
    Exchange *x = d->x;
    Buf shape = {0};
    FOR_EACH(array, d->data) {
        buf_text(&shape, array == d->data.at ? "" : ", ");
        shape_print(&shape, *array, false);
    }
    Str text = d->data.count ? buf_view(&shape) : STR("no data");
    x->site =
        (CallSite){d->in->span.begin, d->in->span.end, attr_int(d->in, ATTR_CHANNEL_ID), "", ""};
    snprintf(x->site.title, sizeof x->site.title, "%s '%.32s'", op_name(d->in->op), d->in->name);
    snprintf(x->site.shape, sizeof x->site.shape, "%.60s%s", text.at, text.count > 60 ? "..." : "");
    x->signature = hash_bytes(0, text.at, text.count);
    buf_free(&shape);
    if (!op_has(d->in->op, TRAIT_COLLECTIVE) || !x->roles)
        return;
    x->signature = hash_ints(x->signature, INTS(x->kind, x->fold));
    x->signature = hash_ints(x->signature, attr_ints(d->in, ATTR_DIMENSIONS));
    for (const Role *r = x->roles; r < x->roles + devices; r++) {
        int leader = r->group.size ? r->group.members[0] : NO_DEVICE;
        x->signature = hash_ints(x->signature, INTS(leader, r->position, r->target));
    }
}

/* Checking what the verifier cannot, since it need not know how many devices there are. */

static bool refuse(const Describer *d, const char *why)
{
    return diag_error(d->diags, instr_place(d->in), "cannot run this %s: %s", op_name(d->in->op),
                      why);
}

static bool check_supported(const Describer *d)
{
    const Instr *in = d->in;
    if (module_device_count(in->parent->module) > MAX_DEVICES)
        return refuse(d, arena_printf(d->arena, "the limit is %d devices", MAX_DEVICES));
    bool is_dynamic = in->shape->has_dynamic;
    for (int i = 0; i < in->operand_count; i++)
        is_dynamic |= in->operands[i]->shape->has_dynamic;
    if (is_dynamic)
        return refuse(d, "its data has a dynamic dimension");
    if (attr_present(in, ATTR_PERMUTE_SLICE_SIZES))
        return refuse(d, "the form with slice_sizes is not supported");
    if (attr_present(in, ATTR_TO_APPLY) && !reduction_is_standard(in))
        return refuse(d, "a reducer of its kind needs hlo-run's devices");
    if (attr_int(in, ATTR_CHANNEL_ID) < -1)
        return refuse(d, "its channel_id is negative");
    return true;
}

/* A done may be given any value, and need not come straight from its start. */
static bool check_done(const Describer *d)
{
    Opcode op = d->in->op;
    if (!op_has(op, TRAIT_FINISHES))
        return true;
    int64_t count = d->outputs.count, first = outcome_position(d);
    bool fits = first + count + (op == OP_RECV_DONE) <= d->inputs.count;
    for (int64_t i = 0; fits && i < count; i++)
        fits = shape_same(d->inputs.at[first + i], d->outputs.at[i]);
    if (fits && op == OP_RECV_DONE)
        fits = shape_bytes(d->inputs.at[count]) == sizeof(uint32_t);
    return fits || refuse(d, "its operand does not have the shape of its start");
}

static bool ragged_fits_group(const Describer *d, int64_t size)
{
    const Part *parts = d->x->parts;
    for (int i = 2; i < 6; i++)
        if (parts[i].unit < 4 || d->data.at[i]->element_count != d->data.at[2]->element_count)
            return false;
    return d->data.at[2]->element_count % size == 0 &&
           parts[1].bytes == shape_bytes(d->outputs.at[0]) &&
           (parts[0].unit == parts[1].unit || !parts[0].rows || !parts[1].rows);
}

static bool fits_group(const Describer *d, int64_t size)
{
    ExchangeKind kind = d->x->kind;
    Ints axes = attr_ints(d->in, ATTR_DIMENSIONS);
    if (kind == EXCHANGE_RAGGED_ALL_TO_ALL)
        return ragged_fits_group(d, size);
    if (kind == EXCHANGE_TUPLE_ALL_TO_ALL && size != d->data.count)
        return false;
    for (int64_t i = 0; i < d->data.count; i++) {
        const Shape *in = d->data.at[i], *out = d->outputs.at[d->x->first_output + i];
        int64_t given = in->element_count, made = out->element_count;
        bool fits = kind == EXCHANGE_ALL_GATHER       ? made % size == 0 && made / size == given
                    : kind == EXCHANGE_REDUCE_SCATTER ? given % size == 0 && given / size == made
                                                      : given == made;
        if (!fits || in->type != out->type ||
            (kind == EXCHANGE_ALL_TO_ALL && in->dims.at[axes.at[0]] % size) ||
            (kind == EXCHANGE_TUPLE_ALL_TO_ALL && !shape_same(in, d->data.at[0])))
            return false;
    }
    return true;
}

static bool check_groups(const Describer *d, int devices)
{
    for (int i = 0, checked = 0; op_has(d->in->op, TRAIT_COLLECTIVE) && i < devices; i++) {
        int size = d->x->kind == EXCHANGE_PERMUTE ? 1 : d->x->roles[i].group.size;
        if (size && size != checked && !fits_group(d, checked = size))
            return refuse(d, arena_printf(d->arena,
                                          "its shapes do not suit a group of %d device%s; set "
                                          "--devices, or replica_count and num_partitions in the "
                                          "module's header",
                                          size, size == 1 ? "" : "s"));
    }
    return true;
}

const Exchange *exchange_describe(Arena *arena, const Instr *in, Diags *diags)
{
    const Module *m = in->parent->module;
    Exchange *x = NEW(arena, Exchange);
    Describer d = {.arena = arena, .in = in, .diags = diags, .x = x};
    if (!check_supported(&d))
        return NULL;
    int devices = module_device_count(m);
    x->kind = kind_of(in);
    x->instr = in;
    x->partitions = module_attr(m, ATTR_NUM_PARTITIONS).number;
    x->fold = attr_present(in, ATTR_TO_APPLY) ? fold_of(in) : FOLD_ADD;
    d.inputs = operand_arrays(arena, in);
    d.outputs = shape_arrays(arena, in->shape);
    if (!check_done(&d))
        return NULL;
    d.data = data_of(&d);
    find_forwards(&d);
    find_parts(&d);
    if (has_roles(x->kind) &&
        !((x->roles = roles_of(arena, in, diags)) && check_groups(&d, devices)))
        return NULL;
    identify(&d, devices);
    return x;
}
