/* Reductions. The order of their terms is free, but the initial value counts exactly once. */
#include "passes/algsimp/rule.h"

static Computation *reducer_of(const Instr *in)
{
    return attr_computation(in, ATTR_TO_APPLY);
}

/* The operation of a reduction of one array to one, or OP_COUNT. */
static Opcode simple_reduction(const Instr *in)
{
    const Computation *reducer = reducer_of(in);
    return reducer->root->shape->type == in->shape->type ? reducer_op(reducer) : OP_COUNT;
}

static const Shape *first_result(const Instr *in)
{
    return shape_is_tuple(in->shape) ? in->shape->elements.at[0] : in->shape;
}

/* The arrays as the result of the reduction, which is a tuple if there are several. */
static Instr *build_results(Site *s, Instr **arrays, int count)
{
    return shape_is_tuple(s->in->shape) ? build_tuple(s->b, (Instrs){arrays, count}) : arrays[0];
}

/* Reducing no elements gives the initial value. */
static Instr *reduce_nothing(Site *s)
{
    int count = s->in->operand_count / 2;
    if (!is_empty(s->x) || pass_has_effect(s->cx, s->in) || is_empty(s->in))
        return NULL;
    Instr **results = NEW_ARRAY(s->b->arena, Instr *, count);
    for (int i = 0; i < count; i++)
        results[i] = build_broadcast_scalar(s->b, s->in->operands[count + i], first_result(s->in));
    return build_results(s, results, count);
}

Instr *build_reduction_of_one(Site *s, Instrs elements)
{
    int64_t count = elements.count;
    const Shape *like = first_result(s->in);
    Instr **arguments = NEW_ARRAY(s->b->arena, Instr *, 2 * count);
    for (int i = 0; i < count; i++) {
        arguments[i] = build_broadcast_scalar(s->b, s->in->operands[count + i], like);
        arguments[count + i] = build_reshape(s->b, elements.at[i], like->dims);
    }
    Instr *result = build_mapped(s->b, reducer_of(s->in), (Instrs){arguments, 2 * count}, like);
    bool lacks_tuple = result && shape_is_tuple(s->in->shape) && !shape_is_tuple(result->shape);
    return lacks_tuple ? build_tuple(s->b, INSTRS(result)) : result;
}

/* Reducing one element applies the reducer once. */
static Instr *reduce_one(Site *s)
{
    if (s->x->shape->element_count != first_result(s->in)->element_count || is_empty(s->x))
        return NULL;
    return build_reduction_of_one(s, (Instrs){s->in->operands, s->in->operand_count / 2});
}

/* reduce(reduce(a)) = reduce(a) */
static Instr *reduce_twice(Site *s)
{
    Opcode op = is_sole(s->x, OP_REDUCE) ? simple_reduction(s->in) : OP_COUNT;
    if (op == OP_COUNT || simple_reduction(s->x) != op || is_empty(s->x) ||
        !(is_identity_of(op, rhs(s->x)) ||
          (same_uniform_value(rhs(s->x), s->y) && is_neutral(op, s->y))))
        return NULL;
    Arena *arena = s->b->arena;
    Ints kept = ints_complement(arena, axes_of(s->x), lhs(s->x)->shape->rank);
    Ints axes = ints_concat(arena, axes_of(s->x), ints_select(arena, kept, axes_of(s->in)));
    return build_reduce(s->b, lhs(s->x), s->y, ints_sorted(arena, axes), reducer_of(s->in));
}

/* reduce(transpose(a)) = reduce(a), reduce(reshape(a)) = reduce(a), if the axes that are not
 * reduced come through whole and in order. */
static Instr *reduce_rearranged(Site *s)
{
    bool is_transposed = is(s->x, OP_TRANSPOSE);
    if (!(is_transposed || is(s->x, OP_RESHAPE)) || simple_reduction(s->in) == OP_COUNT ||
        is_empty(s->x))
        return NULL;
    Arena *arena = s->b->arena;
    Instr *a = lhs(s->x);
    Ints source =
        is_transposed ? axes_of(s->x) : reshape_axis_map(arena, s->x->shape->dims, a->shape->dims);
    Ints kept = ints_without(arena, source, axes_of(s->in));
    if (ints_contain(kept, -1) || !ints_are_sorted(kept))
        return NULL;
    return build_reduce(s->b, a, s->y, ints_complement(arena, kept, a->shape->rank),
                        reducer_of(s->in));
}

/* The same reduction of a broadcast of `a` that lacks the reduced axes along which it repeats. */
static Instr *build_without_repeats(Site *s, Instr *a, Ints repeating)
{
    Arena *arena = s->b->arena;
    Ints left = ints_complement(arena, repeating, s->x->shape->rank), reduced = axes_of(s->in);
    Ints varying = axes_of(s->x);
    IntVec new_varying = {0}, new_reduced = {0};
    FOR_EACH(axis, varying)
        VEC_PUSH(arena, &new_varying, ints_find(left, *axis));
    FOR_EACH(axis, reduced)
        if (ints_contain(left, *axis))
            VEC_PUSH(arena, &new_reduced, ints_find(left, *axis));
    Instr *smaller =
        build_broadcast(s->b, a, ints_select(arena, s->x->shape->dims, left), ints_of(new_varying));
    return build_reduce(s->b, smaller, s->y, ints_of(new_reduced), reducer_of(s->in));
}

static Ints repeating_axes(Site *s)
{
    Ints reduced = axes_of(s->in);
    IntVec axes = {0};
    if (is(s->x, OP_BROADCAST) && !is_empty(s->x))
        FOR_EACH(axis, reduced)
            if (!ints_contain(axes_of(s->x), *axis))
                VEC_PUSH(s->b->arena, &axes, *axis);
    return ints_of(axes);
}

/* max(a, a, a) = a */
static Instr *extremum_of_repeats(Site *s)
{
    Ints axes = repeating_axes(s);
    Opcode op = axes.count ? simple_reduction(s->in) : OP_COUNT;
    return op_is_idempotent(op) ? build_without_repeats(s, lhs(s->x), axes) : NULL;
}

/* a + a + a = 3 * a */
static Instr *sum_of_repeats(Site *s)
{
    Ints axes = repeating_axes(s);
    if (axes.count == 0 || simple_reduction(s->in) != OP_ADD)
        return NULL;
    int64_t count = ints_product(ints_select(s->b->arena, s->x->shape->dims, axes));
    if (has_class(s->in, CLASS_FLOAT) &&
        count >> min64(type_table[s->in->shape->type].format.bias, 62))
        return NULL;
    Instr *times = build_splat_int(s->b, lhs(s->x)->shape, count);
    return build_without_repeats(s, build_binary(s->b, OP_MULTIPLY, lhs(s->x), times), axes);
}

/* reduce(broadcast(a)) = broadcast(reduce(a)), if it reduces only axes of a. */
static Instr *reduce_before_broadcast(Site *s)
{
    if (!is(s->x, OP_BROADCAST) || !shape_is_array(s->in->shape) || is_empty(s->x) ||
        pass_has_effect(s->cx, s->in))
        return NULL;
    Arena *arena = s->b->arena;
    Ints varying = axes_of(s->x), kept = ints_complement(arena, axes_of(s->in), s->x->shape->rank);
    IntVec reduced = {0}, spread = {0};
    for (int64_t i = 0; i < varying.count; i++) {
        if (ints_contain(kept, varying.at[i]))
            VEC_PUSH(arena, &spread, ints_find(kept, varying.at[i]));
        else
            VEC_PUSH(arena, &reduced, i);
    }
    if (reduced.count < axes_of(s->in).count || !ints_are_sorted(ints_of(spread)))
        return NULL;
    Instr *once = build_reduce(s->b, lhs(s->x), s->y, ints_of(reduced), reducer_of(s->in));
    return build_broadcast(s->b, once, s->in->shape->dims, ints_of(spread));
}

/* One row of a splat, or of an iota along a reduced axis; NULL for anything else. */
static Instr *build_row(Site *s, Instr *in, Ints reduced)
{
    const Shape *row = shape_select(in->shape, reduced);
    if (splat_element(in) && uniform_value(in))
        return build_broadcast_scalar(s->b, uniform_value(in), row);
    int64_t axis = is(in, OP_IOTA) ? ints_find(reduced, attr_int(in, ATTR_IOTA_DIMENSION)) : -1;
    return axis < 0 ? NULL : build_iota(s->b, row, axis);
}

/* If all rows are the same constants, one row's reduction is every row's. */
static Instr *reduce_equal_rows(Site *s)
{
    int count = s->in->operand_count / 2;
    if (!splat_element(s->x) && s->x->op != OP_IOTA)
        return NULL;
    Ints reduced = ints_sorted(s->b->arena, axes_of(s->in));
    Instr **operands = COPY_ARRAY(s->b->arena, s->in->operands, 2 * count);
    for (int i = 0; i < count; i++)
        if (!splat_element(operands[count + i]) ||
            !(operands[i] = build_row(s, operands[i], reduced)))
            return NULL;
    Attrs attrs = ATTRS(WITH(DIMENSIONS, .ints = ints_range(s->b->arena, 0, reduced.count)),
                        WITH(TO_APPLY, .computation = reducer_of(s->in)));
    Instr *one =
        build_folded(s, build(s->b, OP_REDUCE, NULL, (Instrs){operands, 2 * count}, attrs));
    for (int i = 0; one && i < count; i++)
        operands[i] = build_broadcast_scalar(s->b, one->op == OP_TUPLE ? one->operands[i] : one,
                                             first_result(s->in));
    return one ? build_results(s, operands, count) : NULL;
}

/* An argmax of the same array has found the maximum too. */
static Instr *extremum_beside_its_index(Site *s)
{
    enum { MOST_USES = 16 };
    Opcode op = simple_reduction(s->in);
    Instr *found = NULL;
    if ((op != OP_MAXIMUM && op != OP_MINIMUM) || s->x->use_count > MOST_USES)
        return NULL;
    FOR_EACH_USE(use, s->x) {
        Instr *pair = use->user;
        if (is(pair, OP_REDUCE) && pair->operand_count == 4 && lhs(pair) == s->x &&
            is(rhs(pair), OP_IOTA) && splat_element(pair->operands[3]) && splat_element(s->y) &&
            same_uniform_value(pair->operands[2], s->y) && pair->use_count &&
            ints_equal(axes_of(pair), axes_of(s->in)) &&
            reducer_extremum(reducer_of(pair)).op == op && (!found || pair->id < found->id))
            found = pair;
    }
    return found ? build_get_tuple_element(s->b, found, 0) : NULL;
}

/* reduce(reshape(a)) = reshape(reduce(a)), if the reduced axes come through whole. */
static Instr *reduce_before_reshape(Site *s)
{
    if (!is_sole(s->x, OP_RESHAPE) || simple_reduction(s->in) == OP_COUNT || is_empty(s->x))
        return NULL;
    Ints source = reshape_axis_map(s->b->arena, s->x->shape->dims, lhs(s->x)->shape->dims);
    Ints axes = ints_select(s->b->arena, source, axes_of(s->in));
    if (ints_contain(axes, -1))
        return NULL;
    Instr *reduced = build_reduce(s->b, lhs(s->x), s->y, axes, reducer_of(s->in));
    return build_reshape(s->b, reduced, s->in->shape->dims);
}

/* sum(-a) = -sum(a) */
static Instr *sum_of_negated(Site *s)
{
    if (!is_sole(s->x, OP_NEGATE) || simple_reduction(s->in) != OP_ADD || !is_value(s->y, 0))
        return NULL;
    return build_unary(s->b, OP_NEGATE, build_like(s->b, s->in, NULL, INSTRS(lhs(s->x), s->y)));
}

/* reduce(concatenate(a, b)) = reduce(a) op reduce(b), along a reduced axis. */
static Instr *reduce_parts(Site *s)
{
    Opcode op = is_sole(s->x, OP_CONCATENATE) ? simple_reduction(s->in) : OP_COUNT;
    if (op == OP_COUNT || !is_neutral(op, s->y) ||
        !ints_contain(axes_of(s->in), axes_of(s->x).at[0]))
        return NULL;
    Instr *total = NULL;
    for (int i = 0; i < s->x->operand_count; i++) {
        Instr *part = build_like(s->b, s->in, NULL, INSTRS(s->x->operands[i], s->y));
        total = i ? build_binary(s->b, op, total, part) : part;
    }
    return total;
}

const Rule reduce_rules[] = {
    RULE(REDUCE, reduce_nothing),
    RULE(REDUCE, reduce_one),
    RULE(REDUCE, reduce_twice),
    RULE(REDUCE, reduce_rearranged),
    RULE_FOR(REDUCE, extremum_of_repeats, CLASS_ORDERED),
    MIXED_RULE(REDUCE, sum_of_repeats, CLASS_INTEGER, CLASS_FLOAT),
    RULE(REDUCE, reduce_before_broadcast),
    RULE(REDUCE, reduce_equal_rows),
    RULE_FOR(REDUCE, extremum_beside_its_index, CLASS_ORDERED),
    CANONICAL_RULE(REDUCE, reduce_before_reshape, CLASS_ANY),
    CANONICAL_RULE(REDUCE, sum_of_negated, CLASS_ANY),
    CANONICAL_RULE(REDUCE, reduce_parts, CLASS_ANY),
    {0},
};
