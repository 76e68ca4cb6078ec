/* The instructions that compiled code leaves to the runtime: dot, convolution, sort, topk, fft, and
 * the custom calls to TopK and LAPACK. */
#pragma once

#include "ir/module.h"

/* Rewrites such instructions into the forms that the runtime takes; run it before fusion. Dots and
 * convolutions come to have one element type of 32 or 64 bits, between converts (complex
 * ones become real ones); a convolution's padding becomes a pad; and a dot too small to be worth a
 * call becomes a multiply and a reduce. Returns whether anything changed. */
bool library_prepare(Module *m);

bool library_handles(const Instr *in);

/* Bytes of temporary memory that the call needs, aligned to 64. Results may overlap neither it nor
 * any operand. */
int64_t library_scratch_bytes(const Instr *in);

/* Whether this is a sort whose comparator is no standard one, and must be compiled. */
bool library_needs_comparator(const Instr *in);

/* An epilogue sees a row-major result as a matrix, whose columns are the axes from the returned one
 * on. Its blocks start at multiples of 16 columns. -1 if the instruction takes no epilogue. */
int library_epilogue_axis(const Instr *in);

typedef struct {
    const char *address; /* A C expression of any pointer type. */
    Ints strides; /* In elements, by axis; none for row-major. Only dot and convolution take any, so
                     transposes, slices and broadcasts around those need no copy. */
} LibraryArray;

typedef struct {
    const Instr *in;
    const LibraryArray *operands, *results; /* One per leaf. */
    const char *scratch;                    /* A C expression, if the call needs any. */
    const char *comparator;                 /* The name of an RtLess, if the call needs one. */
    const char *epilogue, *epilogue_env;    /* An RtEpilogue and its argument, or NULL. */
} LibraryCall;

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
} RuntimeUses;

/* Appends the call as one braced C block, for a place where `Runtime *rt` is in scope, and adds to
 * `uses`. Returns false after adding a located error. */
bool library_emit(Buf *out, const LibraryCall *call, unsigned *uses, Diags *diags);
