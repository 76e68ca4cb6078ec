/* Sorts and top-k in the runtime's terms. */
#pragma once

#include "ir/module.h"
#include "runtime/runtime.h"

/* Whether the runtime can order this element type by its bits. */
bool sort_takes_type(Type type);

/* Without keys if the comparator is no standard one, and must be run. */
const RtSort *sort_describe(Arena *arena, const Instr *sort);

bool is_top_k(const Instr *in); /* The opcode or the custom call. */

/* NULL after adding an error. */
const RtTopK *top_k_describe(Arena *arena, const Instr *in, Diags *diags);
