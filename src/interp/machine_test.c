#include "base/test.h"
#include "interp/interp.h"
#include "text/reader.h"
#include "verify/verify.h"

static Module *parse(const char *text)
{
    Diags diags = {0};
    Module *m = module_parse_text("test.hlo", str_of(text), &diags);
    ck_assert_msg(m && module_verify(m, VERIFY_SHAPES, &diags), "%s", diags.list.at[0].message);
    diags_free(&diags);
    return m;
}

/* The root's operands are constants. Returns its first element, or -1 if it is not folded. */
static int64_t fold_root(const char *text, int64_t *budget)
{
    Module *m = parse(text);
    const Instr *root = m->entry->root;
    const Literal *operands[2];
    for (int i = 0; i < root->operand_count; i++)
        operands[i] = attr(root->operands[i], ATTR_VALUE).literal;
    const Literal *value = interp_fold(root, operands, budget);
    int64_t first = value ? element_int(value->shape->type, value->data, 0) : -1;
    module_free(m);
    return first;
}

#define DOUBLING_FROM(start)                                                                       \
    "small { x = s32[] parameter(0) top = s32[] constant(100)"                                     \
    "  ROOT less = pred[] compare(x, top), direction=LT }"                                         \
    "twice { x = s32[] parameter(0) ROOT y = s32[] add(x, x) }"                                    \
    "ENTRY e { x = s32[] constant(" #start                                                         \
    ") ROOT w = s32[] while(x), condition=small, body=twice }"

TEST(folding_runs_a_loop_and_pays_for_it)
{
    int64_t budget = 1000;
    ck_assert_int_eq(fold_root(DOUBLING_FROM(1), &budget), 128);
    ck_assert(budget > 0 && budget < 1000);
}

TEST(folding_gives_up_on_an_endless_loop)
{
    ck_assert_int_eq(fold_root(DOUBLING_FROM(0), &(int64_t){1000}), -1);
}

TEST(folding_takes_no_memory_beyond_its_budget)
{
    const char *text = "ENTRY e { x = s32[] constant(1)"
                       "  ROOT y = s32[100000,100000,100] broadcast(x), dimensions={} }";
    ck_assert_int_eq(fold_root(text, &(int64_t){1000}), -1);
}

TEST(folding_leaves_random_numbers_at_any_depth)
{
    const char *text = "draw { a = s32[] parameter(0) b = s32[] constant(9)"
                       "  ROOT r = s32[] rng(a, b), distribution=rng_uniform }"
                       "ENTRY e { x = s32[] constant(1) ROOT y = s32[] call(x), to_apply=draw }";
    ck_assert_int_eq(fold_root(text, &(int64_t){1000}), -1);
}

/* Runs a module without parameters and returns its last element, or -1 if that is an error. */
static int64_t run_text(const char *text)
{
    Module *m = parse(text);
    Diags diags = {0};
    Tensor *result = interp_run(m, NULL, (InterpOptions){0}, &diags);
    ck_assert_int_eq(diags.errors, !result);
    int64_t last = result ? element_int(result->type, result->data, result->count - 1) : -1;
    tensor_release(result);
    diags_free(&diags);
    module_free(m);
    return last;
}

/* Each of `depth` computations negates what `opcode` gets from the one before. */
static int64_t run_chain(const char *opcode, int depth)
{
    Buf text = {0};
    buf_text(&text, "c0 { ROOT x = s32[] parameter(0) }\n");
    for (int i = 1; i <= depth; i++)
        buf_printf(&text,
                   "c%d { x = s32[] parameter(0) y = s32[] %s(x), to_apply=c%d"
                   "  ROOT z = s32[] negate(y) }\n",
                   i, opcode, i - 1);
    buf_printf(&text, "ENTRY e { x = s32[] constant(7) ROOT y = s32[] call(x), to_apply=c%d }",
               depth);
    int64_t result = run_text(buf_view(&text).at);
    buf_free(&text);
    return result;
}

TEST(calls_nest_without_limit)
{
    ck_assert_int_eq(run_chain("call", 30001), -7);
}

TEST(applications_nest_to_a_limit)
{
    ck_assert_int_eq(run_chain("map", 99), -7);
    ck_assert_int_eq(run_chain("map", 500), -1);
}

/* With a copy in each iteration, this would move 400 GB. */
TEST(a_loop_updates_its_array_in_place)
{
    const char *text =
        "more { s = (s32[], s32[2000000]) parameter(0) i = s32[] get-tuple-element(s), index=0"
        "  n = s32[] constant(2000000) ROOT less = pred[] compare(i, n), direction=LT }"
        "step { s = (s32[], s32[2000000]) parameter(0) i = s32[] get-tuple-element(s), index=0"
        "  a = s32[2000000] get-tuple-element(s), index=1"
        "  u = s32[40] broadcast(i), dimensions={} b = s32[2000000] dynamic-update-slice(a, u, i)"
        "  k = s32[] constant(40) j = s32[] add(i, k) ROOT t = tuple(j, b) }"
        "ENTRY e { zero = s32[] constant(0) a = s32[2000000] broadcast(zero), dimensions={}"
        "  s = tuple(zero, a) w = (s32[], s32[2000000]) while(s), condition=more, body=step"
        "  ROOT b = s32[2000000] get-tuple-element(w), index=1 }";
    ck_assert_int_eq(run_text(text), 1999960);
}
