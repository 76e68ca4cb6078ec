/* Older text declares a static shape for what set-dimension-size makes, and for all that follows.
 * The size that was set counts all the same, so such a module's shapes cannot be trusted. */
#pragma once

#include "ir/module.h"

bool module_hides_sizes(const Module *m);

/* Declares as dynamic each dimension that such a size reaches, through calls and loops too. The
 * entry's signature is left for the caller to restate. */
void module_declare_sizes(Arena *scratch, Module *m);
