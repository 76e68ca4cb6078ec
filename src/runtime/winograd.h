/* 3 x 3 convolutions by Winograd's F(4 x 4, 3 x 3): a template, after contract.h, for f32.
 *
 * Tiles of the input and the kernel are evaluated, as polynomials, at 6 x 6 points; at each point
 * the features meet in one matrix product; and interpolation gives 4 x 4 results, for a quarter of
 * the multiplications. The points are 0, +-NEAR, +-FAR and infinity, which lose about a third as
 * much to rounding as the customary 1 and 2. Vectors run along the features.
 *
 * The method mixes all of a tile, so each result is rounded relative to the largest terms in the
 * tile, not to its own. That only passes for rounding where the tile is *even*: every window holds
 * a fair share of the input, and every pixel's results a fair share of the products. A tile with an
 * outlier, a blank window, or anything not finite is summed plainly instead. */
#include "runtime/winograd_plan.h"

_Static_assert(sizeof(GemmBlock) + WINOGRAD_TASK_BYTES <= RT_THREAD_SCRATCH_BYTES, "both fit");

#define WINOGRAD_NEAR 0.625F
#define WINOGRAD_FAR 1.5F
/* The most that a tile's magnitudes may add up to, as a multiple of one window's or one pixel's.
 * Values all of one size come to 4 and to about 16. */
#define WINOGRAD_MOST_WINDOWS 64
#define WINOGRAD_MOST_PIXELS 512

typedef struct {
    const RtWinograd *w;
    WinogradPlan plan;
    const float *lhs, *rhs;
    float *out, *kernel, *image, *product;
    int64_t panel;      /* The kernel's matrices are stored in panels of this many columns. */
    int64_t first_tile; /* Of the chunk. */
} Winograd;

/* A vector of features, of which `count` are left. */
VECTOR_INLINE Lanes winograd_load(const float *from, int64_t stride, int64_t count)
{
    return stride == 1 && count >= LANES ? lanes_load(from, LANES)
                                         : lanes_gather(from, stride, count);
}

/* Each transform is of one line, in place. */
VECTOR_INLINE void winograd_kernel_line(Lanes *g)
{
    const float a = WINOGRAD_NEAR, b = WINOGRAD_FAR, gap = 2 * (a * a - b * b);
    Lanes g0 = g[0], g1 = g[1], g2 = g[2];
    Lanes near = g0 + g2 * (a * a), far = g0 + g2 * (b * b);
    g[0] = g0 * (1 / (a * a * b * b));
    g[1] = (near + g1 * a) * (1 / (a * a * gap));
    g[2] = (near - g1 * a) * (1 / (a * a * gap));
    g[3] = (far + g1 * b) * (-1 / (b * b * gap));
    g[4] = (far - g1 * b) * (-1 / (b * b * gap));
    g[5] = g2;
}

/* y + x * factor */
VECTOR_INLINE Lanes winograd_add(Lanes y, Lanes x, float factor)
{
    return VFMA(x, VSPLAT(factor), y);
}

VECTOR_INLINE void winograd_image_line(Lanes *d)
{
    const float a = WINOGRAD_NEAR, b = WINOGRAD_FAR;
    Lanes d0 = d[0], d1 = d[1], d2 = d[2], d3 = d[3], d4 = d[4];
    Lanes near_even = winograd_add(d4, d2, -b * b), near_odd = winograd_add(d3, d1, -b * b);
    Lanes far_even = winograd_add(d4, d2, -a * a), far_odd = winograd_add(d3, d1, -a * a);
    d[0] = winograd_add(near_even, winograd_add(d2, d0, -b * b), -a * a);
    d[1] = winograd_add(near_even, near_odd, a);
    d[2] = winograd_add(near_even, near_odd, -a);
    d[3] = winograd_add(far_even, far_odd, b);
    d[4] = winograd_add(far_even, far_odd, -b);
    d[5] = winograd_add(winograd_add(d[5], d3, -b * b), near_odd, -a * a);
}

VECTOR_INLINE void winograd_result_line(Lanes *m)
{
    const float a = WINOGRAD_NEAR, b = WINOGRAD_FAR;
    Lanes near_even = m[1] + m[2], near_odd = m[1] - m[2];
    Lanes far_even = m[3] + m[4], far_odd = m[3] - m[4];
    m[0] += near_even + far_even;
    m[1] = winograd_add(near_odd * a, far_odd, b);
    m[2] = winograd_add(near_even * (a * a), far_even, b * b);
    m[3] = winograd_add(winograd_add(m[5], near_odd, a * a * a), far_odd, b * b * b);
}

/* Finishes the transform of a square whose `rows` are done, and stores it to the points' matrices.
 */
#define WINOGRAD_SPREAD(line, square, rows, to, size)                                              \
    for (int x = 0; x < WINOGRAD_IN; x++) {                                                        \
        Lanes down[WINOGRAD_IN];                                                                   \
        FOR_UNROLLED(y, rows)                                                                      \
            down[y] = (square)[y * WINOGRAD_IN + x];                                               \
        line(down);                                                                                \
        FOR_UNROLLED(y, WINOGRAD_IN)                                                               \
            lanes_store((to) + (y * WINOGRAD_IN + x) * (size), down[y], LANES);                    \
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
                winograd_kernel_line(square + y * WINOGRAD_IN);
            }
            int64_t column = o % job->panel;
            float *to = job->kernel + (o - column) * job->plan.inputs + i * job->panel + column;
            WINOGRAD_SPREAD(winograd_kernel_line, square, 3, to, size)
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

/* `sizes` has, for each pixel of the tile's input, the magnitudes of its features. */
static bool winograd_input_is_even(WinogradTile tile, const Lanes *sizes)
{
    float pixels[WINOGRAD_POINTS], total = 0;
    for (int i = 0; i < WINOGRAD_POINTS; i++)
        total += pixels[i] = lanes_sum(sizes[i]);
    bool is_even = true;
    for (int y = 0; y < tile.height; y++) {
        float columns[WINOGRAD_IN];
        const float *row = pixels + y * WINOGRAD_IN;
        FOR_UNROLLED(x, WINOGRAD_IN)
            columns[x] = row[x] + row[WINOGRAD_IN + x] + row[2 * WINOGRAD_IN + x];
        for (int x = 0; x < tile.width; x++)
            is_even &=
                total / WINOGRAD_MOST_WINDOWS <= columns[x] + columns[x + 1] + columns[x + 2];
    }
    return is_even;
}

/* Whether all of a tile exists, and its features fill vectors that lie side by side. Each transform
 * is expanded for that case, which has no branches, and for any other. */
static bool winograd_is_whole(WinogradTile tile, int64_t features, int64_t stride)
{
    return tile.height == WINOGRAD_OUT && tile.width == WINOGRAD_OUT && features % LANES == 0 &&
           stride == 1;
}

/* A tile that is uneven gets a NaN, which its products pass on. */
VECTOR_INLINE void winograd_evaluate(const Winograd *job, int64_t t, WinogradTile tile, bool whole)
{
    const RtWinograd w = *job->w;
    const int64_t size = job->plan.image_size;
    Lanes sizes[WINOGRAD_POINTS] = {0};
    for (int64_t i = 0; i < w.inputs.size; i += LANES) {
        Lanes square[WINOGRAD_POINTS];
        const float *from = job->lhs + tile.at.lhs + i * w.inputs.lhs;
        for (int y = 0; y < WINOGRAD_IN; y++) {
            Lanes line[WINOGRAD_IN];
            FOR_UNROLLED(x, WINOGRAD_IN) {
                const float *at = from + y * w.y.lhs + x * w.x.lhs;
                line[x] = whole ? lanes_load(at, LANES)
                          : y >= tile.height + 2 || x >= tile.width + 2
                              ? (Lanes){0}
                              : winograd_load(at, w.inputs.lhs, w.inputs.size - i);
                sizes[y * WINOGRAD_IN + x] += VECTOR_NAME(abs)(line[x]);
            }
            winograd_image_line(line);
            FOR_UNROLLED(x, WINOGRAD_IN)
                square[y * WINOGRAD_IN + x] = line[x];
        }
        float *to = job->image + t * job->plan.inputs + i;
        WINOGRAD_SPREAD(winograd_image_line, square, WINOGRAD_IN, to, size)
    }
    if (!winograd_input_is_even(tile, sizes))
        job->image[t * job->plan.inputs] = __builtin_nanf("");
}

/* An item is one tile. */
static void winograd_image_task(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    (void)rt;
    const Winograd *job = env;
    for (int64_t t = begin; t < end; t++) {
        WinogradTile tile = winograd_tile(job, t);
        if (winograd_is_whole(tile, job->w->inputs.size, job->w->inputs.lhs))
            winograd_evaluate(job, t, tile, true);
        else
            winograd_evaluate(job, t, tile, false);
    }
}

/* Stores the features from `o` on of one row of a tile. */
VECTOR_INLINE void winograd_store(const Winograd *job, WinogradTile tile, int y, int64_t o,
                                  const Lanes *line)
{
    const RtWinograd *w = job->w;
    float *to = job->out + tile.at.out + y * w->y.out + o * w->outputs.out;
    int64_t lanes = rt_min(LANES, w->outputs.size - o);
    for (int x = 0; x < tile.width; x++)
        if (w->outputs.out == 1 && lanes == LANES)
            lanes_store(to + x * w->x.out, line[x], LANES);
        else
            lanes_scatter(to + x * w->x.out, w->outputs.out, false, line[x], lanes);
}

/* Turns a tile's products into its results. Returns whether those are of use. */
VECTOR_INLINE bool winograd_interpolate(const Winograd *job, int64_t t, WinogradTile tile,
                                        bool whole)
{
    const RtWinograd w = *job->w;
    const int64_t size = job->plan.product_size;
    Lanes products = {0}, sizes[WINOGRAD_OUT][WINOGRAD_OUT] = {0};
    for (int64_t o = 0; o < w.outputs.size; o += LANES) {
        Lanes square[WINOGRAD_OUT][WINOGRAD_IN], line[WINOGRAD_IN];
        const float *from = job->product + t * job->plan.outputs + o;
        for (int x = 0; x < WINOGRAD_IN; x++) {
            Lanes column = {0};
            FOR_UNROLLED(y, WINOGRAD_IN) {
                line[y] = winograd_load(from + (y * WINOGRAD_IN + x) * size, 1,
                                        whole ? LANES : w.outputs.size - o);
                column += VECTOR_NAME(abs)(line[y]);
            }
            products += column;
            winograd_result_line(line);
            FOR_UNROLLED(y, WINOGRAD_OUT)
                square[y][x] = line[y];
        }
        for (int y = 0; y < tile.height; y++) {
            FOR_UNROLLED(x, WINOGRAD_IN)
                line[x] = square[y][x];
            winograd_result_line(line);
            float *to = job->out + tile.at.out + y * w.y.out + o;
            FOR_UNROLLED(x, WINOGRAD_OUT) {
                sizes[y][x] += VECTOR_NAME(abs)(line[x]);
                if (whole)
                    lanes_store(to + x * w.x.out, line[x], LANES);
            }
            if (!whole)
                winograd_store(job, tile, y, o, line);
        }
    }
    float least = lanes_sum(products) / WINOGRAD_MOST_PIXELS;
    bool is_even = true;
    for (int y = 0; y < tile.height; y++)
        for (int x = 0; x < tile.width; x++) {
            float pixel = lanes_sum(sizes[y][x]);
            is_even &= least <= pixel && pixel <= __FLT_MAX__;
        }
    return is_even;
}

/* Pixels past the tile's edge repeat the last ones, and are not stored. */
KERNEL_OUTLINE void winograd_sum_plainly(const Winograd *job, WinogradTile tile)
{
    enum { PIXELS = WINOGRAD_OUT * WINOGRAD_OUT };
    const RtWinograd w = *job->w;
    int64_t corners[PIXELS];
    for (int p = 0; p < PIXELS; p++)
        corners[p] = tile.at.lhs + rt_min(p / WINOGRAD_OUT, tile.height - 1) * w.y.lhs +
                     rt_min(p % WINOGRAD_OUT, tile.width - 1) * w.x.lhs;
    for (int64_t o = 0; o < w.outputs.size; o += LANES) {
        Lanes sums[PIXELS] = {0};
        for (int tap = 0; tap < 9; tap++)
            for (int64_t i = 0; i < w.inputs.size; i++) {
                RtPoint at = point_step(point_step((RtPoint){0, 0, 0}, w.y, tap / 3), w.x, tap % 3);
                at = point_step(point_step(at, w.inputs, i), w.outputs, o);
                Lanes weights = winograd_load(job->rhs + at.rhs, w.outputs.rhs, w.outputs.size - o);
                FOR_UNROLLED(p, PIXELS)
                    sums[p] = winograd_add(sums[p], weights, job->lhs[corners[p] + at.lhs]);
            }
        for (int y = 0; y < tile.height; y++)
            winograd_store(job, tile, y, o, sums + y * WINOGRAD_OUT);
    }
}

/* An item is one tile. */
static void winograd_result_task(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    (void)rt;
    const RtWinograd *w = ((const Winograd *)env)->w;
    for (int64_t t = begin; t < end; t++) {
        WinogradTile tile = winograd_tile(env, t);
        bool whole = winograd_is_whole(tile, w->outputs.size, w->outputs.out);
        if (!(whole ? winograd_interpolate(env, t, tile, true)
                    : winograd_interpolate(env, t, tile, false)))
            winograd_sum_plainly(env, tile);
    }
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
    RtContraction c = {{1, &points}, {1, &tiles}, {2, columns}, .depth = {1, &depth}};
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
    for (int64_t i = begin; i < end; i++) {
        job.first_tile = i * job.plan.chunk;
        winograd_chunk(rt, &job);
    }
}

static void TYPED(winograd)(Runtime *rt, const RtWinograd *w, const void *lhs, const void *rhs,
                            void *out, void *scratch)
{
    const WinogradPlan p = winograd_plan(w);
    Winograd job = {.w = w, .plan = p, .lhs = lhs, .rhs = rhs, .out = out, .kernel = scratch};
    job.panel = w->outputs.size % TILE_COLUMNS ? p.outputs : TILE_COLUMNS;
    rt->parallel(rt, winograd_kernel_task, &job, w->inputs.size, 8);
    int64_t chunks = rt_pieces(p.tiles, p.chunk);
    rt->parallel(rt, winograd_chunks_task, &job, chunks, p.chunks_are_tasks ? 1 : chunks);
}
