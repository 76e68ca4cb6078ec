/* Finds the files that hold cases. */
#include "golden/suite.h"

#include "base/file.h"
#include "base/folder.h"

#include <regex.h>
#include <stdlib.h>

static bool is_yaml(const char *path)
{
    return str_ends_with(str_of(path), ".yaml") || str_ends_with(str_of(path), ".yml");
}

/* False the second time for one file, by whatever path. */
static bool first_visit(Suite *suite, const char *path)
{
    char *real = realpath(path, NULL);
    char *key = str_copy(&suite->arena, str_of(real ? real : path));
    free(real);
    suite->loaded.arena = &suite->arena;
    void **slot = map_str_slot(&suite->loaded, str_of(key));
    bool first = !*slot;
    *slot = key;
    return first;
}

/* A file that was `found` in a folder, not named, need not be a test. */
static bool load_file(Suite *suite, const char *path, bool found, Diags *diags)
{
    Source *source = NEW(&suite->arena, Source);
    if (!source_read(source, path, diags))
        return false;
    if ((found && !is_yaml(path) && !source_has_run_lines(source)) || !first_visit(suite, path)) {
        source_free(source);
        return true;
    }
    VEC_PUSH(&suite->arena, &suite->sources, source);
    const char *folder = path_folder(&suite->arena, path);
    return (is_yaml(path) ? manifest_read : run_lines_read)(suite, source, folder, diags);
}

static bool load_folder(Suite *suite, const char *folder, Diags *diags)
{
    Paths paths = {0};
    bool ok = !first_visit(suite, folder) || folder_list(&suite->arena, folder, &paths, diags);
    FOR_EACH(path, paths) {
        Str name = str_of(path_file_name(*path));
        if (path_is_folder(*path))
            ok &= load_folder(suite, *path, diags);
        else if (str_ends_with(name, ".hlo") || str_is(name, "manifest.yaml") ||
                 str_is(name, "manifest.yml"))
            ok &= load_file(suite, *path, true, diags);
    }
    return ok;
}

bool suite_load(Suite *suite, const char *path, Diags *diags)
{
    return path_is_folder(path) ? load_folder(suite, path, diags)
                                : load_file(suite, path, false, diags);
}

bool suite_filter(Suite *suite, const char *regex, Diags *diags)
{
    regex_t compiled;
    if (regcomp(&compiled, regex, REG_EXTENDED | REG_NOSUB) != 0)
        return diag_error(diags, NOWHERE, "'%s' is not a regular expression", regex);
    int64_t kept = 0;
    FOR_EACH(test, suite->cases)
        if (regexec(&compiled, case_title(&suite->arena, test), 0, NULL, 0) == 0)
            suite->cases.at[kept++] = *test;
    suite->cases.count = kept;
    regfree(&compiled);
    return true;
}

const char *case_title(Arena *arena, const Case *test)
{
    return test->name ? arena_printf(arena, "%s: %s", test->file, test->name) : test->file;
}

bool case_finds_program(Arena *arena, const Case *test, const char *name)
{
    return program_exists(strchr(name, '/') ? path_join(arena, test->folder, name) : name);
}

void suite_free(Suite *suite)
{
    FOR_EACH(source, suite->sources)
        source_free(*source);
    arena_free(&suite->arena);
}
