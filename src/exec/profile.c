#include "exec/profile.h"

#include "analysis/access.h"
#include "base/escape.h"
#include "exec/executable.h"
#include "exec/product.h"

#include <inttypes.h>
#include <stdlib.h>

static int slower_first(const void *a, const void *b)
{
    double x = ((const InstrTime *)a)->seconds, y = ((const InstrTime *)b)->seconds;
    return (x < y) - (x > y);
}

/* What a fusion is best known by: its dot or convolution, else its first result. */
static const Instr *chief_of(const Instr *in)
{
    if (in->op != OP_FUSION)
        return in;
    int64_t leaf = 0;
    return product_within(in) ? product_within(in)
                              : leaf_source(attr_computation(in, ATTR_CALLS)->root, &leaf);
}

static void print_step(Buf *out, Arena *arena, const InstrTime *step, double total,
                       LineStarts lines)
{
    const Instr *chief = step->chief;
    int fused = step->in == chief ? 0 : chief->parent->instr_count - step->in->operand_count - 1;
    const char *what = arena_printf(arena, fused ? "%s %s +%d" : "%s %s",
                                    shape_text(arena, chief->shape), op_name(chief->op), fused);
    buf_printf(out, "%10.3f %5.1f%% %8" PRId64 "  %-44s ", step->seconds * 1e3,
               100 * step->seconds / total, step->calls, what);
    Buf where = {0};
    buf_text(&where, chief->name);
    if (lines.count && chief->span.end)
        buf_printf(&where, " at %s:%" PRId64, chief->parent->module->source->path,
                   line_at(lines, chief->span.begin));
    UserLine user = instr_user_line(chief);
    if (user.line)
        buf_printf(&where, " from %.*s:%" PRId64, STR_ARGS(user.file), user.line);
    escape_line(out, buf_view(&where));
    buf_char(out, '\n');
    buf_free(&where);
}

void instr_times_print(Buf *out, InstrTimes times)
{
    InstrTime *steps = times.at;
    int64_t count = times.count;
    if (count)
        qsort(steps, count, sizeof *steps, slower_first);
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        total += steps[i].seconds;
    buf_printf(out, "%10s %6s %8s  %-44s %s\n", "ms", "share", "calls", "kernel", "instruction");
    Arena arena = {0};
    const Source *source = count ? steps->in->parent->module->source : NULL;
    LineStarts lines =
        source && source->text ? source_line_starts(&arena, source) : (LineStarts){0};
    for (int64_t i = 0; i < count; i++)
        if (steps[i].calls)
            print_step(out, &arena, &steps[i], total, lines);
    arena_free(&arena);
    buf_printf(out, "%10.3f in all\n", total * 1e3);
}

InstrTimes executable_times(Arena *arena, const Executable *exe)
{
    InstrTimes times = {0};
    FOR_EACH(sequence, exe->sequences)
        FOR_EACH(s, **sequence) {
            const StepTime *time = &exe->times[s->number];
            if (!times.count || VEC_LAST(&times).in != s->in)
                VEC_PUSH(arena, &times, {s->in, chief_of(s->in), .calls = time->calls});
            VEC_LAST(&times).seconds += (double)time->nanoseconds / 1e9;
        }
    return times;
}
