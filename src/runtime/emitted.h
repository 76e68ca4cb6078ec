/* What all emitted C starts with, after runtime.h and run.h. Like the other headers that it
 * carries, it includes nothing, and a function that goes unused is left out. */
#pragma once

/* The workspace holds different types at different times. */
#define SCALAR_TYPE(type, name) typedef type __attribute__((may_alias)) name
SCALAR_TYPE(__INT8_TYPE__, s8);
SCALAR_TYPE(__INT16_TYPE__, s16);
SCALAR_TYPE(__INT32_TYPE__, s32);
SCALAR_TYPE(__INT64_TYPE__, s64);
SCALAR_TYPE(__UINT8_TYPE__, u8);
SCALAR_TYPE(__UINT16_TYPE__, u16);
SCALAR_TYPE(__UINT32_TYPE__, u32);
SCALAR_TYPE(__UINT64_TYPE__, u64);
SCALAR_TYPE(float, f32);
SCALAR_TYPE(double, f64);
SCALAR_TYPE(_Complex float, c64);
SCALAR_TYPE(_Complex double, c128);

#define UNUSED __attribute__((unused))
#define HIDDEN __attribute__((visibility("hidden"), noinline))
#define OUTLINE static __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))
/* Makes gcc alternate the instructions of independent chains. Before version 12 the attribute would
 * also drop options of the command line. */
#if __GNUC__ >= 12 && !defined(__clang__)
#define WOVEN __attribute__((optimize("schedule-insns", "sched-pressure", "no-tree-ter")))
#else
#define WOVEN
#endif
#define TASK(name) void name(UNUSED Runtime *rt, UNUSED void *env, UNUSED s64 begin, UNUSED s64 end)
#define EPILOGUE(name)                                                                             \
    void name(UNUSED void *env, UNUSED s64 row_begin, UNUSED s64 row_end, UNUSED s64 column_begin, \
              UNUSED s64 column_end)
#define COMPARATOR(name) void name(UNUSED const void *context, UNUSED void *env)

/* Of indices, which are not negative. */
#define DIV(x, y) ((s64)((u64)(x) / (y)))
#define MOD(x, y) ((s64)((u64)(x) % (y)))

#define SPLAT(Vector, x) ((Vector)((x) - (Vector){0})) /* Subtracting keeps -0. */
#ifdef __clang__
#define SHUFFLE(Mask, x, y, ...) __builtin_shufflevector(x, y, __VA_ARGS__)
#else
#define SHUFFLE(Mask, x, y, ...) __builtin_shuffle(x, y, (Mask){__VA_ARGS__})
#endif

/* Selects among narrow integers, for which there is no vector of floats. */
#define BLEND(mask, yes, no) (((__typeof__(yes))(mask) & (yes)) | (~(__typeof__(yes))(mask) & (no)))

/* For vectors of that many bytes: one from narrower integers, a store the other way, and the lesser
 * or greater of integers. Compilers take several instructions for the `portable` form, where x86
 * has one, whose name ends in `how`. */
#define X86_WIDEN(registers, Vector, how, x)                                                       \
    ({                                                                                             \
        Vector wide_;                                                                              \
        __asm__("vpmov" how " %1, %0" : "=" registers(wide_) : "m"(x));                            \
        wide_;                                                                                     \
    })
#define X86_EXTREMUM(registers, how, x, y)                                                         \
    ({                                                                                             \
        __typeof__((x) + (y)) best_;                                                               \
        __asm__("vp" how " %2, %1, %0" : "=" registers(best_) : registers(x), registers(y));       \
        best_;                                                                                     \
    })
#ifdef __AVX512BW__
#define WIDEN_64(Vector, how, x, portable) X86_WIDEN("v", Vector, how, x)
#define NARROW_64(how, to, x, portable) __asm__("vpmov" how " %1, %0" : "=m"(to) : "v"(x))
#define EXTREMUM_64(how, x, y, portable) X86_EXTREMUM("v", how, x, y)
#else
#define WIDEN_64(Vector, how, x, portable) portable
#define NARROW_64(how, to, x, portable) to = portable
#define EXTREMUM_64(how, x, y, portable) portable
#endif
#ifdef __AVX2__
#define WIDEN_32(Vector, how, x, portable) X86_WIDEN("x", Vector, how, x)
#define EXTREMUM_32(how, x, y, portable) X86_EXTREMUM("x", how, x, y)
#else
#define WIDEN_32(Vector, how, x, portable) portable
#define EXTREMUM_32(how, x, y, portable) portable
#endif

#define LOCAL(name, from, bytes)                                                                   \
    _Alignas(16) char name[bytes];                                                                 \
    __builtin_memcpy(name, from, bytes)

/* The names by which a computation reaches its arrays. */
#define OPEN(run)                                                                                  \
    UNUSED Runtime *rt = (run)->rt;                                                                \
    UNUSED void *const *in = (void *const *)(run)->inputs, *const *out = (run)->outputs;           \
    UNUSED void *const *constants = (void *const *)(run)->constants;                               \
    UNUSED const volatile int *stopped = (run)->stopped;                                           \
    UNUSED char *ws = (run)->workspace

static inline s64 clamp(s64 x, s64 low, s64 high)
{
    x = x < low ? low : x;
    return x > high ? high : x;
}

/* The same for an index that is seldom out of range. Nothing need wait for a predicted branch. */
static inline s64 confine(s64 x, s64 low, s64 high)
{
    if (__builtin_expect((u64)x - (u64)low > (u64)high - (u64)low, 0))
        return x < low ? low : high;
    return x;
}
