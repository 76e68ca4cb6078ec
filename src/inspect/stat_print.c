/* Statistics as a table and as JSON. */
#include "base/escape.h"
#include "inspect/describe.h"
#include "inspect/stat.h"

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

static void print_totals(Buf *out, Arena *arena, const Stats *s)
{
    buf_printf(out, "instructions      %lld\n", (long long)s->instructions);
    buf_printf(out, "flops             %s\n", describe_count(arena, s->total.flops));
    buf_printf(out, "transcendentals   %s\n", describe_count(arena, s->total.transcendentals));
    buf_printf(out, "bytes             %s\n", describe_bytes(arena, s->total.bytes));
    buf_printf(out, "peak-memory       %s", describe_bytes(arena, (double)s->peak.bytes));
    if (s->peak.at)
        buf_printf(out, ", at %s", s->peak.at->name);
    buf_printf(out, "\ncollective-bytes  %s\n", describe_bytes(arena, s->total.collective_bytes));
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

static void print_row(Buf *out, Arena *arena, const StatRows *top, const StatRow *row)
{
    Cost cost = row->cost;
    buf_printf(out, "%9s  %9s  %9s  %6s  ", describe_count(arena, cost.flops),
               describe_count(arena, cost.transcendentals),
               describe_bytes(arena, top->ranking == RANK_BY_COLLECTIVE_BYTES
                                         ? cost.collective_bytes
                                         : cost.bytes),
               describe_count(arena, row->runs));
    Buf what = {0};
    const Instr *in = row->instr;
    if (top->grouping == GROUP_BY_LINE) {
        describe_user_line(&what, in, true);
    } else {
        buf_printf(&what, "%s = %s %s", in->name, shape_text(arena, in->shape), op_name(in->op));
        describe_origin(&what, in);
    }
    escape_line(out, what.count ? buf_view(&what) : STR("(no source line)"));
    buf_free(&what);
    buf_char(out, '\n');
}

void stats_print_table(Buf *out, const Stats *stats, const StatRows *top)
{
    Arena arena = {0};
    print_totals(out, &arena, stats);
    print_opcodes(out, &arena, stats);
    if (top->rows.count)
        buf_printf(out, "\n    flops    transc.      bytes    runs  %s\n",
                   top->grouping == GROUP_BY_LINE ? "line" : "instruction");
    FOR_EACH(row, top->rows)
        print_row(out, &arena, top, row);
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

static void json_row(Buf *out, Arena *arena, Grouping grouping, const StatRow *row)
{
    UserLine where = instr_user_line(row->instr);
    json_number(out, "{", "runs", row->runs);
    json_cost(out, ", ", row->cost);
    if (grouping == GROUP_BY_INSTRUCTION) {
        json_text(out, ", ", "name", str_of(row->instr->name));
        json_text(out, ", ", "opcode", op_table[row->instr->op].name);
        Buf shape = {0};
        shape_print(&shape, row->instr->shape, false);
        json_text(out, ", ", "shape", str_of(buf_finish(&shape, arena)));
    }
    if (where.line && where.file.count) {
        json_text(out, ", ", "file", where.file);
        json_number(out, ", ", "line", (double)where.line);
    }
    buf_char(out, '}');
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

void stats_print_json(Buf *out, const Stats *stats, const StatRows *top)
{
    Arena arena = {0};
    json_text(out, "{\n  ", "module", str_of(stats->module->name));
    json_number(out, ",\n  ", "instructions", (double)stats->instructions);
    json_cost(out, ",\n  ", stats->total);
    json_number(out, ",\n  ", "peak_memory", (double)stats->peak.bytes);
    buf_text(out, ",\n  \"unknown_loops\": [");
    FOR_EACH(loop, stats->costs.unknown_loops) {
        buf_text(out, loop == stats->costs.unknown_loops.at ? "" : ", ");
        escape_json(out, str_of((*loop)->name));
    }
    buf_char(out, ']');
    json_opcodes(out, opcodes_present(&arena, stats), stats);
    buf_text(out, ",\n  \"top\": [");
    FOR_EACH(row, top->rows) {
        buf_text(out, row == top->rows.at ? "\n    " : ",\n    ");
        json_row(out, &arena, top->grouping, row);
    }
    buf_text(out, top->rows.count ? "\n  ]\n}\n" : "]\n}\n");
    arena_free(&arena);
}
