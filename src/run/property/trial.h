/* Trying a property on random modules, and comparing what two programs compute. */
#pragma once

#include "run/property/generator.h"
#include "run/run.h"

/* Whether it holds for a verified module; if not, it has added an error. `seed` decides the inputs
 * and any other choice. `subject` is the caller's, such as the name of a pass. */
typedef bool Property(const Module *m, uint64_t seed, const char *subject, Diags *diags);

typedef struct {
    Property *holds;
    const char *subject;
} Claim;
typedef SLICE(Claim) Claims;

/* Tries each claim on the modules of `count` seeds, or of those that the environment variable
 * `variable` gives as COUNT or FIRST-LAST. A claim that fails, crashes or hangs is shown on
 * standard error, with its module cut down, and is counted. Returns the count, at 40 without going
 * on. */
int trial_run(Claims claims, ModuleScale scale, int64_t count, const char *variable);

/* Whether `changed`, run with `options`, computes what the interpreter does from `original`, on the
 * inputs of `seed`. Elements that rounding or the sign of a zero can sway do not count. */
bool results_agree(const Module *original, const Module *changed, RunOptions options, uint64_t seed,
                   Diags *diags);

/* The inputs of `seed`, as flags for hlo-run. */
void inputs_print(Buf *out, const Module *m, uint64_t seed);
