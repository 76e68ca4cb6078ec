/* Attributes and locations in MLIR text. */
#include "stablehlo/parser.h"

#include <stdlib.h>

Str read_word(Parser *p, const char *what)
{
    Cursor *c = &p->text;
    if (!is_letter(cursor_peek(c))) {
        cursor_expected(c, what);
        return STR("");
    }
    const char *start = c->at;
    while (is_letter(*c->at) || is_digit(*c->at) || *c->at == '.' || *c->at == '$')
        c->at++;
    return (Str){start, c->at - start};
}

static Str unescape(Parser *p, Str raw)
{
    char *text = NEW_ARRAY(parser_arena(p), char, raw.count), *to = text;
    for (const char *at = raw.at; at < raw.at + raw.count; at++) {
        bool is_escaped = *at == '\\';
        at += is_escaped;
        if (!is_escaped || *at == '\\' || *at == '"')
            *to++ = *at;
        else if (*at == 'n' || *at == 't')
            *to++ = *at == 'n' ? '\n' : '\t';
        else if (hex_digit(at[0]) >= 0 && hex_digit(at[1]) >= 0)
            *to++ = (char)(hex_digit(at[0]) * 16 + hex_digit(at[1])), at++;
        else
            cursor_fail_at(&p->text, cursor_span(&p->text, at - 1, at + 1), "unknown escape");
    }
    return (Str){text, to - text};
}

Str read_quoted(Parser *p)
{
    Cursor *c = &p->text;
    if (!cursor_expect(c, '"'))
        return STR("");
    const char *start = c->at, *at = start;
    bool is_escaped = false;
    for (; *(at += strcspn(at, "\"\\\n")) == '\\' && at[1]; at += 2)
        is_escaped = true;
    if (*at != '"') {
        cursor_fail(c, start - 1, "this string is never closed");
        return STR("");
    }
    c->at = at + 1;
    Str raw = {start, at - start};
    return is_escaped ? unescape(p, raw) : raw;
}

Str read_bracketed(Parser *p)
{
    Cursor *c = &p->text;
    const char *start = cursor_mark(c);
    if (!*start || !strchr("<[({", *start))
        cursor_expected(c, "an opening bracket");
    for (int64_t depth = 0; !c->failed && (depth || c->at == start);) {
        if (*c->at == '"') {
            read_quoted(p);
        } else if (!*c->at) {
            cursor_fail_at(c, cursor_span(c, start, start + 1), "this bracket is never closed");
        } else {
            depth += (strchr("<[({", *c->at) != NULL) - (strchr(">])}", *c->at) != NULL);
            c->at += c->at[0] == '-' && c->at[1] == '>' ? 2 : 1;
        }
    }
    return (Str){start, c->at - start};
}

static Str read_identifier(Parser *p)
{
    return cursor_peek(&p->text) == '"' ? read_quoted(p) : read_word(p, "a name");
}

static const Term *number_of_type(Parser *p, Str type_name)
{
    Type type = element_named(type_name);
    if (type == TYPE_COUNT || type_is(type, CLASS_COMPLEX))
        type = type_name.count && type_name.at[0] != 'f' ? TYPE_S64 : TYPE_F64;
    uint64_t cell = 0;
    read_element(p, type, &cell, 0);
    if (type_is(type, CLASS_FLOAT))
        return TERM(p->tree, REAL, .text = type_name, .real = element_real(type, &cell, 0));
    Term *term = TERM(p->tree, INT, .text = type_name, .number = element_int(type, &cell, 0));
    term->kind = type == TYPE_PRED ? TERM_BOOL : TERM_INT;
    return term;
}

/* Like a tensor, a number is followed by its type. */
static const Term *read_number(Parser *p, bool may_be_typed)
{
    Cursor *c = &p->text;
    const char *start = c->at;
    while (is_name_char(*c->at) || *c->at == '+')
        c->at++;
    const char *end = c->at;
    Str type = memchr(start, '.', end - start) ? STR("f64") : STR("i64");
    if (may_be_typed && cursor_eat(c, ':'))
        type = read_word(p, "a type");
    const char *after = c->at;
    c->at = start;
    const Term *number = number_of_type(p, type);
    if (c->at != end)
        cursor_fail_at(c, cursor_span(c, start, end), "this is no number");
    c->at = after;
    return number;
}

static void add_item(Parser *p, Term *term, const char *start, Str key, const Term *value)
{
    VEC_PUSH(parser_arena(p), &term->items, {key, value, cursor_span(&p->text, start, p->text.at)});
}

static int by_key(const void *a, const void *b)
{
    return str_compare(((const Entry *)a)->key, ((const Entry *)b)->key);
}

static const Term *read_dictionary(Parser *p)
{
    Cursor *c = &p->text;
    Term *term = TERM(p->tree, DICTIONARY);
    FOR_EACH_ITEM(c, '{', '}') {
        const char *start = cursor_mark(c);
        Str key = read_identifier(p);
        add_item(p, term, start, key, cursor_eat(c, '=') ? read_term(p) : TERM(p->tree, UNIT));
    }
    Entries items = term->items;
    if (items.count)
        qsort(items.at, items.count, sizeof(Entry), by_key);
    for (int64_t i = 1; i < items.count; i++)
        if (str_equal(items.at[i - 1].key, items.at[i].key))
            cursor_fail_at(c, items.at[i].span, "'%.*s' is given twice", STR_ARGS(items.at[i].key));
    return term;
}

static const Term *read_list(Parser *p)
{
    Term *term = TERM(p->tree, LIST);
    FOR_EACH_ITEM(&p->text, '[', ']') {
        const char *start = cursor_mark(&p->text);
        add_item(p, term, start, STR(""), read_term(p));
    }
    return term;
}

/* array<i64: 1, 2> */
static const Term *read_array(Parser *p)
{
    Cursor *c = &p->text;
    cursor_expect(c, '<');
    Term *term = TERM(p->tree, ARRAY, .text = read_word(p, "a type"));
    if (!cursor_eat(c, '>'))
        FOR_EACH_ITEM(c, ':', '>')
            entries_add(p->tree, &term->items, STR(""), number_of_type(p, term->text));
    return term;
}

/* <key = value, ...>, where keys may be left out. */
const Term *read_record(Parser *p, Str name)
{
    Cursor *c = &p->text;
    Term *term = TERM(p->tree, RECORD, .text = name);
    FOR_EACH_ITEM(c, '<', '>') {
        cursor_eat_text(c, "raw");
        const char *start = cursor_mark(c);
        Str key = is_letter(cursor_peek(c)) ? read_word(p, "a name") : STR("");
        if (!cursor_eat(c, '='))
            key.count = 0, c->at = start;
        add_item(p, term, start, key, read_term(p));
    }
    return term;
}

/* One array's part of a convolution's labels. `keys` are for its two letters, and its digits. */
static void read_axis_labels(Parser *p, Term *record, const char *letters,
                             const char *const keys[3])
{
    Cursor *c = &p->text;
    const char *start = cursor_mark(c);
    const Term *axes[2 + MAX_SPATIAL] = {0};
    int rank = 0;
    FOR_EACH_ITEM(c, '[', ']') {
        char label = cursor_peek(c);
        int slot = label == letters[0] ? 0 : label == letters[1] ? 1 : 2 + label - '0';
        if (slot < 0 || slot >= COUNT_OF(axes) || (slot < 2 && !is_letter(label)) || axes[slot]) {
            cursor_expected(c, arena_printf(&c->scratch, "%c, %c or a digit, each once", letters[0],
                                            letters[1]));
            return;
        }
        axes[slot] = TERM(p->tree, INT, .text = STR("i64"), .number = rank++);
        c->at++;
    }
    Term *spatial = TERM(p->tree, LIST);
    for (int slot = 0; slot < max64(rank, 2); slot++) {
        if (!axes[slot])
            cursor_fail(c, start, "the label %c is missing",
                        slot < 2 ? letters[slot] : '0' + slot - 2);
        add_item(p, slot < 2 ? record : spatial, start, str_of(slot < 2 ? keys[slot] : ""),
                 axes[slot] ? axes[slot] : spatial);
    }
    add_item(p, record, start, str_of(keys[2]), spatial);
}

const Term *read_labels(Parser *p)
{
    Term *record = TERM(p->tree, RECORD, .text = STR("conv"));
    for (int i = 0; i < COUNT_OF(label_fields); i++) {
        if (i == 1)
            cursor_expect(&p->text, 'x');
        if (i == 2)
            cursor_expect_text(&p->text, "->");
        read_axis_labels(p, record, i == 1 ? "oi" : "bf", label_fields[i]);
    }
    return record;
}

/* #stablehlo<precision HIGH>, #stablehlo.gather<...>, another dialect's, or an alias. */
static const Term *read_dialect_attribute(Parser *p, const char *start)
{
    Cursor *c = &p->text;
    Str name = read_word(p, "a name");
    const char *dot = memchr(name.at, '.', name.count);
    if (!dot && *c->at != '<') {
        const Term *alias = map_str_get(&p->aliases, (Str){start, c->at - start});
        if (!alias)
            cursor_fail(c, start, "no attribute of this name is defined");
        return alias ? alias : TERM(p->tree, UNIT);
    }
    Str dialect = {name.at, dot ? dot - name.at : name.count};
    if (!str_is(dialect, "stablehlo") && !str_is(dialect, "chlo") && !str_is(dialect, "mhlo")) {
        if (*c->at == '<')
            read_bracketed(p);
        return TERM(p->tree, VERBATIM, .text = {start, c->at - start});
    }
    const Term *term;
    if (!dot && cursor_expect(c, '<')) {
        read_word(p, "the name of an enumeration");
        term = TERM(p->tree, WORD, .text = read_word(p, "one of its cases"));
    } else if (str_ends_with(name, ".conv") && c->at[0] == '<' && c->at[1] != 'r') {
        c->at++;
        term = read_labels(p);
    } else {
        return read_record(p, dot ? (Str){dot + 1, name.count - dialect.count - 1} : name);
    }
    cursor_expect(c, '>');
    return term;
}

static const Term *read_resource(Parser *p)
{
    cursor_expect(&p->text, '<');
    Str name = read_identifier(p);
    cursor_expect(&p->text, '>');
    cursor_expect(&p->text, ':');
    return TERM(p->tree, RESOURCE, .text = name, .shape = read_shape(p));
}

static const Term *read_worded(Parser *p, const char *start)
{
    const Term *location = read_location(p);
    if (location)
        return location;
    Str word = read_word(p, "an attribute");
    if (str_is(word, "dense"))
        return read_dense(p);
    if (str_is(word, "array"))
        return read_array(p);
    if (str_is(word, "dense_resource"))
        return read_resource(p);
    if (str_is(word, "true") || str_is(word, "false"))
        return TERM(p->tree, BOOL, .number = word.at[0] == 't');
    if (str_is(word, "unit"))
        return TERM(p->tree, UNIT);
    if (*p->text.at != '<')
        return TERM(p->tree, WORD, .text = word);
    if (str_is(word, "affine_map") || str_is(word, "affine_set")) {
        read_bracketed(p);
        return TERM(p->tree, VERBATIM, .text = {start, p->text.at - start});
    }
    p->text.at = start;
    return read_type(p);
}

static const Term *read_any(Parser *p, bool may_be_typed)
{
    Cursor *c = &p->text;
    char first = cursor_peek(c);
    const char *start = c->at;
    if (is_digit(first) || first == '-')
        return read_number(p, may_be_typed);
    if (first == '[' || first == '{')
        return first == '[' ? read_list(p) : read_dictionary(p);
    if (first == '(' || first == '!')
        return read_type(p);
    if (first == '<') /* Within a record, another needs no name. */
        return read_record(p, STR(""));
    if (first == '"')
        return TERM(p->tree, STRING, .text = read_quoted(p));
    if (cursor_eat(c, '@'))
        return TERM(p->tree, SYMBOL, .text = read_identifier(p));
    if (cursor_eat(c, '?'))
        return TERM(p->tree, INT, .text = STR("i64"), .number = DIM_UNBOUNDED);
    return cursor_eat(c, '#') ? read_dialect_attribute(p, start) : read_worded(p, start);
}

const Term *read_term(Parser *p)
{
    cursor_enter(&p->text);
    const Term *term = read_any(p, true);
    cursor_leave(&p->text);
    return term;
}

const Term *read_bare_term(Parser *p)
{
    return read_any(p, false);
}

static const Term *read_place(Parser *p);

/* What follows "file": line, line:column, or a range such as 1:2 to :9 or 1:2 to 3:9. */
static const Term *read_position(Parser *p, Str file)
{
    Cursor *c = &p->text;
    Term *term = TERM(p->tree, POSITION, .text = file);
    term->position.line = term->position.end_line = (int32_t)cursor_int(c);
    if (cursor_eat(c, ':'))
        term->position.column = term->position.end_column = (int32_t)cursor_int(c);
    if (cursor_eat_text(c, "to")) {
        if (cursor_peek(c) != ':')
            term->position.end_line = (int32_t)cursor_int(c);
        cursor_expect(c, ':');
        term->position.end_column = (int32_t)cursor_int(c);
    }
    return term;
}

static void add_place(Parser *p, Term *term)
{
    cursor_enter(&p->text);
    entries_add(p->tree, &term->items, STR(""), read_place(p));
    cursor_leave(&p->text);
}

/* Aliases of locations are usually defined at the end. One that never is stays unknown. */
static const Term *read_place(Parser *p)
{
    Cursor *c = &p->text;
    const char *start = cursor_mark(c);
    if (cursor_eat(c, '#')) {
        read_word(p, "a name");
        void **slot = map_str_slot(&p->aliases, (Str){start, c->at - start});
        return *slot = *slot ? *slot : TERM(p->tree, NOWHERE);
    }
    Term *term = TERM(p->tree, NOWHERE);
    if (cursor_peek(c) == '"') {
        *term = (Term){TERM_NAMED, .text = read_quoted(p)};
        if (cursor_eat(c, ':'))
            return read_position(p, term->text);
        if (cursor_eat(c, '('))
            add_place(p, term), cursor_expect(c, ')');
    } else if (cursor_eat_text(c, "callsite") && cursor_expect(c, '(')) {
        term->kind = TERM_CALL;
        add_place(p, term);
        cursor_expect_text(c, "at");
        add_place(p, term);
        cursor_expect(c, ')');
    } else if (cursor_eat_text(c, "fused")) {
        term->kind = TERM_FUSED;
        if (cursor_peek(c) == '<')
            read_bracketed(p);
        FOR_EACH_ITEM(c, '[', ']')
            add_place(p, term);
    } else if (!cursor_eat_text(c, "unknown")) {
        cursor_expected(c, "a location");
    }
    return term;
}

const Term *read_location(Parser *p)
{
    if (!cursor_eat_text(&p->text, "loc") || !cursor_expect(&p->text, '('))
        return NULL;
    const Term *place = read_place(p);
    cursor_expect(&p->text, ')');
    return place;
}
