/* The evaluator's primitives for AVX2 with FMA. */
#define PRIMITIVES primitives_avx2
#define LANES_32 8
#define LANES_64 4
#include "kernel/eval/primitives.h"
