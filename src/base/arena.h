/* Memory that is allocated piece by piece and freed all at once. */
#pragma once

#include "base/common.h"

typedef struct ArenaBlock ArenaBlock;

/* `Arena arena = {0}` is an empty arena. */
typedef struct {
    ArenaBlock *blocks;
    char *next, *end;
    size_t held; /* Bytes in all blocks. */
} Arena;

/* Returns zeroed memory, aligned to 8 bytes. Never NULL: see out_of_memory. */
void *arena_alloc(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);

/* A hint that about this much is to come. If it is large, the arena goes on in huge pages. */
void arena_expect(Arena *arena, size_t bytes);

/* Frees everything and leaves the arena empty, ready for reuse. */
void arena_free(Arena *arena);

#define NEW(arena, Type) ((Type *)arena_alloc(arena, 1, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))
#define COPY_ARRAY(arena, items, count) arena_copy(arena, items, count, sizeof *(items))

/* Called when the system has no memory left for the IR. The library's version aborts; the tools
 * replace it with one that reports and exits. Sizes that a module dictates go to malloc instead,
 * where failure is a diagnostic. */
_Noreturn void out_of_memory(void);
