/* Replaces instructions that yield an array without elements by constants. */
#include "passes/simplify/fold.h"

bool empty_prints_briefly(const Shape *shape)
{
    enum { MOST_ROWS = 1024 };
    int64_t rows = 1;
    for (int i = 0; i < shape->rank && rows; i++)
        if (!checked_multiply(rows, shape->dims.at[i], &rows) || rows > MOST_ROWS)
            return false;
    return true;
}

bool empty_is_replaceable(PassContext *cx, const Instr *in)
{
    bool is_final =
        in->op == OP_CONSTANT || (in->op == OP_BROADCAST && !empty_prints_briefly(in->shape) &&
                                  in->operands[0]->op == OP_CONSTANT);
    return !is_final && !in->shape->has_dynamic && in->op != OP_PARAMETER &&
           !instr_has_control_edges(in) && !op_has(in->op, TRAIT_STARTS | TRAIT_FINISHES) &&
           !(pass_traits(cx, in) & (TRAIT_EFFECT | TRAIT_COLLECTIVE));
}

Instr *build_empty(Builder *b, const Shape *shape)
{
    if (empty_prints_briefly(shape))
        return build_constant(b, literal_new(&b->computation->module->arena, shape));
    return build_splat(b, shape, 0);
}

bool pass_zero_sized(PassContext *cx, Computation *c)
{
    bool changed = false;
    FOR_EACH_INSTR(in, c) {
        if (!shape_is_array(in->shape) || in->shape->element_count != 0 || in->shape->has_dynamic ||
            (!in->use_count && !instr_is_root(in)))
            continue;
        Builder b = builder_before(in, cx->scratch);
        if (empty_is_replaceable(cx, in)) {
            changed |= pass_replace_built(cx, &b, in, build_empty(&b, in->shape));
        } else if (in->op == OP_PARAMETER) {
            instr_replace_uses(in, build_empty(&b, in->shape));
            changed = true;
        }
    }
    return changed;
}
