/* Growable arrays in an arena. `VEC(int) v = {0}` is empty. */
#pragma once

#include "base/arena.h"

#define VEC(Type)                                                                                  \
    struct {                                                                                       \
        Type *at;                                                                                  \
        int64_t count, capacity;                                                                   \
    }

/* Adds an item for the caller to fill in, and returns its address. `vec` is a pointer, and is
 * evaluated more than once. */
#define VEC_EXTEND(arena, vec)                                                                     \
    ({                                                                                             \
        if ((vec)->count == (vec)->capacity)                                                       \
            (vec)->at = vec_grow(arena, (vec)->at, &(vec)->capacity, sizeof *(vec)->at);           \
        &(vec)->at[(vec)->count++];                                                                \
    })

/* Appends an item. It is computed first, at the cost of a copy, so it may read or change `vec`. */
#define VEC_PUSH(arena, vec, ...)                                                                  \
    do {                                                                                           \
        __typeof__(*(vec)->at) pushed_ = __VA_ARGS__;                                              \
        *VEC_EXTEND(arena, vec) = pushed_;                                                         \
    } while (0)

#define VEC_POP(vec) ((vec)->at[--(vec)->count])
#define VEC_LAST(vec) ((vec)->at[(vec)->count - 1])

/* Returns a copy of the full array `items` with twice the capacity. */
void *vec_grow(Arena *arena, const void *items, int64_t *capacity, size_t item_size);
