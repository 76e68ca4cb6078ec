/* What executables share: threads and working memory. Any number of threads may run
 * executables on one context at once. */
#pragma once

#include "base/common.h"
#include "runtime/runtime.h"

typedef struct Context Context;

/* Each of the first `teams` runs that go on at once has `threads` threads, its caller's included;
 * 0 is every CPU that the process may use. A further one has only its caller's. Threads start, and
 * memory is taken, when they are first needed. */
Context *context_new(int threads, int teams);
void context_free(Context *context); /* Accepts NULL. Nothing may be running. */

/* What one run has to itself. It is kept for the next, so that threads and pages stay warm. */
typedef struct Session Session;
struct Session {
    Runtime *rt;
    char *memory; /* Aligned to 64 bytes. */

    /* The context's own. */
    int64_t capacity;
    int threads;
    bool busy;
    Session *next;
};

/* A session with at least `bytes` of memory, and `thread_bytes` more for each of its threads; or
 * NULL if there is not that much. */
Session *context_enter(Context *context, int64_t bytes, int64_t thread_bytes);
void context_leave(Context *context, Session *session);
