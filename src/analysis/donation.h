/* The arrays among the entry's parameters that the caller gives up, by input_output_alias or
 * buffer_donor, and the results that are stored in them. */
#pragma once

#include "analysis/dataflow.h"

typedef struct {
    Value *parameter;
    Value *result; /* A buffer_donor gets the first of its size that is free; or NULL. */
} Donation;

typedef VEC(Donation) Donations;

Donations module_donations(Arena *arena, const Dataflow *flow);
