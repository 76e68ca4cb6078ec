/* A parallel loop is cut into chunks, and each thread is dealt a run of them, so that loop after
 * loop it meets the same data. A thread that runs out takes from the far end of another's run. The
 * caller waits only for chunks that were taken: a worker that the system has set aside delays
 * nobody. */
#include "runtime/pool.h"

#include "runtime/float_mode.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

enum {
    CHUNKS_PER_THREAD = 16,
    /* A thread that waits spins this long, and then sleeps. It never yields: on a busy machine that
     * gives a whole time slice away, whereas a thread that is woken runs at once. */
    WORKER_SPIN_NANOSECONDS = 1000000,
    CALLER_SPIN_NANOSECONDS = 5000000,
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
    unsigned float_mode;      /* The caller's, so that it does not matter who takes a chunk. */
    _Atomic int64_t finished; /* Of its chunks. */
    _Atomic int64_t loops;    /* How many have begun. */

    _Atomic int sleepers, caller_cpu;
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

/* Where the calling thread runs, or -1. */
static int pool_cpu(void)
{
#ifdef CPU_SET
    return sched_getcpu();
#else
    return -1;
#endif
}

static int64_t pool_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Waits until *counter, which only grows, is at least `wanted`. */
static void pool_await(struct RtPool *p, _Atomic int64_t *counter, int64_t wanted,
                       int64_t spin_nanoseconds)
{
    for (int64_t spins = 1, since = 0; *counter < wanted; spins++) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
        if (spins % 64)
            continue;
        since = since ? since : pool_clock();
        if (pool_clock() - since < spin_nanoseconds)
            continue;
        pthread_mutex_lock(&p->mutex);
        p->sleepers++;
        while (*counter < wanted)
            pthread_cond_wait(&p->wake, &p->mutex);
        p->sleepers--;
        pthread_mutex_unlock(&p->mutex);
    }
}

/* To be called after a counter grows. */
static void pool_wake(struct RtPool *p)
{
    if (p->sleepers) {
        pthread_mutex_lock(&p->mutex);
        pthread_cond_broadcast(&p->wake);
        pthread_mutex_unlock(&p->mutex);
    }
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
            float_mode_set(p->float_mode);
            p->task(&p->workers[self].view, p->env, begin, rt_min(end, p->count));
        }
    }
    if (done == 0)
        return;
    int64_t chunks = p->chunks;
    if (atomic_fetch_add(&p->finished, done) + done == chunks && self != 0)
        pool_wake(p);
}

/* A scheduler may keep a worker on the CPU of the thread that woke it, for longer than a model
 * runs. This moves it to a CPU of its own, and leaves it free to move again. */
static void worker_spread(const struct RtPool *p, int self)
{
#ifdef CPU_SET
    cpu_set_t allowed, own;
    int cpu = p->caller_cpu;
    if (cpu < 0 || sched_getcpu() != cpu || sched_getaffinity(0, sizeof allowed, &allowed) != 0 ||
        CPU_COUNT(&allowed) < p->threads)
        return;
    for (int passed = 0; passed < self; passed += CPU_ISSET(cpu, &allowed) != 0)
        cpu = (cpu + 1) % CPU_SETSIZE;
    CPU_ZERO(&own);
    CPU_SET(cpu, &own);
    sched_setaffinity(0, sizeof own, &own);
    sched_setaffinity(0, sizeof allowed, &allowed);
#else
    (void)p;
    (void)self;
#endif
}

static void *worker_main(void *argument)
{
    Worker *w = argument;
    struct RtPool *p = w->view.pool;
    int self = (int)(w - p->workers);
    for (int64_t seen = p->loops; !p->stopping; seen = p->loops) {
        worker_spread(p, self);
        pool_work(p, self);
        pool_await(p, &p->loops, seen + 1, WORKER_SPIN_NANOSECONDS);
    }
    return NULL;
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
    atomic_store_explicit(&p->caller_cpu, pool_cpu(), memory_order_relaxed);
    if (!p->launched)
        pool_launch(rt);
    int64_t grains = rt_pieces(count, grain);
    int64_t chunks = rt_min(grains, (int64_t)p->threads * CHUNKS_PER_THREAD);
    p->task = task;
    p->env = env;
    p->float_mode = float_mode_get();
    p->count = count;
    p->grain = grain;
    p->grains = grains;
    p->chunks = chunks;
    atomic_store_explicit(&p->finished, 0, memory_order_relaxed);
    for (int i = 0; i < p->threads; i++) {
        uint64_t first = rt_pieces(chunks * i, p->threads);
        uint64_t end = rt_pieces(chunks * (i + 1), p->threads);
        atomic_store_explicit(&p->workers[i].run, first | end << 32, memory_order_release);
    }
    p->loops++;
    pool_wake(p);
    pool_work(p, 0);
    pool_await(p, &p->finished, chunks, CALLER_SPIN_NANOSECONDS);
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
    p->loops++;
    pool_wake(p);
    for (int i = 1; i < p->running; i++)
        pthread_join(p->workers[i].thread, NULL);
    pthread_mutex_destroy(&p->mutex);
    pthread_cond_destroy(&p->wake);
}
