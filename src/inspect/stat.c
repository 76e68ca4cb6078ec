#include "inspect/stat.h"

#include "inspect/describe.h"
#include "verify/verify.h"

#include <stdlib.h>

Opcode opcode_without_start(Opcode op)
{
    Str name = op_table[op].name;
    if (!str_ends_with(name, "-start"))
        return op;
    Opcode plain = op_named((Str){name.at, name.count - (int64_t)strlen("-start")});
    return plain == OP_COUNT ? op : plain;
}

static void count_instr(Stats *s, const Instr *in)
{
    OpcodeStats *opcode = &s->opcodes[instr_stated_op(in)];
    opcode->first = opcode->count++ ? opcode->first : in;
    double runs = s->costs.runs[in->parent->id];
    if (op_has(in->op, TRAIT_COLLECTIVE) && !op_has(in->op, TRAIT_FINISHES)) {
        Cost cost = {0};
        cost_add(&cost, instr_cost(&s->costs, in), runs);
        opcode->runs += runs;
        opcode->bytes += cost.collective_bytes;
    }
}

const Stats *module_stats(Arena *arena, const Module *m)
{
    Stats *s = NEW(arena, Stats);
    s->module = m;
    s->costs = costs_analyze(arena, m);
    s->total = s->costs.computations[m->entry->id];
    s->peak = liveness_peaks(arena, dataflow_analyze(arena, m))[m->entry->id];
    bool *reached = NEW_ARRAY(arena, bool, m->id_limit);
    reached[m->entry->id] = true;
    for (const Computation *c = m->last; c; c = c->previous) {
        if (!reached[c->id])
            continue;
        s->instructions += c->instr_count;
        FOR_EACH_INSTR(in, c) {
            count_instr(s, in);
            for (int i = 0, count = instr_callee_count(in); i < count; i++)
                reached[instr_callee(in, i)->id] = true;
        }
    }
    return s;
}

/* No cost is in two rows. Control flow leaves all to what it calls. A fusion is one instruction,
 * but the lines within it each get their arithmetic. */
static Cost attributed_cost(const Stats *s, const Instr *in, Grouping grouping)
{
    bool fused = computation_is_fused(in->parent);
    if (op_has(in->op, TRAIT_CONTROL_FLOW) || (fused && grouping == GROUP_BY_INSTRUCTION))
        return (Cost){0};
    Cost cost = instr_cost(&s->costs, in);
    if (in->op == OP_FUSION && grouping == GROUP_BY_LINE)
        cost = (Cost){.bytes = cost.bytes};
    cost.bytes = fused ? 0 : cost.bytes;
    return cost;
}

static double measure(const StatRow *row, Ranking ranking)
{
    return ranking == RANK_BY_FLOPS   ? row->cost.flops + row->cost.transcendentals
           : ranking == RANK_BY_BYTES ? row->cost.bytes
                                      : row->cost.collective_bytes;
}

static int compare_rows(const void *a, const void *b, void *ranking)
{
    const StatRow *x = a, *y = b;
    double difference = measure(y, *(Ranking *)ranking) - measure(x, *(Ranking *)ranking);
    if (difference > 0 || difference < 0)
        return difference > 0 ? 1 : -1;
    return x->instr->parent != y->instr->parent ? x->instr->parent->id - y->instr->parent->id
                                                : x->instr->id - y->instr->id;
}

/* `lines` holds the position of each line's row. */
static StatRow *row_for(Arena *arena, StatRows *top, Map *lines, const Instr *in)
{
    if (top->grouping == GROUP_BY_LINE) {
        Buf where = {0};
        describe_user_line(&where, in, true);
        const int64_t *position = map_str_get(lines, buf_view(&where));
        if (!position)
            *map_str_slot(lines, str_of(str_copy(arena, buf_view(&where)))) =
                COPY_ARRAY(arena, &top->rows.count, 1);
        buf_free(&where);
        if (position)
            return &top->rows.at[*position];
    }
    VEC_PUSH(arena, &top->rows, {.instr = in});
    return &VEC_LAST(&top->rows);
}

StatRows stats_top(Arena *arena, const Stats *stats, Grouping grouping, Ranking ranking,
                   int64_t limit)
{
    StatRows top = {grouping, ranking, .rows = {0}};
    Map lines = {.arena = arena};
    FOR_EACH_COMPUTATION(c, stats->module) {
        double runs = stats->costs.runs[c->id];
        for (const Instr *in = c->first; in && runs > 0; in = in->next) {
            Cost cost = attributed_cost(stats, in, grouping);
            if (cost.flops + cost.transcendentals + cost.bytes + cost.collective_bytes == 0)
                continue;
            StatRow *row = row_for(arena, &top, &lines, in);
            cost_add(&row->cost, cost, runs);
            row->runs += runs;
        }
    }
    if (top.rows.count)
        qsort_r(top.rows.at, top.rows.count, sizeof *top.rows.at, compare_rows, &ranking);
    top.rows.count = min64(top.rows.count, limit);
    while (top.rows.count && measure(&VEC_LAST(&top.rows), ranking) == 0)
        top.rows.count--;
    return top;
}
