#include "passes/partition/grid.h"

#include "ir/tiling.h"

Grid grid_new(Arena *arena, int devices)
{
    return (Grid){arena, devices, .interned.arena = arena, .independent.arena = arena};
}

/* Axes. */

static Str bytes_of(const Grid *g, const int *coordinates)
{
    return (Str){(const char *)coordinates, g->devices * (int64_t)sizeof *coordinates};
}

static int stride_of(const Grid *g, const int *coordinates, int size)
{
    int stride = 1;
    while (stride < g->devices && coordinates[stride] == 0)
        stride++;
    for (int device = 0; device < g->devices; device++)
        if (coordinates[device] != device / stride % size)
            return 0;
    return stride;
}

static int intern_axis(Grid *g, const int *coordinates, int size)
{
    Axis *axis = map_str_get(&g->interned, bytes_of(g, coordinates));
    if (axis)
        return axis->id;
    axis = NEW(g->arena, Axis);
    *axis = (Axis){g->axes.count, size, stride_of(g, coordinates, size),
                   COPY_ARRAY(g->arena, coordinates, g->devices)};
    *map_str_slot(&g->interned, bytes_of(g, axis->coordinates)) = axis;
    VEC_PUSH(g->arena, &g->axes, axis);
    return axis->id;
}

/* Sets `digit` to the most significant digit of `index % size`, and returns its base. Six tiles may
 * be 2 x 3 or 3 x 2: an axis that is known decides, then one with a stride. */
static int leading_digit(const Grid *g, const int *index, int size, int *digit)
{
    int best = 0, best_merit = -1;
    for (int prime = 2, rest = size; rest > 1; prime++) {
        if (rest % prime)
            continue;
        while (rest % prime == 0)
            rest /= prime;
        for (int device = 0; device < g->devices; device++)
            digit[device] = index[device] % size / (size / prime);
        int merit =
            map_str_get(&g->interned, bytes_of(g, digit)) ? 2 : !!stride_of(g, digit, prime);
        if (merit > best_merit) {
            best = prime;
            best_merit = merit;
        }
    }
    for (int device = 0; device < g->devices; device++)
        digit[device] = index[device] % size / (size / best);
    return best;
}

Tiling grid_axes_of(Grid *g, const int *index_by_device, int size)
{
    Arena scratch = {0};
    int *digit = NEW_ARRAY(&scratch, int, g->devices);
    Tiling axes = {0};
    while (size > 1) {
        int prime = leading_digit(g, index_by_device, size, digit);
        tiling_add(g, &axes, intern_axis(g, digit, prime), 0);
        size /= prime;
    }
    arena_free(&scratch);
    return axes;
}

/* Tilings. */

bool tiling_equal(Tiling a, Tiling b)
{
    return a.count == b.count && memcmp(a.at, b.at, a.count * sizeof *a.at) == 0;
}

uint64_t tiling_hash(uint64_t seed, Tiling t)
{
    return hash_bytes(hash_word(seed, t.count), t.at, t.count * sizeof *t.at);
}

int tiling_dim_of(Tiling t, int axis)
{
    FOR_EACH(cut, t)
        if (cut->axis == axis)
            return cut->dim;
    return ABSENT;
}

#define RETURN_CUTS_WHERE(t, condition)                                                            \
    Tiling kept = {0};                                                                             \
    FOR_EACH(cut, t)                                                                               \
        if (condition)                                                                             \
            kept.at[kept.count++] = *cut;                                                          \
    return kept

Tiling tiling_only(Tiling t, int dim)
{
    RETURN_CUTS_WHERE(t, cut->dim == dim);
}

Tiling tiling_without(Tiling t, int dim)
{
    RETURN_CUTS_WHERE(t, cut->dim != dim);
}

Tiling tiling_minus(Tiling t, Tiling axes)
{
    RETURN_CUTS_WHERE(t, tiling_dim_of(axes, cut->axis) == ABSENT);
}

Tiling tiling_of_dims(Tiling t)
{
    RETURN_CUTS_WHERE(t, cut->dim >= 0);
}

bool tiling_starts_with(Tiling t, Tiling prefix)
{
    for (int i = 0; i < prefix.count; i++)
        if (i == t.count || t.at[i].axis != prefix.at[i].axis)
            return false;
    return true;
}

/* Whether they are different digits of the device's id. */
static bool are_apart(const Axis *a, const Axis *b)
{
    return a->stride && b->stride &&
           (a->stride % (b->stride * b->size) == 0 || b->stride % (a->stride * a->size) == 0);
}

static bool are_digits(const Grid *g, Tiling t)
{
    FOR_EACH(cut, t) {
        if (!g->axes.at[cut->axis]->stride)
            return false;
        for (const Cut *other = t.at; other < cut; other++)
            if (!are_apart(g->axes.at[cut->axis], g->axes.at[other->axis]))
                return false;
    }
    return true;
}

/* Whether each tile is on equally many devices. */
static bool is_balanced(const Grid *g, Tiling t)
{
    Arena scratch = {0};
    int tiles = tile_count(g, t), *holders = NEW_ARRAY(&scratch, int, tiles);
    bool balanced = true;
    for (int device = 0; balanced && device < g->devices; device++)
        balanced = ++holders[tile_index(g, t, device)] <= g->devices / tiles;
    arena_free(&scratch);
    return balanced;
}

bool tiling_admits(Grid *g, Tiling t, int axis)
{
    static const bool answers[] = {false, true};
    if (tiling_dim_of(t, axis) != ABSENT || g->devices / tile_count(g, t) % axis_size(g, axis))
        return false;
    t.at[t.count++] = (Cut){axis, 0};
    if (are_digits(g, t))
        return true;
    Str key = {(const char *)t.at, t.count * (int64_t)sizeof *t.at};
    const bool *known = map_str_get(&g->independent, key);
    if (!known) {
        key.at = str_copy(g->arena, key);
        *map_str_slot(&g->independent, key) = (void *)(known = &answers[is_balanced(g, t)]);
    }
    return *known;
}

/* Axes that cut no dimension have no order of their own, and are kept sorted. */
static bool goes_before(const Grid *g, Cut a, Cut b)
{
    if (a.dim != b.dim || a.dim >= 0)
        return a.dim < b.dim;
    int first = g->axes.at[a.axis]->stride, second = g->axes.at[b.axis]->stride;
    return first != second ? first > second : a.axis < b.axis;
}

void tiling_add(const Grid *g, Tiling *t, int axis, int dim)
{
    assert(t->count < MOST_AXES);
    int i = t->count++;
    for (; i > 0 && goes_before(g, (Cut){axis, dim}, t->at[i - 1]); i--)
        t->at[i] = t->at[i - 1];
    t->at[i] = (Cut){axis, dim};
}

Tiling tiling_with(const Grid *g, Tiling t, Tiling axes, int dim)
{
    FOR_EACH(cut, axes)
        tiling_add(g, &t, cut->axis, dim);
    return t;
}

Tiling tiling_merged(Grid *g, Tiling t, Tiling more)
{
    FOR_EACH(cut, more)
        if (tiling_admits(g, t, cut->axis))
            tiling_add(g, &t, cut->axis, cut->dim);
    return t;
}

int tile_count(const Grid *g, Tiling t)
{
    int count = 1;
    FOR_EACH(cut, t)
        count *= axis_size(g, cut->axis);
    return count;
}

int tile_index(const Grid *g, Tiling t, int device)
{
    int index = 0;
    FOR_EACH(cut, t)
        index = index * axis_size(g, cut->axis) + g->axes.at[cut->axis]->coordinates[device];
    return index;
}

/* Orders of devices. */

/* The id is cut into the digits of `both` and the gaps between them, which go after the first
 * `major` of those. */
static Devices order_as_iota(const Grid *g, Arena *arena, Tiling both, int major)
{
    IntVec dims = {0}, gaps = {0};
    int64_t place[MOST_AXES] = {0}, above = g->devices;
    Tiling falling = tiling_with(g, REPLICATED, both, ABSENT);
    FOR_EACH(cut, falling) {
        const Axis *axis = g->axes.at[cut->axis];
        VEC_PUSH(arena, &gaps, dims.count);
        VEC_PUSH(arena, &dims, above / axis->stride / axis->size);
        for (int i = 0; i < both.count; i++)
            place[i] = both.at[i].axis == cut->axis ? dims.count : place[i];
        VEC_PUSH(arena, &dims, axis->size);
        above = axis->stride;
    }
    VEC_PUSH(arena, &gaps, dims.count);
    VEC_PUSH(arena, &dims, above);
    Ints order = ints_concat(arena, ints_concat(arena, (Ints){place, major}, ints_of(gaps)),
                             (Ints){place + major, both.count - major});
    return devices_simplify(arena, (Devices){.iota_dims = ints_of(dims), .iota_order = order});
}

Devices grid_order(const Grid *g, Arena *arena, Tiling major, Tiling minor)
{
    Tiling both = tiling_with(g, tiling_with(g, REPLICATED, major, 0), minor, 1);
    if (are_digits(g, both))
        return order_as_iota(g, arena, both, major.count);
    Arena scratch = {0};
    int tiles = tile_count(g, both), width = tile_count(g, minor), copies = g->devices / tiles;
    int *seen = NEW_ARRAY(&scratch, int, tiles);
    int64_t *ids = NEW_ARRAY(arena, int64_t, g->devices);
    for (int device = 0; device < g->devices; device++) {
        int tile = tile_index(g, both, device);
        ids[(tile / width * copies + seen[tile]++) * width + tile % width] = device;
    }
    arena_free(&scratch);
    return (Devices){.ids = {ids, g->devices}};
}
