/* Changes of element type. */
#include "infer/infer.h"
#include "passes/algsimp/rule.h"

/* Converting to the same type does nothing. */
static Instr *same_type(Site *s)
{
    return s->x->shape->type == s->in->shape->type ? s->x : NULL;
}

/* convert(convert(a)) = convert(a), if the first loses nothing. But an integer that is too large
 * wraps, where a float saturates. */
static Instr *convert_twice(Site *s)
{
    if (!is(s->x, OP_CONVERT))
        return NULL;
    Type first = lhs(s->x)->shape->type, middle = s->x->shape->type, last = s->in->shape->type;
    bool saturates = type_is(first, CLASS_BITS) && type_is(middle, CLASS_FLOAT) &&
                     type_is(last, CLASS_INTEGER) && !conversion_is_lossless(first, last);
    return conversion_is_lossless(first, middle) && !saturates
               ? build_convert(s->b, lhs(s->x), last)
               : NULL;
}

static Instr *widened_from(const Instr *in, Type type)
{
    return is(in, OP_CONVERT) && lhs(in)->shape->type == type &&
                   conversion_is_lossless(type, in->shape->type)
               ? lhs(in)
               : NULL;
}

/* convert(convert(a) + convert(b)) = a + b: low bits do not depend on high ones. A float is then
 * rounded once instead of twice. */
static Instr *needless_widening(Site *s)
{
    static const bool can_narrow[OP_COUNT] = {
        [OP_ADD] = true,     [OP_SUBTRACT] = true, [OP_MULTIPLY] = true, [OP_MAXIMUM] = true,
        [OP_MINIMUM] = true, [OP_AND] = true,      [OP_OR] = true,       [OP_XOR] = true};
    Type type = s->in->shape->type;
    Opcode op = s->x->op;
    bool is_alike =
        has_class(s->in, CLASS_FLOAT) ? type_bits(type) >= 16 : has_class(s->x, CLASS_INTEGER);
    if (!is_alike || !(can_narrow[op] || (op == OP_DIVIDE && has_class(s->in, CLASS_FLOAT))) ||
        !is_sole(s->x, op))
        return NULL;
    Instr *a = widened_from(lhs(s->x), type), *b = widened_from(rhs(s->x), type);
    return a && b ? build_binary(s->b, op, a, b) : NULL;
}

/* convert(iota) = iota, where both types hold its values. */
static Instr *convert_iota(Site *s)
{
    if (!is(s->x, OP_IOTA) || !has_class(s->x, CLASS_INTEGER))
        return NULL;
    Type to = s->in->shape->type;
    int64_t axis = attr_int(s->x, ATTR_IOTA_DIMENSION), last = dim(s->x, axis) - 1;
    bool fits = has_class(s->in, CLASS_INTEGER)
                    ? last <= range_of_type(to).most
                    : type_bits(to) >= 16 && last >> type_table[to].format.mantissa_bits == 0;
    if (!fits || last > range_of_type(s->x->shape->type).most)
        return NULL;
    return build_iota(s->b, s->in->shape, axis);
}

static bool keeps_width(const Instr *in)
{
    return is(in, OP_BITCAST_CONVERT) && in->shape->rank == lhs(in)->shape->rank &&
           !has_class(in, CLASS_PRED);
}

/* bitcast-convert(bitcast-convert(a)) = bitcast-convert(a) */
static Instr *bitcast_convert_twice(Site *s)
{
    if (!is(s->x, OP_BITCAST_CONVERT) || has_class(s->x, CLASS_PRED))
        return NULL;
    if (shape_same(lhs(s->x)->shape, s->in->shape))
        return lhs(s->x);
    if (!keeps_width(s->x) && !keeps_width(s->in))
        return NULL;
    return build_bitcast_convert(s->b, lhs(s->x), s->in->shape->type);
}

/* Converting back a concatenation of converted arrays gives their concatenation. */
static Instr *bitcast_convert_parts(Site *s)
{
    if (!is_sole(s->x, OP_CONCATENATE) || !keeps_width(s->in))
        return NULL;
    Instr **parts = NEW_ARRAY(s->b->arena, Instr *, s->x->operand_count);
    for (int i = 0; i < s->x->operand_count; i++) {
        Instr *part = s->x->operands[i];
        if (!keeps_width(part) || lhs(part)->shape->type != s->in->shape->type)
            return NULL;
        parts[i] = lhs(part);
    }
    return build_concatenate(s->b, (Instrs){parts, s->x->operand_count}, axes_of(s->x).at[0]);
}

/* real(complex(a, b)) = a, imag(complex(a, b)) = b; a real number is its real part. */
static Instr *complex_part(Site *s)
{
    bool is_real = s->in->op == OP_REAL;
    if (!has_class(s->x, CLASS_COMPLEX))
        return is_real ? s->x : build_zeros(s->b, s->in->shape);
    return is(s->x, OP_COMPLEX) ? s->x->operands[!is_real] : NULL;
}

/* complex(real(a), imag(a)) = a */
static Instr *complex_of_parts(Site *s)
{
    bool is_split = is(s->x, OP_REAL) && is(s->y, OP_IMAG) && lhs(s->x) == lhs(s->y);
    return is_split && s->x->shape->type == type_real_part(s->in->shape->type) ? lhs(s->x) : NULL;
}

/* Reducing to a precision that the type does not exceed does nothing. */
static Instr *precision_kept(Site *s)
{
    FloatFormat format = type_table[s->in->shape->type].format;
    bool is_kept = attr_int(s->in, ATTR_EXPONENT_BITS) >= format.exponent_bits &&
                   attr_int(s->in, ATTR_MANTISSA_BITS) >= format.mantissa_bits;
    return is_kept && type_bits(s->in->shape->type) >= 32 ? s->x : NULL;
}

const Rule convert_rules[] = {
    RULE(CONVERT, same_type),
    RULE(CONVERT, convert_twice),
    RULE_FOR(CONVERT, needless_widening, CLASS_INTEGER | CLASS_FLOAT),
    RULE_FOR(CONVERT, convert_iota, CLASS_INTEGER | CLASS_FLOAT),
    RULE(BITCAST_CONVERT, same_type),
    RULE(BITCAST_CONVERT, bitcast_convert_twice),
    RULE(BITCAST_CONVERT, bitcast_convert_parts),
    RULE(REAL, complex_part),
    RULE(IMAG, complex_part),
    RULE(COMPLEX, complex_of_parts),
    RULE_FOR(REDUCE_PRECISION, precision_kept, CLASS_FLOAT),
    {0},
};
