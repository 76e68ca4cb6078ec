/* rng, as the interpreter defines it: a u64 of Philox for each element, from the run's hidden
 * state, shaped in 64-bit arithmetic. */
#include "passes/expand/expand.h"

#include <math.h>

static Instr *operand_everywhere(Builder *b, const Instr *in, int i, Type type)
{
    return build_broadcast_scalar(b, build_as(b, in->operands[i], type), in->shape);
}

/* (bits >> shift) + offset, as a fraction of 2^width. */
static Instr *fraction(Builder *b, Instr *bits, int width, int offset)
{
    Instr *top = build_with_int(b, OP_SHIFT_RIGHT_LOGICAL, bits, 64 - width);
    top = offset ? build_with_int(b, OP_ADD, top, offset) : top;
    return build_with_real(b, OP_MULTIPLY, build_convert(b, top, TYPE_F64), ldexp(1, -width));
}

/* By the method of Box and Muller. */
static Instr *normal(Builder *b, const Instr *in, Instr *bits)
{
    Instr *log = build_unary(b, OP_LOG, fraction(b, bits, 32, 1));
    Instr *radius = build_unary(b, OP_SQRT, build_with_real(b, OP_MULTIPLY, log, -2));
    Instr *turn = fraction(b, build_with_int(b, OP_SHIFT_LEFT, bits, 32), 32, 0);
    Instr *cosine = build_unary(b, OP_COS, build_with_real(b, OP_MULTIPLY, turn, 2 * M_PI));
    Instr *x = build_binary(b, OP_MULTIPLY, operand_everywhere(b, in, 1, TYPE_F64),
                            build_binary(b, OP_MULTIPLY, radius, cosine));
    x = build_binary(b, OP_ADD, operand_everywhere(b, in, 0, TYPE_F64), x);
    return build_as(b, x, in->shape->type);
}

/* In [low, high), which rounding must not leave. */
static Instr *uniform_real(Builder *b, const Instr *in, Instr *bits)
{
    Type type = in->shape->type;
    Instr *low = operand_everywhere(b, in, 0, TYPE_F64),
          *high = operand_everywhere(b, in, 1, TYPE_F64);
    Instr *step = build_binary(b, OP_MULTIPLY, build_binary(b, OP_SUBTRACT, high, low),
                               fraction(b, bits, 53, 0));
    Instr *x = build_as(b, build_binary(b, OP_ADD, low, step), type);
    Instr *is_out = build_compare(b, COMPARE_GE, x, operand_everywhere(b, in, 1, type));
    return build_select(b, is_out, operand_everywhere(b, in, 0, type), x);
}

static Instr *uniform_integer(Builder *b, const Instr *in, Instr *bits)
{
    Instr *low = operand_everywhere(b, in, 0, TYPE_U64);
    Instr *width = build_binary(b, OP_SUBTRACT, operand_everywhere(b, in, 1, TYPE_U64), low);
    Instr *step = build_binary(b, OP_REMAINDER, bits, build_with_int(b, OP_MAXIMUM, width, 1));
    return build_as(b, build_binary(b, OP_ADD, low, step), in->shape->type);
}

static Instr *expand_rng(Builder *b, Instr *in)
{
    if (in->op != OP_RNG || instr_is_dynamic(in))
        return NULL;
    Instr *state = build(b, OP_RNG_GET_AND_UPDATE_STATE, NULL, NO_INSTRS,
                         ATTRS(WITH(DELTA, .number = in->shape->element_count)));
    if (!state)
        return NULL;
    instr_copy_control_edges(in, state);
    const Shape *pair =
        shape_tuple(builder_shapes(b), SHAPES(state->shape, shape_with_type(in->shape, TYPE_U64)));
    Instr *bits = build_get_tuple_element(b,
                                          build(b, OP_RNG_BIT_GENERATOR, pair, INSTRS(state),
                                                ATTRS(WITH(RNG_ALGORITHM, .number = RNG_PHILOX))),
                                          1);
    if (attr_int(in, ATTR_DISTRIBUTION) == RNG_NORMAL)
        return normal(b, in, bits);
    return type_is(in->shape->type, CLASS_FLOAT) ? uniform_real(b, in, bits)
                                                 : uniform_integer(b, in, bits);
}

/* Control edges keep the draws in order, whatever later passes do to their users. */
bool pass_rng_expander(PassContext *cx, Computation *c)
{
    if (!expand_each(cx, c, expand_rng))
        return false;
    Instr *last = NULL;
    FOR_EACH_INSTR(in, c) {
        if (in->op != OP_RNG_GET_AND_UPDATE_STATE)
            continue;
        if (last)
            instr_add_control_edge(last, in);
        last = in;
    }
    return true;
}
