/* The inside of spmd-partitioning.
 *
 * Each array of the whole program is a *value*, which one device holds in some *versions*, each
 * with its tiling. An instruction is given the split of its factors that costs least with the
 * versions at hand, takes its operands in the tilings of that split, and leaves its result as it
 * falls, which may be as unreduced sums. The sharding that a value was given is its *home*: the
 * place that its producer reckons with, and where it is brought at once if it has several users.
 * Versions that end up unused are swept away. */
#pragma once

#include "passes/expand/expand.h"
#include "passes/partition/factors.h"
#include "passes/partition/passes.h"
#include "passes/partition/route.h"

typedef struct {
    Instr *local;
    Tiling tiling; /* Without manual axes. */
} Version;

typedef struct {
    const Shape *shape; /* Whole. */
    const Instr *origin;
    Tiling home, manual;
    VEC(Version) versions;
    /* It is made anew for each tiling: from nothing that would have to be sent, or from a version
     * of its one operand.
     */
    enum { MADE_ONCE, MADE_FREELY, MADE_FROM_OPERAND } made;
    const Rule *rule; /* For those. */
} Value;

/* Why collectives are being built, and the manual axes that they must not cross. */
typedef struct {
    const Shape *from_shape, *to_shape;
    Tiling from, to, manual;
    bool is_step; /* Within an instruction that makes the one array from the other. */
} Occasion;

typedef struct {
    PassContext *cx;
    Arena *arena;
    Annotations annotations;
    Grid *grid;
    Routes routes;
    Type index_type;
    int64_t channel; /* The last one used. */
    Computation *reducers[TYPE_COUNT][OP_COUNT];
    Occasion occasion;

    /* Of the computation at hand. */
    Builder b;
    Value ***values; /* By id and leaf. */
    Map tables;
} Spmd;

/* One instruction with a rule, on one device. */
typedef struct {
    Spmd *s;
    Builder *b;
    const Instr *in;
    const Rule *rule;
    Value **values;     /* Of its operands. */
    Instr **operands;   /* Their shards, which may be replaced. */
    Tiling *tilings;    /* Of the rule's terms. */
    Tiling reduced;     /* The axes of reduced factors. */
    Tiling unreduced;   /* Those, and the axes along which its operands are unreduced. */
    const Shape *shape; /* Of its result on this device. */
} Job;

/* spmd_module.c. The shapes are tuples of the entry's parameters and its result. */

void spmd_prepare(Spmd *s);
void spmd_finish(Spmd *s, const Shape *whole, const Shape *local, const Tiling *tilings);

/* leaves.c. A list of tilings has one for each leaf; where it is NULL, all are whole. */

static inline Value **values_of(const Spmd *s, const Instr *in)
{
    return s->values[in->id];
}

Value **values_new(Spmd *s, const Instr *in); /* As yet without versions. */
Tiling *values_homes(Spmd *s, const Instr *in);
Value **values_forwarded(Spmd *s, const Instr *in); /* Of a tuple, an element or a copy. */

const Shape *shard_shapes(Spmd *s, const Shape *shape, const Tiling *tilings);
Instr *values_assemble(Spmd *s, const Shape *shape, Value **leaves, const Tiling *tilings);
void values_take_apart(Spmd *s, Instr *local, const Shape *shape, Value **leaves,
                       const Tiling *tilings);
Instr *operand_as(Spmd *s, const Instr *in, int index, const Tiling *tilings);
Instr **operands_whole(Spmd *s, const Instr *in);

/* effects.c */

/* The one device that does it, or -1 if all do. A send or recv answers for its done. */
int64_t effect_device(Spmd *s, const Instr *in);

/* Builds an instruction, or a start and its end, and adds versions to the values of that. */
Instr *build_on_one_device(Spmd *s, const Instr *start, const Instr *end, int64_t device);

/* values.c */

const Shape *shard_shape(const Spmd *s, const Shape *array, Tiling t);

/* A version, which is built if there is none; and the bytes that this would move. */
Instr *value_as(Spmd *s, Value *v, Tiling t);
double value_cost(Spmd *s, Value *v, Tiling t);
double reshard_cost(Spmd *s, const Value *v, Tiling from, Tiling to);

/* Builds an instruction that has a rule, on the values of its operands. Adds a version to each of
 * its results, and returns the instruction's own part. */
Instr *run_split(Spmd *s, const Rule *r, Tiling split, Value **operands, Value **results);

/* choice.c */

Tiling choose_split(Spmd *s, const Rule *r, Value **operands, Value **results);

/* The tiling in which a split wants an operand, or leaves a result. */
Tiling term_tiling(const Spmd *s, const Rule *r, Tiling split, int term);

/* reshard.c */

/* The one way to change the tiling of a value. `fold` combines what is unreduced. */
Instr *reshard(Spmd *s, const Value *v, Version from, Tiling to, Opcode fold);

/* Among the devices that differ only along `axes`, of an array that is tiled as `held`. The pairs
 * are of tile indices along those axes. */
Instr *build_all_gather(Spmd *s, Instr *x, Tiling held, Tiling axes, int dim);
Instr *build_permute_along(Spmd *s, Instr *x, Tiling held, Tiling axes, const int *target_of);

/* A scalar that is `by_tile[i]` on the devices of tile i; and one that is `step * i`. */
Instr *build_by_tile(Spmd *s, Tiling axes, const int64_t *by_tile);
Instr *build_tile_offset(Spmd *s, Tiling axes, int64_t step);

/* x on the devices of one tile, and the scalar on all others. */
Instr *build_only_on(Spmd *s, Tiling axes, int64_t tile, Instr *x, Instr *otherwise);

/* What changes no bit of a sum: for floats, -0. */
Instr *build_nothing(Builder *b, Type type);

/* halo.c */

/* Elements [begin, end) along a dimension of a tiled array, laid down at `position` of a line. */
typedef struct {
    Instr *local;
    int64_t begin, end, position;
} Part;
typedef SLICE(Part) Parts;

/* The device of tile i reads `length` elements of that line, from `first + i * step`. */
typedef struct {
    int64_t first, step, length;
} Reach;

/* Gives each device what it reads. Where there is no part it gets `fill`, or anything if that is
 * NULL. The parts are tiled as `t`, and do not overlap. */
Instr *build_halo(Spmd *s, Tiling t, int dim, Parts parts, Reach reach, Instr *fill);

/* `first`, `first + 1`, ...: a vector of indices. */
Instr *build_count_from(Spmd *s, Instr *first, int64_t length);

/* The slices of x along a dimension at a vector of positions, which are clamped. */
Instr *build_take(Builder *b, Instr *x, int dim, Instr *positions);

/* x where the positions, which run along its dimensions `dims`, are in [0, limit); elsewhere
 * `otherwise`, a scalar or an array. */
Instr *build_where_within(Builder *b, Instr *positions, int64_t limit, Ints dims, Instr *x,
                          Instr *otherwise);

/* local.c and local_windows.c: what one device does. */

Instr *job_build(Job *j);

/* The instruction itself on the job's operands, with some attributes changed. */
Instr *job_build_with(Job *j, Attrs changes);

/* The shard of an operand, with `fill` in the padding of the dimensions that are reduced. */
Instr *job_masked(Job *j, int operand, Instr *fill);

static inline Tiling job_axes(const Job *j, int term, int64_t dim)
{
    return tiling_only(j->tilings[term], (int)dim);
}

/* What may be folded into a reduction that starts from `init` any number of times. */
Instr *build_filling(Builder *b, Opcode fold, Instr *init);

/* The slice that a concatenate takes as operand i, if it had better read what that is cut from. */
const Instr *concatenated_slice(const Instr *in, int i);

Instr *local_slice(Job *j), *local_pad(Job *j), *local_concatenate(Job *j), *local_reverse(Job *j),
    *local_convolution(Job *j), *local_reduce_window(Job *j), *local_select_and_scatter(Job *j);
