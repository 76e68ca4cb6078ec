/* What the files that build a table of steps share. */
#pragma once

#include "exec/executable.h"

typedef VEC(BufferSlice) SliceVec;

typedef struct {
    Executable *exe;
    Arena *arena, *scratch; /* The executable's, and one for the rest. */
    Diags *diags;
    const CustomCalls *custom_calls;
    const BufferPlan *plan;
    const Literal **constants;
    Sequence **sequences; /* By Computation.id. */
    VEC(Step) steps;      /* Of the computation in hand. */
} TableBuilder;

/* Adds a step on the arrays of an instruction's operands and result, and with `scratch`, on that.
 * The pointer is good until the next step is added. */
Step *table_add(TableBuilder *b, StepKind kind, const Instr *in, bool scratch);

/* Gives the step a kernel. Returns false after adding an error. */
bool table_add_kernel(TableBuilder *b, Step *s, KernelRole role, const Region *region);

/* Adds the steps of an instruction. Returns false after adding an error. */
typedef bool StepsFor(TableBuilder *b, const Instr *in);

/* For what is left to the runtime, or to a custom call; NULL for any other instruction. */
StepsFor *library_steps_for(const Instr *in);

/* For a STEP_WHILE with these arrays as its state; NULL unless threads may share its iterations. */
const ParallelLoop *parallel_loop_of(TableBuilder *b, const Step *s, SliceVec state);

/* The temporary memory that those steps need. */
ScratchSize library_scratch_bytes;
