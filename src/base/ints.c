#include "base/ints.h"

#include <stdlib.h>

bool ints_equal(Ints a, Ints b)
{
    return a.count == b.count && (a.count == 0 || memcmp(a.at, b.at, a.count * sizeof *a.at) == 0);
}

int64_t ints_find(Ints list, int64_t value)
{
    for (int64_t i = 0; i < list.count; i++)
        if (list.at[i] == value)
            return i;
    return -1;
}

bool ints_contain(Ints list, int64_t value)
{
    return ints_find(list, value) >= 0;
}

bool ints_are_sorted(Ints list)
{
    for (int64_t i = 1; i < list.count; i++)
        if (list.at[i] < list.at[i - 1])
            return false;
    return true;
}

bool ints_are_iota(Ints list)
{
    for (int64_t i = 0; i < list.count; i++)
        if (list.at[i] != i)
            return false;
    return true;
}

bool ints_are_axes(Ints list, int64_t rank)
{
    uint64_t seen = 0;
    FOR_EACH(axis, list) {
        if (*axis < 0 || *axis >= min64(rank, 64) || seen >> *axis & 1)
            return false;
        seen |= (uint64_t)1 << *axis;
    }
    return true;
}

bool ints_is_permutation(Ints list, int64_t rank)
{
    return list.count == rank && ints_are_axes(list, rank);
}

int64_t ints_product(Ints list)
{
    int64_t product = !ints_contain(list, 0);
    FOR_EACH(size, list)
        if (*size < 0 || !checked_multiply(product, *size, &product))
            return -1;
    return product;
}

Ints ints_copy(Arena *arena, Ints list)
{
    return (Ints){COPY_ARRAY(arena, list.at, list.count), list.count};
}

Ints ints_range(Arena *arena, int64_t begin, int64_t end)
{
    int64_t count = max64(end - begin, 0), *at = NEW_ARRAY(arena, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        at[i] = begin + i;
    return (Ints){at, count};
}

Ints ints_repeat(Arena *arena, int64_t value, int64_t count)
{
    int64_t *at = NEW_ARRAY(arena, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        at[i] = value;
    return (Ints){at, count};
}

Ints ints_concat(Arena *arena, Ints a, Ints b)
{
    int64_t *at = NEW_ARRAY(arena, int64_t, a.count + b.count);
    for (int64_t i = 0; i < a.count + b.count; i++)
        at[i] = i < a.count ? a.at[i] : b.at[i - a.count];
    return (Ints){at, a.count + b.count};
}

static int compare_ints(const void *a, const void *b)
{
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

Ints ints_sorted(Arena *arena, Ints list)
{
    int64_t *at = COPY_ARRAY(arena, list.at, list.count);
    qsort(at, list.count, sizeof *at, compare_ints);
    return (Ints){at, list.count};
}

Ints ints_select(Arena *arena, Ints list, Ints positions)
{
    int64_t *at = NEW_ARRAY(arena, int64_t, positions.count);
    for (int64_t i = 0; i < positions.count; i++)
        at[i] = list.at[positions.at[i]];
    return (Ints){at, positions.count};
}

Ints ints_without(Arena *arena, Ints list, Ints positions)
{
    return ints_select(arena, list, ints_complement(arena, positions, list.count));
}

Ints ints_complement(Arena *arena, Ints axes, int64_t rank)
{
    int64_t *at = NEW_ARRAY(arena, int64_t, rank), count = 0;
    for (int64_t axis = 0; axis < rank; axis++)
        if (!ints_contain(axes, axis))
            at[count++] = axis;
    return (Ints){at, count};
}

Ints ints_inverse(Arena *arena, Ints permutation)
{
    int64_t *at = NEW_ARRAY(arena, int64_t, permutation.count);
    for (int64_t i = 0; i < permutation.count; i++)
        at[permutation.at[i]] = i;
    return (Ints){at, permutation.count};
}

void ints_print(Buf *out, Ints list)
{
    for (int64_t i = 0; i < list.count; i++) {
        if (i)
            buf_char(out, ',');
        buf_int(out, list.at[i]);
    }
}

const char *ints_text(Arena *arena, Ints list)
{
    enum { SHOWN = 64 };
    Buf text = {0};
    buf_char(&text, '{');
    ints_print(&text, (Ints){list.at, min64(list.count, SHOWN)});
    buf_text(&text, list.count > SHOWN ? ",...}" : "}");
    return buf_finish(&text, arena);
}
