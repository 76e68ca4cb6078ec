/* Running an executable: hold the arguments, take the donations, make the results, and run. */
#include "pjrt/plugin.h"
#include "run/crew.h"

#include <inttypes.h>

/* One device's share of a run. */
typedef struct {
    const PjrtExecutable *executable;
    PjrtDevice *device;
    PjrtBuffer *const *arguments;
    PjrtBuffer **results;
    PjrtCallbacks sends, recvs;

    Storage **held;      /* By argument. */
    bool *is_ours;       /* Likewise: it is donated, and nothing else reads its memory. */
    const void **inputs; /* These two are by array. */
    void **outputs;
    PjrtError *error; /* Of a callback. */
} Launch;

static PjrtError *hold_arguments(Launch *l)
{
    const Ports *parameters = &l->executable->parameters;
    for (int64_t i = 0; i < parameters->leaves.count; i++) {
        int64_t leaf = parameters->leaves.at[i], bytes = shape_bytes(parameters->shapes.at[leaf]);
        PjrtBuffer *b = l->arguments[leaf];
        if (b->bytes != bytes)
            return error_printf(PJRT_INVALID_ARGUMENT,
                                "Executable expected parameter %" PRId64 " of size %" PRId64
                                " but got buffer with incompatible size %" PRId64,
                                leaf, bytes, b->bytes);
        if (!(l->held[leaf] = buffer_hold(b)))
            return error_of_deleted();
        l->inputs[i] = l->held[leaf]->data;
    }
    return NULL;
}

/* The buffer has one reference to the storage, and each argument that it is has another. */
static PjrtError *check_donations(const Launch *l, Ints kept)
{
    FOR_EACH(leaf, l->executable->donated) {
        if (!l->held[*leaf] || l->held[*leaf]->references <= 2 || ints_contain(kept, *leaf))
            continue;
        for (int64_t i = 0; i < l->executable->parameters.shapes.count; i++)
            if (i != *leaf && l->arguments[i] == l->arguments[*leaf])
                return error_printf(PJRT_INVALID_ARGUMENT,
                                    "the buffer that is donated as argument %" PRId64
                                    " is also argument %" PRId64,
                                    *leaf, i);
    }
    return NULL;
}

static void take_donations(Launch *l, Ints kept)
{
    FOR_EACH(leaf, l->executable->donated) {
        const Storage *s = l->held[*leaf];
        l->is_ours[*leaf] = s && !ints_contain(kept, *leaf) && buffer_donate(l->arguments[*leaf]) &&
                            s->references == 1 && !s->give_back;
    }
}

/* A reference to the memory of the argument that an output may overwrite, or NULL. */
static Storage *inherit(Launch *l, int64_t output)
{
    OutputDonor donor = l->executable->code->donors.at[output];
    int64_t leaf = donor.in_place ? l->executable->parameters.leaves.at[donor.input] : -1;
    if (leaf < 0 || !l->is_ours[leaf])
        return NULL;
    l->held[leaf]->references++;
    return l->held[leaf];
}

static PjrtError *make_results(Launch *l)
{
    const PjrtExecutable *e = l->executable;
    for (int64_t i = 0, output = 0; i < e->results.shapes.count; i++) {
        const Shape *s = e->results.shapes.at[i];
        PjrtError *error =
            buffer_new(l->device->memories.at[e->result_kinds[i]], s->type, s->dims,
                       shape_is_array(s) ? inherit(l, output) : NULL, &l->results[i]);
        if (error)
            return error;
        if (shape_is_array(s))
            l->outputs[output++] = l->results[i]->storage->data;
    }
    return NULL;
}

static bool run_device(Hand *hand)
{
    Launch *l = (Launch *)hand->context + hand->number;
    const PjrtExecutable *e = l->executable;
    return executable_run(e->code, e->client->contexts[e->plan.devices], hand->device, l->inputs,
                          l->outputs, &hand->diags);
}

static bool call_host(void *host, const Exchange *x, const void *const *inputs,
                      void *const *outputs)
{
    Hand *hand = host;
    Launch *l = (Launch *)hand->context + hand->number;
    l->error = x->kind == EXCHANGE_HOST_READ ? callback_recv(l->recvs, x, outputs)
                                             : callback_send(l->sends, x, inputs);
    return !l->error;
}

/* A callback's error explains whatever else went wrong. */
static PjrtError *run_devices(const PjrtExecutable *e, Launch *launches)
{
    Diags diags = {0};
    PjrtError *error = NULL;
    if (!crew_run(&e->plan, run_device, call_host, launches, &diags)) {
        for (Launch *l = launches; l < launches + e->plan.devices; l++) {
            if (error)
                pjrt_Error_Destroy(&(Error_Destroy_Args){.error = l->error});
            else
                error = l->error;
        }
        error = error ? error : error_of_diags(PJRT_INTERNAL, &diags);
    }
    diags_free(&diags);
    return error;
}

/* A bad argument on any device leaves all donations with the client. */
static PjrtError *run(const PjrtExecutable *e, Launch *launches, Ints kept)
{
    PjrtError *error = NULL;
    for (Launch *l = launches; l < launches + e->plan.devices; l++)
        if ((error = hold_arguments(l)) || (error = check_donations(l, kept)))
            return error;
    for (Launch *l = launches; l < launches + e->plan.devices; l++) {
        take_donations(l, kept);
        if ((error = make_results(l)))
            return error;
    }
    return run_devices(e, launches);
}

static PjrtError *check_request(const LoadedExecutable_Execute_Args *a)
{
    const PjrtExecutable *e = a->executable;
    if (e->is_deleted)
        return error_printf(PJRT_INVALID_ARGUMENT, "the executable has been deleted");
    if (!a->device && !e->devices.count)
        return error_printf(PJRT_INVALID_ARGUMENT, "a portable executable needs a device");
    if (a->device && e->plan.devices > 1)
        return error_printf(PJRT_UNIMPLEMENTED,
                            "hlo-tools runs all of a program's devices at once");
    if (a->device_count != e->plan.devices)
        return error_printf(PJRT_INVALID_ARGUMENT,
                            "the executable is for %d devices, but got arguments for %" PRId64,
                            e->plan.devices, a->device_count);
    if (a->argument_count != e->parameters.shapes.count)
        return error_printf(PJRT_INVALID_ARGUMENT,
                            "Execution supplied %" PRId64
                            " buffers but compiled program expected %" PRId64 " buffers",
                            a->argument_count, e->parameters.shapes.count);
    return NULL;
}

static Launch launch_new(Arena *arena, const LoadedExecutable_Execute_Args *a,
                         const PjrtRunOptions *o, int i)
{
    const PjrtExecutable *e = a->executable;
    Launch l = {e,
                a->device ? a->device : e->devices.at[i],
                a->argument_count ? a->arguments[i] : NULL,
                a->results[i],
                {o->send_count ? o->sends[i] : NULL, o->send_count},
                {o->recv_count ? o->recvs[i] : NULL, o->recv_count},
                .held = NEW_ARRAY(arena, Storage *, a->argument_count),
                .is_ours = NEW_ARRAY(arena, bool, a->argument_count),
                .inputs = NEW_ARRAY(arena, const void *, e->parameters.leaves.count),
                .outputs = NEW_ARRAY(arena, void *, e->results.leaves.count)};
    for (int64_t k = 0; k < e->results.shapes.count; k++)
        l.results[k] = NULL;
    return l;
}

static void launch_end(Launch *l, bool failed)
{
    for (int64_t i = 0; i < l->executable->parameters.shapes.count; i++)
        storage_release(l->held[i]);
    for (int64_t i = 0; failed && i < l->executable->results.shapes.count; i++) {
        buffer_free(l->results[i]);
        l->results[i] = NULL;
    }
}

PJRT(LoadedExecutable_Execute)
{
    PjrtError *error = check_request(a);
    if (error)
        return error;
    PjrtRunOptions options = {0};
    if (a->options)
        memcpy(&options, a->options, min64(a->options->head.struct_size, sizeof options));
    Arena arena = {0};
    Launch *launches = NEW_ARRAY(&arena, Launch, a->device_count);
    for (int i = 0; i < a->device_count; i++)
        launches[i] = launch_new(&arena, a, &options, i);
    error = run(a->executable, launches, options.not_donated);
    for (int i = 0; i < a->device_count; i++) {
        launch_end(&launches[i], error);
        if (a->done)
            a->done[i] = error ? NULL : &event_ready;
    }
    arena_free(&arena);
    return error;
}
