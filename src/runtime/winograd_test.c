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

/* The largest error in a sample of the results, over their typical size. */
static double relative_error(const RtWinograd *w, const float *image, const float *kernel,
                             const float *out)
{
    double worst = 0;
    for (int trial = 0; trial < 500; trial++) {
        int64_t b = lrand48() % w->batch.size, y = lrand48() % w->y.size, x = lrand48() % w->x.size,
                o = lrand48() % w->outputs.size;
        double sum = 0;
        for (int64_t i = 0; i < w->inputs.size; i++)
            for (int dy = 0; dy < 3; dy++)
                for (int dx = 0; dx < 3; dx++)
                    sum += (double)image[b * w->batch.lhs + (y + dy) * w->y.lhs +
                                         (x + dx) * w->x.lhs + i * w->inputs.lhs] *
                           kernel[dy * w->y.rhs + dx * w->x.rhs + i * w->inputs.rhs +
                                  o * w->outputs.rhs];
        worst = fmax(
            worst,
            fabs(sum - out[b * w->batch.out + y * w->y.out + x * w->x.out + o * w->outputs.out]));
    }
    return worst / sqrt((double)w->inputs.size);
}

static void check(RtWinograd w)
{
    float *image = random_floats(w.batch.size * w.batch.lhs),
          *kernel = random_floats(9 * w.inputs.size * w.outputs.size);
    float *scratch = malloc(winograd_scratch_bytes(&w));
    for (RuntimeVariant v = 0; v <= runtime_best_variant(); v++) {
        Runtime *rt = runtime_new_variant(2, v);
        float *out = random_floats(w.batch.size * w.batch.out);
        memset(scratch, 0xff, winograd_scratch_bytes(&w));
        image[7] = 0;
        ck_assert(rt->winograd_f32(rt, &w, image, kernel, out, scratch));
        ck_assert_double_lt(relative_error(&w, image, kernel, out), 1e-5);
        image[7] = INFINITY;
        ck_assert(!rt->winograd_f32(rt, &w, image, kernel, out, scratch));
        free(out);
        runtime_free(rt);
    }
    free(image);
    free(kernel);
    free(scratch);
}

TEST(winograd_is_close_to_the_sum_and_refuses_infinities)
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
