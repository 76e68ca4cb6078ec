/* From how the devices ended to one error. */
#pragma once

#include "device/endpoint.h"
#include "run/plan.h"

/* After a failed endpoint_settle: the device whose outcome explains the others'. */
int outcome_culprit(const Endpoint *e);

/* Adds that error. `own` are the diagnostics of the endpoint's device, which is the culprit. */
void outcome_report(const Endpoint *e, const Plan *plan, const Diags *own, Diags *diags);
