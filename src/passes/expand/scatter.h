/* The windows of a scatter. */
#pragma once

#include "passes/expand/expand.h"

/* The size of a window along each axis of the operand. */
Ints scatter_window(Arena *arena, const Instr *in);

/* For each index vector, whether its whole window is within the operand. The others are skipped. */
Instr *build_windows_fit(Builder *b, const Instr *in);
