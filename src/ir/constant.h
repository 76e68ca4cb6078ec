/* Recognizing constants. Each function accepts NULL and any instruction, and takes a constant that
 * was printed as `{...}` for no constant. */
#pragma once

#include "ir/instr.h"

/* The value of a constant, or NULL. */
const Literal *constant_literal(const Instr *in);

/* The element of a constant that has only one, or of a broadcast of that; otherwise NULL. It is of
 * the instruction's own type. */
const void *constant_element(const Instr *in);

/* Whether that element is the number. Zeros of either sign are 0. */
bool constant_is(const Instr *in, double number);

/* Whether that element is a pred or an integer; if so, gives its value, exact for every type. */
bool constant_integer(const Instr *in, __int128 *value);
