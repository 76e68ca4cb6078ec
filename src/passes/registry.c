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

const Pass *pass_named(Str name, Place place, Diags *diags)
{
    Suggestion nearest = {.word = name};
    for (int i = 0; i < PASS_ROW_COUNT; i++)
        if (str_is(name, pass_table[i].name))
            return &pass_table[i];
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

static void sort_by_name(Pass *sorted)
{
    memcpy(sorted, pass_table, sizeof pass_table);
    qsort(sorted, PASS_ROW_COUNT, sizeof *sorted, compare_names);
}

void passes_print_names(Buf *out)
{
    Pass sorted[PASS_ROW_COUNT];
    sort_by_name(sorted);
    for (int i = 0; i < PASS_ROW_COUNT; i++)
        buf_printf(out, "%s%c", sorted[i].name, i + 1 < PASS_ROW_COUNT ? ',' : '\n');
}

void passes_print_help(Buf *out)
{
    Pass sorted[PASS_ROW_COUNT];
    sort_by_name(sorted);
    for (int i = 0; i < PASS_ROW_COUNT; i++) {
        const PassOption *options = sorted[i].options;
        buf_printf(out, "%s\n    %s\n", sorted[i].name, sorted[i].summary);
        for (int k = 0; k < MAX_PASS_OPTIONS && options[k].name; k++)
            buf_printf(out, "    option %s (%lld): %s\n", options[k].name,
                       (long long)options[k].fallback, options[k].help);
    }
}
