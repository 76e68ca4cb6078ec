#include "run/crew.h"

#include "run/outcome.h"

#include <pthread.h>

typedef struct Crew Crew;

typedef struct {
    Hand hand;
    Crew *crew;
    Endpoint *endpoint;
    pthread_t thread;
    bool ok;
} Berth;

struct Crew {
    CrewTask *task;
    Berth *berths;
    int size;
    pthread_mutex_t gate; /* Held while threads start, since none can end without the others. */
    bool is_complete;
};

/* Devices settle twice: when they have ended, and when they have looked for messages left over. */
static bool settle(Berth *b, bool ok)
{
    Endpoint *e = b->endpoint;
    if (!ok)
        endpoint_fail(e, b->hand.diags.errors ? STATUS_FAILED : STATUS_STOPPED, NO_DEVICE, NULL);
    for (int i = 0; e->outcome.status > STATUS_STUCK && i < b->crew->size; i++)
        endpoint_stop(b->crew->berths[i].endpoint);
    if (!endpoint_settle(e, "", 0))
        return false;
    endpoint_check_channels(e);
    return endpoint_settle(e, "", 0);
}

static void *work(void *berth)
{
    Berth *b = berth;
    pthread_mutex_lock(&b->crew->gate);
    pthread_mutex_unlock(&b->crew->gate);
    if (b->crew->is_complete) {
        bool ok = b->crew->task(&b->hand);
        b->ok = b->endpoint ? settle(b, ok) : ok;
    }
    return NULL;
}

static void work_all(Crew *c)
{
    int started = 1;
    pthread_mutex_lock(&c->gate);
    while (started < c->size &&
           pthread_create(&c->berths[started].thread, NULL, work, &c->berths[started]) == 0)
        started++;
    c->is_complete = started == c->size;
    pthread_mutex_unlock(&c->gate);
    work(c->berths);
    for (int i = 1; i < started; i++)
        pthread_join(c->berths[i].thread, NULL);
}

static void connect_all(Crew *c, Arena *arena, HostTransfer *host)
{
    Transport **ends = NEW_ARRAY(arena, Transport *, c->size);
    if (!transport_open_threads(ends, c->size))
        out_of_memory();
    for (int i = 0; i < c->size; i++) {
        Endpoint *e = c->berths[i].endpoint = endpoint_new(ends[i]);
        if (!e)
            out_of_memory();
        e->host_transfer = host;
        e->host = &c->berths[i].hand;
        c->berths[i].hand.device = &e->device;
    }
}

static bool conclude(const Crew *c, const Plan *plan, Diags *diags)
{
    const Berth *b = c->berths;
    if (!c->is_complete)
        return diag_error(diags, NOWHERE, "cannot start a thread for each of %d devices", c->size);
    if (b->endpoint && !b->ok) {
        b += outcome_culprit(b->endpoint);
        outcome_report(b->endpoint, plan, &b->hand.diags, diags);
        return false;
    }
    while (b->ok && b < c->berths + c->size - 1)
        b++;
    diags_merge(diags, b->ok ? &c->berths->hand.diags : &b->hand.diags);
    return b->ok;
}

bool crew_run(const Plan *plan, CrewTask *task, HostTransfer *host, void *context, Diags *diags)
{
    Arena arena = {0};
    Berth only;
    Crew c = {task, plan->devices > 1 ? NEW_ARRAY(&arena, Berth, plan->devices) : &only,
              plan->devices, PTHREAD_MUTEX_INITIALIZER, false};
    for (int i = 0; i < c.size; i++)
        c.berths[i] = (Berth){.hand = {.number = i, .context = context}, .crew = &c};
    if (plan->communicates)
        connect_all(&c, &arena, host);
    work_all(&c);
    bool ok = conclude(&c, plan, diags);
    for (Berth *b = c.berths; b < c.berths + c.size; b++) {
        Transport *end = b->endpoint ? b->endpoint->transport : NULL;
        endpoint_free(b->endpoint);
        if (end)
            end->close(end, true);
        diags_free(&b->hand.diags);
    }
    arena_free(&arena);
    return ok;
}
