/* From HLO to the loop-nest IR. */
#pragma once

#include "kernel/node.h"

/* What one kernel computes. Its arrays are the inputs, then the leaves of the root. */
typedef struct {
    Instrs inputs;
    const Instr *root;
    bool updates;  /* The root's targets are in its results already; it writes what changes. */
    bool unrolled; /* It reads all that it needs before it writes anything. */
    /* An epilogue finds the value of `hero` in the array `hero_array`. With `columns`, it takes a
     * block of that matrix at a time. */
    const Instr *hero;
    int hero_array;
    int64_t columns;
} Region;

typedef struct {
    Graph graph;
    NodeVec effects; /* Stores, and loops of them. */
    int packed_bits; /* The width of a lane, if nest_pack made a loop; else 0. */
} Nest;

/* Returns false after adding an error. */
bool region_lower(Arena *arena, const Region *region, Nest *nest, Diags *diags);

/* The instruction that computes a leaf of `in`, past tuples. */
const Instr *leaf_source(const Instr *in, int64_t *leaf);
