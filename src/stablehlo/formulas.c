/* CHLO's operations, by the formulas of chlo.formulas, which are evaluated as they are read. */
#include "stablehlo/translator.h"

#include "base/embed.h"
#include "text/cursor.h"

#include <math.h>

EMBED(chlo_formulas, "src/stablehlo/chlo.formulas");

/* An instruction, or a number that has yet to meet one and take its type. */
typedef struct {
    Instr *instr;
    double number;
} Quantity;
typedef VEC(Quantity) Quantities;

typedef struct {
    Str name;
    Quantity value;
} Variable;

typedef struct {
    Translator *t;
    Source source;
    Cursor text; /* Its errors would be ours, not the user's. */
    VEC(Variable) variables;
    const Shape *shape; /* Of a number that meets only numbers and conditions. */
} Evaluation;

static Quantity expression(Evaluation *e, int level);

static Quantity emit_on(Evaluation *e, Opcode op, const Quantity *operands, int count, Attrs attrs)
{
    const Shape *shape = e->shape;
    Instr *instrs[3];
    for (int i = count - 1; i >= 0; i--)
        if (operands[i].instr && operands[i].instr->shape->type != TYPE_PRED)
            shape = operands[i].instr->shape->plain;
    for (int i = 0; i < count; i++)
        instrs[i] =
            operands[i].instr ? operands[i].instr : emit_splat(e->t, shape, operands[i].number);
    return (Quantity){.instr = emit(e->t, op, NULL, (Instrs){instrs, count}, attrs)};
}

static Quantity binary(Evaluation *e, Opcode op, Quantity x, Quantity y)
{
    return emit_on(e, op, (Quantity[]){x, y}, 2, NO_ATTRIBUTES);
}

/* By Horner's rule, from the highest power down. */
static Quantity polynomial(Evaluation *e, Quantities arguments)
{
    Quantity sum = arguments.at[1];
    for (int64_t i = 2; i < arguments.count; i++)
        sum = binary(e, OP_ADD, arguments.at[i], binary(e, OP_MULTIPLY, sum, arguments.at[0]));
    return sum;
}

/* By Clenshaw's recurrence, with Cephes' conventions. */
static Quantity chebyshev(Evaluation *e, Quantities arguments)
{
    Quantity b0 = {0}, b1 = {0}, b2 = {0};
    for (int64_t i = 1; i < arguments.count; i++) {
        b2 = b1;
        b1 = b0;
        Quantity step = binary(e, OP_SUBTRACT, binary(e, OP_MULTIPLY, arguments.at[0], b1), b2);
        b0 = binary(e, OP_ADD, step, arguments.at[i]);
    }
    return binary(e, OP_MULTIPLY, binary(e, OP_SUBTRACT, b0, b2), (Quantity){.number = 0.5});
}

/* Where the parameters of a formula for the type are, or NULL. `*domain` is what its heading says.
 */
static const char *find_formula(Evaluation *e, Str name, Type type, Str *domain)
{
    const char *heading = arena_printf(e->t->arena, "\n%.*s(", STR_ARGS(name));
    for (const char *at = chlo_formulas; (at = strstr(at, heading)); at++) {
        const char *word = strchr(at, ')') + 2;
        *domain = (Str){word, (int64_t)strcspn(word, ":")};
        if (str_is(*domain, "any") || (str_is(*domain, "complex") ? type_is(type, CLASS_COMPLEX)
                                       : str_is(*domain, "f64")   ? type == TYPE_F64
                                                                  : type_is(type, CLASS_FLOAT)))
            return at + strlen(heading) - 1;
    }
    return NULL;
}

/* (x, y) domain: a = ...; b = ...; result; */
static Quantity evaluate_body(Evaluation *e, Quantities arguments)
{
    Cursor *c = &e->text;
    const Quantity *argument = arguments.at;
    FOR_EACH_ITEM(c, '(', ')')
        VEC_PUSH(e->t->arena, &e->variables, {cursor_word(c, "a name"), *argument++});
    c->at = strchr(c->at, ':') + 1;
    while (cursor_eat_text(c, "let")) {
        Str name = cursor_word(c, "a name");
        cursor_expect(c, '=');
        Quantity value = expression(e, 0);
        cursor_expect(c, ';');
        VEC_PUSH(e->t->arena, &e->variables, {name, value});
    }
    return expression(e, 0);
}

static Quantity apply_formula(Evaluation *e, const char *formula, Str domain, Quantities arguments)
{
    const char *resume = e->text.at;
    int64_t variables = e->variables.count;
    const Shape *outer = e->shape,
                *own = arguments.at[0].instr ? arguments.at[0].instr->shape->plain : outer;
    bool widens = str_is(domain, "wide") && type_bits(own->type) < 32;
    for (int64_t i = 0; widens && i < arguments.count; i++)
        arguments.at[i].instr = emit_convert(e->t, arguments.at[i].instr, TYPE_F32);
    e->shape = shape_with_type(own, widens ? TYPE_F32 : type_real_part(own->type));
    e->text.at = formula;
    Quantity result = evaluate_body(e, arguments);
    e->text.at = resume;
    e->variables.count = variables;
    e->shape = outer;
    return widens ? (Quantity){.instr = emit_convert(e->t, result.instr, own->type)} : result;
}

static Quantity apply(Evaluation *e, Str name, Quantities arguments)
{
    Instr *first = arguments.at[0].instr;
    if (failed(e->t))
        return (Quantity){0};
    if (str_is(name, "polynomial") || str_is(name, "chebyshev"))
        return (name.at[0] == 'p' ? polynomial : chebyshev)(e, arguments);
    if (str_is(name, "bits") || str_is(name, "from_bits")) {
        Type type = name.at[0] == 'b' ? type_integer(CLASS_SIGNED, type_bits(e->shape->type))
                                      : e->shape->type;
        if (type == TYPE_COUNT)
            return (Quantity){.instr = FAIL(e->t, "HLO has no integer as wide as its type")};
        return (Quantity){.instr = build_bitcast_convert(
                              &e->t->b,
                              first ? first : emit_splat(e->t, e->shape, arguments.at[0].number),
                              type)};
    }
    Str domain;
    const char *formula = find_formula(e, name, (first ? first->shape : e->shape)->type, &domain);
    if (formula)
        return apply_formula(e, formula, domain, arguments);
    if (op_named(name) == OP_COUNT)
        return (Quantity){
            .instr = FAIL(e->t, "it is not defined for %s", TYPE_TEXT(e->t, first->shape))};
    return emit_on(e, op_named(name), arguments.at, (int)arguments.count, NO_ATTRIBUTES);
}

/* The largest finite number of a type is one of three patterns near all ones. */
static double extreme(Type type, bool is_largest)
{
    FloatFormat format = type_table[type].format;
    uint64_t ones = ((uint64_t)1 << (format.exponent_bits + format.mantissa_bits)) - 1, cell = 0;
    uint64_t patterns[] = {is_largest ? ones : 1, ones - 1,
                           ones - ((uint64_t)1 << format.mantissa_bits)};
    double value = NAN;
    for (int i = 0; i < COUNT_OF(patterns) && !isfinite(value); i++) {
        element_set_bits(type, &cell, 0, patterns[i]);
        value = element_real(type, &cell, 0);
    }
    return value;
}

static Quantity named_value(Evaluation *e, Str name)
{
    for (int64_t i = e->variables.count - 1; i >= 0; i--)
        if (str_equal(e->variables.at[i].name, name))
            return e->variables.at[i].value;
    return (Quantity){.number = str_is(name, "pi")    ? M_PI
                                : str_is(name, "inf") ? INFINITY
                                : str_is(name, "nan")
                                    ? NAN
                                    : extreme(e->shape->type, str_is(name, "largest"))};
}

static Quantity primary(Evaluation *e)
{
    Cursor *c = &e->text;
    if (cursor_eat(c, '-')) {
        Quantity x = primary(e);
        return x.instr ? emit_on(e, OP_NEGATE, &x, 1, NO_ATTRIBUTES)
                       : (Quantity){.number = -x.number};
    }
    if (is_digit(cursor_peek(c)))
        return (Quantity){.number = cursor_real(c)};
    Str name = is_letter(cursor_peek(c)) ? cursor_word(c, "a name") : STR("");
    if (cursor_peek(c) != '(')
        return named_value(e, name);
    Quantities arguments = {0};
    FOR_EACH_ITEM(c, '(', ')')
        VEC_PUSH(e->t->arena, &arguments, expression(e, 0));
    return name.count ? apply(e, name, arguments) : arguments.at[0];
}

static Quantity expression(Evaluation *e, int level)
{
    static const struct {
        const char *sign;
        int level;
        Opcode op;
        Direction direction;
    } operators[] = {
        {"|", 0, .op = OP_OR},
        {"&", 1, .op = OP_AND},
        {"==", 2, OP_COMPARE, COMPARE_EQ},
        {"!=", 2, OP_COMPARE, COMPARE_NE},
        {"<=", 2, OP_COMPARE, COMPARE_LE},
        {">=", 2, OP_COMPARE, COMPARE_GE},
        {"<", 2, OP_COMPARE, COMPARE_LT},
        {">", 2, OP_COMPARE, COMPARE_GT},
        {"+", 3, .op = OP_ADD},
        {"-", 3, .op = OP_SUBTRACT},
        {"*", 4, .op = OP_MULTIPLY},
        {"/", 4, .op = OP_DIVIDE},
    };
    Quantity x = primary(e);
    for (int i = 0; i < COUNT_OF(operators); i++) {
        if (operators[i].level < level || !cursor_eat_text(&e->text, operators[i].sign))
            continue;
        Quantity both[] = {x, expression(e, operators[i].level + 1)};
        Attrs direction = ATTRS(WITH(DIRECTION, .number = operators[i].direction));
        x = emit_on(e, operators[i].op, both, 2,
                    operators[i].op == OP_COMPARE ? direction : NO_ATTRIBUTES);
        i = -1;
    }
    return x;
}

Instr *translate_formula(Translator *t, Operation *op)
{
    const Shape *shape = op->operands.at[0]->shape;
    Quantities arguments = {0};
    for (int64_t i = 0; i < op->operands.count; i++) {
        if (!shape_is_array(shape) || op->operands.at[i]->shape != shape)
            return FAIL(t, "its operands must be tensors of one type");
        VEC_PUSH(t->arena, &arguments, {.instr = operand_of(t, op, i)});
    }
    Evaluation e = {t,
                    {"chlo.formulas", (char *)chlo_formulas, (int64_t)strlen(chlo_formulas)},
                    .shape = shape};
    cursor_open(&e.text, t->module, &e.source, chlo_formulas, t->diags);
    Quantity result = apply(&e, str_of(op->info->name + strlen("chlo.")), arguments);
    assert(!e.text.failed);
    cursor_close(&e.text);
    return result.instr;
}

/* As in NumPy, unless broadcast_dimensions places the operand of lower rank. */
Instr *translate_broadcasting(Translator *t, Operation *op)
{
    const Shape *shape = declared_shape(t, op);
    const Entry *placed = FIELD_OF(op, "broadcast_dimensions");
    Operation whole = *op;
    whole.operands = (Values){0};
    for (int64_t i = 0; i < op->operands.count && !failed(t); i++) {
        Instr *x = operand_of(t, op, i);
        int rank = x->shape->rank;
        if (!shape_is_array(x->shape) || !shape_is_array(shape) || rank > shape->rank)
            return FAIL(t, "its operands must be tensors that broadcast to its result");
        Ints axes = placed && rank < shape->rank
                        ? entry_ints(t, placed)
                        : ints_range(t->arena, shape->rank - rank, shape->rank);
        Value *value = NEW(t->arena, Value);
        value->instr = emit_broadcast(t, x, shape->dims, axes);
        value->shape = shape_with_dims(x->shape, shape->dims);
        VEC_PUSH(t->arena, &whole.operands, value);
    }
    const char *problem, *name = op->info->name + strlen("chlo.broadcast_");
    const OperationInfo *info =
        operation_named(t->tree, str_of(arena_printf(t->arena, "mhlo.%s", name)), &problem);
    return failed(t) ? NULL : translate_as(t, &whole, info, op->attributes);
}
