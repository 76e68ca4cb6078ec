#include "cpu/compile.h"

#include "base/folder.h"
#include "base/process.h"
#include "cpu/cache.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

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
static const char link_flags[] = "-shared -nostdlib -s";
/* Looking through libm and libc would double the time of linking, and the process has both. */
static const char link_libraries[] = "-lgcc";

typedef VEC(const char *) Words;

typedef struct {
    const CompileJob *job;
    Arena arena;
    Diags *diags;
    const char *compiler; /* A program, and perhaps flags. */
    const char *folder;   /* For the objects and the library. */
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
    buf_printf(key, "\n%s %s\n", link_flags, link_libraries);
    key_add_program(&b->arena, key, words[0]);
    key_add_cpu(key);
    for (int64_t i = 0; i < b->job->unit_count; i++) {
        buf_printf(key, "unit of %lld\n", (long long)b->job->units[i].count);
        buf_str(key, b->job->units[i]);
    }
}

static void *compile_queued_units(void *build)
{
    Build *b = build;
    for (int64_t i; (i = b->taken++) < b->job->unit_count; b->done++) {
        Diags ignored = {0}; /* The process says how it ended. */
        if (!process_run(&b->units[i], &ignored) || !process_succeeded(&b->units[i]))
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
    int64_t wanted = min64(b->job->unit_count, processor_count()), started = 0;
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
    if (process_succeeded(p))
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
    const char *flags =
        arena_printf(&b->arena, "%s %s -c -o", fixed_flags, b->job->flags ? b->job->flags : "");
    Words files = {0};
    VEC_PUSH(&b->arena, &files, "-o");
    VEC_PUSH(&b->arena, &files, library);
    b->units = NEW_ARRAY(&b->arena, Process, count);
    for (int64_t i = 0; i < count; i++) {
        const char *object = arena_printf(&b->arena, "%s/%lld.o", b->folder, (long long)i);
        VEC_PUSH(&b->arena, &files, object);
        b->units[i] = (Process){.argv = command(b, flags, (Words){&object, 1, 1}, "-xc -"),
                                .input = b->job->units[i],
                                .merge_errors = true};
    }
    run_units(b);
    bool ok = true;
    for (int64_t i = 0; i < count; i++) {
        ok = ok && report(b, &b->units[i]);
        process_free(&b->units[i]);
    }
    Process link = {.argv = command(b, link_flags, files, link_libraries), .merge_errors = true};
    ok = ok && process_run(&link, b->diags) && report(b, &link);
    process_free(&link);
    return ok;
}

static void *build_and_load(Build *b, const char *entry, Str key)
{
    const char *program = command(b, NULL, (Words){0}, NULL)[0];
    if (!program_exists(program)) {
        diag_error(b->diags, NOWHERE,
                   "cannot find the C compiler '%s', which the cpu backend needs", program);
        diag_note(b->diags, NOWHERE,
                  "install gcc or clang, name one in CC, or use --backend=interpreter");
        return NULL;
    }
    b->folder = scratch_folder_new(&b->arena, b->diags);
    if (!b->folder)
        return NULL;
    const char *library = path_join(&b->arena, b->folder, "module.so");
    void *handle = NULL;
    if (build_library(b, library)) {
        handle = dlopen(library, RTLD_NOW);
        if (!handle)
            diag_error(b->diags, NOWHERE, "cannot load the compiled code: %s", dlerror());
        else if (entry)
            cache_store(entry, key, library, b->diags);
    }
    scratch_folder_remove(b->folder);
    return handle;
}

Compiled *compile_units(const CompileJob *job, Diags *diags)
{
    const char *named = getenv("CC");
    Build b = {.job = job,
               .diags = diags,
               .compiler = named && named[strspn(named, " \t")] ? named : "cc"};
    Buf key = {0};
    key_make(&b, &key);
    const char *entry = cache_entry(&b.arena, buf_view(&key), diags);
    void *handle = entry && cache_holds(entry, buf_view(&key)) ? dlopen(entry, RTLD_NOW) : NULL;
    if (!handle)
        handle = build_and_load(&b, entry, buf_view(&key));
    buf_free(&key);
    arena_free(&b.arena);
    return handle;
}

void *compiled_symbol(const Compiled *code, const char *name)
{
    return dlsym((void *)code, name);
}

void compiled_free(Compiled *code)
{
    if (code)
        dlclose(code);
}
