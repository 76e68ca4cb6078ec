/* Shared libraries that users name on a command line. */
#pragma once

#include "base/diag.h"

/* Loads the library, for as long as the process lives, and returns the address of a symbol in it.
 * NULL after adding an error, which says that `what` cannot be loaded. */
const void *plugin_symbol(const char *path, const char *symbol, const char *what, Diags *diags);
