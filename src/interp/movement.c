/* The opcodes that move elements without looking at them. Most are a copy between two views. */
#include "interp/element.h"
#include "interp/eval.h"

static bool fill_from(Step *s, const View *from)
{
    View to = view_of(s->result);
    view_copy(&to, from);
    return true;
}

bool eval_iota(Step *s)
{
    Ints axis = INTS(attr_int(s->in, ATTR_IOTA_DIMENSION));
    Tensor *line = step_temporary(s, s->result->type, INTS(s->result->dims.at[axis.at[0]]));
    if (!line)
        return false;
    for (int64_t i = 0; i < line->count; i++)
        element_set_int(line->type, line->data, i, i);
    View from = view_of(line);
    view_broadcast(&from, s->result->dims, axis);
    return fill_from(s, &from);
}

/* Reads the bits of `from`, low ones first, as elements of the other type. */
static void repack(Tensor *to, const Tensor *from)
{
    int to_bits = type_bits(to->type), from_bits = type_bits(from->type);
    if (to_bits == from_bits || (to_bits >= 8 && from_bits >= 8)) {
        memcpy(to->data, from->data, tensor_bytes(to));
    } else {
        for (int64_t bit = 0; bit < to->count * to_bits; bit++) {
            int64_t source = bit % from_bits, target = bit % to_bits;
            int value = tensor_at(from, bit / from_bits)[source / 8] >> source % 8 & 1;
            tensor_at(to, bit / to_bits)[target / 8] |= (char)(value << target % 8);
        }
    }
    for (int64_t i = 0; to->type == TYPE_PRED && i < to->count; i++)
        to->data[i] = (char)(to->data[i] != 0);
}

static bool same_size(Step *s, const Tensor *to, const Tensor *from)
{
    if (type_is(from->type, CLASS_ANY) && type_is(to->type, CLASS_ANY) &&
        to->count * type_bits(to->type) == from->count * type_bits(from->type))
        return true;
    return step_error(s, "cannot read %s as %s: they are not arrays of one size",
                      shape_text(&s->arena, s->in->operands[0]->shape),
                      shape_text(&s->arena, s->in->shape));
}

bool eval_bitcast_convert(Step *s)
{
    if (!same_size(s, s->result, s->operands[0]))
        return false;
    repack(s->result, s->operands[0]);
    return true;
}

/* Lays the operand out in memory as its layout says, and reads that as the result's says. */
bool eval_bitcast(Step *s)
{
    Tensor *x = s->operands[0];
    if (!same_size(s, s->result, x))
        return false;
    View to = view_of(s->result);
    view_select(&to, shape_memory_order(&s->arena, s->in->shape));
    Tensor *stored =
        step_arrange(s, x, shape_memory_order(&s->arena, s->in->operands[0]->shape), x->type);
    Tensor *read = stored ? step_temporary(s, to.type, view_dims(&to)) : NULL;
    if (!read)
        return false;
    repack(read, stored);
    View from = view_of(read);
    view_copy(&to, &from);
    return true;
}

bool eval_broadcast(Step *s)
{
    View from = view_of(s->operands[0]);
    view_broadcast(&from, s->result->dims, attr_ints(s->in, ATTR_DIMENSIONS));
    return fill_from(s, &from);
}

bool eval_reshape(Step *s)
{
    View from = view_of_dense(s->operands[0]->type, s->result->dims, s->operands[0]->data);
    return fill_from(s, &from);
}

bool eval_transpose(Step *s)
{
    View from = view_of(s->operands[0]);
    view_select(&from, attr_ints(s->in, ATTR_DIMENSIONS));
    return fill_from(s, &from);
}

bool eval_reverse(Step *s)
{
    View from = view_of(s->operands[0]);
    Ints axes = attr_ints(s->in, ATTR_DIMENSIONS);
    FOR_EACH(axis, axes)
        view_slice(&from, *axis, from.dims[*axis] - 1, from.dims[*axis], -1);
    return fill_from(s, &from);
}

bool eval_slice(Step *s)
{
    View from = view_of(s->operands[0]);
    Slice slice = attr(s->in, ATTR_SLICE).slice;
    for (int axis = 0; axis < from.rank; axis++)
        view_slice(&from, axis, slice.at[axis].start, s->result->dims.at[axis],
                   slice.at[axis].stride);
    return fill_from(s, &from);
}

/* The block of `array` at `starts`, which are clamped so that all of it is inside. */
static View block_at(const Tensor *array, Tensor *const *starts, Ints sizes)
{
    View block = view_of(array);
    for (int axis = 0; axis < block.rank; axis++) {
        int64_t start = element_index(starts[axis]->type, starts[axis]->data, 0);
        start = min64(max64(start, 0), block.dims[axis] - sizes.at[axis]);
        view_slice(&block, axis, start, sizes.at[axis], 1);
    }
    return block;
}

bool eval_dynamic_slice(Step *s)
{
    View from = block_at(s->operands[0], s->operands + 1, s->result->dims);
    return fill_from(s, &from);
}

bool eval_dynamic_update_slice(Step *s)
{
    if (!step_spend(s, s->operands[1]->count, 1) ||
        !(s->result = step_writable(s, 0, s->in->shape->type)))
        return false;
    View update = view_of(s->operands[1]);
    View block = block_at(s->result, s->operands + 2, view_dims(&update));
    view_copy(&block, &update);
    return true;
}

bool eval_concatenate(Step *s)
{
    int64_t axis = attr_ints(s->in, ATTR_DIMENSIONS).at[0], start = 0;
    for (int i = 0; i < s->in->operand_count; i++) {
        View from = view_of(s->operands[i]), to = view_of(s->result);
        view_slice(&to, axis, start, from.dims[axis], 1);
        view_copy(&to, &from);
        start += from.dims[axis];
    }
    return true;
}

/* How many elements, `stride` apart, a negative edge padding cuts off. */
static int64_t elements_cut(int64_t edge, int64_t stride)
{
    return edge < 0 ? -((edge + 1) / stride) + 1 : 0;
}

/* Element i of an axis goes to low + i * (interior + 1), if the result has that index. */
bool eval_pad(Step *s)
{
    View value = view_of(s->operands[1]), from = view_of(s->operands[0]), to = view_of(s->result);
    view_broadcast(&value, s->result->dims, NO_INTS);
    view_copy(&to, &value);
    Padding padding = attr(s->in, ATTR_PADDING).padding;
    for (int axis = 0; axis < to.rank; axis++) {
        PadDim pad = padding.at[axis];
        int64_t stride = from.dims[axis] > 1 ? pad.interior + 1 : 1;
        int64_t first = elements_cut(pad.low, stride);
        int64_t count = from.dims[axis] - first - elements_cut(pad.high, stride);
        if (count <= 0)
            return true;
        view_slice(&from, axis, first, count, 1);
        view_slice(&to, axis, pad.low + first * stride, count, stride);
    }
    view_copy(&to, &from);
    return true;
}
