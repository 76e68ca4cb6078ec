/* Tuples, barriers, called computations and collectives. */
#include "passes/algsimp/rule.h"
#include "passes/simplify/tuples.h"

/* get-tuple-element(tuple(a, b), 1) = b */
static Instr *element_of_tuple(Site *s)
{
    bool is_plain = s->x->op == OP_TUPLE && !instr_has_control_edges(s->x);
    return is_plain ? s->x->operands[attr_int(s->in, ATTR_INDEX)] : NULL;
}

/* A barrier need not carry an element that nothing else wants, before it or after. */
static Instr *narrow_barrier(Site *s)
{
    if (s->x->op != OP_TUPLE || s->x->use_count > 1 || instr_is_root(s->x) ||
        !tuple_is_only_read(s->in))
        return NULL;
    bool *is_wanted = NEW_ARRAY(s->b->arena, bool, s->x->operand_count);
    tuple_mark_reads(s->in, is_wanted);
    for (int i = 0; i < s->x->operand_count; i++) {
        const Instr *element = s->x->operands[i];
        is_wanted[i] |=
            element->use_count > 1 || element->shape->has_token || pass_has_effect(s->cx, element);
    }
    Ints kept = flagged(s->b->arena, is_wanted, s->x->operand_count);
    if (kept.count == s->x->operand_count)
        return NULL;
    tuple_narrow(s->cx, s->in, kept);
    tuple_narrow(s->cx, s->x, kept);
    return s->in;
}

/* map(a, b, f) = f(a, b), for an elementwise f. */
static Instr *inline_map(Site *s)
{
    return build_mapped(s->b, attr_computation(s->in, ATTR_TO_APPLY), instr_operands(s->in),
                        s->in->shape);
}

/* Rows of one element are sorted. */
static Instr *sort_nothing(Site *s)
{
    if (s->x->shape->rank && dim(s->x, axes_of(s->in).at[0]) > 1 && !is_empty(s->x))
        return NULL;
    return shape_is_tuple(s->in->shape) ? build_tuple(s->b, instr_operands(s->in)) : s->x;
}

/* conditional(convert(p), a, b) = conditional(p, b, a) */
static Instr *branch_on_converted_pred(Site *s)
{
    if (s->in->operand_count != 3 || !is(s->x, OP_CONVERT) || !has_class(lhs(s->x), CLASS_PRED) ||
        has_class(s->x, CLASS_PRED))
        return NULL;
    Computation *first = instr_callee(s->in, 0), *second = instr_callee(s->in, 1);
    instr_set_operands(s->in, INSTRS(lhs(s->x), s->in->operands[2], s->y));
    instr_set_callee(s->in, 0, second);
    instr_set_callee(s->in, 1, first);
    pass_remove_if_dead(s->cx, s->x);
    return s->in;
}

static bool calls_target(const Instr *in, const char *target)
{
    return in->op == OP_CUSTOM_CALL && in->operand_count && !instr_has_effect(in) &&
           !instr_has_control_edges(in) && str_is(attr(in, ATTR_CUSTOM_CALL_TARGET).text, target);
}

/* SliceToDynamic(PadToStatic(a)) = a */
static Instr *padding_undone(Site *s)
{
    if (!calls_target(s->in, "SliceToDynamic") || s->in->operand_count != s->in->shape->rank + 1)
        return NULL;
    for (int i = 0; i < s->in->operand_count; i++) {
        const Instr *part = s->in->operands[i];
        if (part->op != OP_GET_TUPLE_ELEMENT || attr_int(part, ATTR_INDEX) != i ||
            lhs(part) != lhs(s->x))
            return NULL;
    }
    return calls_target(lhs(s->x), "PadToStatic") ? lhs(lhs(s->x)) : NULL;
}

/* How many replicas take part in each group; 0 if that is not evident. */
static int64_t uniform_group_size(const Instr *in)
{
    const ReplicaGroups *groups = attr(in, ATTR_REPLICA_GROUPS).groups;
    int64_t size = replica_groups_size(groups);
    if (groups && groups->form == GROUPS_LISTED)
        FOR_EACH(group, groups->listed)
            if (group->count != size)
                return 0;
    return size;
}

static bool exchanges_splat(const Instr *in)
{
    return in->operand_count == 1 && shape_is_array(in->shape) && !instr_has_effect(in) &&
           splat_element(lhs(in)) && uniform_value(lhs(in)) && !is_empty(in);
}

/* If every device runs this module, each has the same constant: exchanging it gives the constant.
 */
static Instr *exchange_constant(Site *s)
{
    return exchanges_splat(s->in) ? build_broadcast_scalar(s->b, uniform_value(s->x), s->in->shape)
                                  : NULL;
}

/* Likewise, its maximum over n devices is c, and its sum n * c. */
static Instr *reduce_constant(Site *s)
{
    Opcode op = reducer_op(attr_computation(s->in, ATTR_TO_APPLY));
    if (op_is_idempotent(op))
        return exchange_constant(s);
    if (op != OP_ADD || !exchanges_splat(s->in) || type_bits(s->in->shape->type) < 16)
        return NULL;
    int64_t count = is_value(s->x, 0) ? 1 : uniform_group_size(s->in);
    if (count == 0)
        return NULL;
    Instr *times = build_scalar_int(s->b, s->in->shape->type, count);
    Instr *sum = build_binary(s->b, OP_MULTIPLY, uniform_value(s->x), times);
    return build_broadcast_scalar(s->b, sum, s->in->shape);
}

const Rule structure_rules[] = {
    RULE(GET_TUPLE_ELEMENT, element_of_tuple),
    RULE(OPT_BARRIER, narrow_barrier),
    RULE(MAP, inline_map),
    RULE(SORT, sort_nothing),
    RULE(CONDITIONAL, branch_on_converted_pred),
    IRREGULAR_RULE(CUSTOM_CALL, padding_undone),
    FAST_RULE(ALL_GATHER, exchange_constant, CLASS_ANY),
    FAST_RULE(ALL_TO_ALL, exchange_constant, CLASS_ANY),
    FAST_RULE(ALL_REDUCE, reduce_constant, CLASS_ORDERED),
    FAST_RULE(REDUCE_SCATTER, reduce_constant, CLASS_ORDERED),
    {0},
};
