/* hlo.h: contexts, donation and custom calls. */
#include "base/common.h"
#include "base/embed.h"
#include "base/test.h"
#include "hlo.h"

#include <dirent.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

EMBED(crossed_hlo, "testdata/donation/crossed.hlo");
EMBED(update_hlo, "testdata/donation/update.hlo");

enum { LENGTH = 1 << 16, PROGRAMS = 8 };

static const char doubling[] =
    "ENTRY e { x = s32[65536] parameter(0) ROOT y = s32[65536] add(x, x) }";

static int thread_count(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    while (readdir(tasks))
        count++;
    closedir(tasks);
    return count;
}

/* Returns NULL if a result is wrong. */
static void *double_often(void *program)
{
    int32_t *x = calloc(LENGTH, sizeof *x);
    x[0] = x[LENGTH - 1] = 1;
    bool ok = true;
    for (int i = 0; i < 20; i++)
        ok = ok && hlo_program_run(program, (const void *[]){x}, (void *[]){x}, NULL);
    ok = ok && x[0] == 1 << 20 && x[1] == 0 && x[LENGTH - 1] == 1 << 20;
    free(x);
    return ok ? program : NULL;
}

TEST(programs_share_one_pool_and_may_run_at_once)
{
    setenv("HLO_KERNELS", "evaluated", 1);
    int before = thread_count();
    hlo_context *context = hlo_context_new(3);
    hlo_module *m = hlo_module_parse(doubling, NULL);
    hlo_program *programs[PROGRAMS];
    pthread_t threads[PROGRAMS];
    for (int i = 0; i < PROGRAMS; i++)
        ck_assert(double_often(programs[i] = hlo_program_new_in(context, m, "cpu", NULL)));
    ck_assert_int_eq(thread_count(), before + 2);
    for (int i = 0; i < PROGRAMS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, double_often, programs[i]), 0);
    for (int i = 0; i < PROGRAMS; i++) {
        void *ok;
        ck_assert(pthread_join(threads[i], &ok) == 0 && ok);
        hlo_program_free(programs[i]);
    }
    hlo_module_free(m);
    hlo_context_free(context);
}

static void run_once(const char *text, const void *const *inputs, void *const *outputs)
{
    hlo_module *m = hlo_module_parse(text, NULL);
    hlo_program *p = hlo_program_new(m, "cpu", NULL);
    ck_assert(p && hlo_program_run(p, inputs, outputs, NULL));
    hlo_program_free(p);
    hlo_module_free(m);
}

TEST(a_donated_input_changes_only_if_it_is_the_output_too)
{
    static int32_t table[40][50] = {{5}}, other[40][50], row[50] = {7}, at = 3;
    run_once(update_hlo, (const void *[]){table, row, &at}, (void *[]){other});
    ck_assert(other[0][0] == 5 && other[3][0] == 7 && table[3][0] == 0);
    run_once(update_hlo, (const void *[]){table, row, &at}, (void *[]){table});
    ck_assert_mem_eq(table, other, sizeof table);
}

TEST(a_donated_input_may_overlap_another)
{
    static int32_t table[40][50], at = 1;
    for (int i = 0; i < 100; i++)
        table[i / 50][i % 50] = i;
    run_once(update_hlo, (const void *[]){table, &table[0][49], &at}, (void *[]){table});
    for (int i = 0; i < 50; i++)
        ck_assert_int_eq(table[1][i], 49 + i);
}

TEST(one_buffer_serves_for_both_even_where_the_input_is_read_late)
{
    static int32_t x[900] = {0, 1}, y[900] = {2}, product[900];
    run_once(crossed_hlo, (const void *[]){x, y}, (void *[]){x, y, product});
    ck_assert(x[1] == 0 && x[30] == 1 && y[0] == -2 && product[0] == -4);
}

static bool count_calls(const hlo_custom_call *call, const void *const *operands,
                        void *const *results, UNUSED char **error)
{
    *(int32_t *)results[0] = *(const int32_t *)operands[0] + ++*(int *)call->data;
    return true;
}

TEST(a_custom_target_belongs_to_its_context)
{
    int calls = 0;
    char *error = NULL;
    hlo_context *context = hlo_context_new(1);
    hlo_module *m =
        hlo_module_parse("ENTRY e { x = s32[] parameter(0) "
                         "ROOT y = s32[] custom-call(x), custom_call_target=\"count\" }",
                         NULL);
    ck_assert(!hlo_context_add_custom_target(
        context, &(hlo_custom_target){"TopK", count_calls, NULL}, &error));
    ck_assert_ptr_nonnull(strstr(error, "cannot be redefined"));
    ck_assert(hlo_context_add_custom_target(
        context, &(hlo_custom_target){"count", count_calls, &calls}, NULL));
    ck_assert(!hlo_program_new(m, "cpu", NULL));
    for (int32_t i = 1, x = 10, y; i <= 2; i++) {
        hlo_program *p = hlo_program_new_in(context, m, i == 1 ? "cpu" : "interpreter", NULL);
        ck_assert(p && hlo_program_run(p, (const void *[]){&x}, (void *[]){&y}, NULL));
        ck_assert_int_eq(y, 10 + i);
        hlo_program_free(p);
    }
    free(error);
    hlo_module_free(m);
    hlo_context_free(context);
}

TEST(inputs_have_the_names_that_their_author_gave)
{
    hlo_module *m =
        hlo_module_parse("ENTRY e { a = f32[] parameter(0), metadata={op_name=\"p[\\'w\\']\"}"
                         " ROOT b = (token[], f32[2]) parameter(1) }",
                         NULL);
    hlo_program *p = hlo_program_new(m, "cpu", NULL);
    ck_assert_str_eq(hlo_program_input_name(p, 0), "p['w']");
    ck_assert_str_eq(hlo_program_input_name(p, 1), "b{1}");
    ck_assert_ptr_null(hlo_program_input_name(p, 2));
    hlo_program_free(p);
    hlo_module_free(m);
}
