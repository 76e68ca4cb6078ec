/* Index expressions: sums of loop counters, quotients, remainders, clamps and values read at run
 * time. They are simplified as they are made, using their ranges, and interned: equal expressions
 * are the same pointer. An element of an array is named by one of them, its row-major offset. */
#pragma once

#include "base/ints.h"
#include "base/map.h"

typedef enum {
    INDEX_SUM,
    INDEX_COUNTER, /* Of the loop at `depth`, from `low` to `high`. */
    INDEX_VALUE,   /* `value`, clamped to the range. */
    INDEX_CLAMP,   /* `operand`, clamped to the range. */
    INDEX_DIV,     /* `operand`, which is never negative, over `divisor`. */
    INDEX_MOD,
} IndexKind;

typedef struct Index Index;

typedef struct {
    const Index *atom; /* Not a sum. */
    int64_t scale;
} Term;

/* Bit d stands for the loop at depth d. The loops around any point have different depths. */
typedef uint64_t LoopSet;
enum { MAX_LOOP_DEPTH = 62 };

struct Index {
    IndexKind kind;
    int id;
    int64_t low, high; /* Both inclusive. */
    LoopSet loops;     /* Those that it varies with. */
    /* Every index is its constant plus its terms; an atom is its own one term. */
    int64_t constant;
    SLICE(Term) terms;
    int size; /* Atoms, if it is written out in full. */
    int depth;
    const void *value;
    const Index *operand;
    int64_t divisor;
};

typedef VEC(const Index *) IndexVec;

/* `(Indices){.interned = {.arena = arena}}` is an empty table. */
typedef struct {
    Map interned;
} Indices;

const Index *index_constant(Indices *table, int64_t constant);
const Index *index_counter(Indices *table, int depth, int64_t begin, int64_t end);
const Index *index_value(Indices *table, const void *value, LoopSet loops, int64_t low,
                         int64_t high);

const Index *index_add(Indices *table, const Index *a, const Index *b, int64_t b_scale);
const Index *index_affine(Indices *table, const Index *x, int64_t scale, int64_t constant);
const Index *index_clamp(Indices *table, const Index *x, int64_t low, int64_t high);

/* These round down. The divisor is positive. */
const Index *index_div(Indices *table, const Index *x, int64_t divisor);
const Index *index_mod(Indices *table, const Index *x, int64_t divisor);

/* The largest divisor d of `size` for which x / d and x % d are just some of x's terms each, and so
 * cost nothing. */
int64_t index_free_divisor(Indices *table, const Index *x, int64_t size);

/* x with each counter replaced by the index that `by_depth` has for it. It has no INDEX_VALUE. */
const Index *index_substitute(Indices *table, const Index *x, const Index *const *by_depth);

/* The offset in an array of `dims` where the loop at depth d runs over axis d. */
const Index *index_of_axes(Indices *table, Ints dims);

/* One coordinate of the element at `offset` in an array of `dims`. */
const Index *index_coordinate(Indices *table, const Index *offset, Ints dims, int64_t axis);

/* The sum of that element's coordinates, each times its stride. */
const Index *index_restride(Indices *table, const Index *offset, Ints dims, const int64_t *strides);

/* How far x moves when the counter at `depth` steps by one. False if that is not constant. */
bool index_stride(const Index *x, int depth, int64_t *stride);

static inline bool index_is_constant(const Index *x)
{
    return x->terms.count == 0;
}

static inline int64_t index_extent(const Index *x)
{
    return x->high - x->low + 1;
}

static inline LoopSet loop_bit(int depth)
{
    return (LoopSet)1 << depth;
}

/* The least depth inside all of the loops. */
static inline int depth_inside(LoopSet loops)
{
    return loops ? 64 - __builtin_clzll(loops) : 0;
}

static inline int64_t floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

int64_t gcd64(int64_t a, int64_t b);
