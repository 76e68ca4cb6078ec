/* NumPy's .npy files. Each function returns NULL or false after adding an error that names the
 * path. */
#pragma once

#include "interp/tensor.h"

#include <stdio.h>

/* Reads format versions 1 to 3, in either order of axes and of bytes. The types of ml_dtypes are
 * saved as raw bytes: those are read as `expected` if it is such a type and has their size. Any
 * other file has the type that it states, which the caller checks. */
Tensor *npy_read(const char *path, Type expected, Diags *diags);

/* The same for a part that `cut` makes, or the whole if that is NULL. `cut` may only move elements,
 * and adds an error if it returns NULL. Where it can be, the rest of the file is left unread. */
typedef Tensor *Cutter(const Tensor *array, void *context);
Tensor *npy_read_part(const char *path, Type expected, Cutter *cut, void *context, Diags *diags);

/* For `expected`, where that is not known yet: it stands for any such type of one byte. */
#define TYPE_RAW_BYTE TYPE_F8E3M4

/* The same from a stream of `size` bytes, or of an unknown number if that is negative. */
Tensor *npy_read_stream(FILE *file, int64_t size, const char *name, Type expected, Diags *diags);

/* Brings bytes from outside to the form of their type: a pred is 0 or 1, and a narrow element has
 * zeros above it. */
void tensor_clear_spare_bits(Tensor *array);

/* What numpy.save would write before the elements. */
void npy_print_header(Buf *out, const Tensor *array);

/* Writes what numpy.save would. */
bool npy_write(const char *path, const Tensor *array, Diags *diags);
