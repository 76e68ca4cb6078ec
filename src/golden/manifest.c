/* From a YAML manifest to cases. */
#include "base/folder.h"
#include "base/yaml.h"
#include "golden/suite.h"

#include <ctype.h>
#include <glob.h>

static const char case_keys[] =
    "name input run partition passes pipeline stdin timeout needs skip-on "
    "status error stdout stderr check golden ignore budgets "
    "baseline arguments results atol rtol";

typedef struct {
    Suite *suite;
    Arena *arena;
    const char *folder;
    Diags *diags;
} Reader;

const char *case_expand(Arena *arena, const char *text, const char *name, const char *value)
{
    Buf out = {0};
    for (size_t length = strlen(name); text && *text; text++) {
        bool bare = text[0] == '$' && strncmp(text + 1, name, length) == 0 &&
                    !isalnum((unsigned char)text[length + 1]);
        buf_str(&out, bare ? str_of(value) : (Str){text, 1});
        text += bare ? length : 0;
    }
    return text ? buf_finish(&out, arena) : NULL;
}

static bool read_words(Reader *r, const Yaml *node, const char *key, WordVec *words)
{
    YamlList list = {0};
    if (!yaml_get_scalars(r->arena, node, key, &list, r->diags))
        return false;
    FOR_EACH(item, list)
        VEC_PUSH(r->arena, words, (*item)->text);
    return true;
}

/* Appends what a pattern matches, relative to the manifest. A plain name is taken as it is: some
 * cases are about a file that is missing. */
static bool expand_glob(Reader *r, const Yaml *pattern, WordVec *paths)
{
    if (!strpbrk(pattern->text, "*?[{")) {
        VEC_PUSH(r->arena, paths, pattern->text);
        return true;
    }
    Buf full = {0};
    const char *prefix = pattern->text[0] == '/' ? "" : arena_printf(r->arena, "%s/", r->folder);
    for (const char *c = prefix; *c; c++)
        buf_printf(&full, "%s%c", strchr("*?[]{}\\", *c) ? "\\" : "", *c);
    buf_text(&full, pattern->text);
    glob_t found = {0};
    bool ok = glob(buf_view(&full).at, GLOB_BRACE, NULL, &found) == 0 ||
              diag_error(r->diags, pattern->place, "no file matches '%s'", pattern->text);
    for (size_t i = 0; ok && i < found.gl_pathc; i++)
        VEC_PUSH(r->arena, paths, str_copy(r->arena, str_of(found.gl_pathv[i] + strlen(prefix))));
    globfree(&found);
    buf_free(&full);
    return ok;
}

static bool read_globs(Reader *r, const Yaml *node, const char *key, WordVec *paths)
{
    YamlList patterns = {0};
    const Yaml *value = yaml_get(node, key);
    bool ok = yaml_get_scalars(r->arena, node, key, &patterns, r->diags);
    if (ok && value && !patterns.count)
        return diag_error(r->diags, value->place, "%s names no file", key);
    FOR_EACH(pattern, patterns)
        ok = ok && expand_glob(r, *pattern, paths);
    return ok;
}

static bool read_include(Reader *r, const Yaml *node)
{
    WordVec paths = {0};
    bool ok = yaml_check_keys(node, "include", "an include", r->diags) &&
              read_globs(r, node, "include", &paths);
    FOR_EACH(path, paths)
        ok &= suite_load(r->suite, path_join(r->arena, r->folder, *path), r->diags);
    return ok;
}

/* Without `run`, a case is about the module that hlo-opt prints. */
static bool read_optimizer(Reader *r, const Yaml *node, Case *test)
{
    WordVec passes = {0};
    const char *pipeline = NULL;
    if (!read_words(r, node, "passes", &passes) ||
        !yaml_get_text(node, "pipeline", &pipeline, r->diags))
        return false;
    if (!yaml_get(node, "input"))
        return diag_error(r->diags, node->place, "a case needs 'input' or 'run'");
    VEC_PUSH(r->arena, &test->command, "hlo-opt");
    if (test->partition)
        VEC_PUSH(r->arena, &test->command, "--partition");
    Buf flag = {0};
    FOR_EACH(pass, passes)
        buf_printf(&flag, "%s%s", flag.count ? "," : "--passes=", *pass);
    if (pipeline && strcmp(pipeline, "default") == 0)
        buf_text(&flag, "-O");
    else if (pipeline)
        buf_printf(&flag, "--pipeline=%s", pipeline);
    if (flag.count)
        VEC_PUSH(r->arena, &test->command, buf_finish(&flag, r->arena));
    return true;
}

static bool read_command(Reader *r, const Yaml *node, Case *test)
{
    const Yaml *run = yaml_get(node, "run"), *partition = yaml_get(node, "partition");
    test->partition = partition && strcmp(partition->text, "true") == 0;
    if (partition && !test->partition && strcmp(partition->text, "false") != 0)
        return diag_error(r->diags, partition->place, "partition must be true or false");
    if (partition && run)
        return diag_error(r->diags, partition->place, "with run, give --partition to the command");
    if (!!run + !!yaml_get(node, "passes") + !!yaml_get(node, "pipeline") > 1)
        return diag_error(r->diags, node->place, "give only one of run, passes and pipeline");
    if (!run)
        return read_optimizer(r, node, test);
    if (run->kind == YAML_SCALAR) {
        VEC_PUSH(r->arena, &test->script, {run->text, run->place});
        return true;
    }
    return read_words(r, node, "run", &test->command) &&
           (test->command.count || diag_error(r->diags, run->place, "run names no program"));
}

static bool read_needs(Reader *r, const Yaml *node, Case *test)
{
    WordVec programs = {0};
    bool ok = read_words(r, node, "needs", &programs);
    FOR_EACH(program, programs)
        if (!test->skipped && !case_finds_program(r->arena, test, *program))
            test->skipped = arena_printf(r->arena, "needs %s", *program);
    return ok;
}

static bool read_expectations(Reader *r, const Yaml *node, Case *test)
{
    Diags *diags = r->diags;
    test->status = yaml_get(node, "error") ? 1 : 0;
    return yaml_get_int(node, "status", 0, &test->status, diags) &&
           yaml_get_text(node, "error", &test->error, diags) &&
           yaml_get_text(node, "stdout", &test->stdout_path, diags) &&
           yaml_get_text(node, "stderr", &test->stderr_path, diags) &&
           yaml_get_text(node, "check", &test->check_path, diags);
}

static bool check_companion(Reader *r, const Yaml *node, const char *key, const char *needed)
{
    const Yaml *value = yaml_get(node, key);
    return !value || yaml_get(node, needed) ||
           diag_error(r->diags, value->place, "%s has no effect without %s", key, needed);
}

static bool read_budget(Reader *r, const Yaml *rule, Case *test)
{
    Budget budget;
    if (!budget_parse(&budget, rule->text, rule->place, r->diags))
        return false;
    Budgets *list = budget.basis == BASIS_NONE ? &test->budgets : &test->relative_budgets;
    VEC_PUSH(r->arena, list, budget);
    return budget.basis == BASIS_NONE || test->baseline_path || test->golden_path ||
           diag_error(r->diags, rule->place, "a relative budget needs a baseline or a golden");
}

static bool read_module_checks(Reader *r, const Yaml *node, Case *test)
{
    YamlList ignored = {0}, budgets = {0};
    test->atol = test->rtol = -1;
    bool ok = yaml_get_text(node, "golden", &test->golden_path, r->diags) &&
              yaml_get_scalars(r->arena, node, "ignore", &ignored, r->diags) &&
              yaml_get_scalars(r->arena, node, "budgets", &budgets, r->diags) &&
              yaml_get_text(node, "baseline", &test->baseline_path, r->diags) &&
              read_words(r, node, "arguments", &test->arguments) &&
              read_words(r, node, "results", &test->results) &&
              yaml_get_real(node, "atol", 0, &test->atol, r->diags) &&
              yaml_get_real(node, "rtol", 0, &test->rtol, r->diags) &&
              check_companion(r, node, "ignore", "golden") &&
              check_companion(r, node, "arguments", "results") &&
              check_companion(r, node, "atol", "results") &&
              check_companion(r, node, "rtol", "results");
    FOR_EACH(names, ignored)
        ok = ok && blindness_add(&test->blind, (*names)->text, (*names)->place, r->diags);
    FOR_EACH(rule, budgets)
        ok = ok && read_budget(r, *rule, test);
    if (ok && test->baseline_path && !test->relative_budgets.count)
        return diag_error(r->diags, yaml_get(node, "baseline")->place,
                          "baseline has no effect without a budget such as 'flops < +5%%'");
    return ok;
}

static const char *expand(Reader *r, const Case *test, const char *text)
{
    return case_expand(r->arena, case_expand(r->arena, text, "name", test->stem), "input",
                       test->input);
}

static WordVec expand_all(Reader *r, const Case *test, WordVec words)
{
    WordVec expanded = {0};
    FOR_EACH(word, words)
        VEC_PUSH(r->arena, &expanded, expand(r, test, *word));
    return expanded;
}

static const char *stem_of(Arena *arena, const char *path)
{
    const char *name = path_file_name(path), *dot = strrchr(name, '.');
    return str_copy(arena, dot && dot != name ? (Str){name, dot - name} : str_of(name));
}

/* Fills in $input and $name. The input is the last argument unless the command places it. */
static void bind_input(Reader *r, Case *test, const char *input)
{
    test->stem = stem_of(r->arena, input);
    test->input = input[0] == '-' && input[1] ? arena_printf(r->arena, "./%s", input) : input;
    const char **paths[] = {&test->stdin_path, &test->stdout_path, &test->stderr_path,
                            &test->check_path, &test->golden_path, &test->baseline_path};
    for (int i = 0; i < COUNT_OF(paths); i++)
        *paths[i] = expand(r, test, *paths[i]);
    bool placed = !test->command.count;
    FOR_EACH(word, test->command)
        placed |= strcmp(*word, "$input") == 0 || str_ends_with(str_of(*word), "=$input");
    test->command = expand_all(r, test, test->command);
    test->arguments = expand_all(r, test, test->arguments);
    test->results = expand_all(r, test, test->results);
    if (!placed)
        VEC_PUSH(r->arena, &test->command, test->input);
}

/* A case without a name is known by its command. */
static void add_case(Reader *r, Case test, bool one_of_several)
{
    Buf name = {0};
    if (test.name)
        buf_text(&name, test.name);
    else if (test.script.count)
        buf_bytes(&name, test.script.at->command, (int64_t)strcspn(test.script.at->command, "\n"));
    FOR_EACH(word, test.command)
        if (!test.name)
            buf_printf(&name, "%s%s", name.count ? " " : "", *word);
    if (test.input && (test.name ? one_of_several : test.script.count))
        buf_printf(&name, " (%s)", test.input);
    test.name = buf_finish(&name, r->arena);
    VEC_PUSH(r->arena, &r->suite->cases, test);
}

static bool read_case(Reader *r, const Yaml *node)
{
    Case test = {node->place.source->path, .place = node->place, .folder = r->folder};
    WordVec inputs = {0};
    if (!yaml_check_keys(node, case_keys, "a case", r->diags) ||
        !yaml_get_text(node, "name", &test.name, r->diags) ||
        !yaml_get_text(node, "stdin", &test.stdin_path, r->diags) ||
        !yaml_get_text(node, "skip-on", &test.skip_on, r->diags) ||
        !yaml_get_real(node, "timeout", 0.001, &test.seconds, r->diags) ||
        !read_needs(r, node, &test) || !read_command(r, node, &test) ||
        !read_expectations(r, node, &test) || !read_module_checks(r, node, &test) ||
        !read_globs(r, node, "input", &inputs))
        return false;
    if (!inputs.count)
        add_case(r, test, false);
    FOR_EACH(input, inputs) {
        Case bound = test;
        bind_input(r, &bound, *input);
        add_case(r, bound, inputs.count > 1);
    }
    return true;
}

bool manifest_read(Suite *suite, const Source *source, const char *folder, Diags *diags)
{
    Reader r = {suite, &suite->arena, folder, diags};
    const Yaml *root = yaml_parse(r.arena, source, diags);
    if (!root || !yaml_expect(root, YAML_LIST, "a manifest", diags))
        return false;
    bool ok = true;
    FOR_EACH(node, root->items)
        ok &= yaml_get(*node, "include") ? read_include(&r, *node) : read_case(&r, *node);
    return ok;
}
