/* How a range of offsets is cut into loops. It starts as one flat loop, which is best for vectors
 * and threads, and is cut only where a kernel turns out to need it: into nested loops to remove a
 * division, and into consecutive ones to take a guard out of the interior. */
#pragma once

#include "kernel/node.h"

/* A list of nested ranges, outermost first. */
typedef struct Axis Axis;
struct Axis {
    int64_t extent, stride;
    Iteration iteration;
    const Axis *inner;
};

/* A loop, or if it has no counter, one offset. */
typedef struct Segment Segment;
typedef VEC(Segment) Segments;
struct Segment {
    const Index *counter, *offset;
    Iteration iteration;
    Segments body;
};

typedef struct {
    Indices *indices;
    Map by_counter;
    VEC(struct Cut *) latest; /* What the last cuts_add_borders changed. */
} Cuts;

/* Loops from `depth` inwards over all offsets of the axes. A last axis no longer than `unrolled`
 * becomes single offsets. */
Segments cuts_apply(const Cuts *cuts, const Axis *axis, int depth, int64_t unrolled);

/* Makes an outermost loop of `extent` two, the inner of `factor`. */
void cuts_add_factor(Cuts *cuts, int64_t extent, int64_t factor);

/* Each looks through a graph that was lowered with the cuts so far, and returns whether it found
 * more. Borders can multiply the size of a kernel, so they can be taken back. */
bool cuts_add_factors(Cuts *cuts, const Graph *g);
bool cuts_add_borders(Cuts *cuts, const Graph *g);
void cuts_undo_borders(Cuts *cuts);
