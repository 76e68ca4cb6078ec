/* Reads pipelines, from a list of names or from YAML. */
#include "base/file.h"
#include "base/suggest.h"
#include "base/yaml.h"
#include "passes/plan.h"

#include <stdlib.h>

/* Aliases let a short file describe an endless pipeline. */
enum { MOST_STEPS = 10000, MOST_GROUP_DEPTH = 16 };

typedef struct {
    Arena *arena;
    Diags *diags;
    OwnPasses own;
    int step_count, depth;
} Reader;

static bool read_steps(Reader *reader, const Yaml *node, PipelineStep *group);

static bool read_option(Reader *reader, const Yaml *options, const Yaml *key, PipelineStep *step)
{
    const PassOption *known = step->pass->options;
    const char *value = yaml_get(options, key->text)->text;
    Suggestion nearest = {.word = str_of(key->text)};
    for (int i = 0; i < MAX_PASS_OPTIONS && known[i].name; i++) {
        suggest_consider(&nearest, known[i].name);
        if (strcmp(known[i].name, key->text) != 0)
            continue;
        PassSetting *setting = step->settings;
        while (setting->name && setting->name != known[i].name)
            setting++;
        *setting = (PassSetting){known[i].name, strcmp(value, "true") == 0};
        return setting->value || strcmp(value, "false") == 0 ||
               yaml_get_int(options, key->text, 0, &setting->value, reader->diags);
    }
    return diag_error(reader->diags, key->place, "pass '%s' has no option '%.*s'%s",
                      step->pass->name, STR_ARGS(nearest.word), suggest_text(&nearest));
}

static bool read_pass(Reader *reader, const Yaml *node, PipelineStep *step)
{
    const Yaml *name = yaml_get(node, "pass"), *options = yaml_get(node, "options");
    if (!yaml_check_keys(node, "pass options", "a pass", reader->diags) ||
        !yaml_expect(name, YAML_SCALAR, "'pass'", reader->diags) ||
        !(step->pass = pass_named(str_of(name->text), reader->own, name->place, reader->diags)))
        return false;
    if (!options)
        return true;
    if (!yaml_expect(options, YAML_MAP, "'options'", reader->diags))
        return false;
    FOR_EACH(key, options->keys)
        if (!read_option(reader, options, *key, step))
            return false;
    return true;
}

static bool read_group(Reader *reader, const Yaml *node, const char *name, PipelineStep *group)
{
    const Yaml *repeat = yaml_get(node, "repeat");
    if (!yaml_check_keys(node, "group repeat passes", "a group", reader->diags) ||
        !yaml_get_text(node, "group", &name, reader->diags))
        return false;
    group->group = name;
    group->seeks_fixed_point = repeat && strcmp(repeat->text, "fixed-point") == 0;
    group->rounds = group->seeks_fixed_point ? MOST_ROUNDS : 1;
    if (repeat && !group->seeks_fixed_point) {
        char *end;
        group->rounds = strtoll(repeat->text, &end, 10);
        if (*end || group->rounds < 1 || group->rounds > MOST_ROUNDS)
            return diag_error(reader->diags, repeat->place,
                              "'repeat' must be 'fixed-point' or a number from 1 to %d",
                              MOST_ROUNDS);
    }
    return read_steps(reader, node, group);
}

static bool read_built_in(Reader *reader, const Yaml *node, PipelineStep *step)
{
    const Yaml *name = yaml_get(node, "pipeline");
    if (!yaml_check_keys(node, "pipeline", "a built-in pipeline", reader->diags))
        return false;
    if (strcmp(name->text, "default") != 0)
        return diag_error(reader->diags, name->place, "the only built-in pipeline is 'default'");
    *step = default_steps;
    return true;
}

static bool read_step(Reader *reader, const Yaml *node, PipelineStep *step)
{
    if (++reader->step_count > MOST_STEPS || reader->depth > MOST_GROUP_DEPTH)
        return diag_error(reader->diags, node->place,
                          "a pipeline may have %d steps, in groups nested %d deep", MOST_STEPS,
                          MOST_GROUP_DEPTH);
    if (node->kind == YAML_SCALAR)
        return (step->pass =
                    pass_named(str_of(node->text), reader->own, node->place, reader->diags));
    if (node->kind != YAML_MAP)
        return diag_error(reader->diags, node->place,
                          "a step is a pass's name, or a map with 'pass', 'passes' or 'pipeline'");
    if (!yaml_check_keys(node, "pass options group repeat passes pipeline", "a step",
                         reader->diags))
        return false;
    if (yaml_get(node, "pass"))
        return read_pass(reader, node, step);
    if (yaml_get(node, "pipeline"))
        return read_built_in(reader, node, step);
    return read_group(reader, node, "group", step);
}

static bool read_steps(Reader *reader, const Yaml *node, PipelineStep *group)
{
    const Yaml *list = yaml_get(node, "passes");
    if (!list)
        return diag_error(reader->diags, node->place, "the list 'passes' is missing");
    if (!yaml_expect(list, YAML_LIST, "'passes'", reader->diags))
        return false;
    PipelineStep *step = NEW_ARRAY(reader->arena, PipelineStep, list->items.count);
    group->steps.at = step;
    group->steps.count = list->items.count;
    reader->depth++;
    FOR_EACH(item, list->items)
        if (!read_step(reader, *item, step++))
            return false;
    reader->depth--;
    return true;
}

static bool read_document(Reader *reader, const Source *source, PipelineStep *group)
{
    const Yaml *root = yaml_parse(reader->arena, source, reader->diags);
    if (root && root->kind != YAML_MAP)
        return diag_error(reader->diags, root->place,
                          "a pipeline is a map with a list of passes, as in 'passes: [cse, dce]'");
    return root && read_group(reader, root, "pipeline", group);
}

static Pipeline *pipeline_new(void)
{
    Pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline)
        out_of_memory();
    return pipeline;
}

void pipeline_free(Pipeline *pipeline)
{
    if (pipeline)
        arena_free(&pipeline->arena);
    free(pipeline);
}

static Pipeline *consume_source(Source *source, OwnPasses own, Diags *diags)
{
    Pipeline *pipeline = pipeline_new();
    Reader reader = {.arena = &pipeline->arena, .diags = diags, .own = own};
    bool ok = read_document(&reader, source, &pipeline->top);
    source_free(source);
    if (ok)
        return pipeline;
    pipeline_free(pipeline);
    return NULL;
}

Pipeline *pipeline_from_file(const char *path, OwnPasses own, Diags *diags)
{
    Source source;
    return source_read(&source, path, diags) ? consume_source(&source, own, diags) : NULL;
}

Pipeline *pipeline_from_text(const char *path, Str yaml, Diags *diags)
{
    Source source;
    return source_from_text(&source, path, yaml, diags)
               ? consume_source(&source, (OwnPasses){0}, diags)
               : NULL;
}

Pipeline *pipeline_default(UNUSED Diags *diags)
{
    Pipeline *pipeline = pipeline_new();
    pipeline->top = default_steps;
    return pipeline;
}

Pipeline *pipeline_from_names(const char *names, Diags *diags)
{
    return pipeline_from_names_with(names, (OwnPasses){0}, diags);
}

Pipeline *pipeline_from_names_with(const char *names, OwnPasses own, Diags *diags)
{
    static const char separators[] = ", ";
    Pipeline *pipeline = pipeline_new();
    VEC(PipelineStep) steps = {0};
    while (*(names += strspn(names, separators))) {
        Str name = {names, (int64_t)strcspn(names, separators)};
        const Pass *pass = pass_named(name, own, NOWHERE, diags);
        if (!pass) {
            pipeline_free(pipeline);
            return NULL;
        }
        VEC_PUSH(&pipeline->arena, &steps, (PipelineStep){.pass = pass});
        names += name.count;
    }
    pipeline->top =
        (PipelineStep){.group = "pipeline", .rounds = 1, .steps = {steps.at, steps.count}};
    return pipeline;
}
