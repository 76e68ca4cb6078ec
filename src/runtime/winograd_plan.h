/* How a convolution by Winograd's method is cut up, and the memory that it needs. */
#pragma once

#include "runtime/pool.h"

enum {

    WINOGRAD_OUT = 4, /* The side of a tile of the result, */
    WINOGRAD_IN = 6,  /* and of the input that it depends on. */
    WINOGRAD_POINTS = WINOGRAD_IN * WINOGRAD_IN,
    WINOGRAD_TASK_BYTES = 512 << 10, /* At the end of a thread's scratch. */
};

/* Each point has three matrices in the scratch memory: kernel[inputs][outputs], and for a chunk of
 * the tiles, image[tiles][inputs] and product[tiles][outputs]. */
typedef struct {
    int64_t across, down, tiles, chunk;
    bool chunks_are_tasks;   /* A thread takes a chunk through every step, in its own scratch and
                                cache. */
    int64_t inputs, outputs; /* Rounded up to whole vectors. */
    int64_t kernel_size, image_size,
        product_size; /* In elements, with a gap to spread cache sets. */
} WinogradPlan;

static inline WinogradPlan winograd_plan(const RtWinograd *w)
{
    enum { CHUNK_BYTES = 4 << 20, LEAST_CHUNK = 96, LEAST_TASK = 12, GAP = 16 };
    WinogradPlan p = {.across = rt_pieces(w->x.size, WINOGRAD_OUT),
                      .down = rt_pieces(w->y.size, WINOGRAD_OUT)};
    p.tiles = w->batch.size * p.across * p.down;
    p.inputs = rt_round_up(w->inputs.size, 16);
    p.outputs = rt_round_up(w->outputs.size, 16);
    int64_t tile_bytes = (p.inputs + p.outputs) * WINOGRAD_POINTS * (int64_t)sizeof(float);
    int64_t fit =
        (WINOGRAD_TASK_BYTES - 2 * GAP * WINOGRAD_POINTS * (int64_t)sizeof(float)) / tile_bytes;
    p.chunks_are_tasks = fit >= LEAST_TASK && p.tiles >= LEAST_CHUNK;
    int64_t most = rt_max(LEAST_CHUNK, CHUNK_BYTES / tile_bytes);
    if (p.chunks_are_tasks)
        p.chunk = rt_max(LEAST_TASK, rt_min(fit, p.tiles / 16) / 6 * 6);
    else
        p.chunk = rt_round_up(rt_pieces(p.tiles, rt_pieces(p.tiles, most)), 6);
    p.kernel_size = p.inputs * p.outputs + GAP;
    p.image_size = p.chunk * p.inputs + GAP;
    p.product_size = p.chunk * p.outputs + GAP;
    return p;
}

static inline int64_t winograd_scratch_bytes(const RtWinograd *w)
{
    WinogradPlan p = winograd_plan(w);
    int64_t chunk_size = p.chunks_are_tasks ? 0 : p.image_size + p.product_size;
    return (p.kernel_size + chunk_size) * WINOGRAD_POINTS * (int64_t)sizeof(float);
}

/* Whether the multiplications saved outweigh transforming the kernel, the input and the result. */
static inline bool winograd_pays(const RtWinograd *w)
{
    WinogradPlan p = winograd_plan(w);
    double used = (double)(w->y.size * w->x.size) / (double)(p.across * p.down * 16);
    return w->inputs.size >= 24 && w->outputs.size >= 24 && used > 0.55 &&
           (double)p.tiles * used >= 24;
}
