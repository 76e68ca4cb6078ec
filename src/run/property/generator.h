/* Random valid modules, for the property tests. Like them, it is built only into the unit tests.
 *
 * A computation grows by *steps*. Each takes operands from the pool of arrays made so far, or makes
 * constants and parameters, and adds its results to the pool. No step has a result that HLO leaves
 * to the implementation: a reducer that may be regrouped associates, sorts are stable, and every
 * loop ends. */
#pragma once

#include "infer/builder.h"

typedef struct {
    uint64_t state;
} Random;

int64_t random_below(Random *r, int64_t limit);

/* Small numbers, with some of the type's edge values among them. */
void random_fill(Random *r, Type type, void *data, int64_t count);

typedef struct {
    int steps;            /* Of the entry computation. */
    Ints sizes;           /* To draw each dimension from. */
    int64_t max_elements; /* Of any array in the pool. */
} ModuleScale;

/* A normal module that the caller owns. It depends on the arguments alone. */
Module *module_generate(uint64_t seed, ModuleScale scale);

/* The rest is for the steps. */

typedef struct {
    Builder b;
    Random *random;
    const ModuleScale *scale;
    uint64_t taste; /* Decides the favourites. */
    InstrVec pool;
    Instr *token; /* The latest; NULL so far. */
    int depth;    /* Of calls: 0 in the entry. */
} Generator;

/* A step returns an array for the pool, or NULL. A table of steps ends with an empty one. */
typedef struct {
    Instr *(*make)(Generator *g);
    int weight;
} Step;

extern const Step elementwise_steps[], movement_steps[], reduction_steps[], control_steps[],
    idiom_steps[], exact_steps[], dynamic_steps[];

/* How the names of computations start whose results, and whose callees' results, are exact. */
#define EXACT_NAME "exact"

/* Takes up to `most` steps. */
void gen_steps(Generator *g, int most);
void gen_keep(Generator *g, Instr *array);

/* For a new computation. Its parameters are not yet in its pool. */
Generator gen_inner(Generator *g, const char *name);

static inline int64_t gen_below(Generator *g, int64_t limit)
{
    return random_below(g->random, limit);
}

static inline int64_t gen_between(Generator *g, int64_t low, int64_t high)
{
    return low + gen_below(g, high - low + 1);
}

static inline bool gen_one_in(Generator *g, int n)
{
    return gen_below(g, n) == 0;
}

/* A number below `limit`. Most modules have a few favourites for each `question`, so that the same
 * opcodes, types and sizes meet again, as a rewrite's pattern needs them to. */
int64_t gen_favoured(Generator *g, int64_t limit, uint64_t question);

static inline int64_t gen_choose(Generator *g, Ints choices)
{
    uint64_t question = hash_bytes(0, choices.at, choices.count * sizeof *choices.at);
    return choices.at[gen_favoured(g, choices.count, question)];
}

#define ONE_OF(g, ...) gen_choose(g, INTS(__VA_ARGS__))

Type gen_type(Generator *g, unsigned classes);
int64_t gen_size(Generator *g);
Ints gen_dims(Generator *g, int64_t rank);
Ints gen_permutation(Generator *g, int64_t rank);
Ints gen_axes(Generator *g, int64_t count, int64_t rank); /* So many of them, ascending. */

/* Arrays, from the pool where possible: of some class and at least some rank; of an exact shape. */
Instr *gen_array(Generator *g, unsigned classes, int min_rank);
Instr *gen_shaped(Generator *g, Type type, Ints dims);

static inline Instr *gen_like(Generator *g, const Instr *other)
{
    return gen_shaped(g, other->shape->type, other->shape->dims);
}

/* Indices into an axis of about `size`, some of them out of range. */
Instr *gen_indices(Generator *g, Type type, Ints dims, int64_t size);

/* A reducer of one array. For integers it is often more than one operation, or does not commute. */
Computation *gen_reducer(Generator *g, Type type, bool *associates);

/* A reduce or a reduce-window of arrays and their initial values. */
Instr *gen_reduction(Generator *g, Instrs operands, Computation *reducer, bool associates);

/* Removes the instructions without users, but for the root, parameters and transfers. */
void computation_sweep(Computation *c);
