/* select-and-scatter in two steps: a reduce-window finds the position that each window selects,
 * and then the source values go there. */
#include "passes/expand/expand.h"

enum { NO_POSITION = -1 }; /* Padding, which is never selected. */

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

static bool windows_are_disjoint(Window window)
{
    FOR_EACH(dim, window)
        if (dim->size > dim->stride || dim->stride > 2 * dim->size || dim->base_dilation != 1 ||
            dim->window_dilation != 1)
            return false;
    return true;
}

/* Gives each place of the operand the value of the window that it falls in, or else `filler`. */
static Instr *spread(Builder *b, Instr *x, Instr *filler, Window window, Ints dims)
{
    PadDim *pads = NEW_ARRAY(b->arena, PadDim, dims.count);
    bool is_padded = false;
    for (int64_t axis = 0; axis < dims.count && x; axis++) {
        WindowDim w = window.at[axis];
        int64_t covered = x->shape->dims.at[axis] * w.stride;
        x = build_repeated(b, x, axis, w.stride);
        pads[axis] = (PadDim){-w.pad_low, dims.at[axis] - covered + w.pad_low, 0};
        is_padded |= pads[axis].low || pads[axis].high;
    }
    return is_padded ? build_pad(b, x, filler, (Padding){pads, dims.count}) : x;
}

/* Each place gets at most one value, so it can look that up, which fuses and vectorizes. */
static Instr *gather_from_windows(Builder *b, const Instr *in, Instr *positions, Instr *chosen)
{
    Window window = attr(in, ATTR_WINDOW).window;
    Ints dims = in->shape->dims;
    Instr *source = in->operands[1], *init = in->operands[2];
    Instr *start = build_broadcast_scalar(b, init, source->shape);
    Instr *combined =
        build(b, OP_MAP, NULL, INSTRS(start, source),
              ATTRS(WITH(DIMENSIONS, .ints = ints_range(b->arena, 0, dims.count)),
                    WITH(TO_APPLY, .computation = attr_computation(in, ATTR_SCATTER))));
    Instr *none = build_scalar_int(b, chosen->shape->type, NO_POSITION);
    Instr *is_chosen =
        build_compare(b, COMPARE_EQ, spread(b, chosen, none, window, dims), positions);
    return build_select(b, is_chosen, spread(b, combined, init, window, dims),
                        build_broadcast_scalar(b, init, in->shape));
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
    return windows_are_disjoint(window) && x->shape->rank < MAX_RANK
               ? gather_from_windows(b, in, positions, chosen)
               : scatter_to_positions(b, in, chosen);
}

bool pass_select_and_scatter_expander(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, expand_select_and_scatter);
}
