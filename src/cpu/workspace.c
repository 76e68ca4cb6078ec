/* Plays the tenants' arrivals and departures through an allocator with a free list for each class
 * of sizes, which takes constant time for each. */
#include "cpu/workspace.h"

#include <stdlib.h>

enum {
    CLASS_BITS = 3, /* Each power of two is cut into 2^3 classes. */
    CLASS_COUNT = 64 << CLASS_BITS,
    PROBES = 8, /* How many holes of a class to try. */
};

/* Blocks tile the workspace. No two holes are neighbours. */
typedef struct Block Block;
struct Block {
    int64_t offset, bytes;
    Block *below, *above;
    Block *next, **link; /* In a free list; `link` is NULL while the block is in use. */
};

typedef struct {
    Arena *arena;
    Block *holes[CLASS_COUNT]; /* The most recently freed first. */
    Block *top;
} Heap;

static int class_of(int64_t bytes)
{
    int shift = (int)max64(63 - __builtin_clzll(bytes) - CLASS_BITS, 0);
    return (shift << CLASS_BITS) + (int)(bytes >> shift);
}

static void list_hole(Heap *heap, Block *block)
{
    block->link = &heap->holes[class_of(block->bytes)];
    block->next = *block->link;
    if (block->next)
        block->next->link = &block->next;
    *block->link = block;
}

static void unlist_hole(Block *block)
{
    *block->link = block->next;
    if (block->next)
        block->next->link = block->link;
    block->link = NULL;
}

static Block *insert_above(Heap *heap, Block *below, int64_t bytes)
{
    Block *block = NEW(heap->arena, Block);
    *block = (Block){below->offset + below->bytes, bytes, below, below->above, NULL, NULL};
    *(below->above ? &below->above->below : &heap->top) = block;
    below->above = block;
    return block;
}

static void absorb_above(Heap *heap, Block *block)
{
    Block *gone = block->above;
    block->bytes += gone->bytes;
    block->above = gone->above;
    *(gone->above ? &gone->above->below : &heap->top) = block;
}

static Block *find_hole(const Heap *heap, int64_t bytes)
{
    for (int class = class_of(bytes); class < CLASS_COUNT; class ++) {
        Block *hole = heap->holes[class];
        for (int i = 0; hole && i < PROBES; hole = hole->next, i++)
            if (hole->bytes >= bytes)
                return hole;
    }
    return NULL;
}

/* NULL if the workspace would overflow. */
static Block *allocate(Heap *heap, int64_t bytes)
{
    Block *block = find_hole(heap, bytes);
    if (!block && heap->top->link)
        block = heap->top;
    if (block)
        unlist_hole(block);
    else
        block = insert_above(heap, heap->top, 0);
    int64_t spare = block->bytes - bytes;
    block->bytes = bytes;
    if (spare > 0)
        list_hole(heap, insert_above(heap, block, spare));
    return block->offset <= INT64_MAX - bytes ? block : NULL;
}

static void release(Heap *heap, Block *block)
{
    if (block->above && block->above->link) {
        unlist_hole(block->above);
        absorb_above(heap, block);
    }
    if (block->below->link) {
        block = block->below;
        unlist_hole(block);
        absorb_above(heap, block);
    }
    list_hole(heap, block);
}

typedef struct {
    int64_t time; /* Doubled, and one more for a departure. */
    int64_t tenant;
} Event;

static int compare_events(const void *a, const void *b)
{
    const Event *x = a, *y = b;
    int64_t difference = x->time != y->time ? x->time - y->time : x->tenant - y->tenant;
    return (difference > 0) - (difference < 0);
}

int64_t workspace_pack(Arena *arena, Tenants tenants)
{
    Event *events = NEW_ARRAY(arena, Event, 2 * tenants.count);
    for (int64_t i = 0; i < tenants.count; i++) {
        events[2 * i] = (Event){2 * tenants.at[i]->begin, i};
        events[2 * i + 1] = (Event){2 * tenants.at[i]->end + 1, i};
    }
    qsort(events, 2 * tenants.count, sizeof *events, compare_events);

    Block floor = {0}, **homes = NEW_ARRAY(arena, Block *, tenants.count);
    Heap heap = {.arena = arena, .top = &floor};
    for (const Event *event = events; event < events + 2 * tenants.count; event++) {
        Block **home = &homes[event->tenant];
        if (*home) {
            release(&heap, *home);
            continue;
        }
        *home = allocate(&heap, tenants.at[event->tenant]->bytes);
        if (!*home)
            return -1;
        tenants.at[event->tenant]->offset = (*home)->offset;
    }
    return heap.top->offset + heap.top->bytes;
}
