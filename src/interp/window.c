/* Sliding windows: reduce-window and select-and-scatter, and the geometry that convolution shares.
 */
#include "interp/eval.h"

/* Where tap `k` of the window for output index `i` is, on an axis that is dilated but not padded.
 */
static int64_t tap_offset(const WindowDim *w, int64_t i, int64_t k)
{
    return i * w->stride + k * w->window_dilation - w->pad_low;
}

int64_t window_position(Window window, const int64_t *output, const int64_t *tap, Ints dims)
{
    int64_t position = 0;
    for (int64_t axis = 0; axis < window.count; axis++) {
        const WindowDim *w = &window.at[axis];
        int64_t at = tap_offset(w, output[axis], tap[axis]);
        if (w->base_dilation != 1)
            at = at % w->base_dilation ? -1 : at / w->base_dilation;
        if (at < 0 || at >= dims.at[axis])
            return -1;
        position = position * dims.at[axis] + at;
    }
    return position;
}

/* The part of one window that is not padding, however much of that there is. */
typedef struct {
    int64_t first[MAX_RANK], counts[MAX_RANK];
} Taps;

static Ints clip_window(Taps *taps, Window window, const Coordinates *output, Ints dims)
{
    for (int64_t axis = 0; axis < window.count; axis++) {
        const WindowDim *w = &window.at[axis];
        int64_t start = tap_offset(w, output->at[axis], 0),
                last = (dims.at[axis] - 1) * w->base_dilation;
        int64_t end = start > last ? 0 : min64(w->size, (last - start) / w->window_dilation + 1);
        taps->first[axis] = start < 0 ? (-start - 1) / w->window_dilation + 1 : 0;
        taps->counts[axis] = max64(end - taps->first[axis], 0);
    }
    return (Ints){taps->counts, window.count};
}

static int64_t tap_position(const Taps *taps, Window window, const Coordinates *output,
                            const Coordinates *tap, Ints dims)
{
    int64_t at[MAX_RANK];
    for (int64_t axis = 0; axis < window.count; axis++)
        at[axis] = taps->first[axis] + tap->at[axis];
    return window_position(window, output->at, at, dims);
}

/* The axis along which each window is the whole line up to its own index, as in a cumulative sum;
 * or -1. */
static int64_t cumulative_axis(Window window, Ints dims)
{
    int64_t found = -1;
    for (int64_t axis = 0; axis < window.count; axis++) {
        WindowDim w = window.at[axis];
        if (w.stride != 1 || w.base_dilation != 1 || w.window_dilation != 1 || w.pad_high != 0 ||
            w.pad_low != w.size - 1 || (w.size > 1 && (found >= 0 || w.size < dims.at[axis])))
            return -1;
        found = w.size > 1 ? axis : found;
    }
    return found;
}

/* Each such window goes on from the one before, so a line takes linear time. */
static bool accumulate_lines(Step *s, Reducer *f, int64_t axis)
{
    View lines = view_of(s->operands[0]);
    int64_t length = lines.dims[axis];
    view_slice(&lines, axis, 0, 1, 1);
    FOR_EACH_INDEX(line, view_dims(&lines))
    {
        reducer_load(f, s->operands + f->count, 0);
        for (int64_t i = 0, at = view_position(&lines, line.at); i < length;
             i++, at += lines.strides[axis]) {
            if (!reducer_add(s, f, s->operands, at))
                return false;
            reducer_store(s, f, at);
        }
    }
    return true;
}

/* Padding and holes take no part, so the initial value counts once. */
bool eval_reduce_window(Step *s)
{
    int count = s->in->operand_count / 2;
    Window window = attr(s->in, ATTR_WINDOW).window;
    Taps taps;
    Reducer f = reducer_begin(s, ATTR_TO_APPLY, count);
    int64_t axis = cumulative_axis(window, s->operands[0]->dims);
    if (axis >= 0 && s->operands[0]->count > 0)
        return accumulate_lines(s, &f, axis);
    FOR_EACH_INDEX(i, step_output(s, 0)->dims)
    {
        Ints counts = clip_window(&taps, window, &i, s->operands[0]->dims);
        if (!step_spend(s, ints_product(counts), 1))
            return false;
        reducer_load(&f, s->operands + count, 0);
        FOR_EACH_INDEX(tap, counts)
        {
            int64_t source = tap_position(&taps, window, &i, &tap, s->operands[0]->dims);
            if (source >= 0 && !reducer_add(s, &f, s->operands, source))
                return false;
        }
        reducer_store(s, &f, i.position);
    }
    return true;
}

/* In each window, `select` keeps the element chosen so far or else takes the next. The window's
 * element of the source is then combined into the result at that place. */
bool eval_select_and_scatter(Step *s)
{
    Tensor *x = s->operands[0], *source = s->operands[1];
    Window window = attr(s->in, ATTR_WINDOW).window;
    Taps taps;
    View init = view_of(s->operands[2]), result = view_of(s->result);
    view_broadcast(&init, s->result->dims, NO_INTS);
    view_copy(&result, &init);
    Applier *select = applier_of(s, attr_computation(s->in, ATTR_SELECT));
    Tensor *left = applier_argument(s, select, 0, x), *right = applier_argument(s, select, 1, x);
    if (!left || !right)
        return false;
    Reducer scatter = reducer_begin(s, ATTR_SCATTER, 1);
    FOR_EACH_INDEX(i, source->dims)
    {
        int64_t chosen = -1;
        Ints counts = clip_window(&taps, window, &i, x->dims);
        if (!step_spend(s, ints_product(counts), 1))
            return false;
        FOR_EACH_INDEX(tap, counts)
        {
            int64_t next = tap_position(&taps, window, &i, &tap, x->dims);
            char keep = next < 0 ? 1 : 0;
            if (next >= 0 && chosen >= 0 &&
                !applier_call(s, select,
                              (char *[]){tensor_at(left, chosen), tensor_at(right, next)},
                              (char *[]){&keep}))
                return false;
            chosen = keep ? chosen : next;
        }
        if (chosen >= 0 && !reducer_into(s, &scatter, chosen, &source, i.position))
            return false;
    }
    return true;
}
