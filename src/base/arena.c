#include "base/arena.h"

#include "base/pages.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 8, SMALLEST_BLOCK = 1 << 10, LARGEST_BLOCK = 1 << 20 };

/* The sanitizer watches only what comes from malloc. */
#ifdef __SANITIZE_ADDRESS__
enum { IS_SANITIZED = true };
#else
enum { IS_SANITIZED = false };
#endif

struct ArenaBlock {
    ArenaBlock *older;
    size_t mapped; /* Its size if it is from map_block, and 0 if it is from calloc. */
    char bytes[];
};

__attribute__((weak)) _Noreturn void out_of_memory(void)
{
    abort();
}

/* Not aligned_alloc, whose memory would have to be cleared a second time. */
static ArenaBlock *map_block(size_t size)
{
    size_t mapped = whole_huge_pages(size);
    char *start = mmap(NULL, mapped + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t skipped = -(uintptr_t)start % HUGE_PAGE_BYTES;
    ArenaBlock *block = (ArenaBlock *)(start + skipped);
    if (skipped)
        munmap(start, skipped);
    munmap(start + skipped + mapped, HUGE_PAGE_BYTES - skipped);
    madvise(block, size, MADV_HUGEPAGE);
    block->mapped = mapped;
    return block;
}

/* Returns the block's bytes. `size` includes its header. */
static char *add_block(Arena *arena, size_t size, bool is_huge)
{
    ArenaBlock *block = is_huge ? map_block(size) : calloc(1, size);
    if (!block)
        out_of_memory();
    block->older = arena->blocks;
    arena->blocks = block;
    arena->held += size;
    return block->bytes;
}

static void start_block(Arena *arena, size_t size, bool is_huge)
{
    arena->next = add_block(arena, size, is_huge);
    arena->end = (char *)arena->blocks + size;
}

void arena_expect(Arena *arena, size_t bytes)
{
    if (bytes >= WORTH_A_HUGE_PAGE && !IS_SANITIZED)
        start_block(arena, HUGE_PAGE_BYTES, true);
}

/* Blocks grow with the arena, or stay huge pages once it has one. A large request gets a block to
 * itself, and the current one stays. */
static void *alloc_in_new_block(Arena *arena, size_t bytes)
{
    bool is_huge = arena->blocks && arena->blocks->mapped;
    size_t size = is_huge ? HUGE_PAGE_BYTES : min64(SMALLEST_BLOCK + arena->held, LARGEST_BLOCK);
    if (bytes > size / 4)
        return add_block(arena, sizeof(ArenaBlock) + bytes, is_huge);
    start_block(arena, size, is_huge);
    arena->next += bytes;
    return arena->next - bytes;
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
        if (block->mapped)
            munmap(block, block->mapped);
        else
            free(block);
    }
    *arena = (Arena){0};
}
