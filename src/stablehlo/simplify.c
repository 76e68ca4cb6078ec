/* The simplifications that XLA makes as it translates. They are not ours to choose: with them, a
 * module reads as the HLO that XLA dumps for it. Operands are simple already. */
#include "stablehlo/translator.h"

typedef Instr *Simplification(Translator *t, Instr *in); /* NULL if it does not apply. */

static Instr *lhs(const Instr *in)
{
    return in->operands[0];
}

static Instr *rhs(const Instr *in)
{
    return in->operands[1];
}

static bool is_integral(const Instr *in)
{
    return type_is(in->shape->type, CLASS_INTEGER | CLASS_PRED);
}

static bool is_splat_of(const Instr *in, double value)
{
    const Literal *l = splat_of(in);
    return l && !type_is(l->shape->type, CLASS_COMPLEX) &&
           element_real(l->shape->type, l->data, 0) == value;
}

static bool is_all_ones(const Instr *in)
{
    const Literal *l = splat_of(in);
    Type type = in->shape->type;
    return l && is_integral(in) &&
           element_bits(type, l->data, 0) ==
               (type == TYPE_PRED ? 1 : UINT64_MAX >> (64 - type_bits(type)));
}

/* What is annotated is not looked through. */
static bool is_bare(const Instr *in, Opcode op)
{
    return in->op == op && !in->shape->has_dynamic && !attr_present(in, ATTR_SHARDING) &&
           (!in->operand_count || !lhs(in)->shape->has_dynamic);
}

static Instr *if_same_shape(UNUSED Translator *t, Instr *in)
{
    return shape_same(in->shape, lhs(in)->shape) ? lhs(in) : NULL;
}

/* x + 0 = x - 0 = x, and for integers x - x = 0. */
static Instr *sum(Translator *t, Instr *in)
{
    if (in->op == OP_SUBTRACT && lhs(in) == rhs(in) && is_integral(in))
        return emit_splat(t, in->shape, 0);
    return is_splat_of(rhs(in), 0) ? lhs(in) : NULL;
}

/* x * 1 = x, and for integers x * 0 = 0. */
static Instr *product(UNUSED Translator *t, Instr *in)
{
    if (is_integral(in) && is_splat_of(rhs(in), 0))
        return rhs(in);
    return is_splat_of(rhs(in), 1) ? lhs(in) : NULL;
}

/* x & 0 = 0, x & ~0 = x; x | 0 = x, x | ~0 = ~0; x ^ 0 = x, x ^ x = 0. */
static Instr *bitwise(Translator *t, Instr *in)
{
    if (is_splat_of(rhs(in), 0))
        return in->op == OP_AND ? rhs(in) : lhs(in);
    if (in->op == OP_XOR)
        return lhs(in) == rhs(in) ? emit_splat(t, in->shape, 0) : NULL;
    return !is_all_ones(rhs(in)) ? NULL : in->op == OP_AND ? lhs(in) : rhs(in);
}

/* For integers: x == x is true, a constant goes to the right, and p != false = p == true = p. */
static Instr *compare(Translator *t, Instr *in)
{
    static const Direction mirrored[] = {COMPARE_EQ, COMPARE_NE, COMPARE_LE,
                                         COMPARE_LT, COMPARE_GE, COMPARE_GT};
    Direction direction = attr_int(in, ATTR_DIRECTION);
    if (attr_int(in, ATTR_COMPARE_ORDER) >= ORDER_SIGNED && lhs(in) == rhs(in))
        return emit_splat(t, in->shape,
                          direction == COMPARE_EQ || direction == COMPARE_GE ||
                              direction == COMPARE_LE);
    if (attr_int(in, ATTR_COMPARE_ORDER) >= ORDER_SIGNED && constant_of(lhs(in)) &&
        !constant_of(rhs(in))) {
        instr_set_operands(in, INSTRS(rhs(in), lhs(in)));
        attr_set_int(in, ATTR_DIRECTION, direction = mirrored[direction]);
    }
    bool is_same = lhs(in)->shape->type == TYPE_PRED && direction <= COMPARE_NE &&
                   is_splat_of(rhs(in), direction == COMPARE_EQ);
    return is_same ? lhs(in) : NULL;
}

/* select(p, x, x) = select(true, x, y) = x, and select(not(p), x, y) = select(p, y, x). */
static Instr *selection(Translator *t, Instr *in)
{
    Instr *if_true = in->operands[1], *if_false = in->operands[2];
    if (if_true == if_false || splat_of(lhs(in)))
        return is_splat_of(lhs(in), 0) ? if_false : if_true;
    if (!is_bare(lhs(in), OP_NOT))
        return NULL;
    return emit(t, OP_SELECT, in->shape, INSTRS(lhs(lhs(in)), if_false, if_true), NO_ATTRIBUTES);
}

/* real(complex(x, y)) = x, imag(complex(x, y)) = y */
static Instr *complex_part(UNUSED Translator *t, Instr *in)
{
    return is_bare(lhs(in), OP_COMPLEX) ? lhs(in)->operands[in->op == OP_IMAG] : NULL;
}

/* complex(real(z), imag(z)) = z */
static Instr *complex_whole(UNUSED Translator *t, Instr *in)
{
    bool is_split =
        is_bare(lhs(in), OP_REAL) && is_bare(rhs(in), OP_IMAG) && lhs(lhs(in)) == lhs(rhs(in));
    return is_split && shape_same(lhs(lhs(in))->shape, in->shape) ? lhs(lhs(in)) : NULL;
}

/* One that adds no elements is a reshape or a transpose, and two in a row are one. */
static Instr *broadcast(Translator *t, Instr *in)
{
    Instr *x = lhs(in);
    Ints axes = attr_ints(in, ATTR_DIMENSIONS);
    bool adds_none = x->shape->element_count == in->shape->element_count;
    if (is_bare(x, OP_BROADCAST))
        return emit_broadcast(t, lhs(x), in->shape->dims,
                              ints_select(t->arena, axes, attr_ints(x, ATTR_DIMENSIONS)));
    if (adds_none && ints_are_sorted(axes))
        return emit_reshape(t, x, in->shape->dims);
    if (!adds_none || x->shape->rank != in->shape->rank)
        return NULL;
    return emit(t, OP_TRANSPOSE, NULL, INSTRS(x),
                ATTRS(WITH(DIMENSIONS, .ints = ints_inverse(t->arena, axes))));
}

/* reshape(reshape(x)) = reshape(x) */
static Instr *reshape(Translator *t, Instr *in)
{
    return is_bare(lhs(in), OP_RESHAPE) ? emit_reshape(t, lhs(lhs(in)), in->shape->dims)
                                        : if_same_shape(t, in);
}

/* Two in a row are one, and one that moves only axes of size 1 is a reshape. */
static Instr *transpose(Translator *t, Instr *in)
{
    Instr *x = lhs(in);
    Ints order = attr_ints(in, ATTR_DIMENSIONS);
    if (ints_are_iota(order))
        return x;
    if (is_bare(x, OP_TRANSPOSE))
        return emit(t, OP_TRANSPOSE, NULL, INSTRS(lhs(x)),
                    ATTRS(WITH(DIMENSIONS, .ints = ints_select(
                                               t->arena, attr_ints(x, ATTR_DIMENSIONS), order))));
    int64_t last = -1;
    FOR_EACH(axis, order) {
        if (x->shape->dims.at[*axis] != 1 && *axis < last)
            return NULL;
        last = x->shape->dims.at[*axis] != 1 ? *axis : last;
    }
    return emit_reshape(t, x, in->shape->dims);
}

/* Along axes of size 1, nothing moves. */
static Instr *reverse(Translator *t, Instr *in)
{
    Ints sizes = ints_select(t->arena, in->shape->dims, attr_ints(in, ATTR_DIMENSIONS));
    return ints_product(sizes) == 1 ? lhs(in) : NULL;
}

/* An iota has one axis, and is broadcast along the others. One of length 1 is zero. */
static Instr *iota(Translator *t, Instr *in)
{
    int64_t axis = attr_int(in, ATTR_IOTA_DIMENSION), size = in->shape->dims.at[axis];
    if (size == 1)
        return emit_splat(t, in->shape, 0);
    if (in->shape->rank == 1)
        return NULL;
    Instr *line = build_iota(&t->b, shape_with_dims(in->shape, INTS(size)), 0);
    return emit_broadcast(t, line, in->shape->dims, INTS(axis));
}

/* Padding nothing is a broadcast, and padding with nothing is the operand. */
static Instr *pad(Translator *t, Instr *in)
{
    if (!lhs(in)->shape->element_count)
        return emit_broadcast(t, rhs(in), in->shape->dims, NO_INTS);
    Padding padding = attr(in, ATTR_PADDING).padding;
    FOR_EACH(dim, padding)
        if (dim->low || dim->high || dim->interior)
            return NULL;
    return lhs(in);
}

/* Empty parts are left out, and a run of one splat is one larger splat. */
static Instr *concatenate(Translator *t, Instr *in)
{
    int64_t axis = attr_ints(in, ATTR_DIMENSIONS).at[0];
    InstrVec parts = {0};
    for (int i = 0, end; i < in->operand_count; i = end) {
        Instr *part = in->operands[i];
        for (end = i + 1; end < in->operand_count && splat_of(part) && in->operands[end] == part;)
            end++;
        int64_t *dims = COPY_ARRAY(t->arena, part->shape->dims.at, part->shape->rank);
        dims[axis] *= end - i;
        if (end - i > 1)
            part = emit_literal(t, shape_with_dims(part->shape, (Ints){dims, part->shape->rank}),
                                splat_of(part));
        if (dims[axis])
            VEC_PUSH(t->arena, &parts, part);
    }
    if (parts.count < in->operand_count && parts.count > 1)
        return emit(t, OP_CONCATENATE, in->shape, instrs_of(parts), in->attrs);
    return parts.count == 1 ? parts.at[0] : NULL;
}

static Instr *emit_slice(Translator *t, Instr *x, const SliceDim *dims)
{
    return emit(t, OP_SLICE, NULL, INSTRS(x), ATTRS(WITH(SLICE, .slice = {dims, x->shape->rank})));
}

/* A slice of all is the operand, and one within a part of a concatenation is a slice of that. */
static Instr *slice(Translator *t, Instr *in)
{
    Instr *x = lhs(in);
    if (shape_same(x->shape, in->shape))
        return x;
    if (!is_bare(x, OP_CONCATENATE) || (t->folding -= x->operand_count) < 0)
        return NULL;
    int64_t axis = attr_ints(x, ATTR_DIMENSIONS).at[0];
    SliceDim *dims = COPY_ARRAY(t->arena, attr(in, ATTR_SLICE).slice.at, x->shape->rank);
    for (int i = 0; dims[axis].start >= 0; i++) {
        int64_t size = x->operands[i]->shape->dims.at[axis];
        if (dims[axis].limit <= size)
            return emit_slice(t, x->operands[i], dims);
        dims[axis].start -= size;
        dims[axis].limit -= size;
    }
    return NULL;
}

/* Starts a window at element `index` of a constant, clamped as dynamic indices are. */
static void place(SliceDim *dim, const Literal *starts, int64_t index, int64_t size)
{
    Type type = starts->shape->type;
    int64_t start = element_int(type, starts->data, starts->shape->element_count > 1 ? index : 0);
    start = start < 0 && type_is(type, CLASS_UNSIGNED) ? INT64_MAX : max64(start, 0);
    dim->start = min64(start, size - dim->limit);
    dim->limit += dim->start;
}

static SliceDim *window_of(Translator *t, Ints sizes)
{
    SliceDim *dims = NEW_ARRAY(t->arena, SliceDim, sizes.count);
    for (int i = 0; i < sizes.count; i++)
        dims[i] = (SliceDim){0, sizes.at[i], 1};
    return dims;
}

/* At constant indices it is a slice. */
static Instr *dynamic_slice(Translator *t, Instr *in)
{
    SliceDim *dims = window_of(t, in->shape->dims);
    for (int i = 0; i < in->shape->rank; i++) {
        if (!splat_of(in->operands[i + 1]))
            return NULL;
        place(&dims[i], splat_of(in->operands[i + 1]), 0, lhs(in)->shape->dims.at[i]);
    }
    return emit_slice(t, lhs(in), dims);
}

/* So is the gather of one window. */
static Instr *gather(Translator *t, Instr *in)
{
    const Literal *starts = constant_of(rhs(in));
    if (!starts || rhs(in)->shape->rank > 1 || attr_int(in, ATTR_INDEX_VECTOR_DIM))
        return NULL;
    Ints axes = attr_ints(in, ATTR_START_INDEX_MAP), sizes = attr_ints(in, ATTR_SLICE_SIZES);
    if (ints_product(sizes) != in->shape->element_count)
        return NULL;
    SliceDim *dims = window_of(t, sizes);
    for (int i = 0; i < axes.count; i++)
        place(&dims[axes.at[i]], starts, i, lhs(in)->shape->dims.at[axes.at[i]]);
    return emit_reshape(t, emit_slice(t, lhs(in), dims), in->shape->dims);
}

/* An update of nothing is the operand, and one of everything at 0 is the update. */
static Instr *update_slice(UNUSED Translator *t, Instr *in)
{
    if (!rhs(in)->shape->element_count)
        return lhs(in);
    for (int i = 2; i < in->operand_count; i++)
        if (!is_splat_of(in->operands[i], 0))
            return NULL;
    return shape_same(rhs(in)->shape, in->shape) ? rhs(in) : NULL;
}

/* Over no axes it is its input, and of no elements its initial value. */
static Instr *reduce(Translator *t, Instr *in)
{
    if (in->operand_count != 2)
        return NULL;
    if (!attr_ints(in, ATTR_DIMENSIONS).count)
        return if_same_shape(t, in);
    return lhs(in)->shape->element_count ? NULL
                                         : emit_broadcast(t, rhs(in), in->shape->dims, NO_INTS);
}

static Instr *dimension_size(Translator *t, Instr *in)
{
    return emit_splat(t, in->shape,
                      (double)lhs(in)->shape->dims.at[attr_ints(in, ATTR_DIMENSIONS).at[0]]);
}

/* get-tuple-element(tuple(x, y), 1) = y */
static Instr *element(UNUSED Translator *t, Instr *in)
{
    return is_bare(lhs(in), OP_TUPLE) ? lhs(in)->operands[attr_int(in, ATTR_INDEX)] : NULL;
}

/* A tuple of all the elements of x, in order, is x. */
static Instr *tuple(UNUSED Translator *t, Instr *in)
{
    for (int i = 0; i < in->operand_count; i++)
        if (!is_bare(in->operands[i], OP_GET_TUPLE_ELEMENT) ||
            lhs(in->operands[i]) != lhs(lhs(in)) || attr_int(in->operands[i], ATTR_INDEX) != i)
            return NULL;
    return in->operand_count && shape_same(lhs(lhs(in))->shape, in->shape) ? lhs(lhs(in)) : NULL;
}

static Simplification *const simplifications[OP_COUNT] = {
    [OP_ADD] = sum,
    [OP_SUBTRACT] = sum,
    [OP_MULTIPLY] = product,
    [OP_AND] = bitwise,
    [OP_OR] = bitwise,
    [OP_XOR] = bitwise,
    [OP_COMPARE] = compare,
    [OP_SELECT] = selection,
    [OP_CONVERT] = if_same_shape,
    [OP_REAL] = complex_part,
    [OP_IMAG] = complex_part,
    [OP_COMPLEX] = complex_whole,
    [OP_BROADCAST] = broadcast,
    [OP_RESHAPE] = reshape,
    [OP_TRANSPOSE] = transpose,
    [OP_REVERSE] = reverse,
    [OP_IOTA] = iota,
    [OP_PAD] = pad,
    [OP_CONCATENATE] = concatenate,
    [OP_SLICE] = slice,
    [OP_DYNAMIC_SLICE] = dynamic_slice,
    [OP_GATHER] = gather,
    [OP_DYNAMIC_UPDATE_SLICE] = update_slice,
    [OP_REDUCE] = reduce,
    [OP_GET_DIMENSION_SIZE] = dimension_size,
    [OP_GET_TUPLE_ELEMENT] = element,
    [OP_TUPLE] = tuple,
};

static bool is_empty(const Instr *in)
{
    return shape_is_array(in->shape) && !in->shape->element_count;
}

Instr *emit_simpler(Translator *t, Instr *in)
{
    if (!in || t->is_annotated || in->shape->has_dynamic || has_effects(t, in))
        return in;
    if (is_empty(in))
        return emit_splat(t, in->shape, 0);
    for (int i = 0; i < in->operand_count; i++) {
        if (in->operands[i]->shape->has_dynamic)
            return in;
        if (is_empty(in->operands[i]) && !constant_of(in->operands[i])) {
            instr_set_operand(in, i, emit_splat(t, in->operands[i]->shape, 0));
            instr_move_before(in, NULL);
        }
    }
    Instr *simpler = emit_folded(t, in);
    if (simpler)
        return simpler;
    if (op_has(in->op, TRAIT_COMMUTES) && in->op != OP_MULHI && constant_of(lhs(in)) &&
        !constant_of(rhs(in)))
        instr_set_operands(in, INSTRS(rhs(in), lhs(in)));
    simpler = simplifications[in->op] ? simplifications[in->op](t, in) : NULL;
    return simpler || failed(t) ? simpler : in;
}
