/* Runs of bytes, which need not end in a NUL and may hold one. */
#pragma once

#include "base/arena.h"

#include <string.h>

typedef SLICE(char) Str;

#define STR(literal) ((Str){"" literal, sizeof(literal) - 1})

/* The arguments for a "%.*s" in a message; a very long text is cut. */
#define STR_ARGS(s) (int)min64((s).count, 200), (s).at

static inline Str str_of(const char *text)
{
    return (Str){text, (int64_t)strlen(text)};
}

static inline bool str_equal(Str a, Str b)
{
    return a.count == b.count && (a.count == 0 || memcmp(a.at, b.at, a.count) == 0);
}

static inline bool str_is(Str s, const char *text)
{
    return str_equal(s, str_of(text));
}

bool str_starts_with(Str s, const char *prefix);
bool str_ends_with(Str s, const char *suffix);

/* Orders by unsigned bytes, as memcmp does. */
int str_compare(Str a, Str b);

/* A copy with a NUL at its end. */
char *str_copy(Arena *arena, Str s);
