/* The generator's elementwise steps. */
#include "run/property/generator.h"

enum {
    REAL = CLASS_INTEGER | CLASS_FLOAT,
    NUMBER = REAL | CLASS_COMPLEX,
    ORDERED = REAL | CLASS_PRED,
    BITS = CLASS_INTEGER | CLASS_PRED,
    SIGNED = CLASS_SIGNED | CLASS_FLOAT,
};

typedef struct {
    Opcode op;
    unsigned classes;
} Operation;

static const Operation common[] = {
    {OP_ADD, CLASS_ANY},   {OP_ADD, NUMBER},     {OP_SUBTRACT, NUMBER}, {OP_MULTIPLY, CLASS_ANY},
    {OP_MULTIPLY, NUMBER}, {OP_DIVIDE, REAL},    {OP_NEGATE, NUMBER},   {OP_MAXIMUM, ORDERED},
    {OP_MINIMUM, ORDERED}, {OP_AND, BITS},       {OP_OR, BITS},         {OP_NOT, BITS},
    {OP_ABS, SIGNED},      {OP_REMAINDER, REAL},
};

static const Operation rare[] = {
    {OP_XOR, BITS},
    {OP_POWER, REAL},
    {OP_POWER, CLASS_FLOAT},
    {OP_SIGN, SIGNED},
    {OP_COPY, CLASS_ANY},
    {OP_SHIFT_LEFT, CLASS_INTEGER},
    {OP_SHIFT_RIGHT_LOGICAL, CLASS_INTEGER},
    {OP_SHIFT_RIGHT_ARITHMETIC, CLASS_INTEGER},
    {OP_CLZ, CLASS_INTEGER},
    {OP_POPCNT, CLASS_INTEGER},
    {OP_MULHI, CLASS_INTEGER},
    {OP_REAL, CLASS_INEXACT},
    {OP_IMAG, CLASS_INEXACT},
    {OP_ABS, CLASS_INEXACT},
    {OP_ATAN2, CLASS_FLOAT},
};

static Instr *apply(Generator *g, Operation operation)
{
    Instr *x = gen_array(g, operation.classes, 0);
    if (op_table[operation.op].arity == 1)
        return build_unary(&g->b, operation.op, x);
    Instr *y = gen_like(g, x);
    return gen_one_in(g, 3) ? build_binary(&g->b, operation.op, y, x)
                            : build_binary(&g->b, operation.op, x, y);
}

static Instr *common_operation(Generator *g)
{
    return apply(g, common[gen_favoured(g, COUNT_OF(common), 0)]);
}

/* Arithmetic with constants, which simplifiers regroup. */
static Instr *with_constants(Generator *g)
{
    Instr *x = gen_array(g, REAL, 0);
    for (int i = 0; i < 2; i++) {
        Instr *k =
            build_splat(&g->b, x->shape, (double)ONE_OF(g, 0, 1, 2, 2, 4, 6, -2, -4, 200) / 2);
        Opcode op = ONE_OF(g, OP_ADD, OP_SUBTRACT, OP_MULTIPLY, OP_DIVIDE, OP_MAXIMUM, OP_MINIMUM,
                           OP_POWER, OP_REMAINDER);
        x = gen_one_in(g, 3) ? build_binary(&g->b, op, k, x) : build_binary(&g->b, op, x, k);
    }
    return x;
}

/* Two bounds on one value, as a range check has. */
static Instr *within(Generator *g)
{
    Instr *x = gen_array(g, REAL, 0), *tests[2];
    for (int i = 0; i < 2; i++) {
        Instr *bound = build_splat_int(&g->b, x->shape, gen_between(g, -1, 4));
        tests[i] = build_compare(&g->b, gen_between(g, COMPARE_EQ, COMPARE_LT), x, bound);
    }
    return build_binary(&g->b, ONE_OF(g, OP_AND, OP_OR), tests[0], tests[1]);
}

/* One function of two values, combined. */
static Instr *function_of_both(Generator *g)
{
    Instr *x = gen_array(g, CLASS_FLOAT, 0), *y = gen_like(g, x);
    Opcode f = ONE_OF(g, OP_EXP, OP_LOG, OP_SQRT, OP_RSQRT, OP_TANH, OP_NEGATE, OP_FLOOR, OP_ABS);
    x = build_unary(&g->b, f, x);
    y = build_unary(&g->b, f, y);
    return build_binary(&g->b, ONE_OF(g, OP_MULTIPLY, OP_DIVIDE, OP_MAXIMUM, OP_MINIMUM), x, y);
}

static Instr *mixed_precision(Generator *g)
{
    Instr *x = gen_array(g, CLASS_FLOAT, 0),
          *y = gen_shaped(g, gen_type(g, CLASS_FLOAT), x->shape->dims);
    const Shape *s = shape_with_type(x->shape, gen_type(g, CLASS_FLOAT));
    return build(&g->b, ONE_OF(g, OP_ADD, OP_MULTIPLY, OP_MAXIMUM), s, INSTRS(x, y), NO_ATTRIBUTES);
}

static Instr *rare_operation(Generator *g)
{
    return apply(g, rare[gen_favoured(g, COUNT_OF(rare), 1)]);
}

static Instr *real_function(Generator *g)
{
    Opcode op = gen_one_in(g, 2)
                    ? ONE_OF(g, OP_EXP, OP_LOG, OP_SQRT, OP_RSQRT, OP_TANH, OP_FLOOR)
                    : ONE_OF(g, OP_CEIL, OP_ROUND_NEAREST_AFZ, OP_ROUND_NEAREST_EVEN, OP_IS_FINITE,
                             OP_EXPM1, OP_LOG1P, OP_LOGISTIC, OP_ERF, OP_SIN, OP_COS, OP_TAN,
                             OP_ACOS, OP_ACOSH, OP_ASIN, OP_ASINH, OP_ATANH, OP_COSH, OP_SINH);
    return apply(g, (Operation){op, CLASS_FLOAT});
}

static Instr *compare_with(Generator *g, Instr *x)
{
    Instr *y = gen_like(g, x);
    CompareOrder order =
        type_is(x->shape->type, CLASS_FLOAT) && gen_one_in(g, 8) ? ORDER_TOTAL : ORDER_NATURAL;
    return build(&g->b, OP_COMPARE, NULL, INSTRS(x, y),
                 ATTRS(WITH(DIRECTION, .number = gen_between(g, COMPARE_EQ, COMPARE_LT)),
                       WITH(COMPARE_ORDER, .number = order)));
}

static Instr *compare(Generator *g)
{
    return compare_with(g, gen_array(g, ORDERED, 0));
}

/* Half of them choose between what they compare, as a maximum does. */
static Instr *select_between(Generator *g)
{
    if (gen_one_in(g, 2)) {
        Instr *test = compare(g);
        int64_t first = gen_below(g, 2);
        return build_select(&g->b, test, test->operands[first], test->operands[1 - first]);
    }
    Instr *x = gen_array(g, CLASS_ANY, 0), *y = gen_like(g, x);
    Instr *test = gen_shaped(g, TYPE_PRED, gen_one_in(g, 8) ? NO_INTS : x->shape->dims);
    return build_select(&g->b, test, x, y);
}

static Instr *clamp(Generator *g)
{
    Instr *x = gen_array(g, REAL, 0);
    Ints dims = gen_one_in(g, 6) ? NO_INTS : x->shape->dims;
    Instr *low = gen_shaped(g, x->shape->type, dims);
    return build_clamp(&g->b, low, x, gen_like(g, low));
}

static Instr *convert(Generator *g)
{
    Instr *x = gen_array(g, ORDERED, 0);
    Instr *converted = build_convert(&g->b, x, gen_type(g, CLASS_ANY));
    return gen_one_in(g, 3) ? build_convert(&g->b, converted, x->shape->type) : converted;
}

/* Not to floats: random bits make floats of any magnitude. Nor from floats to pred: that a low byte
 * is 0 is an accident of rounding, which noise is unlikely to repeat. Nor of a NaN, whose bits are
 * left open; exact_steps_test.c has those that are not. */
static Instr *bitcast_convert(Generator *g)
{
    Instr *x = gen_array(g, ORDERED, 0);
    Type type = gen_type(g, BITS);
    int from = type_bits(x->shape->type), to = type_bits(type);
    if (from < 8 || to < 8 || (type == TYPE_PRED && type_is(x->shape->type, CLASS_FLOAT)))
        return NULL;
    if (from < to)
        x = gen_shaped(g, x->shape->type, INTS(gen_size(g), to / from));
    if (type_is(x->shape->type, CLASS_FLOAT))
        x = build_select(&g->b, build_compare(&g->b, COMPARE_EQ, x, x), x,
                         build_splat(&g->b, x->shape, 1));
    return build_bitcast_convert(&g->b, x, type);
}

static Instr *reduce_precision(Generator *g)
{
    Instr *x = gen_array(g, CLASS_FLOAT, 0);
    int64_t exponent = ONE_OF(g, 3, 5, 8, 11);
    return build(&g->b, OP_REDUCE_PRECISION, NULL, INSTRS(x),
                 ATTRS(WITH(EXPONENT_BITS, .number = exponent),
                       WITH(MANTISSA_BITS, .number = ONE_OF(g, 0, 2, 7, 10, 23, 52))));
}

static Instr *complex_number(Generator *g)
{
    Instr *x = gen_shaped(g, TYPE_F32, gen_array(g, CLASS_FLOAT, 0)->shape->dims);
    Instr *z = build_binary(&g->b, OP_COMPLEX, x, gen_like(g, x));
    if (gen_one_in(g, 2))
        z = build_binary(&g->b, ONE_OF(g, OP_DIVIDE, OP_POWER), z, gen_like(g, z));
    return build_unary(&g->b, ONE_OF(g, OP_REAL, OP_IMAG, OP_ABS), z);
}

static Instr *iota(Generator *g)
{
    const Shape *like = gen_array(g, REAL, 1)->shape;
    return build_iota(&g->b, like, gen_below(g, like->rank));
}

static Instr *map(Generator *g)
{
    Instr *x = gen_array(g, ORDERED, 0), *y = gen_like(g, x);
    Opcode op = ONE_OF(g, OP_ADD, OP_MAXIMUM, OP_MULTIPLY);
    return build(&g->b, OP_MAP, NULL, INSTRS(x, y),
                 ATTRS(WITH(DIMENSIONS, .ints = ints_range(g->b.arena, 0, x->shape->rank)),
                       WITH(TO_APPLY, .computation = build_reducer(&g->b, op, x->shape->type))));
}

const Step elementwise_steps[] = {
    {common_operation, 40},
    {rare_operation, 12},
    {real_function, 10},
    {compare, 8},
    {select_between, 8},
    {clamp, 3},
    {convert, 8},
    {bitcast_convert, 2},
    {reduce_precision, 1},
    {complex_number, 2},
    {iota, 3},
    {map, 1},
    {with_constants, 8},
    {within, 2},
    {function_of_both, 3},
    {mixed_precision, 1},
    {0},
};
