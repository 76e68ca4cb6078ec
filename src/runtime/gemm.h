/* Matrix multiplication over any loops and strides: a template, after tile.h.
 *
 * A task copies a block of the rhs into panels, which stay in the second-level cache, and passes
 * the lhs over them, six rows at a time. A tile of six rows by one panel is summed in registers.
 * The lhs is read in place, through a table of offsets, unless the depth runs across its cache
 * lines. Each element is summed in the order of the depth, in blocks that depend on the shape
 * alone. */

#ifndef gemm_plan
#include "runtime/axes.h"

/* Each instance has its own of these. */
#define tile_compute_scattered TYPED(tile_compute_scattered)
#define pack_columns_apart TYPED(pack_columns_apart)
#define pack_rhs TYPED(pack_rhs)
#define pack_lhs TYPED(pack_lhs)
#define tile_locate_rows TYPED(tile_locate_rows)
#define tile_of_block TYPED(tile_of_block)
#define block_multiply TYPED(block_multiply)
#define gemm_block TYPED(gemm_block)
#define gemm_task TYPED(gemm_task)
#define gemm_plan TYPED(gemm_plan)
#define gemm_multiply TYPED(gemm_multiply)

enum {
    GEMM_DEPTH = 512,                 /* The most that a block copies, of 4-byte elements. */
    GEMM_COLUMNS = 1024,              /* Likewise. */
    GEMM_ROWS = 48,                   /* Are located, copied and given to the epilogue together. */
    GEMM_FEW_ROWS = 18,               /* Reuse the rhs too little to pay for a copy. */
    GEMM_AHEAD = 6,                   /* How much deeper a copy prefetches. */
    GEMM_GROUP = 4,                   /* The most depths in one element. */
    GEMM_ROW_PITCH = GEMM_DEPTH + 16, /* In a copy of a narrow lhs. The gap spreads cache sets. */
    GEMM_PANEL_BYTES = 512 << 10,
};

/* A copy of the rhs for one block of the depth, from some column on. */
typedef struct {
    const char *panels;
    const uint32_t *excess; /* These two are what copying a narrow operand found. */
    bool has_tiny;
} GemmPanels;

/* The memory of a task. */
struct GemmBlock {
    char panels[GEMM_PANEL_BYTES], lhs[GEMM_ROWS * GEMM_ROW_PITCH * 4];
    int64_t steps[2 * GEMM_DEPTH]; /* From a row's start to its element at each depth. */
    RtPoint rows[GEMM_ROWS], columns[GEMM_COLUMNS], depths[GEMM_DEPTH * GEMM_GROUP];
    bool dense[GEMM_COLUMNS]; /* By panel: whether its columns are side by side in the result. */
    int64_t first_row, first_column, first_depth; /* What the tables describe. */
    int64_t row_count, column_count, depth;
    int64_t run;   /* How many of the first columns make a run of tiles. */
    int64_t words; /* The depth, in elements of the copies. */
    uint32_t excess[GEMM_COLUMNS];
    GemmPanels rhs; /* The two arrays here, unless it was copied beforehand. */
    bool lhs_has_tiny;
};
_Static_assert(sizeof(GemmBlock) <= RT_THREAD_SCRATCH_BYTES, "a block fits");

/* These three fill a block's tables, unless they are right already, as in a batch of small ones. */
static inline void gemm_locate_rows(const Gemm *g, GemmBlock *b, int64_t first, int64_t end)
{
    if (b->first_row == first)
        return;
    b->first_row = first;
    b->row_count = rt_min(GEMM_ROWS, end - first);
    axes_list(g->p.c->rows, first, b->row_count, b->rows);
}

static inline void gemm_locate_columns(const Gemm *g, GemmBlock *b, int64_t first, int panel)
{
    if (b->first_column == first)
        return;
    b->first_column = first;
    int64_t count = b->column_count = rt_min(g->block_columns, g->p.columns - first);
    axes_list(g->p.c->columns, first, count, b->columns);
    bool all = g->p.c->columns.count == 1 && g->p.c->columns.at[0].out == 1;
    for (int64_t j = 0; j < count; j += panel)
        b->dense[j / panel] = all || POINTS_ADJACENT(b->columns + j, rt_min(panel, count - j), out);
    const RtPoint *at = b->columns;
    for (b->run = 0; b->run + panel <= count; b->run += panel) {
        int64_t j = b->run;
        if (!b->dense[j / panel] || at[j].out != at[0].out + j ||
            (j && at[j].rhs - at[j - panel].rhs != at[panel].rhs - at[0].rhs))
            break;
    }
}

static inline void gemm_locate_depths(const Gemm *g, GemmBlock *b, int64_t first)
{
    if (b->first_depth == first)
        return;
    b->first_depth = first;
    b->depth = rt_min(g->block_depth, g->p.depth - first);
    axes_list(g->p.c->depth, first, b->depth, b->depths);
    b->words = rt_pieces(b->depth, g->group);
    for (int64_t i = 0; i < b->words; i++)
        b->steps[i] = g->p.c->lhs_format ? i : g->packs_lhs ? i * TILE_ROWS : b->depths[i].lhs;
}

/* A narrow rhs that was copied beforehand has a *slab* for each block of the depth: a cache line
 * that starts with `has_tiny`, then the excess of each column, and then the panels. */
static inline int64_t gemm_slab_bytes(const Gemm *g, int panel)
{
    return 64 + 4 * rt_round_up(g->p.columns, panel) * (1 + g->block_depth / g->group);
}

static inline GemmPanels gemm_packed_panels(const Gemm *g, const GemmBlock *b, int panel)
{
    const char *slab = (const char *)g->p.c->packed_rhs +
                       b->first_depth / g->block_depth * gemm_slab_bytes(g, panel);
    const uint32_t *excess = (const uint32_t *)(slab + 64);
    const uint32_t *panels = excess + rt_round_up(g->p.columns, panel);
    return (GemmPanels){(const char *)(panels + b->first_column * b->words),
                        excess + b->first_column, *slab};
}
#endif

/* Computes a tile whose columns are apart in the result. */
static void tile_compute_scattered(const Gemm *g, const Tile *t, int64_t rows, int64_t columns,
                                   const RtPoint *where)
{
    Element sums[TILE_ROWS][TILE_COLUMNS];
    Tile local = *t;
    local.add = false;
    local.column = 0;
    for (int i = 0; i < TILE_ROWS; i++)
        local.out[i] = sums[i];
    g->compute(&local, rows, rt_round_up(columns, LANES));
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++) {
            Element *out = (Element *)t->out[i] + where[j].out;
            *out = t->add ? *out + sums[i][j] : sums[i][j];
        }
}

/* Copies one vector's worth of columns that are apart in the rhs: by transposing squares where the
 * depth is contiguous, and otherwise singly. */
static void pack_columns_apart(const GemmBlock *b, const Element *rhs, const RtPoint *columns,
                               int64_t count, Element *to)
{
    const Element *from[LANES];
    for (int j = 0; j < LANES; j++)
        from[j] = rhs + columns[rt_min(j, count - 1)].rhs;
    for (int64_t k = 0; k < b->depth;) {
        int64_t offset = b->depths[k].rhs;
        if (k + LANES <= b->depth && POINTS_ADJACENT(b->depths + k, LANES, rhs)) {
            Lanes square[LANES];
            FOR_UNROLLED(j, LANES)
                square[j] = lanes_load(from[j] + offset, LANES);
            lanes_transpose(square);
            FOR_UNROLLED(j, LANES)
                lanes_store(to + (k + j) * TILE_COLUMNS, square[j], LANES);
            k += LANES;
        } else {
            FOR_UNROLLED(j, LANES)
                to[k * TILE_COLUMNS + j] = from[j][offset];
            k++;
        }
    }
}

/* Copies the block's columns from `first` on, as [panel][depth][column]. */
static void pack_rhs(GemmBlock *b, const Element *rhs, int64_t first)
{
    Element *panels = (Element *)b->panels;
    const int64_t depth = b->depth, end = b->column_count;
    int64_t whole = (end - first) / TILE_COLUMNS * TILE_COLUMNS;
    if (whole && POINTS_ADJACENT(b->columns + first, whole, rhs)) {
        for (int64_t k = 0; k < depth; k++) {
            const Element *from = rhs + b->columns[first].rhs + b->depths[k].rhs;
            Element *to = panels + first * depth + k * TILE_COLUMNS;
            const Element *later =
                rhs + b->columns[first].rhs + b->depths[rt_min(k + GEMM_AHEAD, depth - 1)].rhs;
            for (int64_t j = 0; j < whole; j += TILE_COLUMNS)
                FOR_UNROLLED(vector, TILE_VECTORS) {
                    int v = vector * LANES;
                    if (v * sizeof *to % 64 == 0)
                        __builtin_prefetch(later + j + v);
                    lanes_store(to + j * depth + v, lanes_load(from + j + v, LANES), LANES);
                }
        }
        first += whole;
    }
    for (int64_t j = first; j < end; j += LANES) {
        Element *to = panels + (j - j % TILE_COLUMNS) * depth + j % TILE_COLUMNS;
        const Element *from = rhs + b->columns[j].rhs;
        int64_t count = rt_min(LANES, end - j);
        if (!POINTS_ADJACENT(b->columns + j, count, rhs))
            pack_columns_apart(b, rhs, b->columns + j, count, to);
        else
            for (int64_t k = 0; k < depth; k++)
                lanes_store(to + k * TILE_COLUMNS, lanes_load(from + b->depths[k].rhs, count),
                            LANES);
    }
}

/* Copies the block's rows, as [tile][depth][row]. */
static void pack_lhs(GemmBlock *b, const Element *lhs)
{
    const int64_t depth = b->depth, rows = b->row_count;
    int64_t whole = POINTS_ADJACENT(b->rows, rows, lhs) ? rows - rows % TILE_ROWS : 0;
    for (int64_t k = 0; k < depth; k++) {
        const Element *from = lhs + b->depths[k].lhs, *run = from + b->rows[0].lhs;
        const Element *later =
            lhs + b->rows[0].lhs + b->depths[rt_min(k + 2 * GEMM_AHEAD, depth - 1)].lhs;
        for (int64_t i = 0; i < whole; i += 64 / sizeof *lhs)
            __builtin_prefetch(later + i);
        Element *to = (Element *)b->lhs + k * TILE_ROWS;
        for (int64_t i = 0; i < whole; i += TILE_ROWS)
            memcpy(to + i * depth, run + i, sizeof(Element[TILE_ROWS]));
        for (int64_t i = whole; i < rows; i++)
            to[(i - i % TILE_ROWS) * depth + i % TILE_ROWS] = from[b->rows[i].lhs];
    }
}

/* Points a tile at the block's rows from `first` on. Returns how many it takes. */
static inline int64_t tile_locate_rows(Tile *t, const Gemm *g, const GemmBlock *b, RtPoint base,
                                       int64_t first)
{
    const Element *lhs = g->p.lhs, *copy = (const Element *)b->lhs;
    int64_t rows = b->row_count - first;
    /* A last tile of two rows would have too few sums to keep the multipliers busy. */
    rows = (rows == 7 || rows == 8) && (!g->packs_lhs || g->p.c->lhs_format)
               ? 4
               : rt_min(TILE_ROWS, rows);
    for (int64_t i = 0; i < TILE_ROWS; i++) {
        int64_t real = rt_min(i, rows - 1);
        t->lhs[i] = g->p.c->lhs_format ? copy + (first + real) * GEMM_ROW_PITCH
                    : g->packs_lhs     ? copy + first * b->depth + real
                                       : lhs + base.lhs + b->rows[first + real].lhs;
        t->out[i] = (Element *)g->p.out + base.out + b->rows[first + real].out;
    }
    return rows;
}

/* Computes a tile or a run at column j. The columns before `unpacked` are read in place. */
VECTOR_INLINE void tile_of_block(Tile *t, int64_t rows, int64_t columns, const Gemm *g,
                                 const GemmBlock *b, RtPoint base, int64_t j, int64_t unpacked)
{
    int64_t bytes =
        g->p.c->rhs_format ? format_bytes(g->p.c->rhs_format) : (int64_t)sizeof(Element);
    t->rhs = j < unpacked ? (const char *)g->p.rhs +
                                (base.rhs + b->columns[j].rhs + b->depths[0].rhs) * bytes
                          : b->rhs.panels + j * b->words * sizeof(Element);
    t->rhs_pitch = columns <= TILE_COLUMNS ? 0
                   : j < unpacked ? (b->columns[TILE_COLUMNS].rhs - b->columns[0].rhs) * bytes
                                  : TILE_COLUMNS * b->words * (int64_t)sizeof(Element);
    t->excess = g->flips_lhs ? b->rhs.excess + j : NULL;
    t->rhs_step = j < unpacked ? g->p.c->depth.at[0].rhs : TILE_COLUMNS;
    t->column = b->columns[j].out;
    if (b->dense[j / TILE_COLUMNS])
        g->compute(t, rows, columns);
    else
        tile_compute_scattered(g, t, rows, columns, b->columns + j);
}

/* Multiplies the block's rows by its columns. A row of tiles keeps its lhs in the nearest cache.
 * But a rhs that comes from memory meets all the rows at once, so that its stream never pauses. */
static void block_multiply(const Gemm *g, const GemmBlock *b, RtPoint base, int64_t unpacked)
{
    Tile tiles[GEMM_FEW_ROWS / TILE_ROWS];
    int64_t rows[GEMM_FEW_ROWS / TILE_ROWS];
    bool is_far = unpacked && g->rhs_is_large;
    bool has_tiny = g->group > 1 && (b->lhs_has_tiny || b->rhs.has_tiny);
    int64_t run = TILES_RUN && !is_far && !g->widens_in_tiles ? b->run : 0;
    int together = is_far && b->row_count <= GEMM_FEW_ROWS ? GEMM_FEW_ROWS / TILE_ROWS : 1;
    for (int i = 0; i < together; i++) {
        tiles[i].steps = b->steps;
        tiles[i].depth = b->words;
        tiles[i].add = b->first_depth > 0;
        tiles[i].has_tiny = has_tiny;
        tiles[i].rhs_is_far = is_far && i == 0;
    }
    for (int64_t row = 0; row < b->row_count;) {
        int count = 0;
        for (; count < together && row < b->row_count; row += rows[count++])
            rows[count] = tile_locate_rows(&tiles[count], g, b, base, row);
        for (int64_t j = 0, columns; j < b->column_count; j += columns) {
            columns = j < run ? run : rt_min(TILE_COLUMNS, b->column_count - j);
            for (int i = 0; i < count; i++)
                tile_of_block(&tiles[i], rows[i], columns, g, b, base, j, unpacked);
        }
    }
}

/* Computes one block of one batch. */
static void gemm_block(const Gemm *g, GemmBlock *b, int64_t batch, int64_t first_row,
                       int64_t first_column)
{
    const Product *p = &g->p;
    RtPoint base = axes_point(p->c->batch, batch);
    int64_t row_end = rt_min(p->rows, first_row + g->block_rows);
    gemm_locate_columns(g, b, first_column, TILE_COLUMNS);
    int64_t columns = b->column_count;
    /* A panel that ends within a vector is always copied, so that nothing is read past the rhs. */
    int64_t ragged = columns % LANES ? columns % TILE_COLUMNS : 0;
    int64_t unpacked = g->packs_rhs ? 0 : columns - ragged;
    for (int64_t k = 0; k < p->depth; k += g->block_depth) {
        gemm_locate_depths(g, b, k);
        b->rhs = (GemmPanels){b->panels, b->excess, false};
        if (p->c->packed_rhs)
            b->rhs = gemm_packed_panels(g, b, TILE_COLUMNS);
        else if (unpacked < columns && p->c->rhs_format)
            g->pack_narrow(g, b, true, base.rhs);
        else if (unpacked < columns)
            pack_rhs(b, (const Element *)p->rhs + base.rhs, unpacked);
        for (int64_t row = first_row; row < row_end; row += GEMM_ROWS) {
            gemm_locate_rows(g, b, row, row_end);
            if (p->c->lhs_format)
                g->pack_narrow(g, b, false, base.lhs);
            else if (g->packs_lhs)
                pack_lhs(b, (const Element *)p->lhs + base.lhs);
            block_multiply(g, b, base, unpacked);
            int64_t top = batch * p->rows + row;
            if (p->epilogue && k + b->depth == p->depth)
                p->epilogue(p->env, top, top + b->row_count, first_column, first_column + columns);
        }
    }
}

static void gemm_task(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    const Gemm *g = env;
    GemmBlock *b = (GemmBlock *)rt->thread_scratch;
    b->first_row = b->first_column = b->first_depth = -1;
    int64_t blocks = g->row_blocks * g->column_blocks;
    for (int64_t i = begin; i < end; i++)
        if (blocks == 1)
            gemm_block(g, b, i, 0, 0);
        else
            gemm_block(g, b, i / blocks, i % blocks / g->column_blocks * g->block_rows,
                       i % g->column_blocks * g->block_columns);
}

/* Decides what is copied, and the largest blocks. */
static void gemm_plan(Gemm *g)
{
    const Product *p = &g->p;
    const RtContraction *c = p->c;
    /* The rhs is read in place if it is laid out in panels already, or small, or hardly reused. */
    RtAxis across = axes_innermost(c->columns), down = axes_innermost(c->depth);
    bool rhs_is_plain =
        (!c->rhs_format || g->widens_in_tiles) && product_has_rows_in_rhs(p, TILE_COLUMNS);
    bool rhs_is_compact =
        down.rhs <= TILE_COLUMNS || p->depth * down.rhs * (int64_t)sizeof(Element) <= 16384;
    g->rhs_is_large = p->depth * p->columns * (int64_t)sizeof(Element) > 1 << 20;
    /* One in the cache serves more rows as it is, unless its lines all fall in one set. */
    bool rhs_is_near = VECTOR_BYTES == 32 && !c->rhs_format && !g->rhs_is_large &&
                       down.rhs * sizeof(Element) % 4096;
    bool is_hardly_reused = p->rows <= (rhs_is_near ? GEMM_ROWS : GEMM_FEW_ROWS);
    g->packs_rhs = !rhs_is_plain || (!is_hardly_reused && !rhs_is_compact);
    g->packs_lhs = c->lhs_format || (down.lhs > 32 && axes_innermost(c->rows).lhs == 1 &&
                                     p->columns > TILE_COLUMNS && p->depth > 16);

    /* A tile of two vectors is over so soon that it pays to go deeper, along plain rows of the lhs.
     * A wide rhs that is hardly reused is streamed a few rows at a time; fewer if from memory. */
    bool goes_deeper = VECTOR_BYTES == 32 && down.lhs == 1 && !g->packs_lhs && !c->rhs_format;
    int64_t deepest = GEMM_DEPTH * (goes_deeper ? 8 : 4) / (int64_t)sizeof(Element);
    if (is_hardly_reused && across.rhs == 1 && !rhs_is_compact && !c->packed_rhs)
        deepest = !g->rhs_is_large ? 128 : g->widens_in_tiles ? 64 : 32;
    int64_t words = rt_pieces(p->depth, g->group);
    words = rt_round_up(rt_pieces(words, rt_pieces(words, deepest)), 16);
    g->block_depth = words * g->group;
    /* Narrower vectors come with smaller caches; but each block copies the lhs again. */
    int64_t panel_bytes = GEMM_PANEL_BYTES / (VECTOR_BYTES == 64 || g->packs_lhs ? 1 : 2);
    g->block_columns = rt_min(GEMM_COLUMNS, panel_bytes / (int64_t)sizeof(Element) / words) & -64;
}

static void gemm_multiply(Runtime *rt, Gemm *g)
{
    const Product *p = &g->p;
    gemm_plan(g);
    double cycles = (double)(p->rows * p->columns) * (double)p->depth / (2 * LANES * g->group);
    bool shared = cycles * (double)p->batch > 10000;
    gemm_share_out(g, shared ? rt->threads : 1, TILE_ROWS,
                   (int)rt_max(TILE_COLUMNS, RT_EPILOGUE_STEP));
    int64_t blocks = p->batch * g->row_blocks * g->column_blocks;
    rt->parallel(rt, gemm_task, g, blocks, shared ? 1 : blocks);
}
