#include "inspect/profile.h"

#include "base/escape.h"

static void print_table(Buf *out, const Groups *groups, GroupVec rows)
{
    double total = expense_measure(&groups->root.total, MEASURE_TIME);
    buf_printf(out, "%10s %6s %8s  %s\n", "ms", "share", "calls",
               groups->grouping == GROUP_BY_LINE ? "line" : "scope");
    FOR_EACH(row, rows) {
        double seconds = expense_measure(&(*row)->total, MEASURE_TIME);
        buf_printf(out, "%10.3f %5.1f%% %8.0f  ", seconds * 1e3, 100 * seconds / total,
                   (*row)->total.runs);
        Buf label = {0};
        group_print_label(&label, groups, *row);
        escape_line(out, str_of(buf_finish(&label, groups->arena)));
        buf_char(out, '\n');
    }
    buf_printf(out, "%10.3f in all\n", total * 1e3);
}

void profile_print(Buf *out, InstrTimes times, Grouping grouping)
{
    if (grouping == GROUP_BY_INSTRUCTION) {
        instr_times_print(out, times);
        return;
    }
    Arena arena = {0};
    Groups *groups = groups_new(&arena, grouping, false);
    FOR_EACH(time, times)
        groups_add(groups, time->chief,
                   instr_trail(&arena, time->chief, grouping_trail_kind(grouping)),
                   (Expense){.runs = (double)time->calls, .seconds = {time->seconds}});
    GroupVec rows = groups_top(groups, MEASURE_TIME, INT64_MAX);
    if (grouping == GROUP_BY_STACK)
        groups_print_folded(out, groups, rows, MEASURE_TIME);
    else
        print_table(out, groups, rows);
    arena_free(&arena);
}
