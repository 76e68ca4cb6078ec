/* The requirements that many rules have, and the making of results. */
#include "infer/rules.h"

static const char *classes_text(Infer *cx, unsigned classes)
{
    static const struct {
        unsigned classes;
        const char *text;
    } words[] = {
        {CLASS_PRED, "pred"},
        {CLASS_INTEGER, "integer"},
        {CLASS_SIGNED, "signed integer"},
        {CLASS_UNSIGNED, "unsigned integer"},
        {CLASS_FLOAT, "floating-point"},
        {CLASS_COMPLEX, "complex"},
    };
    const char *text = "";
    for (int i = 0; i < COUNT_OF(words); i++) {
        if ((classes & words[i].classes) != words[i].classes)
            continue;
        classes &= ~words[i].classes;
        const char *joint = !*text ? "" : classes ? ", " : " or ";
        text = arena_printf(&cx->arena, "%s%s%s", text, joint, words[i].text);
    }
    return text;
}

const Shape *expect_declared(Infer *cx)
{
    if (!cx->in->shape)
        return infer_error(cx, "its shape must be given, since the operands do not determine it");
    return cx->in->shape;
}

const Shape *expect_declared_array(Infer *cx, unsigned classes)
{
    const Shape *s = expect_declared(cx);
    if (!s || type_is(s->type, classes))
        return s;
    if (!shape_is_array(s))
        return infer_error(cx, "the result must be an array, not %s", show(cx, s));
    return infer_error(cx, "the result must have %s elements, not be %s", classes_text(cx, classes),
                       show(cx, s));
}

const Shape *expect_array(Infer *cx, int operand, unsigned classes)
{
    const Shape *s = operand_shape(cx->in, operand);
    if (type_is(s->type, classes))
        return s;
    if (!shape_is_array(s))
        return operand_error(cx, operand, "operand %d must be an array, but is %s", operand,
                             show(cx, s));
    return operand_error(cx, operand, "operand %d must have %s elements, but is %s", operand,
                         classes_text(cx, classes), show(cx, s));
}

const Shape *expect_scalar(Infer *cx, int operand, unsigned classes)
{
    const Shape *s = operand_shape(cx->in, operand);
    if (!shape_is_scalar(s))
        return operand_error(cx, operand, "operand %d must be a scalar, but is %s", operand,
                             show(cx, s));
    return expect_array(cx, operand, classes);
}

bool expect_operand(Infer *cx, int operand, const Shape *wanted)
{
    const Shape *s = operand_shape(cx->in, operand);
    return shapes_agree_loosely(s, wanted) ||
           operand_error(cx, operand, "operand %d must be %s, but is %s", operand, show(cx, wanted),
                         show(cx, s));
}

bool expect_token(Infer *cx, int operand)
{
    const Instr *given = cx->in->operands[operand];
    return shape_is_token(given->shape) ||
           operand_error(cx, operand, "operand %d must be a token, but '%.200s' is %s", operand,
                         given->name, show(cx, given->shape));
}

static bool operands_differ(Infer *cx, int operand, int other, const char *property)
{
    return operand_error(cx, operand, "operand %d is %s, but must have the %s of operand %d, %s",
                         operand, show(cx, operand_shape(cx->in, operand)), property, other,
                         show(cx, operand_shape(cx->in, other)));
}

bool expect_same_type(Infer *cx, int operand, int other)
{
    const Shape *s = expect_array(cx, operand, CLASS_ANY);
    return s && (types_agree_loosely(s->type, operand_shape(cx->in, other)->type) ||
                 operands_differ(cx, operand, other, "element type"));
}

bool expect_same_dims(Infer *cx, int operand, int other)
{
    const Shape *s = expect_array(cx, operand, CLASS_ANY);
    return s && (dims_agree(s, operand_shape(cx->in, other)) ||
                 operands_differ(cx, operand, other, "dimensions"));
}

bool expect_operands(Infer *cx, int at_least)
{
    return cx->in->operand_count >= at_least ||
           infer_error(cx, "it needs at least %d operand%s, but has %d", at_least,
                       at_least == 1 ? "" : "s", cx->in->operand_count);
}

static bool check_axes(Infer *cx, AttrId id, Ints axes, const Shape *array)
{
    uint64_t seen = 0;
    FOR_EACH(axis, axes) {
        if (*axis < 0 || *axis >= array->rank)
            return attr_error(cx, id, "%s names axis %" PRId64 ", but %s has rank %d",
                              attr_name(id), *axis, show(cx, array), array->rank);
        if (seen >> *axis & 1)
            return attr_error(cx, id, "%s names axis %" PRId64 " twice", attr_name(id), *axis);
        seen |= (uint64_t)1 << *axis;
    }
    return true;
}

bool expect_axes(Infer *cx, AttrId id, const Shape *array)
{
    return check_axes(cx, id, attr_ints(cx->in, id), array);
}

bool expect_axis(Infer *cx, AttrId id, const Shape *array, int64_t *axis)
{
    AttrValue value = attr(cx->in, id);
    Ints axes = attr_table[id].kind == KIND_INT ? (Ints){&value.number, 1} : value.ints;
    if (axes.count != 1)
        return attr_error(cx, id, "%s must name one axis, not %" PRId64, attr_name(id), axes.count);
    *axis = axes.at[0];
    return check_axes(cx, id, axes, array);
}

bool expect_one_per_axis(Infer *cx, AttrId id, const Shape *array)
{
    int64_t count = attr(cx->in, id).array.count;
    return count == array->rank ||
           attr_error(cx, id, "%s must have an entry for each axis of %s: %d, not %" PRId64,
                      attr_name(id), show(cx, array), array->rank, count);
}

bool expect_parameter_count(Infer *cx, AttrId id, const Computation *callee, int64_t count)
{
    return callee->parameters.count == count ||
           attr_error(cx, id, "'%.200s' must take %" PRId64 " parameter%s, but takes %" PRId64,
                      callee->name, count, count == 1 ? "" : "s", callee->parameters.count);
}

bool expect_parameter(Infer *cx, AttrId id, const Computation *callee, int64_t number,
                      const Shape *argument, ShapesAgree *agree)
{
    const Shape *parameter = callee->parameters.at[number]->shape;
    return agree(parameter, argument) ||
           attr_error(cx, id, "parameter %" PRId64 " of '%.200s' is %s, but is given %s", number,
                      callee->name, show(cx, parameter), show(cx, argument));
}

bool expect_root(Infer *cx, AttrId id, const Computation *callee, const Shape *wanted)
{
    return shapes_agree(callee->root->shape, wanted) ||
           attr_error(cx, id, "'%.200s' must yield %s, but yields %s", callee->name,
                      show(cx, wanted), show(cx, callee->root->shape));
}

static int magnitude_bits(Type integer)
{
    return integer == TYPE_PRED ? 1 : type_bits(integer) - type_is(integer, CLASS_SIGNED);
}

bool conversion_is_lossless(Type from, Type to)
{
    FloatFormat narrow = type_table[from].format, wide = type_table[to].format;
    bool is_wide_float = type_is(to, CLASS_FLOAT) && type_bits(to) >= 16;
    if (type_is(from, CLASS_FLOAT))
        return is_wide_float && from != TYPE_F8E8M0FNU &&
               wide.exponent_bits >= narrow.exponent_bits &&
               wide.mantissa_bits >= narrow.mantissa_bits;
    if (!type_is(from, CLASS_PRED | CLASS_INTEGER))
        return from == TYPE_C64 && to == TYPE_C128;
    if (!type_is(to, CLASS_PRED | CLASS_INTEGER))
        return is_wide_float && type_bits(from) <= wide.mantissa_bits + 1;
    return magnitude_bits(from) <= magnitude_bits(to) &&
           (type_is(to, CLASS_SIGNED) || !type_is(from, CLASS_SIGNED));
}

Type type_promote(Type a, Type b)
{
    const TypeInfo *x = &type_table[a], *y = &type_table[b];
    if (x->class == CLASS_FLOAT && y->class == CLASS_FLOAT &&
        x->format.exponent_bits != y->format.exponent_bits)
        return x->format.exponent_bits > y->format.exponent_bits ? a : b;
    if (x->class == y->class || (type_is(a, CLASS_INTEGER) && type_is(b, CLASS_INTEGER)))
        return x->bits >= y->bits ? a : b;
    return x->class > y->class ? a : b;
}

void dims_add(Dims *dims, int64_t size, bool dynamic)
{
    if (dims->rank < MAX_RANK) {
        dims->at[dims->rank] = size;
        dims->dynamic |= (uint64_t)dynamic << dims->rank;
    }
    dims->rank++;
}

void dims_add_axis(Dims *dims, const Shape *array, int64_t axis)
{
    dims_add(dims, array->dims.at[axis], shape_is_dynamic_dim(array, axis));
}

void dims_add_others(Dims *dims, const Shape *array, uint64_t skipped)
{
    for (int axis = 0; axis < array->rank; axis++)
        if (!(skipped >> axis & 1))
            dims_add_axis(dims, array, axis);
}

Dims dims_of(const Shape *array)
{
    Dims dims = {0};
    dims_add_others(&dims, array, 0);
    return dims;
}

uint64_t axes_mask(Ints axes)
{
    uint64_t mask = 0;
    FOR_EACH(axis, axes)
        mask |= (uint64_t)1 << *axis;
    return mask;
}

static bool declared_is(const Infer *cx, Type type, Ints sizes, uint64_t dynamic)
{
    const Shape *s = cx->in->shape;
    return s && s->type == type && s->dynamic == dynamic && ints_equal(s->dims, sizes);
}

static const Shape *expect_countable(Infer *cx, const Shape *s)
{
    if (s->element_count < 0 && !ints_contain(s->dims, DIM_UNBOUNDED))
        return infer_error(cx, "the result, %s, is too large: its size overflows 64 bits",
                           show(cx, s));
    return s;
}

const Shape *result_array(Infer *cx, Type type, const Dims *dims)
{
    if (dims->rank > MAX_RANK)
        return infer_error(cx, "the result would have rank %d, past the limit of %d", dims->rank,
                           MAX_RANK);
    Ints sizes = {dims->at, dims->rank};
    if (declared_is(cx, type, sizes, dims->dynamic))
        return cx->in->shape;
    return expect_countable(cx, shape_dynamic_array(cx->shapes, type, sizes, dims->dynamic));
}

const Shape *result_retyped(Infer *cx, const Shape *array, Type type)
{
    if (type == array->type)
        return array;
    if (declared_is(cx, type, array->dims, array->dynamic))
        return cx->in->shape;
    return expect_countable(cx, shape_with_type(array, type));
}

const Shape *result_scalar(Infer *cx, Type type)
{
    return declared_is(cx, type, NO_INTS, 0) ? cx->in->shape : shape_scalar(cx->shapes, type);
}

const Shape *result_one_or_tuple(Infer *cx, ShapeList shapes)
{
    return shapes.count == 1 ? shapes.at[0] : shape_tuple(cx->shapes, shapes);
}

ShapeList operand_shapes(Infer *cx, int count)
{
    const Shape **shapes = NEW_ARRAY(&cx->arena, const Shape *, count);
    for (int i = 0; i < count; i++)
        shapes[i] = operand_shape(cx->in, i);
    return (ShapeList){shapes, count};
}
