/* Fourier transforms, in c128: one line at a time, along each of the last axes. */
#include "interp/element.h"
#include "interp/eval.h"

#include <math.h>

/* exp(-2 pi i k / n), exact at the quarter turns. */
static ScalarComplex root_of_unity(int64_t k, int64_t n)
{
    static const double quarters[4][2] = {{1, 0}, {0, -1}, {-1, 0}, {0, 1}};
    if (4 * k % n == 0)
        return scalar_complex(quarters[4 * k / n][0], quarters[4 * k / n][1]);
    double angle = 2 * M_PI * (double)k / (double)n;
    return scalar_complex(cos(angle), -sin(angle));
}

/* The transform of lines of one length. */
typedef struct {
    int64_t length, size;        /* `size` is the power of two that does the work. */
    ScalarComplex *roots;        /* Of `size`. */
    ScalarComplex *line, *spare; /* The line, in and out; and as much room again. */
    ScalarComplex *chirp, *filter;
} Transform;

/* out[k] = the sum of in[j * stride] * exp(-2 pi i j k / n), where n = size / stride. */
static void transform_by_halves(const Transform *t, ScalarComplex *out, const ScalarComplex *in,
                                int64_t stride)
{
    int64_t half = t->size / stride / 2;
    if (half == 0) {
        *out = *in;
        return;
    }
    transform_by_halves(t, out, in, 2 * stride);
    transform_by_halves(t, out + half, in + stride, 2 * stride);
    for (int64_t k = 0; k < half; k++) {
        ScalarComplex odd = scalar_multiply_complex(t->roots[k * stride], out[half + k]);
        out[half + k] = out[k] - odd;
        out[k] += odd;
    }
}

/* Any other length is a convolution with a chirp, as j k = (j^2 + k^2 - (k - j)^2) / 2 (Bluestein).
 */
static bool transform_init(Step *s, Transform *t, int64_t length)
{
    t->length = length;
    t->size = 1;
    while (t->size != length && t->size < 2 * length)
        t->size *= 2;
    Tensor *room = step_temporary(s, TYPE_C128, INTS(5, t->size));
    if (!room)
        return false;
    ScalarComplex **parts[] = {&t->roots, &t->line, &t->spare, &t->chirp, &t->filter};
    for (int i = 0; i < COUNT_OF(parts); i++)
        *parts[i] = (ScalarComplex *)tensor_at(room, i * t->size);
    for (int64_t k = 0; k < t->size / 2; k++)
        t->roots[k] = root_of_unity(k, t->size);
    for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length)) {
        t->chirp[k] = root_of_unity(square, 2 * length);
        t->line[k] = t->line[(t->size - k) % t->size] = __builtin_conj(t->chirp[k]);
    }
    transform_by_halves(t, t->filter, t->line, 1);
    return true;
}

static void transform_line(const Transform *t)
{
    if (t->size == t->length) {
        memcpy(t->spare, t->line, t->size * sizeof *t->line);
        transform_by_halves(t, t->line, t->spare, 1);
        return;
    }
    for (int64_t k = 0; k < t->size; k++)
        t->line[k] = k < t->length ? t->line[k] * t->chirp[k] : 0;
    transform_by_halves(t, t->spare, t->line, 1);
    for (int64_t k = 0; k < t->size; k++)
        t->spare[k] = __builtin_conj(t->spare[k] * t->filter[k]);
    transform_by_halves(t, t->line, t->spare, 1);
    for (int64_t k = 0; k < t->length; k++)
        t->line[k] = __builtin_conj(t->line[k]) * t->chirp[k] / (double)t->size;
}

/* Transforms each line along an axis in place. The inverse is the same on conjugates, scaled. */
static bool transform_axis(Step *s, View lines, int64_t axis, bool inverse)
{
    Transform t;
    if (!transform_init(s, &t, lines.dims[axis]))
        return false;
    int64_t stride = lines.strides[axis];
    view_slice(&lines, axis, 0, 1, 1);
    FOR_EACH_INDEX(line, view_dims(&lines))
    {
        ScalarComplex *x = (ScalarComplex *)lines.data + view_position(&lines, line.at);
        for (int64_t k = 0; k < t.length; k++)
            t.line[k] = inverse ? __builtin_conj(x[k * stride]) : x[k * stride];
        transform_line(&t);
        for (int64_t k = 0; k < t.length; k++)
            x[k * stride] = inverse ? __builtin_conj(t.line[k]) / (double)t.length : t.line[k];
    }
    return true;
}

/* The spectrum of a real line is symmetric: x[n - k] is the conjugate of x[k]. */
static void mirror_spectra(Tensor *spectra)
{
    int64_t n = spectra->dims.at[spectra->dims.count - 1];
    ScalarComplex *x = (ScalarComplex *)spectra->data;
    for (int64_t start = 0; start < spectra->count; start += n)
        for (int64_t k = n / 2 + 1; k < n; k++)
            x[start + k] = __builtin_conj(x[start + n - k]);
}

/* RFFT keeps only the first half of the last axis, and IRFFT is given only that. */
bool eval_fft(Step *s)
{
    FftType kind = attr_int(s->in, ATTR_FFT_TYPE);
    bool inverse = kind == FFT_IFFT || kind == FFT_IRFFT;
    View operand = view_of(s->operands[0]), result = view_of(s->result);
    if (s->operands[0]->count == 0)
        return true;
    Tensor *work = step_temporary(s, TYPE_C128, view_dims(kind == FFT_IRFFT ? &result : &operand));
    if (!work)
        return false;
    View whole = view_of(work), given = whole;
    view_crop(&given, view_dims(&operand));
    view_copy(&given, &operand);
    int last = whole.rank - 1;
    for (int64_t axis = whole.rank - attr_ints(s->in, ATTR_FFT_LENGTH).count; axis < last; axis++)
        if (!transform_axis(s, given, axis, inverse))
            return false;
    if (kind == FFT_IRFFT)
        mirror_spectra(work);
    if (!transform_axis(s, whole, last, inverse))
        return false;
    view_crop(&whole, view_dims(&result));
    view_copy(&result, &whole);
    return true;
}
