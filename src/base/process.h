/* Runs other programs, without a shell. Safe to call from several threads.
 *
 *     Process cc = {.argv = ARGV("cc", "-c", "-xc", "-"), .input = text, .seconds = 60};
 *     if (process_run(&cc, diags) && !process_succeeded(&cc))
 *         diag_error(diags, NOWHERE, "cc %s", process_ending(arena, &cc));
 *     process_free(&cc);
 */
#pragma once

#include "base/diag.h"

#include <stdatomic.h>

/* A command that lives until the end of the enclosing block. */
#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A program that writes more than this to one stream is stopped. */
enum { PROCESS_OUTPUT_LIMIT = 1 << 30 };

typedef enum {
    PROCESS_NOT_STARTED,
    PROCESS_EXITED,    /* `status` is its exit status. */
    PROCESS_SIGNALLED, /* `status` is the signal. */
    PROCESS_TIMED_OUT,
    PROCESS_FLOODED, /* It passed PROCESS_OUTPUT_LIMIT. */
    PROCESS_CANCELLED,
    PROCESS_LOST, /* It ended, but this program ignores SIGCHLD, or waited for it elsewhere. */
} ProcessEnd;

typedef struct {
    /* Set by the caller. Only argv is required. */
    const char *const *argv;        /* Ends with NULL. The program is looked for in our PATH. */
    const char *const *environment; /* "NAME=value" items that add to ours; ends with NULL. */
    const char *folder;             /* Where it starts. */
    Str input;                      /* Its standard input. */
    bool merge_errors;              /* Standard error goes to `out` too. */
    /* With a time limit the program gets a process group of its own, which ends with it. Ctrl-C
     * does not reach that group; interrupt_hold gives a flag to cancel it by. A program that is cut
     * short, for whatever reason, is killed with all that it started. */
    double seconds;
    const atomic_bool *cancel;

    /* The results. */
    ProcessEnd end;
    int status;
    Buf out, err;
} Process;

/* Waits for the program to end, in whatever way. False, after adding an error, if it cannot be
 * started. */
bool process_run(Process *p, Diags *diags);

/* The same for several, with at most `jobs` running at a time. */
bool process_run_all(Process *list, int count, int jobs, Diags *diags);

bool process_succeeded(const Process *p); /* It exited with status 0. */

/* To follow the program's name: "exited with status 1", "ran for more than 5 s", ... */
const char *process_ending(Arena *arena, const Process *p);

/* Frees the output. */
void process_free(Process *p);

/* Whether a program of this name is in PATH or, if the name has a slash, at that path. */
bool program_exists(const char *name);

/* Seconds since some fixed moment. */
double seconds_now(void);

/* Writes a word, or a whole command, as a POSIX shell would need it typed. */
void shell_quote(Buf *out, const char *word);
void shell_quote_all(Buf *out, const char *const *argv);
