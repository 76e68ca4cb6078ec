/* Factor rules. As in an einsum, an instruction is a nest of loops, its *factors*, and each
 * dimension of its operands and results is made of some of them. Propagation and partitioning know
 * opcodes only through these.
 *
 * A *split* says which axes cut which factors. It is a Tiling, with factors for dimensions. */
#pragma once

#include "ir/module.h"
#include "passes/partition/grid.h"

typedef enum {
    FACTOR_PARALLEL, /* Each device does its own part. */
    FACTOR_WINDOWED, /* The same, but it needs elements of its neighbours. */
    FACTOR_REDUCED,  /* No result has it: the devices' results are yet to be combined. */
    FACTOR_WHOLE,    /* It cannot be cut, but shardings propagate along it. */
} FactorKind;

typedef struct {
    FactorKind kind;
    int64_t size;
    bool even; /* Its tiles must divide its size. */
    /* How far beyond a shard of operand 0 a device reads, and how much further each next device
     * does, in all: only to estimate the cost. */
    int64_t halo, drift;
} Factor;

/* A dimension's factors come from major to minor. One can be cut only when `major`, the one before
 * it or -1, is cut into single elements. What belongs to no factor must be whole. */
typedef struct {
    int dim, factor, major;
} Link;

typedef struct {
    const Shape *shape;
    VEC(Link) links;
} Term;

typedef struct {
    Arena *arena;
    const Instr *in;
    VEC(Factor) factors;
    Term *terms; /* The operands, and then the arrays of the result. */
    int operand_count, term_count;
    Opcode fold;         /* Combines the devices' results; OP_COUNT if the instruction does that, */
    bool gathers;        /* and whether it then gathers them all. */
    bool passes_through; /* It only moves or maps elements, so its shardings are best kept equal. */
    double work;         /* Roughly its flops. */
} Rule;

/* NULL if it needs all its operands whole. */
const Rule *rule_of(Arena *arena, const Instr *in);

/* Extends a split by the axes with which a term is tiled, as far as they agree with it. If `within`
 * is a term, only that one's factors are cut. */
Tiling split_extended(Grid *g, const Rule *r, Tiling split, int term, Tiling tiling, int within);

/* Cuts a factor by one more axis, if it can be. */
bool split_add(Grid *g, const Rule *r, Tiling *split, int factor, int axis);

/* How a split tiles the dimensions of a term. */
Tiling split_tiling(const Grid *g, const Rule *r, Tiling split, int term);

/* The axes that cut reduced factors, as UNREDUCED. */
Tiling split_reduced(const Grid *g, const Rule *r, Tiling split);

/* Whether each device can make any part of its value by itself, so that it needs no sharding: it is
 * a few cheap steps from constants, iotas and scalars. `depths` is by id, and is filled in by calls
 * in the computation's order. */
bool instr_is_free(const Instr *in, int *depths);

/* For the rules, and the code that does what they promise. */

/* How the dimensions of a gather's or scatter's operand, indices and slices correspond. */
typedef struct {
    Ints window;    /* For each dimension of the operand, that of the slices, or -1. */
    Ints sizes;     /* And the size of a slice along it. */
    Ints batch;     /* For each dimension of the indices, that of the slices, or -1. */
    Ints index_map; /* For each component of an index, the dimension of the operand. */
} Indexing;
Indexing indexing_of(Arena *arena, const Instr *in);

bool window_is_trivial(WindowDim w);
bool window_is_cumulative(WindowDim w, int64_t size);

/* Whether a convolution sums along a spatial dimension, as the gradient of a kernel does. */
bool convolution_contracts(const Instr *in, int spatial);

/* A frontend attribute that spmd-partitioning gives a select-and-scatter for a while: its window's
 * padding stands for real elements, which are the number that this holds. */
#define PADDED_WITH_NOTE "spmd_padded_with"
