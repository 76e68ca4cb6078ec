/* Shape rules of collectives. Whether their groups and pairs are sound is the verifier's matter. */
#include "infer/rules.h"

const Shape *infer_device_id(Infer *cx, UNUSED const Instr *in)
{
    return result_scalar(cx, TYPE_U32);
}

GroupMode collective_group_mode(const Instr *in)
{
    if (!attr_present(in, ATTR_CHANNEL_ID))
        return ACROSS_REPLICAS;
    if (!op_attr_slot(in->op, ATTR_USE_GLOBAL_DEVICE_IDS))
        return ACROSS_PARTITIONS;
    return attr_int(in, ATTR_USE_GLOBAL_DEVICE_IDS) ? ACROSS_DEVICES : ACROSS_BOTH;
}

/* How many devices take part together. A module that does not say how many it runs on gives 1. */
static int64_t group_size(const Instr *in)
{
    const Module *m = in->parent->module;
    GroupMode mode = collective_group_mode(in);
    int64_t partitions = module_attr(m, ATTR_NUM_PARTITIONS).number;
    int64_t size = replica_groups_size(attr(in, ATTR_REPLICA_GROUPS).groups);
    if (size == 0)
        size = mode == ACROSS_PARTITIONS ? partitions : module_attr(m, ATTR_REPLICA_COUNT).number;
    if (mode == ACROSS_BOTH && !checked_multiply(size, partitions, &size))
        return INT64_MAX;
    return max64(size, 1);
}

static bool expect_arrays(Infer *cx)
{
    for (int i = 0; i < cx->in->operand_count; i++)
        if (!expect_array(cx, i, CLASS_ANY))
            return false;
    return true;
}

static const Shape *same_as_operands(Infer *cx)
{
    return result_one_or_tuple(cx, operand_shapes(cx, cx->in->operand_count));
}

/* One reducer serves all the operands. XLA does not look at it. */
static bool check_reducer(Infer *cx)
{
    for (int i = 0; cx->must_run && i < cx->in->operand_count; i++)
        if (!expect_reducer(cx, ATTR_TO_APPLY, 1, i, i))
            return false;
    return true;
}

const Shape *infer_all_reduce(Infer *cx, UNUSED const Instr *in)
{
    return expect_arrays(cx) && check_reducer(cx) ? same_as_operands(cx) : NULL;
}

/* With a dynamic root, the last operand says which device sends each of the others. */
const Shape *infer_collective_broadcast(Infer *cx, const Instr *in)
{
    bool has_root = attr_int(in, ATTR_HAS_DYNAMIC_ROOT);
    if (has_root && cx->must_run)
        return attr_error(cx, ATTR_HAS_DYNAMIC_ROOT, "a dynamic root cannot be run");
    if (!expect_operands(cx, 1 + has_root) || !expect_arrays(cx))
        return NULL;
    return result_one_or_tuple(cx, operand_shapes(cx, in->operand_count - has_root));
}

const Shape *infer_collective_done(Infer *cx, const Instr *in)
{
    return in->op == OP_ALL_REDUCE_DONE ? operand_shape(in, 0) : expect_started(cx, 1);
}

/* Into how many shards the axis is cut. Where the group's size is unknown, the declared size of the
 * first result tells. */
static int64_t shard_count(const Instr *in, int64_t axis)
{
    const Shape *s = in->shape;
    int64_t count = group_size(in);
    if (s && in->op == OP_ALL_GATHER_START)
        s = shape_at(s, INTS(1));
    if (s && in->operand_count > 1)
        s = shape_at(s, INTS(0));
    if (count > 1 || !s || axis >= s->rank)
        return count;
    int64_t a = s->dims.at[axis], b = operand_shape(in, 0)->dims.at[axis];
    return a > 0 && b > 0 ? max64(in->op == OP_REDUCE_SCATTER ? b / a : a / b, 1) : 1;
}

static const Shape *expect_divisible(Infer *cx, int operand, int64_t axis, int64_t count)
{
    const Shape *x = operand_shape(cx->in, operand);
    if (x->dims.at[axis] != DIM_UNBOUNDED && x->dims.at[axis] % count)
        return operand_error(cx, operand,
                             "axis %" PRId64 " of %s cannot be split among %" PRId64 " devices",
                             axis, show(cx, x), count);
    return x;
}

/* Each operand, with its axis multiplied by the number of shards or, to scatter, divided. */
static const Shape *resharded(Infer *cx, const Instr *in)
{
    bool scatters = in->op == OP_REDUCE_SCATTER;
    const Shape **results = NEW_ARRAY(&cx->arena, const Shape *, in->operand_count);
    if (!expect_operands(cx, 1) || !expect_arrays(cx))
        return NULL;
    for (int i = 0; i < in->operand_count; i++) {
        const Shape *x = operand_shape(in, i);
        int64_t axis;
        if (!expect_axis(cx, ATTR_DIMENSIONS, x, &axis))
            return NULL;
        Dims dims = dims_of(x);
        int64_t count = shard_count(in, axis), *size = &dims.at[axis];
        if (scatters && !expect_divisible(cx, i, axis, count))
            return NULL;
        if (*size != DIM_UNBOUNDED && scatters)
            *size /= count;
        else if (*size != DIM_UNBOUNDED && !checked_multiply(*size, count, size))
            return infer_error(cx, "the size of axis %" PRId64 " overflows 64 bits", axis);
        results[i] = result_array(cx, x->type, &dims);
        if (!results[i])
            return NULL;
    }
    return result_one_or_tuple(cx, (ShapeList){results, in->operand_count});
}

const Shape *infer_all_gather(Infer *cx, const Instr *in)
{
    const Shape *result = resharded(cx, in);
    if (!result || in->op == OP_ALL_GATHER)
        return result;
    return shape_tuple(cx->shapes, SHAPES(same_as_operands(cx), result));
}

const Shape *infer_reduce_scatter(Infer *cx, const Instr *in)
{
    const Shape *result = resharded(cx, in);
    return result && check_reducer(cx) ? result : NULL;
}

/* It splits one array along an axis, or else takes an array for each device. */
const Shape *infer_all_to_all(Infer *cx, const Instr *in)
{
    bool splits = attr_present(in, ATTR_DIMENSIONS);
    int64_t devices = group_size(in), wanted = splits ? 1 : devices, axis;
    if (in->operand_count != wanted)
        return infer_error(
            cx, "it takes %s, not %d",
            splits ? "1 operand to split"
                   : arena_printf(&cx->arena, "an operand for each device: %" PRId64, devices),
            in->operand_count);
    const Shape *x = expect_array(cx, 0, CLASS_ANY);
    if (!x)
        return NULL;
    if (splits)
        return expect_axis(cx, ATTR_DIMENSIONS, x, &axis) ? expect_divisible(cx, 0, axis, devices)
                                                          : NULL;
    for (int i = 1; i < in->operand_count; i++)
        if (operand_shape(in, i) != x)
            return operand_error(cx, i, "operand %d is %s, but must be like operand 0, %s", i,
                                 shape_text_with_layout(&cx->arena, operand_shape(in, i)),
                                 shape_text_with_layout(&cx->arena, x));
    return shape_tuple(cx->shapes, operand_shapes(cx, in->operand_count));
}

/* The operands: input, output, and the offsets and sizes for each. */
const Shape *infer_ragged_all_to_all(Infer *cx, const Instr *in)
{
    const Shape *offsets = expect_arrays(cx) ? expect_array(cx, 2, CLASS_INTEGER) : NULL;
    if (!offsets)
        return NULL;
    if (offsets->rank != 1 && offsets->rank != 2)
        return operand_error(cx, 2, "the offsets must have rank 1 or 2, but are %s",
                             show(cx, offsets));
    for (int i = 3; i < in->operand_count; i++)
        if (!expect_operand(cx, i, offsets))
            return NULL;
    const Shape *input = operand_shape(in, 0), *output = operand_shape(in, 1);
    bool rows_alike = input->type == output->type && input->rank == output->rank && input->rank;
    for (int i = 1; rows_alike && i < input->rank; i++)
        rows_alike = input->dims.at[i] == output->dims.at[i];
    if (cx->must_run && !rows_alike)
        return operand_error(cx, 1, "the output, %s, may differ from the input, %s, only in axis 0",
                             show(cx, output), show(cx, input));
    return output;
}

/* An array's offsets are a tuple with an entry for each axis, or a tuple of such tuples. */
static bool offsets_fit_array(const Shape *offsets, const Shape *array)
{
    bool flat = shape_is_tuple(offsets) && offsets->elements.count == array->rank;
    bool nested = shape_is_tuple(offsets);
    FOR_EACH(entry, offsets->elements) {
        flat &= shape_is_array(*entry);
        nested &= shape_is_tuple(*entry) && (*entry)->elements.count == array->rank;
    }
    return shape_is_array(array) && (flat || nested);
}

static bool offsets_fit(const Shape *offsets, const Shape *buffers)
{
    if (!shape_is_tuple(buffers))
        return offsets_fit_array(offsets, buffers);
    bool fit = shape_is_tuple(offsets) && offsets->elements.count == buffers->elements.count;
    for (int64_t i = 0; fit && i < buffers->elements.count; i++)
        fit = offsets_fit_array(offsets->elements.at[i], buffers->elements.at[i]);
    return fit;
}

/* With slice_sizes the operands are: inputs, outputs to update, and offsets into each. */
static bool check_in_place_permute(Infer *cx, const Instr *in)
{
    if (in->operand_count != 4)
        return infer_error(cx, "with slice_sizes it takes 4 operands, but has %d",
                           in->operand_count);
    const Shape *inputs = operand_shape(in, 0), *outputs = operand_shape(in, 1);
    if (shape_is_tuple(inputs) != shape_is_tuple(outputs) ||
        inputs->elements.count != outputs->elements.count)
        return operand_error(cx, 1, "the outputs, %s, must be as many as the inputs, %s",
                             show(cx, outputs), show(cx, inputs));
    for (int i = 0; i < 2; i++)
        if (!offsets_fit(operand_shape(in, i + 2), operand_shape(in, i)))
            return operand_error(cx, i + 2, "%s does not give an offset for each axis of %s",
                                 show(cx, operand_shape(in, i + 2)),
                                 show(cx, operand_shape(in, i)));
    return true;
}

const Shape *infer_collective_permute(Infer *cx, const Instr *in)
{
    bool in_place = attr_present(in, ATTR_PERMUTE_SLICE_SIZES);
    if (in_place ? !check_in_place_permute(cx, in) : in->operand_count == 1 && !expect_arrays(cx))
        return NULL;
    const Shape *inputs = in_place ? operand_shape(in, 0) : same_as_operands(cx);
    const Shape *outputs = in_place ? operand_shape(in, 1) : inputs;
    return op_has(in->op, TRAIT_STARTS) ? result_with_context(cx, inputs, outputs) : outputs;
}
