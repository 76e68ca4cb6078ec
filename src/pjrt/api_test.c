/* The plug-in through its table, as a client that is not JAX would use it. testdata/pjrt has the
 * tests with JAX. */
#include "base/test.h"
#include "pjrt/plugin.h"
#include "proto/codec.h"
#include "text/reader.h"

/* Calls a function with its struct, of the size that we know unless the struct says otherwise. */
#define TRY(name, args) call(SLOT_##name, &(args)->head, offsetof(name##_Args, end))
#define ASK(name, ...)                                                                             \
    ({                                                                                             \
        name##_Args asked_ = {__VA_ARGS__};                                                        \
        PjrtError *failure_ = TRY(name, &asked_);                                                  \
        ck_assert_msg(!failure_, "%.*s", STR_ARGS(failure_->message));                             \
        asked_;                                                                                    \
    })

static PjrtError *call(int slot, PjrtHead *arguments, size_t size)
{
    arguments->struct_size = arguments->struct_size ? arguments->struct_size : size;
    return GetPjrtApi()->functions[slot](arguments);
}

static void expect_error(PjrtError *error, PjrtCode code, const char *text)
{
    ck_assert_ptr_nonnull(error);
    Str message = ASK(Error_Message, .self = error).value;
    ck_assert_msg(memmem(message.at, message.count, text, strlen(text)), "%.*s", STR_ARGS(message));
    ck_assert_int_eq(ASK(Error_GetCode, .self = error).value, code);
    ASK(Error_Destroy, .error = error);
}

static PjrtClient *client_of(int64_t devices)
{
    PjrtValue count = {.name = STR("devices"), .type = PJRT_INT, .number = devices};
    return ASK(Client_Create, .options = {&count, 1}).client;
}

static PjrtBuffer *put(PjrtClient *client, const int32_t *data, Ints dims)
{
    return ASK(Client_BufferFromHostBuffer, .client = client, .data = data,
               .type = pjrt_type(TYPE_S32), .dims = dims)
        .buffer;
}

static int32_t take_scalar(PjrtBuffer *buffer)
{
    int32_t value;
    ASK(Buffer_ToHostBuffer, .buffer = buffer, .data = &value, .bytes = sizeof value);
    ASK(Buffer_Destroy, .buffer = buffer);
    return value;
}

static void count_call(UNUSED void *first, void *count)
{
    ++*(int *)count;
}

static void count_event(UNUSED PjrtError *error, void *count)
{
    ++*(int *)count;
}

TEST(what_is_absent_says_its_name)
{
    expect_error(call(SLOT_Client_DmaMap, &(PjrtHead){0}, sizeof(PjrtHead)), PJRT_UNIMPLEMENTED,
                 "PJRT_Client_DmaMap");
}

TEST(an_older_struct_is_used_only_as_far_as_it_goes)
{
    PjrtClient *client = client_of(2);
    int32_t data[] = {5};
    int released = 0;
    Client_CreateViewOfDeviceBuffer_Args view = {
        {offsetof(Client_CreateViewOfDeviceBuffer_Args, memory), NULL},
        client,
        data,
        .type = pjrt_type(TYPE_S32),
        .device = client->devices.at[1],
        .release = count_call,
        .context = &released,
        .memory = client->memories.at[0]};
    ck_assert_ptr_null(TRY(Client_CreateViewOfDeviceBuffer, &view));
    ck_assert_ptr_eq(ASK(Buffer_Device, .self = view.buffer).value, client->devices.at[1]);
    ck_assert_ptr_eq(view.memory, client->memories.at[0]);
    ck_assert_int_eq(take_scalar(view.buffer), 5);
    ck_assert_int_eq(released, 1);

    view.head.struct_size -= sizeof view.buffer;
    expect_error(TRY(Client_CreateViewOfDeviceBuffer, &view), PJRT_INVALID_ARGUMENT, "struct_size");
    ck_assert_int_eq(ASK(Client_Devices, .head.struct_size = 1000, .self = client).value.count, 2);
    ASK(Client_Destroy, .client = client);
}

TEST(lent_memory_goes_back_when_its_last_viewer_ends)
{
    PjrtClient *client = client_of(1);
    _Alignas(STORAGE_ALIGNMENT) int32_t data[] = {1, 2};
    int returns = 0;
    Client_BufferFromHostBuffer_Args made =
        ASK(Client_BufferFromHostBuffer, .client = client, .data = data,
            .type = pjrt_type(TYPE_S32), .dims = INTS(2), .loan = PJRT_LENT);
    ASK(Event_OnReady, .event = made.returned, .listener = count_event, .context = &returns);
    ASK(Event_Destroy, .event = made.returned);
    ASK(Buffer_IncreaseExternalReferenceCount, .buffer = made.buffer);
    ASK(Buffer_Delete, .buffer = made.buffer);
    ck_assert_int_eq(returns, 0);
    Event_Await_Args wait = {.event = ASK(Buffer_ReadyEvent, .self = made.buffer).value};
    expect_error(TRY(Event_Await, &wait), PJRT_INVALID_ARGUMENT, "deleted");
    ASK(Buffer_DecreaseExternalReferenceCount, .buffer = made.buffer);
    ck_assert_int_eq(returns, 1);
    ASK(Buffer_Destroy, .buffer = made.buffer);
    ASK(Client_Destroy, .client = client);
}

TEST(an_array_comes_back_in_the_order_that_is_asked_for)
{
    PjrtClient *client = client_of(1);
    int32_t columns[6];
    Buffer_ToHostBuffer_Args get = {.buffer =
                                        put(client, (int32_t[]){1, 2, 3, 4, 5, 6}, INTS(2, 3)),
                                    &(PjrtPlacement){.axes = INTS(0, 1)},
                                    columns,
                                    sizeof columns};
    ck_assert_ptr_null(TRY(Buffer_ToHostBuffer, &get));
    ck_assert_mem_eq(columns, ((int32_t[]){1, 4, 2, 5, 3, 6}), sizeof columns);
    get.bytes--;
    expect_error(TRY(Buffer_ToHostBuffer, &get), PJRT_INVALID_ARGUMENT, "does not fit");
    ASK(Buffer_Destroy, .buffer = get.buffer);
    ASK(Client_Destroy, .client = client);
}

/* A proto of the module, compiled for two replicas. */
static PjrtError *compile_for_two(PjrtClient *client, const char *text, PjrtExecutable **result)
{
    Diags diags = {0};
    Buf proto = {0};
    Module *m = module_parse_text("test", str_of(text), &diags);
    ck_assert(m && module_serialize(&proto, m, PROTO_MODULE, &diags));
    PjrtProgram program = {.code = buf_view(&proto), .format = STR("hlo")};
    Client_Compile_Args args = {.client = client, &program, STR("\x1a\x02\x20\x02")};
    PjrtError *error = TRY(Client_Compile, &args);
    *result = args.executable;
    buf_free(&proto);
    module_free(m);
    return error;
}

static const char total[] = "add { ROOT s = add(s32[] parameter(0), s32[] parameter(1)) }\n"
                            "ENTRY e { ROOT t = all-reduce(s32[] parameter(0)), to_apply=add }";

TEST(a_saved_proto_runs_on_two_replicas)
{
    PjrtClient *client = client_of(2);
    PjrtExecutable *first;
    ck_assert_ptr_null(compile_for_two(client, total, &first));
    PjrtHandout saved = ASK(Executable_Serialize, .executable = first).saved;
    ASK(LoadedExecutable_Destroy, .executable = first);
    Executable_DeserializeAndLoad_Args load = {.client = client, saved.bytes};
    load.saved.count--;
    expect_error(TRY(Executable_DeserializeAndLoad, &load), PJRT_INVALID_ARGUMENT, "damaged");
    load.saved.count++;
    ck_assert_ptr_null(TRY(Executable_DeserializeAndLoad, &load));
    saved.release(saved.owner);

    PjrtBuffer *in[] = {put(client, &(int32_t){3}, NO_INTS), put(client, &(int32_t){4}, NO_INTS)};
    PjrtBuffer *out[2];
    LoadedExecutable_Execute_Args run = {.executable = load.executable,
                                         .arguments = (PjrtBuffer *const *[]){in, in + 1},
                                         .device_count = 2,
                                         .argument_count = 1,
                                         .results = (PjrtBuffer * *[]){out, out + 1}};
    ck_assert_ptr_null(TRY(LoadedExecutable_Execute, &run));
    for (int i = 0; i < 2; i++) {
        ck_assert_ptr_eq(ASK(Buffer_Device, .self = out[i]).value, client->devices.at[i]);
        ck_assert_int_eq(take_scalar(out[i]), 7);
    }
    ASK(Buffer_Delete, .buffer = in[1]);
    expect_error(TRY(LoadedExecutable_Execute, &run), PJRT_INVALID_ARGUMENT, "deleted");
    ck_assert_int_eq(take_scalar(in[0]), 3);
    ASK(Buffer_Destroy, .buffer = in[1]);
    ASK(LoadedExecutable_Destroy, .executable = load.executable);
    ASK(Client_Destroy, .client = client);
}

TEST(a_program_for_more_devices_than_there_are_is_refused)
{
    PjrtClient *client = client_of(1);
    expect_error(compile_for_two(client, total, &(PjrtExecutable *){NULL}), PJRT_INVALID_ARGUMENT,
                 "no device 1 among 1");
    ASK(Client_Destroy, .client = client);
}

static PjrtError *exhaust_memory(UNUSED void *nothing)
{
    out_of_memory();
}

TEST(running_out_of_memory_under_a_guard_is_an_error)
{
    expect_error(guarded(exhaust_memory, NULL), PJRT_RESOURCE_EXHAUSTED, "out of memory");
}
