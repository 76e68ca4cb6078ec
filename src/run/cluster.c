/* Devices keep in step by settling: twice after each run, and once when their tasks end. After the
 * first settling that finds a failure, all stop, and the one that is to blame reports it. */
#include "run/cluster.h"

#include "run/host.h"
#include "run/outcome.h"
#include "run/whole.h"
#include "runtime/host.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { MPI_TIMEOUT = 600 };

struct Cluster {
    Transport *mpi; /* NULL for threads. */
    bool in_step;   /* No process can still be waiting for this one. */
};

typedef struct Run Run;

/* One of this process's devices. */
typedef struct {
    Worker worker;
    Run *run;
    Endpoint *endpoint;
    Host host;
    Diags diags;
    Buf printed;
    bool has_failed; /* It has settled, and knows that some device did. */
    pthread_t thread;
} Seat;

struct Run {
    Plan plan;
    const Boundary *whole;
    Task *task;
    void *task_context;
    Context *context;
    Program **programs; /* Parallel to the plan's modules. */
    Seat *seats;
    int seat_count;
};

/* The plug-in is beside the program where that was built, and in ../lib once installed. */
static void *load_mpi_plugin(Arena *arena, Diags *diags)
{
    static const char *const places[] = {"", "../lib/hlo-tools/"};
    char *program = arena_alloc(arena, PATH_MAX + 1, 1);
    int folder = readlink("/proc/self/exe", program, PATH_MAX);
    while (folder > 0 && program[folder - 1] != '/')
        folder--;
    for (int i = 0; folder > 0 && i < COUNT_OF(places); i++) {
        const char *path = arena_printf(arena, "%.*s%s" MPI_PLUGIN, folder, program, places[i]);
        if (access(path, F_OK) != 0)
            continue;
        void *plugin = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
        if (!plugin)
            diag_error(diags, NOWHERE, "cannot use MPI; is it installed? %s", dlerror());
        return plugin;
    }
    diag_error(diags, NOWHERE,
               "this build has no support for MPI; install it (scripts/install-packages mpi) and "
               "build again");
    return NULL;
}

static Transport *open_mpi(Diags *diags)
{
    Arena arena = {0};
    void *plugin = load_mpi_plugin(&arena, diags);
    arena_free(&arena);
    TransportOpen *open = plugin ? (TransportOpen *)dlsym(plugin, MPI_PLUGIN_ENTRY) : NULL;
    Transport *t = open ? open() : NULL;
    if (plugin && !t)
        diag_error(diags, NOWHERE, "MPI did not start");
    return t;
}

Cluster *cluster_open(TransportKind kind, Diags *diags)
{
    Transport *mpi = kind == TRANSPORT_MPI ? open_mpi(diags) : NULL;
    if (kind == TRANSPORT_MPI && !mpi)
        return NULL;
    Cluster *cluster = malloc(sizeof *cluster);
    if (!cluster)
        out_of_memory();
    *cluster = (Cluster){mpi, false};
    return cluster;
}

void cluster_close(Cluster *cluster)
{
    if (cluster && cluster->mpi)
        cluster->mpi->close(cluster->mpi, cluster->in_step);
    free(cluster);
}

static bool all_answered(const Endpoint *e)
{
    for (int i = 0; i < e->size; i++)
        if (e->peers[i].outcome.status == STATUS_SILENT)
            return false;
    return true;
}

bool cluster_give_up(Cluster *cluster, Diags *diags)
{
    Endpoint *e = cluster->mpi ? endpoint_new(cluster->mpi) : NULL;
    if (!e)
        return false;
    endpoint_fail(e, STATUS_FAILED, NO_DEVICE, NULL);
    endpoint_settle(e, "", 0);
    cluster->in_step = all_answered(e);
    if (outcome_culprit(e) != e->rank)
        diags_free(diags);
    endpoint_free(e);
    return false;
}

/* One device. */

static bool settle(Seat *s, bool ok, Str text)
{
    Endpoint *e = s->endpoint;
    if (s->has_failed)
        return false;
    if (!ok)
        endpoint_fail(e, s->diags.errors ? STATUS_FAILED : STATUS_STOPPED, NO_DEVICE, NULL);
    for (int i = 0; e->outcome.status > STATUS_STUCK && i < s->run->seat_count; i++)
        endpoint_stop(s->run->seats[i].endpoint);
    s->has_failed = !endpoint_settle(e, text.at, text.count);
    return !s->has_failed;
}

bool worker_run(Worker *w, Tensor *const *inputs, Tensor **outputs)
{
    Seat *s = (Seat *)w;
    Endpoint *e = s->endpoint;
    if (!s->run->plan.communicates)
        return program_run(w->program, NULL, inputs, outputs, w->diags);
    host_rewind(&s->host);
    if (!settle(s, program_run(w->program, &e->device, inputs, outputs, w->diags), STR("")))
        return false;
    endpoint_check_channels(e);
    return settle(s, true, STR(""));
}

bool worker_gather(Worker *w, Str own)
{
    return settle((Seat *)w, true, own);
}

Str worker_gathered(const Worker *w, int device)
{
    Payload bytes = endpoint_peer_text(((const Seat *)w)->endpoint, device);
    return (Str){bytes.at, bytes.bytes};
}

static void *work(void *seat)
{
    Seat *s = seat;
    bool ok = s->worker.program && s->run->task(&s->worker, s->run->task_context);
    settle(s, ok, buf_view(&s->printed));
    return NULL;
}

/* All the devices of this process. */

static int64_t input_count(Arena *arena, const Module *m)
{
    return shape_arrays(arena, computation_signature(m->entry).parameters).count;
}

static void seat_init(Run *run, Seat *s, Transport *transport, ClusterOptions options)
{
    Plan *plan = &run->plan;
    int number = transport->rank, own = plan->modules.count > 1 ? number : 0;
    bool is_one = plan->devices == 1 || plan->is_placed || run->whole;
    Worker *w = &s->worker;
    *w = (Worker){
        .number = number, .count = plan->devices, .diags = &s->diags, .printed = &s->printed};
    w->subfolder = is_one ? "" : arena_printf(&plan->arena, "/device%d", number);
    w->has_result = number == 0 || !is_one;
    w->whole = run->whole;
    for (int i = 0; i < (is_one ? 1 : plan->modules.count); i++) {
        w->first_input = i == own ? w->input_total : w->first_input;
        w->input_total += input_count(&plan->arena, plan->modules.at[i]);
    }
    s->run = run;
    s->host = (Host){options.host, w->subfolder, &s->printed, &s->diags, .literals = NULL};
    if (!(s->endpoint = endpoint_new(transport)))
        out_of_memory();
    s->endpoint->timeout = options.timeout;
    s->endpoint->host_transfer = host_transfer;
    s->endpoint->host = &s->host;
}

/* A program that cannot be made is its first device's failure, and stops the rest. */
static void make_programs(Run *run, RunOptions options)
{
    Plan *plan = &run->plan;
    int threads = options.threads ? options.threads : runtime_cpu_count();
    options.context = run->context =
        context_new(max64(threads / run->seat_count, 1), run->seat_count);
    options.has_peers = plan->modules.count > 1;
    run->programs = NEW_ARRAY(&plan->arena, Program *, plan->modules.count);
    for (Seat *s = run->seats; s < run->seats + run->seat_count; s++) {
        int own = plan->modules.count > 1 ? s->worker.number : 0;
        if (!run->programs[own])
            run->programs[own] = program_new(plan->modules.at[own], options, &s->diags);
        if (!(s->worker.program = run->programs[own]))
            return;
    }
}

static void work_all(Run *run)
{
    for (Seat *s = run->seats + 1; s < run->seats + run->seat_count; s++)
        if (pthread_create(&s->thread, NULL, work, s) != 0)
            out_of_memory();
    work(run->seats);
    for (Seat *s = run->seats + 1; s < run->seats + run->seat_count; s++)
        pthread_join(s->thread, NULL);
}

static void collect_printed(const Run *run, Buf *out)
{
    const Endpoint *e = run->seats[0].endpoint;
    bool is_labelled = false;
    for (int i = 1; e->rank == 0 && i < e->size; i++)
        is_labelled |= *run->seats[0].worker.subfolder && endpoint_peer_text(e, i).bytes;
    for (int i = 0; e->rank == 0 && i < e->size; i++) {
        Payload text = endpoint_peer_text(e, i);
        for (char *line = text.at, *end = line + text.bytes, *next; line < end; line = next) {
            next = memchr(line, '\n', end - line);
            next = next ? next + 1 : end;
            if (is_labelled)
                buf_printf(out, "device %d: ", i);
            buf_bytes(out, line, next - line);
        }
    }
}

static bool conclude(Cluster *cluster, const Run *run, Buf *printed, Diags *diags)
{
    const Endpoint *e = run->seats[0].endpoint;
    cluster->in_step = all_answered(e);
    if (!run->seats[0].has_failed) {
        diags_merge(diags, &run->seats[0].diags);
        collect_printed(run, printed);
        return true;
    }
    for (const Seat *s = run->seats; s < run->seats + run->seat_count; s++)
        if (s->worker.number == outcome_culprit(e))
            outcome_report(s->endpoint, &run->plan, &s->diags, diags);
    return false;
}

static bool run_plan(Cluster *cluster, Run *run, ClusterOptions options, Buf *printed, Diags *diags)
{
    Arena *arena = &run->plan.arena;
    run->seat_count = cluster->mpi ? 1 : run->plan.devices;
    run->seats = NEW_ARRAY(arena, Seat, run->seat_count);
    Transport **ends = NEW_ARRAY(arena, Transport *, run->seat_count);
    ends[0] = cluster->mpi;
    if (!cluster->mpi && !transport_open_threads(ends, run->seat_count))
        out_of_memory();
    for (int i = 0; i < run->seat_count; i++)
        seat_init(run, &run->seats[i], ends[i], options);
    make_programs(run, options.run);
    work_all(run);
    bool ok = conclude(cluster, run, printed, diags);

    for (int i = 0; i < run->seat_count; i++) {
        Seat *s = &run->seats[i];
        endpoint_free(s->endpoint);
        host_rewind(&s->host);
        diags_free(&s->diags);
        buf_free(&s->printed);
        if (!cluster->mpi)
            ends[i]->close(ends[i], true);
    }
    for (int i = 0; i < run->plan.modules.count; i++)
        program_free(run->programs[i]);
    context_free(run->context);
    return ok;
}

bool cluster_run(Cluster *cluster, Modules modules, ClusterOptions options, Task *task,
                 void *context, Buf *printed, Diags *diags)
{
    Transport *mpi = cluster->mpi;
    bool fits = !mpi || !options.devices || options.devices == mpi->size ||
                diag_error(diags, NOWHERE, "--devices is %lld, but MPI started %d process%s",
                           (long long)options.devices, mpi->size, mpi->size == 1 ? "" : "es");
    if (mpi && !options.timeout)
        options.timeout = MPI_TIMEOUT;
    Run run = {.task = task, .task_context = context};
    Module *owner = module_new("whole");
    int64_t errors = diags->errors;
    run.whole = options.whole_arrays ? whole_boundary(modules, owner, diags) : NULL;
    bool planned = fits && diags->errors == errors && host_options_check(options.host, diags) &&
                   plan_make(&run.plan, modules, mpi ? mpi->size : options.devices, diags);
    bool ok = planned ? run_plan(cluster, &run, options, printed, diags)
                      : cluster_give_up(cluster, diags);
    plan_free(&run.plan);
    module_free(owner);
    return ok;
}
