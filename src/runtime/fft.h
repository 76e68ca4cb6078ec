/* Fourier transforms of any length: a template, after lanes.h, for f32 and f64.
 *
 * A pass gathers as many lines as a vector has lanes, transforms them side by side in the thread's
 * scratch, and scatters them. Only forward transforms are computed: an inverse is the conjugate of
 * the transform of the conjugate. */

#ifndef Complex
#include "runtime/fft_plan.h"

/* Each instance has its own of these. */
#define FftTables TYPED(FftTables)
#define FftBlock TYPED(FftBlock)
#define fft_narrow TYPED(fft_narrow)
#define fft_times TYPED(fft_times)
#define fft_turn TYPED(fft_turn)
#define fft_butterfly TYPED(fft_butterfly)
#define fft_step_4 TYPED(fft_step_4)
#define fft_step_2 TYPED(fft_step_2)
#define fft_step_odd TYPED(fft_step_odd)
#define fft_finish TYPED(fft_finish)
#define fft_block TYPED(fft_block)
#define fft_untangle TYPED(fft_untangle)
#define fft_twiddle TYPED(fft_twiddle)
#define fft_read TYPED(fft_read)
#define fft_write TYPED(fft_write)
#define fft_gather TYPED(fft_gather)
#define fft_scatter TYPED(fft_scatter)
#define fft_tabulate TYPED(fft_tabulate)
#define fft_task TYPED(fft_task)
#define fft_passes TYPED(fft_passes)
#define fft_axis TYPED(fft_axis)
#define Complex TYPED(complex)
#define ComplexLanes TYPED(complex_lanes)
#define COMPLEX_PLUS(a, sign, b)                                                                   \
    {                                                                                              \
        (a).re sign(b).re, (a).im sign(b).im                                                       \
    }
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

/* What all tasks of a pass look up. */
typedef struct {
    Complex roots[FFT_LONGEST_PASS];              /* Of the order of the pass's radix, */
    Complex half_roots[FFT_LONGEST_PASS / 2 + 1]; /* and of twice that. */
    uint16_t places[FFT_LONGEST_PASS + 1];        /* Where fft_block leaves each frequency. */
} FftTables;

/* The memory of a thread. Only the caller's has the tables. */
typedef struct {
    ComplexLanes line[FFT_LONGEST_PASS + 1];
    FftTables tables;
} FftBlock;
_Static_assert(sizeof(FftBlock) <= RT_THREAD_SCRATCH_BYTES, "a block fits");

VECTOR_INLINE Complex fft_narrow(FftRoot root)
{
    return (Complex){(Element)root.re, (Element)root.im};
}

VECTOR_INLINE ComplexLanes fft_times(ComplexLanes a, Lanes re, Lanes im)
{
    return (ComplexLanes){VFMA(a.re, re, -(a.im * im)), VFMA(a.re, im, a.im * re)};
}

VECTOR_INLINE ComplexLanes fft_turn(ComplexLanes a, Complex w)
{
    return fft_times(a, VSPLAT(w.re), VSPLAT(w.im));
}

/* Transforms four elements that are `apart`, and if it `turns`, multiplies result k by w[k power].
 */
VECTOR_INLINE void fft_butterfly(ComplexLanes *x, int64_t apart, bool turns, const Complex *w,
                                 int64_t power)
{
    ComplexLanes a = COMPLEX_PLUS(x[0], +, x[2 * apart]),
                 b = COMPLEX_PLUS(x[apart], +, x[3 * apart]);
    ComplexLanes c = COMPLEX_PLUS(x[0], -, x[2 * apart]),
                 d = COMPLEX_PLUS(x[apart], -, x[3 * apart]);
    ComplexLanes y[] = {COMPLEX_PLUS(a, +, b),
                        {c.re + d.im, c.im - d.re},
                        COMPLEX_PLUS(a, -, b),
                        {c.re - d.im, c.im + d.re}};
    FOR_UNROLLED(k, 4)
        x[k * apart] = turns && k ? fft_turn(y[k], w[k * power]) : y[k];
}

/* The next three decimate in frequency, in place: each of `done` transforms, which lie end to end,
 * becomes `radix` of length `rest`. The radix is 4, or 2 at the end, or any odd number. */
static void fft_step_4(ComplexLanes *x, const Complex *roots, int64_t done, int64_t rest)
{
    for (const ComplexLanes *end = x + 4 * done * rest; x != end; x += 4 * rest) {
        fft_butterfly(x, rest, false, roots, 0);
        for (int64_t p = 1; p < rest; p++)
            fft_butterfly(x + p, rest, true, roots, done * p);
    }
}

VECTOR_INLINE void fft_step_2(ComplexLanes *x, int64_t done)
{
    for (int64_t i = 0; i < done; i++) {
        ComplexLanes first = x[2 * i];
        x[2 * i] = (ComplexLanes)COMPLEX_PLUS(first, +, x[2 * i + 1]);
        x[2 * i + 1] = (ComplexLanes)COMPLEX_PLUS(first, -, x[2 * i + 1]);
    }
}

/* Elements j and radix - j meet conjugate roots, so their sum and difference serve two results. */
VECTOR_INLINE void fft_step_odd(ComplexLanes *x, const Complex *roots, int radix, int64_t done,
                                int64_t rest)
{
    ComplexLanes sums[FFT_LARGEST_PRIME / 2 + 1], gaps[FFT_LARGEST_PRIME / 2 + 1];
    const int64_t apart = done * rest;
    for (int64_t q = 0; q < done; q++, x += (radix - 1) * rest)
        for (int64_t p = 0; p < rest; p++, x++) {
            ComplexLanes first = x[0], total = first;
            for (int j = 1; 2 * j < radix; j++) {
                sums[j] = (ComplexLanes)COMPLEX_PLUS(x[j * rest], +, x[(radix - j) * rest]);
                gaps[j] = (ComplexLanes)COMPLEX_PLUS(x[j * rest], -, x[(radix - j) * rest]);
                total = (ComplexLanes)COMPLEX_PLUS(total, +, sums[j]);
            }
            x[0] = total;
            for (int k = 1; 2 * k < radix; k++) {
                ComplexLanes even = first, odd = {{0}, {0}};
                for (int j = 1, power = k; 2 * j < radix;
                     j++, power += k - (power + k < radix ? 0 : radix)) {
                    Lanes re = VSPLAT(roots[power * apart].re),
                          im = VSPLAT(roots[power * apart].im);
                    even = (ComplexLanes){VFMA(sums[j].re, re, even.re),
                                          VFMA(sums[j].im, re, even.im)};
                    odd =
                        (ComplexLanes){VFMA(-gaps[j].im, im, odd.re), VFMA(gaps[j].re, im, odd.im)};
                }
                x[k * rest] =
                    fft_turn((ComplexLanes)COMPLEX_PLUS(even, +, odd), roots[done * p * k]);
                x[(radix - k) * rest] = fft_turn((ComplexLanes)COMPLEX_PLUS(even, -, odd),
                                                 roots[done * p * (radix - k)]);
            }
        }
}

/* The last two steps together, where `length` is 8 or 16. */
VECTOR_INLINE void fft_finish(ComplexLanes *x, const Complex *roots, int64_t done, int length)
{
    for (const ComplexLanes *end = x + length * done; x != end; x += length) {
        FOR_UNROLLED(i, length / 4)
            fft_butterfly(x + i, length / 4, i > 0, roots, done * i);
        FOR_UNROLLED(i, 4)
            if (length == 8)
                fft_step_2(x + 2 * i, 1);
            else
                fft_butterfly(x + 4 * i, 1, false, roots, 0);
    }
}

/* Transforms a line in place, and leaves its frequencies out of order. */
static void fft_block(ComplexLanes *x, const Complex *roots, int64_t length)
{
    int64_t done = 1, rest = length;
    while (rest > 1 && rest != 8 && rest != 16) {
        int radix = fft_first_radix(rest);
        rest /= radix;
        if (radix == 4)
            fft_step_4(x, roots, done, rest);
        else if (radix == 2)
            fft_step_2(x, done);
        else if (radix == 3) /* The commonest are unrolled. */
            fft_step_odd(x, roots, 3, done, rest);
        else if (radix == 5)
            fft_step_odd(x, roots, 5, done, rest);
        else
            fft_step_odd(x, roots, radix, done, rest);
        done *= radix;
    }
    if (rest == 8)
        fft_finish(x, roots, done, 8);
    else if (rest == 16)
        fft_finish(x, roots, done, 16);
}

/* Turns the transform of a real array, read as `half` complex numbers, into twice its true
 * transform. Conjugated, it also does the reverse. Without `places`, the elements are in order. */
VECTOR_INLINE void fft_untangle(ComplexLanes *x, const Complex *roots, const uint16_t *places,
                                int64_t half)
{
    for (int64_t k = 0; 2 * k <= half; k++) {
        ComplexLanes *low = x + (places ? places[k] : k);
        ComplexLanes *high = x + (places ? places[half - k] : half - k);
        ComplexLanes mirror = {high->re, -high->im}, even = COMPLEX_PLUS(*low, +, mirror);
        ComplexLanes odd = fft_turn((ComplexLanes)COMPLEX_PLUS(*low, -, mirror), roots[k]);
        *high = (ComplexLanes){even.re - odd.im, -even.im - odd.re};
        *low = (ComplexLanes){even.re + odd.im, even.im - odd.re};
    }
}

/* Multiplies element k of each line by w^(done p k), as a product of two roots, to look up fewer.
 */
static void fft_twiddle(const FftPass *s, const FftLine *lines, ComplexLanes *x,
                        const uint16_t *places)
{
    enum { FINE = 16 };
    ComplexLanes fine[FINE], coarse = {VSPLAT(1), {0}};
    for (int64_t k = 0; k < s->radix; k++) {
        ComplexLanes *w = k < FINE ? &fine[k] : k % FINE ? NULL : &coarse;
        for (int lane = 0; w && lane < LANES; lane++) {
            FftRoot root = fft_root(s->roots, s->done * lines[lane].p * k);
            w->re[lane] = (Element)root.re;
            w->im[lane] = (Element)root.im;
        }
        x[places[k]] = fft_times(fft_times(x[places[k]], coarse.re, coarse.im), fine[k % FINE].re,
                                 fine[k % FINE].im);
    }
}

static Complex fft_read(const FftView *v, int64_t origin, int64_t inner, int64_t j)
{
    j = v->reversed && j ? v->stored - j : j;
    bool mirrored = j >= v->stored;
    if (mirrored && j >= v->length)
        return (Complex){0, 0};
    int64_t at = origin + (mirrored ? v->length - j : j) * inner;
    Complex x =
        v->is_real ? (Complex){((const Element *)v->data)[at], 0} : ((const Complex *)v->data)[at];
    x.im = mirrored != v->conjugate ? -x.im : x.im;
    return v->factors ? (Complex)COMPLEX_TIMES(x, ((const Complex *)v->factors)[j]) : x;
}

static void fft_write(const FftView *v, int64_t origin, int64_t inner, int64_t j, Complex x)
{
    if (j >= v->stored)
        return;
    if (v->factors)
        x = (Complex)COMPLEX_TIMES(x, ((const Complex *)v->factors)[j]);
    Element scale = (Element)v->scale;
    if (v->is_real)
        ((Element *)v->data)[origin + j * inner] = x.re * scale;
    else
        ((Complex *)v->data)[origin + j * inner] =
            (Complex){x.re * scale, x.im * (v->conjugate ? -scale : scale)};
}

/* Fills x with `count` elements of each line. Whole vectors are moved where either the elements of
 * a line or the lines are side by side. */
static void fft_gather(const FftPass *s, const FftLine *lines, ComplexLanes *x, int64_t count)
{
    int64_t j = 0, step = s->done * s->rest, starts[LANES];
    FftAccess access = fft_access(s, lines, LANES, false, starts);
    const Element *data = s->from.data;
    const Element sign = s->from.conjugate ? -1 : 1;
    const int64_t inner = s->inner;
    for (; access == FFT_ALONG && j + LANES / 2 <= count; j += LANES / 2) {
        Lanes square[LANES];
        FOR_UNROLLED(lane, LANES)
            square[lane] = lanes_load(data + 2 * (starts[lane] + j), LANES);
        lanes_transpose(square);
        FOR_UNROLLED(i, LANES / 2)
            x[j + i] = (ComplexLanes){square[2 * i], square[2 * i + 1] * sign};
    }
    for (; access == FFT_ACROSS && j < count; j++) {
        const Element *at = data + 2 * (starts[0] + j * step * inner);
        Lanes low = lanes_load(at, LANES), high = lanes_load(at + LANES, LANES);
        __builtin_prefetch(at + 2 * FFT_AHEAD * step * inner + 2 * LANES - 1);
        x[j] = (ComplexLanes){PICK_LANES(low, high, LANE_UNZIP, 0),
                              PICK_LANES(low, high, LANE_UNZIP, 1) * sign};
    }
    for (; j < count; j++)
        for (int lane = 0; lane < LANES; lane++) {
            Complex one =
                fft_read(&s->from, lines[lane].from, inner, lines[lane].first_from + j * step);
            x[j].re[lane] = one.re;
            x[j].im[lane] = one.im;
        }
}

static void fft_scatter(const FftPass *s, const FftLine *lines, const ComplexLanes *x,
                        const uint16_t *places, int64_t count)
{
    int64_t k = 0, starts[LANES];
    FftAccess access = fft_access(s, lines, LANES, true, starts);
    Element *data = s->to.data, scale = (Element)s->to.scale,
            signed_scale = s->to.conjugate ? -scale : scale;
    const int64_t step = s->done * s->inner;
    for (; access == FFT_ALONG && k + LANES / 2 <= count; k += LANES / 2) {
        Lanes square[LANES];
        FOR_UNROLLED(i, LANES / 2) {
            square[2 * i] = x[places[k + i]].re * scale;
            square[2 * i + 1] = x[places[k + i]].im * signed_scale;
        }
        lanes_transpose(square);
        FOR_UNROLLED(lane, LANES)
            lanes_store(data + 2 * (starts[lane] + k), square[lane], LANES);
    }
    for (; access == FFT_ACROSS && k < count; k++) {
        Element *at = data + 2 * (starts[0] + k * step);
        Lanes re = x[places[k]].re * scale, im = x[places[k]].im * signed_scale;
        lanes_store(at, PICK_LANES(re, im, LANE_ZIP, 0), LANES);
        lanes_store(at + LANES, PICK_LANES(re, im, LANE_ZIP, LANES / 2), LANES);
    }
    for (; k < count; k++)
        for (int lane = 0; lane < LANES; lane++)
            fft_write(&s->to, lines[lane].to, s->inner, lines[lane].first_to + k * s->done,
                      (Complex){x[places[k]].re[lane], x[places[k]].im[lane]});
}

static void fft_tabulate(const FftPass *s, FftTables *t)
{
    for (int64_t i = 0; i < s->radix; i++)
        t->roots[i] = fft_narrow(fft_root(s->roots, i * s->done * s->rest << s->halved));
    for (int64_t i = 0; s->halved && 2 * i <= s->radix; i++)
        t->half_roots[i] = fft_narrow(fft_root(s->roots, i));
    fft_list_places(s->radix, t->places);
}

/* An item is a vector's worth of lines. The last line fills any lanes that are left. */
static void fft_task(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    const FftPass *s = env;
    const FftTables *t = s->tables;
    ComplexLanes *x = ((FftBlock *)rt->thread_scratch)->line;
    const int64_t n = s->radix;
    bool from_real = s->halved && !s->from.conjugate, to_real = s->halved && s->from.conjugate;
    for (int64_t first = begin * LANES; first < end * LANES; first += LANES) {
        FftLine lines[LANES];
        for (int lane = 0; lane < LANES; lane++)
            lines[lane] = fft_line(s, rt_min(first + lane, s->lines - 1));
        fft_gather(s, lines, x, n + to_real);
        if (to_real) {
            x[0].im = x[n].im = (Lanes){0};
            fft_untangle(x, t->half_roots, NULL, n);
        }
        fft_block(x, t->roots, n);
        if (from_real) {
            x[n] = x[0];
            fft_untangle(x, t->half_roots, t->places, n);
        }
        if (s->rest > 1)
            fft_twiddle(s, lines, x, t->places);
        fft_scatter(s, lines, x, t->places, n + from_real);
    }
}

/* Transforms of length a->padded. `from` and `to` may be one array. */
static void fft_passes(Runtime *rt, const FftAxis *a, FftPass pass, FftView from, FftView to,
                       void *const between[2])
{
    FftTables *tables = &((FftBlock *)rt->thread_scratch)->tables;
    pass.tables = tables;
    pass.to = from;
    pass.done = 1;
    for (int i = 0; i < a->passes; pass.done *= a->radices[i++]) {
        pass.from = pass.to;
        pass.to = i + 1 == a->passes ? to : (FftView){between[i % 2], a->padded, .scale = 1};
        pass.radix = a->radices[i];
        pass.rest = a->padded / pass.done / pass.radix;
        pass.inner = a->inner;
        pass.lines = a->outer * pass.rest * pass.done * a->inner;
        if (a->passes == 1 && a->padded == a->length)
            fft_halve(&pass);
        fft_tabulate(&pass, tables);
        rt->parallel(rt, fft_task, &pass, rt_pieces(pass.lines, LANES), rt_grain(pass.radix * 40));
    }
}

static void fft_axis(Runtime *rt, const RtFft *f, int axis, FftView from, FftView to, char *scratch)
{
    FftAxis a = fft_plan_axis(f, axis);
    FftLayout l = fft_layout(f, axis);
    void *between[] = {scratch + l.between[0], scratch + l.between[1]};
    FftPass pass = {.roots = fft_roots((FftRoot *)(scratch + l.roots), a.padded)};
    from.conjugate = to.conjugate = f->kind == RT_IFFT || f->kind == RT_IRFFT;
    to.scale = to.conjugate ? 1 / (double)a.length : 1;
    if (a.padded == a.length) {
        fft_passes(rt, &a, pass, from, to, between);
        return;
    }
    /* Bluestein: j k = (j^2 + k^2 - (k - j)^2) / 2, so with c[j] = w^(j^2 / 2) the transform is c
     * times the convolution of c x with the conjugate of c. */
    Complex *chirp = (Complex *)(scratch + l.chirp), *filter = (Complex *)(scratch + l.filter);
    memset(filter, 0, a.padded * sizeof *filter);
    for (int64_t j = 0, square = 0; j < a.length;
         square = (square + 2 * j++ + 1) % (2 * a.length)) {
        chirp[j] = fft_narrow(fft_exact_root(square, 2 * a.length));
        filter[j] = filter[(a.padded - j) % a.padded] = (Complex){chirp[j].re, -chirp[j].im};
    }
    FftAxis single = a;
    single.outer = single.inner = 1;
    FftView filter_view = {filter, a.padded, .scale = 1 / (double)a.padded};
    fft_passes(rt, &single, pass, filter_view, filter_view, between);
    from.factors = to.factors = chirp;
    FftView spectrum = {scratch + l.spectrum, a.padded, .factors = filter, .scale = 1};
    fft_passes(rt, &a, pass, from, spectrum, between);
    spectrum.factors = NULL;
    spectrum.reversed = true; /* Which makes the transform an inverse one. */
    fft_passes(rt, &a, pass, spectrum, to, between);
}

static void TYPED(fft)(Runtime *rt, const RtFft *f, const void *operand, void *result,
                       void *scratch)
{
    int last = f->rank - 1;
    int64_t length = f->lengths[last], half = length / 2 + 1;
    void *from = (void *)operand, *to = f->kind == RT_IRFFT ? scratch : result;
    if (f->kind != RT_IRFFT) {
        bool is_real = f->kind == RT_RFFT;
        fft_axis(rt, f, last, (FftView){from, length, .is_real = is_real},
                 (FftView){to, .stored = is_real ? half : length}, scratch);
        from = to;
    }
    for (int axis = 0; axis < last; axis++, from = to)
        fft_axis(rt, f, axis, (FftView){from, .stored = f->lengths[axis]},
                 (FftView){to, .stored = f->lengths[axis]}, scratch);
    if (f->kind == RT_IRFFT)
        fft_axis(rt, f, last, (FftView){from, half, .length = length},
                 (FftView){result, length, .is_real = true}, scratch);
}
