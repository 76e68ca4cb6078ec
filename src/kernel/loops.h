/* The loops of a kernel as a tree of steps in order, and how each loop runs. */
#pragma once

#include "kernel/lower.h"

enum { CACHE_LINE = 64 };

typedef struct Loop Loop;

/* A value that is costly to compute, and that a later loop over the same row needs too, is kept in
 * an array on the stack, and reloaded there. */
typedef struct {
    const Node *node; /* NULL for a loop. */
    Loop *loop;
    bool kept, reloaded;
    int64_t prefetches; /* If not 0, it only asks for what is this far past a load or store. */
} Statement;

struct Loop {
    const Index *counter; /* NULL for the kernel as a whole. */
    NodeVec owners;       /* The loop nodes that it runs side by side. */
    VEC(Statement) steps;
    Iteration iteration;
    bool reduces, folds; /* It has an owner of that kind. */
    int vectors;         /* How many each iteration handles; 0 if this loop is not in vectors. */
    bool shared;         /* Tasks divide it between them. */
};

typedef struct {
    Loop *body;
    int node_count;
    int lanes;     /* Of every vector. */
    int mask_bits; /* The width of a vector's preds: that of its widest type. Before tuning it is 0,
                      unless the nest was packed. */
    int64_t tasks; /* 1 if it runs on one thread. */
    double cycles; /* An estimate, for one thread. */
} Kernel;

/* Puts each node in the outermost loop that it can be in, and merges loops over the same range that
 * do not wait for each other. */
Kernel loops_arrange(Arena *arena, const Nest *nest);

/* Chooses the loops that run in vectors, and those that threads share. */
void loops_tune(Arena *arena, Kernel *kernel, int vector_bytes, bool may_share);

/* Whether nothing later in the kernel needs the loop to have run. */
bool loop_only_stores(const Loop *loop);

/* Whether a vector of elements this far apart is loaded whole rather than lane by lane. */
static inline bool stride_is_short(int64_t stride)
{
    return stride == 1 || stride == 2 || stride == -1;
}

/* How many elements one iteration handles. */
static inline int64_t loop_step(const Kernel *kernel, const Loop *loop)
{
    return loop->vectors ? loop->vectors * kernel->lanes : 1;
}
