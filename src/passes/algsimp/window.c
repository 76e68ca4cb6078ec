/* reduce-window. */
#include "passes/algsimp/rule.h"

static Window window_of(const Instr *in)
{
    return attr(in, ATTR_WINDOW).window;
}

/* Whether it reduces one array, and padding with its initial value changes no result. */
static bool has_neutral_padding(const Instr *in)
{
    const Computation *reducer = attr_computation(in, ATTR_TO_APPLY);
    return reducer->root->shape->type == in->shape->type &&
           is_neutral(reducer_op(reducer), rhs(in));
}

static bool is_dense(const WindowDim *w)
{
    return w->pad_low == 0 && w->pad_high == 0 && w->base_dilation == 1;
}

/* What a pad has cropped must not come back as the window's own padding. */
bool window_absorb_padding(WindowDim *window, PadDim pad)
{
    if (pad.low == 0 && pad.high == 0 && pad.interior == 0)
        return true;
    if (pad.low < 0 || pad.high < 0 || window->base_dilation != 1)
        return false;
    return checked_add(pad.interior, 1, &window->base_dilation) &&
           checked_add(window->pad_low, pad.low, &window->pad_low) &&
           checked_add(window->pad_high, pad.high, &window->pad_high);
}

/* Whether pad's value, converted if `in` is a convert, is the initial value. */
static bool pads_with(const Instr *pad, const Instr *in, Instr *init)
{
    if (in == pad)
        return same_uniform_value(rhs(pad), init);
    const void *element = splat_element(rhs(pad));
    return element && has_class(pad, CLASS_FLOAT) && has_class(in, CLASS_FLOAT) &&
           is_value(init, element_real(pad->shape->type, element, 0));
}

/* reduce-window(pad(a, c), c) = reduce-window(a, c), also with a convert between them. */
static Instr *window_over_pad(Site *s)
{
    Instr *pad = is_sole(s->x, OP_CONVERT) ? lhs(s->x) : s->x;
    if (!is(pad, OP_PAD) || !has_neutral_padding(s->in) || !pads_with(pad, s->x, s->y) ||
        is_empty(lhs(pad)))
        return NULL;
    int rank = pad->shape->rank;
    WindowDim *window = COPY_ARRAY(s->b->arena, window_of(s->in).at, rank);
    for (int i = 0; i < rank; i++)
        if (!window_absorb_padding(&window[i], attr(pad, ATTR_PADDING).padding.at[i]))
            return NULL;
    Instr *a = build_convert(s->b, lhs(pad), s->x->shape->type);
    return build_with(s->b, s->in, s->in->shape, INSTRS(a, s->y),
                      ATTRS(WITH(WINDOW, .window = {window, rank})));
}

/* A window of one element pads, strides and applies the reducer once. */
static Instr *window_of_one(Site *s)
{
    Window window = window_of(s->in);
    PadDim pads[MAX_RANK];
    SliceDim strides[MAX_RANK];
    int count = s->in->operand_count / 2;
    for (int64_t i = 0; i < window.count; i++) {
        const WindowDim *w = &window.at[i];
        if (w->size != 1 || !(is_dense(w) || has_neutral_padding(s->in)))
            return NULL;
        pads[i] = (PadDim){w->pad_low, w->pad_high, w->base_dilation - 1};
    }
    Instr **elements = NEW_ARRAY(s->b->arena, Instr *, count);
    for (int k = 0; k < count; k++) {
        Instr *x = s->in->operands[k];
        if (window.count)
            x = build_pad(s->b, x, s->in->operands[count + k], (Padding){pads, window.count});
        for (int64_t i = 0; x && i < window.count; i++)
            strides[i] = (SliceDim){0, dim(x, i), window.at[i].stride};
        elements[k] = x ? build_slice(s->b, x, (Slice){strides, window.count}) : NULL;
    }
    return build_reduction_of_one(s, (Instrs){elements, count});
}

/* A window over no elements gives the initial value. */
static Instr *window_over_nothing(Site *s)
{
    if (!is_empty(s->x) || is_empty(s->in) || !has_neutral_padding(s->in))
        return NULL;
    return build_broadcast_scalar(s->b, s->y, s->in->shape);
}

/* Over a splat, the result varies only along the axes that are padded: compute those now. */
static Instr *window_over_splat(Site *s)
{
    enum { MOST_STORED = 1024 };
    if (s->in->operand_count != 2 || !splat_element(s->x) || !uniform_value(s->x) ||
        !splat_element(s->y) || !shape_is_array(s->in->shape) || is_empty(s->in))
        return NULL;
    int rank = s->x->shape->rank;
    WindowDim *window = COPY_ARRAY(s->b->arena, window_of(s->in).at, rank);
    int64_t *dims = COPY_ARRAY(s->b->arena, s->x->shape->dims.at, rank);
    IntVec varying = {0};
    for (int i = 0; i < rank; i++) {
        if (is_dense(&window[i])) {
            dims[i] = window[i].size;
            window[i].window_dilation = 1;
        } else {
            VEC_PUSH(s->b->arena, &varying, i);
        }
    }
    Instr *input = build_broadcast(s->b, uniform_value(s->x), (Ints){dims, rank}, NO_INTS);
    Attrs attrs = ATTRS(WITH(WINDOW, .window = {window, rank}),
                        WITH(TO_APPLY, .computation = attr_computation(s->in, ATTR_TO_APPLY)));
    Instr *part = build(s->b, OP_REDUCE_WINDOW, NULL, INSTRS(input, s->y), attrs);
    if (!part || part->shape->element_count > MOST_STORED || !(part = build_folded(s, part)))
        return NULL;
    Ints sizes = ints_select(s->b->arena, s->in->shape->dims, ints_of(varying));
    part = build_folded(s, build_reshape(s->b, part, sizes));
    return part ? build_broadcast(s->b, part, s->in->shape->dims, ints_of(varying)) : NULL;
}

/* The one axis along which the window takes everything up to an element, or from it on; or -1. */
static int64_t running_axis(const Instr *in)
{
    int64_t axis = -1;
    for (int i = 0; i < in->shape->rank; i++) {
        WindowDim w = window_of(in).at[i];
        int64_t rest = dim(lhs(in), i) - 1;
        bool runs = w.size == rest + 1 && w.window_dilation == 1 && w.base_dilation == 1 &&
                    min64(w.pad_low, w.pad_high) == 0 && max64(w.pad_low, w.pad_high) == rest;
        if (w.stride == 1 && w.size == 1 && is_dense(&w))
            continue;
        if (w.stride != 1 || !runs || axis >= 0)
            return -1;
        axis = i;
    }
    return axis;
}

/* The running sums of broadcast(c) are (iota + 1) * c, or backwards (n - iota) * c. */
static Instr *running_sum_of_uniform(Site *s)
{
    int64_t axis = uniform_value(s->x) && is_value(s->y, 0) ? running_axis(s->in) : -1;
    if (axis < 0 || reducer_op(attr_computation(s->in, ATTR_TO_APPLY)) != OP_ADD ||
        (has_class(s->in, CLASS_FLOAT) && s->in->shape->type != TYPE_BF16 &&
         type_bits(s->in->shape->type) < 32))
        return NULL;
    int64_t length = dim(s->in, axis);
    const Shape *counts =
        shape_with_type(s->in->shape->plain, length > INT32_MAX ? TYPE_S64 : TYPE_S32);
    Instr *position = build_iota(s->b, counts, axis);
    Instr *terms =
        window_of(s->in).at[axis].pad_low
            ? build_binary(s->b, OP_ADD, position, build_splat_int(s->b, counts, 1))
            : build_binary(s->b, OP_SUBTRACT, build_splat_int(s->b, counts, length), position);
    return build_binary(s->b, OP_MULTIPLY, build_convert(s->b, terms, s->in->shape->type), s->x);
}

/* Where a window covers whole axes, as the last of a running sum does, it is a reduction. */
static Instr *slice_of_window(Site *s)
{
    if (!is_sole(s->x, OP_REDUCE_WINDOW) || !has_neutral_padding(s->x) || is_empty(s->in))
        return NULL;
    IntVec axes = {0};
    for (int i = 0; i < s->in->shape->rank; i++) {
        WindowDim w = window_of(s->x).at[i];
        if (w.size == 1 && w.stride == 1 && is_dense(&w) && dim(s->in, i) == dim(s->x, i))
            continue;
        int64_t first = attr(s->in, ATTR_SLICE).slice.at[i].start * w.stride - w.pad_low;
        if (dim(s->in, i) != 1 || w.base_dilation != 1 || w.window_dilation != 1 || first > 0 ||
            first + w.size < dim(lhs(s->x), i))
            return NULL;
        VEC_PUSH(s->b->arena, &axes, i);
    }
    Instr *whole = build_reduce(s->b, lhs(s->x), rhs(s->x), ints_of(axes),
                                attr_computation(s->x, ATTR_TO_APPLY));
    return build_reshape(s->b, whole, s->in->shape->dims);
}

const Rule window_rules[] = {
    RULE(REDUCE_WINDOW, window_over_nothing),
    RULE(REDUCE_WINDOW, window_of_one),
    RULE(REDUCE_WINDOW, window_over_pad),
    MIXED_RULE(REDUCE_WINDOW, running_sum_of_uniform, CLASS_INTEGER, CLASS_FLOAT),
    RULE(REDUCE_WINDOW, window_over_splat),
    RULE(SLICE, slice_of_window),
    {0},
};
