/* The life of a buffer. Whoever reads its elements holds its storage meanwhile, so another thread
 * may delete it at any time. */
#include "pjrt/plugin.h"

#include <stdlib.h>

PjrtError *buffer_new(PjrtMemory *memory, Type type, Ints dims, Storage *storage,
                      PjrtBuffer **buffer)
{
    int64_t bytes = ints_product(dims) * type_bytes(type);
    if (!storage && !(storage = storage_new(bytes)))
        return error_printf(PJRT_RESOURCE_EXHAUSTED, "Out of memory for an array of %.3g GB",
                            (double)bytes / 1e9);
    PjrtBuffer *b = *buffer = malloc(sizeof *b + dims.count * sizeof *dims.at);
    if (!b) {
        storage_release(storage);
        return error_printf(PJRT_RESOURCE_EXHAUSTED, "Out of memory");
    }
    int64_t *own_dims = (int64_t *)(b + 1);
    for (int64_t i = 0; i < dims.count; i++)
        own_dims[i] = dims.at[i];
    *b = (PjrtBuffer){memory,
                      type,
                      {own_dims, dims.count},
                      bytes,
                      false,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .storage = storage};
    return NULL;
}

void buffer_free(PjrtBuffer *b)
{
    if (b)
        storage_release(b->storage);
    free(b);
}

/* Ends a change that began with taking the lock. Lent memory goes back by a call to the client,
 * which must not find the buffer locked. */
static void unlock_and_tidy(PjrtBuffer *b)
{
    Storage *unused = b->is_deleted && !b->viewers ? b->storage : NULL;
    if (unused)
        b->storage = NULL;
    pthread_mutex_unlock(&b->lock);
    storage_release(unused);
}

Storage *buffer_hold(PjrtBuffer *b)
{
    pthread_mutex_lock(&b->lock);
    Storage *s = b->is_deleted ? NULL : b->storage;
    if (s)
        s->references++;
    pthread_mutex_unlock(&b->lock);
    return s;
}

bool buffer_donate(PjrtBuffer *b)
{
    pthread_mutex_lock(&b->lock);
    bool is_given = !b->viewers && !atomic_exchange(&b->is_deleted, true);
    unlock_and_tidy(b);
    return is_given;
}

PJRT(Buffer_Destroy)
{
    buffer_free(a->buffer);
    return NULL;
}

PJRT(Buffer_Delete)
{
    pthread_mutex_lock(&a->buffer->lock);
    a->buffer->is_deleted = true;
    unlock_and_tidy(a->buffer);
    return NULL;
}

PJRT(Buffer_IncreaseExternalReferenceCount)
{
    pthread_mutex_lock(&a->buffer->lock);
    bool is_live = !a->buffer->is_deleted;
    a->buffer->viewers += is_live;
    pthread_mutex_unlock(&a->buffer->lock);
    return is_live ? NULL : error_of_deleted();
}

PJRT(Buffer_DecreaseExternalReferenceCount)
{
    pthread_mutex_lock(&a->buffer->lock);
    bool is_viewed = a->buffer->viewers > 0;
    a->buffer->viewers -= is_viewed;
    unlock_and_tidy(a->buffer);
    return is_viewed ? NULL
                     : error_printf(PJRT_INVALID_ARGUMENT, "the buffer has no external reference");
}

static PjrtError *address_of(PjrtBuffer *b, void **data)
{
    pthread_mutex_lock(&b->lock);
    bool has_storage = b->storage;
    *data = has_storage ? b->storage->data : NULL;
    pthread_mutex_unlock(&b->lock);
    return has_storage ? NULL : error_of_deleted();
}

PJRT(Buffer_UnsafePointer)
{
    return address_of(a->buffer, &a->data);
}

PJRT(Buffer_OpaqueDeviceMemoryDataPointer)
{
    return address_of(a->buffer, &a->data);
}

static PjrtError *copy_to(PjrtBuffer *b, PjrtMemory *memory, PjrtBuffer **copy)
{
    Storage *from = buffer_hold(b);
    PjrtError *error = from ? buffer_new(memory, b->type, b->dims, NULL, copy) : error_of_deleted();
    if (!error && b->bytes)
        memcpy((*copy)->storage->data, from->data, b->bytes);
    storage_release(from);
    return error;
}

PJRT(Buffer_CopyToDevice)
{
    return copy_to(a->buffer, a->device->memories.at[MEMORY_DEVICE], &a->copy);
}

PJRT(Buffer_CopyToMemory)
{
    return copy_to(a->buffer, a->memory, &a->copy);
}
