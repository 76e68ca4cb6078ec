/* What compiled code calls. Emitted C carries a copy of this header, so it includes no system
 * header, and reaches every function through the Runtime that it is handed, so it links with
 * nothing. Only LAPACK allocates or fails, and no result depends on the number of threads. */
#pragma once

#include "runtime/lapack.h"

typedef __INT64_TYPE__ int64_t;
typedef struct Runtime Runtime;

/* Does items [begin, end) of a parallel loop. `rt` belongs to the thread that runs the task; what
 * is called through it stays on that thread. */
typedef void RtTask(Runtime *rt, void *env, int64_t begin, int64_t end);

/* One loop of a contraction: its length, and how many elements a step moves in each array. */
typedef struct {
    int64_t size, lhs, rhs, out;
} RtAxis;

/* Nested loops, outermost first. With none there is one point. */
typedef struct {
    int64_t count;
    const RtAxis *at;
} RtAxes;

/* How an operand is stored: as its sums are, or narrower. An s4 is the low half of a byte. */
typedef enum { RT_PLAIN, RT_BF16, RT_F16, RT_S8, RT_U8, RT_S4 } RtFormat;

/* Instructions that add up several products in each lane. */
typedef enum { RT_DOT_BYTES = 1, RT_DOT_BF16 = 2 } RtDotInstructions;

/* out[batch, row, column] = sum over depth of lhs[batch, row, depth] * rhs[batch, depth, column].
 * Strides express transposes and slices, and, where they overlap, a convolution's windows. */
typedef struct {
    RtAxes batch, rows, columns, depth;
    RtFormat lhs_format, rhs_format; /* Only for contract_narrow_*. Integer sums take no floats. */
    const void *packed_rhs; /* NULL, or what an RtPrepack made, which stands in for the rhs. */
} RtContraction;

/* Told of each block of a result once, when it is complete and still in the cache. Rows count
 * through all batches. Blocks are disjoint, and several threads report at once. Their first columns
 * are multiples of RT_EPILOGUE_STEP. */
enum { RT_EPILOGUE_STEP = 16 };
typedef void RtEpilogue(void *env, int64_t row_begin, int64_t row_end, int64_t column_begin,
                        int64_t column_end);

/* `out` overlaps neither operand. `epilogue` may be null. */
typedef void RtContract(Runtime *rt, const RtContraction *c, const void *lhs, const void *rhs,
                        void *out, RtEpilogue *epilogue, void *env);

/* Copies a narrow rhs beforehand as the contraction would at each call, unless `to` is null.
 * Returns the bytes of the copy, or 0 if none is needed. The contraction has no batch, and is not
 * empty. */
typedef int64_t RtPrepack(Runtime *rt, const RtContraction *c, const void *rhs, void *to);

/* A convolution with a dense window of 3 x 3 and no stride. The sizes of y and x are the result's,
 * and their `rhs` is the kernel's stride. */
typedef struct {
    RtAxis batch, y, x, inputs, outputs;
} RtWinograd;

/* How the bits of a sort key are ordered. */
typedef enum {
    RT_UNSIGNED,
    RT_SIGNED,
    RT_FLOAT_TOTAL,     /* -NaN < -inf < -0 < 0 < inf < NaN */
    RT_FLOAT_CANONICAL, /* -inf < -0 = 0 < inf < every NaN */
} RtOrder;

typedef struct {
    int operand;
    RtOrder order;
    int bits, descending;
    unsigned long long infinity; /* For RT_FLOAT_CANONICAL: larger magnitudes are NaN. */
} RtKey;

/* `elements` is an array of pointers: to two elements of each operand, and last to a byte, which is
 * set to whether the first of each pair belong before the second. */
typedef void RtComparator(const void *context, void *elements);

/* A stable sort along the middle axis of arrays of [outer, length, inner]. The order is that of
 * the keys, most significant first, or if there are none, that of `less`. */
typedef struct {
    int64_t outer, length, inner;
    int operand_count, key_count;
    const int *element_bytes;
    const RtKey *keys;
    RtComparator *less;
    const void *context; /* For `less`. */
} RtSort;

/* The first k of each row of [rows, length] in the key's order; of equals, the earlier. */
typedef struct {
    int64_t rows, length, k;
    RtKey key;
} RtTopK;

typedef enum { RT_FFT, RT_IFFT, RT_RFFT, RT_IRFFT } RtFftKind;

/* `batch` transforms over the last `rank` axes. `lengths` are those of the real array, if any. */
typedef struct {
    RtFftKind kind;
    int is_double, rank;
    int64_t batch, lengths[3];
} RtFft;

typedef void RtTransform(Runtime *rt, const RtFft *f, const void *operand, void *result,
                         void *scratch);

/* Results overlap no operand. `scratch` has the size that the function's own header gives. */
struct Runtime {
    /* Runs `task` over [0, count), in pieces that start at multiples of `grain`, and returns when
     * all are done. A piece should be worth a few microseconds. Where pieces end depends on the
     * number of threads, so a sum must not be split by them. */
    void (*parallel)(Runtime *rt, RtTask *task, void *env, int64_t count, int64_t grain);

    RtContract *contract_f32, *contract_f64, *contract_u32, *contract_u64;
    RtContract *contract_narrow_f32, *contract_narrow_u32;
    RtPrepack *prepack_f32, *prepack_u32;
    void (*winograd_f32)(Runtime *rt, const RtWinograd *w, const void *lhs, const void *rhs,
                         void *out, void *scratch);
    void (*sort)(Runtime *rt, const RtSort *s, void *const *operands, void *const *results,
                 void *scratch);
    void (*top_k)(Runtime *rt, const RtTopK *t, const void *operand, void *values, int *indices,
                  void *scratch);
    RtTransform *fft_f32, *fft_f64;

    LapackStatus (*lapack)(const LapackCall *call, const void *const *operands,
                           void *const *results);

    /* The runtime's own. */
    int threads;
    unsigned dot_instructions; /* Those that the machine has, and that pay there. */
    struct RtPool *pool;
    char *thread_scratch;
};
