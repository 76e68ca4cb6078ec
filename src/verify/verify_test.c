/* What no text can show. The rules themselves are golden tests, in testdata/verify. */
#include "base/test.h"
#include "text/reader.h"
#include "verify/verify.h"

static const char chain[] = "HloModule m\n"
                            "twice { p = f32[] parameter(0) ROOT sum = f32[] add(p, p) }\n"
                            "ENTRY e { x = f32[] parameter(0) y = f32[] sine(x)\n"
                            "  ROOT z = f32[] call(y), to_apply=twice }";

/* Verifies the module as a faulty pass left it, and frees it. */
static void assert_refused(Module *m, const char *words)
{
    Diags diags = {0};
    module_normalize(m);
    ck_assert(!module_verify(m, VERIFY_SHAPES, &diags));
    ck_assert_msg(strstr(diags.list.at[0].message, words), "%s", diags.list.at[0].message);
    diags_free(&diags);
    module_free(m);
}

static Module *read_chain(void)
{
    return module_parse_text("chain", str_of(chain), &(Diags){0});
}

TEST(a_cycle_of_operands_is_refused)
{
    Module *m = read_chain();
    instr_set_operand(m->entry->root->operands[0], 0, m->entry->root);
    assert_refused(m, "cycle");
}

TEST(a_cycle_through_a_control_edge_is_refused)
{
    Module *m = read_chain();
    instr_add_control_edge(m->entry->root, m->entry->root->operands[0]);
    assert_refused(m, "cycle");
}

TEST(recursion_is_refused)
{
    Module *m = read_chain();
    instr_set_callee(m->entry->root, 0, m->entry);
    assert_refused(m, "recursive");
}

TEST(only_a_module_that_is_to_run_must_have_a_meaning)
{
    Diags diags = {0};
    Module *m = module_parse_file("testdata/verify/unrunnable.hlo", &diags);
    ck_assert(m && module_verify(m, VERIFY_SHAPES, &diags));
    ck_assert(!module_verify(m, VERIFY_RUNNABLE, &diags));
    ck_assert_int_eq(diags.errors, 4);
    diags_free(&diags);
    module_free(m);
}
