/* 3 x 3 convolutions by Winograd's F(4 x 4, 3 x 3): a template, after contract.h, for f32.
 *
 * Tiles of the input and the kernel are evaluated, as polynomials, at 6 x 6 points; at each point
 * the features meet in one matrix product; and interpolation gives 4 x 4 results, for a quarter of
 * the multiplications. The points are 0, +-NEAR, +-FAR and infinity, which lose about a third as
 * much to rounding as the customary 1 and 2. Vectors run along the features. */
#include "runtime/winograd_plan.h"

#include <stdatomic.h>

_Static_assert(sizeof(GemmBlock) + WINOGRAD_TASK_BYTES <= RT_THREAD_SCRATCH_BYTES, "both fit");

#define WINOGRAD_NEAR 0.625F
#define WINOGRAD_FAR 1.5F

typedef struct {
    const RtWinograd *w;
    WinogradPlan plan;
    const float *lhs, *rhs;
    float *out, *kernel, *image, *product;
    int64_t panel;      /* The kernel's matrices are stored in panels of this many columns. */
    int64_t first_tile; /* Of the chunk. */
    _Atomic bool *not_finite;
} Winograd;

/* A vector of features, of which `count` are left. */
VECTOR_INLINE Lanes winograd_load(const float *from, int64_t stride, int64_t count)
{
    return stride == 1 && count >= LANES ? lanes_load(from, LANES)
                                         : lanes_gather(from, stride, count);
}

/* Each transform is of one line, with `step` between its elements before and after. */
VECTOR_INLINE void winograd_kernel_line(Lanes *g, int step)
{
    const float a = WINOGRAD_NEAR, b = WINOGRAD_FAR, gap = 2 * (a * a - b * b);
    Lanes g0 = g[0], g1 = g[step], g2 = g[2 * step];
    Lanes near = g0 + g2 * (a * a), far = g0 + g2 * (b * b);
    g[0] = g0 * (1 / (a * a * b * b));
    g[step] = (near + g1 * a) * (1 / (a * a * gap));
    g[2 * step] = (near - g1 * a) * (1 / (a * a * gap));
    g[3 * step] = (far + g1 * b) * (-1 / (b * b * gap));
    g[4 * step] = (far - g1 * b) * (-1 / (b * b * gap));
    g[5 * step] = g2;
}

/* y + x * factor */
VECTOR_INLINE Lanes winograd_add(Lanes y, Lanes x, float factor)
{
    return VFMA(x, VSPLAT(factor), y);
}

VECTOR_INLINE void winograd_image_line(Lanes *d, int step)
{
    const float a = WINOGRAD_NEAR, b = WINOGRAD_FAR;
    Lanes d0 = d[0], d1 = d[step], d2 = d[2 * step], d3 = d[3 * step], d4 = d[4 * step];
    Lanes near_even = winograd_add(d4, d2, -b * b), near_odd = winograd_add(d3, d1, -b * b);
    Lanes far_even = winograd_add(d4, d2, -a * a), far_odd = winograd_add(d3, d1, -a * a);
    d[0] = winograd_add(near_even, winograd_add(d2, d0, -b * b), -a * a);
    d[step] = winograd_add(near_even, near_odd, a);
    d[2 * step] = winograd_add(near_even, near_odd, -a);
    d[3 * step] = winograd_add(far_even, far_odd, b);
    d[4 * step] = winograd_add(far_even, far_odd, -b);
    d[5 * step] = winograd_add(winograd_add(d[5 * step], d3, -b * b), near_odd, -a * a);
}

VECTOR_INLINE void winograd_result_line(Lanes *m, int step)
{
    const float a = WINOGRAD_NEAR, b = WINOGRAD_FAR;
    Lanes near_even = m[step] + m[2 * step], near_odd = m[step] - m[2 * step];
    Lanes far_even = m[3 * step] + m[4 * step], far_odd = m[3 * step] - m[4 * step];
    m[0] += near_even + far_even;
    m[step] = winograd_add(near_odd * a, far_odd, b);
    m[2 * step] = winograd_add(near_even * (a * a), far_even, b * b);
    m[3 * step] = winograd_add(winograd_add(m[5 * step], near_odd, a * a * a), far_odd, b * b * b);
}

/* Finishes the transform of a square whose rows are done, and stores it to the points' matrices. */
#define WINOGRAD_SPREAD(line, square, to, size)                                                    \
    for (int x = 0; x < WINOGRAD_IN; x++) {                                                        \
        line((square) + x, WINOGRAD_IN);                                                           \
        FOR_UNROLLED(y, WINOGRAD_IN)                                                               \
            lanes_store((to) + (y * WINOGRAD_IN + x) * (size), (square)[y * WINOGRAD_IN + x],      \
                        LANES);                                                                    \
    }

/* An item is one input feature. */
static void winograd_kernel_task(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    (void)rt;
    const Winograd *job = env;
    const RtWinograd w = *job->w;
    const int64_t size = job->plan.kernel_size;
    for (int64_t i = begin; i < end; i++)
        for (int64_t o = 0; o < w.outputs.size; o += LANES) {
            Lanes square[WINOGRAD_POINTS];
            const float *from = job->rhs + i * w.inputs.rhs + o * w.outputs.rhs;
            for (int y = 0; y < 3; y++) {
                FOR_UNROLLED(x, 3)
                    square[y * WINOGRAD_IN + x] = winograd_load(from + y * w.y.rhs + x * w.x.rhs,
                                                                w.outputs.rhs, w.outputs.size - o);
                winograd_kernel_line(square + y * WINOGRAD_IN, 1);
            }
            int64_t column = o % job->panel;
            float *to = job->kernel + (o - column) * job->plan.inputs + i * job->panel + column;
            WINOGRAD_SPREAD(winograd_kernel_line, square, to, size)
        }
}

/* Where a tile starts, and how much of its result exists. */
typedef struct {
    RtPoint at;
    int64_t height, width;
} WinogradTile;

static WinogradTile winograd_tile(const Winograd *job, int64_t in_chunk)
{
    const RtWinograd *w = job->w;
    int64_t index = job->first_tile + in_chunk, row = index / job->plan.across;
    int64_t x = index % job->plan.across * WINOGRAD_OUT, y = row % job->plan.down * WINOGRAD_OUT;
    RtPoint at = point_step((RtPoint){0, 0, 0}, w->batch, row / job->plan.down);
    return (WinogradTile){point_step(point_step(at, w->y, y), w->x, x),
                          rt_min(WINOGRAD_OUT, w->y.size - y), rt_min(WINOGRAD_OUT, w->x.size - x)};
}

/* An item is one tile. */
static void winograd_image_task(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    (void)rt;
    const Winograd *job = env;
    const RtWinograd w = *job->w;
    const int64_t size = job->plan.image_size;
    for (int64_t t = begin; t < end; t++) {
        WinogradTile tile = winograd_tile(job, t);
        for (int64_t i = 0; i < w.inputs.size; i += LANES) {
            Lanes square[WINOGRAD_POINTS];
            const float *from = job->lhs + tile.at.lhs + i * w.inputs.lhs;
            for (int y = 0; y < WINOGRAD_IN; y++) {
                FOR_UNROLLED(x, WINOGRAD_IN)
                    square[y * WINOGRAD_IN + x] =
                        y >= tile.height + 2 || x >= tile.width + 2
                            ? (Lanes){0}
                            : winograd_load(from + y * w.y.lhs + x * w.x.lhs, w.inputs.lhs,
                                            w.inputs.size - i);
                winograd_image_line(square + y * WINOGRAD_IN, 1);
            }
            float *to = job->image + t * job->plan.inputs + i;
            WINOGRAD_SPREAD(winograd_image_line, square, to, size)
        }
    }
}

/* An item is one tile. */
static void winograd_result_task(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    (void)rt;
    Winograd *job = env;
    const RtWinograd w = *job->w;
    const int64_t size = job->plan.product_size;
    Lanes zeros = {0}; /* Unless something was not finite. */
    for (int64_t t = begin; t < end; t++) {
        WinogradTile tile = winograd_tile(job, t);
        for (int64_t o = 0; o < w.outputs.size; o += LANES) {
            Lanes square[WINOGRAD_POINTS];
            const float *from = job->product + t * job->plan.outputs + o;
            int64_t lanes = rt_min(LANES, w.outputs.size - o);
            for (int x = 0; x < WINOGRAD_IN; x++) {
                FOR_UNROLLED(y, WINOGRAD_IN)
                    square[y * WINOGRAD_IN + x] =
                        winograd_load(from + (y * WINOGRAD_IN + x) * size, 1, lanes);
                winograd_result_line(square + x, WINOGRAD_IN);
            }
            for (int y = 0; y < tile.height; y++) {
                Lanes *line = square + y * WINOGRAD_IN;
                float *to = job->out + tile.at.out + y * w.y.out + o * w.outputs.out;
                winograd_result_line(line, 1);
                zeros += (line[0] + line[1] + (line[2] + line[3])) * 0;
                for (int x = 0; x < tile.width; x++)
                    if (w.outputs.out == 1 && lanes == LANES)
                        lanes_store(to + x * w.x.out, line[x], LANES);
                    else
                        lanes_scatter(to + x * w.x.out, w.outputs.out, false, line[x], lanes);
            }
        }
    }
    if (lanes_sum(zeros) != 0)
        *job->not_finite = true;
}

static void winograd_chunk(Runtime *rt, Winograd *job)
{
    const WinogradPlan *p = &job->plan;
    int64_t panel = job->panel, outputs = job->w->outputs.size;
    RtAxis points = {WINOGRAD_POINTS, p->image_size, p->kernel_size, p->product_size};
    RtAxis tiles = {rt_min(p->chunk, p->tiles - job->first_tile), p->inputs, 0, p->outputs};
    RtAxis columns[] = {{rt_pieces(outputs, panel), 0, panel * p->inputs, panel},
                        {rt_min(outputs, panel), 0, 1, 1}};
    RtAxis depth = {job->w->inputs.size, 1, panel, 0};
    RtContraction c = {{1, &points}, {1, &tiles}, {2, columns}, {1, &depth}};
    rt->parallel(rt, winograd_image_task, job, tiles.size, 1);
    TYPED(contract)(rt, &c, job->image, job->kernel, job->product, NULL, NULL);
    rt->parallel(rt, winograd_result_task, job, tiles.size, 1);
}

/* An item is one chunk. */
static void winograd_chunks_task(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    Winograd job = *(const Winograd *)env;
    job.image = job.plan.chunks_are_tasks
                    ? (float *)(rt->thread_scratch + RT_THREAD_SCRATCH_BYTES - WINOGRAD_TASK_BYTES)
                    : job.kernel + WINOGRAD_POINTS * job.plan.kernel_size;
    job.product = job.image + WINOGRAD_POINTS * job.plan.image_size;
    for (int64_t i = begin; i < end && !*job.not_finite; i++) {
        job.first_tile = i * job.plan.chunk;
        winograd_chunk(rt, &job);
    }
}

static int TYPED(winograd)(Runtime *rt, const RtWinograd *w, const void *lhs, const void *rhs,
                           void *out, void *scratch)
{
    _Atomic bool not_finite = false;
    const WinogradPlan p = winograd_plan(w);
    Winograd job = {.w = w,
                    .plan = p,
                    .lhs = lhs,
                    .rhs = rhs,
                    .out = out,
                    .kernel = scratch,
                    .not_finite = &not_finite};
    job.panel = w->outputs.size % TILE_COLUMNS ? p.outputs : TILE_COLUMNS;
    rt->parallel(rt, winograd_kernel_task, &job, w->inputs.size, 8);
    int64_t chunks = rt_pieces(p.tiles, p.chunk);
    rt->parallel(rt, winograd_chunks_task, &job, chunks, p.chunks_are_tasks ? 1 : chunks);
    return !not_finite;
}
