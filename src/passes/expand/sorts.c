/* topk as a stable sort, and a stable sort as any sort. */
#include "passes/expand/expand.h"

static bool is_top_k(const Instr *in)
{
    if (!instr_is_plain(in, OP_CUSTOM_CALL))
        return instr_is_plain(in, OP_TOPK);
    ShapeList results = in->shape->elements;
    return str_is(attr(in, ATTR_CUSTOM_CALL_TARGET).text, "TopK") && in->operand_count == 1 &&
           results.count == 2 && results.at[1]->rank > 0 &&
           results.at[1]->rank == in->operands[0]->shape->rank &&
           type_is(results.at[1]->type, CLASS_INTEGER);
}

Instr *build_sort_by_key(Builder *b, Instrs arrays, Direction direction)
{
    if (b->error)
        return NULL;
    const Shape *keys = arrays.at[0]->shape;
    Builder inner = builder_inner(b, "compare");
    for (int i = 0; i < 2 * arrays.count; i++)
        build_parameter(&inner, shape_scalar(keys->table, arrays.at[i / 2]->shape->type));
    CompareOrder order = type_is(keys->type, CLASS_FLOAT) ? ORDER_TOTAL : ORDER_NATURAL;
    Instr *goes_first =
        build(&inner, OP_COMPARE, NULL, (Instrs){inner.computation->parameters.at, 2},
              ATTRS(WITH(DIRECTION, .number = direction), WITH(COMPARE_ORDER, .number = order)));
    Computation *comparator = builder_finish_inner(b, &inner, goes_first);
    return build(b, OP_SORT, NULL, arrays,
                 ATTRS(WITH(DIMENSIONS, .ints = INTS(keys->rank - 1)),
                       WITH(IS_STABLE, .number = true), WITH(TO_APPLY, .computation = comparator)));
}

static Instr *decompose_top_k(Builder *b, Instr *in)
{
    if (!is_top_k(in) || type_is(in->operands[0]->shape->type, CLASS_COMPLEX))
        return NULL;
    Instr *x = in->operands[0], *results[2];
    const Shape *indices = in->shape->elements.at[1];
    int64_t last = x->shape->rank - 1;
    Instr *places = build_iota(b, shape_with_type(x->shape, indices->type), last);
    Instr *sort = build_sort_by_key(b, INSTRS(x, places),
                                    attr_int(in, ATTR_LARGEST) ? COMPARE_GT : COMPARE_LT);
    for (int i = 0; i < 2; i++)
        results[i] = build_slice_axis(b, build_get_tuple_element(b, sort, i), last, 0,
                                      indices->dims.at[last]);
    return build_tuple(b, (Instrs){results, 2});
}

/* Where `comparator` says the same both ways round, operand `places` decides. It may be a new one.
 */
static Computation *break_ties(Builder *b, Computation *comparator, int places, Type type)
{
    Builder inner = builder_inner(b, comparator->name);
    int64_t count = comparator->parameters.count;
    Instr **given = NEW_ARRAY(b->arena, Instr *, count + 2);
    Instr **swapped = NEW_ARRAY(b->arena, Instr *, count + 2);
    for (int i = 0; i < max64(count, 2 * places + 2); i++)
        swapped[i ^ 1] = given[i] =
            build_parameter(&inner, i < count ? comparator->parameters.at[i]->shape
                                              : shape_scalar(builder_shapes(b), type));
    Instr *before = build_inlined(&inner, comparator, (Instrs){given, count});
    Instr *after = build_inlined(&inner, comparator, (Instrs){swapped, count});
    Instr *is_tie = build_compare(&inner, COMPARE_EQ, before, after);
    Instr *was_before = build_compare(&inner, COMPARE_LT, given[2 * places], given[2 * places + 1]);
    return builder_finish_inner(b, &inner, build_select(&inner, is_tie, was_before, before));
}

/* Whether each pair of parameters has its operand's type, and so may be swapped. */
static bool compares_like_with_like(const Instr *sort)
{
    const Computation *comparator = attr_computation(sort, ATTR_TO_APPLY);
    for (int i = 0; comparator && i < comparator->parameters.count; i++)
        if (comparator->parameters.at[i]->shape->type != sort->operands[i / 2]->shape->type)
            return false;
    return comparator;
}

static Instr *expand_stable_sort(PassContext *cx, Builder *b, Instr *in)
{
    if (!instr_is_plain(in, OP_SORT) || !attr_int(in, ATTR_IS_STABLE) ||
        !compares_like_with_like(in) || pass_has_effect(cx, in))
        return NULL;
    int64_t axis = attr_ints(in, ATTR_DIMENSIONS).at[0];
    const Shape *shape = in->operands[0]->shape;
    Type type = index_type_for(shape->dims.at[axis]);
    InstrVec arrays = {0};
    int places = in->operand_count;
    for (int i = 0; i < in->operand_count; i++) {
        Instr *x = in->operands[i];
        VEC_PUSH(b->arena, &arrays, x);
        if (x->op == OP_IOTA && x->shape->type == type && attr_int(x, ATTR_IOTA_DIMENSION) == axis)
            places = i;
    }
    if (places == in->operand_count)
        VEC_PUSH(b->arena, &arrays, build_iota(b, shape_with_type(shape, type), axis));
    Computation *strict = break_ties(b, attr_computation(in, ATTR_TO_APPLY), places, type);
    Instr *sort =
        build_with(b, in, places < in->operand_count ? in->shape : NULL, instrs_of(arrays),
                   ATTRS(WITH(IS_STABLE, .number = false), WITH(TO_APPLY, .computation = strict)));
    if (places < in->operand_count)
        return sort;
    for (int i = 0; i < in->operand_count; i++)
        arrays.at[i] = build_get_tuple_element(b, sort, i);
    return shape_is_tuple(in->shape) ? build_tuple(b, (Instrs){arrays.at, in->operand_count})
                                     : arrays.at[0];
}

EXPANDER_PASS(top_k_decomposer, decompose_top_k)
CONTEXT_EXPANDER_PASS(stable_sort_expander, expand_stable_sort)
