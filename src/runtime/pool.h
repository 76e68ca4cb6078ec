/* The thread pool, and what the runtime's kernels share. */
#pragma once

#include "runtime/runtime.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A standalone model makes the runtime's functions static. */
#ifndef RT_LINKAGE
#define RT_LINKAGE
#endif

enum {
    RT_THREAD_SCRATCH_BYTES = 1280 << 10, /* What the kernels need for each thread. */
    RT_THREAD_BYTES = 256,                /* What the pool itself needs for each. */
};

static inline int64_t pool_bytes(int threads, int64_t scratch_bytes)
{
    return (threads + 2) * (int64_t)RT_THREAD_BYTES + threads * scratch_bytes;
}

/* Makes a runtime that has only `parallel`, in memory aligned to 64 bytes, of the size
 * pool_bytes. Threads start when first needed;
 * if the system refuses some, the others do their work. */
RT_LINKAGE Runtime *pool_start(void *memory, int threads, int64_t scratch_bytes);

/* Ends the threads. */
RT_LINKAGE void pool_stop(Runtime *rt);

static inline int64_t rt_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t rt_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* How many pieces of `size` cover `count`. */
static inline int64_t rt_pieces(int64_t count, int64_t size)
{
    return (count + size - 1) / size;
}

static inline int64_t rt_round_up(int64_t count, int64_t size)
{
    return rt_pieces(count, size) * size;
}

/* The grain for items that each take about so many cycles. */
static inline int64_t rt_grain(int64_t cycles)
{
    return 1 + 8000 / (cycles + 1);
}
