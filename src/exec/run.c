/* Runs a table of steps. The address of every array is worked out once, at the start, so a step in
 * a loop costs little more than a call. */
#include "exec/executable.h"

#include "base/process.h"
#include "interp/element.h"
#include "runtime/copy.h"
#include "runtime/float_mode.h"
#include "runtime/pool.h"
#include "runtime/random.h"

#include <inttypes.h>

typedef struct {
    Run run;
    Device *device;
    Diags *diags;
    void **addresses;    /* Of all the table's arrays. */
    char *thread_memory; /* For parallel loops: the executable's thread_bytes for each thread. */
    const Executable *exe;
    bool failed;
} Execution;

/* Returns the step to go on with, or NULL at the end. `arrays` are the addresses of its own. */
typedef const Step *Runner(Execution *x, const Step *s, void **arrays);

static const Step *next_if(Execution *x, const Step *s, bool ok)
{
    x->failed = !ok;
    return ok ? s + 1 : NULL;
}

static void *address_of(const Run *run, Location location)
{
    switch (location.kind) {
    case LOCATION_PARAMETER:
        return (void *)run->inputs[location.at];
    case LOCATION_RESULT:
        return run->outputs[location.at];
    case LOCATION_CONSTANT:
        return (void *)run->constants[location.at];
    default:
        return run->workspace + location.at;
    }
}

static void *scratch_of(const Step *s, void **arrays)
{
    return arrays[s->arrays.count - 1];
}

static const Step *run_kernel(Execution *x, const Step *s, void **arrays)
{
    const KernelCode *k = s->kernel;
    Runtime *rt = x->run.rt;
    RtTask *task = k->compiled ? (RtTask *)k->compiled : evaluate_task;
    void *env = k->compiled ? (void *)arrays : &(Evaluation){k->evaluator, arrays};
    if (k->tasks > 1)
        rt->parallel(rt, task, env, k->tasks, k->by_owner ? (k->tasks - 1) / rt->threads + 1 : 1);
    else
        task(rt, env, 0, 1);
    return s + 1;
}

static const Step *run_copy(Execution *x, const Step *s, void **arrays)
{
    Copy c = s->copy;
    if (c.rows > 1 || c.offset)
        copy_rows((char *)arrays[1] + c.offset, c.stride, arrays[0], c.bytes, c.rows);
    else
        copy_array(x->run.rt, arrays[1], arrays[0], c.bytes);
    return s + 1;
}

static int64_t start_value(const Index *start, void **arrays);

static int64_t atom_value(const Index *atom, void **arrays)
{
    const StartIndex *scalar = atom->value;
    int64_t x = atom->operand ? start_value(atom->operand, arrays)
                              : element_index(scalar->type, arrays[scalar->array], 0);
    if (atom->divisor)
        return atom->kind == INDEX_DIV ? x / atom->divisor : x % atom->divisor;
    return min64(max64(x, atom->low), atom->high);
}

static int64_t start_value(const Index *start, void **arrays)
{
    int64_t sum = start->constant;
    FOR_EACH(term, start->terms)
        sum += term->scale * atom_value(term->atom, arrays);
    return sum;
}

static void *subarray_at(Subarray part, void **arrays)
{
    return (char *)arrays[part.array] + start_value(part.start, arrays) * type_bytes(part.type);
}

static const Step *run_contraction(Execution *x, const Step *s, void **arrays)
{
    const Contraction *c = s->contraction;
    const KernelCode *k = s->kernel;
    Runtime *rt = x->run.rt;
    const void *operands[] = {subarray_at(c->operands[0], arrays),
                              subarray_at(c->operands[1], arrays)};
    void *result = subarray_at(c->result, arrays);
    if (c->winograd) {
        rt->winograd_f32(rt, c->winograd, operands[0], operands[1], result, scratch_of(s, arrays));
        return s + 1;
    }
    RtContract *by_type[2][3] = {{rt->contract_narrow_u32, rt->contract_u32, rt->contract_u64},
                                 {rt->contract_narrow_f32, rt->contract_f32, rt->contract_f64}};
    Type type = c->result.type;
    RtEpilogue *epilogue = !k ? NULL : k->compiled ? (RtEpilogue *)k->compiled : evaluate_epilogue;
    void *env = !k || k->compiled ? (void *)arrays : &(Evaluation){k->evaluator, arrays};
    by_type[type_is(type, CLASS_FLOAT)][contraction_is_narrow(c) ? 0 : type_bits(type) / 32](
        rt, &c->loops, operands[c->swapped], operands[!c->swapped], result, epilogue, env);
    return s + 1;
}

static const Step *run_sort(Execution *x, const Step *s, void **arrays)
{
    RtSort sort = *s->sort;
    if (s->kernel) {
        sort.less = s->kernel->compiled ? (RtComparator *)s->kernel->compiled : evaluate_comparator;
        sort.context = s->kernel->evaluator;
    }
    x->run.rt->sort(x->run.rt, &sort, arrays, arrays + s->operand_count, scratch_of(s, arrays));
    return s + 1;
}

static const Step *run_top_k(Execution *x, const Step *s, void **arrays)
{
    x->run.rt->top_k(x->run.rt, s->top_k, arrays[0], arrays[1], arrays[2], scratch_of(s, arrays));
    return s + 1;
}

static const Step *run_fft(Execution *x, const Step *s, void **arrays)
{
    Runtime *rt = x->run.rt;
    RtTransform *transform = s->fft->is_double ? rt->fft_f64 : rt->fft_f32;
    transform(rt, s->fft, arrays[0], arrays[1], scratch_of(s, arrays));
    return s + 1;
}

static const Step *run_custom_call(Execution *x, const Step *s, void **arrays)
{
    return next_if(x, s,
                   custom_call_run(s->custom_call, arrays, arrays + s->operand_count, x->diags));
}

static const Step *run_exchange(Execution *x, const Step *s, void **arrays)
{
    return next_if(x, s,
                   x->device->exchange(x->device, s->exchange, (const void *const *)arrays,
                                       arrays + s->operand_count));
}

static const Step *run_random_state(Execution *x, const Step *s, void **arrays)
{
    memcpy(arrays[0], x->run.random, min64(s->arrays.at[0].bytes, sizeof x->run.random));
    random_advance(x->run.random, s->random_delta);
    return s + 1;
}

static const Step *run_step(Execution *x, const Step *s, void **arrays, int threads);

typedef struct {
    const Execution *x;
    const Step *loop;
} Iterations;

static void run_iterations(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    const Iterations *job = env;
    const ParallelLoop *loop = job->loop->parallel;
    const Sequence *body = job->loop->sequences.at[1];
    const Runtime *team = job->x->run.rt;
    Execution x = *job->x;
    x.run.rt = rt;
    int64_t thread = (rt->thread_scratch - team->thread_scratch) / RT_THREAD_SCRATCH_BYTES;
    char *memory = x.thread_memory + thread * x.exe->thread_bytes;
    void **own = (void **)(memory + loop->bytes), **shared = x.addresses + body->at->first_array;
    for (int64_t i = 0; i < loop->array_count; i++)
        own[i] = loop->offsets[i] < 0 ? shared[i] : memory + loop->offsets[i];
    for (int64_t i = begin; i < end; i++) {
        element_set_int(loop->counter.type, memory, 0, i);
        FOR_EACH(s, *body)
            run_step(&x, s, own + (s->first_array - body->at->first_array), team->threads);
    }
}

/* Whether threads would end at about the same time, if each took whole iterations. */
static bool shares_evenly(const ParallelLoop *loop, int64_t threads)
{
    return loop && threads > 1 && (loop->trips % threads == 0 || loop->trips >= 4 * threads);
}

static const Step *run_while(Execution *x, const Step *s, UNUSED void **arrays)
{
    const ParallelLoop *loop = s->parallel;
    Runtime *rt = x->run.rt;
    if (shares_evenly(loop, rt->threads)) {
        rt->parallel(rt, run_iterations, &(Iterations){x, s}, loop->trips, 1);
        element_set_int(loop->counter.type, address_of(&x->run, loop->counter.location), 0,
                        loop->trips);
        return s + 1;
    }
    CompiledLoop *whole = (CompiledLoop *)s->compiled_loop;
    return whole ? next_if(x, s, whole(&x->run)) : s->sequences.at[0]->at;
}

static const Step *run_test(Execution *x, const Step *s, UNUSED void **arrays)
{
    const Step *loop = s->caller;
    return *(char *)x->addresses[loop->first_array] ? loop->sequences.at[1]->at : loop + 1;
}

static const Step *run_repeat(Execution *x, const Step *s, UNUSED void **arrays)
{
    x->failed = __atomic_load_n(x->run.stopped, __ATOMIC_RELAXED);
    return x->failed ? NULL : s->caller->sequences.at[0]->at;
}

static const Step *run_case(UNUSED Execution *x, const Step *s, void **arrays)
{
    int64_t last = s->sequences.count - 1, branch = 0;
    if (s->arrays.count)
        branch = s->arrays.at[0].type == TYPE_PRED ? !*(char *)arrays[0] : *(int32_t *)arrays[0];
    return s->sequences.at[branch < 0 || branch > last ? last : branch]->at;
}

static const Step *run_return(UNUSED Execution *x, const Step *s, UNUSED void **arrays)
{
    return s->caller ? s->caller + 1 : NULL;
}

static Runner *const runners[STEP_KIND_COUNT] = {
    [STEP_KERNEL] = run_kernel,
    [STEP_COPY] = run_copy,
    [STEP_CONTRACTION] = run_contraction,
    [STEP_SORT] = run_sort,
    [STEP_TOP_K] = run_top_k,
    [STEP_FFT] = run_fft,
    [STEP_CUSTOM_CALL] = run_custom_call,
    [STEP_EXCHANGE] = run_exchange,
    [STEP_RANDOM_STATE] = run_random_state,
    [STEP_WHILE] = run_while,
    [STEP_CASE] = run_case,
    [STEP_TEST] = run_test,
    [STEP_REPEAT] = run_repeat,
    [STEP_RETURN] = run_return,
};

/* If so many threads are running such steps at once, each is charged its share of the time. */
static const Step *run_step(Execution *x, const Step *s, void **arrays, int threads)
{
    if (!x->exe->times || step_is_control_flow(s))
        return runners[s->kind](x, s, arrays);
    StepTime *time = &x->exe->times[s->number];
    double start = seconds_now();
    const Step *next = runners[s->kind](x, s, arrays);
    time->nanoseconds += (int64_t)((seconds_now() - start) * 1e9 / threads);
    time->calls++;
    return next;
}

static void find_addresses(Execution *x, const Executable *exe)
{
    FOR_EACH(sequence, exe->sequences)
        FOR_EACH(s, **sequence)
            for (int64_t i = 0; i < s->arrays.count; i++)
                x->addresses[s->first_array + i] = address_of(&x->run, s->arrays.at[i].location);
}

bool executable_run(const Executable *exe, Context *context, Device *device,
                    const void *const *inputs, void *const *outputs, Diags *diags)
{
    static const int never = 0;
    if (exe->communicates && !device)
        return diag_error(diags, NOWHERE,
                          "the module communicates, so it needs a device to run on");
    /* The workspace is followed by the addresses, and then by the threads' own memory. */
    int64_t bytes,
        addresses = rt_round_up(exe->array_count * (int64_t)sizeof(void *), BUFFER_ALIGNMENT);
    Session *session = checked_add(exe->workspace_bytes, addresses, &bytes)
                           ? context_enter(context, bytes, exe->thread_bytes)
                           : NULL;
    if (!session)
        return diag_error(diags, NOWHERE, "out of memory: the workspace takes %" PRId64 " bytes",
                          exe->workspace_bytes);
    Execution x = {{session->rt, inputs, outputs, session->memory, exe->constant_data,
                    .stopped = device ? &device->stopped : &never},
                   device,
                   diags,
                   .addresses = (void **)(session->memory + exe->workspace_bytes),
                   .thread_memory = session->memory + bytes,
                   .exe = exe};
    random_seed(x.run.random, exe->seed);
    find_addresses(&x, exe);
    unsigned mode = float_mode_get();
    float_mode_set(exe->flushes_subnormals ? mode | FLOAT_MODE_FLUSH : mode);
    for (const Step *s = VEC_LAST(&exe->sequences)->at; s;)
        s = run_step(&x, s, x.addresses + s->first_array, 1);
    float_mode_set(mode);
    context_leave(context, session);
    return !x.failed;
}
