#include "golden/directive.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct {
    Arena *arena;
    const Source *source;
    CheckOptions options;
    Directives *list;
    Diags *diags;
    bool *used;    /* By prefix. */
    bool anchored; /* There is an earlier match for NEXT to follow. */
    int64_t line;
} Parser;

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '-' || c == '_';
}

static bool skip(const char **at, const char *text)
{
    bool present = strncmp(*at, text, strlen(text)) == 0;
    *at += present ? strlen(text) : 0;
    return present;
}

static bool skip_kind(const char **at, CheckKind *kind)
{
    static const char *const suffixes[] = {"",       "-NEXT", "-SAME", "-EMPTY",
                                           "-LABEL", "-NOT",  "-DAG"};
    for (*kind = CHECK_DAG; !skip(at, suffixes[*kind]); --*kind)
        continue;
    return *kind != CHECK_PLAIN;
}

static Place place_between(const Parser *p, const char *begin, const char *end)
{
    return (Place){p->source, {begin - p->source->text, end - p->source->text}};
}

static bool add_implicit_nots(Parser *p)
{
    FOR_EACH(text, p->options.implicit_nots) {
        Directive d = {CHECK_NOT,
                       .name = str_of(arena_printf(p->arena, "--implicit-check-not=%s", *text))};
        PatternStyle style = {.strict_whitespace = p->options.strict_whitespace};
        if (!pattern_parse(p->arena, &d.pattern, str_of(*text), style, p->diags))
            return false;
        VEC_PUSH(p->arena, p->list, d);
    }
    return true;
}

static bool add_directive(Parser *p, Directive d, const char *at, const char *end, bool literal)
{
    PatternStyle style = {literal, p->options.match_full_lines && d.kind != CHECK_NOT,
                          p->options.strict_whitespace, p->line};
    if (!(p->options.match_full_lines && style.strict_whitespace)) {
        at += strspn(at, " \t");
        while (end > at && isblank((unsigned char)end[-1]))
            end--;
    }
    Place place = d.pattern.place = place_between(p, at, end);
    if ((at == end) != (d.kind == CHECK_EMPTY))
        return diag_error(p->diags, place, "%.*s %s", STR_ARGS(d.name),
                          at == end ? "needs a pattern" : "takes no pattern");
    if (d.kind >= CHECK_NEXT && d.kind <= CHECK_EMPTY && !p->anchored)
        return diag_error(p->diags, place, "%.*s needs a check before it", STR_ARGS(d.name));
    if (!pattern_parse(p->arena, &d.pattern, (Str){at, end - at}, style, p->diags))
        return false;
    if (d.kind == CHECK_LABEL && d.pattern.has_variables)
        return diag_error(p->diags, place, "%.*s cannot hold variables", STR_ARGS(d.name));
    VEC_PUSH(p->arena, p->list, d);
    p->anchored |= !directive_floats(&d);
    return directive_floats(&d) || add_implicit_nots(p);
}

typedef enum { WORD_OTHER, WORD_DIRECTIVE, WORD_INVALID } WordKind;

static WordKind read_directive(Parser *p, const char *word, const char *prefix, const char *end)
{
    const char *at = word;
    Directive d = {.count = 1};
    CheckKind second = CHECK_PLAIN;
    if (!skip(&at, prefix))
        return WORD_OTHER;
    bool counted = skip(&at, "-COUNT-");
    if (counted)
        d.count = strtoll(at, (char **)&at, 10);
    else if (skip_kind(&at, &d.kind))
        skip_kind(&at, &second);
    d.name = (Str){word, at - word};
    bool literal = skip(&at, "{LITERAL}"), colon = skip(&at, ":");
    Place place = place_between(p, word, at);
    if (counted && (d.count < 1 || d.count > INT32_MAX || !colon))
        diag_error(p->diags, place, "write %s-COUNT-N: with N at least 1", prefix);
    else if (!colon || (second && second != CHECK_NOT && d.kind != CHECK_NOT))
        return WORD_OTHER;
    else if (second)
        diag_error(p->diags, place, "-NOT cannot be combined with another suffix");
    else if (add_directive(p, d, at, end, literal))
        return WORD_DIRECTIVE;
    return WORD_INVALID;
}

/* The first directive in a line takes the rest of it; so do RUN: and COM:, as comments. */
static bool read_line(Parser *p, const char *line, const char *end)
{
    for (const char *at = line; at < end; at++) {
        if (at > line && is_word_char(at[-1]))
            continue;
        for (int64_t i = 0; i < p->options.prefixes.count; i++) {
            WordKind kind = read_directive(p, at, p->options.prefixes.at[i], end);
            p->used[i] |= kind == WORD_DIRECTIVE;
            if (kind != WORD_OTHER)
                return kind == WORD_DIRECTIVE;
        }
        if (skip(&at, "RUN:") || skip(&at, "COM:"))
            break;
    }
    return true;
}

static bool check_prefixes_used(const Parser *p)
{
    bool excused = p->options.allow_unused_prefixes && p->list->count > 0;
    for (int64_t i = 0; i < p->options.prefixes.count && !excused; i++)
        if (!p->used[i])
            return diag_error(p->diags, NOWHERE, "%s has no line with %s:", p->source->path,
                              p->options.prefixes.at[i]);
    return true;
}

bool directives_parse(Arena *arena, const Source *source, CheckOptions options, Directives *list,
                      Diags *diags)
{
    static const char *const default_prefix = "CHECK";
    if (!options.prefixes.count) {
        options.prefixes = (Words){&default_prefix, 1};
        options.allow_unused_prefixes |= options.implicit_nots.count > 0;
    }
    Parser p = {arena, source, options,
                list,  diags,  .used = NEW_ARRAY(arena, bool, options.prefixes.count)};
    bool ok = add_implicit_nots(&p);
    for (const char *at = source->text; ok && at < source->text + source->size;) {
        const char *end = at + strcspn(at, "\r\n");
        p.line++;
        ok = read_line(&p, at, end);
        at = end + 1 + (end[0] == '\r' && end[1] == '\n');
    }
    ok = ok && check_prefixes_used(&p);
    VEC_PUSH(arena, list, {CHECK_END, .count = 1});
    return ok;
}
