#include "base/file.h"
#include "base/test.h"
#include "base/yaml.h"

/* Reads a map with the keys `size` and `names`, and checks the first line of what is reported. */
static void assert_refused(const char *text, const char *expected)
{
    Arena arena = {0};
    Diags diags = {0};
    Source source;
    int64_t size = 0;
    source_from_text(&source, "t", str_of(text), &diags);
    const Yaml *root = yaml_parse(&arena, &source, &diags);
    ck_assert(!root || !yaml_check_keys(root, "size names", "a box", &diags) ||
              !yaml_get_int(root, "size", 1, &size, &diags));
    const Diag *first = diags.list.at;
    ck_assert_str_eq(
        arena_printf(&arena, "%d:%d: %s", (int)first->line, (int)first->column, first->message),
        expected);
    source_free(&source);
    diags_free(&diags);
    arena_free(&arena);
}

TEST(yaml_errors_have_their_place)
{
    assert_refused("\xef\xbb\xbfnames: [\xc3\xa9\xc3\xa9\xc3\xa9]\r\nsise: 1\r\n",
                   "2:1: unknown key 'sise'; did you mean 'size'?");
    assert_refused("colour: red", "1:1: unknown key 'colour'; a box has: size names");
    assert_refused("size: 1\nsize: 2", "2:1: the key 'size' appears twice");
    assert_refused("size: 0", "1:7: size must be a whole number of at least 1");
    assert_refused("names:\n\t- a", "2:1: YAML is indented with spaces, not tabs");
    assert_refused("names: &a [*a]", "1:12: no anchor named 'a'; quote text that starts with *");
    assert_refused("size: 1\n---\nsize: 2",
                   "2:1: a second YAML document starts here; one is expected");
    assert_refused("<<: 1", "1:5: what << merges must be a map, but is a single value");
    assert_refused("names: &a {size: 0}\n<<: [{}, *a]",
                   "1:18: size must be a whole number of at least 1");
    assert_refused("# nothing", "1:1: a box must be a map, but is empty");
}

TEST(yaml_alias_shares_its_anchor)
{
    Arena arena = {0};
    Diags diags = {0};
    Source source;
    YamlList list = {0};
    source_from_text(&source, "t", STR("a: &x [p, q]\nb: *x\nc: r"), &diags);
    const Yaml *root = yaml_parse(&arena, &source, &diags);
    ck_assert(yaml_get_scalars(&arena, root, "b", &list, &diags) && list.count == 2);
    ck_assert_str_eq(list.at[1]->text, "q");
    ck_assert(yaml_get_scalars(&arena, root, "c", &list, &diags) && list.count == 1);
    source_free(&source);
    arena_free(&arena);
}
