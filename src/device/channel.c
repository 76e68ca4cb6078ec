/* The exchanges whose data travels in messages, so that no sender waits. */
#include "device/endpoint.h"

#include <stdlib.h>
#include <string.h>

static bool send_parts(Endpoint *e, int to, int64_t channel, const void *const *inputs)
{
    const Exchange *x = e->current;
    if (to == NO_DEVICE)
        return true;
    int64_t size = 0;
    for (int i = 0; i < x->part_count; i++)
        size += x->parts[i].bytes;
    Message *m = message_new(e, channel, size);
    if (!m)
        return false;
    char *at = m->data;
    for (int i = 0; i < x->part_count; i++)
        if (x->parts[i].bytes)
            at = mempcpy(at, inputs[i], x->parts[i].bytes);
    endpoint_post(e, to, m);
    /* A device that only sends must still hear of a failure. */
    endpoint_poll(e);
    return !DEVICE_STOPPED(&e->device) || endpoint_fail(e, STATUS_STOPPED, NO_DEVICE, NULL);
}

/* Takes the result of a wait. */
static bool unpack_parts(const Exchange *x, Message *m, void *const *outputs)
{
    if (!m)
        return false;
    const char *at = m->data;
    for (int i = 0; i < x->part_count; at += x->parts[i++].bytes)
        if (x->parts[i].bytes)
            memcpy(outputs[i], at, x->parts[i].bytes);
    free(m);
    return true;
}

/* What a device gets if no pair names it as a target. */
static bool zero_parts(const Exchange *x, void *const *outputs)
{
    for (int i = 0; i < x->part_count; i++)
        if (x->parts[i].bytes)
            memset(outputs[i], 0, x->parts[i].bytes);
    return true;
}

bool channel_send(Endpoint *e, const Exchange *x, const void *const *inputs, void *const *outputs)
{
    (void)outputs;
    return send_parts(e, x->roles[e->rank].target, x->site.channel, inputs);
}

/* Returns the context of an unused claim, or 0 without memory. */
static uint32_t open_claim(Endpoint *e)
{
    int64_t context = e->closed_claim;
    if (context) {
        e->closed_claim = e->claims[context - 1].serial;
        return context;
    }
    if (e->claim_count == e->claim_capacity) {
        int64_t capacity = 2 * e->claim_capacity + 16;
        Claim *claims =
            capacity > UINT32_MAX ? NULL : realloc(e->claims, capacity * sizeof *claims);
        if (!claims)
            return 0;
        e->claims = claims;
        e->claim_capacity = capacity;
    }
    return ++e->claim_count;
}

/* A recv claims the channel's next message, and its context leads the done to that claim, through
 * whatever tuples and loops lie between them. */
bool channel_recv(Endpoint *e, const Exchange *x, const void *const *inputs, void *const *outputs)
{
    (void)inputs;
    uint32_t context = open_claim(e);
    if (!context)
        return endpoint_fail(e, STATUS_NO_MEMORY, NO_DEVICE, NULL);
    int source = x->roles[e->rank].source;
    Queue *queue = source == NO_DEVICE ? NULL : endpoint_queue(e, source, x->site.channel);
    e->claims[context - 1] = (Claim){true, queue, queue ? queue->claimed++ : 0};
    memcpy(outputs[x->part_count], &context, sizeof context);
    return true;
}

bool channel_recv_done(Endpoint *e, const Exchange *x, const void *const *inputs,
                       void *const *outputs)
{
    uint32_t context;
    memcpy(&context, inputs[x->part_count], sizeof context);
    if (context == 0 || context > e->claim_count || !e->claims[context - 1].open)
        return endpoint_fail(e, STATUS_NO_RECV, NO_DEVICE, NULL);
    Claim claim = e->claims[context - 1];
    e->claims[context - 1] = (Claim){.serial = e->closed_claim};
    e->closed_claim = context;
    if (!claim.queue)
        return zero_parts(x, outputs);
    return unpack_parts(x, endpoint_take(e, claim.queue, claim.serial), outputs);
}

bool channel_permute(Endpoint *e, const Exchange *x, const void *const *inputs,
                     void *const *outputs)
{
    const Role *role = &x->roles[e->rank];
    if (!send_parts(e, role->target, CHANNEL_COLLECTIVES, inputs))
        return false;
    if (role->source == NO_DEVICE)
        return zero_parts(x, outputs);
    return unpack_parts(x, endpoint_take_collective(e, role->source), outputs);
}

/* ragged-all-to-all. The four lists have an equal run of entries for each member. A message is, for
 * each entry of a run, a Stretch and then its data. */

enum { RAGGED_INPUT, RAGGED_OUTPUT, INPUT_OFFSETS, SEND_SIZES, OUTPUT_OFFSETS, RECEIVE_SIZES };

typedef struct {
    int64_t offset, size;
} Stretch;

typedef struct {
    const Part *parts;
    const void *const *inputs;
    int64_t run;
} Ragged;

static int64_t ragged_entry(const Ragged *r, int list, int64_t i)
{
    const void *at = r->inputs[list];
    return r->parts[list].unit == 8 ? ((const int64_t *)at)[i] : ((const int32_t *)at)[i];
}

static bool stretch_fits(Stretch s, const Part *part)
{
    return s.size == 0 || (s.offset >= 0 && s.size > 0 && s.size <= part->rows - s.offset);
}

static Stretch sent_stretch(const Ragged *r, int offsets, int64_t i)
{
    return (Stretch){ragged_entry(r, offsets, i), ragged_entry(r, SEND_SIZES, i)};
}

static bool ragged_send(Endpoint *e, const Ragged *r, int64_t first, int to)
{
    const Part *input = &r->parts[RAGGED_INPUT];
    int64_t size = 0;
    for (int64_t i = first; i < first + r->run; i++) {
        Stretch s = sent_stretch(r, INPUT_OFFSETS, i);
        if (!stretch_fits(s, input))
            return endpoint_fail(e, STATUS_OUT_OF_RANGE, to, NULL);
        size += (int64_t)sizeof s + s.size * input->unit;
    }
    Message *m = message_new(e, CHANNEL_COLLECTIVES, size);
    if (!m)
        return false;
    char *at = m->data;
    for (int64_t i = first; i < first + r->run; i++) {
        Stretch from = sent_stretch(r, INPUT_OFFSETS, i), into = sent_stretch(r, OUTPUT_OFFSETS, i);
        at = mempcpy(at, &into, sizeof into);
        if (from.size && input->unit)
            at = mempcpy(at, (const char *)r->inputs[RAGGED_INPUT] + from.offset * input->unit,
                         from.size * input->unit);
    }
    endpoint_post(e, to, m);
    return true;
}

static bool ragged_receive(Endpoint *e, const Ragged *r, int64_t first, int from, char *out)
{
    const Part *output = &r->parts[RAGGED_OUTPUT];
    Message *m = endpoint_take_collective(e, from);
    if (!m)
        return false;
    bool fits = true;
    const char *at = m->data;
    for (int64_t i = first; fits && i < first + r->run; i++) {
        Stretch s;
        memcpy(&s, at, sizeof s);
        fits = stretch_fits(s, output) && s.size == ragged_entry(r, RECEIVE_SIZES, i);
        if (fits && s.size && output->unit)
            memcpy(out + s.offset * output->unit, at + sizeof s, s.size * output->unit);
        at += sizeof s + s.size * output->unit;
    }
    free(m);
    return fits || endpoint_fail(e, STATUS_OUT_OF_RANGE, from, NULL);
}

bool channel_ragged_all_to_all(Endpoint *e, const Exchange *x, const void *const *inputs,
                               void *const *outputs)
{
    Group group = x->roles[e->rank].group;
    if (!group.size)
        return endpoint_fail(e, STATUS_NO_GROUP, NO_DEVICE, NULL);
    const Part *sizes = &x->parts[SEND_SIZES];
    Ragged r = {x->parts, inputs, sizes->bytes / sizes->unit / group.size};
    if (x->parts[RAGGED_OUTPUT].bytes)
        memmove(outputs[0], inputs[RAGGED_OUTPUT], x->parts[RAGGED_OUTPUT].bytes);
    for (int i = 0; i < group.size; i++)
        if (!ragged_send(e, &r, i * r.run, group.members[i]))
            return false;
    for (int i = 0; i < group.size; i++)
        if (!ragged_receive(e, &r, i * r.run, group.members[i], outputs[0]))
            return false;
    return true;
}
