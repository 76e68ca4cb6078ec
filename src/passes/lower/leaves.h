/* Taking tuples apart and putting them together again. */
#pragma once

#include "infer/builder.h"

/* An instruction for each non-tuple part of `whole`, depth first. */
InstrVec build_leaves(Builder *b, Instr *whole);

/* The inverse: tuples nested as in `structure`, around leaves of any shapes. */
Instr *build_from_leaves(Builder *b, const Shape *structure, InstrVec leaves);
