/* The evaluator's primitives for any machine. */
#define PRIMITIVES primitives_portable
#define LANES_32 4
#define LANES_64 2
#include "kernel/eval/primitives.h"
