#include "base/process.h"
#include "cpu/cpu.h"
#include "cpu/profile.h"
#include "cpu/units.h"
#include "interp/tensor.h"
#include "runtime/host.h"
#include "runtime/random.h"
#include "runtime/run.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { LARGE_PAGE = 2 << 20 };

/* The loops are arranged and the vectors spelt out already, so -O2 would mostly cost time. The
 * second flag lets gcc form fused multiply-adds. */
static const char compiler_flags[] = "-O1 -fexpensive-optimizations -ffp-contract=fast";

/* What one run needs. It is kept for the next, so that threads and pages stay warm. */
typedef struct Session Session;
struct Session {
    Run run; /* First, so that `tick` can find the rest. */
    Session *next;
    bool busy;
    double last_tick;
    StepTime *times;
};

struct Executable {
    Arena arena;
    const Module *module;
    CpuOptions options;
    Emitter emitted;
    const void **constants;
    Compiled *code;
    int (*entry)(Run *run);
    pthread_mutex_t lock; /* For the sessions and the arena. */
    Session *sessions;
};

static bool compile(Executable *exe, Diags *diags)
{
    Emitter *e = &exe->emitted;
    if (!emit_module(e, exe->module))
        return false;
    exe->constants = NEW_ARRAY(&exe->arena, const void *, buffers_constant_count(e->plan));
    for (int64_t i = 0; i < buffers_constant_count(e->plan); i++)
        exe->constants[i] = e->constants[i] ? e->constants[i]->data : NULL;
    Units units = units_split(e, exe->module, runtime_cpu_count());
    CompileJob job = {units.at, units.count, compiler_flags, exe->options.progress,
                      exe->options.progress_context};
    exe->code = compile_units(&job, diags);
    if (!exe->code)
        return false;
    exe->entry = (int (*)(Run *))compiled_symbol(exe->code, "run_module");
    return exe->entry ||
           diag_error(diags, NOWHERE, "the C compiler's output lacks its entry point");
}

Executable *cpu_compile(const Module *m, CpuOptions options, Diags *diags)
{
    Arena arena = {0};
    Executable *exe = NEW(&arena, Executable);
    *exe = (Executable){arena, m, options, .lock = PTHREAD_MUTEX_INITIALIZER};
    exe->emitted = (Emitter){&exe->arena, diags,
                             options.vector_bytes ? options.vector_bytes : runtime_vector_bytes(),
                             .profile = options.profile};
    bool ok = compile(exe, diags);
    buf_free(&exe->emitted.program);
    if (ok)
        return exe;
    cpu_free(exe);
    return NULL;
}

void cpu_free(Executable *exe)
{
    if (!exe)
        return;
    for (Session *s = exe->sessions; s; s = s->next) {
        runtime_free(s->run.rt);
        free(s->run.workspace);
    }
    compiled_free(exe->code);
    Arena arena = exe->arena;
    arena_free(&arena);
}

static void tick(Run *run, int step)
{
    Session *s = (Session *)run;
    double now = seconds_now();
    s->times[step].seconds += now - s->last_tick;
    s->times[step].calls++;
    s->last_tick = now;
}

static Session *session_take(Executable *exe)
{
    pthread_mutex_lock(&exe->lock);
    Session *s = exe->sessions;
    while (s && s->busy)
        s = s->next;
    if (!s) {
        s = NEW(&exe->arena, Session);
        s->run = (Run){
            .constants = exe->constants, .exchanges = exe->emitted.exchanges.at, .tick = tick};
        s->times = NEW_ARRAY(&exe->arena, StepTime, exe->emitted.steps.count);
        s->next = exe->sessions;
        exe->sessions = s;
    }
    s->busy = true;
    pthread_mutex_unlock(&exe->lock);
    return s;
}

/* A large one is in large pages where the system has them, which spares misses in the TLB. */
static char *workspace_new(int64_t bytes)
{
    int64_t unit = bytes >= LARGE_PAGE / 2 ? LARGE_PAGE : BUFFER_ALIGNMENT;
    if (!memory_has_room(bytes))
        return NULL;
    int64_t rounded = (bytes / unit + 1) * unit;
    char *workspace = aligned_alloc(unit, rounded);
    if (workspace && unit == LARGE_PAGE)
        (void)madvise(workspace, rounded, MADV_HUGEPAGE);
    return workspace;
}

static bool session_run(const Executable *exe, Session *s, Diags *diags)
{
    Run *run = &s->run;
    int64_t bytes = buffers_workspace_bytes(exe->emitted.plan);
    if (!run->workspace)
        run->workspace = workspace_new(bytes);
    if (!run->rt)
        run->rt = runtime_new(exe->options.threads);
    if (!run->workspace || !run->rt)
        return diag_error(diags, NOWHERE, "out of memory: the workspace takes %" PRId64 " bytes",
                          bytes);
    random_seed(run->random, exe->options.seed);
    run->rt->failure = LAPACK_DONE;
    s->last_tick = seconds_now();
    if (!exe->entry(run))
        return false;
    return run->rt->failure == LAPACK_DONE ||
           diag_error(diags, NOWHERE,
                      run->rt->failure == LAPACK_MISSING ? "LAPACK is not installed"
                                                         : "out of memory in a call to LAPACK");
}

bool cpu_run(Executable *exe, Device *device, const void *const *inputs, void *const *outputs,
             Diags *diags)
{
    if (exe->emitted.exchanges.count && !device)
        return diag_error(diags, NOWHERE,
                          "the module communicates, so it needs a device to run on");
    Session *s = session_take(exe);
    s->run.inputs = inputs;
    s->run.outputs = outputs;
    s->run.device = device;
    bool ok = session_run(exe, s, diags);
    pthread_mutex_lock(&exe->lock);
    s->busy = false;
    pthread_mutex_unlock(&exe->lock);
    return ok;
}

void cpu_print_profile(Buf *out, const Executable *exe)
{
    Arena arena = {0};
    int64_t count = exe->emitted.steps.count;
    StepTime *times = NEW_ARRAY(&arena, StepTime, count);
    for (int64_t i = 0; i < count; i++) {
        times[i].in = exe->emitted.steps.at[i];
        for (const Session *s = exe->sessions; s; s = s->next) {
            times[i].seconds += s->times[i].seconds;
            times[i].calls += s->times[i].calls;
        }
    }
    profile_print(out, times, count);
    arena_free(&arena);
}

bool cpu_emit_source(Arena *arena, const Module *m, int vector_bytes, CpuSource *source,
                     Diags *diags)
{
    Emitter e = {arena, diags, vector_bytes, .self_contained = true};
    bool ok = emit_module(&e, m);
    if (ok)
        *source = (CpuSource){units_whole(&e, m), buffers_workspace_bytes(e.plan), e.uses};
    buf_free(&e.program);
    return ok;
}

bool cpu_print_buffers(Buf *out, const Module *m, Diags *diags)
{
    Arena arena = {0};
    const BufferPlan *plan = buffers_assign(&arena, m, emit_scratch_bytes, NULL, diags);
    if (plan)
        buffers_print(out, plan);
    arena_free(&arena);
    return plan;
}
