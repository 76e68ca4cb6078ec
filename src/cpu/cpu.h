/* The CPU backend: from a module to C, and from C to something that can be called.
 * docs/cpu-backend.md describes the steps. */
#pragma once

#include "cpu/compile.h"
#include "device/device.h"
#include "passes/pipeline.h"

/* Runs the backend's passes on a normal, verified module, which ends up fused and scheduled. */
bool cpu_prepare(Module *m, PipelineOptions options, Diags *diags);
extern const Pipeline cpu_pipeline; /* Those passes. */

/* Prints where the arrays of a prepared module live. */
bool cpu_print_buffers(Buf *out, const Module *m, Diags *diags);

typedef struct {
    bool profile;              /* Time each kernel, for cpu_print_profile. */
    int threads;               /* Of each run; 0 is every CPU that the process may use. */
    int vector_bytes;          /* 16, 32 or 64; 0 is this machine's. */
    uint64_t seed;             /* Of `rng`. */
    CompileProgress *progress; /* May be NULL. */
    void *progress_context;
} CpuOptions;

typedef struct Executable Executable;

/* Compiles a prepared module, which must outlive the result. NULL after adding an error. */
Executable *cpu_compile(const Module *m, CpuOptions options, Diags *diags);
void cpu_free(Executable *exe); /* Accepts NULL. */

/* Inputs and outputs are the arrays of the prepared entry's parameters and result: depth first,
 * without tokens, row-major. No output overlaps another array. `device` may be NULL unless the
 * module communicates. Several threads may run one executable at once. Returns false after adding
 * an error, or with none if the device stopped the run. */
bool cpu_run(Executable *exe, Device *device, const void *const *inputs, void *const *outputs,
             Diags *diags);

/* A table of the time that each kernel has taken in all runs so far, with its source line. */
void cpu_print_profile(Buf *out, const Executable *exe);

/* A prepared module as one translation unit of C that includes nothing and exports nothing. It
 * holds its constants, runtime/runtime.h, the vector and scalar functions that it needs, and
 *
 *     static int run_entry(Runtime *rt, const void *const *inputs, void *const *outputs,
 *                          void *workspace);
 *
 * which returns 1. The workspace is aligned to BUFFER_ALIGNMENT. */
typedef struct {
    Str text;
    int64_t workspace_bytes;
    unsigned uses; /* RuntimeUses */
} CpuSource;

/* Returns false after adding an error, as for a module that communicates. */
bool cpu_emit_source(Arena *arena, const Module *m, int vector_bytes, CpuSource *source,
                     Diags *diags);
