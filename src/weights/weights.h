/* Files of named arrays: NumPy's .npz, through libzip, and .safetensors, through Jansson. Only the
 * tools link with this folder. Each function returns false after adding an error that names the
 * path. No memory is taken for more than a file can hold. */
#pragma once

#include "run/named.h"

/* Adds the arrays of either kind of file, which is told by its content. `path` must outlive them.
 */
bool weights_read(NamedArrays *arrays, const char *path, Diags *diags);

/* As numpy.savez would, with the names out0, out1, ... The file is replaced atomically. */
bool npz_write(const char *path, Tensors arrays, Diags *diags);
