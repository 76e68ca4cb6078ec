/* The runtime's sources as text, for emitted C to carry. */
#pragma once

#include "base/buf.h"

/* The parts of the runtime that emitted code uses, as bits. */
typedef enum {
    USES_CONTRACT_F32 = 1 << 0,
    USES_CONTRACT_F64 = 1 << 1,
    USES_CONTRACT_U32 = 1 << 2,
    USES_CONTRACT_U64 = 1 << 3,
    USES_SORT = 1 << 4,
    USES_TOP_K = 1 << 5,
    USES_FFT_F32 = 1 << 6,
    USES_FFT_F64 = 1 << 7,
    USES_LAPACK = 1 << 8,
    USES_WINOGRAD = 1 << 9,
    USES_NARROW_F32 = 1 << 10, /* These and Winograd need the contraction of their type too. */
    USES_NARROW_U32 = 1 << 11,
} RuntimeUses;

/* Appends a source file without its `#pragma once` and its includes of the project's headers. */
void runtime_text_append(Buf *out, const char *source);

/* Appends runtime/runtime.h. */
void runtime_text_interface(Buf *out);

/* Appends the thread pool and the parts that `uses` (RuntimeUses) names, with every name static,
 * and
 *
 *     static void runtime_install(Runtime *rt);
 *
 * which puts them into a runtime that pool_start made. Their vectors are as wide as the compiler's
 * flags allow. The interface must come before. */
void runtime_text_implementation(Buf *out, unsigned uses);
