/* Folds transposes into the dots and convolutions that read them. */
#include "ir/dot.h"
#include "passes/simplify/transposes.h"

Instr *build_dot_through_transpose(Builder *b, const Instr *dot, int side)
{
    DotAxes axes[] = {dot_axes(b->arena, dot, 0), dot_axes(b->arena, dot, 1)};
    Ints source = attr_ints(dot->operands[side], ATTR_DIMENSIONS);
    if (!ints_are_sorted(ints_select(b->arena, source, axes[side].free)))
        return NULL;
    axes[side].batch = ints_select(b->arena, source, axes[side].batch);
    axes[side].contracting = ints_select(b->arena, source, axes[side].contracting);
    Instr *operands[] = {dot->operands[0], dot->operands[1]};
    operands[side] = operands[side]->operands[0];
    return build_with(b, dot, dot->shape, (Instrs){operands, 2},
                      dot_attributes(b->arena, axes[0], axes[1]));
}

static Instr *build_convolution_through_transpose(Builder *b, const Instr *in, int side)
{
    Ints source = attr_ints(in->operands[side], ATTR_DIMENSIONS);
    DimLabels labels = *attr(in, ATTR_DIM_LABELS).labels;
    ConvAxes *axes = side ? &labels.kernel : &labels.input;
    axes->batch = source.at[axes->batch];
    axes->feature = source.at[axes->feature];
    for (int64_t i = 0; i < labels.spatial_count; i++)
        axes->spatial[i] = source.at[axes->spatial[i]];
    Instr *operands[] = {in->operands[0], in->operands[1]};
    operands[side] = operands[side]->operands[0];
    return build_with(b, in, in->shape, (Instrs){operands, 2},
                      ATTRS(WITH(DIM_LABELS, .labels = &labels)));
}

/* Returns the new instruction, or NULL. */
static Instr *fold_operand(PassContext *cx, Instr *in, int side)
{
    const Instr *operand = in->operands[side];
    if (operand->op != OP_TRANSPOSE || instr_has_control_edges(operand) ||
        operand->shape->type != operand->operands[0]->shape->type ||
        attr_present(in, ATTR_SPARSITY_CONFIG))
        return NULL;
    Builder b = builder_before(in, cx->scratch);
    Instr *folded = in->op == OP_DOT ? build_dot_through_transpose(&b, in, side)
                                     : build_convolution_through_transpose(&b, in, side);
    if (folded)
        pass_replace(cx, in, folded);
    return folded;
}

bool pass_transpose_folding(PassContext *cx, Computation *c)
{
    bool changed = false;
    FOR_EACH_INSTR(in, c) {
        if (in->op != OP_DOT && in->op != OP_CONVOLUTION)
            continue;
        for (Instr *now = in, *next;
             (next = fold_operand(cx, now, 0)) || (next = fold_operand(cx, now, 1)); now = next)
            changed = true;
    }
    return changed;
}
