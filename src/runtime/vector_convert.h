/* Conversions between vectors of floats and other formats: a template to include after vector.h,
 * with the same parameters. The bits of an f16 or bf16 sit in the low half of a 32-bit lane. */

/* Truncates and saturates; NaN becomes 0. */
VECTOR_INLINE VInt VECTOR_NAME(to_signed)(VFloat x)
{
    VFloat limit = VSPLAT(BY_BITS(0x1p31, 0x1p63));
    VInt fits = (VInt)(VECTOR_NAME(abs)(x) < limit), sign = (VInt)VSPLAT(-0.0);
    VInt whole = __builtin_convertvector((VFloat)((VInt)x & fits), VInt);
    return whole | ((VInt)(x >= limit) & ~sign) | ((VInt)(x <= -limit) & sign);
}

/* How many bits are set: by pairs, by fours, by bytes, and then the sum of the bytes. */
VECTOR_INLINE VBits VECTOR_NAME(count_ones)(VBits x)
{
    const VLaneBits all = -1;
    x -= x >> 1 & all / 3;
    x = (x & all / 5) + (x >> 2 & all / 5);
    x = (x + (x >> 4)) & all / 17;
    x += x >> 8;
    x += x >> 16;
    return (x + BY_BITS(0, (x >> 32))) & 127;
}

VECTOR_INLINE VBits VECTOR_NAME(count_leading_zeros)(VBits x)
{
#pragma GCC unroll 6
    for (int shift = 1; shift < VECTOR_BITS; shift *= 2)
        x |= x >> shift;
    return VECTOR_NAME(count_ones)(~x);
}

#if VECTOR_BITS == 32

VECTOR_INLINE VInt VECTOR_NAME(is_number)(VFloat x)
{
    return (VInt)(x <= __builtin_inff());
}

/* The nearest bf16, ties to even. A NaN must be a bf16 already. */
VECTOR_INLINE VFloat VECTOR_NAME(round_bf16_number)(VFloat x)
{
    return (VFloat)(((VBits)x + 0x7fff + ((VBits)x >> 16 & 1)) & 0xffff0000);
}

VECTOR_INLINE VFloat VECTOR_NAME(round_bf16)(VFloat x)
{
    VFloat quiet = (VFloat)(((VBits)x | 0x400000) & 0xffff0000);
    return VSELECT(VECTOR_NAME(is_number)(x), VECTOR_NAME(round_bf16_number)(x), quiet);
}

VECTOR_INLINE VFloat VECTOR_NAME(from_f16)(VBits half)
{
#if defined(VECTOR_AVX512)
    __asm__("vpmovdw %0, %t0\n\tvcvtph2ps %t0, %0" : "+v"(half));
    return (VFloat)half;
#elif defined(VECTOR_X86) && defined(__F16C__) && VECTOR_LANES == 8
    VBits high;
    __asm__("vextracti128 $1, %0, %x1\n\tvpackusdw %x1, %x0, %x0\n\tvcvtph2ps %x0, %0"
            : "+x"(half), "=&x"(high));
    return (VFloat)half;
#else
    VBits size = (half & 0x7fff) << 13, normal = size + (112 << 23);
    VFloat subnormal = (VFloat)(normal + (1 << 23)) - 0x1p-14F;
    normal |= (VBits)((VInt)size >= 31 << 23) & 0x7f800000;
    return (VFloat)((VBits)VSELECT((VInt)size < 1 << 23, subnormal, (VFloat)normal) |
                    (half & 0x8000) << 16);
#endif
}

/* The nearest f16, ties to even. Adding 0.5 rounds a subnormal one into the low bits. */
VECTOR_INLINE VBits VECTOR_NAME(to_f16)(VFloat x)
{
#if defined(VECTOR_AVX512)
    __asm__("vcvtps2ph $0, %0, %t0\n\tvpmovzxwd %t0, %0" : "+v"(x));
    return (VBits)x;
#elif defined(VECTOR_X86) && defined(__F16C__) && VECTOR_LANES == 8
    __asm__("vcvtps2ph $0, %0, %x0\n\tvpmovzxwd %x0, %0" : "+x"(x));
    return (VBits)x;
#else
    VFloat size = VECTOR_NAME(lesser)(VSPLAT(65536), VECTOR_NAME(abs)(x));
    VBits bits = (VBits)size, normal = (bits - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    VBits subnormal = (VBits)(size + 0.5F) - (VBits)VSPLAT(0.5);
    VFloat half = VSELECT((VInt)(size < 0x1p-14F), (VFloat)subnormal, (VFloat)normal);
    half = VSELECT(VECTOR_NAME(is_number)(x), half, (VFloat)(0x7e00 - (VBits){0}));
    return (VBits)half | ((VBits)x >> 16 & 0x8000);
#endif
}

#endif
