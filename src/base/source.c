#include "base/source.h"

#include "base/vec.h"

LineStarts source_line_starts(Arena *arena, const Source *source)
{
    VEC(uint32_t) starts = {0};
    VEC_PUSH(arena, &starts, 0);
    for (int64_t i = 0; source->text && i < source->size; i++)
        if (source->text[i] == '\n')
            VEC_PUSH(arena, &starts, i + 1);
    return (LineStarts){starts.at, starts.count};
}

int64_t line_at(LineStarts starts, uint32_t offset)
{
    int64_t low = 0, high = starts.count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (starts.at[middle] <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t place_line(Place place)
{
    if (!place.source || !place.source->text)
        return 0;
    int64_t line = 1, end = min64(place.span.begin, place.source->size);
    for (int64_t i = 0; i < end; i++)
        line += place.source->text[i] == '\n';
    return line;
}

Borrowed source_borrow_after(Source *source, Span part)
{
    Borrowed borrowed = {.at = source->text + part.end};
    memcpy(borrowed.bytes, borrowed.at, sizeof borrowed.bytes);
    memset(borrowed.at, 0, sizeof borrowed.bytes);
    return borrowed;
}

void source_give_back(Borrowed borrowed)
{
    memcpy(borrowed.at, borrowed.bytes, sizeof borrowed.bytes);
}
