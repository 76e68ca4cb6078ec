/* The targets that users add. They have the types of hlo.h, and come before the built-in ones. A
 * registry is only read by describing, so threads may share one once it is filled. */
#pragma once

#include "custom/custom_call.h"
#include "hlo.h"

CustomCalls *custom_calls_new(void);
void custom_calls_free(CustomCalls *registry); /* Accepts NULL. */

/* Adds a target, or replaces the one of that name; the name is copied. Returns false after adding
 * an error, as for TopK and the markers, whose meaning the passes rely on. */
bool custom_calls_add(CustomCalls *registry, hlo_custom_target target, Diags *diags);

/* Adds the targets in the `hlo_custom_targets` of a shared library, which stays loaded for as long
 * as the process lives. Returns false after adding an error. */
bool custom_calls_load(CustomCalls *registry, const char *path, Diags *diags);
