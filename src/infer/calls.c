/* Shape rules of tuples, calls and their asynchronous wrappers. */
#include "infer/rules.h"

const Shape *infer_tuple(Infer *cx, const Instr *in)
{
    const Shape *s = in->shape;
    bool declared_fits = s && shape_is_tuple(s) && s->elements.count == in->operand_count;
    for (int i = 0; declared_fits && i < in->operand_count; i++)
        declared_fits = s->elements.at[i] == operand_shape(in, i);
    return declared_fits ? s : shape_tuple(cx->shapes, operand_shapes(cx, in->operand_count));
}

const Shape *infer_get_tuple_element(Infer *cx, const Instr *in)
{
    const Shape *tuple = operand_shape(in, 0);
    int64_t index = attr_int(in, ATTR_INDEX);
    if (!shape_is_tuple(tuple))
        return operand_error(cx, 0, "operand 0 must be a tuple, but is %s", show(cx, tuple));
    if (index < 0 || index >= tuple->elements.count)
        return attr_error(cx, ATTR_INDEX, "there is no element %" PRId64 " in %s", index,
                          show(cx, tuple));
    return tuple->elements.at[index];
}

const Shape *infer_forward(UNUSED Infer *cx, const Instr *in)
{
    return operand_shape(in, 0);
}

const Shape *infer_add_dependency(Infer *cx, const Instr *in)
{
    return expect_token(cx, 1) ? operand_shape(in, 0) : NULL;
}

/* The computation takes `count` operands from `first` on. Returns its root's shape. */
static const Shape *expect_arguments(Infer *cx, AttrId id, const Computation *callee, int first,
                                     int count)
{
    if (!expect_parameter_count(cx, id, callee, count))
        return NULL;
    for (int i = 0; i < count; i++) {
        const Shape *given = operand_shape(cx->in, first + i);
        const Shape *taken = callee->parameters.at[i]->shape;
        if (!shapes_agree(given, taken))
            return operand_error(cx, first + i,
                                 "operand %d is %s, but parameter %d of '%.200s' is %s", first + i,
                                 show(cx, given), i, callee->name, show(cx, taken));
    }
    return callee->root->shape;
}

const Shape *infer_call(Infer *cx, const Instr *in)
{
    return expect_arguments(cx, ATTR_TO_APPLY, attr_computation(in, ATTR_TO_APPLY), 0,
                            in->operand_count);
}

const Shape *infer_while(Infer *cx, const Instr *in)
{
    const Computation *condition = attr_computation(in, ATTR_CONDITION);
    const Computation *body = attr_computation(in, ATTR_BODY);
    bool ok = expect_arguments(cx, ATTR_CONDITION, condition, 0, 1) &&
              expect_arguments(cx, ATTR_BODY, body, 0, 1) &&
              expect_root(cx, ATTR_CONDITION, condition, result_scalar(cx, TYPE_PRED)) &&
              expect_root(cx, ATTR_BODY, body, operand_shape(in, 0));
    return ok ? operand_shape(in, 0) : NULL;
}

const Shape *infer_conditional(Infer *cx, const Instr *in)
{
    Computations branches = attr(in, ATTR_BRANCHES).computations;
    const Shape *selector = expect_operands(cx, 2) ? expect_scalar(cx, 0, CLASS_ANY) : NULL;
    if (!selector)
        return NULL;
    if (selector->type != TYPE_S32 && (selector->type != TYPE_PRED || branches.count != 2))
        return operand_error(cx, 0,
                             "operand 0 must be s32[], or pred[] for two branches, but is %s",
                             show(cx, selector));
    if (in->operand_count != branches.count + 1)
        return infer_error(cx, "it needs an argument for each branch: %" PRId64 ", not %d",
                           branches.count, in->operand_count - 1);
    const Shape *result = branches.at[0]->root->shape;
    for (int i = 0; i < branches.count; i++)
        if (!expect_arguments(cx, ATTR_BRANCHES, branches.at[i], i + 1, 1) ||
            !expect_root(cx, ATTR_BRANCHES, branches.at[i], result))
            return NULL;
    return result;
}

/* XLA lets a fusion have more operands than its computation has parameters. */
const Shape *infer_fusion(Infer *cx, const Instr *in)
{
    const Computation *fused = attr_computation(in, ATTR_CALLS);
    return expect_arguments(cx, ATTR_CALLS, fused, 0,
                            (int)min64(in->operand_count, fused->parameters.count));
}

static bool check_layout_constraints(Infer *cx, const Instr *in)
{
    const Shape *constraints = attr(in, ATTR_LAYOUT_CONSTRAINTS).shape;
    if (!constraints)
        return true;
    if (constraints->elements.count != in->operand_count)
        return attr_error(cx, ATTR_LAYOUT_CONSTRAINTS,
                          "it needs a layout constraint for each operand: %d, not %" PRId64,
                          in->operand_count, constraints->elements.count);
    for (int i = 0; i < in->operand_count; i++)
        if (!shapes_agree(operand_shape(in, i), constraints->elements.at[i]))
            return operand_error(cx, i, "operand %d is %s, but its layout constraint is for %s", i,
                                 show(cx, operand_shape(in, i)),
                                 show(cx, constraints->elements.at[i]));
    return true;
}

const Shape *infer_custom_call(Infer *cx, const Instr *in)
{
    if (!check_layout_constraints(cx, in))
        return NULL;
    if (!str_is(attr(in, ATTR_CUSTOM_CALL_TARGET).text, "GetRngSeed"))
        return expect_declared(cx);
    if (in->operand_count)
        return operand_error(cx, 0, "GetRngSeed takes no operands");
    return result_scalar(cx, TYPE_U64);
}

/* (operands, result, context...), where the context is the backend's own. */
const Shape *infer_async_start(Infer *cx, const Instr *in)
{
    const Shape *result =
        expect_arguments(cx, ATTR_CALLS, attr_computation(in, ATTR_CALLS), 0, in->operand_count);
    if (!result)
        return NULL;
    const Shape *operands = shape_tuple(cx->shapes, operand_shapes(cx, in->operand_count));
    return result_with_context(cx, operands, result);
}

const Shape *result_with_context(Infer *cx, const Shape *operands, const Shape *result)
{
    const Shape *declared = cx->in->shape;
    int64_t count = max64(declared ? declared->elements.count : 0, 2);
    const Shape **parts = NEW_ARRAY(&cx->arena, const Shape *, count);
    parts[0] = operands;
    parts[1] = result;
    for (int64_t i = 2; i < count; i++)
        parts[i] = declared->elements.at[i];
    return shape_tuple(cx->shapes, (ShapeList){parts, count});
}

const Shape *expect_started(Infer *cx, int64_t element)
{
    const Shape *state = operand_shape(cx->in, 0);
    if (!shape_is_tuple(state) || state->elements.count < 2)
        return operand_error(cx, 0, "operand 0 must be the tuple that a start yields, but is %s",
                             show(cx, state));
    return state->elements.at[element];
}

const Shape *infer_async_update(Infer *cx, const Instr *in)
{
    if (in->operand_count != 1)
        return infer_error(cx, "it takes 1 operand, but has %d", in->operand_count);
    return expect_started(cx, 1) ? operand_shape(in, 0) : NULL;
}

const Shape *infer_async_done(Infer *cx, UNUSED const Instr *in)
{
    return expect_started(cx, 1);
}

/* (destination, source, context) */
const Shape *infer_copy_start(Infer *cx, const Instr *in)
{
    const Shape *x = operand_shape(in, 0);
    return shape_tuple(cx->shapes, SHAPES(x, x, result_scalar(cx, TYPE_U32)));
}

const Shape *infer_copy_done(Infer *cx, UNUSED const Instr *in)
{
    return expect_started(cx, 0);
}
