/* Finds loops whose iterations threads can take whole: those that only count, and fill one row of
 * some arrays each time, as product-tiler and JAX's `lax.map` write. An iteration then stays in one
 * core's cache, and threads do not wait for each other after every step. */
#include "exec/builder.h"

#include "analysis/in_place.h"
#include "analysis/trip_count.h"

enum { MAX_PRIVATE_BYTES = 32 << 20, MAX_PRIVATE_ARRAYS = 256 };

static bool reads_slot(const Instr *in, int64_t slot)
{
    return in->op == OP_GET_TUPLE_ELEMENT && in->operands[0]->op == OP_PARAMETER &&
           attr_int(in, ATTR_INDEX) == slot;
}

/* Whether nothing but `read` sees what the body is given in that slot. */
static bool is_only_read(const Instr *read, int64_t slot)
{
    if (!reads_slot(read, slot) || read->use_count != 1)
        return false;
    FOR_EACH_USE(use, read->operands[0])
        if (use->user != read &&
            (use->user->op != OP_GET_TUPLE_ELEMENT || reads_slot(use->user, slot)))
            return false;
    return true;
}

/* Whether the slot's next value is its last but for the counter's row, and nothing reads either. */
static bool fills_row(const Instr *next, int64_t slot, int64_t counter, int64_t trips)
{
    const Instr *update = next->op == OP_FUSION ? attr_computation(next, ATTR_CALLS)->root : next;
    int target = update->op == OP_DYNAMIC_UPDATE_SLICE ? instr_updated_operand(next, 0) : -1;
    if (target < 0 || next->use_count != 1 || !is_only_read(next->operands[target], slot))
        return false;
    const Instr *old = update->operands[0];
    return (update == next || (old->op == OP_PARAMETER && old->use_count == 1)) &&
           next->shape->rank > 0 && next->shape->dims.at[0] >= trips &&
           update->operands[1]->shape->dims.at[0] == 1 &&
           loop_slot_read(update->operands[2]) == counter;
}

static bool iterations_are_independent(const Instr *next, int64_t counter, int64_t trips)
{
    bool all = next->op == OP_TUPLE;
    for (int i = 0; all && i < next->operand_count; i++)
        all = shape_is_array(next->operands[i]->shape) &&
              (i == counter || reads_slot(next->operands[i], i) ||
               fills_row(next->operands[i], i, counter, trips));
    return all;
}

/* How many products it has; -1 if it has a step that might fail, wait or need scratch. */
static int64_t count_products(const Sequence *sequence)
{
    int64_t count = 0;
    FOR_EACH(s, *sequence) {
        bool is_product = s->kind == STEP_CONTRACTION && !s->contraction->winograd;
        if (!is_product && s->kind != STEP_KERNEL && s->kind != STEP_COPY)
            return -1;
        count += is_product;
    }
    return count;
}

static int64_t slice_at(SliceVec slices, Location location)
{
    FOR_EACH(slice, slices)
        if (slice->bytes && location_equal(slice->location, location))
            return slice - slices.at;
    return -1;
}

/* The places that the body uses for what is not in the state, after the counter's. */
static SliceVec private_places(TableBuilder *b, const Sequence *body, SliceVec state,
                               int64_t counter)
{
    SliceVec places = {0};
    VEC_PUSH(b->scratch, &places, state.at[counter]);
    FOR_EACH(s, *body)
        FOR_EACH(array, s->arrays) {
            int64_t known = slice_at(places, array->location);
            if (known >= 0)
                places.at[known].bytes = max64(places.at[known].bytes, array->bytes);
            else if (array->bytes && array->location.kind != LOCATION_CONSTANT &&
                     slice_at(state, array->location) < 0 && places.count < MAX_PRIVATE_ARRAYS)
                VEC_PUSH(b->scratch, &places, *array);
        }
    return places;
}

const ParallelLoop *parallel_loop_of(TableBuilder *b, const Step *s, SliceVec state)
{
    const Sequence *body = s->sequences.at[1];
    int64_t trips = loop_trip_count(s->in);
    LoopCounter counter;
    if (trips < 2 || count_products(s->sequences.at[0]) < 0 || count_products(body) < 1 ||
        !loop_counter(s->in, &counter) || !counter.is_known || counter.start != 0 ||
        counter.step != 1 ||
        !iterations_are_independent(body->computation->root, counter.slot, trips))
        return NULL;
    SliceVec places = private_places(b, body, state, counter.slot);
    ParallelLoop loop = {trips, state.at[counter.slot],
                         .array_count = body->at[body->count].first_array - body->at->first_array};
    int64_t *starts = NEW_ARRAY(b->scratch, int64_t, places.count);
    for (int64_t i = 0; i < places.count && loop.bytes <= MAX_PRIVATE_BYTES; i++) {
        starts[i] = loop.bytes;
        loop.bytes += (places.at[i].bytes / BUFFER_ALIGNMENT + 1) * BUFFER_ALIGNMENT;
    }
    if (places.count == MAX_PRIVATE_ARRAYS || loop.bytes > MAX_PRIVATE_BYTES)
        return NULL;
    int64_t *offset = NEW_ARRAY(b->arena, int64_t, loop.array_count);
    loop.offsets = offset;
    FOR_EACH(step, *body)
        FOR_EACH(array, step->arrays) {
            int64_t place = slice_at(places, array->location);
            *offset++ = place < 0 ? -1 : starts[place];
        }
    int64_t all = loop.bytes + loop.array_count * (int64_t)sizeof(void *);
    b->exe->thread_bytes =
        max64(b->exe->thread_bytes, (all / BUFFER_ALIGNMENT + 1) * BUFFER_ALIGNMENT);
    return COPY_ARRAY(b->arena, &loop, 1);
}
