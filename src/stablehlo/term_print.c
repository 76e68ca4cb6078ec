/* Attributes as MLIR prints them. XLA keeps that text in backend configs and frontend attributes.
 */
#include "stablehlo/tree.h"
#include "text/cursor.h"
#include "text/decimal.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_LISTED = 100 /* Elements; a larger tensor is in hexadecimal. */ };

static const char hex_digits[] = "0123456789ABCDEF";

static void print_byte(Buf *out, uint8_t byte)
{
    buf_char(out, hex_digits[byte >> 4]);
    buf_char(out, hex_digits[byte & 15]);
}

void quoted_print(Buf *out, Str text)
{
    buf_char(out, '"');
    FOR_EACH(c, text) {
        if (*c == '\\') {
            buf_text(out, "\\\\");
        } else if (*c >= ' ' && *c <= '~' && *c != '"') {
            buf_char(out, *c);
        } else {
            buf_char(out, '\\');
            print_byte(out, *c);
        }
    }
    buf_char(out, '"');
}

void identifier_print(Buf *out, Str name)
{
    bool is_bare = name.count && is_letter(name.at[0]);
    FOR_EACH(c, name)
        is_bare &= is_letter(*c) || is_digit(*c) || *c == '.' || *c == '$';
    if (is_bare)
        buf_str(out, name);
    else
        quoted_print(out, name);
}

/* 1.500000e+00, in any locale. */
static void print_scientific(Buf *out, double value)
{
    int64_t start = out->count;
    buf_printf(out, "%.5e", value);
    const char *exponent = strchr(buf_view(out).at + start, 'e');
    char tail[8] = "";
    memcpy(tail, exponent, strnlen(exponent, sizeof tail - 1));
    char fraction[5];
    memcpy(fraction, exponent - sizeof fraction, sizeof fraction);
    out->count = start + 1 + (signbit(value) != 0);
    buf_printf(out, ".%.5s0%s", fraction, tail);
}

/* Six digits if they read back as the same bits, else all of them, else the bits themselves. */
static void print_real(Buf *out, Type type, const void *data, int64_t index)
{
    double value = element_real(type, data, index), read = 0;
    uint64_t bits = element_bits(type, data, index), cell = 0;
    int64_t start = out->count;
    if (isfinite(value)) {
        print_scientific(out, value);
        const char *text = buf_view(out).at + start;
        decimal_read(&text, &read);
        element_set_real(type, &cell, 0, read);
        if (element_bits(type, &cell, 0) == bits)
            return;
        out->count = start;
        decimal_print(out, value, type == TYPE_F64 ? 17 : 9);
        if (strchr(buf_view(out).at + start, '.'))
            return;
        out->count = start;
    }
    buf_printf(out, "0x%" PRIX64, bits);
}

static void print_element(Buf *out, Type type, const void *data, int64_t index)
{
    if (type == TYPE_PRED) {
        buf_text(out, element_int(type, data, index) ? "true" : "false");
    } else if (type_is(type, CLASS_COMPLEX)) {
        for (int part = 0; part < 2; part++) {
            buf_char(out, part ? ',' : '(');
            print_real(out, type_real_part(type), data, 2 * index + part);
        }
        buf_char(out, ')');
    } else if (type_is(type, CLASS_FLOAT)) {
        print_real(out, type, data, index);
    } else if (type_is(type, CLASS_UNSIGNED)) {
        buf_uint(out, element_bits(type, data, index));
    } else {
        buf_int(out, element_int(type, data, index));
    }
}

static void print_nested(Buf *out, const Literal *l, int axis, int64_t *index)
{
    if (axis == l->shape->rank) {
        print_element(out, l->shape->type, l->data, (*index)++);
        return;
    }
    for (int64_t i = 0; i < l->shape->dims.at[axis]; i++) {
        buf_text(out, i ? ", " : "[");
        print_nested(out, l, axis + 1, index);
    }
    buf_char(out, ']');
}

static void print_elements(Buf *out, const Literal *l)
{
    const Shape *shape = l->shape;
    int64_t index = 0;
    if (literal_is_splat(l)) {
        print_element(out, shape->type, l->data, 0);
    } else if (shape->element_count > MAX_LISTED && shape->type != TYPE_PRED) {
        buf_text(out, "\"0x");
        for (int64_t i = 0, size = shape_bytes(shape); i < size; i++)
            print_byte(out, ((const uint8_t *)l->data)[i]);
        buf_char(out, '"');
    } else if (shape->element_count) {
        print_nested(out, l, 0, &index);
    }
}

static void print_dense(Buf *out, const Term *term)
{
    if (term->kind == TERM_RESOURCE) {
        buf_printf(out, "dense_resource<%.*s", STR_ARGS(term->text));
    } else {
        buf_text(out, "dense<");
        print_elements(out, term->literal);
    }
    buf_text(out, "> : ");

    type_print(out, term->shape);
}

/* In a list, MLIR leaves out the types that are the defaults. */
static void print_number(Buf *out, const Term *term, bool is_listed, bool is_typed)
{
    Type type = element_named(term->text);
    uint64_t cell = 0;
    if (term->kind == TERM_REAL) {
        type = type_is(type == TYPE_COUNT ? TYPE_PRED : type, CLASS_FLOAT) ? type : TYPE_F64;
        element_set_real(type, &cell, 0, term->real);
        print_real(out, type, &cell, 0);
    } else if (type == TYPE_U64) {
        buf_uint(out, term->number);
    } else {
        buf_int(out, term->number);
    }
    if (is_typed && !(is_listed && (str_is(term->text, "i64") || str_is(term->text, "f64"))))
        buf_printf(out, " : %.*s", STR_ARGS(term->text));
}

static bool print_items(Buf *out, const Term *term, int64_t limit, const char *close)
{
    FOR_EACH(item, term->items) {
        const Term *value = item->value;
        buf_text(out, item == term->items.at ? "" : ", ");
        if (item->key.count) {
            identifier_print(out, item->key);
            if (value->kind == TERM_UNIT)
                continue;
            buf_text(out, " = ");
        }
        if (value->kind == TERM_INT || value->kind == TERM_REAL)
            print_number(out, value, term->kind == TERM_LIST,
                         term->kind == TERM_LIST || term->kind == TERM_DICTIONARY);
        else if (!term_print(out, value, limit))
            return false;
    }
    buf_text(out, close);
    return out->count <= limit;
}

bool term_print(Buf *out, const Term *term, int64_t limit)
{
    switch (term->kind) {
    case TERM_LIST:
        buf_char(out, '[');
        return print_items(out, term, limit, "]");
    case TERM_ARRAY:
        buf_printf(out, "array<%.*s%s", STR_ARGS(term->text), term->items.count ? ": " : "");
        return print_items(out, term, limit, ">");
    case TERM_DICTIONARY:
        buf_char(out, '{');
        return print_items(out, term, limit, "}");
    case TERM_RECORD:
        buf_printf(out, "#stablehlo.%.*s<", STR_ARGS(term->text));
        return print_items(out, term, limit, ">");
    case TERM_BOOL:
        buf_text(out, term->number ? "true" : "false");
        break;
    case TERM_INT:
    case TERM_REAL:
        print_number(out, term, false, true);
        break;
    case TERM_STRING:
        quoted_print(out, term->text);
        break;
    case TERM_SYMBOL:
        buf_char(out, '@');
        identifier_print(out, term->text);
        break;
    case TERM_DENSE:
    case TERM_RESOURCE:
        print_dense(out, term);
        break;
    case TERM_TYPE:
        type_print(out, term->shape);
        break;
    case TERM_WORD:
    case TERM_VERBATIM:
    case TERM_ELEMENT:
        buf_str(out, term->text);
        break;
    default:
        buf_text(out, "unit");
    }
    return out->count <= limit;
}
