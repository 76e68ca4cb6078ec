/* Whole files in and out. A path of "-" or NULL is standard input or output. Each function returns
 * false after adding an error that names the path. */
#pragma once

#include "base/diag.h"

/* Appends the file's bytes. A file of more than `limit` bytes is refused. */
bool file_read(const char *path, int64_t limit, Buf *out, Diags *diags);

/* Replaces a regular file atomically, keeping its permissions. Writes straight to anything else,
 * and to a file that is named by its descriptor, as /dev/stdout may be. */
bool file_write(const char *path, Str bytes, Diags *diags);
bool file_is_replaced(const char *path); /* Whether it would do the former. */

/* The same for several pieces in a row. */
bool file_write_parts(const char *path, const Str *parts, int count, Diags *diags);

/* The same for pieces that come one by one. `(Writer){.path = path}` has touched nothing yet; once
 * it has been given a piece it must be closed, which reports the first error. */
typedef struct {
    const char *path;
    bool is_open;
    int fd, error;
    Buf temporary; /* The name of the file that will replace `target`. */
    char *target;
} Writer;

void writer_put(Writer *w, Str bytes);
bool writer_close(Writer *w, Diags *diags);

/* Makes a folder and its missing parents, with `mode` less the umask. */
bool file_make_folder(const char *path, int mode, Diags *diags);

/* Fills `source`, which owns copies of its path and text until source_free. */
bool source_read(Source *source, const char *path, Diags *diags);
bool source_from_text(Source *source, const char *path, Str text, Diags *diags);
void source_free(Source *source);
