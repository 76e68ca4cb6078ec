/* How a Fourier transform is cut into passes, and the memory that those need. */
#pragma once

#include "runtime/pool.h"

enum {
    FFT_LARGEST_PRIME = 31, /* A length with a larger factor becomes a convolution. */
    FFT_LONGEST_PASS = 2048,
    FFT_MAX_PASSES = 16,
    FFT_AHEAD = 12, /* How far down lines that lie side by side are prefetched. */
};

/* The transforms along the middle axis of an array of [outer, length, inner]. */
typedef struct {
    int64_t outer, length, inner;
    int64_t padded; /* The length of the convolution, or else `length`. */
    int64_t radices[FFT_MAX_PASSES];
    int passes; /* The radices' product is `padded`. */
} FftAxis;

/* Removes the largest small factors from *n whose product is at most `limit`, and returns that. */
static inline int64_t fft_take_factors(int64_t *n, int64_t limit)
{
    int64_t taken = 1;
    for (int64_t factor = FFT_LARGEST_PRIME; factor > 1; factor--)
        for (; *n % factor == 0 && taken * factor <= limit; *n /= factor)
            taken *= factor;
    return taken;
}

static inline FftAxis fft_plan_axis(const RtFft *f, int axis)
{
    FftAxis a = {.outer = f->batch, .length = f->lengths[axis], .inner = 1};
    for (int i = 0; i < axis; i++)
        a.outer *= f->lengths[i];
    for (int i = axis + 1; i < f->rank; i++)
        a.inner *= i == f->rank - 1 && f->kind >= RT_RFFT ? f->lengths[i] / 2 + 1 : f->lengths[i];
    int64_t rest = a.padded = a.length;
    fft_take_factors(&rest, a.length);
    if (rest > 1)
        for (a.padded = 1; a.padded < 2 * a.length - 1;)
            a.padded *= 2;
    /* A pass fills its vectors with different transforms. With few, a shorter radix makes more. */
    bool few = a.outer * a.inner < 4 && a.padded >= 256;
    int64_t limit = few || a.padded > FFT_LONGEST_PASS ? 32 : a.padded;
    while (limit < FFT_LONGEST_PASS / 2 && limit * limit < a.padded)
        limit *= 2;
    rest = a.padded;
    for (; a.passes == 0 || rest > 1; limit = FFT_LONGEST_PASS)
        a.radices[a.passes++] = fft_take_factors(&rest, limit);
    return a;
}

/* Of the first step of a transform within a pass. */
static inline int fft_first_radix(int64_t length)
{
    int radix = length == 2 ? 2 : length % 4 ? 3 : 4;
    while (length % radix)
        radix += 2;
    return radix;
}

/* The steps leave frequency k at the place whose digits are k's in reverse. One more, `length`,
 * comes last. */
static inline void fft_list_places(int64_t length, uint16_t *places)
{
    places[0] = 0;
    for (int64_t done = 1, rest = length; rest > 1;) {
        int radix = fft_first_radix(rest);
        rest /= radix;
        for (int64_t k = done; k < done * radix; k++)
            places[k] = places[k - done] + rest;
        done *= radix;
    }
    places[length] = length;
}

/* The roots of unity of one order, as products of two short tables. */
typedef struct {
    double re, im;
} FftRoot;

typedef struct {
    const FftRoot *fine, *coarse;
    int bits;
} FftRoots;

static inline int fft_root_bits(int64_t order)
{
    return (65 - __builtin_clzll(order)) / 2;
}

/* e^(-2 pi i index / order) */
static inline FftRoot fft_exact_root(int64_t index, int64_t order)
{
    double angle = -6.283185307179586477 * (double)index / (double)order;
    return (FftRoot){__builtin_cos(angle), __builtin_sin(angle)};
}

static inline FftRoots fft_roots(FftRoot *tables, int64_t order)
{
    int bits = fft_root_bits(order);
    FftRoot *coarse = tables + (1LL << bits);
    for (int64_t i = 0; i < 1LL << bits; i++)
        tables[i] = fft_exact_root(i, order);
    for (int64_t i = 0; i << bits < order; i++)
        coarse[i] = fft_exact_root(i << bits, order);
    return (FftRoots){tables, coarse, bits};
}

static inline FftRoot fft_root(FftRoots roots, int64_t index)
{
    FftRoot a = roots.coarse[index >> roots.bits],
            b = roots.fine[index & ((1LL << roots.bits) - 1)];
    return (FftRoot){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* Where each temporary array starts in the scratch memory, and the size of them all. An inverse
 * real transform keeps its operand at 0, after transforming the axes but the last. */
typedef struct {
    int64_t between[2];              /* The results of passes but the last. */
    int64_t spectrum, chirp, filter; /* For a convolution. */
    int64_t roots, bytes;
} FftLayout;

static inline FftLayout fft_layout(const RtFft *f, int axis)
{
    FftAxis a = fft_plan_axis(f, axis);
    int64_t element = f->is_double ? 16 : 8, array = a.outer * a.padded * a.inner * element;
    bool convolves = a.padded != a.length;
    FftLayout l = {0};
    if (f->kind == RT_IRFFT && f->rank > 1) {
        FftAxis first = fft_plan_axis(f, 0);
        l.bytes = first.outer * first.length * first.inner * element;
    }
    l.between[0] = rt_round_up(l.bytes, 16);
    l.between[1] = l.between[0] + (a.passes > 1) * array;
    l.spectrum = l.between[1] + (a.passes > 2) * array;
    l.chirp = l.spectrum + convolves * array;
    l.filter = l.chirp + convolves * a.length * element;
    l.roots = rt_round_up(l.filter + convolves * a.padded * element, 16);
    l.bytes = l.roots + ((int64_t)(2 * sizeof(FftRoot)) << fft_root_bits(a.padded));
    return l;
}

/* Every length must be positive. */
static inline int64_t fft_scratch_bytes(const RtFft *f)
{
    int64_t bytes = 0;
    for (int axis = 0; axis < f->rank; axis++)
        bytes = rt_max(bytes, fft_layout(f, axis).bytes);
    return bytes;
}

/* An array that a pass reads or writes, as [outer, stored, inner]. */
typedef struct {
    void *data;
    int64_t stored;
    int64_t length; /* Past `stored` and below this, element j is the conjugate of length - j. Past
                       both it is 0. Nothing is written past `stored`. */
    bool is_real;
    bool conjugate;      /* What is in memory is the conjugate of what the pass sees. */
    bool reversed;       /* Element j is read from -j, modulo `stored`. */
    const void *factors; /* If not null, element j is multiplied by complex number j of these. */
    double scale;        /* Of what is written. */
} FftView;

/* Stockham's step: with `done` the product of the earlier radices and `rest` that of the later,
 *     to[q + done (radix p + k)] = w^(done p k) * DFT over j of from[q + done (p + rest j)] at k,
 * where w is the root of order `padded`. Each (outer, p, q, inner) is a line. */
typedef struct {
    FftView from, to;
    int64_t radix, done, rest, inner, lines;
    FftRoots roots;
    const void *tables; /* FftTables */
    bool halved;        /* See fft_halve. */
} FftPass;

/* Makes the only pass of a real transform of even length treat the reals as half as many complex
 * numbers. */
static inline void fft_halve(FftPass *s)
{
    FftView *real = s->from.is_real ? &s->from : &s->to;
    if (!real->is_real || s->radix % 2)
        return;
    s->to.scale *= s->from.is_real ? 0.5 : 1;
    s->halved = true;
    real->is_real = false;
    real->stored = s->radix /= 2;
}

typedef struct {
    int64_t p;
    int64_t from, to;             /* The offsets of element 0 along the axis. */
    int64_t first_from, first_to; /* Where along it the line starts. */
} FftLine;

static inline FftLine fft_line(const FftPass *s, int64_t index)
{
    int64_t inner = index % s->inner, part = index / s->inner % (s->done * s->rest);
    int64_t outer = index / s->inner / (s->done * s->rest), p = part / s->done;
    return (FftLine){p, outer * s->from.stored * s->inner + inner,
                     outer * s->to.stored * s->inner + inner, part,
                     part + p * s->done * (s->radix - 1)};
}

/* What is side by side in memory: nothing of use, the elements of each line, or the lines. */
typedef enum { FFT_SINGLY, FFT_ALONG, FFT_ACROSS } FftAccess;

/* Also finds the offset of each line's first element. */
static inline FftAccess fft_access(const FftPass *s, const FftLine *lines, int count, bool writing,
                                   int64_t *starts)
{
    const FftView *v = writing ? &s->to : &s->from;
    if (v->is_real || v->reversed || v->factors || v->stored < s->radix * s->done * s->rest)
        return FFT_SINGLY;
    bool adjacent = true;
    for (int i = 0; i < count; i++) {
        FftLine l = lines[i];
        starts[i] = writing ? l.to + l.first_to * s->inner : l.from + l.first_from * s->inner;
        adjacent &= starts[i] == starts[0] + i;
    }
    return s->inner * s->done * (writing ? 1 : s->rest) == 1 ? FFT_ALONG
           : adjacent                                        ? FFT_ACROSS
                                                             : FFT_SINGLY;
}
