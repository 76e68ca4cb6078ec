/* Shape rules of the operations that apply a computation to elements. */
#include "infer/rules.h"

/* Whether a parameter of `callee` takes the elements of an operand. */
static bool expect_element(Infer *cx, AttrId id, const Computation *callee, int number, int operand)
{
    const Shape *parameter = callee->parameters.at[number]->shape;
    Type type = operand_shape(cx->in, operand)->type;
    return (parameter->rank == 0 && parameter->type == type) ||
           expect_parameter(cx, id, callee, number, result_scalar(cx, type), shapes_agree_loosely);
}

/* The elements of a tuple, or else the shape alone. */
static ShapeList parts_of(const Shape *const *s)
{
    return shape_is_tuple(*s) ? (*s)->elements : (ShapeList){s, 1};
}

const Shape *expect_reducer(Infer *cx, AttrId id, int count, int starts, int values)
{
    const Computation *reducer = attr_computation(cx->in, id);
    ShapeList results = parts_of(&reducer->root->shape);
    bool yields_scalars = results.count == count;
    FOR_EACH(result, results)
        yields_scalars &= shape_is_scalar(*result);
    if (!yields_scalars)
        return attr_error(cx, id, "'%.200s' must yield %d scalar%s, but yields %s", reducer->name,
                          count, count == 1 ? "" : "s", show(cx, reducer->root->shape));
    if (!expect_parameter_count(cx, id, reducer, 2 * (int64_t)count))
        return NULL;
    for (int i = 0; i < count; i++)
        if (!expect_element(cx, id, reducer, i, starts + i) ||
            !expect_element(cx, id, reducer, count + i, values + i) ||
            !expect_parameter(cx, id, reducer, i, results.at[i], shapes_agree_loosely) ||
            !expect_parameter(cx, id, reducer, count + i, results.at[i], shapes_agree_loosely))
            return NULL;
    return reducer->root->shape;
}

/* Whether the first `count` operands are arrays of the same dimensions. */
static const Shape *expect_alike(Infer *cx, int count)
{
    const Shape *first = expect_operands(cx, 1) ? expect_array(cx, 0, CLASS_ANY) : NULL;
    for (int i = 1; first && i < count; i++)
        if (!expect_same_dims(cx, i, 0))
            return NULL;
    return first;
}

const Shape *infer_map(Infer *cx, const Instr *in)
{
    const Computation *callee = attr_computation(in, ATTR_TO_APPLY);
    const Shape *x = expect_alike(cx, in->operand_count), *result = callee->root->shape;
    if (!x || !expect_parameter_count(cx, ATTR_TO_APPLY, callee, in->operand_count))
        return NULL;
    for (int i = 0; i < in->operand_count; i++)
        if (!expect_element(cx, ATTR_TO_APPLY, callee, i, i))
            return NULL;
    if (!shape_is_scalar(result))
        return attr_error(cx, ATTR_TO_APPLY, "'%.200s' must yield a scalar, but yields %s",
                          callee->name, show(cx, result));
    return result_retyped(cx, x, result->type);
}

/* The operands are arrays and then as many initial values. Returns the accumulators' shape. */
static const Shape *expect_reduction(Infer *cx)
{
    int count = cx->in->operand_count / 2;
    if (count == 0 || cx->in->operand_count % 2)
        return infer_error(cx, "it takes arrays and an initial value for each, so not %d operand%s",
                           cx->in->operand_count, cx->in->operand_count == 1 ? "" : "s");
    if (!expect_alike(cx, count))
        return NULL;
    for (int i = count; i < 2 * count; i++)
        if (!expect_scalar(cx, i, CLASS_ANY))
            return NULL;
    return expect_reducer(cx, ATTR_TO_APPLY, count, count, 0);
}

/* An array of `dims` for each accumulator. */
static const Shape *reduced_shape(Infer *cx, const Shape *accumulators, const Dims *dims)
{
    if (!shape_is_tuple(accumulators))
        return result_array(cx, accumulators->type, dims);
    int64_t count = accumulators->elements.count;
    const Shape **results = NEW_ARRAY(&cx->arena, const Shape *, count);
    for (int64_t i = 0; i < count; i++) {
        results[i] = result_array(cx, accumulators->elements.at[i]->type, dims);
        if (!results[i])
            return NULL;
    }
    return shape_tuple(cx->shapes, (ShapeList){results, count});
}

const Shape *infer_reduce(Infer *cx, const Instr *in)
{
    const Shape *accumulators = expect_reduction(cx);
    if (!accumulators || !expect_axes(cx, ATTR_DIMENSIONS, operand_shape(in, 0)))
        return NULL;
    Dims dims = {0};
    dims_add_others(&dims, operand_shape(in, 0), axes_mask(attr_ints(in, ATTR_DIMENSIONS)));
    return reduced_shape(cx, accumulators, &dims);
}

bool dims_add_windows(Infer *cx, Dims *dims, const Dims *base, Ints axes)
{
    Window window = attr(cx->in, ATTR_WINDOW).window;
    for (int i = 0; i < window.count; i++) {
        const WindowDim *w = &window.at[i];
        const char *fault = w->size < 1              ? "size"
                            : w->stride < 1          ? "stride"
                            : w->base_dilation < 1   ? "lhs_dilate"
                            : w->window_dilation < 1 ? "rhs_dilate"
                                                     : NULL;
        if (fault)
            return attr_error(cx, ATTR_WINDOW, "the window's %s must be positive along axis %d",
                              fault, i);
        int64_t size = base->at[axes.at[i]];
        int64_t places = size == DIM_UNBOUNDED ? size : window_output_size(size, w);
        if (places == -1)
            return attr_error(cx, ATTR_WINDOW, "the window overflows 64 bits along axis %d", i);
        dims_add(dims, places, base->dynamic >> axes.at[i] & 1);
    }
    return true;
}

static bool window_over_operand(Infer *cx, Dims *dims)
{
    const Shape *x = operand_shape(cx->in, 0);
    Dims base = dims_of(x);
    return expect_one_per_axis(cx, ATTR_WINDOW, x) &&
           dims_add_windows(cx, dims, &base, ints_range(&cx->arena, 0, x->rank));
}

/* Its elements are of the initial values' types. */
const Shape *infer_reduce_window(Infer *cx, const Instr *in)
{
    const Shape *accumulators = expect_reduction(cx);
    Dims dims = {0};
    if (!accumulators || !window_over_operand(cx, &dims))
        return NULL;
    ShapeList all = operand_shapes(cx, in->operand_count),
              starts = {all.at + all.count / 2, all.count / 2};
    return reduced_shape(
        cx, shape_is_tuple(accumulators) ? shape_tuple(cx->shapes, starts) : starts.at[0], &dims);
}

/* The computation takes two elements of each of the first `count` operands, and yields a pred. */
static bool expect_comparator(Infer *cx, AttrId id, int count)
{
    const Computation *callee = attr_computation(cx->in, id);
    if (!expect_parameter_count(cx, id, callee, 2 * (int64_t)count))
        return false;
    for (int i = 0; i < 2 * count; i++)
        if (!expect_element(cx, id, callee, i, i / 2))
            return false;
    return expect_root(cx, id, callee, result_scalar(cx, TYPE_PRED));
}

const Shape *infer_select_and_scatter(Infer *cx, UNUSED const Instr *in)
{
    const Shape *x = expect_array(cx, 0, CLASS_ANY);
    Dims dims = {0};
    if (!x || !expect_comparator(cx, ATTR_SELECT, 1) || !window_over_operand(cx, &dims))
        return NULL;
    const Shape *source = result_array(cx, x->type, &dims);
    if (!source || !expect_operand(cx, 1, source) || !expect_scalar(cx, 2, CLASS_ANY))
        return NULL;
    return expect_reducer(cx, ATTR_SCATTER, 1, 2, 1) ? x : NULL;
}

/* How many steps a scan takes: as its first input tells, or else its first declared output. */
static bool scan_length(Infer *cx, int inputs, int64_t *axis, int64_t *length)
{
    const Shape *first = inputs ? expect_array(cx, 0, CLASS_ANY) : expect_declared(cx);
    if (first && shape_is_tuple(first) && first->elements.count)
        first = first->elements.at[0];
    if (!first || !expect_axis(cx, ATTR_DIMENSIONS, first, axis))
        return false;
    *length = first->dims.at[*axis];
    return true;
}

/* The shape of `length` values of shape `step`, stacked along `axis`. */
static const Shape *scan_stacked(Infer *cx, const Shape *step, int64_t axis, int64_t length)
{
    if (!shape_is_array(step) || axis > step->rank)
        return attr_error(cx, ATTR_TO_APPLY, "a step's %s cannot be stacked along axis %" PRId64,
                          show(cx, step), axis);
    Dims dims = {0};
    for (int i = 0; i <= step->rank; i++) {
        if (i == axis)
            dims_add(&dims, length, false);
        if (i < step->rank)
            dims_add_axis(&dims, step, i);
    }
    return result_array(cx, step->type, &dims);
}

/* The operands are inputs and then carries; the results, outputs and then carries. */
const Shape *infer_scan(Infer *cx, const Instr *in)
{
    const Computation *body = attr_computation(in, ATTR_TO_APPLY);
    ShapeList steps = parts_of(&body->root->shape);
    int64_t carries = attr_int(in, ATTR_NUM_CARRIES), axis, length;
    if (carries < 0 || carries > min64(in->operand_count, steps.count) ||
        carries == max64(in->operand_count, steps.count))
        return attr_error(cx, ATTR_NUM_CARRIES,
                          "%d operands and %" PRId64 " results cannot hold %" PRId64
                          " carries and an input or output",
                          in->operand_count, steps.count, carries);
    int inputs = in->operand_count - (int)carries;
    int64_t outputs = steps.count - carries;
    if (!expect_parameter_count(cx, ATTR_TO_APPLY, body, in->operand_count) ||
        !scan_length(cx, inputs, &axis, &length))
        return NULL;
    for (int i = 0; i < in->operand_count; i++) {
        const Shape *wanted = body->parameters.at[i]->shape;
        if (i < inputs)
            wanted = scan_stacked(cx, wanted, axis, length);
        else if (!expect_parameter(cx, ATTR_TO_APPLY, body, i, steps.at[outputs + i - inputs],
                                   shapes_agree_loosely))
            return NULL;
        if (!wanted || !expect_operand(cx, i, wanted))
            return NULL;
    }
    const Shape **results = COPY_ARRAY(&cx->arena, steps.at, steps.count);
    for (int64_t i = 0; i < outputs; i++) {
        results[i] = scan_stacked(cx, steps.at[i], axis, length);
        if (!results[i])
            return NULL;
    }
    bool is_tuple = shape_is_tuple(in->shape ? in->shape : body->root->shape);
    ShapeList list = {results, steps.count};
    return is_tuple ? shape_tuple(cx->shapes, list) : result_one_or_tuple(cx, list);
}

/* Without a comparator, as before 2019, the first operand holds the keys. */
const Shape *infer_sort(Infer *cx, const Instr *in)
{
    const Shape *x = expect_alike(cx, in->operand_count);
    int64_t axis;
    if (!x || !expect_axis(cx, ATTR_DIMENSIONS, x, &axis) ||
        (attr_present(in, ATTR_TO_APPLY) &&
         !expect_comparator(cx, ATTR_TO_APPLY, in->operand_count)))
        return NULL;
    return result_one_or_tuple(cx, operand_shapes(cx, in->operand_count));
}

const Shape *infer_topk(Infer *cx, const Instr *in)
{
    const Shape *x = expect_array(cx, 0, CLASS_ANY);
    int64_t k = attr_int(in, ATTR_K);
    if (!x)
        return NULL;
    if (x->rank == 0)
        return operand_error(cx, 0, "operand 0 must have an axis, but is %s", show(cx, x));
    Dims dims = dims_of(x);
    int64_t *last = &dims.at[x->rank - 1];
    if (k < 0 || (k > *last && *last != DIM_UNBOUNDED))
        return attr_error(cx, ATTR_K, "k must be from 0 to the size of the last axis of %s",
                          show(cx, x));
    *last = k;
    const Shape *both =
        shape_tuple(cx->shapes, SHAPES(result_scalar(cx, x->type), result_scalar(cx, TYPE_S32)));
    return reduced_shape(cx, both, &dims);
}
