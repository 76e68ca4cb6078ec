/* Which instructions and computations are the same but for names and metadata. */
#pragma once

#include "ir/module.h"

/* Sorts the computations of a module into classes of equal ones, as far as it is asked. */
typedef struct Classes Classes;

Classes *classes_new(Arena *arena, Module *m);

/* The first computation that equals `c`. Those up to `c` must not change any more. */
Computation *class_of(Classes *classes, const Computation *c);

/* These compare opcodes and attributes, and shapes but for layouts; not operands. */
uint64_t operation_hash(Classes *classes, const Instr *in);
bool operation_equal(Classes *classes, const Instr *a, const Instr *b);
