/* hlo-run: runs a module on inputs, and prints, saves, times or compares its result. */
#include "base/file.h"
#include "base/process.h"
#include "cli.h"
#include "proto/load.h"
#include "run/cluster.h"
#include "run/compare.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    const char *input_dir, *output_dir, *random, *trap, *passes, *pipeline, *rtol, *atol;
    Args inputs, infeed, receives;
    LoadOptions load;
    int64_t backend, seed, benchmark, threads, devices, transport, timeout;
    bool profile, compare, optimize, fast_math;
} opt = {.backend = -1};

static const Flag flags[] = {
    {"backend", "cpu|interpreter", "compile the module (the default), or interpret it",
     .number = &opt.backend},
    LOAD_FLAGS(opt.load),
    {"input", "X.npy|LITERAL", "the next array among the entry's parameters", .list = &opt.inputs},
    {"input-dir", "DIR", "read the inputs from arg0.npy, arg1.npy, ...", .text = &opt.input_dir},
    {"random", "[SEED]", "make up the inputs that are not given", .text = &opt.random},
    {"seed", "N", "the seed of rng instructions", .number = &opt.seed},
    {"output-dir", "DIR", "write out0.npy, out1.npy, ...; otherwise print the result",
     .text = &opt.output_dir},
    {"benchmark", "N", "run N times, and print only the times, as JSON", .number = &opt.benchmark,
     .least = 1},
    {"profile", .help = "report each kernel's time on standard error", .on = &opt.profile},
    {"threads", "N", "by default, the CPUs that the process may use", .number = &opt.threads,
     .least = 1},
    {"passes", "NAME,...", "run these passes first", .text = &opt.passes},
    {"pipeline", "FILE.yaml", "run the passes of a pipeline file first", .text = &opt.pipeline},
    {"O", .help = "run the default pipeline first", .on = &opt.optimize},
    {"fast-math", .help = "let those passes assume finite values", .on = &opt.fast_math},
    {"compare",
     .help = "run before and after those passes, or else on both\n"
             "backends; name the first pass that changes the result",
     .on = &opt.compare},
    {"rtol", "X", "with --compare: the relative tolerance", .text = &opt.rtol},
    {"atol", "X", "with --compare: the absolute tolerance", .text = &opt.atol},
    {"trap-nan", "[inf]", "stop where a NaN, or also an infinity, is first made",
     .text = &opt.trap},
    {"devices", "N", "by default, the module's replicas times its partitions",
     .number = &opt.devices, .least = 1},
    {"transport", "threads|mpi", "what a device is: a thread (the default), or an MPI rank",
     .number = &opt.transport},
    {"timeout", "SECONDS", "how long a device may wait for one message", .number = &opt.timeout,
     .least = 1},
    {"infeed", "X.npy|LITERAL", "the next array for infeed", .list = &opt.infeed},
    {"host-recv", "CHANNEL=X.npy", "the next array that the host sends on a channel",
     .list = &opt.receives},
    {0},
};

static Tool tool = {
    .name = "hlo-run",
    .synopsis = "[OPTION...] [FILE...]",
    .description = "Runs an HLO module from FILE or standard input, and prints its result.\n"
                   "Several files are one module for each device.",
    .examples = "  hlo-run add.hlo --input='f32[2] {1, 2}' --input=y.npy\n"
                "  hlo-run model.hlo --input-dir=inputs --output-dir=results\n"
                "  hlo-run model.hlo --random --benchmark=100 --profile\n"
                "  hlo-run model.hlo --random --compare -O\n"
                "  hlo-run model.hlo --input-dir=inputs --trap-nan\n",
    .flags = flags,
    .ignores_xla_flags = true,
};

enum { MOST_THREADS = 1024, MOST_RUNS = 10000000 };

typedef struct {
    double started;
    InputSources inputs;
    Buf times, profile; /* Written by device 0. */
} Job;

static bool has_passes(void)
{
    return opt.optimize || opt.passes || opt.pipeline;
}

static void check_usage(void)
{
    if (opt.input_dir && opt.inputs.count)
        cli_usage_error("give only one of --input and --input-dir");
    if ((opt.input_dir && !*opt.input_dir) || (opt.output_dir && !*opt.output_dir))
        cli_usage_error("the name of a folder cannot be empty; the current one is '.'");
    if (opt.optimize + !!opt.passes + !!opt.pipeline > 1)
        cli_usage_error("give only one of -O, --passes and --pipeline");
    if (opt.fast_math && !has_passes())
        cli_usage_error("--fast-math needs -O, --passes or --pipeline");
    if ((opt.rtol || opt.atol) && !opt.compare)
        cli_usage_error("--rtol and --atol need --compare");
    if (opt.compare &&
        (opt.benchmark || opt.profile || opt.output_dir || opt.trap || opt.transport))
        cli_usage_error("--compare cannot be combined with --benchmark, --profile, --output-dir, "
                        "--trap-nan or --transport=mpi");
    if (opt.trap && *opt.trap && strcmp(opt.trap, "inf") != 0)
        cli_usage_error("--trap-nan takes no value but inf, not '%s'", opt.trap);
    if (opt.trap && opt.backend == BACKEND_CPU)
        cli_usage_error("--trap-nan uses the interpreter, so it cannot have --backend=cpu");
    if (opt.profile && (opt.trap || opt.backend == BACKEND_INTERPRETER))
        cli_usage_error("--profile times compiled kernels, so it needs the cpu backend");
    if (opt.threads > MOST_THREADS || opt.benchmark > MOST_RUNS)
        cli_usage_error("the limits are %d threads and %d runs", MOST_THREADS, MOST_RUNS);
}

static void check_files(Args files)
{
    bool reads_stdin = files.count == 0;
    FOR_EACH(file, files) {
        reads_stdin |= strcmp(*file, "-") == 0;
        if (str_ends_with(str_of(*file), ".npy"))
            cli_usage_error("'%s' is not a module; give it as --input=%s", *file, *file);
    }
    if (reads_stdin && opt.transport == TRANSPORT_MPI)
        cli_usage_error("--transport=mpi needs a file, since only one rank gets standard input");
}

static uint64_t input_seed(void)
{
    const char *text = opt.random ? opt.random : "";
    if (text[strspn(text, "0123456789")])
        cli_usage_error("the seed of --random is a whole number, not '%s'", text);
    return strtoull(text, NULL, 10);
}

/* Negative if it was not given. */
static double tolerance(const char *flag, const char *text)
{
    char *end;
    double value = text ? strtod(text, &end) : -1;
    if (text && (end == text || *end || !(value >= 0)))
        cli_usage_error("%s needs a number that is not negative, not '%s'", flag, text);
    return value;
}

static void show_progress(UNUSED void *context, int64_t done, int64_t total)
{
    if (done < total)
        fprintf(stderr, "\rcompiling: %lld of %lld", (long long)done, (long long)total);
    else
        fputs("\r\033[K", stderr);
}

static ClusterOptions cluster_options(void)
{
    Backend usual = opt.trap || opt.compare ? BACKEND_INTERPRETER : BACKEND_CPU;
    Trap trap = !opt.trap ? TRAP_NOTHING : *opt.trap ? TRAP_NAN_OR_INFINITY : TRAP_NAN;
    return (ClusterOptions){
        .run = {.backend = opt.backend < 0 ? usual : (Backend)opt.backend,
                .threads = (int)opt.threads,
                .profile = opt.profile,
                .trap = trap,
                .seed = opt.seed,
                .progress = isatty(STDERR_FILENO) ? show_progress : NULL},
        .devices = opt.devices,
        .timeout = opt.timeout,
        .host = {.infeed = {opt.infeed.at, opt.infeed.count},
                 .receives = {opt.receives.at, opt.receives.count},
                 .input_dir = opt.input_dir,
                 .output_dir = opt.output_dir,
                 .discard = opt.benchmark || opt.compare},
    };
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_times(Buf *out, double compile, double *runs, int64_t count)
{
    qsort(runs, count, sizeof *runs, compare_times);
    buf_printf(out, "{\"compile_ms\": %.6g, \"min_ms\": %.6g, \"median_ms\": %.6g}\n",
               compile * 1e3, runs[0] * 1e3, (runs[(count - 1) / 2] + runs[count / 2]) / 2 * 1e3);
}

static bool deliver(Worker *w, Arena *arena, Tensor *const *outputs)
{
    if (!w->has_result)
        return true;
    if (opt.output_dir)
        return outputs_save(w->program, outputs,
                            arena_printf(arena, "%s%s", opt.output_dir, w->subfolder), w->diags);
    return opt.benchmark || outputs_print(w->printed, w->program, outputs, w->diags);
}

static bool run_device(Worker *w, void *context)
{
    Job *job = context;
    double compile = seconds_now() - job->started;
    Arena arena = {0};
    int64_t input_count = program_inputs(w->program).count, runs = max64(opt.benchmark, 1);
    int64_t output_count = program_outputs(w->program).count;
    Tensor **inputs = NEW_ARRAY(&arena, Tensor *, input_count);
    Tensor **outputs = NEW_ARRAY(&arena, Tensor *, output_count);
    double *times = NEW_ARRAY(&arena, double, runs);
    bool ok = inputs_load(w, job->inputs, inputs);
    for (int64_t i = 0; ok && i < runs; i++) {
        double start = seconds_now();
        ok = worker_run(w, inputs, outputs);
        times[i] = seconds_now() - start;
    }
    ok = ok && deliver(w, &arena, outputs);
    if (ok && w->number == 0 && opt.benchmark)
        print_times(&job->times, compile, times, runs);
    if (ok && w->number == 0 && opt.profile)
        program_print_profile(&job->profile, w->program);
    tensors_release(inputs, input_count);
    tensors_release(outputs, output_count);
    arena_free(&arena);
    return ok;
}

static Pipeline *choose_pipeline(Diags *diags)
{
    return opt.pipeline   ? pipeline_from_file(opt.pipeline, diags)
           : opt.passes   ? pipeline_from_names(opt.passes, diags)
           : opt.optimize ? pipeline_default(diags)
                          : NULL;
}

/* With --compare, the passes are left for later. */
static bool load_modules(Args files, const Pipeline *pipeline, Module **modules, Diags *diags)
{
    PipelineOptions options = {.fast_math = opt.fast_math, .has_peers = files.count > 1};
    for (int64_t i = 0; i < max64(files.count, 1); i++) {
        Module *m = modules[i] = module_load(files.count ? files.at[i] : NULL, opt.load, diags);
        if (!m || !module_verify(m, VERIFY_SHAPES, diags))
            return false;
        if (pipeline && !opt.compare && !pipeline_run(pipeline, m, options, diags))
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    Args files = cli_parse(&tool, argc, argv);
    check_usage();
    check_files(files);
    Job job = {.started = seconds_now(),
               .inputs = {.given = {opt.inputs.at, opt.inputs.count},
                          .folder = opt.input_dir,
                          .random = opt.random,
                          .seed = input_seed()}};
    CompareOptions comparison = {.fast_math = opt.fast_math,
                                 .cluster = cluster_options(),
                                 .inputs = job.inputs,
                                 .rtol = tolerance("--rtol", opt.rtol),
                                 .atol = tolerance("--atol", opt.atol)};
    Diags diags = {0};
    Arena arena = {0};
    Buf out = {0};
    Module **loaded = NEW_ARRAY(&arena, Module *, files.count + 1);
    Modules modules = {(const Module **)loaded, max64(files.count, 1)};
    Cluster *cluster = cluster_open(opt.transport, &diags);
    Pipeline *pipeline = choose_pipeline(&diags);
    comparison.pipeline = pipeline;
    bool ok = !diags.errors && load_modules(files, pipeline, loaded, &diags), agree = true;
    if (ok && opt.compare)
        ok = modules_compare(&out, cluster, modules, comparison, &agree, &diags);
    else if (ok)
        ok = cluster_run(cluster, modules, comparison.cluster, run_device, &job, &out, &diags);
    else if (cluster)
        cluster_give_up(cluster, &diags);
    buf_str(&out, buf_view(&job.times));
    ok = ok && file_write(NULL, buf_view(&out), &diags);
    cli_report(&diags);
    fputs(buf_view(&job.profile).at, stderr);
    cluster_close(cluster);
    pipeline_free(pipeline);
    for (int64_t i = 0; i < modules.count; i++)
        module_free(loaded[i]);
    buf_free(&out);
    buf_free(&job.times);
    buf_free(&job.profile);
    arena_free(&arena);
    return cli_finish(&diags, ok && agree);
}
