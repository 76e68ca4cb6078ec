/* A cumulative sum is written as a reduce-window whose window is as long as the axis, which takes
 * quadratic time. This makes it a few with short windows: each combines RADIX results of the one
 * before, spaced as far apart as those reach. Like XLA, it takes the initial value to be neutral.
 */
#include "passes/expand/expand.h"

enum { RADIX = 4, SHORTEST = 17 };

/* Whether each window along the axis runs from its own index to one end. */
static bool is_cumulative(WindowDim w, int64_t length)
{
    bool is_dense = w.stride == 1 && w.base_dilation == 1 && w.window_dilation == 1 && !w.reversed;
    return is_dense && w.size >= length && min64(w.pad_low, w.pad_high) == 0 &&
           max64(w.pad_low, w.pad_high) == w.size - 1;
}

static bool is_trivial(WindowDim w)
{
    return w.size == 1 && is_cumulative(w, 1);
}

static Instr *build_step(Builder *b, const Instr *in, Instr *so_far, int axis, WindowDim along)
{
    int count = in->operand_count / 2, rank = in->operands[0]->shape->rank;
    Instr **operands = COPY_ARRAY(b->arena, in->operands, in->operand_count);
    for (int i = 0; so_far && i < count; i++)
        operands[i] = shape_is_tuple(in->shape) ? build_get_tuple_element(b, so_far, i) : so_far;
    WindowDim *window = NEW_ARRAY(b->arena, WindowDim, rank);
    for (int i = 0; i < rank; i++)
        window[i] = i == axis ? along : (WindowDim){1, 1, 0, 0, 1, 1, false};
    return build(b, OP_REDUCE_WINDOW, in->shape, (Instrs){operands, in->operand_count},
                 ATTRS(WITH(WINDOW, .window = {window, rank}),
                       WITH(TO_APPLY, .computation = attr_computation(in, ATTR_TO_APPLY))));
}

static Instr *expand_cumulative(Builder *b, Instr *in)
{
    if (in->op != OP_REDUCE_WINDOW || instr_is_dynamic(in))
        return NULL;
    Window window = attr(in, ATTR_WINDOW).window;
    Ints dims = in->operands[0]->shape->dims;
    int64_t longest = 0;
    for (int axis = 0; axis < window.count; axis++) {
        if (is_trivial(window.at[axis]))
            continue;
        if (!is_cumulative(window.at[axis], dims.at[axis]))
            return NULL;
        longest = max64(longest, dims.at[axis]);
    }
    if (longest < SHORTEST || longest > INT64_MAX / RADIX)
        return NULL;
    Instr *so_far = NULL;
    for (int axis = 0; axis < window.count; axis++) {
        WindowDim w = window.at[axis];
        for (int64_t reach = 1; !is_trivial(w) && reach < dims.at[axis]; reach *= RADIX) {
            int64_t taps = min64(RADIX, (dims.at[axis] - 1) / reach + 1), pad = (taps - 1) * reach;
            WindowDim step = {taps, 1, w.pad_low ? pad : 0, w.pad_low ? 0 : pad, 1, reach, false};
            so_far = build_step(b, in, so_far, axis, step);
        }
    }
    return so_far;
}

bool pass_reduce_window_rewriter(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, expand_cumulative);
}
