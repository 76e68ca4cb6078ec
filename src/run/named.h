/* Arrays that find their inputs by name.
 *
 * A name is a list of words, so params['dense']['bias'], params/dense/bias and params.dense.bias
 * are one. An input answers to its parameter's op_name and to the parameter's own name, followed by
 * its index if it is in a tuple; and to arg3 or arr_3, by its position. A name may also leave out
 * the first words of an op_name, if that fits only one of the inputs that are left. */
#pragma once

#include "interp/tensor.h"
#include "ir/module.h"

typedef struct {
    const char *name, *path;
    Tensor *array;
    bool is_raw; /* NumPy's V1, which takes the type of its input. */
} NamedArray;

/* `(NamedArrays){0}` is empty. It holds a reference to each array. */
typedef struct {
    Arena arena;
    VEC(NamedArray) list;
} NamedArrays;

void named_arrays_free(NamedArrays *arrays);

/* Sets the inputs that the arrays are for to references that borrow from them. `wanted` has a shape
 * for each array among the entry's parameters. Returns false after adding an error that lists the
 * arrays that are extra, ambiguous or misshapen. */
bool named_arrays_match(const NamedArrays *arrays, const Module *module, ShapeList wanted,
                        Tensor **inputs, Diags *diags);

/* Adds an error that lists the inputs that are NULL, and returns false. */
bool named_arrays_report_missing(const Module *module, ShapeList wanted, Tensor *const *inputs,
                                 Diags *diags);

/* What the user calls each input, such as params['dense']['bias'] or state{1}. */
const char *const *named_input_labels(Arena *arena, const Module *module, ShapeList wanted);
