/* A client, with its devices and their memories. */
#include "pjrt/plugin.h"
#include "runtime/host.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const memory_kind_names[MEMORY_KINDS] = {"device", "pinned_host", "unpinned_host"};

/* Anything but a number that is in range gives 0. */
static int64_t count_in(Str text)
{
    int64_t count = 0;
    FOR_EACH(c, text) {
        if (*c < '0' || *c > '9' || count > MAX_DEVICES)
            return 0;
        count = count * 10 + (*c - '0');
    }
    return count;
}

/* $HLO_DEVICES, or else the option `devices`. Other options are for other plug-ins. */
static PjrtError *count_devices(PjrtValues options, int64_t *count)
{
    const char *variable = getenv("HLO_DEVICES");
    bool is_set = variable && *variable;
    *count = is_set ? count_in(str_of(variable)) : 1;
    FOR_EACH(o, options)
        if (!is_set && str_is(o->name, "devices"))
            *count = o->type == PJRT_INT      ? o->number
                     : o->type == PJRT_STRING ? count_in((Str){o->text, o->count})
                                              : 0;
    if (*count >= 1 && *count <= MAX_DEVICES)
        return NULL;
    return error_printf(PJRT_INVALID_ARGUMENT, "%s must be a number from 1 to %d",
                        is_set ? "HLO_DEVICES" : "the count of devices", MAX_DEVICES);
}

static PjrtDevice *device_new(Arena *arena, int id, PjrtMemory **memories)
{
    PjrtDevice *device = NEW(arena, PjrtDevice);
    *device = (PjrtDevice){id, str_of(arena_printf(arena, PLATFORM_NAME ":%d", id)),
                           str_of(arena_printf(arena, "HloDevice(id=%d)", id)),
                           (PjrtMemories){memories, MEMORY_KINDS}};
    for (MemoryKind kind = 0; kind < MEMORY_KINDS; kind++) {
        const char *title =
            arena_printf(arena, "HloMemory(device=%d, kind=%s)", id, memory_kind_names[kind]);
        *(memories[kind] = NEW(arena, PjrtMemory)) =
            (PjrtMemory){NULL, device, kind, str_of(title)};
    }
    return device;
}

PJRT(Client_Create)
{
    int64_t count;
    PjrtError *error = count_devices(a->options, &count);
    if (error)
        return error;
    PjrtClient *c = a->client = small_alloc(sizeof *c);
    PjrtDevice **devices = NEW_ARRAY(&c->arena, PjrtDevice *, count);
    PjrtMemory **memories = NEW_ARRAY(&c->arena, PjrtMemory *, count * MEMORY_KINDS);
    c->devices = (PjrtDevices){devices, count};
    c->memories = (PjrtMemories){memories, count * MEMORY_KINDS};
    c->topology = str_of(arena_printf(&c->arena, PLATFORM_VERSION ", %" PRId64 " devices", count));
    c->contexts = NEW_ARRAY(&c->arena, Context *, count + 1);
    int cpus = runtime_cpu_count();
    for (int i = 0; i < count; i++) {
        devices[i] = device_new(&c->arena, i, memories + i * MEMORY_KINDS);
        c->contexts[i + 1] = context_new(max64(cpus / (i + 1), 1), i + 1);
    }
    return NULL;
}

PJRT(Client_Destroy)
{
    if (!a->client)
        return NULL;
    for (int64_t i = 1; i <= a->client->devices.count; i++)
        context_free(a->client->contexts[i]);
    arena_free(&a->client->arena);
    free(a->client);
    return NULL;
}

PjrtError *client_device(const PjrtClient *client, int64_t id, PjrtDevice **device)
{
    if (id < 0 || id >= client->devices.count)
        return error_printf(PJRT_INVALID_ARGUMENT,
                            "there is no device %" PRId64 " among %" PRId64
                            "; HLO_DEVICES sets their number",
                            id, client->devices.count);
    *device = client->devices.at[id];
    return NULL;
}

PJRT(Client_LookupDevice)
{
    return client_device(a->client, a->id, &a->device);
}

PJRT(Client_LookupAddressableDevice)
{
    return client_device(a->client, a->id, &a->device);
}

PJRT(Client_DefaultDeviceAssignment)
{
    int64_t count = (int64_t)a->replicas * a->partitions;
    if (count > a->capacity)
        return error_printf(PJRT_INVALID_ARGUMENT, "there is no room for the assignment");
    PjrtError *error = client_device(a->client, count - 1, &(PjrtDevice *){NULL});
    for (int i = 0; !error && i < count; i++)
        a->ids[i] = i;
    return error;
}
