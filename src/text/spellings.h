/* The several ways to say one thing, which protos share with text. */
#pragma once

#include "ir/instr.h"

/* What an opcode's spelling stands for. */
typedef struct {
    Opcode op;      /* OP_COUNT if it is no opcode, today or in the past. */
    Opcode wrapped; /* `negate-start` is an async-start that wraps negate. Else OP_COUNT. */
    Attr implied;   /* `less-than` is compare with a direction. */
} Spelling;

Spelling spelling_find(Str name);

/* Removes a comparison's `type` if it is the one that its operands imply. */
void compare_drop_natural_order(Instr *in);
