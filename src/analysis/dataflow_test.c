/* What the analyses say about tokens and transfers (docs/tokens.md), and about updates in place. */
#include "analysis/aliasing.h"
#include "analysis/in_place.h"
#include "analysis/liveness.h"
#include "base/test.h"
#include "text/reader.h"
#include "verify/verify.h"

typedef struct {
    Arena arena;
    Module *module;
    const Dataflow *flow;
} Analyzed;

static Analyzed analyze(const char *text)
{
    Diags diags = {0};
    Analyzed a = {.module = module_parse_text("test.hlo", str_of(text), &diags)};
    ck_assert_msg(a.module && module_verify(a.module, VERIFY_RUNNABLE, &diags), "%s",
                  diags.list.at[0].message);
    a.flow = dataflow_analyze(&a.arena, a.module);
    diags_free(&diags);
    return a;
}

static void finish(Analyzed *a)
{
    arena_free(&a->arena);
    module_free(a->module);
}

static Instr *named(const Analyzed *a, const char *name)
{
    FOR_EACH_COMPUTATION(c, a->module)
        FOR_EACH_INSTR(in, c)
            if (strcmp(in->name, name) == 0)
                return in;
    ck_abort_msg("no instruction is named %s", name);
    return NULL;
}

static Value *value(const Analyzed *a, const char *name)
{
    return dataflow_value(a->flow, named(a, name));
}

static const char send_2018[] = "HloModule m, is_scheduled=true ENTRY main {"
                                "  x = f32[4] parameter(0)"
                                "  t = token[] after-all()"
                                "  send = (f32[4], u32[]) send(x, t), channel_id=1"
                                "  ROOT done = () send-done(send), channel_id=1 }";

static const char recv_2018[] = "HloModule m ENTRY main {"
                                "  t = token[] after-all()"
                                "  recv = (f32[4], u32[]) recv(t), channel_id=1"
                                "  ROOT done = f32[4] recv-done(recv), channel_id=1 }";

TEST(send_defines_its_tuple_and_context_and_holds_its_operand)
{
    Analyzed a = analyze(send_2018);
    for (int round = 0; round < 2; round++, a.flow = points_to_analyze(&a.arena, a.module)) {
        Value *send = value(&a, "send");
        ck_assert_int_eq(a.flow->values.count, 5);
        ck_assert_ptr_eq(send->instr, named(&a, "send"));
        ck_assert_ptr_eq(send->elements[0], value(&a, "x"));
        ck_assert_ptr_eq(send->elements[1]->instr, named(&a, "send"));
    }
    finish(&a);
}

TEST(recv_defines_every_element_and_its_done_forwards_the_first)
{
    Analyzed a = analyze(recv_2018);
    for (int round = 0; round < 2; round++, a.flow = points_to_analyze(&a.arena, a.module)) {
        ck_assert_int_eq(a.flow->values.count, 4);
        ck_assert_ptr_eq(value(&a, "done"), value(&a, "recv")->elements[0]);
        ck_assert_ptr_eq(value(&a, "done")->instr, named(&a, "recv"));
    }
    finish(&a);
}

static const char transfers_after_root[] =
    "HloModule m, is_scheduled=true ENTRY main {"
    "  x = f32[4] parameter(0)"
    "  ROOT y = f32[4] negate(x)"
    "  t = token[] after-all()"
    "  message = f32[4] abs(x)"
    "  send = (f32[4], u32[], token[]) send(message, t), channel_id=1"
    "  meanwhile = f32[4] floor(x)"
    "  sent = token[] send-done(send), channel_id=1"
    "  recv = (f32[4], u32[], token[]) recv(t), channel_id=1"
    "  done = (f32[4], token[]) recv-done(recv), channel_id=1 }";

TEST(todays_recv_done_forwards_the_data_and_defines_a_token)
{
    Analyzed a = analyze(transfers_after_root);
    ck_assert_ptr_eq(value(&a, "done")->elements[0], value(&a, "recv")->elements[0]);
    ck_assert_ptr_eq(value(&a, "done")->elements[1]->instr, named(&a, "done"));
    finish(&a);
}

TEST(the_root_interferes_with_transfers_scheduled_after_it)
{
    Analyzed a = analyze(transfers_after_root);
    ck_assert_int_eq(value_live_range(value(&a, "y")).end, a.module->entry->instr_count);
    ck_assert(values_interfere(value(&a, "y"), value(&a, "recv")->elements[0]));
    finish(&a);
}

TEST(a_sent_buffer_is_live_until_its_done)
{
    Analyzed a = analyze(transfers_after_root);
    ck_assert_int_eq(value_live_range(value(&a, "message")).end, named(&a, "sent")->id);
    ck_assert(values_interfere(value(&a, "message"), value(&a, "meanwhile")));
    ck_assert(!values_interfere(value(&a, "message"), value(&a, "recv")->elements[0]));
    finish(&a);
}

TEST(tokens_have_no_storage_and_never_interfere)
{
    Analyzed a = analyze(transfers_after_root);
    ck_assert_int_eq(value(&a, "t")->bytes, 0);
    ck_assert(!values_interfere(value(&a, "t"), value(&a, "sent")));
    ck_assert(!values_interfere(value(&a, "t"), value(&a, "y")));
    finish(&a);
}

TEST(a_buffer_that_holds_a_token_holds_only_tokens)
{
    Analyzed a = analyze("HloModule m body {"
                         "  p = (f32[0], token[]) parameter(0)"
                         "  x = f32[0] get-tuple-element(p), index=0"
                         "  t = token[] get-tuple-element(p), index=1"
                         "  y = f32[0] negate(x)"
                         "  later = token[] after-all(t)"
                         "  ROOT next = tuple(y, later) }"
                         "condition {"
                         "  q = (f32[0], token[]) parameter(0)"
                         "  ROOT no = pred[] constant(false) }"
                         "ENTRY main {"
                         "  empty = f32[0] parameter(0)"
                         "  first = token[] after-all()"
                         "  initial = tuple(empty, first)"
                         "  ROOT final = while(initial), condition=condition, body=body }");
    const Aliasing *aliasing = aliasing_analyze(&a.arena, a.flow);
    const Buffer *tokens = aliasing->buffer_of[value(&a, "first")->id];
    ck_assert_ptr_eq(tokens, aliasing->buffer_of[value(&a, "later")->id]);
    ck_assert_int_eq(tokens->values.count, 5);
    FOR_EACH(v, tokens->values)
        ck_assert(shape_is_token((*v)->shape));
    finish(&a);
}

#define FUSION(body, operands)                                                                     \
    "HloModule m fused { x = f32[4,4] parameter(0)" body "}"                                       \
    "ENTRY main {"                                                                                 \
    "  a = f32[4,4] parameter(0) b = s32[] parameter(1) c = s32[] parameter(2)"                    \
    "  ROOT f = f32[4,4] fusion(" operands "), kind=kLoop, calls=fused }"

#define UPDATE(starts, op)                                                                         \
    FUSION("  i = s32[] parameter(1) j = s32[] parameter(2)"                                       \
           "  old = f32[2,2] dynamic-slice(x, " starts "), dynamic_slice_sizes={2,2}"              \
           "  new = f32[2,2] " op "  ROOT y = f32[4,4] dynamic-update-slice(x, new, i, j)",        \
           "a, b, c")

#define ADD_TO(op) FUSION("  y = f32[4,4] " op "  ROOT z = f32[4,4] add(x, y)", "a")

TEST(a_fusion_works_in_place_only_if_it_reads_each_element_where_it_writes_it)
{
    static const struct {
        const char *text;
        bool updates, may_overwrite;
    } cases[] = {
        {UPDATE("i, j", "negate(old)"), true, false},
        {UPDATE("j, i", "negate(old)"), false, false},
        {UPDATE("i, j", "transpose(old), dimensions={1,0}"), false, false},
        {ADD_TO("exponential(x)"), false, true},
        {ADD_TO("transpose(x), dimensions={1,0}"), false, false},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Analyzed a = analyze(cases[i].text);
        ck_assert_int_eq(instr_updated_operand(named(&a, "f"), 0), cases[i].updates ? 0 : -1);
        ck_assert_int_eq(instr_may_overwrite(named(&a, "f"), 0, 0), cases[i].may_overwrite);
        finish(&a);
    }
}
