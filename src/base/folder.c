#include "base/folder.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

const char *path_join(Arena *arena, const char *folder, const char *path)
{
    if (path[0] == '/' || strcmp(folder, ".") == 0)
        return str_copy(arena, str_of(path));
    return arena_printf(arena, "%s%s%s", folder, str_ends_with(str_of(folder), "/") ? "" : "/",
                        path);
}

const char *path_folder(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? str_copy(arena, (Str){path, max64(slash - path, 1)}) : ".";
}

const char *path_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool folder_list(Arena *arena, const char *folder, Paths *paths, Diags *diags)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return diag_error(diags, NOWHERE, "cannot read %s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            VEC_PUSH(arena, paths, path_join(arena, folder, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return true;
}

const char *scratch_folder_new(Arena *arena, Diags *diags)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && parent[0] == '/' ? parent : "/tmp";
    const char *path = mkdtemp((char *)path_join(arena, parent, "hlo-XXXXXX"));
    if (!path)
        diag_error(diags, NOWHERE, "cannot create a folder in %s: %s", parent, strerror(errno));
    return path;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
                        UNUSED struct FTW *position)
{
    remove(path);
    return 0;
}

void scratch_folder_remove(const char *path)
{
    if (path)
        nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
