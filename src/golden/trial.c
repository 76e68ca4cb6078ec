#include "golden/trial.h"

#include "base/file.h"
#include "base/folder.h"
#include "golden/pattern.h"
#include "golden/text_diff.h"

#include <unistd.h>

enum { STEP_MARK = '\036' /* A script writes it to standard error before each line. */ };
enum { ERROR_BYTES_SHOWN = 4000 };

/* What lit gives a RUN line. `not` does not take a crash, or a missing program, for a failure. */
static const char script_prelude[] =
    "set -o pipefail; folder=$PWD\n"
    "FileCheck() { \"$HLO_TEST\" --filecheck \"$@\"; }\n"
    "not() {\n"
    "  if [ \"$1\" = --crash ]; then shift; \"$@\" && return 1; [ $? -gt 128 ]; return; fi\n"
    "  if \"$@\"; then return 1; else [ $? -lt 126 ]; fi\n"
    "}\n";

bool trial_fail(Trial *t, const char *format, ...)
{
    Buf reason = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&reason, format, args);
    va_end(args);
    buf_printf(&t->outcome->details, "%s\n", buf_view(&reason).at);
    if (t->outcome->verdict != VERDICT_FAILED)
        t->outcome->reason = str_copy(t->arena, buf_view(&reason));
    t->outcome->verdict = VERDICT_FAILED;
    buf_free(&reason);
    return false;
}

bool trial_fail_for_diags(Trial *t)
{
    if (t->outcome->verdict != VERDICT_FAILED)
        t->outcome->reason = str_copy(t->arena, str_of(t->diags.list.at->message));
    t->outcome->verdict = VERDICT_FAILED;
    diags_print(&t->outcome->details, &t->diags, "hlo-test", false);
    diags_free(&t->diags);
    return false;
}

static void skip(Trial *t, const char *reason)
{
    t->outcome->verdict = VERDICT_SKIPPED;
    t->outcome->reason = reason;
}

const char *trial_path(Trial *t, const char *path)
{
    return path_join(t->arena, t->test->folder, path);
}

static double time_limit(const Trial *t)
{
    return t->test->seconds > 0 ? t->test->seconds : t->options->seconds;
}

bool trial_spawn(Trial *t, Process *p)
{
    double left = t->deadline - seconds_now();
    p->folder = t->test->folder;
    p->seconds = left > 0 ? left : 1e-9;
    p->cancel = t->options->cancel;
    bool started = process_run(p, &t->diags);
    p->seconds = time_limit(t); /* For messages. */
    return started || trial_fail_for_diags(t);
}

static const char *const *script_argv(Trial *t)
{
    Buf script = {0};
    buf_text(&script, script_prelude);
    FOR_EACH(line, t->test->script) {
        if (t->test->script.count > 1)
            buf_printf(&script, "printf %c >&2\n", STEP_MARK);
        /* The lines of a manifest's script stop at the first failure too. */
        buf_text(&script, t->test->name ? "set -e; eval " : "eval ");
        shell_quote(&script, line->command);
        buf_text(&script, t->test->name ? "\n" : " || exit\n");
    }
    const char *argv[] = {"bash", "-c", buf_finish(&script, t->arena), NULL};
    return COPY_ARRAY(t->arena, argv, COUNT_OF(argv));
}

static const char *const *command_argv(Trial *t)
{
    WordVec argv = {0};
    FOR_EACH(word, t->test->command)
        VEC_PUSH(t->arena, &argv, case_expand(t->arena, *word, "tmp", t->scratch));
    VEC_PUSH(t->arena, &argv, NULL);
    return argv.at;
}

static bool run_command(Trial *t)
{
    const Case *test = t->test;
    Buf input = {0};
    if (test->stdin_path &&
        !file_read(trial_path(t, test->stdin_path), PROCESS_OUTPUT_LIMIT, &input, &t->diags)) {
        buf_free(&input);
        return trial_fail_for_diags(t);
    }
    const char *environment[] = {arena_printf(t->arena, "HLO_TEST=%s", t->options->self),
                                 arena_printf(t->arena, "tmp=%s", t->scratch),
                                 arena_printf(t->arena, "input=%s", test->input ? test->input : ""),
                                 arena_printf(t->arena, "name=%s", test->stem ? test->stem : ""),
                                 NULL};
    t->process = (Process){.argv = test->script.count ? script_argv(t) : command_argv(t),
                           .environment = COPY_ARRAY(t->arena, environment, COUNT_OF(environment)),
                           .input = buf_view(&input)};
    bool ok = trial_spawn(t, &t->process);
    buf_free(&input);
    return ok;
}

void trial_quote(Trial *t, Str text)
{
    Buf *details = &t->outcome->details;
    buf_bytes(details, text.at, min64(text.count, ERROR_BYTES_SHOWN));
    if (text.count > ERROR_BYTES_SHOWN)
        buf_text(details, "...\n");
    else if (text.count && !str_ends_with(text, "\n"))
        buf_char(details, '\n');
}

static bool check_status(Trial *t)
{
    Process *p = &t->process;
    const Case *test = t->test;
    if (p->end == PROCESS_EXITED && p->status == test->status)
        return true;
    Str errors = buf_view(&p->err);
    int64_t steps = 0;
    for (const char *mark; (mark = memchr(errors.at, STEP_MARK, errors.count)); steps++)
        errors = (Str){mark + 1, errors.at + errors.count - mark - 1};
    const char *ending = process_ending(t->arena, p);
    if (test->name && p->end == PROCESS_EXITED) {
        trial_fail(t, "the command %s, not %lld", ending, (long long)test->status);
    } else if (test->name) {
        trial_fail(t, "the command %s", ending);
    } else {
        int64_t step = min64(max64(steps - 1, 0), test->script.count - 1);
        diag_error(&t->diags, test->script.at[step].place, "this command %s", ending);
        if (strstr(test->script.at[step].command, "\xc2\xa0"))
            diag_note(&t->diags, NOWHERE, "it holds a no-break space, which is not a blank");
        trial_fail_for_diags(t);
    }
    trial_quote(t, errors);
    return false;
}

static bool stderr_holds(Trial *t, const char *text)
{
    return memmem(buf_view(&t->process.err).at, t->process.err.count, text, strlen(text));
}

static bool claim(Claims *claims, const char *path)
{
    void **slot = map_str_slot(&claims->claimed, str_of(str_copy(&claims->arena, str_of(path))));
    bool first = !*slot;
    *slot = claims;
    return first;
}

static bool rewrite(Trial *t, const char *path, Str actual)
{
    if (!file_make_folder(path_folder(t->arena, path), 0777, &t->diags) ||
        !file_write(path, actual, &t->diags))
        return trial_fail_for_diags(t);
    buf_printf(&t->outcome->details, "updated %s\n", path);
    return true;
}

static bool compare(Trial *t, const char *path, const char *what, Str actual, Agrees *agrees)
{
    bool may_rewrite = t->options->update && claim(t->claims, path);
    if (access(path, F_OK) != 0)
        return may_rewrite ? rewrite(t, path, actual)
                           : trial_fail(t, "%s is missing; --update writes it", path);
    Source golden;
    if (!source_read(&golden, path, &t->diags))
        return trial_fail_for_diags(t);
    Buf explanation = {0};
    bool ok = agrees(t, &golden, actual, &explanation);
    if (!ok && may_rewrite) {
        ok = rewrite(t, path, actual);
    } else if (!ok) {
        trial_fail(t, "%s differs from %s%s", what, path,
                   t->options->update ? ", which another case also names" : "");
        buf_str(&t->outcome->details, buf_view(&explanation));
    }
    buf_free(&explanation);
    source_free(&golden);
    return ok;
}

bool trial_compare(Trial *t, const char *path, const char *what, Str actual, Agrees *agrees)
{
    if (t->options->update)
        pthread_mutex_lock(&t->claims->lock);
    bool ok = compare(t, trial_path(t, path), what, actual, agrees);
    if (t->options->update)
        pthread_mutex_unlock(&t->claims->lock);
    return ok;
}

/* An editor or a checkout may have given the golden a byte order mark and carriage returns. */
static bool same_text(UNUSED Trial *t, const Source *golden, Str actual, Buf *explanation)
{
    Str text = {golden->text, golden->size};
    int64_t mark = str_starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    Buf plain = {0};
    text_canonicalize(&plain, (Str){text.at + mark, text.count - mark}, false);
    bool same = str_equal(text, actual) || str_equal(buf_view(&plain), actual);
    if (!same)
        text_diff(explanation, buf_view(&plain), actual);
    buf_free(&plain);
    return same;
}

static void check_patterns(Trial *t, Str output)
{
    Source checks = {0}, input = {"<stdout>", (char *)output.at, output.count};
    if (!source_read(&checks, trial_path(t, t->test->check_path), &t->diags) ||
        filecheck(&checks, &input, (CheckOptions){0}, &t->diags) != CHECKS_PASS)
        trial_fail_for_diags(t);
    source_free(&checks);
}

static void check_output(Trial *t)
{
    const Case *test = t->test;
    Str out = buf_view(&t->process.out), err = buf_view(&t->process.err);
    if (test->error && !stderr_holds(t, test->error)) {
        trial_fail(t, "standard error does not have '%s'", test->error);
        trial_quote(t, err);
    }
    if (test->stdout_path)
        trial_compare(t, test->stdout_path, "standard output", out, same_text);
    if (test->stderr_path)
        trial_compare(t, test->stderr_path, "standard error", err, same_text);
    if (test->check_path)
        check_patterns(t, out);
    trial_check_module(t);
}

static void check_known_failure(Trial *t)
{
    if (process_succeeded(&t->process))
        trial_fail(t, "it passes, but XFAIL says that it fails");
}

void trial_run(Trial *t)
{
    const Case *test = t->test;
    if (test->skipped) {
        skip(t, test->skipped);
        return;
    }
    t->deadline = seconds_now() + time_limit(t);
    t->scratch = scratch_folder_new(t->arena, &t->diags);
    if (t->scratch ? run_command(t) : trial_fail_for_diags(t)) {
        if (test->skip_on && !process_succeeded(&t->process) && stderr_holds(t, test->skip_on))
            skip(t, test->skip_on);
        else if (test->is_known_to_fail && t->process.end == PROCESS_EXITED)
            check_known_failure(t);
        else if (check_status(t))
            check_output(t);
    }
    scratch_folder_remove(t->scratch);
    process_free(&t->process);
    diags_free(&t->diags);
}
