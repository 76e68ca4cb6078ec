/* The definitions that a unit of emitted C needs. It includes no header: parsing one can take
 * longer than compiling the kernels. */
#pragma once

#include "base/buf.h"

/* Appends the parts of the runtime's headers that `code` names, and those that they name. */
void prelude_append(Buf *out, Str code);
