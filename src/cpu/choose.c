/* Starting the C compiler takes as long as a few hundred million cycles, and an executable may run
 * once or a million times. So nothing is compiled if evaluating it all takes next to no time,
 * in a run that is as short or that hardly notices. Otherwise everything is, but for the cheapest
 * kernels, up to a small share of the whole run. */
#include "cpu/choose.h"

#include "cpu/emit.h"

#include <math.h>
#include <stdlib.h>

enum {
    NEGLIGIBLE_CYCLES = 200000, /* Of one run. */
    EVALUATED_PERCENT = 2,      /* Of the cycles of a run. */
    MINOR_PERCENT = 8,          /* Of those of a run, if all is compiled. */
    COMPILED_SPEEDUP = 10,      /* Over the evaluator, generously. */
    SCALAR_SPEEDUP = 100,       /* Likewise, of a kernel without loops. */
    PRODUCTS_PER_CYCLE = 32,
};

/* A step that is compiled or not, as a whole. */
typedef struct {
    Step *step;
    double cycles; /* If it is evaluated, in one run of the executable. */
} Work;

typedef VEC(Work) WorkVec;

static double axes_size(RtAxes axes)
{
    double size = 1;
    FOR_EACH(axis, axes)
        size *= (double)axis->size;
    return size;
}

static double comparisons(const RtSort *sort)
{
    return (double)sort->outer * (double)sort->inner * (double)sort->length *
           log2((double)sort->length + 1);
}

/* What a step takes however its kernel runs, or less. */
static double library_cycles(const Step *s)
{
    if (s->kind == STEP_SORT)
        return comparisons(s->sort) / 2;
    if (s->kind != STEP_CONTRACTION)
        return 0;
    const RtContraction *c = &s->contraction->loops;
    return axes_size(c->batch) * axes_size(c->rows) * axes_size(c->columns) * axes_size(c->depth) /
           PRODUCTS_PER_CYCLE / (s->contraction->winograd ? 4 : 1);
}

typedef struct {
    double evaluated, compiled;
} Cycles;

static Cycles kernel_cycles(const Step *s)
{
    Arena arena = {0};
    Kernel kernel = evaluator_arrange(&arena, s->kernel->nest, false);
    bool has_loops = false;
    FOR_EACH(statement, kernel.body->statements)
        has_loops |= statement->loop != NULL;
    arena_free(&arena);
    double cycles = s->kind == STEP_SORT ? kernel.cycles * comparisons(s->sort) : kernel.cycles;
    return (Cycles){cycles, cycles / (has_loops ? COMPILED_SPEEDUP : SCALAR_SPEEDUP)};
}

/* Returns the cycles that a run is sure to take, even if all is compiled. Fills `compiled` with
 * the cycles of each step's kernel in one run, by the step's number. */
static double list_work(Arena *arena, const Executable *exe, bool whole_loops, WorkVec *work,
                        double *compiled)
{
    const Module *m = VEC_LAST(&exe->sequences)->computation->module;
    int64_t *within = NEW_ARRAY(arena, int64_t, m->id_limit); /* The tight loop's place, from 1. */
    double sure = 0;
    for (int64_t i = exe->sequences.count - 1; i >= 0; i--) {
        const Sequence *sequence = exe->sequences.at[i];
        FOR_EACH(s, *sequence) {
            int64_t place = within[sequence->computation->id];
            if (!place && (s->kernel || (whole_loops && step_is_tight_loop(s)))) {
                VEC_PUSH(arena, work, {.step = s});
                place = work->count;
            }
            Cycles cycles = s->kernel ? kernel_cycles(s) : (Cycles){0};
            compiled[s->number] = sequence->runs * cycles.compiled;
            if (s->kernel)
                work->at[place - 1].cycles += sequence->runs * cycles.evaluated;
            for (int64_t k = 0; step_is_control_flow(s) && k < s->sequences.count; k++)
                within[s->sequences.at[k]->computation->id] = place;
            sure += sequence->fewest_runs * (library_cycles(s) + cycles.compiled);
        }
    }
    return sure;
}

static int costlier_first(const void *a, const void *b)
{
    const Work *x = a, *y = b;
    return x->cycles != y->cycles ? (x->cycles < y->cycles ? 1 : -1)
                                  : (int)(x->step->number - y->step->number);
}

/* Drops what is not worth compiling. */
static void keep_costly(WorkVec *work, double run_cycles)
{
    double all = 0;
    FOR_EACH(w, *work)
        all += w->cycles;
    if (all < NEGLIGIBLE_CYCLES && (run_cycles < NEGLIGIBLE_CYCLES || 10 * all < run_cycles)) {
        work->count = 0;
        return;
    }
    qsort(work->at, work->count, sizeof *work->at, costlier_first);
    double allowance = run_cycles * EVALUATED_PERCENT / 100;
    while (work->count && VEC_LAST(work).cycles <= allowance)
        allowance -= VEC_POP(work).cycles;
}

static void mark_minor_kernels(const Executable *exe, const double *compiled, double run_cycles)
{
    FOR_EACH(sequence, exe->sequences)
        FOR_EACH(s, **sequence)
            if (s->kernel)
                s->kernel->is_minor = compiled[s->number] < run_cycles * MINOR_PERCENT / 100;
}

Steps steps_to_compile(Arena *scratch, const Executable *exe, KernelChoice choice, bool whole_loops)
{
    WorkVec work = {0};
    Steps steps = {0};
    double *compiled = NEW_ARRAY(scratch, double, exe->step_count);
    double run_cycles =
        choice == KERNELS_EVALUATED ? 0 : list_work(scratch, exe, whole_loops, &work, compiled);
    if (choice == KERNELS_AUTO) {
        keep_costly(&work, run_cycles);
        mark_minor_kernels(exe, compiled, run_cycles);
    }
    FOR_EACH(w, work)
        if (choice == KERNELS_COMPILED || !w->step->kernel || !kernel_is_too_large(w->step->kernel))
            VEC_PUSH(scratch, &steps, w->step);
    return steps;
}
