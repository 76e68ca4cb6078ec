#include "passes/partition/annotation.h"

#include "ir/tiling.h"
#include "text/syntax.h"

#include <inttypes.h>
#include <stdlib.h>

bool instr_calls_target(const Instr *in, const char *target)
{
    return in->op == OP_CUSTOM_CALL && str_is(attr(in, ATTR_CUSTOM_CALL_TARGET).text, target);
}

bool instr_is_constraint(const Instr *in)
{
    return (instr_calls_target(in, CONSTRAINT_TARGET) ||
            instr_calls_target(in, "ShardBarrierFrom") ||
            instr_calls_target(in, "ShardBarrierTo")) &&
           in->operand_count == 1 && shape_same(in->shape, in->operands[0]->shape);
}

int64_t leaves_before(const Shape *tuple, int64_t index)
{
    int64_t count = 0;
    if (tuple->node_count == tuple->elements.count + 1 &&
        tuple->leaf_count == tuple->elements.count)
        return index;
    for (int64_t i = 0; i < index; i++)
        count += tuple->elements.at[i]->leaf_count;
    return count;
}

/* A tuple's sharding also has an entry for each empty tuple within. */
static void pick_leaves(const Shape *shape, const Sharding *const **from, const Sharding ***to)
{
    if (!shape_is_tuple(shape))
        *(*to)++ = *(*from)++;
    else if (!shape->elements.count)
        ++*from;
    else
        FOR_EACH(element, shape->elements)
            pick_leaves(*element, from, to);
}

const Sharding **sharding_leaves(Arena *arena, const Sharding *s, const Shape *shape)
{
    const Sharding **leaves = NEW_ARRAY(arena, const Sharding *, shape->leaf_count), **to = leaves;
    const Sharding *const *from = s ? s->elements.at : NULL;
    if (s && s->kind == SHARDING_TUPLE && s->elements.count)
        pick_leaves(shape, &from, &to);
    for (int64_t i = 0; s && s->kind != SHARDING_TUPLE && i < shape->leaf_count; i++)
        leaves[i] = s;
    return leaves;
}

/* From a sharding to a tiling. */

typedef struct {
    Grid *grid;
    const Devices *devices;
    int *positions; /* In `devices`, by id. */
    Annotation read;
    const char *fault;
} Reading;

static bool locate_devices(Reading *r, Arena *scratch, const Devices *devices)
{
    int count = r->grid->devices;
    r->devices = devices;
    r->positions = NEW_ARRAY(scratch, int, count);
    if (ints_product(devices->dims) != count)
        r->fault = arena_printf(r->grid->arena, "names %" PRId64 " devices, but the module has %d",
                                ints_product(devices->dims), count);
    for (int i = 0; !r->fault && i < count; i++) {
        int64_t id = devices_at(devices, i);
        if (id < 0 || id >= count || r->positions[id]++)
            r->fault = arena_printf(r->grid->arena, "must name each device below %d once", count);
    }
    for (int i = 0; !r->fault && i < count; i++)
        r->positions[devices_at(devices, i)] = i;
    return !r->fault;
}

static Tiling axes_of_ref(Reading *r, AxisRef ref)
{
    Ints dims = r->devices->dims;
    int size = ref.pre_size ? ref.size : dims.at[ref.axis];
    int span = ints_product((Ints){dims.at + ref.axis, dims.count - ref.axis});
    int stride = span / max64(ref.pre_size, 1) / size;
    Arena scratch = {0};
    int *index = NEW_ARRAY(&scratch, int, r->grid->devices);
    for (int device = 0; device < r->grid->devices; device++)
        index[device] = r->positions[device] / stride % size;
    Tiling axes = grid_axes_of(r->grid, index, size);
    arena_free(&scratch);
    return axes;
}

static void add_ref(Reading *r, AxisRef ref, int dim)
{
    Tiling axes = axes_of_ref(r, ref);
    FOR_EACH(cut, axes) {
        if (tiling_admits(r->grid, r->read.tiling, cut->axis))
            tiling_add(r->grid, &r->read.tiling, cut->axis, dim);
        else
            r->fault = "uses an axis of its mesh twice";
    }
}

static void add_list(Reading *r, const AxisList *list, int dim)
{
    FOR_EACH(ref, list->refs)
        add_ref(r, *ref, dim);
}

static void read_named(Reading *r, const NamedSharding *named)
{
    for (int dim = 0; dim < named->dims.count; dim++) {
        add_list(r, &named->dims.at[dim], dim);
        r->read.open |= (uint64_t)named->dims.at[dim].open << dim;
    }
    if (named->reduction != UNREDUCED_SUM)
        r->fault = "is unreduced by another operation than a sum, which is not supported";
    add_list(r, &named->unreduced, UNREDUCED);
    add_list(r, &named->manual, MANUAL);
    add_list(r, &named->replicated, BARRED);
}

static int64_t rank_of(const Sharding *s)
{
    return s->named ? s->named->dims.count
                    : s->tiles.dims.count - s->subgroups.count - s->last_tile_replicated;
}

static void read_tiles(Reading *r, const Sharding *s)
{
    int rank = rank_of(s);
    for (int i = 0; i < rank + s->subgroups.count; i++) {
        ShardingKind kind = i < rank ? SHARDING_TILED : s->subgroups.at[i - rank];
        if (kind != SHARDING_REPLICATED)
            add_ref(r, (AxisRef){.axis = i},
                    i < rank                  ? i
                    : kind == SHARDING_MANUAL ? MANUAL
                                              : UNREDUCED);
    }
}

static void read_sharding(Reading *r, const Sharding *s)
{
    Arena scratch = {0};
    int count = r->grid->devices;
    if (s->kind == SHARDING_TILED) {
        if (locate_devices(r, &scratch, s->named ? &s->named->mesh.devices : &s->tiles))
            s->named ? read_named(r, s->named) : read_tiles(r, s);
    } else if (s->kind == SHARDING_MANUAL || s->kind == SHARDING_UNREDUCED) {
        Devices all = {.dims = INTS(count)};
        locate_devices(r, &scratch, &all);
        add_ref(r, (AxisRef){.axis = 0}, s->kind == SHARDING_MANUAL ? MANUAL : UNREDUCED);
    } else if (s->kind == SHARDING_MAXIMAL && s->device >= count) {
        r->fault = arena_printf(r->grid->arena, "names device %" PRId64 ", but the module has %d",
                                s->device, count);
    }
    r->read.is_given = s->kind != SHARDING_UNKNOWN;
    arena_free(&scratch);
}

/* Reading takes time in the number of devices, and a module has few different shardings. */
static const Reading *reading_of(Annotations *a, const Sharding *s)
{
    Buf text = {0};
    sharding_print(&text, s, false);
    Reading *r = map_str_get(&a->read, buf_view(&text));
    if (!r) {
        *(r = NEW(a->grid.arena, Reading)) = (Reading){.grid = &a->grid};
        read_sharding(r, s);
        *map_str_slot(&a->read, str_of(buf_finish(&text, a->grid.arena))) = r;
    }
    buf_free(&text);
    return r;
}

/* backend_config="unspecified_dims=[0,2]" */
static uint64_t unspecified_dims(Arena *arena, const Instr *in)
{
    static const char prefix[] = "unspecified_dims=[";
    Str config = attr(in, ATTR_BACKEND_CONFIG).text;
    if (in->op != OP_CUSTOM_CALL || !str_starts_with(config, prefix))
        return 0;
    uint64_t dims = 0;
    for (char *at = str_copy(arena, config) + strlen(prefix); is_digit(*at); at += strspn(at, ", "))
        dims |= UINT64_C(1) << strtoul(at, &at, 10) % MAX_RANK;
    return dims;
}

static Annotation annotation_of(Annotations *a, const Instr *in, const Sharding *s,
                                const Shape *leaf)
{
    if (!shape_is_array(leaf))
        return (Annotation){.text = s};
    const Reading *r = reading_of(a, s);
    const char *fault = r->fault;
    if (s->kind == SHARDING_TILED && rank_of(s) != leaf->rank && (!s->named || rank_of(s)))
        fault = arena_printf(a->grid.arena, "is for rank %" PRId64 ", but %s has rank %d",
                             rank_of(s), shape_text(a->grid.arena, leaf), leaf->rank);
    if (fault) {
        diag_error(a->diags, attr_place(in, ATTR_SHARDING), "the sharding of '%s' %s", in->name,
                   fault);
        return (Annotation){0};
    }
    Annotation read = r->read;
    read.text = s;
    read.open |= unspecified_dims(a->grid.arena, in);
    if (leaf->dynamic) /* It stays whole. */
        return (Annotation){true, tiling_only(read.tiling, MANUAL), 0, s};
    return read;
}

Annotation *annotations_of(Annotations *a, const Instr *in)
{
    Arena *arena = a->grid.arena;
    Annotation *all = NEW_ARRAY(arena, Annotation, in->shape->leaf_count);
    if (!attr_present(in, ATTR_SHARDING))
        return all;
    const Sharding **texts = sharding_leaves(arena, attr(in, ATTR_SHARDING).sharding, in->shape);
    ShapeList leaves = shape_leaves(arena, in->shape);
    for (int64_t i = 0; i < leaves.count; i++)
        if (texts[i])
            all[i] = annotation_of(a, in, texts[i], leaves.at[i]);
    return all;
}

/* From a tiling to a sharding. */

static const Sharding *new_sharding(Annotations *a, Tiling t, int rank)
{
    static const struct {
        int dim;
        ShardingKind kind;
    } subgroups[] = {{MANUAL, SHARDING_MANUAL}, {UNREDUCED, SHARDING_UNREDUCED}};
    Arena *arena = &a->module->arena;
    IntVec dims = {0}, kinds = {0};
    Tiling order = tiling_of_dims(t);
    for (int dim = 0; dim < rank; dim++)
        VEC_PUSH(arena, &dims, tiles_along(&a->grid, t, dim));
    for (int i = 0; i < COUNT_OF(subgroups); i++) {
        order = tiling_with(&a->grid, order, tiling_only(t, subgroups[i].dim), rank + i);
        VEC_PUSH(arena, &dims, tiles_along(&a->grid, t, subgroups[i].dim));
        VEC_PUSH(arena, &kinds, subgroups[i].kind);
    }
    VEC_PUSH(arena, &dims, a->grid.devices / tile_count(&a->grid, order));
    VEC_PUSH(arena, &kinds, SHARDING_REPLICATED);
    Sharding *s = NEW(arena, Sharding);
    if (!order.count)
        return s;
    *s = (Sharding){SHARDING_TILED, .tiles = grid_order(&a->grid, arena, order, REPLICATED),
                    .subgroups = ints_of(kinds)};
    s->tiles.dims = ints_of(dims);
    tiling_simplify(arena, s);
    return s;
}

static const Sharding *sharding_of_tiling(Annotations *a, Tiling t, int rank)
{
    Tiling named = tiling_without(t, BARRED);
    Buf key = {0};
    buf_char(&key, (char)rank);
    buf_bytes(&key, named.at, named.count * sizeof *named.at);
    const Sharding *s = map_str_get(&a->written, buf_view(&key));
    if (!s) {
        Str kept = {str_copy(a->grid.arena, buf_view(&key)), key.count};
        *map_str_slot(&a->written, kept) = (void *)(s = new_sharding(a, named, rank));
    }
    buf_free(&key);
    return s;
}

static void add_leaves(Annotations *a, const Shape *shape, const Tiling **next, ShardingVec *all)
{
    bool is_tuple = shape_is_tuple(shape);
    if (!is_tuple || !shape->elements.count)
        VEC_PUSH(&a->module->arena, all,
                 sharding_of_tiling(a, is_tuple ? REPLICATED : *(*next)++, shape->rank));
    for (int64_t i = 0; is_tuple && i < shape->elements.count; i++)
        add_leaves(a, shape->elements.at[i], next, all);
}

const Sharding *sharding_of_tilings(Annotations *a, const Shape *shape, const Tiling *leaves)
{
    if (!shape_is_tuple(shape))
        return sharding_of_tiling(a, *leaves, shape->rank);
    ShardingVec all = {0};
    add_leaves(a, shape, &leaves, &all);
    Sharding tuple = {SHARDING_TUPLE, .elements = {all.at, all.count}};
    return COPY_ARRAY(&a->module->arena, &tuple, 1);
}

/* The mesh. */

bool annotations_open(Annotations *a, Arena *arena, Module *m, Diags *diags)
{
    int64_t count = module_partition_count(m);
    if (count > MOST_PARTITIONS)
        return diag_error(diags, (Place){m->source, m->span},
                          "%" PRId64 " partitions are too many: the limit is %d", count,
                          MOST_PARTITIONS);
    *a = (Annotations){m, diags, grid_new(arena, count), .read.arena = arena,
                       .written.arena = arena};
    module_set_attr(m, ATTR_NUM_PARTITIONS, (AttrValue){.number = count});
    a->mesh = module_choose_mesh(m);
    a->mesh_axes = NEW_ARRAY(arena, Tiling, a->mesh->names.count);
    Reading r = {.grid = &a->grid};
    bool is_sound = locate_devices(&r, arena, &a->mesh->devices);
    for (int i = 0; is_sound && i < a->mesh->names.count; i++)
        a->mesh_axes[i] = axes_of_ref(&r, (AxisRef){.axis = i});
    return true;
}

/* Prints the longest run of one mesh axis that `axes` starts with, as Shardy does a part of one,
 * and returns its length. An axis of some other order of devices has only a size. */
static int print_run(Buf *out, Annotations *a, Tiling axes)
{
    for (int64_t i = 0; i < a->mesh->names.count; i++) {
        Tiling whole = a->mesh_axes[i];
        int before = 1, size = 1, length = 0;
        FOR_EACH(cut, whole) {
            if (length < axes.count && cut->axis == axes.at[length].axis)
                size *= axis_size(&a->grid, axes.at[length++].axis);
            else if (length)
                break;
            else
                before *= axis_size(&a->grid, cut->axis);
        }
        if (!length)
            continue;
        buf_str(out, a->mesh->names.at[i]);
        if (length < whole.count)
            buf_printf(out, ":(%d)%d", before, size);
        return length;
    }
    buf_int(out, axis_size(&a->grid, axes.at[0].axis));
    return 1;
}

static void print_axes(Buf *out, Annotations *a, Tiling axes)
{
    buf_char(out, '{');
    while (axes.count) {
        Tiling printed = axes;
        printed.count = print_run(out, a, axes);
        axes = tiling_minus(axes, printed);
        buf_text(out, axes.count ? "," : "");
    }
    buf_char(out, '}');
}

Str tiling_text(Annotations *a, const Shape *array, Tiling t)
{
    Buf out = {0};
    shape_print(&out, array, false);
    buf_text(&out, " [");
    for (int dim = 0; dim < array->rank; dim++) {
        buf_text(&out, dim ? "," : "");
        print_axes(&out, a, tiling_only(t, dim));
    }
    buf_char(&out, ']');
    if (tiling_only(t, UNREDUCED).count) {
        buf_text(&out, " unreduced=");
        print_axes(&out, a, tiling_only(t, UNREDUCED));
    }
    return str_of(buf_finish(&out, &a->module->arena));
}
