/* select-and-scatter in two steps: a reduce-window finds the position that each window selects,
 * and then the source values go there. */
#include "passes/expand/expand.h"

enum {
    NO_POSITION = -1, /* Padding, which is never selected. */
    MOST_LAYERS = 9,
};

/* On (value, position) pairs: keeps the first if `select` prefers it, or the second is padding. */
static Computation *build_chooser(Builder *b, const Instr *in, Type position_type)
{
    Builder inner = builder_inner(b, "choose");
    const Shape *value = shape_scalar(builder_shapes(b), in->operands[0]->shape->type);
    const Shape *position = shape_scalar(builder_shapes(b), position_type);
    Instr *x = build_parameter(&inner, value), *i = build_parameter(&inner, position);
    Instr *y = build_parameter(&inner, value), *j = build_parameter(&inner, position);
    Instr *keep = build_inlined(&inner, attr_computation(in, ATTR_SELECT), INSTRS(x, y));
    keep =
        build_binary(&inner, OP_AND, keep, build_compare_int(&inner, COMPARE_NE, i, NO_POSITION));
    keep = build_binary(&inner, OP_OR, keep, build_compare_int(&inner, COMPARE_EQ, j, NO_POSITION));
    Instr *pair = build_tuple(
        &inner, INSTRS(build_select(&inner, keep, x, y), build_select(&inner, keep, i, j)));
    return builder_finish_inner(b, &inner, pair);
}

/* How many windows can cover one place along an axis. */
static int64_t layers_along(WindowDim w)
{
    return (w.size - 1) / w.stride + 1;
}

/* The same over all axes, or 0 if a scatter would do better. */
static int64_t count_layers(Window window)
{
    int64_t layers = window.count < MAX_RANK;
    FOR_EACH(w, window) {
        if (w->stride / 2 > w->size || w->base_dilation != 1 || w->window_dilation != 1)
            return 0;
        layers *= min64(layers_along(*w), MOST_LAYERS + 1);
        if (layers > MOST_LAYERS)
            return 0;
    }
    return layers;
}

/* Gives each place of the operand the value of one of its windows, or else `filler`. Layer 0 has
 * the last window that starts at or before the place, and the others count back from there. */
static Instr *spread(Builder *b, const Instr *in, int64_t layer, Instr *x, Instr *filler)
{
    Window window = attr(in, ATTR_WINDOW).window;
    PadDim *pads = NEW_ARRAY(b->arena, PadDim, window.count);
    for (int64_t axis = window.count - 1; axis >= 0 && x; axis--) {
        WindowDim w = window.at[axis];
        int64_t covered = x->shape->dims.at[axis] * w.stride;
        int64_t low = layer % layers_along(w) * w.stride - w.pad_low;
        layer /= layers_along(w);
        x = build_repeated(b, x, axis, w.stride);
        pads[axis] = (PadDim){low, in->shape->dims.at[axis] - covered - low, 0};
    }
    return build_pad(b, x, filler, (Padding){pads, window.count});
}

/* Each place asks the few windows that cover it, in order, which fuses and vectorizes. */
static Instr *gather_from_windows(Builder *b, const Instr *in, Instr *positions, Instr *chosen)
{
    Instr *source = in->operands[1], *init = in->operands[2];
    Instr *none = build_scalar_int(b, chosen->shape->type, NO_POSITION);
    Instr *result = build_broadcast_scalar(b, init, in->shape);
    for (int64_t layer = count_layers(attr(in, ATTR_WINDOW).window) - 1; layer >= 0; layer--) {
        Instr *is_chosen =
            build_compare(b, COMPARE_EQ, spread(b, in, layer, chosen, none), positions);
        Instr *combined = build_map(b, attr_computation(in, ATTR_SCATTER),
                                    INSTRS(result, spread(b, in, layer, source, init)));
        result = build_select(b, is_chosen, combined, result);
    }
    return result;
}

static Instr *scatter_to_positions(Builder *b, const Instr *in, Instr *chosen)
{
    int64_t count = in->operands[1]->shape->element_count;
    Instr *start = build_broadcast(b, in->operands[2], INTS(in->shape->element_count), NO_INTS);
    Instr *flat =
        build(b, OP_SCATTER, NULL,
              INSTRS(start, build_reshape(b, chosen, INTS(count, 1)),
                     build_with_dims(b, in->operands[1], INTS(count))),
              ATTRS(WITH(UPDATE_WINDOW_DIMS, .ints = NO_INTS),
                    WITH(INSERTED_WINDOW_DIMS, .ints = INTS(0)),
                    WITH(SCATTER_INDEX_MAP, .ints = INTS(0)), WITH(INDEX_VECTOR_DIM, .number = 1),
                    WITH(TO_APPLY, .computation = attr_computation(in, ATTR_SCATTER))));
    return build_with_dims(b, flat, in->shape->dims);
}

static Instr *expand_select_and_scatter(Builder *b, Instr *in)
{
    if (in->op != OP_SELECT_AND_SCATTER || instr_is_dynamic(in))
        return NULL;
    Instr *x = in->operands[0];
    Window window = attr(in, ATTR_WINDOW).window;
    if (x->shape->element_count == 0 || in->operands[1]->shape->element_count == 0)
        return build_broadcast(b, in->operands[2], in->shape->dims, NO_INTS);
    Type type = index_type_for(x->shape->element_count);
    Instr *positions = build_positions(b, type, x->shape->dims);
    Instr *winners = build(b, OP_REDUCE_WINDOW, NULL,
                           INSTRS(x, positions, build_scalar(b, x->shape->type, 0),
                                  build_scalar_int(b, type, NO_POSITION)),
                           ATTRS(WITH(WINDOW, .window = window),
                                 WITH(TO_APPLY, .computation = build_chooser(b, in, type))));
    Instr *chosen = build_get_tuple_element(b, winners, 1);
    if (!chosen)
        return NULL;
    return count_layers(window) ? gather_from_windows(b, in, positions, chosen)
                                : scatter_to_positions(b, in, chosen);
}

bool pass_select_and_scatter_expander(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, expand_select_and_scatter);
}
