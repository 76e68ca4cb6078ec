/* hlo-opt: reads a module, verifies it, runs passes, and prints it or one of its stages. */
#include "base/file.h"
#include "cli.h"
#include "cpu/cpu.h"
#include "load/load.h"
#include "pass_flags.h"
#include "passes/partition/partition.h"
#include "stablehlo/stablehlo.h"
#include "stages.h"
#include "text/reader.h"

#include <stdio.h>
#include <stdlib.h>

enum { VERIFY_TRUE, VERIFY_FALSE, VERIFY_LAYOUT, VERIFY_EACH };

static struct {
    const char *output, *stage;
    LoadOptions load;
    int64_t platform, verify, style, vector_choice;
    bool time_passes, split, large_constants, emit_proto;
    bool list_passes, help_passes, print_pipeline, list_stages;
    StageOptions stage_options;
} opt = {.large_constants = true};

static const Flag flags[] = {
    {"o", "FILE", "write there, not to standard output", .text = &opt.output},
    LOAD_FLAGS(opt.load),
    {"split-input-file", .help = "read several modules, cut at '// -----' and at each HloModule",
     .on = &opt.split},
    {"verify", "true|false|layout|each",
     "check the input and the result (the default); nothing;\nlayouts too; or after every pass",
     .number = &opt.verify},
    PASS_FLAGS,
    {"platform", "transforms|cpu", "with cpu, also run that backend's passes",
     .number = &opt.platform, .synonyms = "cpu=cpu|host=cpu|interpreter=transforms"},
    {"stage", "NAME", "what to print; by default hlo, or as -o FILE.pb, .pbtxt or .mlir says",
     .text = &opt.stage},
    {"style", "default|short|canonical|2018", "XLA's default, short or canonical text, or 2018's",
     .number = &opt.style},
    {"focus", "NAME",
     "with dot and html: draw around this instruction,\ncomputation, scope or FILE:LINE",
     .text = &opt.stage_options.picture.focus},
    {"radius", "N", "and this many edges from it (default: 3)",
     .number = &opt.stage_options.picture.radius, .least = 1},
    {"name", "NAME", "with c and h: the function is NAME_run (default: the module's name)",
     .text = &opt.stage_options.standalone.name},
    {"vector-bytes", "16|32|64", "with c: the width of the model's own loops",
     .number = &opt.vector_choice},
    {"xla_dump_large_constants", .help = "with =false, print big constants as {...}",
     .on = &opt.large_constants},
    {"time-passes", .help = "report each pass's time on standard error", .on = &opt.time_passes},
    {"emit-proto", .help = "the same as --stage=pbtxt", .on = &opt.emit_proto},
    {"list-passes", .help = "print the passes' names", .on = &opt.list_passes},
    {"help-passes", .help = "print what each pass does", .on = &opt.help_passes},
    {"print-pipeline", .help = "print the pipeline file of -O", .on = &opt.print_pipeline},
    {"list-stages", .help = "print the stages' names", .on = &opt.list_stages},
    {0},
};

static Tool tool = {
    .name = "hlo-opt",
    .synopsis = "[OPTION...] [FILE]",
    .description =
        "Reads an HLO module from FILE or standard input, verifies it, runs passes on it\n"
        "and prints it. It also takes its --xla_* options from XLA_FLAGS; others are ignored.",
    .examples = "  hlo-opt model.hlo\n"
                "  hlo-opt --passes=algsimp,cse,dce model.hlo -o small.hlo\n"
                "  hlo-opt -O model.hlo | hlo-run --random\n"
                "  hlo-opt --stage=c model.hlo -o model.c\n",
    .flags = flags,
    .ignores_xla_flags = true,
};

typedef struct {
    OwnPasses own;
    const Pipeline *pipeline;
    const Stage *stage;
    Writer writer;
    Buf out, timing;
    int modules;
    Diags diags;
} Job;

/* Answers the options that only ask for a list. */
static bool print_listing(Buf *out, OwnPasses own)
{
    if (opt.list_passes)
        passes_print_names(out, own);
    if (opt.help_passes)
        passes_print_help(out, own);
    if (opt.print_pipeline)
        pipeline_print_default(out);
    if (opt.list_stages)
        stages_print_names(out);
    return out->count;
}

static void check_usage(Args files)
{
    if (files.count > 1)
        cli_usage_error("expected one file, but '%s' is a second", files.at[1]);
    pass_flags_name_passes();
    if (cli_was_given("xla_dump_hlo_pass_re") && !pass_flags.dump_to)
        cli_usage_error("--xla_dump_hlo_pass_re needs a folder: add --xla_dump_to=DIR");
    if (opt.emit_proto && opt.stage && strcmp(opt.stage, "pbtxt") != 0)
        cli_usage_error("--emit-proto is --stage=pbtxt, so it cannot have --stage=%s", opt.stage);
}

static const Stage *choose_stage(void)
{
    Str path = str_of(opt.output ? opt.output : "");
    const char *name = opt.stage                                         ? opt.stage
                       : opt.emit_proto || str_ends_with(path, ".pbtxt") ? "pbtxt"
                       : str_ends_with(path, ".pb")                      ? "pb"
                       : str_ends_with(path, ".mlir")                    ? "stablehlo"
                                                                         : "hlo";
    const Stage *stage = stage_named(name);
    if (!stage)
        cli_usage_error("unknown stage '%s'; --list-stages prints them", name);
    return stage;
}

static Pipeline *choose_pipeline(Job *job)
{
    Pipeline *pipeline = pass_flags_pipeline(job->own, &job->diags);
    if (!pipeline && pass_flags.names)
        cli_usage_error("%s", job->diags.list.at[0].message);
    return pipeline;
}

/* Everything but the printer and `upgrade` trusts the verifier, so it runs for them regardless. */
static bool verify_input(Job *job, const Module *m, VerifyLevel level)
{
    bool only_upgrades =
        !job->pipeline || (pass_flags.names && strcmp(pass_flags.names, "upgrade") == 0);
    bool draws = pass_flags.dump_to && (pass_flags.as_dot || pass_flags.as_html);
    bool is_trusted = !only_upgrades || pass_flags.partition || job->stage->needs_valid || draws;
    if ((opt.verify == VERIFY_FALSE && !is_trusted) || module_verify(m, level, &job->diags))
        return true;
    if (opt.verify == VERIFY_FALSE)
        diag_note(&job->diags, NOWHERE,
                  "passes and analyses need a valid module, even with --verify=false");
    return false;
}

static bool transform(Job *job, Module *m)
{
    VerifyLevel level = opt.verify == VERIFY_LAYOUT ? VERIFY_LAYOUTS : VERIFY_SHAPES;
    PipelineOptions options = pass_flags_options();
    options.verify_each = opt.verify == VERIFY_EACH;
    options.verify_level = level;
    options.module_number = job->modules;
    options.timing = opt.time_passes ? &job->timing : NULL;
    bool lowers = opt.platform || job->stage->needs_backend;
    if (job->stage->needs_backend && options.disabled) {
        diag_warning(
            &job->diags, NOWHERE,
            "--xla_disable_hlo_passes is ignored, since this stage needs the backend's passes");
        options.disabled = NULL;
    }
    if (!verify_input(job, m, level) ||
        (pass_flags.partition && !module_partition(m, options, &job->diags)))
        return false;
    bool runs = job->pipeline || lowers || (pass_flags_always_dump() && !pass_flags.partition);
    if (runs &&
        !pipelines_run(job->pipeline, lowers ? &cpu_pipeline : NULL, m, options, &job->diags))
        return false;
    return !(runs || pass_flags.partition) || opt.verify == VERIFY_FALSE ||
           module_verify(m, level, &job->diags);
}

static bool process(Job *job, Module *m)
{
    if (job->modules)
        buf_text(&job->out, "// -----\n\n");
    bool ok = m && transform(job, m);
    if (ok && opt.verify == VERIFY_FALSE && job->stage->needs_disarmed)
        module_disarm(m, &job->diags);
    ok = ok && job->stage->print(&job->out, m, &opt.stage_options, &job->diags);
    job->modules++;
    module_free(m);
    return ok;
}

static bool process_parts(Job *job, Source *source, Format format)
{
    Arena arena = {0};
    Spans parts = source_split_modules(&arena, source);
    bool ok = true;
    FOR_EACH(part, parts)
        ok &= process(job, format == FORMAT_TEXT
                               ? module_parse_span(source, *part, opt.load.text, &job->diags)
                               : stablehlo_read_span(source, *part, &job->diags));
    arena_free(&arena);
    return ok;
}

static bool process_file(Job *job, const char *path)
{
    Source source;
    if (!source_read(&source, path, &job->diags))
        return false;
    Format format = source_format(&source, opt.load.format);
    bool is_text = format == FORMAT_TEXT ||
                   (format == FORMAT_STABLEHLO && !memchr(source.text, 0, source.size));
    bool ok = opt.split && is_text
                  ? process_parts(job, &source, format)
                  : process(job, module_from_source(&source, opt.load, &job->diags));
    source_free(&source);
    return ok;
}

static bool run(Job *job, const char *path)
{
    Pipeline *pipeline = choose_pipeline(job);
    job->pipeline = pipeline;
    job->stage = choose_stage();
    opt.stage_options.standalone.vector_bytes = 16 << opt.vector_choice;
    opt.stage_options.print =
        (PrintOptions){.style = opt.style, .elide_large_constants = !opt.large_constants};
    if (!opt.split) /* An error in a later module must find nothing written. */
        opt.stage_options.print.drain = &job->writer;
    opt.load.text.lenient = opt.verify == VERIFY_FALSE;
    bool ok = job->diags.errors == 0 && process_file(job, path);
    pipeline_free(pipeline);
    return ok;
}

int main(int argc, char **argv)
{
    Args files = cli_parse(&tool, argc, argv);
    check_usage(files);
    Job job = {.writer.path = opt.output};
    job.own = pass_flags_load(&job.diags);
    bool ok = !job.diags.errors &&
              (print_listing(&job.out, job.own) || run(&job, files.count ? files.at[0] : NULL));
    if (ok) {
        writer_put(&job.writer, buf_view(&job.out));
        ok = writer_close(&job.writer, &job.diags);
    }
    fputs(buf_view(&job.timing).at, stderr);
    buf_free(&job.timing);
    buf_free(&job.out);
    return cli_finish(&job.diags, ok);
}
