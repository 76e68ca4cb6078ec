/* The stack frames that a module's instructions refer to, as XLA stores them: each frame, location
 * and name once, numbered in the order of first use. */
#pragma once

#include "ir/module.h"

typedef struct {
    StackFrames tables;
    Ints ids; /* By a frame's id in the module, less one: its id in `tables`, or 0. */
} LiveFrames;

/* The module must be normal. A frame that leads out of the tables, or in a circle, is left out, and
 * so is one that only the computations marked in `hidden`, by id, refer to. */
LiveFrames live_frames(Arena *arena, const Module *m, const bool *hidden);

static inline int32_t live_frame_id(const LiveFrames *live, int64_t id)
{
    return id >= 1 && id <= live->ids.count ? (int32_t)live->ids.at[id - 1] : 0;
}
