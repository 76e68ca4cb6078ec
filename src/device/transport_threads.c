/* Devices as threads: a message is handed over by putting it in the addressee's inbox. */
#include "device/transport.h"
#include "runtime/host.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

/* How often a device that has a CPU to itself looks for a message before it sleeps. */
enum { SPINS = 100000 };

typedef struct Inbox Inbox;

struct Inbox {
    Transport transport;
    Inbox *all;
    int spins, open; /* The first inbox counts those that are open. */
    Message *ready;  /* Taken from `posted`, oldest first. */

    _Alignas(64) _Atomic(Message *) posted; /* Newest first. */
    atomic_bool asleep;
    pthread_mutex_t lock;
    pthread_cond_t woken;
};

static void post(Transport *t, int to, Message *m)
{
    Inbox *inbox = &((Inbox *)t)->all[to];
    m->next = NULL;
    while (!atomic_compare_exchange_weak(&inbox->posted, &m->next, m))
        continue;
    if (inbox->asleep) {
        pthread_mutex_lock(&inbox->lock);
        pthread_cond_signal(&inbox->woken);
        pthread_mutex_unlock(&inbox->lock);
    }
}

static void await_post(Inbox *inbox, int milliseconds)
{
    for (int i = 0; i < inbox->spins; i++)
        if (atomic_load_explicit(&inbox->posted, memory_order_relaxed))
            return;
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += milliseconds * 1000000L;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_mutex_lock(&inbox->lock);
    inbox->asleep = true;
    while (!inbox->posted && pthread_cond_timedwait(&inbox->woken, &inbox->lock, &until) == 0)
        continue;
    inbox->asleep = false;
    pthread_mutex_unlock(&inbox->lock);
}

static Message *next(Transport *t, int milliseconds)
{
    Inbox *inbox = (Inbox *)t;
    if (!inbox->ready && milliseconds)
        await_post(inbox, milliseconds);
    if (!inbox->ready && inbox->posted) {
        for (Message *m = atomic_exchange(&inbox->posted, NULL), *older; m; m = older) {
            older = m->next;
            m->next = inbox->ready;
            inbox->ready = m;
        }
    }
    Message *m = inbox->ready;
    if (m)
        inbox->ready = m->next;
    return m;
}

static void close_inbox(Transport *t, bool in_step)
{
    (void)in_step;
    Inbox *inbox = (Inbox *)t;
    for (Message *m; (m = next(t, 0));)
        free(m);
    pthread_mutex_destroy(&inbox->lock);
    pthread_cond_destroy(&inbox->woken);
    if (--inbox->all->open == 0)
        free(inbox->all);
}

bool transport_open_threads(Transport **ends, int size)
{
    Inbox *all = aligned_alloc(_Alignof(Inbox), size * sizeof *all);
    if (!all)
        return false;
    int spins = size <= runtime_cpu_count() ? SPINS : 0;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    for (int i = 0; i < size; i++) {
        Transport t = {.rank = i, .size = size, .post = post, .next = next, .close = close_inbox};
        all[i] = (Inbox){.transport = t, .all = all, .spins = spins, .open = size};
        pthread_mutex_init(&all[i].lock, NULL);
        pthread_cond_init(&all[i].woken, &monotonic);
        ends[i] = &all[i].transport;
    }
    pthread_condattr_destroy(&monotonic);
    return true;
}
