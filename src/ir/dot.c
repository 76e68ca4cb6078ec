#include "ir/dot.h"

const DotAttrs dot_attrs[2] = {{ATTR_LHS_BATCH_DIMS, ATTR_LHS_CONTRACTING_DIMS},
                               {ATTR_RHS_BATCH_DIMS, ATTR_RHS_CONTRACTING_DIMS}};

DotAxes dot_axes(Arena *arena, const Instr *dot, int side)
{
    Ints batch = attr_ints(dot, dot_attrs[side].batch);
    Ints contracting = attr_ints(dot, dot_attrs[side].contracting);
    Ints taken = ints_concat(arena, batch, contracting);
    if (side == 1)
        taken = ints_concat(arena, taken, attr_ints(dot, ATTR_RHS_GROUP_DIMS));
    return (DotAxes){batch, contracting,
                     ints_complement(arena, taken, dot->operands[side]->shape->rank)};
}

Attrs dot_attributes(Arena *arena, DotAxes lhs, DotAxes rhs)
{
    Attrs attrs = {0};
    for (int side = 0; side < 2; side++) {
        DotAxes axes = side ? rhs : lhs;
        attrs = attrs_with(arena, attrs, (Attr){dot_attrs[side].batch, .value.ints = axes.batch});
        attrs = attrs_with(arena, attrs,
                           (Attr){dot_attrs[side].contracting, .value.ints = axes.contracting});
    }
    return attrs;
}
