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
    VBits size = (half & 0x7fff) << 13, normal = size + (112 << 23);
    VFloat subnormal = (VFloat)(normal + (1 << 23)) - 0x1p-14F;
    normal |= (VBits)((VInt)size >= 31 << 23) & 0x7f800000;
    return (VFloat)((VBits)VSELECT((VInt)size < 1 << 23, subnormal, (VFloat)normal) |
                    (half & 0x8000) << 16);
}

/* The nearest f16, ties to even. Adding 0.5 rounds a subnormal one into the low bits. */
VECTOR_INLINE VBits VECTOR_NAME(to_f16)(VFloat x)
{
    VFloat size = VECTOR_NAME(lesser)(VSPLAT(65536), VECTOR_NAME(abs)(x));
    VBits bits = (VBits)size, normal = (bits - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    VBits subnormal = (VBits)(size + 0.5F) - (VBits)VSPLAT(0.5);
    VFloat half = VSELECT((VInt)(size < 0x1p-14F), (VFloat)subnormal, (VFloat)normal);
    half = VSELECT(VECTOR_NAME(is_number)(x), half, (VFloat)(0x7e00 - (VBits){0}));
    return (VBits)half | ((VBits)x >> 16 & 0x8000);
}

#endif
