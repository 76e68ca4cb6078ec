#include "base/common.h"
#include "base/test.h"
#include "runtime/host.h"
#include "runtime/winograd_plan.h"

#include <math.h>
#include <stdlib.h>

static float *random_floats(int64_t count)
{
    float *values = malloc(count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(2 * drand48() - 1);
    return values;
}

/* The largest error at each pixel of the first and last image, in some feature, over the sum of
 * the magnitudes of its own terms. */
static double relative_error(const RtWinograd *w, const float *image, const float *kernel,
                             const float *out)
{
    double worst = 0;
    for (int64_t at = 0; at < 2 * w->y.size * w->x.size; at++) {
        int64_t b = at % 2 * (w->batch.size - 1), o = lrand48() % w->outputs.size;
        int64_t y = at / 2 / w->x.size, x = at / 2 % w->x.size;
        double sum = 0, size = 0;
        for (int64_t k = 0; k < 9 * w->inputs.size; k++) {
            int64_t i = k / 9, dy = k / 3 % 3, dx = k % 3;
            double term =
                (double)image[b * w->batch.lhs + (y + dy) * w->y.lhs + (x + dx) * w->x.lhs +
                              i * w->inputs.lhs] *
                kernel[dy * w->y.rhs + dx * w->x.rhs + i * w->inputs.rhs + o * w->outputs.rhs];
            sum += term;
            size += fabs(term);
        }
        double got = out[b * w->batch.out + y * w->y.out + x * w->x.out + o * w->outputs.out];
        if (got != sum)
            worst = isfinite(got - sum) ? fmax(worst, fabs(got - sum) / size) : INFINITY;
    }
    return worst;
}

/* Each makes some terms of a tile far larger than others. */
static void disturb(const RtWinograd *w, int how, float *image, float *kernel)
{
    float *pixel = image + w->y.lhs + 2 * w->x.lhs;
    if (how == 1 || how == 2)
        *pixel = how == 1 ? 1e9F : INFINITY;
    if (how == 3) { /* A large weight, which in one window meets a zero. */
        for (int64_t o = 0; o < w->outputs.size; o++)
            kernel[o * w->outputs.rhs] = 1e9F;
        *pixel = 0;
    }
    for (int64_t k = 0; how == 4 && k < 9 * w->inputs.size; k++) /* A blank window. */
        pixel[k / 9 * w->inputs.lhs + k / 3 % 3 * w->y.lhs + k % 3 * w->x.lhs] = 0;
}

static void check(RtWinograd w)
{
    float *scratch = malloc(winograd_scratch_bytes(&w));
    for (int trial = 0; trial < 5 * ((int)runtime_best_variant() + 1); trial++) {
        Runtime *rt = runtime_new_variant(2, trial / 5);
        float *image = random_floats(w.batch.size * w.batch.lhs),
              *kernel = random_floats(9 * w.inputs.size * w.outputs.size),
              *out = random_floats(w.batch.size * w.batch.out);
        memset(scratch, 0xff, winograd_scratch_bytes(&w));
        disturb(&w, trial % 5, image, kernel);
        rt->winograd_f32(rt, &w, image, kernel, out, scratch);
        ck_assert_double_lt(relative_error(&w, image, kernel, out), trial % 5 ? 2e-4 : 2e-6);
        free(image);
        free(kernel);
        free(out);
        runtime_free(rt);
    }
    free(scratch);
}

TEST(winograd_is_close_to_the_sum_whatever_lies_beside_a_window)
{
    static const int64_t shapes[][5] = {
        {2, 7, 9, 27, 35}, {1, 8, 4, 64, 64}, {3, 30, 61, 24, 32}, {1, 50, 41, 300, 24}};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        int64_t n = shapes[i][0], h = shapes[i][1], w = shapes[i][2], c = shapes[i][3],
                o = shapes[i][4], area = (h + 2) * (w + 2);
        /* Features last, and features first. */
        check((RtWinograd){{n, area * c, 0, h * w * o},
                           {h, (w + 2) * c, 3 * c * o, w * o},
                           {w, c, c * o, o},
                           {c, 1, o, 0},
                           {o, 0, 1, 1}});
        check((RtWinograd){{n, area * c, 0, h * w * o},
                           {h, w + 2, 3, w},
                           {w, 1, 1, 1},
                           {c, area, 9, 0},
                           {o, 0, 9 * c, h * w}});
    }
}
