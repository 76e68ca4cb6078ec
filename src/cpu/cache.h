/* Compiled libraries on disk, in $HLO_CACHE_DIR, else $XDG_CACHE_HOME/hlo-tools, else
 * ~/.cache/hlo-tools. Nothing here is an error: a cache that does not work is one that misses. */
#pragma once

#include "base/diag.h"

/* The entries that were used longest ago go when all together are larger than this. */
enum { CACHE_LIMIT_BYTES = 512 << 20 };

/* The path of the entry for a key. NULL if there is no folder for it or, after adding a warning, if
 * others could put code there. */
const char *cache_entry(Arena *arena, Str key, Diags *diags);

/* Whether the entry is there, undamaged, and for this very key. If so it can be loaded in place. */
bool cache_holds(const char *entry, Str key);

/* Replaces the entry atomically with a copy of the library at `path`, or adds a warning. */
void cache_store(const char *entry, Str key, const char *path, Diags *diags);

/* Removes the entries of a folder that were used longest ago, until the rest fit the limit. */
void cache_trim(const char *folder, int64_t limit);
