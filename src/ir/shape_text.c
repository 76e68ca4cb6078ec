/* How shapes are spelled. */
#include "ir/shape.h"

static void spell_number(Buf *out, const char *letter, int64_t value)
{
    if (value)
        buf_printf(out, "%s(%lld)", letter, (long long)value);
}

static void spell_tile(Buf *out, Ints tile)
{
    for (int64_t i = 0; i < tile.count; i++) {
        buf_text(out, i ? "," : "");
        if (tile.at[i] == TILE_COMBINE)
            buf_char(out, '*');
        else
            buf_int(out, tile.at[i]);
    }
}

static void spell_details(Buf *out, const LayoutDetails *d)
{
    buf_text(out, d->tiles.count ? ":T" : ":");
    FOR_EACH(tile, d->tiles) {
        buf_char(out, '(');
        spell_tile(out, *tile);
        buf_char(out, ')');
    }
    spell_number(out, "L", d->tail_padding);
    if (d->index_type != TYPE_PRED)
        buf_printf(out, "#(%s)", type_name(d->index_type));
    if (d->pointer_type != TYPE_PRED)
        buf_printf(out, "*(%s)", type_name(d->pointer_type));
    spell_number(out, "E", d->element_bits);
    spell_number(out, "S", d->memory_space);
    buf_text(out, d->splits.count ? "SC" : "");
    FOR_EACH(split, d->splits) {
        buf_printf(out, "(%lld:", (long long)split->at[0]);
        ints_print(out, (Ints){split->at + 1, split->count - 1});
        buf_char(out, ')');
    }
    if (d->physical) {
        buf_text(out, "P(");
        shape_print(out, d->physical, true);
        buf_char(out, ')');
    }
    spell_number(out, "M", d->metadata_prefix_bytes);
    out->count -= out->at[out->count - 1] == ':'; /* All were absent. */
}

static void spell_layout(Buf *out, Layout layout)
{
    int64_t start = out->count;
    buf_char(out, '{');
    ints_print(out, layout.minor_to_major);
    if (layout.details)
        spell_details(out, layout.details);
    buf_char(out, '}');
    if (out->count == start + 2) /* A scalar shows no empty layout. */
        out->count = start;
}

static void print_buffer(Buf *out, const Shape *buffer, bool with_layout)
{
    buf_text(out, "b(");
    shape_print(out, buffer->elements.at[0], with_layout);
    buf_char(out, ')');
}

void shape_spell(Buf *out, const Shape *leaf)
{
    if (leaf->type == TYPE_BUFFER) {
        print_buffer(out, leaf, true);
        return;
    }
    buf_text(out, type_name(leaf->type));
    buf_char(out, '[');
    for (int i = 0; i < leaf->rank; i++) {
        if (i)
            buf_char(out, ',');
        if (leaf->dims.at[i] == DIM_UNBOUNDED) {
            buf_char(out, '?');
            continue;
        }
        if (shape_is_dynamic_dim(leaf, i))
            buf_text(out, "<=");
        buf_int(out, leaf->dims.at[i]);
    }
    buf_char(out, ']');
    spell_layout(out, leaf->layout);
}

void print_list_separator(Buf *out, int64_t i)
{
    if (i == 0)
        return;
    buf_text(out, ", ");
    if (i % 5 == 0) {
        buf_text(out, "/*index=");
        buf_int(out, i);
        buf_text(out, "*/");
    }
}

/* Stops soon after the text reaches `limit` bytes. */
static void print_within(Buf *out, const Shape *s, bool with_layout, int64_t limit)
{
    if (shape_is_tuple(s)) {
        buf_char(out, '(');
        for (int64_t i = 0; i < s->elements.count && out->count < limit; i++) {
            print_list_separator(out, i);
            print_within(out, s->elements.at[i], with_layout, limit);
        }
        buf_text(out, out->count < limit ? ")" : "...)");
    } else if (with_layout) {
        buf_str(out, s->text);
    } else if (s->type == TYPE_BUFFER) {
        print_buffer(out, s, false);
    } else {
        buf_bytes(out, s->text.at, strchr(s->text.at, ']') + 1 - s->text.at);
    }
}

void shape_print(Buf *out, const Shape *s, bool with_layout)
{
    print_within(out, s, with_layout, INT64_MAX);
}

static const char *short_text(Arena *arena, const Shape *s, bool with_layout)
{
    enum { LONGEST = 160 };
    Buf text = {0};
    print_within(&text, s, with_layout, LONGEST);
    return buf_finish(&text, arena);
}

const char *shape_text(Arena *arena, const Shape *s)
{
    return short_text(arena, s, false);
}

const char *shape_text_with_layout(Arena *arena, const Shape *s)
{
    return short_text(arena, s, true);
}
