/* The table that hlo-run --profile prints. */
#pragma once

#include "ir/module.h"

typedef struct {
    const Instr *in;
    int64_t calls;
    double seconds;
} StepTime;

/* Sorts the steps, slowest first, and prints those that ran. */
void profile_print(Buf *out, StepTime *steps, int64_t count);
