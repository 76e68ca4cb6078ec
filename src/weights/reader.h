/* One file of named arrays while it is read. */
#pragma once

#include "weights/weights.h"

#include <stdio.h>

typedef struct {
    NamedArrays *arrays;
    const char *path;
    FILE *file; /* At its start. */
    int64_t size;
    Diags *diags;
} WeightReader;

/* Adds "cannot read 'PATH': ...", and returns false. */
bool weights_fail(WeightReader *r, const char *format, ...) PRINTF_LIKE(2);

/* Takes over the reference. */
void weights_add(WeightReader *r, Str name, Tensor *array, bool is_raw);

bool npz_read(WeightReader *r);
bool safetensors_read(WeightReader *r);
