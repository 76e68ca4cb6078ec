/* Events. Nearly all are ready from the start, and are then one of two constants. */
#include "pjrt/plugin.h"

#include <stdlib.h>

typedef struct Listening {
    PjrtListener *listener;
    void *context;
    struct Listening *next;
} Listening;

struct PjrtEvent {
    atomic_bool is_ready;
    atomic_int references; /* 0 in a constant. */
    pthread_mutex_t lock;
    pthread_cond_t fired;
    Listening *listeners;
};

PjrtEvent event_ready = {.is_ready = true}, event_of_deleted = {.is_ready = true};

PjrtEvent *event_new(void)
{
    PjrtEvent *event = small_alloc(sizeof *event);
    *event = (PjrtEvent){false, 2, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL};
    return event;
}

void event_release(PjrtEvent *event)
{
    if (event && event->references && --event->references == 0)
        free(event);
}

void event_fire(PjrtEvent *event)
{
    pthread_mutex_lock(&event->lock);
    event->is_ready = true;
    pthread_cond_broadcast(&event->fired);
    pthread_mutex_unlock(&event->lock);
    for (Listening *l = event->listeners, *next; l; l = next) {
        next = l->next;
        l->listener(NULL, l->context);
        free(l);
    }
    event_release(event);
}

bool event_is_ready(PjrtEvent *event)
{
    return event->is_ready;
}

void event_await(PjrtEvent *event)
{
    if (event->is_ready)
        return;
    pthread_mutex_lock(&event->lock);
    while (!event->is_ready)
        pthread_cond_wait(&event->fired, &event->lock);
    pthread_mutex_unlock(&event->lock);
}

static PjrtError *outcome_of(const PjrtEvent *event)
{
    return event == &event_of_deleted ? error_of_deleted() : NULL;
}

/* Returns false if it is too late. */
static bool add_listener(PjrtEvent *event, Listening listening)
{
    pthread_mutex_lock(&event->lock);
    bool is_pending = !event->is_ready;
    if (is_pending) {
        listening.next = event->listeners;
        *(event->listeners = small_alloc(sizeof listening)) = listening;
    }
    pthread_mutex_unlock(&event->lock);
    return is_pending;
}

PJRT(Event_Destroy)
{
    event_release(a->event);
    return NULL;
}

PJRT(Event_Error)
{
    return outcome_of(a->event);
}

PJRT(Event_Await)
{
    event_await(a->event);
    return outcome_of(a->event);
}

PJRT(Event_OnReady)
{
    if (a->event->is_ready || !add_listener(a->event, (Listening){a->listener, a->context, NULL}))
        a->listener(outcome_of(a->event), a->context);
    return NULL;
}
