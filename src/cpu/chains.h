/* How many vectors an iteration handles side by side, so that the processor always has work that
 * need not wait for a result. */
#pragma once

#include "kernel/loops.h"

double operation_cycles(const Node *n); /* Of a NODE_OP, for a scalar or a vector. */

int loop_vector_count(const Kernel *k, const Loop *loop); /* For one that runs in vectors. */

/* Gives more to the loops whose bodies are long chains, and sets the kernel's `weaves` if any is.
 */
void loops_weave(Arena *arena, Kernel *kernel);
