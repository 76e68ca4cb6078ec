#include "base/test.h"
#include "golden/text_diff.h"

static void assert_diff(const char *old, const char *new, const char *expected)
{
    Buf out = {0};
    text_diff(&out, str_of(old), str_of(new));
    ck_assert_str_eq(buf_view(&out).at, expected);
    buf_free(&out);
}

TEST(text_diff_shows_edits_with_their_context)
{
    assert_diff("a\n", "a\n", "");
    assert_diff("", "a\n", "@@ -1 +1 @@\n+a\n");
    assert_diff("a\n", "a", "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n");
    assert_diff("x\n1\n2\n3\n4\n5\n6\n", "1\n2\n3\n4\n5\n6\ny\n",
                "@@ -1 +1 @@\n-x\n 1\n 2\n@@ -6 +5 @@\n 5\n 6\n+y\n");
}

TEST(text_diff_of_unrelated_texts_is_short)
{
    Buf old = {0}, new = {0}, out = {0};
    for (int i = 0; i < 50000; i++) {
        buf_printf(&old, "a%d\n", i);
        buf_printf(&new, "b%d\n", i);
    }
    text_diff(&out, buf_view(&old), buf_view(&new));
    ck_assert(out.count < 1000 && str_ends_with(buf_view(&out), "(and more)\n"));
    buf_free(&old);
    buf_free(&new);
    buf_free(&out);
}
