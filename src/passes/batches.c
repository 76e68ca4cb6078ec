/* The computation is run in the mind, and candidates are held back. A kind goes as one batch when
 * all its remaining members are ready, or, if nothing else can run, when it has the first of those
 * that wait. What is ready at one time is independent, and the run is an order for the merged
 * graph. */
#include "passes/batches.h"

#include <stdlib.h>

static bool attrs_are_in(const Instr *a, const Instr *b, Ints ignored)
{
    FOR_EACH(own, a->attrs)
        if (!attr_table[own->id].is_note && !ints_contain(ignored, own->id) &&
            !(attr_present(b, own->id) && attr_equal(own->id, own->value, attr(b, own->id))))
            return false;
    return true;
}

bool attrs_agree(const Instr *a, const Instr *b, Ints ignored)
{
    return attrs_are_in(a, b, ignored) && attrs_are_in(b, a, ignored);
}

typedef struct {
    InstrVec ready;
    int64_t unready;
} Kind;

typedef struct {
    Arena *arena;
    Instr *const *kind_of;
    Kind *kinds;         /* By the id of the candidate that stands for one. */
    int64_t *inputs_due; /* By id. */
    InstrVec running;    /* Their users have yet to be told. */
    Batches batches;
} Run;

static int compare_ids(const void *a, const void *b)
{
    return (*(Instr *const *)a)->id - (*(Instr *const *)b)->id;
}

static void release(Run *run, Kind *kind)
{
    qsort(kind->ready.at, kind->ready.count, sizeof *kind->ready.at, compare_ids);
    FOR_EACH(member, kind->ready) {
        run->inputs_due[(*member)->id] = -1;
        VEC_PUSH(run->arena, &run->running, *member);
    }
    VEC_PUSH(run->arena, &run->batches, instrs_of(kind->ready));
    kind->ready = (InstrVec){0};
}

static void count_input(Run *run, Instr *in)
{
    if (--run->inputs_due[in->id])
        return;
    if (!run->kind_of[in->id]) {
        VEC_PUSH(run->arena, &run->running, in);
        return;
    }
    Kind *kind = &run->kinds[run->kind_of[in->id]->id];
    VEC_PUSH(run->arena, &kind->ready, in);
    if (--kind->unready == 0)
        release(run, kind);
}

static void run_until_stalled(Run *run)
{
    while (run->running.count) {
        Instr *in = VEC_POP(&run->running);
        Instrs successors = instr_successors(in);
        FOR_EACH_USE(use, in)
            count_input(run, use->user);
        FOR_EACH(then, successors)
            count_input(run, *then);
    }
}

static int compare_first_members(const void *a, const void *b)
{
    return compare_ids(((const Instrs *)a)->at, ((const Instrs *)b)->at);
}

Batches find_batches(Arena *arena, const Computation *c, Instr *const *kinds)
{
    Run run = {arena, kinds, NEW_ARRAY(arena, Kind, c->id_limit),
               .inputs_due = NEW_ARRAY(arena, int64_t, c->id_limit)};
    FOR_EACH_INSTR(in, c) {
        run.inputs_due[in->id] = in->operand_count + instr_predecessors(in).count + 1;
        if (kinds[in->id])
            run.kinds[kinds[in->id]->id].unready++;
    }
    FOR_EACH_INSTR(in, c)
        count_input(&run, in);
    FOR_EACH_INSTR(in, c) { /* All before it have run, so it has or else is ready. */
        run_until_stalled(&run);
        if (kinds[in->id] && run.inputs_due[in->id] == 0)
            release(&run, &run.kinds[kinds[in->id]->id]);
    }
    if (run.batches.count) /* So far their order depends on that of use lists. */
        qsort(run.batches.at, run.batches.count, sizeof *run.batches.at, compare_first_members);
    return run.batches;
}
