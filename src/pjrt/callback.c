/* JAX turns a Python callback into sends of its arguments and recvs of its results, each on a
 * channel of its own. The last send calls Python, and the recvs then find the results waiting. */
#include "pjrt/plugin.h"

#include <stdlib.h>

static const PjrtCallback *find_callback(PjrtCallbacks callbacks, const Exchange *x)
{
    FOR_EACH(callback, callbacks)
        if (callback->channel == x->site.channel)
            return callback;
    return NULL;
}

static PjrtError *lacks_callback(const Exchange *x)
{
    return error_printf(PJRT_INVALID_ARGUMENT, "the run has no host callback for %s",
                        x->site.title);
}

static void release_storage(UNUSED void *data, void *storage)
{
    storage_release(storage);
}

/* The client may keep a chunk, so it gets a copy. */
PjrtError *callback_send(PjrtCallbacks sends, const Exchange *x, const void *const *inputs)
{
    const PjrtCallback *callback = find_callback(sends, x);
    PjrtError *error = callback ? NULL : lacks_callback(x);
    for (int i = 0; !error && i < x->part_count; i++) {
        size_t bytes = x->parts[i].bytes;
        Storage *copy = storage_new(bytes);
        if (!copy)
            return error_printf(PJRT_RESOURCE_EXHAUSTED, "Out of memory for %s", x->site.title);
        if (bytes)
            memcpy(copy->data, inputs[i], bytes);
        PjrtErrorMaker *make_error = error_new;
        error = callback->send(&(PjrtChunk){copy->data, bytes, release_storage, copy}, &make_error,
                               bytes, true, callback->context);
    }
    return error;
}

static void stream_release(PjrtStream *s)
{
    if (--s->references)
        return;
    event_release(s->ended);
    free(s);
}

/* The client fills the stream now or later, on any thread. */
static bool receive(const PjrtCallback *callback, void *data, int64_t bytes)
{
    PjrtStream *s = small_alloc(sizeof *s);
    *s = (PjrtStream){data, bytes, 0, 2, bytes ? event_new() : &event_ready};
    callback->recv(s, callback->context);
    event_await(s->ended);
    bool is_full = s->filled == bytes;
    stream_release(s);
    return is_full;
}

PjrtError *callback_recv(PjrtCallbacks recvs, const Exchange *x, void *const *outputs)
{
    const PjrtCallback *callback = find_callback(recvs, x);
    if (!callback)
        return lacks_callback(x);
    for (int i = 0; i < x->part_count; i++)
        if (!receive(callback, outputs[i], x->parts[i].bytes))
            return error_printf(PJRT_INVALID_ARGUMENT, "the host gave too few bytes for %s",
                                x->site.title);
    return NULL;
}

PJRT(CopyToDeviceStream_AddChunk)
{
    PjrtStream *s = a->stream;
    PjrtChunk chunk = *a->chunk;
    bool fits = chunk.size <= (size_t)(s->bytes - s->filled);
    if (fits && chunk.size) {
        memcpy(s->data + s->filled, chunk.data, chunk.size);
        s->filled += (int64_t)chunk.size;
        if (s->filled == s->bytes)
            event_fire(s->ended);
    }
    if (chunk.release)
        chunk.release(chunk.data, chunk.context);
    a->done = &event_ready;
    return fits ? NULL : error_printf(PJRT_INVALID_ARGUMENT, "the chunk overflows the stream");
}

PJRT(CopyToDeviceStream_Destroy)
{
    if (a->stream->filled < a->stream->bytes)
        event_fire(a->stream->ended);
    stream_release(a->stream);
    return NULL;
}
