/* The precompiled runtime, as the program that loads compiled code sees it. */
#pragma once

#include "runtime/runtime.h"

/* The kernels are built once for each of these. */
typedef enum { VARIANT_PORTABLE, VARIANT_AVX2, VARIANT_AVX512 } RuntimeVariant;

/* The last variant that this CPU runs; it runs the earlier ones too. */
RuntimeVariant runtime_best_variant(void);

/* The RtDotInstructions that this CPU has for a variant that it runs. */
unsigned runtime_dot_instructions(RuntimeVariant variant);

/* The width of the best variant's vectors: 16, 32 or 64. */
int runtime_vector_bytes(void);

/* How many CPUs the process may use. */
int runtime_cpu_count(void);

/* A runtime for one thread at a time to call, which works with `threads` threads, the caller
 * included (0 for one per CPU). They start when first needed. NULL if there is no memory. */
Runtime *runtime_new(int threads);
Runtime *runtime_new_variant(int threads, RuntimeVariant variant);
void runtime_free(Runtime *rt); /* Accepts NULL. */
