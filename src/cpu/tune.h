/* How the loops of a kernel run in compiled code. */
#pragma once

#include "kernel/loops.h"

typedef struct {
    int vector_bytes; /* With 0, no loop runs in vectors. */
    bool may_share;   /* Between threads. */
    bool may_weave;   /* Which doubles the time to compile it. */
} Tuning;

/* Chooses the loops that run in vectors, and those that threads share. */
void loops_tune(Arena *arena, Kernel *kernel, Tuning tuning);

/* How a vector of a load's or store's elements is moved. */
typedef enum {
    MOVE_WHOLE,       /* They are side by side. */
    MOVE_PICKED,      /* They are loaded with what lies between them, and picked out. */
    MOVE_INTERLEAVED, /* They are stored with those of other stores, which fill the gaps. */
    MOVE_TRANSPOSED,  /* The loop and the one around it make a square, which is loaded by rows. */
    MOVE_CLAMPED,     /* They are side by side, unless a clamp holds them back. */
    MOVE_GATHERED,    /* By a vector of offsets. */
    MOVE_BY_LANE,
} Move;

enum { MAX_INTERLEAVED = 8 };

/* For a statement of `loop`, which is `vector` or lies inside it. */
Move move_of(const Kernel *kernel, const Loop *loop, const Loop *vector, const Node *access);

/* The stores of a loop that are `stride` apart and together leave no gap, by address, if this is
 * one of them. Returns whether it is. */
bool find_interleaved(const Loop *loop, const Node *store, int64_t stride, const Node **stores);

/* The one term of an index that varies with a loop, if it is the clamp of what steps by one. */
const Index *clamped_ramp(const Index *x, const Index *counter);

/* Whether the part of an index that varies with a loop can be computed in vectors of s32. */
bool index_fits_vectors(const Index *x, const Index *counter);
