/* Fourier transforms of any length: a template, after lanes.h, for f32 and f64.
 *
 * A pass gathers as many lines as a vector has lanes, transforms them side by side in the thread's
 * scratch, and scatters them. Only forward transforms are computed: an inverse is the conjugate of
 * the transform of the conjugate. */

#ifndef Complex
#include "runtime/fft_plan.h"

#define Complex TYPED(complex)
#define ComplexLanes TYPED(complex_lanes)
#define COMPLEX_TIMES(a, b)                                                                        \
    {                                                                                              \
        (a).re *(b).re - (a).im *(b).im, (a).re *(b).im + (a).im *(b).re                           \
    }
#endif

typedef struct {
    Element re, im;
} Complex;

typedef struct {
    Lanes re, im;
} ComplexLanes;

/* The memory of a task. */
typedef struct {
    ComplexLanes lines[2][FFT_LONGEST_PASS];
    Complex roots[FFT_LONGEST_PASS];
} TYPED(FftBlock);
_Static_assert(sizeof(TYPED(FftBlock)) <= RT_THREAD_SCRATCH_BYTES, "a block fits");

VECTOR_INLINE Complex TYPED(fft_narrow)(FftRoot root)
{
    return (Complex){(Element)root.re, (Element)root.im};
}

/* Transforms `radix` values in place: 2, 4 or an odd number. roots[i * step] is w^i. */
VECTOR_INLINE void TYPED(fft_butterfly)(ComplexLanes *x, int radix, const Complex *roots,
                                        int64_t step)
{
    ComplexLanes sums[FFT_LARGEST_PRIME / 2 + 1], gaps[FFT_LARGEST_PRIME / 2 + 1], first = x[0];
    int half = radix / 2;
    for (int j = 0; j < half; j++) {
        ComplexLanes a = x[j + radix % 2], b = x[radix % 2 ? radix - 1 - j : j + half];
        sums[j] = (ComplexLanes){a.re + b.re, a.im + b.im};
        gaps[j] = (ComplexLanes){a.re - b.re, a.im - b.im};
    }
    if (radix == 2) {
        x[0] = sums[0];
        x[1] = gaps[0];
    } else if (radix == 4) {
        x[0] = (ComplexLanes){sums[0].re + sums[1].re, sums[0].im + sums[1].im};
        x[1] = (ComplexLanes){gaps[0].re + gaps[1].im, gaps[0].im - gaps[1].re};
        x[2] = (ComplexLanes){sums[0].re - sums[1].re, sums[0].im - sums[1].im};
        x[3] = (ComplexLanes){gaps[0].re - gaps[1].im, gaps[0].im + gaps[1].re};
    } else {
        for (int k = 1; k <= half; k++) {
            ComplexLanes even = first, odd = {{0}, {0}};
            for (int j = 0, power = k; j < half;
                 j++, power += k - (power + k < radix ? 0 : radix)) {
                Complex w = roots[power * step];
                even = (ComplexLanes){even.re + sums[j].re * w.re, even.im + sums[j].im * w.re};
                odd = (ComplexLanes){odd.re - gaps[j].im * w.im, odd.im + gaps[j].re * w.im};
            }
            x[0] = (ComplexLanes){x[0].re + sums[k - 1].re, x[0].im + sums[k - 1].im};
            x[k] = (ComplexLanes){even.re + odd.re, even.im + odd.im};
            x[radix - k] = (ComplexLanes){even.re - odd.re, even.im - odd.im};
        }
    }
}

/* One of Stockham's steps (see FftPass) within a block. */
VECTOR_INLINE void TYPED(fft_step)(const ComplexLanes *from, ComplexLanes *to, const Complex *roots,
                                   int radix, int64_t done, int64_t rest)
{
    ComplexLanes x[FFT_LARGEST_PRIME];
    for (int64_t p = 0; p < rest; p++)
        for (int64_t q = 0; q < done; q++) {
            for (int j = 0; j < radix; j++)
                x[j] = from[q + done * (p + rest * j)];
            TYPED(fft_butterfly)(x, radix, roots, done * rest);
            for (int k = 0; k < radix; k++) {
                Complex w = roots[done * p * k];
                to[q + done * (radix * p + k)] =
                    p && k ? (ComplexLanes)COMPLEX_TIMES(x[k], w) : x[k];
            }
        }
}

/* Transforms lines[0], and returns where the result is. */
static const ComplexLanes *TYPED(fft_block)(TYPED(FftBlock) * b, int64_t length)
{
    int side = 0;
    for (int64_t done = 1; done < length; side ^= 1) {
        int radix = length / done % 4 ? 2 : 4;
        while (length / done % radix)
            radix++;
        const ComplexLanes *from = b->lines[side];
        ComplexLanes *to = b->lines[side ^ 1];
        int64_t rest = length / done / radix;
        if (radix == 4)
            TYPED(fft_step)(from, to, b->roots, 4, done, rest);
        else
            TYPED(fft_step)(from, to, b->roots, radix, done, rest);
        done *= radix;
    }
    return b->lines[side];
}

VECTOR_INLINE Complex TYPED(fft_read)(FftView v, int64_t origin, int64_t inner, int64_t j)
{
    j = v.reversed && j ? v.stored - j : j;
    bool mirrored = j >= v.stored;
    if (mirrored && j >= v.length)
        return (Complex){0, 0};
    int64_t at = origin + (mirrored ? v.length - j : j) * inner;
    Complex x =
        v.is_real ? (Complex){((const Element *)v.data)[at], 0} : ((const Complex *)v.data)[at];
    x.im = mirrored != v.conjugate ? -x.im : x.im;
    return v.factors ? (Complex)COMPLEX_TIMES(x, ((const Complex *)v.factors)[j]) : x;
}

VECTOR_INLINE void TYPED(fft_write)(FftView v, int64_t origin, int64_t inner, int64_t j, Complex x)
{
    if (v.factors)
        x = (Complex)COMPLEX_TIMES(x, ((const Complex *)v.factors)[j]);
    Element scale = (Element)v.scale;
    if (v.is_real)
        ((Element *)v.data)[origin + j * inner] = x.re * scale;
    else
        ((Complex *)v.data)[origin + j * inner] =
            (Complex){x.re * scale, x.im * (v.conjugate ? -scale : scale)};
}

/* An item is a vector's worth of lines. */
static void TYPED(fft_task)(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    const FftPass s = *(const FftPass *)env;
    TYPED(FftBlock) *b = (TYPED(FftBlock) *)rt->thread_scratch;
    for (int64_t i = 0; i < s.radix; i++)
        b->roots[i] = TYPED(fft_narrow)(fft_root(s.roots, i * s.done * s.rest));
    for (int64_t first = begin * LANES; first < end * LANES; first += LANES) {
        int lanes = (int)rt_min(LANES, s.lines - first);
        FftLine lines[LANES];
        if (lanes < LANES)
            memset(b->lines[0], 0, s.radix * sizeof(ComplexLanes));
        for (int lane = 0; lane < lanes; lane++)
            lines[lane] = fft_line(&s, first + lane);
        for (int64_t j = 0; j < s.radix; j++)
            for (int lane = 0; lane < lanes; lane++) {
                FftLine l = lines[lane];
                Complex x =
                    TYPED(fft_read)(s.from, l.from, s.inner, l.q + s.done * (l.p + s.rest * j));
                b->lines[0][j].re[lane] = x.re;
                b->lines[0][j].im[lane] = x.im;
            }
        const ComplexLanes *result = TYPED(fft_block)(b, s.radix);
        for (int64_t k = 0; k < s.radix; k++)
            for (int lane = 0; lane < lanes; lane++) {
                FftLine l = lines[lane];
                int64_t j = l.q + s.done * (s.radix * l.p + k);
                Complex x = {result[k].re[lane], result[k].im[lane]};
                if (l.p) {
                    Complex w = TYPED(fft_narrow)(fft_root(s.roots, s.done * l.p * k));
                    x = (Complex)COMPLEX_TIMES(x, w);
                }
                if (j < s.to.stored)
                    TYPED(fft_write)(s.to, l.to, s.inner, j, x);
            }
    }
}

/* Transforms of length a->padded. `from` and `to` may be one array. */
static void TYPED(fft_passes)(Runtime *rt, const FftAxis *a, FftPass pass, FftView from, FftView to,
                              void *const between[2])
{
    pass.to = from;
    pass.done = 1;
    for (int i = 0; i < a->passes; pass.done *= a->radices[i++]) {
        pass.from = pass.to;
        pass.to = i + 1 == a->passes ? to : (FftView){between[i % 2], a->padded, .scale = 1};
        pass.radix = a->radices[i];
        pass.rest = a->padded / pass.done / pass.radix;
        pass.inner = a->inner;
        pass.lines = a->outer * pass.rest * pass.done * a->inner;
        rt->parallel(rt, TYPED(fft_task), &pass, rt_pieces(pass.lines, LANES),
                     rt_grain(pass.radix * 8 * LANES));
    }
}

static void TYPED(fft_axis)(Runtime *rt, const RtFft *f, int axis, FftView from, FftView to,
                            char *scratch)
{
    FftAxis a = fft_plan_axis(f, axis);
    FftLayout l = fft_layout(f, axis);
    void *between[] = {scratch + l.between[0], scratch + l.between[1]};
    FftPass pass = {.roots = fft_roots((FftRoot *)(scratch + l.roots), a.padded)};
    from.conjugate = to.conjugate = f->kind == RT_IFFT || f->kind == RT_IRFFT;
    to.scale = to.conjugate ? 1 / (double)a.length : 1;
    if (a.padded == a.length) {
        TYPED(fft_passes)(rt, &a, pass, from, to, between);
        return;
    }
    /* Bluestein: j k = (j^2 + k^2 - (k - j)^2) / 2, so with c[j] = w^(j^2 / 2) the transform is c
     * times the convolution of c x with the conjugate of c. */
    Complex *chirp = (Complex *)(scratch + l.chirp), *filter = (Complex *)(scratch + l.filter);
    memset(filter, 0, a.padded * sizeof *filter);
    for (int64_t j = 0, square = 0; j < a.length;
         square = (square + 2 * j++ + 1) % (2 * a.length)) {
        chirp[j] = TYPED(fft_narrow)(fft_exact_root(square, 2 * a.length));
        filter[j] = filter[(a.padded - j) % a.padded] = (Complex){chirp[j].re, -chirp[j].im};
    }
    FftAxis single = a;
    single.outer = single.inner = 1;
    FftView filter_view = {filter, a.padded, .scale = 1 / (double)a.padded};
    TYPED(fft_passes)(rt, &single, pass, filter_view, filter_view, between);
    from.factors = to.factors = chirp;
    FftView spectrum = {scratch + l.spectrum, a.padded, .factors = filter, .scale = 1};
    TYPED(fft_passes)(rt, &a, pass, from, spectrum, between);
    spectrum.factors = NULL;
    spectrum.reversed = true; /* Which makes the transform an inverse one. */
    TYPED(fft_passes)(rt, &a, pass, spectrum, to, between);
}

static void TYPED(fft)(Runtime *rt, const RtFft *f, const void *operand, void *result,
                       void *scratch)
{
    int last = f->rank - 1;
    int64_t length = f->lengths[last], half = length / 2 + 1;
    void *from = (void *)operand, *to = f->kind == RT_IRFFT ? scratch : result;
    if (f->kind != RT_IRFFT) {
        bool is_real = f->kind == RT_RFFT;
        TYPED(fft_axis)
        (rt, f, last, (FftView){from, length, .is_real = is_real},
         (FftView){to, .stored = is_real ? half : length}, scratch);
        from = to;
    }
    for (int axis = 0; axis < last; axis++, from = to)
        TYPED(fft_axis)
        (rt, f, axis, (FftView){from, .stored = f->lengths[axis]},
         (FftView){to, .stored = f->lengths[axis]}, scratch);
    if (f->kind == RT_IRFFT)
        TYPED(fft_axis)
        (rt, f, last, (FftView){from, half, .length = length},
         (FftView){result, length, .is_real = true}, scratch);
}
