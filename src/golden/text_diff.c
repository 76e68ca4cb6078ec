#include "golden/text_diff.h"

#include "base/vec.h"

enum { CONTEXT = 2, MOST_EDITS = 1000, MOST_LINES = 60, LONGEST_LINE = 400 };

typedef struct {
    Str text; /* With its newline. */
    bool edited;
} Line;

typedef VEC(Line) Lines;

static Lines split_lines(Arena *arena, Str text)
{
    Lines lines = {0};
    for (int64_t at = 0, length; at < text.count; at += length) {
        const char *newline = memchr(text.at + at, '\n', text.count - at);
        length = newline ? newline + 1 - (text.at + at) : text.count - at;
        VEC_PUSH(arena, &lines, {{text.at + at, length}, false});
    }
    return lines;
}

/* Whether the best path to diagonal k after `edits` edits ends by inserting a line. */
static bool inserts(const int64_t *before, int64_t edits, int64_t k)
{
    return k == -edits || (k != edits && before[k - 1] < before[k + 1]);
}

static void mark_path(int64_t **reach, int64_t edits, int64_t k, Lines old, Lines new)
{
    for (; edits > 0; edits--) {
        const int64_t *before = reach[edits - 1];
        bool inserted = inserts(before, edits, k);
        k += inserted ? 1 : -1;
        if (inserted && before[k] - k < new.count)
            new.at[before[k] - k].edited = true;
        else if (!inserted && before[k] < old.count)
            old.at[before[k]].edited = true;
    }
}

/* Myers's algorithm: reach[d][k] is how far into `old` d edits get on the diagonal x - y = k. Past
 * MOST_EDITS it settles for the path that got furthest, since only the start will be shown. */
static void mark_edits(Arena *arena, Lines old, Lines new)
{
    int64_t **reach = NEW_ARRAY(arena, int64_t *, MOST_EDITS + 1), best = 0, furthest = -1;
    for (int64_t d = 0; d <= MOST_EDITS; d++) {
        const int64_t *before = d ? reach[d - 1] : NULL;
        reach[d] = NEW_ARRAY(arena, int64_t, 2 * d + 1) + d;
        for (int64_t k = -d; k <= d; k += 2) {
            int64_t x = !before ? 0 : inserts(before, d, k) ? before[k + 1] : before[k - 1] + 1;
            while (x < old.count &&
                   x - k < new.count &&str_equal(old.at[x].text, new.at[x - k].text))
                x++;
            reach[d][k] = x;
            if (x >= old.count && x - k >= new.count) {
                mark_path(reach, d, k, old, new);
                return;
            }
            int64_t progress = min64(x, old.count) + min64(x - k, new.count);
            if (d == MOST_EDITS && progress > furthest) {
                furthest = progress;
                best = k;
            }
        }
    }
    mark_path(reach, MOST_EDITS, best, old, new);
}

typedef struct {
    char sign;
    Str text;
    int64_t old_line, new_line;
} Row;

typedef VEC(Row) Rows;

static Rows merge(Arena *arena, Lines old, Lines new)
{
    Rows rows = {0};
    for (int64_t x = 0, y = 0; x < old.count || y < new.count;) {
        char sign = y == new.count || (x < old.count && old.at[x].edited) ? '-'
                    : x == old.count || new.at[y].edited                  ? '+'
                                                                          : ' ';
        VEC_PUSH(arena, &rows, {sign, sign == '+' ? new.at[y].text : old.at[x].text, x + 1, y + 1});
        x += sign != '+';
        y += sign != '-';
    }
    return rows;
}

static bool is_shown(Rows rows, int64_t at)
{
    for (int64_t i = max64(at - CONTEXT, 0); at >= 0 && i < min64(at + CONTEXT + 1, rows.count);
         i++)
        if (rows.at[i].sign != ' ')
            return true;
    return false;
}

static void print_row(Buf *out, const Row *row)
{
    bool ended = str_ends_with(row->text, "\n");
    int64_t length = row->text.count - ended;
    buf_char(out, row->sign);
    buf_bytes(out, row->text.at, min64(length, LONGEST_LINE));
    buf_text(out, length > LONGEST_LINE ? "...\n" : "\n");
    buf_text(out, ended ? "" : "\\ No newline at end of file\n");
}

void text_diff(Buf *out, Str old, Str new)
{
    Arena arena = {0};
    Lines old_lines = split_lines(&arena, old), new_lines = split_lines(&arena, new);
    mark_edits(&arena, old_lines, new_lines);
    Rows rows = merge(&arena, old_lines, new_lines);
    for (int64_t i = 0, shown = 0; i < rows.count; i++) {
        if (!is_shown(rows, i))
            continue;
        if (shown++ == MOST_LINES) {
            buf_text(out, "(and more)\n");
            break;
        }
        if (!is_shown(rows, i - 1))
            buf_printf(out, "@@ -%lld +%lld @@\n", (long long)rows.at[i].old_line,
                       (long long)rows.at[i].new_line);
        print_row(out, &rows.at[i]);
    }
    arena_free(&arena);
}
