/* The builder's helpers for common instructions. */
#include "infer/builder.h"

/* Whether building can go on with `x`, which must be an array. */
static bool usable(Builder *b, Opcode op, const Instr *x)
{
    if (!x || !shape_is_array(x->shape))
        builder_fail(b, "%s: operand 0 must be an array", op_name(op));
    return !b->error;
}

static const Shape *array_shape(Builder *b, Type type, Ints dims)
{
    bool fits = dims.count <= MAX_RANK && ints_product(dims) >= 0;
    const Shape *s = fits ? shape_array(builder_shapes(b), type, dims) : NULL;
    if (!s || s->element_count < 0)
        builder_fail(b, "no array has the sizes %s", ints_text(b->arena, dims));
    return s;
}

static Literal *new_literal(Builder *b, Type type, Ints dims)
{
    return literal_new(&b->computation->module->arena, shape_array(builder_shapes(b), type, dims));
}

Instr *build_constant(Builder *b, const Literal *literal)
{
    if (!literal)
        return builder_fail(b, "a constant needs a value");
    return build(b, OP_CONSTANT, NULL, NO_INSTRS, ATTRS(WITH(VALUE, .literal = literal)));
}

Instr *build_scalar(Builder *b, Type type, double value)
{
    Literal *literal = new_literal(b, type, NO_INTS);
    element_set_real(type, literal->data, 0, value);
    return build_constant(b, literal);
}

Instr *build_scalar_int(Builder *b, Type type, int64_t value)
{
    Literal *literal = new_literal(b, type, NO_INTS);
    element_set_int(type, literal->data, 0, value);
    return build_constant(b, literal);
}

Instr *build_vector(Builder *b, Type type, Ints values)
{
    Literal *literal = new_literal(b, type, INTS(values.count));
    for (int64_t i = 0; i < values.count; i++)
        element_set_int(type, literal->data, i, values.at[i]);
    return build_constant(b, literal);
}

Instr *build_splat(Builder *b, const Shape *shape, double value)
{
    return build_broadcast_scalar(b, build_scalar(b, shape->type, value), shape);
}

Instr *build_splat_int(Builder *b, const Shape *shape, int64_t value)
{
    return build_broadcast_scalar(b, build_scalar_int(b, shape->type, value), shape);
}

Instr *build_zeros(Builder *b, const Shape *shape)
{
    if (shape_is_array(shape))
        return build_splat_int(b, shape, 0);
    if (shape_is_token(shape))
        return build_token(b);
    if (!shape_is_tuple(shape))
        return builder_fail(b, "%s has no zero", shape_text(b->arena, shape));
    InstrVec elements = {0};
    FOR_EACH(element, shape->elements)
        VEC_PUSH(b->arena, &elements, build_zeros(b, *element));
    return build_tuple(b, instrs_of(elements));
}

Instr *build_iota(Builder *b, const Shape *shape, int64_t axis)
{
    return build(b, OP_IOTA, shape, NO_INSTRS, ATTRS(WITH(IOTA_DIMENSION, .number = axis)));
}

Instr *build_unary(Builder *b, Opcode op, Instr *x)
{
    return build(b, op, NULL, INSTRS(x), NO_ATTRIBUTES);
}

Instr *build_binary(Builder *b, Opcode op, Instr *x, Instr *y)
{
    return build(b, op, NULL, INSTRS(x, y), NO_ATTRIBUTES);
}

Instr *build_compare(Builder *b, Direction direction, Instr *x, Instr *y)
{
    return build(b, OP_COMPARE, NULL, INSTRS(x, y), ATTRS(WITH(DIRECTION, .number = direction)));
}

Instr *build_select(Builder *b, Instr *condition, Instr *if_true, Instr *if_false)
{
    return build(b, OP_SELECT, NULL, INSTRS(condition, if_true, if_false), NO_ATTRIBUTES);
}

Instr *build_clamp(Builder *b, Instr *low, Instr *x, Instr *high)
{
    return build(b, OP_CLAMP, NULL, INSTRS(low, x, high), NO_ATTRIBUTES);
}

Instr *build_convert(Builder *b, Instr *x, Type type)
{
    if (!usable(b, OP_CONVERT, x))
        return NULL;
    return build(b, OP_CONVERT, shape_with_type(x->shape, type), INSTRS(x), NO_ATTRIBUTES);
}

Instr *build_bitcast_convert(Builder *b, Instr *x, Type type)
{
    if (!usable(b, OP_BITCAST_CONVERT, x))
        return NULL;
    int from = type_bits(x->shape->type), to = type_bits(type);
    Ints dims = x->shape->dims;
    if (from > to && to)
        dims = ints_concat(b->arena, dims, INTS(from / to));
    else if (from < to && dims.count)
        dims.count--;
    const Shape *s = from == to ? shape_with_type(x->shape, type) : array_shape(b, type, dims);
    return build(b, OP_BITCAST_CONVERT, s, INSTRS(x), NO_ATTRIBUTES);
}

Instr *build_broadcast(Builder *b, Instr *x, Ints dims, Ints axes)
{
    if (!usable(b, OP_BROADCAST, x))
        return NULL;
    return build(b, OP_BROADCAST, array_shape(b, x->shape->type, dims), INSTRS(x),
                 ATTRS(WITH(DIMENSIONS, .ints = axes)));
}

Instr *build_broadcast_scalar(Builder *b, Instr *x, const Shape *like)
{
    if (!usable(b, OP_BROADCAST, x))
        return NULL;
    if (like->rank == 0)
        return x;
    return build(b, OP_BROADCAST, shape_with_type(like, x->shape->type), INSTRS(x),
                 ATTRS(WITH(DIMENSIONS, .ints = NO_INTS)));
}

Instr *build_reshape(Builder *b, Instr *x, Ints dims)
{
    if (!usable(b, OP_RESHAPE, x))
        return NULL;
    return build(b, OP_RESHAPE, array_shape(b, x->shape->type, dims), INSTRS(x), NO_ATTRIBUTES);
}

Instr *build_transpose(Builder *b, Instr *x, Ints permutation)
{
    return build(b, OP_TRANSPOSE, NULL, INSTRS(x), ATTRS(WITH(DIMENSIONS, .ints = permutation)));
}

Instr *build_reverse(Builder *b, Instr *x, Ints axes)
{
    return build(b, OP_REVERSE, NULL, INSTRS(x), ATTRS(WITH(DIMENSIONS, .ints = axes)));
}

Instr *build_slice(Builder *b, Instr *x, Slice slice)
{
    return build(b, OP_SLICE, NULL, INSTRS(x), ATTRS(WITH(SLICE, .slice = slice)));
}

static bool has_axis(Builder *b, Opcode op, const Instr *x, int64_t axis)
{
    if (usable(b, op, x) && (axis < 0 || axis >= x->shape->rank))
        builder_fail(b, "%s: %s has no such axis", op_name(op), shape_text(b->arena, x->shape));
    return !b->error;
}

Instr *build_slice_axis(Builder *b, Instr *x, int64_t axis, int64_t start, int64_t limit)
{
    if (!has_axis(b, OP_SLICE, x, axis))
        return NULL;
    SliceDim slice[MAX_RANK];
    for (int i = 0; i < x->shape->rank; i++)
        slice[i] = (SliceDim){0, x->shape->dims.at[i], 1};
    slice[axis] = (SliceDim){start, limit, 1};
    return build_slice(b, x, (Slice){slice, x->shape->rank});
}

static Instrs joined(Builder *b, Instrs first, Instrs rest)
{
    Instr **all = NEW_ARRAY(b->arena, Instr *, first.count + rest.count);
    for (int64_t i = 0; i < first.count + rest.count; i++)
        all[i] = i < first.count ? first.at[i] : rest.at[i - first.count];
    return (Instrs){all, first.count + rest.count};
}

Instr *build_dynamic_slice(Builder *b, Instr *x, Instrs starts, Ints sizes)
{
    return build(b, OP_DYNAMIC_SLICE, NULL, joined(b, INSTRS(x), starts),
                 ATTRS(WITH(DYNAMIC_SLICE_SIZES, .ints = sizes)));
}

Instr *build_dynamic_update_slice(Builder *b, Instr *x, Instr *update, Instrs starts)
{
    return build(b, OP_DYNAMIC_UPDATE_SLICE, NULL, joined(b, INSTRS(x, update), starts),
                 NO_ATTRIBUTES);
}

Instr *build_pad(Builder *b, Instr *x, Instr *value, Padding padding)
{
    return build(b, OP_PAD, NULL, INSTRS(x, value), ATTRS(WITH(PADDING, .padding = padding)));
}

Instr *build_pad_axis(Builder *b, Instr *x, Instr *value, int64_t axis, PadDim pad)
{
    if (!has_axis(b, OP_PAD, x, axis))
        return NULL;
    PadDim padding[MAX_RANK] = {0};
    padding[axis] = pad;
    return build_pad(b, x, value, (Padding){padding, x->shape->rank});
}

Instr *build_concatenate(Builder *b, Instrs parts, int64_t axis)
{
    return build(b, OP_CONCATENATE, NULL, parts, ATTRS(WITH(DIMENSIONS, .ints = INTS(axis))));
}

Instr *build_gather(Builder *b, Instr *x, Instr *indices, GatherSpec spec)
{
    return build(b, OP_GATHER, NULL, INSTRS(x, indices),
                 ATTRS(WITH(OFFSET_DIMS, .ints = spec.offset_dims),
                       WITH(COLLAPSED_SLICE_DIMS, .ints = spec.collapsed_slice_dims),
                       WITH(START_INDEX_MAP, .ints = spec.start_index_map),
                       WITH(OPERAND_BATCHING_DIMS, .ints = spec.operand_batching_dims),
                       WITH(START_BATCHING_DIMS, .ints = spec.start_batching_dims),
                       WITH(INDEX_VECTOR_DIM, .number = spec.index_vector_dim),
                       WITH(SLICE_SIZES, .ints = spec.slice_sizes)));
}

Instr *build_dot(Builder *b, Instr *lhs, Instr *rhs, DotSpec spec)
{
    return build(b, OP_DOT, NULL, INSTRS(lhs, rhs),
                 ATTRS(WITH(LHS_BATCH_DIMS, .ints = spec.lhs_batch),
                       WITH(LHS_CONTRACTING_DIMS, .ints = spec.lhs_contracting),
                       WITH(RHS_BATCH_DIMS, .ints = spec.rhs_batch),
                       WITH(RHS_CONTRACTING_DIMS, .ints = spec.rhs_contracting)));
}

static Computation *on_two_scalars(Builder *b, Opcode op, Type type, Attrs attrs)
{
    Builder inner = builder_inner(b, arena_printf(b->arena, "%s_%s", op_name(op), type_name(type)));
    const Shape *scalar = shape_scalar(builder_shapes(b), type);
    Instr *x = build_parameter(&inner, scalar), *y = build_parameter(&inner, scalar);
    return builder_finish_inner(b, &inner, build(&inner, op, NULL, INSTRS(x, y), attrs));
}

Computation *build_reducer(Builder *b, Opcode op, Type type)
{
    return on_two_scalars(b, op, type, NO_ATTRIBUTES);
}

Computation *build_comparator(Builder *b, Direction direction, Type type)
{
    return on_two_scalars(b, OP_COMPARE, type, ATTRS(WITH(DIRECTION, .number = direction)));
}

Instr *build_reduce(Builder *b, Instr *x, Instr *init, Ints axes, Computation *reducer)
{
    return build(b, OP_REDUCE, NULL, INSTRS(x, init),
                 ATTRS(WITH(DIMENSIONS, .ints = axes), WITH(TO_APPLY, .computation = reducer)));
}

Instr *build_sum(Builder *b, Instr *x, Ints axes)
{
    if (!usable(b, OP_REDUCE, x))
        return NULL;
    Type type = x->shape->type;
    Instr *zero = build_scalar_int(b, type, 0);
    return build_reduce(b, x, zero, axes,
                        build_reducer(b, type == TYPE_PRED ? OP_OR : OP_ADD, type));
}

Instr *build_tuple(Builder *b, Instrs elements)
{
    return build(b, OP_TUPLE, NULL, elements, NO_ATTRIBUTES);
}

Instr *build_get_tuple_element(Builder *b, Instr *tuple, int64_t index)
{
    return build(b, OP_GET_TUPLE_ELEMENT, NULL, INSTRS(tuple), ATTRS(WITH(INDEX, .number = index)));
}

Instr *build_call(Builder *b, Computation *callee, Instrs arguments)
{
    return build(b, OP_CALL, NULL, arguments, ATTRS(WITH(TO_APPLY, .computation = callee)));
}

Instr *build_while(Builder *b, Instr *init, Computation *condition, Computation *body)
{
    return build(b, OP_WHILE, NULL, INSTRS(init),
                 ATTRS(WITH(CONDITION, .computation = condition), WITH(BODY, .computation = body)));
}

Instr *build_conditional(Builder *b, Instr *selector, Instrs arguments, Computations branches)
{
    return build(b, OP_CONDITIONAL, NULL, joined(b, INSTRS(selector), arguments),
                 ATTRS(WITH(BRANCHES, .computations = branches)));
}

Instr *build_token(Builder *b)
{
    return build(b, OP_AFTER_ALL, NULL, NO_INSTRS, NO_ATTRIBUTES);
}

Instr *build_after_all(Builder *b, Instrs tokens)
{
    if (tokens.count == 0)
        return builder_fail(b, "after-all: it joins one or more tokens, but was given none");
    for (int i = 0; i < tokens.count; i++)
        if (tokens.at[i] && !shape_is_token(tokens.at[i]->shape))
            return builder_fail(b, "after-all: operand %d must be a token, but is %s", i,
                                shape_text(b->arena, tokens.at[i]->shape));
    return build(b, OP_AFTER_ALL, NULL, tokens, NO_ATTRIBUTES);
}

Instr *build_send_with_token(Builder *b, Instr *x, Instr *token, int64_t channel)
{
    Attrs attrs = ATTRS(WITH(CHANNEL_ID, .number = channel));
    Instr *send = build(b, OP_SEND, NULL, INSTRS(x, token), attrs);
    return build(b, OP_SEND_DONE, NULL, INSTRS(send), attrs);
}

Instr *build_recv_with_token(Builder *b, const Shape *shape, Instr *token, int64_t channel)
{
    if (!shape)
        return builder_fail(b, "recv: it needs the shape of the data");
    Shapes *table = builder_shapes(b);
    Attrs attrs = ATTRS(WITH(CHANNEL_ID, .number = channel));
    const Shape *state = shape_tuple(
        table, SHAPES(shape, shape_scalar(table, TYPE_U32), shape_scalar(table, TYPE_TOKEN)));
    Instr *recv = build(b, OP_RECV, state, INSTRS(token), attrs);
    return build(b, OP_RECV_DONE, NULL, INSTRS(recv), attrs);
}

Instr *build_outfeed_with_token(Builder *b, Instr *x, Instr *token)
{
    return build(b, OP_OUTFEED, NULL, INSTRS(x, token),
                 ATTRS(WITH(OUTFEED_SHAPE, .shape = x ? x->shape : NULL)));
}

Instr *build_infeed_with_token(Builder *b, const Shape *shape, Instr *token)
{
    if (!shape)
        return builder_fail(b, "infeed: it needs the shape of the data");
    Shapes *table = builder_shapes(b);
    return build(b, OP_INFEED, shape_tuple(table, SHAPES(shape, shape_scalar(table, TYPE_TOKEN))),
                 INSTRS(token), NO_ATTRIBUTES);
}

Instr *build_send(Builder *b, Instr *x, int64_t channel)
{
    return build_send_with_token(b, x, build_token(b), channel);
}

Instr *build_recv(Builder *b, const Shape *shape, int64_t channel)
{
    return build_get_tuple_element(b, build_recv_with_token(b, shape, build_token(b), channel), 0);
}

Instr *build_outfeed(Builder *b, Instr *x)
{
    return build_outfeed_with_token(b, x, build_token(b));
}

Instr *build_infeed(Builder *b, const Shape *shape)
{
    return build_get_tuple_element(b, build_infeed_with_token(b, shape, build_token(b)), 0);
}
