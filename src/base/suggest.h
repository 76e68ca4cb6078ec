/* "Did you mean": the candidate nearest to a misspelt word.
 *
 *     Suggestion s = {.word = word};
 *     for (...) suggest_consider(&s, candidate);
 *     diag_error(diags, place, "unknown pass '%.*s'%s", STR_ARGS(word), suggest_text(&s));
 */
#pragma once

#include "base/str.h"

enum { SUGGEST_LONGEST = 64 };

typedef struct {
    Str word;
    int distance;
    char text[SUGGEST_LONGEST + 32];
} Suggestion;

void suggest_consider(Suggestion *s, const char *candidate);

/* "; did you mean 'x'?", or "" if no candidate was near. */
const char *suggest_text(const Suggestion *s);
