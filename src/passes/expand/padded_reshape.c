/* Reshaping an array whose padding lies between its elements. */
#include "passes/expand/padded.h"

static Instr *product_of_sizes(Builder *b, Padded x, int64_t begin, int64_t end)
{
    Instr *product = build_scalar_int(b, TYPE_S32, 1);
    for (int64_t axis = begin; axis < end; axis++)
        product = build_binary(b, OP_MULTIPLY, product, padded_extent(b, x, axis));
    return product;
}

/* Cuts both shapes wherever they have counted equally many elements and the result has a dynamic
 * axis on each side. The one dynamic axis of each piece gets the elements that the others leave. */
bool padded_reshaped_sizes(Builder *b, Padded x, const Shape *to, Instr **sizes)
{
    int64_t i = 0, seen = 1, made = 1;
    for (int o = 0; o < to->rank && to->dynamic >> o;) {
        int64_t first = i, fixed = 1, axis = -1;
        for (; o < to->rank && (axis < 0 || seen != made || !(to->dynamic >> o)); o++) {
            if (shape_is_dynamic_dim(to, o) && axis >= 0)
                return false;
            axis = shape_is_dynamic_dim(to, o) ? o : axis;
            fixed *= axis == o ? 1 : to->dims.at[o];
            made *= to->dims.at[o];
            while (i < x.bounds.count && (seen < made || o == to->rank - 1))
                seen *= x.bounds.at[i++];
        }
        sizes[axis] = build_with_int(b, OP_DIVIDE, product_of_sizes(b, x, first, i), fixed);
    }
    return true;
}

/* Each element of the result counts its place among the real ones, and finds that in the operand.
 */
Instr *padded_reshape(Builder *b, Padded x, Padded y)
{
    const Shape *shape = shape_array(builder_shapes(b), TYPE_S32, y.bounds);
    Instr *place = build_zeros(b, shape), *position = place;
    for (int64_t axis = 0; axis < y.bounds.count; axis++) {
        place = build_binary(b, OP_MULTIPLY, place,
                             build_everywhere(b, padded_extent(b, y, axis), y.bounds));
        place = build_binary(b, OP_ADD, place, build_iota(b, shape, axis));
    }
    int64_t stride = 1;
    for (int64_t axis = x.bounds.count - 1; axis >= 0; stride *= x.bounds.at[axis--]) {
        Instr *size = build_everywhere(b, padded_extent(b, x, axis), y.bounds);
        Instr *index = build_binary(b, OP_REMAINDER, place, size);
        position = build_binary(b, OP_ADD, position, build_with_int(b, OP_MULTIPLY, index, stride));
        place = build_binary(b, OP_DIVIDE, place, size);
    }
    return build_gather(b, build_with_dims(b, x.data, INTS(stride)), position,
                        (GatherSpec){.collapsed_slice_dims = INTS(0),
                                     .start_index_map = INTS(0),
                                     .index_vector_dim = y.bounds.count,
                                     .slice_sizes = INTS(1)});
}
