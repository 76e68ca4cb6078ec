/* The simplest spelling of a tiled sharding, which is the one that XLA keeps and prints. */
#pragma once

#include "ir/devices.h"

/* Drops an iota's axes of size 1, and merges those that its transpose leaves together. */
Devices devices_simplify(Arena *arena, Devices devices);

/* Orders and merges the subgroups, and sorts the devices that hold the same tile. The sharding may
 * turn out to be replicated, manual or unreduced as a whole. */
void tiling_simplify(Arena *arena, Sharding *tiled);

/* Gives each leaf of a tuple shape the sharding, if that is not a tuple's already. */
const Sharding *sharding_for_leaves(Arena *arena, const Sharding *s, int64_t leaf_count);

bool axis_refs_overlap(AxisRef a, AxisRef b);
