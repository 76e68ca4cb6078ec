/* The partitions of a module as a grid, and how an array lies on it.
 *
 * An *axis* gives each device a coordinate below a prime. A mesh axis of size 4 is two of them, and
 * so is a dimension of four tiles in any order of devices. Equal axes are one, so shardings of
 * every spelling, and of different meshes, compare as short lists of numbers. */
#pragma once

#include "base/map.h"
#include "ir/devices.h"

enum { MOST_AXES = 16, MOST_PARTITIONS = 1 << MOST_AXES };

typedef struct {
    int id, size;
    int stride;             /* If its coordinate is `device / stride % size`; otherwise 0. */
    const int *coordinates; /* By device. */
} Axis;

typedef struct {
    Arena *arena;
    int devices;
    VEC(const Axis *) axes;
    Map interned, independent;
} Grid;

/* What an axis does to an array, if it does not cut a dimension. */
enum {
    UNREDUCED = -1, /* The array is the sum of the devices' along it. */
    MANUAL = -2,    /* They hold unrelated arrays, and must not be mixed. */
    BARRED = -3,    /* They hold copies, and propagation must leave it so. */
    ABSENT = -4,
};

typedef struct {
    int axis, dim;
} Cut;

/* Independent axes, ordered by dimension and within one from major to minor. Along any other axis
 * the array is replicated. Of n elements in k tiles, each has ceil(n / k), and the last ones end in
 * padding, which may hold anything. */
typedef struct {
    int count;
    Cut at[MOST_AXES];
} Tiling;

#define REPLICATED ((Tiling){0})

Grid grid_new(Arena *arena, int devices);

static inline int axis_size(const Grid *g, int axis)
{
    return g->axes.at[axis]->size;
}

/* The axes, as dimension 0, of an index that takes each value below `size` equally often. */
Tiling grid_axes_of(Grid *g, const int *index_by_device, int size);

bool tiling_equal(Tiling a, Tiling b);
uint64_t tiling_hash(uint64_t seed, Tiling t);
int tiling_dim_of(Tiling t, int axis); /* Or ABSENT. */
Tiling tiling_only(Tiling t, int dim);
Tiling tiling_without(Tiling t, int dim);
Tiling tiling_minus(Tiling t, Tiling axes);
Tiling tiling_of_dims(Tiling t); /* Only the axes that cut dimensions. */

/* Whether the axes of `t` begin with those of `prefix`, whatever their dimensions. */
bool tiling_starts_with(Tiling t, Tiling prefix);

/* Whether the axis is independent of all that are in it. */
bool tiling_admits(Grid *g, Tiling t, int axis);

/* These add minor axes: one that is admitted; all of a list, to one dimension; and those of another
 * tiling that are admitted, each to its own. */
void tiling_add(const Grid *g, Tiling *t, int axis, int dim);
Tiling tiling_with(const Grid *g, Tiling t, Tiling axes, int dim);
Tiling tiling_merged(Grid *g, Tiling t, Tiling more);

/* The number of tiles, and which of them a device has in row-major order. */
int tile_count(const Grid *g, Tiling t);
int tile_index(const Grid *g, Tiling t, int device);

static inline int tiles_along(const Grid *g, Tiling t, int dim)
{
    return tile_count(g, tiling_only(t, dim));
}

static inline int64_t shard_size(int64_t size, int64_t tiles)
{
    return size / tiles + (size % tiles != 0);
}

/* All devices, ordered by their tile of `major`, then by id among those that share both tiles, and
 * then by their tile of `minor`. It is an iota if it can be. The lists live in `arena`. */
Devices grid_order(const Grid *g, Arena *arena, Tiling major, Tiling minor);
