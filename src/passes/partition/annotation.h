/* Between the shardings of a module, in all their spellings, and tilings of its grid. */
#pragma once

#include "passes/partition/grid.h"
#include "passes/partition/notes.h"

/* The custom calls that constrain a sharding, and that enter and leave a manual region. */
#define CONSTRAINT_TARGET "Sharding"
#define TO_MANUAL_TARGET "SPMDFullToShardShape"
#define FROM_MANUAL_TARGET "SPMDShardToFullShape"

bool instr_calls_target(const Instr *in, const char *target);

/* A custom call that only speaks of the sharding of its one operand, whose value it has. */
bool instr_is_constraint(const Instr *in);

typedef struct {
    Module *module;
    Diags *diags;
    Grid grid;
    const Mesh *mesh; /* The one that names axes in messages. */
    Tiling *mesh_axes;
    Map read, written;
} Annotations;

typedef VEC(const Sharding *) ShardingVec;

/* What a sharding says of one array. */
typedef struct {
    bool is_given;
    Tiling tiling;
    uint64_t open;        /* Bit i: propagation may cut dimension i further. */
    const Sharding *text; /* NULL if the instruction has none. */
} Annotation;

/* Notes the module's count of partitions and its mesh, for which it makes up names if it must.
 * Returns false after adding an error. */
bool annotations_open(Annotations *a, Arena *arena, Module *m, Diags *diags);

/* One for each leaf of its shape. Those that do not fit add an error, and are not given. */
Annotation *annotations_of(Annotations *a, const Instr *in);

/* The sharding of a shape whose leaves have those tilings. */
const Sharding *sharding_of_tilings(Annotations *a, const Shape *shape, const Tiling *leaves);

/* The sharding of each leaf of a shape; all NULL for no sharding. */
const Sharding **sharding_leaves(Arena *arena, const Sharding *s, const Shape *shape);

/* The number of leaves before an element of a tuple. */
int64_t leaves_before(const Shape *tuple, int64_t index);

/* f32[8,16] [{data},{}] unreduced={model} */
Str tiling_text(Annotations *a, const Shape *array, Tiling t);
