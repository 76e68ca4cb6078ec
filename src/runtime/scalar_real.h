/* The operations on real numbers, each defined once, for the interpreter and for emitted C. The
 * header needs nothing else. scalar.def says which function an opcode uses.
 *
 * A float of any format is held exactly in a double, and storing a result rounds it. For the
 * arithmetic operations and sqrt that gives what the narrower format itself would. */
#pragma once

static inline double scalar_same_real(double x)
{
    return x;
}

static inline double scalar_imag_real(double x)
{
    (void)x;
    return 0;
}

static inline double scalar_negate_real(double x)
{
    return -x;
}

static inline double scalar_abs_real(double x)
{
    return __builtin_fabs(x);
}

/* A zero or a NaN is its own sign. */
static inline double scalar_sign_real(double x)
{
    return x > 0 ? 1 : x < 0 ? -1 : x;
}

static inline double scalar_is_finite(double x)
{
    return __builtin_isfinite(x) != 0;
}

static inline double scalar_round_nearest_afz(double x)
{
    return __builtin_round(x);
}

static inline double scalar_round_nearest_even(double x)
{
    return __builtin_rint(x);
}

static inline double scalar_rsqrt_real(double x)
{
    return 1 / __builtin_sqrt(x);
}

static inline double scalar_logistic_real(double x)
{
    return 1 / (1 + __builtin_exp(-x));
}

/* These are the C library's: scalar_ceil_real, and so on. */
#define SCALAR_LIBRARY_REAL(name)                                                                  \
    static inline double scalar_##name##_real(double x)                                            \
    {                                                                                              \
        return __builtin_##name(x);                                                                \
    }
SCALAR_LIBRARY_REAL(ceil)
SCALAR_LIBRARY_REAL(floor)
SCALAR_LIBRARY_REAL(sqrt)
SCALAR_LIBRARY_REAL(cbrt)
SCALAR_LIBRARY_REAL(exp)
SCALAR_LIBRARY_REAL(expm1)
SCALAR_LIBRARY_REAL(log)
SCALAR_LIBRARY_REAL(log1p)
SCALAR_LIBRARY_REAL(erf)
SCALAR_LIBRARY_REAL(sin)
SCALAR_LIBRARY_REAL(cos)
SCALAR_LIBRARY_REAL(tan)
SCALAR_LIBRARY_REAL(asin)
SCALAR_LIBRARY_REAL(acos)
SCALAR_LIBRARY_REAL(sinh)
SCALAR_LIBRARY_REAL(cosh)
SCALAR_LIBRARY_REAL(tanh)
SCALAR_LIBRARY_REAL(asinh)
SCALAR_LIBRARY_REAL(acosh)
SCALAR_LIBRARY_REAL(atanh)

static inline double scalar_add_real(double x, double y)
{
    return x + y;
}

static inline double scalar_subtract_real(double x, double y)
{
    return x - y;
}

static inline double scalar_multiply_real(double x, double y)
{
    return x * y;
}

static inline double scalar_divide_real(double x, double y)
{
    return x / y;
}

static inline double scalar_remainder_real(double x, double y)
{
    return __builtin_fmod(x, y);
}

static inline double scalar_power_real(double x, double y)
{
    return __builtin_pow(x, y);
}

static inline double scalar_atan2_real(double x, double y)
{
    return __builtin_atan2(x, y);
}

/* NaN if either is, and -0 is less than 0. */
static inline double scalar_maximum_real(double x, double y)
{
    return x > y || __builtin_isnan(x) || (x == y && __builtin_signbit(y)) ? x : y;
}

static inline double scalar_minimum_real(double x, double y)
{
    return x < y || __builtin_isnan(x) || (x == y && __builtin_signbit(x)) ? x : y;
}

/* A key that orders -NaN < -inf < -0 < 0 < inf < NaN. */
static inline long long scalar_total_order(double x)
{
    long long bits;
    __builtin_memcpy(&bits, &x, sizeof bits);
    return bits < 0 ? bits ^ 0x7fffffffffffffffLL : bits;
}

/* Keeps fewer than 52 bits of the mantissa, ties to even. */
static inline double scalar_round_mantissa(double x, int kept)
{
    unsigned long long bits, last = 1ULL << (52 - kept);
    __builtin_memcpy(&bits, &x, sizeof bits);
    bits = (bits + last / 2 - !(bits & last)) & -last;
    __builtin_memcpy(&x, &bits, sizeof x);
    return x;
}

/* Rounds x, whose own format is given, to a format without subnormal numbers. If that has no fewer
 * exponent bits, only the mantissa is rounded. */
static inline double scalar_reduce_precision(double x, int own_exponent_bits, int own_bias,
                                             int exponent_bits, int mantissa_bits)
{
    if (__builtin_isnan(x))
        return x;
    int subnormal_shift = own_bias - 1 + mantissa_bits;
    if (mantissa_bits < 52)
        x = __builtin_fabs(x) < __builtin_ldexp(1, 1 - own_bias)
                ? __builtin_ldexp(__builtin_rint(__builtin_ldexp(x, subnormal_shift)),
                                  -subnormal_shift)
                : scalar_round_mantissa(x, mantissa_bits);
    if (exponent_bits >= own_exponent_bits)
        return x;
    int bias = (1 << (exponent_bits - 1)) - 1;
    if (__builtin_fabs(x) >= __builtin_ldexp(1, bias + 1))
        return __builtin_copysign(__builtin_inf(), x);
    return __builtin_fabs(x) < __builtin_ldexp(1, 1 - bias) ? __builtin_copysign(0, x) : x;
}
