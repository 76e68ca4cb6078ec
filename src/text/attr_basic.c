/* Attribute values that are numbers, words, strings, shapes or literals, and lists of those. */
#include "text/decimal.h"
#include "text/syntax.h"

static AttrValue read_int(Cursor *c, UNUSED const AttrInfo *info)
{
    return (AttrValue){.number = cursor_int(c)};
}

static void print_int(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    buf_int(out, v.number);
}

const Syntax syntax_int = {read_int, print_int};

/* A bool is an enumeration without names. */
static AttrValue read_choice(Cursor *c, const AttrInfo *info)
{
    return (AttrValue){.number = info->names ? cursor_choice(c, info->names) : cursor_bool(c)};
}

static void print_choice(Buf *out, AttrValue v, const AttrInfo *info)
{
    buf_text(out, info->names ? info->names[v.number] : v.number ? "true" : "false");
}

const Syntax syntax_bool = {read_choice, print_choice}, syntax_enum = {read_choice, print_choice};

/* A list of one may lack its braces. */
static AttrValue read_choices(Cursor *c, const AttrInfo *info)
{
    IntVec list = {0};
    if (cursor_peek(c) != '{')
        VEC_PUSH(cursor_arena(c), &list, read_choice(c, info).number);
    else
        FOR_EACH_ITEM(c, '{', '}')
            VEC_PUSH(cursor_arena(c), &list, read_choice(c, info).number);
    return (AttrValue){.ints = ints_of(list)};
}

static void print_choices(Buf *out, AttrValue v, const AttrInfo *info)
{
    buf_char(out, '{');
    FOR_EACH(item, v.ints) {
        buf_text(out, item == v.ints.at ? "" : ",");
        print_choice(out, (AttrValue){.number = *item}, info);
    }
    buf_char(out, '}');
}

const Syntax syntax_bools = {read_choices, print_choices};
const Syntax syntax_enums = {read_choices, print_choices};

/* XLA holds these in single precision. */
static AttrValue read_float(Cursor *c, UNUSED const AttrInfo *info)
{
    return (AttrValue){.real = (float)cursor_real(c)};
}

static void print_float(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    decimal_print_float(out, (float)v.real);
}

const Syntax syntax_float = {read_float, print_float};

static AttrValue read_string(Cursor *c, const AttrInfo *info)
{
    return (AttrValue){.text = info->kind == KIND_CONFIG ? config_read(c) : string_read(c)};
}

static void print_string(Buf *out, AttrValue v, const AttrInfo *info)
{
    (info->kind == KIND_CONFIG ? config_print : string_print)(out, v.text);
}

const Syntax syntax_string = {read_string, print_string};
const Syntax syntax_config = {read_string, print_string};

void braced_ints_print(Buf *out, Ints list)
{
    buf_char(out, '{');
    ints_print(out, list);
    buf_char(out, '}');
}

static AttrValue read_ints(Cursor *c, UNUSED const AttrInfo *info)
{
    return (AttrValue){.ints = cursor_ints(c, '{', '}')};
}

static void print_ints(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    braced_ints_print(out, v.ints);
}

const Syntax syntax_ints = {read_ints, print_ints};

IntLists int_lists_read(Cursor *c)
{
    VEC(Ints) lists = {0};
    FOR_EACH_ITEM(c, '{', '}')
        VEC_PUSH(cursor_arena(c), &lists, cursor_ints(c, '{', '}'));
    return (IntLists){lists.at, lists.count};
}

void int_lists_print(Buf *out, IntLists lists)
{
    buf_char(out, '{');
    FOR_EACH(list, lists) {
        buf_text(out, list == lists.at ? "" : ",");
        braced_ints_print(out, *list);
    }
    buf_char(out, '}');
}

static AttrValue read_int_lists(Cursor *c, UNUSED const AttrInfo *info)
{
    return (AttrValue){.lists = int_lists_read(c)};
}

static void print_int_lists(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    int_lists_print(out, v.lists);
}

const Syntax syntax_int_lists = {read_int_lists, print_int_lists};

static AttrValue read_shape(Cursor *c, UNUSED const AttrInfo *info)
{
    return (AttrValue){.shape = shape_read(c)};
}

static void print_shape(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    shape_print(out, v.shape, true);
}

const Syntax syntax_shape = {read_shape, print_shape};

static const Shape *read_shape_list(Cursor *c, char open, char close)
{
    VEC(const Shape *) shapes = {0};
    FOR_EACH_ITEM(c, open, close)
        VEC_PUSH(&c->scratch, &shapes, shape_read(c));
    return shape_tuple(c->module->shapes, (ShapeList){shapes.at, shapes.count});
}

static AttrValue read_shapes(Cursor *c, UNUSED const AttrInfo *info)
{
    return (AttrValue){.shape = read_shape_list(c, '{', '}')};
}

static void print_shapes(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    buf_char(out, '{');
    FOR_EACH(shape, v.shape->elements) {
        buf_text(out, shape == v.shape->elements.at ? "" : ", ");
        shape_print(out, *shape, true);
    }
    buf_char(out, '}');
}

const Syntax syntax_shapes = {read_shapes, print_shapes};

static AttrValue read_signature(Cursor *c, UNUSED const AttrInfo *info)
{
    Signature signature;
    cursor_expect(c, '{');
    signature.parameters = read_shape_list(c, '(', ')');
    cursor_expect_text(c, "->");
    signature.result = shape_read(c);
    cursor_expect(c, '}');
    return (AttrValue){.signature = signature};
}

static void print_signature(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    buf_char(out, '{');
    shape_print(out, v.signature.parameters, true);
    buf_text(out, "->");
    shape_print(out, v.signature.result, true);
    buf_char(out, '}');
}

const Syntax syntax_signature = {read_signature, print_signature};

static AttrValue read_literal(Cursor *c, UNUSED const AttrInfo *info)
{
    return (AttrValue){.literal = literal_read(c)};
}

static void print_literal(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    literal_print_with_layout(out, v.literal);
}

const Syntax syntax_literal = {read_literal, print_literal};
