#include "base/vec.h"

#include <string.h>

void *vec_grow(Arena *arena, const void *items, int64_t *capacity, size_t item_size)
{
    int64_t count = *capacity;
    *capacity = max64(2 * count, 2);
    void *grown = arena_alloc(arena, *capacity, item_size);
    return count ? memcpy(grown, items, count * item_size) : grown;
}
