#include "base/file.h"

#include "base/folder.h"
#include "base/interrupt.h"
#include "base/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const int64_t source_limit = (int64_t)UINT32_MAX - 2;

static bool is_standard(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

static bool system_error(Diags *diags, const char *verb, const char *path)
{
    return diag_error(diags, NOWHERE, "cannot %s %s: %s", verb, path, strerror(errno));
}

static bool too_large(Diags *diags, const char *path, int64_t limit)
{
    return diag_error(diags, NOWHERE, "%s is too large: the limit is %.3g GiB", path,
                      (double)limit / (1 << 30));
}

static void reserve_for_file(Buf *out, int64_t bytes)
{
    if (out->at || bytes < WORTH_A_HUGE_PAGE) {
        buf_reserve(out, bytes);
        return;
    }
    out->capacity = (int64_t)whole_huge_pages(bytes);
    out->at = aligned_alloc(HUGE_PAGE_BYTES, out->capacity);
    if (!out->at)
        out_of_memory();
    madvise(out->at, out->capacity, MADV_HUGEPAGE);
}

static bool read_all(int fd, const char *path, int64_t limit, Buf *out, Diags *diags)
{
    struct stat status;
    int64_t start = out->count;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        if (status.st_size > limit)
            return too_large(diags, path, limit);
        reserve_for_file(out, status.st_size + 16);
    }
    while (out->count - start <= limit) {
        char *at = buf_reserve(out, 8);
        ssize_t got = read(fd, at, out->capacity - out->count - 1);
        if (got == 0)
            return true;
        if (got < 0 && errno != EINTR)
            return system_error(diags, "read", path);
        out->count += max64(got, 0);
    }
    return too_large(diags, path, limit);
}

bool file_read(const char *path, int64_t limit, Buf *out, Diags *diags)
{
    if (is_standard(path))
        return read_all(STDIN_FILENO, "standard input", limit, out, diags);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return system_error(diags, "read", path);
    bool ok = read_all(fd, path, limit, out, diags);
    close(fd);
    return ok;
}

/* Not mkstemp, whose mode 0600 could be corrected only by changing the process's umask. */
static int create_beside(const char *path, Buf *name)
{
    const char *slash = strrchr(path, '/');
    for (int attempt = 0;; attempt++) {
        name->count = 0;
        buf_printf(name, "%.*s.hlo-tmp-%d-%d", slash ? (int)(slash + 1 - path) : 0, path,
                   (int)getpid(), attempt);
        int fd = open(name->at, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
}

/* Where a path leads through symbolic links, which stay as they are. If that is one of this
 * process's descriptors, as for /dev/stdout, `descriptor` is its number, and otherwise -1. */
static char *follow_links(const char *path, int *descriptor)
{
    enum { MOST_LINKS = 40 };
    Arena arena = {0};
    char link[PATH_MAX], folder[PATH_MAX], own[PATH_MAX];
    *descriptor = -1;
    for (int64_t i = 0, size; i < MOST_LINKS && (size = readlink(path, link, sizeof link)) > 0;
         i++) {
        const char *parent = path_folder(&arena, path);
        if (realpath(parent, folder) && realpath("/proc/self/fd", own) &&
            strcmp(folder, own) == 0) {
            *descriptor = (int)strtol(path_file_name(path), NULL, 10);
            break;
        }
        path = path_join(&arena, parent, str_copy(&arena, (Str){link, size}));
    }
    Buf end = {0};
    buf_text(&end, path);
    arena_free(&arena);
    return (char *)buf_view(&end).at;
}

bool file_is_replaced(const char *path)
{
    int descriptor;
    struct stat status;
    if (is_standard(path))
        return false;
    free(follow_links(path, &descriptor));
    return descriptor < 0 && (stat(path, &status) == 0 ? S_ISREG(status.st_mode) : errno != ELOOP);
}

static void writer_open(Writer *w)
{
    int descriptor;
    struct stat old;
    w->is_open = true;
    w->fd = STDOUT_FILENO;
    if (is_standard(w->path))
        return;
    w->target = follow_links(w->path, &descriptor);
    if (file_is_replaced(w->path)) {
        interrupt_hold();
        w->fd = create_beside(w->target, &w->temporary);
    } else { /* A copy of a descriptor shares its position, and appends if that does. */
        w->fd = descriptor >= 0 ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0)
                                : open(w->path, O_WRONLY | O_CLOEXEC);
    }
    if (w->fd < 0)
        w->error = errno;
    else if (w->temporary.count && stat(w->target, &old) == 0)
        fchmod(w->fd, old.st_mode & 07777);
}

void writer_put(Writer *w, Str bytes)
{
    if (!w->is_open)
        writer_open(w);
    for (int64_t done = 0; done < bytes.count && !w->error;) {
        ssize_t put = write(w->fd, bytes.at + done, bytes.count - done);
        if (put < 0 && errno != EINTR)
            w->error = errno;
        done += max64(put, 0);
    }
}

bool writer_close(Writer *w, Diags *diags)
{
    writer_put(w, (Str){0});
    if (!is_standard(w->path) && w->fd >= 0 && close(w->fd) != 0 && !w->error)
        w->error = errno;
    if (w->temporary.count && w->fd >= 0) {
        if (!w->error && rename(w->temporary.at, w->target) != 0)
            w->error = errno;
        if (w->error)
            unlink(w->temporary.at);
    }
    if (w->temporary.count)
        interrupt_release();
    buf_free(&w->temporary);
    free(w->target);
    errno = w->error;
    return !w->error ||
           system_error(diags, "write", is_standard(w->path) ? "standard output" : w->path);
}

bool file_write_parts(const char *path, const Str *parts, int count, Diags *diags)
{
    Writer w = {.path = path};
    for (int i = 0; i < count; i++)
        writer_put(&w, parts[i]);
    return writer_close(&w, diags);
}

bool file_write(const char *path, Str bytes, Diags *diags)
{
    return file_write_parts(path, &bytes, 1, diags);
}

bool file_make_folder(const char *path, int mode, Diags *diags)
{
    Buf prefix = {0};
    bool ok = true;
    for (const char *at = path; ok && *at; at++) {
        buf_char(&prefix, *at);
        if (at[1] == '/' || at[1] == '\0')
            ok = mkdir(buf_view(&prefix).at, mode) == 0 || errno == EEXIST ||
                 system_error(diags, "create the folder", prefix.at);
    }
    buf_free(&prefix);
    return ok;
}

static void source_adopt(Source *source, const char *path, Buf *text)
{
    Buf name = {0};
    buf_text(&name, path);
    memset(buf_reserve(text, 2), 0, 2);
    *source = (Source){buf_view(&name).at, text->at, text->count};
}

bool source_read(Source *source, const char *path, Diags *diags)
{
    Buf text = {0};
    if (!file_read(path, source_limit, &text, diags)) {
        buf_free(&text);
        return false;
    }
    source_adopt(source, is_standard(path) ? "<stdin>" : path, &text);
    return true;
}

bool source_from_text(Source *source, const char *path, Str text, Diags *diags)
{
    if (text.count > source_limit)
        return too_large(diags, path, source_limit);
    Buf copy = {0};
    buf_str(&copy, text);
    source_adopt(source, path, &copy);
    return true;
}

void source_free(Source *source)
{
    free((char *)source->path);
    free(source->text);
    *source = (Source){0};
}
