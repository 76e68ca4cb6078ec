#include "base/descendants.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/ints.h"

#include <signal.h>
#include <stdlib.h>

/* Empty if the process has gone or is someone else's. */
static Str read_part(Arena *arena, const char *process, const char *part, Buf *text)
{
    Diags ignored = {0};
    text->count = 0;
    file_read(path_join(arena, process, part), INT32_MAX, text, &ignored);
    diags_free(&ignored);
    return buf_view(text);
}

static bool descends(Arena *arena, const char *process, Ints known, const char *mark)
{
    Buf text = {0};
    const char *name_end = strrchr(read_part(arena, process, "stat", &text).at, ')');
    bool found = name_end && strlen(name_end) > strlen(") S ") &&
                 ints_contain(known, strtol(name_end + strlen(") S "), NULL, 10));
    Str environment = found ? STR("") : read_part(arena, process, "environ", &text);
    found |= memmem(environment.at, environment.count, mark, strlen(mark) + 1) != NULL;
    buf_free(&text);
    return found;
}

/* Each is stopped when it is found, so that it neither starts another nor orphans one. */
void descendants_kill(pid_t child, const char *mark)
{
    Arena arena = {0};
    Diags ignored = {0};
    IntVec known = {0};
    VEC_PUSH(&arena, &known, child);
    kill(child, SIGSTOP);
    for (int64_t before = 0; before < known.count;) {
        Paths processes = {0};
        before = known.count;
        folder_list(&arena, "/proc", &processes, &ignored);
        FOR_EACH(process, processes) {
            pid_t pid = (pid_t)strtol(path_file_name(*process), NULL, 10);
            if (pid > 0 && !ints_contain(ints_of(known), pid) &&
                descends(&arena, *process, ints_of(known), mark) && kill(pid, SIGSTOP) == 0)
                VEC_PUSH(&arena, &known, pid);
        }
    }
    FOR_EACH(pid, known)
        kill((pid_t)*pid, SIGKILL);
    diags_free(&ignored);
    arena_free(&arena);
}
