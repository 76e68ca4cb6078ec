/* Powers, roots, exponentials and logarithms. */
#include "passes/algsimp/rule.h"

/* x^0 = 1, x^1 = x, x^2 = x * x */
static Instr *small_power(Site *s)
{
    if (is_value(s->y, 0))
        return build_splat(s->b, s->in->shape, 1);
    if (is_value(s->y, 2))
        return build_binary(s->b, OP_MULTIPLY, s->x, s->x);
    return is_value(s->y, 1) ? s->x : NULL;
}

/* x^3 = x * x * x */
static Instr *cube(Site *s)
{
    if (!is_value(s->y, 3))
        return NULL;
    return build_binary(s->b, OP_MULTIPLY, build_binary(s->b, OP_MULTIPLY, s->x, s->x), s->x);
}

/* x^-1 = 1 / x */
static Instr *inverse_power(Site *s)
{
    if (!is_value(s->y, -1))
        return NULL;
    return build_binary(s->b, OP_DIVIDE, build_splat(s->b, s->in->shape, 1), s->x);
}

/* x^0.5 = sqrt(x), x^-0.5 = rsqrt(x); not for -inf. */
static Instr *half_power(Site *s)
{
    if (is_value(s->y, -0.5))
        return build_unary(s->b, OP_RSQRT, s->x);
    return is_value(s->y, 0.5) ? build_unary(s->b, OP_SQRT, s->x) : NULL;
}

/* log(exp(a)) = a, exp(log(a)) = a */
static Instr *inverse_function(Site *s)
{
    return is(s->x, s->in->op == OP_LOG ? OP_EXP : OP_LOG) ? lhs(s->x) : NULL;
}

/* exp(a) * exp(b) = exp(a + b), exp(a) / exp(b) = exp(a - b) */
static Instr *combine_exponentials(Site *s)
{
    if (!is_sole(s->x, OP_EXP) || !is_sole(s->y, OP_EXP))
        return NULL;
    Opcode op = s->in->op == OP_MULTIPLY ? OP_ADD : OP_SUBTRACT;
    return build_like(s->b, s->x, NULL, INSTRS(build_binary(s->b, op, lhs(s->x), lhs(s->y))));
}

/* sqrt(a * a) = |a| */
static Instr *root_of_square(Site *s)
{
    bool is_square = is(s->x, OP_MULTIPLY) && lhs(s->x) == rhs(s->x);
    return is_square ? build_unary(s->b, OP_ABS, lhs(s->x)) : NULL;
}

/* sqrt(a) * sqrt(a) = a, rsqrt(a) * rsqrt(a) = 1 / a, where a >= 0. */
static Instr *square_of_root(Site *s)
{
    if (s->x != s->y || !(is(s->x, OP_SQRT) || is(s->x, OP_RSQRT)) || !is_nonnegative(lhs(s->x)))
        return NULL;
    if (s->x->op == OP_SQRT)
        return lhs(s->x);
    return build_binary(s->b, OP_DIVIDE, build_splat(s->b, s->in->shape, 1), lhs(s->x));
}

/* rsqrt(a^-2) = |a|, rsqrt(1 / a) = sqrt(a) */
static Instr *rsqrt_of_inverse(Site *s)
{
    if (is(s->x, OP_POWER) && is_value(rhs(s->x), -2))
        return build_unary(s->b, OP_ABS, lhs(s->x));
    bool is_inverse = is(s->x, OP_DIVIDE) && is_value(lhs(s->x), 1);
    return is_inverse ? build_unary(s->b, OP_SQRT, rhs(s->x)) : NULL;
}

/* x / sqrt(a) = x * rsqrt(a), x / rsqrt(a) = x * sqrt(a) */
static Instr *divide_by_root(Site *s)
{
    if (!is_sole(s->y, OP_SQRT) && !is_sole(s->y, OP_RSQRT))
        return NULL;
    Instr *inverse = build_unary(s->b, s->y->op == OP_SQRT ? OP_RSQRT : OP_SQRT, lhs(s->y));
    return build_binary(s->b, OP_MULTIPLY, s->x, inverse);
}

static bool rounds_to_integer(Opcode op)
{
    return op == OP_FLOOR || op == OP_CEIL || op == OP_ROUND_NEAREST_AFZ ||
           op == OP_ROUND_NEAREST_EVEN;
}

/* floor(ceil(a)) = ceil(a), and so on. */
static Instr *round_twice(Site *s)
{
    return rounds_to_integer(s->x->op) && is_regular(s->x) ? s->x : NULL;
}

const Rule function_rules[] = {
    MIXED_RULE(POWER, small_power, CLASS_INTEGER | CLASS_FLOAT, CLASS_COMPLEX),
    MIXED_RULE(POWER, cube, CLASS_INTEGER, CLASS_INEXACT),
    MIXED_RULE(POWER, inverse_power, CLASS_FLOAT, CLASS_COMPLEX),
    FAST_RULE(POWER, half_power, CLASS_INEXACT),
    FAST_RULE(LOG, inverse_function, CLASS_FLOAT),
    FAST_RULE(EXP, inverse_function, CLASS_INEXACT),
    FAST_RULE(MULTIPLY, combine_exponentials, CLASS_INEXACT),
    FAST_RULE(DIVIDE, combine_exponentials, CLASS_INEXACT),
    FAST_RULE(SQRT, root_of_square, CLASS_FLOAT),
    FAST_RULE(MULTIPLY, square_of_root, CLASS_FLOAT),
    FAST_RULE(RSQRT, rsqrt_of_inverse, CLASS_FLOAT),
    FAST_RULE(DIVIDE, divide_by_root, CLASS_INEXACT),
    RULE(FLOOR, round_twice),
    RULE(CEIL, round_twice),
    RULE(ROUND_NEAREST_AFZ, round_twice),
    RULE(ROUND_NEAREST_EVEN, round_twice),
    {0},
};
