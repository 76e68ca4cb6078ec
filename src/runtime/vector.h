/* Vectors of floating-point numbers, in the extensions that gcc and clang share.
 *
 * A template that needs no other header: define VECTOR_BITS (32 or 64) and VECTOR_LANES (2, 4, 8
 * or 16), and include it once for each pair. With 32 and 8 it defines the types f32x8, s32x8 and
 * u32x8, and functions with names such as floor_f32x8. A comparison yields the signed type, with
 * all bits set where it holds. Vectors wider than the machine's work, but slowly. */

#ifndef VECTOR_NAME
#define VECTOR_NAME(name) VECTOR_PASTE(name##_f, VECTOR_BITS, VECTOR_LANES)
#endif
#ifndef VECTOR_PASTE
#define VECTOR_PASTE_(prefix, bits, lanes) prefix##bits##x##lanes
#define VECTOR_PASTE(prefix, bits, lanes) VECTOR_PASTE_(prefix, bits, lanes)
#define VECTOR_BYTES (VECTOR_BITS / 8 * VECTOR_LANES)
#define VECTOR_INLINE static inline __attribute__((always_inline, unused))
#define VFloat VECTOR_PASTE(f, VECTOR_BITS, VECTOR_LANES)
#define VInt VECTOR_PASTE(s, VECTOR_BITS, VECTOR_LANES)
#define VBits VECTOR_PASTE(u, VECTOR_BITS, VECTOR_LANES)
#define VSPLAT(x) ((VLane)(x) - (VFloat){0})
#define VSELECT VECTOR_NAME(select)
#define VFMA VECTOR_NAME(fma)
#endif

#undef VLane
#undef VLaneInt
#undef VLaneBits
#undef BY_BITS
#if VECTOR_BITS == 32
#define VLane float
#define VLaneInt int
#define VLaneBits unsigned
#define BY_BITS(for_f32, for_f64) for_f32
#else
#define VLane double
#define VLaneInt __INT64_TYPE__
#define VLaneBits __UINT64_TYPE__
#define BY_BITS(for_f32, for_f64) for_f64
#endif

typedef VLane VFloat __attribute__((vector_size(VECTOR_BYTES)));
typedef VLaneInt VInt __attribute__((vector_size(VECTOR_BYTES)));
typedef VLaneBits VBits __attribute__((vector_size(VECTOR_BYTES)));

/* The x86 builtin for an instruction at this width, up to 32 bytes. */
#undef VECTOR_X86
#if defined(__AVX2__) && defined(__FMA__) && VECTOR_BYTES == 32
#define VECTOR_X86(name) BY_BITS(__builtin_ia32_##name##ps256, __builtin_ia32_##name##pd256)
#elif defined(__AVX2__) && defined(__FMA__) && VECTOR_BYTES == 16
#define VECTOR_X86(name) BY_BITS(__builtin_ia32_##name##ps, __builtin_ia32_##name##pd)
#endif

/* At 64 bytes the two compilers' builtins differ, but their assemblers agree. */
#undef VECTOR_AVX512
#if defined(__AVX512F__) && VECTOR_BYTES == 64
#define VECTOR_AVX512(name) "v" name BY_BITS("ps ", "pd ")
#endif

VECTOR_INLINE VFloat VECTOR_NAME(select)(VInt mask, VFloat yes, VFloat no)
{
#ifdef VECTOR_X86
    return VECTOR_X86(blendv)(no, yes, (VFloat)mask);
#else
    return (VFloat)((mask & (VInt)yes) | (~mask & (VInt)no));
#endif
}

/* a * b + c, rounded once where the machine can. */
VECTOR_INLINE VFloat VECTOR_NAME(fma)(VFloat a, VFloat b, VFloat c)
{
#if defined(VECTOR_AVX512)
    return BY_BITS(__builtin_ia32_vfmaddps512_mask,
                   __builtin_ia32_vfmaddpd512_mask)(a, b, c, BY_BITS(0xffff, 0xff), 4);
#elif defined(VECTOR_X86)
    return VECTOR_X86(vfmadd)(a, b, c);
#elif defined(__aarch64__) && VECTOR_BYTES == 16
    __asm__("fmla " BY_BITS("%0.4s, %1.4s, %2.4s", "%0.2d, %1.2d, %2.2d")
            : "+w"(c)
            : "w"(a), "w"(b));
    return c;
#elif defined(__FMA__) || defined(__aarch64__)
    for (int i = 0; i < VECTOR_LANES; i++)
        c[i] = BY_BITS(__builtin_fmaf, __builtin_fma)(a[i], b[i], c[i]);
    return c;
#else
    return a * b + c;
#endif
}

/* Whether any lane of a mask is set. */
VECTOR_INLINE int VECTOR_NAME(any)(VInt mask)
{
#if defined(VECTOR_AVX512)
    return __builtin_ia32_cmpd512_mask((int __attribute__((vector_size(64))))mask,
                                       (int __attribute__((vector_size(64)))){0}, 4, 0xffff) != 0;
#elif defined(VECTOR_X86)
    return VECTOR_X86(movmsk)((VFloat)mask) != 0;
#else
    VLaneInt all = 0;
    for (int i = 0; i < VECTOR_LANES; i++)
        all |= mask[i];
    return all != 0;
#endif
}

/* a > b ? a : b, and a < b ? a : b. So where either is NaN, b. */
VECTOR_INLINE VFloat VECTOR_NAME(greater)(VFloat a, VFloat b)
{
#if defined(VECTOR_AVX512)
    __asm__(VECTOR_AVX512("max") "%2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
    return a;
#elif defined(VECTOR_X86)
    return VECTOR_X86(max)(a, b);
#else
    return VSELECT((VInt)(a > b), a, b);
#endif
}

VECTOR_INLINE VFloat VECTOR_NAME(lesser)(VFloat a, VFloat b)
{
#if defined(VECTOR_AVX512)
    __asm__(VECTOR_AVX512("min") "%2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
    return a;
#elif defined(VECTOR_X86)
    return VECTOR_X86(min)(a, b);
#else
    return VSELECT((VInt)(a < b), a, b);
#endif
}

/* HLO's maximum and minimum: NaN if either is, and -0 is below 0. */
VECTOR_INLINE VFloat VECTOR_NAME(maximum)(VFloat a, VFloat b)
{
    VInt one = (VInt)VECTOR_NAME(greater)(a, b), other = (VInt)VECTOR_NAME(greater)(b, a);
    VInt sign = (VInt)VSPLAT(-0.0);
    return (VFloat)((one | other) ^ ((one ^ other) & sign));
}

VECTOR_INLINE VFloat VECTOR_NAME(minimum)(VFloat a, VFloat b)
{
    return (VFloat)((VInt)VECTOR_NAME(lesser)(a, b) | (VInt)VECTOR_NAME(lesser)(b, a));
}

VECTOR_INLINE VFloat VECTOR_NAME(abs)(VFloat x)
{
    return (VFloat)((VInt)x & ~(VInt)VSPLAT(-0.0));
}

/* x, negated where `sign` is negative. */
VECTOR_INLINE VFloat VECTOR_NAME(times_sign)(VFloat x, VFloat sign)
{
    return (VFloat)((VInt)x ^ ((VInt)sign & (VInt)VSPLAT(-0.0)));
}

VECTOR_INLINE VFloat VECTOR_NAME(sqrt)(VFloat x)
{
#if defined(VECTOR_AVX512)
    __asm__(VECTOR_AVX512("sqrt") "%1, %0" : "=v"(x) : "v"(x));
#elif defined(VECTOR_X86)
    x = VECTOR_X86(sqrt)(x);
#elif defined(__aarch64__) && VECTOR_BYTES == 16
    __asm__("fsqrt " BY_BITS("%0.4s, %1.4s", "%0.2d, %1.2d") : "=w"(x) : "w"(x));
#else
    for (int i = 0; i < VECTOR_LANES; i++)
        x[i] = BY_BITS(__builtin_sqrtf, __builtin_sqrt)(x[i]);
#endif
    return x;
}

VECTOR_INLINE VFloat VECTOR_NAME(round_nearest_even)(VFloat x)
{
#ifdef VECTOR_X86
    return VECTOR_X86(round)(x, 8);
#else
    VFloat size = VECTOR_NAME(abs)(x), whole = VSPLAT(BY_BITS(0x1p23, 0x1p52));
    return VSELECT((VInt)(size < whole), VECTOR_NAME(times_sign)(size + whole - whole, x), x);
#endif
}

VECTOR_INLINE VFloat VECTOR_NAME(floor)(VFloat x)
{
#ifdef VECTOR_X86
    return VECTOR_X86(round)(x, 9);
#else
    VFloat nearest = VECTOR_NAME(round_nearest_even)(x);
    return VSELECT((VInt)(nearest > x), nearest - 1, nearest);
#endif
}

VECTOR_INLINE VFloat VECTOR_NAME(ceil)(VFloat x)
{
    return -VECTOR_NAME(floor)(-x);
}

VECTOR_INLINE VFloat VECTOR_NAME(round_nearest_afz)(VFloat x)
{
    VFloat size = VECTOR_NAME(abs)(x), below = VECTOR_NAME(floor)(size);
    VFloat rounded = VSELECT((VInt)(size - below >= (VLane)0.5), below + 1, below);
    return VECTOR_NAME(times_sign)(rounded, x);
}
