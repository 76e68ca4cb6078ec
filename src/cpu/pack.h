/* Vectors for a kernel without loops, such as a step of a small differential equation. */
#pragma once

#include "kernel/lower.h"

enum { PACK_LANES = 4 };

/* Where stores to consecutive elements compute their values alike, puts them in one loop of
 * ITERATE_AT_ONCE, if that leaves much less to do. */
void nest_pack(Nest *nest, int vector_bytes);
