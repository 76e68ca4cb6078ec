/* Building a dot again on other operands. */
#pragma once

#include "ir/dot.h"
#include "passes/expand/expand.h"

typedef struct {
    Instr *array;
    DotAxes axes; /* The free ones are not read. */
} Factor;

/* A dot with the type, precision and annotations of `in`. */
Instr *build_dot_like(Builder *b, const Instr *in, const Factor sides[2]);
