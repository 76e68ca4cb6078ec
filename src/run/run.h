/* Running a module on either backend. Inputs are the arrays within the entry's parameters, and
 * outputs those within its result: depth first, without tokens, row-major whatever their layouts.
 */
#pragma once

#include "cpu/compile.h"
#include "exec/context.h"
#include "exec/profile.h"
#include "interp/interp.h"

typedef enum { BACKEND_CPU, BACKEND_INTERPRETER } Backend;

/* `(RunOptions){0}` is the default. */
typedef struct {
    Backend backend;
    Context *context; /* Where the CPU backend runs; it outlives the program. NULL makes one. */
    int threads;      /* Of that one; 0 is every CPU that the process may use. */
    const CustomCalls *custom_calls; /* May be NULL. It outlives the program. */
    bool profile;                    /* The CPU backend times its kernels. */
    bool has_peers; /* Other devices run other modules, so no collective may be dropped. */
    Trap trap;      /* Of the interpreter. */
    uint64_t seed;  /* Of `rng`. */
    CompileProgress *progress; /* May be NULL. Its context is NULL. */
} RunOptions;

typedef struct Program Program;

/* Upgrades a copy of a normal, verified module, checks that it can be run and, for the CPU backend,
 * compiles it. The module must outlive the program. Returns NULL after adding an error. */
Program *program_new(const Module *m, RunOptions options, Diags *diags);
void program_free(Program *p); /* Accepts NULL. */

const Module *program_module(const Program *p); /* The upgraded copy. */
ShapeList program_inputs(const Program *p);
ShapeList program_outputs(const Program *p);

/* For messages: "parameter 1 (x)", or "element {0,2} of parameter 1 (x)". */
const char *program_input_name(Arena *arena, const Program *p, int64_t input);

/* Returns false after adding an error unless the array fits the input. `origin` names the array. */
bool program_check_input(const Program *p, int64_t input, const Tensor *array, const char *origin,
                         Diags *diags);

/* Adds that error, for an input that should have had the shape `wanted`. Returns false. */
bool program_refuse_input(const Program *p, int64_t input, const Shape *wanted, const Tensor *array,
                          const char *origin, Diags *diags);

/* The time that each kernel has taken so far, if the program was made with `profile`. */
InstrTimes program_times(Arena *arena, const Program *p);

/* The input that the module donates to this output, if the backend can compute the one in the
 * other's memory; else -1. */
int64_t program_donor(const Program *p, int64_t output);

/* Computes the outputs. An input that does not fit its shape is an error; inputs are only read.
 * Each of `outputs` is NULL or left from an earlier run, whose memory may be used again; or it is
 * a reference to its donor, which is then overwritten. The caller releases them, also after a
 * failure; no other borrows anything. `device` may be NULL for a module that runs alone. Threads
 * may run one program at once, each with its own device. */
bool program_run(const Program *p, Device *device, Tensor *const *inputs, Tensor **outputs,
                 Diags *diags);
