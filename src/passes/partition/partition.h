/* From a sharded module to the module of one device: see docs/partitioning.md. */
#pragma once

#include "passes/pipeline.h"

/* What --partition runs. It leaves alone a module that is for one device, or partitioned already.
 * Like pipeline_run, it takes a normal, valid module and returns false after adding an error. */
bool module_partition(Module *m, PipelineOptions options, Diags *diags);

/* Its first half, after which instructions have the shardings that are proposed for them. */
bool module_propagate_shardings(Module *m, Diags *diags);

/* Whether this or XLA's partitioner has made it. */
bool module_is_partitioned(const Module *m);

/* If its shapes are those of whole arrays that it means to be sharded, an instruction that shows
 * that; otherwise NULL. */
const Instr *module_awaits_partitioning(const Module *m);

/* An input or output of a partitioned module. */
typedef struct {
    const Shape *shape;       /* Of the whole array. */
    const Sharding *sharding; /* Replicated, unreduced, or tiled without names. */
} WholeArray;

typedef SLICE(WholeArray) WholeArrays;

/* The arrays within the entry's parameters and result, depth first, without tokens. */
typedef struct {
    WholeArrays inputs, outputs;
} Boundary;

/* The boundary of a module that module_partition has made, which lives in `owner`. False for any
 * other module, or if what it says does not fit its entry. */
bool module_boundary(const Module *m, Module *owner, Boundary *boundary);

/* Where a partition's shard is in the whole array. The shard's own array has the same dimensions on
 * every device, and beyond `sizes` it is padding. */
typedef struct {
    int64_t starts[MAX_RANK], sizes[MAX_RANK];
    int64_t copy; /* 0 on one of the partitions that hold the same values. */
    int64_t term; /* Of an unreduced array: which term of the sum it holds. */
} Shard;

Shard shard_of(WholeArray array, int64_t partition);
