/* Dots and convolutions are left to the runtime, which takes arrays with any strides. So the views
 * around one need no copy. */
#include "passes/fusion/group.h"

enum { MAX_VIEWS = 8 };

static bool is_contraction(const Instr *in)
{
    return (in->op == OP_DOT || in->op == OP_CONVOLUTION) && in->shape->element_count > 0 &&
           in->operands[0]->shape->element_count > 0 && in->operands[1]->shape->element_count > 0 &&
           !instr_has_control_edges(in);
}

Instr *hero_core(Instr *in)
{
    if (in->op == OP_TRANSPOSE && in->operands[0]->use_count == 1 &&
        !instr_is_root(in->operands[0]) && !instr_has_control_edges(in))
        in = in->operands[0];
    return is_contraction(in) ? in : NULL;
}

static const Index *any_start(Accessor *self, const Instr *operand, UNUSED const Index *offset,
                              int64_t low, int64_t high)
{
    return index_value(self->indices, operand, 0, low, high);
}

static bool is_strided(const Index *offset, int rank)
{
    for (int axis = 0; axis < rank; axis++) {
        int64_t stride;
        if (!index_stride(offset, axis, &stride) || stride < 0)
            return false;
    }
    return true;
}

Instr *hero_source(Fuser *f, Instr *operand)
{
    Accessor accessor = {&f->indices, any_start};
    const Index *offset = index_of_axes(&f->indices, operand->shape->dims);
    Instr *source = operand, *view = operand;
    for (int i = 0; i < MAX_VIEWS && instr_is_view(view) && instr_is_loopable(view); i++) {
        const Shape *viewed = view->operands[0]->shape;
        if (instr_has_control_edges(view) || viewed->has_dynamic || viewed->element_count <= 1)
            break;
        /* Its other users will have the contraction below write it, so it is in memory. */
        if (hero_core(view) && view->use_count > 1)
            break;
        offset = access_operand(&accessor, view, 0, offset, NULL).offset;
        view = view->operands[0];
        if (is_strided(offset, operand->shape->rank))
            source = view;
    }
    return source;
}
