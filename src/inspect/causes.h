/* The few edits of a program that lie behind the many changes of a diff. */
#pragma once

#include "inspect/diff.h"

/* "bf16 → f32" "from" "model.py:12", and 63 instructions follow. `what` and `where` may hold users'
 * text, and `where` may be empty. */
typedef struct {
    const char *what, *preposition, *where;
    int64_t followers; /* Changes that `what` does not tell of. */
} Cause;

typedef VEC(Cause) Causes;

/* New collectives first, then changes of type and of size, then the rest by their number. */
Causes diff_causes(Arena *arena, const Diff *diff);
