/* The shape rules: what each opcode asks of its operands and attributes, and the shape it yields.
 * One rule serves the reader, the builder and the verifier. A rule trusts that the operand count
 * suits the opcode, that needed attributes are present, and that the operands and the roots and
 * parameters of called computations have shapes; nothing more. */
#pragma once

#include "ir/module.h"

/* The shape that `in` should have, or NULL after adding an error. What the operands and attributes
 * leave open (a convert's type, a reshape's sizes) is taken from in->shape. That may be NULL, which
 * for such an opcode is an error. */
const Shape *infer_shape(const Instr *in, Diags *diags);

/* Whether in->shape agrees with its rule; false after adding an error. Layouts, the precision of
 * floating-point types and whether a size is dynamic may differ. */
bool infer_check(const Instr *in, Diags *diags);

/* How many places a window has along an axis of `size`; -1 if the arithmetic overflows. */
int64_t window_output_size(int64_t size, const WindowDim *window);

/* The size of an axis after padding; negative if it is cropped past nothing, or overflows. */
int64_t padded_size(int64_t size, const PadDim *pad);
