#include "ir/tiling.h"

#include "ir/shape.h"

/* An iota is spelled out, where it must be, only up to this many devices. */
enum { MOST_LISTED = 1 << 16 };

/* An iota as the digits of a position: each has a size, and adds `stride` to the id per step. */
typedef struct {
    int64_t size, stride;
} Digit;

typedef struct {
    Digit at[2 * MAX_RANK];
    int count;
} Digits;

static void add_digit(Digits *digits, Digit digit)
{
    if (digit.size > 1)
        digits->at[digits->count++] = digit;
}

static Digits digits_of(Devices devices)
{
    Digits digits = {.count = 0};
    Ints dims = devices.iota_dims;
    FOR_EACH(axis, devices.iota_order) {
        Ints minor = {dims.at + *axis + 1, dims.count - *axis - 1};
        add_digit(&digits, (Digit){dims.at[*axis], ints_product(minor)});
    }
    return digits;
}

static Devices iota_of(Arena *arena, Ints dims, const Digits *digits)
{
    Digits merged = {{{1, 1}}, 0};
    for (int i = 0; i < digits->count; i++) {
        Digit digit = digits->at[i];
        if (merged.count && merged.at[merged.count - 1].stride == digit.size * digit.stride)
            digit.size *= merged.at[--merged.count].size;
        merged.at[merged.count++] = digit;
    }
    int count = (int)max64(merged.count, 1);
    int64_t *sizes = NEW_ARRAY(arena, int64_t, count), *order = NEW_ARRAY(arena, int64_t, count);
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < count; j++)
            order[i] += merged.at[j].stride > merged.at[i].stride;
        sizes[order[i]] = merged.at[i].size;
    }
    return (Devices){dims, NO_INTS, {sizes, count}, {order, count}};
}

Devices devices_simplify(Arena *arena, Devices devices)
{
    Digits digits = digits_of(devices);
    return devices.ids.count ? devices : iota_of(arena, devices.dims, &digits);
}

/* Cuts digits so that each axis of the grid is a run of whole digits, which starts[axis] begins.
 * False if a boundary falls where no digit divides. */
static bool split_at_axes(Devices devices, Digits *split, int *starts)
{
    Digits digits = digits_of(devices);
    int next = 0;
    split->count = 0;
    for (int axis = 0; axis < devices.dims.count; axis++) {
        starts[axis] = split->count;
        for (int64_t left = devices.dims.at[axis]; left > 1;) {
            Digit *digit = &digits.at[next];
            int64_t taken = min64(left, digit->size);
            if (max64(left, digit->size) % taken)
                return false;
            digit->size /= taken;
            add_digit(split, (Digit){taken, digit->stride * digit->size});
            next += digit->size == 1;
            left /= taken;
        }
    }
    starts[devices.dims.count] = split->count;
    return true;
}

/* The ids of the grid with its axes in another order. */
static int64_t *list_transposed(Arena *arena, Devices devices, Ints order)
{
    int64_t count = ints_product(devices.dims), *ids = NEW_ARRAY(arena, int64_t, count);
    Devices positions = {.iota_dims = devices.dims, .iota_order = order};
    for (int64_t i = 0; i < count; i++)
        ids[i] = devices_at(&devices, devices_at(&positions, i));
    return ids;
}

/* Axes of size 1 can go anywhere. */
static bool moves_devices(Ints dims, Ints order)
{
    int64_t last = -1;
    FOR_EACH(axis, order) {
        if (dims.at[*axis] > 1 && *axis < last)
            return true;
        last = dims.at[*axis] > 1 ? *axis : last;
    }
    return false;
}

static bool transpose(Arena *arena, Devices *devices, Ints order)
{
    Digits split, moved = {.count = 0};
    int starts[MAX_RANK + 1];
    Ints dims = ints_select(arena, devices->dims, order);
    int64_t count = ints_product(dims);
    if (!moves_devices(devices->dims, order))
        return true;
    if (!devices->ids.count && split_at_axes(*devices, &split, starts)) {
        FOR_EACH(axis, order)
            for (int i = starts[*axis]; i < starts[*axis + 1]; i++)
                add_digit(&moved, split.at[i]);
        *devices = iota_of(arena, dims, &moved);
        return true;
    }
    if (!devices->ids.count && count > MOST_LISTED)
        return false;
    *devices = (Devices){.dims = dims, .ids = {list_transposed(arena, *devices, order), count}};
    return true;
}

/* In an iota, the ids of a group ascend when its digits are ordered by falling stride. */
static bool sort_iota_groups(Arena *arena, Devices *devices, int64_t size)
{
    Digits split;
    int starts[3];
    Devices rows = *devices;
    rows.dims = INTS(ints_product(devices->dims) / size, size);
    if (!split_at_axes(rows, &split, starts))
        return false;
    for (int i = starts[1]; i < split.count; i++) {
        for (int j = i; j > starts[1] && split.at[j - 1].stride < split.at[j].stride; j--) {
            Digit lower = split.at[j - 1];
            split.at[j - 1] = split.at[j];
            split.at[j] = lower;
        }
    }
    *devices = iota_of(arena, devices->dims, &split);
    return true;
}

static void sort_groups(Arena *arena, Devices *devices)
{
    int64_t size = devices->dims.at[devices->dims.count - 1], count = ints_product(devices->dims);
    if (!devices->ids.count && (sort_iota_groups(arena, devices, size) || count > MOST_LISTED))
        return;
    Arena scratch = {0};
    int64_t *ids = list_transposed(arena, *devices, ints_range(&scratch, 0, devices->dims.count));
    for (int64_t *group = ids; group < ids + count; group += size)
        memcpy(group, ints_sorted(&scratch, (Ints){group, size}).at, size * sizeof *ids);
    *devices = (Devices){.dims = devices->dims, .ids = {ids, count}};
    arena_free(&scratch);
}

static void merge_subgroups(Arena *arena, Sharding *s)
{
    static const int64_t kinds_in_order[] = {SHARDING_MANUAL, SHARDING_UNREDUCED,
                                             SHARDING_REPLICATED};
    int64_t rank = s->tiles.dims.count - s->subgroups.count;
    IntVec order = {0}, dims = {0}, kinds = {0};
    for (int64_t axis = 0; axis < rank; axis++) {
        VEC_PUSH(arena, &order, axis);
        VEC_PUSH(arena, &dims, s->tiles.dims.at[axis]);
    }
    FOR_EACH(kind, ((Ints){kinds_in_order, COUNT_OF(kinds_in_order)})) {
        int64_t size = 1;
        for (int64_t i = 0; i < s->subgroups.count; i++) {
            if (s->subgroups.at[i] == *kind) {
                VEC_PUSH(arena, &order, rank + i);
                size *= s->tiles.dims.at[rank + i];
            }
        }
        if (size > 1) {
            VEC_PUSH(arena, &dims, size);
            VEC_PUSH(arena, &kinds, *kind);
        }
    }
    if (transpose(arena, &s->tiles, ints_of(order))) {
        s->tiles.dims = ints_of(dims);
        s->subgroups = ints_of(kinds);
    }
}

/* Whether the only subgroup holds every device. */
static bool is_one_group(const Sharding *s)
{
    Ints dims = s->tiles.dims;
    return s->subgroups.count == 1 && dims.at[dims.count - 1] == ints_product(dims);
}

void tiling_simplify(Arena *arena, Sharding *tiled)
{
    if (tiled->last_tile_replicated)
        tiled->subgroups = ints_repeat(arena, SHARDING_REPLICATED, 1);
    tiled->last_tile_replicated = false;
    if (tiled->subgroups.count && !is_one_group(tiled))
        merge_subgroups(arena, tiled);
    if (is_one_group(tiled)) {
        tiled->kind = tiled->subgroups.at[0];
        tiled->tiles = (Devices){0};
        tiled->subgroups = NO_INTS;
        return;
    }
    if (ints_contain(tiled->subgroups, SHARDING_REPLICATED))
        sort_groups(arena, &tiled->tiles);
    if (ints_equal(tiled->subgroups, INTS(SHARDING_REPLICATED))) {
        tiled->last_tile_replicated = true;
        tiled->subgroups = NO_INTS;
    }
}

const Sharding *sharding_for_leaves(Arena *arena, const Sharding *s, int64_t leaf_count)
{
    if (s->kind == SHARDING_TUPLE)
        return s;
    int64_t count = max64(leaf_count, 1); /* The empty tuple has one too. */
    const Sharding **leaves = NEW_ARRAY(arena, const Sharding *, count);
    for (int64_t i = 0; i < count; i++)
        leaves[i] = s;
    return COPY_ARRAY(arena, &((Sharding){SHARDING_TUPLE, .elements = {leaves, count}}), 1);
}

bool axis_refs_overlap(AxisRef a, AxisRef b)
{
    if (a.axis != b.axis || !a.pre_size || !b.pre_size)
        return a.axis == b.axis;
    AxisRef major = a.pre_size < b.pre_size ? a : b, minor = a.pre_size < b.pre_size ? b : a;
    return minor.pre_size % (major.pre_size * major.size) != 0 || a.pre_size == b.pre_size;
}
