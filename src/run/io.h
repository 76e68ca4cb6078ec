/* A program's inputs from files, literals or a seed, and its outputs to files or text. Devices may
 * use these at once. Each returns false after adding an error. */
#pragma once

#include "proto/codec.h"
#include "run/cluster.h"
#include "run/named.h"

typedef struct {
    /* Each is the path of a .npy file; a literal such as `f32[2] {1, 2}`, or a tuple of them for
     * several inputs; or a literal without its shape. */
    Texts given;
    const char *folder;       /* Or else: holds arg0.npy, arg1.npy, ... */
    Literals recorded;        /* Or else: a tuple of arguments for each device, or one for all. */
    const NamedArrays *named; /* May be NULL. They come first, and `given` are for the rest. */
    bool random;              /* Fills in those that are missing. */
    uint64_t seed;
} InputSources;

/* What was given for an array, as a literal with its shape; or NULL if it names a file. Without
 * `wanted`, the shape may not be left out. */
const char *input_literal_text(Arena *arena, const char *text, const Shape *wanted);

/* Sets one tensor for each of a device's inputs. The caller releases them, also after a failure. */
bool inputs_load(const Worker *w, InputSources sources, Tensor **inputs);

/* As out0.npy, out1.npy, ... The folder is made if it is missing. */
bool outputs_save(const Program *p, Tensor *const *outputs, const char *folder, Diags *diags);

/* The whole result, with its tuples and tokens, as a literal on one line. */
bool outputs_print(Buf *out, const Program *p, Tensor *const *outputs, Diags *diags);
