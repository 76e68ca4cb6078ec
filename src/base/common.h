/* Small definitions that every folder uses. Counts and sizes are signed throughout. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) ((int64_t)(sizeof(array) / sizeof((array)[0])))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define UNUSED __attribute__((unused))

/* A read-only view of `count` items that live elsewhere, usually in an arena. */
#define SLICE(Type)                                                                                \
    struct {                                                                                       \
        Type const *at;                                                                            \
        int64_t count;                                                                             \
    }

/* Points `item` at each element of a SLICE or VEC, which must not grow meanwhile. */
#define FOR_EACH(item, list)                                                                       \
    for (__typeof__(*(list).at) *item = (list).at,                                                 \
                                *item##_end = item ? item + (list).count : NULL;                   \
         item != item##_end; item++)

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Checked arithmetic: false on overflow. */
static inline bool checked_add(int64_t a, int64_t b, int64_t *sum)
{
    return !__builtin_add_overflow(a, b, sum);
}

static inline bool checked_multiply(int64_t a, int64_t b, int64_t *product)
{
    return !__builtin_mul_overflow(a, b, product);
}
