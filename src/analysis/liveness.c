#include "analysis/liveness.h"

#include "analysis/aliasing.h"

/* For sums of sizes that each fit in 64 bits; aligned as the arena aligns. */
typedef __int128 Total __attribute__((aligned(8)));

LiveRange value_live_range(const Value *v)
{
    int begin = v->instr->op == OP_PARAMETER ? -1 : v->instr->id;
    if (v->escapes)
        return (LiveRange){begin, v->instr->parent->instr_count};
    return (LiveRange){begin, v->readers.count ? VEC_LAST(&v->readers)->id : begin};
}

bool values_interfere(const Value *a, const Value *b)
{
    LiveRange x = value_live_range(a), y = value_live_range(b);
    return a != b && a->bytes && b->bytes && x.begin <= y.end && y.begin <= x.end;
}

/* When the computation itself pays for the value's storage; begin > end if never. */
static LiveRange paid_range(const Dataflow *flow, const Value *v)
{
    const Computation *c = v->instr->parent;
    bool is_entry = c == flow->module->entry, is_parameter = v->instr->op == OP_PARAMETER;
    LiveRange range = value_live_range(v);
    if (v->instr->op == OP_CONSTANT || (!is_entry && (is_parameter || v->escapes)))
        return (LiveRange){1, 0};
    if (is_parameter)
        return (LiveRange){0, c->instr_count};
    const Value *old = value_updated(flow, v);
    range.begin += old && value_is_writable(old) && value_live_range(old).end == range.begin;
    return range;
}

static Peak find_peak(Arena *arena, const Dataflow *flow, const Computation *c, const Peak *peaks)
{
    Total live = 0, most = -1;
    Total *change = NEW_ARRAY(arena, Total, c->instr_count + 2);
    FOR_EACH(v, flow->locals[c->id]) {
        LiveRange range = paid_range(flow, *v);
        if (range.begin <= range.end) {
            change[range.begin] += (*v)->bytes;
            change[range.end + 1] -= (*v)->bytes;
        }
    }
    const Instr *at = NULL;
    FOR_EACH_INSTR(in, c) {
        int64_t inside = 0;
        for (int i = instr_is_control_flow(in) ? instr_callee_count(in) : 0; i-- > 0;)
            inside = max64(inside, peaks[instr_callee(in, i)->id].bytes);
        live += change[in->id];
        if (live + inside > most) {
            most = live + inside;
            at = in;
        }
    }
    return (Peak){most > INT64_MAX ? INT64_MAX : (int64_t)most, at};
}

const Peak *liveness_peaks(Arena *arena, const Dataflow *flow)
{
    Peak *peaks = NEW_ARRAY(arena, Peak, flow->module->id_limit);
    FOR_EACH_COMPUTATION(c, flow->module)
        if (!computation_is_fused(c))
            peaks[c->id] = find_peak(arena, flow, c, peaks);
    return peaks;
}

static void print_range(Buf *out, const Value *v)
{
    buf_text(out, "  ");
    value_print(out, v);
    buf_printf(out, ": %lld bytes, ", (long long)v->bytes);
    if (v->instr->op == OP_PARAMETER)
        buf_text(out, "from the start, ");
    if (v->escapes)
        buf_text(out, "to the end\n");
    else if (v->readers.count)
        buf_printf(out, "until %%%s\n", VEC_LAST(&v->readers)->name);
    else
        buf_text(out, "never read\n");
}

void liveness_print(Buf *out, const Module *m)
{
    Arena arena = {0};
    const Dataflow *flow = dataflow_analyze(&arena, m);
    const Peak *peaks = liveness_peaks(&arena, flow);
    FOR_EACH_COMPUTATION(c, m) {
        if (computation_is_fused(c))
            continue;
        buf_printf(out, "%%%s: at most %lld bytes, at %%%s\n", c->name,
                   (long long)peaks[c->id].bytes, peaks[c->id].at->name);
        FOR_EACH(v, flow->locals[c->id])
            if (shape_is_array((*v)->shape))
                print_range(out, *v);
    }
    arena_free(&arena);
}
