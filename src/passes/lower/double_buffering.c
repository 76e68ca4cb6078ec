/* A stencil cannot write its next state over the old one, so each iteration ends with a copy that
 * costs as much as the work. With two steps in the body, the second writes back where the first
 * read:
 *
 *     while (condition(s)) { t = body(s); s = condition(t) ? body(t) : copy(t); }
 *
 * That needs no trip count, and copies at most once. */
#include "analysis/aliasing.h"
#include "passes/lower/leaves.h"
#include "passes/pass.h"

enum { MOST_INSTRUCTIONS = 200 }; /* In a body worth doubling; a fusion counts as one. */

typedef enum { LEAF_UNCHANGED, LEAF_CHANGED, LEAF_ALTERNATES } LeafKind;

static bool is_simple(const Computation *c)
{
    bool simple = c->instr_count <= MOST_INSTRUCTIONS;
    FOR_EACH_INSTR(in, c)
        simple &= !instr_is_control_flow(in) && !op_has(in->op, TRAIT_STARTS | TRAIT_FINISHES);
    return simple;
}

static LeafKind classify(const Dataflow *flow, const Value *old, const Value *next, int64_t least)
{
    if (next == old)
        return LEAF_UNCHANGED;
    for (const Value *earlier; (earlier = value_updated(flow, next));)
        next = earlier;
    bool is_read = false;
    FOR_EACH(reader, old->readers)
        is_read |= *reader == next->instr;
    return is_read && old->bytes >= least && !value_may_overwrite(flow, next, old) ? LEAF_ALTERNATES
                                                                                   : LEAF_CHANGED;
}

/* The kind of each leaf of the state, or NULL if the loop is better left alone. */
static const LeafKind *survey(PassContext *cx, const Dataflow *flow, const Instr *loop)
{
    const Computation *body = attr_computation(loop, ATTR_BODY);
    const Computation *condition = attr_computation(loop, ATTR_CONDITION);
    if (!is_simple(body) || !is_simple(condition) || call_node(flow->calls, condition)->has_effect)
        return NULL;
    ValueVec old = value_leaves(cx->scratch, dataflow_value(flow, body->parameters.at[0]));
    ValueVec next = value_leaves(cx->scratch, dataflow_value(flow, body->root));
    LeafKind *kinds = NEW_ARRAY(cx->scratch, LeafKind, old.count);
    bool alternates = false;
    for (int64_t i = 0; i < old.count; i++) {
        kinds[i] = classify(flow, old.at[i], next.at[i], max64(pass_option(cx, "min-bytes"), 1));
        alternates |= kinds[i] == LEAF_ALTERNATES;
    }
    return alternates ? kinds : NULL;
}

/* From the state to the leaves that the loop changes: after a `step`, or as they are. The explicit
 * copies keep the conditional from working in place on what alternates. */
static Computation *build_branch(Builder *b, const Shape *state, const LeafKind *kinds,
                                 Computation *step)
{
    Builder inner = builder_inner(b, step ? "second_step" : "no_second_step");
    Instr *whole = build_parameter(&inner, state);
    InstrVec leaves =
        build_leaves(&inner, step ? build_inlined(&inner, step, INSTRS(whole)) : whole);
    InstrVec changed = {0};
    for (int64_t i = 0; i < leaves.count; i++) {
        if (kinds[i] == LEAF_ALTERNATES && !step)
            leaves.at[i] = build_unary(&inner, OP_COPY, leaves.at[i]);
        if (kinds[i] != LEAF_UNCHANGED)
            VEC_PUSH(b->arena, &changed, leaves.at[i]);
    }
    return builder_finish_inner(b, &inner, build_tuple(&inner, instrs_of(changed)));
}

static Computation *build_double_body(Builder *outer, const Instr *loop, const LeafKind *kinds)
{
    Computation *body = attr_computation(loop, ATTR_BODY);
    Builder b = builder_inner(outer, body->name);
    Instr *halfway = build_inlined(&b, body, INSTRS(build_parameter(&b, loop->shape)));
    Instr *goes_on = build_inlined(&b, attr_computation(loop, ATTR_CONDITION), INSTRS(halfway));
    Computation *branches[] = {build_branch(&b, loop->shape, kinds, body),
                               build_branch(&b, loop->shape, kinds, NULL)};
    Instr *changed =
        build_conditional(&b, goes_on, INSTRS(halfway, halfway), (Computations){branches, 2});
    InstrVec leaves = build_leaves(&b, halfway);
    for (int64_t i = 0, taken = 0; i < leaves.count; i++)
        if (kinds[i] != LEAF_UNCHANGED)
            leaves.at[i] = build_get_tuple_element(&b, changed, taken++);
    return builder_finish_inner(outer, &b, build_from_leaves(&b, loop->shape, leaves));
}

bool pass_while_double_buffering(PassContext *cx, Module *m)
{
    const Dataflow *flow = dataflow_analyze(cx->scratch, m);
    bool changed = false;
    int known = m->id_limit;
    FOR_EACH_COMPUTATION(c, m) {
        for (Instr *in = c->id < known ? c->first : NULL; in; in = in->next) {
            const LeafKind *kinds = in->op == OP_WHILE ? survey(cx, flow, in) : NULL;
            Builder b = builder_before(in, cx->scratch);
            Computation *body = kinds ? build_double_body(&b, in, kinds) : NULL;
            if (body) {
                attr_set(in, ATTR_BODY, (AttrValue){.computation = body});
                attr_clear(in, ATTR_BACKEND_CONFIG); /* It may state the trip count. */
                changed = true;
            }
        }
    }
    if (changed)
        pass_remove_uncalled(m);
    return changed;
}
