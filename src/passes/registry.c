/* The table of passes. */
#include "base/suggest.h"
#include "passes/plan.h"

#include <stdlib.h>

static const Pass table[] = {
#define PASS(id, ...) {.on_computation = pass_##id, .name = __VA_ARGS__},
#define MODULE_PASS(id, ...) {.on_module = pass_##id, .name = __VA_ARGS__},
#include "passes/pass.def"
#undef PASS
#undef MODULE_PASS
};

Passes passes_all(void)
{
    return (Passes){table, COUNT_OF(table)};
}

const Pass *pass_named(Str name, Place place, Diags *diags)
{
    Suggestion nearest = {.word = name};
    for (int i = 0; i < COUNT_OF(table); i++)
        if (str_is(name, table[i].name))
            return &table[i];
    for (int i = 0; i < COUNT_OF(table); i++)
        suggest_consider(&nearest, table[i].name);
    diag_error(diags, place, "unknown pass '%.*s'%s", STR_ARGS(name), suggest_text(&nearest));
    return NULL;
}

int64_t pass_option(const PassContext *cx, const char *name)
{
    int i = 0;
    while (strcmp(cx->pass->options[i].name, name) != 0)
        i++;
    return cx->option_values[i];
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const Pass *)a)->name, ((const Pass *)b)->name);
}

static void sort_by_name(Pass *sorted)
{
    memcpy(sorted, table, sizeof table);
    qsort(sorted, COUNT_OF(table), sizeof *sorted, compare_names);
}

void passes_print_names(Buf *out)
{
    Pass sorted[COUNT_OF(table)];
    sort_by_name(sorted);
    for (int i = 0; i < COUNT_OF(table); i++)
        buf_printf(out, "%s%c", sorted[i].name, i + 1 < COUNT_OF(table) ? ',' : '\n');
}

void passes_print_help(Buf *out)
{
    Pass sorted[COUNT_OF(table)];
    sort_by_name(sorted);
    for (int i = 0; i < COUNT_OF(table); i++) {
        const PassOption *options = sorted[i].options;
        buf_printf(out, "%s\n    %s\n", sorted[i].name, sorted[i].summary);
        for (int k = 0; k < MAX_PASS_OPTIONS && options[k].name; k++)
            buf_printf(out, "    option %s (%lld): %s\n", options[k].name,
                       (long long)options[k].fallback, options[k].help);
    }
}
