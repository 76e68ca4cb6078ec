/* Sums, products, quotients and signs. */
#include "passes/algsimp/rule.h"

#include <math.h>

/* x + 0 = x, x * 1 = x, x & ~0 = x, max(x, -inf) = x, and so on. */
static Instr *identity_operand(Site *s)
{
    return is_identity_of(s->in->op, s->y) ? s->x : NULL;
}

/* x - 0 = x, x << 0 = x */
static Instr *by_zero(Site *s)
{
    return is_value(s->y, 0) ? s->x : NULL;
}

/* x * 1 = x, x / 1 = x */
static Instr *by_one(Site *s)
{
    return is_value(s->y, 1) ? s->x : NULL;
}

/* x * -1 = -x, x / -1 = -x */
static Instr *by_minus_one(Site *s)
{
    return is_value(s->y, -1) ? build_unary(s->b, OP_NEGATE, s->x) : NULL;
}

/* x * 0 = 0, x & 0 = 0, for integers only: inf * 0 is NaN. */
static Instr *absorbed_by_zero(Site *s)
{
    return is_value(s->y, 0) ? s->y : NULL;
}

/* 0 - y = -y, for integers only: it would turn the common 0 - 0 into -0. */
static Instr *from_zero(Site *s)
{
    return is_value(s->x, 0) ? build_unary(s->b, OP_NEGATE, s->y) : NULL;
}

/* x - x = 0, x ^ x = 0; but inf - inf is NaN. */
static Instr *cancel_self(Site *s)
{
    return s->x == s->y ? build_zeros(s->b, s->in->shape) : NULL;
}

/* x + (a - x) = a */
static Instr *add_back(Site *s)
{
    return is(s->y, OP_SUBTRACT) && rhs(s->y) == s->x ? lhs(s->y) : NULL;
}

/* (a + y) - y = a, x - (x - a) = a, x - (x + a) = -a */
static Instr *take_back(Site *s)
{
    if (is(s->y, OP_SUBTRACT) && lhs(s->y) == s->x)
        return rhs(s->y);
    if (is(s->y, OP_ADD) && other_operand(s->y, s->x))
        return build_unary(s->b, OP_NEGATE, other_operand(s->y, s->x));
    return is(s->x, OP_ADD) ? other_operand(s->x, s->y) : NULL;
}

/* x + -a = x - a, x - -a = x + a */
static Instr *negated_term(Site *s)
{
    Opcode opposite = s->in->op == OP_ADD ? OP_SUBTRACT : OP_ADD;
    return is_sole(s->y, OP_NEGATE) ? build_binary(s->b, opposite, s->x, lhs(s->y)) : NULL;
}

/* -a * -b = a * b, -a / -b = a / b */
static Instr *both_negated(Site *s)
{
    if (!is(s->x, OP_NEGATE) || !is(s->y, OP_NEGATE))
        return NULL;
    return build_binary(s->b, s->in->op, lhs(s->x), lhs(s->y));
}

/* |a| * |a| = a * a */
static Instr *square_of_abs(Site *s)
{
    if (s->x != s->y || !is(s->x, OP_ABS) || has_class(lhs(s->x), CLASS_COMPLEX))
        return NULL;
    return build_binary(s->b, OP_MULTIPLY, lhs(s->x), lhs(s->x));
}

/* -(-a) = a, ~(~a) = a */
static Instr *involution(Site *s)
{
    return is(s->x, s->in->op) ? lhs(s->x) : NULL;
}

/* |x| = x where x >= 0; |-a| = |a|. A signed square may wrap, so it does not count as >= 0. */
static Instr *needless_sign(Site *s)
{
    if (is_nonnegative(s->x) || is(s->x, OP_ABS))
        return s->x;
    return is(s->x, OP_NEGATE) ? build_unary(s->b, OP_ABS, lhs(s->x)) : NULL;
}

/* Whether op(u, v) is less work than an op on whole arrays, and `rest` is not as cheap. */
static bool combine_cheaply(Instr *rest, Instr *u, Instr *v)
{
    if (u->shape->rank > 0 && uniform_value(u) && uniform_value(v))
        return !uniform_value(rest);
    return is_constant(u) && is_constant(v) && !is_constant(rest);
}

/* (a op u) op v = a op (u op v), for constants or broadcast scalars u and v. */
static Instr *gather_constants(Site *s)
{
    Opcode op = s->in->op;
    if (s->x->op != op || !is_sole(s->x, op))
        return NULL;
    for (int i = 0; i < 2; i++) {
        Instr *a = s->x->operands[i], *u = s->x->operands[!i];
        if (combine_cheaply(a, u, s->y))
            return build_binary(s->b, op, a, build_binary(s->b, op, u, s->y));
    }
    return NULL;
}

/* (a op c) op (b op d) = (a op b) op (c op d), for constants c and d. */
static Instr *gather_two_constants(Site *s)
{
    Opcode op = s->in->op;
    if (!is_sole(s->x, op) || !is_sole(s->y, op))
        return NULL;
    int i = is_constant(lhs(s->x)), k = is_constant(lhs(s->y));
    Instr *a = s->x->operands[i], *c = s->x->operands[!i];
    Instr *b = s->y->operands[k], *d = s->y->operands[!k];
    if (!is_constant(c) || !is_constant(d) || is_constant(a) || is_constant(b))
        return NULL;
    Instr *variable = build_binary(s->b, op, a, b);
    return build_binary(s->b, op, variable, build_binary(s->b, op, c, d));
}

/* (c - a) +- d = (c +- d) - a, (a - c) +- d = a - (c -+ d), (a + c) - d = a + (c - d) */
static Instr *gather_offsets(Site *s)
{
    Opcode op = s->in->op, opposite = op == OP_ADD ? OP_SUBTRACT : OP_ADD;
    bool subtracts = is_sole(s->x, OP_SUBTRACT);
    if (!(subtracts || is_sole(s->x, opposite)) || !is_constant(s->y))
        return NULL;
    bool is_first = is_constant(lhs(s->x));
    Instr *a = s->x->operands[is_first], *c = s->x->operands[!is_first];
    if (!is_constant(c) || is_constant(a))
        return NULL;
    if (!subtracts)
        return build_binary(s->b, OP_ADD, a, build_binary(s->b, OP_SUBTRACT, c, s->y));
    if (is_first)
        return build_binary(s->b, OP_SUBTRACT, build_binary(s->b, op, c, s->y), a);
    return build_binary(s->b, OP_SUBTRACT, a, build_binary(s->b, opposite, c, s->y));
}

/* a * c +- b * c = (a +- b) * c */
static Instr *common_factor(Site *s)
{
    if (!is_sole(s->x, OP_MULTIPLY) || !is_sole(s->y, OP_MULTIPLY))
        return NULL;
    for (int i = 0; i < 2; i++) {
        Instr *a = s->x->operands[i], *c = s->x->operands[!i], *b = other_operand(s->y, c);
        if (b)
            return build_binary(s->b, OP_MULTIPLY, build_binary(s->b, s->in->op, a, b), c);
    }
    return NULL;
}

/* The reciprocal of a splat, if the type holds it as a normal number; otherwise 0. */
static double reciprocal_of(const Instr *in)
{
    const void *element = splat_element(in);
    FloatFormat format = type_table[in->shape->type].format;
    double reciprocal = element ? 1 / element_real(in->shape->type, element, 0) : 0;
    double smallest = ldexp(1, 1 - format.bias);
    bool is_normal = fabs(reciprocal) >= smallest && fabs(reciprocal) <= 1 / smallest;
    return is_normal && type_bits(in->shape->type) >= 16 ? reciprocal : 0;
}

/* x / c = x * (1 / c) */
static Instr *divide_by_constant(Site *s)
{
    double reciprocal = reciprocal_of(s->y);
    if (reciprocal == 0)
        return NULL;
    return build_binary(s->b, OP_MULTIPLY, s->x, build_splat(s->b, s->in->shape, reciprocal));
}

/* The same, where that rounds alike. */
static Instr *divide_by_power_of_two(Site *s)
{
    int exponent;
    return fabs(frexp(reciprocal_of(s->y), &exponent)) == 0.5 ? divide_by_constant(s) : NULL;
}

/* x * (1 / a) = x / a, x / (1 / a) = x * a */
static Instr *by_reciprocal(Site *s)
{
    Opcode opposite = s->in->op == OP_MULTIPLY ? OP_DIVIDE : OP_MULTIPLY;
    if (!is_sole(s->y, OP_DIVIDE) || !is_value(lhs(s->y), 1))
        return NULL;
    return build_binary(s->b, opposite, s->x, rhs(s->y));
}

/* (a % y) % y = a % y */
static Instr *remainder_twice(Site *s)
{
    return is(s->x, OP_REMAINDER) && rhs(s->x) == s->y ? s->x : NULL;
}

/* x % y = x and x / y = 0, where 0 <= x < y. */
static Instr *small_dividend(Site *s)
{
    Range x = range_of(s->x);
    if (x.least < 0 || x.most >= range_of(s->y).least)
        return NULL;
    return s->in->op == OP_REMAINDER ? s->x : build_zeros(s->b, s->in->shape);
}

/* x % 1 = 0 */
static Instr *remainder_by_one(Site *s)
{
    return is_value(s->y, 1) ? build_zeros(s->b, s->in->shape) : NULL;
}

/* (a + n) % n = a % n, where a >= 0 and n > 0, and the sum does not wrap. */
static Instr *remainder_of_shifted(Site *s)
{
    if (!is(s->x, OP_ADD))
        return NULL;
    int i = same_uniform_value(lhs(s->x), s->y);
    Instr *a = s->x->operands[i];
    if (!same_uniform_value(s->x->operands[!i], s->y))
        return NULL;
    Range range = range_of(a), n = range_of(s->y);
    bool is_safe = range.least >= 0 && n.least > 0 &&
                   range.most + n.most <= range_of_type(a->shape->type).most;
    return is_safe ? build_binary(s->b, OP_REMAINDER, a, s->y) : NULL;
}

/* A logical shift by the width or more gives 0. */
static Instr *shift_everything_out(Site *s)
{
    Range count = range_of(s->y);
    bool is_too_far = count.least >= type_bits(s->in->shape->type) || count.most < 0;
    return is_too_far ? build_zeros(s->b, s->in->shape) : NULL;
}

/* x - c = x + -c */
static Instr *subtract_constant(Site *s)
{
    Instr *c = splat_element(s->y) ? uniform_value(s->y) : NULL;
    Instr *negated = c ? build_folded(s, build_unary(s->b, OP_NEGATE, c)) : NULL;
    if (!negated)
        return NULL;
    return build_binary(s->b, OP_ADD, s->x, build_broadcast_scalar(s->b, negated, s->in->shape));
}

/* x / 8 = x >> 3, x % 8 = x & 7. For a negative x, that holds of the magnitudes. */
static Instr *by_power_of_two(Site *s)
{
    Builder *b = s->b;
    Range y = range_of(s->y);
    if (y.least != y.most || y.least < 2 || (y.least & (y.least - 1)))
        return NULL;
    bool divides = s->in->op == OP_DIVIDE;
    Opcode op = divides ? OP_SHIFT_RIGHT_LOGICAL : OP_AND;
    int64_t bits = divides ? __builtin_ctzll((uint64_t)y.least) : (int64_t)(y.least - 1);
    Instr *operand = build_splat_int(b, s->in->shape, bits);
    if (range_of(s->x).least >= 0)
        return build_binary(b, op, s->x, operand);
    Instr *is_negative = build_compare(b, COMPARE_LT, s->x, build_zeros(b, s->in->shape));
    Instr *magnitude = build_select(b, is_negative, build_unary(b, OP_NEGATE, s->x), s->x);
    Instr *result = build_binary(b, op, magnitude, operand);
    return build_select(b, is_negative, build_unary(b, OP_NEGATE, result), result);
}

/* convert(p) / broadcast(a) = convert(p) * broadcast(1 / a), as dropout scales its mask. */
static Instr *scaled_mask(Site *s)
{
    Instr *a = s->y->shape->rank > 0 ? uniform_value(s->y) : NULL;
    if (!a || !is(s->x, OP_CONVERT) || !has_class(lhs(s->x), CLASS_PRED))
        return NULL;
    Instr *inverse = build_binary(s->b, OP_DIVIDE, build_splat(s->b, a->shape, 1), a);
    return build_binary(s->b, OP_MULTIPLY, s->x,
                        build_broadcast_scalar(s->b, inverse, s->in->shape));
}

const Rule arithmetic_rules[] = {
    RULE(ADD, identity_operand),
    MIXED_RULE(ADD, add_back, CLASS_INTEGER, CLASS_INEXACT),
    RULE_FOR(ADD, negated_term, CLASS_INTEGER | CLASS_INEXACT),
    MIXED_RULE(ADD, gather_constants, CLASS_BITS, CLASS_INEXACT),
    MIXED_RULE(ADD, gather_two_constants, CLASS_BITS, CLASS_INEXACT),
    MIXED_RULE(ADD, gather_offsets, CLASS_INTEGER, CLASS_INEXACT),
    MIXED_RULE(ADD, common_factor, CLASS_INTEGER, CLASS_INEXACT),

    RULE(SUBTRACT, by_zero),
    RULE_FOR(SUBTRACT, from_zero, CLASS_SIGNED),
    MIXED_RULE(SUBTRACT, cancel_self, CLASS_INTEGER, CLASS_INEXACT),
    MIXED_RULE(SUBTRACT, take_back, CLASS_INTEGER, CLASS_INEXACT),
    RULE_FOR(SUBTRACT, negated_term, CLASS_INTEGER | CLASS_INEXACT),
    MIXED_RULE(SUBTRACT, gather_offsets, CLASS_INTEGER, CLASS_INEXACT),
    MIXED_RULE(SUBTRACT, common_factor, CLASS_INTEGER, CLASS_INEXACT),
    CANONICAL_RULE(SUBTRACT, subtract_constant, CLASS_SIGNED | CLASS_INEXACT),

    MIXED_RULE(MULTIPLY, by_one, CLASS_ORDERED, CLASS_COMPLEX),
    RULE_FOR(MULTIPLY, by_minus_one, CLASS_SIGNED | CLASS_FLOAT),
    RULE_FOR(MULTIPLY, absorbed_by_zero, CLASS_BITS),
    RULE(MULTIPLY, both_negated),
    RULE(MULTIPLY, square_of_abs),
    MIXED_RULE(MULTIPLY, gather_constants, CLASS_BITS, CLASS_INEXACT),
    MIXED_RULE(MULTIPLY, gather_two_constants, CLASS_BITS, CLASS_INEXACT),
    FAST_RULE(MULTIPLY, by_reciprocal, CLASS_INEXACT),

    MIXED_RULE(DIVIDE, by_one, CLASS_ORDERED, CLASS_COMPLEX),
    RULE_FOR(DIVIDE, by_minus_one, CLASS_SIGNED | CLASS_FLOAT),
    RULE_FOR(DIVIDE, both_negated, CLASS_FLOAT),
    RULE_FOR(DIVIDE, divide_by_power_of_two, CLASS_FLOAT),
    RULE_FOR(DIVIDE, small_dividend, CLASS_INTEGER),
    FAST_RULE(DIVIDE, divide_by_constant, CLASS_FLOAT),
    FAST_RULE(DIVIDE, by_reciprocal, CLASS_INEXACT),
    FAST_RULE(DIVIDE, scaled_mask, CLASS_FLOAT),
    CANONICAL_RULE(DIVIDE, by_power_of_two, CLASS_INTEGER),

    RULE(REMAINDER, remainder_twice),
    RULE_FOR(REMAINDER, small_dividend, CLASS_INTEGER),
    RULE_FOR(REMAINDER, remainder_by_one, CLASS_INTEGER),
    RULE_FOR(REMAINDER, remainder_of_shifted, CLASS_INTEGER),
    CANONICAL_RULE(REMAINDER, by_power_of_two, CLASS_INTEGER),

    RULE(NEGATE, involution),
    RULE(NOT, involution),
    RULE(ABS, needless_sign),

    RULE(AND, identity_operand),
    RULE(AND, absorbed_by_zero),
    RULE(AND, gather_constants),
    RULE(OR, identity_operand),
    RULE(OR, gather_constants),
    RULE(XOR, identity_operand),
    RULE(XOR, cancel_self),
    RULE(XOR, gather_constants),
    IRREGULAR_RULE(MAXIMUM, identity_operand),
    IRREGULAR_RULE(MINIMUM, identity_operand),

    RULE(SHIFT_LEFT, by_zero),
    RULE(SHIFT_RIGHT_LOGICAL, by_zero),
    RULE(SHIFT_RIGHT_ARITHMETIC, by_zero),
    RULE(SHIFT_LEFT, shift_everything_out),
    RULE(SHIFT_RIGHT_LOGICAL, shift_everything_out),
    {0},
};
