/* A position in HLO text, for reading the small languages inside it: shapes, literals and attribute
 * values. The first error sticks: after it nothing matches, reads give zeros and lists end, so a
 * reader checks `failed` only before it trusts what it read. Blanks and comments are skipped before
 * every item. */
#pragma once

#include "ir/module.h"

typedef struct {
    const char *at, *end; /* A NUL is at the end. */
    const Source *source;
    Module *module; /* Owns whatever is read. */
    Diags *diags;
    Arena scratch;
    IntVec ints; /* Reused by cursor_ints. */
    Map shapes;  /* From the text of an array shape, as it was written. */
    int depth;
    int64_t implied_bytes; /* Of constants, beyond what their text spells out. */
    bool allow_unknown;    /* See ReadOptions. */
    Map warned;            /* The names of the unknown attributes so far. */
    bool failed;
} Cursor;

void cursor_open(Cursor *c, Module *m, const Source *source, const char *at, Diags *diags);
void cursor_close(Cursor *c);

static inline Arena *cursor_arena(const Cursor *c)
{
    return &c->module->arena;
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_letter(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_';
}

static inline bool is_name_char(char c)
{
    return is_letter(c) || is_digit(c) || c == '.' || c == '-';
}

void cursor_skip_blanks(Cursor *c);

/* Moves to the next item, and returns its first character; NUL at the end or after an error. */
static inline char cursor_peek(Cursor *c)
{
    if (*c->at <= ' ' || *c->at == '/')
        cursor_skip_blanks(c);
    return c->failed ? '\0' : *c->at;
}

/* Where the next item starts, for cursor_fail. */
static inline const char *cursor_mark(Cursor *c)
{
    cursor_peek(c);
    return c->at;
}

static inline bool cursor_eat(Cursor *c, char wanted)
{
    bool found = cursor_peek(c) == wanted;
    c->at += found;
    return found;
}

/* Takes a whole word, or a sign such as "->", if it comes next. */
bool cursor_eat_text(Cursor *c, const char *text);

/* Each of these is an error if the text has something else. */
bool cursor_expect(Cursor *c, char wanted);
bool cursor_expect_text(Cursor *c, const char *text);
Str cursor_word(Cursor *c, const char *what);
Str cursor_name(Cursor *c, const char *what); /* A name, without its % if it has one. */
int64_t cursor_int(Cursor *c);
double cursor_real(Cursor *c);
bool cursor_bool(Cursor *c);
int64_t cursor_choice(Cursor *c, const char *const *names); /* In either case. */
Ints cursor_ints(Cursor *c, char open, char close);

/* Runs its body once for each item of a list with commas. */
#define FOR_EACH_ITEM(c, open, close)                                                              \
    for (bool more_ = cursor_list_begin(c, open, close); more_; more_ = cursor_list_next(c, close))
bool cursor_list_begin(Cursor *c, char open, char close);
bool cursor_list_next(Cursor *c, char close);

/* Brackets a step of recursion, which fails past MAX_NESTING. */
bool cursor_enter(Cursor *c);
void cursor_leave(Cursor *c);

Span cursor_span(const Cursor *c, const char *from, const char *to);

/* Each returns false. cursor_fail blames the text from `from` up to the cursor, and cursor_expected
 * the next item. */
bool cursor_fail(Cursor *c, const char *from, const char *format, ...) PRINTF_LIKE(3);
bool cursor_fail_at(Cursor *c, Span span, const char *format, ...) PRINTF_LIKE(3);
bool cursor_expected(Cursor *c, const char *what);
void cursor_warn(Cursor *c, Span span, const char *format, ...) PRINTF_LIKE(3);
