/* A cumulative sum is written as a reduce-window whose window is as long as the axis, which takes
 * quadratic time. This makes it a few with short windows: each combines RADIX results of the one
 * before, spaced as far apart as those reach. That regroups the terms, and keeps their order. The
 * initial value joins at the end. */
#include "passes/expand/reduction.h"

enum { RADIX = 4 };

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

static Window window_along(Arena *arena, int64_t rank, int64_t axis, WindowDim along)
{
    WindowDim *window = NEW_ARRAY(arena, WindowDim, rank);
    for (int64_t i = 0; i < rank; i++)
        window[i] = i == axis ? along : (WindowDim){1, 1, 0, 0, 1, 1, false};
    return (Window){window, rank};
}

typedef VEC(Window) Windows;

/* Each is along one axis. The last axis comes first, as in row-major order. */
static Windows short_windows(Arena *arena, const Instr *in)
{
    Ints dims = in->operands[0]->shape->dims;
    Windows windows = {0};
    for (int64_t axis = dims.count - 1; axis >= 0; axis--) {
        WindowDim w = attr(in, ATTR_WINDOW).window.at[axis];
        for (int64_t reach = 1; !is_trivial(w) && reach < dims.at[axis]; reach *= RADIX) {
            int64_t taps = min64(RADIX, (dims.at[axis] - 1) / reach + 1), pad = (taps - 1) * reach;
            WindowDim step = {taps, 1, w.pad_low ? pad : 0, w.pad_low ? 0 : pad, 1, reach, false};
            VEC_PUSH(arena, &windows, window_along(arena, dims.count, axis, step));
        }
    }
    return windows;
}

static Instr *build_step(Builder *b, Instrs operands, Window window, Computation *reducer)
{
    return build(b, OP_REDUCE_WINDOW, NULL, operands,
                 ATTRS(WITH(WINDOW, .window = window), WITH(TO_APPLY, .computation = reducer)));
}

static Instr *accumulate_terms(Builder *b, const Instr *in, Terms terms)
{
    Windows windows = short_windows(b->arena, in);
    FOR_EACH(window, windows)
        terms.array = build_step(b, INSTRS(terms.array, terms.neutral), *window, terms.reducer);
    return terms.array;
}

/* No neutral value is known, so each step starts from a value that is marked as absent. A last
 * window, of one element, puts the initial value in front. */
static Instr *accumulate_in_order(Builder *b, const Instr *in)
{
    int count = in->operand_count / 2;
    const Shape *x = in->operands[0]->shape;
    Computation *optional = build_optional_reducer(b, attr_computation(in, ATTR_TO_APPLY));
    Instr **so_far = COPY_ARRAY(b->arena, in->operands, in->operand_count);
    Instrs operands = {so_far, in->operand_count};
    Instr *present = build_splat(b, shape_with_type(x, TYPE_PRED), 1);
    Instr *absent = build_scalar(b, TYPE_PRED, 0);
    Windows windows = short_windows(b->arena, in);
    FOR_EACH(window, windows) {
        Instr *step = build_step(b, optional_operands(b->arena, operands, present, absent), *window,
                                 optional);
        for (int i = 0; i < count; i++)
            so_far[i] = build_get_tuple_element(b, step, i);
    }
    Window single = window_along(b->arena, x->rank, -1, (WindowDim){0});
    return build_with(b, in, in->shape, operands, ATTRS(WITH(WINDOW, .window = single)));
}

static Instr *expand_cumulative(PassContext *cx, Builder *b, Instr *in)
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
    if (longest <= max64(pass_option(cx, "base-length"), 1) || longest > INT64_MAX / RADIX)
        return NULL;
    return reducer_is_plain(attr_computation(in, ATTR_TO_APPLY))
               ? build_in_stages(b, in, accumulate_terms)
               : accumulate_in_order(b, in);
}

bool pass_reduce_window_rewriter(PassContext *cx, Computation *c)
{
    return expand_each_in_context(cx, c, expand_cumulative);
}
