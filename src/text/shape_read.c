/* Reading shapes and layouts. */
#include "base/suggest.h"
#include "text/syntax.h"

static const char *const sparse_message =
    "sparse arrays were an experiment that XLA withdrew, and are not supported";

static Type read_type(Cursor *c)
{
    Str name = cursor_word(c, "a shape");
    Type type = type_named(name);
    if (type < TYPE_TUPLE)
        return type;
    Suggestion near = {.word = name};
    for (type = 0; type < TYPE_TUPLE; type++)
        suggest_consider(&near, type_name(type));
    if (!c->failed)
        cursor_fail(c, name.at, "unknown element type '%.*s'%s", STR_ARGS(name),
                    suggest_text(&near));
    return TYPE_F32;
}

static int64_t read_count(Cursor *c, const char *what)
{
    const char *start = cursor_mark(c);
    int64_t count = cursor_int(c);
    return count < 0 ? cursor_fail(c, start, "%s cannot be negative", what) : count;
}

/* Checks the size with every unbounded dimension at 1. */
static bool size_fits(Type type, Ints dims)
{
    int64_t bounded[MAX_RANK], bytes;
    for (int64_t i = 0; i < dims.count; i++)
        bounded[i] = dims.at[i] == DIM_UNBOUNDED ? 1 : dims.at[i];
    int64_t count = ints_product((Ints){bounded, dims.count});
    return count >= 0 && checked_multiply(count, type_bytes(type), &bytes);
}

static const Shape *read_type_and_dims(Cursor *c)
{
    const char *start = cursor_mark(c);
    Type type = read_type(c);
    int64_t sizes[MAX_RANK];
    Ints dims = {sizes, 0};
    uint64_t dynamic = 0;
    FOR_EACH_ITEM(c, '[', ']') {
        if (dims.count == MAX_RANK) {
            cursor_fail(c, start, "this shape's rank is over the limit of %d dimensions", MAX_RANK);
            break;
        }
        dynamic |= (uint64_t)cursor_eat_text(c, "<=") << dims.count;
        sizes[dims.count++] = cursor_eat(c, '?') ? DIM_UNBOUNDED : read_count(c, "a dimension");
    }
    if (!size_fits(type, dims))
        cursor_fail(c, start, "this shape is too large: its size in bytes overflows 64 bits");
    if (dims.count && !type_is(type, CLASS_ANY))
        cursor_fail(c, start, "%s[] has no dimensions", type_name(type));
    if (!c->failed && strncmp(c->at, "sparse{", strlen("sparse{")) == 0)
        cursor_fail(c, start, "%s", sparse_message);
    return c->failed ? shape_scalar(c->module->shapes, TYPE_F32)
                     : shape_dynamic_array(c->module->shapes, type, dims, dynamic);
}

static IntLists read_tiles(Cursor *c)
{
    VEC(Ints) tiles = {0};
    do {
        IntVec tile = {0};
        FOR_EACH_ITEM(c, '(', ')')
            VEC_PUSH(&c->scratch, &tile,
                     cursor_eat(c, '*') ? TILE_COMBINE : read_count(c, "a tile's size"));
        VEC_PUSH(&c->scratch, &tiles, ints_of(tile));
    } while (cursor_peek(c) == '(');
    return (IntLists){tiles.at, tiles.count};
}

static IntLists read_splits(Cursor *c)
{
    VEC(Ints) splits = {0};
    do {
        cursor_expect(c, '(');
        Ints axis = INTS(read_count(c, "an axis"));
        VEC_PUSH(&c->scratch, &splits, ints_concat(&c->scratch, axis, cursor_ints(c, ':', ')')));
    } while (cursor_peek(c) == '(');
    return (IntLists){splits.at, splits.count};
}

static Type read_index_type(Cursor *c)
{
    const char *start = cursor_mark(c);
    Type type = read_type(c);
    if (!type_is(type, CLASS_INTEGER))
        cursor_fail(c, start, "expected an integer type, found %s", type_name(type));
    return type;
}

/* One of the details that have a single value in parentheses. */
static void read_lettered(Cursor *c, char letter, LayoutDetails *d)
{
    cursor_expect(c, '(');
    if (letter == '#' || letter == '*') {
        *(letter == '#' ? &d->index_type : &d->pointer_type) = read_index_type(c);
    } else if (letter == 'P') {
        d->physical = cursor_enter(c) ? shape_read(c) : NULL;
        cursor_leave(c);
    } else {
        *(letter == 'L'   ? &d->tail_padding
          : letter == 'E' ? &d->element_bits
          : letter == 'S' ? &d->memory_space
                          : &d->metadata_prefix_bytes) = read_count(c, "a layout's number");
    }
    cursor_expect(c, ')');
}

static void read_details(Cursor *c, LayoutDetails *d)
{
    for (char letter; (letter = cursor_peek(c)) && letter != '}';) {
        if (letter == 'D')
            cursor_fail(c, c->at, "%s", sparse_message);
        else if (cursor_eat_text(c, "SC"))
            d->splits = read_splits(c);
        else if (cursor_eat(c, 'T'))
            d->tiles = read_tiles(c);
        else if (strchr("L#*ESPM", letter) && cursor_eat(c, letter))
            read_lettered(c, letter, d);
        else
            cursor_expected(c, "a layout detail such as T(8,128) or S(1), or '}'");
    }
    if (d->tail_padding == 1)
        d->tail_padding = 0;
}

static const Shape *read_layout(Cursor *c, const Shape *array)
{
    const char *start = cursor_mark(c);
    LayoutDetails details = {0};
    IntVec order = {0};
    cursor_expect(c, '{');
    while (cursor_peek(c) && !strchr(":}", *c->at) && (!order.count || cursor_expect(c, ',')))
        VEC_PUSH(&c->scratch, &order, cursor_int(c));
    if (cursor_eat(c, ':'))
        read_details(c, &details);
    cursor_expect(c, '}');
    if (!ints_is_permutation(ints_of(order), array->rank))
        cursor_fail(c, start, "a layout must name each axis of %s once",
                    shape_text(&c->scratch, array));
    return c->failed ? array : shape_with_layout(array, (Layout){ints_of(order), &details});
}

/* Before a literal, braces are a layout only if they touch the shape and a value follows them. */
static bool layout_is_next(Cursor *c, bool before_literal)
{
    if (!before_literal || *c->at != '{')
        return !before_literal && cursor_peek(c) == '{';
    const char *end = c->at + 1 + strspn(c->at + 1, "0123456789, ");
    return *end == ':' || (*end == '}' && end[1 + strspn(end + 1, " ")] == '{');
}

static const Shape *read_any(Cursor *c, bool before_literal)
{
    if (cursor_peek(c) == '(') {
        VEC(const Shape *) elements = {0};
        cursor_enter(c);
        FOR_EACH_ITEM(c, '(', ')')
            VEC_PUSH(&c->scratch, &elements, read_any(c, false));
        cursor_leave(c);
        return shape_tuple(c->module->shapes, (ShapeList){elements.at, elements.count});
    }
    bool is_buffer = cursor_eat_text(c, "b(");
    const Shape *array = read_type_and_dims(c);
    if (layout_is_next(c, before_literal))
        array = read_layout(c, array);
    return is_buffer && cursor_expect(c, ')') ? shape_buffer(array) : array;
}

const Shape *shape_read(Cursor *c)
{
    return read_any(c, false);
}

const Shape *shape_read_before_literal(Cursor *c)
{
    return read_any(c, true);
}

bool shape_is_next(Cursor *c)
{
    if (!is_letter(cursor_peek(c)))
        return false;
    const char *end = c->at;
    while (is_name_char(*end))
        end++;
    return *end == '[';
}

const Shape *shape_of_token(Cursor *c, Str text)
{
    void **slot = map_str_slot(&c->shapes, text);
    if (!*slot) {
        const char *end = text.at + text.count;
        c->at = text.at;
        bool is_buffer = cursor_eat_text(c, "b(");
        const Shape *array = read_type_and_dims(c);
        if (c->at < end - is_buffer)
            array = read_layout(c, array);
        *slot = (void *)(is_buffer ? shape_buffer(array) : array);
        c->at = end;
    }
    return *slot;
}
