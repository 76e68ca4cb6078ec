/* Bounded dynamic dimensions. A tensor holds only the elements that it has at present, and rules
 * take their sizes from tensors, so they need not know. This file works out those of the result,
 * and crops operands whose sizes should agree to the least. Where an opcode has no meaning for a
 * short axis, the operand is padded to its bound with zeros. */
#include "custom/custom_call.h"
#include "infer/infer.h"
#include "interp/element.h"
#include "interp/eval.h"
#include "ir/dot.h"

typedef struct {
    Step *step;
    int64_t **sizes; /* What each operand is to have; at first, its bounds. */
    int64_t *result; /* Likewise for the arrays of the result. */
    int rank;        /* Of those. */
} Fit;

static Ints present(const Fit *f, int operand)
{
    return f->step->operands[operand]->dims;
}

/* An axis stays as it is. Each of these returns the size. */
static int64_t keep(Fit *f, int operand, int64_t axis)
{
    return f->sizes[operand][axis] = present(f, operand).at[axis];
}

static int64_t agree(Fit *f, int a, int64_t a_axis, int b, int64_t b_axis)
{
    int64_t size = min64(present(f, a).at[a_axis], present(f, b).at[b_axis]);
    return f->sizes[a][a_axis] = f->sizes[b][b_axis] = size;
}

/* One axis of `count` operands from `first` on, but for scalars among them. */
static int64_t all_agree(Fit *f, int first, int count, int64_t axis)
{
    int64_t size = INT64_MAX;
    for (int k = first; k < first + count; k++)
        if (present(f, k).count)
            size = min64(size, present(f, k).at[axis]);
    for (int k = first; k < first + count; k++)
        if (present(f, k).count)
            f->sizes[k][axis] = size;
    return size;
}

static bool fit_elementwise(Fit *f, const Instr *in)
{
    for (int axis = 0; axis < f->rank; axis++)
        f->result[axis] = all_agree(f, 0, in->operand_count, axis);
    return true;
}

static bool fit_unchanged(Fit *f, const Instr *in)
{
    for (int k = 0; k < in->operand_count; k++)
        for (int axis = 0; axis < present(f, k).count; axis++)
            keep(f, k, axis);
    return true;
}

static void fit_leading(Fit *f, int64_t count)
{
    for (int axis = 0; axis < count; axis++)
        f->result[axis] = keep(f, 0, axis);
}

static bool fit_bitcast_convert(Fit *f, const Instr *in)
{
    fit_leading(f, min64(f->rank, in->operands[0]->shape->rank));
    return true;
}

static bool fit_broadcast(Fit *f, const Instr *in)
{
    Ints axes = attr_ints(in, ATTR_DIMENSIONS);
    for (int axis = 0; axis < axes.count; axis++)
        if (f->sizes[0][axis] == f->result[axes.at[axis]])
            f->result[axes.at[axis]] = keep(f, 0, axis);
    return true;
}

static bool fit_transpose(Fit *f, const Instr *in)
{
    for (int axis = 0; axis < f->rank; axis++)
        f->result[axis] = keep(f, 0, attr_ints(in, ATTR_DIMENSIONS).at[axis]);
    return true;
}

/* As in XLA, taking one element leaves a static axis. */
static bool fit_slice(Fit *f, const Instr *in)
{
    for (int axis = 0; axis < f->rank; axis++) {
        SliceDim slice = attr(in, ATTR_SLICE).slice.at[axis];
        if (!shape_is_dynamic_dim(in->shape, axis) && f->result[axis] == 1)
            continue;
        int64_t length = min64(keep(f, 0, axis), slice.limit) - slice.start;
        f->result[axis] = length > 0 ? (length - 1) / slice.stride + 1 : 0;
    }
    return true;
}

/* A slice of a whole axis is as short as the axis. */
static bool fit_dynamic_slice(Fit *f, UNUSED const Instr *in)
{
    for (int axis = 0; axis < f->rank; axis++)
        if (f->result[axis] == f->sizes[0][axis])
            f->result[axis] = keep(f, 0, axis);
    return true;
}

static bool fit_dynamic_update_slice(Fit *f, UNUSED const Instr *in)
{
    for (int axis = 0; axis < f->rank; axis++)
        f->sizes[1][axis] = min64(keep(f, 0, axis), present(f, 1).at[axis]);
    return true;
}

static bool fit_concatenate(Fit *f, const Instr *in)
{
    int64_t along = attr_ints(in, ATTR_DIMENSIONS).at[0];
    fit_elementwise(f, in);
    f->result[along] = 0;
    for (int k = 0; k < in->operand_count; k++)
        f->result[along] += keep(f, k, along);
    return true;
}

static bool fit_pad(Fit *f, const Instr *in)
{
    for (int axis = 0; axis < f->rank; axis++) {
        PadDim pad = attr(in, ATTR_PADDING).padding.at[axis];
        int64_t size = keep(f, 0, axis);
        f->result[axis] = max64(pad.low + size + max64(size - 1, 0) * pad.interior + pad.high, 0);
    }
    return true;
}

static bool has_operands_count(Fit *f)
{
    Ints dims = {f->result, f->rank};
    const Tensor *x = f->step->operands[0];
    return ints_product(dims) == x->count ||
           step_error(f->step, "cannot reshape %s, its present size, to %s",
                      tensor_shape_text(&f->step->arena, x), ints_text(&f->step->arena, dims));
}

/* The bounds fall into runs of axes with equal products. In each, one axis of the result takes up
 * what the operand's are short by. */
static bool fit_reshape(Fit *f, const Instr *in)
{
    Ints from = in->operands[0]->shape->dims, to = in->shape->dims;
    int64_t inferred = attr_int(in, ATTR_INFERRED_DIMENSION);
    if (!in->shape->dynamic || in->shape->element_count == 0)
        return true;
    for (int64_t i = 0, j = 0; j < to.count;) {
        int64_t from_bound = 1, to_bound = 1, count = 1, loose = -1;
        do {
            if (from_bound < to_bound) {
                from_bound *= from.at[i];
                count *= keep(f, 0, i++);
            } else {
                loose =
                    j == inferred || (loose < 0 && shape_is_dynamic_dim(in->shape, j)) ? j : loose;
                to_bound *= to.at[j++];
            }
        } while (from_bound != to_bound);
        if (loose >= 0)
            f->result[loose] = count / (to_bound / to.at[loose]);
    }
    return has_operands_count(f);
}

static bool size_from_operand(Fit *f, int64_t axis, int operand)
{
    const Tensor *given = f->step->operands[operand];
    int64_t size = element_index(given->type, given->data, 0), bound = f->result[axis];
    f->result[axis] = size;
    return (size >= 0 && size <= bound) ||
           step_error(f->step, "dimension %lld is given the size %lld, outside 0 to its bound %lld",
                      (long long)axis, (long long)size, (long long)bound);
}

static bool fit_dynamic_reshape(Fit *f, const Instr *in)
{
    fit_unchanged(f, in);
    for (int axis = 0; axis < f->rank; axis++)
        if (!size_from_operand(f, axis, 1 + axis))
            return false;
    return has_operands_count(f);
}

static bool fit_set_dimension_size(Fit *f, const Instr *in)
{
    int64_t set = attr_ints(in, ATTR_DIMENSIONS).at[0];
    for (int axis = 0; axis < f->rank; axis++)
        if (axis != set)
            f->result[axis] = keep(f, 0, axis);
    keep(f, 0, set);
    return size_from_operand(f, set, 1);
}

static bool fit_reduce(Fit *f, const Instr *in)
{
    for (int axis = 0, kept = 0; axis < present(f, 0).count; axis++) {
        int64_t size = all_agree(f, 0, in->operand_count / 2, axis);
        if (!ints_contain(attr_ints(in, ATTR_DIMENSIONS), axis))
            f->result[kept++] = size;
    }
    return true;
}

static bool fit_reduce_window(Fit *f, const Instr *in)
{
    for (int axis = 0; axis < f->rank; axis++)
        f->result[axis] = window_output_size(all_agree(f, 0, in->operand_count / 2, axis),
                                             &attr(in, ATTR_WINDOW).window.at[axis]);
    return true;
}

static bool fit_select_and_scatter(Fit *f, UNUSED const Instr *in)
{
    fit_leading(f, f->rank);
    for (int axis = 0; axis < f->rank; axis++)
        keep(f, 1, axis);
    return true;
}

static bool fit_topk(Fit *f, UNUSED const Instr *in)
{
    fit_leading(f, f->rank - 1);
    keep(f, 0, f->rank - 1);
    return true;
}

static bool fit_dot(Fit *f, const Instr *in)
{
    DotAxes axes[] = {dot_axes(&f->step->arena, in, 0), dot_axes(&f->step->arena, in, 1)};
    int64_t *result = f->result;
    for (int64_t i = 0; i < axes[0].batch.count; i++)
        *result++ = agree(f, 0, axes[0].batch.at[i], 1, axes[1].batch.at[i]);
    for (int64_t i = 0; i < axes[0].contracting.count; i++)
        agree(f, 0, axes[0].contracting.at[i], 1, axes[1].contracting.at[i]);
    for (int k = 0; k < 2; k++)
        FOR_EACH(axis, axes[k].free)
            *result++ = keep(f, k, *axis);
    return true;
}

static bool fit_convolution(Fit *f, const Instr *in)
{
    const DimLabels *labels = attr(in, ATTR_DIM_LABELS).labels;
    if (attr_int(in, ATTR_BATCH_GROUP_COUNT) == 1)
        f->result[labels->output.batch] = keep(f, 0, labels->input.batch);
    for (int i = 0; i < labels->spatial_count; i++)
        f->result[labels->output.spatial[i]] = window_output_size(
            keep(f, 0, labels->input.spatial[i]), &attr(in, ATTR_WINDOW).window.at[i]);
    return true;
}

/* The result has as many windows as there are index vectors, and whole axes stay whole. */
static bool fit_gather(Fit *f, const Instr *in)
{
    Arena *arena = &f->step->arena;
    Ints window = attr_ints(in, ATTR_OFFSET_DIMS), batch = ints_complement(arena, window, f->rank);
    for (int64_t i = 0; i < batch.count; i++)
        f->result[batch.at[i]] = keep(f, 1, i + (i >= attr_int(in, ATTR_INDEX_VECTOR_DIM)));
    Ints dropped = ints_concat(arena, attr_ints(in, ATTR_COLLAPSED_SLICE_DIMS),
                               attr_ints(in, ATTR_OPERAND_BATCHING_DIMS));
    Ints kept = ints_complement(arena, dropped, present(f, 0).count);
    for (int64_t i = 0; i < kept.count; i++)
        if (f->result[window.at[i]] == f->sizes[0][kept.at[i]])
            f->result[window.at[i]] = keep(f, 0, kept.at[i]);
    return true;
}

static bool fit_scatter(Fit *f, const Instr *in)
{
    int count = in->operand_count / 2;
    for (int axis = 0; axis < f->rank; axis++)
        all_agree(f, 0, count, axis);
    for (int axis = 0, i = 0; axis < present(f, count + 1).count; axis++) {
        int64_t size = all_agree(f, count + 1, count, axis);
        if (ints_contain(attr_ints(in, ATTR_UPDATE_WINDOW_DIMS), axis))
            continue;
        i += i == attr_int(in, ATTR_INDEX_VECTOR_DIM);
        size = f->sizes[count][i] = min64(size, present(f, count).at[i]);
        for (int k = 1; k <= count; k++)
            f->sizes[count + k][axis] = size;
        i++;
    }
    return true;
}

typedef bool FitRule(Fit *f, const Instr *in);

static FitRule *const fit_rules[OP_COUNT] = {
    [OP_MAP] = fit_elementwise,
    [OP_REVERSE] = fit_elementwise,
    [OP_SORT] = fit_elementwise,
    [OP_TUPLE] = fit_unchanged,
    [OP_COPY] = fit_unchanged,
    [OP_COPY_START] = fit_unchanged,
    [OP_GET_DIMENSION_SIZE] = fit_unchanged,
    [OP_SET_DIMENSION_SIZE] = fit_set_dimension_size,
    [OP_BITCAST_CONVERT] = fit_bitcast_convert,
    [OP_BROADCAST] = fit_broadcast,
    [OP_TRANSPOSE] = fit_transpose,
    [OP_SLICE] = fit_slice,
    [OP_DYNAMIC_SLICE] = fit_dynamic_slice,
    [OP_DYNAMIC_UPDATE_SLICE] = fit_dynamic_update_slice,
    [OP_CONCATENATE] = fit_concatenate,
    [OP_PAD] = fit_pad,
    [OP_RESHAPE] = fit_reshape,
    [OP_DYNAMIC_RESHAPE] = fit_dynamic_reshape,
    [OP_REDUCE] = fit_reduce,
    [OP_REDUCE_WINDOW] = fit_reduce_window,
    [OP_SELECT_AND_SCATTER] = fit_select_and_scatter,
    [OP_TOPK] = fit_topk,
    [OP_DOT] = fit_dot,
    [OP_CONVOLUTION] = fit_convolution,
    [OP_GATHER] = fit_gather,
    [OP_SCATTER] = fit_scatter,
};

bool step_is_dynamic(const Step *s)
{
    for (int k = 0; k < s->in->operand_count; k++) {
        const Shape *shape = s->in->operands[k]->shape;
        if (shape_is_array(shape) && s->operands[k]->count != shape->element_count)
            return true;
        if (shape->dynamic && !ints_equal(s->operands[k]->dims, shape->dims))
            return true;
    }
    return s->in->op == OP_SET_DIMENSION_SIZE || s->in->op == OP_DYNAMIC_RESHAPE;
}

static bool resize_operands(const Fit *f)
{
    Step *s = f->step;
    for (int k = 0; k < s->in->operand_count; k++) {
        Ints sizes = {f->sizes[k], present(f, k).count};
        if (ints_equal(sizes, present(f, k)))
            continue;
        if (!step_spend(s, ints_product(sizes), 1))
            return false;
        Tensor *resized = tensor_resize(s->operands[k], sizes);
        if (!resized)
            return eval_lacks_memory(s->eval, s->in);
        tensor_release(s->operands[k]);
        s->operands[k] = resized;
    }
    return true;
}

bool step_fit(Step *s, Ints *dims)
{
    const Instr *in = s->in;
    if (op_has(in->op, TRAIT_FORWARDS) || custom_call_is_marker(in))
        return true;
    const Shape *result = in->shape->elements.count ? in->shape->elements.at[0] : in->shape;
    Fit f = {s, NEW_ARRAY(&s->arena, int64_t *, in->operand_count),
             COPY_ARRAY(&s->arena, result->dims.at, result->rank), result->rank};
    for (int k = 0; k < in->operand_count; k++) {
        const Shape *shape = in->operands[k]->shape;
        Ints bounds = shape_is_array(shape) ? shape->dims : present(&f, k);
        f.sizes[k] = COPY_ARRAY(&s->arena, bounds.at, bounds.count);
    }
    FitRule *rule = op_has(in->op, TRAIT_ELEMENTWISE) ? fit_elementwise : fit_rules[in->op];
    if (rule)
        *dims = (Ints){f.result, f.rank};
    return (!rule || rule(&f, in)) && resize_operands(&f);
}

bool eval_get_dimension_size(Step *s)
{
    int64_t size = s->operands[0]->dims.at[attr_ints(s->in, ATTR_DIMENSIONS).at[0]];
    element_set_int(s->result->type, s->result->data, 0, size);
    return true;
}

/* Elements that a larger size brings in are zero. */
bool eval_set_dimension_size(Step *s)
{
    View to = view_of(s->result), from = view_of(s->operands[0]);
    int64_t axis = attr_ints(s->in, ATTR_DIMENSIONS).at[0];
    to.dims[axis] = from.dims[axis] = min64(to.dims[axis], from.dims[axis]);
    view_copy(&to, &from);
    return true;
}
