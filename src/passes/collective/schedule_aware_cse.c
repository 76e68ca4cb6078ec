/* Merging two all-gathers saves one, but keeps a large result alive until the users of the second.
 * Before there is a schedule, time is told by height: the longest path from an instruction to one
 * without users. A merge may prolong a life only by so much of that. */
#include "passes/collective/collective.h"

static int64_t *measure_heights(Arena *arena, const Computation *c)
{
    int64_t *heights = NEW_ARRAY(arena, int64_t, c->id_limit);
    FOR_EACH_INSTR_REVERSE(in, c)
        for (int i = 0; i < in->operand_count; i++)
            heights[in->operands[i]->id] = max64(heights[in->operands[i]->id], heights[in->id] + 1);
    return heights;
}

static int64_t height_of_last_user(const int64_t *heights, const Instr *in)
{
    int64_t lowest = heights[in->id];
    FOR_EACH_USE(use, in)
        lowest = min64(lowest, heights[use->user->id]);
    return lowest;
}

/* A partitioner may write an all-gather as an all-reduce of arrays that are zero but for a part. */
static bool is_candidate(const Instr *in)
{
    if (!attr_present(in, ATTR_CHANNEL_ID))
        return false;
    if (!collective_is_free(in, OP_ALL_REDUCE))
        return collective_is_free(in, OP_ALL_GATHER) ||
               collective_is_free(in, OP_COLLECTIVE_PERMUTE);
    const Instr *x = in->operands[0];
    return x->op == OP_DYNAMIC_UPDATE_SLICE && x->operands[0]->op == OP_BROADCAST;
}

/* Two reshapes of one array to one shape are equal. */
static const Instr *source_of(const Instr *in)
{
    const Instr *x = in->operands[0];
    return x->op == OP_RESHAPE ? x->operands[0] : x;
}

static bool does_the_same(const void *item, const void *key)
{
    const Instr *earlier = item, *in = key;
    return source_of(earlier) == source_of(in) &&
           shape_same(earlier->operands[0]->shape, in->operands[0]->shape) &&
           collectives_alike(earlier, in) && earlier->shape == in->shape &&
           pass_can_replace(in, earlier);
}

bool pass_schedule_aware_cse(PassContext *cx, Computation *c)
{
    const int64_t *heights = measure_heights(cx->scratch, c);
    int64_t *ends = NEW_ARRAY(cx->scratch, int64_t, c->id_limit); /* Of the lives of those kept. */
    Map kept = {.arena = cx->scratch};
    bool changed = false;
    FOR_EACH_INSTR(in, c) {
        if (cx->has_peers || !is_candidate(in))
            continue;
        void **slot = map_slot(&kept, hash_word(in->op, source_of(in)->id), does_the_same, in);
        Instr *earlier = *slot;
        ends[in->id] = height_of_last_user(heights, in);
        /* A permutation's result is no larger than its operand, which would live on instead. */
        if (!earlier ||
            (in->op != OP_COLLECTIVE_PERMUTE &&
             ends[earlier->id] - heights[in->id] > pass_option(cx, "distance-threshold"))) {
            *slot = in;
            continue;
        }
        ends[earlier->id] = min64(ends[earlier->id], ends[in->id]);
        instr_replace_uses(in, earlier);
        instr_remove(in);
        changed = true;
    }
    return changed;
}
