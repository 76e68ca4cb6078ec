#include "base/buf.h"

#include <stdio.h>
#include <stdlib.h>

void buf_grow(Buf *buf, int64_t more)
{
    buf->capacity = max64(2 * buf->capacity, buf->count + more + 64);
    buf->at = realloc(buf->at, buf->capacity);
    if (!buf->at)
        out_of_memory();
}

void buf_free(Buf *buf)
{
    free(buf->at);
    *buf = (Buf){0};
}

void buf_uint(Buf *buf, uint64_t value)
{
    if (value < 10) { /* As most axes are. */
        buf_char(buf, (char)('0' + value));
        return;
    }
    int digits = 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        digits++;
    char *out = buf_reserve(buf, digits);
    buf->count += digits;
    for (; digits-- > 0; value /= 10)
        out[digits] = (char)('0' + value % 10);
}

void buf_int(Buf *buf, int64_t value)
{
    if (value < 0)
        buf_char(buf, '-');
    buf_uint(buf, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void buf_repeat(Buf *buf, char c, int64_t count)
{
    if (count <= 0)
        return;
    memset(buf_reserve(buf, count), c, count);
    buf->count += count;
}

void buf_vprintf(Buf *buf, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    char *out = buf_reserve(buf, 0);
    int length = vsnprintf(out, buf->capacity - buf->count, format, args);
    if (buf->count + length >= buf->capacity)
        vsnprintf(buf_reserve(buf, length), (size_t)length + 1, format, again);
    va_end(again);
    buf->count += max64(length, 0);
}

void buf_printf(Buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buf_vprintf(buf, format, args);
    va_end(args);
}

Str buf_view(Buf *buf)
{
    *buf_reserve(buf, 0) = '\0';
    return (Str){buf->at, buf->count};
}

char *buf_finish(Buf *buf, Arena *arena)
{
    char *text = str_copy(arena, buf_view(buf));
    buf_free(buf);
    return text;
}
