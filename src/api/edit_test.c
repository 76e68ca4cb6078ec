#include "base/test.h"
#include "hlo.h"

#include <stdlib.h>
#include <string.h>

static const char text[] = "HloModule m, is_scheduled=true\n"
                           "ENTRY e {\n"
                           "  x = f32[2] parameter(0)\n"
                           "  unused = f32[2] abs(x)\n"
                           "  n = f32[2] negate(x)\n"
                           "  square = f32[2] multiply(n, n)\n"
                           "  ROOT less = pred[2] compare(square, n), direction=LT\n"
                           "}\n";

static hlo_instruction *named(hlo_module *m, const char *name)
{
    hlo_instruction *in = hlo_computation_first_instruction(hlo_module_entry(m));
    while (in && strcmp(hlo_instruction_name(in), name) != 0)
        in = hlo_instruction_next(in);
    return in;
}

/* Frees the message. */
static void assert_holds(char *message, const char *part)
{
    ck_assert_msg(message && strstr(message, part), "got: %s", message);
    free(message);
}

static void assert_valid_with(hlo_module *m, const char *part)
{
    ck_assert(hlo_module_verify(m, NULL));
    assert_holds(hlo_module_print(m, NULL), part);
}

TEST(users_come_once_and_in_order)
{
    hlo_module *m = hlo_module_parse(text, NULL);
    hlo_instruction **users = hlo_instruction_users(named(m, "n"));
    ck_assert(users[0] == named(m, "square") && users[1] == named(m, "less") && !users[2]);
    free(users);
    hlo_module_free(m);
}

TEST(a_replacement_may_be_built_on_what_it_replaces)
{
    hlo_module *m = hlo_module_parse(text, NULL);
    hlo_instruction *n = named(m, "n");
    hlo_builder *b = hlo_builder_before(n);
    hlo_instruction *rounded = hlo_build_unary(b, "ceil", hlo_build_unary(b, "floor", n));
    ck_assert(hlo_builder_finish(b, NULL, NULL) && hlo_instruction_replace(n, rounded, NULL));
    assert_valid_with(m, "floor(%n)\n  %ceil = f32[2]{0} ceil(%floor)\n"
                         "  %square = f32[2]{0} multiply(%ceil, %ceil)");
    hlo_module_free(m);
}

TEST(edits_show_in_the_text)
{
    hlo_module *m = hlo_module_parse(text, NULL);
    hlo_instruction *x = named(m, "x"), *less = named(m, "less");
    ck_assert(hlo_instruction_remove(named(m, "unused"), NULL));
    ck_assert(hlo_instruction_set_operand(less, 1, x, NULL));
    ck_assert(hlo_instruction_replace(named(m, "square"), x, NULL));
    ck_assert(hlo_instruction_set_attribute(less, "direction", "GE", NULL));
    ck_assert(hlo_instruction_set_attribute(less, "sharding", "{replicated}", NULL));
    assert_valid_with(m, "(0)\n  ROOT %less = pred[2]{0} compare(%x, %x), direction=GE, sharding");
    ck_assert(hlo_instruction_set_attribute(less, "sharding", NULL, NULL));
    assert_valid_with(m, "direction=GE\n");
    hlo_module_free(m);
}

TEST(wrong_edits_are_refused)
{
    char *error;
    hlo_module *m = hlo_module_parse(text, NULL);
    hlo_instruction *n = named(m, "n"), *less = named(m, "less"), *unused = named(m, "unused");
    ck_assert(!hlo_instruction_remove(n, &error));
    assert_holds(error, "it has users");
    ck_assert(!hlo_instruction_replace(n, less, &error));
    assert_holds(error, "its replacement is pred[2]");
    ck_assert(!hlo_instruction_set_operand(n, 1, n, &error));
    assert_holds(error, "has no operand 1");
    ck_assert(!hlo_instruction_set_attribute(less, "direction", NULL, &error));
    assert_holds(error, "cannot do without its direction");
    ck_assert(!hlo_instruction_set_attribute(less, "direction", "up", &error));
    assert_holds(error, "found 'up'");
    ck_assert(hlo_instruction_remove(unused, NULL) && !hlo_instruction_replace(n, unused, &error));
    assert_holds(error, "'unused' has been removed");
    assert_valid_with(m, "compare(%square, %n), direction=LT");
    hlo_module_free(m);
}

/* Gives `n` the operand that `data` names. */
static bool rewire(hlo_module *m, void *data, char **error)
{
    return hlo_instruction_set_operand(named(m, "n"), 0, named(m, data), error);
}

static char *error_of_rewiring(char *operand)
{
    char *error = NULL;
    hlo_module *m = hlo_module_parse(text, NULL);
    ck_assert(!hlo_module_register_pass(m, &(hlo_pass){"dce", .run = rewire}, NULL));
    ck_assert(hlo_module_register_pass(m, &(hlo_pass){"rewire", NULL, rewire, operand}, NULL));
    if (hlo_module_run_passes(m, "rewire,dce", 0, &error))
        assert_valid_with(m, "negate(%unused)");
    hlo_module_free(m);
    return error;
}

TEST(a_pass_that_goes_wrong_is_named)
{
    ck_assert_ptr_null(error_of_rewiring("unused"));
    assert_holds(error_of_rewiring("square"), "invalid after pass 'rewire'");
    assert_holds(error_of_rewiring("absent"), "pass 'rewire' failed");
}
