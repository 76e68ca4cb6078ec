/* Printing literals, on one line. */
#include "text/decimal.h"
#include "text/syntax.h"

#include <math.h>

/* The payload shows unless it is that of the default quiet NaN. */
static void print_nan(Buf *out, Type type, uint64_t bits)
{
    FloatFormat format = type_table[type].format;
    uint64_t quiet = (uint64_t)1 << format.mantissa_bits >> 1, payload = bits & (2 * quiet - 1);
    bool negative = format.specials != FLOAT_POWER_OF_2 && bits >> (type_bits(type) - 1);
    buf_text(out, negative ? "-nan" : "nan");
    if (format.specials == FLOAT_IEEE && payload != quiet)
        buf_printf(out, "(0x%llx)", (unsigned long long)payload);
}

static void print_float(Buf *out, Type type, const void *data, int64_t index)
{
    double value = element_real(type, data, index);
    if (isnan(value))
        print_nan(out, type, element_bits(type, data, index));
    else if (type == TYPE_F32)
        decimal_print_float(out, (float)value);
    else if (type == TYPE_F64)
        decimal_print_double(out, value);
    else /* Enough digits for any value of the type: 2 + floor(bits * log10(2)). */
        decimal_print(out, value, 2 + (type_table[type].format.mantissa_bits + 1) * 301 / 1000);
}

void element_print(Buf *out, Type type, const void *data, int64_t index)
{
    if (type_is(type, CLASS_FLOAT)) {
        print_float(out, type, data, index);
    } else if (type_is(type, CLASS_COMPLEX)) {
        buf_char(out, '(');
        print_float(out, type_real_part(type), data, 2 * index);
        buf_text(out, ", ");
        print_float(out, type_real_part(type), data, 2 * index + 1);
        buf_char(out, ')');
    } else if (type == TYPE_PRED) {
        buf_text(out, element_bits(type, data, index) ? "true" : "false");
    } else if (type_is(type, CLASS_SIGNED)) {
        buf_int(out, element_int(type, data, index));
    } else {
        buf_uint(out, element_bits(type, data, index));
    }
}

/* Prints the part along `axis` that is number `position` of its parent and starts at element
 * `*next`. The blanks, and the comments from rank 4 on, are XLA's. */
static void print_axis(Buf *out, const Literal *l, int axis, int64_t position, int64_t *next)
{
    const Shape *s = l->shape;
    int64_t size = s->dims.at[axis];
    bool innermost = axis == s->rank - 1, numbered = !innermost && axis > 0 && s->rank > 3;
    const char *blank = !innermost || (s->rank > 1 && size > 1) ? " " : "";
    buf_char(out, '{');
    if (numbered)
        buf_printf(out, " /*i%d=%lld*/", axis - 1, (long long)position);
    buf_text(out, numbered && size == 0 ? "" : blank);
    for (int64_t i = 0; i < size; i++) {
        if (i)
            buf_text(out, ", ");
        if (innermost) /* In an array, a pred is 0 or 1. */
            element_print(out, s->type == TYPE_PRED ? TYPE_U8 : s->type, l->data, (*next)++);
        else
            print_axis(out, l, axis + 1, i, next);
    }
    buf_text(out, blank);
    buf_char(out, '}');
}

typedef enum { BARE, WITH_SHAPE, WITH_LAYOUT } Dress;

static void print_value(Buf *out, const Literal *l, Dress dress)
{
    const Shape *s = l->shape;
    if (shape_is_tuple(s)) {
        buf_text(out, dress == WITH_SHAPE ? "(" : "( ");
        for (int64_t i = 0; i < s->elements.count; i++) {
            buf_text(out, i ? ", " : "");
            print_value(out, &l->elements[i], dress);
        }
        buf_text(out, dress == WITH_SHAPE ? ")" : " )");
        return;
    }
    if (dress != BARE && !shape_is_token(s)) {
        shape_print(out, s, dress == WITH_LAYOUT);
        buf_char(out, ' ');
    }
    if (!l->data)
        buf_text(out, shape_is_token(s) ? "token" : "{...}");
    else if (s->rank == 0)
        element_print(out, s->type, l->data, 0);
    else
        print_axis(out, l, 0, 0, &(int64_t){0});
}

void literal_print(Buf *out, const Literal *l)
{
    print_value(out, l, WITH_SHAPE);
}

void literal_print_bare(Buf *out, const Literal *l)
{
    print_value(out, l, BARE);
}

void literal_print_with_layout(Buf *out, const Literal *l)
{
    print_value(out, l, WITH_LAYOUT);
}
