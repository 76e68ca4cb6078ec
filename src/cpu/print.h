/* Kernels as C. */
#pragma once

#include "kernel/loops.h"

/* Appends a function's body, in braces. It finds its arrays in `void *env`, an array of pointers.
 * It is an RtTask over [0, kernel->tasks), or if its region has columns, an RtEpilogue. Equal
 * kernels give equal text. `in_place` says that a result may be one of the inputs. Returns how many
 * lanes of vectors it has spelt out one by one. */
int64_t kernel_print(Buf *out, Arena *arena, const Kernel *kernel, bool in_place);

/* `value` gives the C for a counter, or for an INDEX_VALUE with its clamp. */
const char *index_spell(Arena *arena, const Index *x,
                        const char *(*value)(const void *context, const Index *atom),
                        const void *context);
