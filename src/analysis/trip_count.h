/* How often a while loop runs. */
#pragma once

#include "ir/module.h"

/* The number of times that a loop of a verified module runs its body, or -1 if that is not evident.
 * It is evident when the condition compares with a constant an integer that starts at a constant
 * and changes by a constant, without wrapping around. */
int64_t loop_trip_count(const Instr *loop);

/* The element of a loop's tuple that its condition compares with a fixed value, and that changes by
 * a fixed step. */
typedef struct {
    int64_t slot;
    bool is_known; /* It starts as a constant, and the next two fit. */
    int64_t start, step;
} LoopCounter;

bool loop_counter(const Instr *loop, LoopCounter *counter);

/* Which element of its loop's state an instruction of the body is, through copies and into fusions;
 * negative if none. */
int64_t loop_slot_read(const Instr *in);

/* Whether an instruction is the counter of the loop whose body it is in, and evidently counts from
 * `*first` to `*last`. The body must have no other caller. */
bool loop_counter_range(const Instr *in, int64_t *first, int64_t *last);

/* As loop_trip_count, or else what a compiler has noted as "known_trip_count" in the
 * backend_config. That is not checked, so it serves reports, not rewrites. */
int64_t loop_trip_estimate(const Instr *loop);
