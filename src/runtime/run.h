/* One run of an executable, as the table of steps and emitted C both see it. */
#pragma once

#include "runtime/runtime.h"

typedef struct {
    Runtime *rt;
    const void *const *inputs;
    void *const *outputs;
    char *workspace;
    const void *const *constants;
    const int *stopped;           /* Another thread may set this, and loops then end. */
    unsigned long long random[2]; /* The state of `rng`. */
} Run;
