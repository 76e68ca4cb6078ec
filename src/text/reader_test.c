#include "base/test.h"
#include "text/cursor.h"
#include "text/printer.h"
#include "text/reader.h"
#include "text/runs.h"

#include <stdlib.h>

/* Each is the body of an entry whose first line, 2, defines x. */
static const struct {
    const char *text;
    int line, column;
    const char *message;
} mistakes[] = {
    {"y = f32[2] negat(x)", 3, 12, "unknown opcode 'negat'; did you mean 'negate'?"},
    {"value = f32[2] abs(x) y = f32[2] abs(valeu)", 3, 38, "did you mean 'value'?"},
    {"y = f23[2] abs(x)", 3, 5, "unknown element type 'f23'; did you mean 'f32'?"},
    {"y = f32[2] abs(x, x)", 3, 12, "abs takes 1 operand, not 2"},
    {"y = f32[2] reverse(x)", 3, 12, "reverse needs the attribute dimensions"},
    {"y = f32[2] reverse(x), dimensions={0}, dimensions={0}", 3, 40, "given twice"},
    {"y = f32[2] reverse(x), dimensions={0 1}", 3, 38, "expected ',' or '}', found '1'"},
    {"y = pred[2] compare(x, x), direction=LESS", 3, 38, "expected EQ, NE, GE, GT, LE or LT"},
    {"y = f32[2] call(x), to_apply=e", 3, 30, "HLO has no recursion"},
    {"y = f32[2] call(x), to_apply=f", 3, 30, "no computation named 'f'"},
    {"x = f32[2] abs(x)", 3, 1, "'x' is defined twice"},
    {"y = f32[2] parameter(2)", 3, 22, "parameter 2 leaves a gap"},
    {"y = f32[2] parameter(0)", 3, 22, "parameter 0 is defined twice"},
    {"y = f32[2,3]{0,0} parameter(1)", 3, 13, "must name each axis of f32[2,3] once"},
    {"y = f32[4294967296,4294967296] parameter(1)", 3, 5, "too large"},
    {"y = f32[2]{0:D(C)} parameter(1)", 3, 14, "sparse arrays were an experiment"},
    {"y = s8[] constant(128)", 3, 19, "128 is out of range for s8"},
    {"y = f16[] constant(65520)", 3, 20, "65520 is out of range for f16"},
    {"y = s32[] constant(1.5)", 3, 20, "1.5 is not a value of type s32"},
    {"y = f32[2] constant({1, 2, 3})", 3, 28, "too many values"},
    {"y = f32[1000000000000] constant({1})", 3, 33, "too few values"},
    {"y = f32[2] abs(x), sharding={devices=[2]0,1,2}", 3, 41, "but 3 are listed"},
    {"y = f32[2] abs(x), sharding={maximal}", 3, 29, "has a device="},
    {"y = f32[2] abs(x), metadata={op_name=\"a}\nz = f32[2] abs(x), metadata={op_name=\"b\"}", 3,
     38, "this string is never closed"},
    {"y = f32[2] abs(x), metadata={op_name=\"C:\\q\"}", 3, 41, "unknown escape"},
    {"y = f32[2] abs(x) /* note", 3, 19, "this comment is never closed"},
    {"y =\xc2\xa0"
     "f32[2] abs(x)",
     3, 4, "non-breaking space"},
    {"y = \033[1mf32[2] abs(x)", 3, 5, "colour code"},
    {"y = f32[2] abs(x", 4, 1, "expected ')' or ',', found '}'"},
    {"y = f32[2] abs(x),", 4, 1, "found '}'"},
    {"y f32[2] abs(x)", 3, 3, "expected '=', found 'f32'"},

    /* Each looks at first like what the reader has a shortcut for. */
    {"y = f32[2] add(x, )", 3, 19, "expected an operand"},
    {"y = f32[2] add(f32[2]{0} x, f32[3]{0} x)", 3, 29, "the shape written here is f32[3]"},
    {"%ROOT = f32[2] abs(x) y = f32[2] abs(ROOT)", 3, 38, "found 'ROOT'"},
    {"y = f32[2] abs(x), metadata={}, origin {}", 3, 40, "expected '=', found '{'"},
    {"y = f32[2] abs(x), ROOT={}", 3, 20, "found 'ROOT'"},
    {"y = f32[2] abs(%)", 3, 16, "expected an operand"},
    {"y = (f32[2]) tuple(x) z = f32[2] abs(f32[2])", 3, 44, "expected a name"},
};

TEST(a_mistake_gets_one_error_at_its_place)
{
    for (int i = 0; i < COUNT_OF(mistakes); i++) {
        Diags diags = {0};
        Buf text = {0};
        buf_printf(&text, "ENTRY e {\nx = f32[2] parameter(0)\n%s\n}\n", mistakes[i].text);
        ck_assert_ptr_null(module_parse_text("m.hlo", buf_view(&text), &diags));
        const Diag *error = &diags.list.at[0];
        ck_assert_msg(diags.errors == 1 && error->line == mistakes[i].line &&
                          error->column == mistakes[i].column &&
                          strstr(error->message, mistakes[i].message),
                      "%s gave %d:%d: %s", mistakes[i].text, (int)error->line, (int)error->column,
                      error->message);
        buf_free(&text);
        diags_free(&diags);
    }
}

TEST(what_was_read_before_is_reused_only_if_it_is_the_same)
{
    static const char *const shapes[] = {
        "f32[2,3]",  "f32[2,3]{0,1}", "f32[2,3] {0,1}",     "f32[2,3]\n{0,1}",
        "f32 [2,3]", "b(f32[2,3])",   "f32[2,3]{0,1:S(1)}", "()",
        "(())",      "(s8[])",        "(s8[], u8[])",       "((s8[]), (s8[]))"};
    for (int i = 0; i < COUNT_OF(shapes) * COUNT_OF(shapes); i++) {
        const char *first = shapes[i / COUNT_OF(shapes)], *second = shapes[i % COUNT_OF(shapes)];
        Diags diags = {0};
        Buf text = {0};
        buf_printf(&text, "e { x = %s parameter(0) y = %s parameter(1) }", first, second);
        Module *m = module_parse_text("m.hlo", buf_view(&text), &diags);
        ck_assert_msg(m && m->entry->root->shape == shape_parse(m, "", str_of(second), &diags),
                      "%s", text.at);
        module_free(m);
        buf_free(&text);
    }
}

TEST(a_name_numbered_0_yields_only_to_its_stem)
{
    Str text = STR("e { a.0 = () tuple() b.0 = () tuple() a = () tuple() }");
    Module *m = module_parse_text("m.hlo", text, &(Diags){0});
    ck_assert_str_eq(m->entry->first->name, "a.0");
    ck_assert_str_eq(m->entry->first->next->name, "b.0");
    ck_assert_str_eq(m->entry->last->name, "a.1");
    module_free(m);
}

/* Each text ends where its block does, so a sanitizer sees any read past it. */
TEST(a_run_ends_at_its_first_stop_or_at_the_limit)
{
    for (int size = 1; size <= 40; size++) {
        for (int stop = 0; stop <= size; stop++) {
            char *text = memset(malloc(size), 'a', size);
            if (stop < size)
                text[stop] = ' ';
            ck_assert_int_eq(run_end(text, text + size, name_stops) - text, stop);
            free(text);
        }
    }
    for (int byte = 0; byte < 256; byte++)
        ck_assert_int_eq(first_mark(name_stops((Bytes){byte})), is_name_char((char)byte));
}

TEST(a_comment_may_hold_any_bytes)
{
    Buf text = {0};
    for (int byte = 0; byte < 256; byte++) {
        char bytes[] = {'/',  '/',    byte == '\n' || byte == '\r' ? ' ' : (char)byte,
                        '\0', '\xff', '\n'};
        buf_bytes(&text, bytes, sizeof bytes);
    }
    buf_text(&text, "e { x = () tuple() }");
    Module *m = module_parse_text("m.hlo", buf_view(&text), &(Diags){0});
    ck_assert_ptr_nonnull(m);
    module_free(m);
    buf_free(&text);
}

static bool nests(const char *head, const char *open, const char *core, const char *close,
                  int depth)
{
    Diags diags = {0};
    Buf text = {0};
    buf_printf(&text, "ENTRY e { %s", head);
    for (int i = 0; i < 2 * depth + 1; i++)
        buf_text(&text, i < depth ? open : i == depth ? core : close);
    buf_text(&text, open[0] == '(' ? " parameter(0) }" : "}");
    Module *m = module_parse_text("m.hlo", buf_view(&text), &diags);
    bool accepted = m;
    ck_assert(accepted || strstr(diags.list.at[0].message, "limit of 1000"));
    module_free(m);
    buf_free(&text);
    diags_free(&diags);
    return accepted;
}

TEST(nesting_stops_at_its_limit)
{
    for (int depth = MAX_NESTING; depth <= MAX_NESTING + 1; depth++) {
        bool fits = depth == MAX_NESTING;
        ck_assert_int_eq(nests("x = ", "(", "f32[]", ")", depth), fits);
        ck_assert_int_eq(nests("x = f32[] parameter(0) y = ", "abs(", "x", ")", depth), fits);
        ck_assert_int_eq(nests("", "x = () call(), to_apply={", "x = () tuple()", "}", depth),
                         fits);
    }
}

static void check_element_round_trip(Module *m, Type type, uint64_t bits)
{
    Diags diags = {0};
    Buf text = {0};
    buf_printf(&text, "%s[] ", type_name(type));
    element_print(&text, type, &bits, 0);
    const Literal *back = literal_parse(m, "literal", buf_view(&text), &diags);
    ck_assert_msg(back && element_bits(type, back->data, 0) == bits,
                  "%llx came back from %s as %llx", (unsigned long long)bits, text.at,
                  back ? (unsigned long long)element_bits(type, back->data, 0) : 0);
    buf_free(&text);
}

/* Every pattern of the narrow types, and a spread of the wide ones. */
TEST(every_number_reads_back_as_the_same_bits)
{
    Module *m = module_new("numbers");
    for (Type type = 0; type < TYPE_COUNT; type++) {
        if (!type_is(type, CLASS_INTEGER | CLASS_FLOAT))
            continue;
        int bits = type_bits(type);
        for (uint64_t i = 0; i < (uint64_t)1 << min64(bits, 11); i++)
            check_element_round_trip(m, type, bits <= 8 ? i : hash_word(i, type) >> (64 - bits));
    }
    module_free(m);
}
