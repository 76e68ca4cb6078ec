#include "run/plan.h"

#include "device/describe.h"
#include "device/roles.h"
#include "infer/infer.h"
#include "passes/pipeline.h"

typedef bool InstrTest(const Instr *in);

static bool any_instr(Modules modules, InstrTest *test)
{
    FOR_EACH(m, modules)
        FOR_EACH_COMPUTATION(c, *m)
            FOR_EACH_INSTR(in, c)
                if (test(in))
                    return true;
    return false;
}

static bool is_exchange(const Instr *in)
{
    return op_is_exchange(in->op);
}

static bool is_transfer(const Instr *in)
{
    return op_has(in->op, TRAIT_TRANSFER);
}

/* The number of devices. */

static bool check_header(const Module *m, int64_t devices, Diags *diags)
{
    int64_t stated = module_device_count(m);
    Place place = {m->source, m->span};
    if (stated > MAX_DEVICES)
        return diag_error(diags, place,
                          "replica_count times num_partitions must be from 1 to %d to run",
                          MAX_DEVICES);
    if (stated != 1 && stated != devices)
        return diag_error(diags, place, "the module is for %lld devices, but the run has %lld",
                          (long long)stated, (long long)devices);
    return true;
}

static bool count_devices(Plan *plan, Modules modules, int64_t devices, Diags *diags)
{
    const Module *first = modules.at[0];
    int64_t stated = modules.count > 1 ? modules.count : module_device_count(first);
    int64_t placed = stated == 1 ? placement_device_count(first) : 1;
    if (!devices)
        devices = placed > MAX_DEVICES ? 1 : max64(stated, placed);
    FOR_EACH(m, modules)
        if (!check_header(*m, devices, diags))
            return false;
    if (devices > MAX_DEVICES)
        return diag_error(diags, NOWHERE, "%lld devices are too many: the limit is %d",
                          (long long)devices, MAX_DEVICES);
    if (modules.count > 1 && devices != modules.count)
        return diag_error(diags, NOWHERE, "%lld modules need one device each, but the run has %lld",
                          (long long)modules.count, (long long)devices);
    if (devices > 1 && devices < placed)
        return diag_error(diags, (Place){first->source, first->span},
                          "the module's shardings name %lld devices, but the run has %lld",
                          (long long)placed, (long long)devices);
    plan->devices = devices;
    plan->is_placed = placed > 1 && devices > 1;
    return true;
}

/* Channels between programs. */

typedef struct {
    IntVec senders, receivers; /* Devices, ascending. */
} Ends;

static Ends *ends_of(Map *channels, const Instr *in)
{
    const void *key = (const void *)((uintptr_t)attr_int(in, ATTR_CHANNEL_ID) + 2);
    Ends *ends = map_get(channels, key);
    if (!ends)
        map_put(channels, key, ends = NEW(channels->arena, Ends));
    return ends;
}

static bool note_end(Map *channels, Instr *in, int device, UNUSED Diags *diags)
{
    Ends *ends = ends_of(channels, in);
    IntVec *devices = in->op == OP_SEND ? &ends->senders : &ends->receivers;
    if (!devices->count || VEC_LAST(devices) != device)
        VEC_PUSH(channels->arena, devices, device);
    return true;
}

static void set_pair(Instr *in, int64_t source, int64_t target)
{
    Arena *arena = &in->parent->module->arena;
    Pair *pair = NEW(arena, Pair);
    *pair = (Pair){STR(SEND_RECV_PAIRS),
                   str_of(arena_printf(arena, "{{%d,%d}}", (int)source, (int)target))};
    attr_set(in, ATTR_FRONTEND_ATTRIBUTES, (AttrValue){.pairs = {pair, 1}});
}

/* A channel joins its one sender to its one receiver, or two programs that both send and receive on
 * it. Where more do both, or the other end is missing, each talks to itself. */
static bool route(Map *channels, Instr *in, int device, Diags *diags)
{
    const Ends *ends = ends_of(channels, in);
    Ints others = ints_of(in->op == OP_SEND ? ends->receivers : ends->senders);
    bool is_mutual = ints_equal(ints_of(ends->senders), ints_of(ends->receivers));
    if (!others.count || (is_mutual && others.count != 2))
        return true;
    if (!is_mutual && ends->senders.count + ends->receivers.count > 2)
        return diag_error(diags, instr_place(in),
                          "channel %lld has senders on devices %s and receivers on %s; give each "
                          "pair a channel_id of its own",
                          (long long)attr_int(in, ATTR_CHANNEL_ID),
                          ints_text(channels->arena, ints_of(ends->senders)),
                          ints_text(channels->arena, ints_of(ends->receivers)));
    int64_t other = others.at[is_mutual && others.at[0] == device];
    set_pair(in, in->op == OP_SEND ? device : other, in->op == OP_SEND ? other : device);
    return true;
}

typedef bool EndVisitor(Map *channels, Instr *in, int device, Diags *diags);

static bool visit_ends(Plan *plan, Map *channels, EndVisitor *visit, Diags *diags)
{
    for (int device = 0; device < plan->owned.count; device++)
        FOR_EACH_COMPUTATION(c, plan->owned.at[device])
            FOR_EACH_INSTR(in, c)
                if (instr_needs_route(in) && !visit(channels, in, device, diags))
                    return false;
    return true;
}

/* The copies. */

/* Where the header does not say what the devices are, they are what the modules speak of. */
static AttrId axis_of(Modules modules)
{
    bool of_partitions = false, of_replicas = false;
    FOR_EACH(m, modules) {
        of_partitions |= module_speaks_of(*m, ACROSS_PARTITIONS);
        of_replicas |= module_speaks_of(*m, ACROSS_REPLICAS);
    }
    return of_partitions && !of_replicas ? ATTR_NUM_PARTITIONS : ATTR_REPLICA_COUNT;
}

static bool add_copies(Plan *plan, Modules modules, Diags *diags)
{
    Pipeline *upgrade = pipeline_from_names("upgrade", diags);
    AttrId axis = axis_of(modules);
    bool ok = upgrade;
    for (int i = 0; ok && i < (plan->is_placed ? plan->devices : modules.count); i++) {
        Module *m = module_clone(modules.at[plan->is_placed ? 0 : i]);
        VEC_PUSH(&plan->arena, &plan->owned, m);
        VEC_PUSH(&plan->arena, &plan->modules, m);
        if (module_device_count(m) == 1 && plan->devices > 1)
            module_set_attr(m, axis, (AttrValue){.number = plan->devices});
        ok = pipeline_run(upgrade, m, (PipelineOptions){0}, diags) && reducers_expand(m, diags);
        if (ok && plan->is_placed)
            placement_select(m, i);
        /* Devices that run one program meet at its collectives in whatever order it has them. */
        if (ok && (modules.count > 1 || any_instr(modules, is_transfer)))
            exchange_order_pin(m);
    }
    pipeline_free(upgrade);
    return ok;
}

bool plan_make(Plan *plan, Modules modules, int64_t devices, Diags *diags)
{
    *plan = (Plan){.communicates = any_instr(modules, is_exchange)};
    if (!count_devices(plan, modules, devices, diags))
        return false;
    if (!plan->communicates) {
        FOR_EACH(m, modules)
            VEC_PUSH(&plan->arena, &plan->modules, *m);
        return true;
    }
    Map channels = {.arena = &plan->arena};
    return add_copies(plan, modules, diags) && visit_ends(plan, &channels, note_end, diags) &&
           visit_ends(plan, &channels, route, diags);
}

void plan_free(Plan *plan)
{
    FOR_EACH(m, plan->owned)
        module_free(*m);
    arena_free(&plan->arena);
}
