#include "exec/context.h"

#include "base/pages.h"
#include "exec/buffers.h"
#include "interp/tensor.h"
#include "runtime/host.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

struct Context {
    int threads, teams;
    pthread_mutex_t lock; /* For the list, and who is busy. */
    Session *sessions;    /* Those with a team come first. */
};

Context *context_new(int threads, int teams)
{
    Context *context = malloc(sizeof *context);
    if (!context)
        out_of_memory();
    *context = (Context){threads, teams, PTHREAD_MUTEX_INITIALIZER, NULL};
    return context;
}

void context_free(Context *context)
{
    if (!context)
        return;
    for (Session *s = context->sessions, *next; s; s = next) {
        next = s->next;
        runtime_free(s->rt);
        free(s->memory);
        free(s);
    }
    free(context);
}

static Session *take_idle_session(Context *context)
{
    pthread_mutex_lock(&context->lock);
    Session **link = &context->sessions;
    int busy = 0;
    for (; *link && (*link)->busy; link = &(*link)->next)
        busy++;
    if (!*link && (*link = calloc(1, sizeof **link)))
        (*link)->threads = busy < context->teams ? context->threads : 1;
    Session *s = *link;
    if (s)
        s->busy = true;
    pthread_mutex_unlock(&context->lock);
    return s;
}

/* Much memory is in huge pages where the system has them, which spares misses in the TLB. */
static bool session_reserve(Session *s, int64_t bytes)
{
    if (s->memory && bytes <= s->capacity)
        return true;
    free(s->memory);
    s->memory = NULL;
    if (!memory_has_room(bytes))
        return false;
    int64_t unit = bytes >= HUGE_PAGE_BYTES / 2 ? HUGE_PAGE_BYTES : BUFFER_ALIGNMENT;
    s->capacity = (bytes / unit + 1) * unit;
    s->memory = aligned_alloc(unit, s->capacity);
    if (s->memory && unit == HUGE_PAGE_BYTES)
        (void)madvise(s->memory, s->capacity, MADV_HUGEPAGE);
    return s->memory;
}

Session *context_enter(Context *context, int64_t bytes, int64_t thread_bytes)
{
    Session *s = take_idle_session(context);
    if (!s)
        return NULL;
    s->rt = s->rt ? s->rt : runtime_new(s->threads);
    if (s->rt && checked_add(bytes, s->rt->threads * thread_bytes, &bytes) &&
        session_reserve(s, bytes))
        return s;
    context_leave(context, s);
    return NULL;
}

void context_leave(Context *context, Session *session)
{
    pthread_mutex_lock(&context->lock);
    session->busy = false;
    pthread_mutex_unlock(&context->lock);
}
