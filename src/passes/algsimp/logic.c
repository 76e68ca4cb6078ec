/* and, or, not and select. */
#include "passes/algsimp/rule.h"

/* x & x = x, x & (x & a) = x & a; likewise or, minimum and maximum. */
static Instr *idempotent(Site *s)
{
    if (s->x == s->y)
        return s->x;
    return is(s->y, s->in->op) && other_operand(s->y, s->x) ? s->y : NULL;
}

/* x & (x | a) = x, x | (x & a) = x */
static Instr *absorption(Site *s)
{
    Opcode dual = s->in->op == OP_AND ? OP_OR : OP_AND;
    return is(s->y, dual) && other_operand(s->y, s->x) ? s->x : NULL;
}

/* x | ~0 = ~0 */
static Instr *or_ones(Site *s)
{
    return is_all_ones(s->y) ? s->y : NULL;
}

/* x ^ ~0 = ~x */
static Instr *xor_ones(Site *s)
{
    return is_all_ones(s->y) ? build_unary(s->b, OP_NOT, s->x) : NULL;
}

/* x & ~x = false, x | ~x = true */
static Instr *with_complement(Site *s)
{
    if (!is(s->y, OP_NOT) || lhs(s->y) != s->x)
        return NULL;
    return build_splat(s->b, s->in->shape, s->in->op == OP_OR);
}

static Instr *if_true(const Instr *select)
{
    return select->operands[1];
}

static Instr *if_false(const Instr *select)
{
    return select->operands[2];
}

/* select(true, a, b) = a, select(false, a, b) = b, select(p, a, a) = a */
static Instr *select_decided(Site *s)
{
    if (is_value(s->x, 1) || if_true(s->in) == if_false(s->in) ||
        (splat_element(s->y) && same_uniform_value(if_true(s->in), if_false(s->in))))
        return if_true(s->in);
    return is_value(s->x, 0) ? if_false(s->in) : NULL;
}

/* select(~p, a, b) = select(p, b, a) */
static Instr *select_on_not(Site *s)
{
    return is(s->x, OP_NOT) ? build_select(s->b, lhs(s->x), if_false(s->in), if_true(s->in)) : NULL;
}

/* select(p, select(p, a, b), c) = select(p, a, c), and likewise on the other side. */
static Instr *select_twice(Site *s)
{
    Instr *a = if_true(s->in), *b = if_false(s->in);
    if (is(a, OP_SELECT) && lhs(a) == s->x)
        return build_select(s->b, s->x, if_true(a), b);
    if (is(b, OP_SELECT) && lhs(b) == s->x)
        return build_select(s->b, s->x, a, if_false(b));
    return NULL;
}

/* select(p, true, b) = p | b, select(p, a, false) = p & a, select(p, false, true) = ~p */
static Instr *select_of_truths(Site *s)
{
    Instr *a = if_true(s->in), *b = if_false(s->in);
    if (!shape_same(s->x->shape, s->in->shape))
        return NULL;
    if (is_value(a, 1))
        return build_binary(s->b, OP_OR, s->x, b);
    if (is_value(b, 0))
        return build_binary(s->b, OP_AND, s->x, a);
    return is_value(a, 0) && is_value(b, 1) ? build_unary(s->b, OP_NOT, s->x) : NULL;
}

/* select(a == b, a, b) = b, select(a != b, a, b) = a; select(a < b, a, b) = min(a, b) without NaN
 */
static Instr *select_compared(Site *s)
{
    Instr *a = if_true(s->in), *b = if_false(s->in);
    if (!is(s->x, OP_COMPARE) || other_operand(s->x, a) != b)
        return NULL;
    Direction direction = attr_int(s->x, ATTR_DIRECTION);
    if (direction == COMPARE_EQ || direction == COMPARE_NE)
        return direction == COMPARE_EQ ? b : a;
    bool is_less = direction == COMPARE_LT || direction == COMPARE_LE;
    return build_binary(s->b, is_less == (lhs(s->x) == a) ? OP_MINIMUM : OP_MAXIMUM, a, b);
}

const Rule logic_rules[] = {
    RULE(AND, idempotent),
    RULE(OR, idempotent),
    RULE_FOR(MINIMUM, idempotent, CLASS_ORDERED),
    RULE_FOR(MAXIMUM, idempotent, CLASS_ORDERED),
    RULE(AND, absorption),
    RULE(OR, absorption),
    RULE(OR, or_ones),
    RULE(XOR, xor_ones),
    RULE_FOR(AND, with_complement, CLASS_PRED),
    RULE_FOR(OR, with_complement, CLASS_PRED),
    RULE(SELECT, select_decided),
    RULE(SELECT, select_on_not),
    RULE(SELECT, select_twice),
    RULE_FOR(SELECT, select_of_truths, CLASS_PRED),
    RULE_FOR(SELECT, select_compared, CLASS_BITS),
    {0},
};
