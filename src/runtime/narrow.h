/* Matrix multiplication of operands that are narrower than their sums: a template, after contract.h
 * and vector_convert.h, for f32 and u32.
 *
 * They are widened in registers as they are copied into blocks, so the wide form of a whole matrix
 * never exists. Where the machine multiplies pairs or quads within a lane and adds them up, an
 * element of a block is a *word* of that many depths instead. Any order of the depth will do if
 * both sides agree, so word w of n has depths w, w + n, ...: then making words takes no shuffle. */

#ifndef NARROW_FLIP
#define NARROW_FLIP 0x80808080U /* Turns signed bytes into unsigned ones, 128 more; and back. */

#if defined(__aarch64__)
#define QUADS_TAKE_SIGNED_LHS true
/* An assembler for plain Armv8 refuses `sdot`, so it is encoded from these registers' numbers. */
__asm__(".irp n, "
        "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        ".set .Lv\\n, \\n\n.endr");
#else
#define QUADS_TAKE_SIGNED_LHS false
#endif

/* The RtDotInstructions that the compiler's flags promise. Only AMD's processors have SSE4a. */
#if defined(__AVX512BF16__) && defined(__SSE4A__)
#define DOT_INSTRUCTIONS_PROMISED (RT_DOT_BYTES | RT_DOT_BF16)
#elif defined(__AVX512VNNI__) || defined(__AVXVNNI__) || defined(__ARM_FEATURE_DOTPROD)
#define DOT_INSTRUCTIONS_PROMISED RT_DOT_BYTES
#else
#define DOT_INSTRUCTIONS_PROMISED 0
#endif

/* Defines `name`, which loads a vector of `Narrow` and widens it. gcc would do so lane by lane. */
#if defined(__AVX2__)
#define NARROW_LOAD(name, Narrow, instruction)                                                     \
    VECTOR_INLINE VBits name(const void *from)                                                     \
    {                                                                                              \
        VBits x;                                                                                   \
        __asm__(instruction " %1, %0"                                                              \
                : "=v"(x)                                                                          \
                : "m"(*(const char(*)[sizeof(Narrow[LANES])])from));                               \
        return x;                                                                                  \
    }
#else
#define NARROW_LOAD(name, Narrow, instruction)                                                     \
    VECTOR_INLINE VBits name(const void *from)                                                     \
    {                                                                                              \
        Narrow __attribute__((vector_size(sizeof(Narrow[LANES])))) x;                              \
        memcpy(&x, from, sizeof x);                                                                \
        return (VBits) __builtin_convertvector(x, VInt);                                           \
    }
#endif
NARROW_LOAD(narrow_load_s8, int8_t, "vpmovsxbd")
NARROW_LOAD(narrow_load_u8, uint8_t, "vpmovzxbd")
NARROW_LOAD(narrow_load_u16, uint16_t, "vpmovzxwd")
#if defined(__AVX2__) && defined(__F16C__)
NARROW_LOAD(narrow_load_f16, uint16_t, "vcvtph2ps")
#else
#define narrow_load_f16(from) ((VBits)VECTOR_NAME(from_f16)(narrow_load_u16(from)))
#endif

/* The bits of a vector of f32, or else of s32. */
VECTOR_INLINE VBits narrow_widen(RtFormat format, bool to_float, const void *from)
{
    if (format_bytes(format) == 2)
        return format == RT_F16 ? narrow_load_f16(from) : narrow_load_u16(from) << 16;
    VBits x = format == RT_S8 ? narrow_load_s8(from) : narrow_load_u8(from);
    x = format == RT_S4 ? (x ^ 8) - 8 : x;
    return to_float ? (VBits) __builtin_convertvector((VInt)x, VFloat) : x;
}

/* Defines a tile of whole vectors of f32 that reads a narrow rhs in place. */
#define WIDENING_TILE(name, format)                                                                \
    static inline Lanes name##_load(const void *rhs)                                               \
    {                                                                                              \
        return (Lanes)narrow_widen(format, true, rhs);                                             \
    }                                                                                              \
    KERNEL_OUTLINE void name(const Tile *t, int64_t rows, int64_t columns)                         \
    {                                                                                              \
        (void)columns;                                                                             \
        tile_of_any_rows(t, rows, TILE_COLUMNS,                                                    \
                         (TileForm){multiply_add_singly, name##_load, format_bytes(format)});      \
    }
WIDENING_TILE(tile_compute_bf16, RT_BF16)
WIDENING_TILE(tile_compute_f16, RT_F16)
WIDENING_TILE(tile_compute_s8, RT_S8)

/* One direction through an operand's part of a block. */
typedef struct {
    int64_t count;
    int64_t plane; /* How far apart the members of a word are. */
    int64_t offsets[GEMM_DEPTH * GEMM_GROUP];
    uint16_t runs[GEMM_DEPTH * GEMM_GROUP]; /* How many from each on are side by side. */
} Walk;

static inline void walk_start(Walk *w, const RtPoint *points, int64_t count, bool of_rhs)
{
    w->count = count;
    w->plane = w->runs[0] = 0;
    for (int64_t i = count - 1, run = 0, next = 0; i >= 0; next = w->offsets[i--]) {
        w->offsets[i] = of_rhs ? points[i].rhs : points[i].lhs;
        w->runs[i] = run = w->offsets[i] + 1 == next ? run + 1 : 1;
    }
}

/* Copies a vector's worth of elements that are not side by side, or are the last. Zeros follow. */
KERNEL_OUTLINE const char *walk_gather(const Walk *w, int64_t first, const char *from,
                                       int64_t bytes, uint16_t to[LANES])
{
    memset(to, 0, sizeof(uint16_t[LANES]));
    for (int64_t i = 0; i < rt_min(LANES, w->count - first); i++)
        if (bytes == 2)
            memcpy(to + i, from + 2 * w->offsets[first + i], 2);
        else
            ((char *)to)[i] = from[w->offsets[first + i]];
    return (const char *)to;
}

/* An operand as lines of words. Vectors are loaded along a line. */
typedef struct {
    const char *data;
    RtFormat format;
    int group;
    uint32_t flip;
    const Walk *along, *across;
    bool has_tiny; /* Of bf16 pairs: whether one so far is under 2^-56, but not 0. */
} Packing;

/* Some lines and words, and where they go: to [line][word], but with the words in panels. */
typedef struct {
    int64_t first_line, end_line, first, end;
    char *to;
    int64_t line_pitch, panel_pitch;
} Patch;

VECTOR_INLINE void patch_store(const Patch *w, int64_t line, int64_t first, VBits words)
{
    uint64_t word = first - w->first;
    memcpy(w->to + 4 * ((line - w->first_line) * w->line_pitch +
                        (int64_t)(word / TILE_COLUMNS) * w->panel_pitch +
                        (int64_t)(word % TILE_COLUMNS)),
           &words, sizeof words);
}

/* Makes a vector of words, with a member from each of `from`. */
VECTOR_INLINE VBits narrow_words(const char *const *from, RtFormat format, bool to_float, int group,
                                 VInt *tiny)
{
    const int bits = 32 / group;
    VBits word = {0};
    FOR_UNROLLED(i, group) {
        VBits x = narrow_widen(format, to_float, from[i]);
        if (group > 1 && format == RT_BF16)
            *tiny |= (VInt)((x << 1) - 1 < (71U << 24) - 1);
        word |= (to_float ? x : x << (32 - bits)) >> (32 - bits) << (i * bits);
    }
    return word;
}

VECTOR_INLINE void narrow_copy_as(Packing *p, Patch w, RtFormat format, bool to_float, int group)
{
    const Walk *along = p->along, *across = p->across;
    const int64_t bytes = format_bytes(format), plane = along->plane, last = across->count - 1;
    /* Up to here, all members of a vector of words are in the line's first run. */
    const int64_t plain = rt_min(w.end, along->runs[0] - (group - 1) * plane - (LANES - 1));
    const uint32_t flip = p->flip;
    VInt tiny = {0};
    for (int64_t line = w.first_line; line < w.end_line; line++) {
        const char *lines[GEMM_GROUP], *from[GEMM_GROUP];
        int64_t first = w.first, ahead[GEMM_GROUP];
        FOR_UNROLLED(i, group) {
            int64_t at = rt_min(line + i * across->plane, last), offset = across->offsets[at];
            lines[i] = p->data + offset * bytes;
            ahead[i] = (across->offsets[rt_min(at + GEMM_AHEAD, last)] - offset) * bytes;
        }
        const int64_t start = along->offsets[0];
        for (bool exist = line + (group - 1) * across->plane <= last; exist && first < plain;
             first += LANES) {
            FOR_UNROLLED(i, group) {
                from[i] = lines[i] + (start + first + i * plane) * bytes;
                __builtin_prefetch(from[i] + ahead[i]);
            }
            patch_store(&w, line, first, narrow_words(from, format, to_float, group, &tiny) ^ flip);
        }
        for (; first < w.end; first += LANES) {
            uint16_t apart[GEMM_GROUP][LANES];
            FOR_UNROLLED(i, group) {
                int64_t at = line + i * across->plane > last ? along->count : first + i * plane;
                from[i] = at < along->count && along->runs[at] >= LANES
                              ? lines[i] + along->offsets[at] * bytes
                              : walk_gather(along, at, lines[i], bytes, apart[i]);
            }
            patch_store(&w, line, first, narrow_words(from, format, to_float, group, &tiny) ^ flip);
        }
    }
    p->has_tiny |= VECTOR_NAME(any)(tiny);
}

/* Each instance has its own of these. */
#define narrow_copy_format TYPED(narrow_copy_format)
#define narrow_copy TYPED(narrow_copy)
#define narrow_copy_transposed TYPED(narrow_copy_transposed)
#define narrow_pack TYPED(narrow_pack)
#define multiply_add_pairs TYPED(multiply_add_pairs)
#define multiply_add_tiny_pairs TYPED(multiply_add_tiny_pairs)
#define multiply_add_quads TYPED(multiply_add_quads)
#define tile_compute_pairs TYPED(tile_compute_pairs)
#define tile_compute_quads TYPED(tile_compute_quads)
#define narrow_correct TYPED(narrow_correct)
#define narrow_group TYPED(narrow_group)
#define narrow_gemm TYPED(narrow_gemm)
#endif

/* Halves of bf16, or of s16. */
static inline Lanes multiply_add_pairs(Lanes a, Lanes b, Lanes sum)
{
#if defined(VECTOR_AVX512)
    if (IS_FLOAT) {
        __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
        return sum;
    }
#endif
#if defined(__AVX2__)
    __asm__("vpmaddwd %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
#elif defined(__x86_64__)
    __asm__("pmaddwd %1, %0" : "+x"(a) : "x"(b));
#else
    (void)b;
#endif
    return sum + a;
}

/* vdpbf16ps is these two steps, but flushes subnormal numbers. None arises unless an operand is
 * tiny, since all products and sums are then multiples of 2^-126. */
static inline Lanes multiply_add_tiny_pairs(Lanes a, Lanes b, Lanes sum)
{
    sum = lanes_multiply_add((Lanes)((VBits)a & 0xffff0000), (Lanes)((VBits)b & 0xffff0000), sum);
    return lanes_multiply_add((Lanes)((VBits)a << 16), (Lanes)((VBits)b << 16), sum);
}

/* Bytes: those of b are signed. */
static inline Lanes multiply_add_quads(Lanes a, Lanes b, Lanes sum)
{
#if defined(VECTOR_AVX512)
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#elif defined(__AVX2__)
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
#elif defined(__aarch64__)
    __asm__(".inst 0x4e809400 + .L%0 + (.L%1 << 5) + (.L%2 << 16)" : "+w"(sum) : "w"(a), "w"(b));
#else
    (void)a, (void)b;
#endif
    return sum;
}

KERNEL_OUTLINE void tile_compute_pairs(const Tile *t, int64_t rows, int64_t columns)
{
    if (IS_FLOAT && t->has_tiny)
        tile_of_rows(t, TILE_ROWS, columns, PLAIN_TILE(multiply_add_tiny_pairs));
    else
        tile_of_any_rows(t, rows, columns, PLAIN_TILE(multiply_add_pairs));
}

KERNEL_OUTLINE void tile_compute_quads(const Tile *t, int64_t rows, int64_t columns)
{
    tile_of_any_rows(t, rows, columns, PLAIN_TILE(multiply_add_quads));
}

VECTOR_INLINE void narrow_copy_format(Packing *p, Patch w, RtFormat format)
{
    if (p->group == 1)
        narrow_copy_as(p, w, format, IS_FLOAT, 1);
    else if (p->group == 2 || IS_FLOAT)
        narrow_copy_as(p, w, format, IS_FLOAT, 2);
    else
        narrow_copy_as(p, w, format, IS_FLOAT, 4);
}

KERNEL_OUTLINE void narrow_copy(Packing *p, Patch w)
{
    if (IS_FLOAT && p->format == RT_BF16)
        narrow_copy_format(p, w, RT_BF16);
    else if (IS_FLOAT && p->format == RT_F16)
        narrow_copy_as(p, w, RT_F16, true, 1);
    else if (p->format == RT_S8)
        narrow_copy_format(p, w, RT_S8);
    else if (p->format == RT_U8)
        narrow_copy_format(p, w, RT_U8);
    else
        narrow_copy_format(p, w, RT_S4);
}

/* Fills a patch whose lines run across those of the operand. */
static void narrow_copy_transposed(Packing *p, Patch w)
{
    enum { STRIP = 256 };
    Lanes strip[LANES][STRIP / LANES], square[LANES];
    for (int64_t word = 0; word < w.end; word += LANES)
        for (int64_t first = 0; first < w.end_line; first += STRIP) {
            int64_t end = rt_min(w.end_line, first + STRIP);
            narrow_copy(
                p, (Patch){word, word + LANES, first, end, (char *)strip, STRIP, TILE_COLUMNS});
            for (int64_t line = first; line < end; line += LANES) {
                FOR_UNROLLED(i, LANES)
                    square[i] = strip[i][(line - first) / LANES];
                lanes_transpose(square);
                FOR_UNROLLED(i, LANES)
                    if (line + i < end)
                        patch_store(&w, line + i, word, (VBits)square[i]);
            }
        }
}

/* Notes what flipping the lhs adds to each column's sums: its product with a row of flips. */
static void narrow_correct(GemmBlock *b)
{
    const Lanes flips = (Lanes)(NARROW_FLIP - (VBits){0});
    for (int64_t j = 0; j < b->column_count; j += LANES) {
        const Element *from =
            (const Element *)b->panels + (j - j % TILE_COLUMNS) * b->words + j % TILE_COLUMNS;
        Lanes sum = {0};
        for (int64_t k = 0; k < b->words; k++)
            sum +=
                multiply_add_quads(flips, lanes_load(from + k * TILE_COLUMNS, LANES), (Lanes){0});
        memcpy(b->excess + j, &sum, sizeof sum);
    }
}

/* Copies the block's rows as [row][word], or its columns as [panel][word][column]. */
static void narrow_pack(const Gemm *g, GemmBlock *b, bool of_rhs, int64_t start)
{
    RtFormat format = of_rhs ? g->p.c->rhs_format : g->p.c->lhs_format;
    Walk depth, other;
    walk_start(&depth, b->depths, b->depth, of_rhs);
    walk_start(&other, of_rhs ? b->columns : b->rows, of_rhs ? b->column_count : b->row_count,
               of_rhs);
    depth.plane = b->words;
    bool along_depth = depth.runs[0] > other.runs[0];
    Packing p = {(const char *)(of_rhs ? g->p.rhs : g->p.lhs) + start * format_bytes(format),
                 format,
                 g->group,
                 g->flips_lhs && !of_rhs ? NARROW_FLIP : 0,
                 along_depth ? &depth : &other,
                 along_depth ? &other : &depth,
                 false};
    Patch w = {0, b->row_count, 0, b->words, b->lhs, GEMM_ROW_PITCH, TILE_COLUMNS};
    if (of_rhs)
        w = (Patch){0, b->words, 0, other.count, b->panels, TILE_COLUMNS, b->words * TILE_COLUMNS};
    (along_depth == of_rhs ? narrow_copy_transposed : narrow_copy)(&p, w);
    *(of_rhs ? &b->rhs.has_tiny : &b->lhs_has_tiny) = p.has_tiny;
    if (!IS_FLOAT && of_rhs && g->flips_lhs)
        narrow_correct(b);
}

/* How many depths a word has. */
static int narrow_group(const Runtime *rt, const RtContraction *c)
{
    RtFormat lhs = c->lhs_format, rhs = c->rhs_format;
    if (lhs == RT_PLAIN || rhs == RT_PLAIN || lhs == RT_F16 || rhs == RT_F16)
        return 1;
    if (IS_FLOAT)
        return VECTOR_BYTES == 64 && rt->dot_instructions & RT_DOT_BF16 ? 2 : 1;
#if defined(__AVX2__) || defined(__aarch64__)
    if (rt->dot_instructions & RT_DOT_BYTES && rhs != RT_U8)
        return 4;
#endif
#if defined(__x86_64__)
    return 2;
#else
    return 1;
#endif
}

static Gemm narrow_gemm(const Runtime *rt, Product p)
{
    static TileCompute *const widening[RT_S4 + 1] = {
        [RT_BF16] = tile_compute_bf16, [RT_F16] = tile_compute_f16, [RT_S8] = tile_compute_s8};
    const RtContraction *c = p.c;
    Gemm g = {p, .group = narrow_group(rt, c), .pack_narrow = narrow_pack, .compute = tile_compute};
    g.widens_in_tiles = IS_FLOAT && widening[c->rhs_format] && p.rows <= GEMM_FEW_ROWS &&
                        p.columns % TILE_COLUMNS == 0 && product_has_rows_in_rhs(&p, TILE_COLUMNS);
    if (g.widens_in_tiles) {
        g.compute = widening[c->rhs_format];
        g.group = 1;
    } else if (g.group == 2 && (!IS_FLOAT || VECTOR_BYTES == 64)) {
        g.compute = tile_compute_pairs;
    } else if (g.group == 4 && !IS_FLOAT) {
        g.compute = tile_compute_quads;
        g.flips_lhs = (c->lhs_format != RT_U8) != QUADS_TAKE_SIGNED_LHS;
    }
    return g;
}

static void TYPED(contract_narrow)(Runtime *rt, const RtContraction *c, const void *lhs,
                                   const void *rhs, void *out, RtEpilogue *epilogue, void *env)
{
    Gemm g = narrow_gemm(rt, product_of(c, lhs, rhs, out, epilogue, env));
    if (g.p.batch && g.p.rows && g.p.columns && g.p.depth)
        gemm_multiply(rt, &g);
    else /* No operand is read. */
        TYPED(contract)(rt, c, lhs, rhs, out, epilogue, env);
}

KERNEL_OUTLINE int64_t TYPED(prepack)(Runtime *rt, const RtContraction *c, const void *rhs,
                                      void *to)
{
    RtContraction packed = *c;
    packed.packed_rhs = to ? to : &packed; /* The plan asks only whether there is one. */
    Gemm g = narrow_gemm(rt, product_of(&packed, NULL, rhs, NULL, NULL, NULL));
    if (g.widens_in_tiles)
        return 0;
    gemm_plan(&g);
    GemmBlock *b = (GemmBlock *)rt->thread_scratch;
    b->first_column = b->first_depth = -1;
    char *slab = to;
    for (int64_t k = 0; to && k < g.p.depth;
         k += g.block_depth, slab += gemm_slab_bytes(&g, TILE_COLUMNS))
        for (int64_t first = 0; first < g.p.columns; first += g.block_columns) {
            gemm_locate_depths(&g, b, k);
            gemm_locate_columns(&g, b, first, TILE_COLUMNS);
            narrow_pack(&g, b, true, 0);
            GemmPanels place = gemm_packed_panels(&g, b, TILE_COLUMNS);
            int64_t row_bytes = 4 * rt_round_up(b->column_count, TILE_COLUMNS);
            memcpy((void *)place.panels, b->panels, b->words * row_bytes);
            memcpy((void *)place.excess, b->excess, row_bytes);
            *slab = (char)((first && *slab) || b->rhs.has_tiny);
        }
    return rt_pieces(g.p.depth, g.block_depth) * gemm_slab_bytes(&g, TILE_COLUMNS);
}
