/* The CHECK lines of a file. */
#pragma once

#include "golden/pattern.h"

typedef enum {
    CHECK_PLAIN,
    CHECK_NEXT,
    CHECK_SAME,
    CHECK_EMPTY,
    CHECK_LABEL,
    CHECK_NOT,
    CHECK_DAG,
    CHECK_END, /* The end of the input, which every list of directives ends with. */
} CheckKind;

typedef struct {
    CheckKind kind;
    Str name;      /* As written: CHECK-NEXT. */
    int64_t count; /* Of CHECK-COUNT; otherwise 1. */
    Pattern pattern;
} Directive;

typedef VEC(Directive) Directives;

/* NOT and DAG float between the matches of the others. */
static inline bool directive_floats(const Directive *d)
{
    return d->kind == CHECK_NOT || d->kind == CHECK_DAG;
}

/* Returns false after adding an error. */
bool directives_parse(Arena *arena, const Source *source, CheckOptions options, Directives *list,
                      Diags *diags);
