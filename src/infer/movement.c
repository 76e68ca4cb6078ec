/* Shape rules of the operations that move elements without computing on them. */
#include "infer/rules.h"

const Shape *infer_bitcast(Infer *cx, const Instr *in)
{
    const Shape *s = expect_declared(cx), *x = operand_shape(in, 0);
    if (!s || !cx->must_run || shape_same(s, x))
        return s;
    if (!expect_array(cx, 0, CLASS_ANY) || !expect_declared_array(cx, CLASS_ANY))
        return NULL;
    if (shape_bytes(s) != shape_bytes(x))
        return infer_error(cx, "%s takes %" PRId64 " bytes, but the operand, %s, takes %" PRId64,
                           show(cx, s), shape_bytes(s), show(cx, x), shape_bytes(x));
    return s;
}

/* To a narrower type each element becomes a new last axis; to a wider one that axis is merged. */
const Shape *infer_bitcast_convert(Infer *cx, UNUSED const Instr *in)
{
    const Shape *x = expect_array(cx, 0, CLASS_ANY);
    const Shape *declared = x ? expect_declared_array(cx, CLASS_ANY) : NULL;
    if (!declared)
        return NULL;
    Type type = declared->type;
    int from = type_bits(x->type), to = type_bits(type);
    if (type_is(x->type, CLASS_COMPLEX) != type_is(type, CLASS_COMPLEX) ||
        (from > to ? from % to : to % from))
        return infer_error(cx, "the bits of %s cannot be read as %s", type_name(x->type),
                           type_name(type));
    if (from == to)
        return result_retyped(cx, x, type);
    if (from < to && (x->rank == 0 || !sizes_agree(x->dims.at[x->rank - 1], to / from)))
        return operand_error(cx, 0, "the last axis of %s must have size %d to make one %s",
                             show(cx, x), to / from, type_name(type));
    Dims dims = {0};
    dims_add_others(&dims, x, from < to ? (uint64_t)1 << (x->rank - 1) : 0);
    if (from > to)
        dims_add(&dims, from / to, false);
    return result_array(cx, type, &dims);
}

const Shape *infer_copy(UNUSED Infer *cx, const Instr *in)
{
    return operand_shape(in, 0);
}

const Shape *infer_broadcast(Infer *cx, const Instr *in)
{
    const Shape *x = expect_array(cx, 0, CLASS_ANY);
    const Shape *s = x ? expect_declared_array(cx, CLASS_ANY) : NULL;
    if (!s || !expect_one_per_axis(cx, ATTR_DIMENSIONS, x) || !expect_axes(cx, ATTR_DIMENSIONS, s))
        return NULL;
    Ints axes = attr_ints(in, ATTR_DIMENSIONS);
    for (int i = 0; i < x->rank; i++)
        if (!sizes_agree(x->dims.at[i], s->dims.at[axes.at[i]]))
            return attr_error(cx, ATTR_DIMENSIONS,
                              "axis %d of %s becomes axis %" PRId64 " of %s, whose size differs", i,
                              show(cx, x), axes.at[i], show(cx, s));
    return result_retyped(cx, s, x->type);
}

const Shape *infer_reshape(Infer *cx, const Instr *in)
{
    const Shape *x = expect_array(cx, 0, CLASS_ANY);
    const Shape *s = x ? expect_declared_array(cx, CLASS_ANY) : NULL;
    int64_t axis;
    if (!s || (attr_present(in, ATTR_INFERRED_DIMENSION) &&
               !expect_axis(cx, ATTR_INFERRED_DIMENSION, s, &axis)))
        return NULL;
    if (x->element_count != s->element_count && x->element_count >= 0 && s->element_count >= 0)
        return infer_error(cx, "%s has %" PRId64 " elements, but the operand, %s, has %" PRId64,
                           show(cx, s), s->element_count, show(cx, x), x->element_count);
    return result_retyped(cx, s, x->type);
}

/* Result axis i is operand axis dimensions[i]. The derived layout leaves the elements in place. */
const Shape *infer_transpose(Infer *cx, const Instr *in)
{
    const Shape *x = expect_array(cx, 0, CLASS_ANY);
    Ints permutation = attr_ints(in, ATTR_DIMENSIONS);
    if (!x)
        return NULL;
    if (!ints_is_permutation(permutation, x->rank))
        return attr_error(cx, ATTR_DIMENSIONS, "dimensions must name each axis of %s once",
                          show(cx, x));
    Dims dims = {0};
    FOR_EACH(axis, permutation)
        dims_add_axis(&dims, x, *axis);
    const Shape *s = result_array(cx, x->type, &dims);
    if (!s || in->shape)
        return s;
    Ints order =
        ints_select(&cx->arena, ints_inverse(&cx->arena, permutation), x->layout.minor_to_major);
    return shape_with_layout(s, (Layout){order, NULL});
}

const Shape *infer_reverse(Infer *cx, UNUSED const Instr *in)
{
    const Shape *x = expect_array(cx, 0, CLASS_ANY);
    return x && expect_axes(cx, ATTR_DIMENSIONS, x) ? x : NULL;
}

static bool fits(int64_t size, int64_t within)
{
    return size >= 0 && (size <= within || within == DIM_UNBOUNDED);
}

const Shape *infer_slice(Infer *cx, const Instr *in)
{
    const Shape *x = expect_array(cx, 0, CLASS_ANY);
    if (!x || !expect_one_per_axis(cx, ATTR_SLICE, x))
        return NULL;
    Slice slice = attr(in, ATTR_SLICE).slice;
    Dims dims = {0};
    for (int i = 0; i < x->rank; i++) {
        SliceDim d = slice.at[i];
        if (d.start < 0 || d.start > d.limit || !fits(d.limit, x->dims.at[i]))
            return attr_error(cx, ATTR_SLICE,
                              "[%" PRId64 ":%" PRId64 "] is not a range within axis %d of %s",
                              d.start, d.limit, i, show(cx, x));
        if (d.stride < 1)
            return attr_error(cx, ATTR_SLICE, "the stride of axis %d must be positive", i);
        int64_t size = d.limit == d.start ? 0 : (d.limit - d.start - 1) / d.stride + 1;
        dims_add(&dims, size, shape_is_dynamic_dim(x, i) && size != 1 && x->dims.at[i] >= 0);
    }
    return result_array(cx, x->type, &dims);
}

/* The operands from `first` on are a scalar for each axis, or in the older form one vector. */
static bool expect_start_indices(Infer *cx, int first, const Shape *x)
{
    int count = cx->in->operand_count - first;
    const Shape *index = count ? expect_array(cx, first, CLASS_INTEGER) : NULL;
    if (count && !index)
        return false;
    if (count == 1 && index->rank == 1)
        return expect_operand(cx, first, shape_with_dims(index, INTS(x->rank)));
    if (count != x->rank)
        return infer_error(cx, "it needs a start index for each axis of %s: %d, not %d",
                           show(cx, x), x->rank, count);
    for (int i = first; i < first + count; i++)
        if (!expect_scalar(cx, i, CLASS_INTEGER) || !expect_same_type(cx, i, first))
            return false;
    return true;
}

const Shape *infer_dynamic_slice(Infer *cx, const Instr *in)
{
    const Shape *x = expect_operands(cx, 1) ? expect_array(cx, 0, CLASS_ANY) : NULL;
    if (!x || !expect_start_indices(cx, 1, x) ||
        !expect_one_per_axis(cx, ATTR_DYNAMIC_SLICE_SIZES, x))
        return NULL;
    Ints sizes = attr_ints(in, ATTR_DYNAMIC_SLICE_SIZES);
    Dims dims = {0};
    for (int i = 0; i < x->rank; i++) {
        if (!fits(sizes.at[i], x->dims.at[i]))
            return attr_error(cx, ATTR_DYNAMIC_SLICE_SIZES,
                              "a slice of size %" PRId64 " does not fit in axis %d of %s",
                              sizes.at[i], i, show(cx, x));
        dims_add(&dims, sizes.at[i], shape_is_dynamic_dim(x, i) && sizes.at[i] == x->dims.at[i]);
    }
    return result_array(cx, x->type, &dims);
}

const Shape *infer_dynamic_update_slice(Infer *cx, const Instr *in)
{
    if (!expect_operands(cx, 2))
        return NULL;
    const Shape *target = operand_shape(in, 0);
    const Shape *x =
        target->type == TYPE_BUFFER ? target->elements.at[0] : expect_array(cx, 0, CLASS_ANY);
    const Shape *update = x ? expect_array(cx, 1, CLASS_ANY) : NULL;
    if (!update || !expect_start_indices(cx, 2, x))
        return NULL;
    bool ok = update->rank == x->rank && types_agree_loosely(update->type, x->type);
    for (int i = 0; ok && i < x->rank; i++)
        ok = update->dims.at[i] == DIM_UNBOUNDED || fits(update->dims.at[i], x->dims.at[i]);
    return ok ? target
              : operand_error(cx, 1, "the update, %s, does not fit in %s", show(cx, update),
                              show(cx, x));
}

const Shape *infer_concatenate(Infer *cx, const Instr *in)
{
    const Shape *first = expect_operands(cx, 1) ? expect_array(cx, 0, CLASS_ANY) : NULL;
    int64_t axis;
    if (!first || !expect_axis(cx, ATTR_DIMENSIONS, first, &axis))
        return NULL;
    Dims dims = dims_of(first);
    Type type = first->type;
    for (int i = 1; i < in->operand_count; i++) {
        const Shape *s = operand_shape(in, i);
        if (!expect_same_type(cx, i, 0))
            return NULL;
        bool ok = s->rank == first->rank;
        for (int d = 0; ok && d < s->rank; d++)
            ok = d == axis || sizes_agree(s->dims.at[d], first->dims.at[d]);
        if (!ok)
            return operand_error(
                cx, i, "operand %d is %s, but may differ from operand 0, %s, only in axis %" PRId64,
                i, show(cx, s), show(cx, first), axis);
        if (dims.at[axis] == DIM_UNBOUNDED || s->dims.at[axis] == DIM_UNBOUNDED)
            dims.at[axis] = DIM_UNBOUNDED;
        else if (!checked_add(dims.at[axis], s->dims.at[axis], &dims.at[axis]))
            return infer_error(cx, "the size of axis %" PRId64 " overflows 64 bits", axis);
        dims.dynamic |= s->dynamic;
        type = type_promote(type, s->type);
    }
    return result_array(cx, type, &dims);
}

/* The sum is taken in both orders, since either end may be cropped first. */
static bool pad_size(int64_t size, const PadDim *pad, int64_t *padded)
{
    int64_t inner, with_low, with_high;
    return pad->low != INT64_MIN && pad->high != INT64_MIN && pad->interior != INT64_MAX &&
           checked_multiply(max64(size - 1, 0), pad->interior, &inner) &&
           checked_add(inner, size, &inner) && checked_add(inner, pad->low, &with_low) &&
           checked_add(inner, pad->high, &with_high) && checked_add(with_low, pad->high, padded);
}

int64_t padded_size(int64_t size, const PadDim *pad)
{
    int64_t padded;
    return pad_size(size, pad, &padded) ? padded : -1;
}

int64_t window_output_size(int64_t size, const WindowDim *window)
{
    PadDim base = {window->pad_low, window->pad_high, window->base_dilation - 1};
    int64_t extent = padded_size(window->size, &(PadDim){.interior = window->window_dilation - 1});
    int64_t padded;
    if (extent < 0 || !pad_size(size, &base, &padded))
        return -1;
    return padded < extent ? 0 : (padded - extent) / window->stride + 1;
}

const Shape *infer_pad(Infer *cx, const Instr *in)
{
    const Shape *x = expect_array(cx, 0, CLASS_ANY);
    const Shape *value = x ? expect_scalar(cx, 1, CLASS_ANY) : NULL;
    if (!value || !expect_same_type(cx, 1, 0) || !expect_one_per_axis(cx, ATTR_PADDING, x))
        return NULL;
    Padding padding = attr(in, ATTR_PADDING).padding;
    Dims dims = dims_of(x);
    for (int i = 0; i < x->rank; i++) {
        if (padding.at[i].interior < 0)
            return attr_error(cx, ATTR_PADDING, "the interior padding of axis %d is negative", i);
        if (dims.at[i] == DIM_UNBOUNDED)
            continue;
        if (!pad_size(dims.at[i], &padding.at[i], &dims.at[i]))
            return attr_error(cx, ATTR_PADDING, "the size of axis %d overflows 64 bits", i);
        if (dims.at[i] < 0)
            return attr_error(cx, ATTR_PADDING, "axis %d of %s is cropped to size %" PRId64, i,
                              show(cx, x), dims.at[i]);
    }
    return result_array(cx, type_promote(x->type, value->type), &dims);
}

const Shape *infer_dynamic_reshape(Infer *cx, const Instr *in)
{
    const Shape *s = expect_operands(cx, 1) ? infer_reshape(cx, in) : NULL;
    if (s && in->operand_count != s->rank + 1)
        return infer_error(cx, "it needs a size for each axis of %s: %d, not %d", show(cx, s),
                           s->rank, in->operand_count - 1);
    for (int i = 1; s && i < in->operand_count; i++)
        if (!expect_operand(cx, i, result_scalar(cx, TYPE_S32)))
            return NULL;
    return s;
}

const Shape *infer_get_dimension_size(Infer *cx, UNUSED const Instr *in)
{
    const Shape *x = expect_array(cx, 0, CLASS_ANY);
    int64_t axis;
    if (!x || !expect_axis(cx, ATTR_DIMENSIONS, x, &axis))
        return NULL;
    if (x->dims.at[axis] > INT32_MAX)
        return operand_error(cx, 0, "the size of axis %" PRId64 " of %s does not fit in an s32",
                             axis, show(cx, x));
    return result_scalar(cx, TYPE_S32);
}

const Shape *infer_set_dimension_size(Infer *cx, const Instr *in)
{
    const Shape *size = infer_get_dimension_size(cx, in), *x = operand_shape(in, 0);
    if (!size || !expect_operand(cx, 1, size))
        return NULL;
    return shape_with_dynamic(x, x->dynamic | axes_mask(attr_ints(in, ATTR_DIMENSIONS)));
}
