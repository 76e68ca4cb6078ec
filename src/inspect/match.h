/* Which instruction of one computation became which of another. */
#pragma once

#include "inspect/fingerprint.h"

enum { BEFORE, AFTER, SIDES };

typedef struct {
    const Instr **partners[SIDES]; /* By Instr.id; NULL for one that was removed or added. */
} Matching;

Matching computations_match(Arena *arena, const Computation *const c[SIDES],
                            Fingerprints *const prints[SIDES]);
