/* Lays all instructions out on one timeline, with what control flow calls inside its caller's
 * time. Each buffer of the alias analysis then has a slot, which lasts from the first of its values
 * to the last, and slots that are not parameters, results or constants are packed. */
#include "exec/buffers.h"

#include "analysis/aliasing.h"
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
    bool is_used;
    Slot *merged; /* The slot that it has become part of. */
};

typedef struct {
    int64_t enter, leave;
    Slot *scratch;
} Interval;

typedef struct {
    int64_t start, duration;
    Interval *steps; /* By Instr.id. */
} Timeline;

struct BufferPlan {
    Arena *arena;
    const Dataflow *flow;
    const Aliasing *aliasing;
    Timeline *frames; /* By Computation.id; without steps if it has no buffers. */
    Slot *slots;      /* By Buffer.id. */
    Allocations allocations, lenders;
    int64_t constant_count, workspace_bytes;
};

static Timeline *frame_of(const BufferPlan *plan, const Computation *c)
{
    return &plan->frames[c->id];
}

static Interval *step_of(const BufferPlan *plan, const Instr *in)
{
    return &frame_of(plan, in->parent)->steps[in->id];
}

static Slot *slot_of(const BufferPlan *plan, const Value *v)
{
    Slot *slot = &plan->slots[plan->aliasing->buffer_of[v->id]->id];
    while (slot->merged)
        slot = slot->merged;
    return slot;
}

/* Times count from the computation's own start, which its caller sets. */
static void measure_frame(BufferPlan *plan, const Computation *c)
{
    Timeline *frame = frame_of(plan, c);
    int64_t time = 1;
    frame->steps = NEW_ARRAY(plan->arena, Interval, c->id_limit);
    FOR_EACH_INSTR(in, c) {
        frame->steps[in->id].enter = time;
        for (int i = 0, n = instr_is_control_flow(in) ? instr_callee_count(in) : 0; i < n; i++) {
            Timeline *callee = frame_of(plan, instr_callee(in, i));
            callee->start = time + 1;
            time += callee->duration + 1;
        }
        frame->steps[in->id].leave = time++;
    }
    frame->duration = time + 1;
}

static void place_frame(BufferPlan *plan, const Computation *c)
{
    Timeline *frame = frame_of(plan, c);
    if (c != c->module->entry)
        frame->start += frame_of(plan, c->caller->parent)->start;
    FOR_EACH_INSTR(in, c) {
        frame->steps[in->id].enter += frame->start;
        frame->steps[in->id].leave += frame->start;
    }
}

/* Stays too large for any workspace if rounding up would overflow. */
static int64_t aligned(int64_t bytes)
{
    return (min64(bytes, INT64_MAX - BUFFER_ALIGNMENT) + BUFFER_ALIGNMENT - 1) & -BUFFER_ALIGNMENT;
}

static void add_value(BufferPlan *plan, const Value *v)
{
    const Timeline *frame = frame_of(plan, v->instr->parent);
    LiveRange range = value_live_range(v);
    int64_t begin = range.begin < 0 ? frame->start : frame->steps[range.begin].enter;
    int64_t end = v->escapes      ? frame->start + frame->duration - 1
                  : range.end < 0 ? frame->start
                                  : frame->steps[range.end].leave;
    Slot *slot = slot_of(plan, v);
    if (!slot->is_used) {
        slot->is_used = true;
        slot->location.kind = shape_is_token(v->shape) ? LOCATION_NONE : LOCATION_WORKSPACE;
        slot->allocation = (Allocation){begin, end, aligned(v->bytes), .kind = v->shape->type};
    }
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
    int64_t parameters = 0, results = 0;
    FOR_EACH(parameter, c->parameters)
        if (!pin(plan, *parameter, LOCATION_PARAMETER, &parameters))
            return false;
    return pin(plan, c->root, LOCATION_RESULT, &results);
}

/* Writes a new value over an operand that dies there: that saves memory, and it is in cache. */
static void reuse_operand(BufferPlan *plan, const Value *v)
{
    const Instr *in = v->instr;
    int64_t now = step_of(plan, in)->enter;
    Slot *slot = slot_of(plan, v);
    if (in->shape->leaf_count * in->operand_count > MOST_PAIRS)
        return;
    for (int i = 0; i < in->operand_count && slot->allocation.begin == now; i++) {
        const Value *old = dataflow_value(plan->flow, in->operands[i]);
        Slot *dying = old->bytes ? slot_of(plan, old) : NULL;
        if (dying && dying->location.kind == LOCATION_WORKSPACE && dying->allocation.end == now &&
            value_may_overwrite(plan->flow, v, old)) {
            dying->location = slot->location;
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
    Interval *step = step_of(plan, in);
    if (bytes <= 0)
        return;
    step->scratch = NEW(plan->arena, Slot);
    step->scratch->location.kind = LOCATION_WORKSPACE;
    step->scratch->allocation =
        (Allocation){step->enter, step->leave, aligned(bytes), .kind = TYPE_OPAQUE};
    VEC_PUSH(plan->arena, &plan->allocations, &step->scratch->allocation);
}

typedef VEC(const Computation *) ComputationVec;

/* Returns the computations that have buffers, callees first. */
static ComputationVec lay_out_time(BufferPlan *plan, const Module *m)
{
    ComputationVec planned = {0};
    FOR_EACH_COMPUTATION(c, m) {
        if (call_node(plan->flow->calls, c)->has_buffers) {
            measure_frame(plan, c);
            VEC_PUSH(plan->arena, &planned, c);
        }
    }
    for (int64_t i = planned.count - 1; i >= 0; i--)
        place_frame(plan, planned.at[i]);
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
    FOR_EACH(c, planned)
        FOR_EACH(v, plan->flow->locals[(*c)->id])
            if ((*v)->bytes)
                reuse_operand(plan, *v);
    return true;
}

/* Until a result is computed, its memory can hold other arrays of its type. */
static void enlist(BufferPlan *plan, Slot *slot, int64_t bytes)
{
    if (slot->merged || !slot->allocation.bytes)
        return;
    if (slot->location.kind == LOCATION_WORKSPACE) {
        VEC_PUSH(plan->arena, &plan->allocations, &slot->allocation);
        slot->allocation.kind = bytes < SMALLEST_BORROWER ? TYPE_OPAQUE : slot->allocation.kind;
    } else if (slot->location.kind == LOCATION_RESULT && bytes >= SMALLEST_BORROWER) {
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

const BufferPlan *buffers_assign(Arena *arena, const Module *m, ScratchSize *scratch, void *context,
                                 Diags *diags)
{
    BufferPlan *plan = NEW(arena, BufferPlan);
    plan->arena = arena;
    plan->flow = dataflow_analyze(arena, m);
    plan->aliasing = aliasing_analyze(arena, plan->flow);
    plan->frames = NEW_ARRAY(arena, Timeline, m->id_limit);
    plan->slots = NEW_ARRAY(arena, Slot, plan->aliasing->buffers.count);
    assert(!call_graph_find_shared(plan->flow->calls, m));
    ComputationVec planned = lay_out_time(plan, m);
    for (int64_t i = 0; scratch && i < planned.count; i++)
        FOR_EACH_INSTR(in, planned.at[i])
            add_scratch(plan, in, scratch(in, context));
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
    const Slot *slot = step_of(plan, in)->scratch;
    return slot ? slot_location(slot) : (Location){0};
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

static void print_frame(Buf *out, const BufferPlan *plan, const Computation *c)
{
    const Timeline *frame = frame_of(plan, c);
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
        const Slot *scratch = frame->steps[in->id].scratch;
        if (scratch) {
            buf_printf(out, "  scratch of %%%s", in->name);
            print_slot(out, scratch, scratch->allocation.bytes);
        }
    }
}

void buffers_print(Buf *out, const BufferPlan *plan)
{
    for (const Computation *c = plan->flow->module->last; c; c = c->previous)
        if (frame_of(plan, c)->steps)
            print_frame(out, plan, c);
}
