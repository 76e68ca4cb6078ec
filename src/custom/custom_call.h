/* Custom calls, for both backends. A call is described once, which checks it against its target,
 * and then run any number of times. docs/running.md lists the built-in targets. */
#pragma once

#include "ir/module.h"
#include "runtime/lapack.h"

/* The targets that users have added: see registry.h. NULL has none. */
typedef struct CustomCalls CustomCalls;

typedef enum {
    /* A backend does these two itself. */
    CUSTOM_MARKER, /* A note for the partitioner. Its value is its operand, or their tuple. */
    CUSTOM_TOP_K,  /* `topk` of the largest; the result's shape gives k. */

    /* custom_call_run does these. Stand-alone C can do only the first, with lapack_run. */
    CUSTOM_LAPACK,
    CUSTOM_HOST,
} CustomKind;

typedef struct CustomCall CustomCall;
typedef bool CustomRun(const CustomCall *call, void *const *operands, void *const *results,
                       Diags *diags);

/* It may be copied. */
struct CustomCall {
    CustomKind kind;
    const char *name, *target;   /* The instruction's, for messages. */
    ShapeList operands, results; /* The arrays within them: depth first, without tokens. */
    LapackCall lapack;           /* Of CUSTOM_LAPACK. */
    CustomRun *run;
    const void *details; /* For `run`. */
};

/* Whether a custom call is a CUSTOM_MARKER. One that changes its operand's shape is not. */
bool custom_call_is_marker(const Instr *in);

/* What `call` points to is in the arena, not in the module or the registry. Returns false after
 * adding an error: the target is unknown, the shapes or options are wrong for it, or it needs a
 * LAPACK that is not installed. */
bool custom_call_describe(Arena *arena, const Instr *in, const CustomCalls *registry,
                          CustomCall *call, Diags *diags);

/* Fills the results. Arrays are dense and row-major, at their bounds. A result overlaps no operand,
 * but it may be the one that `output_to_operand_aliasing` names. Several threads may run one call
 * at once. Returns false after adding an error. */
bool custom_call_run(const CustomCall *call, void *const *operands, void *const *results,
                     Diags *diags);
