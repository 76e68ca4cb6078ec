/* From an instruction that communicates to the runtime's description of it, for both backends. */
#pragma once

#include "device/device.h"
#include "ir/module.h"

static inline bool op_is_exchange(Opcode op)
{
    return op_has(op, TRAIT_TRANSFER | TRAIT_COLLECTIVE) || op == OP_REPLICA_ID ||
           op == OP_PARTITION_ID;
}

/* The instruction is verified and in today's form, and its module outlives the result. It changes
 * nothing but the arena, and all devices may share the result. NULL after adding an error. */
const Exchange *exchange_describe(Arena *arena, const Instr *in, Diags *diags);

/* Whether the runtime itself can reduce all operands of an all-reduce or a reduce-scatter. Only
 * such can be described; run/reducers.c rewrites the others. */
bool reduction_is_standard(const Instr *in);
