/* One run of a compiled module, as its host and the emitted C both see it. */
#pragma once

#include "runtime/runtime.h"

typedef struct Run Run;

struct Run {
    Runtime *rt;
    const void *const *inputs;
    void *const *outputs;
    char *workspace;
    const void *const *constants;
    struct Device *device;
    const struct Exchange *const *exchanges;
    unsigned long long random[2];     /* The state of `rng`. */
    void (*tick)(Run *run, int step); /* Ends a step of a profile. */
};
