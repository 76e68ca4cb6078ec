/* The evaluator's primitives for one kind of machine. A template: define PRIMITIVES as a name for
 * their table, and LANES_32 and LANES_64 as the number of lanes of each size in a vector. Those
 * here are plain loops over exactly the lanes in use, which the C compiler vectorizes. */
#include "kernel/eval/op.h"

#define VECTOR_BITS 32
#define VECTOR_LANES LANES_32
#include "runtime/vector.h"

#include "runtime/vector_convert.h"
#include "runtime/vector_math.h"

#include "kernel/eval/vectors.h"

#undef VECTOR_BITS
#undef VECTOR_LANES
#define VECTOR_BITS 64
#define VECTOR_LANES LANES_64
#include "runtime/vector.h" // NOLINT(readability-duplicate-include)

#include "runtime/vector_convert.h" // NOLINT(readability-duplicate-include)
#include "runtime/vector_math.h"    // NOLINT(readability-duplicate-include)

#include "kernel/eval/vectors.h" // NOLINT(readability-duplicate-include)

#define OF_32(name) VECTOR_PASTE(name##_f, 32, LANES_32)
#define OF_64(name) VECTOR_PASTE(name##_f, 64, LANES_64)

#define EACH_LANE(name, Out, In, expression)                                                       \
    static void name(const Op *op, const EvalFrame *f, int64_t lanes)                              \
    {                                                                                              \
        UNUSED const In *restrict x = REGISTER(In, x), *restrict y = REGISTER(In, y);              \
        UNUSED const int64_t first = op->with[0], second = op->with[1];                            \
        Out *restrict out = REGISTER(Out, out);                                                    \
        for (int64_t i = 0; i < lanes; i++)                                                        \
            out[i] = (Out)(expression);                                                            \
    }

EACH_LANE(ramp, int64_t, int64_t, x[0] + i)
EACH_LANE(affine, int64_t, uint64_t, X + (Y) * (uint64_t)first)
EACH_LANE(clamp, int64_t, int64_t, min64(max64(X, first), second))

/* CAST(the source's carrier and C type, then the result's) */
#define CASTS(CAST)                                                                                \
    CAST(S32, int32_t, S64, int64_t)                                                               \
    CAST(U32, uint32_t, S64, int64_t)                                                              \
    CAST(S64, int64_t, S32, int32_t)                                                               \
    CAST(S32, int32_t, F32, float)                                                                 \
    CAST(U32, uint32_t, F32, float)                                                                \
    CAST(S64, int64_t, F32, float)                                                                 \
    CAST(U64, uint64_t, F32, float)                                                                \
    CAST(F64, double, F32, float)                                                                  \
    CAST(S32, int32_t, F64, double)                                                                \
    CAST(U32, uint32_t, F64, double)                                                               \
    CAST(S64, int64_t, F64, double)                                                                \
    CAST(U64, uint64_t, F64, double)                                                               \
    CAST(F32, float, F64, double)

#define DEFINE_CAST(from, In, to, Out) EACH_LANE(cast_##from##_##to, Out, In, X)
#define CAST_FORM(from, In, to, Out) {OP_CONVERT, TYPE_##from, TYPE_##to, cast_##from##_##to},

CASTS(DEFINE_CAST)
static const VectorForm casts[] = {CASTS(CAST_FORM)};

/* An array is read as its bits, whatever it was written as. */
#define OPEN_ACCESS(Stored, Lane, values)                                                          \
    typedef Stored __attribute__((may_alias)) Element;                                             \
    Element *restrict array = f->arrays[op->with[0]];                                              \
    Lane *restrict value = REGISTER(Lane, values);                                                 \
    const int64_t *x = REGISTER(int64_t, x), offset = op->with[1]

/* Spares the commonest strides a multiplication, and lets them be vectorized. */
#define FOR_STRIDE(statement)                                                                      \
    const int64_t first = offset + *x, stride = op->with[2];                                       \
    if (stride == 1)                                                                               \
        for (int64_t i = 0, at = first; i < lanes; i++, at++)                                      \
            statement;                                                                             \
    else                                                                                           \
        for (int64_t i = 0, at = first; i < lanes; i++, at += stride)                              \
        statement

#define LOADS(name, Stored, Lane)                                                                  \
    static void load_##name(const Op *op, const EvalFrame *f, int64_t lanes)                       \
    {                                                                                              \
        OPEN_ACCESS(Stored, Lane, out);                                                            \
        FOR_STRIDE(value[i] = (Lane)array[at]);                                                    \
    }                                                                                              \
    static void gather_##name(const Op *op, const EvalFrame *f, int64_t lanes)                     \
    {                                                                                              \
        OPEN_ACCESS(Stored, Lane, out);                                                            \
        for (int64_t i = 0; i < lanes; i++)                                                        \
            value[i] = (Lane)array[offset + X];                                                    \
    }

#define STORES(name, Stored, Lane)                                                                 \
    static void store_##name(const Op *op, const EvalFrame *f, int64_t lanes)                      \
    {                                                                                              \
        OPEN_ACCESS(Stored, const Lane, y);                                                        \
        FOR_STRIDE(array[at] = (Stored)value[i]);                                                  \
    }                                                                                              \
    static void scatter_##name(const Op *op, const EvalFrame *f, int64_t lanes)                    \
    {                                                                                              \
        OPEN_ACCESS(Stored, const Lane, y);                                                        \
        const int32_t *z = REGISTER(int32_t, z);                                                   \
        for (int64_t i = 0; i < lanes; i++)                                                        \
            if (Z)                                                                                 \
                array[offset + X] = (Stored)value[i];                                              \
    }

LOADS(s8, int8_t, int32_t)
LOADS(s16, int16_t, int32_t)
LOADS(8, uint8_t, uint32_t)
LOADS(16, uint16_t, uint32_t)
LOADS(32, uint32_t, uint32_t)
LOADS(64, uint64_t, uint64_t)
STORES(8, uint8_t, uint32_t)
STORES(16, uint16_t, uint32_t)
STORES(32, uint32_t, uint32_t)
STORES(64, uint64_t, uint64_t)

#define ACCESSES(type, loads, stores)                                                              \
    [TYPE_##type] = {load_##loads, store_##stores, gather_##loads, scatter_##stores}

const Primitives PRIMITIVES = {
    .forms = {{OF_32(forms), COUNT_OF(OF_32(forms))},
              {OF_64(forms), COUNT_OF(OF_64(forms))},
              {casts, COUNT_OF(casts)}},
    .accesses = {ACCESSES(S8, s8, 8), ACCESSES(S16, s16, 16), ACCESSES(U8, 8, 8),
                 ACCESSES(U16, 16, 16), ACCESSES(S32, 32, 32), ACCESSES(U32, 32, 32),
                 ACCESSES(F32, 32, 32), ACCESSES(S64, 64, 64), ACCESSES(U64, 64, 64),
                 ACCESSES(F64, 64, 64)},
    .fill = OF_64(block_fill),
    .splat = {OF_32(block_splat), OF_64(block_splat)},
    .wrap = {OF_32(block_wrap_unsigned), OF_32(block_wrap_signed)},
    .ramp = ramp,
    .affine = affine,
    .clamp = clamp,
};
