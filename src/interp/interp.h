/* The reference interpreter, which defines what every opcode means. It takes modules that pass
 * VERIFY_RUNNABLE, in today's forms (see the `upgrade` pass), and only reads them, so threads may
 * share one. */
#pragma once

#include "interp/tensor.h"
#include "ir/module.h"

typedef struct CustomCalls CustomCalls;
typedef struct Device Device;

/* What stops a run when an instruction makes it from finite operands. With the last, the run goes
 * on, and fails if its result has a NaN, which is followed back to where it arose. */
typedef enum { TRAP_NOTHING, TRAP_NAN, TRAP_NAN_OR_INFINITY, TRAP_NAN_IN_RESULT } Trap;

/* `(InterpOptions){0}` runs alone, with no traps. */
typedef struct {
    Device *device; /* For transfers and collectives; may be NULL. */
    uint64_t seed;  /* Of `rng`. */
    Trap trap;
    const CustomCalls *custom_calls; /* May be NULL. */
} InterpOptions;

/* Runs the entry computation of a normal module on one value for each parameter. The arguments are
 * not changed. Returns a reference to the result, which may borrow from them and from the module's
 * constants; or NULL after adding an error, or with none if the device stopped the run. */
Tensor *interp_run(const Module *m, Tensor *const *arguments, InterpOptions options, Diags *diags);

/* The value of one instruction, given a known literal for each operand, with the instruction's
 * shape and in its module's arena. Any verified instruction will do; the computations that it calls
 * must have operands before users. The work, counted in elements read, written or multiplied, is
 * taken from `*budget`. Returns NULL if that runs out, or if the value cannot be known now: it
 * depends on a device, a random generator or `{...}`, it has dynamic dimensions, or it is an error.
 */
const Literal *interp_fold(const Instr *in, const Literal *const *operands, int64_t *budget);
