#include "golden/pattern.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>

enum { LAST_BACKREFERENCE = 9 };

void text_canonicalize(Buf *out, Str text, bool squeeze)
{
    for (int64_t i = 0; i < text.count; i++) {
        char c = text.at[i], next = i + 1 < text.count ? text.at[i + 1] : '\0';
        if (squeeze && isblank((unsigned char)c)) {
            if (!isblank((unsigned char)next))
                buf_char(out, ' ');
        } else if (c != '\r' || next != '\n') {
            buf_char(out, c);
        }
    }
}

/* The end of the bracket expression that starts at `at`. */
static int64_t skip_brackets(Str regex, int64_t at)
{
    at += 1 + (at + 1 < regex.count && regex.at[at + 1] == '^');
    for (int64_t first = at; at < regex.count && (regex.at[at] != ']' || at == first); at++) {
        Str rest = {regex.at + at, regex.count - at};
        const char *close = str_starts_with(rest, "[:") ? memmem(rest.at, rest.count, ":]", 2) : 0;
        at = close ? close + 1 - regex.at : at;
    }
    return min64(at + 1, regex.count);
}

/* Appends one group, and returns how many it holds with itself. To LLVM, unlike the C library, a
 * backslash only ever quotes, and a brace that starts no count is ordinary. */
static int append_regex(Buf *out, Str regex)
{
    int groups = 1;
    buf_char(out, '(');
    for (int64_t at = 0, end; at < regex.count; at = end) {
        unsigned char c = regex.at[at], next = at + 1 < regex.count ? regex.at[at + 1] : '\0';
        end = c == '[' ? skip_brackets(regex, at) : at + 1 + (c == '\\' && next);
        groups += c == '(';
        if (c == '\\' && next && (isalpha(next) || strchr("<>`'", next)))
            at++;
        if (c == '{' && !isdigit(next))
            buf_char(out, '\\');
        buf_bytes(out, regex.at + at, end - at);
    }
    buf_char(out, ')');
    return groups;
}

static void append_quoted(Buf *out, Str text)
{
    FOR_EACH(c, text) {
        if (strchr("\\^$.|?*+()[]{}", *c))
            buf_char(out, '\\');
        buf_char(out, *c);
    }
}

static bool compile(regex_t *regex, const char *text, Place place, Diags *diags)
{
    int error = regcomp(regex, text, REG_EXTENDED | REG_NEWLINE);
    char reason[100];
    if (error)
        regerror(error, regex, reason, sizeof reason);
    return !error || diag_error(diags, place, "invalid regular expression: %s", reason);
}

static bool add_regex(Arena *arena, Pattern *p, Piece piece, Diags *diags)
{
    Buf text = {0};
    regex_t regex;
    append_regex(&text, piece.text);
    bool ok = compile(&regex, buf_view(&text).at, p->place, diags);
    if (ok)
        regfree(&regex);
    buf_free(&text);
    VEC_PUSH(arena, &p->pieces, piece);
    return ok;
}

/* The `]]` that ends a variable, whose regular expression may hold brackets of its own. */
static const char *variable_end(const char *at)
{
    for (int depth = 0; *at; at++) {
        if (depth == 0 && *at == ']')
            return at[1] == ']' ? at : NULL;
        depth += (*at == '[') - (*at == ']');
        at += *at == '\\' && at[1];
    }
    return NULL;
}

static bool add_line_number(Arena *arena, Pattern *p, Str body, int64_t line, Diags *diags)
{
    const char *at = body.at + strlen("@LINE");
    char *end = (char *)at;
    line += *at == '+' || *at == '-' ? strtol(at, &end, 10) : 0;
    VEC_PUSH(arena, &p->pieces,
             {PIECE_TEXT, .text = str_of(arena_printf(arena, "%lld", (long long)line))});
    return end == body.at + body.count ||
           diag_error(diags, p->place, "write [[@LINE]], [[@LINE+N]] or [[@LINE-N]]");
}

static bool add_variable(Arena *arena, Pattern *p, Str body, int64_t line, Diags *diags)
{
    if (str_starts_with(body, "#"))
        return diag_error(diags, p->place, "numeric variables, [[#...]], are not supported");
    if (str_starts_with(body, "@LINE"))
        return add_line_number(arena, p, body, line, diags);
    int64_t first = body.at[0] == '$', length = first;
    while (isalnum((unsigned char)body.at[length]) || body.at[length] == '_')
        length++;
    if (length == first || isdigit((unsigned char)body.at[first]) ||
        (length < body.count && body.at[length] != ':'))
        return diag_error(diags, p->place, "'%.*s' names no variable; for two brackets write %s",
                          STR_ARGS(body), "{{\\[\\[}}");
    Str name = {body.at, length}, regex = {body.at + length + 1, body.count - length - 1};
    p->has_variables = true;
    if (length < body.count)
        return add_regex(arena, p, (Piece){PIECE_DEFINITION, regex, name}, diags);
    VEC_PUSH(arena, &p->pieces, {PIECE_USE, .name = name});
    return true;
}

static bool opens_regex(const char *at)
{
    return at[0] == '{' && at[1] == '{';
}

/* In `f32[[[N]]]` the first bracket is text. */
static bool opens_variable(const char *at)
{
    return at[0] == '[' && at[1] == '[' && at[2] != '[';
}

static bool add_pieces(Arena *arena, Pattern *p, const char *at, PatternStyle style, Diags *diags)
{
    while (*at) {
        const char *end = at;
        while (*end && (style.literal || !(opens_regex(end) || opens_variable(end))))
            end++;
        if (end > at)
            VEC_PUSH(arena, &p->pieces, {PIECE_TEXT, .text = {at, end - at}});
        if (!*end)
            break;
        bool is_regex = opens_regex(end);
        at = end + 2;
        end = is_regex ? strstr(at, "}}") : variable_end(at);
        if (!end)
            return diag_error(diags, p->place, "%s", is_regex ? "{{ has no }}" : "[[ has no ]]");
        Str body = {at, end - at};
        if (is_regex ? !add_regex(arena, p, (Piece){PIECE_REGEX, .text = body}, diags)
                     : !add_variable(arena, p, body, style.line, diags))
            return false;
        at = end + 2;
    }
    return true;
}

bool pattern_parse(Arena *arena, Pattern *p, Str text, PatternStyle style, Diags *diags)
{
    Buf canonical = {0};
    text_canonicalize(&canonical, text, !style.strict_whitespace);
    if (style.full_line)
        VEC_PUSH(arena, &p->pieces,
                 {PIECE_REGEX, .text = str_of(style.strict_whitespace ? "^" : "^ *")});
    bool ok = add_pieces(arena, p, buf_finish(&canonical, arena), style, diags);
    if (style.full_line)
        VEC_PUSH(arena, &p->pieces,
                 {PIECE_REGEX, .text = str_of(style.strict_whitespace ? "$" : " *$")});
    return ok;
}

static Map *scope_of(Matcher *m, Str name)
{
    return str_starts_with(name, "$") ? &m->globals : &m->locals;
}

void matcher_define(Matcher *m, Str name, Str value)
{
    *map_str_slot(scope_of(m, name), name) = COPY_ARRAY(m->arena, &value, 1);
}

static const Str *value_of(Matcher *m, Str name)
{
    return map_str_get(scope_of(m, name), name);
}

/* The piece that defines, earlier in the same pattern, the variable that this one uses. */
static const Piece *earlier_definition(const Pattern *p, const Piece *use)
{
    for (const Piece *piece = use; piece-- != p->pieces.at;)
        if (piece->kind == PIECE_DEFINITION && str_equal(piece->name, use->name))
            return piece;
    return NULL;
}

/* Writes the whole pattern as one regular expression, and the group of each piece. */
static bool spell(Matcher *m, const Pattern *p, Buf *out, int *groups)
{
    int next_group = 1;
    FOR_EACH(piece, p->pieces) {
        groups[piece - p->pieces.at] = next_group;
        const Piece *earlier = piece->kind == PIECE_USE ? earlier_definition(p, piece) : NULL;
        if (piece->kind == PIECE_TEXT) {
            append_quoted(out, piece->text);
        } else if (piece->kind != PIECE_USE) {
            next_group += append_regex(out, piece->text);
        } else if (earlier) {
            if (groups[earlier - p->pieces.at] > LAST_BACKREFERENCE)
                return diag_error(m->diags, p->place,
                                  "too many groups come before [[%.*s:", STR_ARGS(piece->name));
            buf_printf(out, "\\%d", groups[earlier - p->pieces.at]);
        } else if (value_of(m, piece->name)) {
            append_quoted(out, *value_of(m, piece->name));
        } else {
            return diag_error(m->diags, p->place, "undefined variable %.*s", STR_ARGS(piece->name));
        }
    }
    return true;
}

static bool find_regex(Matcher *m, const Pattern *p, const regex_t *regex, const int *groups,
                       Extent within, Extent *found)
{
    const char *start = m->input.at + within.begin;
    regmatch_t *parts = NEW_ARRAY(m->arena, regmatch_t, regex->re_nsub + 1);
    parts[0].rm_eo = (regoff_t)(within.end - within.begin);
    if (regexec(regex, start, regex->re_nsub + 1, parts, REG_STARTEND) != 0)
        return false;
    *found = (Extent){within.begin + parts[0].rm_so, within.begin + parts[0].rm_eo};
    FOR_EACH(piece, p->pieces) {
        if (piece->kind != PIECE_DEFINITION)
            continue;
        regmatch_t part = parts[groups[piece - p->pieces.at]];
        matcher_define(m, piece->name, (Str){start + part.rm_so, part.rm_eo - part.rm_so});
    }
    return true;
}

static bool find_text(Str input, Str text, Extent within, Extent *found)
{
    const char *at =
        memmem(input.at + within.begin, within.end - within.begin, text.at, text.count);
    if (at)
        *found = (Extent){at - input.at, at - input.at + text.count};
    return at;
}

bool pattern_find(Matcher *m, const Pattern *p, Extent within, Extent *found)
{
    if (p->pieces.count == 1 && p->pieces.at->kind == PIECE_TEXT)
        return find_text(m->input, p->pieces.at->text, within, found);
    Buf text = {0};
    regex_t regex;
    int *groups = NEW_ARRAY(m->arena, int, p->pieces.count);
    bool ok = spell(m, p, &text, groups) && compile(&regex, buf_view(&text).at, p->place, m->diags);
    buf_free(&text);
    if (!ok)
        return false;
    ok = find_regex(m, p, &regex, groups, within, found);
    regfree(&regex);
    return ok;
}

void pattern_explain(Matcher *m, const Pattern *p)
{
    FOR_EACH(piece, p->pieces)
        if (piece->kind == PIECE_USE && !earlier_definition(p, piece) && value_of(m, piece->name))
            diag_note(m->diags, NOWHERE, "%.*s is '%.*s'", STR_ARGS(piece->name),
                      STR_ARGS(*value_of(m, piece->name)));
}
