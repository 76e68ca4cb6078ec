/* Dots and convolutions as the runtime's contractions. */
#pragma once

#include "exec/step.h"

/* The sizes of a dot, or of a convolution's first phase, as a batch of matrix products. */
typedef struct {
    int64_t batch, rows, columns, depth;
} ProductSizes;

ProductSizes product_sizes(const Instr *in);

/* Whether the runtime sums in this element type; and whether it then takes a narrower operand. */
bool product_takes_type(Type type);
bool product_widens(Type operand, Type sum);

/* Whether it would be done by Winograd's method, if it were all f32. */
bool product_suits_winograd(const Instr *in);

/* A convolution of a dilated input is one contraction for each phase of its result against the
 * holes. With more than this, the holes must be filled in first. */
enum { MAX_PHASES = 64 };
int64_t window_phase_count(Window window);

/* Whether it has element types that the runtime takes, few phases and no padding. */
bool product_is_prepared(const Instr *in);

/* The dot or convolution that an instruction is, or is a fusion around; else NULL. */
const Instr *product_within(const Instr *in);

int64_t product_scratch_bytes(const Instr *in);

/* An epilogue sees a row-major result as a matrix, whose columns are the axes from the returned one
 * on. Its blocks start at multiples of 16 columns. -1 if the product takes no epilogue. */
int product_epilogue_axis(const Instr *in);

/* An operand or the result. With strides, the transposes, slices and broadcasts around a product
 * need no copy. */
typedef struct {
    Subarray part;
    Ints strides; /* In elements, by axis; none for row-major. */
} StridedArray;

typedef VEC(Contraction) Contractions;

/* What computes a prepared product. `arrays` are its two operands and its result. */
Contractions product_contractions(Arena *arena, Indices *indices, const Instr *in,
                                  const StridedArray *arrays);
