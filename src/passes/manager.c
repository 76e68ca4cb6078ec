/* Runs a pipeline: traversal, fixed points, verification, dumps and timing. */
#include "base/file.h"
#include "base/process.h"
#include "passes/plan.h"
#include "text/printer.h"

#include <ctype.h>
#include <regex.h>

typedef struct {
    const char *name;
    int64_t runs, changes, growth;
    double seconds;
} Tally;

/* Time, here, is the number of the pass being run, from 1. Within a repeated group, a pass looks
 * again only at computations that have changed since it last started, or that call such a one. Nor
 * does any step run again on a module that has not changed since. */
typedef struct {
    Module *module;
    PipelineOptions options;
    Diags *diags;
    Arena arena;
    int64_t now;
    int64_t module_changed_at;
    int64_t repeating_since; /* When the outermost repeated group began; 0 outside one. */
    Map changed_at;          /* From a computation to a time. */
    Map started_at;          /* From a step to a time. */
    VEC(Tally) tallies;      /* In the order in which the passes first ran. */
    regex_t dump_pattern;
    int dump_count;
} Manager;

static int64_t *time_of(Manager *manager, Map *times, const void *key)
{
    int64_t *time = map_get(times, key);
    if (!time)
        map_put(times, key, time = NEW(&manager->arena, int64_t));
    return time;
}

static bool calls_edited(const Computation *c)
{
    FOR_EACH_INSTR(in, c) {
        FOR_EACH(a, in->attrs) {
            if (attr_table[a->id].kind != KIND_COMPUTATION &&
                attr_table[a->id].kind != KIND_COMPUTATIONS)
                continue;
            Computations callees = attr_callees(a);
            FOR_EACH(callee, callees)
                if ((*callee)->edited)
                    return true;
        }
    }
    return false;
}

static void record_changes(Manager *manager)
{
    bool any_edited = false;
    FOR_EACH_COMPUTATION(c, manager->module) {
        if (!c->edited && any_edited && calls_edited(c))
            c->edited = true;
        if (c->edited)
            *time_of(manager, &manager->changed_at, c) = manager->now;
        any_edited |= c->edited;
    }
    manager->module_changed_at = manager->now;
}

static bool run_on_computations(Manager *manager, PassContext *cx, int64_t since)
{
    int64_t errors = cx->diags->errors;
    bool changed = false;
    FOR_EACH_COMPUTATION(c, cx->module) {
        if (computation_is_wrapped(c) && !cx->pass->enters_fusions)
            continue;
        if (since && !c->edited && *time_of(manager, &manager->changed_at, c) < since)
            continue;
        if (c->edited)
            computation_normalize(c);
        if (cx->pass->on_computation(cx, c))
            changed = c->edited = true;
        arena_free(cx->scratch);
        if (cx->diags->errors > errors)
            break;
    }
    return changed;
}

/* What a pass has made or moved runs on the thread of its caller. */
static void inherit_threads(Module *m)
{
    for (Computation *c = m->last; c; c = c->previous) {
        Opcode op = c->caller ? c->caller->op : OP_ASYNC_START;
        bool must_agree = op == OP_FUSION || op == OP_WHILE || op == OP_CONDITIONAL;
        if (must_agree || (op != OP_ASYNC_START && !c->thread.count))
            c->thread = c->caller->parent->thread;
    }
}

/* Returns whether the module changed, and leaves it normal unless the pass failed. */
static bool apply(Manager *manager, const PipelineStep *step, int64_t since)
{
    Arena scratch = {0}, lasting = {0};
    PassContext cx = {.module = manager->module,
                      .diags = manager->diags,
                      .scratch = &scratch,
                      .lasting = &lasting,
                      .fast_math = manager->options.fast_math,
                      .has_peers = manager->options.has_peers,
                      .pass = step->pass,
                      .settings = step->settings};
    int64_t errors = manager->diags->errors;
    bool changed = step->pass->on_module ? step->pass->on_module(&cx, manager->module)
                                         : run_on_computations(manager, &cx, since);
    arena_free(&scratch);
    arena_free(&lasting);
    if (changed && manager->diags->errors == errors) {
        record_changes(manager);
        module_normalize(manager->module);
        inherit_threads(manager->module);
    }
    return changed;
}

/* Appends a name from the module or the pipeline as part of a file's name. */
static void print_file_name_part(Buf *path, const char *name)
{
    enum { LONGEST = 64 };
    for (int i = 0; name[i] && i < LONGEST; i++)
        buf_char(path, isalnum((unsigned char)name[i]) || name[i] == '-' ? name[i] : '_');
    buf_char(path, '.');
}

bool dump_as_text(const char *stem, const Module *m, Diags *diags)
{
    Buf path = {0}, text = {0};
    buf_printf(&path, "%s.txt", stem);
    module_print(&text, m, (PrintOptions){0});
    bool ok = file_write(buf_view(&path).at, buf_view(&text), diags);
    buf_free(&path);
    buf_free(&text);
    return ok;
}

/* Writes module_0000.NAME.STAGE.txt, or with a group, module_0000.NAME.0003.GROUP.after_STAGE.txt
 */
static bool dump(Manager *manager, const char *group, const char *stage)
{
    if (!manager->options.dump_to)
        return true;
    Buf path = {0};
    buf_printf(&path, "%s/module_%04d.", manager->options.dump_to, manager->options.module_number);
    print_file_name_part(&path, manager->module->name);
    if (group) {
        buf_printf(&path, "%04d.", manager->dump_count++);
        print_file_name_part(&path, group);
        buf_text(&path, "after_");
    }
    buf_text(&path, stage);
    WriteDump *write = manager->options.write_dump ? manager->options.write_dump : dump_as_text;
    bool ok = write(buf_view(&path).at, manager->module, manager->diags);
    buf_free(&path);
    return ok;
}

static bool observe_change(Manager *manager, const char *group, const char *pass)
{
    const PipelineOptions *options = &manager->options;
    if (options->dump_pass_re && regexec(&manager->dump_pattern, pass, 0, NULL, 0) == 0 &&
        !dump(manager, group, pass))
        return false;
    if (options->verify_each &&
        !module_verify(manager->module, options->verify_level, manager->diags))
        return diag_error(manager->diags, NOWHERE, "the module is invalid after pass '%s'", pass);
    return !options->after_pass ||
           options->after_pass(options->user, pass, manager->module, manager->diags);
}

static Tally *tally_of(Manager *manager, const Pass *pass)
{
    FOR_EACH(tally, manager->tallies)
        if (tally->name == pass->name)
            return tally;
    VEC_PUSH(&manager->arena, &manager->tallies, (Tally){.name = pass->name});
    return &VEC_LAST(&manager->tallies);
}

static bool apply_timed(Manager *manager, const PipelineStep *step, int64_t since)
{
    Tally *tally = tally_of(manager, step->pass);
    int64_t size = module_instr_count(manager->module);
    double start = seconds_now();
    bool changed = apply(manager, step, since);
    tally->seconds += seconds_now() - start;
    tally->runs++;
    tally->changes += changed;
    tally->growth += module_instr_count(manager->module) - size;
    return changed;
}

static bool run_pass(Manager *manager, const PipelineStep *step, const char *group)
{
    int64_t *started_at = time_of(manager, &manager->started_at, step), since = *started_at;
    if (since > manager->module_changed_at)
        return true;
    *started_at = ++manager->now;
    if (!manager->repeating_since || since < manager->repeating_since)
        since = 0;
    int64_t errors = manager->diags->errors;
    bool changed = (manager->options.timing ? apply_timed : apply)(manager, step, since);
    return manager->diags->errors == errors &&
           (!changed || observe_change(manager, group, step->pass->name));
}

static bool run_group(Manager *manager, const PipelineStep *group);

/* As in XLA, a name that is no pass's is not an error: it may be one of another backend. */
static bool is_disabled(const char *names, const PipelineStep *step)
{
    Diags ignored = {0};
    bool found = false;
    while (names && !found && *(names += strspn(names, ", "))) {
        Str name = {names, (int64_t)strcspn(names, ", ")};
        found = str_is(name, step->pass ? step->pass->name : step->group) ||
                (step->pass && step->pass == pass_named(name, (OwnPasses){0}, NOWHERE, &ignored));
        names += name.count;
    }
    diags_free(&ignored);
    return found;
}

static bool run_step(Manager *manager, const PipelineStep *step, const char *group)
{
    if (is_disabled(manager->options.disabled, step))
        return true;
    if (step->pass)
        return run_pass(manager, step, group) &&
               (!step->pass->then || run_group(manager, step->pass->then));
    int64_t outer = manager->repeating_since;
    if (step->rounds > 1 && !outer)
        manager->repeating_since = manager->now + 1;
    bool ok = run_group(manager, step);
    manager->repeating_since = outer;
    return ok;
}

static bool run_group(Manager *manager, const PipelineStep *group)
{
    for (int64_t round = 0; round < group->rounds; round++) {
        int64_t before = manager->module_changed_at;
        FOR_EACH(step, group->steps)
            if (!run_step(manager, step, group->group))
                return false;
        if (manager->module_changed_at == before)
            return true;
    }
    if (group->seeks_fixed_point)
        diag_warning(manager->diags, NOWHERE, "group '%s' still changes the module after %d rounds",
                     group->group, MOST_ROUNDS);
    return true;
}

static void print_tally(Buf *out, const Tally *tally)
{
    buf_printf(out, "%-34s %5lld %8lld %+13lld %10.3f\n", tally->name, (long long)tally->runs,
               (long long)tally->changes, (long long)tally->growth, 1e3 * tally->seconds);
}

static void print_timing(Buf *out, const Manager *manager)
{
    Tally total = {.name = "total"};
    buf_printf(out, "%-34s %5s %8s %13s %10s\n", "pass", "runs", "changes", "instructions", "ms");
    FOR_EACH(tally, manager->tallies) {
        print_tally(out, tally);
        total.runs += tally->runs;
        total.changes += tally->changes;
        total.growth += tally->growth;
        total.seconds += tally->seconds;
    }
    print_tally(out, &total);
}

static bool compile_pattern(regex_t *pattern, const char *text, Diags *diags)
{
    char reason[100];
    int error = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
    if (!error)
        return true;
    regerror(error, pattern, reason, sizeof reason);
    return diag_error(diags, NOWHERE, "'%s' is not a regular expression: %s", text, reason);
}

bool pipelines_run(const Pipeline *first, const Pipeline *second, Module *m,
                   PipelineOptions options, Diags *diags)
{
    Manager manager = {.module = m, .options = options, .diags = diags};
    if (options.dump_pass_re &&
        !compile_pattern(&manager.dump_pattern, options.dump_pass_re, diags))
        return false;
    manager.changed_at.arena = manager.started_at.arena = &manager.arena;

    bool ok = (!options.dump_to || file_make_folder(options.dump_to, 0777, diags)) &&
              dump(&manager, NULL, "before_optimizations") &&
              (!first || run_step(&manager, &first->top, NULL)) &&
              (!second || run_step(&manager, &second->top, NULL)) &&
              dump(&manager, NULL, "after_optimizations");
    if (options.timing)
        print_timing(options.timing, &manager);
    if (options.dump_pass_re)
        regfree(&manager.dump_pattern);
    arena_free(&manager.arena);
    return ok;
}

bool pipeline_run(const Pipeline *pipeline, Module *m, PipelineOptions options, Diags *diags)
{
    return pipelines_run(pipeline, NULL, m, options, diags);
}
