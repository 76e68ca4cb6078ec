/* Compares each variant's transforms with the sum that defines them, at some of the frequencies. */
#include "base/test.h"
#include "ir/type.h"
#include "runtime/fft_plan.h"
#include "runtime/host.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

static double complex number_at(Type type, const void *data, bool is_real, int64_t i)
{
    if (is_real)
        return element_real(type, data, i);
    return element_real(type, data, 2 * i) + I * element_real(type, data, 2 * i + 1);
}

static void transform(Runtime *rt, RtFft f, const void *from, void *to)
{
    void *scratch = malloc(fft_scratch_bytes(&f));
    (f.is_double ? rt->fft_f64 : rt->fft_f32)(rt, &f, from, to, scratch);
    free(scratch);
}

/* A forward transform of [batch, height, width], and its inverse. */
static void check(Runtime *rt, Type type, bool is_real, int64_t batch, int64_t height,
                  int64_t width)
{
    RtFft f = {is_real ? RT_RFFT : RT_FFT,
               type == TYPE_F64,
               1 + (height > 1),
               batch,
               {height > 1 ? height : width, width}};
    int64_t area = height * width, count = batch * area * (2 - is_real),
            kept = is_real ? width / 2 + 1 : width;
    void *x = malloc(count * type_bytes(type)), *back = malloc(count * type_bytes(type));
    void *y = malloc(2 * batch * height * kept * type_bytes(type));
    for (int64_t i = 0; i < count; i++)
        element_set_real(type, x, i, drand48() - 0.5);
    transform(rt, f, x, y);
    double tolerance = type == TYPE_F64 ? 1e-14 : 2e-6;
    for (int trial = 0; trial < 3; trial++) {
        int64_t b = lrand48() % batch, u = lrand48() % height, v = lrand48() % kept;
        double complex sum = 0;
        for (int64_t i = 0; i < area; i++) {
            int64_t turns = (i / width * u * width + i % width * v * height) % area;
            sum += number_at(type, x, is_real, b * area + i) *
                   cexp(-2 * M_PI * I * (double)turns / (double)area);
        }
        double error = cabs(sum - number_at(type, y, false, (b * height + u) * kept + v));
        ck_assert_msg(error < tolerance * sqrt((double)area), "%ld x %ld: off by %g", (long)height,
                      (long)width, error);
    }
    f.kind = is_real ? RT_IRFFT : RT_IFFT;
    transform(rt, f, y, back);
    for (int64_t i = 0; i < count; i++)
        if (!(fabs(element_real(type, back, i) - element_real(type, x, i)) < tolerance))
            ck_abort_msg("%ld x %ld: element %ld does not come back", (long)height, (long)width,
                         (long)i);
    free(x);
    free(y);
    free(back);
}

TEST(transforms_of_any_length)
{
    static const int64_t shapes[][3] = {{1, 1, 1},    {3, 1, 2},    {19, 1, 60},  {2, 1, 217},
                                        {5, 1, 37},   {1, 1, 1024}, {1, 1, 1009}, {9, 1, 512},
                                        {1, 1, 6000}, {2, 6, 10},   {1, 41, 7},   {1, 300, 2}};
    for (RuntimeVariant v = 0; v <= runtime_best_variant(); v++) {
        Runtime *rt = runtime_new_variant(2, v);
        for (int i = 0; i < COUNT_OF(shapes); i++)
            for (int form = 0; form < 4; form++)
                check(rt, form & 1 ? TYPE_F64 : TYPE_F32, form & 2, shapes[i][0], shapes[i][1],
                      shapes[i][2]);
        runtime_free(rt);
    }
}
