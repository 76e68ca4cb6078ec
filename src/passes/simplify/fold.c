#include "passes/simplify/fold.h"

#include "analysis/trip_count.h"
#include "interp/interp.h"

/* Work is counted in elements, as interp_fold counts it. */
enum {
    FREE_WORK = 16, /* What any instruction gets, even once the budget is spent. */
    WORK_PER_INSTR = 1 << 20,
    OPERAND_DEPTH = 3,
};

/* How many elements some operands store as constants, and how many they stand for. */
typedef struct {
    int64_t stored, spanned;
    bool is_known;
} Extent;

static int64_t elements_in(const Shape *shape)
{
    int64_t count = shape->element_count < 0 ? INT32_MAX : min64(shape->element_count, INT32_MAX);
    FOR_EACH(element, shape->elements)
        count = min64(count + elements_in(*element), INT32_MAX);
    return count;
}

static bool is_cheap_source(const Instr *in)
{
    return in->op == OP_CONSTANT || in->op == OP_IOTA || in->op == OP_BROADCAST ||
           in->op == OP_TUPLE;
}

static Extent operand_extent(const Instr *in, int depth)
{
    Extent total = {.is_known = true};
    for (int i = 0; total.is_known && i < in->operand_count; i++) {
        const Instr *operand = in->operands[i];
        if (!is_cheap_source(operand) || depth == 0 || operand->shape->node_count > SMALL_ARRAY ||
            instr_predecessors(operand).count)
            return (Extent){0};
        if (operand->op == OP_CONSTANT) {
            total.is_known = literal_is_known(attr(operand, ATTR_VALUE).literal);
            total.stored += elements_in(operand->shape);
        } else {
            Extent inner = operand_extent(operand, depth - 1);
            total.is_known = inner.is_known;
            total.stored += inner.stored;
        }
        total.spanned += elements_in(operand->shape);
    }
    return total;
}

static const Literal *evaluate(PassContext *cx, const Instr *in, int64_t *work)
{
    if (in->op == OP_CONSTANT)
        return attr(in, ATTR_VALUE).literal;
    const Literal **operands = NEW_ARRAY(cx->scratch, const Literal *, in->operand_count);
    for (int i = 0; i < in->operand_count; i++)
        if (!(operands[i] = evaluate(cx, in->operands[i], work)))
            return NULL;
    return interp_fold(in, operands, work);
}

static bool runs_too_long(const Instr *in, int64_t allowed)
{
    return in->op == OP_WHILE &&
           loop_trip_count(in) > allowed / attr_computation(in, ATTR_BODY)->instr_count;
}

static const Literal *fold_within(PassContext *cx, const Instr *in, Extent extent, int64_t *budget)
{
    int64_t wanted = WORK_PER_INSTR + WORK_PER_STORED_ELEMENT * extent.stored;
    int64_t allowed = max64(min64(wanted, *budget), FREE_WORK), left = allowed;
    if (!extent.is_known || extent.spanned + elements_in(in->shape) > allowed ||
        runs_too_long(in, allowed) || pass_traits(cx, in) & (TRAIT_EFFECT | TRAIT_COLLECTIVE))
        return NULL;
    const Literal *value = evaluate(cx, in, &left);
    *budget -= allowed - max64(left, 0);
    return value;
}

const Literal *fold_instr(PassContext *cx, const Instr *in, int64_t *budget)
{
    return fold_within(cx, in, operand_extent(in, OPERAND_DEPTH), budget);
}

static bool empty_prints_briefly(const Shape *shape)
{
    enum { MOST_ROWS = 1024 };
    int64_t rows = 1;
    for (int i = 0; i < shape->rank && rows; i++)
        if (!checked_multiply(rows, shape->dims.at[i], &rows) || rows > MOST_ROWS)
            return false;
    return true;
}

static bool has_long_empty_part(const Shape *shape)
{
    FOR_EACH(element, shape->elements)
        if (has_long_empty_part(*element))
            return true;
    return shape_is_array(shape) && shape->element_count == 0 && !empty_prints_briefly(shape);
}

/* Sources are as small as their values. The rest mean more than their values, or something else on
 * each backend. */
static bool is_left_alone(const Instr *in)
{
    return in->operand_count == 0 ? in->op != OP_CALL && in->op != OP_FUSION
                                  : is_cheap_source(in) || in->op == OP_CUSTOM_CALL ||
                                        in->op == OP_RNG_BIT_GENERATOR ||
                                        op_has(in->op, TRAIT_FORWARDS | TRAIT_STARTS);
}

static bool has_plain_value(const Shape *shape)
{
    return !shape->has_token && !shape->has_dynamic && shape->node_count <= SMALL_ARRAY &&
           !has_long_empty_part(shape);
}

/* A result may be as large as the constants that it comes from. It may be larger up to a limit,
 * unless scalars alone describe it, as they do a mask made from iotas. */
static bool is_worth_storing(const Instr *in, Extent extent, int64_t limit)
{
    if (extent.stored <= in->operand_count)
        limit = min64(limit, SMALL_ARRAY);
    return elements_in(in->shape) <= max64(extent.stored, limit);
}

const Literal *fold_if_worthwhile(PassContext *cx, const Instr *in, int64_t limit, int64_t *budget)
{
    if ((in->operand_count && !is_cheap_source(in->operands[0])) || is_left_alone(in) ||
        instr_has_control_edges(in))
        return NULL;
    Extent extent = operand_extent(in, OPERAND_DEPTH);
    if (!extent.is_known || !has_plain_value(in->shape) || !is_worth_storing(in, extent, limit))
        return NULL;
    return fold_within(cx, in, extent, budget);
}

bool empty_is_replaceable(PassContext *cx, const Instr *in)
{
    bool is_built = in->op == OP_BROADCAST && in->operands[0]->op == OP_CONSTANT &&
                    !empty_prints_briefly(in->shape);
    return !is_built && in->op != OP_CONSTANT && in->op != OP_PARAMETER &&
           !in->shape->has_dynamic && !instr_has_control_edges(in) &&
           !op_has(in->op, TRAIT_STARTS | TRAIT_FINISHES) &&
           !(pass_traits(cx, in) & (TRAIT_EFFECT | TRAIT_COLLECTIVE));
}

Instr *build_empty(Builder *b, const Shape *shape)
{
    if (empty_prints_briefly(shape))
        return build_constant(b, literal_new(&b->computation->module->arena, shape));
    return build_splat(b, shape, 0);
}
