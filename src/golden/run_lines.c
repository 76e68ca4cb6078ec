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

/* A condition joins features with !, &&, || and parentheses. */
typedef struct {
    Arena *arena;
    const Case *test;
    const char *at; /* NULL after a mistake. */
    int depth;
} Condition;

static bool eat(Condition *c, const char *sign)
{
    if (!c->at || !str_starts_with(str_of(c->at += strspn(c->at, " \t")), sign))
        return false;
    c->at += strlen(sign);
    return true;
}

/* Besides a few of lit's own, the features are the programs that are installed. */
static bool has_feature(Condition *c, Str name)
{
    static const char *const ours[] = {"*", "true", "shell", "linux", "system-linux"};
    for (int i = 0; i < COUNT_OF(ours); i++)
        if (str_is(name, ours[i]))
            return true;
    return !str_is(name, "false") &&
           case_finds_program(c->arena, c->test, str_copy(c->arena, name));
}

static bool read_disjunction(Condition *c);

static bool read_factor(Condition *c)
{
    enum { DEEPEST = 100 };
    bool negated = false;
    while (eat(c, "!"))
        negated = !negated;
    if (c->depth < DEEPEST && eat(c, "(")) {
        c->depth++;
        bool holds = read_disjunction(c);
        c->depth--;
        c->at = eat(c, ")") ? c->at : NULL;
        return holds != negated;
    }
    Str name = {c->at, c->at ? (int64_t)strcspn(c->at, " \t,!&|()") : 0};
    c->at = name.count ? c->at + name.count : NULL;
    return name.count && has_feature(c, name) != negated;
}

static bool read_disjunction(Condition *c)
{
    bool any = false;
    do {
        bool all = read_factor(c);
        while (eat(c, "&&"))
            all &= read_factor(c);
        any |= all;
    } while (eat(c, "||"));
    return any;
}

/* Looks through the lists of conditions after a keyword. `found` becomes the first line in which
 * one has the value `wanted`, and is otherwise left alone. */
static bool find_condition(Arena *arena, const Source *source, const Case *test,
                           const char *keyword, bool wanted, Str *found, Diags *diags)
{
    Keyed line;
    for (const char *at = source->text; next_keyed(source, keyword, &at, &line);) {
        Condition c = {arena, test, str_copy(arena, line.text), 0};
        while (c.at && *(c.at += strspn(c.at, ", \t")))
            if (read_disjunction(&c) == wanted && !found->at)
                *found = line.text;
        if (!c.at)
            return diag_error(diags, line.place,
                              "%s takes features, joined by commas, !, &&, || and parentheses",
                              keyword);
    }
    return true;
}

static bool read_conditions(Arena *arena, const Source *source, Case *test, Diags *diags)
{
    Str unmet = {0}, unsupported = {0}, failing = {0};
    bool ok = find_condition(arena, source, test, "REQUIRES:", false, &unmet, diags) &&
              find_condition(arena, source, test, "UNSUPPORTED:", true, &unsupported, diags) &&
              find_condition(arena, source, test, "XFAIL:", true, &failing, diags);
    test->skipped = unmet.at ? arena_printf(arena, "needs %.*s", STR_ARGS(unmet))
                    : unsupported.at
                        ? arena_printf(arena, "unsupported: %.*s", STR_ARGS(unsupported))
                        : NULL;
    test->is_known_to_fail = failing.at;
    return ok;
}

bool run_lines_read(Suite *suite, const Source *source, const char *folder, Diags *diags)
{
    Case test = {source->path, .folder = folder, .input = path_file_name(source->path)};
    if (!read_script(&suite->arena, source, &test, diags) ||
        !read_conditions(&suite->arena, source, &test, diags))
        return false;
    test.place = test.script.at->place;
    VEC_PUSH(&suite->arena, &suite->cases, test);
    return true;
}
