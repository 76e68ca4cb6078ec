/* A module as C for any program to build in: one source file that needs only libm and pthreads, and
 * a header for its one function. docs/guides/standalone.md shows their use. */
#pragma once

#include "ir/module.h"

typedef struct {
    const char *name; /* The function is NAME_run. NULL is the module's name. */
    int vector_bytes; /* Of the model's own loops: 16, 32 or 64. 0 is 16, which any machine has. */
} StandaloneOptions;

/* Each takes a module that cpu_prepare has prepared, and returns false after adding an error. */
bool standalone_print_source(Buf *out, const Module *m, StandaloneOptions options, Diags *diags);
bool standalone_print_header(Buf *out, const Module *m, StandaloneOptions options, Diags *diags);
