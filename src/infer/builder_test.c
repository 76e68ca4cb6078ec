#include "base/test.h"
#include "infer/builder.h"
#include "infer/infer.h"
#include "verify/verify.h"

typedef struct {
    Module *m;
    Arena arena;
    Diags diags;
    Builder b;
    Instr *x; /* f32[2,3] */
} Bench;

static void bench_open(Bench *t)
{
    *t = (Bench){.m = module_new("m")};
    t->m->entry = computation_new(t->m, "main");
    t->b = builder_at_end(t->m->entry, &t->arena);
    t->x = build_parameter(&t->b, shape_array(t->m->shapes, TYPE_F32, INTS(2, 3)));
}

static void bench_close(Bench *t)
{
    diags_free(&t->diags);
    arena_free(&t->arena);
    module_free(t->m);
}

static bool finishes_valid(Bench *t)
{
    if (!builder_finish(&t->b, NULL, &t->diags))
        return false;
    module_normalize(t->m);
    return module_verify(t->m, VERIFY_RUNNABLE, &t->diags);
}

#define ASSERT_SHAPE(t, in, text)                                                                  \
    ck_assert_str_eq(shape_text_with_layout(&(t).arena, (in)->shape), text)

TEST(helpers_derive_shapes)
{
    Bench t;
    bench_open(&t);
    Builder *b = &t.b;
    ASSERT_SHAPE(t, build_transpose(b, t.x, INTS(1, 0)), "f32[3,2]{1,0}");
    ASSERT_SHAPE(t, build_compare(b, COMPARE_LT, t.x, t.x), "pred[2,3]{1,0}");
    ASSERT_SHAPE(t, build_sum(b, t.x, INTS(0)), "f32[3]{0}");
    ASSERT_SHAPE(t, build_slice_axis(b, t.x, 1, 1, 3), "f32[2,2]{1,0}");
    ASSERT_SHAPE(t, build_bitcast_convert(b, t.x, TYPE_U8), "u8[2,3,4]{2,1,0}");
    ASSERT_SHAPE(t, build_pad_axis(b, t.x, build_scalar(b, TYPE_F32, 0), 1, (PadDim){1, -1, 2}),
                 "f32[2,7]{1,0}");
    ASSERT_SHAPE(
        t,
        build_dot(b, t.x, t.x, (DotSpec){.lhs_contracting = INTS(0), .rhs_contracting = INTS(0)}),
        "f32[3,3]{1,0}");
    ck_assert(finishes_valid(&t));
    bench_close(&t);
}

TEST(the_first_error_sticks)
{
    Bench t;
    bench_open(&t);
    Instr *wrong = build_reshape(&t.b, t.x, INTS(7));
    ck_assert(!wrong && !build_convert(&t.b, wrong, TYPE_S32) && !build_unary(&t.b, OP_ABS, t.x));
    ck_assert(!build_reducer(&t.b, OP_ADD, TYPE_F32));
    ck_assert(t.m->entry->instr_count == 1 && t.m->computation_count == 1);
    ck_assert(!builder_finish(&t.b, t.x, &t.diags) && t.diags.errors == 1);
    ck_assert_str_eq(t.diags.list.at[0].message,
                     "reshape: f32[7] has 7 elements, but the operand, f32[2,3], has 6");
    bench_close(&t);
}

TEST(transfers_and_tokens_are_never_the_default_root)
{
    Bench t;
    bench_open(&t);
    Instr *received = build_recv(&t.b, t.x->shape, 2);
    Instr *sent = build_send(&t.b, received, 1);
    build_after_all(&t.b, INSTRS(sent, build_outfeed_with_token(&t.b, t.x, sent)));
    ck_assert(finishes_valid(&t));
    ck_assert(t.m->entry->root == received && received->shape == t.x->shape);
    bench_close(&t);
}

TEST(what_takes_tokens_checks_them)
{
    for (int i = 0; i < 6; i++) {
        Bench t;
        bench_open(&t);
        Instr *made = i == 0   ? build_send_with_token(&t.b, t.x, t.x, 1)
                      : i == 1 ? build_recv_with_token(&t.b, t.x->shape, t.x, 1)
                      : i == 2 ? build_outfeed_with_token(&t.b, t.x, t.x)
                      : i == 3 ? build_infeed_with_token(&t.b, t.x->shape, t.x)
                      : i == 4 ? build_after_all(&t.b, INSTRS(t.x))
                               : build_after_all(&t.b, NO_INSTRS);
        ck_assert(!made && strstr(t.b.error, "token"));
        bench_close(&t);
    }
}

TEST(window_and_padding_arithmetic_reports_overflow)
{
    ck_assert_int_eq(window_output_size(10, &(WindowDim){3, 2, 1, 0, 1, 2, 0}), 4);
    ck_assert_int_eq(window_output_size(2, &(WindowDim){3, 1, 0, 0, 1, 1, 0}), 0);
    ck_assert_int_eq(window_output_size(3, &(WindowDim){1, 1, 0, 0, INT64_MAX, 1, 0}), -1);
    ck_assert_int_eq(padded_size(0, &(PadDim){1, 2, 5}), 3);
    ck_assert_int_lt(padded_size(2, &(PadDim){INT64_MAX, -5, 0}), 0);
}
