/* The typed values of attributes. All are immutable, and may be shared within a module. */
#pragma once

#include "ir/devices.h"
#include "ir/literal.h"

typedef struct Computation Computation;
typedef SLICE(Computation *) Computations;

/* Enumerations. Their spellings are in attr.c. */
typedef enum { COMPARE_EQ, COMPARE_NE, COMPARE_GE, COMPARE_GT, COMPARE_LE, COMPARE_LT } Direction;
typedef enum { ORDER_NATURAL, ORDER_FLOAT, ORDER_TOTAL, ORDER_SIGNED, ORDER_UNSIGNED } CompareOrder;
typedef enum { FUSION_LOOP, FUSION_INPUT, FUSION_OUTPUT, FUSION_CUSTOM } FusionKind;
typedef enum { FFT_FFT, FFT_IFFT, FFT_RFFT, FFT_IRFFT } FftType;
typedef enum { PRECISION_DEFAULT, PRECISION_HIGH, PRECISION_HIGHEST, PRECISION_PACKED } Precision;
typedef enum { RNG_UNIFORM, RNG_NORMAL } RngDistribution;
typedef enum { RNG_DEFAULT, RNG_THREE_FRY, RNG_PHILOX } RngAlgorithm;
typedef enum { SOLVE_NO_TRANSPOSE, SOLVE_TRANSPOSE, SOLVE_ADJOINT } SolveTranspose;
typedef enum { API_UNSPECIFIED, API_ORIGINAL, API_STATUS, API_UNIFIED, API_TYPED_FFI } ApiVersion;

typedef struct {
    int64_t size, stride, pad_low, pad_high;
    int64_t base_dilation, window_dilation; /* lhs_dilate, rhs_dilate */
    int64_t reversed;
} WindowDim;
typedef SLICE(WindowDim) Window;

typedef struct {
    int64_t low, high, interior;
} PadDim;
typedef SLICE(PadDim) Padding;

typedef struct {
    int64_t start, limit, stride;
} SliceDim;
typedef SLICE(SliceDim) Slice;

enum { MAX_SPATIAL = 10 }; /* A label is one digit. */

/* Which axis of one array has each label; unused entries are 0. For the kernel, `batch` is its
 * output feature (o) and `feature` its input feature (i). */
typedef struct {
    int64_t batch, feature, spatial[MAX_SPATIAL];
} ConvAxes;

typedef struct {
    int64_t spatial_count;
    ConvAxes input, kernel, output;
} DimLabels;

/* Part `output` of the result shares storage with part `index` of an operand or parameter. */
typedef struct {
    Ints output; /* Unused by buffer_donor. */
    int64_t operand;
    Ints index;
    bool must; /* must-alias */
} Alias;
typedef SLICE(Alias) Aliases;

struct Metadata {
    Str op_type, op_name, source_file, deduplicated_name, scheduling_name, payload;
    Str unknown; /* Fields that are not understood, as text: `a=1 b={2}`. */
    Ints profile_type;
    int32_t source_line, source_end_line, source_column, source_end_column, stack_frame_id;
};

/* Frontend attributes, sorted by key. */
typedef struct {
    Str key, value;
} Pair;
typedef SLICE(Pair) Pairs;

typedef struct {
    const Sharding *entry, *exit; /* The users' side and the operand's; NULL for `{}`. */
} Domain;

typedef struct {
    int64_t highest; /* mode=highest; otherwise the tolerance counts. */
    double atol, rtol;
    int64_t ulps;
} Accuracy;

typedef struct {
    struct {
        int64_t nonzero, block, dimension, stride; /* block is 0 for a dense operand. */
    } operands[2];
} Sparsity;

typedef struct {
    Str name;
    double value;
} Statistic;

typedef struct {
    int64_t visualizing_index;
    SLICE(Statistic) values;
} Statistics;

/* Where a value came from before optimization: a tree in the form of its shape. */
typedef struct Origin Origin;
struct Origin {
    enum { ORIGIN_LOST, ORIGIN_ARRAY, ORIGIN_TUPLE, ORIGIN_SYNTHETIC_CALL } kind;
    Str instruction;
    Ints index;
    SLICE(Origin) elements;
};

/* One entry of origin_recovery_table. */
typedef struct {
    Origin lost, replacement;
    Str module; /* The text of a module that recovers one from the other; may be empty. */
} Recovery;
typedef SLICE(Recovery) Recoveries;

/* One request of debug_attributes to log an array. Those for one array are neighbours. */
typedef struct {
    Origin array;
    int64_t log_mode; /* None, default or fusion_debugger. */
    int64_t callback_id, partitioned, op_id;
} Watch;
typedef SLICE(Watch) Watches;

/* entry_computation_layout */
typedef struct {
    const Shape *parameters; /* A tuple. */
    const Shape *result;
} Signature;

/* An attribute's kind (attr.h) says which member it uses. All zeros is empty, or NULL. */
typedef union {
    SLICE(void) array; /* Any of the lists. */
    int64_t number;
    double real;
    Str text;
    Ints ints;
    IntLists lists;
    Window window;
    Padding padding;
    Slice slice;
    Aliases aliases;
    Pairs pairs;
    Recoveries recoveries;
    Watches watches;
    Domain domain;
    Signature signature;
    Computations computations;
    Computation *computation;
    const void *record; /* Any of the pointers below. */
    const Shape *shape;
    const Literal *literal;
    const DimLabels *labels;
    const Sharding *sharding;
    const ReplicaGroups *groups;
    const Metadata *metadata;
    const Accuracy *accuracy;
    const Sparsity *sparsity;
    const Statistics *statistics;
    const Origin *origin;
} AttrValue;
