/* Asynchronous pairs, and the whole operations that they stand for. */
#pragma once

#include "passes/expand/expand.h"

typedef struct {
    Opcode start, done, whole;
    int result; /* Its place in the start's tuple, beside the operands; -1 if there is no tuple. */
} Pairing;

/* The pairing in which an opcode has any of the three parts, or NULL. */
const Pairing *pairing_of(Opcode op);

/* The whole operation, with that shape, on the operands of its start. */
Instr *build_whole(Builder *b, const Instr *start, const Shape *shape);
