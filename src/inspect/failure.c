#include "inspect/failure.h"

#include <ctype.h>

static bool next_line(Str *rest, Str *line)
{
    const char *end = rest->count ? memchr(rest->at, '\n', rest->count) : NULL;
    *line = (Str){rest->at, end ? end - rest->at : rest->count};
    bool any = rest->count > 0;
    *rest = (Str){rest->at + line->count + !!end, rest->count - line->count - !!end};
    return any;
}

/* The words of a line that are all letters, outside quotes and brackets. */
static const char *plain_words(Buf *out, Str line)
{
    out->count = 0;
    char closer = '\0';
    for (int64_t at = 0, end; at < line.count; at = end + 1) {
        for (end = at; end < line.count && line.at[end] != ' '; end++)
            continue;
        Str word = {line.at + at, end - at};
        bool opens = !closer && word.count && word.at[0] && strchr("'\"`(", word.at[0]);
        closer = !opens ? closer : word.at[0] == '(' ? ')' : word.at[0] == '`' ? '\0' : word.at[0];
        int64_t letters = 0;
        while (letters < word.count && isalpha((unsigned char)word.at[letters]))
            letters++;
        bool punctuated = letters + 1 == word.count && strchr(".,:;!", word.at[letters]);
        if (!closer && letters && (letters == word.count || punctuated))
            buf_printf(out, "%.*s ", (int)letters, word.at);
        if (closer && memchr(word.at + opens, closer, word.count - opens))
            closer = '\0';
    }
    return buf_view(out).at;
}

static bool tells_of_failure(const char *words)
{
    static const char *const signs[] = {"error", "fail", "fatal", "assert", "exception", "panic"};
    for (int i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(words, signs[i]))
            return true;
    return false;
}

/* Compilers report the cause first, and Python last. */
Failure failure_of(Arena *arena, Process *p)
{
    Failure failure = {p->end, p->status, NULL};
    Buf words = {0};
    bool traceback = false;
    for (Str rest = buf_view(&p->out), line; next_line(&rest, &line);) {
        traceback |= str_starts_with(line, "Traceback (most recent call last)");
        if ((!failure.line || traceback) && tells_of_failure(plain_words(&words, line)))
            failure.line = str_copy(arena, line);
    }
    buf_free(&words);
    return failure;
}

bool failure_recurs(const Failure *failure, Process *p)
{
    if (p->end != failure->end || p->status != failure->status)
        return false;
    Buf wanted = {0}, words = {0};
    bool found = !failure->line;
    const char *expected = found ? "" : plain_words(&wanted, str_of(failure->line));
    for (Str rest = buf_view(&p->out), line; !found && next_line(&rest, &line);)
        found = strcmp(plain_words(&words, line), expected) == 0;
    buf_free(&wanted);
    buf_free(&words);
    return found;
}
