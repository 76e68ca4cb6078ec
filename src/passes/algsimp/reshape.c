/* Reshapes, transposes, bitcasts, copies and reversals: the same elements in another order. */
#include "passes/algsimp/rule.h"

enum { LONGEST_CHAIN = 8, MOST_RUNS = 2 * MAX_RANK };

/* An order of an array's elements, as nested loops over its row-major positions, outermost first.
 * No run has size 1, and none continues the next. */
typedef struct {
    struct {
        int64_t size, stride;
    } runs[MOST_RUNS];
    int count;
} Order;

static void append_run(Order *order, int64_t size, int64_t stride)
{
    if (size == 1)
        return;
    if (order->count && order->runs[order->count - 1].stride == size * stride)
        size *= order->runs[--order->count].size;
    order->runs[order->count].size = size;
    order->runs[order->count++].stride = stride;
}

/* Cuts the runs where the axes of `dims` meet. Axis i gets those from first[i] up to first[i + 1].
 * Returns false if an axis is not a whole number of runs. */
static bool cut_into_axes(const Order *order, Ints dims, Order *cut, int *first)
{
    int64_t left = 1;
    int next = 0;
    cut->count = 0;
    for (int64_t axis = 0; axis < dims.count; axis++) {
        first[axis] = cut->count;
        for (int64_t wanted = dims.at[axis]; wanted > 1;) {
            if (left == 1)
                left = order->runs[next++].size;
            int64_t size = min64(left, wanted);
            if (left % size || wanted % size)
                return false;
            left /= size;
            wanted /= size;
            cut->runs[cut->count].size = size;
            cut->runs[cut->count++].stride = order->runs[next - 1].stride * left;
        }
    }
    first[dims.count] = cut->count;
    return true;
}

static bool transpose_order(Order *order, Ints dims, Ints permutation)
{
    Order cut;
    int first[MAX_RANK + 1];
    if (!cut_into_axes(order, dims, &cut, first))
        return false;
    order->count = 0;
    FOR_EACH(axis, permutation)
        for (int i = first[*axis]; i < first[*axis + 1]; i++)
            append_run(order, cut.runs[i].size, cut.runs[i].stride);
    return true;
}

/* A bitcast transposes to the order in memory, reshapes, and transposes from that order. */
static bool reorder(Arena *arena, Order *order, const Instr *in)
{
    Ints dims = lhs(in)->shape->dims;
    if (in->op != OP_BITCAST)
        return in->op != OP_TRANSPOSE || transpose_order(order, dims, axes_of(in));
    Ints stored = shape_memory_order(arena, in->shape);
    return transpose_order(order, dims, shape_memory_order(arena, lhs(in)->shape)) &&
           transpose_order(order, ints_select(arena, in->shape->dims, stored),
                           ints_inverse(arena, stored));
}

static int64_t memory_space(const Instr *in)
{
    return in->shape->layout.details ? in->shape->layout.details->memory_space : 0;
}

static bool only_reorders(const Instr *in)
{
    bool is_physical = in->op == OP_BITCAST || in->op == OP_COPY;
    if (!is_physical)
        return is(in, OP_RESHAPE) || is(in, OP_TRANSPOSE);
    return is_regular(in) && !module_is_scheduled(in->parent->module) &&
           lhs(in)->shape->type == in->shape->type && memory_space(lhs(in)) == memory_space(in) &&
           lhs(in)->shape->element_count == in->shape->element_count;
}

/* reshape(transpose(reshape(source, dims), permutation)) */
typedef struct {
    Ints dims, permutation;
    int cost; /* How many of the three do something. */
} Plan;

/* A plan that transposes `dims`, a reshape of the source, if the order permutes whole axes. */
static bool plan_on_source(Arena *arena, const Order *order, Ints dims, Ints result, Plan *plan)
{
    IntVec permutation = {0};
    for (int i = 0; i < order->count; i++) {
        int64_t low = order->runs[i].stride, high = low * order->runs[i].size, covered = 1;
        int64_t above = ints_product(dims);
        for (int64_t axis = 0; axis < dims.count; above /= dims.at[axis++]) {
            if (dims.at[axis] > 1 && above <= high && above / dims.at[axis] >= low) {
                VEC_PUSH(arena, &permutation, axis);
                covered *= dims.at[axis];
            }
        }
        if (covered != order->runs[i].size)
            return false;
    }
    /* Axes of size 1 go where the result has them. */
    int64_t *full = NEW_ARRAY(arena, int64_t, dims.count), taken = 0, unit = 0;
    for (int64_t i = 0; i < dims.count; i++) {
        while (unit < dims.count && dims.at[unit] != 1)
            unit++;
        bool wants_unit = taken == permutation.count || (i < result.count && result.at[i] == 1);
        full[i] = wants_unit && unit < dims.count ? unit++ : permutation.at[taken++];
    }
    *plan = (Plan){dims, {full, dims.count}, 1};
    plan->cost += !ints_equal(ints_select(arena, dims, plan->permutation), result);
    return true;
}

/* The sizes of the runs, in the order of the source's positions. */
static Ints sizes_by_stride(Arena *arena, const Order *order)
{
    int64_t *sizes = NEW_ARRAY(arena, int64_t, order->count);
    for (int i = 0; i < order->count; i++) {
        int64_t larger = 0;
        for (int k = 0; k < order->count; k++)
            larger += order->runs[k].stride > order->runs[i].stride;
        sizes[larger] = order->runs[i].size;
    }
    return (Ints){sizes, order->count};
}

static Plan plan_for(Arena *arena, const Order *order, Ints source, Ints result)
{
    Plan plan = {result, NO_INTS, !ints_equal(source, result)};
    if (order->count <= 1 || plan_on_source(arena, order, source, result, &plan))
        return plan;
    Order cut;
    int first[MAX_RANK + 1];
    bool fits_result = cut_into_axes(order, result, &cut, first) && cut.count <= result.count;
    Ints dims = sizes_by_stride(arena, fits_result ? &cut : order);
    if (fits_result)
        dims = ints_concat(arena, ints_repeat(arena, 1, result.count - cut.count), dims);
    plan_on_source(arena, order, dims, result, &plan);
    plan.cost++;
    return plan;
}

static Instr *build_plan(Builder *b, Instr *x, Plan plan, Ints result)
{
    if (!ints_equal(x->shape->dims, plan.dims))
        x = build_reshape(b, x, plan.dims);
    if (plan.permutation.count)
        x = build_transpose(b, x, plan.permutation);
    return !x || ints_equal(x->shape->dims, result) ? x : build_reshape(b, x, result);
}

/* Replaces the chain, last first, if fewer instructions do the same; or if as many do it from
 * further back, or with a reshape for a transpose or a bitcast. */
static Instr *shorten(Site *s, Instr **chain, int length)
{
    Instr *source = lhs(chain[length - 1]);
    Order order;
    order.count = 0;
    append_run(&order, source->shape->element_count, 1);
    for (int i = length - 1; i >= 0; i--)
        if (!reorder(s->b->arena, &order, chain[i]))
            return NULL;
    int freed = 1;
    while (freed < length && is_sole(chain[freed], chain[freed]->op))
        freed++;
    Plan plan = plan_for(s->b->arena, &order, source->shape->dims, s->in->shape->dims);
    bool is_simpler = length > 1 || s->in->op == OP_BITCAST ||
                      (s->in->op == OP_TRANSPOSE && plan.permutation.count == 0);
    if (plan.cost >= freed && !(plan.cost == 1 && is_simpler))
        return NULL;
    return build_plan(s->b, source, plan, s->in->shape->dims);
}

/* A chain of reshapes, transposes, bitcasts and copies is at most reshape, transpose, reshape. */
static Instr *shorten_chain(Site *s)
{
    Instr *chain[LONGEST_CHAIN], *shorter = NULL;
    int length = 0;
    for (Instr *in = s->in; length < LONGEST_CHAIN && only_reorders(in); in = lhs(in))
        chain[length++] = in;
    if (is_empty(s->in) || (length == 1 && s->in->op == OP_RESHAPE))
        return NULL;
    for (; length > 0 && !shorter; length--)
        shorter = shorten(s, chain, length);
    return shorter;
}

/* A reshape to the same sizes does nothing, nor does a copy that stays in its memory space. */
static Instr *same_array(Site *s)
{
    bool is_same =
        shape_same(s->x->shape, s->in->shape) && memory_space(s->x) == memory_space(s->in);
    return is_same && (s->in->op == OP_RESHAPE || !module_is_scheduled(s->cx->module)) ? s->x
                                                                                       : NULL;
}

/* bitcast(bitcast(a)) = bitcast(a) */
static Instr *bitcast_twice(Site *s)
{
    if (s->x->shape == s->in->shape)
        return s->x;
    bool keeps_bits = is(s->x, OP_BITCAST) && !has_class(s->x, CLASS_PRED);
    return keeps_bits ? build_like(s->b, s->in, s->in->shape, INSTRS(lhs(s->x))) : NULL;
}

/* reverse(reverse(a)) reverses the axes that just one of them does; an axis of size 1 needs none.
 */
static Instr *fewer_reversals(Site *s)
{
    bool is_twice = is(s->x, OP_REVERSE);
    Instr *source = is_twice ? lhs(s->x) : s->x;
    IntVec axes = {0};
    for (int64_t axis = 0; axis < s->in->shape->rank; axis++) {
        bool is_undone = is_twice && ints_contain(axes_of(s->x), axis);
        bool is_constant_along = dim(s->in, axis) == 1 ||
                                 (is(source, OP_BROADCAST) && !ints_contain(axes_of(source), axis));
        if (ints_contain(axes_of(s->in), axis) != is_undone && !is_constant_along)
            VEC_PUSH(s->b->arena, &axes, axis);
    }
    if (axes.count == 0)
        return source;
    bool is_fewer = is_twice || axes.count < axes_of(s->in).count;
    return is_fewer ? build_reverse(s->b, source, ints_of(axes)) : NULL;
}

/* reverse(reshape(reverse(a))) = reverse(reverse(reshape(a))), if the reshape keeps those axes. */
static Instr *reverse_across_reshape(Site *s)
{
    if (!is_sole(s->x, OP_RESHAPE) || !is(lhs(s->x), OP_REVERSE) || is_empty(s->in))
        return NULL;
    Instr *inner = lhs(s->x);
    Ints map = reshape_axis_map(s->b->arena, inner->shape->dims, s->in->shape->dims);
    Ints axes = ints_select(s->b->arena, map, axes_of(inner));
    if (ints_contain(axes, -1))
        return NULL;
    Instr *reshaped = build_reshape(s->b, lhs(inner), s->in->shape->dims);
    return build_reverse(s->b, build_reverse(s->b, reshaped, axes), axes_of(s->in));
}

/* reverse(f(reverse(a), c)) = f(a, c) */
static Instr *reverse_across_elementwise(Site *s)
{
    Instr *operands[3];
    if (!op_has(s->x->op, TRAIT_ELEMENTWISE) || !is_sole(s->x, s->x->op))
        return NULL;
    for (int i = 0; i < s->x->operand_count; i++) {
        Instr *operand = s->x->operands[i];
        if (uniform_value(operand))
            operands[i] = operand;
        else if (is(operand, OP_REVERSE) && ints_equal(axes_of(operand), axes_of(s->in)))
            operands[i] = lhs(operand);
        else
            return NULL;
    }
    return build_like(s->b, s->x, s->x->shape, (Instrs){operands, s->x->operand_count});
}

/* reverse(f(a, c)) = f(reverse(a), c) */
static Instr *reverse_before_constant(Site *s)
{
    if (!op_has(s->x->op, TRAIT_ELEMENTWISE) || s->x->operand_count != 2 ||
        !is_sole(s->x, s->x->op))
        return NULL;
    Instr *operands[] = {lhs(s->x), rhs(s->x)};
    bool is_first = splat_element(operands[0]);
    if (!splat_element(operands[!is_first]))
        return NULL;
    operands[is_first] = build_reverse(s->b, operands[is_first], axes_of(s->in));
    return build_like(s->b, s->x, s->x->shape, (Instrs){operands, 2});
}

const Rule reshape_rules[] = {
    RULE(RESHAPE, same_array),
    RULE(COPY, same_array),
    RULE(BITCAST, bitcast_twice),
    RULE(RESHAPE, shorten_chain),
    RULE(TRANSPOSE, shorten_chain),
    RULE(BITCAST, shorten_chain),
    RULE(REVERSE, fewer_reversals),
    RULE(REVERSE, reverse_across_reshape),
    RULE(REVERSE, reverse_across_elementwise),
    CANONICAL_RULE(REVERSE, reverse_before_constant, CLASS_ANY),
    {0},
};
