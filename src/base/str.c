#include "base/str.h"

bool str_starts_with(Str s, const char *prefix)
{
    Str part = str_of(prefix);
    return s.count >= part.count && str_equal((Str){s.at, part.count}, part);
}

bool str_ends_with(Str s, const char *suffix)
{
    Str part = str_of(suffix);
    return s.count >= part.count && str_equal((Str){s.at + s.count - part.count, part.count}, part);
}

int str_compare(Str a, Str b)
{
    int order = a.count && b.count ? memcmp(a.at, b.at, min64(a.count, b.count)) : 0;
    return order ? order : (a.count > b.count) - (a.count < b.count);
}

char *str_copy(Arena *arena, Str s)
{
    char *copy = arena_alloc(arena, s.count + 1, 1);
    return s.count ? memcpy(copy, s.at, s.count) : copy;
}
