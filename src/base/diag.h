/* Errors as data. `Diags diags = {0}` is empty; diags_free releases it. A diagnostic copies what it
 * quotes, so it outlives its source. */
#pragma once

#include "base/buf.h"
#include "base/source.h"
#include "base/vec.h"

/* Errors past this many, and likewise warnings, are counted but not kept. */
enum { DIAG_LIMIT = 20 };

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_NOTE } Severity;

typedef struct {
    Severity severity;
    const char *path;     /* NULL for NOWHERE. */
    int64_t line, column; /* From 1; 0 where the source has no text. */
    const char *message;
    const char *excerpt, *caret; /* The line, cut if long, and the marks under it; or NULL. */
} Diag;

typedef struct {
    Arena arena;
    VEC(Diag) list;
    int64_t errors, warnings;
    bool dropping; /* The last one was over the limit, and its notes go with it. */
} Diags;

/* Returns false, for `return diag_error(...)`. */
bool diag_error(Diags *diags, Place place, const char *format, ...) PRINTF_LIKE(3);
void diag_warning(Diags *diags, Place place, const char *format, ...) PRINTF_LIKE(3);

/* Adds to the error or warning before it. */
void diag_note(Diags *diags, Place place, const char *format, ...) PRINTF_LIKE(3);

void diag_add(Diags *diags, Severity severity, Place place, const char *format, va_list args)
    __attribute__((format(printf, 4, 0)));

/* Appends copies of everything in `from`. */
void diags_merge(Diags *diags, const Diags *from);

/* Writes each as `FILE:LINE:COL: error: message`; `program` stands in for a missing place. */
void diags_print(Buf *out, const Diags *diags, const char *program, bool colour);
void diags_free(Diags *diags);
