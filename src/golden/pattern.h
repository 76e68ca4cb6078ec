/* What follows the colon of a CHECK line: text, {{regex}}, [[NAME:regex]] and [[NAME]]. */
#pragma once

#include "base/map.h"
#include "golden/filecheck.h"

typedef struct {
    enum { PIECE_TEXT, PIECE_REGEX, PIECE_DEFINITION, PIECE_USE } kind;
    Str text; /* Or the regular expression. */
    Str name;
} Piece;

typedef struct {
    Place place;
    VEC(Piece) pieces;
    bool has_variables;
} Pattern;

typedef struct {
    int64_t begin, end;
} Extent;

/* What patterns share while they match one input. */
typedef struct {
    Arena *arena;
    Diags *diags;
    Str input;
    Map locals, globals; /* From a name to its text; a global's name starts with $. */
} Matcher;

typedef struct {
    bool literal; /* Brackets and braces mean nothing. */
    bool full_line, strict_whitespace;
    int64_t line; /* What [[@LINE]] stands for. */
} PatternStyle;

/* Returns false after adding an error. */
bool pattern_parse(Arena *arena, Pattern *p, Str text, PatternStyle style, Diags *diags);

/* Finds the first match within an extent of the input, and defines the pattern's variables. An
 * undefined variable is an error, and matches nothing. */
bool pattern_find(Matcher *m, const Pattern *p, Extent within, Extent *found);

/* Adds a note with the value of each variable that the pattern uses. */
void pattern_explain(Matcher *m, const Pattern *p);

void matcher_define(Matcher *m, Str name, Str value);

/* Appends the text without carriage returns at line ends, and with each run of blanks as one space
 * if `squeeze` is set. */
void text_canonicalize(Buf *out, Str text, bool squeeze);
