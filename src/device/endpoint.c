/* Every wait is for one device, so a deadlock is a wait for a device that has ended, or a cycle of
 * waits. The first shows at once, since a device that ends tells all the others. To find a cycle, a
 * device that has waited a while sends a probe to the one that it waits for, which passes it on if
 * it is waiting too. A probe that comes back proves the deadlock (Chandy, Misra and Haas, 1983). */
#include "device/endpoint.h"

#include <stdlib.h>
#include <string.h>

enum {
    PATIENCE_MS = 50, /* Of silence, before a probe. */
    GRACE_MS = 3000,  /* After a failure, for other processes to say how they ended. */
};

typedef struct {
    int origin, hops;
    int64_t received; /* By the sender, from the addressee: with more under way, it may yet wake. */
} Probe;

Endpoint *endpoint_new(Transport *transport)
{
    Endpoint *e = calloc(1, sizeof *e);
    if (!e)
        return NULL;
    e->device.exchange = endpoint_exchange;
    e->transport = transport;
    e->rank = transport->rank;
    e->outcome.status = STATUS_DONE;
    e->peers = calloc(transport->size, sizeof *e->peers);
    e->sends = calloc(transport->size, sizeof *e->sends);
    e->receives = calloc(transport->size, sizeof *e->receives);
    if (!e->peers || !e->sends || !e->receives) {
        endpoint_free(e);
        return NULL;
    }
    e->size = transport->size;
    for (int i = 0; i < e->size; i++)
        e->peers[i].collectives.from = e->peers[i].outcomes.from = i;
    return e;
}

static void queue_clear(Queue *queue)
{
    for (Message *m = queue->first, *next; m; m = next) {
        next = m->next;
        free(m);
    }
}

void endpoint_free(Endpoint *e)
{
    if (!e)
        return;
    for (int i = 0; i < QUEUE_BUCKETS; i++) {
        for (Queue *queue = e->channels[i], *next; queue; queue = next) {
            next = queue->next;
            queue_clear(queue);
            free(queue);
        }
    }
    for (int i = 0; i < e->size; i++) {
        queue_clear(&e->peers[i].collectives);
        queue_clear(&e->peers[i].outcomes);
        free(e->peers[i].report);
    }
    free(e->peers);
    free(e->claims);
    free(e->sends);
    free(e->receives);
    free(e->scratch.at);
    free(e);
}

void endpoint_stop(Endpoint *e)
{
    __atomic_store_n(&e->device.stopped, 1, __ATOMIC_RELAXED);
}

bool endpoint_fail(Endpoint *e, Status status, int peer, const CallSite *other)
{
    if (e->outcome.status != STATUS_DONE)
        return false;
    e->outcome = (Outcome){.status = status, .peer = peer};
    if (e->current)
        e->outcome.site = e->current->site;
    if (other)
        e->outcome.other = *other;
    return false;
}

/* Messages and queues. */

static Message *message_allocate(const Endpoint *e, int64_t channel, int64_t size)
{
    Message *m = malloc(sizeof *m + size);
    if (!m)
        return NULL;
    *m = (Message){.from = e->rank, .channel = channel, .size = size};
    if (e->current) {
        m->signature = e->current->signature;
        m->site = e->current->site;
    }
    return m;
}

Message *message_new(Endpoint *e, int64_t channel, int64_t size)
{
    Message *m = message_allocate(e, channel, size);
    if (!m)
        endpoint_fail(e, STATUS_NO_MEMORY, NO_DEVICE, NULL);
    return m;
}

Message *message_small(Endpoint *e, int64_t channel, const void *data, int64_t size)
{
    Message *m = message_allocate(e, channel, size);
    if (!m)
        abort();
    if (size)
        memcpy(m->data, data, size);
    return m;
}

Queue *endpoint_queue(Endpoint *e, int from, int64_t channel)
{
    if (channel == CHANNEL_COLLECTIVES)
        return &e->peers[from].collectives;
    if (channel == CHANNEL_OUTCOMES)
        return &e->peers[from].outcomes;
    Queue **link = &e->channels[((uint64_t)channel * 61 + from) % QUEUE_BUCKETS];
    while (*link && ((*link)->from != from || (*link)->channel != channel))
        link = &(*link)->next;
    if (!*link) {
        if (!(*link = malloc(sizeof **link)))
            abort();
        **link = (Queue){.from = from, .channel = channel};
    }
    return *link;
}

static Message *queue_remove(Queue *queue, int64_t serial)
{
    Message *before = NULL, *m = queue->first;
    for (; m->serial != serial; m = m->next)
        before = m;
    *(before ? &before->next : &queue->first) = m->next;
    if (queue->last == m)
        queue->last = before;
    return m;
}

static Outcome outcome_in(const Message *m)
{
    Outcome outcome;
    memcpy(&outcome, m->data, sizeof outcome);
    return outcome;
}

/* A device that is stuck stops no other, so that each gets to say where it is stuck itself. */
static void file_message(Endpoint *e, Message *m)
{
    Queue *queue = endpoint_queue(e, m->from, m->channel);
    m->next = NULL;
    m->serial = queue->arrived++;
    *(queue->last ? &queue->last->next : &queue->first) = m;
    queue->last = m;
    e->peers[m->from].received++;
    if (m->channel != CHANNEL_OUTCOMES)
        e->unreceived++;
    else if (outcome_in(m).status > STATUS_STUCK)
        endpoint_stop(e);
}

void endpoint_post(Endpoint *e, int to, Message *m)
{
    e->peers[to].sent++;
    if (to == e->rank)
        file_message(e, m);
    else
        e->transport->post(e->transport, to, m);
}

/* Waiting. */

/* For a device that is in no cycle of waits. Returns whether anything came. */
static bool take_in(Endpoint *e, int milliseconds)
{
    Message *m = e->transport->next(e->transport, milliseconds);
    if (!m)
        return false;
    if (m->channel == CHANNEL_PROBES)
        free(m);
    else
        file_message(e, m);
    return true;
}

void endpoint_poll(Endpoint *e)
{
    while (take_in(e, 0))
        continue;
}

static void send_probe(Endpoint *e, int to, int origin, int hops)
{
    Probe probe = {origin, hops, e->peers[to].received};
    e->transport->post(e->transport, to, message_small(e, CHANNEL_PROBES, &probe, sizeof probe));
}

/* Returns whether it has come full circle. */
static bool pass_probe(Endpoint *e, Message *m, int awaited)
{
    Probe probe;
    memcpy(&probe, m->data, sizeof probe);
    bool blocked = probe.received == e->peers[m->from].sent;
    free(m);
    if (blocked && probe.origin != e->rank && probe.hops < e->size)
        send_probe(e, awaited, probe.origin, probe.hops + 1);
    return blocked && probe.origin == e->rank;
}

static bool has_ended(const Endpoint *e, int device)
{
    return e->peers[device].outcomes.first;
}

static bool await_message(Endpoint *e, const Queue *queue, int64_t serial)
{
    int from = queue->from;
    int64_t waited = 0;
    for (bool probed = false; queue->arrived <= serial;) {
        if (DEVICE_STOPPED(&e->device) || from == e->rank || has_ended(e, from))
            return endpoint_fail(e, STATUS_STUCK, from, NULL);
        if (e->timeout && waited / 1000 >= e->timeout)
            return endpoint_fail(e, STATUS_TIMED_OUT, from, NULL);
        Message *m = e->transport->next(e->transport, PATIENCE_MS);
        if (!m) {
            waited += PATIENCE_MS;
            if (!probed)
                send_probe(e, from, e->rank, 0);
            probed = true;
        } else if (m->channel != CHANNEL_PROBES) {
            file_message(e, m);
            probed = false;
        } else if (pass_probe(e, m, from)) {
            return endpoint_fail(e, STATUS_STUCK, from, NULL);
        }
    }
    return true;
}

Message *endpoint_take(Endpoint *e, Queue *queue, int64_t serial)
{
    if (!await_message(e, queue, serial))
        return NULL;
    Message *m = queue_remove(queue, serial);
    e->unreceived--;
    if (m->signature == e->current->signature)
        return m;
    endpoint_fail(e, STATUS_MISMATCH, m->from, &m->site);
    free(m);
    return NULL;
}

Message *endpoint_take_collective(Endpoint *e, int from)
{
    Queue *queue = &e->peers[from].collectives;
    return endpoint_take(e, queue, queue->claimed++);
}

Message *endpoint_take_answer(Endpoint *e, int from)
{
    while (!e->peers[from].collectives.first && !has_ended(e, from))
        take_in(e, PATIENCE_MS);
    return endpoint_take_collective(e, from);
}

/* Ending. */

static void announce(Endpoint *e, const char *text, int64_t size)
{
    Message *full = message_new(e, CHANNEL_OUTCOMES, (int64_t)sizeof(Outcome) + size);
    if (full) {
        memcpy(full->data, &e->outcome, sizeof(Outcome));
        memcpy(full->data + sizeof(Outcome), text, size);
        endpoint_post(e, 0, full);
    }
    for (int to = full ? 1 : 0; to < e->size; to++)
        endpoint_post(e, to, message_small(e, CHANNEL_OUTCOMES, &e->outcome, sizeof(Outcome)));
}

static bool is_failing(const Endpoint *e)
{
    return e->outcome.status != STATUS_DONE || DEVICE_STOPPED(&e->device);
}

bool endpoint_settle(Endpoint *e, const char *text, int64_t size)
{
    announce(e, text, size);
    /* A thread ends when it is told to, but nothing reaches a process that is busy. */
    bool remote = e->transport->trade, done = true;
    int64_t grace = GRACE_MS;
    for (Peer *peer = e->peers; peer < e->peers + e->size; peer++) {
        while (!peer->outcomes.first && grace > 0)
            if (!take_in(e, PATIENCE_MS) && remote && is_failing(e))
                grace -= PATIENCE_MS;
        free(peer->report);
        peer->report = peer->outcomes.first;
        peer->outcome = (Outcome){.status = STATUS_SILENT};
        if (peer->report)
            peer->outcome = outcome_in(queue_remove(&peer->outcomes, peer->report->serial));
        done &= peer->outcome.status == STATUS_DONE;
    }
    return done;
}

Payload endpoint_peer_text(const Endpoint *e, int peer)
{
    Message *m = e->peers[peer].report;
    return (Payload){m->data + sizeof(Outcome), m->size - (int64_t)sizeof(Outcome)};
}

static void check_queue(Endpoint *e, const Queue *queue)
{
    if (queue->first)
        endpoint_fail(e, STATUS_UNRECEIVED, queue->from, &queue->first->site);
}

void endpoint_check_channels(Endpoint *e)
{
    if (!e->unreceived)
        return;
    for (int i = 0; i < QUEUE_BUCKETS; i++)
        for (const Queue *queue = e->channels[i]; queue; queue = queue->next)
            check_queue(e, queue);
    for (int i = 0; i < e->size; i++)
        check_queue(e, &e->peers[i].collectives);
}
