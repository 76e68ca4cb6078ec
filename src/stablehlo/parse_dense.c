/* dense<...> : tensor<...>. The type follows the elements, so it is read first, and the elements
 * then stream into typed storage. */
#include "stablehlo/parser.h"

#include "text/decimal.h"

int hex_digit(char c)
{
    if (is_digit(c))
        return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

/* A model's weights come this way, so it works on blocks, without branches. Returns whether all
 * were digits. */
static bool hex_decode(char *bytes, const char *digits, int64_t size)
{
    enum { BLOCK = 8 };
    typedef uint8_t Digits __attribute__((vector_size(2 * BLOCK)));
    typedef uint16_t Couples __attribute__((vector_size(2 * BLOCK)));
    typedef uint8_t Bytes __attribute__((vector_size(BLOCK)));
    Digits wrong = {0}, block;
    int64_t i = 0;
    for (; i + BLOCK <= size; i += BLOCK) {
        memcpy(&block, digits + 2 * i, sizeof block);
        Digits letters = (Digits)((block | 0x20) - 'a' < 6);
        wrong |= ~(letters | (Digits)(block - '0' < 10));
        Couples pairs = (Couples)((block & 15) + (letters & 9));
        Bytes decoded = __builtin_convertvector(pairs << 4 | pairs >> 8, Bytes);
        memcpy(bytes + i, &decoded, sizeof decoded);
    }
    int all = 0;
    for (int lane = 0; lane < 2 * BLOCK; lane++)
        all |= -wrong[lane];
    for (; i < size; i++) {
        int high = hex_digit(digits[2 * i]), low = hex_digit(digits[2 * i + 1]);
        all |= high | low;
        bytes[i] = (char)((high & 15) << 4 | (low & 15));
    }
    return all >= 0;
}

Str read_hex_string(Parser *p, Arena *arena)
{
    Cursor *c = &p->text;
    const char *start = cursor_mark(c);
    if (!cursor_expect_text(c, "\"0") || !cursor_expect(c, 'x'))
        return STR("");
    const char *digits = c->at, *end = memchr(digits, '"', c->end - digits);
    int64_t size = end ? (end - digits) / 2 : 0;
    char *bytes = NEW_ARRAY(arena, char, size + 1);
    if (!end || (end - digits) % 2 || !hex_decode(bytes, digits, size))
        cursor_fail(c, start, "expected pairs of hexadecimal digits, and a closing quote");
    c->at = end ? end + 1 : c->at;
    return (Str){bytes, size};
}

static bool read_magnitude(Cursor *c, uint64_t *magnitude)
{
    if (c->at[0] != '0' || c->at[1] != 'x')
        return is_digit(*c->at) && decimal_read_digits(&c->at, magnitude);
    bool fits = hex_digit(c->at[2]) >= 0;
    for (c->at += 2, *magnitude = 0; hex_digit(*c->at) >= 0; c->at++) {
        fits &= *magnitude >> 60 == 0;
        *magnitude = *magnitude << 4 | hex_digit(*c->at);
    }
    return fits;
}

/* An integer, or a float's bits. A signless integer may be written as an unsigned one. */
static void read_bits(Cursor *c, Type type, void *data, int64_t index)
{
    const char *start = c->at;
    bool is_negative = type_is(type, CLASS_SIGNED) && cursor_eat(c, '-');
    uint64_t magnitude = 0, most = type == TYPE_PRED ? 1 : UINT64_MAX >> (64 - type_bits(type));
    bool fits = read_magnitude(c, &magnitude);
    if (c->at == start)
        cursor_expected(c, arena_printf(&c->scratch, "an element of %s", element_spelling(type)));
    else if (!fits || magnitude > (is_negative ? most / 2 + 1 : most) || *c->at == '.')
        cursor_fail(c, start, "this is no value of %s", element_spelling(type));
    element_set_bits(type, data, index, (is_negative ? -magnitude : magnitude) & most);
}

void read_element(Parser *p, Type type, void *data, int64_t index)
{
    Cursor *c = &p->text;
    char first = cursor_peek(c);
    if (type_is(type, CLASS_COMPLEX)) {
        for (int part = 0; part < 2 && cursor_expect(c, part ? ',' : '('); part++)
            read_element(p, type_real_part(type), data, 2 * index + part);
        cursor_expect(c, ')');
    } else if (type == TYPE_PRED && is_letter(first)) {
        element_set_int(type, data, index, cursor_bool(c));
    } else if (type_is(type, CLASS_FLOAT) && !(first == '0' && c->at[1] == 'x')) {
        element_set_real(type, data, index, cursor_real(c));
    } else {
        read_bits(c, type, data, index);
    }
}

static void read_nested(Parser *p, Literal *l, int axis, int64_t *index)
{
    Cursor *c = &p->text;
    if (axis == l->shape->rank) {
        read_element(p, l->shape->type, l->data, (*index)++);
        return;
    }
    const char *start = cursor_mark(c);
    int64_t count = 0, size = l->shape->dims.at[axis];
    FOR_EACH_ITEM(c, '[', ']') {
        if (++count > size)
            break;
        read_nested(p, l, axis + 1, index);
    }
    if (count != size)
        cursor_fail(c, start, "dimension %d of %s has %lld elements, but this has %s", axis,
                    type_text(&c->scratch, l->shape), (long long)size,
                    count < size ? "fewer" : "more");
}

static const Literal *read_elements(Parser *p, const Shape *shape, int64_t room)
{
    Cursor *c = &p->text;
    const char *start = cursor_mark(c);
    if (*start == '"') {
        Arena scratch = {0};
        const Literal *l = dense_from_bytes(cursor_arena(c), shape, read_hex_string(p, &scratch));
        arena_free(&scratch);
        if (!l)
            cursor_fail(c, start, "these bytes are not the size of %s",
                        type_text(&c->scratch, shape));
        return l;
    }
    bool is_splat = *start != '[' && *start != '>';
    if (is_splat)
        shape = shape_scalar(shape->table, shape->type);
    if (shape->element_count > room) {
        cursor_fail(c, start, "these are too few elements for %s", type_text(&c->scratch, shape));
        return NULL;
    }
    Literal *l = literal_new(cursor_arena(c), shape);
    int64_t index = 0;
    if (*start != '>' || shape->element_count)
        read_nested(p, l, 0, &index);
    return l;
}

const Term *read_dense(Parser *p)
{
    Cursor *c = &p->text;
    const char *start = cursor_mark(c);
    const char *end = cursor_expect(c, '<') ? memchr(c->at, '>', c->end - c->at) : NULL;
    if (!end) {
        cursor_fail(c, start, "this '<' is never closed");
        return TERM(p->tree, UNIT);
    }
    c->at = end + 1;
    cursor_expect(c, ':');
    const char *type = cursor_mark(c);
    const Shape *shape = read_shape(p);
    if (!shape_is_array(shape) || shape->dynamic)
        cursor_fail(c, type, "a constant must be a tensor of static shape");
    if (c->failed)
        return TERM(p->tree, UNIT);
    const char *after = c->at;
    c->at = start + 1;
    const Literal *literal = read_elements(p, shape, end - start);
    cursor_expect(c, '>');
    c->at = after;
    return c->failed ? TERM(p->tree, UNIT)
                     : TERM(p->tree, DENSE, .literal = literal, .shape = shape);
}
