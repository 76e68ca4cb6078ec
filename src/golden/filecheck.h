/* LLVM's FileCheck: matches a text against the CHECK lines of another. docs/golden-tests.md lists
 * the directives and options. */
#pragma once

#include "base/diag.h"

typedef SLICE(const char *) Words;

/* `(CheckOptions){0}` is the default. */
typedef struct {
    Words prefixes;    /* CHECK if there are none. */
    Words definitions; /* NAME=value */
    Words implicit_nots;
    bool strict_whitespace, match_full_lines, scope_variables;
    bool allow_empty, allow_unused_prefixes;
} CheckOptions;

/* FileCheck's exit statuses. */
typedef enum { CHECKS_PASS, CHECKS_FAIL, CHECKS_INVALID } CheckVerdict;

/* Adds an error unless they pass. */
CheckVerdict filecheck(const Source *checks, const Source *input, CheckOptions options,
                       Diags *diags);
