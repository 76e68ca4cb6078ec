/* Shardy's attributes, as the MLIR text that frontend attributes carry:
 *
 *     {mesh = #sdy.mesh<["x"=4, "y"=2], device_ids=[...]>}
 *     #sdy.sharding<@mesh, [{"x", ?}, {"y":(1)2}p1], replicated={...}, unreduced={...}>
 *     #sdy.sharding_per_value<[<@mesh, [...]>, ...]>
 *     #sdy<manual_axes{"x"}>
 *
 * What is read lives in the module. A mistake is an error at `place`, and gives nothing. */
#pragma once

#include "passes/partition/annotation.h"

typedef struct {
    Module *module;
    Diags *diags;
    Map meshes;       /* By name. */
    const Mesh *main; /* The first with the most devices; NULL if none has axes. */
} Shardy;

void shardy_read_meshes(Shardy *s, Str text, Place place);
ShardingVec shardy_read_shardings(Shardy *s, Str text, Place place); /* One, or one per value. */
AxisList shardy_read_manual_axes(Shardy *s, const Mesh *mesh, Str text, Place place);

/* A sharding of the kind that reading its text would give. */
const Sharding *sharding_named(Arena *arena, NamedSharding named);
