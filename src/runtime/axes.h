/* Walking the loops of a contraction, and sharing its work out. Nothing here depends on the element
 * type or on the machine. */
#pragma once

#include "runtime/pool.h"

/* Where one point of some loops is in each array. */
typedef struct {
    int64_t lhs, rhs, out;
} RtPoint;

static inline int64_t axes_size(RtAxes axes)
{
    int64_t size = 1;
    for (int64_t i = 0; i < axes.count; i++)
        size *= axes.at[i].size;
    return size;
}

static inline RtAxis axes_innermost(RtAxes axes)
{
    return axes.count ? axes.at[axes.count - 1] : (RtAxis){1, 0, 0, 0};
}

static inline RtPoint point_step(RtPoint p, RtAxis axis, int64_t steps)
{
    return (RtPoint){p.lhs + steps * axis.lhs, p.rhs + steps * axis.rhs, p.out + steps * axis.out};
}

/* The point that the loops reach after `index` others. */
static inline RtPoint axes_point(RtAxes axes, int64_t index)
{
    RtPoint p = {0, 0, 0};
    for (int64_t i = axes.count - 1; i > 0; index /= axes.at[i--].size)
        p = point_step(p, axes.at[i], index % axes.at[i].size);
    return axes.count ? point_step(p, axes.at[0], index) : p;
}

/* Fills `points` with `count` points in a row, from the one at `first`. */
static inline void axes_list(RtAxes axes, int64_t first, int64_t count, RtPoint *points)
{
    RtAxis inner = axes_innermost(axes);
    int64_t run = axes.count > 1 ? inner.size - first % inner.size : count;
    for (int64_t i = 0; i < count; run = inner.size) {
        RtPoint p = axes_point(axes, first + i);
        for (int64_t end = rt_min(count, i + run); i < end; p = point_step(p, inner, 1))
            points[i++] = p;
    }
}

/* Whether the points are side by side in the array that `member` names. */
#define POINTS_ADJACENT(points, count, member) offsets_adjacent(&(points)->member, count)

static inline bool offsets_adjacent(const int64_t *first, int64_t count)
{
    for (int64_t i = 1; i < count; i++)
        if (*(const int64_t *)((const char *)first + i * sizeof(RtPoint)) != *first + i)
            return false;
    return true;
}

/* One call of an RtContract. */
typedef struct {
    const RtContraction *c;
    const void *lhs, *rhs;
    void *out;
    RtEpilogue *epilogue;
    void *env;
    int64_t batch, rows, columns, depth; /* The sizes of the loops. */
} Product;

static inline Product product_of(const RtContraction *c, const void *lhs, const void *rhs,
                                 void *out, RtEpilogue *epilogue, void *env)
{
    Product p = {.c = c, .lhs = lhs, .rhs = rhs, .out = out, .epilogue = epilogue, .env = env};
    p.batch = axes_size(c->batch);
    p.rows = axes_size(c->rows);
    p.columns = axes_size(c->columns);
    p.depth = axes_size(c->depth);
    return p;
}

/* Whether each panel's columns are side by side in the rhs, and its depths evenly apart. */
static inline bool product_has_rows_in_rhs(const Product *p, int panel)
{
    RtAxis across = axes_innermost(p->c->columns);
    return p->c->depth.count == 1 && across.rhs == 1 &&
           (across.size == p->columns || across.size % panel == 0);
}

static inline int64_t format_bytes(RtFormat format)
{
    return format == RT_BF16 || format == RT_F16 ? 2 : 1;
}

/* The width of a panel of the rhs. It is twice as much with 32 registers as with 16. */
#ifdef __aarch64__
#define PANEL_VECTORS(vector_bytes) 4
#else
#define PANEL_VECTORS(vector_bytes) ((vector_bytes) == 64 ? 4 : 2)
#endif

typedef struct Gemm Gemm;
typedef struct GemmBlock GemmBlock;
typedef struct Tile Tile;
typedef void TileCompute(const Tile *t, int64_t rows, int64_t columns);

/* A product as matrix multiplications, cut into blocks that are a task each. */
struct Gemm {
    Product p;
    TileCompute *compute;
    int group; /* How many depths each element of a block has. */
    /* For narrow operands (narrow.h). `start` is the offset of the batch. */
    void (*pack_narrow)(const Gemm *g, GemmBlock *b, bool of_rhs, int64_t start);
    bool flips_lhs;
    bool widens_in_tiles; /* `compute` reads a narrow rhs in place. */

    int64_t block_rows, block_columns, block_depth, row_blocks, column_blocks;
    bool packs_lhs, packs_rhs, rhs_is_large;
};

/* Chooses the blocks that let the last thread finish first. Each block copies its part of the rhs
 * and reads its part of the lhs, which costs about as much as some more rows and columns would. */
static inline void gemm_share_out(Gemm *g, int threads, int tile_rows, int tile_columns)
{
    int64_t extra_rows = g->packs_rhs && !g->p.c->packed_rhs ? 16 : 2,
            extra_columns = g->packs_lhs ? 12 : 4;
    int64_t fewest = rt_pieces(g->p.columns, g->block_columns);
    double best = __builtin_inf();
    for (int64_t more = 0; more < 2 * threads; more += 1 + more / 4) {
        int64_t width = rt_round_up(rt_pieces(g->p.columns, fewest + more), tile_columns);
        int64_t strips = g->p.batch * rt_pieces(g->p.columns, width);
        for (int64_t cuts = 1; cuts <= threads; cuts += 1 + cuts / 4) {
            int64_t height = rt_round_up(rt_pieces(g->p.rows, cuts), tile_rows);
            double cost = (double)rt_pieces(strips * rt_pieces(g->p.rows, height), threads) *
                          (double)(height + extra_rows) * (double)(width + extra_columns);
            if (cost < best) {
                best = cost;
                g->block_rows = height;
                g->block_columns = width;
            }
        }
    }
    g->row_blocks = rt_pieces(g->p.rows, g->block_rows);
    g->column_blocks = rt_pieces(g->p.columns, g->block_columns);
}

enum { DIRECT_MAX_AXES = 65 }; /* An array's, and one more for a convolution's groups. */

/* A product with no reuse to speak of, computed in place with vectors along one axis: one of the
 * result's, or the innermost of the depth. The lhs has the smaller stride along it. */
typedef struct {
    const void *lhs, *rhs;
    void *out;
    RtAxis along;
    bool along_depth;
    RtAxes points, depth; /* The other axes of each kind. */
    int64_t span;         /* Along the result, a task does `span` elements of a point. */
    RtAxis storage[2][DIRECT_MAX_AXES];
} Direct;

/* Roughly, the cycles for each element with vectors along this axis. */
static inline double direct_cost(RtAxis axis, int lanes, double overhead)
{
    int64_t stride = rt_max(axis.lhs, axis.rhs), other = rt_min(axis.lhs, axis.rhs);
    double load = other < 0 || other > 1 || stride > 2 ? 2 * lanes : (double)rt_max(stride, 1);
    return ((double)rt_pieces(axis.size, lanes) * load + overhead) / (double)axis.size;
}

static inline RtAxis axis_swap_operands(RtAxis axis)
{
    return (RtAxis){axis.size, axis.rhs, axis.lhs, axis.out};
}

/* Collects the result's axes, with larger strides first. */
static inline int64_t direct_collect_axes(const RtContraction *c, RtAxis *axes)
{
    const RtAxes groups[] = {c->batch, c->rows, c->columns};
    int64_t count = 0;
    for (int g = 0; g < 3; g++)
        for (int64_t i = 0; i < groups[g].count; i++) {
            int64_t at = count++;
            for (; at > 0 && axes[at - 1].out < groups[g].at[i].out; at--)
                axes[at] = axes[at - 1];
            axes[at] = groups[g].at[i];
        }
    return count;
}

static inline void direct_plan(Direct *d, const Product *p, int lanes)
{
    RtAxis *points = d->storage[0], *depth = d->storage[1];
    int64_t point_count = direct_collect_axes(p->c, points), depth_count = p->c->depth.count;
    for (int64_t i = 0; i < depth_count; i++)
        depth[i] = p->c->depth.at[i];

    d->along = axes_innermost(p->c->depth);
    double best = direct_cost(d->along, lanes, 1 + 8.0 * (double)d->along.size / (double)p->depth);
    int64_t chosen = -1;
    for (int64_t i = 0; i < point_count; i++) {
        double cost = direct_cost(points[i], lanes, 1) + (points[i].out != 1) / (double)p->depth;
        if (cost <= best) {
            best = cost;
            chosen = i;
        }
    }
    d->along_depth = chosen < 0;
    if (chosen >= 0) {
        d->along = points[chosen];
        memmove(points + chosen, points + chosen + 1, (--point_count - chosen) * sizeof *points);
    } else if (depth_count) {
        depth_count--;
    }
    d->points = (RtAxes){point_count, points};
    d->depth = (RtAxes){depth_count, depth};

    bool swap = d->along.lhs > d->along.rhs;
    d->lhs = swap ? p->rhs : p->lhs;
    d->rhs = swap ? p->lhs : p->rhs;
    d->out = p->out;
    if (swap) {
        d->along = axis_swap_operands(d->along);
        for (int64_t i = 0; i < point_count; i++)
            points[i] = axis_swap_operands(points[i]);
        for (int64_t i = 0; i < depth_count; i++)
            depth[i] = axis_swap_operands(depth[i]);
    }
}
