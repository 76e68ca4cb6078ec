#include "base/diag.h"

enum { CONTEXT = 80 /* Bytes quoted on each side of the caret. */, LONGEST_MESSAGE = 600 };

static bool is_continuation(char c)
{
    return (c & 0xc0) == 0x80;
}

static bool ends_line(char c)
{
    return c == '\n' || c == '\r';
}

/* Control characters from the input must not reach a terminal. */
static char printable(char c)
{
    if (c == '\t')
        return ' ';
    return (unsigned char)c < ' ' || c == 0x7f ? '?' : c;
}

static void quote(Arena *arena, Diag *diag, Place place)
{
    const char *text = place.source->text;
    int64_t size = place.source->size, at = min64(place.span.begin, size), start = at, end = at;
    while (start > 0 && text[start - 1] != '\n')
        start--;
    int64_t from = max64(start, at - CONTEXT);
    while (from < at && is_continuation(text[from]))
        from++;
    while (end < size && !ends_line(text[end]) &&
           end - at < CONTEXT + 3 * is_continuation(text[end]))
        end++;

    Buf excerpt = {0}, caret = {0};
    buf_text(&excerpt, from > start ? "..." : "");
    buf_repeat(&caret, ' ', excerpt.count);
    for (int64_t i = from; i < end; i++) {
        buf_char(&excerpt, printable(text[i]));
        if (i < max64(at + 1, place.span.end) && !is_continuation(text[i]))
            buf_char(&caret, i < at ? ' ' : i == at ? '^' : '~');
    }
    buf_text(&caret, end == at ? "^" : "");
    buf_text(&excerpt, end < size && !ends_line(text[end]) ? "..." : "");
    diag->line = place_line(place);
    diag->column = at - start + 1;
    diag->excerpt = buf_finish(&excerpt, arena);
    diag->caret = buf_finish(&caret, arena);
}

/* Counts a diagnostic, and says whether to keep it. */
static bool admit(Diags *diags, Severity severity)
{
    if (severity != SEVERITY_NOTE)
        diags->dropping =
            ++*(severity == SEVERITY_ERROR ? &diags->errors : &diags->warnings) > DIAG_LIMIT;
    return !diags->dropping;
}

void diag_add(Diags *diags, Severity severity, Place place, const char *format, va_list args)
{
    if (!admit(diags, severity))
        return;
    Buf message = {0};
    buf_vprintf(&message, format, args);
    if (message.count > LONGEST_MESSAGE) {
        message.count = LONGEST_MESSAGE;
        buf_text(&message, "...");
    }
    for (int64_t i = 0; i < message.count; i++)
        message.at[i] = message.at[i] == '\n' ? '\n' : printable(message.at[i]);
    Diag diag = {.severity = severity, .message = buf_finish(&message, &diags->arena)};
    if (place.source)
        diag.path = str_copy(&diags->arena, str_of(place.source->path));
    if (place.source && place.source->text)
        quote(&diags->arena, &diag, place);
    VEC_PUSH(&diags->arena, &diags->list, diag);
}

bool diag_error(Diags *diags, Place place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    diag_add(diags, SEVERITY_ERROR, place, format, args);
    va_end(args);
    return false;
}

void diag_warning(Diags *diags, Place place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    diag_add(diags, SEVERITY_WARNING, place, format, args);
    va_end(args);
}

void diag_note(Diags *diags, Place place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    diag_add(diags, SEVERITY_NOTE, place, format, args);
    va_end(args);
}

void diags_merge(Diags *diags, const Diags *from)
{
    FOR_EACH(original, from->list) {
        if (!admit(diags, original->severity))
            continue;
        Diag diag = *original;
        const char **texts[] = {&diag.path, &diag.message, &diag.excerpt, &diag.caret};
        for (int i = 0; i < COUNT_OF(texts); i++)
            *texts[i] = *texts[i] ? str_copy(&diags->arena, str_of(*texts[i])) : NULL;
        VEC_PUSH(&diags->arena, &diags->list, diag);
    }
    diags->errors += max64(from->errors - DIAG_LIMIT, 0);
    diags->warnings += max64(from->warnings - DIAG_LIMIT, 0);
}

static void print_diag(Buf *out, const Diag *diag, const char *program, bool colour)
{
    static const struct {
        const char *word, *paint;
    } severities[] = {{"error", "\033[1;31m"}, {"warning", "\033[1;35m"}, {"note", "\033[1;36m"}};
    const char *paint = colour ? severities[diag->severity].paint : "";
    const char *plain = colour ? "\033[0m" : "";
    buf_text(out, diag->path ? diag->path : program);
    if (diag->line)
        buf_printf(out, ":%lld:%lld", (long long)diag->line, (long long)diag->column);
    buf_printf(out, ": %s%s:%s %s\n", paint, severities[diag->severity].word, plain, diag->message);
    if (diag->excerpt)
        buf_printf(out, "%s\n%s%s%s\n", diag->excerpt, paint, diag->caret, plain);
}

void diags_print(Buf *out, const Diags *diags, const char *program, bool colour)
{
    FOR_EACH(diag, diags->list)
        print_diag(out, diag, program, colour);
    int64_t hidden = max64(diags->errors - DIAG_LIMIT, 0) + max64(diags->warnings - DIAG_LIMIT, 0);
    if (hidden)
        buf_printf(out, "%s: note: %lld more not shown\n", program, (long long)hidden);
}

void diags_free(Diags *diags)
{
    arena_free(&diags->arena);
    *diags = (Diags){0};
}
