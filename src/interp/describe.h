/* From an instruction that communicates to the runtime's description of it, for both backends. */
#pragma once

#include "ir/module.h"
#include "runtime/device.h"

static inline bool op_is_exchange(Opcode op)
{
    return op_has(op, TRAIT_TRANSFER | TRAIT_COLLECTIVE) || op == OP_REPLICA_ID ||
           op == OP_PARTITION_ID;
}

/* The instruction is verified and in today's form, and its module outlives the result. It changes
 * nothing but the arena, and all devices may share the result. NULL after adding an error. */
const Exchange *exchange_describe(Arena *arena, const Instr *in, Diags *diags);
