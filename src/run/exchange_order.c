/* A device runs one instruction at a time, so where tokens leave the order open, a bad choice could
 * make it wait for a message that it has yet to send. This picks a good order: whatever does not
 * wait comes first, and a recv-done follows the send on its channel. */
#include "run/plan.h"

static unsigned own_talk(const Instr *in)
{
    if (op_has(in->op, TRAIT_COLLECTIVE))
        return op_has(in->op, TRAIT_FINISHES) ? 0 : TALKS | WAITS;
    if (!op_has(in->op, TRAIT_TRANSFER) || in->op == OP_SEND_DONE)
        return 0;
    return in->op == OP_RECV_DONE && !attr_int(in, ATTR_IS_HOST_TRANSFER) ? TALKS | WAITS : TALKS;
}

unsigned instr_talk(const unsigned *by_computation, const Instr *in)
{
    unsigned talk = own_talk(in);
    for (int i = 0, count = instr_callee_count(in); i < count; i++)
        talk |= by_computation[instr_callee(in, i)->id];
    return talk;
}

const unsigned *talk_by_computation(Arena *arena, const Module *m)
{
    unsigned *talk = NEW_ARRAY(arena, unsigned, m->id_limit);
    FOR_EACH_COMPUTATION(c, m)
        FOR_EACH_INSTR(in, c)
            talk[c->id] |= instr_talk(talk, in);
    return talk;
}

/* Of the instructions that are ready, the first of the lowest class goes next. */
typedef enum { CLASS_FREE, CLASS_WAITS, CLASS_EARLY } Class;

typedef struct {
    int64_t unsent, unclaimed; /* Sends yet to be placed; those placed that no recv-done follows. */
    InstrVec early;            /* Ready recv-dones that were found to lack one. */
    int64_t woken;             /* How many of those have been given another turn. */
} Channel;

typedef struct {
    Arena *arena;
    const unsigned *talk;
    Instr **instrs;
    int *blockers; /* By id: inputs yet to be placed; -1 once it is placed itself. */
    IntVec ready;  /* A heap of class << 32 | id. */
    Map channels;
    InstrVec order;
} Sorter;

static void heap_push(Sorter *s, Class class, const Instr *in)
{
    int64_t key = (int64_t) class << 32 | in->id, i = s->ready.count;
    VEC_PUSH(s->arena, &s->ready, key);
    for (; i && s->ready.at[(i - 1) / 2] > key; i = (i - 1) / 2)
        s->ready.at[i] = s->ready.at[(i - 1) / 2];
    s->ready.at[i] = key;
}

static int64_t heap_pop(IntVec *heap)
{
    int64_t least = heap->at[0], key = VEC_POP(heap), i = 0;
    for (int64_t child; (child = 2 * i + 1) < heap->count; i = child) {
        child += child + 1 < heap->count && heap->at[child + 1] < heap->at[child];
        if (key <= heap->at[child])
            break;
        heap->at[i] = heap->at[child];
    }
    heap->at[i] = key;
    return least;
}

static Channel *channel_of(Sorter *s, const Instr *in)
{
    const void *key = (const void *)((uintptr_t)attr_int(in, ATTR_CHANNEL_ID) + 2);
    Channel *channel = map_get(&s->channels, key);
    if (!channel)
        map_put(&s->channels, key, channel = NEW(s->arena, Channel));
    return channel;
}

static void unblock(Sorter *s, const Instr *in)
{
    if (--s->blockers[in->id] == 0)
        heap_push(s, instr_talk(s->talk, in) & WAITS ? CLASS_WAITS : CLASS_FREE, in);
}

static void place(Sorter *s, Instr *in)
{
    s->blockers[in->id] = -1;
    VEC_PUSH(s->arena, &s->order, in);
    Instrs successors = instr_successors(in);
    FOR_EACH_USE(use, in)
        unblock(s, use->user);
    FOR_EACH(then, successors)
        unblock(s, *then);
    if (in->op == OP_RECV_DONE)
        channel_of(s, in)->unclaimed--;
    if (in->op == OP_SEND) {
        Channel *channel = channel_of(s, in);
        channel->unsent--;
        channel->unclaimed++;
        if (channel->woken < channel->early.count)
            heap_push(s, CLASS_WAITS, channel->early.at[channel->woken++]);
    }
}

static void take_turn(Sorter *s, Class class, Instr *in)
{
    if (s->blockers[in->id] < 0)
        return;
    Channel *channel = class == CLASS_WAITS && in->op == OP_RECV_DONE ? channel_of(s, in) : NULL;
    if (channel && channel->unsent && channel->unclaimed <= 0) {
        VEC_PUSH(s->arena, &channel->early, in);
        heap_push(s, CLASS_EARLY, in);
    } else {
        place(s, in);
    }
}

Instrs exchange_order(Arena *arena, const Computation *c, const unsigned *talk)
{
    Sorter s = {.arena = arena, .talk = talk, .channels = {.arena = arena}};
    s.instrs = NEW_ARRAY(arena, Instr *, c->id_limit);
    s.blockers = NEW_ARRAY(arena, int, c->id_limit);
    FOR_EACH_INSTR(in, c)
        s.instrs[in->id] = in;
    if (module_is_scheduled(c->module))
        return (Instrs){s.instrs, c->instr_count};
    FOR_EACH_INSTR(in, c) {
        s.blockers[in->id] = 1 + in->operand_count + (int)instr_predecessors(in).count;
        unblock(&s, in);
        if (in->op == OP_SEND)
            channel_of(&s, in)->unsent++;
    }
    while (s.ready.count) {
        int64_t key = heap_pop(&s.ready);
        take_turn(&s, key >> 32, s.instrs[key & INT32_MAX]);
    }
    return instrs_of(s.order);
}

void exchange_order_pin(Module *m)
{
    Arena arena = {0};
    const unsigned *talk = talk_by_computation(&arena, m);
    FOR_EACH_COMPUTATION(c, m) {
        Instrs order = talk[c->id] ? exchange_order(&arena, c, talk) : NO_INSTRS;
        Instr *previous = NULL;
        FOR_EACH(in, order) {
            if (!instr_talk(talk, *in))
                continue;
            if (previous)
                instr_add_control_edge(previous, *in);
            previous = *in;
        }
    }
    arena_free(&arena);
    module_normalize(m);
}
