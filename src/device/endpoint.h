/* A device's side of all communication: its queues of messages, its waits, and how it ended. */
#pragma once

#include "device/transport.h"

/* Later statuses explain earlier ones. */
typedef enum {
    STATUS_SILENT, /* It has not said. */
    STATUS_DONE,
    STATUS_STOPPED,      /* By another's failure. */
    STATUS_STUCK,        /* At `site`, it waits for `peer`, in vain. */
    STATUS_TIMED_OUT,    /* Likewise, for too long. */
    STATUS_UNRECEIVED,   /* It never took what `peer` sent at `other`. */
    STATUS_MISMATCH,     /* At `site`, it met `peer` at `other`. */
    STATUS_NO_GROUP,     /* It is in no group of `site`. */
    STATUS_NO_RECV,      /* The recv-done at `site` was given no open recv. */
    STATUS_OUT_OF_RANGE, /* The ragged data at `site`, to or from `peer`, does not fit. */
    STATUS_NO_MEMORY,
    STATUS_FAILED, /* For a reason that its own diagnostics give. */
} Status;

typedef struct {
    Status status;
    int peer;
    CallSite site, other;
} Outcome;

/* The messages from one device on one channel. They are numbered from 0 as they arrive. */
typedef struct Queue {
    struct Queue *next;
    int from;
    int64_t channel, arrived, claimed;
    Message *first, *last;
} Queue;

/* A recv that is not done. The context in its result is 1 + the claim's position. */
typedef struct {
    bool open;
    Queue *queue;   /* NULL if nothing is sent to this device. */
    int64_t serial; /* Of its message; in a closed claim, the context of the next closed one. */
} Claim;

typedef struct {
    Queue collectives, outcomes;
    int64_t sent, received;
    Outcome outcome; /* As of the last endpoint_settle, */
    Message *report; /* which this message brought. */
} Peer;

typedef bool HostTransfer(void *host, const Exchange *x, const void *const *inputs,
                          void *const *outputs);

enum { QUEUE_BUCKETS = 1024 };

/* Channels of the runtime's own. A program's are -1, for no channel_id, and up. */
enum { CHANNEL_COLLECTIVES = -2, CHANNEL_OUTCOMES = -3, CHANNEL_PROBES = -4 };

typedef struct {
    Device device;
    Transport *transport;
    int rank, size;
    int64_t timeout; /* Seconds; 0 is none. */
    HostTransfer *host_transfer;
    void *host;

    const Exchange *current;
    Outcome outcome;
    Peer *peers; /* By device, itself included. */
    Queue *channels[QUEUE_BUCKETS];
    int64_t unreceived; /* Messages in those queues. */
    Claim *claims;
    int64_t claim_count, claim_capacity, closed_claim;
    Payload *sends, *receives; /* Room for a trade. */
    Payload scratch;
} Endpoint;

/* NULL without memory. The caller then sets the timeout and the host. */
Endpoint *endpoint_new(Transport *transport);
void endpoint_free(Endpoint *e); /* Accepts NULL. */

/* Any thread may ask a device to stop. */
void endpoint_stop(Endpoint *e);

/* Records how the device ended, unless that is known already. `other` may be NULL. Returns false.
 */
bool endpoint_fail(Endpoint *e, Status status, int peer, const CallSite *other);

/* Tells every device this one's outcome, and waits for theirs, which it leaves in `peers`. Device 0
 * also gets the text. Returns whether all are done; if not, there is no further exchange. */
bool endpoint_settle(Endpoint *e, const char *text, int64_t size);
Payload endpoint_peer_text(const Endpoint *e, int peer);

/* After settling: fails if a message is left on a channel. */
void endpoint_check_channels(Endpoint *e);

/* The rest is for channel.c and collective.c. */

/* A message from the current exchange, or NULL after failing. */
Message *message_new(Endpoint *e, int64_t channel, int64_t size);

/* The same with a copy of a few bytes. As with the IR, having no memory for that is fatal. */
Message *message_small(Endpoint *e, int64_t channel, const void *data, int64_t size);

void endpoint_post(Endpoint *e, int to, Message *message);
void endpoint_poll(Endpoint *e); /* Takes in what has arrived. */
Queue *endpoint_queue(Endpoint *e, int from, int64_t channel);

/* Waits for a message, which the caller frees. Returns NULL after failing, as it does if the
 * message is from an instruction that does not match the current one. */
Message *endpoint_take(Endpoint *e, Queue *queue, int64_t serial);
Message *endpoint_take_collective(Endpoint *e, int from);

/* The same, for a device that is about to answer or end: nothing else interrupts the wait. */
Message *endpoint_take_answer(Endpoint *e, int from);

/* Does the current exchange. Returns false after failing. */
typedef bool Handler(Endpoint *e, const Exchange *x, const void *const *inputs,
                     void *const *outputs);
Handler channel_send, channel_recv, channel_recv_done, channel_permute, channel_ragged_all_to_all;
Handler collective_run;

/* Device.exchange */
int endpoint_exchange(Device *device, const Exchange *x, const void *const *inputs,
                      void *const *outputs);
