/* Quoted strings with C's escapes, and the braced texts that XLA leaves unquoted. */
#include "text/runs.h"
#include "text/syntax.h"

static const char escape_letters[] = "nrt\"'\\abfv?", escape_values[] = "\n\r\t\"'\\\a\b\f\v?";

/* The closing quote of the string that opens at `at`, or NULL. */
static const char *string_end(const char *at, const char *limit)
{
    while ((at = memchr(at + 1, '"', limit - at - 1))) {
        const char *before = at;
        while (before[-1] == '\\')
            before--;
        if ((at - before) % 2 == 0)
            break;
    }
    return at;
}

static int digit_value(char c)
{
    return is_digit(c) ? c - '0' : is_letter(c) && c != '_' ? (c | 0x20) - 'a' + 10 : 99;
}

/* Reads up to `most` digits; -1 if there are fewer than `least`. */
static int64_t read_code(const char **at, int base, int least, int most)
{
    int64_t code = 0, count = 0;
    for (; count < most && digit_value(**at) < base; count++)
        code = code * base + digit_value(*(*at)++);
    return count < least ? -1 : code;
}

static bool put_utf8(Buf *out, int64_t code)
{
    if (code < 0 || code > 0x10ffff)
        return false;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buf_char(out, (char)((more ? 0xff80 >> more : 0) | code >> 6 * more));
    while (more--)
        buf_char(out, (char)(0x80 | (code >> 6 * more & 0x3f)));
    return true;
}

/* Decodes what follows a backslash. */
static bool unescape(Buf *out, const char **at)
{
    char kind = **at;
    const char *letter = kind ? strchr(escape_letters, kind) : NULL;
    *at += !is_digit(kind);
    if (kind == 'u' || kind == 'U')
        return put_utf8(out, kind == 'u' ? read_code(at, 16, 4, 4) : read_code(at, 16, 8, 8));
    int64_t code = letter           ? escape_values[letter - escape_letters]
                   : kind == 'x'    ? read_code(at, 16, 1, 2)
                   : is_digit(kind) ? read_code(at, 8, 1, 3)
                                    : -1;
    buf_char(out, (char)code);
    return code >= 0 && code <= 0xff;
}

/* Text as it stands is not copied. A line break is the same however the file was saved. */
static Str decode(Cursor *c, Str text, bool has_escapes)
{
    if (!memchr(text.at, '\r', text.count) && !(has_escapes && memchr(text.at, '\\', text.count)))
        return text;
    Buf out = {0};
    for (const char *at = text.at; at < text.at + text.count;) {
        const char *start = at++;
        if (*start == '\\' && has_escapes) {
            if (!unescape(&out, &at))
                cursor_fail_at(c, cursor_span(c, start, at),
                               "unknown escape in a string; a backslash is written \\\\");
        } else if (*start != '\r' || *at != '\n') {
            buf_char(&out, *start);
        }
    }
    text.count = out.count;
    text.at = buf_finish(&out, cursor_arena(c));
    return text;
}

static Marks plain_string_stops(Bytes b)
{
    return (Marks)((b == '"') | (b == '\\') | (b < ' '));
}

Str string_read(Cursor *c)
{
    if (cursor_peek(c) != '"') {
        cursor_expected(c, "a string in double quotes");
        return STR("");
    }
    const char *start = c->at, *end = run_end(start + 1, c->end, plain_string_stops);
    if (*end == '"') {
        c->at = end + 1;
        return (Str){start + 1, end - start - 1};
    }
    end = string_end(start, c->end);
    /* A lost quote pairs with the next string's first one, which a word then follows. */
    if (!end || (is_letter(end[1]) && memchr(start, '\n', end - start))) {
        cursor_fail(c, start, "this string is never closed");
        return STR("");
    }
    c->at = end + 1;
    return decode(c, (Str){start + 1, end - start - 1}, true);
}

static Marks needs_escape(Bytes b)
{
    return (Marks)((b - ' ' > '~' - ' ') | (b == '"') | (b == '\'') | (b == '\\'));
}

/* The length of the start of `s` that needs no escape. */
static int64_t plain_length(Str s)
{
    return s.count ? run_end(s.at, s.at + s.count, needs_escape) - s.at : 0;
}

void string_print(Buf *out, Str s)
{
    enum { PRINTED_AS_LETTERS = 6 };
    buf_char(out, '"');
    for (int64_t plain; (plain = plain_length(s)) < s.count;) {
        unsigned char c = s.at[plain];
        const char *value = memchr(escape_values, c, PRINTED_AS_LETTERS);
        buf_bytes(out, s.at, plain);
        if (value)
            buf_bytes(out, (char[]){'\\', escape_letters[value - escape_values]}, 2);
        else
            buf_bytes(out, (char[]){'\\', '0' + (c >> 6), '0' + (c >> 3 & 7), '0' + (c & 7)}, 4);
        s = (Str){s.at + plain + 1, s.count - plain - 1};
    }
    buf_str(out, s);
    buf_char(out, '"');
}

/* Just past the brace that matches the one at `at`, or NULL. */
static const char *braced_end(const char *at, const char *limit)
{
    for (int64_t depth = 0; at < limit; at++) {
        if (*at == '"' && !(at = string_end(at, limit)))
            break;
        depth += (*at == '{') - (*at == '}');
        if (depth == 0)
            return at + 1;
    }
    return NULL;
}

Str config_read(Cursor *c)
{
    if (cursor_peek(c) != '{')
        return string_read(c);
    const char *start = c->at, *end = braced_end(start, c->end);
    if (!end) {
        cursor_fail(c, start, "this '{' is never closed");
        return STR("");
    }
    c->at = end;
    return decode(c, (Str){start, end - start}, false);
}

void config_print(Buf *out, Str s)
{
    if (s.count && s.at[0] == '{' && braced_end(s.at, s.at + s.count) == s.at + s.count &&
        !memchr(s.at, '\r', s.count) && !memchr(s.at, '\0', s.count))
        buf_str(out, s);
    else
        string_print(out, s);
}
