/* Growable arrays in an arena. `VEC(int) v = {0}` is empty. */
#pragma once

#include "base/arena.h"

#define VEC(Type)                                                                                  \
    struct {                                                                                       \
        Type *at;                                                                                  \
        int64_t count, capacity;                                                                   \
    }

/* Appends an item. `vec` is a pointer, and is evaluated more than once. */
#define VEC_PUSH(arena, vec, ...)                                                                  \
    do {                                                                                           \
        __typeof__(*(vec)->at) pushed_ = __VA_ARGS__;                                              \
        if ((vec)->count == (vec)->capacity)                                                       \
            (vec)->at = vec_grow(arena, (vec)->at, &(vec)->capacity, sizeof pushed_);              \
        (vec)->at[(vec)->count++] = pushed_;                                                       \
    } while (0)

#define VEC_POP(vec) ((vec)->at[--(vec)->count])
#define VEC_LAST(vec) ((vec)->at[(vec)->count - 1])

/* Returns a copy of the full array `items` with twice the capacity. */
void *vec_grow(Arena *arena, const void *items, int64_t *capacity, size_t item_size);
