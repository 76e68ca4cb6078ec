#include "inspect/stat.h"

#include "inspect/describe.h"
#include "passes/pipeline.h"

#include <stdlib.h>

Opcode opcode_without_start(Opcode op)
{
    Str name = op_table[op].name;
    if (!str_ends_with(name, "-start"))
        return op;
    Opcode plain = op_named((Str){name.at, name.count - (int64_t)strlen("-start")});
    return plain == OP_COUNT ? op : plain;
}

static void count_instr(Arena *arena, Stats *s, Instr *in)
{
    VEC_PUSH(arena, &s->instrs, in);
    OpcodeStats *opcode = &s->opcodes[instr_stated_op(in)];
    opcode->count++;
    double runs = s->costs.runs[in->parent->id];
    if (op_has(in->op, TRAIT_COLLECTIVE) && !op_has(in->op, TRAIT_FINISHES)) {
        Cost cost = {0};
        cost_add(&cost, instr_cost(&s->costs, in), runs);
        opcode->runs += runs;
        opcode->bytes += cost.collective_bytes;
    }
    const Metadata *metadata = attr(in, ATTR_METADATA).metadata;
    s->has_lines |= metadata && (metadata->stack_frame_id || metadata->source_line);
    s->has_scopes |= metadata && metadata->op_name.count && in->op != OP_PARAMETER;
}

static int largest_first(const void *a, const void *b)
{
    const Value *x = *(Value *const *)a, *y = *(Value *const *)b;
    return x->bytes != y->bytes ? (x->bytes < y->bytes ? 1 : -1) : x->id - y->id;
}

Module *module_after(const Module *m, const char *passes)
{
    Diags ignored = {0};
    Module *copy = module_clone(m);
    Pipeline *pipeline = pipeline_from_names(passes, &ignored);
    bool ok = pipeline && module_verify(copy, VERIFY_SHAPES, &ignored) &&
              pipeline_run(pipeline, copy, (PipelineOptions){0}, &ignored);
    pipeline_free(pipeline);
    diags_free(&ignored);
    module_free(ok ? NULL : copy);
    return ok ? copy : NULL;
}

static void measure_memory(Arena *arena, Stats *s)
{
    if (s->opcodes[OP_CALL].count && !module_is_scheduled(s->module))
        s->flat = module_after(s->module, "call-inliner,tuple-simplifier");
    s->flow = dataflow_analyze(arena, s->flat ? s->flat : s->module);
    const Peak *peaks = liveness_peaks(arena, s->flow);
    s->peak = peaks[s->flow->module->entry->id];
    s->live = liveness_at_peak(arena, s->flow, peaks);
    if (s->live.count)
        qsort(s->live.at, s->live.count, sizeof *s->live.at, largest_first);
    s->donations = module_donations(arena, s->flow);
    FOR_EACH(donation, s->donations)
        s->donated_bytes += (double)donation->parameter->bytes;
}

const Stats *module_stats(Arena *arena, const Module *m)
{
    Stats *s = NEW(arena, Stats);
    s->module = m;
    s->costs = costs_analyze(arena, m);
    s->total = s->costs.computations[m->entry->id];
    bool *reached = NEW_ARRAY(arena, bool, m->id_limit);
    reached[m->entry->id] = true;
    for (const Computation *c = m->last; c; c = c->previous) {
        for (Instr *in = c->first; in && reached[c->id]; in = in->next) {
            count_instr(arena, s, in);
            for (int i = 0, count = instr_callee_count(in); i < count; i++)
                reached[instr_callee(in, i)->id] = true;
        }
    }
    measure_memory(arena, s);
    return s;
}

void stats_free(const Stats *stats)
{
    module_free(stats ? stats->flat : NULL);
}

Cost stats_own_cost(const Stats *stats, const Instr *in, bool within)
{
    bool fused = computation_is_fused(in->parent);
    if (op_has(in->op, TRAIT_CONTROL_FLOW) || (fused && !within))
        return (Cost){0};
    Cost cost = instr_cost(&stats->costs, in);
    if (in->op == OP_FUSION && within)
        cost = (Cost){.bytes = cost.bytes};
    cost.bytes = fused ? 0 : cost.bytes;
    return cost;
}

const char *const resource_names[RESOURCES] = {"flops", "bytes", "collective-bytes"};

bool rates_parse(double rates[RESOURCES], const char *text, Diags *diags)
{
    for (const char *at = text;; at++) {
        at += strspn(at, " ");
        Str name = {at, (int64_t)strcspn(at, "= ")};
        int i = 0;
        while (i < RESOURCES && !str_is(name, resource_names[i]))
            i++;
        at += name.count + strspn(at + name.count, "= ");
        at = i < RESOURCES ? quantity_parse(at, &rates[i]) : NULL;
        at = at && strncmp(at, "/s", 2) == 0 ? at + 2 : at;
        if (!at || (*at && *at != ',') || !(rates[i] > 0))
            return diag_error(
                diags, NOWHERE,
                "rates '%s': write them as flops=200T,bytes=1.5T,collective-bytes=90G", text);
        if (!*at)
            return true;
    }
}

/* The roofline: an instruction, or a whole fusion, takes as long as its slowest resource. */
static Expense expense_of(const Stats *stats, const Instr *in, const StatOptions *options)
{
    Expense expense = {stats_own_cost(stats, in, options->grouping != GROUP_BY_INSTRUCTION),
                       .runs = 1};
    Cost whole = stats_own_cost(stats, in, false);
    double longest = 0;
    int bound = 0;
    for (int i = 0; i < RESOURCES; i++) {
        double seconds = options->rates[i] ? cost_measure(whole, i) / options->rates[i] : 0;
        bound = seconds > longest ? i : bound;
        longest = seconds > longest ? seconds : longest;
    }
    expense.seconds[bound] = longest;
    return expense;
}

/* One of the trails by which a computation is reached. */
typedef struct {
    const Computation *callee;
    Trail trail;
    double runs;
} Visit;

typedef struct {
    Arena *arena, scratch;
    const Stats *stats;
    const StatOptions *options;
    Groups *groups;
    VEC(Visit *) *visits; /* By Computation.id. */
    Map index;
    int64_t room; /* Instructions that further visits may cover. */
} Tour;

static bool same_visit(const void *item, const void *key)
{
    const Visit *a = item, *b = key;
    bool same = a->callee == b->callee && a->trail.count == b->trail.count;
    for (int64_t i = 0; same && i < a->trail.count; i++)
        same = crumb_equal(a->trail.at[i], b->trail.at[i]);
    return same;
}

/* Trails can double with each level of calls. Once the room is used up, they are forgotten. */
static void add_visit(Tour *t, Visit visit)
{
    visit.trail.count = t->room > 0 ? visit.trail.count : 0;
    uint64_t hash = visit.callee->id;
    FOR_EACH(crumb, visit.trail)
        hash = crumb_hash(hash, *crumb);
    void **slot = map_slot(&t->index, hash, same_visit, &visit);
    if (*slot) {
        ((Visit *)*slot)->runs += visit.runs;
        return;
    }
    t->room -= visit.callee->instr_count;
    visit.trail.at = COPY_ARRAY(t->arena, visit.trail.at, visit.trail.count);
    *slot = COPY_ARRAY(t->arena, &visit, 1);
    VEC_PUSH(t->arena, &t->visits[visit.callee->id], *slot);
}

static Trail trail_in(Tour *t, const Visit *visit, const Instr *in)
{
    Grouping grouping = t->options->grouping;
    return grouping == GROUP_BY_INSTRUCTION
               ? visit->trail
               : trail_extend(&t->scratch, visit->trail, in, grouping_trail_kind(grouping));
}

static void visit_callees(Tour *t, const Instr *in)
{
    FOR_EACH(a, in->attrs) {
        Computations called = attr_callees(a);
        double times = called.count ? instr_call_count(in, a->id) : 0;
        for (int64_t i = 0; times > 0 && i < called.count; i++)
            FOR_EACH(visit, t->visits[in->parent->id])
                add_visit(t,
                          (Visit){called.at[i],
                                  in->op == OP_FUSION ? (*visit)->trail : trail_in(t, *visit, in),
                                  (*visit)->runs * times});
    }
}

static void charge(Tour *t, const Instr *in)
{
    Expense once = expense_of(t->stats, in, t->options);
    Cost cost = once.cost;
    if (cost.flops + cost.transcendentals + cost.bytes + cost.collective_bytes == 0)
        return;
    FOR_EACH(visit, t->visits[in->parent->id]) {
        Expense all = {.runs = (*visit)->runs};
        cost_add(&all.cost, cost, all.runs);
        for (int i = 0; i < RESOURCES; i++)
            all.seconds[i] = once.seconds[i] ? once.seconds[i] * all.runs : 0;
        groups_add(t->groups, in, trail_in(t, *visit, in), all);
    }
}

const Groups *stats_group(Arena *arena, const Stats *stats, const StatOptions *options)
{
    enum { LEAST_ROOM = 200000, ROOM_PER_INSTR = 16 };
    const Module *m = stats->module;
    Tour t = {arena,
              .stats = stats,
              options,
              groups_new(arena, options->grouping, options->all_frames),
              .index = {.arena = arena},
              .room = LEAST_ROOM + ROOM_PER_INSTR * stats->instrs.count};
    t.visits = arena_alloc(arena, m->id_limit, sizeof *t.visits);
    add_visit(&t, (Visit){m->entry, .runs = 1});
    FOR_EACH(in, stats->instrs) {
        if ((*in)->op == OP_FUSION || op_has((*in)->op, TRAIT_CONTROL_FLOW))
            visit_callees(&t, *in);
        arena_free(&t.scratch);
    }
    FOR_EACH_COMPUTATION(c, m) {
        FOR_EACH_INSTR(in, c) {
            charge(&t, in);
            arena_free(&t.scratch);
        }
    }
    return t.groups;
}
