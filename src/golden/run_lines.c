/* Files that say how to test them in `// RUN:` lines, as LLVM's lit reads them. */
#include "base/folder.h"
#include "golden/suite.h"

#include <ctype.h>

typedef struct {
    Str text; /* Without blanks around it. */
    Place place;
} Keyed;

/* The rest of the next line that has the keyword, from `*at` on. */
static bool next_keyed(const Source *source, const char *keyword, const char **at, Keyed *found)
{
    const char *text = source->text, *word;
    do {
        word = memmem(*at, text + source->size - *at, keyword, strlen(keyword));
        if (!word)
            return false;
        *at = word + strlen(keyword);
    } while (word > text && (isalnum((unsigned char)word[-1]) || strchr("_-", word[-1])));
    const char *begin = *at + strspn(*at, " \t"), *end = *at = begin + strcspn(begin, "\r\n");
    while (end > begin && isblank((unsigned char)end[-1]))
        end--;
    *found = (Keyed){{begin, end - begin}, {source, {begin - text, end - text}}};
    return true;
}

bool source_has_run_lines(const Source *source)
{
    const char *at = source->text;
    return next_keyed(source, "RUN:", &at, &(Keyed){0});
}

static const char *variable_for(char letter)
{
    return letter == 's'                    ? "${folder}/${input}"
           : letter == 'S' || letter == 'p' ? "${folder}"
           : letter == 't'                  ? "${tmp}/t"
           : letter == 'T'                  ? "${tmp}"
                                            : NULL;
}

/* Paths become variables, quoted to suit where they stand, so that any path is one word. */
static const char *substitute(Arena *arena, const char *command)
{
    Buf out = {0};
    char quote = '\0';
    for (const char *c = command; *c; c++) {
        const char *variable = *c == '%' ? variable_for(c[1]) : NULL;
        if (variable) {
            buf_printf(&out, quote == '"' ? "%s" : quote ? "'\"%s\"'" : "\"%s\"", variable);
            c++;
            continue;
        }
        buf_char(&out, *c);
        if (*c == '%' && c[1] == '%')
            c++;
        else if (*c == '\\' && quote != '\'' && c[1] && c[1] != '%')
            buf_char(&out, *++c);
        else if (quote ? *c == quote : *c == '"' || *c == '\'')
            quote = quote ? '\0' : *c;
    }
    return buf_finish(&out, arena);
}

static bool read_script(Arena *arena, const Source *source, Case *test, Diags *diags)
{
    Keyed line;
    for (const char *at = source->text; next_keyed(source, "RUN:", &at, &line);) {
        Place first = line.place;
        Buf command = {0};
        while (str_ends_with(line.text, "\\")) {
            buf_printf(&command, "%.*s ", (int)line.text.count - 1, line.text.at);
            if (!next_keyed(source, "RUN:", &at, &line)) {
                buf_free(&command);
                return diag_error(diags, line.place, "no RUN line continues this one");
            }
        }
        buf_str(&command, line.text);
        if (command.count)
            VEC_PUSH(arena, &test->script, {substitute(arena, buf_view(&command).at), first});
        buf_free(&command);
    }
    return test->script.count ||
           diag_error(diags, NOWHERE, "%s has no RUN: line, and is not a .yaml manifest",
                      source->path);
}

static void read_needs(Arena *arena, const Source *source, Case *test)
{
    Keyed line;
    for (const char *at = source->text; next_keyed(source, "REQUIRES:", &at, &line);) {
        char *rest = str_copy(arena, line.text);
        for (char *word; (word = strsep(&rest, ", \t"));)
            if (*word)
                VEC_PUSH(arena, &test->needs, word);
    }
}

bool run_lines_read(Suite *suite, const Source *source, const char *folder, Diags *diags)
{
    Case test = {source->path, .folder = folder, .input = path_file_name(source->path)};
    if (!read_script(&suite->arena, source, &test, diags))
        return false;
    read_needs(&suite->arena, source, &test);
    test.place = test.script.at->place;
    VEC_PUSH(&suite->arena, &suite->cases, test);
    return true;
}
