/* Vectors from and to memory in other ways than whole and in order: a template to include after
 * emitted.h and vector.h, with the same parameters. Integers pass through as the floats that have
 * their bits. */

#ifndef VZIP
/* Lanes `first`, `first` + 1, ... of x and of y in turn. */
#define VZIP(x, y, first)                                                                          \
    SHUFFLE(VInt, x, y, VECTOR_PASTE(VZIP_, , VECTOR_LANES)(first, VECTOR_LANES))
#define VZIP_x2(i, lanes) (i), (i) + (lanes)
#define VZIP_x4(i, lanes) VZIP_x2(i, lanes), VZIP_x2((i) + 1, lanes)
#define VZIP_x8(i, lanes) VZIP_x4(i, lanes), VZIP_x4((i) + 2, lanes)
#define VZIP_x16(i, lanes) VZIP_x8(i, lanes), VZIP_x8((i) + 4, lanes)
#define VMASKED(name) BY_BITS(__builtin_ia32_##name##ps512_mask, __builtin_ia32_##name##pd512_mask)
#endif

/* A mask of the first `count` lanes. */
VECTOR_INLINE VInt VECTOR_NAME(first_lanes)(int count)
{
    static const VLaneInt ramp[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    VInt lanes;
    __builtin_memcpy(&lanes, ramp, sizeof lanes);
    return (VInt)(lanes < count);
}

/* These two touch only `count` elements. The other lanes are 0. */
VECTOR_INLINE VFloat VECTOR_NAME(load_first)(const void *from, int count)
{
#if defined(VECTOR_AVX512)
    return VMASKED(loadu)(from, (VFloat){0}, (1 << count) - 1);
#elif defined(VECTOR_X86)
    typedef BY_BITS(int, long long) Mask __attribute__((vector_size(VECTOR_BYTES)));
    return VECTOR_X86(maskload)(from, (Mask)VECTOR_NAME(first_lanes)(count));
#else
    VFloat x = {0};
    __builtin_memcpy(&x, from, count * sizeof(VLane));
    return x;
#endif
}

VECTOR_INLINE void VECTOR_NAME(store_first)(void *to, VFloat x, int count)
{
#if defined(VECTOR_AVX512)
    VMASKED(storeu)(to, x, (1 << count) - 1);
#else
    __builtin_memcpy(to, &x, count * sizeof(VLane));
#endif
}

/* Lane i is base[start + (first + i, clamped to the bounds)], one at a time. */
VECTOR_OUTLINE VFloat VECTOR_NAME(load_at_edge)(const void *base, s64 start, s64 first, s64 low,
                                                s64 high)
{
    VBits x;
    for (s64 i = 0, at = first; i < VECTOR_LANES; i++, at++)
        x[i] = ((const BY_BITS(u32, u64) *)base)[start + (at < low ? low : at > high ? high : at)];
    return (VFloat)x;
}

/* The same, and quickly where all lanes are within the bounds, or all beyond one. */
VECTOR_INLINE VFloat VECTOR_NAME(load_clamped)(const void *base, s64 start, s64 first, s64 low,
                                               s64 high)
{
    const BY_BITS(u32, u64) *elements = base;
    VBits x;
    if (first >= low && first + VECTOR_LANES - 1 <= high)
        __builtin_memcpy(&x, elements + (start + first), sizeof x);
    else if (first + VECTOR_LANES - 1 <= low || first >= high)
        x = elements[start + (first < high ? low : high)] - (VBits){0};
    else
        return VECTOR_NAME(load_at_edge)(base, start, first, low, high);
    return (VFloat)x;
}

/* Lane i is base[at[i]] where `wanted` is set, and otherwise 0. */
VECTOR_INLINE VFloat VECTOR_NAME(gather)(const void *base, VInt at, VInt wanted)
{
    VFloat x = {0};
#if defined(VECTOR_AVX512)
    __asm__("vptestm" BY_BITS("d", "q") " %3, %3, %%k1\n\tvgather" BY_BITS(
                "dps (%1,%2,4)", "qpd (%1,%2,8)") ", %0%{%%k1%}"
            : "+&v"(x)
            : "r"(base), "v"(at), "v"(wanted), "m"(*(const char(*)[1 << 30]) base)
            : "k1");
#elif defined(VECTOR_X86)
    __asm__("vgather" BY_BITS("dps %1, (%2,%3,4)", "qpd %1, (%2,%3,8)") ", %0"
            : "+&x"(x), "+&x"(wanted)
            : "r"(base), "x"(at), "m"(*(const char(*)[1 << 30]) base));
#else
    for (int i = 0; i < VECTOR_LANES; i++) {
        VLane lane = 0;
        if (wanted[i])
            __builtin_memcpy(&lane, (const VLane *)base + at[i], sizeof lane);
        x[i] = lane;
    }
#endif
    return x;
}

/* Transposes a square of vectors. Each round interleaves row i with the row halfway further on,
 * which rotates the bits of an element's row and column by one; so log2(lanes) rounds swap them. */
VECTOR_INLINE void VECTOR_NAME(transpose)(void *square)
{
    typedef VFloat __attribute__((may_alias)) Row;
    Row *rows = square, next[VECTOR_LANES];
#pragma GCC unroll 4
    for (int round = 1; round < VECTOR_LANES; round *= 2) {
#pragma GCC unroll 8
        for (int i = 0; i < VECTOR_LANES / 2; i++) {
            next[2 * i] = VZIP(rows[i], rows[i + VECTOR_LANES / 2], 0);
            next[2 * i + 1] = VZIP(rows[i], rows[i + VECTOR_LANES / 2], VECTOR_LANES / 2);
        }
#pragma GCC unroll 16
        for (int i = 0; i < VECTOR_LANES; i++)
            rows[i] = next[i];
    }
}
