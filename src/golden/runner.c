/* Runs a suite's cases on several threads, and reports them in order. */
#include "golden/trial.h"

typedef struct {
    const Suite *suite;
    SuiteOptions options;
    Outcome *outcomes;
    Claims claims;
    atomic_llong started;
    pthread_mutex_t lock; /* For the two below. */
    bool *finished;
    int64_t reported;
} Runner;

static void run_case(Runner *r, int64_t index)
{
    Outcome *outcome = &r->outcomes[index];
    *outcome = (Outcome){.test = &r->suite->cases.at[index]};
    if (*r->options.cancel)
        return;
    double start = seconds_now();
    trial_run(&(Trial){outcome->test, &r->options, &r->claims, outcome, .arena = &outcome->arena});
    outcome->seconds = seconds_now() - start;
}

static void *work(void *runner)
{
    Runner *r = runner;
    int64_t count = r->suite->cases.count;
    for (int64_t index; (index = r->started++) < count;) {
        run_case(r, index);
        pthread_mutex_lock(&r->lock);
        r->finished[index] = true;
        while (r->reported < count && r->finished[r->reported] && !*r->options.cancel)
            r->options.report(r->options.user, &r->outcomes[r->reported++]);
        pthread_mutex_unlock(&r->lock);
    }
    return NULL;
}

void suite_run(const Suite *suite, SuiteOptions options, Outcome *outcomes)
{
    Runner r = {suite, options, outcomes, .claims.lock = PTHREAD_MUTEX_INITIALIZER,
                .lock = PTHREAD_MUTEX_INITIALIZER};
    Arena *arena = r.claims.claimed.arena = &r.claims.arena;
    int64_t wanted = min64(options.jobs, suite->cases.count) - 1, helpers = 0;
    pthread_t *threads = NEW_ARRAY(arena, pthread_t, max64(wanted, 0));
    r.finished = NEW_ARRAY(arena, bool, suite->cases.count);
    while (helpers < wanted && pthread_create(&threads[helpers], NULL, work, &r) == 0)
        helpers++;
    work(&r);
    while (helpers > 0)
        pthread_join(threads[--helpers], NULL);
    arena_free(arena);
}

void outcome_free(Outcome *outcome)
{
    buf_free(&outcome->details);
    arena_free(&outcome->arena);
}
