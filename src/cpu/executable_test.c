/* The golden tests run the machine's own vector width. These run all of them. */
#include "base/embed.h"
#include "base/test.h"
#include "cpu/cpu.h"
#include "interp/interp.h"
#include "run/data.h"
#include "text/reader.h"

#include <stdlib.h>

EMBED(bytes_hlo, "testdata/cpu/vectors/bytes.hlo");
EMBED(c64_hlo, "testdata/cpu/vectors/c64.hlo");
EMBED(channels_hlo, "testdata/cpu/vectors/channels.hlo");
EMBED(choices_hlo, "testdata/cpu/vectors/choices.hlo");
EMBED(gathers_hlo, "testdata/cpu/vectors/gathers.hlo");
EMBED(shifts_hlo, "testdata/cpu/vectors/shifts.hlo");
EMBED(squares_hlo, "testdata/cpu/vectors/squares.hlo");
EMBED(indexing_hlo, "testdata/cpu/indexing.hlo");
EMBED(loop_hlo, "testdata/cpu/loop.hlo");
EMBED(rows_hlo, "testdata/cpu/rows.hlo");
EMBED(types_hlo, "testdata/cpu/types.hlo");

enum { MAX_ARRAYS = 32 };

static void check_against_interpreter(const char *text, int vector_bytes)
{
    Diags diags = {0};
    Module *m = module_parse_text("test.hlo", str_of(text), &diags), *prepared = module_clone(m);
    Tensor *inputs[MAX_ARRAYS] = {0}, *outputs[MAX_ARRAYS] = {0};
    void *input_data[MAX_ARRAYS], *output_data[MAX_ARRAYS];
    for (int64_t i = 0; i < m->entry->parameters.count; i++) {
        inputs[i] = tensor_random(m->entry->parameters.at[i]->shape, 1, i);
        input_data[i] = inputs[i]->data;
    }
    Tensor *wanted = interp_run(m, inputs, (InterpOptions){0}, &diags);
    for (int64_t i = 0; i < wanted->count; i++) {
        outputs[i] = tensor_new(wanted->elements[i]->type, wanted->elements[i]->dims);
        output_data[i] = outputs[i]->data;
    }
    ck_assert(cpu_prepare(prepared, (PipelineOptions){.verify_each = true}, &diags));
    Executable *exe = cpu_compile(prepared, (CpuOptions){.vector_bytes = vector_bytes}, &diags);
    Context *context = context_new(0, 1);
    ck_assert(exe && executable_run(exe, context, NULL, (const void *const *)input_data,
                                    output_data, &diags));
    for (int64_t i = 0; i < wanted->count; i++) {
        Tolerance tolerance = tolerance_default(outputs[i]->type);
        ck_assert_msg(!tensor_difference(outputs[i], wanted->elements[i], tolerance).mismatches,
                      "output %d of %s differs", (int)i, m->name);
    }
    executable_free(exe);
    context_free(context);
    tensor_release(wanted);
    tensors_release(inputs, MAX_ARRAYS);
    tensors_release(outputs, MAX_ARRAYS);
    module_free(prepared);
    module_free(m);
    diags_free(&diags);
}

static void check_width(const char *kernels, int vector_bytes)
{
    setenv("HLO_KERNELS", kernels, 1);
    const char *const modules[] = {bytes_hlo,   c64_hlo,    channels_hlo, choices_hlo,
                                   gathers_hlo, shifts_hlo, squares_hlo,  indexing_hlo,
                                   loop_hlo,    rows_hlo,   types_hlo};
    for (int64_t i = 0; i < COUNT_OF(modules); i++)
        check_against_interpreter(modules[i], vector_bytes);
}

TEST(compiled_vectors_of_16_bytes_agree_with_the_interpreter)
{
    check_width("compiled", 16);
}

TEST(compiled_vectors_of_32_bytes_agree_with_the_interpreter)
{
    check_width("compiled", 32);
}

TEST(compiled_vectors_of_64_bytes_agree_with_the_interpreter)
{
    check_width("compiled", 64);
}

TEST(the_evaluator_agrees_with_the_interpreter_at_every_width)
{
    for (int vector_bytes = 16; vector_bytes <= 64; vector_bytes *= 2)
        check_width("evaluated", vector_bytes);
}

/* Whether a product of so many rows by constant weights of that type has them copied beforehand. */
static bool prepacks(int rows, const char *type, const char *sum)
{
    enum { DEPTH = 130, COLUMNS = 128 };
    Buf text = {0};
    buf_printf(&text, "ENTRY main { x = %s[%d,%d] parameter(0) w = %s[%d,%d] constant({{", type,
               rows, DEPTH, type, DEPTH, COLUMNS);
    for (int i = 0; i < DEPTH * COLUMNS; i++)
        buf_printf(&text, "%s%d", !i ? "" : i % COLUMNS ? "," : "},{", i * i % 7 - 3);
    buf_printf(&text,
               "}}) y = %s[%d,%d] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}"
               " ROOT result = tuple(y) }",
               sum, rows, COLUMNS);
    Arena arena = {0};
    const char *whole = buf_finish(&text, &arena);
    check_against_interpreter(whole, 0);
    Diags diags = {0};
    Module *m = module_parse_text("test.hlo", str_of(whole), &diags);
    ck_assert(cpu_prepare(m, (PipelineOptions){0}, &diags));
    Executable *exe = cpu_compile(m, (CpuOptions){0}, &diags);
    bool found = false;
    FOR_EACH(s, *VEC_LAST(&exe->sequences))
        found |= s->kind == STEP_CONTRACTION && s->contraction->loops.packed_rhs;
    executable_free(exe);
    module_free(m);
    diags_free(&diags);
    arena_free(&arena);
    return found;
}

TEST(narrow_weights_are_packed_once_where_that_pays)
{
    ck_assert(prepacks(40, "bf16", "f32"));
    ck_assert(prepacks(40, "s8", "s32"));
    ck_assert(!prepacks(8, "bf16", "f32"));
    ck_assert(!prepacks(600, "s8", "s32"));
}
