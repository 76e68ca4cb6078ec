/* Rebuilding a reduce or reduce-window so that its initial value still counts exactly once. */
#pragma once

#include "passes/expand/expand.h"

/* One array of a reduction by a plain reducer, in its accumulator's type. */
typedef struct {
    Instr *array;
    Instr *neutral; /* An initial value that every stage may start from. */
    Computation *reducer;
} Terms;

/* Reduces the terms to the dimensions of the results of `in`. */
typedef Instr *Stages(Builder *b, const Instr *in, Terms terms);

/* The value of a plain reduction, each array by `stages`: reduce(x, c) = c op stages(x). */
Instr *build_in_stages(Builder *b, const Instr *in, Stages *stages);

/* A scalar that changes no result if it joins one array's terms any number of times; NULL unless
 * the reducer is plain. It is `initial` itself where that will do. */
Instr *build_neutral(Builder *b, const Computation *reducer, int array, Instr *initial);

/* The reducer on values that may be absent. Each side has one more parameter, and so has the
 * result: a pred that tells whether the others count. */
Computation *build_optional_reducer(Builder *b, Computation *reducer);

/* The operands for that: `present` goes after the arrays, and `initial` after the initial values.
 */
Instrs optional_operands(Arena *arena, Instrs operands, Instr *present, Instr *initial);

/* The results as `in` has them: in a tuple, or the one array. */
Instr *build_results_like(Builder *b, const Instr *in, Instrs arrays);
