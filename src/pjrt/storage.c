/* Memory for arrays. A step of training frees what the last one made and makes the same again, and
 * the system would clear each page anew. So the large blocks that were freed last are kept. */
#include "interp/tensor.h"
#include "pjrt/plugin.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    LARGE = 64 << 10,
    HUGE = 4 << 20, /* Worth large pages, and the question whether the system can spare it. */
    PAGE = 4 << 10,
    SPARE_BLOCKS = 256,
    SPARE_BYTES = 256 << 20,
};

static struct {
    pthread_mutex_t lock;
    Storage *blocks[SPARE_BLOCKS]; /* Oldest first. */
    int64_t count, bytes;
} spare = {.lock = PTHREAD_MUTEX_INITIALIZER};

static Storage *spare_remove(int64_t i)
{
    Storage *s = spare.blocks[i];
    memmove(&spare.blocks[i], &spare.blocks[i + 1], (--spare.count - i) * sizeof s);
    spare.bytes -= s->bytes;
    return s;
}

static Storage *spare_take(int64_t bytes)
{
    Storage *s = NULL;
    pthread_mutex_lock(&spare.lock);
    for (int64_t i = spare.count - 1; i >= 0 && !s; i--)
        s = spare.blocks[i]->bytes == bytes ? spare_remove(i) : NULL;
    pthread_mutex_unlock(&spare.lock);
    return s;
}

static void spare_add(Storage *s)
{
    pthread_mutex_lock(&spare.lock);
    while (spare.count == SPARE_BLOCKS || spare.bytes + s->bytes > SPARE_BYTES)
        free(spare_remove(0));
    spare.blocks[spare.count++] = s;
    spare.bytes += s->bytes;
    pthread_mutex_unlock(&spare.lock);
}

static char *aligned_up(char *address, uintptr_t alignment)
{
    return address + (-(uintptr_t)address & (alignment - 1));
}

Storage *storage_new(int64_t bytes)
{
    Storage *s = bytes >= LARGE ? spare_take(bytes) : NULL;
    if (!s && (bytes < HUGE || memory_has_room(bytes)))
        s = malloc(sizeof *s + STORAGE_ALIGNMENT + bytes);
    if (!s)
        return NULL;
    *s = (Storage){1, aligned_up((char *)(s + 1), STORAGE_ALIGNMENT), bytes, NULL, NULL};
    if (bytes >= HUGE)
        (void)madvise(aligned_up(s->data, PAGE), bytes - PAGE, MADV_HUGEPAGE);
    return s;
}

Storage *storage_borrow(void *data, void (*give_back)(void *, void *), void *lender)
{
    Storage *s = small_alloc(sizeof *s);
    *s = (Storage){1, data, 0, give_back, lender};
    return s;
}

void storage_release(Storage *s)
{
    if (!s || --s->references)
        return;
    if (s->give_back)
        s->give_back(s->data, s->lender);
    if (s->bytes >= LARGE && s->bytes <= SPARE_BYTES)
        spare_add(s);
    else
        free(s);
}
