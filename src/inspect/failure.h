/* Whether two runs of a command fail in the same way. */
#pragma once

#include "base/process.h"

typedef struct {
    ProcessEnd end;
    int status;
    const char *line; /* The line of its output that says what went wrong; or NULL. */
} Failure;

/* Of a process whose errors were merged into its output. */
Failure failure_of(Arena *arena, Process *p);

/* It ends the same way, and has a line with the same words. Names, numbers, paths and quoted text
 * may differ, as they will when the module shrinks. */
bool failure_recurs(const Failure *failure, Process *p);
