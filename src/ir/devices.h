/* Attribute values that speak of devices: shardings and replica groups. */
#pragma once

#include "base/ints.h"

/* An array of device ids: `[2,2]0,1,2,3`, or `[2,2]<=[2,2]T(1,0)`, which counts from 0 in an array
 * of `iota_dims`, transposes it by `iota_order`, and reshapes it to `dims`. The reader has checked
 * that the sizes agree. */
typedef struct {
    Ints dims;
    Ints ids; /* Empty in the iota form. */
    Ints iota_dims, iota_order;
} Devices;

/* The id at a row-major position. */
int64_t devices_at(const Devices *devices, int64_t position);

/* mesh['x'=2,'y'=4], with an optional order of devices. */
typedef struct {
    SLICE(Str) names;
    Devices
        devices; /* dims are the axes' sizes. With neither ids nor an iota, they count from 0. */
} Mesh;

int64_t mesh_find_axis(const Mesh *mesh, Str name); /* The first of that name, or -1. */

/* A mesh axis, 'x', or the part of it written 'x':(pre_size)size. */
typedef struct {
    int64_t axis, pre_size, size; /* pre_size is 0 for the whole axis. */
} AxisRef;

typedef struct {
    SLICE(AxisRef) refs;
    bool open; /* Ends in `?`: propagation may add axes. */
} AxisList;

typedef struct {
    enum { GROUPS_LISTED, GROUPS_IOTA, GROUPS_MESH } form;
    IntLists listed; /* {{0,1},{2,3}} */
    Devices iota;    /* [groups,size]<=[...] */
    Mesh mesh;       /* mesh[...] {'x'}: a group varies along `axes`. */
    AxisList axes;
} ReplicaGroups;

/* These accept NULL, which like `{}` has no groups and means one group of all devices. The compact
 * forms can stand for billions of ids: look at the counts before expanding. */
int64_t replica_groups_count(const ReplicaGroups *groups);
int64_t replica_groups_size(const ReplicaGroups *groups); /* Of the first group; 0 if none. */
IntLists replica_groups_expand(Arena *arena, const ReplicaGroups *groups);

typedef struct Metadata Metadata;
typedef struct Sharding Sharding;

typedef enum {
    SHARDING_REPLICATED,
    SHARDING_MANUAL,
    SHARDING_UNREDUCED,
    SHARDING_UNKNOWN,
    SHARDING_MAXIMAL,
    SHARDING_TILED,
    SHARDING_TUPLE,
} ShardingKind;

/* The form that names mesh axes: {mesh['x'=2], [{'x'}, {}], replicated={...}}. */
typedef struct {
    Mesh mesh;
    SLICE(AxisList) dims;
    AxisList replicated, unreduced, manual;
    enum { UNREDUCED_SUM, UNREDUCED_MAX, UNREDUCED_MIN } reduction; /* That those axes await. */
} NamedSharding;

struct Sharding {
    ShardingKind kind;
    int64_t device;             /* MAXIMAL; -1 is the host. */
    Devices tiles;              /* TILED: a dimension per axis, then one per subgroup. */
    Ints subgroups;             /* last_tile_dims, as ShardingKinds. */
    bool last_tile_replicated;  /* last_tile_dim_replicate: one more dimension of tiles. */
    const NamedSharding *named; /* Replaces the three above. */
    enum { SHARD_ALONE, SHARD_AS, SHARD_LIKE } group_kind;
    int64_t group;
    SLICE(const Metadata *) metadata;
    SLICE(const Sharding *) elements; /* TUPLE: one per leaf of the shape. */
};
