#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 8, SMALLEST_BLOCK = 1 << 10, LARGEST_BLOCK = 1 << 20 };

struct ArenaBlock {
    ArenaBlock *older;
    char bytes[];
};

__attribute__((weak)) _Noreturn void out_of_memory(void)
{
    abort();
}

static char *add_block(Arena *arena, size_t size)
{
    ArenaBlock *block = calloc(1, sizeof *block + size);
    if (!block)
        out_of_memory();
    block->older = arena->blocks;
    arena->blocks = block;
    arena->held += size;
    return block->bytes;
}

/* Blocks grow with the arena. A large request gets a block to itself, and the current one stays. */
static void *alloc_in_new_block(Arena *arena, size_t bytes)
{
    size_t size = min64(SMALLEST_BLOCK + arena->held, LARGEST_BLOCK);
    if (bytes > size / 4)
        return add_block(arena, bytes);
    char *start = add_block(arena, size);
    arena->next = start + bytes;
    arena->end = start + size;
    return start;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        out_of_memory();
    bytes = (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (bytes >= (uintptr_t)arena->end - (uintptr_t)arena->next)
        return alloc_in_new_block(arena, bytes);
    arena->next += bytes;
    return arena->next - bytes;
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_alloc(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = arena_alloc(arena, size, 1);
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

void arena_free(Arena *arena)
{
    for (ArenaBlock *block = arena->blocks, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    *arena = (Arena){0};
}
