/* The string builder. `Buf buf = {0}` is empty; buf_free releases it. */
#pragma once

#include "base/str.h"

#include <stdarg.h>

typedef struct {
    char *at;
    int64_t count, capacity;
} Buf;

void buf_grow(Buf *buf, int64_t more);
void buf_free(Buf *buf);

/* Makes room for `more` bytes and a NUL, and returns where they go. The caller adds to `count`. */
static inline char *buf_reserve(Buf *buf, int64_t more)
{
    if (buf->count + more >= buf->capacity)
        buf_grow(buf, more);
    return buf->at + buf->count;
}

static inline void buf_bytes(Buf *buf, const void *bytes, int64_t count)
{
    if (count)
        memcpy(buf_reserve(buf, count), bytes, count);
    buf->count += count;
}

static inline void buf_char(Buf *buf, char c)
{
    *buf_reserve(buf, 1) = c;
    buf->count++;
}

static inline void buf_str(Buf *buf, Str s)
{
    buf_bytes(buf, s.at, s.count);
}

static inline void buf_text(Buf *buf, const char *text)
{
    buf_str(buf, str_of(text));
}

void buf_int(Buf *buf, int64_t value);
void buf_uint(Buf *buf, uint64_t value);
void buf_repeat(Buf *buf, char c, int64_t count);
void buf_printf(Buf *buf, const char *format, ...) PRINTF_LIKE(2);
void buf_vprintf(Buf *buf, const char *format, va_list args) __attribute__((format(printf, 2, 0)));

/* The contents, followed by a NUL, until the next change. */
Str buf_view(Buf *buf);

/* Moves the contents to the arena, with a NUL, and frees the builder. */
char *buf_finish(Buf *buf, Arena *arena);
