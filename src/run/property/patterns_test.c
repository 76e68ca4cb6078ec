/* The differential test of passes whose patterns random modules seldom hold, and of those on
 * collectives, which need several devices. patterns.txt has a family of modules for each, with
 * members that the pass must rewrite, and near misses that it may only rewrite rightly. */
#include "base/embed.h"
#include "base/test.h"
#include "passes/pipeline.h"
#include "run/cluster.h"
#include "run/property/generator.h"
#include "text/printer.h"
#include "text/reader.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

EMBED(patterns, "src/run/property/patterns.txt");

enum { MOST_DEVICES = 8, MOST_ARRAYS = 16 };

/* Makes each choice of a family. */
static void instantiate(Buf *out, const char *family, uint64_t seed)
{
    Random random = {seed};
    for (const char *at = family; *at; at++) {
        if (*at != '`') {
            buf_char(out, *at);
            continue;
        }
        const char *end = strchr(++at, '`');
        bool is_tied = at[1] == '=';
        Random tied = {hash_word(seed, *at)};
        int64_t count = 1;
        for (const char *c = at += is_tied ? 2 : 0; c < end; c++)
            count += *c == '|';
        for (int64_t skip = random_below(is_tied ? &tied : &random, count); skip; at++)
            skip -= *at == '|';
        buf_bytes(out, at, (int64_t)strcspn(at, "|`"));
        at = end;
    }
}

typedef struct {
    uint64_t seed;
    Tensor *outputs[MOST_DEVICES][MOST_ARRAYS];
    Buf outfed;
} Outcome;

/* Inputs are small whole numbers, so that sums are exact in any order. */
static bool run_device(Worker *w, void *context)
{
    Outcome *outcome = context;
    Random random = {hash_word(outcome->seed, w->number)};
    ShapeList shapes = program_inputs(w->program);
    Tensor *inputs[MOST_ARRAYS];
    for (int64_t i = 0; i < shapes.count; i++) {
        Tensor *t = inputs[i] = tensor_new(shapes.at[i]->type, shapes.at[i]->dims);
        for (int64_t k = 0; k < t->count; k++)
            element_set_int(t->type, t->data, k, random_below(&random, 7) - 2);
    }
    bool ok = worker_run(w, inputs, outcome->outputs[w->number]);
    tensors_release(inputs, shapes.count);
    return ok;
}

static bool run(const Module *m, Outcome *outcome, Diags *diags)
{
    ClusterOptions options = {.run.backend = BACKEND_INTERPRETER};
    Cluster *cluster = cluster_open(TRANSPORT_THREADS, diags);
    bool ok = cluster_run(cluster, (Modules){&m, 1}, options, run_device, outcome, &outcome->outfed,
                          diags);
    cluster_close(cluster);
    return ok;
}

/* A missing `want` stands for zeros. */
static bool arrays_agree(const Tensor *got, const Tensor *want)
{
    if (!got)
        return !want;
    Type part = type_real_part(got->type);
    bool is_float = type_is(part, CLASS_FLOAT);
    double tolerance = is_float ? fmax(ldexp(2, -type_table[part].format.mantissa_bits), 1e-4) : 0;
    if (want && (want->type != got->type || !ints_equal(want->dims, got->dims)))
        return false;
    for (int64_t i = 0; i < tensor_bytes(got) / type_bytes(part); i++) {
        double a = element_real(part, got->data, i),
               b = want ? element_real(part, want->data, i) : 0;
        if (a != b && !(isnan(a) && isnan(b)) && !(fabs(a - b) <= tolerance * (fabs(b) + 1)))
            return false;
    }
    return true;
}

static bool runs_agree(const Module *original, const Module *changed, uint64_t seed, Diags *diags)
{
    Outcome want = {.seed = seed}, got = {.seed = seed};
    bool is_residual = strcmp(original->name, "residual") == 0;
    bool ok = (is_residual || run(original, &want, diags)) && run(changed, &got, diags);
    for (int device = 0; device < MOST_DEVICES; device++) {
        for (int i = 0; ok && i < MOST_ARRAYS; i++)
            ok = arrays_agree(got.outputs[device][i], want.outputs[device][i]) ||
                 diag_error(diags, NOWHERE, "output %d of device %d differs", i, device);
        tensors_release(got.outputs[device], MOST_ARRAYS);
        tensors_release(want.outputs[device], MOST_ARRAYS);
    }
    ok = ok && (str_equal(buf_view(&got.outfed), buf_view(&want.outfed)) ||
                diag_error(diags, NOWHERE, "the outfeeds differ"));
    buf_free(&got.outfed);
    buf_free(&want.outfed);
    return ok;
}

static bool count_change(void *changes, UNUSED const char *pass, UNUSED const Module *m,
                         UNUSED Diags *diags)
{
    return ++*(int *)changes;
}

/* What is run afterwards is the result's text. */
static bool keeps_results(const Module *m, const char *passes, uint64_t seed, int *changes,
                          Diags *diags)
{
    int before = *changes;
    Module *changed = module_clone(m), *read = NULL;
    Pipeline *pipeline = *passes == '{' ? pipeline_from_text("patterns", str_of(passes), diags)
                                        : pipeline_from_names(passes, diags);
    PipelineOptions options = {
        .fast_math = seed % 2, .verify_each = true, .after_pass = count_change, .user = changes};
    bool ok = pipeline && pipeline_run(pipeline, changed, options, diags);
    if (ok && *changes > before) {
        Buf text = {0};
        module_print(&text, changed, (PrintOptions){0});
        read = module_parse_text("result", buf_view(&text), diags);
        ok = read && module_verify(read, options.verify_level, diags) &&
             runs_agree(m, read, seed, diags);
        buf_free(&text);
    }
    pipeline_free(pipeline);
    module_free(read);
    module_free(changed);
    return ok;
}

static bool member_holds(const char *family, const char *passes, uint64_t seed, int *changes)
{
    Diags diags = {0};
    Buf text = {0};
    instantiate(&text, family, seed);
    Module *m = module_parse_text("member", buf_view(&text), &diags);
    bool ok = m && module_verify(m, (PipelineOptions){0}.verify_level, &diags) &&
              keeps_results(m, passes, seed, changes, &diags);
    if (!ok) {
        diags_print(&text, &diags, "//", false);
        fprintf(stderr, "// %s fails on seed %d\n%s", passes, (int)seed, buf_view(&text).at);
    }
    module_free(m);
    buf_free(&text);
    diags_free(&diags);
    return ok;
}

static bool family_holds(const char *family, const char *passes, uint64_t seeds)
{
    int changes = 0;
    for (uint64_t seed = 1; seed <= seeds; seed++)
        if (!member_holds(family, passes, seed, &changes))
            return false;
    if (!changes)
        fprintf(stderr, "// %s changes no member of its family\n", passes);
    return changes;
}

TEST(passes_keep_the_results_of_their_patterns)
{
    const char *given = getenv("HLO_TEST_PATTERN_SEEDS");
    uint64_t seeds = given ? strtoull(given, NULL, 10) : 80;
    Arena arena = {0};
    int failures = 0;
    for (const char *at = strstr(patterns, "\n== "), *next; at; at = next) {
        const char *body = strchr(at + 1, '\n');
        next = strstr(body, "\n== ");
        char *family = str_copy(&arena, next ? (Str){body, next - body} : str_of(body));
        char *names = str_copy(&arena, (Str){at + 4, body - at - 4});
        for (const char *passes; (passes = strsep(&names, " "));)
            failures += !family_holds(family, passes, seeds);
    }
    arena_free(&arena);
    ck_assert_int_eq(failures, 0);
}
