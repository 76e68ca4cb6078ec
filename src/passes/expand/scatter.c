/* A scatter of one window, which is how JAX writes x.at[1:-1].set(v), is a dynamic-update-slice.
 * That fuses, vectorizes and, with constant indices, simplifies further. */
#include "passes/expand/scatter.h"

Ints scatter_window(Arena *arena, const Instr *in)
{
    const Shape *x = in->operands[0]->shape, *updates = in->operands[in->operand_count - 1]->shape;
    Ints dropped = ints_concat(arena, attr_ints(in, ATTR_INSERTED_WINDOW_DIMS),
                               attr_ints(in, ATTR_INPUT_BATCHING_DIMS));
    const int64_t *next = attr_ints(in, ATTR_UPDATE_WINDOW_DIMS).at;
    int64_t *sizes = NEW_ARRAY(arena, int64_t, x->rank);
    for (int axis = 0; axis < x->rank; axis++)
        sizes[axis] = ints_contain(dropped, axis) ? 1 : updates->dims.at[*next++];
    return (Ints){sizes, x->rank};
}

/* Component `k` of every index vector, as s64. */
static Instr *build_component(Builder *b, const Instr *in, int64_t k)
{
    Instr *indices = in->operands[in->operand_count / 2];
    int64_t vector = attr_int(in, ATTR_INDEX_VECTOR_DIM);
    if (vector < indices->shape->rank)
        indices = build_reshape(b, build_slice_axis(b, indices, vector, k, k + 1),
                                ints_without(b->arena, indices->shape->dims, INTS(vector)));
    return build_as(b, indices, TYPE_S64);
}

Instr *build_windows_fit(Builder *b, const Instr *in)
{
    const Shape *updates = in->operands[in->operand_count - 1]->shape;
    Ints batch = ints_without(b->arena, updates->dims, attr_ints(in, ATTR_UPDATE_WINDOW_DIMS));
    Ints axes = attr_ints(in, ATTR_SCATTER_INDEX_MAP), window = scatter_window(b->arena, in);
    Instr *fits = build_splat(b, shape_array(updates->table, TYPE_PRED, batch), 1);
    for (int64_t k = 0; k < axes.count; k++) {
        Instr *start = build_component(b, in, k);
        int64_t last = in->operands[0]->shape->dims.at[axes.at[k]] - window.at[axes.at[k]];
        fits = build_binary(b, OP_AND, fits, build_compare_int(b, COMPARE_GE, start, 0));
        fits = build_binary(b, OP_AND, fits, build_compare_int(b, COMPARE_LE, start, last));
    }
    return fits;
}

static Instr *expand_one_window(Builder *b, Instr *in)
{
    if (in->op != OP_SCATTER || in->operand_count != 3 || instr_is_dynamic(in))
        return NULL;
    Instr *x = in->operands[0], *update = in->operands[2];
    Computation *combine = attr_computation(in, ATTR_TO_APPLY);
    Ints window = scatter_window(b->arena, in), axes = attr_ints(in, ATTR_SCATTER_INDEX_MAP);
    if (update->shape->element_count != ints_product(window) || update->shape->element_count == 0 ||
        x->shape->element_count == 0 || shape_is_tuple(combine->root->shape))
        return NULL;
    Instr **starts = NEW_ARRAY(b->arena, Instr *, window.count);
    for (int64_t axis = 0; axis < window.count; axis++) {
        int64_t k = ints_find(axes, axis);
        starts[axis] = k < 0 ? build_scalar_int(b, TYPE_S64, 0)
                             : build_with_dims(b, build_component(b, in, k), NO_INTS);
    }
    Instr *old = build_dynamic_slice(b, x, (Instrs){starts, window.count}, window);
    Instr *new = build_map(b, combine, INSTRS(old, build_with_dims(b, update, window)));
    Instr *fits = build_with_dims(b, build_windows_fit(b, in), NO_INTS);
    new = build_select(b, build_broadcast(b, fits, window, NO_INTS), new, old);
    return build_dynamic_update_slice(b, x, new, (Instrs){starts, window.count});
}

bool pass_scatter_expander(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, expand_one_window);
}
