#include "base/process.h"

#include "base/descendants.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A program's end is noticed when its pipes close. The tick covers one that leaves them open. */
enum { TICK_MICROSECONDS = 50000, FIRST_PAUSE_MICROSECONDS = 50, CHUNK = 1 << 16 };

typedef struct {
    Process *process; /* NULL in a free slot. */
    pid_t pid;
    char mark[64]; /* For descendants_kill. */
    double deadline;
    int64_t pause;        /* How long to wait for its exit, once the pipes have closed. */
    struct pollfd *pipes; /* Its output and its errors; -1 once closed. */
} Child;

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* A file in memory: unlike a pipe, it cannot fill up or raise SIGPIPE. */
static bool open_input(Str input, int *fd)
{
    *fd = memfd_create("input", MFD_CLOEXEC);
    for (int64_t done = 0, put; *fd >= 0 && done < input.count; done += put)
        if ((put = pwrite(*fd, input.at + done, input.count - done, done)) < 0)
            return false;
    return *fd >= 0;
}

static bool open_pipe(struct pollfd *ours, int *theirs)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *ours = (struct pollfd){.fd = ends[0], .events = POLLIN};
    *theirs = ends[1];
    return fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0;
}

static char **make_environment(Arena *arena, const char *const *added, char *mark)
{
    VEC(char *) all = {0};
    VEC_PUSH(arena, &all, mark);
    for (const char *const *item = added; item && *item; item++)
        VEC_PUSH(arena, &all, (char *)*item);
    int64_t added_count = all.count;
    for (char **item = environ; item && *item; item++) {
        bool replaced = false;
        for (int64_t i = 0; i < added_count; i++)
            replaced |= strncmp(all.at[i], *item, strcspn(*item, "=") + 1) == 0;
        if (!replaced)
            VEC_PUSH(arena, &all, *item);
    }
    VEC_PUSH(arena, &all, NULL);
    return all.at;
}

/* Returns 0 or an errno. */
static int spawn(const Process *p, const int streams[3], Child *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < 3; fd++)
        posix_spawn_file_actions_adddup2(&actions, streams[fd == 2 && p->merge_errors ? 1 : fd],
                                         fd);
    if (p->folder)
        posix_spawn_file_actions_addchdir_np(&actions, p->folder);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t restored; /* A program that ignores this one cannot wait for its own children. */
    sigemptyset(&restored);
    sigaddset(&restored, SIGCHLD);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGDEF | (p->seconds > 0 ? POSIX_SPAWN_SETPGROUP : 0));

    Arena arena = {0};
    int error = posix_spawnp(&child->pid, p->argv[0], &actions, &attributes, (char *const *)p->argv,
                             make_environment(&arena, p->environment, child->mark));
    arena_free(&arena);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static bool child_start(Child *child, Process *p, Diags *diags)
{
    int streams[3] = {-1, -1, -1};
    bool opened = open_input(p->input, &streams[0]) && open_pipe(&child->pipes[0], &streams[1]) &&
                  open_pipe(&child->pipes[1], &streams[2]);
    snprintf(child->mark, sizeof child->mark, "HLO_PROCESS=%d-%.9f", (int)gettid(), seconds_now());
    int error = opened ? spawn(p, streams, child) : errno;
    for (int i = 0; i < 3; i++)
        close_fd(&streams[i]);
    p->end = PROCESS_NOT_STARTED;
    p->status = p->out.count = p->err.count = 0;
    if (error) {
        close_fd(&child->pipes[0].fd);
        close_fd(&child->pipes[1].fd);
        return diag_error(diags, NOWHERE, "cannot run %s: %s", p->argv[0], strerror(error));
    }
    child->process = p;
    child->deadline = seconds_now() + p->seconds;
    child->pause = FIRST_PAUSE_MICROSECONDS;
    return true;
}

/* Takes what is waiting, but no more than a pipe can hold. */
static void drain(int *fd, Buf *out)
{
    for (int chunks = 0; *fd >= 0 && chunks < 16; chunks++) {
        ssize_t got = read(*fd, buf_reserve(out, CHUNK), CHUNK);
        if (got < 0 && errno == EAGAIN)
            return;
        if (got == 0 || (got < 0 && errno != EINTR))
            close_fd(fd);
        out->count += max64(got, 0);
    }
}

static ProcessEnd reason_to_stop(const Child *child)
{
    const Process *p = child->process;
    if (p->cancel && *p->cancel)
        return PROCESS_CANCELLED;
    if (max64(p->out.count, p->err.count) > PROCESS_OUTPUT_LIMIT)
        return PROCESS_FLOODED;
    return p->seconds > 0 && seconds_now() > child->deadline ? PROCESS_TIMED_OUT : PROCESS_EXITED;
}

/* Collects output, and frees the slot if the program has ended or must. */
static void child_serve(Child *child)
{
    Process *p = child->process;
    siginfo_t info = {0}; /* WNOWAIT keeps the id from being reused before the kill below. */
    bool lost = waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0;
    drain(&child->pipes[0].fd, &p->out);
    drain(&child->pipes[1].fd, &p->err);
    if (info.si_pid || lost) {
        p->end = lost                         ? PROCESS_LOST
                 : info.si_code == CLD_EXITED ? PROCESS_EXITED
                                              : PROCESS_SIGNALLED;
        p->status = info.si_status;
    } else {
        ProcessEnd reason = reason_to_stop(child);
        if (reason == PROCESS_EXITED)
            return;
        p->end = reason;
        descendants_kill(child->pid, child->mark);
    }
    if (!lost && p->seconds > 0)
        kill(-child->pid, SIGKILL);
    while (waitpid(child->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    close_fd(&child->pipes[0].fd);
    close_fd(&child->pipes[1].fd);
    child->process = NULL;
}

/* False if no child is left to wait for. */
static bool wait_for_news(Child *children, int count)
{
    int64_t wait = INT64_MAX;
    for (Child *child = children; child < children + count; child++) {
        if (!child->process)
            continue;
        bool silent = child->pipes[0].fd < 0 && child->pipes[1].fd < 0;
        if (silent)
            child->pause = min64(2 * child->pause, TICK_MICROSECONDS);
        wait = min64(wait, silent ? child->pause : TICK_MICROSECONDS);
    }
    if (wait == INT64_MAX)
        return false;
    ppoll(children->pipes, 2 * count, &(struct timespec){.tv_nsec = wait * 1000}, NULL);
    return true;
}

bool process_run_all(Process *list, int count, int jobs, Diags *diags)
{
    Arena arena = {0};
    jobs = max64(min64(jobs, count), 1);
    Child *children = NEW_ARRAY(&arena, Child, jobs);
    struct pollfd *pipes = NEW_ARRAY(&arena, struct pollfd, 2 * jobs);
    for (int i = 0; i < jobs; i++) {
        children[i].pipes = &pipes[2 * i];
        pipes[2 * i].fd = pipes[2 * i + 1].fd = -1;
    }
    bool ok = true;
    int next = 0;
    do {
        for (Child *child = children; child < children + jobs; child++) {
            if (child->process)
                child_serve(child);
            if (!child->process && ok && next < count)
                ok = child_start(child, &list[next++], diags);
        }
    } while (wait_for_news(children, jobs));
    arena_free(&arena);
    return ok;
}

bool process_run(Process *p, Diags *diags)
{
    return process_run_all(p, 1, 1, diags);
}

bool process_succeeded(const Process *p)
{
    return p->end == PROCESS_EXITED && p->status == 0;
}

const char *process_ending(Arena *arena, const Process *p)
{
    switch (p->end) {
    case PROCESS_EXITED:
        return arena_printf(arena, "exited with status %d", p->status);
    case PROCESS_SIGNALLED:
        return arena_printf(arena, "died of signal %d (%s)", p->status, strsignal(p->status));
    case PROCESS_TIMED_OUT:
        return arena_printf(arena, "ran for more than %g s", p->seconds);
    case PROCESS_FLOODED:
        return "wrote more than 1 GiB";
    case PROCESS_CANCELLED:
        return "was interrupted";
    case PROCESS_LOST:
        return "ended with a status that was lost, as when SIGCHLD is ignored";
    default:
        return "did not start";
    }
}

void process_free(Process *p)
{
    buf_free(&p->out);
    buf_free(&p->err);
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool program_exists(const char *name)
{
    if (strchr(name, '/'))
        return is_program(name);
    Buf path = {0};
    bool found = false;
    const char *at = getenv("PATH");
    for (at = at ? at : "/bin:/usr/bin"; *at && !found; at += *at == ':') {
        int length = (int)strcspn(at, ":");
        path.count = 0;
        buf_printf(&path, "%.*s%s%s", length, at, length ? "/" : "", name);
        found = is_program(path.at);
        at += length;
    }
    buf_free(&path);
    return found;
}

void shell_quote(Buf *out, const char *word)
{
    static const char safe[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (*word && !word[strspn(word, safe)]) {
        buf_text(out, word);
        return;
    }
    buf_char(out, '\'');
    for (const char *c = word; *c; c++)
        buf_str(out, *c == '\'' ? STR("'\\''") : (Str){c, 1});
    buf_char(out, '\'');
}

void shell_quote_all(Buf *out, const char *const *argv)
{
    for (const char *const *word = argv; *word; word++) {
        buf_text(out, word == argv ? "" : " ");
        shell_quote(out, *word);
    }
}
