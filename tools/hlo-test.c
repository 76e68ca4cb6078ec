/* hlo-test: runs golden tests. */
#include "base/file.h"
#include "base/folder.h"
#include "base/interrupt.h"
#include "cli.h"
#include "filecheck_main.h"
#include "golden/suite.h"
#include "runtime/host.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const char *filter, *junit, *self;
    int64_t jobs, timeout;
    bool update, verbose, list, filecheck;
    long long totals[VERDICT_COUNT];
    Writer out;
} Session;

static Args parse(Session *s, int argc, char **argv)
{
    const Flag flags[] = {
        {"update", .help = "rewrite the goldens that differ or are missing", .on = &s->update},
        {"filter", "REGEX", "run only the cases that match, as --list shows them",
         .text = &s->filter},
        {"list", .help = "list the cases and run none", .on = &s->list},
        {"jobs", "N", "cases to run at once (default: one per CPU)", .number = &s->jobs,
         .least = 1},
        {"timeout", "SECONDS", "for each case without a limit of its own (default: 120)",
         .number = &s->timeout, .least = 1},
        {"junit", "FILE", "also write the results as JUnit XML", .text = &s->junit},
        {"verbose", .help = "show the cases that pass too", .on = &s->verbose},
        {"filecheck", .help = "as the first argument: be FileCheck", .on = &s->filecheck},
        {0},
    };
    Tool tool = {"hlo-test", "[OPTION...] PATH...",
                 "Runs golden tests. A PATH is a YAML manifest, a file with // RUN: lines, or a\n"
                 "folder to search for manifest.yaml and for .hlo files with such lines.",
                 "  hlo-test checks/\n"
                 "  hlo-test --update --filter=attention checks/manifest.yaml\n"
                 "  hlo-opt -O model.hlo | hlo-test --filecheck model.hlo\n",
                 .flags = flags};
    Args paths = cli_parse(&tool, argc, argv);
    if (s->filecheck)
        cli_usage_error("--filecheck must come first");
    if (!paths.count)
        cli_usage_error("name a manifest, a file with RUN lines or a folder");
    return paths;
}

/* Returns this program's path. Cases then find the tools beside it before any others. */
static const char *prefer_own_tools(Arena *arena)
{
    char *real = realpath("/proc/self/exe", NULL);
    if (!real)
        return "hlo-test";
    const char *self = str_copy(arena, str_of(real)), *path = getenv("PATH");
    free(real);
    setenv("PATH", arena_printf(arena, "%s:%s", path_folder(arena, self), path ? path : "/bin"), 1);
    return self;
}

static void report(void *session, const Outcome *outcome)
{
    Session *s = session;
    s->totals[outcome->verdict]++;
    if (outcome->verdict == VERDICT_PASSED && !s->verbose && !outcome->details.count)
        return;
    Buf text = {0};
    outcome_print(&text, outcome, cli_wants_colour(STDOUT_FILENO));
    writer_put(&s->out, buf_view(&text));
    buf_free(&text);
}

static bool write_junit(const Session *s, const Outcome *outcomes, int64_t count, Diags *diags)
{
    Buf text = {0};
    outcomes_print_junit(&text, outcomes, count);
    bool ok = !s->junit || file_write(s->junit, buf_view(&text), diags);
    buf_free(&text);
    return ok;
}

/* Where there are no results, the report says why, or CI would show that of an earlier run. */
static void write_junit_of_errors(const Session *s, const char *reason, Diags *diags)
{
    Outcome outcome = {&(Case){.file = "hlo-test", .name = "the suite runs"}, VERDICT_FAILED,
                       .reason = reason};
    diags_print(&outcome.details, diags, "hlo-test", false);
    write_junit(s, &outcome, 1, diags);
    outcome_free(&outcome);
}

static bool run(Session *s, Suite *suite, Diags *diags)
{
    Arena *arena = &suite->arena;
    int64_t count = suite->cases.count;
    Outcome *outcomes = NEW_ARRAY(arena, Outcome, count);
    SuiteOptions options = {(int)min64(s->jobs, 256),
                            (double)s->timeout,
                            s->update,
                            s->self,
                            interrupt_hold(),
                            report,
                            s};
    suite_run(suite, options, outcomes);
    if (*options.cancel)
        write_junit_of_errors(s, "it was interrupted", diags);
    interrupt_release();

    bool ok = write_junit(s, outcomes, count, diags);
    for (int64_t i = 0; i < count; i++)
        outcome_free(&outcomes[i]);
    const long long *totals = s->totals;
    if (totals[VERDICT_SKIPPED])
        writer_put(&s->out, str_of(arena_printf(arena, "%lld skipped\n", totals[VERDICT_SKIPPED])));
    writer_put(&s->out, str_of(arena_printf(arena, "%lld passed, %lld failed\n",
                                            totals[VERDICT_PASSED], totals[VERDICT_FAILED])));
    if (totals[VERDICT_SKIPPED] == count)
        return diag_error(diags, NOWHERE, "every case was skipped");
    return ok && !totals[VERDICT_FAILED];
}

static bool load(const Session *s, Suite *suite, Args paths, Diags *diags)
{
    bool ok = true;
    FOR_EACH(path, paths)
        ok &= suite_load(suite, *path, diags);
    return ok && (!s->filter || suite_filter(suite, s->filter, diags)) &&
           (suite->cases.count ||
            diag_error(diags, NOWHERE, s->filter ? "no case matches the filter" : "found no case"));
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--filecheck") == 0)
        return filecheck_main(argc - 1, argv + 1);
    Session s = {.jobs = runtime_cpu_count(), .timeout = 120};
    Args paths = parse(&s, argc, argv);
    Diags diags = {0};
    Suite suite = {0};
    s.self = prefer_own_tools(&suite.arena);
    bool ok = load(&s, &suite, paths, &diags);
    if (!ok)
        write_junit_of_errors(&s, "its cases cannot be read", &diags);
    for (int64_t i = 0; ok && s.list && i < suite.cases.count; i++) {
        writer_put(&s.out, str_of(case_title(&suite.arena, &suite.cases.at[i])));
        writer_put(&s.out, STR("\n"));
    }
    ok = ok && (s.list || run(&s, &suite, &diags));
    ok &= writer_close(&s.out, &diags);
    suite_free(&suite);
    return cli_finish(&diags, ok);
}
