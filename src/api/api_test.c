/* hlo.h, as a user's program sees it. */
#include "base/test.h"
#include "hlo.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static void assert_text(char *text, const char *wanted)
{
    ck_assert_pstr_eq(text, wanted);
    free(text);
}

static void assert_holds(char *text, const char *part)
{
    ck_assert_msg(text && strstr(text, part), "'%s' is not in '%s'", part, text ? text : "");
    free(text);
}

/* The sum of each row of an f32[2,3], plus constants. */
static hlo_module *row_sums(void)
{
    hlo_module *m = hlo_module_new("row sums");
    hlo_builder *b = hlo_builder_new(m, "sum");
    hlo_instruction *x = hlo_build_parameter(b, "f32[]");
    hlo_build_binary(b, "add", x, hlo_build_parameter(b, "f32[]"));
    hlo_builder_finish(b, NULL, NULL);

    b = hlo_builder_new(m, "main");
    x = hlo_build_unary(b, "copy", hlo_build_parameter(b, "f32[2,3]"));
    hlo_instruction *operands[] = {x, hlo_build_constant(b, "f32[] 0")};
    x = hlo_build(b, "reduce", NULL, operands, 2,
                  "dimensions={1}, to_apply=%sum, metadata={op_name=\"a, \\\"b}\"}");
    hlo_build_binary(b, "add", x, hlo_build_array(b, "f32[2]", (float[]){10, 20}, 8));
    hlo_builder_finish_entry(b, NULL, NULL);
    return m;
}

static bool computes_row_sums(hlo_module *m)
{
    float input[] = {1, 2, 3, 4, 5, 6}, output[2];
    hlo_program *p = hlo_program_new(m, "interpreter", NULL);
    bool ok = p && hlo_program_run(p, (const void *[]){input}, (void *[]){output}, NULL);
    hlo_program_free(p);
    return ok && output[0] == 16 && output[1] == 35;
}

TEST(a_built_module_prints_reads_back_and_runs)
{
    hlo_module *built = row_sums();
    char *text = hlo_module_print(built, NULL);
    hlo_module *read = hlo_module_parse(text, NULL);
    ck_assert_str_eq(hlo_module_name(read), "row_sums");
    assert_text(hlo_module_print(read, NULL), text);
    ck_assert(computes_row_sums(built) && computes_row_sums(read));
    free(text);
    hlo_module_free(read);
    hlo_module_free(built);
}

TEST(a_walk_sees_operands_callees_and_attributes)
{
    hlo_module *m = row_sums();
    hlo_computation *sum = hlo_module_first_computation(m), *entry = hlo_module_entry(m);
    ck_assert(hlo_computation_next(sum) == entry && !hlo_computation_next(entry));
    ck_assert(hlo_computation_parameter(sum, 1) && !hlo_computation_parameter(sum, 2));
    hlo_instruction *root = hlo_computation_root(entry), *reduce = hlo_instruction_operand(root, 0);
    ck_assert(!hlo_instruction_next(root) && !hlo_instruction_operand(root, 2));
    ck_assert_str_eq(hlo_instruction_opcode(reduce), "reduce");
    ck_assert(hlo_instruction_callee(reduce, 0) == sum && !hlo_instruction_callee(reduce, 1));
    assert_text(hlo_instruction_shape(reduce), "f32[2]{0}");
    assert_text(hlo_instruction_attribute(reduce, "dimensions"), "{1}");
    assert_text(hlo_instruction_attribute(reduce, "to_apply"), "%sum");
    assert_text(hlo_instruction_attribute(reduce, "window"), NULL);
    assert_text(hlo_instruction_attribute(hlo_instruction_operand(root, 1), "value"),
                "f32[2]{0} {10, 20}");
    hlo_module_free(m);
}

TEST(a_program_describes_its_arrays)
{
    hlo_module *m =
        hlo_module_parse("HloModule m ENTRY e { p = (s8[3], token[], f64[]) parameter(0)"
                         " ROOT r = f64[] get-tuple-element(p), index=2 }",
                         NULL);
    hlo_program *p = hlo_program_new(m, "interpreter", NULL);
    ck_assert(hlo_program_input_count(p) == 2 && hlo_program_output_count(p) == 1);
    ck_assert_str_eq(hlo_program_input_shape(p, 0), "s8[3]");
    ck_assert(hlo_program_input_size(p, 0) == 3 && hlo_program_output_size(p, 0) == 8);
    ck_assert(!hlo_program_output_shape(p, 1) && hlo_program_input_size(p, 2) == 0);
    hlo_program_free(p);
    hlo_module_free(m);
}

TEST(the_first_error_sticks_and_the_module_stays_usable)
{
    char *error = NULL;
    hlo_module *m = row_sums();
    hlo_builder *b = hlo_builder_new(m, "wrong");
    hlo_instruction *x = hlo_build_parameter(b, "f32[2]");
    ck_assert(!hlo_module_verify(m, &error));
    assert_holds(error, "not finished");
    x = hlo_build(b, "reverse", NULL, &x, 1, "dimension={0}");
    ck_assert(!x && !hlo_build_unary(b, "no-such-opcode", x) && !hlo_build_token(b));
    ck_assert(!hlo_builder_finish_entry(b, NULL, &error));
    assert_holds(error, "did you mean 'dimensions'");
    ck_assert(computes_row_sums(m));
    hlo_module_free(m);
}

TEST(stablehlo_is_read_like_hlo)
{
    hlo_module *modules[] = {
        hlo_module_parse("func.func @main(%x: tensor<2xf32>) { return }", NULL),
        hlo_module_load("testdata/stablehlo/jax.exported", NULL)};
    for (size_t i = 0; i < sizeof modules / sizeof *modules; i++) {
        ck_assert(modules[i]);
        assert_holds(hlo_module_print(modules[i], NULL), "parameter(0)");
        hlo_module_free(modules[i]);
    }
}

TEST(failures_are_messages)
{
    char *error = NULL;
    ck_assert(!hlo_module_parse("HloModule m ENTRY e { x = f32[] sine(y) }", &error));
    assert_holds(error, "<text>:1:38: error:");
    ck_assert(!hlo_module_load("no/such/file.hlo", &error));
    assert_holds(error, "no/such/file.hlo");
    hlo_module *m = hlo_module_new("empty");
    ck_assert(!hlo_module_print(m, &error));
    assert_holds(error, "no entry");
    hlo_module_free(m);
    m = row_sums();
    ck_assert(!hlo_module_run_passes(m, "dce,algsimpl", 0, &error));
    assert_holds(error, "algsimpl");
    ck_assert(!hlo_program_new(m, "gpu", &error));
    assert_holds(error, "gpu");
    hlo_module_free(m);
}

static void *optimize_and_run(void *ok)
{
    for (int i = 0; i < 20; i++) {
        hlo_module *m = row_sums();
        *(bool *)ok &= hlo_module_optimize(m, HLO_FAST_MATH, NULL) && computes_row_sums(m);
        hlo_module_free(m);
    }
    return NULL;
}

TEST(separate_modules_work_on_separate_threads)
{
    pthread_t threads[4];
    bool ok[4] = {true, true, true, true};
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, optimize_and_run, &ok[i]), 0);
    for (int i = 0; i < 4; i++)
        ck_assert(pthread_join(threads[i], NULL) == 0 && ok[i]);
}
