/* Replaces instructions on constants by their values, as the interpreter computes them. */
#include "interp/interp.h"
#include "passes/simplify/fold.h"

/* Work is counted in elements, as interp_fold counts it. */
enum {
    WORK_PER_INSTR = 1 << 20,
    WORK_PER_STORED_ELEMENT = 8, /* On top of that, so that large constants can be rearranged. */
    WORK_PER_PASS = 1 << 25,
    SMALL_ARRAY = 64,
    OPERAND_DEPTH = 3,
};

/* What is left of an instruction in the module's text, and what it stands for, in elements. */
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

static const Literal *fold_within(PassContext *cx, const Instr *in, Extent extent, int64_t *budget)
{
    int64_t bonus = WORK_PER_STORED_ELEMENT * extent.stored;
    int64_t allowed = min64(WORK_PER_INSTR, *budget) + bonus, left = allowed;
    if (!extent.is_known || extent.spanned + elements_in(in->shape) > allowed ||
        pass_traits(cx, in) & (TRAIT_EFFECT | TRAIT_COLLECTIVE))
        return NULL;
    const Literal *value = evaluate(cx, in, &left);
    *budget = max64(*budget - max64(allowed - left - bonus, 0), 0);
    return value;
}

const Literal *fold_instr(PassContext *cx, const Instr *in, int64_t *budget)
{
    return fold_within(cx, in, operand_extent(in, OPERAND_DEPTH), budget);
}

static bool has_empty_part(const Shape *shape)
{
    FOR_EACH(element, shape->elements)
        if (has_empty_part(*element))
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
           !has_empty_part(shape);
}

/* A result may be as large as the constants that it comes from. It may be larger up to a limit,
 * unless scalars alone describe it, as they do a mask made from iotas. */
static bool is_worth_storing(const PassContext *cx, const Instr *in, Extent extent)
{
    int64_t size = elements_in(in->shape), limit = pass_option(cx, "max-elements");
    if (extent.stored <= in->operand_count)
        limit = min64(limit, SMALL_ARRAY);
    return size <= max64(extent.stored, limit);
}

typedef struct {
    int64_t budget;
    const int *callers; /* Counted when first needed. */
} Folder;

static bool fold(PassContext *cx, Folder *folder, Instr *in)
{
    if ((in->operand_count && !is_cheap_source(in->operands[0])) || is_left_alone(in) ||
        (!in->use_count && !instr_is_root(in)) || instr_has_control_edges(in))
        return false;
    Extent extent = operand_extent(in, OPERAND_DEPTH);
    if (!extent.is_known || !has_plain_value(in->shape) || !is_worth_storing(cx, in, extent))
        return false;
    const Literal *value = fold_within(cx, in, extent, &folder->budget);
    if (!value)
        return false;
    Builder b = builder_before(in, cx->scratch);
    return pass_replace_built(cx, &b, in, build_constant(&b, value));
}

/* Gives a computation that one call runs its own copies of the constants among its arguments. */
static bool fold_into_callee(PassContext *cx, Folder *folder, Instr *call)
{
    Computation *callee = instr_callee(call, 0);
    bool changed = false;
    for (int i = 0; i < call->operand_count; i++) {
        Instr *argument = call->operands[i], *parameter = callee->parameters.at[i];
        if (argument->op != OP_CONSTANT || !literal_is_known(attr(argument, ATTR_VALUE).literal) ||
            !parameter->use_count || !pass_can_replace(parameter, argument))
            continue;
        if (!folder->callers)
            folder->callers = pass_count_callers(cx->lasting, cx->module);
        if (folder->callers[callee->id] != 1)
            return false;
        instr_replace_uses(parameter, instr_clone(callee, parameter, argument, NO_INSTRS));
        changed = true;
    }
    for (Instr *in = changed ? callee->first : NULL; in; in = instr_next(in))
        fold(cx, folder, in);
    return changed;
}

bool pass_constant_folding(PassContext *cx, Computation *c)
{
    if (!cx->state)
        cx->state = COPY_ARRAY(cx->lasting, &(Folder){.budget = WORK_PER_PASS}, 1);
    bool changed = false;
    FOR_EACH_INSTR(in, c)
        changed |=
            fold(cx, cx->state, in) || (in->op == OP_CALL && fold_into_callee(cx, cx->state, in));
    return changed;
}
