#include "base/process.h"
#include "base/test.h"

#include <signal.h>

TEST(process_gets_its_input_folder_and_environment)
{
    Diags diags = {0};
    Process p = {.argv = ARGV("sh", "-c", "cat; pwd; echo $HOME >&2; exit 3"),
                 .environment = ARGV("HOME=a b"),
                 .folder = "/",
                 .input = STR("in ")};
    ck_assert(process_run(&p, &diags));
    ck_assert_int_eq(p.end, PROCESS_EXITED);
    ck_assert_int_eq(p.status, 3);
    ck_assert_str_eq(buf_view(&p.out).at, "in /\n");
    ck_assert_str_eq(buf_view(&p.err).at, "a b\n");
    process_free(&p);
}

TEST(processes_end_in_different_ways)
{
    Diags diags = {0};
    Process list[] = {
        {.argv = ARGV("sh", "-c", "sleep 100; true"), .seconds = 0.05},
        {.argv = ARGV("sh", "-c", "kill -TERM $$")},
        {.argv = ARGV("head", "-c", "3000000", "/dev/zero")},
        {.argv = ARGV("sh", "-c", "sleep 100 & echo left behind"), .seconds = 100},
    };
    ck_assert(process_run_all(list, COUNT_OF(list), 2, &diags));
    ck_assert_int_eq(list[0].end, PROCESS_TIMED_OUT);
    ck_assert(list[1].end == PROCESS_SIGNALLED && list[1].status == SIGTERM);
    ck_assert_int_eq(list[2].out.count, 3000000);
    ck_assert(process_succeeded(&list[3]));
    for (int i = 0; i < COUNT_OF(list); i++)
        process_free(&list[i]);
}

TEST(missing_program_is_an_error_that_names_it)
{
    Diags diags = {0};
    Process p = {.argv = ARGV("no-such-program")};
    ck_assert(!program_exists("no-such-program") && program_exists("sh"));
    ck_assert(!process_run(&p, &diags));
    ck_assert_str_eq(diags.list.at[0].message,
                     "cannot run no-such-program: No such file or directory");
    diags_free(&diags);
}

TEST(quoted_words_survive_a_shell)
{
    Buf out = {0};
    shell_quote_all(&out, ARGV("--a=b", "", "it's $x"));
    ck_assert_str_eq(buf_view(&out).at, "--a=b '' 'it'\\''s $x'");
    buf_free(&out);
}
