#include "base/folder.h"
#include "base/test.h"
#include "passes/algsimp/rule.h"
#include "passes/plan.h"
#include "text/reader.h"

static void simplify_file(Arena *arena, const char *path, bool fast_math, Map *fired)
{
    Diags diags = {0};
    Module *m = module_parse_file(path, &diags);
    ck_assert_msg(m, "cannot read %s", path);
    PassContext cx = {.module = m,
                      .diags = &diags,
                      .scratch = arena,
                      .lasting = arena,
                      .fast_math = fast_math,
                      .pass = pass_named(str_of("algsimp"), (OwnPasses){0}, NOWHERE, &diags),
                      .settings = (PassSetting[MAX_PASS_OPTIONS]){{0}}};
    FOR_EACH_COMPUTATION(c, m)
        algsimp_run(&cx, c, fired);
    module_free(m);
    diags_free(&diags);
}

static void simplify_folder(Arena *arena, const char *folder, bool fast_math, Map *fired)
{
    Paths paths = {0};
    ck_assert(folder_list(arena, folder, &paths, &(Diags){0}));
    FOR_EACH(path, paths)
        if (str_ends_with(str_of(*path), ".hlo"))
            simplify_file(arena, *path, fast_math, fired);
}

/* A function that has rows for several opcodes need fire for only one. */
static void list_idle(Buf *out, const char *family, const Rule *rules, const Map *fired)
{
    for (const Rule *rule = rules; rule->apply; rule++)
        if (!map_get(fired, rule->apply))
            buf_printf(out, " %s_rules[%d]", family, (int)(rule - rules));
}

TEST(every_rule_fires_in_some_golden_case)
{
    Arena arena = {0};
    Map fired = {.arena = &arena};
    simplify_folder(&arena, "testdata/passes/algsimp", false, &fired);
    simplify_folder(&arena, "testdata/passes/fast-math", true, &fired);
    Buf idle = {0};
#define LIST_IDLE(family) list_idle(&idle, #family, family##_rules, &fired);
    RULE_FAMILIES(LIST_IDLE)
    ck_assert_msg(buf_view(&idle).count == 0, "no golden case for%s", buf_view(&idle).at);
    buf_free(&idle);
    arena_free(&arena);
}
