/* The innermost loop of matrix multiplication, which sums a few rows by a few vectors of the result
 * in registers: a template, after lanes.h. */

#ifndef TILE_ROWS
#include "runtime/axes.h"

#define TILE_ROWS 6
#define TILE_VECTORS PANEL_VECTORS(VECTOR_BYTES)
#define TILE_COLUMNS (TILE_VECTORS * LANES)
/* A tile of two vectors has so few products that a call, a mask or a needless prefetch shows. So
 * one call takes a *run* of whole ones, side by side in the result, without them. */
#define TILES_RUN (TILE_VECTORS == 2)
#define PLAIN_TILE(multiply_add) ((TileForm){multiply_add, load_plainly, sizeof(Element)})

/* Each instance has its own of these. */
#define MultiplyAdd TYPED(MultiplyAdd)
#define TileForm TYPED(TileForm)
#define multiply_add_singly TYPED(multiply_add_singly)
#define load_plainly TYPED(load_plainly)
#define tile_step TYPED(tile_step)
#define tile_multiply TYPED(tile_multiply)
#define tile_of_rows TYPED(tile_of_rows)
#define tile_of_any_rows TYPED(tile_of_any_rows)
#define tile_compute TYPED(tile_compute)

struct Tile {
    const void *lhs[TILE_ROWS], *rhs;
    void *out[TILE_ROWS];
    const int64_t *steps;
    int64_t depth, rhs_step, column; /* The tile starts at out[i][column]. */
    int64_t rhs_pitch;               /* Bytes from one tile of a run to the next. */
    const uint32_t *excess;          /* To be taken from each column of integers; or NULL. */
    bool add, has_tiny;
    bool rhs_is_far; /* It is read in place, and is too large to be in the cache. */
};
#endif

typedef Lanes MultiplyAdd(Lanes lhs, Lanes rhs, Lanes sum);

/* What a tile's code is expanded for. */
typedef struct {
    MultiplyAdd *multiply_add;
    Lanes (*load)(const void *rhs); /* A vector's worth of elements, of this size: */
    int64_t rhs_bytes;
} TileForm;

static inline Lanes load_plainly(const void *rhs)
{
    return lanes_load(rhs, LANES);
}

static inline Lanes multiply_add_singly(Lanes lhs, Lanes rhs, Lanes sum)
{
    return lanes_multiply_add(lhs, rhs, sum);
}

/* Adds the products at one depth. */
VECTOR_INLINE void tile_step(Lanes sums[][TILE_VECTORS], int rows, int vectors,
                             const Element *const *lhs, int64_t step, const char *rhs,
                             TileForm form)
{
    Lanes right[TILE_VECTORS];
    FOR_UNROLLED(j, vectors)
        right[j] = form.load(rhs + j * LANES * form.rhs_bytes);
    FOR_UNROLLED(i, rows) {
        Lanes left = lanes_splat(lhs[i][step]);
        FOR_UNROLLED(j, vectors)
            sums[i][j] = form.multiply_add(left, right[j], sums[i][j]);
    }
}

/* Computes tile `number` of a run. `last_lanes` is how much of each row's last vector exists. */
VECTOR_INLINE void tile_multiply(const Tile *t, int64_t number, int rows, int vectors,
                                 int64_t last_lanes, bool prefetches, TileForm form)
{
    Lanes sums[TILE_ROWS][TILE_VECTORS];
    const Element *lhs[TILE_ROWS];
    const char *rhs = (const char *)t->rhs + number * t->rhs_pitch;
    const int64_t first = number * TILE_COLUMNS, column = t->column + first;
    FOR_UNROLLED(i, rows) {
        lhs[i] = t->lhs[i];
        FOR_UNROLLED(j, vectors)
            sums[i][j] = (Lanes){0};
    }
    if (prefetches || t->add)
        FOR_UNROLLED(i, rows) {
            if (prefetches)
                __builtin_prefetch((Element *)t->out[i] + column, 1);
            __builtin_prefetch((Element *)t->out[i] + column + vectors * LANES - 1, 1);
        }
    const int64_t *step = t->steps, *end = step + t->depth, rhs_step = t->rhs_step * form.rhs_bytes;
    /* Further down a panel; or in a wide rhs, in the tile after the next. */
    const int64_t ahead = (t->rhs_step > TILE_COLUMNS ? 2 : 8) * TILE_COLUMNS * sizeof(Element);
    /* gcc spills sums if it unrolls an `asm` that works in place on so many. */
    if (TILE_VECTORS == 2 || form.multiply_add == multiply_add_singly) {
#if TILE_VECTORS == 2 && VECTOR_BYTES == 32
#pragma GCC unroll 4
#else
#pragma GCC unroll 2
#endif
        do {
            tile_step(sums, rows, vectors, lhs, *step, rhs, form);
            if (prefetches)
                __builtin_prefetch(rhs + ahead);
            rhs += rhs_step;
        } while (++step != end);
    } else {
        for (; step != end; step++, rhs += rhs_step) {
            tile_step(sums, rows, vectors, lhs, *step, rhs, form);
            __builtin_prefetch(rhs + ahead);
        }
    }

    if (!IS_FLOAT && t->excess)
        FOR_UNROLLED(i, rows)
            FOR_UNROLLED(j, vectors)
                sums[i][j] -= lanes_load((const Element *)t->excess + first + j * LANES, LANES);
    if (t->add)
        FOR_UNROLLED(i, rows)
            FOR_UNROLLED(j, vectors)
                sums[i][j] += lanes_load((Element *)t->out[i] + column + j * LANES,
                                         j + 1 < vectors ? LANES : last_lanes);
    FOR_UNROLLED(i, rows) {
        Element *out = (Element *)t->out[i] + column;
        FOR_UNROLLED(j, vectors)
            lanes_store(out + j * LANES, sums[i][j], j + 1 < vectors ? LANES : last_lanes);
    }
}

VECTOR_INLINE void tile_of_rows(const Tile *t, int rows, int64_t columns, TileForm form)
{
    int64_t vectors = rt_pieces(columns, LANES), last_lanes = columns - (vectors - 1) * LANES;
    if (TILES_RUN && columns >= TILE_COLUMNS && !t->rhs_is_far)
        for (int64_t number = 0; number * TILE_COLUMNS < columns; number++)
            tile_multiply(t, number, rows, TILE_VECTORS, LANES, false, form);
    else if (vectors == TILE_VECTORS)
        tile_multiply(t, 0, rows, TILE_VECTORS, last_lanes, true, form);
#if TILE_VECTORS == 4
    else if (vectors == 3)
        tile_multiply(t, 0, rows, 3, last_lanes, true, form);
    else if (vectors == 2)
        tile_multiply(t, 0, rows, 2, last_lanes, true, form);
#endif
    else
        tile_multiply(t, 0, rows, 1, last_lanes, true, form);
}

/* More rows than `rows` may be computed, so the others must repeat the last. */
VECTOR_INLINE void tile_of_any_rows(const Tile *t, int64_t rows, int64_t columns, TileForm form)
{
    if (rows > 4 || !IS_FLOAT)
        tile_of_rows(t, 6, columns, form);
    else if (rows > 2)
        tile_of_rows(t, 4, columns, form);
    else
        tile_of_rows(t, 2, columns, form);
}

KERNEL_OUTLINE void tile_compute(const Tile *t, int64_t rows, int64_t columns)
{
    tile_of_any_rows(t, rows, columns, PLAIN_TILE(multiply_add_singly));
}
