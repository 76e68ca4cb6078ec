#include "inspect/budget.h"

#include "inspect/describe.h"
#include "inspect/suspects.h"
#include "inspect/traffic.h"
#include "passes/partition/partition.h"

#include <ctype.h>
#include <math.h>

enum { MOST_BLAMED = 3 };

/* Longer spellings first. */
static const struct {
    const char *sign;
    Direction direction;
} comparisons[] = {{"<=", COMPARE_LE}, {">=", COMPARE_GE}, {"==", COMPARE_EQ},
                   {"<", COMPARE_LT},  {">", COMPARE_GT},  {"=", COMPARE_EQ}};

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, " \t\n");
}

static bool read_figure(Budget *b, Str name, Diags *diags)
{
    Suggestion near;
    return figure_named(&b->figure, name, &near) ||
           diag_error(diags, b->place, "budget '%s': '%.*s' is neither a figure nor an opcode%s",
                      b->text, STR_ARGS(near.word), suggest_text(&near));
}

/* 2 GiB, +1 MiB, -5% */
static bool read_limit(Budget *b, const char *at)
{
    int sign = (*at == '+') - (*at == '-');
    at = quantity_parse(sign ? skip_blanks(at + 1) : at, &b->limit);
    if (!at)
        return false;
    b->basis = !sign ? BASIS_NONE : *at == '%' ? BASIS_PERCENT : BASIS_CHANGE;
    b->limit *= sign ? sign : 1;
    return !*skip_blanks(at + (b->basis == BASIS_PERCENT));
}

bool budget_parse(Budget *budget, const char *text, Place place, Diags *diags)
{
    *budget = (Budget){text, place, .direction = COMPARE_EQ};
    const char *at = skip_blanks(text);
    bool none = strncmp(at, "no ", 3) == 0;
    at = none ? skip_blanks(at + 3) : at;
    Str name = {at, (int64_t)strcspn(at, "<>=")};
    at += name.count;
    while (name.count && isspace((unsigned char)name.at[name.count - 1]))
        name.count--;
    if (none && !*at)
        return read_figure(budget, name, diags);
    for (int i = 0; !none && i < COUNT_OF(comparisons); i++) {
        budget->direction = comparisons[i].direction;
        if (str_starts_with(str_of(at), comparisons[i].sign) &&
            read_limit(budget, skip_blanks(at + strlen(comparisons[i].sign))))
            return read_figure(budget, name, diags);
    }
    return diag_error(diags, place,
                      "budget '%s': write it as 'no all-gather', 'peak-memory < 2 GiB' or "
                      "'flops < +5%%'",
                      text);
}

/* One budget, held against a module. */
typedef struct {
    const Budget *budget;
    const Stats *stats, *baseline;
    double value, old;
    Arena arena;
    Diags *diags;
} Audit;

/* Positive if the figure is over the limit, and negative if under. */
static int standing(const Audit *a)
{
    const Budget *b = a->budget;
    double change = a->value == a->old ? 0 : a->value - a->old;
    double found = b->basis == BASIS_NONE                ? a->value
                   : b->basis == BASIS_CHANGE || !change ? change
                                                         : 100 * change / a->old;
    return (found > b->limit) - (found < b->limit);
}

static bool holds(Direction direction, int standing)
{
    return standing < 0   ? direction == COMPARE_LT || direction == COMPARE_LE
           : standing > 0 ? direction == COMPARE_GT || direction == COMPARE_GE
                          : direction != COMPARE_LT && direction != COMPARE_GT;
}

static void note_share(Audit *a, const char *lead, const Share *share)
{
    Buf text = {0};
    share_print(&text, share);
    traffic_describe(&text, share->instr);
    if (a->budget->figure.kind >= FIGURE_FLOPS)
        buf_printf(&text, ", %s", figure_text(&a->arena, a->budget->figure, share->amount));
    diag_note(a->diags, NOWHERE, "%s %s", lead, buf_finish(&text, &a->arena));
}

static void note_shares(Audit *a, const char *lead, Shares shares)
{
    for (int64_t i = 0; i < min64(shares.count, MOST_BLAMED); i++)
        note_share(a, lead, &shares.at[i]);
    if (shares.count > MOST_BLAMED)
        diag_note(a->diags, NOWHERE, "and %lld more", (long long)(shares.count - MOST_BLAMED));
}

/* The parameters that could hold a result, and are not given up. */
static Shares undonated(Audit *a)
{
    Map donated = {.arena = &a->arena}, wanted = {.arena = &a->arena};
    const Stats *s = a->stats;
    FOR_EACH(donation, s->donations) {
        map_put(&donated, donation->parameter, a);
        if (donation->result)
            map_put(&donated, donation->result, a);
    }
    ValueVec results =
        value_leaves(&a->arena, dataflow_value(s->flow, s->flow->module->entry->root));
    FOR_EACH(v, results)
        if (!map_get(&donated, *v))
            map_put(&wanted, (*v)->shape->plain, a);
    Shares shares = {0};
    FOR_EACH(v, s->live)
        if ((*v)->instr->op == OP_PARAMETER && !map_get(&donated, *v) &&
            map_get(&wanted, (*v)->shape->plain))
            VEC_PUSH(&a->arena, &shares, {(*v)->instr, *v, (double)(*v)->bytes});
    return shares;
}

/* Of many instructions, the first that the user can find. */
static void note_example(Audit *a, Shares shares)
{
    Figure figure = a->budget->figure;
    const Share *example = shares.at;
    for (int64_t i = 0; figure.type != TYPE_COUNT && i < shares.count; i++)
        if (!instr_user_line(example->instr).line && !parameter_user_name(example->instr).count)
            example = &shares.at[i];
    note_share(a, "such as", example);
    const Instr *source =
        figure.type == TYPE_COUNT ? NULL : type_source(&a->arena, example->instr, figure.type);
    if (source && source != example->instr)
        note_share(a, arena_printf(&a->arena, "its %s comes from", type_name(figure.type)),
                   &(Share){.instr = source});
}

static void blame(Audit *a, bool too_high)
{
    Figure figure = a->budget->figure;
    bool is_donation = figure.kind == FIGURE_DONATED_BYTES;
    const Stats *baseline = a->budget->basis == BASIS_NONE ? NULL : a->baseline;
    Shares shares = too_high      ? figure_shares(&a->arena, figure, a->stats, baseline)
                    : baseline    ? figure_shares(&a->arena, figure, baseline, a->stats)
                    : is_donation ? undonated(a)
                                  : (Shares){0};
    if (figure.kind == FIGURE_PEAK_MEMORY && a->stats->peak.at) {
        Buf text = {0};
        share_print(&text, &(Share){.instr = a->stats->peak.at});
        diag_note(a->diags, NOWHERE, "at %s", buf_finish(&text, &a->arena));
    }
    if (is_donation && !too_high)
        note_shares(a, baseline ? "no longer donated:" : "not donated:", shares);
    else if (baseline && figure.type == TYPE_COUNT)
        note_shares(a, too_high ? "new or larger:" : "gone or smaller:", shares);
    else if (figure.kind >= FIGURE_FLOPS)
        note_shares(a, "largest:", shares);
    else if (shares.count && (figure.kind || figure.op != OP_COUNT || figure.type != TYPE_COUNT))
        note_example(a, shares);
}

static const char *exact_text(Audit *a, double value)
{
    const char *text = figure_text(&a->arena, a->budget->figure, value);
    return value >= 1000 && value < 1e18 ? arena_printf(&a->arena, "%.0f (%s)", value, text) : text;
}

static void report(Audit *a)
{
    const Budget *b = a->budget;
    const char *found = exact_text(a, a->value);
    if (b->basis != BASIS_NONE)
        found =
            arena_printf(&a->arena, "%s, where the baseline has %s%s", found, exact_text(a, a->old),
                         a->old > 0 ? arena_printf(&a->arena, ": %s",
                                                   describe_change(&a->arena, a->old, a->value))
                                    : "");
    diag_error(a->diags, b->place, "budget '%s' is broken: found %s", b->text, found);
    blame(a, standing(a) ? standing(a) > 0 : b->direction == COMPARE_LT);
}

/* A module has its collectives only once it is partitioned. */
static bool can_be_measured(const Budget *b, const Stats *stats, Diags *diags)
{
    Figure f = b->figure;
    bool is_traffic = f.kind == FIGURE_COLLECTIVES || f.kind == FIGURE_COLLECTIVE_BYTES ||
                      (f.op != OP_COUNT && op_has(f.op, TRAIT_COLLECTIVE));
    if (!is_traffic || !module_awaits_partitioning(stats->module))
        return true;
    return diag_error(diags, b->place,
                      "budget '%s' cannot be checked: '%s' is sharded but not partitioned, so it "
                      "lacks its collectives; add --partition, or in a manifest 'partition: true'",
                      b->text, stats->module->name);
}

bool budgets_check(Budgets budgets, const Stats *stats, const Stats *baseline, Diags *diags)
{
    bool ok = true;
    const Budget *doubtful = NULL;
    FOR_EACH(b, budgets) {
        if (!can_be_measured(b, stats, diags) ||
            (b->basis != BASIS_NONE && !can_be_measured(b, baseline, diags))) {
            ok = false;
            continue;
        }
        Audit a = {b,
                   stats,
                   baseline,
                   figure_measure(b->figure, stats),
                   b->basis == BASIS_NONE ? 0 : figure_measure(b->figure, baseline),
                   .diags = diags};
        bool grows_with_trips =
            b->figure.kind >= FIGURE_FLOPS && b->figure.kind <= FIGURE_COLLECTIVE_BYTES;
        if (!holds(b->direction, standing(&a))) {
            report(&a);
            ok = false;
        } else if (!doubtful && grows_with_trips) {
            doubtful = b;
        }
        arena_free(&a.arena);
    }
    if (doubtful && stats->costs.unknown_loops.count)
        diag_warning(diags, doubtful->place,
                     "budget '%s' counts one trip of %s, whose length is unknown", doubtful->text,
                     stats->costs.unknown_loops.at[0]->name);
    return ok;
}
