#include "analysis/liveness.h"

#include "analysis/aliasing.h"
#include "analysis/donation.h"

#include <limits.h>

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

/* The value that `old` becomes when its last reader updates it in place; or NULL. */
static const Value *next_in_place(Arena *arena, const Dataflow *flow, Map *heirs, const Value *old)
{
    if (old->escapes || !old->readers.count)
        return NULL;
    const Instr *last = VEC_LAST(&old->readers);
    if (!map_get(heirs, last)) {
        map_put(heirs, last, heirs);
        ValueVec results = value_leaves(arena, dataflow_value(flow, last));
        FOR_EACH(v, results)
            if ((*v)->instr == last && value_updated(flow, *v))
                map_put(heirs, value_updated(flow, *v), *v);
    }
    const Value *heir = map_get(heirs, old);
    return heir && heir->instr == last ? heir : NULL;
}

/* By Value.id, the instruction from which on it lies in a donated parameter, or else INT_MAX. Such
 * a parameter holds its updates in place, and after the last use of those, its result. A result
 * that is made sooner needs other storage until then. A call is trusted to write over its argument.
 */
static const int *find_lodgings(Arena *arena, const Dataflow *flow)
{
    int *from = NEW_ARRAY(arena, int, flow->values.count);
    for (int id = 0; id < flow->values.count; id++)
        from[id] = INT_MAX;
    Map heirs = {.arena = arena};
    Donations donations = module_donations(arena, flow);
    FOR_EACH(donation, donations) {
        const Value *tenant = donation->parameter, *result = donation->result;
        for (const Value *v; (v = next_in_place(arena, flow, &heirs, tenant)); tenant = v)
            from[v->id] = 0;
        if (!result || result->instr->op == OP_PARAMETER || tenant->escapes)
            continue;
        int end = value_live_range(tenant).end;
        bool overwrites = result->instr->id == end && (instr_is_control_flow(result->instr) ||
                                                       value_may_overwrite(flow, result, tenant));
        from[result->id] = (int)min64(from[result->id], end + !overwrites);
    }
    return from;
}

/* When the computation itself pays for the value's storage; begin > end if never. */
static LiveRange paid_range(const Dataflow *flow, const int *lodgings, const Value *v)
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
    range.end = (int)min64(range.end, lodgings[v->id] - 1);
    return range;
}

/* Of the computations that control flow runs, the one that needs most; or NULL. */
static const Computation *largest_callee(const Instr *in, const Peak *peaks)
{
    const Computation *largest = NULL;
    for (int i = instr_is_control_flow(in) ? instr_callee_count(in) : 0; i-- > 0;)
        if (!largest || peaks[instr_callee(in, i)->id].bytes > peaks[largest->id].bytes)
            largest = instr_callee(in, i);
    return largest;
}

static Peak find_peak(Arena *arena, const Dataflow *flow, const int *lodgings, const Computation *c,
                      const Peak *peaks)
{
    Total live = 0, most = -1;
    Total *change = NEW_ARRAY(arena, Total, c->instr_count + 2);
    FOR_EACH(v, flow->locals[c->id]) {
        LiveRange range = paid_range(flow, lodgings, *v);
        if (range.begin <= range.end) {
            change[range.begin] += (*v)->bytes;
            change[range.end + 1] -= (*v)->bytes;
        }
    }
    const Instr *at = NULL;
    FOR_EACH_INSTR(in, c) {
        const Computation *callee = largest_callee(in, peaks);
        int64_t inside = callee ? peaks[callee->id].bytes : 0;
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
    const int *lodgings = find_lodgings(arena, flow);
    FOR_EACH_COMPUTATION(c, flow->module)
        if (!computation_is_fused(c))
            peaks[c->id] = find_peak(arena, flow, lodgings, c, peaks);
    return peaks;
}

ValueVec liveness_at_peak(Arena *arena, const Dataflow *flow, const Peak *peaks)
{
    ValueVec live = {0};
    const int *lodgings = find_lodgings(arena, flow);
    for (const Computation *c = flow->module->entry; c && peaks[c->id].at;) {
        const Instr *at = peaks[c->id].at;
        FOR_EACH(v, flow->locals[c->id]) {
            LiveRange range = paid_range(flow, lodgings, *v);
            if ((*v)->bytes && range.begin <= at->id && at->id <= range.end)
                VEC_PUSH(arena, &live, *v);
        }
        c = largest_callee(at, peaks);
    }
    return live;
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
