/* The operations on complex numbers, each defined once, for the interpreter and for emitted C. The
 * header needs nothing else. scalar.def says which function an opcode uses.
 *
 * Both parts are held in doubles. An operation with a real result returns it as the real part.
 * A real operand is a double: clang makes an integer complex, and its 0 would meet infinities. */
#pragma once

typedef _Complex double ScalarComplex;

static inline ScalarComplex scalar_complex(double real, double imag)
{
    ScalarComplex z;
    __real__ z = real;
    __imag__ z = imag;
    return z;
}

/* These are the C library's: scalar_abs_complex, and so on. */
#define SCALAR_LIBRARY_COMPLEX(name)                                                               \
    static inline ScalarComplex scalar_##name##_complex(ScalarComplex z)                           \
    {                                                                                              \
        return __builtin_c##name(z);                                                               \
    }
SCALAR_LIBRARY_COMPLEX(abs)
SCALAR_LIBRARY_COMPLEX(real)
SCALAR_LIBRARY_COMPLEX(imag)
SCALAR_LIBRARY_COMPLEX(sqrt)
SCALAR_LIBRARY_COMPLEX(exp)
SCALAR_LIBRARY_COMPLEX(log)
SCALAR_LIBRARY_COMPLEX(sin)
SCALAR_LIBRARY_COMPLEX(cos)
SCALAR_LIBRARY_COMPLEX(tan)
SCALAR_LIBRARY_COMPLEX(asin)
SCALAR_LIBRARY_COMPLEX(acos)
SCALAR_LIBRARY_COMPLEX(sinh)
SCALAR_LIBRARY_COMPLEX(cosh)
SCALAR_LIBRARY_COMPLEX(tanh)
SCALAR_LIBRARY_COMPLEX(asinh)
SCALAR_LIBRARY_COMPLEX(acosh)
SCALAR_LIBRARY_COMPLEX(atanh)

static inline ScalarComplex scalar_negate_complex(ScalarComplex z)
{
    return -z;
}

/* A power of 2 that brings both parts well clear of overflow and of the subnormal numbers. */
static inline double scalar_safe_scale(ScalarComplex z)
{
    double size = __builtin_fmax(__builtin_fabs(__real__ z), __builtin_fabs(__imag__ z));
    return size > 0x1p1020 ? 0x1p-3 : size < 0x1p-969 ? 0x1p106 : 1;
}

static inline ScalarComplex scalar_sign_complex(ScalarComplex z)
{
    z *= scalar_safe_scale(z);
    return z == 0 ? z : z / __builtin_cabs(z);
}

static inline ScalarComplex scalar_cbrt_complex(ScalarComplex z)
{
    return z == 0 ? z : __builtin_cexp(__builtin_clog(z) / 3.0);
}

/* exp(x) cos(y) - 1 = expm1(x) cos(y) - 2 sin(y/2)^2, which does not cancel near 0. */
static inline ScalarComplex scalar_expm1_complex(ScalarComplex z)
{
    double x = __real__ z, y = __imag__ z, half = __builtin_sin(y / 2);
    return scalar_complex(__builtin_expm1(x) * __builtin_cos(y) - 2 * half * half,
                          y == 0 ? y : __builtin_exp(x) * __builtin_sin(y));
}

/* |1 + z|^2 = 1 + x (2 + x) + y^2, which does not cancel near 0. */
static inline ScalarComplex scalar_log1p_complex(ScalarComplex z)
{
    double x = __real__ z, y = __imag__ z;
    if (__builtin_cabs(z) < 0.5)
        return scalar_complex(__builtin_log1p(x * (2 + x) + y * y) / 2, __builtin_atan2(y, 1 + x));
    return __builtin_clog(1.0 + z);
}

static inline ScalarComplex scalar_add_complex(ScalarComplex z, ScalarComplex w)
{
    return z + w;
}

static inline ScalarComplex scalar_subtract_complex(ScalarComplex z, ScalarComplex w)
{
    return z - w;
}

/* By the schoolbook formula: unlike C's product, it recovers no infinity from NaNs. */
static inline ScalarComplex scalar_multiply_complex(ScalarComplex z, ScalarComplex w)
{
    return scalar_complex(__real__ z * __real__ w - __imag__ z * __imag__ w,
                          __real__ z * __imag__ w + __imag__ z * __real__ w);
}

/* Smith's method, which divides through by the larger part of w. */
static inline ScalarComplex scalar_smith_quotient(ScalarComplex z, ScalarComplex w)
{
    double a = __real__ z, b = __imag__ z, c = __real__ w, d = __imag__ w;
    if (__builtin_fabs(c) < __builtin_fabs(d))
        return scalar_complex((a * (c / d) + b) / (c * (c / d) + d),
                              (b * (c / d) - a) / (c * (c / d) + d));
    return scalar_complex((a + b * (d / c)) / (c + d * (d / c)),
                          (b - a * (d / c)) / (c + d * (d / c)));
}

/* Where an infinite number points: each part is 1 or 0, with its sign. 0 for any other number. */
static inline ScalarComplex scalar_infinite_direction(ScalarComplex z)
{
    return scalar_complex(__builtin_copysign(__builtin_isinf(__real__ z) != 0, __real__ z),
                          __builtin_copysign(__builtin_isinf(__imag__ z) != 0, __imag__ z));
}

/* At zero and infinity as in C, whose own quotient may overflow on its way to a result, and is
 * another one where the compiler knows the divisor. */
static inline ScalarComplex scalar_divide_complex(ScalarComplex z, ScalarComplex w)
{
    double above = scalar_safe_scale(z), below = scalar_safe_scale(w), infinity = __builtin_inf();
    z *= above;
    w *= below;
    ScalarComplex q = scalar_smith_quotient(z, w) * (below / above);
    if (!__builtin_isnan(__real__ q) || !__builtin_isnan(__imag__ q))
        return q;
    if (w == 0)
        return z * __builtin_copysign(infinity, __real__ w);
    if (scalar_infinite_direction(w) != 0)
        return scalar_multiply_complex(z, ~scalar_infinite_direction(w)) * 0.0;
    return scalar_multiply_complex(scalar_infinite_direction(z), ~w) * infinity;
}

static inline ScalarComplex scalar_rsqrt_complex(ScalarComplex z)
{
    return scalar_divide_complex(1, __builtin_csqrt(z));
}

static inline ScalarComplex scalar_logistic_complex(ScalarComplex z)
{
    return scalar_divide_complex(1, 1.0 + __builtin_cexp(-z));
}

/* exp(w log z) would multiply an infinite logarithm by the 0 of a real exponent. */
static inline ScalarComplex scalar_power_complex(ScalarComplex z, ScalarComplex w)
{
    if (w == 0 || z == 1)
        return 1;
    if (w == 1)
        return z;
    if (__imag__ z == 0 && __imag__ w == 0 &&
        (__real__ z > 0 || (__real__ z < 0 && __real__ w == __builtin_rint(__real__ w))))
        return __builtin_pow(__real__ z, __real__ w);
    return z == 0 && __real__ w > 0 ? 0 : __builtin_cpow(z, w);
}

/* -i log((w + i z) / sqrt(w^2 + z^2)) */
static inline ScalarComplex scalar_atan2_complex(ScalarComplex z, ScalarComplex w)
{
    ScalarComplex sum = scalar_complex(__real__ w - __imag__ z, __imag__ w + __real__ z);
    ScalarComplex angle = __builtin_clog(sum / __builtin_csqrt(w * w + z * z));
    return scalar_complex(__imag__ angle, -__real__ angle);
}

/* By real part, then by imaginary part. */
static inline int scalar_less_complex(ScalarComplex z, ScalarComplex w)
{
    return __real__ z == __real__ w ? __imag__ z < __imag__ w : __real__ z < __real__ w;
}

static inline ScalarComplex scalar_maximum_complex(ScalarComplex z, ScalarComplex w)
{
    return scalar_less_complex(z, w) ? w : z;
}

static inline ScalarComplex scalar_minimum_complex(ScalarComplex z, ScalarComplex w)
{
    return scalar_less_complex(w, z) ? w : z;
}
