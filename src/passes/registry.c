/* The table of passes. */
#include "base/suggest.h"
#include "passes/plan.h"

#include <stdlib.h>

const Pass pass_table[] = {
#define PASS(id, ...) {.on_computation = pass_##id, .name = __VA_ARGS__},
#define MODULE_PASS(id, ...) {.on_module = pass_##id, .name = __VA_ARGS__},
#include "passes/pass.def"
#undef PASS
#undef MODULE_PASS
};

static bool is_called(const Pass *pass, Str name)
{
    return str_is(name, pass->name) || (pass->second_name && str_is(name, pass->second_name));
}

const Pass *pass_named(Str name, OwnPasses own, Place place, Diags *diags)
{
    Suggestion nearest = {.word = name};
    for (int i = 0; i < PASS_ROW_COUNT; i++)
        if (is_called(&pass_table[i], name))
            return &pass_table[i];
    FOR_EACH(pass, own) {
        if (str_is(name, pass->name))
            return pass;
        suggest_consider(&nearest, pass->name);
    }
    if (pass_absence(name)) {
        diag_error(diags, place, "XLA's pass '%.*s' is not here: %s", STR_ARGS(name),
                   pass_absence(name));
        return NULL;
    }
    for (int i = 0; i < PASS_ROW_COUNT; i++)
        suggest_consider(&nearest, pass_table[i].name);
    diag_error(diags, place, "unknown pass '%.*s'%s", STR_ARGS(name), suggest_text(&nearest));
    return NULL;
}

int64_t pass_option(const PassContext *cx, const char *name)
{
    for (int i = 0; i < MAX_PASS_OPTIONS && cx->settings[i].name; i++)
        if (strcmp(cx->settings[i].name, name) == 0)
            return cx->settings[i].value;
    const PassOption *option = cx->pass->options;
    while (strcmp(option->name, name) != 0)
        option++;
    return option->fallback;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const Pass *)a)->name, ((const Pass *)b)->name);
}

typedef VEC(Pass) PassVec;

static PassVec sorted_by_name(Arena *arena, OwnPasses own)
{
    PassVec all = {0};
    for (int i = 0; i < PASS_ROW_COUNT + own.count; i++)
        VEC_PUSH(arena, &all, i < PASS_ROW_COUNT ? pass_table[i] : own.at[i - PASS_ROW_COUNT]);
    for (const Pass *pass = pass_table; pass < pass_table + PASS_ROW_COUNT; pass++)
        if (pass->second_name)
            VEC_PUSH(arena, &all,
                     (Pass){pass->second_name,
                            .summary = arena_printf(arena, "the same as %s", pass->name)});
    qsort(all.at, all.count, sizeof *all.at, compare_names);
    return all;
}

void passes_print_names(Buf *out, OwnPasses own)
{
    Arena arena = {0};
    PassVec all = sorted_by_name(&arena, own);
    FOR_EACH(pass, all)
        buf_printf(out, "%s%c", pass->name, pass == &VEC_LAST(&all) ? '\n' : ',');
    arena_free(&arena);
}

void passes_print_help(Buf *out, OwnPasses own)
{
    Arena arena = {0};
    PassVec all = sorted_by_name(&arena, own);
    FOR_EACH(pass, all) {
        const PassOption *options = pass->options;
        buf_printf(out, "%s\n    %s\n", pass->name, pass->summary);
        for (int k = 0; k < MAX_PASS_OPTIONS && options[k].name; k++)
            buf_printf(out, "    option %s (%lld): %s\n", options[k].name,
                       (long long)options[k].fallback, options[k].help);
    }
    arena_free(&arena);
}
