/* The algebraic simplifier's driver: applies the rules until none fits. */
#include "analysis/dynamic_sizes.h"
#include "passes/algsimp/rule.h"
#include "passes/simplify/fold.h"

enum {

    /* Bounds on the work in one computation, whatever the rules do. */
    REWRITES_PER_INSTR = 32,
    MOST_SWEEPS = 16,
};

typedef struct {
    VEC(const Rule *) rules[OP_COUNT];
    int64_t budget;
    bool hides_sizes;
    Map *fired;
} Simplifier;

static void add_family(Simplifier *simplifier, const Rule *rule, Arena *arena)
{
    for (; rule->apply; rule++) {
        if (rule->op < OP_COUNT) {
            VEC_PUSH(arena, &simplifier->rules[rule->op], rule);
            continue;
        }
        for (int op = 0; op < OP_COUNT; op++)
            if (rule->op == OP_ANY || op_has(op, TRAIT_ELEMENTWISE))
                VEC_PUSH(arena, &simplifier->rules[op], rule);
    }
}

static Simplifier *simplifier_new(Arena *arena, const Module *m)
{
    Simplifier *simplifier = NEW(arena, Simplifier);
    simplifier->budget = FOLDING_BUDGET;
    simplifier->hides_sizes = module_hides_sizes(m);
#define ADD_FAMILY(name) add_family(simplifier, name##_rules, arena);
    RULE_FAMILIES(ADD_FAMILY)
#undef ADD_FAMILY
    return simplifier;
}

static bool rule_holds(const Rule *rule, Type type, bool fast_math)
{
    return !(rule->exact | rule->fast) || type_is(type, rule->exact | (fast_math ? rule->fast : 0));
}

static void swap_operands(Site *s)
{
    static const Direction mirrored[] = {
        [COMPARE_EQ] = COMPARE_EQ, [COMPARE_NE] = COMPARE_NE, [COMPARE_GE] = COMPARE_LE,
        [COMPARE_GT] = COMPARE_LT, [COMPARE_LE] = COMPARE_GE, [COMPARE_LT] = COMPARE_GT};
    Instr *x = s->x;
    s->x = s->y;
    s->y = x;
    s->direction = mirrored[s->direction];
}

/* What a rule has built lies just before the site, with ids from `first_new`. */
static Instr *last_built(const Instr *before, int first_new)
{
    return before->previous && before->previous->id >= first_new ? before->previous : NULL;
}

/* Rules build in the default layout, which must do where layouts are final. */
static bool keeps_layouts(const Instr *in, int first_new)
{
    for (; in; in = last_built(in, first_new)) {
        for (int i = 0; i < in->operand_count; i++)
            if (in->operands[i]->shape != in->operands[i]->shape->plain)
                return false;
        if (in->shape != in->shape->plain)
            return false;
    }
    return true;
}

static bool is_acceptable(const Site *s, const Instr *replacement, int first_new)
{
    if (!replacement || s->b->error)
        return false;
    if (replacement->id < first_new)
        return pass_can_replace(s->in, replacement);
    return shape_same(s->in->shape, replacement->shape) &&
           (!module_is_scheduled(s->cx->module) || keeps_layouts(s->in, first_new));
}

static void discard_unused(const Instr *site, const Instr *keep, int first_new)
{
    for (Instr *in = last_built(site, first_new); in; in = last_built(in, first_new))
        if (in->use_count == 0 && in != keep)
            instr_remove(in);
}

/* A rule that returns the instruction itself has changed it in place. */
static bool try_rule(Site *s, const Rule *rule)
{
    int first_new = s->in->parent->id_limit;
    Instr *replacement = rule->apply(s);
    if (replacement == s->in)
        return true;
    if (!is_acceptable(s, replacement, first_new))
        replacement = NULL;
    s->b->error = NULL;
    discard_unused(s->in, replacement, first_new);
    if (replacement)
        pass_replace(s->cx, s->in, replacement);
    return replacement;
}

static bool try_swapped(Site s, const Rule *rule)
{
    swap_operands(&s);
    return try_rule(&s, rule);
}

static bool simplify(PassContext *cx, Simplifier *simplifier, Instr *in)
{
    bool is_live = in->use_count || instr_is_root(in);
    if (!is_live || instr_has_control_edges(in))
        return false;
    bool regular = is_regular(in);
    Builder b = builder_before(in, cx->scratch);
    Site s = {.b = &b, .in = in, .cx = cx, .budget = &simplifier->budget};
    s.x = in->operand_count > 0 ? lhs(in) : NULL;
    s.y = in->operand_count > 1 ? rhs(in) : NULL;
    s.direction = in->op == OP_COMPARE ? attr_int(in, ATTR_DIRECTION) : COMPARE_EQ;
    Type type = (in->op == OP_COMPARE ? lhs(in) : in)->shape->type;
    bool swaps = (op_has(in->op, TRAIT_COMMUTES) || in->op == OP_COMPARE) && s.x != s.y;

    FOR_EACH(rule, simplifier->rules[in->op]) {
        if (!rule_holds(*rule, type, cx->fast_math) || !(regular || (*rule)->takes_irregular) ||
            ((*rule)->is_canonical && !pass_option(cx, "canonicalize")))
            continue;
        if (!try_rule(&s, *rule) && !(swaps && (*rule)->op < OP_COUNT && try_swapped(s, *rule)))
            continue;
        if (simplifier->fired)
            map_put(simplifier->fired, (*rule)->apply, in);
        return true;
    }
    return false;
}

/* Operands come first, and what a rule builds is simplified before its users are. */
static bool sweep(PassContext *cx, Computation *c, int64_t *fuel)
{
    int64_t before = *fuel;
    for (Instr *in = c->first; in && *fuel > 0;) {
        Instr *behind = in->previous;
        if (simplify(cx, cx->state, in)) {
            in = instr_resume_after(c, behind);
            --*fuel;
        } else {
            in = in->next;
        }
    }
    return *fuel < before;
}

bool algsimp_run(PassContext *cx, Computation *c, Map *fired)
{
    if (!cx->state)
        cx->state = simplifier_new(cx->lasting, cx->module);
    Simplifier *simplifier = cx->state;
    simplifier->fired = fired;
    if (simplifier->hides_sizes) /* The rules trust shapes. */
        return false;
    int64_t fuel = REWRITES_PER_INSTR * (int64_t)c->instr_count;
    bool was_edited = c->edited;
    int sweeps = 0;
    while (sweeps < MOST_SWEEPS && sweep(cx, c, &fuel))
        sweeps++;
    if (sweeps == 0)
        c->edited = was_edited;
    else if (c != cx->module->entry)
        computation_normalize(c); /* Its callers' rules may read it. */
    return sweeps;
}

bool pass_algsimp(PassContext *cx, Computation *c)
{
    return algsimp_run(cx, c, NULL);
}
