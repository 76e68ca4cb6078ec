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

/* The same, but it also refuses what XLA's verifier lets pass though it has no meaning, such as a
 * bitcast to another size. Ask this before evaluating an instruction. `diags` may be NULL. */
bool infer_check_runnable(const Instr *in, Diags *diags);

/* Shapes agree if they differ only in layouts and in whether sizes are dynamic; an unbounded size
 * agrees with any. Loosely, floating-point types may differ too. */
bool shapes_agree(const Shape *a, const Shape *b);
bool shapes_agree_loosely(const Shape *a, const Shape *b);

/* Whether `to` holds every value of `from`. */
bool conversion_is_lossless(Type from, Type to);

/* Whether it only hands values on, and so can change neither their precision nor their layout. */
bool op_passes_values_on(Opcode op);

/* Adds an error that names the instruction, and a note on where in the user's program it came from
 * if its metadata tells. Returns false. */
bool instr_error(Diags *diags, const Instr *in, Place place, const char *format, ...)
    PRINTF_LIKE(4);

/* How many places a window has along an axis of `size`; -1 if the arithmetic overflows. */
int64_t window_output_size(int64_t size, const WindowDim *window);

/* The size of an axis after padding; negative if it is cropped past nothing, or overflows. */
int64_t padded_size(int64_t size, const PadDim *pad);

/* What the numbers in a collective's groups or pairs stand for. */
typedef enum {
    ACROSS_REPLICAS,   /* Replicas of one partition. */
    ACROSS_PARTITIONS, /* Partitions of one replica. */
    ACROSS_BOTH,       /* Replicas, each with all of its partitions. */
    ACROSS_DEVICES,    /* replica * num_partitions + partition */
} GroupMode;

GroupMode collective_group_mode(const Instr *in);
