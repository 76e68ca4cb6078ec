/* What stopping at a NaN (trap.c) and following one back (explain.c) have in common. */
#pragma once

#include "interp/eval.h"
#include "ir/trail.h"

/* From the best to the worst. */
typedef enum { FINITE, INFINITE, NOT_A_NUMBER } Health;

Health element_health(const Tensor *array, int64_t position);
Health tensor_health(const Tensor *t); /* The worst within. */

/* One evaluation of one instruction, after the fact. */
typedef struct {
    const Instr *in;
    Tensor *const *operands;
    Tensor *result;
    Callers callers;
} Event;

/* Whether a result's element comes from the operands' at its own index alone. */
bool event_is_elementwise(const Event *event);

/* "'root' makes a NaN at index [1]" */
const char *event_text(Arena *arena, const Event *event, const Tensor *array, int64_t position);

/* The user's line, as in model.py:12, going by the calls that were running; or NULL. */
const char *event_line(Arena *arena, const Event *event);

/* These add notes: on the operands behind one element; on the running loops and, unless
 * `only_loops`, the nearest calls. */
void event_note_operands(const Event *event, int64_t position, Diags *diags);
void event_note_callers(const Event *event, bool only_loops, Diags *diags);

Trail event_trail(Arena *arena, const Event *event, TrailKind kind);
