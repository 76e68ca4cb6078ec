/* Sorting, and selecting the first few. */
#pragma once

#include "runtime/pool.h"

/* Rows longer than this cannot be sorted by keys, only by a comparator. */
#define SORT_KEYED_LIMIT ((int64_t)UINT32_MAX)

RT_LINKAGE void sort_rows(Runtime *rt, const RtSort *s, void *const *operands, void *const *results,
                          void *scratch);
RT_LINKAGE void top_k_rows(Runtime *rt, const RtTopK *t, const void *operand, void *values,
                           int *indices, void *scratch);

/* Each row needs two lists of items. Short lists live in the thread's own scratch. */
static inline int64_t sort_lists_bytes(int64_t rows, int64_t items)
{
    int64_t bytes = 2 * items * (int64_t)sizeof(uint64_t);
    return bytes <= RT_THREAD_SCRATCH_BYTES ? 0 : rows * bytes;
}

static inline int64_t sort_scratch_bytes(const RtSort *s)
{
    return sort_lists_bytes(s->outer * s->inner, s->length);
}

/* How many candidates top_k_rows collects before it sorts them and drops the worst. */
static inline int64_t top_k_capacity(const RtTopK *t)
{
    return rt_min(t->length, 3 * t->k + 16);
}

static inline int64_t top_k_scratch_bytes(const RtTopK *t)
{
    return sort_lists_bytes(t->rows, top_k_capacity(t));
}
