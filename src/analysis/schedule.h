/* Choosing the order in which instructions run. */
#pragma once

#include "ir/module.h"

/* Reorders each computation that has buffers so that it needs little memory and few copies, marks
 * the module as scheduled, and leaves it normal. Operands, tokens and control edges are respected.
 * Side effects and collectives keep their order, except that a recv-done, which may wait, goes as
 * late as it can. Returns whether anything changed. */
bool module_schedule(Module *m);
