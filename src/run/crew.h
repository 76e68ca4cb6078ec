/* One run of a plan's devices, each on a thread. The first has the caller's. */
#pragma once

#include "device/endpoint.h"
#include "run/plan.h"

/* One device, as its task and its host see it. */
typedef struct {
    int number;
    Device *device; /* NULL if the plan does not communicate. */
    void *context;  /* The same for all. */
    Diags diags;
} Hand;

/* As program_run: it fails after adding an error, or because its device stopped. */
typedef bool CrewTask(Hand *hand);

/* `host` is called with a Hand. A failure stops all devices, and adds the error that explains it.
 * Runs share no state, so threads may start several at once. */
bool crew_run(const Plan *plan, CrewTask *task, HostTransfer *host, void *context, Diags *diags);
