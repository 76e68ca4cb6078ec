#include "base/escape.h"
#include "base/test.h"

#define UNKNOWN "\xef\xbf\xbd"

static void assert_escapes(void (*escape)(Buf *, Str), Str text, const char *expected)
{
    Buf out = {0};
    escape(&out, text);
    ck_assert_str_eq(buf_view(&out).at, expected);
    buf_free(&out);
}

TEST(each_format_quotes_its_own_syntax)
{
    assert_escapes(escape_xml, STR("<a b='&'>\n"), "&lt;a b=&#39;&amp;&#39;&gt;\n");
    assert_escapes(escape_json, STR("\"\\\n"), "\"\\\"\\\\\\n\"");
    assert_escapes(escape_line, STR("a\nb"), "a b");
}

TEST(only_whole_printable_characters_pass)
{
    assert_escapes(escape_terminal, STR("\xc3\xa9\xf0\x9f\x99\x82"), "\xc3\xa9\xf0\x9f\x99\x82");
    assert_escapes(escape_terminal, STR("\033[\0"), UNKNOWN "[" UNKNOWN);
    assert_escapes(escape_terminal, STR("\xc0\xbc"), UNKNOWN UNKNOWN); /* An overlong '<'. */
    assert_escapes(escape_terminal, STR("\xe2\x82"), UNKNOWN UNKNOWN);
}
