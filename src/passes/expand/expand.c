#include "passes/expand/expand.h"

/* A new instruction, to take over the control edges and sharding that an old one cannot. */
static Instr *build_stand_in(Builder *b, Instr *x)
{
    return build_unary(b, x->shape->has_token ? OP_OPT_BARRIER : OP_COPY, x);
}

bool expand_replace(PassContext *cx, Builder *b, Instr *in, Instr *result)
{
    if (!result && !b->error)
        return false;
    if (!b->error && !shape_same(result->shape, in->shape))
        builder_fail(b, "it would yield %s", shape_text(b->arena, result->shape));
    if (!b->error && (result->use_count || !result->provisional) && !pass_can_replace(in, result))
        result = build_stand_in(b, result);
    return pass_replace_built(cx, b, in, result);
}

bool expand_each(PassContext *cx, Computation *c, Expander *expander)
{
    bool changed = false;
    FOR_EACH_INSTR(in, c) {
        Builder b = builder_before(in, cx->scratch);
        changed |= expand_replace(cx, &b, in, expander(&b, in));
    }
    return changed;
}

bool expand_each_in_context(PassContext *cx, Computation *c, ContextExpander *expander)
{
    bool changed = false;
    FOR_EACH_INSTR(in, c) {
        Builder b = builder_before(in, cx->scratch);
        changed |= expand_replace(cx, &b, in, expander(cx, &b, in));
    }
    return changed;
}

bool instr_is_dynamic(const Instr *in)
{
    bool found = in->shape->has_dynamic;
    for (int i = 0; i < in->operand_count; i++)
        found |= in->operands[i]->shape->has_dynamic;
    return found;
}

bool instr_is_plain(const Instr *in, Opcode op)
{
    if (in->op != op || instr_is_dynamic(in))
        return false;
    if (op == OP_DOT || op == OP_CONVOLUTION || op == OP_CONVERT)
        return true;
    const Shape *result = in->shape->elements.count ? in->shape->elements.at[0] : in->shape;
    Type from = in->operand_count ? in->operands[0]->shape->type : result->type;
    return from == result->type || !type_is(from, CLASS_FLOAT) ||
           !type_is(result->type, CLASS_FLOAT);
}

Type index_type_for(int64_t count)
{
    return count <= INT32_MAX ? TYPE_S32 : TYPE_S64;
}

CountedLoop loop_begin(Builder *b, int64_t trips, Instrs initial)
{
    CountedLoop loop = {.body = builder_inner(b, "body"), .trips = trips, .width = initial.count};
    Instr **all = NEW_ARRAY(b->arena, Instr *, initial.count + 1);
    all[0] = build_scalar_int(b, index_type_for(trips), 0);
    for (int64_t i = 0; i < initial.count; i++)
        all[i + 1] = initial.at[i];
    loop.initial = build_tuple(b, (Instrs){all, initial.count + 1});
    Instr *parameter = loop.initial ? build_parameter(&loop.body, loop.initial->shape) : NULL;
    for (int64_t i = 0; i <= initial.count; i++)
        all[i] = build_get_tuple_element(&loop.body, parameter, i);
    loop.index = all[0];
    loop.state = all + 1;
    return loop;
}

Instr **loop_end(Builder *b, CountedLoop *loop)
{
    Instr **all = loop->state - 1;
    all[0] = build_with_int(&loop->body, OP_ADD, loop->index, 1);
    Instr *next = build_tuple(&loop->body, (Instrs){all, loop->width + 1});
    Computation *body = builder_finish_inner(b, &loop->body, next);

    Builder test = builder_inner(b, "condition");
    Instr *parameter = body ? build_parameter(&test, loop->initial->shape) : NULL;
    Instr *index = build_get_tuple_element(&test, parameter, 0);
    Instr *goes_on = build_compare_int(&test, COMPARE_LT, index, loop->trips);
    Instr *final = build_while(b, loop->initial, builder_finish_inner(b, &test, goes_on), body);
    for (int64_t i = 0; i < loop->width; i++)
        loop->state[i] = build_get_tuple_element(b, final, i + 1);
    return loop->state;
}

Instr *build_as(Builder *b, Instr *x, Type type)
{
    return x && x->shape->type == type ? x : build_convert(b, x, type);
}

Instr *build_with_dims(Builder *b, Instr *x, Ints dims)
{
    return x && ints_equal(x->shape->dims, dims) ? x : build_reshape(b, x, dims);
}

Instr *build_with_order(Builder *b, Instr *x, Ints permutation)
{
    return ints_are_iota(permutation) ? x : build_transpose(b, x, permutation);
}

Instr *build_to_memory_order(Builder *b, Instr *x)
{
    return x ? build_with_order(b, x, shape_memory_order(b->arena, x->shape)) : NULL;
}

Instr *build_from_memory_order(Builder *b, Instr *x, const Shape *like)
{
    Ints order = shape_memory_order(b->arena, like);
    x = build_reshape(b, x, ints_select(b->arena, like->dims, order));
    return build_with_order(b, x, ints_inverse(b->arena, order));
}

Instr *build_with_int(Builder *b, Opcode op, Instr *x, int64_t value)
{
    return x ? build_binary(b, op, x, build_splat_int(b, x->shape, value)) : NULL;
}

Instr *build_with_real(Builder *b, Opcode op, Instr *x, double value)
{
    return build_binary(b, op, x, build_filled(b, x, value));
}

Instr *build_compare_int(Builder *b, Direction direction, Instr *x, int64_t value)
{
    return x ? build_compare(b, direction, x, build_splat_int(b, x->shape, value)) : NULL;
}

Instr *build_filled(Builder *b, const Instr *like, double value)
{
    return like ? build_splat(b, like->shape, value) : NULL;
}

static Instrs starts_along(Builder *b, int rank, int64_t axis, Instr *index)
{
    Instr **starts = NEW_ARRAY(b->arena, Instr *, rank);
    Instr *zero = rank > 1 ? build_filled(b, index, 0) : NULL;
    for (int i = 0; i < rank; i++)
        starts[i] = i == axis ? index : zero;
    return (Instrs){starts, rank};
}

static Ints dims_with(Builder *b, const Instr *x, int64_t axis, int64_t size)
{
    int64_t *dims = COPY_ARRAY(b->arena, x->shape->dims.at, x->shape->rank);
    dims[axis] = size;
    return (Ints){dims, x->shape->rank};
}

Instr *build_slice_at(Builder *b, Instr *x, int64_t axis, Instr *index)
{
    return x ? build_dynamic_slice(b, x, starts_along(b, x->shape->rank, axis, index),
                                   dims_with(b, x, axis, 1))
             : NULL;
}

Instr *build_slice_without_axis(Builder *b, Instr *x, int64_t axis, Instr *index)
{
    return x ? build_reshape(b, build_slice_at(b, x, axis, index),
                             ints_without(b->arena, x->shape->dims, INTS(axis)))
             : NULL;
}

Instr *build_update_at(Builder *b, Instr *x, int64_t axis, Instr *index, Instr *slice)
{
    return x ? build_dynamic_update_slice(b, x, build_with_dims(b, slice, dims_with(b, x, axis, 1)),
                                          starts_along(b, x->shape->rank, axis, index))
             : NULL;
}

Instr *build_repeated(Builder *b, Instr *x, int64_t axis, int64_t times)
{
    if (!x || times == 1)
        return x;
    Ints dims = x->shape->dims;
    Ints outer = {dims.at, axis + 1}, inner = {dims.at + axis + 1, dims.count - axis - 1};
    Ints wide = ints_concat(b->arena, ints_concat(b->arena, outer, INTS(times)), inner);
    if (wide.count > MAX_RANK || ints_product(wide) < 0)
        return builder_fail(b, "an array would be too large");
    Instr *copies =
        build_broadcast(b, x, wide, ints_complement(b->arena, INTS(axis + 1), wide.count));
    return build_reshape(b, copies, dims_with(b, x, axis, dims.at[axis] * times));
}

Instr *build_positions(Builder *b, Type type, Ints dims)
{
    const Shape *flat = shape_array(builder_shapes(b), type, INTS(ints_product(dims)));
    return build_with_dims(b, build_iota(b, flat, 0), dims);
}

Instr *build_map(Builder *b, Computation *c, Instrs arrays)
{
    Ints axes = ints_range(b->arena, 0, arrays.at[0] ? arrays.at[0]->shape->rank : 0);
    return build(b, OP_MAP, NULL, arrays,
                 ATTRS(WITH(DIMENSIONS, .ints = axes), WITH(TO_APPLY, .computation = c)));
}

Instr **build_for_each(Builder *b, Computation *c, Instrs arrays)
{
    ShapeList types = shape_leaves(b->arena, c->root->shape);
    Instr **all = NEW_ARRAY(b->arena, Instr *, types.count + arrays.count);
    if (b->error)
        return all;
    const Shape *shape = arrays.at[0]->shape;
    Ints flat = INTS(shape->element_count);
    for (int64_t i = 0; i < types.count; i++)
        all[i] = build_zeros(b, shape_with_dims(types.at[i], flat));
    for (int64_t i = 0; i < arrays.count; i++)
        all[types.count + i] = build_with_dims(b, arrays.at[i], flat);

    CountedLoop loop = loop_begin(b, flat.at[0], (Instrs){all, types.count + arrays.count});
    for (int64_t i = 0; i < arrays.count; i++)
        all[i] = build_slice_without_axis(&loop.body, loop.state[types.count + i], 0, loop.index);
    Instr *call = build_call(&loop.body, c, (Instrs){all, arrays.count});
    for (int64_t i = 0; i < types.count; i++) {
        Instr *x =
            shape_is_tuple(c->root->shape) ? build_get_tuple_element(&loop.body, call, i) : call;
        loop.state[i] = build_update_at(&loop.body, loop.state[i], 0, loop.index, x);
    }
    Instr **results = loop_end(b, &loop);
    for (int64_t i = 0; i < types.count; i++)
        results[i] = build_with_dims(b, results[i], shape->dims);
    return results;
}
