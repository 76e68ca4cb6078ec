/* A parallel loop is cut into chunks, and each thread is dealt a run of them, so that loop after
 * loop it meets the same data. A thread that runs out takes from the far end of another's run. The
 * caller waits only for chunks that were taken: a worker that the system has set aside delays
 * nobody. */
#include "runtime/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    CHUNKS_PER_THREAD = 16,
    POOL_SPINS = 1000,  /* A waiting thread spins this often, */
    POOL_YIELDS = 2000, /* then yields this often, and then a worker sleeps. */
};

typedef struct {
    _Alignas(64) _Atomic uint64_t run; /* Its first chunk, and above that, its end. */
    _Alignas(64) Runtime view;         /* What its tasks get. */
    pthread_t thread;
} Worker;

struct RtPool {
    /* The current loop, which cannot change while a chunk of it is taken and not done. */
    RtTask *task;
    void *env;
    int64_t count, grain, grains, chunks;
    _Atomic int64_t unfinished;
    _Atomic uint64_t loops; /* How many have begun. */

    _Atomic int sleepers;
    _Atomic bool stopping;
    bool launched;
    int threads, running;
    int64_t scratch_bytes;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    Worker workers[]; /* The first is the caller. */
};

_Static_assert(sizeof(Worker) <= RT_THREAD_BYTES && sizeof(struct RtPool) <= RT_THREAD_BYTES,
               "the size that pool_start asks for");

static void pool_pause(int64_t waited)
{
    if (waited >= POOL_SPINS)
        sched_yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

/* Returns a chunk from the front or the back of a worker's run, or -1. */
static int64_t worker_take(Worker *w, bool front)
{
    uint64_t run = atomic_load_explicit(&w->run, memory_order_relaxed);
    while ((uint32_t)run < run >> 32)
        if (atomic_compare_exchange_weak(&w->run, &run, front ? run + 1 : run - (1ULL << 32)))
            return front ? (uint32_t)run : (int64_t)(run >> 32) - 1;
    return -1;
}

static void pool_work(struct RtPool *p, int self)
{
    int64_t done = 0;
    for (int i = 0; i < p->threads; i++) {
        Worker *owner = &p->workers[(self + i) % p->threads];
        for (int64_t chunk; (chunk = worker_take(owner, i == 0)) >= 0; done++) {
            int64_t begin = p->grains * chunk / p->chunks * p->grain;
            int64_t end = p->grains * (chunk + 1) / p->chunks * p->grain;
            p->task(&p->workers[self].view, p->env, begin, rt_min(end, p->count));
        }
    }
    if (done)
        p->unfinished -= done;
}

static void pool_await_loop(struct RtPool *p, uint64_t seen)
{
    for (int waited = 0; waited < POOL_SPINS + POOL_YIELDS; waited++) {
        if (p->loops != seen)
            return;
        pool_pause(waited);
    }
    pthread_mutex_lock(&p->mutex);
    p->sleepers++;
    while (p->loops == seen)
        pthread_cond_wait(&p->wake, &p->mutex);
    p->sleepers--;
    pthread_mutex_unlock(&p->mutex);
}

static void *worker_main(void *argument)
{
    Worker *w = argument;
    struct RtPool *p = w->view.pool;
    for (uint64_t seen = p->loops; !p->stopping; seen = p->loops) {
        pool_work(p, (int)(w - p->workers));
        pool_await_loop(p, seen);
    }
    return NULL;
}

static void pool_announce(struct RtPool *p)
{
    p->loops++;
    if (p->sleepers) {
        pthread_mutex_lock(&p->mutex);
        pthread_cond_broadcast(&p->wake);
        pthread_mutex_unlock(&p->mutex);
    }
}

static void pool_launch(Runtime *rt)
{
    struct RtPool *p = rt->pool;
    p->launched = true;
    for (int i = 0; i < p->threads; i++) {
        p->workers[i].view = *rt;
        p->workers[i].view.threads = 1;
        p->workers[i].view.thread_scratch += i * p->scratch_bytes;
    }
    for (Worker *w = &p->workers[1]; p->running < p->threads; w++, p->running++)
        if (pthread_create(&w->thread, NULL, worker_main, w) != 0)
            break;
}

static void pool_parallel(Runtime *rt, RtTask *task, void *env, int64_t count, int64_t grain)
{
    if (rt->threads == 1 || count <= grain) {
        if (count > 0)
            task(rt, env, 0, count);
        return;
    }
    struct RtPool *p = rt->pool;
    if (!p->launched)
        pool_launch(rt);
    int64_t grains = rt_pieces(count, grain);
    int64_t chunks = rt_min(grains, (int64_t)p->threads * CHUNKS_PER_THREAD);
    p->task = task;
    p->env = env;
    p->count = count;
    p->grain = grain;
    p->grains = grains;
    p->chunks = chunks;
    atomic_store_explicit(&p->unfinished, chunks, memory_order_relaxed);
    for (int i = 0; i < p->threads; i++) {
        uint64_t first = rt_pieces(chunks * i, p->threads);
        uint64_t end = rt_pieces(chunks * (i + 1), p->threads);
        atomic_store_explicit(&p->workers[i].run, first | end << 32, memory_order_release);
    }
    pool_announce(p);
    pool_work(p, 0);
    for (int64_t waited = 0; p->unfinished; waited++)
        pool_pause(waited);
}

Runtime *pool_start(void *memory, int threads, int64_t scratch_bytes)
{
    int64_t own_bytes = pool_bytes(threads, 0);
    memset(memory, 0, own_bytes);
    Runtime *rt = memory;
    struct RtPool *p = (struct RtPool *)((char *)memory + RT_THREAD_BYTES);
    *rt = (Runtime){.parallel = pool_parallel, .threads = threads, .pool = p};
    rt->thread_scratch = (char *)memory + own_bytes;
    p->threads = threads;
    p->running = 1;
    p->scratch_bytes = scratch_bytes;
    pthread_mutex_init(&p->mutex, NULL);
    pthread_cond_init(&p->wake, NULL);
    return rt;
}

void pool_stop(Runtime *rt)
{
    struct RtPool *p = rt->pool;
    p->stopping = true;
    pool_announce(p);
    for (int i = 1; i < p->running; i++)
        pthread_join(p->workers[i].thread, NULL);
    pthread_mutex_destroy(&p->mutex);
    pthread_cond_destroy(&p->wake);
}
