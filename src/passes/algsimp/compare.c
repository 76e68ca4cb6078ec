/* Comparisons. */
#include "passes/algsimp/rule.h"

#include <math.h>

/* A direction is the set of outcomes for which it holds. */
enum { LESS = 1, EQUAL = 2, GREATER = 4, ANY_OUTCOME = 7 };

static const unsigned outcomes_of[] = {
    [COMPARE_EQ] = EQUAL,   [COMPARE_NE] = LESS | GREATER, [COMPARE_GE] = GREATER | EQUAL,
    [COMPARE_GT] = GREATER, [COMPARE_LE] = LESS | EQUAL,   [COMPARE_LT] = LESS,
};

static Direction direction_for(unsigned outcomes)
{
    Direction direction = 0;
    while (outcomes_of[direction] != outcomes)
        direction++;
    return direction;
}

static bool is_total(const Instr *compare)
{
    return attr_int(compare, ATTR_COMPARE_ORDER) == ORDER_TOTAL;
}

/* The result, if every `possible` outcome gives the same. */
static Instr *build_if_decided(Site *s, unsigned possible)
{
    unsigned wanted = outcomes_of[s->direction] & possible;
    return wanted == 0 || wanted == possible ? build_splat(s->b, s->in->shape, wanted != 0) : NULL;
}

/* x == x, x <= x, not x < x. For a NaN, only the last holds. */
static Instr *compare_with_self(Site *s)
{
    bool is_strict = s->direction == COMPARE_LT || s->direction == COMPARE_GT;
    if (s->x != s->y || !(is_strict || is_total(s->in) || has_class(s->x, CLASS_BITS)))
        return NULL;
    return build_if_decided(s, EQUAL);
}

/* x < y is decided where their ranges do not overlap: iota >= 0, unsigned < 0. */
static Instr *compare_ranges(Site *s)
{
    Range x = range_of(s->x), y = range_of(s->y);
    return build_if_decided(s, (x.least < y.most ? LESS : 0) | (x.most > y.least ? GREATER : 0) |
                                   (x.least <= y.most && x.most >= y.least ? EQUAL : 0));
}

/* max(a, y) > y is a > y, and max(a, y) <= y is a <= y. Without NaN, max(a, y) >= y. */
static Instr *compare_with_extremum(Site *s)
{
    bool is_maximum = is(s->x, OP_MAXIMUM);
    Instr *a = is_maximum || is(s->x, OP_MINIMUM) ? other_operand(s->x, s->y) : NULL;
    if (!a || is_total(s->in))
        return NULL;
    unsigned beyond = is_maximum ? GREATER : LESS, outcomes = outcomes_of[s->direction];
    if (outcomes == beyond || outcomes == (ANY_OUTCOME & ~beyond))
        return build_compare(s->b, s->direction, a, s->y);
    return has_class(a, CLASS_BITS) ? build_if_decided(s, beyond | EQUAL) : NULL;
}

/* The value of a splat if a double holds it exactly; otherwise NaN. */
static double exact_value(const Instr *in)
{
    const void *element = splat_element(in);
    double value = element ? element_real(in->shape->type, element, 0) : NAN;
    return has_class(in, CLASS_FLOAT) || fabs(value) < 0x1p53 ? value : NAN;
}

static bool holds(Direction direction, double a, double b)
{
    return outcomes_of[direction] & (a < b ? LESS : a > b ? GREATER : EQUAL);
}

/* Comparing a constant with p, convert(p) or select(p, c, d) gives p, ~p or a constant. */
static Instr *compare_two_valued(Site *s)
{
    double if_true = 1, if_false = 0, other = exact_value(s->y);
    if (isnan(other) || is_total(s->in))
        return NULL;
    Instr *p = is(s->x, OP_CONVERT) && !has_class(s->x, CLASS_PRED) ? lhs(s->x) : s->x;
    if (is(s->x, OP_SELECT)) {
        p = lhs(s->x);
        if_true = exact_value(s->x->operands[1]);
        if_false = exact_value(s->x->operands[2]);
    }
    if (!has_class(p, CLASS_PRED) || isnan(if_true) || isnan(if_false))
        return NULL;
    bool when_true = holds(s->direction, if_true, other);
    if (when_true == holds(s->direction, if_false, other))
        return build_splat(s->b, s->in->shape, when_true);
    return when_true ? p : build_unary(s->b, OP_NOT, p);
}

/* ~(a < b) = a >= b, without NaN; ~(a == b) = a != b. */
static Instr *negated_comparison(Site *s)
{
    if (!is_sole(s->x, OP_COMPARE))
        return NULL;
    unsigned outcomes = outcomes_of[attr_int(s->x, ATTR_DIRECTION)];
    if (!has_class(lhs(s->x), CLASS_BITS) && outcomes != EQUAL && outcomes != (LESS | GREATER))
        return NULL;
    Instr *opposite = build_like(s->b, s->x, NULL, instr_operands(s->x));
    if (opposite)
        attr_set_int(opposite, ATTR_DIRECTION, direction_for(ANY_OUTCOME & ~outcomes));
    return opposite;
}

/* If it compares an integer with a constant by order: that integer, and the values that pass. */
static Instr *bounded_by(const Instr *in, Range *passing)
{
    if (!is(in, OP_COMPARE) || !has_class(lhs(in), CLASS_INTEGER))
        return NULL;
    bool is_swapped = splat_element(lhs(in));
    Instr *variable = in->operands[is_swapped], *limit = in->operands[!is_swapped];
    unsigned outcomes = outcomes_of[attr_int(in, ATTR_DIRECTION)];
    if (!splat_element(limit) || outcomes == (LESS | GREATER))
        return NULL;
    bool is_strict = !(outcomes & EQUAL);
    *passing = range_of_type(variable->shape->type);
    if (!(outcomes & (is_swapped ? GREATER : LESS)))
        passing->least = range_of(limit).least + is_strict;
    if (!(outcomes & (is_swapped ? LESS : GREATER)))
        passing->most = range_of(limit).most - is_strict;
    return variable;
}

/* a < 10 & a < 100 = a < 10, and with `or`, a < 100. */
static Instr *implied_bound(Site *s)
{
    Range x, y;
    Instr *variable = bounded_by(s->x, &x);
    if (!variable || variable != bounded_by(s->y, &y) || x.least < y.least || x.most > y.most)
        return NULL;
    return s->in->op == OP_AND ? s->x : s->y;
}

/* x > 0 is x != 0, for an unsigned x. */
static Instr *above_zero(Site *s)
{
    bool fits = s->direction == COMPARE_GT && is_value(s->y, 0);
    return fits ? build_compare(s->b, COMPARE_NE, s->x, s->y) : NULL;
}

const Rule compare_rules[] = {
    RULE_FOR(COMPARE, compare_with_self, CLASS_ORDERED),
    RULE_FOR(COMPARE, compare_ranges, CLASS_BITS),
    RULE_FOR(COMPARE, compare_with_extremum, CLASS_ORDERED),
    RULE_FOR(COMPARE, compare_two_valued, CLASS_ORDERED),
    CANONICAL_RULE(COMPARE, above_zero, CLASS_UNSIGNED),
    RULE_FOR(NOT, negated_comparison, CLASS_PRED),
    RULE_FOR(AND, implied_bound, CLASS_PRED),
    RULE_FOR(OR, implied_bound, CLASS_PRED),
    {0},
};
