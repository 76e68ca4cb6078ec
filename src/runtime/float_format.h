/* Binary floating-point formats narrower than double, described by their fields. The header needs
 * nothing else, so that emitted C can carry it. */
#pragma once

typedef enum {
    FLOAT_IEEE,       /* The top exponent holds infinities and NaNs. */
    FLOAT_ONE_NAN,    /* No infinity; all ones, of either sign, is NaN ("fn"). */
    FLOAT_NO_MINUS_0, /* No infinity; the bits of -0 are the only NaN ("fnuz"). */
    FLOAT_FINITE,     /* Every pattern is a number; conversion saturates. */
    FLOAT_POWER_OF_2, /* No sign, mantissa or zero; all ones is NaN ("fnu"). */
} FloatSpecials;

typedef struct {
    int exponent_bits, mantissa_bits, bias;
    FloatSpecials specials;
} FloatFormat;

static inline double float_of_double_bits(unsigned long long bits)
{
    double value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double float_power_of_2(int exponent)
{
    return float_of_double_bits((unsigned long long)(exponent + 1023) << 52);
}

/* The exact value of a bit pattern. */
static inline double float_decode(FloatFormat f, unsigned bits)
{
    if (f.specials == FLOAT_POWER_OF_2)
        return bits == 255 ? __builtin_nan("") : float_power_of_2((int)bits - f.bias);
    unsigned sign_bit = 1U << (f.exponent_bits + f.mantissa_bits), one = 1U << f.mantissa_bits;
    unsigned magnitude = bits & (sign_bit - 1), mantissa = bits & (one - 1);
    int exponent = (int)(magnitude >> f.mantissa_bits);
    double value = (exponent ? one + mantissa : 2 * mantissa) *
                   float_power_of_2(exponent - f.bias - f.mantissa_bits);
    if (f.specials == FLOAT_IEEE && magnitude >= sign_bit - one)
        value = mantissa ? __builtin_nan("") : __builtin_inf();
    if ((f.specials == FLOAT_ONE_NAN && magnitude == sign_bit - 1) ||
        (f.specials == FLOAT_NO_MINUS_0 && magnitude == 0 && bits & sign_bit))
        value = __builtin_nan("");
    return bits & sign_bit ? -value : value;
}

/* The exponent and mantissa fields nearest to |x|, ties to even, as if the exponent had no end. */
static inline unsigned long long float_round_magnitude(FloatFormat f, double x)
{
    unsigned long long bits, one = 1ULL << 52;
    __builtin_memcpy(&bits, &x, sizeof bits);
    int exponent = (int)(bits >> 52 & 2047) - 1023 + f.bias;
    int dropped = 52 - f.mantissa_bits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 53)
        return 0;
    unsigned long long significand = one | (bits & (one - 1));
    significand += (1ULL << (dropped - 1)) - 1 + (significand >> dropped & 1);
    return ((unsigned long long)(exponent < 1 ? 0 : exponent - 1) << f.mantissa_bits) +
           (significand >> dropped);
}

/* The nearest pattern, ties to even. Too large a value becomes an infinity, else NaN, else the
 * largest number, whichever the format has first. A format without NaN turns one into -0. */
static inline unsigned float_encode(FloatFormat f, double x)
{
    unsigned long long magnitude = float_round_magnitude(f, x);
    if (f.specials == FLOAT_POWER_OF_2)
        return x > 0 && magnitude < 255 ? (unsigned)magnitude : 255;
    unsigned sign_bit = 1U << (f.exponent_bits + f.mantissa_bits), one = 1U << f.mantissa_bits;
    unsigned sign = __builtin_signbit(x) ? sign_bit : 0;
    unsigned top = f.specials == FLOAT_IEEE ? sign_bit - one : sign_bit - 1;
    if (f.specials == FLOAT_NO_MINUS_0)
        return magnitude > top ? sign_bit : magnitude ? sign | (unsigned)magnitude : 0;
    if (__builtin_isnan(x))
        return f.specials == FLOAT_FINITE ? sign ^ sign_bit : sign | top | one >> 1;
    return sign | (magnitude > top ? top : (unsigned)magnitude);
}
