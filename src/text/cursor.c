#include "text/cursor.h"

#include "base/suggest.h"
#include "text/decimal.h"
#include "text/runs.h"

#include <strings.h>

void cursor_open(Cursor *c, Module *m, const Source *source, const char *at, Diags *diags)
{
    *c = (Cursor){.at = at,
                  .end = source->text + source->size,
                  .source = source,
                  .module = m,
                  .diags = diags};
    c->shapes.arena = c->warned.arena = &c->scratch;
}

void cursor_close(Cursor *c)
{
    arena_free(&c->scratch);
}

Span cursor_span(const Cursor *c, const char *from, const char *to)
{
    return (Span){from - c->source->text, to - c->source->text};
}

static void fail(Cursor *c, Span span, const char *format, va_list args)
{
    if (!c->failed)
        diag_add(c->diags, SEVERITY_ERROR, (Place){c->source, span}, format, args);
    c->failed = true;
}

bool cursor_fail(Cursor *c, const char *from, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fail(c, cursor_span(c, from, c->at), format, args);
    va_end(args);
    return false;
}

bool cursor_fail_at(Cursor *c, Span span, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fail(c, span, format, args);
    va_end(args);
    return false;
}

void cursor_warn(Cursor *c, Span span, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!c->failed)
        diag_add(c->diags, SEVERITY_WARNING, (Place){c->source, span}, format, args);
    va_end(args);
}

bool cursor_expected(Cursor *c, const char *what)
{
    if (!cursor_peek(c))
        return cursor_fail(c, c->at, "expected %s, but the text ends", what);
    const char *end = c->at + 1;
    while (is_name_char(*c->at) ? is_name_char(*end) : (*end & 0xc0) == 0x80)
        end++;
    Str found = {c->at, end - c->at};
    return cursor_fail_at(c, cursor_span(c, c->at, end), "expected %s, found '%.*s'", what,
                          STR_ARGS(found));
}

static const char *skip_comment(Cursor *c, const char *at)
{
    if (at[1] == '/') {
        while (at < c->end && *at != '\n' && *at != '\r')
            at++;
        return at;
    }
    const char *end = memmem(at + 2, c->end - at - 2, "*/", 2);
    if (!end)
        cursor_fail_at(c, cursor_span(c, at, at + 2), "this comment is never closed");
    return end ? end + 2 : c->end;
}

void cursor_skip_blanks(Cursor *c)
{
    const char *at = c->at;
    for (;;) {
        while (*at == ' ' || (*at >= '\t' && *at <= '\r'))
            at++;
        if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
            break;
        at = skip_comment(c, at);
    }
    c->at = at;
}

bool cursor_eat_text(Cursor *c, const char *text)
{
    size_t length = strlen(text);
    if (cursor_peek(c) != text[0] || strncmp(c->at, text, length) != 0)
        return false;
    if (is_letter(text[length - 1]) && (is_letter(c->at[length]) || is_digit(c->at[length])))
        return false;
    c->at += length;
    return true;
}

bool cursor_expect(Cursor *c, char wanted)
{
    return cursor_eat(c, wanted) || cursor_expected(c, (char[]){'\'', wanted, '\'', '\0'});
}

bool cursor_expect_text(Cursor *c, const char *text)
{
    return cursor_eat_text(c, text) || cursor_expected(c, arena_printf(&c->scratch, "'%s'", text));
}

static Str take_name(Cursor *c, bool is_there, const char *what)
{
    if (!is_there) {
        cursor_expected(c, what);
        return STR("");
    }
    const char *start = c->at;
    c->at = run_end(start, c->end, name_stops);
    return (Str){start, c->at - start};
}

Str cursor_word(Cursor *c, const char *what)
{
    return take_name(c, is_letter(cursor_peek(c)), what);
}

Str cursor_name(Cursor *c, const char *what)
{
    return cursor_eat(c, '%') ? take_name(c, is_name_char(*c->at), what) : cursor_word(c, what);
}

int64_t cursor_int(Cursor *c)
{
    const char *start = cursor_mark(c), *digits = start + (*start == '-');
    if (c->failed || !is_digit(*digits))
        return cursor_expected(c, "an integer");
    uint64_t magnitude;
    c->at = digits;
    if (!decimal_read_digits(&c->at, &magnitude) ||
        magnitude > (uint64_t)INT64_MAX + (digits > start))
        return cursor_fail(c, start, "this integer is too large for 64 bits");
    return (int64_t)(digits > start ? -magnitude : magnitude);
}

double cursor_real(Cursor *c)
{
    double value = 0;
    if (!cursor_peek(c) || !decimal_read(&c->at, &value))
        cursor_expected(c, "a number");
    return value;
}

int64_t cursor_choice(Cursor *c, const char *const *names)
{
    const char *start = cursor_mark(c);
    while (is_name_char(*c->at))
        c->at++;
    Str word = {start, c->at - start};
    for (int i = 0; names[i] && word.count; i++)
        if (strncasecmp(start, names[i], word.count) == 0 && !names[i][word.count])
            return i;

    Suggestion near = {.word = word};
    Buf list = {0};
    for (int i = 0; names[i]; i++) {
        suggest_consider(&near, names[i]);
        buf_printf(&list, "%s%s", !list.count ? "" : names[i + 1] ? ", " : " or ", names[i]);
    }
    const char *choices = buf_finish(&list, &c->scratch);
    if (!word.count)
        return cursor_expected(c, choices);
    return cursor_fail(c, start, "expected %s, found '%.*s'%s", choices, STR_ARGS(word),
                       suggest_text(&near));
}

bool cursor_bool(Cursor *c)
{
    static const char *const names[] = {"false", "true", NULL};
    return cursor_choice(c, names);
}

bool cursor_list_begin(Cursor *c, char open, char close)
{
    return cursor_expect(c, open) && !cursor_eat(c, close);
}

bool cursor_list_next(Cursor *c, char close)
{
    if (cursor_eat(c, ','))
        return !cursor_eat(c, close);
    if (!cursor_eat(c, close))
        cursor_expected(c, arena_printf(&c->scratch, "',' or '%c'", close));
    return false;
}

Ints cursor_ints(Cursor *c, char open, char close)
{
    c->ints.count = 0;
    FOR_EACH_ITEM(c, open, close)
        VEC_PUSH(&c->scratch, &c->ints, cursor_int(c));
    return ints_copy(cursor_arena(c), ints_of(c->ints));
}

bool cursor_enter(Cursor *c)
{
    if (++c->depth > MAX_NESTING)
        cursor_fail(c, cursor_mark(c), "nesting is deeper than the limit of %d", MAX_NESTING);
    return !c->failed;
}

void cursor_leave(Cursor *c)
{
    c->depth--;
}
