/* The inside of a pipeline, shared by its readers and the manager. The built-in pipelines are
 * constants written with the macros here, so that running one reads nothing. */
#pragma once

#include "passes/pass.h"
#include "passes/pipeline.h"

/* A group that seeks a fixed point gives up after this many rounds. */
enum { MOST_ROUNDS = 50 };

/* A pass, or else a group of steps. */
struct PipelineStep {
    const Pass *pass;
    PassSetting settings[MAX_PASS_OPTIONS]; /* Of the options that it sets. */

    const char *group;
    int64_t rounds; /* At most; a round that changes nothing is the last. */
    bool seeks_fixed_point;
    SLICE(PipelineStep) steps;
};

struct Pipeline {
    Arena arena;
    PipelineStep top;
};

enum {
#define PASS(id, ...) PASS_ROW_##id,
#define MODULE_PASS PASS
#include "passes/pass.def"
#undef PASS
#undef MODULE_PASS
    PASS_ROW_COUNT
};

extern const Pass pass_table[PASS_ROW_COUNT];

/* Steps: STEP(dce), STEP(constant_folding, .settings = {{"max-elements", 64}}), or a group of an
 * array of them. */
/* clang-format off */
#define STEP(id, ...)            {.pass = &pass_table[PASS_ROW_##id], __VA_ARGS__}
#define ONCE(name, array)        {.group = name, .rounds = 1, .steps = {array, COUNT_OF(array)}}
#define FIXED_POINT(name, array) {.group = name, .rounds = MOST_ROUNDS, .seeks_fixed_point = true, \
                                  .steps = {array, COUNT_OF(array)}}
#define INCLUDE(step)            {.group = "pipeline", .rounds = 1, .steps = {&(step), 1}}
/* clang-format on */

extern const PipelineStep default_steps; /* Those of -O. */
extern const PipelineStep expand_for_cpu_steps, despecializer_steps;

/* Why a pass of upstream's hlo-opt is not here; NULL for any other name. */
const char *pass_absence(Str name);

/* The pass of that name, or NULL after adding an error with a suggestion. */
const Pass *pass_named(Str name, OwnPasses own, Place place, Diags *diags);
