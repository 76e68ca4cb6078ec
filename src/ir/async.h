/* Chains of async-start, async-update and async-done, and when text abbreviates them. */
#pragma once

#include "ir/module.h"

static inline bool async_is_step(Opcode op)
{
    return op == OP_ASYNC_START || op == OP_ASYNC_UPDATE || op == OP_ASYNC_DONE;
}

/* The async-start of a step, through any updates; NULL if the chain leads to something else.
 * `known`, if it is not NULL, remembers the answers, so that a long chain is walked once. */
const Instr *async_start_of(const Instr *step, Map *known);

/* "-start", "-update" or "-done". */
const char *async_suffix(Opcode step);

/* Whether `op-start` can mean an async-start that wraps `op`: not if it is an opcode of its own. */
bool async_can_abbreviate(Opcode op);

/* In the shorthand, output_to_operand_aliasing is the wrapped instruction's, unless it names a part
 * that this does not have. */
bool async_aliases_are_the_starts(Aliases aliases, const Instr *wrapped);

/* The one instruction that a start wraps, if the shorthand says all there is to say; else NULL.
 * Accepts NULL. */
const Instr *async_abbreviated(const Instr *start);
