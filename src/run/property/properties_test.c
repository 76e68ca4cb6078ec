/* Differential tests on random modules. docs/internals/testing.md says how to run more. */
#include "base/test.h"
#include "passes/pipeline.h"
#include "run/property/trial.h"
#include "text/printer.h"
#include "text/reader.h"

#include <stdlib.h>

#define SMALL ((ModuleScale){.steps = 16, .sizes = INTS(1, 1, 2, 2, 3, 3, 4, 5, 6), 400})
#define MEDIUM ((ModuleScale){.steps = 24, .sizes = INTS(1, 2, 2, 3, 4, 4, 8, 9, 16, 20, 33), 3000})
#define ODD ((ModuleScale){.steps = 30, .sizes = INTS(1, 2, 3, 5, 8, 17, 31, 67, 129, 515), 140000})

static const char *const pass_names[] = {
#define PASS(id, name, ...) name,
#define MODULE_PASS PASS
#include "passes/pass.def"
#undef PASS
#undef MODULE_PASS
};

static bool note_change(void *changed, UNUSED const char *pass, UNUSED const Module *m,
                        UNUSED Diags *diags)
{
    *(bool *)changed = true;
    return true;
}

/* `passes` is a list of names, or "-O". */
static bool run_passes(Module *m, const char *passes, bool *changed, Diags *diags)
{
    if (strcmp(passes, "copy-insertion") == 0)
        passes = "flatten-call-graph,copy-insertion";
    Pipeline *pipeline =
        strcmp(passes, "-O") == 0 ? pipeline_default(diags) : pipeline_from_names(passes, diags);
    PipelineOptions options = {.verify_each = true,
                               .verify_level = VERIFY_RUNNABLE,
                               .after_pass = changed ? note_change : NULL,
                               .user = changed};
    bool ok = pipeline && pipeline_run(pipeline, m, options, diags);
    pipeline_free(pipeline);
    return ok;
}

static bool keeps_results(const Module *m, uint64_t seed, const char *passes, Diags *diags)
{
    Module *after = module_clone(m);
    bool changed = false;
    bool ok = run_passes(after, passes, &changed, diags) &&
              (!changed ||
               results_agree(m, after, (RunOptions){.backend = BACKEND_INTERPRETER}, seed, diags));
    module_free(after);
    return ok;
}

static bool print_alike(const Module *a, const Module *b, Diags *diags)
{
    Buf x = {0}, y = {0};
    module_print(&x, a, (PrintOptions){0});
    module_print(&y, b, (PrintOptions){0});
    const char *ours = buf_view(&x).at, *theirs = buf_view(&y).at;
    int64_t at = 0, line = 0;
    for (; ours[at] && ours[at] == theirs[at]; at++)
        line = ours[at] == '\n' ? at + 1 : line;
    bool same =
        ours[at] == theirs[at] || diag_error(diags, NOWHERE, "the texts differ:\n//%.*s\n//%.*s",
                                             (int)strcspn(ours + line, "\n"), ours + line,
                                             (int)strcspn(theirs + line, "\n"), theirs + line);
    buf_free(&x);
    buf_free(&y);
    return same;
}

static Module *through_text(const Module *m, Diags *diags)
{
    Buf text = {0};
    module_print(&text, m, (PrintOptions){0});
    Module *read = module_parse_text("printed", buf_view(&text), diags);
    buf_free(&text);
    return read;
}

static bool reads_back(const Module *m, uint64_t seed, UNUSED const char *subject, Diags *diags)
{
    Module *read = through_text(m, diags);
    bool ok = read && module_verify(read, VERIFY_RUNNABLE, diags) && print_alike(m, read, diags) &&
              results_agree(m, read, (RunOptions){.backend = BACKEND_INTERPRETER}, seed, diags);
    module_free(read);
    return ok;
}

/* Running `first`, printing, reading and running `second` is the same as running both. */
static bool pipes(const Module *m, const char *first, const char *second, Diags *diags)
{
    Module *direct = through_text(m, diags);
    Module *piped =
        direct && run_passes(direct, first, NULL, diags) ? through_text(direct, diags) : NULL;
    bool ok = piped && run_passes(direct, second, NULL, diags) &&
              run_passes(piped, second, NULL, diags) && print_alike(direct, piped, diags);
    if (!ok)
        diag_note(diags, NOWHERE, "with %s and then %s", first, second);
    module_free(piped);
    module_free(direct);
    return ok;
}

/* Most passes leave most modules alone, so each seed tries several pairs. */
static bool pipe_is_pipeline(const Module *m, uint64_t seed, UNUSED const char *subject,
                             Diags *diags)
{
    Random random = {seed};
    const char *some[3];
    for (int i = 0; i < COUNT_OF(some); i++)
        some[i] = pass_names[random_below(&random, COUNT_OF(pass_names))];
    return pipes(m, some[0], some[1], diags) &&
           (seed % 2 ? pipes(m, some[2], "-O", diags) : pipes(m, "algsimp", some[2], diags));
}

static bool reaches_fixed_point(const Module *m, UNUSED uint64_t seed, UNUSED const char *subject,
                                Diags *diags)
{
    Module *once = module_clone(m);
    Module *twice = run_passes(once, "-O", NULL, diags) ? through_text(once, diags) : NULL;
    bool ok = twice && run_passes(twice, "-O", NULL, diags) && print_alike(once, twice, diags);
    module_free(twice);
    module_free(once);
    return ok;
}

/* `kernels` is a value of HLO_KERNELS. A claim is tried in a process of its own. */
static bool runs_alike(const Module *m, uint64_t seed, const char *kernels, Diags *diags)
{
    setenv("HLO_KERNELS", kernels, true);
    RunOptions options = {.backend = BACKEND_CPU, .threads = 1 + (int)(seed % 4)};
    return results_agree(m, m, options, seed, diags);
}

static bool texts_agree(const char *original, const char *changed)
{
    Diags diags = {0};
    Module *modules[2];
    for (int i = 0; i < 2; i++) {
        Buf text = {0};
        buf_printf(&text,
                   "HloModule m"
                   " plus { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = add(a, b) }"
                   " most { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = maximum(a, b) }"
                   " ENTRY e { x = f32[64] parameter(0) three = f32[] constant(3)"
                   " huge = f32[3] constant({1e38, 1e38, -1e38}) ones = f32[3] constant({1, 1, 1})"
                   " k = f32[64] broadcast(three), dimensions={} zero = f32[64] subtract(k, k)"
                   " ROOT r = %s }",
                   i ? changed : original);
        modules[i] = module_parse_text("m", buf_view(&text), &diags);
        buf_free(&text);
    }
    ck_assert_int_eq(diags.errors, 0);
    bool agree = results_agree(modules[0], modules[1], (RunOptions){.backend = BACKEND_INTERPRETER},
                               1, &diags);
    module_free(modules[0]);
    module_free(modules[1]);
    diags_free(&diags);
    return agree;
}

TEST(comparison_forgives_rounding_and_nothing_else)
{
    ck_assert(texts_agree("floor(multiply(multiply(x, rsqrt(k)), sqrt(k)))", "floor(x)"));
    ck_assert(
        texts_agree("divide(k, add(multiply(x, zero), zero))", "divide(k, multiply(x, zero))"));
    ck_assert(!texts_agree("exponential(log(x))", "copy(x)"));
    ck_assert(!texts_agree("floor(x)", "ceil(x)"));
}

TEST(comparison_forgives_only_sums_that_can_overflow)
{
    const char *wrong = "negate(three)";
    ck_assert(texts_agree("reduce(add(huge, huge), three), dimensions={0}, to_apply=plus", wrong));
    ck_assert(!texts_agree("reduce(huge, three), dimensions={0}, to_apply=plus", wrong));
    ck_assert(!texts_agree("reduce(add(huge, huge), three), dimensions={0}, to_apply=most", wrong));
    ck_assert(texts_agree(
        "dot(huge, add(ones, ones)), lhs_contracting_dims={0}, rhs_contracting_dims={0}", wrong));
    ck_assert(
        !texts_agree("dot(huge, ones), lhs_contracting_dims={0}, rhs_contracting_dims={0}", wrong));
}

TEST(passes_keep_results_and_text_loses_nothing)
{
    Claim claims[COUNT_OF(pass_names) + 4] = {{reads_back, "reading printed text"}};
    int64_t count = 1;
    for (int i = 0; i < COUNT_OF(pass_names); i++)
        claims[count++] = (Claim){keeps_results, pass_names[i]};
    claims[count++] = (Claim){keeps_results, "-O"};
    claims[count++] = (Claim){reaches_fixed_point, "a second -O"};
    claims[count++] = (Claim){pipe_is_pipeline, "a pipe"};
    int failures = trial_run((Claims){claims, count}, SMALL, 300, "HLO_TEST_SEEDS");
    ck_assert_int_eq(failures, 0);
}

TEST(evaluated_kernels_agree_with_the_interpreter)
{
    Claim claim = {runs_alike, "evaluated"};
    ck_assert_int_eq(trial_run((Claims){&claim, 1}, SMALL, 300, "HLO_TEST_SEEDS") +
                         trial_run((Claims){&claim, 1}, MEDIUM, 300, "HLO_TEST_SEEDS"),
                     0);
}

TEST(compiled_kernels_agree_with_the_interpreter)
{
    Claim claim = {runs_alike, "compiled"};
    ck_assert_int_eq(trial_run((Claims){&claim, 1}, MEDIUM, 12, "HLO_TEST_CPU_SEEDS"), 0);
}

TEST(both_agree_on_arrays_that_take_vectors_and_threads)
{
    Claim claims[] = {{runs_alike, "evaluated"}, {runs_alike, "compiled"}};
    ck_assert_int_eq(trial_run((Claims){claims, 2}, ODD, 6, "HLO_TEST_LARGE_SEEDS"), 0);
}
