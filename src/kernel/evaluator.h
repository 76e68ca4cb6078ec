/* Runs a kernel without a compiler. Its loops become a list of operations on registers that each
 * hold a block of elements, and each operation is a precompiled loop over one block. So the cost of
 * interpreting is paid once for a few hundred elements, and the arithmetic is that of the runtime's
 * vector functions. As in compiled code, no result depends on the number of threads. */
#pragma once

#include "kernel/loops.h"
#include "runtime/runtime.h"

/* Arranges a nest for the evaluator: chooses the loops that run in blocks, and those that threads
 * share. The kernel's `cycles` are then the evaluator's. */
Kernel evaluator_arrange(Arena *arena, const Nest *nest, bool may_share);

typedef struct Evaluator Evaluator;

/* Translates such a kernel, for the widest vectors that the CPU has of at most `vector_bytes`. The
 * result is in `arena`, and refers to nothing else. */
const Evaluator *evaluator_new(Arena *arena, const Kernel *kernel, int vector_bytes);

/* One use of an evaluator. Any number may run at once. */
typedef struct {
    const Evaluator *evaluator;
    void *const *arrays;
} Evaluation;

/* The `env` of these two is an Evaluation. */
RtTask evaluate_task;
RtEpilogue evaluate_epilogue;

RtComparator evaluate_comparator; /* Its context is an Evaluator. */
