/* The standard reducers, on whole arrays. Signed integers wrap by being treated as unsigned. */
#include "device/exchange.h"
#include "runtime/scalar_real.h"

#include <string.h>

#define COMBINE(name, Type, value)                                                                 \
    static void name(void *out, const void *a, const void *b, int64_t count)                       \
    {                                                                                              \
        for (int64_t i = 0; i < count; i++) {                                                      \
            Type x = ((const Type *)a)[i], y = ((const Type *)b)[i];                               \
            ((Type *)out)[i] = (Type)(value);                                                      \
        }                                                                                          \
    }

#define INTEGERS(bits)                                                                             \
    COMBINE(add_##bits, uint##bits##_t, (x + y))                                                   \
    COMBINE(multiply_##bits, uint##bits##_t, (x * y))                                              \
    COMBINE(and_##bits, uint##bits##_t, (x & y))                                                   \
    COMBINE(or_##bits, uint##bits##_t, (x | y))                                                    \
    COMBINE(min_u##bits, uint##bits##_t, x < y ? x : y)                                            \
    COMBINE(max_u##bits, uint##bits##_t, x > y ? x : y)                                            \
    COMBINE(min_s##bits, int##bits##_t, x < y ? x : y)                                             \
    COMBINE(max_s##bits, int##bits##_t, x > y ? x : y)

#define FLOATS(name, Type, load, store)                                                            \
    COMBINE(add_##name, Type, store(load(x) + load(y)))                                            \
    COMBINE(multiply_##name, Type, store(load(x) * load(y)))                                       \
    COMBINE(min_##name, Type, store(scalar_minimum_real(load(x), load(y))))                        \
    COMBINE(max_##name, Type, store(scalar_maximum_real(load(x), load(y))))

/* A bf16 is the upper half of an f32. */
static inline float widen(uint16_t half)
{
    uint32_t bits = (uint32_t)half << 16;
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* To nearest, ties to even. A NaN that came from bf16s has no low bits, and so survives. */
static inline uint16_t narrow(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

INTEGERS(8)
INTEGERS(32)
INTEGERS(64)
FLOATS(bf16, uint16_t, widen, narrow)
FLOATS(f32, float, , )
FLOATS(f64, double, , )

#define INTEGER_ROW(sign, bits)                                                                    \
    {                                                                                              \
        add_##bits, multiply_##bits, min_##sign##bits, max_##sign##bits, and_##bits, or_##bits     \
    }

Combine *const combine_table[NUMBER_COUNT][FOLD_COUNT] = {
    [NUMBER_S8] = INTEGER_ROW(s, 8),
    [NUMBER_U8] = INTEGER_ROW(u, 8),
    [NUMBER_S32] = INTEGER_ROW(s, 32),
    [NUMBER_U32] = INTEGER_ROW(u, 32),
    [NUMBER_S64] = INTEGER_ROW(s, 64),
    [NUMBER_U64] = INTEGER_ROW(u, 64),
    [NUMBER_BF16] = {add_bf16, multiply_bf16, min_bf16, max_bf16},
    [NUMBER_F32] = {add_f32, multiply_f32, min_f32, max_f32},
    [NUMBER_F64] = {add_f64, multiply_f64, min_f64, max_f64},
};
