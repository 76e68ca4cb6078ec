/* Follows a group's loops through its members, to count how often each element would be computed.
 */
#include "analysis/in_place.h"
#include "ir/constant.h"
#include "passes/fusion/group.h"

typedef struct {
    Accessor accessor;
    Fuser *fuser;
    Group *group;
    Need need;  /* Of the reader, inside any loops of its own. */
    bool moved; /* As the reader's demand has it. */
} Tracer;

static bool same_demand(const void *item, const void *key)
{
    const Demand *a = item, *b = key;
    return a->group == b->group && a->of == b->of;
}

static uint64_t demand_hash(const Group *g, const Instr *of)
{
    return hash_word(hash_word(0, g->anchor->id), of->id);
}

Demand *demand_find(const Fuser *f, const Group *g, const Instr *of)
{
    return map_find(&f->demands, demand_hash(g, of), same_demand,
                    &(Demand){.group = (Group *)g, .of = of});
}

Demand *demand_of(Fuser *f, Group *g, const Instr *of)
{
    Demand wanted = {.group = g, .of = of};
    void **slot = map_slot(&f->demands, demand_hash(g, of), same_demand, &wanted);
    if (!*slot) {
        *slot = COPY_ARRAY(f->arena, &wanted, 1);
        VEC_PUSH(f->arena, &f->plans[of->id].demands, *slot);
    }
    return *slot;
}

static Need *needs_find(NeedVec needs, const Index *offset)
{
    FOR_EACH(need, needs)
        if (need->offset == offset)
            return need;
    return NULL;
}

bool needs_contain(NeedVec needs, const Index *offset)
{
    return needs_find(needs, offset);
}

void needs_add(Fuser *f, NeedVec *needs, Need need)
{
    Need *same = needs_find(*needs, need.offset);
    if (!same)
        VEC_PUSH(f->arena, needs, need);
    else if (need.share > same->share)
        *same = need;
}

double needs_repetition(NeedVec needs, const Instr *in)
{
    double computed = 0;
    FOR_EACH(need, needs)
        computed += need->trips[depth_inside(need->offset->loops)] * need->share;
    return computed / (double)max64(instr_array_shape(in)->element_count, 1);
}

/* The offsets in a box that is walked by loops inside those of `outer`. The backend unrolls a box
 * of up to `small` elements, and a short last axis. */
static NeedVec needs_of_box(Fuser *f, Need outer, Ints dims, int64_t small)
{
    int depth = depth_inside(outer.offset->loops);
    double *trips = NEW_ARRAY(f->arena, double, depth + dims.count + 1);
    memcpy(trips, outer.trips, (depth + 1) * sizeof *trips);
    const Index *offset = index_constant(&f->indices, 0);
    int64_t left = ints_product(dims);
    if (left > small)
        FOR_EACH(size, dims) {
            if (*size == 1 || left <= SHORT_AXIS || depth == MAX_LOOP_DEPTH)
                continue;
            left /= *size;
            offset =
                index_add(&f->indices, offset, index_counter(&f->indices, depth, 0, *size), left);
            trips[depth + 1] = trips[depth] * (double)*size;
            depth++;
        }
    NeedVec needs = {0};
    for (int64_t i = 0; i < min64(left, REGISTER_FUSION_ELEMENTS); i++)
        VEC_PUSH(f->arena, &needs,
                 (Need){index_affine(&f->indices, offset, 1, i), trips, outer.share});
    return needs;
}

static Need need_once(Fuser *f)
{
    static const double once = 1;
    return (Need){index_constant(&f->indices, 0), &once, 1};
}

NeedVec needs_of_output(Fuser *f, const Shape *shape)
{
    return needs_of_box(f, need_once(f), shape->dims, REGISTER_FUSION_ELEMENTS);
}

static void trace(Tracer *t, const Instr *operand, const Index *offset, double share)
{
    Demand *d = demand_of(t->fuser, t->group, operand);
    d->moved |= t->moved || (offset && offset != t->need.offset);
    /* Past the limit the operand will not join, and more would only cost time. */
    if (offset && d->needs.count <= MAX_NEEDS)
        needs_add(t->fuser, &d->needs, (Need){offset, t->need.trips, t->need.share * share});
}

static const Index *trace_start(Accessor *self, const Instr *operand, const Index *offset,
                                int64_t low, int64_t high)
{
    trace((Tracer *)self, operand, offset, 1);
    __int128 value;
    if (constant_integer(operand, &value))
        return index_constant(self->indices, value < low    ? low
                                             : value > high ? high
                                                            : (int64_t)value);
    uint64_t identity = hash_word(operand->id, offset->id);
    return index_value(self->indices, (const void *)(uintptr_t)identity, offset->loops, low, high);
}

/* Loops are split where guards change, so a guarded operand is read about once per element. */
static void trace_data(Tracer *t, const Instr *in, const Index *at, const Index *within)
{
    for (int i = 0; i < access_data_operands(in); i++) {
        const Shape *shape = in->operands[i]->shape;
        Access access = access_operand(&t->accessor, in, i, at, within);
        bool partly = access.guards.count && !instr_is_reduction(in);
        trace(t, in->operands[i], access.offset,
              partly ? (double)shape->element_count / (double)in->shape->element_count : 1);
        if (in->op == OP_CONCATENATE)
            within = index_affine(&t->fuser->indices, within, 1,
                                  shape->dims.at[attr_ints(in, ATTR_DIMENSIONS).at[0]]);
    }
}

static Tracer tracer_new(Fuser *f, Group *g)
{
    return (Tracer){{&f->indices, trace_start}, f, g, need_once(f), false};
}

static bool passes_by_element(const Instr *in, const Instr *operand)
{
    return (in->op == OP_RESHAPE || op_has(in->op, TRAIT_ELEMENTWISE)) &&
           operand->shape->element_count == in->shape->element_count;
}

void demand_operands(Fuser *f, const Demand *d)
{
    const Instr *in = d->of;
    Tracer t = tracer_new(f, d->group);
    t.moved = d->moved;
    for (int i = 0; i < in->operand_count; i++) {
        Demand *operand = demand_of(f, d->group, in->operands[i]);
        operand->repeated = (int)max64(operand->repeated, d->repeated);
        operand->indirect |= d->indirect || !passes_by_element(in, in->operands[i]);
    }
    bool reduces = instr_is_reduction(in);
    Ints box = reduces ? reduction_dims(f->arena, in) : NO_INTS;
    FOR_EACH(need, d->needs) {
        t.need = *need;
        if (!reduces) {
            trace_data(&t, in, need->offset, index_constant(&f->indices, 0));
            continue;
        }
        NeedVec inner = needs_of_box(f, *need, box, reduction_unrolls(in));
        FOR_EACH(within, inner) {
            t.need = *within;
            trace_data(&t, in, need->offset, within->offset);
        }
    }
    d->group->size += d->needs.count * (in->op == OP_REDUCE_WINDOW ? 8 : !instr_is_view(in));
}

static void demand_scattered(Tracer *t, const Instr *in)
{
    Fuser *f = t->fuser;
    ScatterBox box = scatter_box(f->arena, in);
    NeedVec batches = needs_of_box(f, need_once(f), box.batch_dims, 1);
    FOR_EACH(batch, batches) {
        NeedVec window = needs_of_box(f, *batch, box.window_dims, 1);
        FOR_EACH(within, window) {
            t->need = *within;
            access_scatter_target(&t->accessor, in, batch->offset, within->offset);
            const Index *at =
                access_scatter_update(&t->accessor, in, batch->offset, within->offset);
            for (int i = in->operand_count / 2 + 1; i < in->operand_count; i++)
                trace(t, in->operands[i], at, 1);
        }
    }
}

void demand_updates(Fuser *f, Group *g)
{
    const Instr *in = g->anchor;
    Tracer t = tracer_new(f, g);
    for (int i = instr_update_targets(in); i < in->operand_count; i++)
        demand_of(f, g, in->operands[i])->indirect |= i > 1;
    if (in->op == OP_SCATTER) {
        demand_scattered(&t, in);
        return;
    }
    NeedVec needs = needs_of_output(f, in->operands[1]->shape);
    FOR_EACH(need, needs) {
        t.need = *need;
        trace(&t, in->operands[1], need->offset, 1);
        access_updated(&t.accessor, in, need->offset);
    }
}
