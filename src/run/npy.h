/* NumPy's .npy files. Each function returns NULL or false after adding an error that names the
 * path. */
#pragma once

#include "interp/tensor.h"

/* Reads format versions 1 to 3, in either order of axes and of bytes. The types of ml_dtypes are
 * saved as raw bytes: those are read as `expected` if it is such a type and has their size. Any
 * other file has the type that it states, which the caller checks. */
Tensor *npy_read(const char *path, Type expected, Diags *diags);

/* Writes what numpy.save would. */
bool npy_write(const char *path, const Tensor *array, Diags *diags);
