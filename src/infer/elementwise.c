/* Shape rules of the sources and of elementwise operations. */
#include "infer/rules.h"

enum {
    CLASS_NUMBER = CLASS_INTEGER | CLASS_INEXACT,
    CLASS_BITS = CLASS_PRED | CLASS_INTEGER,
    CLASS_WITH_SIGN = CLASS_SIGNED | CLASS_INEXACT,
};

/* The elements that a unary or binary opcode takes. Those not listed take CLASS_INEXACT. */
static unsigned operand_classes(Opcode op)
{
    static const uint8_t classes[OP_COUNT] = {
        [OP_ABS] = CLASS_WITH_SIGN,
        [OP_SIGN] = CLASS_WITH_SIGN,
        [OP_CEIL] = CLASS_FLOAT,
        [OP_FLOOR] = CLASS_FLOAT,
        [OP_ERF] = CLASS_FLOAT,
        [OP_IS_FINITE] = CLASS_FLOAT,
        [OP_ROUND_NEAREST_AFZ] = CLASS_FLOAT,
        [OP_ROUND_NEAREST_EVEN] = CLASS_FLOAT,
        [OP_CLZ] = CLASS_INTEGER,
        [OP_POPCNT] = CLASS_INTEGER,
        [OP_MULHI] = CLASS_INTEGER,
        [OP_SHIFT_LEFT] = CLASS_INTEGER,
        [OP_SHIFT_RIGHT_ARITHMETIC] = CLASS_INTEGER,
        [OP_SHIFT_RIGHT_LOGICAL] = CLASS_INTEGER,
        [OP_NOT] = CLASS_BITS,
        [OP_AND] = CLASS_BITS,
        [OP_OR] = CLASS_BITS,
        [OP_XOR] = CLASS_BITS,
        [OP_NEGATE] = CLASS_NUMBER,
        [OP_SUBTRACT] = CLASS_NUMBER,
        [OP_DIVIDE] = CLASS_NUMBER,
        [OP_REMAINDER] = CLASS_NUMBER,
        [OP_POWER] = CLASS_NUMBER,
        [OP_ADD] = CLASS_ANY,
        [OP_MULTIPLY] = CLASS_ANY,
        [OP_MAXIMUM] = CLASS_ANY,
        [OP_MINIMUM] = CLASS_ANY,
    };
    return classes[op] ? classes[op] : CLASS_INEXACT;
}

const Shape *infer_declared(Infer *cx, const Instr *in)
{
    const Shape *s = expect_declared(cx);
    int64_t flags = attr_ints(in, ATTR_PARAMETER_REPLICATION).count;
    if (s && flags && flags != s->leaf_count)
        return attr_error(cx, ATTR_PARAMETER_REPLICATION,
                          "parameter_replication must have a flag for each array of %s: %" PRId64
                          ", not %" PRId64,
                          show(cx, s), s->leaf_count, flags);
    return s;
}

const Shape *infer_constant(UNUSED Infer *cx, const Instr *in)
{
    return attr(in, ATTR_VALUE).literal->shape;
}

const Shape *infer_iota(Infer *cx, UNUSED const Instr *in)
{
    int64_t axis;
    const Shape *s = expect_declared_array(cx, CLASS_NUMBER);
    return s && expect_axis(cx, ATTR_IOTA_DIMENSION, s, &axis) ? s : NULL;
}

const Shape *infer_unary(Infer *cx, const Instr *in)
{
    const Shape *x = expect_array(cx, 0, operand_classes(in->op));
    if (!x)
        return NULL;
    if (in->op == OP_IS_FINITE)
        return result_retyped(cx, x, TYPE_PRED);
    bool yields_real = in->op == OP_ABS || in->op == OP_REAL || in->op == OP_IMAG;
    return yields_real ? result_retyped(cx, x, type_real_part(x->type)) : x;
}

/* What two operands have in common: the wider of their types, and dynamic where either is. */
static const Shape *common_shape(Infer *cx, int first, unsigned classes)
{
    const Shape *x = expect_array(cx, first, classes), *y = operand_shape(cx->in, first + 1);
    if (!x || shape_same(x, y))
        return x;
    if (!expect_same_type(cx, first + 1, first) || !expect_same_dims(cx, first + 1, first))
        return NULL;
    return result_retyped(cx, shape_with_dynamic(x, x->dynamic | y->dynamic),
                          type_promote(x->type, y->type));
}

const Shape *infer_binary(Infer *cx, const Instr *in)
{
    return common_shape(cx, 0, operand_classes(in->op));
}

const Shape *infer_complex(Infer *cx, UNUSED const Instr *in)
{
    const Shape *x = common_shape(cx, 0, CLASS_FLOAT);
    if (!x)
        return NULL;
    if (x->type != TYPE_F32 && x->type != TYPE_F64)
        return operand_error(cx, 0, "the parts of a complex number are f32 or f64, not %s",
                             type_name(x->type));
    return result_retyped(cx, x, x->type == TYPE_F32 ? TYPE_C64 : TYPE_C128);
}

const Shape *infer_compare(Infer *cx, const Instr *in)
{
    static const unsigned ordered[] = {
        [ORDER_NATURAL] = CLASS_ANY,
        [ORDER_FLOAT] = CLASS_INEXACT,
        [ORDER_TOTAL] = CLASS_FLOAT,
        [ORDER_SIGNED] = CLASS_SIGNED,
        [ORDER_UNSIGNED] = CLASS_UNSIGNED | CLASS_PRED,
    };
    const Shape *x = common_shape(cx, 0, CLASS_ANY);
    int64_t order = attr_int(in, ATTR_COMPARE_ORDER);
    if (!x)
        return NULL;
    if (!type_is(x->type, ordered[order]))
        return attr_error(cx, ATTR_COMPARE_ORDER, "type=%s is no order for %s elements",
                          attr_table[ATTR_COMPARE_ORDER].names[order], type_name(x->type));
    return result_retyped(cx, x, TYPE_PRED);
}

/* A scalar stands for itself at every index. */
static bool expect_scalar_or_like(Infer *cx, int operand, int other)
{
    return shape_is_scalar(operand_shape(cx->in, operand)) || expect_same_dims(cx, operand, other);
}

const Shape *infer_select(Infer *cx, UNUSED const Instr *in)
{
    const Shape *x = expect_array(cx, 0, CLASS_PRED) ? common_shape(cx, 1, CLASS_ANY) : NULL;
    return x && expect_scalar_or_like(cx, 0, 1) ? x : NULL;
}

const Shape *infer_tuple_select(Infer *cx, const Instr *in)
{
    const Shape *x = operand_shape(in, 1);
    if (!expect_scalar(cx, 0, CLASS_PRED))
        return NULL;
    if (!shapes_agree(x, operand_shape(in, 2)))
        return operand_error(cx, 2, "operand 2 must be %s like operand 1, but is %s", show(cx, x),
                             show(cx, operand_shape(in, 2)));
    return x;
}

const Shape *infer_clamp(Infer *cx, UNUSED const Instr *in)
{
    const Shape *x = expect_array(cx, 1, CLASS_ANY);
    for (int bound = 0; x && bound <= 2; bound += 2)
        if (!expect_same_type(cx, bound, 1) || !expect_scalar_or_like(cx, bound, 1))
            return NULL;
    return x;
}

const Shape *infer_convert(Infer *cx, UNUSED const Instr *in)
{
    const Shape *x = expect_array(cx, 0, CLASS_ANY);
    const Shape *declared = x ? expect_declared_array(cx, CLASS_ANY) : NULL;
    return declared ? result_retyped(cx, x, declared->type) : NULL;
}

const Shape *infer_stochastic_convert(Infer *cx, const Instr *in)
{
    const Shape *x = expect_array(cx, 0, CLASS_FLOAT);
    const Shape *random = x ? expect_array(cx, 1, CLASS_UNSIGNED) : NULL;
    if (!random || !expect_same_dims(cx, 1, 0))
        return NULL;
    if (type_bits(random->type) != type_bits(x->type))
        return operand_error(cx, 1, "the random numbers must be as wide as %s, but are %s",
                             type_name(x->type), type_name(random->type));
    return infer_convert(cx, in);
}

const Shape *infer_reduce_precision(Infer *cx, const Instr *in)
{
    if (attr_int(in, ATTR_EXPONENT_BITS) < 1)
        return attr_error(cx, ATTR_EXPONENT_BITS, "exponent_bits must be at least 1");
    if (attr_int(in, ATTR_MANTISSA_BITS) < 0)
        return attr_error(cx, ATTR_MANTISSA_BITS, "mantissa_bits must not be negative");
    return expect_array(cx, 0, CLASS_FLOAT);
}

const Shape *infer_rng(Infer *cx, const Instr *in)
{
    bool normal = attr_int(in, ATTR_DISTRIBUTION) == RNG_NORMAL;
    unsigned classes = normal ? CLASS_FLOAT : CLASS_BITS | CLASS_FLOAT;
    if (in->operand_count != 2)
        return infer_error(cx, "it takes 2 operands, but has %d", in->operand_count);
    const Shape *first = expect_scalar(cx, 0, classes);
    if (!first || !expect_scalar(cx, 1, classes) || !expect_declared_array(cx, CLASS_ANY))
        return NULL;
    if (operand_shape(in, 1)->type != first->type)
        return operand_error(cx, 1, "operand 1 must be %s like operand 0, but is %s",
                             show(cx, first), show(cx, operand_shape(in, 1)));
    return result_retyped(cx, in->shape, first->type);
}

/* The result is (the next state, the bits), or the bits alone. */
const Shape *infer_rng_bit_generator(Infer *cx, const Instr *in)
{
    const Shape *s = expect_declared(cx);
    if (!s || shape_is_array(s))
        return s;
    if (!shape_is_tuple(s) || s->elements.count != 2)
        return infer_error(cx, "the result must be a tuple of the next state and the bits, not %s",
                           show(cx, s));
    return shape_tuple(cx->shapes, SHAPES(operand_shape(in, 0), s->elements.at[1]));
}

const Shape *infer_rng_state(Infer *cx, UNUSED const Instr *in)
{
    return shape_array(cx->shapes, TYPE_U64, INTS(2));
}
