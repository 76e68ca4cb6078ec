/* The style of 2018: one program whose instructions say where they run, with
 * `sharding={maximal device=N}`. Each device gets the entry's instructions that live on it, in one
 * order common to all. A value needed elsewhere travels on a new channel, as does a control edge.
 */
#include "device/describe.h"
#include "device/roles.h"
#include "infer/builder.h"
#include "run/plan.h"

enum { EVERYWHERE = -1 }; /* The home of what any device can compute for itself. */

bool instr_needs_route(const Instr *in)
{
    return (in->op == OP_SEND || in->op == OP_RECV) && !attr_int(in, ATTR_IS_HOST_TRANSFER) &&
           !pairs_get(attr(in, ATTR_FRONTEND_ATTRIBUTES).pairs, SEND_RECV_PAIRS).at;
}

static int64_t stated_home(const Instr *in)
{
    const Sharding *s = attr(in, ATTR_SHARDING).sharding;
    if (s && s->kind == SHARDING_TUPLE)
        s = s->elements.count ? s->elements.at[0] : NULL;
    return s && s->kind == SHARDING_MAXIMAL ? max64(s->device, EVERYWHERE) : EVERYWHERE;
}

int64_t placement_device_count(const Module *m)
{
    int64_t last = 0;
    bool has_channel = false;
    FOR_EACH_COMPUTATION(c, m) {
        FOR_EACH_INSTR(in, c) {
            bool is_routed = (in->op == OP_SEND || in->op == OP_RECV) && !instr_needs_route(in) &&
                             !attr_int(in, ATTR_IS_HOST_TRANSFER);
            if (is_routed || (op_is_exchange(in->op) && !op_has(in->op, TRAIT_TRANSFER)))
                return 1;
            has_channel |= instr_needs_route(in);
            last = max64(last, min64(stated_home(in), INT32_MAX));
        }
    }
    return has_channel ? last + 1 : 1;
}

typedef struct {
    Builder b; /* At the end of the device's new entry. */
    int device;
    const unsigned *talk;
    int64_t *callee_homes, *homes; /* By the ids of computations, and of the old entry's instrs. */
    Instr **copies;                /* On this device. */
    int64_t first_channel;
    Instr *last_talker;
} Placer;

/* Its own statement, or one from within what it calls. */
static int64_t implied_home(const Placer *p, const Instr *in)
{
    int64_t home = stated_home(in);
    for (int i = 0, count = instr_callee_count(in); i < count && home == EVERYWHERE; i++)
        home = p->callee_homes[instr_callee(in, i)->id];
    return home;
}

/* Without a statement it stays with its done, or with its operands. The host talks to device 0. */
static int64_t find_home(const Placer *p, const Instr *in)
{
    if (in->op == OP_PARAMETER || in->op == OP_CONSTANT ||
        (in->op == OP_AFTER_ALL && !in->operand_count && !instr_has_control_edges(in)))
        return EVERYWHERE;
    if (op_has(in->op, TRAIT_FINISHES) && p->homes[in->operands[0]->id] != EVERYWHERE)
        return p->homes[in->operands[0]->id];
    int64_t home = implied_home(p, in);
    if (home == EVERYWHERE && op_has(in->op, TRAIT_STARTS) && instr_only_user(in))
        home = stated_home(instr_only_user(in));
    for (int i = 0; i < in->operand_count && home == EVERYWHERE; i++)
        home = p->homes[in->operands[i]->id];
    bool runs_once = instr_talk(p->talk, in) || instr_has_effect(in) || instr_has_control_edges(in);
    return home == EVERYWHERE && runs_once ? 0 : home;
}

static void survey(Placer *p, const Module *m)
{
    p->callee_homes = NEW_ARRAY(p->b.arena, int64_t, m->id_limit);
    p->homes = NEW_ARRAY(p->b.arena, int64_t, m->entry->id_limit);
    FOR_EACH_COMPUTATION(c, m) {
        int64_t *home = &p->callee_homes[c->id];
        *home = EVERYWHERE;
        FOR_EACH_INSTR(in, c) {
            p->first_channel = max64(p->first_channel, attr_int(in, ATTR_CHANNEL_ID));
            if (*home == EVERYWHERE && instr_talk(p->talk, in))
                *home = implied_home(p, in);
        }
    }
    p->first_channel = min64(p->first_channel, INT64_MAX / 2) + 1;
    FOR_EACH_INSTR(in, m->entry)
        p->homes[in->id] = find_home(p, in);
}

static Instr *in_turn(Placer *p, Instr *talker)
{
    if (p->last_talker)
        instr_add_control_edge(p->last_talker, talker);
    return p->last_talker = talker;
}

static Instr *add_transfer(Placer *p, const Instr *about, Opcode op, const Shape *shape,
                           Instrs operands, int64_t channel)
{
    Instr *in = instr_new(p->b.computation, NULL, op, shape, operands);
    in->span = about->span;
    attr_set_int(in, ATTR_CHANNEL_ID, channel);
    return in_turn(p, in);
}

/* This device's part in telling device `to` that `from` has run, and if `with_value`, its value. */
static void convey(Placer *p, const Instr *from, int64_t to, bool with_value)
{
    int64_t channel = p->first_channel++;
    if (p->device != to && p->device != p->homes[from->id])
        return;
    Shapes *shapes = builder_shapes(&p->b);
    Instr *token = build_token(&p->b);
    const Shape *data = with_value ? from->shape : token->shape;
    const Shape *open =
        shape_tuple(shapes, SHAPES(data, shape_scalar(shapes, TYPE_U32), token->shape));
    if (p->device == to) {
        Instr *start = add_transfer(p, from, OP_RECV, open, INSTRS(token), channel);
        const Shape *result = shape_tuple(shapes, SHAPES(data, token->shape));
        Instr *done = add_transfer(p, from, OP_RECV_DONE, result, INSTRS(start), channel);
        if (with_value)
            p->copies[from->id] = build_get_tuple_element(&p->b, done, 0);
    } else {
        Instr *value = with_value ? p->copies[from->id] : token;
        Instr *start = add_transfer(p, from, OP_SEND, open, INSTRS(value, token), channel);
        add_transfer(p, from, OP_SEND_DONE, token->shape, INSTRS(start), channel);
    }
}

/* Brings a value to a device, once. */
static void fetch(Placer *p, Map *fetched, const Instr *value, int64_t to)
{
    const void *key = (const void *)((uintptr_t)value->id * MAX_DEVICES + to + 1);
    int64_t home = p->homes[value->id];
    if (home == EVERYWHERE || home == to || map_get(fetched, key))
        return;
    map_put(fetched, key, p);
    convey(p, value, to, true);
}

static void place(Placer *p, Map *fetched, const Instr *in)
{
    int64_t home = p->homes[in->id];
    Instrs before = instr_predecessors(in);
    for (int i = 0; i < in->operand_count; i++)
        fetch(p, fetched, in->operands[i], home);
    FOR_EACH(first, before)
        if (p->homes[(*first)->id] != home && instr_talk(p->talk, *first))
            convey(p, *first, home, false);
    if (home != EVERYWHERE && home != p->device)
        return;
    Instr **operands = NEW_ARRAY(p->b.arena, Instr *, in->operand_count);
    for (int i = 0; i < in->operand_count; i++)
        operands[i] = p->copies[in->operands[i]->id];
    Instr *copy = instr_clone(p->b.computation, NULL, in, (Instrs){operands, in->operand_count});
    p->copies[in->id] = instr_talk(p->talk, in) ? in_turn(p, copy) : copy;
}

/* What the other devices call holds their sends and recvs, which must not count as this one's. */
static void remove_unreachable(Arena *arena, Module *m)
{
    bool *reached = NEW_ARRAY(arena, bool, m->id_limit);
    reached[m->entry->id] = true;
    for (Computation *c = m->last; c; c = c->previous) {
        FOR_EACH_INSTR(in, c)
            for (int i = 0, count = instr_callee_count(in); reached[c->id] && i < count; i++)
                reached[instr_callee(in, i)->id] = true;
    }
    FOR_EACH_COMPUTATION(c, m)
        if (!reached[c->id])
            computation_remove(c);
}

void placement_select(Module *m, int device)
{
    Arena arena = {0};
    Computation *whole = m->entry;
    Placer p = {.b = {.arena = &arena}, .device = device, .talk = talk_by_computation(&arena, m)};
    survey(&p, m);
    p.copies = NEW_ARRAY(&arena, Instr *, whole->id_limit);
    Instrs order = exchange_order(&arena, whole, p.talk);
    Computation *part = computation_new(m, whole->name);
    p.b = builder_at_end(part, &arena);
    Map fetched = {.arena = &arena};
    FOR_EACH(in, order)
        place(&p, &fetched, *in);
    fetch(&p, &fetched, whole->root, 0);
    computation_set_root(part, device ? build_tuple(&p.b, NO_INSTRS) : p.copies[whole->root->id]);
    computation_index_parameters(part);
    m->entry = part;
    if (device) {
        module_set_attr(m, ATTR_ENTRY_LAYOUT,
                        (AttrValue){.signature = computation_signature(part)});
        m->attrs = attrs_without(&m->arena, m->attrs, ATTR_INPUT_OUTPUT_ALIAS);
    }
    remove_unreachable(&arena, m);
    arena_free(&arena);
    module_normalize(m);
}
