#include "base/arena.h"

#include "base/pages.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 8, SMALLEST_BLOCK = 1 << 10 };

/* The sanitizer watches only what comes from malloc. */
#ifdef __SANITIZE_ADDRESS__
enum { IS_SANITIZED = true };
#else
enum { IS_SANITIZED = false };
#endif

struct ArenaBlock {
    ArenaBlock *older;
    size_t mapped; /* Its size if it is in huge pages, and 0 if it is from calloc. */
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

/* Takes `bytes` from a new block of `size`. Whichever of that and the current block has
 * more room left is then the current one. */
static void *add_block(Arena *arena, size_t size, size_t bytes)
{
    ArenaBlock *block =
        size >= WORTH_A_HUGE_PAGE && !IS_SANITIZED ? map_block(size) : calloc(1, size);
    if (!block)
        out_of_memory();
    block->older = arena->blocks;
    arena->blocks = block;
    arena->held += size;
    if (size - sizeof *block - bytes > (uintptr_t)arena->end - (uintptr_t)arena->next) {
        arena->next = block->bytes + bytes;
        arena->end = (char *)block + size;
    }
    return block->bytes;
}

/* Blocks grow with the arena, and then are one huge page. A piece that would leave much of that
 * unused gets a block of its own size. */
static size_t block_size(const Arena *arena, size_t bytes)
{
    size_t needed = sizeof(ArenaBlock) + bytes, size = max64(SMALLEST_BLOCK + arena->held, needed);
    if (bytes > HUGE_PAGE_BYTES / 2)
        return needed;
    return size < WORTH_A_HUGE_PAGE ? size : HUGE_PAGE_BYTES;
}

void arena_expect(Arena *arena, size_t bytes)
{
    if (bytes >= WORTH_A_HUGE_PAGE)
        add_block(arena, HUGE_PAGE_BYTES, 0);
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        out_of_memory();
    bytes = (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (bytes >= (uintptr_t)arena->end - (uintptr_t)arena->next)
        return add_block(arena, block_size(arena, bytes), bytes);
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
