#include "inspect/traffic.h"

#include "base/escape.h"
#include "infer/infer.h"
#include "inspect/describe.h"
#include "passes/partition/grid.h"
#include "passes/partition/notes.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    const Instr *instr; /* Of a sum, its first. */
    const char *axes;
    double runs, bytes;
    int64_t number;
} Flow;

typedef VEC(Flow) Flows;

typedef struct {
    Module *owner;
    Arena *arena;
    const Mesh *mesh;
    int64_t devices;
    int64_t *positions; /* In the mesh, by device. */
    Flows collectives;
} Traffic;

/* The mesh axes along which two devices differ, as bits. */
static uint64_t axes_between(const Traffic *t, int64_t a, int64_t b)
{
    uint64_t axes = 0;
    Ints sizes = t->mesh->devices.dims;
    a = t->positions[a % t->devices];
    b = t->positions[b % t->devices];
    for (int64_t i = sizes.count - 1; i >= 0; a /= sizes.at[i], b /= sizes.at[i], i--)
        axes |= (uint64_t)(a % sizes.at[i] != b % sizes.at[i]) << i;
    return axes;
}

static uint64_t axes_crossed(const Traffic *t, const Instr *in)
{
    const ReplicaGroups *groups = attr(in, ATTR_REPLICA_GROUPS).groups;
    GroupMode mode = collective_group_mode(in);
    bool has_pairs = attr_present(in, ATTR_SOURCE_TARGET_PAIRS);
    if (mode == ACROSS_REPLICAS)
        return 0;
    if (mode == ACROSS_BOTH || (!has_pairs && !replica_groups_count(groups)))
        return UINT64_MAX;
    Arena scratch = {0};
    uint64_t axes = 0;
    IntLists lists = has_pairs ? attr(in, ATTR_SOURCE_TARGET_PAIRS).lists
                               : replica_groups_expand(&scratch, groups);
    FOR_EACH(list, lists)
        FOR_EACH(device, *list)
            axes |= axes_between(t, list->at[0], *device);
    arena_free(&scratch);
    return axes;
}

static const char *axes_text(const Traffic *t, uint64_t axes)
{
    Buf text = {0};
    for (int64_t i = 0; i < t->mesh->names.count; i++) {
        if (axes >> i & 1 && t->mesh->devices.dims.at[i] > 1) {
            buf_text(&text, text.count ? "," : "");
            buf_str(&text, t->mesh->names.at[i]);
        }
    }
    buf_text(&text, text.count ? "" : "-");
    return buf_finish(&text, t->arena);
}

/* The caller frees `owner`. */
static Traffic traffic_of(const Stats *stats)
{
    Module *owner = module_new("traffic");
    const Module *m = stats->module;
    Traffic t = {owner, &owner->arena, .devices = module_attr(m, ATTR_NUM_PARTITIONS).number};
    const Sharding *noted = module_noted_sharding(m, MESH_NOTE, owner);
    if (!noted || !noted->named || t.devices > MOST_PARTITIONS ||
        module_attr(m, ATTR_REPLICA_COUNT).number > MOST_PARTITIONS / t.devices ||
        ints_product(noted->named->mesh.devices.dims) != t.devices)
        return t;
    t.mesh = &noted->named->mesh;
    t.positions = NEW_ARRAY(t.arena, int64_t, t.devices);
    for (int64_t i = 0; i < t.devices; i++)
        t.positions[(uint64_t)devices_at(&t.mesh->devices, i) % t.devices] = i;
    FOR_EACH(at, stats->instrs) {
        const Instr *in = *at;
        double runs = stats->costs.runs[in->parent->id];
        if (op_has(in->op, TRAIT_COLLECTIVE) && !op_has(in->op, TRAIT_FINISHES) && runs > 0)
            VEC_PUSH(t.arena, &t.collectives,
                     {in, axes_text(&t, axes_crossed(&t, in)), runs,
                      runs * instr_cost(&stats->costs, in).collective_bytes, t.collectives.count});
    }
    return t;
}

void traffic_describe(Buf *out, const Instr *in)
{
    Str from = instr_note(in, FROM_NOTE), to = instr_note(in, TO_NOTE);
    if (from.at && to.at)
        buf_printf(out, ", from %.*s to %.*s", STR_ARGS(from), STR_ARGS(to));
}

static const char *axes_of(UNUSED Arena *arena, const Flow *flow)
{
    return flow->axes;
}

static const char *cause_of(Arena *arena, const Flow *flow)
{
    Buf text = {0};
    buf_printf(&text, "%s along %s", op_name(flow->instr->op), flow->axes);
    traffic_describe(&text, flow->instr);
    describe_origin(&text, flow->instr);
    return buf_finish(&text, arena);
}

static int largest_first(const void *a, const void *b)
{
    const Flow *x = a, *y = b;
    if (x->bytes != y->bytes)
        return x->bytes < y->bytes ? 1 : -1;
    return (x->number > y->number) - (x->number < y->number);
}

typedef const char *Label(Arena *arena, const Flow *flow);

static Flows sums_by(const Traffic *t, Label *label)
{
    Flow *sums = NEW_ARRAY(t->arena, Flow, t->collectives.count);
    Map known = {.arena = t->arena};
    int64_t count = 0;
    FOR_EACH(flow, t->collectives) {
        Flow **sum = (Flow **)map_str_slot(&known, str_of(label(t->arena, flow)));
        if (!*sum)
            *(*sum = &sums[count++]) = (Flow){flow->instr, flow->axes, .number = flow->number};
        (*sum)->runs += flow->runs;
        (*sum)->bytes += flow->bytes;
    }
    if (count)
        qsort(sums, count, sizeof *sums, largest_first);
    return (Flows){sums, count, count};
}

static void print_sums(Buf *out, const Traffic *t, const char *heading, Label *label, int64_t limit)
{
    Flows sums = sums_by(t, label);
    if (sums.count && limit)
        buf_printf(out, "\n     runs      bytes  %s\n", heading);
    for (const Flow *sum = sums.at; sum < sums.at + min64(sums.count, limit); sum++) {
        buf_printf(out, "%9s  %9s  ", describe_count(t->arena, sum->runs),
                   describe_bytes(t->arena, sum->bytes));
        escape_line(out, str_of(label(t->arena, sum)));
        buf_char(out, '\n');
    }
    if (limit && sums.count > limit)
        buf_printf(out, "%22s(%lld more; see --top)\n", "", (long long)(sums.count - limit));
}

void traffic_print_table(Buf *out, const Stats *stats, int64_t limit)
{
    Traffic t = traffic_of(stats);
    print_sums(out, &t, "mesh axes", axes_of, INT64_MAX);
    print_sums(out, &t, "cause", cause_of, limit);
    module_free(t.owner);
}

static void print_field(Buf *out, const char *key, Str value)
{
    if (value.at) {
        buf_printf(out, ", \"%s\": ", key);
        escape_json(out, value);
    }
}

static void print_flows(Buf *out, const char *key, Flows flows, bool in_full)
{
    buf_printf(out, ",\n  \"%s\": [", key);
    FOR_EACH(flow, flows) {
        buf_printf(out, "%s\n    {\"runs\": %.17g, \"bytes\": %.17g", flow == flows.at ? "" : ",",
                   fmin(flow->runs, DBL_MAX), fmin(flow->bytes, DBL_MAX));
        print_field(out, "axes", str_of(flow->axes));
        UserLine where = instr_user_line(flow->instr);
        if (in_full) {
            print_field(out, "name", str_of(flow->instr->name));
            print_field(out, "opcode", op_table[flow->instr->op].name);
            print_field(out, "from", instr_note(flow->instr, FROM_NOTE));
            print_field(out, "to", instr_note(flow->instr, TO_NOTE));
        }
        if (in_full && where.line) {
            print_field(out, "file", where.file);
            buf_printf(out, ", \"line\": %lld", (long long)where.line);
        }
        buf_char(out, '}');
    }
    buf_text(out, flows.count ? "\n  ]" : "]");
}

void traffic_print_json(Buf *out, const Stats *stats)
{
    Traffic t = traffic_of(stats);
    if (t.mesh) {
        print_flows(out, "mesh_axes", sums_by(&t, axes_of), false);
        print_flows(out, "collective_causes", t.collectives, true);
    }
    module_free(t.owner);
}
