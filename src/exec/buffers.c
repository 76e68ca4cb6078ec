/* Lays all instructions out on one timeline, with what control flow calls inside its caller's
 * time. Each buffer of the alias analysis then has a slot, which lasts from the first of its values
 * to the last, and slots that are not parameters, results or constants are packed. */
#include "exec/buffers.h"

#include "analysis/aliasing.h"
#include "analysis/donation.h"
#include "analysis/liveness.h"
#include "exec/workspace.h"

enum {
    SMALLEST_BORROWER = 4096, /* Bytes worth putting in a result's memory. */
    MOST_PAIRS = 1024,        /* Of results and operands, to try for sharing in one instruction. */
};

typedef struct Slot Slot;
struct Slot {
    Allocation allocation; /* First, so that a lender leads to its slot. */
    Location location;     /* In the workspace, the allocation has the last word. */
    const Value *first;    /* Of those that it holds; NULL while it has none. */
    const Value *donor;    /* Of a result: the parameter that may have the same memory. */
    Slot *merged;          /* The slot that it has become part of. */
};

typedef struct {
    int64_t enter, leave;
    Slot *scratch;
} Interval;

typedef struct {
    int64_t start, duration;
    Interval *intervals; /* By Instr.id. */
} Timeline;

struct BufferPlan {
    Arena *arena;
    const Dataflow *flow;
    const Aliasing *aliasing;
    Timeline *timelines; /* By Computation.id; without intervals if it has no buffers. */
    Slot *slots;         /* By Buffer.id. */
    Allocations allocations, lenders;
    OutputDonor *donors;
    int64_t output_count, constant_count, workspace_bytes;
};

static Timeline *timeline_of(const BufferPlan *plan, const Computation *c)
{
    return &plan->timelines[c->id];
}

static Interval *interval_of(const BufferPlan *plan, const Instr *in)
{
    return &timeline_of(plan, in->parent)->intervals[in->id];
}

static Slot *slot_of(const BufferPlan *plan, const Value *v)
{
    Slot *slot = &plan->slots[plan->aliasing->buffer_of[v->id]->id];
    while (slot->merged)
        slot = slot->merged;
    return slot;
}

/* Times count from the computation's own start, which its caller sets. */
static void measure_timeline(BufferPlan *plan, const Computation *c)
{
    Timeline *timeline = timeline_of(plan, c);
    int64_t time = 1;
    timeline->intervals = NEW_ARRAY(plan->arena, Interval, c->id_limit);
    FOR_EACH_INSTR(in, c) {
        timeline->intervals[in->id].enter = time;
        for (int i = 0, n = instr_is_control_flow(in) ? instr_callee_count(in) : 0; i < n; i++) {
            Timeline *callee = timeline_of(plan, instr_callee(in, i));
            callee->start = time + 1;
            time += callee->duration + 1;
        }
        timeline->intervals[in->id].leave = time++;
    }
    timeline->duration = time + 1;
}

static void place_timeline(BufferPlan *plan, const Computation *c)
{
    Timeline *timeline = timeline_of(plan, c);
    if (c != c->module->entry)
        timeline->start += timeline_of(plan, c->caller->parent)->start;
    FOR_EACH_INSTR(in, c) {
        timeline->intervals[in->id].enter += timeline->start;
        timeline->intervals[in->id].leave += timeline->start;
    }
}

/* Stays too large for any workspace if rounding up would overflow. */
static int64_t aligned(int64_t bytes)
{
    return (min64(bytes, INT64_MAX - BUFFER_ALIGNMENT) + BUFFER_ALIGNMENT - 1) & -BUFFER_ALIGNMENT;
}

static void add_value(BufferPlan *plan, const Value *v)
{
    const Timeline *timeline = timeline_of(plan, v->instr->parent);
    LiveRange range = value_live_range(v);
    int64_t begin = range.begin < 0 ? timeline->start : timeline->intervals[range.begin].enter;
    int64_t end = v->escapes      ? timeline->start + timeline->duration - 1
                  : range.end < 0 ? timeline->start
                                  : timeline->intervals[range.end].leave;
    Slot *slot = slot_of(plan, v);
    if (!slot->first) {
        slot->first = v;
        slot->location.kind = shape_is_token(v->shape) ? LOCATION_NONE : LOCATION_WORKSPACE;
        slot->allocation = (Allocation){begin, end, aligned(v->bytes), .kind = v->shape->type};
    }
    slot->first = begin < slot->allocation.begin ? v : slot->first;
    slot->allocation.begin = min64(slot->allocation.begin, begin);
    slot->allocation.end = max64(slot->allocation.end, end);
    if (v->instr->op == OP_CONSTANT && v->bytes) {
        const Literal *literal = attr(v->instr, ATTR_VALUE).literal;
        FOR_EACH(i, v->index)
            literal = &literal->elements[*i];
        slot->location = (Location){LOCATION_CONSTANT, plan->constant_count++, literal};
    }
}

/* Numbers the arrays of `in` from `*number` on. Returns false if one has a place already. */
static bool pin(BufferPlan *plan, const Instr *in, LocationKind kind, int64_t *number)
{
    ValueVec leaves = value_leaves(plan->arena, dataflow_value(plan->flow, in));
    FOR_EACH(v, leaves) {
        Location *location = &slot_of(plan, *v)->location;
        if ((*v)->bytes && location->kind != LOCATION_WORKSPACE)
            return false;
        if ((*v)->bytes)
            *location = (Location){kind, *number, NULL};
        *number += !shape_is_token((*v)->shape);
    }
    return true;
}

static bool pin_interface(BufferPlan *plan, const Computation *c)
{
    int64_t parameters = 0;
    FOR_EACH(parameter, c->parameters)
        if (!pin(plan, *parameter, LOCATION_PARAMETER, &parameters))
            return false;
    return pin(plan, c->root, LOCATION_RESULT, &plan->output_count);
}

static void note_donors(BufferPlan *plan)
{
    Donations donations = module_donations(plan->arena, plan->flow);
    FOR_EACH(d, donations)
        if (d->result && d->result->bytes && d->result->bytes == d->parameter->bytes)
            slot_of(plan, d->result)->donor = d->parameter;
}

/* When the memory of a result's slot is free of its donor. */
static int64_t donor_end(const BufferPlan *plan, const Slot *slot)
{
    return slot->donor ? slot_of(plan, slot->donor)->allocation.end : -1;
}

/* Whether the result's slot can have the very memory of its donor. A copy of the donor then does
 * nothing, and so an update of a donated array touches only what it changes. */
static bool follows_donor(const BufferPlan *plan, const Slot *slot)
{
    const Instr *writer = slot->first->instr;
    if (!slot->donor || donor_end(plan, slot) != slot->allocation.begin)
        return slot->donor && donor_end(plan, slot) < slot->allocation.begin;
    return (writer->op == OP_COPY &&
            dataflow_value(plan->flow, writer->operands[0]) == slot->donor) ||
           value_may_overwrite(plan->flow, slot->first, slot->donor);
}

static void list_donors(BufferPlan *plan)
{
    plan->donors = NEW_ARRAY(plan->arena, OutputDonor, plan->output_count);
    for (int64_t i = 0; i < plan->output_count; i++)
        plan->donors[i].input = -1;
    for (const Slot *slot = plan->slots; slot < plan->slots + plan->aliasing->buffers.count; slot++)
        if (slot->donor && !slot->merged)
            plan->donors[slot->location.at] =
                (OutputDonor){slot_of(plan, slot->donor)->location.at, slot->donor->bytes,
                              follows_donor(plan, slot)};
}

/* Writes a new value over an operand that dies there: that saves memory, and it is in cache. */
static void reuse_operand(BufferPlan *plan, const Value *v)
{
    const Instr *in = v->instr;
    int64_t now = interval_of(plan, in)->enter;
    Slot *slot = slot_of(plan, v);
    if (in->shape->leaf_count * in->operand_count > MOST_PAIRS)
        return;
    for (int i = 0; i < in->operand_count && slot->allocation.begin == now; i++) {
        const Value *old = dataflow_value(plan->flow, in->operands[i]);
        Slot *dying = old->bytes ? slot_of(plan, old) : NULL;
        if (dying && dying->location.kind == LOCATION_WORKSPACE && dying->allocation.end == now &&
            dying->allocation.begin > donor_end(plan, slot) &&
            value_may_overwrite(plan->flow, v, old)) {
            dying->location = slot->location;
            dying->donor = slot->donor;
            dying->allocation.kind = slot->allocation.kind;
            dying->allocation.end =
                max64(slot->allocation.end, now + 1); /* So that it is taken once. */
            slot->merged = dying;
            return;
        }
    }
}

static void add_scratch(BufferPlan *plan, const Instr *in, int64_t bytes)
{
    Interval *interval = interval_of(plan, in);
    if (bytes <= 0)
        return;
    interval->scratch = NEW(plan->arena, Slot);
    interval->scratch->location.kind = LOCATION_WORKSPACE;
    interval->scratch->allocation =
        (Allocation){interval->enter, interval->leave, aligned(bytes), .kind = TYPE_OPAQUE};
    VEC_PUSH(plan->arena, &plan->allocations, &interval->scratch->allocation);
}

typedef VEC(const Computation *) ComputationVec;

/* Returns the computations that have buffers, callees first. */
static ComputationVec lay_out_time(BufferPlan *plan, const Module *m)
{
    ComputationVec planned = {0};
    FOR_EACH_COMPUTATION(c, m) {
        if (call_node(plan->flow->calls, c)->has_buffers) {
            measure_timeline(plan, c);
            VEC_PUSH(plan->arena, &planned, c);
        }
    }
    for (int64_t i = planned.count - 1; i >= 0; i--)
        place_timeline(plan, planned.at[i]);
    return planned;
}

static bool make_slots(BufferPlan *plan, ComputationVec planned, Diags *diags)
{
    FOR_EACH(c, planned)
        FOR_EACH(v, plan->flow->locals[(*c)->id])
            if (!shape_is_tuple((*v)->shape))
                add_value(plan, *v);
    const Computation *entry = plan->flow->module->entry;
    if (!pin_interface(plan, entry))
        return diag_error(diags, computation_place(entry),
                          "a result of '%s' has no buffer of its own: run copy-insertion first",
                          entry->name);
    note_donors(plan);
    FOR_EACH(c, planned)
        FOR_EACH(v, plan->flow->locals[(*c)->id])
            if ((*v)->bytes)
                reuse_operand(plan, *v);
    list_donors(plan);
    return true;
}

/* Until a result is computed, its memory can hold other arrays of its type, unless its donor may be
 * there. */
static void enlist(BufferPlan *plan, Slot *slot, int64_t bytes)
{
    if (slot->merged || !slot->allocation.bytes)
        return;
    if (slot->location.kind == LOCATION_WORKSPACE) {
        VEC_PUSH(plan->arena, &plan->allocations, &slot->allocation);
        slot->allocation.kind = bytes < SMALLEST_BORROWER ? TYPE_OPAQUE : slot->allocation.kind;
    } else if (slot->location.kind == LOCATION_RESULT && bytes >= SMALLEST_BORROWER &&
               !follows_donor(plan, slot)) {
        VEC_PUSH(plan->arena, &plan->lenders, &slot->allocation);
        slot->allocation.bytes = bytes;
    }
}

static bool pack_slots(BufferPlan *plan, Diags *diags)
{
    FOR_EACH(buffer, plan->aliasing->buffers)
        enlist(plan, &plan->slots[(*buffer)->id], (*buffer)->bytes);
    const Computation *entry = plan->flow->module->entry;
    plan->workspace_bytes = workspace_pack(
        plan->arena, workspace_borrow(plan->arena, plan->allocations, plan->lenders));
    return plan->workspace_bytes >= 0 ||
           diag_error(diags, computation_place(entry),
                      "'%s' needs more memory than 64 bits can address", entry->name);
}

const BufferPlan *buffers_assign(Arena *arena, const Module *m, ScratchSize *scratch, Diags *diags)
{
    BufferPlan *plan = NEW(arena, BufferPlan);
    plan->arena = arena;
    plan->flow = dataflow_analyze(arena, m);
    plan->aliasing = aliasing_analyze(arena, plan->flow);
    plan->timelines = NEW_ARRAY(arena, Timeline, m->id_limit);
    plan->slots = NEW_ARRAY(arena, Slot, plan->aliasing->buffers.count);
    assert(!call_graph_find_shared(plan->flow->calls, m));
    ComputationVec planned = lay_out_time(plan, m);
    for (int64_t i = 0; scratch && i < planned.count; i++)
        FOR_EACH_INSTR(in, planned.at[i])
            add_scratch(plan, in, scratch(arena, in));
    return make_slots(plan, planned, diags) && pack_slots(plan, diags) ? plan : NULL;
}

static Location slot_location(const Slot *slot)
{
    if (slot->allocation.lender)
        return ((const Slot *)slot->allocation.lender)->location;
    Location location = slot->location;
    if (location.kind == LOCATION_WORKSPACE)
        location.at = slot->allocation.offset;
    return location;
}

Location buffers_location(const BufferPlan *plan, const Instr *in)
{
    assert(!shape_is_tuple(in->shape));
    return slot_location(slot_of(plan, dataflow_value(plan->flow, in)));
}

Locations buffers_leaves(Arena *arena, const BufferPlan *plan, const Instr *in)
{
    ValueVec leaves = value_leaves(arena, dataflow_value(plan->flow, in));
    Location *locations = NEW_ARRAY(arena, Location, leaves.count);
    for (int64_t i = 0; i < leaves.count; i++)
        locations[i] = slot_location(slot_of(plan, leaves.at[i]));
    return (Locations){locations, leaves.count};
}

Location buffers_scratch(const BufferPlan *plan, const Instr *in)
{
    const Slot *slot = interval_of(plan, in)->scratch;
    return slot ? slot_location(slot) : (Location){0};
}

OutputDonors buffers_donors(const BufferPlan *plan)
{
    return (OutputDonors){plan->donors, plan->output_count};
}

int64_t buffers_workspace_bytes(const BufferPlan *plan)
{
    return plan->workspace_bytes;
}

int64_t buffers_constant_count(const BufferPlan *plan)
{
    return plan->constant_count;
}

static void print_slot(Buf *out, const Slot *slot, int64_t bytes)
{
    static const char *const kinds[] = {[LOCATION_PARAMETER] = "parameter",
                                        [LOCATION_RESULT] = "result",
                                        [LOCATION_CONSTANT] = "constant",
                                        [LOCATION_WORKSPACE] = "workspace +"};
    Location location = slot_location(slot);
    buf_printf(out, ": %s %lld, %lld bytes\n", kinds[location.kind], (long long)location.at,
               (long long)bytes);
}

static void print_timeline(Buf *out, const BufferPlan *plan, const Computation *c)
{
    const Timeline *timeline = timeline_of(plan, c);
    ValueVec values = plan->flow->locals[c->id];
    int64_t next = 0;
    if (c == c->module->entry)
        buf_printf(out, "%%%s, with a workspace of %lld bytes\n", c->name,
                   (long long)plan->workspace_bytes);
    else
        buf_printf(out, "%%%s, called by %%%s\n", c->name, c->caller->name);
    FOR_EACH_INSTR(in, c) {
        for (; next < values.count && values.at[next]->instr == in; next++) {
            const Value *v = values.at[next];
            if (!v->bytes)
                continue;
            buf_text(out, "  ");
            value_print(out, v);
            print_slot(out, slot_of(plan, v), v->bytes);
        }
        const Slot *scratch = timeline->intervals[in->id].scratch;
        if (scratch) {
            buf_printf(out, "  scratch of %%%s", in->name);
            print_slot(out, scratch, scratch->allocation.bytes);
        }
    }
}

void buffers_print(Buf *out, const BufferPlan *plan)
{
    for (const Computation *c = plan->flow->module->last; c; c = c->previous)
        if (timeline_of(plan, c)->intervals)
            print_timeline(out, plan, c);
    for (long long i = 0; i < plan->output_count; i++)
        if (plan->donors[i].in_place)
            buf_printf(out, "result %lld may be in parameter %lld\n", i,
                       (long long)plan->donors[i].input);
}
