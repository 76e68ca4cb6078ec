/* When each value must be kept, if instructions run in the order that the module has them. */
#pragma once

#include "analysis/dataflow.h"

/* Instr.ids in the value's computation, both included. A parameter begins at -1, and what escapes
 * ends at instr_count: past the last instruction, wherever the root is. */
typedef struct {
    int begin, end;
} LiveRange;

LiveRange value_live_range(const Value *v);

/* Whether two values of one computation need storage at the same time. Tokens never do. */
bool values_interfere(const Value *a, const Value *b);

typedef struct {
    int64_t bytes;   /* Saturates. */
    const Instr *at; /* The first instruction during which that many are live. */
} Peak;

/* The most memory in use at once, by Computation.id; a fused computation has none. It counts what
 * control flow calls, and an update in place only once. The entry's peak includes its parameters,
 * which are held throughout, and its result, but for what is stored in a donated parameter; those
 * of others are their callers'. Constants are left out. */
const Peak *liveness_peaks(Arena *arena, const Dataflow *flow);

/* The values that make up the entry's peak. */
ValueVec liveness_at_peak(Arena *arena, const Dataflow *flow, const Peak *peaks);

void liveness_print(Buf *out, const Module *m);
