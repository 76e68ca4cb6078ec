/* Ending a program together with all that it started. */
#pragma once

#include <sys/types.h>

/* Kills a child that has not been waited for, and its descendants, also those in other process
 * groups. One whose parent has gone is known by `mark`, an item of the child's environment. */
void descendants_kill(pid_t child, const char *mark);
