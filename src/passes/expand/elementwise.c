/* logistic, comparisons in the total order, and opt-barrier. */
#include "passes/expand/expand.h"

/* 1 / (1 + exp(-x)). In a narrow type the exponential would overflow too soon. The ones are
 * static, and take their size from what they meet. */
static Instr *expand_logistic(Builder *b, Instr *in)
{
    if (in->op != OP_LOGISTIC || in->shape->element_count < 0 ||
        attr_present(in, ATTR_RESULT_ACCURACY))
        return NULL;
    const Shape *shape = shape_with_type(in->shape, working_type(in->shape->type));
    Instr *x = build_as(b, in->operands[0], shape->type);
    Instr *one = build_splat(b, shape_with_dynamic(shape, 0), 1);
    Instr *falling = build_unary(b, OP_EXP, build_unary(b, OP_NEGATE, x));
    Instr *sum = build(b, OP_ADD, shape, INSTRS(one, falling), NO_ATTRIBUTES);
    return build_as(b, build(b, OP_DIVIDE, shape, INSTRS(one, sum), NO_ATTRIBUTES),
                    in->shape->type);
}

/* The bits of a float as an integer that has its place in the total order: those of a negative
 * number, but for the sign, are flipped. */
static Instr *build_order_key(Builder *b, Instr *x, Type type)
{
    int bits = type_bits(type);
    Instr *key = build_bitcast_convert(b, build_as(b, x, type), type_integer(CLASS_SIGNED, bits));
    Instr *flipped = build_with_int(b, OP_XOR, key, INT64_MAX >> (64 - bits));
    return build_select(b, build_compare_int(b, COMPARE_LT, key, 0), flipped, key);
}

/* A format with zeros and NaNs of its own kind is widened first. */
static Instr *expand_comparison(Builder *b, Instr *in)
{
    if (!instr_is_plain(in, OP_COMPARE) || attr_int(in, ATTR_COMPARE_ORDER) != ORDER_TOTAL)
        return NULL;
    Type type = in->operands[0]->shape->type;
    if (!type_is(type, CLASS_FLOAT) || in->operands[1]->shape->type != type)
        return NULL;
    type = type_table[type].format.specials == FLOAT_IEEE ? type : TYPE_F32;
    Instr *lhs = build_order_key(b, in->operands[0], type);
    Instr *rhs = build_order_key(b, in->operands[1], type);
    return build_compare(b, attr_int(in, ATTR_DIRECTION), lhs, rhs);
}

/* Nothing else could carry the control edges of a barrier on a token. */
static Instr *expand_barrier(UNUSED Builder *b, Instr *in)
{
    if (in->op != OP_OPT_BARRIER ||
        (in->shape->has_token && !pass_can_replace(in, in->operands[0])))
        return NULL;
    return in->operands[0];
}

EXPANDER_PASS(logistic_expander, expand_logistic)
EXPANDER_PASS(comparison_expander, expand_comparison)
EXPANDER_PASS(barrier_expander, expand_barrier)
