/* The loops of a kernel as a tree of statements in order, and how each loop runs. */
#pragma once

#include "kernel/lower.h"

enum { CACHE_LINE = 64 };

typedef struct Loop Loop;
typedef struct Statement Statement;
typedef VEC(Statement) Statements;

/* A value that is costly to compute, and that a later loop over the same row needs too, is kept in
 * an array on the stack, and reloaded there. */
struct Statement {
    const Node *node; /* NULL for a loop. */
    Loop *loop;
    bool kept, reloaded;
    int64_t prefetches; /* If not 0, it only asks for what is this far past a load or store. */
    /* Of a select: if not NULL, what computes that choice, and runs only if a lane takes it. */
    const Statements *choices[2];
};

struct Loop {
    const Index *counter; /* NULL for the kernel as a whole. */
    const Loop *outer;
    NodeVec owners; /* The loop nodes that it runs side by side. */
    Statements statements;
    Iteration iteration;
    bool reduces, folds; /* It has an owner of that kind. */
    int vectors;         /* How many each iteration handles; 0 if this loop is not in vectors. */
    /* If not NULL, every task comes by, and runs the loop only if this offset is in its share. */
    const Index *owned_by;
    bool shared; /* Tasks divide it between them. */
};

typedef struct {
    Loop *body;
    int node_count;
    int lanes;     /* Of every vector. */
    int mask_bits; /* The width of a vector's preds: that of its widest type. Before tuning it is 0,
                      unless the nest was packed. */
    int64_t tasks; /* 1 if it runs on one thread. */
    bool by_owner; /* Each call repeats much, so a thread should do all its tasks in one. */
    bool weaves;   /* A loop has long chains side by side, whose instructions should alternate. */
    double cycles; /* An estimate, for one thread. */
} Kernel;

/* Puts each node in the outermost loop that it can be in, and merges loops over the same range that
 * do not wait for each other. Without `keep_rows`, no statement is kept or reloaded. */
Kernel loops_arrange(Arena *arena, const Nest *nest, bool keep_rows);

/* Once its vectors are chosen and its cycles counted, chooses the loops that threads share. */
void loops_share(Kernel *kernel);

/* For a scatter of whole rows that threads cannot share well otherwise: each thread reads all the
 * indices, and applies in order the updates that land in its own part of the array. */
void loops_share_by_owner(Arena *arena, Kernel *kernel);

/* Whether it stores without being shared or having a shared loop inside, so that where all tasks
 * come by, only the first may run it. */
bool statement_is_for_one_task(const Statement *statement);

/* Whether its iterations may run side by side, as the lanes of vectors or blocks. */
static inline bool loop_may_use_lanes(const Loop *loop)
{
    return !loop->folds && loop->iteration != ITERATE_IN_ORDER && loop->iteration != ITERATE_ROWS;
}

void loop_clear_vectors(Loop *loop); /* In it and in those inside it. */

/* How many elements one iteration handles. */
static inline int64_t loop_step(const Kernel *kernel, const Loop *loop)
{
    return loop->vectors ? loop->vectors * kernel->lanes : 1;
}
