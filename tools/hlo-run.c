/* hlo-run: runs a module on inputs, and prints, saves, times or compares its result. */
#include "base/file.h"
#include "base/process.h"
#include "cli.h"
#include "custom/registry.h"
#include "device/roles.h"
#include "inspect/profile.h"
#include "load/load.h"
#include "pass_flags.h"
#include "run/cluster.h"
#include "run/compare.h"
#include "run/whole.h"
#include "weights/weights.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* After the Backends, in the order of --reference_platform's choices. */
enum { REFERENCE_NONE = BACKEND_INTERPRETER + 1, REFERENCE_DEFAULT };
#define PLATFORM_SYNONYMS "cpu=cpu|host=cpu|interpreter=interpreter"

static struct {
    const char *input_dir, *output_dir, *output, *random, *trap, *rtol, *atol;
    Args inputs, weights, infeed, receives, libraries;
    LoadOptions load;
    int64_t grouping, backend, platform, reference, seed, benchmark, threads, devices, transport,
        timeout;
    bool profile, explain, compare, fake_data;
} opt = {.backend = -1, .platform = -1, .reference = REFERENCE_DEFAULT};

static const Flag flags[] = {
    {"backend", "cpu|interpreter", "compile the module (the default), or interpret it",
     .number = &opt.backend},
    LOAD_FLAGS(opt.load),
    {"input", "X.npy|LITERAL", "the next array among the entry's parameters", .list = &opt.inputs},
    {"input-dir", "DIR", "read the inputs from arg0.npy, arg1.npy, ...", .text = &opt.input_dir},
    {"inputs", "FILE",
     "take inputs by their names from a .npz or .safetensors\nfile; may be repeated",
     .list = &opt.weights},
    {"random", "[SEED]", "make up the inputs that are not given", .text = &opt.random},
    {"seed", "N", "the seed of rng instructions", .number = &opt.seed},
    {"output-dir", "DIR", "write out0.npy, out1.npy, ...; otherwise print the result",
     .text = &opt.output_dir},
    {"output", "FILE.npz", "or write them to one file, as out0, out1, ...", .text = &opt.output},
    {"benchmark", "N", "run N times, and print only the times, as JSON", .number = &opt.benchmark,
     .least = 1},
    {"profile", .help = "report each kernel's time on standard error", .on = &opt.profile},
    {"by", GROUPING_CHOICES, "with --profile: sum the times so, as hlo-stat does",
     .number = &opt.grouping},
    {"threads", "N", "by default, the CPUs that the process may use", .number = &opt.threads,
     .least = 1},
    PASS_FLAGS,
    {"compare",
     .help = "run before and after those passes, or else on both\n"
             "backends; name the first pass that changes the result",
     .on = &opt.compare},
    {"rtol", "X", "the relative tolerance of a comparison", .text = &opt.rtol},
    {"atol", "X", "its absolute tolerance", .text = &opt.atol},
    {"trap-nan", "[inf]", "stop where a NaN, or also an infinity, is first made",
     .text = &opt.trap},
    {"explain-nan", .help = "follow a NaN in the result back to where it arose",
     .on = &opt.explain},
    {"devices", "N", "by default, the module's replicas times its partitions",
     .number = &opt.devices, .least = 1},
    {"transport", "threads|mpi", "what a device is: a thread (the default), or an MPI rank",
     .number = &opt.transport},
    {"timeout", "SECONDS", "how long a device may wait for one message", .number = &opt.timeout,
     .least = 1},
    {"infeed", "X.npy|LITERAL", "the next array for infeed", .list = &opt.infeed},
    {"host-recv", "CHANNEL=X.npy", "the next array that the host sends on a channel",
     .list = &opt.receives},
    {"custom-calls", "LIB.so", "add the custom-call targets of a library", .list = &opt.libraries},
    {"force_fake_data", .help = "make up inputs, even for a snapshot", .on = &opt.fake_data},
    {"platform", "cpu|interpreter",
     "as XLA's run_hlo_module: run each FILE by itself there,\non made-up inputs, and compare with "
     "the reference",
     .number = &opt.platform, .synonyms = PLATFORM_SYNONYMS},
    {"reference_platform", "cpu|interpreter|none|default",
     "by default a snapshot's result, or else the interpreter", .number = &opt.reference,
     .synonyms = PLATFORM_SYNONYMS "|=none"},
    {"input_format", FORMAT_CHOICES, "the same as --format", .number = &opt.load.format,
     .synonyms = FORMAT_SYNONYMS},
    {"rel_error_bound", "X", "the same as --rtol", .text = &opt.rtol},
    {"abs_error_bound", "X", "the same as --atol", .text = &opt.atol},
    {0},
};

static Tool tool = {
    .name = "hlo-run",
    .synopsis = "[OPTION...] [FILE...]",
    .description = "Runs an HLO module from FILE or standard input, and prints its result.\n"
                   "Several files are one module for each device. A snapshot brings its own\n"
                   "inputs, and a result to compare with.",
    .examples = "  hlo-run add.hlo --input='f32[2] {1, 2}' --input=y.npy\n"
                "  hlo-run model.hlo --input-dir=inputs --output-dir=results\n"
                "  hlo-run model.hlo --random --benchmark=100 --profile\n"
                "  hlo-run model.hlo --random --compare -O\n"
                "  hlo-run model.hlo --inputs=weights.safetensors --input=x.npy --explain-nan\n",
    .flags = flags,
    .ignores_xla_flags = true,
};

enum { MOST_THREADS = 1024, MOST_RUNS = 10000000 };

typedef struct {
    double started;
    const Pipeline *pipeline;
    CompareOptions comparison;
    Recording recording;
    Buf times, report; /* These three are written by device 0. The report is for standard error. */
    bool agrees;
} Job;

static bool watches_for_nan(void)
{
    return opt.trap || opt.explain;
}

static bool needs_one_run(void)
{
    return opt.benchmark || opt.profile || opt.output_dir || opt.output || watches_for_nan() ||
           opt.transport;
}

/* run_hlo_module's flags, in terms of ours. */
static void resolve_platforms(void)
{
    if (opt.platform >= 0 && (opt.backend >= 0 || opt.compare))
        cli_usage_error("--platform stands for --backend and --compare, so it cannot have those");
    if (opt.platform < 0 && cli_was_given("reference_platform"))
        cli_usage_error("--reference_platform needs --platform");
    if (opt.platform >= 0)
        opt.backend = opt.platform;
    if (!opt.random && (opt.platform >= 0 || opt.fake_data))
        opt.random = "";
}

static void check_usage(void)
{
    if (opt.input_dir && opt.inputs.count)
        cli_usage_error("give only one of --input and --input-dir");
    if (opt.input_dir && opt.weights.count)
        cli_usage_error("give only one of --inputs and --input-dir");
    if (opt.output && (opt.output_dir || !str_ends_with(str_of(opt.output), ".npz")))
        cli_usage_error("--output names a .npz file, in place of a folder for --output-dir");
    if ((opt.input_dir && !*opt.input_dir) || (opt.output_dir && !*opt.output_dir))
        cli_usage_error("the name of a folder cannot be empty; the current one is '.'");
    if (!pass_flags_name_passes() && pass_flags.fast_math)
        cli_usage_error("--fast-math needs -O, --passes or --pipeline");
    if ((opt.compare || opt.reference < REFERENCE_NONE) && needs_one_run())
        cli_usage_error("--compare cannot be combined with --benchmark, --profile, --output-dir, "
                        "--output, --trap-nan, --explain-nan or --transport=mpi");
    if (opt.trap && *opt.trap && strcmp(opt.trap, "inf") != 0)
        cli_usage_error("--trap-nan takes no value but inf, not '%s'", opt.trap);
    if (opt.trap && opt.explain)
        cli_usage_error("give only one of --trap-nan and --explain-nan");
    if (watches_for_nan() && opt.backend == BACKEND_CPU)
        cli_usage_error("--%s-nan uses the interpreter, so it cannot have --backend=cpu",
                        opt.trap ? "trap" : "explain");
    if (opt.profile && (watches_for_nan() || opt.backend == BACKEND_INTERPRETER))
        cli_usage_error("--profile times compiled kernels, so it needs the cpu backend");
    if (opt.grouping && !opt.profile)
        cli_usage_error("--by needs --profile");
    if (opt.threads > MOST_THREADS || opt.benchmark > MOST_RUNS)
        cli_usage_error("the limits are %d threads and %d runs", MOST_THREADS, MOST_RUNS);
}

static void check_files(Args files)
{
    bool reads_stdin = files.count == 0;
    if (opt.platform >= 0 && files.count > 1 && (opt.output_dir || opt.output || opt.transport))
        cli_usage_error(
            "with --platform, --output, --output-dir and --transport=mpi are for one file");
    FOR_EACH(file, files) {
        reads_stdin |= strcmp(*file, "-") == 0;
        if (str_ends_with(str_of(*file), ".npy"))
            cli_usage_error("'%s' is not a module; give it as --input=%s", *file, *file);
        if (str_ends_with(str_of(*file), ".npz") || str_ends_with(str_of(*file), ".safetensors"))
            cli_usage_error("'%s' is not a module; give it as --inputs=%s", *file, *file);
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
    Backend usual = watches_for_nan() || opt.compare ? BACKEND_INTERPRETER : BACKEND_CPU;
    Trap trap = !opt.trap ? TRAP_NOTHING : *opt.trap ? TRAP_NAN_OR_INFINITY : TRAP_NAN;
    return (ClusterOptions){
        .run = {.backend = opt.backend < 0 ? usual : (Backend)opt.backend,
                .threads = (int)opt.threads,
                .profile = opt.profile,
                .trap = opt.explain ? TRAP_NAN_IN_RESULT : trap,
                .seed = opt.seed,
                .progress = isatty(STDERR_FILENO) ? show_progress : NULL},
        .devices = opt.devices,
        .timeout = opt.timeout,
        .whole_arrays = pass_flags.partition,
        .host = {.infeed = {opt.infeed.at, opt.infeed.count},
                 .receives = {opt.receives.at, opt.receives.count},
                 .input_dir = opt.input_dir,
                 .output_dir = opt.output_dir,
                 .discard = opt.benchmark},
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

static void donate_inputs(const Program *p, Tensor *const *inputs, Tensor **outputs)
{
    for (int64_t i = 0; i < program_outputs(p).count; i++) {
        int64_t donor = program_donor(p, i);
        if (donor >= 0 && inputs[donor]->references == 1 && !inputs[donor]->borrowed)
            outputs[i] = tensor_retain(inputs[donor]);
    }
}

static bool deliver_joined(Worker *w, Job *job, Arena *arena, Tensor *const *outputs)
{
    if (w->number == 0 && job->recording.result)
        job->agrees = outputs_compare(&job->report, outputs, program_outputs(w->program).count,
                                      job->recording.result, job->comparison);
    if (!w->has_result)
        return true;
    if (opt.output) /* A device's own file is FILE.device2.npz. */
        return npz_write(arena_printf(arena, "%.*s%s%s.npz",
                                      (int)(strlen(opt.output) - strlen(".npz")), opt.output,
                                      *w->subfolder ? "." : "", w->subfolder + !!*w->subfolder),
                         (Tensors){outputs, program_outputs(w->program).count}, w->diags);
    if (opt.output_dir)
        return outputs_save(w->program, outputs,
                            arena_printf(arena, "%s%s", opt.output_dir, w->subfolder), w->diags);
    return opt.benchmark || outputs_print(w->printed, w->program, outputs, w->diags);
}

static bool deliver(Worker *w, Job *job, Arena *arena, Tensor *const *outputs)
{
    int64_t count = program_outputs(w->program).count;
    Tensor **joined = NEW_ARRAY(arena, Tensor *, count);
    bool ok = outputs_join(w, outputs, joined) && deliver_joined(w, job, arena, joined);
    tensors_release(joined, count);
    return ok;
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
    bool ok = inputs_load(w, job->comparison.inputs, inputs);
    if (ok)
        donate_inputs(w->program, inputs, outputs);
    /* Later runs start from what the first left in the donated inputs, so its result counts. */
    for (int64_t i = 0; ok && i < runs; i++) {
        double start = seconds_now();
        ok = worker_run(w, inputs, outputs);
        times[i] = seconds_now() - start;
        ok = ok && (i > 0 || deliver(w, job, &arena, outputs));
    }
    if (ok && w->number == 0 && opt.benchmark)
        print_times(&job->times, compile, times, runs);
    if (ok && w->number == 0 && opt.profile)
        profile_print(&job->report, program_times(&arena, w->program), opt.grouping);
    tensors_release(inputs, input_count);
    tensors_release(outputs, output_count);
    arena_free(&arena);
    return ok;
}

static void note_unpartitioned(const Module *m, Diags *diags)
{
    if (module_awaits_partitioning(m))
        diag_note(diags, (Place){m->source, m->span},
                  "the module is sharded but not partitioned, so each device runs all of it; "
                  "add --partition");
}

/* A snapshot of several devices has their shards of the arguments, but the module from before it
 * was partitioned, often without their number. Returns whether it must be partitioned now. */
static bool adopt_recorded_devices(Job *job, Module *m)
{
    int64_t count = job->recording.arguments.count;
    if (count <= 1)
        return false;
    job->comparison.cluster.whole_arrays = false;
    if (module_device_count(m) == 1) {
        module_set_attr(m, ATTR_NUM_PARTITIONS, (AttrValue){.number = count});
        if (!module_awaits_partitioning(m)) {
            module_set_attr(m, ATTR_NUM_PARTITIONS, (AttrValue){.number = 1});
            module_set_attr(m, ATTR_REPLICA_COUNT, (AttrValue){.number = count});
        }
    }
    return module_awaits_partitioning(m);
}

/* With --compare, the passes are left for later. */
static bool load_modules(Job *job, Args files, Module **modules, Diags *diags)
{
    PipelineOptions options = pass_flags_options();
    options.has_peers = files.count > 1;
    const Pipeline *pipeline = opt.compare ? NULL : job->pipeline;
    bool has_inputs = opt.inputs.count || opt.weights.count || opt.input_dir || opt.fake_data;
    opt.load.recording = has_inputs || files.count > 1 ? NULL : &job->recording;
    for (int64_t i = 0; i < max64(files.count, 1); i++, options.module_number++) {
        Module *m = modules[i] = module_load(files.count ? files.at[i] : NULL, opt.load, diags);
        if (!m || !module_verify(m, VERIFY_SHAPES, diags))
            return false;
        if ((adopt_recorded_devices(job, m) || pass_flags.partition) &&
            !module_partition(m, options, diags))
            return false;
        note_unpartitioned(m, diags);
        if ((pipeline || (pass_flags_always_dump() && !pass_flags.partition)) &&
            !pipelines_run(pipeline, NULL, m, options, diags))
            return false;
    }
    job->comparison.inputs.recorded = job->recording.arguments;
    return true;
}

/* Whether the module runs twice. Otherwise it is compared with the recorded result, if any. */
static bool choose_comparison(Job *job)
{
    if (opt.reference != REFERENCE_DEFAULT)
        job->recording.result = NULL;
    if (opt.platform < 0 && !opt.compare && !job->recording.result && (opt.rtol || opt.atol))
        cli_usage_error("--rtol and --atol need --compare, or a snapshot with a result");
    if (opt.platform < 0 || opt.reference == REFERENCE_NONE)
        return opt.compare;
    if (opt.reference == REFERENCE_DEFAULT)
        return opt.platform != BACKEND_INTERPRETER && !job->recording.result && !needs_one_run();
    return opt.reference != opt.platform;
}

/* Runs one module, or one on each device, and reports. */
static bool run_files(Job job, Cluster *cluster, Args files, Diags *diags)
{
    Arena arena = {0};
    Buf out = {0};
    Module **loaded = NEW_ARRAY(&arena, Module *, files.count + 1);
    Modules modules = {(const Module **)loaded, max64(files.count, 1)};
    bool ok = !diags->errors && load_modules(&job, files, loaded, diags);
    if (ok && choose_comparison(&job)) {
        job.comparison.cluster.host.discard = true;
        ok = modules_compare(&out, cluster, modules, job.comparison, &job.agrees, diags);
    } else if (ok) {
        ok = cluster_run(cluster, modules, job.comparison.cluster, run_device, &job, &out, diags);
    } else if (cluster) {
        cluster_give_up(cluster, diags);
    }
    buf_str(&out, buf_view(&job.times));
    ok = ok && file_write(NULL, buf_view(&out), diags);
    cli_report(diags);
    fputs(buf_view(&job.report).at, stderr);
    for (int64_t i = 0; i < modules.count; i++)
        module_free(loaded[i]);
    buf_free(&out);
    buf_free(&job.times);
    buf_free(&job.report);
    arena_free(&arena);
    return ok && job.agrees;
}

int main(int argc, char **argv)
{
    Args files = cli_parse(&tool, argc, argv);
    resolve_platforms();
    check_usage();
    check_files(files);
    Job job = {.started = seconds_now(),
               .comparison = {.fast_math = pass_flags.fast_math,
                              .disabled = pass_flags.disabled,
                              .cluster = cluster_options(),
                              .inputs = {.given = {opt.inputs.at, opt.inputs.count},
                                         .folder = opt.input_dir,
                                         .random = opt.random,
                                         .seed = input_seed()},
                              .rtol = tolerance("--rtol", opt.rtol),
                              .atol = tolerance("--atol", opt.atol)},
               .agrees = true};
    Diags diags = {0};
    Cluster *cluster = cluster_open(opt.transport, &diags);
    NamedArrays weights = {0};
    FOR_EACH(path, opt.weights)
        weights_read(&weights, *path, &diags);
    job.comparison.inputs.named = opt.weights.count ? &weights : NULL;
    Pipeline *pipeline = pass_flags_pipeline(pass_flags_load(&diags), &diags);
    CustomCalls *custom_calls = custom_calls_new();
    FOR_EACH(path, opt.libraries)
        custom_calls_load(custom_calls, *path, &diags);
    job.comparison.cluster.run.custom_calls = custom_calls;
    job.pipeline = pipeline;
    job.comparison.pipeline = opt.compare ? pipeline : NULL;
    bool one_by_one = opt.platform >= 0 && files.count > 1 && !diags.errors;
    bool ok = one_by_one || run_files(job, cluster, files, &diags);
    for (int64_t i = 0; one_by_one && i < files.count; i++) {
        fprintf(stderr, "%s:\n", files.at[i]);
        ok &= run_files(job, cluster, (Args){files.at + i, 1, 1}, &diags);
    }
    cluster_close(cluster);
    pipeline_free(pipeline);
    custom_calls_free(custom_calls);
    named_arrays_free(&weights);
    return cli_finish(&diags, ok);
}
