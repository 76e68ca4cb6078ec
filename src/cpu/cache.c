/* An entry is a shared library, then its key, then a checksum of the library. The loader ignores
 * what follows a library. */
#include "cpu/cache.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char suffix[] = ".hlo.so";

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *cache_folder(Arena *arena)
{
    if (variable("HLO_CACHE_DIR"))
        return variable("HLO_CACHE_DIR");
    if (variable("XDG_CACHE_HOME"))
        return path_join(arena, variable("XDG_CACHE_HOME"), "hlo-tools");
    return variable("HOME") ? path_join(arena, variable("HOME"), ".cache/hlo-tools") : NULL;
}

static bool is_ours(const struct stat *status, mode_t forbidden)
{
    return (status->st_uid == geteuid() || status->st_uid == 0) && !(status->st_mode & forbidden);
}

const char *cache_entry(Arena *arena, Str key, Diags *diags)
{
    const char *folder = cache_folder(arena);
    if (!folder)
        return NULL;
    Diags ignored = {0}; /* cache_store will say so. */
    file_make_folder(folder, 0700, &ignored);
    diags_free(&ignored);
    /* A group of the user's own is a common way to be private. */
    struct stat status;
    if (stat(folder, &status) == 0 &&
        !is_ours(&status, status.st_gid == getegid() ? S_IWOTH : S_IWOTH | S_IWGRP)) {
        diag_warning(diags, NOWHERE, "not using the cache in %s: other users can write there",
                     folder);
        return NULL;
    }
    return arena_printf(arena, "%s/%016" PRIx64 "%s", folder, hash_bytes(0, key.at, key.count),
                        suffix);
}

bool cache_holds(const char *entry, Str key)
{
    struct stat status;
    if (stat(entry, &status) != 0 || !S_ISREG(status.st_mode) || !is_ours(&status, S_IWOTH))
        return false;
    Diags ignored = {0};
    Buf bytes = {0};
    bool ok = file_read(entry, CACHE_LIMIT_BYTES, &bytes, &ignored);
    int64_t size = bytes.count - key.count - (int64_t)sizeof(uint64_t);
    ok = ok && size > 0 && str_equal((Str){bytes.at + size, key.count}, key);
    if (ok) {
        uint64_t checksum = hash_bytes(0, bytes.at, size);
        ok = memcmp(bytes.at + size + key.count, &checksum, sizeof checksum) == 0;
    }
    if (ok)
        utimensat(AT_FDCWD, entry, NULL, 0);
    buf_free(&bytes);
    diags_free(&ignored);
    return ok;
}

typedef struct {
    const char *path;
    int64_t bytes, used;
} Entry;

static int latest_first(const void *a, const void *b)
{
    int64_t one = ((const Entry *)a)->used, other = ((const Entry *)b)->used;
    return (one < other) - (one > other);
}

void cache_trim(const char *folder, int64_t limit)
{
    Arena arena = {0};
    Diags ignored = {0};
    Paths paths = {0};
    folder_list(&arena, folder, &paths, &ignored);
    Entry *entries = NEW_ARRAY(&arena, Entry, paths.count + 1);
    int64_t count = 0;
    struct stat status;
    FOR_EACH(path, paths)
        if (str_ends_with(str_of(*path), suffix) && stat(*path, &status) == 0)
            entries[count++] = (Entry){*path, status.st_size, status.st_mtime};
    qsort(entries, count, sizeof *entries, latest_first);
    for (int64_t i = 0; i < count; i++) {
        limit -= entries[i].bytes;
        if (limit < 0)
            unlink(entries[i].path);
    }
    diags_free(&ignored);
    arena_free(&arena);
}

void cache_store(const char *entry, Str key, const char *path, Diags *diags)
{
    Arena arena = {0};
    Diags trouble = {0};
    Buf library = {0};
    const char *folder = path_folder(&arena, entry);
    if (file_read(path, CACHE_LIMIT_BYTES, &library, &trouble)) {
        uint64_t checksum = hash_bytes(0, library.at, library.count);
        Str parts[] = {buf_view(&library), key, {(const char *)&checksum, sizeof checksum}};
        if (file_write_parts(entry, parts, COUNT_OF(parts), &trouble))
            chmod(entry, 0600);
    }
    if (trouble.errors)
        diag_warning(diags, NOWHERE, "the compiled code is not cached: %s",
                     trouble.list.at[0].message);
    else if (hash_bytes(1, key.at, key.count) % 32 == 0) /* Listing a large folder takes a while. */
        cache_trim(folder, CACHE_LIMIT_BYTES);
    buf_free(&library);
    diags_free(&trouble);
    arena_free(&arena);
}
