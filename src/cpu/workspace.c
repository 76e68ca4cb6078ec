/* Plays the tenants' arrivals and departures through an allocator with a free list for each class
 * of sizes, which takes constant time for each. If that leaves the workspace fragmented, a slower
 * method that knows the future has a try. */
#include "cpu/workspace.h"

#include <stdlib.h>
#include <string.h>

enum {
    CLASS_BITS = 3, /* Each power of two is cut into 2^3 classes. */
    CLASS_COUNT = 64 << CLASS_BITS,
    PROBES = 8,                   /* How many holes of a class, or hosts, to try. */
    MOST_TO_PLACE_BY_SIZE = 4000, /* That takes quadratic time. */
    LODGING_ROUNDS = 8,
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

static Event *list_events(Arena *arena, Tenants tenants)
{
    Event *events = NEW_ARRAY(arena, Event, 2 * tenants.count);
    for (int64_t i = 0; i < tenants.count; i++) {
        events[2 * i] = (Event){2 * tenants.at[i]->begin, i};
        events[2 * i + 1] = (Event){2 * tenants.at[i]->end + 1, i};
    }
    qsort(events, 2 * tenants.count, sizeof *events, compare_events);
    return events;
}

static int64_t pack_in_time_order(Arena *arena, Tenants tenants)
{
    const Event *events = list_events(arena, tenants);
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

typedef struct {
    int64_t time;
    double bytes;
} Crowd;

/* The last time at which the tenants that are present need the most memory. */
static Crowd find_crowd(Arena *arena, Tenants tenants)
{
    const Event *events = list_events(arena, tenants);
    Crowd most = {0};
    double bytes = 0;
    for (const Event *event = events; event < events + 2 * tenants.count; event++) {
        bytes += (double)tenants.at[event->tenant]->bytes * (event->time % 2 ? -1 : 1);
        if (bytes >= most.bytes)
            most = (Crowd){event->time / 2, bytes};
    }
    return most;
}

static bool overlap_in_time(const Tenant *a, const Tenant *b)
{
    return a->begin <= b->end && b->begin <= a->end;
}

typedef struct {
    Tenant *tenant;
    int64_t place; /* In the list that it came from, which breaks ties. */
} Ranked;

static int compare_ranked(const void *a, const void *b)
{
    const Ranked *x = a, *y = b;
    int64_t difference = y->tenant->bytes - x->tenant->bytes;
    difference = difference ? difference : x->place - y->place;
    return (difference > 0) - (difference < 0);
}

static Tenants largest_first(Arena *arena, Tenants tenants)
{
    Ranked *ranked = NEW_ARRAY(arena, Ranked, tenants.count);
    Tenants sorted = {0};
    for (int64_t i = 0; i < tenants.count; i++)
        ranked[i] = (Ranked){tenants.at[i], i};
    if (tenants.count)
        qsort(ranked, tenants.count, sizeof *ranked, compare_ranked);
    for (int64_t i = 0; i < tenants.count; i++)
        VEC_PUSH(arena, &sorted, ranked[i].tenant);
    return sorted;
}

/* Gives each tenant, largest first, the lowest place that is free throughout its time. Changes
 * nothing unless that takes less than `limit`. Returns the size of the better packing. */
static int64_t pack_by_size(Arena *arena, Tenants tenants, int64_t limit)
{
    Tenants sorted = largest_first(arena, tenants);
    Tenant *placed = NEW_ARRAY(arena, Tenant, tenants.count); /* By offset. */
    int64_t *offsets = NEW_ARRAY(arena, int64_t, tenants.count), size = 0;
    for (int64_t count = 0; count < sorted.count; count++) {
        Tenant t = *sorted.at[count];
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

int64_t workspace_pack(Arena *arena, Tenants tenants)
{
    if (tenants.count == 0)
        return 0;
    int64_t size = pack_in_time_order(arena, tenants);
    bool is_fragmented = (double)size > 1.03 * find_crowd(arena, tenants).bytes;
    return is_fragmented && tenants.count <= MOST_TO_PLACE_BY_SIZE
               ? pack_by_size(arena, tenants, size)
               : size;
}

static bool can_lodge(const Tenant *host, const Tenant *guest)
{
    bool can = guest->end < host->begin && guest->kind == host->kind;
    for (const Tenant *other = host->next_guest; other && can; other = other->next_guest)
        can = !overlap_in_time(other, guest);
    return can;
}

/* Each host takes at most one of the guests, which are all present at `time`. */
static void lodge_crowd(Arena *arena, Tenants guests, Tenants hosts, int64_t time)
{
    Tenants roomy = {0}; /* The vacant hosts that are large enough, the smallest last. */
    int64_t next = 0;
    FOR_EACH(guest, guests) {
        if ((*guest)->host || (*guest)->begin > time || (*guest)->end < time)
            continue;
        for (; next < hosts.count && hosts.at[next]->bytes >= (*guest)->bytes; next++)
            if (can_lodge(hosts.at[next], &(Tenant){time, time, .kind = hosts.at[next]->kind}))
                VEC_PUSH(arena, &roomy, hosts.at[next]);
        for (int64_t i = roomy.count - 1; i >= max64(roomy.count - PROBES, 0); i--) {
            Tenant *host = roomy.at[i];
            if (!can_lodge(host, *guest))
                continue;
            (*guest)->host = host;
            (*guest)->next_guest = host->next_guest;
            host->next_guest = *guest;
            memmove(roomy.at + i, roomy.at + i + 1, (--roomy.count - i) * sizeof *roomy.at);
            break;
        }
    }
}

Tenants workspace_lodge(Arena *arena, Tenants tenants, Tenants hosts)
{
    if (hosts.count == 0)
        return tenants;
    Tenants guests = largest_first(arena, tenants);
    hosts = largest_first(arena, hosts);
    for (int round = 0; round < LODGING_ROUNDS && tenants.count; round++) {
        Tenants left = {0};
        lodge_crowd(arena, guests, hosts, find_crowd(arena, tenants).time);
        FOR_EACH(tenant, tenants)
            if (!(*tenant)->host)
                VEC_PUSH(arena, &left, *tenant);
        if (left.count == tenants.count)
            break;
        tenants = left;
    }
    return tenants;
}
