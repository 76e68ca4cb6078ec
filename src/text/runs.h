/* Finding the end of a run of bytes, such as a name or a string, sixteen bytes at a time. */
#pragma once

#include "base/str.h"

typedef unsigned char Bytes __attribute__((vector_size(16)));
typedef char Marks __attribute__((vector_size(16))); /* What comparing Bytes gives. */

/* Marks the bytes that end a run. NUL is always among them. */
typedef Marks RunStops(Bytes bytes);

/* The position of the first mark, or 16. */
static inline int first_mark(Marks marks)
{
#ifdef __SSE2__
    return __builtin_ctz(__builtin_ia32_pmovmskb128(marks) | 1 << 16);
#else
    uint64_t low, high;
    memcpy(&low, &marks, sizeof low);
    memcpy(&high, (char *)&marks + sizeof low, sizeof high);
    return low ? __builtin_ctzll(low) / 8 : high ? 8 + __builtin_ctzll(high) / 8 : 16;
#endif
}

/* The first stop from `start` on, or else `limit`, from where nothing is read. */
__attribute__((always_inline)) static inline const char *run_end(const char *start,
                                                                 const char *limit, RunStops *stops)
{
    Bytes bytes;
    if (limit - start < (int)sizeof bytes) {
        Bytes padded = {0};
        memcpy(&padded, start, limit - start);
        return start + first_mark(stops(padded));
    }
    /* The last block may overlap the one before, which has no stop. */
    for (const char *at = start, *last = limit - sizeof bytes;; at += sizeof bytes) {
        at = at < last ? at : last;
        memcpy(&bytes, at, sizeof bytes);
        int length = first_mark(stops(bytes));
        if (length < (int)sizeof bytes || at == last)
            return at + length;
    }
}

/* No keyword starts with such a letter, nor any prefix of a log. */
static inline bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

/* All but those of is_name_char. */
static inline Marks name_stops(Bytes b)
{
    return (Marks) ~(((b | 0x20) - 'a' < 26) | (b - '0' < 10) | (b == '_') | (b == '.') |
                     (b == '-'));
}
