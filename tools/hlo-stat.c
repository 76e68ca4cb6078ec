/* hlo-stat: what a module costs, and whether it keeps to budgets. */
#include "base/file.h"
#include "cli.h"
#include "inspect/budget.h"
#include "load/load.h"
#include "passes/partition/partition.h"
#include "verify/verify.h"

typedef struct {
    const char *input, *output, *baseline, *rates;
    Args budgets;
    LoadOptions load;
    int64_t grouping, ranking, top;
    bool partition, json, quiet, verify;
    StatOptions report;
} Options;

static void choose_report(Options *o)
{
    static const int64_t usual_tops[] = {10, 10, 40, INT64_MAX}; /* By Grouping. */
    Diags diags = {0};
    if (o->rates && !rates_parse(o->report.rates, o->rates, &diags))
        cli_usage_error("%s", diags.list.at->message);
    if (o->ranking == MEASURE_TIME && !o->rates)
        cli_usage_error("--sort=time needs --rates");
    if (o->report.peak && o->grouping != GROUP_BY_INSTRUCTION)
        cli_usage_error("--peak lists arrays, so it cannot have --by");
    o->report.grouping = o->grouping;
    o->report.ranking = o->ranking >= 0 ? o->ranking : o->rates ? MEASURE_TIME : MEASURE_FLOPS;
    o->report.limit = o->top >= 0 ? o->top : usual_tops[o->grouping];
}

static Options parse(int argc, char **argv)
{
    Options o = {.ranking = -1, .top = -1, .verify = true};
    const Flag flags[] = {
        {"partition", .help = "count one device's share of a sharded module", .on = &o.partition},
        {"budget", "RULE",
         "fail unless it holds; may be repeated. A rule is\n"
         "'no FIGURE', or a figure, one of < <= = >= >, and a\n"
         "number. The figures are instructions, flops,\n"
         "transcendentals, bytes, peak-memory, donated-bytes,\n"
         "collectives, collective-bytes, unknown-loops, any\n"
         "opcode or type, both as in 'f32 dot', and any\n"
         "collective's bytes, as in all-reduce-bytes",
         .list = &o.budgets},
        {"baseline", "OLD", "the module that a signed number, as in\n'flops < +5%', counts from",
         .text = &o.baseline},
        {"by", GROUPING_CHOICES, "what the top entries are; stacks are folded,\nfor flame graphs",
         .number = &o.grouping},
        {"all-frames", .help = "with --by: count lines in installed packages too",
         .on = &o.report.all_frames},
        {"sort", "flops|bytes|collective-bytes|time", "what ranks them", .number = &o.ranking},
        {"top", "N", "how many to show (default: 10, 40 scopes, all stacks)", .number = &o.top},
        {"peak", .help = "list what is live at the peak of memory instead", .on = &o.report.peak},
        {"rates", "flops=N,bytes=N,...",
         "estimate time from what a device does in a second;\n"
         "collective-bytes=N too",
         .text = &o.rates},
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
                 "  hlo-stat --by=scope --rates=flops=200T,bytes=1.5T model.hlo\n"
                 "  hlo-stat --budget='no all-gather' --budget='peak-memory < 2 GiB' model.hlo\n"
                 "  hlo-stat --baseline=old.hlo --budget='flops < +5%' model.hlo\n",
                 .flags = flags};
    Args files = cli_parse(&tool, argc, argv);
    if (files.count > 1)
        cli_usage_error("name one file, not %lld", (long long)files.count);
    if (o.partition && !o.verify)
        cli_usage_error("--partition needs a valid module, so it cannot have --verify=false");
    o.load.text.lenient = !o.verify;
    o.input = files.count ? files.at[0] : NULL;
    choose_report(&o);
    return o;
}

static Budgets read_budgets(Arena *arena, const Options *o)
{
    Budgets budgets = {0};
    FOR_EACH(rule, o->budgets) {
        Diags diags = {0};
        VEC_PUSH(arena, &budgets, {0});
        if (!budget_parse(&VEC_LAST(&budgets), *rule, NOWHERE, &diags))
            cli_usage_error("%s", diags.list.at->message);
        if (VEC_LAST(&budgets).basis != BASIS_NONE && !o->baseline)
            cli_usage_error("budget '%s' is relative, so it needs --baseline", *rule);
    }
    if (o->baseline && !budgets.count)
        cli_usage_error("--baseline needs --budget; to compare modules, use hlo-diff --summary");
    return budgets;
}

static bool report(const Options *o, const Stats *stats, Diags *diags)
{
    Buf out = {0};
    (o->json ? stats_print_json : stats_print_table)(&out, stats, &o->report);
    bool ok = file_write(o->output, buf_view(&out), diags);
    buf_free(&out);
    bool by_scope = o->grouping == GROUP_BY_SCOPE;
    if ((o->grouping || o->report.peak) && !(by_scope ? stats->has_scopes : stats->has_lines))
        diag_warning(diags, NOWHERE, "the module has no %s; " HOW_TO_GET_LINES,
                     by_scope ? "scopes" : "source lines");
    return ok;
}

/* Sets `*m`, which the caller frees. */
static const Stats *load(Arena *arena, const Options *o, const char *path, Module **m, Diags *diags)
{
    *m = module_load(path, o->load, diags);
    if (*m && !o->verify)
        module_disarm(*m, diags);
    bool ok = *m && (!o->verify || module_verify(*m, VERIFY_SHAPES, diags));
    ok = ok && (!o->partition || module_partition(*m, (PipelineOptions){0}, diags));
    return ok ? module_stats(arena, *m) : NULL;
}

int main(int argc, char **argv)
{
    Options o = parse(argc, argv);
    Arena arena = {0};
    Budgets budgets = read_budgets(&arena, &o);
    Diags diags = {0};
    Module *m = NULL, *old = NULL;
    const Stats *stats = load(&arena, &o, o.input, &m, &diags);
    const Stats *baseline = o.baseline ? load(&arena, &o, o.baseline, &old, &diags) : NULL;
    bool ok = stats && (baseline || !o.baseline) && (o.quiet || report(&o, stats, &diags)) &&
              budgets_check(budgets, stats, baseline, &diags);
    stats_free(stats);
    stats_free(baseline);
    arena_free(&arena);
    module_free(m);
    module_free(old);
    return cli_finish(&diags, ok);
}
