/* When a result takes the storage of an operand. These rules are the contract between
 * copy-insertion, buffer assignment and the kernels of a backend. `leaf` counts result leaves. */
#pragma once

#include "ir/module.h"

/* A kCustom fusion of arrays no larger than this reads all that it needs before it writes. So it
 * updates nothing, and may overwrite any operand that has the size of a result. */
enum { REGISTER_FUSION_ELEMENTS = 16 };

/* The array operand that this leaf updates, and so *must* share storage with; or -1. That is:
 *  - for dynamic-update-slice and scatter, the array that they update;
 *  - for a custom call, what output_to_operand_aliasing says;
 *  - for a fusion whose output is a chain of such updates of a parameter, that operand, provided
 *    that the fusion reads the parameter nowhere else, or only the very slice that it replaces,
 *    element by element.
 * After copy-insertion nothing else needs the old value, so a kernel writes only what changes. */
int instr_updated_operand(const Instr *in, int64_t leaf);

/* Whether `slice` is a dynamic-slice of just the elements that a dynamic-update-slice replaces. */
bool instr_is_replaced_slice(const Instr *slice, const Instr *update);

/* Whether this leaf *may* be written over the operand, if that is dead afterwards. It holds for
 * elementwise operations, and for kLoop fusions that read the operand only element by element, when
 * both have elements of one size. A kernel must then read element i of the operand before it
 * writes element i of any result, and not read it again. */
bool instr_may_overwrite(const Instr *in, int64_t leaf, int operand);
