/* Moving elements to, from and within the machine's vectors.
 *
 * This and the kernels' headers are templates, to include for each element type after vector.h,
 * with ELEMENT defined as f32, f64, u32 or u64. TYPED(name) makes a name for the instance. */

#ifndef TYPED
#include "runtime/pool.h"

#define TYPED_PASTE_(name, element) name##_##element
#define TYPED_PASTE(name, element) TYPED_PASTE_(name, element)
#define TYPED(name) TYPED_PASTE(name, ELEMENT)

#define LANES VECTOR_LANES
#define IS_FLOAT ((Element)0.5 != 0)
#define KERNEL_OUTLINE static __attribute__((noinline, unused))
#ifdef __clang__ /* Given a number, it would unroll before inlining has made the count known. */
#define FOR_UNROLLED(i, count) _Pragma("clang loop unroll(full)") for (int i = 0; i < (count); i++)
#else
#define FOR_UNROLLED(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)
#endif
#define EACH_OF_2(f, x, i) f(x, i), f(x, (i) + 1)
#define EACH_OF_4(f, x, i) EACH_OF_2(f, x, i), EACH_OF_2(f, x, (i) + 2)
#define EACH_OF_8(f, x, i) EACH_OF_4(f, x, i), EACH_OF_4(f, x, (i) + 4)
#define EACH_OF_16(f, x, i) EACH_OF_8(f, x, i), EACH_OF_8(f, x, (i) + 8)
#define EACH_LANE TYPED_PASTE(EACH_OF, LANES)
/* Lane i of the result is lane f(x, i) of a and b side by side. */
#ifdef __clang__
#define PICK_LANES(a, b, f, x) __builtin_shufflevector(a, b, EACH_LANE(f, x, 0))
#else
#define PICK_LANES(a, b, f, x) __builtin_shuffle(a, b, (VInt){EACH_LANE(f, x, 0)})
#endif

#define LANE_EVEN(x, i) (2 * (i) + (2 * (i) >= LANES))
#define LANE_UNZIP(x, i) (2 * (i) + (x))
#define LANE_ZIP(x, i) ((x) + (i) / 2 + (i) % 2 * LANES)
#define LANE_ACROSS(x, i) (((i) ^ (x)) % LANES)
#define LANE_LOW_BLOCKS(x, i) ((i) & (x) ? LANES + (i) - (x) : (i))
#define LANE_HIGH_BLOCKS(x, i) ((i) & (x) ? LANES + (i) : ((i) + (x)) % LANES)
#define SWAP_BLOCKS(rows, size)                                                                    \
    FOR_UNROLLED(pair, (size) < LANES ? LANES / 2 : 0) {                                           \
        Lanes *row = (rows) + pair + pair / (size) * (size), upper = row[0], lower = row[size];    \
        row[0] = PICK_LANES(upper, lower, LANE_LOW_BLOCKS, size);                                  \
        row[size] = PICK_LANES(upper, lower, LANE_HIGH_BLOCKS, size);                              \
    }
#define LOAD_MASKED BY_BITS(__builtin_ia32_loadups512_mask, __builtin_ia32_loadupd512_mask)
#define STORE_MASKED BY_BITS(__builtin_ia32_storeups512_mask, __builtin_ia32_storeupd512_mask)
/* A mask, of the type that x86's builtins take. */
#define FIRST_LANES(count)                                                                         \
    ((BY_BITS(int, long long) __attribute__((vector_size(VECTOR_BYTES))))(                         \
        (VInt){EACH_LANE(LANE_ACROSS, 0, 0)} < (VLaneInt)(count)))

/* Each instance has its own of these. */
#define Element TYPED(element)
#define Lanes TYPED(lanes)
#define lanes_splat TYPED(lanes_splat)
#define lanes_multiply_add TYPED(lanes_multiply_add)
#define lanes_gather TYPED(lanes_gather)
#define lanes_load TYPED(lanes_load)
#define lanes_store TYPED(lanes_store)
#define lanes_load_strided TYPED(lanes_load_strided)
#define lanes_scatter TYPED(lanes_scatter)
#define lanes_sum TYPED(lanes_sum)
#define lanes_transpose TYPED(lanes_transpose)

typedef float element_f32;
typedef double element_f64;
typedef uint32_t element_u32;
typedef uint64_t element_u64;
#endif

typedef Element Lanes __attribute__((vector_size(VECTOR_BYTES)));

VECTOR_INLINE Lanes lanes_splat(Element x)
{
    return x - (Lanes){0};
}

VECTOR_INLINE Lanes lanes_multiply_add(Lanes a, Lanes b, Lanes c)
{
    return IS_FLOAT ? (Lanes)VFMA((VFloat)a, (VFloat)b, (VFloat)c) : a * b + c;
}

KERNEL_OUTLINE Lanes lanes_gather(const Element *from, int64_t stride, int64_t count)
{
    Lanes x;
    FOR_UNROLLED(i, LANES)
        x[i] = i < count ? from[i * stride] : 0;
    return x;
}

/* The first `count` lanes, where 0 < count <= LANES, and then zeros. */
VECTOR_INLINE Lanes lanes_load(const Element *from, int64_t count)
{
    Lanes x = {0};
    if (__builtin_constant_p(count) && count == LANES) {
        memcpy(&x, from, sizeof x);
        return x;
    }
#if defined(VECTOR_AVX512)
    x = (Lanes)LOAD_MASKED((const VLane *)from, (VFloat)x, (1U << count) - 1);
#elif defined(VECTOR_X86)
    x = (Lanes)VECTOR_X86(maskload)((const VFloat *)from, FIRST_LANES(count));
#else
    if (count == LANES)
        memcpy(&x, from, sizeof x);
    else
        x = lanes_gather(from, 1, count);
#endif
    return x;
}

VECTOR_INLINE void lanes_store(Element *to, Lanes x, int64_t count)
{
    if (count == LANES) {
        memcpy(to, &x, sizeof x);
        return;
    }
#if defined(VECTOR_AVX512)
    STORE_MASKED((VLane *)to, (VFloat)x, (1U << count) - 1);
#elif defined(VECTOR_X86)
    VECTOR_X86(maskstore)((VFloat *)to, FIRST_LANES(count), (VFloat)x);
#else
    memcpy(to, &x, count * sizeof *to);
#endif
}

/* Like load, from every `stride`th element. With a stride of 0 all lanes are filled. */
VECTOR_INLINE Lanes lanes_load_strided(const Element *from, int64_t stride, int64_t count)
{
    Lanes x = {0};
    if (stride == 0)
        return lanes_splat(*from);
    if (stride == 1)
        return lanes_load(from, count);
    if (stride == 2 && count == LANES)
        return PICK_LANES(lanes_load(from, LANES), lanes_load(from + LANES - 1, LANES), LANE_EVEN,
                          0);
    if (stride == 2) {
        if (2 * count > LANES)
            x = lanes_load(from + LANES, 2 * count - 1 - LANES);
        return PICK_LANES(lanes_load(from, rt_min(2 * count - 1, LANES)), x, LANE_UNZIP, 0);
    }
    return lanes_gather(from, stride, count);
}

/* Stores, or adds, the first `lanes` lanes to every `stride`th element. */
KERNEL_OUTLINE void lanes_scatter(Element *out, int64_t stride, bool add, Lanes sum, int64_t lanes)
{
    if (stride == 1)
        lanes_store(out, add ? sum + lanes_load(out, lanes) : sum, lanes);
    else if (!add && lanes == LANES)
        FOR_UNROLLED(i, LANES)
            out[i * stride] = sum[i];
    else
        for (int64_t i = 0; i < lanes; i++)
            out[i * stride] = add ? out[i * stride] + sum[i] : sum[i];
}

VECTOR_INLINE Element lanes_sum(Lanes x)
{
#if LANES > 8
    x += PICK_LANES(x, x, LANE_ACROSS, 8);
#endif
#if LANES > 4
    x += PICK_LANES(x, x, LANE_ACROSS, 4);
#endif
#if LANES > 2
    x += PICK_LANES(x, x, LANE_ACROSS, 2);
#endif
    return x[0] + x[1];
}

/* Transposes a square by swapping the off-diagonal blocks of each size. */
VECTOR_INLINE void lanes_transpose(Lanes rows[LANES])
{
    SWAP_BLOCKS(rows, 1)
    SWAP_BLOCKS(rows, 2)
    SWAP_BLOCKS(rows, 4)
    SWAP_BLOCKS(rows, 8)
}
