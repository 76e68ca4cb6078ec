#include "base/file.h"
#include "base/folder.h"
#include "base/test.h"
#include "cpu/cache.h"
#include "cpu/compile.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

/* Each test runs in a process of its own, so it may change the environment. */
typedef struct {
    Arena arena;
    Diags diags;
    const char *folder, *cache;
} Fixture;

static void fixture_start(Fixture *f)
{
    *f = (Fixture){0};
    f->folder = scratch_folder_new(&f->arena, &f->diags);
    f->cache = path_join(&f->arena, f->folder, "cache");
    setenv("HLO_CACHE_DIR", f->cache, 1);
}

static void fixture_end(Fixture *f)
{
    scratch_folder_remove(f->folder);
    diags_free(&f->diags);
    arena_free(&f->arena);
}

/* Sets CC to a script that runs `line` and then the real compiler. */
static void wrap_compiler(Fixture *f, const char *line)
{
    const char *path = path_join(&f->arena, f->folder, "wrapper");
    ck_assert(file_write(
        path, str_of(arena_printf(&f->arena, "#!/bin/sh\n%s\nexec cc \"$@\"\n", line)), &f->diags));
    chmod(path, 0700);
    setenv("CC", path, 1);
}

static Paths cache_entries(Fixture *f)
{
    Paths paths = {0};
    folder_list(&f->arena, f->cache, &paths, &f->diags);
    return paths;
}

static void count_reports(void *context, int64_t done, int64_t total)
{
    ((int *)context)[done == total]++;
}

/* Compiles two units of which one calls the other, and returns the answer, or -1. */
static int compile_answer(const char *flags, int reports[2], Diags *diags)
{
    const Str units[] = {STR("int half(void); int answer(void) { return 2 * half(); }"),
                         STR("int half(void) { return HALF; }")};
    Compiled *code = compile_units(
        &(CompileJob){units, 2, flags, reports ? count_reports : NULL, reports}, diags);
    int (*answer)(void) = code ? compiled_symbol(code, "answer") : NULL;
    int result = answer ? answer() : -1;
    compiled_free(code);
    return result;
}

static void assert_said(const Diags *diags, const char *words)
{
    Buf text = {0};
    diags_print(&text, diags, "test", false);
    ck_assert_msg(strstr(buf_view(&text).at, words), "got: %s", text.at);
    buf_free(&text);
}

TEST(the_cache_spares_the_compiler_until_a_flag_changes)
{
    Fixture f;
    fixture_start(&f);
    wrap_compiler(&f, "[ -z \"$REFUSE\" ] || exit 3");
    ck_assert_int_eq(compile_answer("-DHALF=21", NULL, &f.diags), 42);
    setenv("REFUSE", "1", 1);
    ck_assert_int_eq(compile_answer("-DHALF=21", NULL, &f.diags), 42);
    ck_assert_int_eq(f.diags.list.count, 0);
    ck_assert_int_eq(compile_answer("-DHALF=4", NULL, &f.diags), -1);
    assert_said(&f.diags, "exited with status 3");
    fixture_end(&f);
}

TEST(a_damaged_entry_is_replaced)
{
    Fixture f;
    fixture_start(&f);
    ck_assert_int_eq(compile_answer("-DHALF=21", NULL, &f.diags), 42);
    const char *entry = cache_entries(&f).at[0];
    Buf whole = {0}, now = {0};
    ck_assert(file_read(entry, INT32_MAX, &whole, &f.diags));
    for (int truncated = 0; truncated < 2; truncated++) {
        whole.at[100] ^= 1;
        ck_assert(file_write(entry, (Str){whole.at, whole.count >> truncated}, &f.diags));
        whole.at[100] ^= 1;
        ck_assert_int_eq(compile_answer("-DHALF=21", NULL, &f.diags), 42);
        now.count = 0;
        ck_assert(file_read(entry, INT32_MAX, &now, &f.diags));
        ck_assert(now.count == whole.count && now.at[100] == whole.at[100]);
    }
    buf_free(&whole);
    buf_free(&now);
    fixture_end(&f);
}

TEST(an_unusable_cache_is_only_a_warning)
{
    Fixture f;
    fixture_start(&f);
    mkdir(f.cache, 0700);
    chmod(f.cache, 0777);
    ck_assert_int_eq(compile_answer("-DHALF=21", NULL, &f.diags), 42);
    assert_said(&f.diags, "other users can write there");
    ck_assert_int_eq(cache_entries(&f).count, 0);
    setenv("HLO_CACHE_DIR", "/dev/null/cache", 1);
    ck_assert_int_eq(compile_answer("-DHALF=21", NULL, &f.diags), 42);
    assert_said(&f.diags, "not cached");
    ck_assert_int_eq(f.diags.errors, 0);
    fixture_end(&f);
}

static void *compile_in_thread(void *result)
{
    Diags diags = {0};
    *(int *)result = compile_answer("-DHALF=21", NULL, &diags) + (int)diags.list.count;
    diags_free(&diags);
    return NULL;
}

TEST(two_builds_at_once_leave_one_entry)
{
    Fixture f;
    fixture_start(&f);
    int results[2];
    pthread_t other;
    ck_assert_int_eq(pthread_create(&other, NULL, compile_in_thread, &results[0]), 0);
    compile_in_thread(&results[1]);
    pthread_join(other, NULL);
    ck_assert(results[0] == 42 && results[1] == 42);
    ck_assert_int_eq(cache_entries(&f).count, 1);
    fixture_end(&f);
}

TEST(a_missing_or_complaining_compiler_is_an_error)
{
    Fixture f;
    fixture_start(&f);
    ck_assert_int_eq(compile_answer(NULL, NULL, &f.diags), -1);
    assert_said(&f.diags, "HALF");
    setenv("CC", "no-such-compiler -O3", 1);
    ck_assert_int_eq(compile_answer("-DHALF=21", NULL, &f.diags), -1);
    assert_said(&f.diags, "cannot find the C compiler 'no-such-compiler'");
    fixture_end(&f);
}

TEST(the_flags_in_cc_have_the_last_word)
{
    Fixture f;
    fixture_start(&f);
    setenv("CC", "nice -n 1 cc -fno-fast-math", 1);
    ck_assert_int_eq(compile_answer("-ffast-math -DHALF=__FAST_MATH__", NULL, &f.diags), -1);
    setenv("CC", "nice -n 1 cc", 1);
    ck_assert_int_eq(compile_answer("-ffast-math -DHALF=__FAST_MATH__", NULL, &f.diags), 2);
    fixture_end(&f);
}

TEST(a_host_may_ignore_sigchld)
{
    Fixture f;
    fixture_start(&f);
    signal(SIGCHLD, SIG_IGN);
    ck_assert_int_eq(compile_answer("-DHALF=21", NULL, &f.diags), 42);
    ck_assert_int_eq(compile_answer(NULL, NULL, &f.diags), -1);
    assert_said(&f.diags, "HALF");
    fixture_end(&f);
}

TEST(a_slow_compiler_reports_progress)
{
    Fixture f;
    fixture_start(&f);
    wrap_compiler(&f, "case \"$*\" in *-xc*) sleep 0.4;; esac");
    int reports[2] = {0};
    ck_assert_int_eq(compile_answer("-DHALF=21", reports, &f.diags), 42);
    ck_assert(reports[0] > 0 && reports[1] == 1);
    fixture_end(&f);
}

TEST(trimming_removes_the_oldest_entries_and_nothing_else)
{
    static const char *const names[] = {"notes.txt", "old.hlo.so", "recent.hlo.so"};
    Fixture f;
    fixture_start(&f);
    const char *paths[COUNT_OF(names)];
    for (int i = 0; i < COUNT_OF(names); i++) {
        paths[i] = path_join(&f.arena, f.folder, names[i]);
        ck_assert(file_write(paths[i], STR("0123456789"), &f.diags));
        utime(paths[i], &(struct utimbuf){i + 1, i + 1});
    }
    cache_trim(f.folder, 15);
    for (int i = 0; i < COUNT_OF(names); i++)
        ck_assert_int_eq(access(paths[i], F_OK) == 0, i != 1);
    fixture_end(&f);
}
