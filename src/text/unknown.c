/* Attributes that this version does not know, kept as the text that they were written in. */
#include "text/syntax.h"

/* A value runs up to a comma, a blank or a closing bracket that is outside its own brackets and
 * strings. Braces may follow a blank, as in `f32[2] {1, 2}`. */
static Str read_value(Cursor *c)
{
    const char *start = cursor_mark(c);
    int64_t depth = 0;
    for (char next; !c->failed && (next = *c->at);) {
        bool is_comment = next == '/' && (c->at[1] == '/' || c->at[1] == '*');
        if (next == ' ' && c->at[1] == '{') {
            c->at++;
        } else if (depth == 0 && (is_comment || strchr(",)]} \t\r\n", next))) {
            break;
        } else if (next == '"') {
            string_read(c);
        } else {
            depth += !!strchr("([{", next) - !!strchr(")]}", next);
            c->at++;
        }
    }
    if (depth)
        cursor_fail_at(c, cursor_span(c, start, start + 1), "this value is never closed");
    else if (c->at == start)
        cursor_expected(c, "a value");
    return (Str){start, c->at - start};
}

static void append(Cursor *c, Verbatim *kept, Str text)
{
    FOR_EACH(byte, text)
        if (*byte != '\r') /* A line break is the same however the file was saved. */
            VEC_PUSH(cursor_arena(c), kept, *byte);
}

void unknown_keep(Cursor *c, Verbatim *kept, Str name, const char *separator)
{
    void **warned = map_str_slot(&c->warned, name);
    if (!*warned)
        cursor_warn(c, cursor_span(c, name.at, name.at + name.count),
                    "'%.*s' is unknown; it is kept as text, and has no effect", STR_ARGS(name));
    *warned = c;
    append(c, kept, str_of(kept->count ? separator : ""));
    append(c, kept, name);
    append(c, kept, STR("="));
    append(c, kept, read_value(c));
}

bool unknown_advise(Cursor *c, const Suggestion *near)
{
    if (!*suggest_text(near))
        diag_note(c->diags, NOWHERE,
                  "if it is from a newer XLA, --allow-unknown-attributes keeps it as text");
    return false;
}

static AttrValue read_verbatim(Cursor *c, UNUSED const AttrInfo *info)
{
    Str rest = {c->at, c->end - c->at};
    c->at = c->end;
    return (AttrValue){.text = rest};
}

static void print_verbatim(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    buf_str(out, v.text);
}

const Syntax syntax_verbatim = {read_verbatim, print_verbatim};
