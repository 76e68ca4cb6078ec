/* The walk shared by passes that change an instruction together with its computations. */
#pragma once

#include "passes/pass.h"

/* `owns_callees` says that nothing else calls them, so that they may be changed in place. */
typedef bool Rewrite(PassContext *cx, Instr *in, bool owns_callees);

/* Calls `rewrite` on each instruction with that opcode, callees first, and returns whether any call
 * changed something. It then inlines the calls that they made, which is linear however deeply they
 * nest, and removes the computations that lost their callers. */
bool rewrite_each(PassContext *cx, Opcode op, Rewrite *rewrite);

/* The value of a frontend attribute; `at` is NULL if it has none of that name. */
static inline Str instr_mark(const Instr *in, const char *name)
{
    return pairs_get(attr(in, ATTR_FRONTEND_ATTRIBUTES).pairs, name);
}

/* Inlines calls, or only those of computations that the present pass made calls of, as long as the
 * module grows to no more than `max_instructions`. */
bool inline_calls(PassContext *cx, bool only_new, int64_t max_instructions);
