/* select may have a scalar condition, and clamp scalar bounds. This broadcasts them. */
#include "passes/expand/expand.h"

bool pass_scalar_operand_expander(PassContext *cx, Computation *c)
{
    bool changed = false;
    FOR_EACH_INSTR(in, c) {
        if (!op_has(in->op, TRAIT_ELEMENTWISE) || in->shape->rank == 0 || instr_is_dynamic(in))
            continue;
        Builder b = builder_before(in, cx->scratch);
        for (int i = 0; i < in->operand_count; i++) {
            if (in->operands[i]->shape->rank == 0) {
                instr_set_operand(in, i, build_broadcast_scalar(&b, in->operands[i], in->shape));
                changed = true;
            }
        }
    }
    return changed;
}
