#include "analysis/trip_count.h"

#include "ir/constant.h"

#include <stdlib.h>

typedef __int128 Wide; /* Holds any integer element, and their sums. */

enum { NO_SLOT = -2, WHOLE_STATE = -1 };

/* What an instruction merely passes on, in or out of a fusion or as a copy; else NULL. */
static const Instr *passed_on(const Instr *in)
{
    const Instr *caller = in->parent->caller;
    if (in->op == OP_COPY && in->shape->type == in->operands[0]->shape->type)
        return in->operands[0];
    if (in->op == OP_FUSION)
        return attr_computation(in, ATTR_CALLS)->root;
    if (in->op == OP_PARAMETER && caller && caller->op == OP_FUSION)
        return caller->operands[attr_int(in, ATTR_NUMBER)];
    const Instr *tuple = in->op == OP_GET_TUPLE_ELEMENT && in->operands[0]->op == OP_FUSION
                             ? passed_on(in->operands[0])
                             : NULL;
    return tuple && tuple->op == OP_TUPLE ? tuple->operands[attr_int(in, ATTR_INDEX)] : NULL;
}

static const Instr *source_of(const Instr *in)
{
    while (passed_on(in))
        in = passed_on(in);
    return in;
}

int64_t loop_slot_read(const Instr *in)
{
    in = source_of(in);
    if (in->op == OP_PARAMETER)
        return WHOLE_STATE;
    bool reads_state =
        in->op == OP_GET_TUPLE_ELEMENT && source_of(in->operands[0])->op == OP_PARAMETER;
    return reads_state ? attr_int(in, ATTR_INDEX) : NO_SLOT;
}

/* What a state holds in a slot, or NULL if it is not spelled out. */
static const Instr *slot_value(const Instr *state, int64_t slot)
{
    state = source_of(state);
    if (slot == WHOLE_STATE)
        return state;
    return slot >= 0 && state->op == OP_TUPLE ? source_of(state->operands[slot]) : NULL;
}

/* A constant, or a slot that starts as one and is passed on unchanged. */
static bool fixed_value(const Instr *loop, const Instr *in, Wide *value)
{
    int64_t slot = loop_slot_read(in);
    if (slot == NO_SLOT)
        return constant_integer(source_of(in), value);
    const Instr *next = slot_value(attr_computation(loop, ATTR_BODY)->root, slot);
    return next && loop_slot_read(next) == slot &&
           constant_integer(slot_value(loop->operands[0], slot), value);
}

static bool fixed_step(const Instr *loop, int64_t slot, Wide *step)
{
    const Instr *next = slot_value(attr_computation(loop, ATTR_BODY)->root, slot);
    if (!next || (next->op != OP_ADD && next->op != OP_SUBTRACT))
        return false;
    bool is_swapped = next->op == OP_ADD && loop_slot_read(next->operands[1]) == slot;
    if (loop_slot_read(next->operands[is_swapped]) != slot ||
        !fixed_value(loop, next->operands[!is_swapped], step))
        return false;
    if (next->op == OP_SUBTRACT)
        *step = -*step;
    return true;
}

static bool holds(Direction direction, Wide a, Wide b)
{
    const bool outcomes[] = {[COMPARE_EQ] = a == b, [COMPARE_NE] = a != b, [COMPARE_GE] = a >= b,
                             [COMPARE_GT] = a > b,  [COMPARE_LE] = a <= b, [COMPARE_LT] = a < b};
    return outcomes[direction];
}

static bool fits(Type type, Wide value)
{
    Wide span = (Wide)1 << type_bits(type), least = type_is(type, CLASS_SIGNED) ? -span / 2 : 0;
    return value >= least && value < least + span;
}

/* The outcome of a comparison changes only around the step that reaches the limit. */
static int64_t count_trips(const Instr *loop, const Instr *test, int counter)
{
    Direction direction = attr_int(test, ATTR_DIRECTION);
    int64_t slot = loop_slot_read(test->operands[counter]);
    Wide start, step, sides[2];
    if (!constant_integer(slot_value(loop->operands[0], slot), &start) ||
        !fixed_value(loop, test->operands[!counter], &sides[!counter]))
        return -1;
    sides[counter] = start;
    if (!holds(direction, sides[0], sides[1]))
        return 0;
    if (!fixed_step(loop, slot, &step) || step == 0)
        return -1;
    Wide near = (sides[!counter] - start) / step;
    for (Wide trips = near; trips > -1 && trips <= near + 1 && trips <= INT64_MAX; trips++) {
        sides[counter] = start + trips * step;
        if (!holds(direction, sides[0], sides[1]))
            return fits(test->operands[0]->shape->type, sides[counter]) ? (int64_t)trips : -1;
    }
    return -1;
}

int64_t loop_trip_count(const Instr *loop)
{
    const Instr *test = source_of(attr_computation(loop, ATTR_CONDITION)->root);
    Wide always;
    if (constant_integer(test, &always))
        return always ? -1 : 0;
    if (test->op != OP_COMPARE || !type_is(test->operands[0]->shape->type, CLASS_INTEGER))
        return -1;
    return max64(count_trips(loop, test, 0), count_trips(loop, test, 1));
}

bool loop_counter(const Instr *loop, LoopCounter *counter)
{
    const Instr *test = source_of(attr_computation(loop, ATTR_CONDITION)->root);
    for (int side = 0; side < 2 && test->op == OP_COMPARE; side++) {
        int64_t slot = loop_slot_read(test->operands[side]);
        Wide start = 0, step, limit;
        if (slot < 0 || !fixed_step(loop, slot, &step) ||
            !fixed_value(loop, test->operands[!side], &limit))
            continue;
        bool is_known = constant_integer(slot_value(loop->operands[0], slot), &start) &&
                        fits(TYPE_S64, start) && fits(TYPE_S64, step);
        *counter = (LoopCounter){slot, is_known, (int64_t)start, (int64_t)step};
        return true;
    }
    return false;
}

/* The note reads "known_trip_count":{"n":"10"}. */
int64_t loop_trip_estimate(const Instr *loop)
{
    static const char key[] = "\"known_trip_count\"";
    int64_t count = loop_trip_count(loop);
    Str config = attr(loop, ATTR_BACKEND_CONFIG).text;
    const char *note = config.count ? memmem(config.at, config.count, key, sizeof key - 1) : NULL;
    if (count >= 0 || !note)
        return count;
    char value[40] = "", *end;
    note += sizeof key - 1;
    memcpy(value, note, min64(config.at + config.count - note, sizeof value - 1));
    const char *digits = value + strspn(value, ":{\"n ");
    count = strtoll(digits, &end, 10);
    return end > digits && count >= 0 ? count : -1;
}

bool loop_counter_range(const Instr *in, int64_t *first, int64_t *last)
{
    const Computation *body = source_of(in)->parent;
    const Instr *loop = body->caller;
    LoopCounter counter;
    if (!loop || loop->op != OP_WHILE || attr_computation(loop, ATTR_CONDITION) == body ||
        !loop_counter(loop, &counter) || !counter.is_known || loop_slot_read(in) != counter.slot)
        return false;
    int64_t trips = loop_trip_count(loop);
    Wide end = counter.start + (Wide)(trips - 1) * counter.step;
    *first = counter.start;
    *last = (int64_t)end;
    return trips > 0 && fits(TYPE_S64, end);
}
