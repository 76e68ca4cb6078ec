/* Naming other axes instead of transposing. */
#pragma once

#include "passes/pass.h"

/* The same dot on the operand of the transpose that is its operand `side`; NULL if that would
 * reorder the result's axes. */
Instr *build_dot_through_transpose(Builder *b, const Instr *dot, int side);
