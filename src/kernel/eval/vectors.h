/* The evaluator's primitives for lanes of one width. A template to include after runtime/vector.h,
 * with the same parameters. It defines VECTOR_NAME(forms), and the primitives that those name. */

#ifndef LANEWISE
#define BLOCK(name) VECTOR_NAME(block_##name)

/* Works on whole vectors, whatever is in their last lanes. The operands are X, Y and Z. */
#define LANEWISE(name, Vector, expression)                                                         \
    static void BLOCK(name)(const Op *op, const EvalFrame *f, int64_t lanes)                       \
    {                                                                                              \
        typedef Vector __attribute__((may_alias)) Held;                                            \
        UNUSED const Held *x = REGISTER(Held, x), *y = REGISTER(Held, y), *z = REGISTER(Held, z);  \
        UNUSED const int64_t with = op->with[0];                                                   \
        Held *out = REGISTER(Held, out);                                                           \
        for (int64_t i = 0; i * VECTOR_LANES < lanes; i++)                                         \
            out[i] = (Vector)(expression);                                                         \
    }
#define X x[i]
#define Y y[i]
#define Z z[i]
#define MATH(name) LANEWISE(name, VFloat, VECTOR_NAME(name)(X))
#define MATH2(name) LANEWISE(name, VFloat, VECTOR_NAME(name)(X, Y))
#define CHOOSE(mask, yes, no) VSELECT((VInt)(mask), (VFloat)(yes), (VFloat)(no))

#define FLOAT BY_BITS(TYPE_F32, TYPE_F64)
#define SIGNED BY_BITS(TYPE_S32, TYPE_S64)
#define UNSIGNED BY_BITS(TYPE_U32, TYPE_U64)
// clang-format off
#define FORM(op, subject, name) {OP_##op, subject, 0, BLOCK(name)}
#define INTEGERS(op, name) FORM(op, SIGNED, name), FORM(op, UNSIGNED, name)
#define COMPARISON(direction, subject, name) {OP_COMPARE, subject, COMPARE_##direction, BLOCK(name)}
// clang-format on
#endif

LANEWISE(add, VFloat, X + Y)
LANEWISE(subtract, VFloat, X - Y)
LANEWISE(multiply, VFloat, (X) * (Y))
LANEWISE(divide, VFloat, X / Y)
LANEWISE(negate, VFloat, -X)
LANEWISE(sign, VFloat, CHOOSE(VECTOR_NAME(abs)(X) > 0, VECTOR_NAME(times_sign)(VSPLAT(1), X), X))
MATH(abs)
MATH(cbrt)
MATH(ceil)
MATH(cosine)
MATH(erf)
MATH(exponential)
MATH(exponential_minus_one)
MATH(floor)
MATH(log)
MATH(log_plus_one)
MATH(logistic)
MATH(round_nearest_afz)
MATH(round_nearest_even)
MATH(rsqrt)
MATH(sine)
MATH(sqrt)
MATH(tan)
MATH(tanh)
MATH(to_signed)
MATH2(atan2)
MATH2(maximum)
MATH2(minimum)
MATH2(power)
MATH2(remainder)

LANEWISE(add_int, VBits, X + Y)
LANEWISE(subtract_int, VBits, X - Y)
LANEWISE(multiply_int, VBits, (X) * (Y))
LANEWISE(negate_int, VBits, -X)
LANEWISE(abs_signed, VBits, CHOOSE((VInt)X < 0, -X, X))
LANEWISE(sign_signed, VInt, (X < 0) - (X > 0))
LANEWISE(maximum_signed, VInt, CHOOSE(X > Y, X, Y))
LANEWISE(minimum_signed, VInt, CHOOSE(X < Y, X, Y))
LANEWISE(maximum_unsigned, VBits, CHOOSE(X > Y, X, Y))
LANEWISE(minimum_unsigned, VBits, CHOOSE(X < Y, X, Y))
LANEWISE(not, VBits, ~X)
LANEWISE(and, VBits, (X) & (Y))
LANEWISE(or, VBits, X | Y)
LANEWISE(xor, VBits, X ^ Y)
LANEWISE(shift_left, VBits, (X << (Y & (VECTOR_BITS - 1))) & (VBits)(Y < VECTOR_BITS))
LANEWISE(shift_right, VBits, (X >> (Y & (VECTOR_BITS - 1))) & (VBits)(Y < VECTOR_BITS))
LANEWISE(shift_right_signed, VInt, X >> ((Y | (VInt)((VBits)Y >= VECTOR_BITS)) & (VECTOR_BITS - 1)))
LANEWISE(select, VInt, CHOOSE(X, Y, Z))
LANEWISE(splat, VBits, x[0][0] + (VBits){0})

LANEWISE(equal, VFloat, X == Y)
LANEWISE(unequal, VFloat, X != Y)
LANEWISE(less, VFloat, X < Y)
LANEWISE(at_most, VFloat, X <= Y)
LANEWISE(equal_int, VInt, X == Y)
LANEWISE(unequal_int, VInt, X != Y)
LANEWISE(less_signed, VInt, X < Y)
LANEWISE(at_most_signed, VInt, X <= Y)
LANEWISE(less_unsigned, VBits, X < Y)
LANEWISE(at_most_unsigned, VBits, X <= Y)

#if VECTOR_BITS == 32
LANEWISE(wrap_unsigned, VBits, X << (int)(32 - with) >> (int)(32 - with))
LANEWISE(wrap_signed, VInt, (VInt)((VBits)X << (int)(32 - with)) >> (int)(32 - with))
MATH(round_bf16)
LANEWISE(round_f16, VFloat, VECTOR_NAME(from_f16)(VECTOR_NAME(to_f16)(X)))
LANEWISE(from_bf16, VBits, X << 16)
LANEWISE(to_bf16, VBits, X >> 16)
LANEWISE(from_f16, VBits, VECTOR_NAME(from_f16)(X))
MATH(to_f16)
#else
LANEWISE(fill, VInt, with + (VInt){0})
#endif

static const VectorForm VECTOR_NAME(forms)[] = {
    FORM(ADD, FLOAT, add),
    FORM(SUBTRACT, FLOAT, subtract),
    FORM(MULTIPLY, FLOAT, multiply),
    FORM(DIVIDE, FLOAT, divide),
    FORM(NEGATE, FLOAT, negate),
    FORM(SIGN, FLOAT, sign),
    FORM(ABS, FLOAT, abs),
    FORM(CBRT, FLOAT, cbrt),
    FORM(CEIL, FLOAT, ceil),
    FORM(COS, FLOAT, cosine),
    FORM(ERF, FLOAT, erf),
    FORM(EXP, FLOAT, exponential),
    FORM(EXPM1, FLOAT, exponential_minus_one),
    FORM(FLOOR, FLOAT, floor),
    FORM(LOG, FLOAT, log),
    FORM(LOG1P, FLOAT, log_plus_one),
    FORM(LOGISTIC, FLOAT, logistic),
    FORM(ROUND_NEAREST_AFZ, FLOAT, round_nearest_afz),
    FORM(ROUND_NEAREST_EVEN, FLOAT, round_nearest_even),
    FORM(RSQRT, FLOAT, rsqrt),
    FORM(SIN, FLOAT, sine),
    FORM(SQRT, FLOAT, sqrt),
    FORM(TAN, FLOAT, tan),
    FORM(TANH, FLOAT, tanh),
    FORM(ATAN2, FLOAT, atan2),
    FORM(MAXIMUM, FLOAT, maximum),
    FORM(MINIMUM, FLOAT, minimum),
    FORM(POWER, FLOAT, power),
    FORM(REMAINDER, FLOAT, remainder),
    FORM(SELECT, FLOAT, select),

    INTEGERS(ADD, add_int),
    INTEGERS(SUBTRACT, subtract_int),
    INTEGERS(MULTIPLY, multiply_int),
    INTEGERS(NEGATE, negate_int),
    INTEGERS(NOT, not ),
    INTEGERS(AND, and),
    INTEGERS(OR, or),
    INTEGERS(XOR, xor),
    INTEGERS(SHIFT_LEFT, shift_left),
    INTEGERS(SHIFT_RIGHT_LOGICAL, shift_right),
    INTEGERS(SHIFT_RIGHT_ARITHMETIC, shift_right_signed),
    INTEGERS(SELECT, select),
    FORM(ABS, SIGNED, abs_signed),
    FORM(SIGN, SIGNED, sign_signed),
    FORM(MAXIMUM, SIGNED, maximum_signed),
    FORM(MINIMUM, SIGNED, minimum_signed),
    FORM(MAXIMUM, UNSIGNED, maximum_unsigned),
    FORM(MINIMUM, UNSIGNED, minimum_unsigned),

    /* These yield a mask as wide as their operands. */
    COMPARISON(EQ, FLOAT, equal),
    COMPARISON(NE, FLOAT, unequal),
    COMPARISON(LT, FLOAT, less),
    COMPARISON(LE, FLOAT, at_most),
    COMPARISON(EQ, SIGNED, equal_int),
    COMPARISON(NE, SIGNED, unequal_int),
    COMPARISON(LT, SIGNED, less_signed),
    COMPARISON(LE, SIGNED, at_most_signed),
    COMPARISON(EQ, UNSIGNED, equal_int),
    COMPARISON(NE, UNSIGNED, unequal_int),
    COMPARISON(LT, UNSIGNED, less_unsigned),
    COMPARISON(LE, UNSIGNED, at_most_unsigned),

    {OP_CONVERT, FLOAT, SIGNED, BLOCK(to_signed)},
#if VECTOR_BITS == 32
    {OP_CONVERT, TYPE_F32, TYPE_BF16, BLOCK(round_bf16)},
    {OP_CONVERT, TYPE_F32, TYPE_F16, BLOCK(round_f16)},
    {OP_BITCAST_CONVERT, TYPE_U32, TYPE_BF16, BLOCK(from_bf16)},
    {OP_BITCAST_CONVERT, TYPE_U32, TYPE_F16, BLOCK(from_f16)},
    {OP_BITCAST_CONVERT, TYPE_BF16, TYPE_U32, BLOCK(to_bf16)},
    {OP_BITCAST_CONVERT, TYPE_F16, TYPE_U32, BLOCK(to_f16)},
#endif
};
