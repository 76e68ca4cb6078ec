/* Products that use each element of an operand about once, so that copying it would not pay: a
 * matrix by a vector, and depthwise convolutions and their gradients. A template, after lanes.h.
 * Each kernel is expanded, and unrolled, for the commonest strides along its vectors. */

#ifndef DIRECT_FOR_STRIDES
#include "runtime/axes.h"

#define DIRECT_FOR_STRIDES(kernel, d, b)                                                           \
    (IS_FLOAT && (d)->along.lhs == 0 && (d)->along.rhs == 1 ? kernel(d, 0, 1, b, true)             \
     : IS_FLOAT && (d)->along.lhs == 1 && (d)->along.rhs == 1                                      \
         ? kernel(d, 1, 1, b, true)                                                                \
         : kernel(d, (d)->along.lhs, (d)->along.rhs, b, false))

/* Each instance has its own of these. */
#define sweep_vectors TYPED(sweep_vectors)
#define sweep_block TYPED(sweep_block)
#define sweep_task TYPED(sweep_task)
#define dots_step TYPED(dots_step)
#define dots_points TYPED(dots_points)
#define dots_block TYPED(dots_block)
#define dots_task TYPED(dots_task)
#define thin_step TYPED(thin_step)
#define thin_task TYPED(thin_task)
#define thin_multiply TYPED(thin_multiply)
#define direct_multiply TYPED(direct_multiply)

enum { DIRECT_POINTS = 64, DIRECT_DEPTHS = 64 };

/* Some points of the result, and some of the depth that they are summed over. */
typedef struct {
    RtPoint points[DIRECT_POINTS], depths[DIRECT_DEPTHS];
    int64_t point_count, depth;
    int64_t length; /* Along the vectors. */
    bool add;       /* This is not the first block of the depth. */
} DirectBlock;

enum { THIN_LINES = 3, THIN_VECTORS = 4 }; /* Of a tile, whose sums are in registers. */

/* A few vectors, as the lhs, by many lines of a matrix. */
typedef struct {
    const void *vectors; /* A copy, as [tile][depth / LANES][vector][lane]. */
    const void *matrix;
    void *out;
    RtAxis few, many;
    int64_t depth;
} Thin;
#endif

/* Computes `count` vectors of the result in a row, of `lanes` each. None starts after `last`, so
 * they may overlap if the result's stride is 1. */
VECTOR_INLINE void sweep_vectors(const Direct *d, int64_t lhs_stride, int64_t rhs_stride,
                                 const DirectBlock *b, RtPoint at, int count, int64_t lanes,
                                 int64_t last)
{
    const Element *lhs = (const Element *)d->lhs + at.lhs, *rhs = (const Element *)d->rhs + at.rhs;
    Lanes sums[4] = {{0}};
    int64_t starts[4];
    FOR_UNROLLED(v, count)
        starts[v] = rt_min((int64_t)v * LANES, last);
    for (const RtPoint *k = b->depths, *end = k + b->depth; k != end; k++)
        FOR_UNROLLED(v, count)
            sums[v] = lanes_multiply_add(
                lanes_load_strided(lhs + k->lhs + starts[v] * lhs_stride, lhs_stride, lanes),
                lanes_load_strided(rhs + k->rhs + starts[v] * rhs_stride, rhs_stride, lanes),
                sums[v]);
    Element *out = (Element *)d->out + at.out;
    const int64_t stride = d->along.out;
    const bool add = b->add, is_whole = stride == 1 && lanes == LANES;
    FOR_UNROLLED(v, count)
        if (is_whole && add)
            sums[v] += lanes_load(out + starts[v], LANES);
    FOR_UNROLLED(v, count) {
        if (is_whole)
            lanes_store(out + starts[v], sums[v], LANES);
        else
            lanes_scatter(out + starts[v] * stride, stride, add, sums[v], lanes);
    }
}

VECTOR_INLINE void sweep_block(const Direct *d, int64_t lhs_stride, int64_t rhs_stride,
                               const DirectBlock *b, bool unroll)
{
    RtAxis along = {0, lhs_stride, rhs_stride, d->along.out};
    for (const RtPoint *p = b->points; p != b->points + b->point_count; p++) {
        int64_t i = 0;
        for (; unroll && i + 4 * LANES <= b->length; i += 4 * LANES)
            sweep_vectors(d, lhs_stride, rhs_stride, b, point_step(*p, along, i), 4, LANES,
                          3 * LANES);
        /* Over a long depth, each of the last vectors alone would wait for its own sum. */
        if (unroll && along.out == 1 && b->length - i > LANES && b->depth > DIRECT_DEPTHS / 2) {
            sweep_vectors(d, lhs_stride, rhs_stride, b, point_step(*p, along, i), 4, LANES,
                          b->length - i - LANES);
            continue;
        }
        for (; i < b->length; i += LANES) {
            if (i > 0 && !b->add) /* Computing some elements twice is faster than masking them. */
                i = rt_min(i, b->length - LANES);
            RtPoint at = point_step(*p, along, i);
            if (i + LANES <= b->length)
                sweep_vectors(d, lhs_stride, rhs_stride, b, at, 1, LANES, 0);
            else
                sweep_vectors(d, lhs_stride, rhs_stride, b, at, 1, b->length - i, 0);
        }
    }
}

/* Vectors along the result. An item is one span of one point; the points count fastest. */
static void sweep_task(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    const Direct *d = env;
    DirectBlock *b = (DirectBlock *)rt->thread_scratch;
    int64_t points = axes_size(d->points), depth = axes_size(d->depth);
    /* Few enough rows at a time that the processor prefetches them all. */
    int64_t block_depth = depth <= 32 || d->along.size <= 8 * LANES ? DIRECT_DEPTHS : 8;
    for (; begin < end; begin += b->point_count) {
        int64_t first = begin / points * d->span;
        b->length = rt_min(d->span, d->along.size - first);
        b->point_count = rt_min(DIRECT_POINTS, rt_min(end - begin, points - begin % points));
        axes_list(d->points, begin % points, b->point_count, b->points);
        for (int64_t i = 0; first && i < b->point_count; i++)
            b->points[i] = point_step(b->points[i], d->along, first);
        for (int64_t k = 0; k < depth; k += block_depth) {
            b->depth = rt_min(block_depth, depth - k);
            b->add = k > 0;
            axes_list(d->depth, k, b->depth, b->depths);
            DIRECT_FOR_STRIDES(sweep_block, d, b);
        }
    }
}

/* Adds one vector's products to each of `count` sums. */
VECTOR_INLINE void dots_step(const Direct *d, int64_t lhs_stride, int64_t rhs_stride,
                             const RtPoint *p, int count, RtPoint at, int64_t lanes, Lanes *sums)
{
    const Element *lhs = (const Element *)d->lhs + at.lhs, *rhs = (const Element *)d->rhs + at.rhs;
    /* A stride of 0 fills every lane, and an infinity there must not meet the other's zeros. */
    VInt wanted = lanes < LANES ? (VInt)FIRST_LANES(lanes) : ~(VInt){0};
    FOR_UNROLLED(i, count) {
        Lanes left = lanes_load_strided(lhs + p[i].lhs, lhs_stride, lanes);
        Lanes right = lanes_load_strided(rhs + p[i].rhs, rhs_stride, lanes);
        left = lhs_stride ? left : (Lanes)((VInt)left & wanted);
        right = rhs_stride ? right : (Lanes)((VInt)right & wanted);
        sums[i] = lanes_multiply_add(left, right, sums[i]);
    }
}

VECTOR_INLINE void dots_points(const Direct *d, int64_t lhs_stride, int64_t rhs_stride,
                               const DirectBlock *b, const RtPoint *points, int count)
{
    RtAxis along = {0, lhs_stride, rhs_stride, 0};
    Lanes sums[4] = {{0}};
    int64_t tail = b->length % LANES, whole = b->length - tail;
    for (const RtPoint *k = b->depths; k != b->depths + b->depth; k++) {
        for (int64_t i = 0; i < whole; i += LANES)
            dots_step(d, lhs_stride, rhs_stride, points, count, point_step(*k, along, i), LANES,
                      sums);
        if (tail)
            dots_step(d, lhs_stride, rhs_stride, points, count, point_step(*k, along, whole), tail,
                      sums);
    }
    FOR_UNROLLED(i, count) {
        Element *out = (Element *)d->out + points[i].out, sum = lanes_sum(sums[i]);
        *out = b->add ? *out + sum : sum;
    }
}

VECTOR_INLINE void dots_block(const Direct *d, int64_t lhs_stride, int64_t rhs_stride,
                              const DirectBlock *b, bool unroll)
{
    int64_t i = 0;
    for (; unroll && i + 4 <= b->point_count; i += 4)
        dots_points(d, lhs_stride, rhs_stride, b, b->points + i, 4);
    for (; i < b->point_count; i++)
        dots_points(d, lhs_stride, rhs_stride, b, b->points + i, 1);
}

/* Vectors along the depth. An item is one point. */
static void dots_task(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    const Direct *d = env;
    DirectBlock *b = (DirectBlock *)rt->thread_scratch;
    int64_t depth = axes_size(d->depth), span = rt_min(d->along.size, 4096);
    int64_t block_depth = rt_min(DIRECT_DEPTHS, 4096 / span);
    for (; begin < end; begin += b->point_count) {
        b->point_count = rt_min(DIRECT_POINTS, end - begin);
        axes_list(d->points, begin, b->point_count, b->points);
        for (int64_t k = 0; k < depth; k += block_depth)
            for (int64_t first = 0; first < d->along.size; first += span) {
                b->depth = rt_min(block_depth, depth - k);
                b->length = rt_min(span, d->along.size - first);
                b->add = k > 0 || first > 0;
                axes_list(d->depth, k, b->depth, b->depths);
                for (int64_t i = 0; i < b->depth; i++)
                    b->depths[i] = point_step(b->depths[i], d->along, first);
                DIRECT_FOR_STRIDES(dots_block, d, b);
            }
    }
}

static void direct_multiply(Runtime *rt, const Product *p)
{
    Direct d;
    direct_plan(&d, p, LANES);
    int64_t points = axes_size(d.points);
    if (d.along_depth) {
        rt->parallel(rt, dots_task, &d, points, rt_round_up(rt_grain(p->depth / LANES + 4), 4));
        return;
    }
    /* Spans are as long as the threads allow, while the sums stay in the first-level cache. */
    int64_t spans = rt_round_up(rt_pieces(d.along.size, 4096), rt_pieces(rt->threads, points));
    d.span = rt_round_up(rt_pieces(d.along.size, spans), 4 * LANES);
    if (d.along.size <= 8 * LANES) /* Threads would read the same cache lines. */
        d.span = 8 * LANES;
    int64_t cycles = p->depth * rt_pieces(rt_min(d.span, d.along.size), LANES);
    rt->parallel(rt, sweep_task, &d, points * rt_pieces(d.along.size, d.span), rt_grain(cycles));
}

/* Adds one vector's products to the sums of a tile. */
VECTOR_INLINE void thin_step(Lanes sums[THIN_LINES][THIN_VECTORS], const Element *const *lines,
                             const Element *vectors, int64_t k, int64_t lanes)
{
    Lanes left[THIN_LINES];
    FOR_UNROLLED(i, THIN_LINES)
        left[i] = lanes_load(lines[i] + k, lanes);
    FOR_UNROLLED(j, THIN_VECTORS) {
        Lanes right = lanes_load(vectors + k * THIN_VECTORS + j * LANES, LANES);
        FOR_UNROLLED(i, THIN_LINES)
            sums[i][j] = lanes_multiply_add(left[i], right, sums[i][j]);
    }
}

/* An item is one line of the matrix. */
static void thin_task(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    (void)rt;
    const Thin t = *(const Thin *)env;
    const int64_t whole = t.depth - t.depth % LANES;
    for (; begin < end; begin += THIN_LINES)
        for (int64_t first = 0; first < t.few.size; first += THIN_VECTORS) {
            const Element *lines[THIN_LINES];
            const Element *vectors =
                (const Element *)t.vectors + first * rt_round_up(t.depth, LANES);
            Lanes sums[THIN_LINES][THIN_VECTORS] = {0};
            FOR_UNROLLED(i, THIN_LINES)
                lines[i] = (const Element *)t.matrix + rt_min(begin + i, end - 1) * t.many.rhs;
            for (int64_t k = 0; k < whole; k += LANES) {
                FOR_UNROLLED(i, THIN_LINES)
                    __builtin_prefetch(lines[i] + k + THIN_LINES * t.many.rhs, 0, 2);
                thin_step(sums, lines, vectors, k, LANES);
            }
            if (whole < t.depth)
                thin_step(sums, lines, vectors, whole, t.depth - whole);
            Element *out = (Element *)t.out + begin * t.many.out + first * t.few.out;
            FOR_UNROLLED(i, THIN_LINES)
                FOR_UNROLLED(j, THIN_VECTORS)
                    if (begin + i < end && first + j < t.few.size)
                        out[i * t.many.out + j * t.few.out] = lanes_sum(sums[i][j]);
        }
}

/* A few vectors by a matrix whose depth is contiguous, which blocks would have to transpose, or
 * would use few lanes for. Returns false for any other product. */
static bool thin_multiply(Runtime *rt, const Product *p)
{
    enum { MOST_VECTORS = 8, LEAST_LINES = 32, LEAST_DEPTH = 16 * LANES, MOST_DEPTH = 1 << 14 };
    _Static_assert(sizeof(Element[MOST_VECTORS][MOST_DEPTH]) <= RT_THREAD_SCRATCH_BYTES, "it fits");
    const RtContraction *c = p->c;
    bool of_rhs = p->columns < p->rows;
    RtAxis rows = axes_innermost(c->rows), columns = axes_innermost(c->columns);
    RtAxis down = of_rhs ? axis_swap_operands(axes_innermost(c->depth)) : axes_innermost(c->depth);
    Thin t = {rt->thread_scratch,
              of_rhs ? p->lhs : p->rhs,
              p->out,
              of_rhs ? axis_swap_operands(columns) : rows,
              of_rhs ? axis_swap_operands(rows) : columns,
              p->depth};
    if (p->batch > 1 || rows.size < p->rows || columns.size < p->columns || down.size < p->depth ||
        t.few.size > MOST_VECTORS || t.many.size < LEAST_LINES || down.rhs != 1 ||
        p->depth < LEAST_DEPTH || p->depth > MOST_DEPTH)
        return false;
    const Element *from = of_rhs ? p->rhs : p->lhs;
    Lanes *to = (Lanes *)rt->thread_scratch;
    for (int64_t first = 0; first < t.few.size; first += THIN_VECTORS)
        for (int64_t k = 0; k < t.depth; k += LANES)
            for (int64_t j = first; j < first + THIN_VECTORS; j++) {
                const Element *at = from + rt_min(j, t.few.size - 1) * t.few.lhs + k * down.lhs;
                int64_t lanes = rt_min(LANES, t.depth - k);
                *to++ = down.lhs == 1 ? lanes_load(at, lanes) : lanes_gather(at, down.lhs, lanes);
            }
    rt->parallel(rt, thin_task, &t, t.many.size, THIN_LINES * rt_grain(t.depth));
    return true;
}
