/* Checks on the module that a case printed: its structure, its budgets and its results. */
#include "base/file.h"
#include "base/folder.h"
#include "golden/trial.h"
#include "inspect/summary.h"
#include "run/data.h"
#include "run/npy.h"
#include "text/printer.h"
#include "text/reader.h"
#include "verify/verify.h"

enum { CHANGES_SHOWN = 40 };

static const char output_name[] = "<stdout>";

static bool same_structure(Trial *t, const Source *golden, UNUSED Str actual, Buf *explanation)
{
    Diags diags = {0};
    Module *old = module_parse_printed(golden->path, (Str){golden->text, golden->size}, &diags);
    bool same = old;
    if (old) {
        Diff diff = modules_diff(t->arena, old, t->module, &t->test->blind);
        summary_print(explanation, &diff, &t->test->blind);
        diff_print(explanation, &diff, (const char *[]){golden->path, output_name}, CHANGES_SHOWN,
                   false);
        same = !diff.changes.count;
    } else {
        diags_print(explanation, &diags, "hlo-test", false);
    }
    module_free(old);
    diags_free(&diags);
    return same;
}

static bool keeps_to_baseline(Trial *t, const Source *golden, UNUSED Str actual, Buf *explanation)
{
    Diags diags = {0};
    Module *old = module_parse_printed(golden->path, (Str){golden->text, golden->size}, &diags);
    const Stats *baseline =
        old && module_verify(old, VERIFY_SHAPES, &diags) ? module_stats(t->arena, old) : NULL;
    bool ok = baseline && budgets_check(t->test->relative_budgets, t->stats, baseline, &diags);
    stats_free(baseline);
    diags_print(explanation, &diags, "hlo-test", false);
    module_free(old);
    diags_free(&diags);
    return ok;
}

static void check_budgets(Trial *t, Str text)
{
    const Case *test = t->test;
    bool valid = module_verify(t->module, VERIFY_SHAPES, &t->diags);
    t->stats = valid ? module_stats(t->arena, t->module) : NULL;
    if (!valid || !budgets_check(test->budgets, t->stats, NULL, &t->diags))
        trial_fail_for_diags(t);
    diags_print(&t->outcome->details, &t->diags, "hlo-test", false); /* Warnings. */
    diags_free(&t->diags);
    if (valid && test->relative_budgets.count)
        trial_compare(t, test->baseline_path ? test->baseline_path : test->golden_path, "the cost",
                      text, keeps_to_baseline);
    stats_free(t->stats);
}

static void print_index(Buf *out, const Tensor *array, int64_t position)
{
    int64_t index[MAX_RANK];
    for (int64_t axis = array->dims.count; axis-- > 0; position /= array->dims.at[axis])
        index[axis] = position % array->dims.at[axis];
    buf_char(out, '[');
    ints_print(out, (Ints){index, array->dims.count});
    buf_char(out, ']');
}

static bool arrays_agree(Trial *t, const Tensor *want, Buf *explanation)
{
    const Tensor *got = t->result;
    const Case *test = t->test;
    if (got->type != want->type || !ints_equal(got->dims, want->dims)) {
        buf_printf(explanation, "its shape is %s, not %s\n", tensor_shape_text(t->arena, got),
                   tensor_shape_text(t->arena, want));
        return false;
    }
    Tolerance given = {test->atol < 0 ? 0 : test->atol, test->rtol < 0 ? 0 : test->rtol, 0};
    Difference d = tensor_difference(
        got, want, test->atol < 0 && test->rtol < 0 ? tolerance_default(got->type) : given);
    if (!d.mismatches)
        return true;
    buf_printf(explanation, "%lld of %lld elements are off; the worst, at ",
               (long long)d.mismatches, (long long)got->count);
    print_index(explanation, got, d.position);
    buf_text(explanation, ", is ");
    element_print(explanation, got->type, got->data, d.position);
    buf_text(explanation, ", not ");
    element_print(explanation, want->type, want->data, d.position);
    buf_char(explanation, '\n');
    return false;
}

static bool same_numbers(Trial *t, const Source *golden, UNUSED Str actual, Buf *explanation)
{
    Diags diags = {0};
    Tensor *want = npy_read(golden->path, t->result->type, &diags);
    diags_print(explanation, &diags, "hlo-test", false);
    bool same = want && arrays_agree(t, want, explanation);
    tensor_release(want);
    diags_free(&diags);
    return same;
}

/* The shape may be left out. */
static void check_literal(Trial *t, const char *what, const char *text)
{
    if (!strchr(text, '['))
        text = arena_printf(t->arena, "%s %s", tensor_shape_text(t->arena, t->result), text);
    const Literal *literal = literal_parse(t->module, what, str_of(text), &t->diags);
    if (!literal) {
        trial_fail_for_diags(t);
        return;
    }
    if (!shape_is_array(literal->shape) || !literal_is_known(literal)) {
        trial_fail(t, "%s must be one array, with its elements", what);
        return;
    }
    Buf explanation = {0};
    Tensor *want = tensor_borrow_literal(literal);
    if (!want)
        out_of_memory();
    if (!arrays_agree(t, want, &explanation))
        trial_fail(t, "%s is wrong: %.*s", what, (int)explanation.count - 1, explanation.at);
    tensor_release(want);
    buf_free(&explanation);
}

static void check_result(Trial *t, int64_t number, const char *path, Type type)
{
    const char *expected = t->test->results.at[number];
    const char *what = arena_printf(t->arena, "result %lld", (long long)number);
    Buf bytes = {0};
    t->result = npy_read(path, type, &t->diags);
    if (t->result && !str_ends_with(str_of(expected), ".npy"))
        check_literal(t, what, expected);
    else if (t->result && file_read(path, INT64_MAX / 2, &bytes, &t->diags))
        trial_compare(t, expected, what, buf_view(&bytes), same_numbers);
    else
        trial_fail_for_diags(t);
    tensors_release(&t->result, 1);
    buf_free(&bytes);
}

/* In a process of its own, which can be stopped when the time is up. */
static bool run_module(Trial *t, const char *folder)
{
    WordVec argv = {0};
    VEC_PUSH(t->arena, &argv, "hlo-run");
    if (t->test->partition)
        VEC_PUSH(t->arena, &argv, "--partition");
    VEC_PUSH(t->arena, &argv, arena_printf(t->arena, "--output-dir=%s", folder));
    FOR_EACH(word, t->test->arguments)
        VEC_PUSH(t->arena, &argv,
                 arena_printf(t->arena, "%s%s", strncmp(*word, "--", 2) ? "--input=" : "", *word));
    VEC_PUSH(t->arena, &argv, NULL);
    Process run = {.argv = argv.at, .input = buf_view(&t->process.out)};
    bool ok = trial_spawn(t, &run) && (process_succeeded(&run) ||
                                       trial_fail(t, "hlo-run %s", process_ending(t->arena, &run)));
    if (!ok)
        trial_quote(t, buf_view(&run.err));
    process_free(&run);
    return ok;
}

/* hlo-run gives each device a folder of its own, if there are several. */
static Paths device_folders(Arena *arena, const char *folder)
{
    Paths folders = {0};
    for (const char *next;
         path_is_folder(next = arena_printf(arena, "%s/device%d", folder, (int)folders.count));)
        VEC_PUSH(arena, &folders, next);
    if (!folders.count)
        VEC_PUSH(arena, &folders, folder);
    return folders;
}

static void check_results(Trial *t)
{
    const char *folder = path_join(t->arena, t->scratch, "results");
    if (!run_module(t, folder))
        return;
    ShapeList arrays = shape_arrays(t->arena, t->module->entry->root->shape);
    Paths folders = device_folders(t->arena, folder);
    long long count = arrays.count * folders.count;
    if (count != t->test->results.count) {
        trial_fail(t, "the run gives %lld arrays, and the case lists %lld", count,
                   (long long)t->test->results.count);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        check_result(t, i,
                     arena_printf(t->arena, "%s/out%d.npy", folders.at[i / arrays.count],
                                  (int)(i % arrays.count)),
                     arrays.at[i % arrays.count]->type);
}

void trial_check_module(Trial *t)
{
    const Case *test = t->test;
    bool has_budgets = test->budgets.count || test->relative_budgets.count;
    if (!test->golden_path && !has_budgets && !test->results.count)
        return;
    Str text = buf_view(&t->process.out);
    t->module = module_parse_printed(output_name, text, &t->diags);
    if (!t->module) {
        trial_fail_for_diags(t);
        return;
    }
    if (test->golden_path)
        trial_compare(t, test->golden_path, "the module", text, same_structure);
    if (has_budgets)
        check_budgets(t, text);
    if (test->results.count)
        check_results(t);
    module_free(t->module);
}
