#include "inspect/dump_files.h"

#include "base/folder.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { PHASE_FIRST, PHASE_BEFORE_STAGE, PHASE_NUMBERED, PHASE_AFTER_STAGE, PHASE_LAST };

/* Other dumps, such as buffer assignments, end in .txt too. */
static bool holds_hlo(const char *path, Diags *diags)
{
    Str name = str_of(path);
    if (path_is_folder(path) || !str_ends_with(name, ".txt"))
        return str_ends_with(name, ".hlo") && !path_is_folder(path);
    FILE *file = fopen(path, "re");
    if (!file)
        return diag_error(diags, NOWHERE, "cannot read %s: %s", path, strerror(errno));
    char start[32] = {0};
    size_t size = fread(start, 1, sizeof start - 1, file);
    fclose(file);
    return memmem(start, size, "HloModule ", strlen("HloModule "));
}

/* The ".0012." that comes last before `end`, or NULL. */
static const char *find_step_number(const char *name, const char *end)
{
    const char *found = NULL;
    for (const char *at = name; (at = strchr(at, '.')) && at < end; at++) {
        size_t digits = strspn(at + 1, "0123456789");
        if (digits >= 4 && at[digits + 1] == '.')
            found = at;
    }
    return found;
}

static const char *numbered_step(Arena *arena, const char *number, const char *after)
{
    int digits = (int)strcspn(++number, ".");
    const char *pass = after + strlen(".after_"), *end = strstr(pass, ".before_");
    Str name = end ? (Str){pass, end - pass} : str_of(pass);
    Str pipeline = {number + digits + 1, max64(after - (number + digits + 1), 0)};
    if (str_is(name, "pipeline-start"))
        return arena_printf(arena, "%.*s before %.*s", digits, number, STR_ARGS(pipeline));
    return arena_printf(arena, "%.*s %.*s", digits, number, STR_ARGS(name));
}

static DumpFile classify(Arena *arena, const char *folder, const char *path)
{
    const char *file_name = path_file_name(path);
    const char *name = str_copy(arena, (Str){file_name, strrchr(file_name, '.') - file_name});
    const char *module = strstr(name, "module_"), *last = strrchr(name, '.');
    if (!module || !isdigit((unsigned char)module[strlen("module_")]) || !last || last < module)
        return (DumpFile){path, folder, name, PHASE_NUMBERED};
    const char *after = strstr(module, ".after_");
    const char *number = after ? find_step_number(module, after) : NULL;
    DumpFile file = {path, str_copy(arena, (Str){module, (number ? number : last) - module}),
                     number ? numbered_step(arena, number, after) : last + 1, PHASE_NUMBERED};
    if (!number && strstr(last, "_optimizations"))
        file.phase = strstr(last, "before_") ? PHASE_FIRST : PHASE_LAST;
    else if (!number)
        file.phase = strstr(last, "before_") ? PHASE_BEFORE_STAGE : PHASE_AFTER_STAGE;
    file.step = file.phase == PHASE_LAST ? "after_optimizations" : file.step;
    return file;
}

static int compare_files(const void *a, const void *b)
{
    const DumpFile *x = a, *y = b;
    int order = strverscmp(x->module, y->module);
    order = order ? order : x->phase - y->phase;
    return order ? order : strverscmp(x->path, y->path);
}

/* A GPU's name has a dot in it, as in module_0007.jit_f.sm_8.0_gpu_after_optimizations.txt, and
 * XLA may rename a module on the way. Its number is what stays. */
static void unify_names(DumpFiles *files)
{
    qsort(files->at, files->count, sizeof *files->at, compare_files);
    for (DumpFile *f = files->at + 1; f < files->at + files->count; f++)
        if (strncmp(f[-1].module, f->module, strcspn(f->module, ".") + 1) == 0)
            f->module = f[-1].module;
    qsort(files->at, files->count, sizeof *files->at, compare_files);
}

/* A dump such as after_spmd_partitioner has no known place among numbered ones, and repeats one. */
static void drop_unplaced(DumpFiles *files)
{
    int64_t kept = 0;
    for (int64_t begin = 0, end; begin < files->count; begin = end) {
        const char *module = files->at[begin].module;
        bool numbered = false;
        for (end = begin; end < files->count && strcmp(files->at[end].module, module) == 0; end++)
            numbered |= files->at[end].phase == PHASE_NUMBERED;
        for (const DumpFile *f = files->at + begin; f < files->at + end; f++)
            if (!numbered || (f->phase != PHASE_BEFORE_STAGE && f->phase != PHASE_AFTER_STAGE))
                files->at[kept++] = *f;
    }
    files->count = kept;
}

bool dump_files_find(Arena *arena, const char *folder, const char *wanted, DumpFiles *files,
                     Diags *diags)
{
    Paths paths = {0};
    int64_t errors = diags->errors;
    if (!folder_list(arena, folder, &paths, diags))
        return false;
    FOR_EACH(path, paths)
        if ((!wanted || strstr(path_file_name(*path), wanted)) && holds_hlo(*path, diags))
            VEC_PUSH(arena, files, classify(arena, folder, *path));
    if (!files->count)
        return diag_error(diags, NOWHERE,
                          "%s has no HLO text%s; dump with --xla_dump_to=DIR "
                          "--xla_dump_hlo_pass_re=.*",
                          folder, wanted ? arena_printf(arena, " for '%s'", wanted) : "");
    unify_names(files);
    drop_unplaced(files);
    return diags->errors == errors;
}
