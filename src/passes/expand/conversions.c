/* stochastic-convert, and bitcast-convert between types of different widths. */
#include "passes/expand/expand.h"

#include <math.h>

/* The distance between neighbours of a floating-point type, around the f64 `x`. */
static Instr *build_spacing(Builder *b, Instr *x, FloatFormat format)
{
    const int64_t exponent_field = 0x7ff0000000000000;
    Instr *bits = build_with_int(b, OP_AND, build_bitcast_convert(b, x, TYPE_S64), exponent_field);
    Instr *power = build_bitcast_convert(b, bits, TYPE_F64);
    power = build_clamp(b, build_filled(b, x, ldexp(1, 1 - format.bias)), power,
                        build_filled(b, x, 0x1p1023));
    return build_with_real(b, OP_MULTIPLY, power, ldexp(1, -format.mantissa_bits));
}

/* Rounds away from zero if the random number is below the fraction, taken as a fixed-point number
 * of the same width. convert does the rest: it saturates, and makes NaN zero. */
static Instr *expand_stochastic_convert(Builder *b, Instr *in)
{
    if (in->op != OP_STOCHASTIC_CONVERT || instr_is_dynamic(in))
        return NULL;
    Instr *x = build_as(b, in->operands[0], TYPE_F64), *random = in->operands[1];
    Type type = in->shape->type;
    Instr *unit = type_is(type, CLASS_FLOAT) ? build_spacing(b, x, type_table[type].format)
                                             : build_filled(b, x, 1);
    Instr *magnitude = build_binary(b, OP_DIVIDE, build_unary(b, OP_ABS, x), unit);
    Instr *whole = build_unary(b, OP_FLOOR, magnitude);
    Instr *fraction =
        build_with_real(b, OP_MULTIPLY, build_binary(b, OP_SUBTRACT, magnitude, whole),
                        ldexp(1, type_bits(random->shape->type)));
    Instr *up = build_compare(b, COMPARE_LT, random, build_as(b, fraction, random->shape->type));
    whole = build_binary(b, OP_ADD, whole, build_as(b, up, TYPE_F64));
    unit = build_binary(b, OP_MULTIPLY, unit, build_unary(b, OP_SIGN, x));
    return build_as(b, build_binary(b, OP_MULTIPLY, whole, unit), type);
}

static Instr *build_same_bits(Builder *b, Instr *x, Type type)
{
    return x && x->shape->type == type ? x : build_bitcast_convert(b, x, type);
}

/* The pieces lie along the last axis, the least significant first. */
static Instr *shift_pieces(Builder *b, Opcode shift, Instr *pieces, int bits)
{
    if (!pieces)
        return NULL;
    Instr *places = build_iota(b, pieces->shape, pieces->shape->rank - 1);
    return build_binary(b, shift, pieces, build_with_int(b, OP_MULTIPLY, places, bits));
}

static Instr *change_width(Builder *b, Instr *x, Type from, const Shape *to)
{
    Type old_bits = type_integer(CLASS_UNSIGNED, type_bits(from));
    Type new_bits = type_integer(CLASS_UNSIGNED, type_bits(to->type));
    if (old_bits == TYPE_COUNT || new_bits == TYPE_COUNT)
        return builder_fail(b, "%s cannot be read as %s", type_name(from), type_name(to->type));
    x = build_same_bits(b, x, old_bits);
    if (type_bits(from) > type_bits(to->type)) {
        x = build_broadcast(b, x, to->dims, ints_range(b->arena, 0, to->rank - 1));
        x = build_convert(b, shift_pieces(b, OP_SHIFT_RIGHT_LOGICAL, x, type_bits(to->type)),
                          new_bits);
    } else {
        x = shift_pieces(b, OP_SHIFT_LEFT, build_convert(b, x, new_bits), type_bits(from));
        x = build_sum(b, x, INTS(to->rank));
    }
    return build_same_bits(b, x, to->type);
}

/* Each part of a c128 has the bits of one c64. */
static Instr *change_complex_width(Builder *b, Instr *x, const Shape *to)
{
    Type part = type_real_part(x->shape->type);
    int64_t count = x->shape->element_count;
    Instr *real = build_reshape(b, build_unary(b, OP_REAL, x), INTS(count, 1));
    Instr *imaginary = build_reshape(b, build_unary(b, OP_IMAG, x), INTS(count, 1));
    Instr *parts = build_concatenate(b, INSTRS(real, imaginary), 1);
    const Shape *pairs =
        shape_array(to->table, type_real_part(to->type), INTS(to->element_count, 2));
    parts = build_reshape(b, parts, part == TYPE_F64 ? INTS(2 * count) : INTS(count / 2, 2, 2));
    parts = change_width(b, parts, part, pairs);
    Instr *joined = build_binary(b, OP_COMPLEX, build_slice_axis(b, parts, 1, 0, 1),
                                 build_slice_axis(b, parts, 1, 1, 2));
    return build_reshape(b, joined, to->dims);
}

static Instr *expand_bitcast_convert(Builder *b, Instr *in)
{
    if (in->op != OP_BITCAST_CONVERT || instr_is_dynamic(in))
        return NULL;
    Instr *x = in->operands[0];
    if (type_bits(x->shape->type) == type_bits(in->shape->type))
        return NULL;
    return type_is(x->shape->type, CLASS_COMPLEX) ? change_complex_width(b, x, in->shape)
                                                  : change_width(b, x, x->shape->type, in->shape);
}

bool pass_stochastic_convert_decomposer(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, expand_stochastic_convert);
}

bool pass_bitcast_dtypes_expander(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, expand_bitcast_convert);
}
