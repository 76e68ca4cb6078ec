/* Types in MLIR text. */
#include "stablehlo/parser.h"

static const Shape *checked(Parser *p, const char *start, const Shape *shape, const char *problem)
{
    if (!shape)
        cursor_fail(&p->text, start, "%s", problem);
    return shape ? shape : shape_scalar(p->tree->module->shapes, TYPE_PRED);
}

/* #stablehlo.bounds<4, ?> or #stablehlo.type_extensions<bounds = [4, ?]> */
static Ints read_bounds(Parser *p)
{
    const char *start = cursor_mark(&p->text);
    const Term *encoding = read_term(p), *listed = entries_get(encoding->items, "bounds");
    IntVec bounds = {0};
    if (encoding->kind != TERM_RECORD || !(listed || str_is(encoding->text, "bounds")))
        cursor_fail(&p->text, start, "HLO cannot hold this encoding; make the tensor a dense one");
    FOR_EACH(bound, (listed ? listed : encoding)->items)
        VEC_PUSH(parser_arena(p), &bounds,
                 bound->value->kind == TERM_INT ? bound->value->number : -1);
    return ints_of(bounds);
}

/* What follows `tensor` or `memref`. */
static const Shape *read_tensor(Parser *p, const char *start)
{
    Cursor *c = &p->text;
    IntVec sizes = {0};
    cursor_expect(c, '<');
    if (cursor_eat(c, '*'))
        return checked(p, start, NULL, unranked_problem);
    while (cursor_peek(c) == '?' || is_digit(cursor_peek(c))) {
        VEC_PUSH(parser_arena(p), &sizes, cursor_eat(c, '?') ? DIM_UNBOUNDED : cursor_int(c));
        cursor_expect(c, 'x');
    }
    const char *element_start = cursor_mark(c), *problem = NULL;
    const Term *element = read_type(p);
    if (element->kind != TERM_ELEMENT)
        cursor_fail(c, element_start, "a tensor's elements must be numbers");
    Ints bounds = cursor_eat(c, ',') ? read_bounds(p) : NO_INTS;
    cursor_expect(c, '>');
    const Shape *shape = tensor_type(p->tree, element->text, ints_of(sizes), bounds, &problem);
    return checked(p, start, shape, problem);
}

/* A future of one value has that value's shape. */
static const Shape *read_tuple(Parser *p, const char *start, bool is_future)
{
    ShapeVec parts = {0};
    const char *problem = NULL;
    FOR_EACH_ITEM(&p->text, '<', '>')
        VEC_PUSH(parser_arena(p), &parts, read_shape(p));
    if (is_future && parts.count == 1)
        return parts.at[0];
    const Shape *shape = tuple_type(p->tree, (ShapeList){parts.at, parts.count}, &problem);
    return checked(p, start, shape, problem);
}

static const Term *read_function_type(Parser *p)
{
    Shapes *table = p->tree->module->shapes;
    ShapeVec inputs = read_shapes_in_parentheses(p);
    cursor_expect_text(&p->text, "->");
    ShapeVec results = read_result_shapes(p);
    ShapeList both = SHAPES(shape_tuple(table, (ShapeList){inputs.at, inputs.count}),
                            shape_tuple(table, (ShapeList){results.at, results.count}));
    return TERM(p->tree, FUNCTION, .shape = shape_tuple(table, both));
}

static const Term *read_dialect_type(Parser *p, const char *start)
{
    Str name = read_word(p, "a type");
    const Term *alias = map_str_get(&p->aliases, (Str){start, p->text.at - start});
    if (alias)
        return alias;
    const Shape *shape = NULL;
    if (str_is(name, "stablehlo.token") || str_is(name, "mhlo.token"))
        shape = shape_scalar(p->tree->module->shapes, TYPE_TOKEN);
    else if (str_is(name, "stablehlo.future"))
        shape = read_tuple(p, start, true);
    else if (!str_starts_with(name, "quant."))
        cursor_fail(&p->text, start,
                    memchr(name.at, '.', name.count)
                        ? "HLO cannot hold the type '!%.*s'; convert the module to StableHLO first"
                        : "no type named '!%.*s' is defined",
                    STR_ARGS(name));
    return TERM(p->tree, TYPE, .shape = checked(p, start, shape, quantized_problem));
}

static const Term *read_named_type(Parser *p, const char *start)
{
    Str name = read_word(p, "a type");
    if (str_is(name, "tensor"))
        return TERM(p->tree, TYPE, .shape = read_tensor(p, start));
    if (str_is(name, "memref"))
        return TERM(p->tree, TYPE, .shape = shape_buffer(read_tensor(p, start)));
    if (str_is(name, "tuple"))
        return TERM(p->tree, TYPE, .shape = read_tuple(p, start, false));
    if (str_is(name, "complex") && cursor_expect(&p->text, '<')) {
        Str part = read_word(p, "a type");
        name = str_of(arena_printf(parser_arena(p), "complex<%.*s>", STR_ARGS(part)));
        cursor_expect(&p->text, '>');
    }
    return TERM(p->tree, ELEMENT, .text = name);
}

const Term *read_type(Parser *p)
{
    Cursor *c = &p->text;
    const char *start = cursor_mark(c);
    cursor_enter(c);
    const Term *type = cursor_peek(c) == '(' ? read_function_type(p)
                       : cursor_eat(c, '!')  ? read_dialect_type(p, start)
                                             : read_named_type(p, start);
    cursor_leave(c);
    return type;
}

/* Most of a module is tensor types that came before, so those are looked up by their text. */
const Shape *read_shape(Parser *p)
{
    Cursor *c = &p->text;
    const char *start = cursor_mark(c), *end = start;
    while (is_name_char(*end) || *end == '<')
        end++;
    end += *end == '>';
    Str text = {start, end - start};
    const Shape *known = c->failed ? NULL : map_str_get(&c->shapes, text);
    if (known) {
        c->at = end;
        return known;
    }
    const Term *type = read_type(p);
    const Shape *shape = checked(p, start, type->kind == TERM_TYPE ? type->shape : NULL,
                                 "a value must be a tensor, a tuple or a token");
    if (c->at == end && !c->failed && end[-1] == '>')
        *map_str_slot(&c->shapes, text) = (void *)shape;
    return shape;
}

ShapeVec read_shapes(Parser *p)
{
    ShapeVec shapes = {0};
    do
        VEC_PUSH(parser_arena(p), &shapes, read_shape(p));
    while (cursor_eat(&p->text, ','));
    return shapes;
}

ShapeVec read_shapes_in_parentheses(Parser *p)
{
    ShapeVec shapes = {0};
    FOR_EACH_ITEM(&p->text, '(', ')')
        VEC_PUSH(parser_arena(p), &shapes, read_shape(p));
    return shapes;
}

ShapeVec read_result_shapes(Parser *p)
{
    if (cursor_peek(&p->text) == '(')
        return read_shapes_in_parentheses(p);
    ShapeVec shapes = {0};
    VEC_PUSH(parser_arena(p), &shapes, read_shape(p));
    return shapes;
}
