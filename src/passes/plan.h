/* The inside of a pipeline, shared by its readers and the manager. */
#pragma once

#include "passes/pass.h"
#include "passes/pipeline.h"

/* A group that seeks a fixed point gives up after this many rounds. */
enum { MOST_ROUNDS = 50 };

typedef struct PipelineStep PipelineStep;

/* A pass, or else a group of steps. */
struct PipelineStep {
    const Pass *pass;
    int64_t option_values[MAX_PASS_OPTIONS];

    const char *group;
    int64_t rounds; /* At most; a round that changes nothing is the last. */
    bool seeks_fixed_point;
    VEC(PipelineStep) steps;
};

struct Pipeline {
    Arena arena;
    PipelineStep top;
};

typedef SLICE(Pass) Passes;

Passes passes_all(void);

/* The pass of that name, or NULL after adding an error with a suggestion. */
const Pass *pass_named(Str name, Place place, Diags *diags);
