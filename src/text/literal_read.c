/* Reading literals, straight into their storage. */
#include "text/decimal.h"
#include "text/syntax.h"

#include <math.h>
#include <stdlib.h>

static void out_of_range(Cursor *c, const char *start, Type type)
{
    Str text = {start, c->at - start};
    cursor_fail(c, start, "%.*s is out of range for %s", STR_ARGS(text), type_name(type));
}

static uint64_t read_integer(Cursor *c, Type type)
{
    if (is_letter(cursor_peek(c)) && type == TYPE_PRED)
        return cursor_bool(c);
    const char *start = c->at;
    bool negative = *start == '-', is_signed = type_is(type, CLASS_SIGNED);
    if (!is_digit(start[negative]))
        return cursor_expected(c, type == TYPE_PRED ? "true or false" : "an integer");
    c->at += negative;
    uint64_t magnitude, largest = UINT64_MAX >> (64 - type_bits(type)) >> is_signed;
    bool fits = decimal_read_digits(&c->at, &magnitude);
    bool wraps = type == TYPE_U64 && negative && magnitude && magnitude <= (uint64_t)INT64_MAX + 1;
    if (fits && wraps) /* XLA once printed the upper half of u64 this way. */
        cursor_warn(c, cursor_span(c, start, c->at), "a negative u64 wraps around");
    else if (!fits || magnitude > (negative ? is_signed * (largest + 1) : largest))
        out_of_range(c, start, type);
    if (type == TYPE_PRED)
        return magnitude != 0;
    return negative ? -magnitude : magnitude;
}

/* nan(0x1): the mantissa of a format that has more than one NaN. */
static void set_nan_payload(Cursor *c, const char *start, Type type, void *data, int64_t index)
{
    FloatFormat format = type_table[type].format;
    uint64_t mask = ((uint64_t)1 << format.mantissa_bits) - 1;
    uint64_t payload = strtoull((const char *)memchr(start, '(', c->at - start) + 1, NULL, 16);
    if (format.specials != FLOAT_IEEE || payload == 0 || payload > mask)
        cursor_fail(c, start, "%s has no NaN with this payload", type_name(type));
    else
        element_set_bits(type, data, index, (element_bits(type, data, index) & ~mask) | payload);
}

static bool float_fits(Type type, double value, double stored)
{
    FloatFormat f = type_table[type].format;
    if (f.specials == FLOAT_FINITE)
        return !(float_round_magnitude(f, value) >> (f.exponent_bits + f.mantissa_bits));
    return isfinite(stored) || (f.specials == FLOAT_POWER_OF_2 && value == 0);
}

static void read_float(Cursor *c, Type type, void *data, int64_t index)
{
    const char *start = cursor_mark(c);
    double value = cursor_real(c);
    bool is_word = is_letter(start[*start == '-']);
    if (c->failed)
        return;
    if (type == TYPE_F8E8M0FNU && value > 0 && value < 0x1.8p-127) /* Conversion rounds these up. */
        value = 0x1p-127;
    element_set_real(type, data, index, isnan(value) ? copysign(NAN, value) : value);
    if (!is_word && !float_fits(type, value, element_real(type, data, index)))
        out_of_range(c, start, type);
    if (c->at[-1] == ')')
        set_nan_payload(c, start, type, data, index);
}

static void read_element(Cursor *c, Type type, void *data, int64_t index)
{
    if (type_is(type, CLASS_COMPLEX)) {
        cursor_expect(c, '(');
        read_float(c, type_real_part(type), data, 2 * index);
        cursor_expect(c, ',');
        read_float(c, type_real_part(type), data, 2 * index + 1);
        cursor_expect(c, ')');
        return;
    }
    const char *start = cursor_mark(c);
    if (type_is(type, CLASS_FLOAT))
        read_float(c, type, data, index);
    else
        element_set_bits(type, data, index, read_integer(c, type));
    if (!is_name_char(*c->at))
        return;
    while (is_name_char(*c->at))
        c->at++;
    Str text = {start, c->at - start};
    cursor_fail(c, start, "%.*s is not a value of type %s", STR_ARGS(text), type_name(type));
}

typedef struct {
    const Shape *shape;
    void *data;
    int64_t count, room;
} Filling;

static void read_axis(Cursor *c, Filling *f, int axis)
{
    const Shape *s = f->shape;
    if (axis == s->rank) {
        read_element(c, s->type, f->data, min64(f->count++, f->room - 1));
        return;
    }
    const char *start = cursor_mark(c);
    int64_t size = s->dims.at[axis], count = 0;
    cursor_expect(c, '{');
    for (; !c->failed && !cursor_eat(c, '}'); count++) {
        if (count == size && cursor_peek(c) != ')')
            cursor_fail(c, c->at, "too many values: axis %d of %s has %lld", axis,
                        shape_text(&c->scratch, s), (long long)size);
        read_axis(c, f, axis + 1);
        cursor_eat(c, ',');
    }
    if (count < size)
        cursor_fail(c, start, "too few values: axis %d of %s has %lld, but these are %lld", axis,
                    shape_text(&c->scratch, s), (long long)size, (long long)count);
}

/* XLA takes a lone value for the first element, and zeros for the rest. Those are the only elements
 * that no text stands for, so a module has a budget of them. */
static void *read_lone_value(Cursor *c, const Shape *shape)
{
    enum { MOST_IMPLIED_BYTES = 1 << 28 };
    const char *start = c->at;
    bool fits = shape->element_count && shape_bytes(shape) <= MOST_IMPLIED_BYTES - c->implied_bytes;
    void *data =
        arena_alloc(cursor_arena(c), fits ? shape->element_count : 1, type_bytes(shape->type));
    read_element(c, shape->type, data, 0);
    if (!fits)
        cursor_fail(c, start,
                    "%s needs its values in braces; to repeat one value, broadcast a scalar",
                    shape_text(&c->scratch, shape));
    else if (shape->element_count > 1)
        cursor_warn(c, cursor_span(c, start, c->at),
                    "this sets only the first element, and the rest are 0; to repeat it, broadcast "
                    "a scalar");
    c->implied_bytes += fits ? shape_bytes(shape) : 0;
    return data;
}

/* A shape with more elements than there is text left is read without storage, to find the error. */
static void *read_array(Cursor *c, const Shape *shape)
{
    int64_t left = c->end - c->at;
    Filling f = {shape, .room = shape->element_count > left ? 1 : max64(shape->element_count, 1)};
    f.data = arena_alloc(cursor_arena(c), f.room, type_bytes(shape->type));
    read_axis(c, &f, 0);
    return f.data;
}

static bool eat_ellipsis(Cursor *c)
{
    const char *start = c->at;
    if (cursor_eat(c, '{') && cursor_eat_text(c, "..."))
        return cursor_expect(c, '}');
    c->at = start;
    return false;
}

/* Whether parentheses hold a tuple's shape, which its value then follows. */
static bool tuple_shape_is_next(Cursor *c)
{
    const char *start = c->at;
    int64_t depth = 0;
    do {
        if (cursor_eat(c, '(') || cursor_eat(c, ')'))
            depth += c->at[-1] == '(' ? 1 : -1;
        else if (depth && shape_is_next(c))
            shape_read_before_literal(c);
        else if (!depth || !cursor_eat(c, ','))
            break;
    } while (depth);
    bool found = c->at != start && depth == 0 && cursor_peek(c) == '(';
    c->at = start;
    return found;
}

/* Until 2019 a value could repeat its shape. */
static void skip_repeated_shape(Cursor *c, const Shape *shape)
{
    const char *start = cursor_mark(c);
    if (!(shape_is_tuple(shape) ? tuple_shape_is_next(c) : shape_is_next(c)))
        return;
    if (!shape_same(shape_read_before_literal(c), shape))
        cursor_fail(c, start, "the value's shape differs from %s", shape_text(&c->scratch, shape));
}

static void read_value(Cursor *c, Literal *l, const Shape *shape, bool elided);

static void read_tuple(Cursor *c, Literal *l, bool elided)
{
    ShapeList shapes = l->shape->elements;
    l->elements = NEW_ARRAY(cursor_arena(c), Literal, shapes.count);
    if (!elided)
        cursor_expect(c, '(');
    for (int64_t i = 0; i < shapes.count; i++) {
        if (i && !elided)
            cursor_expect(c, ',');
        read_value(c, &l->elements[i], shapes.at[i], elided);
    }
    if (!elided)
        cursor_expect(c, ')');
}

static void read_value(Cursor *c, Literal *l, const Shape *shape, bool elided)
{
    l->shape = shape;
    if (!elided) {
        skip_repeated_shape(c, shape);
        elided = eat_ellipsis(c);
    }
    if (shape_is_tuple(shape))
        read_tuple(c, l, elided);
    else if (shape_is_token(shape))
        (void)(elided || cursor_expect_text(c, "token"));
    else if (!shape_is_array(shape) || shape->element_count < 0)
        cursor_fail(c, cursor_mark(c), "a constant cannot be %s", shape_text(&c->scratch, shape));
    else if (!elided)
        l->data =
            shape->rank && cursor_peek(c) != '{' ? read_lone_value(c, shape) : read_array(c, shape);
}

const Literal *literal_read_bare(Cursor *c, const Shape *shape)
{
    Literal *l = NEW(cursor_arena(c), Literal);
    read_value(c, l, shape, false);
    return l;
}

static const Literal *read_shaped_tuple(Cursor *c)
{
    VEC(Literal) elements = {0};
    VEC(const Shape *) shapes = {0};
    cursor_enter(c);
    FOR_EACH_ITEM(c, '(', ')') {
        VEC_PUSH(cursor_arena(c), &elements, *literal_read(c));
        VEC_PUSH(&c->scratch, &shapes, VEC_LAST(&elements).shape);
    }
    cursor_leave(c);
    Literal *l = NEW(cursor_arena(c), Literal);
    l->shape = shape_tuple(c->module->shapes, (ShapeList){shapes.at, shapes.count});
    l->elements = elements.at;
    return l;
}

const Literal *literal_read(Cursor *c)
{
    if (cursor_peek(c) == '(' && !tuple_shape_is_next(c))
        return read_shaped_tuple(c);
    if (!shape_is_next(c) && cursor_eat_text(c, "token"))
        return literal_new(cursor_arena(c), shape_scalar(c->module->shapes, TYPE_TOKEN));
    return literal_read_bare(c, shape_read_before_literal(c));
}
