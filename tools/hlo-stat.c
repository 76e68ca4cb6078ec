/* hlo-stat: what a module costs, and whether it keeps to budgets. */
#include "base/file.h"
#include "cli.h"
#include "inspect/budget.h"
#include "proto/load.h"
#include "verify/verify.h"

typedef struct {
    const char *input, *output;
    Args budgets;
    LoadOptions load;
    int64_t grouping, ranking, top;
    bool json, quiet, verify;
} Options;

static Options parse(int argc, char **argv)
{
    Options o = {.top = 10, .verify = true};
    const Flag flags[] = {
        {"budget", "RULE",
         "fail unless it holds; may be repeated. A rule is\n"
         "'no FIGURE', or a figure, one of < <= = >= >, and a\n"
         "number. The figures are instructions, flops,\n"
         "transcendentals, bytes, peak-memory, collectives,\n"
         "collective-bytes, unknown-loops, any opcode, and any\n"
         "collective's bytes, as in all-reduce-bytes",
         .list = &o.budgets},
        {"by", "instruction|line", "what the top entries are", .number = &o.grouping},
        {"sort", "flops|bytes|collective-bytes", "what ranks them", .number = &o.ranking},
        {"top", "N", "how many to show (default: 10)", .number = &o.top},
        {"json", .help = "print JSON instead of a table", .on = &o.json},
        {"quiet", .help = "only check the budgets", .on = &o.quiet},
        {"verify", .help = "=false: count what can be counted of an invalid module",
         .on = &o.verify},
        LOAD_FLAGS(o.load),
        {"o", "FILE", "write to this file", .text = &o.output},
        {0},
    };
    Tool tool = {"hlo-stat", "[OPTION...] [FILE]",
                 "Counts a module's instructions, arithmetic, memory traffic, peak memory and\n"
                 "collectives. Loops are multiplied by their trip counts.",
                 "  hlo-stat --by=line --sort=bytes model.hlo\n"
                 "  hlo-stat --budget='no all-gather' --budget='peak-memory < 2 GiB' model.hlo\n",
                 .flags = flags};
    Args files = cli_parse(&tool, argc, argv);
    if (files.count > 1)
        cli_usage_error("name one file, not %lld", (long long)files.count);
    o.load.text.lenient = !o.verify;
    o.input = files.count ? files.at[0] : NULL;
    return o;
}

static Budgets read_budgets(Arena *arena, Args rules)
{
    Budgets budgets = {0};
    FOR_EACH(rule, rules) {
        Diags diags = {0};
        VEC_PUSH(arena, &budgets, {0});
        if (!budget_parse(&VEC_LAST(&budgets), *rule, NOWHERE, &diags))
            cli_usage_error("%s", diags.list.at->message);
    }
    return budgets;
}

static bool report(Arena *arena, const Options *o, const Stats *stats, Diags *diags)
{
    Buf out = {0};
    StatRows top = stats_top(arena, stats, o->grouping, o->ranking, o->top);
    (o->json ? stats_print_json : stats_print_table)(&out, stats, &top);
    bool ok = file_write(o->output, buf_view(&out), diags);
    buf_free(&out);
    return ok;
}

int main(int argc, char **argv)
{
    Options o = parse(argc, argv);
    Arena arena = {0};
    Budgets budgets = read_budgets(&arena, o.budgets);
    Diags diags = {0};
    Module *m = module_load(o.input, o.load, &diags);
    if (m && !o.verify)
        module_disarm(m, &diags);
    const Stats *stats = m && (!o.verify || module_verify(m, VERIFY_SHAPES, &diags))
                             ? module_stats(&arena, m)
                             : NULL;
    bool ok = stats && (o.quiet || report(&arena, &o, stats, &diags)) &&
              budgets_check(budgets, stats, &diags);
    arena_free(&arena);
    module_free(m);
    return cli_finish(&diags, ok);
}
