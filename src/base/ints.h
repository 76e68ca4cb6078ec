/* Lists of integers: dimensions, axes, permutations, indices. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

typedef SLICE(int64_t) Ints;
typedef SLICE(Ints) IntLists;
typedef VEC(int64_t) IntVec;

/* A list that lives until the end of the enclosing block. */
#define INTS(...) ((Ints){(const int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__}))})
#define NO_INTS ((Ints){NULL, 0})

static inline Ints ints_of(IntVec vec)
{
    return (Ints){vec.at, vec.count};
}

bool ints_equal(Ints a, Ints b);
int64_t ints_find(Ints list, int64_t value); /* The first position, or -1. */
bool ints_contain(Ints list, int64_t value);
bool ints_are_sorted(Ints list); /* Each is at least the one before. */
bool ints_are_iota(Ints list);   /* 0, 1, 2, ... */

/* Whether the values are distinct and in [0, rank). Rank is at most 64. */
bool ints_are_axes(Ints list, int64_t rank);
bool ints_is_permutation(Ints list, int64_t rank);

/* The product of sizes, or -1 if one is negative or the product overflows. */
int64_t ints_product(Ints list);

Ints ints_copy(Arena *arena, Ints list);
Ints ints_range(Arena *arena, int64_t begin, int64_t end);
Ints ints_repeat(Arena *arena, int64_t value, int64_t count);
Ints ints_concat(Arena *arena, Ints a, Ints b);
Ints ints_sorted(Arena *arena, Ints list);
Ints ints_select(Arena *arena, Ints list, Ints positions); /* result[i] = list[positions[i]] */
Ints ints_without(Arena *arena, Ints list, Ints positions);
Ints ints_complement(Arena *arena, Ints axes, int64_t rank); /* The other axes, ascending. */
Ints ints_inverse(Arena *arena, Ints permutation);

void ints_print(Buf *out, Ints list);           /* 1,2,3 */
const char *ints_text(Arena *arena, Ints list); /* {1,2,3}, cut if long: for messages. */
