/* How the loops of a kernel run in compiled code. */
#pragma once

#include "kernel/loops.h"

/* Chooses the loops that run in vectors, and with `may_share`, those that threads share. With a
 * `vector_bytes` of 0, none runs in vectors. */
void loops_tune(Arena *arena, Kernel *kernel, int vector_bytes, bool may_share);

/* Whether a vector of elements this far apart is loaded whole rather than lane by lane. */
static inline bool stride_is_short(int64_t stride)
{
    return stride == 1 || stride == 2 || stride == -1;
}
