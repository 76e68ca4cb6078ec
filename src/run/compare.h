/* Whether a module computes the same on both backends, or before and after some passes; and if not,
 * which pass is the first to change its result. */
#pragma once

#include "passes/pipeline.h"
#include "run/io.h"

typedef struct {
    /* With a pipeline, both sides run on the backend that `cluster` names. */
    const Pipeline *pipeline;
    bool fast_math;
    const char *disabled; /* As in PipelineOptions. */
    ClusterOptions cluster;
    InputSources inputs;
    double rtol, atol; /* Negative for the default of each output's type. */
} CompareOptions;

/* Writes a report for people and sets `*agree`. Returns false after adding an error if a side
 * cannot be run. The modules are as for cluster_run, whose devices must be threads. */
bool modules_compare(Buf *out, Cluster *cluster, Modules modules, CompareOptions options,
                     bool *agree, Diags *diags);

/* The same report on outputs and the result that a snapshot recorded. Returns whether they agree.
 * Of the options, only the tolerances count. */
bool outputs_compare(Buf *out, Tensor *const *outputs, int64_t count, const Literal *recorded,
                     CompareOptions options);
