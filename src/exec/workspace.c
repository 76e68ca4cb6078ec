/* Plays the allocations' arrivals and departures through an allocator with a free list for each
 * class of sizes, which takes constant time for each. If that leaves the workspace fragmented, a
 * slower method that knows the future has a try. */
#include "exec/workspace.h"

#include <stdlib.h>
#include <string.h>

enum {
    CLASS_BITS = 3, /* Each power of two is cut into 2^3 classes. */
    CLASS_COUNT = 64 << CLASS_BITS,
    PROBES = 8,                   /* How many holes of a class, or lenders, to try. */
    MOST_TO_PLACE_BY_SIZE = 4000, /* That takes quadratic time. */
    BORROWING_ROUNDS = 8,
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
    int64_t allocation;
} Event;

static int compare_events(const void *a, const void *b)
{
    const Event *x = a, *y = b;
    int64_t difference = x->time != y->time ? x->time - y->time : x->allocation - y->allocation;
    return (difference > 0) - (difference < 0);
}

static Event *list_events(Arena *arena, Allocations allocations)
{
    Event *events = NEW_ARRAY(arena, Event, 2 * allocations.count);
    for (int64_t i = 0; i < allocations.count; i++) {
        events[2 * i] = (Event){2 * allocations.at[i]->begin, i};
        events[2 * i + 1] = (Event){2 * allocations.at[i]->end + 1, i};
    }
    qsort(events, 2 * allocations.count, sizeof *events, compare_events);
    return events;
}

static int64_t pack_in_time_order(Arena *arena, Allocations allocations)
{
    const Event *events = list_events(arena, allocations);
    Block floor = {0}, **homes = NEW_ARRAY(arena, Block *, allocations.count);
    Heap heap = {.arena = arena, .top = &floor};
    for (const Event *event = events; event < events + 2 * allocations.count; event++) {
        Block **home = &homes[event->allocation];
        if (*home) {
            release(&heap, *home);
            continue;
        }
        *home = allocate(&heap, allocations.at[event->allocation]->bytes);
        if (!*home)
            return -1;
        allocations.at[event->allocation]->offset = (*home)->offset;
    }
    return heap.top->offset + heap.top->bytes;
}

typedef struct {
    int64_t time;
    double bytes;
} Peak;

/* The last time at which the allocations that are present need the most memory. */
static Peak find_peak(Arena *arena, Allocations allocations)
{
    const Event *events = list_events(arena, allocations);
    Peak most = {0};
    double bytes = 0;
    for (const Event *event = events; event < events + 2 * allocations.count; event++) {
        bytes += (double)allocations.at[event->allocation]->bytes * (event->time % 2 ? -1 : 1);
        if (bytes >= most.bytes)
            most = (Peak){event->time / 2, bytes};
    }
    return most;
}

static bool overlap_in_time(const Allocation *a, const Allocation *b)
{
    return a->begin <= b->end && b->begin <= a->end;
}

typedef struct {
    Allocation *allocation;
    int64_t place; /* In the list that it came from, which breaks ties. */
} Ranked;

static int compare_ranked(const void *a, const void *b)
{
    const Ranked *x = a, *y = b;
    int64_t difference = y->allocation->bytes - x->allocation->bytes;
    difference = difference ? difference : x->place - y->place;
    return (difference > 0) - (difference < 0);
}

static Allocations largest_first(Arena *arena, Allocations allocations)
{
    Ranked *ranked = NEW_ARRAY(arena, Ranked, allocations.count);
    Allocations sorted = {0};
    for (int64_t i = 0; i < allocations.count; i++)
        ranked[i] = (Ranked){allocations.at[i], i};
    if (allocations.count)
        qsort(ranked, allocations.count, sizeof *ranked, compare_ranked);
    for (int64_t i = 0; i < allocations.count; i++)
        VEC_PUSH(arena, &sorted, ranked[i].allocation);
    return sorted;
}

/* Gives each allocation, largest first, the lowest place that is free throughout its time. Changes
 * nothing unless that takes less than `limit`. Returns the size of the better packing. */
static int64_t pack_by_size(Arena *arena, Allocations allocations, int64_t limit)
{
    Allocations sorted = largest_first(arena, allocations);
    Allocation *placed = NEW_ARRAY(arena, Allocation, allocations.count); /* By offset. */
    int64_t *offsets = NEW_ARRAY(arena, int64_t, allocations.count), size = 0;
    for (int64_t count = 0; count < sorted.count; count++) {
        Allocation t = *sorted.at[count];
        t.offset = 0;
        for (int64_t i = 0; i < count && placed[i].offset - t.offset < t.bytes; i++)
            if (overlap_in_time(&t, &placed[i]))
                t.offset = max64(t.offset, placed[i].offset + placed[i].bytes);
        if (t.bytes >= limit - t.offset)
            return limit;
        int64_t i = count;
        for (; i > 0 && placed[i - 1].offset > t.offset; i--)
            placed[i] = placed[i - 1];
        placed[i] = t;
        offsets[count] = t.offset;
        size = max64(size, t.offset + t.bytes);
    }
    for (int64_t i = 0; i < sorted.count; i++)
        sorted.at[i]->offset = offsets[i];
    return size;
}

int64_t workspace_pack(Arena *arena, Allocations allocations)
{
    if (allocations.count == 0)
        return 0;
    int64_t size = pack_in_time_order(arena, allocations);
    bool is_fragmented = (double)size > 1.03 * find_peak(arena, allocations).bytes;
    return is_fragmented && allocations.count <= MOST_TO_PLACE_BY_SIZE
               ? pack_by_size(arena, allocations, size)
               : size;
}

static bool can_borrow(const Allocation *lender, const Allocation *borrower)
{
    bool can = borrower->end < lender->begin && borrower->kind == lender->kind;
    for (const Allocation *other = lender->next_borrower; other && can;
         other = other->next_borrower)
        can = !overlap_in_time(other, borrower);
    return can;
}

/* Each lender takes at most one of the borrowers, which are all present at `time`. */
static void borrow_at(Arena *arena, Allocations borrowers, Allocations lenders, int64_t time)
{
    Allocations roomy = {0}; /* The vacant lenders that are large enough, the smallest last. */
    int64_t next = 0;
    FOR_EACH(borrower, borrowers) {
        if ((*borrower)->lender || (*borrower)->begin > time || (*borrower)->end < time)
            continue;
        for (; next < lenders.count && lenders.at[next]->bytes >= (*borrower)->bytes; next++)
            if (can_borrow(lenders.at[next],
                           &(Allocation){time, time, .kind = lenders.at[next]->kind}))
                VEC_PUSH(arena, &roomy, lenders.at[next]);
        for (int64_t i = roomy.count - 1; i >= max64(roomy.count - PROBES, 0); i--) {
            Allocation *lender = roomy.at[i];
            if (!can_borrow(lender, *borrower))
                continue;
            (*borrower)->lender = lender;
            (*borrower)->next_borrower = lender->next_borrower;
            lender->next_borrower = *borrower;
            memmove(roomy.at + i, roomy.at + i + 1, (--roomy.count - i) * sizeof *roomy.at);
            break;
        }
    }
}

Allocations workspace_borrow(Arena *arena, Allocations allocations, Allocations lenders)
{
    if (lenders.count == 0)
        return allocations;
    Allocations borrowers = largest_first(arena, allocations);
    lenders = largest_first(arena, lenders);
    for (int round = 0; round < BORROWING_ROUNDS && allocations.count; round++) {
        Allocations left = {0};
        borrow_at(arena, borrowers, lenders, find_peak(arena, allocations).time);
        FOR_EACH(allocation, allocations)
            if (!(*allocation)->lender)
                VEC_PUSH(arena, &left, *allocation);
        if (left.count == allocations.count)
            break;
        allocations = left;
    }
    return allocations;
}
