/* From C text to loaded code, through the system's compiler ($CC, else cc) and a cache on disk. */
#pragma once

#include "base/diag.h"

/* Told how many units are done, a few times a second while the compiler runs, and once more with
 * done == total. */
typedef void CompileProgress(void *context, int64_t done, int64_t total);

typedef struct {
    /* Translation units, compiled in parallel and linked together and with libm. They are built for
     * this CPU, as GNU C11, with wrapping integers and without strict aliasing or errno. */
    const Str *units;
    int64_t unit_count;
    const char *flags;         /* Further flags, separated by spaces, such as "-O1". */
    CompileProgress *progress; /* May be NULL. */
    void *progress_context;
} CompileJob;

typedef struct Compiled Compiled;

/* The program that would be run, if there is none of that name; else NULL. */
const char *missing_compiler(Arena *arena);

/* Returns code that the caller owns, or NULL after adding an error. */
Compiled *compile_units(const CompileJob *job, Diags *diags);

/* The address of a function or variable that is not static, or NULL. */
void *compiled_symbol(const Compiled *code, const char *name);
void compiled_free(Compiled *code); /* Accepts NULL. */
