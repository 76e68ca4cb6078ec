#include "stablehlo/read_property.h"

#include "base/test.h"

static Buf contents(const char *path)
{
    Diags diags = {0};
    Buf bytes = {0};
    ck_assert(file_read(path, INT32_MAX, &bytes, &diags));
    return bytes;
}

/* `error` is a part of the first message, or NULL if there must be none. */
static void expect(Str bytes, const char *error)
{
    Diags diags = {0};
    ck_assert_pstr_eq(reading_fault(bytes, &diags), NULL);
    const char *message = diags.errors ? diags.list.at[0].message : NULL;
    ck_assert_msg(error ? message && strstr(message, error) : !message, "%s",
                  message ? message : "accepted");
    diags_free(&diags);
}

TEST(bytecode_that_is_cut_short_is_an_error_with_an_offset)
{
    Buf bytes = contents("testdata/stablehlo/oldest-0.9.0.mlirbc");
    expect(buf_view(&bytes), NULL);
    for (int64_t size = 4; size < bytes.count - 8; size += 7)
        expect((Str){bytes.at, size}, "at offset");
    buf_free(&bytes);
}

TEST(a_changed_byte_does_no_harm)
{
    static const char *const paths[] = {"testdata/stablehlo/newest.mlirbc",
                                        "testdata/stablehlo/newest.mlir",
                                        "testdata/stablehlo/jax.exported"};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        Buf bytes = contents(paths[i]);
        for (int64_t at = 0; at < bytes.count; at += 3) {
            Diags diags = {0};
            char change = (char)(1 << at % 7);
            bytes.at[at] = (char)(bytes.at[at] ^ change);
            const char *fault = reading_fault(buf_view(&bytes), &diags);
            ck_assert_msg(!fault, "%s, byte %d: %s", paths[i], (int)at, fault);
            bytes.at[at] = (char)(bytes.at[at] ^ change);
            diags_free(&diags);
        }
        buf_free(&bytes);
    }
}

TEST(a_newer_version_is_read_as_far_as_its_operations_are_known)
{
    Buf bytes = contents("testdata/stablehlo/oldest-1.17.0.mlirbc");
    *(char *)memmem(bytes.at, bytes.count, "1.17.0", 6) = '7';
    expect(buf_view(&bytes), NULL);
    ((char *)memmem(bytes.at, bytes.count, "gather_v2", 9))[8] = '3';
    expect(buf_view(&bytes), "gather_v3' of StableHLO_v7.17.0 is not known");
    buf_free(&bytes);
}

static void expect_nested_branches(int depth, const char *error)
{
    Buf text = {0};
    buf_text(&text, "func.func @main(%i: tensor<i32>) -> tensor<i32> {\n");
    for (int i = 0; i < depth; i++)
        buf_text(&text, "%0 = \"stablehlo.case\"(%i) ({\n");
    buf_text(&text, "%0 = stablehlo.negate %i : tensor<i32>\n");
    for (int i = 0; i < depth; i++)
        buf_text(&text, "stablehlo.return %0 : tensor<i32> }) : (tensor<i32>) -> tensor<i32>\n");
    buf_text(&text, "return %0 : tensor<i32> }");
    expect(buf_view(&text), error);
    buf_free(&text);
}

TEST(regions_nest_up_to_the_limit)
{
    expect_nested_branches(MAX_NESTING - 10, NULL);
    expect_nested_branches(MAX_NESTING, "deeper than the limit");
}

TEST(calls_have_no_limit_of_depth)
{
    enum { DEPTH = 20000 };
    Buf text = {0};
    for (int i = 0; i < DEPTH; i++)
        buf_printf(&text, "func.func %s @f%d() { call @f%d() : () -> () return }\n",
                   i ? "private" : "", i, i + 1);
    buf_printf(&text, "func.func private @f%d() { return }\n", DEPTH);
    expect(buf_view(&text), NULL);
    buf_free(&text);
}

TEST(aliases_that_double_are_refused_or_cut_off)
{
    Buf text = {0};
    buf_text(&text, "#a0 = [1] #l0 = loc(\"f\"(\"f.py\":1:1))\n");
    for (int i = 1; i < 60; i++)
        buf_printf(&text, "#a%d = [#a%d, #a%d] #l%d = loc(callsite(#l%d at #l%d))\n", i, i - 1,
                   i - 1, i, i - 1, i - 1);
    int64_t aliases = text.count;
    buf_text(&text, "func.func @main() { stablehlo.custom_call @f() {has_side_effect = true} : () "
                    "-> () loc(#l59) return }");
    expect(buf_view(&text), NULL);
    text.count = aliases;
    buf_text(&text, "func.func @main() { stablehlo.custom_call @f() {mhlo.backend_config = {a = "
                    "#a59}} : () -> () return }");
    expect(buf_view(&text), "too much data");
    buf_free(&text);
}

TEST(every_byte_of_a_hex_constant_is_checked)
{
    char text[] =
        "func.func @main() -> tensor<11xui8> { %0 = stablehlo.constant "
        "dense<\"0x0123456789abcdefABCDEF\"> : tensor<11xui8> return %0 : tensor<11xui8> }";
    Diags diags = {0};
    Source source;
    source_from_text(&source, "input", str_of(text), &diags);
    Module *m = stablehlo_read(&source, &diags);
    ck_assert_mem_eq(attr(m->entry->root, ATTR_VALUE).literal->data,
                     "\x01\x23\x45\x67\x89\xab\xcd\xef\xab\xcd\xef", 11);
    module_free(m);
    source_free(&source);
    for (char *digit = strstr(text, "0x") + 2; *digit != '"'; digit++) {
        char kept = *digit;
        for (const char *other = "/:@G`g\x10\xb0"; (*digit = *other); other++)
            expect(str_of(text), "hexadecimal digits");
        *digit = kept;
    }
}
