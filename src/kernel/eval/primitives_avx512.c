/* The evaluator's primitives for AVX-512. */
#define PRIMITIVES primitives_avx512
#define LANES_32 16
#define LANES_64 8
#include "kernel/eval/primitives.h"
