/* Selects that branch. Special functions are written as several formulas and selects between them,
 * and most data needs only one. */
#pragma once

#include "kernel/loops.h"

/* Moves the statements that only one choice of a select needs into that select's statement, if they
 * cost enough to be worth asking whether any lane takes the choice. */
void loops_defer_choices(Arena *arena, Kernel *kernel);
