/* The table of steps: what an executable does, as data. A backend runs it (executable.h) or prints
 * it as C (cpu/emit.h).
 *
 * Each computation that runs is a *sequence* of steps over arrays whose places are fixed. Control
 * flow moves no data, since buffer assignment has put each argument where it is wanted. And since a
 * computation has one caller, the step that ends a sequence knows where to go on: running the table
 * needs no stack, at any depth. */
#pragma once

#include "custom/custom_call.h"
#include "device/device.h"
#include "exec/buffers.h"
#include "kernel/evaluator.h"
#include "runtime/run.h"

typedef struct {
    Location location;
    Type type;
    int64_t bytes;
} BufferSlice;

typedef enum { KERNEL_TASK, KERNEL_EPILOGUE, KERNEL_COMPARATOR } KernelRole;

/* A kernel, and what runs it: the evaluator or compiled code, as a target chooses. */
typedef struct {
    KernelRole role;
    bool in_place; /* A result may be where one of the inputs is. */
    bool updates;  /* As in its Region. */
    Nest *nest;    /* Only until the choice is made. */

    bool is_minor; /* It takes a small part of a run. */
    int64_t tasks; /* Into how many threads may divide it; 0 until it has code. */
    bool by_owner; /* As in its Kernel. */
    const Evaluator *evaluator;
    void *compiled; /* An RtTask, RtEpilogue or RtComparator. */
} KernelCode;

/* A scalar integer among a step's arrays, as the value of an INDEX_VALUE. */
typedef struct {
    int array;
    Type type;
} StartIndex;

/* One of a step's arrays, from an element on. */
typedef struct {
    int array;
    Type type;
    const Index *start; /* It has no counters. */
} Subarray;

typedef struct {
    RtContraction loops;
    Subarray operands[2], result;
    bool swapped;               /* The lhs of the loops is the second operand. */
    const RtWinograd *winograd; /* If not NULL, it stands in for the loops. */
} Contraction;

static inline bool contraction_is_narrow(const Contraction *c)
{
    return c->loops.lhs_format || c->loops.rhs_format;
}

/* `rows` of `bytes`, which are end to end in the source and `stride` apart in the result. */
typedef struct {
    int64_t rows, bytes, stride, offset;
} Copy;

/* A step's arrays are its operands, its results, and where it says so, scratch memory. */
typedef enum {
    STEP_KERNEL,
    STEP_COPY,        /* It does nothing if the two arrays are one. */
    STEP_CONTRACTION, /* With scratch. Its kernel, if any, is an epilogue. */
    STEP_SORT,        /* With scratch. Its kernel, if any, is the comparator. */
    STEP_TOP_K,       /* With scratch. */
    STEP_FFT,         /* With scratch. */
    STEP_CUSTOM_CALL,
    STEP_EXCHANGE,
    STEP_RANDOM_STATE, /* Reads the state of `rng`, and advances it. */

    /* Its sequences are the condition and the body. Its arrays are the condition's result, and then
     * the state that the body changes. */
    STEP_WHILE,
    /* Runs one of its sequences. Its one array, which a call lacks, is a pred that picks the first
     * if it is true, or an s32 that picks the last if it is out of range. */
    STEP_CASE,

    /* One of these follows the last step of each sequence. */
    STEP_TEST,   /* Of a condition. */
    STEP_REPEAT, /* Of a body. */
    STEP_RETURN, /* Of any other. */
    STEP_KIND_COUNT,
} StepKind;

typedef struct Step Step;

typedef struct {
    const Computation *computation;
    Step *at;
    int64_t count; /* Without the step that ends it. */
    /* How often it runs in one run of the executable: at least, and by a generous estimate. */
    double fewest_runs, runs;
} Sequence;

/* A loop whose iterations are independent. Each thread has memory of its own, with the counter
 * first, then the body's temporary arrays, and after `bytes`, the addresses of all the body's
 * arrays. */
typedef struct {
    int64_t trips;
    BufferSlice counter;
    int64_t bytes, array_count;
    const int64_t *offsets; /* Of each of those arrays in that memory; -1 if it is shared. */
} ParallelLoop;

typedef int CompiledLoop(Run *run); /* Returns 0 if it was stopped. */

struct Step {
    StepKind kind;
    int operand_count; /* Of its arrays. */
    const Instr *in;   /* What it is, or is a part of. */
    SLICE(BufferSlice) arrays;
    int64_t number, first_array; /* Among those of the whole table. */
    KernelCode *kernel;
    union {
        Copy copy;
        Contraction *contraction;
        const RtSort *sort;
        const RtTopK *top_k;
        const RtFft *fft;
        const CustomCall *custom_call;
        const Exchange *exchange;
        uint64_t random_delta;
        struct {
            SLICE(Sequence *) sequences;
            void *compiled_loop; /* A CompiledLoop that does the whole of a STEP_WHILE; or NULL. */
            const ParallelLoop *parallel; /* Another way to run one; or NULL. */
        };
        const Step *caller; /* Of a step that ends a sequence. The entry's has none. */
    };
};

static inline bool step_is_control_flow(const Step *s)
{
    return s->kind >= STEP_WHILE;
}
