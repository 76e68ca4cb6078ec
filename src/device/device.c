/* The one call through which a program communicates. */
#include "device/endpoint.h"

#include <string.h>

static bool identify(Endpoint *e, const Exchange *x, const void *const *inputs,
                     void *const *outputs)
{
    (void)inputs;
    uint32_t id =
        x->kind == EXCHANGE_REPLICA_ID ? e->rank / x->partitions : e->rank % x->partitions;
    memcpy(outputs[0], &id, sizeof id);
    return true;
}

static bool ask_host(Endpoint *e, const Exchange *x, const void *const *inputs,
                     void *const *outputs)
{
    return e->host_transfer(e->host, x, inputs, outputs) ||
           endpoint_fail(e, STATUS_FAILED, NO_DEVICE, NULL);
}

static Handler *const handlers[EXCHANGE_KIND_COUNT] = {
    [EXCHANGE_REPLICA_ID] = identify,
    [EXCHANGE_PARTITION_ID] = identify,
    [EXCHANGE_HOST_READ] = ask_host,
    [EXCHANGE_HOST_WRITE] = ask_host,
    [EXCHANGE_SEND] = channel_send,
    [EXCHANGE_RECV] = channel_recv,
    [EXCHANGE_RECV_DONE] = channel_recv_done,
    [EXCHANGE_PERMUTE] = channel_permute,
    [EXCHANGE_RAGGED_ALL_TO_ALL] = channel_ragged_all_to_all,
    [EXCHANGE_ALL_REDUCE] = collective_run,
    [EXCHANGE_REDUCE_SCATTER] = collective_run,
    [EXCHANGE_ALL_GATHER] = collective_run,
    [EXCHANGE_ALL_TO_ALL] = collective_run,
    [EXCHANGE_TUPLE_ALL_TO_ALL] = collective_run,
    [EXCHANGE_BROADCAST] = collective_run,
};

int endpoint_exchange(Device *device, const Exchange *x, const void *const *inputs,
                      void *const *outputs)
{
    Endpoint *e = (Endpoint *)device;
    for (const Forward *f = x->forwards; f < x->forwards + x->forward_count; f++) {
        if (f->input < 0)
            memset(outputs[f->output], 0, f->bytes);
        else if (f->bytes && outputs[f->output] != inputs[f->input])
            memcpy(outputs[f->output], inputs[f->input], f->bytes);
    }
    e->current = x;
    bool ok = !handlers[x->kind] || handlers[x->kind](e, x, inputs, outputs + x->first_output);
    e->current = NULL;
    return ok;
}
