/* The part of XLA's PJRT C ABI that the plug-in speaks. Only layouts and numbers are XLA's: where
 * it has a pointer and then a size_t, this has one of our slices, which is the same in memory. */
#pragma once

#include "base/ints.h"
#include "base/str.h"

enum { PJRT_MAJOR = 0, PJRT_MINOR = 104 };

/* Objects, which a client knows only by their addresses. */
typedef struct PjrtError PjrtError;
typedef struct PjrtEvent PjrtEvent;
typedef struct PjrtClient PjrtClient; /* Also a topology. */
typedef struct PjrtDevice PjrtDevice; /* Also a device's description. */
typedef struct PjrtMemory PjrtMemory;
typedef struct PjrtBuffer PjrtBuffer;
typedef struct PjrtExecutable PjrtExecutable; /* Loaded or not. */
typedef struct PjrtStream PjrtStream;
typedef struct PjrtLayout PjrtLayout;

typedef SLICE(PjrtDevice *) PjrtDevices;
typedef SLICE(PjrtMemory *) PjrtMemories;

typedef enum {
    PJRT_INVALID_ARGUMENT = 3,
    PJRT_RESOURCE_EXHAUSTED = 8,
    PJRT_UNIMPLEMENTED = 12,
    PJRT_INTERNAL = 13,
} PjrtCode;

typedef struct PjrtExtension {
    size_t struct_size;
    enum { PJRT_LAYOUTS = 4, PJRT_SHARDINGS = 19 } type;
    const struct PjrtExtension *next;
} PjrtExtension;

/* A struct grows only at its end, and starts by saying how much of it its maker knows. */
typedef struct {
    size_t struct_size;
    const PjrtExtension *extensions;
} PjrtHead;

typedef struct {
    PjrtHead head;
    Str name;
    enum { PJRT_STRING, PJRT_INT, PJRT_INTS, PJRT_FLOAT } type;
    union {
        const char *text;
        int64_t number;
        const int64_t *numbers;
        float real;
    };
    size_t count;
} PjrtValue;
typedef SLICE(PjrtValue) PjrtValues;

/* In a few lists the count comes first. */
#define COUNTED(Type)                                                                              \
    struct {                                                                                       \
        int64_t count;                                                                             \
        Type const *at;                                                                            \
    }

typedef COUNTED(PjrtValue) PjrtProperties;
typedef COUNTED(const PjrtLayout *) PjrtLayouts;

typedef struct {
    int64_t count;
    const char **at;
    int64_t *sizes;
} PjrtTexts;

typedef struct {
    int64_t count;
    const int64_t *joined, *ranks;
} PjrtDims;

/* Bytes that are the client's until it calls `release(owner)`. */
typedef struct {
    Str bytes;
    void *owner;
    void (*release)(void *owner);
} PjrtHandout;

typedef int PjrtType; /* See pjrt_type. */
typedef SLICE(PjrtType) PjrtTypes;

/* Where the elements of an array are in the client's memory. */
typedef struct {
    PjrtHead head;
    PjrtHead inner_head;
    Ints axes; /* Minor to major; or each one's stride in bytes. */
    const int64_t *tile_dims, *tile_ranks;
    int64_t tile_count;
    enum { PJRT_TILED, PJRT_STRIDED } form;
} PjrtPlacement;

/* What the client promises of memory that it makes a buffer from. */
typedef enum { PJRT_FOR_CALL, PJRT_FOR_TRANSFER, PJRT_LENT, PJRT_LENT_TO_WRITE } PjrtLoan;

typedef struct {
    PjrtHead head;
    Str code, format;
} PjrtProgram;

typedef struct {
    int replica, partition;
} PjrtSeat;
typedef SLICE(PjrtSeat) PjrtSeats;

typedef struct {
    int64_t code, arguments, outputs, aliased, temporaries;
} PjrtBytes;

/* A send or recv with is_host_transfer goes to the client's function for its channel. */
typedef struct {
    void *data;
    size_t size;
    void (*release)(void *data, void *context);
    void *context;
} PjrtChunk;

typedef PjrtError *PjrtErrorMaker(PjrtCode code, const char *message, size_t size);

typedef struct {
    int64_t channel;
    void *context;
    union {
        PjrtError *(*send)(PjrtChunk *chunk, PjrtErrorMaker **make_error, size_t total,
                           bool is_last, void *context);
        void (*recv)(PjrtStream *stream, void *context);
    };
} PjrtCallback;

typedef struct {
    PjrtHead head;
    PjrtCallback *const *sends, *const *recvs; /* A list for each device. */
    int64_t send_count, recv_count;
    int launch;
    Ints not_donated;
} PjrtRunOptions;

/* Not PJRT's own, but what JAX has agreed with plug-ins: see inspect.c. */
typedef struct PjrtInspection {
    Str sharding; /* An OpSharding proto. */
    const char *error;
    void *error_owner;
    void (*release_error)(struct PjrtInspection *);
} PjrtInspection;

typedef struct {
    void (*call)(void *context, PjrtInspection *inspection);
    void *context;
} PjrtInspector;

typedef void PjrtListener(PjrtError *error, void *context);

/* For each function of api.def: its one argument, and for a CALL, what implements it. */
#define CALL(name, fields, ...)                                                                    \
    typedef struct {                                                                               \
        PjrtHead head;                                                                             \
        fields char required_end[0];                                                               \
        __VA_ARGS__ char end[0];                                                                   \
    } name##_Args;                                                                                 \
    PjrtError *pjrt_##name(name##_Args *a);
#define GET(name, Owner, Type, expression) CALL(name, Owner *self; Type value;)
#define ABSENT(name)
#include "pjrt/api.def"

#define PJRT(name) PjrtError *pjrt_##name(UNUSED name##_Args *a)

enum {
#define CALL(name, ...) SLOT_##name,
#define GET(name, ...) SLOT_##name,
#define ABSENT(name) SLOT_##name,
#include "pjrt/api.def"
    SLOT_COUNT,
    SLOT_OF_LAYOUTS = SLOT_Layouts_MemoryLayout_Destroy,
    SLOT_OF_SHARDINGS = SLOT_Shardings_Executable_ParameterShardings,
};

typedef PjrtError *PjrtFunction(void *arguments);

typedef struct {
    PjrtHead head;
    struct {
        PjrtHead head;
        int major, minor;
    } version;
    PjrtFunction *functions[SLOT_OF_LAYOUTS];
} PjrtApi;

__attribute__((visibility("default"))) const PjrtApi *GetPjrtApi(void);
