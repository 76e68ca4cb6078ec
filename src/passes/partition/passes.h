/* What sharding-propagation and spmd-partitioning must see alike. */
#pragma once

#include "passes/partition/annotation.h"
#include "passes/pass.h"

/* Opens the module's annotations, and gives each call, loop and conditional computations of its
 * own. Returns false if there is nothing to partition, or after adding an error. */
bool partitioning_begin(PassContext *cx, Annotations *annotations);

/* A custom call on one operand, with a sharding unless that is NULL. */
Instr *build_marker(Builder *b, const char *target, const Shape *shape, Instr *x,
                    const Sharding *s);

/* A call, loop or conditional. */
bool instr_runs_computations(const Instr *in);

/* What stands for a parameter of one of its callees. For a loop that is the loop itself. */
const Instr *instr_argument(const Instr *in, int callee, int parameter);

/* Whether its value is its first operand's, of any shape. */
bool instr_forwards(const Instr *in);

/* Whether it enters or leaves a manual region. */
bool instr_bounds_manual(const Instr *in);

/* The axes of an array outside a manual region that are manual for the array inside. */
Tiling tiling_pinned(Grid *g, Tiling outer, Tiling inner);

/* The one device that must do its side effect, as its sharding says; or -1. */
int64_t instr_placement(const Instr *in);
