/* Running a partitioned module on whole arrays: each device cuts its shards from the inputs, and
 * device 0 joins the outputs. */
#pragma once

#include "run/cluster.h"

/* The boundary of the one module, which lives in `owner`; NULL if it is for one device, or after
 * adding an error. */
const Boundary *whole_boundary(Modules modules, Module *owner, Diags *diags);

/* A device's shard of an array that should be that input. NULL after adding an error, in which
 * `origin` names the array. */
Tensor *whole_input_cut(const Worker *w, int64_t input, const Tensor *array, const char *origin);

/* Every device calls it after a run. One that has a result gets references to its outputs, which
 * for a worker on whole arrays are those. The caller releases them, also after a failure. */
bool outputs_join(Worker *w, Tensor *const *outputs, Tensor **joined);
