#include "cpu/compile.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/interrupt.h"
#include "base/process.h"
#include "cpu/cache.h"
#include "runtime/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#define FOR_THIS_CPU "-march=native"
#else
#include <sys/auxv.h>
#define FOR_THIS_CPU "-mcpu=native"
#endif

static const char fixed_flags[] =
    "-std=gnu11 " FOR_THIS_CPU " -fPIC -fwrapv -fno-strict-aliasing -fno-math-errno -w -pipe "
    "-fno-asynchronous-unwind-tables -fno-stack-protector -fno-semantic-interposition";
static const char link_flags[] = "-shared -nostdlib";
/* Looking through libm and libc would double the time of linking, and the process has both. */
static const char link_libraries[] = "-lgcc";

typedef VEC(const char *) Words;

struct Compiled {
    void *handle;
    int copy; /* The file in memory that it was loaded from, or -1. */
};

typedef struct {
    const CompileJob *job;
    Arena arena;
    Diags *diags;
    const char *compiler; /* A program, and perhaps flags. */
    const char *folder;   /* For the objects and the library. */
    const atomic_bool *cancel;
    _Atomic int64_t taken, done;
    Process *units;
} Build;

static void words_add(Arena *arena, Words *words, const char *text)
{
    while (text && *(text += strspn(text, " \t"))) {
        Str word = {text, (int64_t)strcspn(text, " \t")};
        VEC_PUSH(arena, words, str_copy(arena, word));
        text += word.count;
    }
}

/* The last flag of a kind wins, so those in $CC are said again after ours. Its other words may
 * belong to a wrapper, as in "nice -n 5 cc". */
static const char *users_flags(Build *b)
{
    Words words = {0};
    Buf flags = {0};
    words_add(&b->arena, &words, b->compiler);
    FOR_EACH(word, words) {
        if (**word != '-' && !str_starts_with(str_of(word == words.at ? "" : word[-1]), "-"))
            flags.count = 0; /* This is a program, and those were its wrapper's. */
        else if (**word == '-' && (*word)[1] && strchr("Ofgm", (*word)[1]) &&
                 (strlen(*word) > 2 || strchr("Og", (*word)[1])))
            buf_printf(&flags, " %s", *word);
    }
    return buf_finish(&flags, &b->arena);
}

/* The compiler with the flags in `first`, then `middle` as it is, then the flags in `last`. */
static const char *const *command(Build *b, const char *first, Words middle, const char *last)
{
    Words words = {0};
    words_add(&b->arena, &words, b->compiler);
    words_add(&b->arena, &words, first);
    FOR_EACH(word, middle)
        VEC_PUSH(&b->arena, &words, *word);
    words_add(&b->arena, &words, last);
    VEC_PUSH(&b->arena, &words, NULL);
    return words.at;
}

static void key_add_cpu(Buf *key)
{
#ifdef __x86_64__
    unsigned a, b, c, d;
    if (__get_cpuid(1, &a, &b, &c, &d))
        buf_printf(key, "cpu %x %x %x", a, c, d);
    if (__get_cpuid_count(7, 0, &a, &b, &c, &d))
        buf_printf(key, " %x %x %x", b, c, d);
#else
    buf_printf(key, "cpu %lx %lx", getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
#endif
    buf_char(key, '\n');
}

/* Size and time identify the compiler's program, without the cost of asking for its version. */
static void key_add_program(Arena *arena, Buf *key, const char *name)
{
    const char *path = strchr(name, '/') || !getenv("PATH") ? "." : getenv("PATH");
    for (const char *end; *path; path = end + (*end != 0)) {
        end = strchrnul(path, ':');
        const char *folder = end == path ? "." : str_copy(arena, (Str){path, end - path});
        struct stat status;
        if (stat(path_join(arena, folder, name), &status) == 0) {
            buf_printf(key, "%lld %lld\n", (long long)status.st_size, (long long)status.st_mtime);
            return;
        }
    }
}

static void key_make(Build *b, Buf *key)
{
    const char *const *words = command(b, fixed_flags, (Words){0}, b->job->flags);
    shell_quote_all(key, words);
    buf_printf(key, "%s\n%s %s\n", users_flags(b), link_flags, link_libraries);
    key_add_program(&b->arena, key, words[0]);
    key_add_cpu(key);
    for (int64_t i = 0; i < b->job->unit_count; i++) {
        buf_printf(key, "unit of %lld\n", (long long)b->job->units[i].count);
        buf_str(key, b->job->units[i]);
    }
}

/* The compiler's own temporary files go in the folder too, and so vanish with it. */
static Process compiler_process(Build *b, const char *const *argv, Str input)
{
    const char *environment[] = {arena_printf(&b->arena, "TMPDIR=%s", b->folder), NULL};
    return (Process){argv, COPY_ARRAY(&b->arena, environment, COUNT_OF(environment)),
                     .input = input, .merge_errors = true, .cancel = b->cancel};
}

/* Where the host has lost the exit status, the file that follows -o tells. */
static bool did_its_job(const Process *p)
{
    const char *output = NULL;
    for (const char *const *word = p->argv; *word; word++)
        output = strcmp(*word, "-o") == 0 ? word[1] : output;
    return process_succeeded(p) || (p->end == PROCESS_LOST && access(output, F_OK) == 0);
}

static void *compile_queued_units(void *build)
{
    Build *b = build;
    for (int64_t i; (i = b->taken++) < b->job->unit_count; b->done++) {
        Diags ignored = {0}; /* The process says how it ended. */
        if (!process_run(&b->units[i], &ignored) || !did_its_job(&b->units[i]))
            b->taken = b->job->unit_count;
        diags_free(&ignored);
    }
    return NULL;
}

static void await_thread(Build *b, pthread_t thread)
{
    for (struct timespec until; clock_gettime(CLOCK_REALTIME, &until) == 0;) {
        until.tv_nsec += 250000000;
        until.tv_sec += until.tv_nsec / 1000000000;
        until.tv_nsec %= 1000000000;
        if (pthread_timedjoin_np(thread, NULL, &until) == 0)
            return;
        if (b->job->progress && b->done < b->job->unit_count)
            b->job->progress(b->job->progress_context, b->done, b->job->unit_count);
    }
}

static void run_units(Build *b)
{
    int64_t wanted = min64(b->job->unit_count, runtime_cpu_count()), started = 0;
    pthread_t *threads = NEW_ARRAY(&b->arena, pthread_t, wanted);
    while (started < wanted &&
           pthread_create(&threads[started], NULL, compile_queued_units, b) == 0)
        started++;
    if (started == 0)
        compile_queued_units(b);
    for (int64_t i = 0; i < started; i++)
        await_thread(b, threads[i]);
    if (b->job->progress)
        b->job->progress(b->job->progress_context, b->job->unit_count, b->job->unit_count);
}

static bool report(Build *b, Process *p)
{
    enum { QUOTED_BYTES = 2000 };
    if (did_its_job(p))
        return true;
    diag_error(b->diags, NOWHERE, "the C compiler '%s' %s", b->compiler,
               process_ending(&b->arena, p));
    Str said = buf_view(&p->out);
    if (said.count > 0)
        diag_note(b->diags, NOWHERE, "it said:\n%.*s",
                  (int)min64(said.count - (said.at[said.count - 1] == '\n'), QUOTED_BYTES),
                  said.at);
    return false;
}

static bool build_library(Build *b, const char *library)
{
    int64_t count = b->job->unit_count;
    const char *given = users_flags(b);
    const char *flags = arena_printf(&b->arena, "%s %s%s -c -o", fixed_flags,
                                     b->job->flags ? b->job->flags : "", given);
    Words files = {0};
    words_add(&b->arena, &files, strstr(given, " -g") ? "-o" : "-s -o");
    VEC_PUSH(&b->arena, &files, library);
    b->units = NEW_ARRAY(&b->arena, Process, count);
    for (int64_t i = 0; i < count; i++) {
        const char *object = arena_printf(&b->arena, "%s/%lld.o", b->folder, (long long)i);
        VEC_PUSH(&b->arena, &files, object);
        b->units[i] = compiler_process(b, command(b, flags, (Words){&object, 1, 1}, "-xc -"),
                                       b->job->units[i]);
    }
    run_units(b);
    bool ok = true;
    for (int64_t i = 0; i < count; i++) {
        ok = ok && report(b, &b->units[i]);
        process_free(&b->units[i]);
    }
    Process link = compiler_process(b, command(b, link_flags, files, link_libraries), STR(""));
    ok = ok && process_run(&link, b->diags) && report(b, &link);
    process_free(&link);
    return ok;
}

/* On a file system that is mounted noexec, it loads a copy in memory. That stays open, since the
 * loader knows a library by its path. NULL leaves the reason to dlerror. */
static Compiled *load(Arena *arena, const char *library)
{
    /* The code calls libm, which is hidden from it if libhlo was loaded with RTLD_LOCAL. */
    dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL);
    Compiled code = {dlopen(library, RTLD_NOW), -1};
    if (!code.handle && (code.copy = memfd_create("hlo", MFD_CLOEXEC)) >= 0) {
        const char *copy = arena_printf(arena, "/proc/self/fd/%d", code.copy);
        Diags ignored = {0};
        Buf bytes = {0};
        if (file_read(library, INT32_MAX, &bytes, &ignored) &&
            file_write(copy, buf_view(&bytes), &ignored))
            code.handle = dlopen(copy, RTLD_NOW);
        if (!code.handle)
            close(code.copy);
        buf_free(&bytes);
        diags_free(&ignored);
    }
    if (!code.handle)
        return NULL;
    Compiled *loaded = malloc(sizeof code);
    if (!loaded)
        out_of_memory();
    *loaded = code;
    return loaded;
}

static const char *compiler_command(void)
{
    const char *named = getenv("CC");
    return named && named[strspn(named, " \t")] ? named : "cc";
}

const char *missing_compiler(Arena *arena)
{
    Words words = {0};
    words_add(arena, &words, compiler_command());
    return program_exists(words.at[0]) ? NULL : words.at[0];
}

static Compiled *build_and_load(Build *b, const char *entry, Str key)
{
    const char *missing = missing_compiler(&b->arena);
    if (missing) {
        diag_error(b->diags, NOWHERE, "cannot find the C compiler '%s'", missing);
        diag_note(b->diags, NOWHERE, "install gcc or clang, or name one in CC");
        return NULL;
    }
    b->folder = scratch_folder_new(&b->arena, b->diags);
    if (!b->folder)
        return NULL;
    const char *library = path_join(&b->arena, b->folder, "module.so");
    Compiled *code = NULL;
    if (build_library(b, library)) {
        code = load(&b->arena, library);
        if (!code)
            diag_error(b->diags, NOWHERE, "cannot load the compiled code: %s", dlerror());
        else if (entry)
            cache_store(entry, key, library, b->diags);
    }
    scratch_folder_remove(b->folder);
    return code;
}

Compiled *compile_units(const CompileJob *job, Diags *diags)
{
    Build b = {.job = job, .diags = diags, .compiler = compiler_command()};
    Buf key = {0};
    key_make(&b, &key);
    const char *entry = cache_entry(&b.arena, buf_view(&key), diags);
    Compiled *code = entry && cache_holds(entry, buf_view(&key)) ? load(&b.arena, entry) : NULL;
    if (!code) {
        b.cancel = interrupt_hold();
        code = build_and_load(&b, entry, buf_view(&key));
        interrupt_release();
    }
    buf_free(&key);
    arena_free(&b.arena);
    return code;
}

void *compiled_symbol(const Compiled *code, const char *name)
{
    return dlsym(code->handle, name);
}

void compiled_free(Compiled *code)
{
    if (!code)
        return;
    dlclose(code->handle);
    if (code->copy >= 0)
        close(code->copy);
    free(code);
}
