/* The axes of a dot, ragged-dot or scaled-dot. Side 0 is the left operand, and side 1 the right. */
#pragma once

#include "ir/instr.h"

/* Those of one operand, by their roles. Batch and contracting axes pair up with the other side's by
 * position. The result has the batch axes, then the left's free ones, then the right's. */
typedef struct {
    Ints batch, contracting;
    Ints free; /* Ascending. A ragged-dot's group axis has no role. */
} DotAxes;

DotAxes dot_axes(Arena *arena, const Instr *dot, int side);

/* The attributes of a dot with these axes; the free ones are not read. */
Attrs dot_attributes(Arena *arena, DotAxes lhs, DotAxes rhs);

/* Which attribute names each side's axes. */
typedef struct {
    AttrId batch, contracting;
} DotAttrs;

extern const DotAttrs dot_attrs[2];
