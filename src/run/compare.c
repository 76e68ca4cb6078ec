#include "run/compare.h"

#include "cpu/cpu.h"
#include "run/data.h"
#include "run/whole.h"
#include "text/printer.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

typedef struct {
    int device;
    int64_t number;
    Tensor *array;
    bool differs; /* Of one that is wanted: the report says that the other side is not near it. */
} Output;

/* What all devices gave in one run, in the order in which they ended. */
typedef struct {
    InputSources inputs;
    bool nudged; /* Whether the inputs are changed a little. */
    pthread_mutex_t lock;
    Arena arena;
    VEC(Output) outputs;
    bool has_devices;
} Results;

typedef struct {
    CompareOptions options;
    Cluster *cluster;
    Arena arena;
    Results want, got;
    const char *want_label, *got_label;
    Backend reference; /* Runs the modules as given, and after each pass in the search for one. */

    const Module **modules; /* As they are now. */
    int64_t module_count;
    const char *culprit;
    int64_t changes; /* How many passes have changed a module, the culprit included. */
} Comparison;

/* Flips the last bit of each number that has a mantissa to speak of. */
static void nudge(Tensor *array)
{
    Type part = type_real_part(array->type);
    if (!type_is(part, CLASS_FLOAT) || type_bits(part) < 16)
        return;
    for (int64_t i = 0; i < tensor_bytes(array) / type_bytes(part); i++)
        if (isnormal(element_real(part, array->data, i)))
            element_set_bits(part, array->data, i, element_bits(part, array->data, i) ^ 1);
}

static bool collect(Worker *w, void *context)
{
    Results *results = context;
    Arena arena = {0};
    int64_t input_count = program_inputs(w->program).count;
    int64_t output_count = program_outputs(w->program).count;
    Tensor **inputs = NEW_ARRAY(&arena, Tensor *, input_count);
    Tensor **outputs = NEW_ARRAY(&arena, Tensor *, output_count);
    Tensor **joined = NEW_ARRAY(&arena, Tensor *, output_count);
    bool ok = inputs_load(w, results->inputs, inputs);
    for (int64_t i = 0; ok && results->nudged && i < input_count; i++)
        nudge(inputs[i]);
    ok = ok && worker_run(w, inputs, outputs) && outputs_join(w, outputs, joined);
    pthread_mutex_lock(&results->lock);
    for (int64_t i = 0; ok && w->has_result && i < output_count; i++)
        VEC_PUSH(&results->arena, &results->outputs,
                 (Output){w->number, i, .array = tensor_retain(joined[i])});
    results->has_devices = *w->subfolder;
    pthread_mutex_unlock(&results->lock);
    tensors_release(inputs, input_count);
    tensors_release(outputs, output_count);
    tensors_release(joined, output_count);
    arena_free(&arena);
    return ok;
}

static void results_clear(Results *results)
{
    FOR_EACH(output, results->outputs)
        tensor_release(output->array);
    arena_free(&results->arena);
    memset(&results->outputs, 0, sizeof results->outputs);
}

static int compare_outputs(const void *a, const void *b)
{
    const Output *x = a, *y = b;
    return x->device != y->device ? x->device - y->device
                                  : (x->number > y->number) - (x->number < y->number);
}

static bool run_modules(Comparison *c, Backend backend, Results *results, Diags *diags)
{
    ClusterOptions options = c->options.cluster;
    options.run.backend = backend;
    results_clear(results);
    Buf printed = {0};
    bool ok = cluster_run(c->cluster, (Modules){c->modules, c->module_count}, options, collect,
                          results, &printed, diags);
    buf_free(&printed);
    if (results->outputs.count)
        qsort(results->outputs.at, results->outputs.count, sizeof(Output), compare_outputs);
    return ok &&
           (results->outputs.count == c->want.outputs.count ||
            diag_error(diags, NOWHERE, "cannot compare: the passes change the result's shape"));
}

static bool have_same_shape(const Tensor *a, const Tensor *b)
{
    return a->type == b->type && ints_equal(a->dims, b->dims);
}

static Difference output_difference(const Comparison *c, int64_t i)
{
    const Tensor *got = c->got.outputs.at[i].array, *want = c->want.outputs.at[i].array;
    if (!have_same_shape(got, want))
        return (Difference){.mismatches = 1, .position = -1};
    Tolerance tolerance = tolerance_default(want->type);
    if (c->options.rtol >= 0 || c->options.atol >= 0)
        tolerance = (Tolerance){fmax(c->options.atol, 0), fmax(c->options.rtol, 0), 0};
    return tensor_difference(got, want, tolerance);
}

static bool outputs_agree(const Comparison *c)
{
    for (int64_t i = 0; i < c->want.outputs.count; i++)
        if (output_difference(c, i).mismatches)
            return false;
    return true;
}

static void print_difference(Buf *out, Comparison *c, int64_t i, Difference d)
{
    Output output = c->want.outputs.at[i];
    const Tensor *got = c->got.outputs.at[i].array, *want = output.array;
    if (c->want.has_devices)
        buf_printf(out, "device %d: ", output.device);
    buf_printf(out, "output %lld, %s: ", (long long)output.number,
               tensor_shape_text(&c->arena, want));
    if (!have_same_shape(got, want)) {
        buf_printf(out, "it is %s %s\n", tensor_shape_text(&c->arena, got), c->got_label);
        return;
    }
    if (d.mismatches)
        buf_printf(out, "%lld of %lld elements differ; ", (long long)d.mismatches,
                   (long long)want->count);
    buf_printf(out, "largest difference %.3g", d.largest);
    if (want->dims.count)
        buf_printf(out, " at %s", tensor_index_text(&c->arena, want, d.position));
    buf_text(out, ": ");
    element_print(out, want->type, want->data, d.position);
    buf_printf(out, " %s, ", c->want_label);
    element_print(out, got->type, got->data, d.position);
    buf_printf(out, " %s\n", c->got_label);
}

/* A line for each output that differs; or, if none does, for the one that is furthest apart. */
static bool print_report(Buf *out, Comparison *c)
{
    Difference largest = {.position = -1};
    int64_t differing = 0, furthest = 0;
    for (int64_t i = 0; i < c->want.outputs.count; i++) {
        Difference d = output_difference(c, i);
        if (d.mismatches) {
            differing++;
            c->want.outputs.at[i].differs = true;
            print_difference(out, c, i, d);
        } else if (d.largest > largest.largest) {
            largest = d;
            furthest = i;
        }
    }
    if (!differing && largest.position >= 0)
        print_difference(out, c, furthest, largest);
    buf_text(out, differing               ? "the results differ\n"
                  : largest.position >= 0 ? "the results agree within the tolerance\n"
                                          : "the results agree: the largest difference is 0\n");
    return !differing;
}

/* Stops the pipeline at the first result that differs. A stage that cannot be run is passed over.
 */
static bool check_after_pass(void *user, const char *pass, UNUSED const Module *m,
                             UNUSED Diags *diags)
{
    Comparison *c = user;
    Diags ignored = {0};
    c->changes++;
    if (run_modules(c, c->reference, &c->got, &ignored) && !outputs_agree(c))
        c->culprit = arena_printf(&c->arena, "%s", pass);
    diags_free(&ignored);
    return !c->culprit;
}

/* Puts copies of the modules through the given passes, or else the CPU backend's, and runs them
 * either at the end or after each pass. */
static bool try_passes(Comparison *c, Modules modules, bool after_each, Diags *diags)
{
    PipelineOptions options = {.fast_math = c->options.fast_math,
                               .disabled = c->options.pipeline ? c->options.disabled : NULL,
                               .has_peers = modules.count > 1,
                               .verify_each = true,
                               .after_pass = after_each ? check_after_pass : NULL,
                               .user = c};
    Module **copies = NEW_ARRAY(&c->arena, Module *, modules.count);
    bool ok = true;
    for (int64_t i = 0; ok && i < modules.count; i++) {
        c->modules[i] = copies[i] = module_clone(modules.at[i]);
        ok = c->options.pipeline ? pipeline_run(c->options.pipeline, copies[i], options, diags)
                                 : cpu_prepare(copies[i], options, diags);
    }
    ok = ok && (after_each || run_modules(c, c->reference, &c->got, diags));
    for (int64_t i = 0; i < modules.count; i++) {
        module_free(copies[i]);
        c->modules[i] = modules.at[i];
    }
    return ok;
}

static void print_culprit(Buf *out, Comparison *c, Modules modules)
{
    Diags ignored = {0};
    bool finished = try_passes(c, modules, true, &ignored);
    diags_free(&ignored);
    if (c->culprit)
        buf_printf(out,
                   "the first pass that changes the result is '%s', change %lld to the module\n",
                   c->culprit, (long long)c->changes);
    else if (finished && !c->options.pipeline)
        buf_text(out, "no pass changes the result: the difference is in the compiled code\n");
}

/* A module that amplifies rounding, as a chaotic recurrence does, differs with nobody at fault. */
static void print_sensitivity(Buf *out, Comparison *c)
{
    Diags ignored = {0};
    c->got.nudged = true;
    bool explains_all = run_modules(c, c->reference, &c->got, &ignored);
    for (int64_t i = 0; explains_all && i < c->want.outputs.count; i++)
        explains_all = !c->want.outputs.at[i].differs || output_difference(c, i).mismatches;
    if (explains_all)
        buf_text(
            out,
            "rounding may be the cause: changing the inputs' last bits also changes the result\n");
    diags_free(&ignored);
}

bool modules_compare(Buf *out, Cluster *cluster, Modules modules, CompareOptions options,
                     bool *agree, Diags *diags)
{
    Results empty = {.inputs = options.inputs, .lock = PTHREAD_MUTEX_INITIALIZER};
    Comparison c = {.options = options,
                    .cluster = cluster,
                    .want = empty,
                    .got = empty,
                    .want_label = options.pipeline ? "before" : "interpreted",
                    .got_label = options.pipeline ? "after" : "compiled",
                    .reference =
                        options.pipeline ? options.cluster.run.backend : BACKEND_INTERPRETER,
                    .module_count = modules.count};
    c.modules = COPY_ARRAY(&c.arena, modules.at, modules.count);
    bool ok = run_modules(&c, c.reference, &c.want, diags) &&
              (options.pipeline ? try_passes(&c, modules, false, diags)
                                : run_modules(&c, BACKEND_CPU, &c.got, diags));
    if (ok && !(*agree = print_report(out, &c))) {
        print_culprit(out, &c, modules);
        print_sensitivity(out, &c);
    }
    results_clear(&c.want);
    results_clear(&c.got);
    arena_free(&c.arena);
    return ok;
}

static void add_recorded(Results *results, const Literal *l)
{
    for (int64_t i = 0; shape_is_tuple(l->shape) && i < l->shape->elements.count; i++)
        add_recorded(results, &l->elements[i]);
    Tensor *array = shape_is_array(l->shape) ? tensor_borrow_literal(l) : NULL;
    if (array)
        VEC_PUSH(&results->arena, &results->outputs,
                 (Output){.number = results->outputs.count, .array = array});
}

bool outputs_compare(Buf *out, Tensor *const *outputs, int64_t count, const Literal *recorded,
                     CompareOptions options)
{
    Comparison c = {.options = options, .want_label = "recorded", .got_label = "computed"};
    add_recorded(&c.want, recorded);
    for (int64_t i = 0; i < count; i++)
        VEC_PUSH(&c.arena, &c.got.outputs, (Output){.number = i, .array = outputs[i]});
    if (count != c.want.outputs.count)
        buf_printf(out, "the results differ: %lld arrays recorded, %lld computed\n",
                   (long long)c.want.outputs.count, (long long)count);
    bool agree = count == c.want.outputs.count && print_report(out, &c);
    results_clear(&c.want);
    arena_free(&c.arena);
    return agree;
}
