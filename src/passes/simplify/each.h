/* The walk shared by passes that change an instruction together with its computations. */
#pragma once

#include "passes/pass.h"

/* A computation of up to this many instructions is inlined even if that leaves a copy behind. */
enum { SMALL_CALLEE = 32 };

/* `owns_callees` says that nothing else calls them, so that they may be changed in place. */
typedef bool Rewrite(PassContext *cx, Instr *in, bool owns_callees);

/* Calls `rewrite` on each instruction with that opcode, callees first, and then removes the
 * computations that lost their callers. Returns whether any call did. */
bool rewrite_each(PassContext *cx, Opcode op, Rewrite *rewrite);
