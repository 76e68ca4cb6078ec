/* The generator's step with dynamic dimensions, which never reach the pool. */
#include "passes/expand/expand.h"
#include "run/property/generator.h"

/* Keeps part of an axis, by a size that is known only at run time. */
static Instr *resized(Generator *g, Instr *x, int64_t axis)
{
    Instr *zero = build_scalar_int(&g->b, TYPE_S32, 0), *wish = gen_like(g, zero);
    Instr *size =
        build_with_int(&g->b, OP_REMAINDER, build_with_int(&g->b, OP_AND, wish, INT32_MAX),
                       x->shape->dims.at[axis] + 1);
    return build(&g->b, OP_SET_DIMENSION_SIZE, NULL, INSTRS(x, size),
                 ATTRS(WITH(DIMENSIONS, .ints = INTS(axis))));
}

static Instr *dynamic_operation(Generator *g, Instr *x)
{
    Builder *b = &g->b;
    Type type = x->shape->type;
    int64_t axis = gen_below(g, x->shape->rank);
    Instr *scalar = gen_shaped(g, type, NO_INTS);
    bool associates;
    switch (gen_below(g, 11)) {
    case 0:
        return build_binary(b, OP_SUBTRACT, x, build_unary(b, OP_NOT, x));
    case 1:
        return build_transpose(b, x, gen_permutation(g, x->shape->rank));
    case 2:
        return build_reverse(b, x, INTS(axis));
    case 3:
        return build_pad_axis(b, x, scalar, axis, (PadDim){1, 2, gen_below(g, 2)});
    case 4:
        return build_concatenate(b, INSTRS(x, resized(g, x, axis)), axis);
    case 5:
        return build(b, OP_SORT, NULL, INSTRS(x),
                     ATTRS(WITH(DIMENSIONS, .ints = INTS(axis)),
                           WITH(TO_APPLY, .computation = build_comparator(b, COMPARE_GT, type))));
    case 6:
        return resized(g, x, axis);
    case 7: {
        Attrs attrs = ATTRS(WITH(K, .number = min64(x->shape->dims.at[x->shape->rank - 1], 2)),
                            WITH(LARGEST, .number = gen_below(g, 2)));
        return build_get_tuple_element(b, build(b, OP_TOPK, NULL, INSTRS(x), attrs), 0);
    }
    case 8:
        return build_slice_axis(b, x, axis, x->shape->dims.at[axis] / 3, x->shape->dims.at[axis]);
    default: {
        Computation *reducer = gen_reducer(g, type, &associates);
        return gen_reduction(g, INSTRS(x, scalar), reducer, associates);
    }
    }
}

/* A few operations on a dynamic array. What is left is reduced to a scalar, with its size. */
static Instr *dynamic_sizes(Generator *g)
{
    Instr *x = gen_array(g, CLASS_INTEGER, 1);
    x = resized(g, x, gen_below(g, x->shape->rank));
    for (int64_t left = gen_below(g, 4); left > 0 && x->shape->rank; left--)
        x = dynamic_operation(g, x);
    if (x->shape->rank)
        gen_keep(g, build(&g->b, OP_GET_DIMENSION_SIZE, NULL, INSTRS(x),
                          ATTRS(WITH(DIMENSIONS, .ints = INTS(gen_below(g, x->shape->rank))))));
    bool associates;
    Instr *initial = gen_shaped(g, x->shape->type, NO_INTS);
    return build_reduce(&g->b, x, initial, ints_range(g->b.arena, 0, x->shape->rank),
                        gen_reducer(g, x->shape->type, &associates));
}

const Step dynamic_steps[] = {{dynamic_sizes, 1}, {0}};
