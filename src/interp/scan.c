/* scan: a loop along one axis of its inputs, which carries values from step to step. */
#include "interp/eval.h"

/* The part of an array at one index of an axis, without that axis. */
static View cross_section(const Tensor *array, int64_t axis, int64_t index)
{
    int64_t others[MAX_RANK];
    View v = view_of(array);
    for (int i = 0; i < v.rank - 1; i++)
        others[i] = i + (i >= axis);
    view_slice(&v, axis, index, 1, 1);
    view_select(&v, (Ints){others, v.rank - 1});
    return v;
}

static void copy_array(Tensor *to, const Tensor *from)
{
    View target = view_of(to), source = view_of(from);
    view_copy(&target, &source);
}

static bool has_bounds(Tensors parts, const Shape *shape)
{
    for (int64_t k = 0; k < parts.count; k++)
        if (!ints_equal(parts.at[k]->dims,
                        (shape_is_tuple(shape) ? shape->elements.at[k] : shape)->dims))
            return false;
    return true;
}

/* One step of a scan. `arguments` has room for each input's cross-section, and then the carries. */
static bool scan_at(Step *s, int64_t axis, int64_t index, Tensor **arguments, int inputs)
{
    for (int k = 0; k < inputs; k++) {
        View from = cross_section(s->operands[k], axis, index), to = view_of(arguments[k]);
        view_copy(&to, &from);
    }
    const Computation *body = attr_computation(s->in, ATTR_TO_APPLY);
    Tensor *value = step_call(s, body, arguments);
    if (!value)
        return false;
    Tensors parts = tensor_parts(&value);
    if (!has_bounds(parts, body->root->shape)) {
        tensor_release(value);
        return step_error(s, "cannot run a scan whose steps give arrays of dynamic size");
    }
    int64_t outputs = parts.count - (s->in->operand_count - inputs);
    for (int64_t k = 0; k < outputs; k++) {
        View from = view_of(parts.at[k]), to = cross_section(step_output(s, k), axis, index);
        view_copy(&to, &from);
    }
    for (int64_t k = outputs; k < parts.count; k++)
        copy_array(step_output(s, k), parts.at[k]);
    tensor_release(value);
    for (int64_t k = outputs; k < parts.count; k++)
        copy_array(arguments[inputs + k - outputs], step_output(s, k));
    return true;
}

/* (outputs[i]..., carries...) = f(inputs[i]..., carries...) for each index i along the axis. */
bool eval_scan(Step *s)
{
    int count = s->in->operand_count, carries = (int)attr_int(s->in, ATTR_NUM_CARRIES);
    int64_t results = tensor_parts(&s->result).count,
            axis = attr_ints(s->in, ATTR_DIMENSIONS).at[0];
    Tensor **arguments = NEW_ARRAY(&s->arena, Tensor *, count);
    for (int k = 0; k < count; k++) {
        const Shape *shape = attr_computation(s->in, ATTR_TO_APPLY)->parameters.at[k]->shape;
        if (!shape_is_array(shape))
            return step_error(s, "cannot run a scan that carries anything but arrays");
        if (!(arguments[k] = step_temporary(s, shape->type, shape->dims)))
            return false;
        if (k >= count - carries) {
            copy_array(arguments[k], s->operands[k]);
            copy_array(step_output(s, results - count + k), s->operands[k]);
        }
    }
    int64_t length = s->operands[0]->dims.at[axis];
    bool backwards = attr_int(s->in, ATTR_IS_REVERSE);
    for (int64_t i = 0; i < length; i++)
        if (!scan_at(s, axis, backwards ? length - 1 - i : i, arguments, count - carries))
            return false;
    return true;
}
