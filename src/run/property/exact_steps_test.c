/* The generator's steps on floats that have one right answer, to the bit. Noise would excuse any
 * wrong one, so each is a computation from integers to integers, which noise stays out of. */
#include "passes/expand/expand.h"
#include "run/property/generator.h"

typedef Instr *Exact(Generator *g, Instr *integers);

static Instr *call_exact(Generator *g, Instr *x, Exact *body)
{
    Generator inner = gen_inner(g, EXACT_NAME);
    Instr *result =
        body(&inner, build_convert(&inner.b, build_parameter(&inner.b, x->shape), TYPE_U32));
    return build_call(&g->b, builder_finish_inner(&g->b, &inner.b, result), INSTRS(x));
}

/* Mixes each integer with its place, so that even a splat gives varied bits. */
static Instr *scrambled(Generator *g, Instr *x)
{
    Builder *b = &g->b;
    for (int axis = 0; axis < x->shape->rank; axis++)
        x = build_with_int(b, OP_MULTIPLY,
                           build_binary(b, OP_ADD, x, build_iota(b, x->shape, axis)),
                           2 * gen_below(g, INT32_MAX) + 1);
    return build_binary(b, OP_XOR, x, build_with_int(b, OP_SHIFT_RIGHT_LOGICAL, x, 17));
}

/* Whole numbers from -1 to 2. In some arrays, a few are NaN or infinite. */
static Instr *small_numbers(Generator *g, Instr *integers, Type type)
{
    Builder *b = &g->b;
    Instr *bits = scrambled(g, integers);
    Instr *x = build_with_int(b, OP_SUBTRACT,
                              build_convert(b, build_with_int(b, OP_AND, bits, 3), TYPE_F32), 1);
    if (gen_one_in(g, 2)) {
        Instr *divisor = build_with_int(b, OP_AND, bits, ONE_OF(g, 0x30, 0x1f0));
        x = build_binary(b, OP_DIVIDE, x,
                         build_convert(b, build_convert(b, divisor, TYPE_PRED), TYPE_F32));
    }
    return build_convert(b, x, type);
}

/* The bits of each number as an f32, but the same for both zeros, and for all NaNs. */
static Instr *read_out(Builder *b, Instr *x)
{
    x = build_convert(b, x, TYPE_F32);
    Instr *bits = build_bitcast_convert(b, x, TYPE_S32);
    Instr *is_zero = build_compare(b, COMPARE_EQ, x, build_zeros(b, x->shape));
    bits = build_select(b, is_zero, build_zeros(b, bits->shape), bits);
    return build_select(b, build_compare(b, COMPARE_NE, x, x), build_splat(b, bits->shape, 1),
                        bits);
}

static Type any_float(Generator *g)
{
    return ONE_OF(g, TYPE_BF16, TYPE_BF16, TYPE_F16, TYPE_F32, TYPE_F64, TYPE_F8E4M3FN,
                  TYPE_F8E5M2);
}

/* Every partial sum is exact in f32, so the result is rounded once, or it is wrong. */
static Instr *sum_exactly(Generator *g, Instr *integers)
{
    Type type = any_float(g);
    Opcode op = ONE_OF(g, OP_ADD, OP_ADD, OP_ADD, OP_MAXIMUM, OP_MINIMUM);
    Instr *x = small_numbers(g, integers, type);
    Instr *initial = build_scalar_int(&g->b, type, ONE_OF(g, 0, 1, 10, 256));
    return read_out(&g->b,
                    gen_reduction(g, INSTRS(x, initial), build_reducer(&g->b, op, type), true));
}

/* Partial products leave the range of f16, and not that of f32. */
static Instr *multiply_exactly(Generator *g, Instr *integers)
{
    Builder *b = &g->b;
    if (integers->shape->dims.at[0] > 12)
        integers = build_slice_axis(b, integers, 0, 0, 12);
    Instr *is_large =
        build_convert(b, build_with_int(b, OP_AND, scrambled(g, integers), 1), TYPE_PRED);
    const Shape *s = shape_with_type(integers->shape, TYPE_F16);
    Instr *x = build_select(b, is_large, build_splat(b, s, 512), build_splat(b, s, 1.0 / 512));
    return read_out(b, build_reduce(b, x, build_scalar(b, TYPE_F16, 3), INTS(0),
                                    build_reducer(b, OP_MULTIPLY, TYPE_F16)));
}

/* JAX's argmax or argmin, or half the time something that resembles it. */
static Computation *extremum_or_lookalike(Generator *g, Type value, Type index)
{
    Builder b = builder_inner(&g->b, "pick");
    Instr *p[4];
    for (int i = 0; i < 4; i++)
        p[i] = build_parameter(&b, shape_scalar(builder_shapes(&b), i % 2 ? index : value));
    int64_t flaw = gen_below(g, 10);
    Direction better = flaw == 0 ? COMPARE_GE : gen_one_in(g, 2) ? COMPARE_GT : COMPARE_LT;
    Instr *keep = build_compare(&b, better, p[0], p[2]), *nan = p[flaw == 1 ? 2 : 0];
    if (flaw != 2)
        keep = build_binary(&b, OP_OR, keep, build_compare(&b, COMPARE_NE, nan, nan));
    Instr *tie = build_binary(&b, OP_AND, build_compare(&b, COMPARE_EQ, p[0], p[2]),
                              build_compare(&b, flaw == 3 ? COMPARE_GT : COMPARE_LT, p[1], p[3]));
    Instr *kept = build_select(&b, keep, p[0], p[2]);
    Instr *place =
        build_select(&b, flaw == 4 ? keep : build_binary(&b, OP_OR, keep, tie), p[1], p[3]);
    return builder_finish_inner(&g->b, &b, build_tuple(&b, INSTRS(kept, place)));
}

static Instr *pick_exactly(Generator *g, Instr *integers)
{
    Builder *b = &g->b;
    Type type = gen_one_in(g, 4) ? TYPE_S32 : any_float(g),
         index = ONE_OF(g, TYPE_S32, TYPE_S64, TYPE_S8);
    int64_t rank = integers->shape->rank, axis = gen_one_in(g, 4) ? 0 : rank - 1;
    Instr *x = small_numbers(g, integers, type);
    Instr *places = build_iota(b, shape_with_type(x->shape, index), gen_one_in(g, 8) ? 0 : axis);
    Instr *value = build_scalar_int(b, type, ONE_OF(g, -2, 2));
    Instr *place = build_scalar_int(b, index, ONE_OF(g, 0, -1, 100));
    Instr *pair =
        build(b, OP_REDUCE, NULL, INSTRS(x, places, value, place),
              ATTRS(WITH(DIMENSIONS, .ints = INTS(axis)),
                    WITH(TO_APPLY, .computation = extremum_or_lookalike(g, type, index))));
    Instr *found = read_out(b, build_get_tuple_element(b, pair, 0));
    return build_binary(b, OP_XOR, found,
                        build_convert(b, build_get_tuple_element(b, pair, 1), TYPE_S32));
}

static Instr *any_bits(Generator *g, Instr *integers, Type type, int64_t always_set)
{
    Instr *bits =
        build_convert(&g->b, scrambled(g, integers), type_integer(CLASS_UNSIGNED, type_bits(type)));
    return build_bitcast_convert(&g->b, build_with_int(&g->b, OP_OR, bits, always_set), type);
}

/* NaNs keep their payloads when they move, and a total order sees those. There is no bf16, which
 * float-normalization-bf16 is meant to convert. */
static Instr *order_exactly(Generator *g, Instr *integers)
{
    Builder *b = &g->b;
    Type type = ONE_OF(g, TYPE_F16, TYPE_F16, TYPE_F32, TYPE_F64, TYPE_F8E4M3FN, TYPE_F8E5M2);
    FloatFormat f = type_table[type].format;
    int64_t nearly_nan = (((int64_t)1 << f.exponent_bits) - 2) << f.mantissa_bits;
    Instr *x = any_bits(g, integers, type, nearly_nan),
          *y = any_bits(g, integers, type, nearly_nan);
    if (gen_one_in(g, 3)) {
        Instr *best =
            build(b, OP_TOPK, NULL, INSTRS(x),
                  ATTRS(WITH(K, .number = min64(x->shape->dims.at[x->shape->rank - 1], 3)),
                        WITH(LARGEST, .number = gen_below(g, 2))));
        return build_get_tuple_element(b, best, 1);
    }
    int64_t length = x->shape->dims.at[0], shift = min64(length, 1);
    x = build_slice_axis(b, build_concatenate(b, INSTRS(x, y), 0), 0, shift, shift + length);
    return build(b, OP_COMPARE, NULL, INSTRS(x, y),
                 ATTRS(WITH(DIRECTION, .number = gen_between(g, COMPARE_EQ, COMPARE_LT)),
                       WITH(COMPARE_ORDER, .number = ORDER_TOTAL)));
}

static Type narrow_float(Generator *g)
{
    return ONE_OF(g, TYPE_F16, TYPE_BF16, TYPE_F8E8M0FNU, TYPE_F8E8M0FNU, TYPE_F8E4M3FN,
                  TYPE_F8E5M2, TYPE_F8E4M3FNUZ, TYPE_F8E3M4, TYPE_F4E2M1FN);
}

/* One correctly rounded operation, over the whole range of a narrow type. */
static Instr *round_exactly(Generator *g, Instr *integers)
{
    Type type = narrow_float(g);
    Instr *x = any_bits(g, integers, type, 0), *y = any_bits(g, integers, type, 0);
    if (type == TYPE_F4E2M1FN || gen_one_in(g, 4))
        return read_out(&g->b, build_convert(&g->b, x, narrow_float(g)));
    Opcode op = ONE_OF(g, OP_ADD, OP_SUBTRACT, OP_MULTIPLY, OP_DIVIDE, OP_MAXIMUM);
    return read_out(&g->b, build_binary(&g->b, op, x, y));
}

static Instr *exact(Generator *g)
{
    static Exact *const bodies[] = {sum_exactly,      sum_exactly,   sum_exactly,
                                    multiply_exactly, order_exactly, round_exactly};
    Instr *x = gen_array(g, CLASS_INTEGER, 1);
    return call_exact(g, x, bodies[gen_below(g, COUNT_OF(bodies))]);
}

/* A row is folded into lanes only if it is long, and a multiple of 8. */
static Instr *argmax(Generator *g)
{
    Instr *x = gen_one_in(g, 2)
                   ? gen_array(g, CLASS_INTEGER, 1)
                   : gen_shaped(g, TYPE_S32, INTS(ONE_OF(g, 1, 2), ONE_OF(g, 136, 272)));
    return call_exact(g, x, pick_exactly);
}

const Step exact_steps[] = {{exact, 3}, {argmax, 1}, {0}};
