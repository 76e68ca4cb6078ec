/* Copies between arrays, for the table of steps and for emitted C. */
#pragma once

#include "runtime/runtime.h"

static inline void copy_task(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    char **arrays = env;
    (void)rt;
    __builtin_memcpy(arrays[0] + begin, arrays[1] + begin, end - begin);
}

/* The two do not overlap, unless they are one: an input that was donated to an output. */
static inline void copy_array(Runtime *rt, void *to, const void *from, int64_t bytes)
{
    if (to != from && bytes < 256 << 10)
        __builtin_memcpy(to, from, bytes);
    else if (to != from)
        rt->parallel(rt, copy_task, (const void *[]){to, from}, bytes, 1 << 16);
}

/* Rows that are end to end go `stride` apart. */
static inline void copy_rows(char *to, int64_t stride, const char *from, int64_t bytes,
                             int64_t rows)
{
    for (int64_t row = 0; row < rows; row++)
        __builtin_memcpy(to + row * stride, from + row * bytes, bytes);
}
