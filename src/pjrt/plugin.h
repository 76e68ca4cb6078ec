/* The PJRT plug-in's objects; docs/guides/jax.md says what it does for a user.
 *
 * A call does all its work before it returns, on the caller's thread, so a buffer is ready as soon
 * as it exists, and a failed run is the error of the call that started it. Any thread may make any
 * call. A function that returns a PjrtError returns NULL on success. */
#pragma once

#include "device/endpoint.h"
#include "exec/executable.h"
#include "pjrt/abi.h"
#include "run/plan.h"

#include <pthread.h>
#include <stdatomic.h>

#define PLATFORM_NAME "hlo"
#define PLATFORM_VERSION "hlo-tools " HLO_TOOLS_VERSION

/* error.c */

struct PjrtError {
    PjrtCode code;
    Str message;
};

PjrtErrorMaker error_new;
PjrtError *error_printf(PjrtCode code, const char *format, ...) PRINTF_LIKE(2);
PjrtError *error_of_diags(PjrtCode code, const Diags *diags);
PjrtError *error_of_deleted(void); /* For any use of a buffer that is deleted. */

/* Calls the function. If the library runs out of memory in it or fails an assertion, that becomes
 * an error and does not end the process. What the function had allocated is then lost. */
PjrtError *guarded(PjrtFunction *function, void *argument);

/* Zeros, for what is too small to be worth an error of its own: see out_of_memory. */
void *small_alloc(size_t bytes);
PjrtHandout hand_out(Str bytes); /* A copy. */

static inline uint64_t hash_str(uint64_t seed, Str s)
{
    return hash_bytes(seed, s.at, s.count);
}

/* event.c */

extern PjrtEvent event_ready, event_of_deleted; /* They outlast every release. */

PjrtEvent *event_new(void); /* With two references: the waiter's, and one that event_fire ends. */
void event_fire(PjrtEvent *event);
bool event_is_ready(PjrtEvent *event);
void event_await(PjrtEvent *event);
void event_release(PjrtEvent *event);

/* client.c. The kinds of memory differ only in name. */

typedef enum { MEMORY_DEVICE, MEMORY_PINNED_HOST, MEMORY_UNPINNED_HOST, MEMORY_KINDS } MemoryKind;
extern const char *const memory_kind_names[MEMORY_KINDS];

struct PjrtMemory {
    const void *no_methods; /* Where newer clients look for some. */
    PjrtDevice *device;
    MemoryKind kind;
    Str title;
};

struct PjrtDevice {
    int id;
    Str name, title;
    PjrtMemories memories; /* By kind. */
};

struct PjrtClient {
    Arena arena;
    PjrtDevices devices;
    PjrtMemories memories;
    Str topology;
    Context **contexts; /* By the number of devices in a run, which share out the CPUs. */
};

PjrtError *client_device(const PjrtClient *client, int64_t id, PjrtDevice **device);

/* storage.c: the elements of an array, dense and row-major. */

typedef struct {
    atomic_int references;
    char *data;
    int64_t bytes;
    void (*give_back)(void *data, void *lender); /* NULL unless the memory is lent. */
    void *lender;
} Storage;

enum { STORAGE_ALIGNMENT = 64 };

Storage *storage_new(int64_t bytes); /* NULL if there is not that much memory. */
Storage *storage_borrow(void *data, void (*give_back)(void *, void *), void *lender);
void storage_release(Storage *s); /* Accepts NULL. */

/* buffer.c */

struct PjrtBuffer {
    PjrtMemory *memory;
    Type type;
    Ints dims;
    int64_t bytes;
    atomic_bool is_deleted;

    pthread_mutex_t lock;
    int64_t viewers;  /* External references, for which the storage outlasts deletion. */
    Storage *storage; /* NULL once it is deleted and has no viewers. */
};

/* The buffer takes over a reference to the storage or, if that is NULL, gets new memory. */
PjrtError *buffer_new(PjrtMemory *memory, Type type, Ints dims, Storage *storage,
                      PjrtBuffer **buffer);
void buffer_free(PjrtBuffer *b); /* Accepts NULL. */

/* A reference to its storage, or NULL if it is deleted. */
Storage *buffer_hold(PjrtBuffer *b);

/* Deletes it, unless it has viewers or is deleted already. Returns whether it did. */
bool buffer_donate(PjrtBuffer *b);

/* transfer.c */

PjrtType pjrt_type(Type type);
const PjrtLayout *row_major(int64_t rank);

/* messages.c: the protos that come and go with an executable. Results are in the arena. */

typedef struct {
    Str bytes; /* A CompileOptionsProto, of which the rest is read. */
    int64_t replicas, partitions;
    bool wants_partitioning;
    Ints device_ids; /* By replica and then partition; none if it may run on any device. */
    Ints open_parameters, open_results; /* Where shardings may propagate to. */
    const char *dump_to, *dump_pass_re; /* From XLA_FLAGS; may be NULL. */
} CompileOptions;

bool options_read(Arena *arena, Str bytes, CompileOptions *options, Diags *diags);
Str assignment_write(Arena *arena, const CompileOptions *options, Diags *diags);
Str sharding_write(Arena *arena, const Sharding *s, Diags *diags); /* NULL is replicated. */
Str module_write_with_config(Arena *arena, const Module *m, Diags *diags);

/* A serialized executable is what it was compiled from; its C code is in the cache of code. */
Str saved_write(Arena *arena, Str program, Str options, Diags *diags);
bool saved_read(Arena *arena, Str saved, Str *program, Str *options, Diags *diags);

/* inspect.c */

/* Removes the client's questions about shardings from a module that is yet to be partitioned. It
 * answers them if the module `is_live`: the addresses in a saved one are of another process. */
bool inspections_answer(Module *m, bool is_live, Diags *diags);

/* compile.c and execute.c */

/* The leaves of the parameters or of the result on one device, tokens included. */
typedef struct {
    ShapeList shapes;
    PjrtTypes types;
    PjrtDims dims;
    PjrtLayouts layouts;
    PjrtTexts shardings; /* OpSharding protos; none unless it is partitioned. */
    Ints leaves;         /* Of each array, as `executable_run` counts them. */
} Ports;

struct PjrtExecutable {
    atomic_int references;
    atomic_bool is_deleted;
    PjrtClient *client;
    CompileOptions options;
    Source source;
    Module *module, *prepared;
    Plan plan;
    Executable *code;

    Ports parameters, results;
    const MemoryKind *result_kinds;
    PjrtTexts result_kind_names;
    Ints donated; /* Leaves of the parameters. */
    PjrtDevices devices;
    PjrtSeats seats;
    Str assignment, fingerprint;

    pthread_mutex_t lock; /* For the arena and the modules, once it is compiled. */
    Arena arena;
    Str optimized; /* This and the costs are made when first asked for. */
    PjrtProperties costs;
};

/* callback.c: transfers between a device and the client's functions. */

typedef SLICE(PjrtCallback) PjrtCallbacks;

struct PjrtStream {
    char *data;
    int64_t bytes;
    _Atomic int64_t filled;
    atomic_int references;
    PjrtEvent *ended; /* It is full, or the client has dropped it. */
};

PjrtError *callback_send(PjrtCallbacks sends, const Exchange *x, const void *const *inputs);
PjrtError *callback_recv(PjrtCallbacks recvs, const Exchange *x, void *const *outputs);
