/* Statistics as a table and as JSON. */
#include "base/escape.h"
#include "inspect/describe.h"
#include "inspect/traffic.h"
#include "passes/partition/partition.h"

#include <float.h>
#include <math.h>

typedef VEC(Opcode) Opcodes;

/* The most frequent first. */
static Opcodes opcodes_present(Arena *arena, const Stats *s)
{
    Opcodes list = {0};
    for (Opcode op = 0; op < OP_COUNT; op++) {
        if (!s->opcodes[op].count)
            continue;
        VEC_PUSH(arena, &list, op);
        for (Opcode *at = &VEC_LAST(&list);
             at > list.at && s->opcodes[at[-1]].count < s->opcodes[op].count; at--) {
            at[0] = at[-1];
            at[-1] = op;
        }
    }
    return list;
}

static bool is_listed_collective(Opcode op)
{
    return op_has(op, TRAIT_COLLECTIVE) && !op_has(op, TRAIT_FINISHES);
}

static bool is_timed(const StatOptions *options)
{
    return options->rates[MEASURE_FLOPS] || options->rates[MEASURE_BYTES] ||
           options->rates[MEASURE_COLLECTIVE_BYTES];
}

/* The resource that accounts for most of the time. */
static const char *bound_of(const Expense *expense)
{
    int bound = 0;
    for (int i = 0; i < RESOURCES; i++)
        bound = expense->seconds[i] > expense->seconds[bound] ? i : bound;
    return expense->seconds[bound] > 0 ? resource_names[bound] : "-";
}

static void print_time(Buf *out, Arena *arena, const Expense *total)
{
    double seconds = expense_measure(total, MEASURE_TIME);
    buf_printf(out, "time              %s", describe_seconds(arena, seconds));
    const char *lead = ", bound by";
    for (int i = 0; i < RESOURCES && seconds <= DBL_MAX; i++) {
        if (total->seconds[i] == 0)
            continue;
        buf_printf(out, "%s %s %.0f%%", lead, resource_names[i], 100 * total->seconds[i] / seconds);
        lead = ",";
    }
    buf_char(out, '\n');
}

static void print_totals(Buf *out, Arena *arena, const Stats *s)
{
    buf_printf(out, "instructions      %lld\n", (long long)s->instrs.count);
    buf_printf(out, "flops             %s\n", describe_count(arena, s->total.flops));
    buf_printf(out, "transcendentals   %s\n", describe_count(arena, s->total.transcendentals));
    buf_printf(out, "bytes             %s\n", describe_bytes(arena, s->total.bytes));
    buf_printf(out, "peak-memory       %s", describe_bytes(arena, (double)s->peak.bytes));
    if (s->peak.at)
        buf_printf(out, ", at %s", s->peak.at->name);
    buf_printf(out, "\ncollective-bytes  %s\n", describe_bytes(arena, s->total.collective_bytes));
    if (s->donations.count)
        buf_printf(out, "donated-bytes     %s\n", describe_bytes(arena, s->donated_bytes));
}

static void print_notes(Buf *out, const Stats *s)
{
    if (module_awaits_partitioning(s->module))
        buf_text(out,
                 "note: the module is sharded but not partitioned, so these figures are not one "
                 "device's; add --partition\n");
    FOR_EACH(loop, s->costs.unknown_loops)
        buf_printf(out, "note: the trip count of %s is unknown; it is counted once\n",
                   (*loop)->name);
    if (s->opcodes[OP_CUSTOM_CALL].count)
        buf_text(out, "note: the arithmetic within custom calls is not counted\n");
}

static void print_opcodes(Buf *out, Arena *arena, const Stats *s)
{
    Opcodes opcodes = opcodes_present(arena, s);
    buf_text(out, "\n    count  opcode\n");
    FOR_EACH(op, opcodes)
        buf_printf(out, "%9lld  %s\n", (long long)s->opcodes[*op].count, op_name(*op));
    const char *heading = "\n     runs      bytes  collective\n";
    FOR_EACH(op, opcodes) {
        if (!is_listed_collective(*op))
            continue;
        buf_printf(out, "%s%9s  %9s  %s\n", heading, describe_count(arena, s->opcodes[*op].runs),
                   describe_bytes(arena, s->opcodes[*op].bytes), op_name(*op));
        heading = "";
    }
}

static void print_row(Buf *out, Arena *arena, const StatOptions *options, const Groups *groups,
                      const CostGroup *row)
{
    Cost cost = row->total.cost;
    if (is_timed(options))
        buf_printf(out, "%9s  %-16s",
                   describe_seconds(arena, expense_measure(&row->total, MEASURE_TIME)),
                   bound_of(&row->total));
    buf_printf(out, "%9s  %9s  %9s  %6s  ", describe_count(arena, cost.flops),
               describe_count(arena, cost.transcendentals),
               describe_bytes(arena, options->ranking == MEASURE_COLLECTIVE_BYTES
                                         ? cost.collective_bytes
                                         : cost.bytes),
               describe_count(arena, row->total.runs));
    Buf what = {0};
    const Instr *in = row->instr;
    if (options->grouping == GROUP_BY_INSTRUCTION) {
        buf_printf(&what, "%s = %s %s", in->name, shape_text(arena, in->shape), op_name(in->op));
        describe_origin(&what, in);
    } else {
        group_print_label(&what, groups, row);
    }
    escape_line(out, str_of(buf_finish(&what, arena)));
    buf_char(out, '\n');
}

static void print_rows(Buf *out, Arena *arena, const StatOptions *options, const Groups *groups)
{
    static const char *const headings[] = {"instruction", "line", "scope"};
    GroupVec top = groups_top(groups, options->ranking, options->limit);
    if (top.count)
        buf_printf(out, "\n%s    flops    transc.      bytes    runs  %s\n",
                   is_timed(options) ? "     time  bound by        " : "",
                   headings[options->grouping]);
    FOR_EACH(row, top)
        print_row(out, arena, options, groups, *row);
}

/* The parameters that are donated. */
static Map donated_set(Arena *arena, const Stats *s)
{
    Map donated = {.arena = arena};
    FOR_EACH(donation, s->donations)
        map_put(&donated, donation->parameter, donation->parameter);
    return donated;
}

static void print_live(Buf *out, Arena *arena, const Stats *s, int64_t limit)
{
    Map donated = donated_set(arena, s);
    double rest = 0;
    buf_text(out, "\n    bytes  share  live at the peak\n");
    FOR_EACH(at, s->live) {
        const Value *v = *at;
        if (at - s->live.at >= limit) {
            rest += (double)v->bytes;
            continue;
        }
        Buf what = {0};
        describe_value(&what, v);
        buf_printf(&what, " = %s %s%s", shape_text(arena, v->shape), op_name(v->instr->op),
                   map_get(&donated, v) ? ", donated" : "");
        if (v->instr->op != OP_PARAMETER)
            describe_origin(&what, v->instr);
        buf_printf(out, "%9s  %4.0f%%  ", describe_bytes(arena, (double)v->bytes),
                   100 * (double)v->bytes / (double)s->peak.bytes);
        escape_line(out, str_of(buf_finish(&what, arena)));
        buf_char(out, '\n');
    }
    if (rest > 0)
        buf_printf(out, "%9s  %4.0f%%  (%lld more)\n", describe_bytes(arena, rest),
                   100 * rest / (double)s->peak.bytes, (long long)(s->live.count - limit));
}

void stats_print_table(Buf *out, const Stats *stats, const StatOptions *options)
{
    Arena arena = {0};
    const Groups *groups = stats_group(&arena, stats, options);
    if (options->grouping == GROUP_BY_STACK) {
        groups_print_folded(out, groups, groups_top(groups, options->ranking, options->limit),
                            options->ranking);
    } else {
        print_totals(out, &arena, stats);
        if (is_timed(options))
            print_time(out, &arena, &groups->root.total);
        print_notes(out, stats);
        if (options->peak) {
            print_live(out, &arena, stats, options->limit);
        } else {
            print_opcodes(out, &arena, stats);
            traffic_print_table(out, stats, options->limit);
            print_rows(out, &arena, options, groups);
        }
    }
    arena_free(&arena);
}

/* JSON has no infinity. */
static void json_number(Buf *out, const char *before, const char *key, double value)
{
    buf_printf(out, "%s\"%s\": %.17g", before, key, round(fmin(value, DBL_MAX)));
}

static void json_text(Buf *out, const char *before, const char *key, Str value)
{
    buf_printf(out, "%s\"%s\": ", before, key);
    escape_json(out, value);
}

static void json_cost(Buf *out, const char *separator, Cost cost)
{
    json_number(out, separator, "flops", cost.flops);
    json_number(out, separator, "transcendentals", cost.transcendentals);
    json_number(out, separator, "bytes", cost.bytes);
    json_number(out, separator, "collective_bytes", cost.collective_bytes);
}

static void json_time(Buf *out, const char *separator, const Expense *expense)
{
    buf_printf(out, "%s\"seconds\": %.6g", separator,
               fmin(expense_measure(expense, MEASURE_TIME), DBL_MAX / 2));
    json_text(out, separator, "bound_by", str_of(bound_of(expense)));
}

static void json_result(Buf *out, Arena *arena, const Instr *in, const Shape *shape)
{
    json_text(out, ", ", "opcode", op_table[in->op].name);
    Buf text = {0};
    shape_print(&text, shape, false);
    json_text(out, ", ", "shape", str_of(buf_finish(&text, arena)));
}

static void json_line(Buf *out, UserLine where)
{
    if (where.line) {
        json_text(out, ", ", "file", where.file);
        json_number(out, ", ", "line", (double)where.line);
    }
}

static void json_row(Buf *out, Arena *arena, const StatOptions *options, const Groups *groups,
                     const CostGroup *row)
{
    json_number(out, "{", "runs", row->total.runs);
    json_cost(out, ", ", row->total.cost);
    if (is_timed(options))
        json_time(out, ", ", &row->total);
    if (options->grouping == GROUP_BY_INSTRUCTION) {
        json_text(out, ", ", "name", str_of(row->instr->name));
        json_result(out, arena, row->instr, row->instr->shape);
        json_line(out, instr_user_line(row->instr));
    } else if (options->grouping == GROUP_BY_LINE) {
        json_line(out, (UserLine){row->crumb.file, row->crumb.line});
    } else {
        Buf path = {0};
        group_print_path(&path, groups, row);
        json_text(out, ", ", options->grouping == GROUP_BY_SCOPE ? "scope" : "stack",
                  str_of(buf_finish(&path, arena)));
    }
    buf_char(out, '}');
}

static void json_live(Buf *out, Arena *arena, const Stats *s, int64_t limit)
{
    Map donated = donated_set(arena, s);
    buf_text(out, ",\n  \"live\": [");
    for (int64_t i = 0; i < min64(s->live.count, limit); i++) {
        const Value *v = s->live.at[i];
        Buf name = {0};
        describe_value(&name, v);
        json_number(out, i ? ",\n    {" : "\n    {", "bytes", (double)v->bytes);
        json_text(out, ", ", "name", str_of(buf_finish(&name, arena)));
        json_result(out, arena, v->instr, v->shape);
        json_line(out, instr_user_line(v->instr));
        buf_text(out, map_get(&donated, v) ? ", \"donated\": true}" : "}");
    }
    buf_text(out, "\n  ]");
}

static void json_opcodes(Buf *out, Opcodes opcodes, const Stats *s)
{
    buf_text(out, ",\n  \"opcodes\": {");
    FOR_EACH(op, opcodes)
        json_number(out, op == opcodes.at ? "" : ", ", op_name(*op), (double)s->opcodes[*op].count);
    buf_text(out, "},\n  \"collectives\": {");
    const char *separator = "";
    FOR_EACH(op, opcodes) {
        if (!is_listed_collective(*op))
            continue;
        buf_printf(out, "%s\"%s\": ", separator, op_name(*op));
        json_number(out, "{", "runs", s->opcodes[*op].runs);
        json_number(out, ", ", "bytes", s->opcodes[*op].bytes);
        buf_char(out, '}');
        separator = ", ";
    }
    buf_char(out, '}');
}

void stats_print_json(Buf *out, const Stats *stats, const StatOptions *options)
{
    Arena arena = {0};
    const Groups *groups = stats_group(&arena, stats, options);
    GroupVec top = groups_top(groups, options->ranking, options->limit);
    json_text(out, "{\n  ", "module", str_of(stats->module->name));
    json_number(out, ",\n  ", "instructions", (double)stats->instrs.count);
    json_cost(out, ",\n  ", stats->total);
    json_number(out, ",\n  ", "peak_memory", (double)stats->peak.bytes);
    json_number(out, ",\n  ", "donated_bytes", stats->donated_bytes);
    if (is_timed(options))
        json_time(out, ",\n  ", &groups->root.total);
    if (options->peak)
        json_live(out, &arena, stats, options->limit);
    buf_text(out, ",\n  \"unknown_loops\": [");
    FOR_EACH(loop, stats->costs.unknown_loops) {
        buf_text(out, loop == stats->costs.unknown_loops.at ? "" : ", ");
        escape_json(out, str_of((*loop)->name));
    }
    buf_char(out, ']');
    json_opcodes(out, opcodes_present(&arena, stats), stats);
    traffic_print_json(out, stats);
    if (module_awaits_partitioning(stats->module))
        buf_text(out, ",\n  \"unpartitioned\": true");
    buf_text(out, ",\n  \"top\": [");
    FOR_EACH(row, top) {
        buf_text(out, row == top.at ? "\n    " : ",\n    ");
        json_row(out, &arena, options, groups, *row);
    }
    buf_text(out, top.count ? "\n  ]\n}\n" : "]\n}\n");
    arena_free(&arena);
}
