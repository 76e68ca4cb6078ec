/* How bytes get from one device to another. A transport delivers messages; matching them, finding
 * deadlocks and the meaning of each collective are built on that once, for all transports. */
#pragma once

#include "device/exchange.h"

/* A block from malloc. Everything in it but `next` means the same in any process. */
typedef struct Message {
    struct Message *next;
    int from;
    int64_t channel, serial, size;
    uint64_t signature;
    CallSite site;
    char data[]; /* `size` bytes. */
} Message;

typedef struct {
    char *at;
    int64_t bytes;
} Payload;

typedef struct Transport Transport;

/* One device's end. */
struct Transport {
    int rank, size;

    /* Takes the message over, and never waits. Those from one device to another keep their order.
     */
    void (*post)(Transport *t, int to, Message *message);

    /* The next message for this device, or NULL if none comes in that many milliseconds. */
    Message *(*next)(Transport *t, int milliseconds);

    /* If the devices are not `in_step`, some may never answer, and all are ended by force. */
    void (*close)(Transport *t, bool in_step);

    /* The last two are NULL where devices share memory. A whole group calls them together, having
     * agreed by messages to do so. This one sends piece i to member i, and receives one from it. */
    void (*trade)(Transport *t, const Role *role, const Payload *sends, const Payload *receives);

    /* Does one part of a collective itself, unless it cannot give exactly the runtime's result. */
    bool (*offload)(Transport *t, const Exchange *x, const Part *part, const void *in, void *out);
};

/* Fills in the ends for `size` threads. Close each when all have stopped. False without memory. */
bool transport_open_threads(Transport **ends, int size);

/* Joins an MPI job, or returns NULL. It is in a plug-in, so that nothing else depends on MPI. */
#define MPI_PLUGIN "hlo-mpi.so"
#define MPI_PLUGIN_ENTRY "transport_open_mpi"
typedef Transport *TransportOpen(void);
