/* Functions on vectors of complex numbers: a template to include after vector_math.h, with the same
 * parameters. With 32 and 8 it defines the type c32x8, a pair of f32x8.
 *
 * Each uses the textbook formula, in the lanes where that can neither overflow nor underflow. The
 * others, which include infinities and NaN, go to `exact`: its function in scalar_complex.h. So
 * edge values are the interpreter's. The error is a few ulps of the result's modulus. */

#ifndef VComplex
#define VComplex VECTOR_PASTE(c, VECTOR_BITS, VECTOR_LANES)
#define VABS VECTOR_NAME(abs)
#define VHUGE ((VLane)BY_BITS(0x1p30, 0x1p250)) /* Its fourth power is a number. */
#define VSTEEP 40                               /* So is the square of its exponential. */
typedef _Complex double ComplexFunction(_Complex double z);
typedef _Complex double ComplexOperator(_Complex double z, _Complex double w);
#define VLANE_OF(z, i) __builtin_complex((double)(z).re[i], (double)(z).im[i])
#endif

typedef struct {
    VFloat re, im;
} VComplex;

/* These two replace the `rare` lanes of a result. */
VECTOR_OUTLINE VComplex VECTOR_NAME(complex_exact)(VInt rare, VComplex result, VComplex z,
                                                   ComplexFunction *exact)
{
    for (int i = 0; i < VECTOR_LANES; i++) {
        _Complex double lane = rare[i] ? exact(VLANE_OF(z, i)) : VLANE_OF(result, i);
        result.re[i] = (VLane) __real__ lane;
        result.im[i] = (VLane) __imag__ lane;
    }
    return result;
}

VECTOR_OUTLINE VComplex VECTOR_NAME(complex_exact_pairs)(VInt rare, VComplex result, VComplex z,
                                                         VComplex w, ComplexOperator *exact)
{
    for (int i = 0; i < VECTOR_LANES; i++) {
        _Complex double lane =
            rare[i] ? exact(VLANE_OF(z, i), VLANE_OF(w, i)) : VLANE_OF(result, i);
        result.re[i] = (VLane) __real__ lane;
        result.im[i] = (VLane) __imag__ lane;
    }
    return result;
}

VECTOR_INLINE VComplex VECTOR_NAME(complex_where)(VInt usual, VComplex result, VComplex z,
                                                  ComplexFunction *exact)
{
    return VECTOR_NAME(any)(~usual) ? VECTOR_NAME(complex_exact)(~usual, result, z, exact) : result;
}

VECTOR_INLINE VInt VECTOR_NAME(complex_is_moderate)(VComplex z)
{
    VFloat size = VABS(z.re) + VABS(z.im);
    return (VInt)(size < VHUGE) & (VInt)(size > 1 / VHUGE);
}

VECTOR_INLINE VInt VECTOR_NAME(complex_is_moderate_or_zero)(VComplex z)
{
    return VECTOR_NAME(complex_is_moderate)(z) | ((VInt)(z.re == 0) & (VInt)(z.im == 0));
}

/* Whether exp(z) and its kin are moderate. */
VECTOR_INLINE VInt VECTOR_NAME(complex_is_gentle)(VComplex z)
{
    return (VInt)(VABS(z.re) < VSTEEP) & (VInt)(VABS(z.im) < VHUGE);
}

VECTOR_INLINE VFloat VECTOR_NAME(complex_norm)(VComplex z)
{
    return VFMA(z.re, z.re, z.im * z.im);
}

VECTOR_INLINE VComplex VECTOR_NAME(complex_abs)(VComplex z, ComplexFunction *exact)
{
    VComplex size = {VECTOR_NAME(sqrt)(VECTOR_NAME(complex_norm)(z)), {0}};
    return VECTOR_NAME(complex_where)(VECTOR_NAME(complex_is_moderate_or_zero)(z), size, z, exact);
}

VECTOR_INLINE VComplex VECTOR_NAME(complex_sign)(VComplex z, ComplexFunction *exact)
{
    VFloat size = VECTOR_NAME(sqrt)(VECTOR_NAME(complex_norm)(z));
    return VECTOR_NAME(complex_where)(VECTOR_NAME(complex_is_moderate)(z),
                                      (VComplex){z.re / size, z.im / size}, z, exact);
}

VECTOR_INLINE VComplex VECTOR_NAME(complex_divide)(VComplex z, VComplex w, ComplexOperator *exact)
{
    VFloat norm = VECTOR_NAME(complex_norm)(w);
    VComplex q = {VFMA(z.re, w.re, z.im * w.im) / norm, (z.im * w.re - z.re * w.im) / norm};
    VInt rare =
        ~(VECTOR_NAME(complex_is_moderate_or_zero)(z) & VECTOR_NAME(complex_is_moderate)(w));
    return VECTOR_NAME(any)(rare) ? VECTOR_NAME(complex_exact_pairs)(rare, q, z, w, exact) : q;
}

/* The larger part comes from |z| + |re|, which does not cancel, and the other from that. */
VECTOR_INLINE VComplex VECTOR_NAME(complex_root)(VComplex z, VFloat size)
{
    VFloat larger = VECTOR_NAME(sqrt)((size + VABS(z.re)) / 2), smaller = VABS(z.im) / (2 * larger);
    VInt is_left = (VInt)(z.re < 0);
    return (VComplex){VSELECT(is_left, smaller, larger),
                      VECTOR_NAME(times_sign)(VSELECT(is_left, larger, smaller), z.im)};
}

VECTOR_OUTLINE VComplex VECTOR_NAME(complex_sqrt)(VComplex z, ComplexFunction *exact)
{
    VComplex root = VECTOR_NAME(complex_root)(z, VECTOR_NAME(sqrt)(VECTOR_NAME(complex_norm)(z)));
    return VECTOR_NAME(complex_where)(VECTOR_NAME(complex_is_moderate)(z), root, z, exact);
}

VECTOR_OUTLINE VComplex VECTOR_NAME(complex_rsqrt)(VComplex z, ComplexFunction *exact)
{
    VFloat size = VECTOR_NAME(sqrt)(VECTOR_NAME(complex_norm)(z));
    VComplex root = VECTOR_NAME(complex_root)(z, size);
    return VECTOR_NAME(complex_where)(VECTOR_NAME(complex_is_moderate)(z),
                                      (VComplex){root.re / size, -root.im / size}, z, exact);
}

/* cos x + i sin x */
VECTOR_OUTLINE VComplex VECTOR_NAME(complex_turn)(VFloat x)
{
    VComplex turn;
    if (VECTOR_NAME(any)(VECTOR_NAME(sine_cosine)(x, &turn.im, &turn.re)))
        turn = (VComplex){VECTOR_NAME(cosine)(x), VECTOR_NAME(sine)(x)};
    return turn;
}

VECTOR_OUTLINE VComplex VECTOR_NAME(complex_plain_exponential)(VComplex z)
{
    VFloat size = VECTOR_NAME(exponential)(z.re);
    VComplex turn = VECTOR_NAME(complex_turn)(z.im);
    return (VComplex){size * turn.re, size * turn.im};
}

VECTOR_INLINE VComplex VECTOR_NAME(complex_exponential)(VComplex z, ComplexFunction *exact)
{
    return VECTOR_NAME(complex_where)(VECTOR_NAME(complex_is_gentle)(z),
                                      VECTOR_NAME(complex_plain_exponential)(z), z, exact);
}

/* exp(x) cos(y) - 1 = expm1(x) cos(y) - 2 sin(y/2)^2, which does not cancel near 0. */
VECTOR_OUTLINE VComplex VECTOR_NAME(complex_exponential_minus_one)(VComplex z,
                                                                   ComplexFunction *exact)
{
    VComplex turn = VECTOR_NAME(complex_turn)(z.im);
    VFloat half = VECTOR_NAME(sine)(z.im / 2);
    VComplex result = {VECTOR_NAME(exponential_minus_one)(z.re) * turn.re - 2 * half * half,
                       VECTOR_NAME(exponential)(z.re) * turn.im};
    return VECTOR_NAME(complex_where)(VECTOR_NAME(complex_is_gentle)(z), result, z, exact);
}

/* Near its poles the sum cancels. */
VECTOR_OUTLINE VComplex VECTOR_NAME(complex_logistic)(VComplex z, ComplexFunction *exact)
{
    VComplex sum = VECTOR_NAME(complex_plain_exponential)((VComplex){-z.re, -z.im});
    sum.re += 1;
    VFloat norm = VECTOR_NAME(complex_norm)(sum);
    return VECTOR_NAME(complex_where)(VECTOR_NAME(complex_is_gentle)(z) &
                                          (VInt)(norm > (VLane)0.01),
                                      (VComplex){sum.re / norm, -sum.im / norm}, z, exact);
}

/* `excess` is |z|^2 - 1, computed so that it does not cancel where z is near 1. */
VECTOR_OUTLINE VComplex VECTOR_NAME(complex_plain_log)(VComplex z, VFloat excess)
{
    VFloat norm = VECTOR_NAME(complex_norm)(z);
    VFloat twice = VSELECT((VInt)(norm > (VLane)0.5), VECTOR_NAME(log_plus_one)(excess),
                           VECTOR_NAME(log)(norm));
    return (VComplex){twice / 2, VECTOR_NAME(atan2)(z.im, z.re)};
}

VECTOR_INLINE VFloat VECTOR_NAME(complex_excess)(VComplex z)
{
    return VFMA(z.re - 1, z.re + 1, z.im * z.im);
}

VECTOR_INLINE VComplex VECTOR_NAME(complex_log)(VComplex z, ComplexFunction *exact)
{
    return VECTOR_NAME(complex_where)(
        VECTOR_NAME(complex_is_moderate)(z),
        VECTOR_NAME(complex_plain_log)(z, VECTOR_NAME(complex_excess)(z)), z, exact);
}

VECTOR_INLINE VComplex VECTOR_NAME(complex_log_plus_one)(VComplex z, ComplexFunction *exact)
{
    VComplex sum = {1 + z.re, z.im};
    VComplex result = VECTOR_NAME(complex_plain_log)(sum, VFMA(z.re, 2 + z.re, z.im * z.im));
    return VECTOR_NAME(complex_where)(VECTOR_NAME(complex_is_moderate)(sum), result, z, exact);
}

/* exp(w log z) multiplies the error of the logarithm, so that must be small. A real power of a real
 * number, and a power of 1, are exact only as scalars. */
VECTOR_OUTLINE VComplex VECTOR_NAME(complex_power)(VComplex z, VComplex w, ComplexOperator *exact)
{
    VComplex l = VECTOR_NAME(complex_plain_log)(z, VECTOR_NAME(complex_excess)(z));
    VComplex product = {w.re * l.re - w.im * l.im, w.re * l.im + w.im * l.re};
    VInt is_plain = (VInt)(w.im == 0) & ((VInt)(z.im == 0) | (VInt)(w.re == 1));
    VInt rare = is_plain | ~(VECTOR_NAME(complex_is_moderate)(z) &
                             (VInt)(VECTOR_NAME(complex_norm)(product) < BY_BITS(100, 1000)));
    VComplex result = VECTOR_NAME(complex_plain_exponential)(product);
    return VECTOR_NAME(any)(rare) ? VECTOR_NAME(complex_exact_pairs)(rare, result, z, w, exact)
                                  : result;
}

/* cosh x + i sinh x */
VECTOR_OUTLINE VComplex VECTOR_NAME(complex_boost)(VFloat x)
{
    VFloat less_one = VECTOR_NAME(exponential_minus_one)(VABS(x)), e = less_one + 1;
    return (VComplex){(e + 1 / e) / 2, VECTOR_NAME(times_sign)((less_one + less_one / e) / 2, x)};
}

VECTOR_INLINE VComplex VECTOR_NAME(complex_sinh)(VComplex z, ComplexFunction *exact)
{
    VComplex boost = VECTOR_NAME(complex_boost)(z.re), turn = VECTOR_NAME(complex_turn)(z.im);
    return VECTOR_NAME(complex_where)(VECTOR_NAME(complex_is_gentle)(z),
                                      (VComplex){boost.im * turn.re, boost.re * turn.im}, z, exact);
}

VECTOR_INLINE VComplex VECTOR_NAME(complex_cosh)(VComplex z, ComplexFunction *exact)
{
    VComplex boost = VECTOR_NAME(complex_boost)(z.re), turn = VECTOR_NAME(complex_turn)(z.im);
    return VECTOR_NAME(complex_where)(VECTOR_NAME(complex_is_gentle)(z),
                                      (VComplex){boost.re * turn.re, boost.im * turn.im}, z, exact);
}

VECTOR_INLINE VComplex VECTOR_NAME(complex_tanh)(VComplex z, ComplexFunction *exact)
{
    VComplex boost = VECTOR_NAME(complex_boost)(z.re), turn = VECTOR_NAME(complex_turn)(z.im);
    VFloat norm = VFMA(boost.im, boost.im, turn.re * turn.re);
    return VECTOR_NAME(complex_where)(
        VECTOR_NAME(complex_is_gentle)(z),
        (VComplex){boost.im * boost.re / norm, turn.im * turn.re / norm}, z, exact);
}

/* These three are the same with the parts exchanged. */
VECTOR_INLINE VComplex VECTOR_NAME(complex_sine)(VComplex z, ComplexFunction *exact)
{
    VComplex boost = VECTOR_NAME(complex_boost)(z.im), turn = VECTOR_NAME(complex_turn)(z.re);
    return VECTOR_NAME(complex_where)(VECTOR_NAME(complex_is_gentle)((VComplex){z.im, z.re}),
                                      (VComplex){boost.re * turn.im, boost.im * turn.re}, z, exact);
}

VECTOR_INLINE VComplex VECTOR_NAME(complex_cosine)(VComplex z, ComplexFunction *exact)
{
    VComplex boost = VECTOR_NAME(complex_boost)(z.im), turn = VECTOR_NAME(complex_turn)(z.re);
    return VECTOR_NAME(complex_where)(VECTOR_NAME(complex_is_gentle)((VComplex){z.im, z.re}),
                                      (VComplex){boost.re * turn.re, -boost.im * turn.im}, z,
                                      exact);
}

VECTOR_INLINE VComplex VECTOR_NAME(complex_tan)(VComplex z, ComplexFunction *exact)
{
    VComplex boost = VECTOR_NAME(complex_boost)(z.im), turn = VECTOR_NAME(complex_turn)(z.re);
    VFloat norm = VFMA(boost.im, boost.im, turn.re * turn.re);
    return VECTOR_NAME(complex_where)(
        VECTOR_NAME(complex_is_gentle)((VComplex){z.im, z.re}),
        (VComplex){turn.im * turn.re / norm, boost.im * boost.re / norm}, z, exact);
}
