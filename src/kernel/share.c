/* How threads share a kernel. It is cut into tasks along one loop that only stores, so that no sum
 * is split, and no result depends on the number of threads. */
#include "kernel/loops.h"

#include <math.h>

enum {
    TASK_CYCLES = 8000, /* Less is not worth handing to another thread. */
    MAX_TASKS = 256,
    ENOUGH_TASKS = 16,
    LEAST_OWNED_WINDOW = 64, /* Elements that pay for asking whose they are. */
};

static int64_t loop_trips(const Kernel *kernel, const Loop *loop)
{
    return max64(index_extent(loop->counter) / loop_step(kernel, loop), 1);
}

/* Whether nothing later in the kernel needs the loop to have run. */
static bool loop_only_stores(const Loop *loop)
{
    FOR_EACH(statement, loop->statements)
        if (statement->kept)
            return false;
    return !loop->reduces && !loop->folds;
}

/* How many tasks it could be divided into, here or further in; marks the loop if `commit`. A loop
 * further in is a second choice: each task repeats the statements on the way to it. */
static int64_t choose_shared(const Kernel *kernel, Loop *loop, bool commit)
{
    if (!loop_only_stores(loop))
        return 1;
    int64_t here =
        loop->counter && loop->iteration == ITERATE_FREELY ? loop_trips(kernel, loop) : 1;
    int64_t inside = 1;
    FOR_EACH(statement, loop->statements)
        if (statement->loop && here < ENOUGH_TASKS)
            inside = max64(inside, choose_shared(kernel, statement->loop, false));
    FOR_EACH(statement, loop->statements)
        if (statement->loop && !loop_only_stores(statement->loop) && loop->counter)
            inside = 1;
    /* Tasks that each visit every row should each have a good stretch of it. */
    if (loop->counter)
        inside /= loop->iteration == ITERATE_IN_ORDER ? 32 : 2;
    if (here >= inside) {
        loop->shared = commit && here > 1;
        return here;
    }
    FOR_EACH(statement, loop->statements)
        if (statement->loop && commit)
            choose_shared(kernel, statement->loop, true);
    return inside;
}

void loops_share(Kernel *kernel)
{
    int64_t worthwhile = (int64_t)fmin(kernel->cycles / TASK_CYCLES, MAX_TASKS);
    if (worthwhile > 1)
        kernel->tasks = min64(worthwhile, choose_shared(kernel, kernel->body, true));
}

/* Its one inner loop, if it has no other and stores nothing itself. */
static Loop *only_inner_loop(const Loop *loop)
{
    Loop *inner = NULL;
    FOR_EACH(statement, loop->statements) {
        if (statement->loop ? inner != NULL : statement->node->kind == NODE_STORE)
            return NULL;
        inner = statement->loop ? statement->loop : inner;
    }
    return inner;
}

/* Where a window starts: the index of its first store, less the terms that vary within it. NULL if
 * one of those is more than a counter. */
static const Index *window_start(Arena *arena, const Loop *window)
{
    const Node *store = window->owners.at[0];
    while (store->kind == NODE_FOR)
        store = store->operands.at[0];
    VEC(Term) terms = {0};
    FOR_EACH(term, store->index->terms) {
        if (term->atom->loops < window->counter->loops)
            VEC_PUSH(arena, &terms, *term);
        else if (term->atom->kind != INDEX_COUNTER)
            return NULL;
    }
    Index start = {.high = store->index->high,
                   .constant = store->index->constant,
                   .terms = {terms.at, terms.count}};
    return COPY_ARRAY(arena, &start, 1);
}

/* Windows that run freely are either the same place or apart, so their start tells their owner. */
void loops_share_by_owner(Arena *arena, Kernel *kernel)
{
    Loop *windows = NULL, *window = only_inner_loop(kernel->body);
    for (; window && window->iteration == ITERATE_IN_ORDER; window = only_inner_loop(window))
        windows = window;
    if (!windows || !window || kernel->tasks > 1 || kernel->cycles < ENOUGH_TASKS * TASK_CYCLES ||
        window->iteration != ITERATE_FREELY || window->reduces || window->folds ||
        index_extent(window->counter) < LEAST_OWNED_WINDOW)
        return;
    window->owned_by = window_start(arena, window);
    kernel->by_owner = window->owned_by;
    kernel->tasks = kernel->by_owner ? MAX_TASKS : 1;
}

static bool has_shared_loop(const Loop *loop)
{
    FOR_EACH(statement, loop->statements)
        if (statement->loop && has_shared_loop(statement->loop))
            return true;
    return loop->shared;
}

bool statement_is_for_one_task(const Statement *statement)
{
    const Loop *loop = statement->loop;
    return loop ? loop_only_stores(loop) && !has_shared_loop(loop)
                : statement->node->kind == NODE_STORE;
}
