/* Which kernels are compiled, and which evaluated. The choice follows from shapes and trip counts
 * alone, never from timing or from the cache, so a module gives the same bits on every run. */
#pragma once

#include "exec/executable.h"

typedef enum { KERNELS_AUTO, KERNELS_COMPILED, KERNELS_EVALUATED } KernelChoice;

typedef VEC(Step *) Steps;

/* The steps to compile: those with kernels, and with `whole_loops`, tight loops in place of the
 * steps inside them. With KERNELS_AUTO it also marks the kernels that are minor. */
Steps steps_to_compile(Arena *scratch, const Executable *exe, KernelChoice choice,
                       bool whole_loops);
