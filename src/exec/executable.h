/* A module as a table of steps. A target makes one in two stages: it builds the table here, and
 * then gives each kernel its code. After that nothing in it changes, and any number of threads may
 * run it at once, on any contexts. */
#pragma once

#include "exec/context.h"
#include "exec/step.h"

/* Of one step, in all runs so far. */
typedef struct {
    _Atomic int64_t calls, nanoseconds;
} StepTime;

typedef struct Executable Executable;

struct Executable {
    Arena arena;
    VEC(Sequence *) sequences; /* Callees first, so the entry's is last. */
    int64_t step_count, array_count, workspace_bytes;
    int64_t thread_bytes;             /* What each thread needs for a ParallelLoop. */
    SLICE(const Literal *) constants; /* By Location.at; NULL for one that no step reads. */
    const void **constant_data;       /* Likewise. */
    OutputDonors donors;
    bool communicates;

    /* These are the target's to set: */
    uint64_t seed; /* Of `rng`. */
    bool flushes_subnormals;
    StepTime *times; /* By Step.number, if steps are to be timed. */
    void *code;
    void (*free_code)(void *code);
};

/* Takes a module that is fused and scheduled and has its copies, and that must outlive the result.
 * The kernels' nests are in `scratch`. Returns NULL after adding an error. */
Executable *executable_build(Arena *scratch, const Module *m, const CustomCalls *custom_calls,
                             Diags *diags);
void executable_free(Executable *exe); /* Accepts NULL. */

/* Lays constant weights out as the products that read them want, on vectors of that width. The
 * table is still right for any other, unless it is only `for_this_machine`: then narrow weights are
 * copied too, in a form that depends on its instructions. */
void executable_pack_constants(Executable *exe, int vector_bytes, bool for_this_machine);

/* Inputs and outputs are the arrays of the entry's parameters and result: depth first, without
 * tokens, row-major. No output overlaps another array, but it may be the very input that `donors`
 * names, if that says `in_place`. `device` may be NULL unless the module communicates. Returns
 * false after adding an error, or with none if the device stopped the run. */
bool executable_run(const Executable *exe, Context *context, Device *device,
                    const void *const *inputs, void *const *outputs, Diags *diags);

/* The plan that the table is built on. */
const BufferPlan *executable_assign_buffers(Arena *arena, const Module *m, Diags *diags);
