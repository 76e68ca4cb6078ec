#include "golden/filecheck.h"

#include "golden/directive.h"

typedef struct {
    Matcher matcher;
    Source input; /* Canonical. */
    Diags *diags;
} Checker;

/* A run of directives. */
typedef struct {
    const Directive *begin, *end;
} Run;

static Place input_place(const Checker *c, Extent extent)
{
    return (Place){&c->input, {extent.begin, extent.end}};
}

/* An empty line matches at its own start, past the newline before it. */
static bool find_empty_line(Str input, Extent within, Extent *found)
{
    for (int64_t at = within.begin + 1; at <= within.end; at++) {
        if (input.at[at - 1] == '\n' && (at == within.end || input.at[at] == '\n')) {
            *found = (Extent){at, at};
            return true;
        }
    }
    return false;
}

static bool find(Checker *c, const Directive *d, Extent within, Extent *found)
{
    *found = (Extent){within.end, within.end};
    int64_t errors = c->diags->errors;
    if (d->kind == CHECK_END ||
        (d->kind == CHECK_EMPTY ? find_empty_line(c->matcher.input, within, found)
                                : pattern_find(&c->matcher, &d->pattern, within, found)))
        return true;
    if (c->diags->errors > errors)
        return false;
    diag_error(c->diags, d->pattern.place, "%.*s: no match in the input", STR_ARGS(d->name));
    pattern_explain(&c->matcher, &d->pattern);
    within.begin += within.begin + 1 < within.end && c->input.text[within.begin] == '\n';
    diag_note(c->diags, input_place(c, (Extent){within.begin, within.begin}), "searched from here");
    return false;
}

static bool check_nots(Checker *c, Run nots, Extent within)
{
    int64_t errors = c->diags->errors;
    for (const Directive *d = nots.begin; d != nots.end; d++) {
        Extent found;
        if (!pattern_find(&c->matcher, &d->pattern, within, &found))
            continue;
        diag_error(c->diags, d->pattern.place, "%.*s: the input has it", STR_ARGS(d->name));
        diag_note(c->diags, input_place(c, found), "found here");
    }
    return c->diags->errors == errors;
}

/* Matches DAGs in any order but without overlap. `hull` gets the extent of all their matches. */
static bool check_dags(Checker *c, Run dags, Extent within, Extent *hull)
{
    Extent *taken = NEW_ARRAY(c->matcher.arena, Extent, dags.end - dags.begin); /* In order. */
    int64_t count = 0;
    for (const Directive *d = dags.begin; d != dags.end; d++) {
        Extent found, rest = within;
        int64_t at = 0;
        for (;; rest.begin = taken[at++].end) {
            if (!find(c, d, rest, &found))
                return false;
            while (at < count && taken[at].end <= found.begin)
                at++;
            if (at == count || found.end <= taken[at].begin)
                break;
        }
        memmove(taken + at + 1, taken + at, (count++ - at) * sizeof *taken);
        taken[at] = found;
    }
    *hull = (Extent){taken[0].begin, taken[count - 1].end};
    return true;
}

static Run take_run(const Directive **at, CheckKind kind)
{
    Run run = {*at, *at};
    while (run.end->kind == kind)
        run.end++;
    *at = run.end;
    return run;
}

static bool check_line(Checker *c, const Directive *d, Extent skipped, Extent found)
{
    if (d->kind != CHECK_NEXT && d->kind != CHECK_EMPTY && d->kind != CHECK_SAME)
        return true;
    int64_t newlines = 0;
    for (int64_t i = skipped.begin; i < skipped.end; i++)
        newlines += c->input.text[i] == '\n';
    if (newlines == (d->kind != CHECK_SAME))
        return true;
    diag_error(c->diags, d->pattern.place, "%.*s: the match is not on the %s line",
               STR_ARGS(d->name), d->kind == CHECK_SAME ? "same" : "next");
    diag_note(c->diags, input_place(c, found), "found here");
    diag_note(c->diags, input_place(c, (Extent){skipped.begin, skipped.begin}),
              "the match before ended here");
    return false;
}

/* Checks the NOTs and DAGs at `*at` and the directive after them, and moves past what they used. */
static bool check_step(Checker *c, const Directive **at, Extent *rest)
{
    Run nots = take_run(at, CHECK_NOT);
    for (; (*at)->kind == CHECK_DAG; nots = take_run(at, CHECK_NOT)) {
        Extent hull;
        if (!check_dags(c, take_run(at, CHECK_DAG), *rest, &hull) ||
            !check_nots(c, nots, (Extent){rest->begin, hull.begin}))
            return false;
        rest->begin = hull.end;
    }
    const Directive *d = (*at)++;
    Extent first = {0}, found, skipped = *rest;
    for (int64_t i = 0; i < d->count; i++, rest->begin = found.end) {
        if (!find(c, d, *rest, &found)) {
            if (d->count > 1)
                diag_note(c->diags, NOWHERE, "it matched %lld times", (long long)i);
            return false;
        }
        first = i == 0 ? found : first;
    }
    skipped.end = first.begin;
    return check_line(c, d, skipped, first) && check_nots(c, nots, skipped);
}

/* Labels cut the input into blocks, and a failure in one does not hide those in the next. */
static void check_blocks(Checker *c, Directives list, bool scope_variables)
{
    Extent rest = {0, c->input.size};
    for (const Directive *at = list.at, *last; at < list.at + list.count; at = last + 1) {
        for (last = at; last->kind != CHECK_LABEL && last->kind != CHECK_END; last++)
            continue;
        Extent label;
        if (!find(c, last, rest, &label))
            return;
        if (scope_variables && at != list.at)
            c->matcher.locals = (Map){.arena = c->matcher.arena};
        Extent block = {rest.begin, label.end};
        while (at <= last && check_step(c, &at, &block))
            continue;
        rest.begin = label.end;
    }
}

static bool define_all(Matcher *m, Words definitions)
{
    FOR_EACH(text, definitions) {
        const char *equals = strchr(*text, '=');
        if (!equals || equals == *text)
            return diag_error(m->diags, NOWHERE, "write -DNAME=VALUE, not -D%s", *text);
        matcher_define(m, (Str){*text, equals - *text}, str_of(equals + 1));
    }
    return true;
}

CheckVerdict filecheck(const Source *checks, const Source *input, CheckOptions options,
                       Diags *diags)
{
    Arena arena = {0};
    Diags found = {0};
    Buf text = {0};
    text_canonicalize(&text, (Str){input->text, input->size}, !options.strict_whitespace);
    Checker c = {{&arena, &found, buf_view(&text), {.arena = &arena}, {.arena = &arena}},
                 .diags = &found};
    c.input = (Source){input->path, text.at, text.count};

    Directives list = {0};
    CheckVerdict verdict = CHECKS_INVALID;
    if (text.count > INT32_MAX)
        diag_error(&found, NOWHERE, "%s is too large: the limit is 2 GiB", input->path);
    else if (!text.count && !options.allow_empty)
        diag_error(&found, NOWHERE, "%s is empty", input->path);
    else if (directives_parse(&arena, checks, options, &list, &found) &&
             define_all(&c.matcher, options.definitions)) {
        check_blocks(&c, list, options.scope_variables);
        verdict = found.errors ? CHECKS_FAIL : CHECKS_PASS;
    }
    diags_merge(diags, &found);
    diags_free(&found);
    buf_free(&text);
    arena_free(&arena);
    return verdict;
}
