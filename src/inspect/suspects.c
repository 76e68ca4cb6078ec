#include "inspect/suspects.h"

#include "ir/trail.h"

bool op_is_plumbing(Opcode op)
{
    return op == OP_CONSTANT || op == OP_BROADCAST || op == OP_TUPLE ||
           op == OP_GET_TUPLE_ELEMENT || op == OP_PARAMETER;
}

int arithmetic_weight(const Instr *in)
{
    if (in->op == OP_FUSION || op_has(in->op, TRAIT_CONTROL_FLOW))
        return instr_callee_count(in) ? instr_callee(in, instr_callee_count(in) - 1)->instr_count
                                      : 1;
    return !op_is_plumbing(in->op) && in->op != OP_CONVERT && in->op != OP_RESHAPE &&
           in->op != OP_TRANSPOSE && in->op != OP_COPY && in->op != OP_IOTA;
}

Standing standing_as_cause(Arena *arena, const Instr *in)
{
    if (in->op == OP_PARAMETER && in->parent == in->parent->module->entry)
        return STANDING_INPUT;
    if (in->op != OP_CONVERT)
        return op_is_plumbing(in->op) ? STANDING_PLUMBING : STANDING_ARITHMETIC;
    Trail stack = instr_trail(arena, in, TRAIL_STACK), own = trail_user_frames(arena, stack);
    return stack.count && !crumb_equal(VEC_LAST(&stack), VEC_LAST(&own)) ? STANDING_PROMOTION
                                                                         : STANDING_OWN_CONVERSION;
}

const Instr *type_source(Arena *arena, const Instr *in, Type type)
{
    int64_t *heights = NEW_ARRAY(arena, int64_t, in->parent->id_limit), best = 0;
    const Instr *source = NULL;
    for (heights[in->id] = 1; in; in = in->previous) {
        if (!heights[in->id])
            continue;
        if (in->shape->type == type && (in->op == OP_CONVERT || parameter_user_name(in).count)) {
            int64_t score = STANDINGS * heights[in->id] + standing_as_cause(arena, in);
            source = score >= best ? in : source;
            best = max64(best, score);
        }
        for (int i = 0; i < in->operand_count; i++) {
            const Instr *x = in->operands[i];
            if (x->shape->type == type)
                heights[x->id] = max64(heights[x->id], heights[in->id] + arithmetic_weight(in));
        }
    }
    return source;
}
