/* hlo-reduce: shrinks a module while a command keeps failing, or extracts one instruction. */
#include "base/escape.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/interrupt.h"
#include "cli.h"
#include "inspect/failure.h"
#include "inspect/reduce.h"
#include "inspect/surgery.h"
#include "load/load.h"
#include "stablehlo/stablehlo.h"
#include "text/printer.h"
#include "verify/verify.h"

#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    const char *input, *output, *match, *extract;
    Args command;
    LoadOptions load;
    int64_t timeout, depth, max_tries;
    bool verify, quiet;
} Options;

typedef struct {
    Options o;
    Arena arena;
    Diags diags;
    regex_t match;
    Process process;
    const atomic_bool *cancel;
    Failure failure;
    const char *candidate_path, *best_path;
    Buf best;
    long long tries, instructions;
} Session;

static Options parse(int argc, char **argv)
{
    Options o = {.verify = true, .max_tries = INT64_MAX};
    const Flag flags[] = {
        {"o", "FILE", "keep the best result here instead of printing it", .text = &o.output},
        {"match", "REGEX",
         "what the command's output must hold; by default, the\n"
         "words of the error that it first gave",
         .text = &o.match},
        {"timeout", "SECONDS",
         "for each try (default: ten times the first, and at\n"
         "least 10); a first try that times out is a failure too",
         .number = &o.timeout, .least = 1},
        {"max-tries", "N", "stop after this many", .number = &o.max_tries, .least = 1},
        {"verify", .help = "=false: the module and the candidates may be invalid", .on = &o.verify},
        {"quiet", .help = "show no progress", .on = &o.quiet},
        {"extract", "NAME", "instead, make a module of this instruction", .text = &o.extract},
        {"depth", "N", "and of its operands to this depth (default: 0)", .number = &o.depth},
        LOAD_FLAGS(o.load),
        {0},
    };
    Tool tool = {"hlo-reduce", "[OPTION...] [FILE] -- COMMAND... | --extract=NAME [FILE]",
                 "Shrinks a module while the command, given a candidate's path as its last\n"
                 "argument, keeps failing in the same way.",
                 "  hlo-reduce model.hlo -o small.hlo -- hlo-run --random --compare -O\n"
                 "  hlo-reduce model.hlo --match='Check failed' -- python compile.py\n"
                 "  hlo-reduce model.hlo --extract=dot.12 --depth=2 | hlo-run --random\n",
                 .flags = flags};
    Args operands = cli_parse(&tool, argc, argv);
    int64_t files = tool.dashes_at < 0 ? operands.count : tool.dashes_at;
    if (files > 1 || (operands.count > files) == (o.extract != NULL))
        cli_usage_error("name one file, and either --extract=NAME or -- and a command");
    if (o.depth && !o.extract)
        cli_usage_error("--depth is for --extract");
    o.input = files ? operands.at[0] : NULL;
    o.command = (Args){operands.at + files, operands.count - files, operands.count - files};
    return o;
}

static void say(const Session *s, const char *format, ...) PRINTF_LIKE(2);
static void say(const Session *s, const char *format, ...)
{
    Buf text = {0}, safe = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    escape_line(&safe, buf_view(&text));
    if (!s->o.quiet)
        fprintf(stderr, "%shlo-reduce: %s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "",
                buf_view(&safe).at);
    buf_free(&text);
    buf_free(&safe);
}

/* A command that was given a proto gets protos, and one that was given StableHLO gets its text. */
static bool run_command(Session *s, const Module *m, Str text)
{
    Buf other = {0};
    Format format = s->o.load.format;
    bool ok = (format != FORMAT_PROTO || module_serialize(&other, m, PROTO_MODULE, &s->diags)) &&
              (format != FORMAT_STABLEHLO || stablehlo_print(&other, m, &s->diags)) &&
              file_write(s->candidate_path, other.count ? buf_view(&other) : text, &s->diags) &&
              process_run(&s->process, &s->diags) && !*s->process.cancel;
    buf_free(&other);
    s->tries++;
    return ok;
}

static bool fails_alike(Session *s)
{
    return failure_recurs(&s->failure, &s->process) &&
           (!s->o.match || regexec(&s->match, buf_view(&s->process.out).at, 0, NULL, 0) == 0);
}

static bool keep(Session *s, const Module *m, Str text)
{
    s->best.count = 0;
    buf_str(&s->best, text);
    s->instructions = module_instr_count(m);
    return file_write(s->best_path, text, &s->diags);
}

static Judgement judge(void *session, const Module *candidate, Str text)
{
    Session *s = session;
    if (s->tries >= s->o.max_tries || !run_command(s, candidate, text))
        return REDUCTION_STOPPED;
    bool accepted = fails_alike(s);
    if (accepted && !keep(s, candidate, text))
        return REDUCTION_STOPPED;
    if (!s->o.quiet && isatty(STDERR_FILENO))
        fprintf(stderr, "\r\033[Ktry %lld: %lld instructions", s->tries, s->instructions);
    return accepted ? CANDIDATE_ACCEPTED : CANDIDATE_REJECTED;
}

/* Runs the command on the whole module, to learn how it fails and how long it takes. */
static bool first_try(Session *s, const Module *m)
{
    Buf text = {0};
    module_print(&text, m, (PrintOptions){0});
    double start = seconds_now();
    bool ok = run_command(s, m, buf_view(&text));
    if (!s->o.timeout)
        s->process.seconds = fmax(10 * (seconds_now() - start), 10);
    s->failure = failure_of(&s->arena, &s->process);
    s->failure.line = s->o.match ? NULL : s->failure.line;
    const char *program = s->o.command.at[0], *ending = process_ending(&s->arena, &s->process);
    if (ok && process_succeeded(&s->process) && !s->o.match)
        ok = diag_error(&s->diags, NOWHERE, "%s does not fail on this module", program);
    else if (ok && !fails_alike(s))
        ok = diag_error(&s->diags, NOWHERE, "%s %s, but its output does not match '%s'", program,
                        ending, s->o.match);
    ok = ok && keep(s, m, buf_view(&text));
    buf_free(&text);
    if (ok)
        say(s, "%s %s%s%.200s", program, ending, s->failure.line ? ": " : "",
            s->failure.line ? s->failure.line : "");
    return ok;
}

static void prepare(Session *s, const char *scratch)
{
    if (s->o.load.format == FORMAT_STABLEHLO && !s->o.verify) /* Only what is valid prints as it. */
        s->o.load.format = FORMAT_TEXT;
    Format format = s->o.load.format;
    s->candidate_path = path_join(&s->arena, scratch,
                                  format == FORMAT_PROTO       ? "candidate.pb"
                                  : format == FORMAT_STABLEHLO ? "candidate.mlir"
                                                               : "candidate.hlo");
    /* Something like a pipe is written only once, at the end. */
    s->best_path =
        file_is_replaced(s->o.output) ? s->o.output : path_join(&s->arena, scratch, "best.hlo");
    VEC_PUSH(&s->arena, &s->o.command, s->candidate_path);
    VEC_PUSH(&s->arena, &s->o.command, NULL);
    s->process = (Process){s->o.command.at, .merge_errors = true, .seconds = (double)s->o.timeout,
                           .cancel = s->cancel};
}

static bool reduce(Session *s, const Module *m)
{
    const char *scratch = scratch_folder_new(&s->arena, &s->diags);
    if (!scratch)
        return false;
    prepare(s, scratch);
    bool ok = first_try(s, m), keep_scratch = false;
    if (ok) {
        if (s->best_path != s->o.output && isatty(STDERR_FILENO))
            say(s, "the best so far is kept in %s", s->best_path);
        module_reduce(m, (ReduceOptions){judge, s, !s->o.verify});
        say(s, "%lld -> %lld instructions in %lld tries%s", (long long)module_instr_count(m),
            s->instructions, s->tries, *s->process.cancel ? ", interrupted" : "");
        keep_scratch =
            s->best_path != s->o.output && !file_write(s->o.output, buf_view(&s->best), &s->diags);
    }
    if (keep_scratch)
        diag_note(&s->diags, NOWHERE, "the result is in %s", s->best_path);
    else
        scratch_folder_remove(scratch);
    return ok && !s->diags.errors;
}

static bool extract(Session *s, Module *m)
{
    if (!module_extract(m, s->o.extract, s->o.depth, &s->diags) ||
        (s->o.verify && !module_verify(m, VERIFY_SHAPES, &s->diags)))
        return false;
    module_print(&s->best, m, (PrintOptions){0});
    return file_write(s->o.output, buf_view(&s->best), &s->diags);
}

int main(int argc, char **argv)
{
    Session s = {.o = parse(argc, argv)};
    const char *pattern = s.o.match ? s.o.match : "";
    if (regcomp(&s.match, pattern, REG_EXTENDED | REG_NOSUB | REG_NEWLINE) != 0)
        cli_usage_error("--match takes a regular expression, not '%s'", pattern);
    Source source = {0};
    Module *m = NULL;
    if (source_read(&source, s.o.input, &s.diags)) {
        s.o.load.format = source_format(&source, s.o.load.format);
        m = module_from_source(&source, s.o.load, &s.diags);
    }
    bool ok = m && (!s.o.verify || module_verify(m, VERIFY_SHAPES, &s.diags));
    if (m && !ok)
        diag_note(&s.diags, NOWHERE, "to reduce an invalid module, give --verify=false");
    s.cancel = interrupt_hold();
    ok = ok && (s.o.extract ? extract(&s, m) : reduce(&s, m));
    module_free(m);
    source_free(&source);
    regfree(&s.match);
    process_free(&s.process);
    buf_free(&s.best);
    arena_free(&s.arena);
    int status = cli_finish(&s.diags, ok);
    interrupt_release();
    return status;
}
