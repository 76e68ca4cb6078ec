/* The operations on integers, each defined once, for the interpreter and for emitted C. The header
 * needs nothing else. scalar.def says which function an opcode uses.
 *
 * An integer of any width is held in 64 bits, extended by its sign if it has one. Only the low
 * `bits` bits of a result count: storing it wraps. A pred is an unsigned integer of one bit. */
#pragma once

typedef unsigned long long ScalarInt;

/* Every operation takes the width, so that all have one signature. */
#define SCALAR_WIDTH int bits __attribute__((unused))

static inline ScalarInt scalar_zero_extend(ScalarInt a, int bits)
{
    return a & ~0ULL >> (64 - bits);
}

static inline ScalarInt scalar_sign_extend(ScalarInt a, int bits)
{
    ScalarInt sign = 1ULL << (bits - 1);
    return (scalar_zero_extend(a, bits) ^ sign) - sign;
}

static inline int scalar_is_negative(ScalarInt a)
{
    return (long long)a < 0;
}

static inline ScalarInt scalar_same_int(ScalarInt a, SCALAR_WIDTH)
{
    return a;
}

static inline ScalarInt scalar_negate_int(ScalarInt a, SCALAR_WIDTH)
{
    return -a;
}

static inline ScalarInt scalar_abs_signed(ScalarInt a, SCALAR_WIDTH)
{
    return scalar_is_negative(a) ? -a : a;
}

static inline ScalarInt scalar_sign_signed(ScalarInt a, SCALAR_WIDTH)
{
    return scalar_is_negative(a) ? ~0ULL : a != 0;
}

static inline ScalarInt scalar_sign_unsigned(ScalarInt a, SCALAR_WIDTH)
{
    return a != 0;
}

static inline ScalarInt scalar_not(ScalarInt a, SCALAR_WIDTH)
{
    return ~a;
}

static inline ScalarInt scalar_popcnt(ScalarInt a, SCALAR_WIDTH)
{
    return (ScalarInt)__builtin_popcountll(scalar_zero_extend(a, bits));
}

static inline ScalarInt scalar_clz(ScalarInt a, SCALAR_WIDTH)
{
    a = scalar_zero_extend(a, bits);
    return (ScalarInt)(a ? __builtin_clzll(a) - (64 - bits) : bits);
}

static inline ScalarInt scalar_and(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return a & b;
}

static inline ScalarInt scalar_or(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return a | b;
}

static inline ScalarInt scalar_xor(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return a ^ b;
}

static inline ScalarInt scalar_add_int(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return a + b;
}

static inline ScalarInt scalar_subtract_int(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return a - b;
}

static inline ScalarInt scalar_multiply_int(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return a * b;
}

/* The upper half of the full product. */
static inline ScalarInt scalar_mulhi_signed(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return (ScalarInt)(__extension__(__int128)(long long) a * (long long)b >> bits);
}

static inline ScalarInt scalar_mulhi_unsigned(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return (ScalarInt)(__extension__(unsigned __int128) a * b >> bits);
}

/* Towards zero. a / 0 is all ones, and the least integer over -1 is itself. */
static inline ScalarInt scalar_divide_signed(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return b == 0 ? ~0ULL : b == ~0ULL ? -a : (ScalarInt)((long long)a / (long long)b);
}

static inline ScalarInt scalar_divide_unsigned(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return b == 0 ? ~0ULL : a / b;
}

/* Has the sign of a. a % 0 is a. */
static inline ScalarInt scalar_remainder_signed(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return b == 0 ? a : b == ~0ULL ? 0 : (ScalarInt)((long long)a % (long long)b);
}

static inline ScalarInt scalar_remainder_unsigned(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return b == 0 ? a : a % b;
}

static inline ScalarInt scalar_power_unsigned(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    ScalarInt power = 1;
    for (; b; b >>= 1, a *= a)
        if (b & 1)
            power *= a;
    return power;
}

/* A negative power truncates to 0, but for those of 1 and -1. */
static inline ScalarInt scalar_power_signed(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return scalar_is_negative(b) && a != 1 && a != ~0ULL ? 0 : scalar_power_unsigned(a, b, bits);
}

static inline ScalarInt scalar_maximum_signed(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return (long long)a > (long long)b ? a : b;
}

static inline ScalarInt scalar_maximum_unsigned(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return a > b ? a : b;
}

static inline ScalarInt scalar_minimum_signed(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return (long long)a < (long long)b ? a : b;
}

static inline ScalarInt scalar_minimum_unsigned(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return a < b ? a : b;
}

/* A shift by a negative amount, or by the width or more, shifts every bit out. */
static inline ScalarInt scalar_shift_left(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return b < (ScalarInt)bits ? a << b : 0;
}

static inline ScalarInt scalar_shift_right_logical(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return b < (ScalarInt)bits ? scalar_zero_extend(a, bits) >> b : 0;
}

static inline ScalarInt scalar_shift_right_arithmetic(ScalarInt a, ScalarInt b, SCALAR_WIDTH)
{
    return (ScalarInt)((long long)scalar_sign_extend(a, bits) >> (b < 63 ? b : 63));
}

/* Conversions truncate and saturate, and turn NaN into 0. */
static inline ScalarInt scalar_signed_of_real(double x, int bits)
{
    ScalarInt limit = 1ULL << (bits - 1);
    if (x >= (double)limit)
        return limit - 1;
    if (x <= -(double)limit)
        return -limit;
    return __builtin_isnan(x) ? 0 : (ScalarInt)(long long)x;
}

static inline ScalarInt scalar_unsigned_of_real(double x, int bits)
{
    if (x >= 2 * (double)(1ULL << (bits - 1)))
        return scalar_zero_extend(~0ULL, bits);
    return x > 0 ? (ScalarInt)x : 0;
}

/* Rounds away from zero if `random`, a fraction of `bits` bits, is below the fraction of x, and
 * otherwise towards it. A stochastic-convert then converts the result. */
static inline double scalar_round_stochastic(double x, ScalarInt random, int bits)
{
    double whole = __builtin_trunc(x), fraction = __builtin_fabs(x - whole);
    return random < scalar_unsigned_of_real(__builtin_ldexp(fraction, bits), bits)
               ? whole + __builtin_copysign(1, x)
               : whole;
}
