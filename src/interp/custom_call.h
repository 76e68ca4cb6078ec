/* The custom calls that both backends run: those that ordinary JAX programs contain. */
#pragma once

#include "ir/module.h"
#include "runtime/lapack.h"

typedef struct {
    enum {
        CUSTOM_MARKER, /* A note for the partitioner. Its value is its operand, or their tuple. */
        CUSTOM_TOP_K,  /* `topk` of the largest; the result's shape gives k. */
        CUSTOM_LAPACK,
    } kind;
    LapackCall lapack;
} CustomCall;

bool custom_call_is_marker(const Instr *in);

/* Returns false after adding an error: the target is unknown, the shapes or options are wrong for
 * it, or LAPACK is not installed. */
bool custom_call_describe(const Instr *in, CustomCall *call, Diags *diags);
