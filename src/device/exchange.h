/* An instruction that communicates, in the runtime's terms: bytes, and devices by their numbers.
 * Device `replica * partitions + partition` runs that partition of that replica. */
#pragma once

#include "device/device.h"

#include <stdbool.h>
#include <stdint.h>

enum { MAX_DEVICES = 512, NO_DEVICE = -1 };

typedef enum {
    EXCHANGE_NOTHING, /* Only passes inputs on. */
    EXCHANGE_REPLICA_ID,
    EXCHANGE_PARTITION_ID,
    EXCHANGE_HOST_READ,
    EXCHANGE_HOST_WRITE,
    EXCHANGE_RECV_DONE,
    EXCHANGE_SEND, /* This and the rest have roles. */
    EXCHANGE_RECV,
    EXCHANGE_PERMUTE,
    EXCHANGE_RAGGED_ALL_TO_ALL,
    EXCHANGE_ALL_REDUCE,
    EXCHANGE_REDUCE_SCATTER,
    EXCHANGE_ALL_GATHER,
    EXCHANGE_ALL_TO_ALL,
    EXCHANGE_TUPLE_ALL_TO_ALL,
    EXCHANGE_BROADCAST,
    EXCHANGE_KIND_COUNT
} ExchangeKind;

/* An instruction as another process can report it. The texts are cut if long. */
typedef struct {
    uint32_t begin, end;       /* In its source. */
    int64_t channel;           /* -1 if it has none. */
    char title[64], shape[64]; /* "send 'x'", and the shape of its data. */
} CallSite;

/* The reductions that the runtime computes itself. */
typedef enum { FOLD_ADD, FOLD_MULTIPLY, FOLD_MIN, FOLD_MAX, FOLD_AND, FOLD_OR, FOLD_COUNT } Fold;
typedef enum {
    NUMBER_S8,
    NUMBER_U8,
    NUMBER_S32,
    NUMBER_U32,
    NUMBER_S64,
    NUMBER_U64,
    NUMBER_BF16,
    NUMBER_F32,
    NUMBER_F64,
    NUMBER_COUNT
} Number;

/* out[i] = a[i] fold b[i], where `out` may be `a`. */
typedef void Combine(void *out, const void *a, const void *b, int64_t count);
extern Combine *const combine_table[NUMBER_COUNT][FOLD_COUNT]; /* NULL where it has no meaning. */

/* One array of the data. Part i is input i, and output `first_output + i`. */
typedef struct {
    int64_t bytes; /* As an input; for data that is only received, as an output. */
    int64_t rows;  /* The product of the dimensions before the one that is split or joined. */
    int64_t unit;  /* Bytes of an element; for ragged data, of a step along its first dimension. */
    Number number;
} Part;

/* An output that repeats an input, or with input -1, a context that is zero. */
typedef struct {
    int input, output;
    int64_t bytes;
} Forward;

typedef struct {
    const int *members;
    int size;
} Group;

/* Whom one device deals with. */
typedef struct {
    Group group;        /* Of a collective; empty if it is in none. */
    int position;       /* In that group. */
    int source, target; /* Of a recv, a send or a permute; or NO_DEVICE. */
} Role;

struct Exchange {
    ExchangeKind kind;
    CallSite site;
    uint64_t signature; /* Equal for the instructions that may meet. */
    const Part *parts;
    const Forward *forwards;
    int part_count, forward_count, first_output;
    Fold fold;
    const Role *roles; /* By device. */
    int partitions;
    const void *instr; /* For the host. */
};
