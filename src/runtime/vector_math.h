/* Elementary functions on vectors: a template to include after vector.h, with the same parameters.
 * They have HLO's names: exponential_f32x8 and so on.
 *
 * Zeros, infinities and NaN give what C's functions give. The error in ulps stands with each, and
 * vector_math_test.c measures it. A lane's result depends neither on the other lanes nor on their
 * number. Polynomials interpolate their function at Chebyshev nodes. */

#ifndef VPOLY1
/* c0 + c1 x + c2 x^2 + ... Long ones go by pairs of terms, which halves their chains. */
#define VPOLY1(x, c) VSPLAT(c)
#define VPOLY2(x, c, ...) VFMA(VPOLY1(x, __VA_ARGS__), x, VSPLAT(c))
#define VPOLY3(x, c, ...) VFMA(VPOLY2(x, __VA_ARGS__), x, VSPLAT(c))
#define VPOLY4(x, c, ...) VFMA(VPOLY3(x, __VA_ARGS__), x, VSPLAT(c))
#define VPOLY5(x, c, d, ...) VFMA(VPOLY3(x, __VA_ARGS__), (x) * (x), VPOLY2(x, c, d))
#define VPOLY6(x, c, d, ...) VFMA(VPOLY4(x, __VA_ARGS__), (x) * (x), VPOLY2(x, c, d))
#define VPOLY7(x, c, d, ...) VFMA(VPOLY5(x, __VA_ARGS__), (x) * (x), VPOLY2(x, c, d))
#define VPOLY8(x, c, d, ...) VFMA(VPOLY6(x, __VA_ARGS__), (x) * (x), VPOLY2(x, c, d))
#define VPOLY9(x, c, d, ...) VFMA(VPOLY7(x, __VA_ARGS__), (x) * (x), VPOLY2(x, c, d))
#define VPOLY11(x, c, d, ...) VFMA(VPOLY9(x, __VA_ARGS__), (x) * (x), VPOLY2(x, c, d))
#define VMANTISSA BY_BITS(23, 52)
#define VBIAS BY_BITS(127, 1023)
#define VINFINITY VSPLAT(__builtin_inf())
/* Adding this rounds a small number to an integer, which is then in the sum's lowest bits. */
#define VROUNDER ((VLane)BY_BITS(0x1.8p23, 0x1.8p52))
/* log 2 in two parts, the first so short that an exponent times it is exact. */
#define VLOG2_HIGH VSPLAT(BY_BITS(0x1.62e4p-1, 0x1.62e42fefa4p-1))
#define VLOG2_LOW VSPLAT(BY_BITS(1.4286068203094173e-06, -1.7239444525614835e-13))
#define VPI VSPLAT(3.14159265358979323846)
/* For a function so long that copies of it would cost more to compile than calls cost to run. */
#define VECTOR_OUTLINE static __attribute__((noinline, unused))
/* Replaces the lanes of `result` that `mask` selects by what libm computes. */
#define VLIBM(result, mask, name, ...)                                                             \
    for (int i = 0; i < VECTOR_LANES; i++)                                                         \
    (result)[i] = (mask)[i] ? (VLane)__builtin_##name(__VA_ARGS__) : (result)[i]
/* Exact products need a fused multiply-add. Without one, what depends on them goes to libm. */
#if defined(__FMA__) || defined(__aarch64__)
#define VECTOR_HAS_FMA 1
#else
#define VECTOR_HAS_FMA 0
#endif
#endif

/* Splits x + low into n log 2 + r, with n in the low bits of *biased as an exponent field would
 * hold it. Returns e^r - 1. */
VECTOR_INLINE VFloat VECTOR_NAME(exp_reduce)(VFloat x, VFloat low, VFloat *biased)
{
    *biased = VFMA(x, VSPLAT(1.4426950408889634), VSPLAT(VROUNDER + VBIAS));
    VFloat n = *biased - (VROUNDER + VBIAS);
    VFloat r = VFMA(n, -VLOG2_LOW, VFMA(n, -VLOG2_HIGH, x)) - low;
#if VECTOR_BITS == 32
    VFloat p = VPOLY5(r, 0.5, 0.16666577, 0.0416665546, 0.00836317763, 0.00139261818);
#else
    VFloat p = VPOLY11(r, 0.5, 0.16666666666666671, 0.041666666666666671, 0.0083333333333261358,
                       0.001388888888888375, 0.00019841269874815834, 2.4801587325544365e-05,
                       2.7557255406285027e-06, 2.7557273647403256e-07, 2.5105214474759006e-08,
                       2.091468517911589e-09);
#endif
    return VFMA(r * r, p, r);
}

/* e^(x - low) - one, where `low` is tiny and `one` is 0 or 1. */
VECTOR_INLINE VFloat VECTOR_NAME(exp_minus)(VFloat x, VFloat low, VLane one)
{
    x = VECTOR_NAME(greater)(VSPLAT(BY_BITS(-88, -709)), x);
    x = VECTOR_NAME(lesser)(VSPLAT(BY_BITS(89, 710)), x);
    VFloat biased, growth = VECTOR_NAME(exp_reduce)(x, low, &biased);
    /* The largest results need a power of 2 that has no exponent field: double those last. */
    VFloat capped = VECTOR_NAME(lesser)(biased, VSPLAT(VROUNDER + 2 * VBIAS));
    VFloat scale = (VFloat)((VBits)capped << VMANTISSA);
    VFloat result = VFMA(scale, growth, scale - one);
    return VFMA(result, biased - capped, result);
}

/* 1.5 ulp. A result below the smallest normal number may be 0. */
VECTOR_INLINE VFloat VECTOR_NAME(exponential)(VFloat x)
{
    return VECTOR_NAME(exp_minus)(x, VSPLAT(0), 0);
}

/* 2.5 ulp. */
VECTOR_INLINE VFloat VECTOR_NAME(exponential_minus_one)(VFloat x)
{
    return VSELECT((VInt)(x == 0), x, VECTOR_NAME(exp_minus)(x, VSPLAT(0), 1));
}

/* tanh r, where r is at most log 2 / 4 in size. With that t, e^2r = (1 + t) / (1 - t), so a
 * function that divides anyway needs only this short polynomial. */
VECTOR_INLINE VFloat VECTOR_NAME(tanh_near_zero)(VFloat r)
{
    VFloat z = r * r;
#if VECTOR_BITS == 32
    VFloat p = VPOLY3(z, -0.333333227, 0.133311782, -0.0527255188);
#else
    VFloat p = VPOLY6(z, -0.33333333333332477, 0.13333333332780414, -0.053968252776326477,
                      0.021869370295909699, -0.0088572948933742703, 0.0034446679568705227);
#endif
    return r * VFMA(z, p, VSPLAT(1));
}

/* 3 ulp. A result below the smallest normal number may be 0. */
VECTOR_INLINE VFloat VECTOR_NAME(logistic)(VFloat x)
{
    return 1 / (1 + VECTOR_NAME(exponential)(-x));
}

/* 3 ulp. tanh x = (e^2x - 1) / (e^2x + 1), and e^2x = 2^n e^2r. */
VECTOR_INLINE VFloat VECTOR_NAME(tanh)(VFloat x)
{
    x = VECTOR_NAME(greater)(VSPLAT(-20), VECTOR_NAME(lesser)(VSPLAT(20), x));
    VFloat biased = VFMA(x, VSPLAT(2 * 1.4426950408889634), VSPLAT(VROUNDER + VBIAS));
    VFloat r = VFMA(biased - (VROUNDER + VBIAS), VSPLAT(-0.69314718055994531 / 2), x);
    VFloat t = VECTOR_NAME(tanh_near_zero)(r), scale = (VFloat)((VBits)biased << VMANTISSA);
    VFloat sum = 1 + scale, gap = 1 - scale;
    return VFMA(t, sum, -gap) / VFMA(-t, gap, sum);
}

/* Splits a positive, finite x into 2^n (1 + f), with 1 + f within a factor sqrt 2 of 1. */
VECTOR_INLINE VFloat VECTOR_NAME(log_reduce)(VFloat x, VFloat *n)
{
    VInt subnormal = (VInt)(x < (VLane)BY_BITS(0x1p-126, 0x1p-1022));
    VBits lowest = (VBits)VSPLAT(0.70710678118654752);
    VBits bits = (VBits)VSELECT(subnormal, x * (VLane)0x1p60, x) + ((VBits)VSPLAT(1) - lowest);
    *n = (VFloat)(bits >> VMANTISSA | (VBits)VSPLAT(VROUNDER)) -
         VSELECT(subnormal, VSPLAT(VROUNDER + VBIAS + 60), VSPLAT(VROUNDER + VBIAS));
    return (VFloat)((bits & (((VLaneBits)1 << VMANTISSA) - 1)) + lowest) - 1;
}

/* With s = f / (2 + f), log (1 + f) = 2 atanh s = 2 s + s * (this of s^2). */
VECTOR_INLINE VFloat VECTOR_NAME(log_tail)(VFloat z)
{
#if VECTOR_BITS == 32
    return z * VPOLY4(z, 0.666666666, 0.400001219, 0.285508169, 0.233305744);
#else
    return z * VPOLY8(z, 0.66666666666666663, 0.40000000000000879, 0.28571428570803253,
                      0.22222222391794819, 0.18181795631489933, 0.15386240172848659,
                      0.13268760552251049, 0.13086757762013518);
#endif
}

/* log x + low, where `low` is tiny. */
VECTOR_INLINE VFloat VECTOR_NAME(log_plus)(VFloat x, VFloat low)
{
    VFloat n, f = VECTOR_NAME(log_reduce)(x, &n), s = f / (2 + f);
    /* 2 s = f - s f, which keeps the rounding of s out of the leading term. */
    VFloat small = VFMA(s, VECTOR_NAME(log_tail)(s * s) - f, VFMA(n, VLOG2_LOW, low));
    VFloat result = VSELECT((VInt)(x < VINFINITY), VFMA(n, VLOG2_HIGH, f + small), x);
    return VSELECT((VInt)(x == 0), -VINFINITY, (VFloat)((VInt)result | (VInt)(x < 0)));
}

/* 1.5 ulp. */
VECTOR_INLINE VFloat VECTOR_NAME(log)(VFloat x)
{
    return VECTOR_NAME(log_plus)(x, VSPLAT(0));
}

/* 1.5 ulp. The quotient restores what rounding 1 + x loses. */
VECTOR_INLINE VFloat VECTOR_NAME(log_plus_one)(VFloat x)
{
    VFloat sum = 1 + x;
    return VSELECT((VInt)(x == 0), x, VECTOR_NAME(log_plus)(sum, (x - (sum - 1)) / sum));
}

/* 1.5 ulp. */
VECTOR_INLINE VFloat VECTOR_NAME(rsqrt)(VFloat x)
{
    return 1 / VECTOR_NAME(sqrt)(x);
}

/* 1.5 ulp: an estimate, and one step of Newton's method. */
VECTOR_OUTLINE VFloat VECTOR_NAME(cbrt)(VFloat x)
{
    VFloat size = VECTOR_NAME(abs)(x);
    VFloat root = VECTOR_NAME(exponential)(VECTOR_NAME(log)(size) * (VLane)(1.0 / 3));
    root = VFMA(size / (root * root) - root, VSPLAT(1.0 / 3), root);
    VInt ordinary = (VInt)(size > 0) & (VInt)(size < VINFINITY);
    return VSELECT(ordinary, VECTOR_NAME(times_sign)(root, x), x);
}

/* 3 ulp for results between 2^-100 and 2^100, and 12 ulp beyond. It is e^(y log x), with the
 * exponent in twice the precision. A result below the smallest normal number may be 0. */
VECTOR_OUTLINE VFloat VECTOR_NAME(power)(VFloat x, VFloat y)
{
    VFloat size = VECTOR_NAME(abs)(x), n, f = VECTOR_NAME(log_reduce)(size, &n);
    VFloat inverse = 1 / (2 + f), s = f * inverse;
    VFloat s_low = VFMA(-s, f, VFMA(s, VSPLAT(-2), f)) * inverse, z = s * s;
    VFloat whole = n * VLOG2_HIGH, sum = whole + (s + s);
    VFloat small = VFMA(s, VECTOR_NAME(log_tail)(z), VFMA(n, VLOG2_LOW, (2 + 2 * z) * s_low)) +
                   (whole - sum + (s + s));
    VFloat high = sum + small, low = sum - high + small, product = y * high;
    VFloat excess = VFMA(-y, low, VFMA(-y, high, product));
    excess = VSELECT((VInt)(VECTOR_NAME(abs)(product) < BY_BITS(89, 710)), excess, VSPLAT(0));
    VFloat result = VECTOR_NAME(exp_minus)(product, excess, 0);

    VInt integer = (VInt)(VECTOR_NAME(floor)(y) == y);
    VInt odd = integer & (VInt)(VECTOR_NAME(floor)(y * (VLane)0.5) != y * (VLane)0.5);
    result = VSELECT((VInt)(x == 0), VSPLAT(0), result);
    result = VECTOR_NAME(times_sign)(result, (VFloat)((VInt)x & odd));
    result = (VFloat)((VInt)result | ((VInt)(x < 0) & ~integer));
    VInt rare = ~((VInt)(size < VINFINITY) & (VInt)(VECTOR_NAME(abs)(y) < VINFINITY)) |
                ((VInt)(x == 0) & (VInt)(y <= 0)) | (VECTOR_HAS_FMA - 1);
    if (VECTOR_NAME(any)(rare))
        VLIBM(result, rare, pow, x[i], y[i]);
    return result;
}

/* The sine and cosine of x, in the lanes that the returned mask leaves clear. */
VECTOR_INLINE VInt VECTOR_NAME(sine_cosine)(VFloat x, VFloat *sine, VFloat *cosine)
{
    VFloat size = VECTOR_NAME(abs)(x);
    VFloat rounded = VFMA(size, 2 / VPI, VSPLAT(VROUNDER)), n = rounded - VROUNDER;
    VFloat r = VFMA(n, VSPLAT(BY_BITS(-0x1.921fb6p0, -0x1.921fb54442d18p0)), size);
    r = VFMA(n, VSPLAT(BY_BITS(0x1.777a5cp-25, -0x1.1a62633145c07p-54)), r);
    r = VFMA(n, VSPLAT(BY_BITS(0x1.ee59dap-50, 0x1.f1976b7ed8fbcp-110)), r);
    VFloat z = r * r;
#if VECTOR_BITS == 32
    VFloat s = VPOLY4(z, -0.166666667, 0.00833333178, -0.000198400359, 2.72434093e-06);
    VFloat c = VPOLY4(z, -0.5, 0.0416666645, -0.00138882779, 2.4542564e-05);
#else
    VFloat s = VPOLY6(z, -0.16666666666666663, 0.0083333333333306843, -0.00019841269836362113,
                      2.7557315899087413e-06, -2.5051089888492883e-08, 1.5915138373521205e-10);
    VFloat c = VPOLY7(z, -0.5, 0.041666666666666664, -0.0013888888888887231, 2.4801587298517671e-05,
                      -2.7557317144444585e-07, 2.0876120020697302e-09, -1.1380761312403007e-11);
#endif
    s = VFMA(r * z, s, r);
    c = VFMA(z, c, VSPLAT(1));
    VBits quadrant = (VBits)rounded;
    VInt swap = -(VInt)(quadrant & 1);
    VFloat sine_sign = (VFloat)(quadrant << (VECTOR_BITS - 2) ^ (VBits)x);
    *sine = VECTOR_NAME(times_sign)(VSELECT(swap, c, s), sine_sign);
    *cosine =
        VECTOR_NAME(times_sign)(VSELECT(swap, s, c), (VFloat)((quadrant + 1) << (VECTOR_BITS - 2)));
    return (VInt)(size > (VLane)(VECTOR_HAS_FMA ? BY_BITS(1e5, 1e12) : 0.78));
}

/* Replaces the lanes that `far` selects by libm's sine or cosine. */
VECTOR_OUTLINE VFloat VECTOR_NAME(far_wave)(VFloat result, VInt far, VFloat x, int is_sine)
{
    if (is_sine)
        VLIBM(result, far, sin, x[i]);
    else
        VLIBM(result, far, cos, x[i]);
    return result;
}

/* 2 ulp. Inlined, these two share their work where they have one argument. */
VECTOR_INLINE VFloat VECTOR_NAME(sine)(VFloat x)
{
    VFloat sine, cosine;
    VInt far = VECTOR_NAME(sine_cosine)(x, &sine, &cosine);
    return __builtin_expect(VECTOR_NAME(any)(far), 0) ? VECTOR_NAME(far_wave)(sine, far, x, 1)
                                                      : sine;
}

/* 2 ulp. */
VECTOR_INLINE VFloat VECTOR_NAME(cosine)(VFloat x)
{
    VFloat sine, cosine;
    VInt far = VECTOR_NAME(sine_cosine)(x, &sine, &cosine);
    return __builtin_expect(VECTOR_NAME(any)(far), 0) ? VECTOR_NAME(far_wave)(cosine, far, x, 0)
                                                      : cosine;
}

/* 4 ulp. */
VECTOR_OUTLINE VFloat VECTOR_NAME(tan)(VFloat x)
{
    VFloat sine, cosine;
    VInt far = VECTOR_NAME(sine_cosine)(x, &sine, &cosine);
    VFloat result = sine / cosine;
    if (VECTOR_NAME(any)(far))
        VLIBM(result, far, tan, x[i]);
    return result;
}

/* 3 ulp. The point is reflected into the first octant, then turned to within pi/8 of the axis. */
VECTOR_OUTLINE VFloat VECTOR_NAME(atan2)(VFloat y, VFloat x)
{
    VFloat across = VECTOR_NAME(abs)(x), up = VECTOR_NAME(abs)(y);
    VInt steep = (VInt)(up > across);
    VFloat small = VSELECT(steep, across, up), large = VSELECT(steep, up, across);
    VInt turn = (VInt)(small > large * (VLane)0.41421356237309505);
    VFloat t = VSELECT(turn, small - large, small) / VSELECT(turn, small + large, large), z = t * t;
#if VECTOR_BITS == 32
    VFloat p = VPOLY5(z, -0.333333318, 0.199995402, -0.142639464, 0.107436316, -0.0645159723);
#else
    VFloat p = VPOLY11(z, -0.33333333333333331, 0.19999999999995513, -0.1428571428466518,
                       0.11111111015146698, -0.090909045736684832, 0.076921830873303787,
                       -0.066645099896709428, 0.058581362507364045, -0.050853834831544785,
                       0.039229744382155658, -0.019174543392659626);
#endif
    VFloat angle = VFMA(t * z, p, t) + VSELECT(turn, VPI / 4, VSPLAT(0));
    angle = VSELECT(steep, VPI / 2 - angle, angle);
    angle = VECTOR_NAME(times_sign)(VSELECT((VInt)(x < 0), VPI - angle, angle), y);
    VInt rare = ~((VInt)(small + large < VINFINITY) & (VInt)(large > (VLane)0x1p-120));
    if (VECTOR_NAME(any)(rare))
        VLIBM(angle, rare, atan2, y[i], x[i]);
    return angle;
}

/* Exact. The quotient, rounded, may be one too large, and no more while it is a small number. */
VECTOR_OUTLINE VFloat VECTOR_NAME(remainder)(VFloat x, VFloat y)
{
    VFloat size = VECTOR_NAME(abs)(x), step = VECTOR_NAME(abs)(y);
    VFloat times = VECTOR_NAME(floor)(size / step), left = VFMA(-times, step, size);
    left = VSELECT((VInt)(left < 0), VFMA(1 - times, step, size), left);
    VFloat result = VECTOR_NAME(times_sign)(left, x);
    VInt rare = ~((VInt)(times < VROUNDER) & (VInt)(step < VINFINITY)) | (VECTOR_HAS_FMA - 1);
    if (VECTOR_NAME(any)(rare))
        VLIBM(result, rare, fmod, x[i], y[i]);
    return result;
}

/* 1.5 ulp. Past 1, the polynomial is log (1 - erf x). f64 is left to libm. */
VECTOR_INLINE VFloat VECTOR_NAME(erf)(VFloat x)
{
#if VECTOR_BITS == 32
    VFloat z = x * x, t = VECTOR_NAME(lesser)(VSPLAT(4), VECTOR_NAME(abs)(x)) - 1;
    VFloat near = VPOLY7(z, 0.128379166, -0.376126267, 0.112835947, -0.026854212, 0.00518908742,
                         -0.000801686429, 7.87587506e-05);
    VFloat far = VPOLY9(t, -1.84960551, -2.6389677, -0.843104742, -0.0415757404, 0.010077808,
                        -0.00205430096, 0.000320239566, -3.29608314e-05, 1.63715141e-06);
    VFloat biased, growth = VECTOR_NAME(exp_reduce)(far, VSPLAT(0), &biased);
    VFloat scale = (VFloat)((VBits)biased << VMANTISSA);
    far = VECTOR_NAME(times_sign)(VFMA(-scale, growth, 1 - scale), x);
    return VSELECT((VInt)(t < 0), VFMA(x, near, x), far);
#else
    for (int i = 0; i < VECTOR_LANES; i++)
        x[i] = __builtin_erf(x[i]);
    return x;
#endif
}
