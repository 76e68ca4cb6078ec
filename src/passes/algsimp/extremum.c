/* minimum, maximum and clamp, which is min(max(low, x), high). */
#include "passes/algsimp/rule.h"

static bool is_at_most(const Instr *a, const Instr *b)
{
    if (has_class(a, CLASS_BITS))
        return range_of(a).most <= range_of(b).least;
    const void *x = splat_element(a), *y = splat_element(b);
    return x && y && element_real(a->shape->type, x, 0) <= element_real(b->shape->type, y, 0);
}

/* max(x, y) = y and min(x, y) = x, where x <= y. */
static Instr *ordered_operands(Site *s)
{
    if (!is_at_most(s->x, s->y))
        return NULL;
    return s->in->op == OP_MAXIMUM ? s->y : s->x;
}

/* min(max(a, low), high) = max(min(a, high), low) = clamp(low, a, high), where low <= high. */
static Instr *form_clamp(Site *s)
{
    bool is_minimum = s->in->op == OP_MINIMUM;
    if (!is_sole(s->x, is_minimum ? OP_MAXIMUM : OP_MINIMUM) || !splat_element(s->y))
        return NULL;
    bool is_first = splat_element(lhs(s->x));
    Instr *a = s->x->operands[is_first], *bound = s->x->operands[!is_first];
    Instr *low = is_minimum ? bound : s->y, *high = is_minimum ? s->y : bound;
    return splat_element(bound) && is_at_most(low, high) ? build_clamp(s->b, low, a, high) : NULL;
}

/* min(clamp(low, a, y), y) = clamp(low, a, y) */
static Instr *minimum_of_clamp(Site *s)
{
    return is(s->x, OP_CLAMP) && s->x->operands[2] == s->y ? s->x : NULL;
}

/* max(clamp(y, a, high), y) = clamp(y, a, high), where y <= high. */
static Instr *maximum_of_clamp(Site *s)
{
    bool is_bounded =
        is(s->x, OP_CLAMP) && lhs(s->x) == s->y && is_at_most(s->y, s->x->operands[2]);
    return is_bounded ? s->x : NULL;
}

/* clamp(low, clamp(low, a, high), high) = clamp(low, a, high) */
static Instr *clamp_twice(Site *s)
{
    bool is_same =
        is(s->y, OP_CLAMP) && lhs(s->y) == s->x && s->y->operands[2] == s->in->operands[2];
    return is_same ? s->y : NULL;
}

/* clamp(low, y, high) = y, where y lies between them. */
static Instr *clamp_within(Site *s)
{
    Instr *high = s->in->operands[2];
    bool is_above = is_identity_of(OP_MAXIMUM, s->x) || is_at_most(s->x, s->y);
    return is_above && (is_identity_of(OP_MINIMUM, high) || is_at_most(s->y, high)) ? s->y : NULL;
}

/* Defined everywhere, and never decreasing. */
static bool is_monotonic(Opcode op)
{
    static const bool table[OP_COUNT] = {[OP_ASINH] = true,
                                         [OP_CBRT] = true,
                                         [OP_CEIL] = true,
                                         [OP_ERF] = true,
                                         [OP_EXP] = true,
                                         [OP_EXPM1] = true,
                                         [OP_FLOOR] = true,
                                         [OP_LOGISTIC] = true,
                                         [OP_SINH] = true,
                                         [OP_TANH] = true,
                                         [OP_ROUND_NEAREST_AFZ] = true,
                                         [OP_ROUND_NEAREST_EVEN] = true};
    return table[op];
}

/* max(f(a), f(b)) = f(max(a, b)), for a monotonic f. */
static Instr *monotonic_operands(Site *s)
{
    Opcode f = s->x->op;
    if (!is_monotonic(f) || !is_sole(s->x, f) || !is_sole(s->y, f) ||
        attr_present(s->x, ATTR_RESULT_ACCURACY) || attr_present(s->y, ATTR_RESULT_ACCURACY))
        return NULL;
    return build_unary(s->b, f, build_binary(s->b, s->in->op, lhs(s->x), lhs(s->y)));
}

const Rule extremum_rules[] = {
    RULE_FOR(MAXIMUM, ordered_operands, CLASS_BITS),
    RULE_FOR(MINIMUM, ordered_operands, CLASS_BITS),
    RULE_FOR(MAXIMUM, form_clamp, CLASS_ORDERED),
    RULE_FOR(MINIMUM, form_clamp, CLASS_ORDERED),
    RULE_FOR(MAXIMUM, maximum_of_clamp, CLASS_ORDERED),
    RULE_FOR(MINIMUM, minimum_of_clamp, CLASS_ORDERED),
    RULE_FOR(MAXIMUM, monotonic_operands, CLASS_FLOAT),
    RULE_FOR(MINIMUM, monotonic_operands, CLASS_FLOAT),
    RULE_FOR(CLAMP, clamp_twice, CLASS_ORDERED),
    RULE_FOR(CLAMP, clamp_within, CLASS_ORDERED),
    {0},
};
