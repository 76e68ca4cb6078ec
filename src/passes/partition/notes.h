/* What partitioning notes in frontend attributes, where it survives printing and other passes. */
#pragma once

#include "ir/module.h"

/* Of a module: its mesh, as a replicated sharding on it; and once it is partitioned, the tuple of
 * its whole parameters and result, with that tuple's sharding. */
#define MESH_NOTE "spmd_mesh"
#define WHOLE_SHAPES_NOTE "spmd_whole_shapes"
#define SHARDINGS_NOTE "spmd_shardings"

/* Of a collective: the sharded array that there was, and the one that was needed. */
#define FROM_NOTE "spmd_from"
#define TO_NOTE "spmd_to"

/* The value is not copied. One whose `at` is NULL removes the key. */
Pairs pairs_with(Arena *arena, Pairs pairs, const char *key, Str value);
void module_set_note(Module *m, const char *key, Str value);
Str module_note(const Module *m, const char *key);
Str instr_note(const Instr *in, const char *key);

/* A sharding in a note. It lives in `owner`, and is NULL if it is absent or malformed. */
const Sharding *module_noted_sharding(const Module *m, const char *key, Module *owner);
void module_note_sharding(Module *m, const char *key, const Sharding *s);

/* num_partitions, or else as many as its shardings speak of. */
int64_t module_partition_count(const Module *m);

/* The noted mesh. If there is none it notes that of a named sharding, or else the one that the
 * tiled shardings imply, with the axes `axis0`, `axis1`, ... */
const Mesh *module_choose_mesh(Module *m);
void module_note_mesh(Module *m, Mesh mesh);
