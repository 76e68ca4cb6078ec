/* The CPU as a target: its passes, and the code for an executable's kernels.
 * docs/internals/kernels.md describes the way from a module to a result. */
#pragma once

#include "cpu/compile.h"
#include "exec/executable.h"
#include "passes/pipeline.h"

/* Runs the backend's passes on a normal, verified module, which ends up fused and scheduled. */
bool cpu_prepare(Module *m, PipelineOptions options, Diags *diags);
extern const Pipeline cpu_pipeline; /* Those passes. */

/* Prints where the arrays of a prepared module live. */
bool cpu_print_buffers(Buf *out, const Module *m, Diags *diags);

typedef struct {
    bool profile;                    /* Time each step, for executable_times. */
    int vector_bytes;                /* Of the kernels: 16, 32 or 64; 0 is this machine's. */
    uint64_t seed;                   /* Of `rng`. */
    const CustomCalls *custom_calls; /* May be NULL. */
    CompileProgress *progress;       /* May be NULL. */
    void *progress_context;
} CpuOptions;

/* Makes an executable of a prepared module, which must outlive it. Kernels that are worth it go to
 * the C compiler, and the rest to the evaluator; $HLO_KERNELS can ask for either. Where there is no
 * compiler, a note says so. Returns NULL after adding an error. */
Executable *cpu_compile(const Module *m, CpuOptions options, Diags *diags);
