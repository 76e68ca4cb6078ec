/* Replaces instructions that yield an array without elements by constants. */
#include "passes/simplify/fold.h"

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
