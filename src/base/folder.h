/* Paths, listings and scratch folders. */
#pragma once

#include "base/diag.h"

typedef VEC(const char *) Paths;

/* `path` as seen from `folder`: itself if it is absolute or the folder is ".". */
const char *path_join(Arena *arena, const char *folder, const char *path);
const char *path_folder(Arena *arena, const char *path); /* "." if it names none. */
const char *path_file_name(const char *path);
bool path_is_folder(const char *path);

/* Appends the paths of what a folder holds, but for hidden files, with numbers in their order. */
bool folder_list(Arena *arena, const char *folder, Paths *paths, Diags *diags);

/* Makes a private folder in TMPDIR and returns its absolute path, or NULL after adding an error. */
const char *scratch_folder_new(Arena *arena, Diags *diags);

/* Removes it with all that it holds. Accepts NULL. */
void scratch_folder_remove(const char *path);
