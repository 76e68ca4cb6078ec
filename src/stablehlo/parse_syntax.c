/* Reads what follows an operation's name, by the steps of its syntax in operation.def. */
#include "stablehlo/parser.h"

#include "base/suggest.h"

static void add_field(Parser *p, Statement *s, const char *start, Str key, const Term *value)
{
    Span span = cursor_span(&p->text, start, p->text.at);
    VEC_PUSH(parser_arena(p), &s->op->attributes, {key, value, span});
}

/* The fields of a record become the operation's, under their names in VHLO. */
static void add_record(Parser *p, Statement *s, const Term *record)
{
    bool is_channel = str_is(record->text, "channel_handle");
    FOR_EACH(item, record->items) {
        Entry entry = *item;
        if (is_channel) {
            entry.key = str_is(item->key, "handle") ? STR("channel_id") : STR("channel_type");
        } else if (str_is(record->text, "ragged_dot") && str_is(item->value->text, "dot")) {
            add_record(p, s, item->value); /* MHLO's holds a whole record of a dot's. */
        } else if (!operation_field(s->op->info, item->key)) {
            Suggestion near = {.word = item->key};
            for (const OperationField *field = s->op->info->fields; field->name; field++)
                suggest_consider(&near, field->name);
            cursor_fail_at(&p->text, item->span, "%s has no '%.*s'%s", s->op->info->name,
                           STR_ARGS(item->key), suggest_text(&near));
        }
        VEC_PUSH(parser_arena(p), &s->op->attributes, entry);
    }
}

/* <attributes>: an optional dictionary. */
static void step_attributes(Parser *p, Statement *s)
{
    if (cursor_peek(&p->text) != '{' || p->text.at[1] == '-')
        return;
    const Term *dictionary = read_term(p);
    FOR_EACH(item, dictionary->items) {
        bool is_nest = str_ends_with(item->key, "dimension_numbers") ||
                       str_is(item->key, "channel_handle") || str_is(item->key, "algorithm");
        if (is_nest && item->value->kind == TERM_RECORD)
            add_record(p, s, item->value);
        else
            VEC_PUSH(parser_arena(p), &s->op->attributes, *item);
    }
}

/* <properties>: an optional dictionary in angle brackets. */
static void step_properties(Parser *p, Statement *s)
{
    if (!cursor_eat(&p->text, '<'))
        return;
    step_attributes(p, s);
    cursor_expect(&p->text, '>');
}

static void add_operand(Parser *p, Values *values)
{
    Value *value = read_operand(p);
    if (value)
        VEC_PUSH(parser_arena(p), values, value);
}

/* A comma that no operand follows belongs to the next step. */
static void step_operands(Parser *p, Statement *s)
{
    Cursor *c = &p->text;
    const char *end = c->at;
    while (cursor_peek(c) == '%') {
        add_operand(p, &s->op->operands);
        end = c->at;
        if (!cursor_eat(c, ','))
            break;
    }
    c->at = end;
}

/* Types. Each of these steps starts with <attributes> and a colon. */

static ShapeList list_of(ShapeVec shapes)
{
    return (ShapeList){shapes.at, shapes.count};
}

static void set_types(Parser *p, Statement *s, const char *start, ShapeList in, ShapeList out)
{
    Values operands = s->op->operands;
    if (in.count != operands.count)
        cursor_fail(&p->text, start, "there are %lld operands, but types for %lld",
                    (long long)operands.count, (long long)in.count);
    for (int64_t i = 0; i < in.count && !p->text.failed; i++)
        if (in.at[i] != operands.at[i]->shape)
            cursor_fail(&p->text, start, "operand %lld is %s, not %s", (long long)i,
                        type_text(parser_arena(p), operands.at[i]->shape),
                        type_text(parser_arena(p), in.at[i]));
    operation_set_results(p->tree, s->op, out);
}

/* Reads up to the types. If those are a function's it reads them too, and returns NULL. */
static const char *begin_types(Parser *p, Statement *s)
{
    step_attributes(p, s);
    cursor_expect(&p->text, ':');
    const char *start = cursor_mark(&p->text);
    if (*start != '(')
        return start;
    ShapeVec inputs = read_shapes_in_parentheses(p);
    cursor_expect_text(&p->text, "->");
    set_types(p, s, start, list_of(inputs), list_of(read_result_shapes(p)));
    return NULL;
}

/* <function>: (a, b) -> c. Most of the others take this form too. */
static void step_function(Parser *p, Statement *s)
{
    if (begin_types(p, s))
        cursor_expected(&p->text, "a function type");
}

static ShapeList repeated(Parser *p, const Statement *s, const Shape *shape)
{
    const Shape **shapes = NEW_ARRAY(parser_arena(p), const Shape *, s->op->operands.count);
    for (int64_t i = 0; i < s->op->operands.count; i++)
        shapes[i] = shape;
    return (ShapeList){shapes, s->op->operands.count};
}

/* <same>: one type for the result and every operand. */
static void step_same(Parser *p, Statement *s)
{
    const char *start = begin_types(p, s);
    const Shape *shape = start ? read_shape(p) : NULL;
    if (shape)
        set_types(p, s, start, repeated(p, s, shape), SHAPES(shape));
}

/* <complex>: the result's type. */
static void step_complex(Parser *p, Statement *s)
{
    const char *start = begin_types(p, s);
    const Shape *shape = start ? read_shape(p) : NULL;
    if (shape && !type_is(shape->type, CLASS_COMPLEX))
        cursor_fail(&p->text, start, "expected a tensor of complex numbers");
    else if (shape)
        set_types(p, s, start, repeated(p, s, shape_with_type(shape, type_real_part(shape->type))),
                  SHAPES(shape));
}

/* <select>: the condition's type, and that of all the rest. */
static void step_select(Parser *p, Statement *s)
{
    const char *start = begin_types(p, s);
    if (!start)
        return;
    const Shape *condition = read_shape(p);
    cursor_expect(&p->text, ',');
    const Shape *shape = read_shape(p);
    set_types(p, s, start, SHAPES(condition, shape, shape), SHAPES(shape));
}

/* <tuple>: the result's type. */
static void step_tuple(Parser *p, Statement *s)
{
    const char *start = begin_types(p, s);
    const Shape *shape = start ? read_shape(p) : NULL;
    if (shape)
        set_types(p, s, start, shape->elements, SHAPES(shape));
}

/* <arrow>: a, b -> c. MHLO leaves out the result if it is like the operand. */
static void step_arrow(Parser *p, Statement *s)
{
    const char *start = begin_types(p, s);
    if (!start)
        return;
    ShapeVec in = read_shapes(p),
             out = cursor_eat_text(&p->text, "->") ? read_result_shapes(p) : in;
    set_types(p, s, start, list_of(in), list_of(out));
}

static void read_operand_types(Parser *p, Statement *s, bool are_results)
{
    if (!s->op->operands.count || !cursor_expect(&p->text, ':'))
        return;
    const char *start = cursor_mark(&p->text);
    ShapeList shapes = list_of(read_shapes(p));
    set_types(p, s, start, shapes, are_results ? shapes : (ShapeList){0});
}

/* <pairwise>: each operand's type, which is a result's too. Nothing if there are none. */
static void step_pairwise(Parser *p, Statement *s)
{
    read_operand_types(p, s, true);
}

/* <returned>: the same, with no results. */
static void step_returned(Parser *p, Statement *s)
{
    step_attributes(p, s);
    read_operand_types(p, s, false);
}

/* <constant>: nothing, since the value has the result's type. */
static void step_constant(Parser *p, Statement *s)
{
    const Term *value = VEC_LAST(&s->op->attributes).value;
    if (value->kind == TERM_DENSE || value->kind == TERM_RESOURCE)
        operation_set_results(p->tree, s->op, SHAPES(value->shape));
    else
        cursor_fail_at(&p->text, VEC_LAST(&s->op->attributes).span,
                       "expected a tensor, as in dense<...>");
}

/* Attributes with a syntax of their own. */

static const Term *integer(Parser *p, int64_t number)
{
    return TERM(p->tree, INT, .text = STR("i64"), .number = number);
}

/* <format>: e5m10 */
static void step_format(Parser *p, Statement *s)
{
    const char *start = cursor_mark(&p->text);
    cursor_expect(&p->text, 'e');
    add_field(p, s, start, STR("exponent_bits"), integer(p, cursor_int(&p->text)));
    cursor_expect(&p->text, 'm');
    add_field(p, s, start, STR("mantissa_bits"), integer(p, cursor_int(&p->text)));
}

/* <ranges>: [0:4, 1:9:2] */
static void step_ranges(Parser *p, Statement *s)
{
    static const char *const names[] = {"start_indices", "limit_indices", "strides"};
    Cursor *c = &p->text;
    const char *start = cursor_mark(c);
    Term *lists[] = {TERM(p->tree, LIST), TERM(p->tree, LIST), TERM(p->tree, LIST)};
    FOR_EACH_ITEM(c, '[', ']')
        for (int i = 0; i < 3; i++) {
            bool is_given = i == 0 || (i == 1 ? cursor_expect(c, ':') : cursor_eat(c, ':'));
            entries_add(p->tree, &lists[i]->items, STR(""),
                        integer(p, is_given ? cursor_int(c) : 1));
        }
    for (int i = 0; i < 3; i++)
        add_field(p, s, start, str_of(names[i]), lists[i]);
}

static void read_axis_pair(Parser *p, Statement *s, Str lhs, Str rhs)
{
    cursor_expect(&p->text, '=');
    const char *start = cursor_mark(&p->text);
    add_field(p, s, start, lhs, read_bare_term(p));
    cursor_expect(&p->text, 'x');
    add_field(p, s, start, rhs, read_bare_term(p));
}

/* <contraction>: , batching_dims = [0] x [0], contracting_dims = [2] x [1] */
static void step_contraction(Parser *p, Statement *s)
{
    if (cursor_expect(&p->text, ',') && cursor_eat_text(&p->text, "batching_dims")) {
        read_axis_pair(p, s, STR("lhs_batching_dimensions"), STR("rhs_batching_dimensions"));
        cursor_expect(&p->text, ',');
    }
    cursor_expect_text(&p->text, "contracting_dims");
    read_axis_pair(p, s, STR("lhs_contracting_dimensions"), STR("rhs_contracting_dimensions"));
}

/* <algorithm>: optionally , algorithm = <key = value, ...> */
static void step_algorithm(Parser *p, Statement *s)
{
    Cursor *c = &p->text;
    if (cursor_eat(c, ',') && cursor_expect_text(c, "algorithm") && cursor_expect(c, '='))
        add_record(p, s, read_record(p, STR("dot_algorithm")));
}

/* <labels>: [b, 0, f]x[0, i, o]->[b, 0, f] */
static void step_labels(Parser *p, Statement *s)
{
    add_record(p, s, read_labels(p));
}

/* <window>: {stride = [1], pad = [[0, 0]], ...} */
static void step_window(Parser *p, Statement *s)
{
    Cursor *c = &p->text;
    const char *keys[COUNT_OF(window_keys) + 1] = {0};
    for (int i = 0; i < COUNT_OF(window_keys); i++)
        keys[i] = window_keys[i][0];
    FOR_EACH_ITEM(c, '{', '}') {
        const char *start = cursor_mark(c), *field = window_keys[cursor_choice(c, keys)][1];
        cursor_expect(c, '=');
        add_field(p, s, start, str_of(field), read_bare_term(p));
    }
}

/* Regions, and their arguments. */

/* <region> */
static void step_region(Parser *p, UNUSED Statement *s)
{
    p->pause = AT_REGION;
}

/* <regions>: any more of them, each after a comma. */
static void step_regions(Parser *p, Statement *s)
{
    if (!cursor_eat(&p->text, ','))
        return;
    s->syntax -= strlen("<regions>");
    p->pause = AT_REGION;
}

/* <body>: a region, unless a function is only declared. */
static void step_body(Parser *p, Statement *s)
{
    if (cursor_peek(&p->text) == '{' && p->text.at[1] != '-')
        step_region(p, s);
}

/* <arguments>: (%x: type, ...) */
static void step_arguments(Parser *p, Statement *s)
{
    FOR_EACH_ITEM(&p->text, '(', ')')
        VEC_PUSH(parser_arena(p), &s->arguments, read_argument(p, NULL));
}

/* <pairs>: (%a: t, %x: t) (%b: u, %y: u), for the arguments a, b, x, y. */
static void step_pairs(Parser *p, Statement *s)
{
    VEC(Argument) seconds = {0};
    while (cursor_eat(&p->text, '(')) {
        VEC_PUSH(parser_arena(p), &s->arguments, read_argument(p, NULL));
        cursor_expect(&p->text, ',');
        VEC_PUSH(parser_arena(p), &seconds, read_argument(p, NULL));
        cursor_expect(&p->text, ')');
    }
    FOR_EACH(second, seconds)
        VEC_PUSH(parser_arena(p), &s->arguments, *second);
}

/* <inits>: (%a init: %x), (%b init: %y), for the operands a, b, x, y. */
static void step_inits(Parser *p, Statement *s)
{
    Cursor *c = &p->text;
    Values inits = {0};
    while (cursor_eat(c, '(')) {
        add_operand(p, &s->op->operands);
        cursor_expect_text(c, "init");
        cursor_expect(c, ':');
        add_operand(p, &inits);
        cursor_expect(c, ')');
        cursor_eat(c, ',');
    }
    FOR_EACH(init, inits)
        VEC_PUSH(parser_arena(p), &s->op->operands, *init);
}

static Operation *append(Parser *p, Region *region, Str name, Span span)
{
    const char *problem = NULL;
    Operation *op = NEW(parser_arena(p), Operation);
    *op = (Operation){.info = operation_named(p->tree, name, &problem), .span = span};
    if (problem)
        cursor_fail_at(&p->text, span, "%s", problem);
    region_append(region, op);
    return op;
}

/* <applied>: nothing, but makes the region that `applies stablehlo.add` stands for. */
static void step_applied(Parser *p, Statement *s)
{
    const Entry *name = entries_find(s->op->attributes, "applies");
    if (!name || !s->op->operands.count || name->value->kind != TERM_WORD)
        return;
    const Shape *scalar = VEC_LAST(&s->op->operands)->shape;
    Region *region = NEW(parser_arena(p), Region);
    Operation *applied = append(p, region, name->value->text, name->span);
    for (int i = 0; i < 2; i++)
        VEC_PUSH(parser_arena(p), &applied->operands,
                 region_add_argument(p->tree, region, scalar, NULL));
    operation_set_results(p->tree, applied, SHAPES(scalar));
    Operation *end = append(p, region, STR("stablehlo.return"), name->span);
    VEC_PUSH(parser_arena(p), &end->operands, applied->results);
    VEC_PUSH(parser_arena(p), &s->op->regions, region);
}

/* <carried>: (%x = %init, ...) : types */
static void step_carried(Parser *p, Statement *s)
{
    FOR_EACH_ITEM(&p->text, '(', ')') {
        Binding name = read_value_name(p);
        cursor_expect(&p->text, '=');
        add_operand(p, &s->op->operands);
        if (!p->text.failed)
            VEC_PUSH(parser_arena(p), &s->arguments,
                     {.name = name, .shape = VEC_LAST(&s->op->operands)->shape});
    }
    step_pairwise(p, s);
}

/* <carries>: the second list of a scan's operands. The generic syntax counts them likewise. */
static void step_carries(Parser *p, Statement *s)
{
    const char *start = cursor_mark(&p->text);
    int64_t inputs = s->op->operands.count;
    FOR_EACH_ITEM(&p->text, '(', ')')
        add_operand(p, &s->op->operands);
    Term *sizes = TERM(p->tree, LIST);
    entries_add(p->tree, &sizes->items, STR(""), integer(p, inputs));
    entries_add(p->tree, &sizes->items, STR(""), integer(p, s->op->operands.count - inputs));
    add_field(p, s, start, STR("operandSegmentSizes"), sizes);
}

/* <symbol>: an optional @name. */
static void step_symbol(Parser *p, Statement *s)
{
    const char *start = cursor_mark(&p->text);
    if (*start == '@')
        add_field(p, s, start, STR("sym_name"), read_bare_term(p));
}

/* One side of a signature, as a tuple. The attributes of its parts become the field `key`. */
static const Shape *read_side(Parser *p, Statement *s, Str key)
{
    Cursor *c = &p->text;
    const char *start = cursor_mark(c);
    ShapeVec shapes = {0};
    Term *attributes = TERM(p->tree, LIST);
    FOR_EACH_ITEM(c, '(', ')') {
        const Term *dictionary = TERM(p->tree, DICTIONARY);
        bool is_named = cursor_peek(c) == '%';
        if (is_named)
            VEC_PUSH(parser_arena(p), &s->arguments, read_argument(p, &dictionary));
        VEC_PUSH(parser_arena(p), &shapes,
                 is_named ? VEC_LAST(&s->arguments).shape : read_shape(p));
        entries_add(p->tree, &attributes->items, STR(""),
                    cursor_peek(c) == '{' ? read_term(p) : dictionary);
        read_location(p);
    }
    add_field(p, s, start, key, attributes);
    return shape_tuple(p->tree->module->shapes, list_of(shapes));
}

/* <signature>: private @name(%x: type {attributes}) -> (type {attributes}) */
static void step_signature(Parser *p, Statement *s)
{
    Cursor *c = &p->text;
    Shapes *table = p->tree->module->shapes;
    const char *start = cursor_mark(c);
    if (is_letter(*start))
        add_field(p, s, start, STR("sym_visibility"), read_bare_term(p));
    if (cursor_peek(c) != '@')
        cursor_expected(c, "a name that starts with '@'");
    step_symbol(p, s);
    const Shape *inputs = read_side(p, s, STR("arg_attrs"));
    const Shape *results = shape_tuple(table, (ShapeList){0});
    if (cursor_eat_text(c, "->"))
        results = cursor_peek(c) == '(' ? read_side(p, s, STR("res_attrs"))
                                        : shape_tuple(table, SHAPES(read_shape(p)));
    add_field(p, s, start, STR("function_type"),
              TERM(p->tree, FUNCTION, .shape = shape_tuple(table, SHAPES(inputs, results))));
}

#define STEP(name)                                                                                 \
    {                                                                                              \
        STR("<" #name ">"), step_##name                                                            \
    }
static const struct {
    Str name;
    void (*read)(Parser *p, Statement *s);
} special_steps[] = {
    STEP(same),   STEP(function),  STEP(attributes), STEP(constant),    STEP(returned),
    STEP(select), STEP(ranges),    STEP(properties), STEP(region),      STEP(regions),
    STEP(inits),  STEP(applied),   STEP(pairs),      STEP(contraction), STEP(algorithm),
    STEP(arrow),  STEP(complex),   STEP(tuple),      STEP(pairwise),    STEP(format),
    STEP(labels), STEP(window),    STEP(carried),    STEP(carries),     STEP(arguments),
    STEP(symbol), STEP(signature), STEP(body),
};

static bool eat_literal(Cursor *c, Str step)
{
    char text[32] = "";
    memcpy(text, step.at, step.count);
    return cursor_eat_text(c, text);
}

/* Optional steps are there if the text has the literal ones that they start with. */
static void enter_optional(Parser *p, Statement *s)
{
    const char *start = p->text.at, *rest = s->syntax;
    for (Str step; step_is_literal(step = syntax_next(&rest)); s->syntax = rest)
        if (!eat_literal(&p->text, step)) {
            p->text.at = start;
            s->syntax = strstr(rest, "?)");
            return;
        }
}

static void run_step(Parser *p, Statement *s, Str step)
{
    Cursor *c = &p->text;
    const char *start = cursor_mark(c);
    Str name = {step.at + 1, step.count - 1};
    if (step_is_literal(step)) {
        if (!eat_literal(c, step))
            cursor_expected(c, arena_printf(&c->scratch, "'%.*s'", STR_ARGS(step)));
    } else if (step.at[0] == '%') {
        step_operands(p, s);
    } else if (step.at[0] == '$') {
        add_field(p, s, start, name, read_bare_term(p));
    } else if (step.at[0] == '~') {
        add_field(p, s, start, name, TERM(p->tree, VERBATIM, .text = read_bracketed(p)));
    } else if (step.at[0] == '(') {
        enter_optional(p, s);
    } else if (step.at[0] == '<') {
        int i = 0;
        while (!str_equal(special_steps[i].name, step))
            i++;
        special_steps[i].read(p, s);
    }
}

void syntax_resume(Parser *p, Statement *s)
{
    while (*s->syntax && p->pause == AT_TOKEN && !p->text.failed)
        run_step(p, s, syntax_next(&s->syntax));
    if (p->pause != AT_TOKEN)
        return;
    s->op->location = read_location(p);
    p->pause = AT_OPERATION_END;
}
