/* Arrays to and from the client's memory, where they may have any strides. On a device they are
 * row-major, and as in NumPy an element narrower than a byte has one to itself. */
#include "interp/view.h"
#include "pjrt/plugin.h"

/* By PJRT's numbers, of which 0 is no type. */
static const Type types[] = {
    TYPE_COUNT,      TYPE_PRED,   TYPE_S8,       TYPE_S16,           TYPE_S32,
    TYPE_S64,        TYPE_U8,     TYPE_U16,      TYPE_U32,           TYPE_U64,
    TYPE_F16,        TYPE_F32,    TYPE_F64,      TYPE_BF16,          TYPE_C64,
    TYPE_C128,       TYPE_F8E5M2, TYPE_F8E4M3FN, TYPE_F8E4M3B11FNUZ, TYPE_F8E5M2FNUZ,
    TYPE_F8E4M3FNUZ, TYPE_S4,     TYPE_U4,       TYPE_TOKEN,         TYPE_S2,
    TYPE_U2,         TYPE_F8E4M3, TYPE_F8E3M4,   TYPE_F8E8M0FNU,     TYPE_F4E2M1FN,
    TYPE_S1,         TYPE_U1,     TYPE_F6E2M3FN, TYPE_F6E3M2FN,
};

PjrtType pjrt_type(Type type)
{
    for (PjrtType number = 1; number < COUNT_OF(types); number++)
        if (types[number] == type)
            return number;
    return 0;
}

/* Layouts. There is one for each rank, told by its place in an array. */

struct PjrtLayout {
    char nothing;
};

static const PjrtLayout layouts[MAX_RANK + 1];

const PjrtLayout *row_major(int64_t rank)
{
    return &layouts[min64(rank, MAX_RANK)];
}

PJRT(Layouts_MemoryLayout_Destroy)
{
    return NULL;
}

PJRT(Layouts_MemoryLayout_Serialize)
{
    Buf text = {0};
    buf_char(&text, '{');
    for (int64_t axis = a->layout - layouts - 1; axis >= 0; axis--)
        buf_printf(&text, "%d%s", (int)axis, axis ? "," : "");
    buf_char(&text, '}');
    a->text = hand_out(buf_view(&text));
    buf_free(&text);
    return NULL;
}

PJRT(Layouts_Client_GetDefaultLayout)
{
    a->layout = row_major(a->dims.count);
    return NULL;
}

PJRT(Layouts_Topology_GetDefaultLayout)
{
    a->layout = row_major(a->dims.count);
    return NULL;
}

/* An array in the client's memory. */
typedef struct {
    Type type;
    Ints dims;
    char *data;
    int64_t strides[MAX_RANK]; /* In bytes. */
} HostArray;

static PjrtError *invalid(const char *reason)
{
    return error_printf(PJRT_INVALID_ARGUMENT, "%s", reason);
}

/* With no placement it is row-major. */
static PjrtError *place(HostArray *x, const PjrtPlacement *p)
{
    int64_t rank = x->dims.count, stride = type_bytes(x->type);
    if (p && p->form == PJRT_TILED && p->tile_count)
        return error_printf(PJRT_UNIMPLEMENTED, "hlo-tools has no tiled layouts");
    if (p && (p->form == PJRT_TILED ? !ints_is_permutation(p->axes, rank) : p->axes.count != rank))
        return invalid("the layout does not have each axis of the array once");
    for (int64_t i = 0; i < rank; i++) {
        int64_t axis = p && p->form == PJRT_TILED ? p->axes.at[i] : rank - 1 - i;
        x->strides[axis] = p && p->form == PJRT_STRIDED ? p->axes.at[axis] : stride;
        stride = (int64_t)((uint64_t)stride * x->dims.at[axis]);
    }
    return NULL;
}

static PjrtError *describe(HostArray *x, PjrtType type, Ints dims, const void *data,
                           const PjrtPlacement *placement)
{
    if (type <= 0 || type >= COUNT_OF(types))
        return error_printf(PJRT_UNIMPLEMENTED, "hlo-tools has no element type number %d", type);
    if (dims.count > MAX_RANK)
        return error_printf(PJRT_INVALID_ARGUMENT, "an array has at most %d axes", MAX_RANK);
    x->type = types[type];
    x->dims = dims;
    x->data = (char *)data;
    int64_t bytes = ints_product(dims);
    if (bytes < 0 || !checked_multiply(bytes, type_bytes(x->type), &bytes))
        return invalid("the array's size is negative or too large");
    return place(x, placement);
}

static bool is_row_major(const HostArray *x)
{
    int64_t stride = type_bytes(x->type);
    if (!stride || ints_contain(x->dims, 0))
        return true;
    for (int64_t axis = x->dims.count - 1; axis >= 0; stride *= x->dims.at[axis--])
        if (x->dims.at[axis] > 1 && x->strides[axis] != stride)
            return false;
    return true;
}

/* Whether a kernel could read it where it is. */
static bool is_usable(const HostArray *x, int alignment)
{
    return is_row_major(x) && type_bits(x->type) >= 8 && (uintptr_t)x->data % alignment == 0;
}

static void copy_elements(const HostArray *x, char *dense, int64_t bytes, bool to_host)
{
    int size = type_bytes(x->type);
    if (!bytes)
        return;
    if (is_row_major(x)) {
        memcpy(to_host ? x->data : dense, to_host ? dense : x->data, bytes);
        return;
    }
    View own = view_of_dense(x->type, x->dims, dense), host = own;
    bool is_whole = true;
    host.data = x->data;
    for (int axis = 0; axis < host.rank; axis++) {
        host.strides[axis] = x->strides[axis] / size;
        is_whole &= x->strides[axis] % size == 0;
    }
    if (is_whole) {
        view_copy(to_host ? &host : &own, to_host ? &own : &host);
        return;
    }
    /* Strides that are no multiple of an element, as of a field in an array of records. */
    memcpy(host.strides, x->strides, host.rank * sizeof *host.strides);
    FOR_EACH_INDEX(index, x->dims)
    {
        char *there = x->data + view_position(&host, index.at),
             *here = dense + index.position * size;
        memcpy(to_host ? there : here, to_host ? here : there, size);
    }
}

static PjrtMemory *memory_of(PjrtClient *client, PjrtDevice *device, PjrtMemory *memory)
{
    return memory ? memory : (device ? device : client->devices.at[0])->memories.at[MEMORY_DEVICE];
}

static PjrtError *check_row_major(PjrtType type, Ints dims, const PjrtPlacement *on_device,
                                  HostArray *x)
{
    PjrtError *error = describe(x, type, dims, NULL, on_device);
    return error || is_row_major(x)
               ? error
               : error_printf(PJRT_UNIMPLEMENTED, "on hlo-tools' devices, arrays are row-major");
}

static PjrtError *copy_in(const HostArray *x, PjrtMemory *memory, PjrtBuffer **buffer)
{
    PjrtError *error = buffer_new(memory, x->type, x->dims, NULL, buffer);
    if (error)
        return error;
    char *data = (*buffer)->storage->data;
    copy_elements(x, data, (*buffer)->bytes, false);
    for (int64_t i = 0, bits = type_bits(x->type); bits < 8 && i < (*buffer)->bytes; i++)
        data[i] &= (1 << bits) - 1;
    return NULL;
}

static void fire_event(UNUSED void *data, void *event)
{
    event_fire(event);
}

/* It borrows only what XLA:CPU would, since a program that goes on writing its array can tell. */
PJRT(Client_BufferFromHostBuffer)
{
    HostArray x;
    PjrtPlacement strided = {.form = PJRT_STRIDED, .axes = a->byte_strides};
    PjrtMemory *memory = memory_of(a->client, a->device, a->memory);
    PjrtError *error = a->on_device ? check_row_major(a->type, a->dims, a->on_device, &x) : NULL;
    if (error ||
        (error = describe(&x, a->type, a->dims, a->data, strided.axes.count ? &strided : NULL)))
        return error;
    a->returned = &event_ready;
    if (a->loan < PJRT_LENT || !is_usable(&x, STORAGE_ALIGNMENT))
        return copy_in(&x, memory, &a->buffer);
    a->returned = event_new();
    return buffer_new(memory, x.type, x.dims, storage_borrow(x.data, fire_event, a->returned),
                      &a->buffer);
}

static void keep(UNUSED void *data, UNUSED void *lender)
{
}

PJRT(Client_CreateViewOfDeviceBuffer)
{
    HostArray x;
    PjrtError *error = describe(&x, a->type, a->dims, a->data, a->on_device);
    if (error)
        return error;
    if (!is_usable(&x, type_bytes(type_real_part(x.type))))
        return invalid("a view must be row-major and aligned, with elements of whole bytes");
    return buffer_new(memory_of(a->client, a->device, a->memory), x.type, x.dims,
                      storage_borrow(x.data, a->release ? a->release : keep, a->context),
                      &a->buffer);
}

PJRT(Client_CreateUninitializedBuffer)
{
    HostArray x;
    PjrtError *error = check_row_major(a->type, a->dims, a->on_device, &x);
    if (error || (error = buffer_new(memory_of(a->client, a->device, a->memory), x.type, x.dims,
                                     NULL, &a->buffer)))
        return error;
    memset(a->buffer->storage->data, 0, a->buffer->bytes); /* Not every byte is a pred. */
    return NULL;
}

/* Without `data`, it only says how many bytes it needs. */
PJRT(Buffer_ToHostBuffer)
{
    PjrtBuffer *b = a->buffer;
    HostArray x;
    PjrtError *error = describe(&x, pjrt_type(b->type), b->dims, a->data, a->on_host);
    a->bytes = a->data ? a->bytes : b->bytes;
    if (error || !a->data)
        return error;
    if (a->bytes < b->bytes)
        return invalid("the array does not fit in the memory that is given for it");
    if (a->on_host && a->on_host->form == PJRT_STRIDED && !is_row_major(&x))
        return error_printf(PJRT_UNIMPLEMENTED, "give the host's layout as an order of axes");
    Storage *held = buffer_hold(b);
    if (!held)
        return error_of_deleted();
    copy_elements(&x, held->data, b->bytes, true);
    storage_release(held);
    a->done = &event_ready;
    return NULL;
}

PJRT(Buffer_CopyRawToHost)
{
    if (a->offset < 0 || a->bytes < 0 || a->bytes > a->buffer->bytes - a->offset)
        return invalid("the bytes to copy are not all within the buffer");
    Storage *held = buffer_hold(a->buffer);
    if (!held)
        return error_of_deleted();
    if (a->bytes)
        memcpy(a->data, held->data + a->offset, a->bytes);
    storage_release(held);
    a->done = &event_ready;
    return NULL;
}
