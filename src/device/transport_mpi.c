/* Devices as MPI processes, which must agree on byte order. An error within MPI ends the job, as is
 * its default, and so does a lack of memory here. This file is all of the plug-in. */
#include "device/transport.h"

#include <limits.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BLOCK = 1 << 30 }; /* MPI counts in ints, so larger things are made of these. */

typedef struct Sending {
    struct Sending *next;
    MPI_Request request;
    Message *message;
} Sending;

typedef struct Circle {
    struct Circle *next;
    MPI_Comm communicator;
    int size, members[];
} Circle;

typedef struct {
    Transport transport;
    Sending *oldest, *newest;
    Circle *circles; /* The groups seen so far. */
} Mpi;

static void *allocate(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        MPI_Abort(MPI_COMM_WORLD, 1);
    return memory;
}

/* A type for one piece of any size, to be used with MPI_BOTTOM. */
static MPI_Datatype piece_type(Payload piece)
{
    MPI_Datatype types[2] = {MPI_BYTE, MPI_BYTE}, type;
    int counts[2] = {piece.bytes / BLOCK, piece.bytes % BLOCK};
    MPI_Aint addresses[2];
    MPI_Get_address(piece.at, &addresses[0]);
    MPI_Get_address(piece.at + piece.bytes - counts[1], &addresses[1]);
    MPI_Type_contiguous(BLOCK, MPI_BYTE, &types[0]);
    MPI_Type_create_struct(2, counts, addresses, types, &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&types[0]);
    return type;
}

/* Frees the messages that have left. */
static void retire(Mpi *mpi)
{
    for (Sending *s; (s = mpi->oldest);) {
        int gone;
        MPI_Test(&s->request, &gone, MPI_STATUS_IGNORE);
        if (!gone)
            return;
        mpi->oldest = s->next;
        free(s->message);
        free(s);
    }
}

static void post(Transport *t, int to, Message *m)
{
    Mpi *mpi = (Mpi *)t;
    Sending *s = allocate(sizeof *s);
    *s = (Sending){.message = m};
    int64_t bytes = (int64_t)sizeof *m + m->size;
    if (bytes <= BLOCK) {
        MPI_Isend(m, bytes, MPI_BYTE, to, 0, MPI_COMM_WORLD, &s->request);
    } else {
        MPI_Datatype type = piece_type((Payload){(char *)m, bytes});
        MPI_Isend(MPI_BOTTOM, 1, type, to, 0, MPI_COMM_WORLD, &s->request);
        MPI_Type_free(&type);
    }
    *(mpi->oldest ? &mpi->newest->next : &mpi->oldest) = s;
    mpi->newest = s;
    retire(mpi);
}

static Message *receive(MPI_Message *handle, MPI_Status *status)
{
    MPI_Count bytes;
    MPI_Get_elements_x(status, MPI_BYTE, &bytes);
    Message *m = allocate(bytes);
    if (bytes <= BLOCK) {
        MPI_Mrecv(m, bytes, MPI_BYTE, handle, MPI_STATUS_IGNORE);
    } else {
        MPI_Datatype type = piece_type((Payload){(char *)m, bytes});
        MPI_Mrecv(MPI_BOTTOM, 1, type, handle, MPI_STATUS_IGNORE);
        MPI_Type_free(&type);
    }
    return m;
}

/* MPI has no wait with a timeout, so this polls: at full speed for a millisecond, and for as long
 * as a message of its own is on the way, since that moves only during calls; otherwise with naps.
 */
static Message *next(Transport *t, int milliseconds)
{
    Mpi *mpi = (Mpi *)t;
    for (double start = MPI_Wtime();;) {
        int found;
        MPI_Message handle;
        MPI_Status status;
        MPI_Improbe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, &handle, &status);
        if (found)
            return receive(&handle, &status);
        retire(mpi);
        double waited = (MPI_Wtime() - start) * 1000;
        if (waited >= milliseconds)
            return NULL;
        if (waited > 1 && !mpi->oldest)
            nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    }
}

/* Ranks in the communicator are positions in the group. Only its members take part in making it. */
static MPI_Comm communicator_of(Mpi *mpi, Group group)
{
    size_t bytes = group.size * sizeof *group.members;
    for (Circle *c = mpi->circles; c; c = c->next)
        if (c->size == group.size && memcmp(c->members, group.members, bytes) == 0)
            return c->communicator;
    Circle *c = allocate(sizeof *c + bytes);
    *c = (Circle){.next = mpi->circles, .size = group.size};
    memcpy(c->members, group.members, bytes);
    mpi->circles = c;
    MPI_Group world, chosen;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, c->size, c->members, &chosen);
    MPI_Comm_create_group(MPI_COMM_WORLD, chosen, 1, &c->communicator);
    MPI_Group_free(&chosen);
    MPI_Group_free(&world);
    return c->communicator;
}

static void trade(Transport *t, const Role *role, const Payload *sends, const Payload *receives)
{
    const Payload *pieces[2] = {sends, receives};
    int size = role->group.size, counts[2][MAX_DEVICES], zeros[MAX_DEVICES] = {0};
    MPI_Datatype types[2][MAX_DEVICES];
    for (int side = 0; side < 2; side++) {
        for (int i = 0; i < size; i++) {
            counts[side][i] = pieces[side][i].bytes > 0;
            types[side][i] = counts[side][i] ? piece_type(pieces[side][i]) : MPI_BYTE;
        }
    }
    MPI_Alltoallw(MPI_BOTTOM, counts[0], zeros, types[0], MPI_BOTTOM, counts[1], zeros, types[1],
                  communicator_of((Mpi *)t, role->group));
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < size; i++)
            if (counts[side][i])
                MPI_Type_free(&types[side][i]);
}

/* MPI reduces in any order. That is exact for integers, and for the sum or product of two floats.
 * Its minimum and maximum need not pass a NaN on, nor its narrow integers wrap. */
static bool reduces_exactly(const Exchange *x, const Part *part, int size)
{
    if (part->number == NUMBER_F32 || part->number == NUMBER_F64)
        return size == 2 && (x->fold == FOLD_ADD || x->fold == FOLD_MULTIPLY);
    return part->unit >= 4 && x->fold != FOLD_MIN && x->fold != FOLD_MAX;
}

static void all_reduce(MPI_Comm c, Fold fold, const Part *part, const void *in, void *out)
{
    MPI_Op ops[FOLD_COUNT] = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX, MPI_BAND, MPI_BOR};
    MPI_Datatype type = part->number == NUMBER_F32   ? MPI_FLOAT
                        : part->number == NUMBER_F64 ? MPI_DOUBLE
                        : part->unit == 4            ? MPI_UINT32_T
                                                     : MPI_UINT64_T;
    MPI_Allreduce(in, out, part->bytes / part->unit, type, ops[fold], c);
}

static bool offload(Transport *t, const Exchange *x, const Part *part, const void *in, void *out)
{
    const Role *role = &x->roles[t->rank];
    int size = role->group.size;
    if (part->bytes > INT_MAX / size || part->rows > 1)
        return false;
    MPI_Comm c = communicator_of((Mpi *)t, role->group);
    int bytes = part->bytes;
    if (x->kind == EXCHANGE_ALL_REDUCE && reduces_exactly(x, part, size))
        all_reduce(c, x->fold, part, in, out);
    else if (x->kind == EXCHANGE_ALL_GATHER)
        MPI_Allgather(in, bytes, MPI_BYTE, out, bytes, MPI_BYTE, c);
    else if (x->kind == EXCHANGE_ALL_TO_ALL)
        MPI_Alltoall(in, bytes / size, MPI_BYTE, out, bytes / size, MPI_BYTE, c);
    else if (x->kind == EXCHANGE_BROADCAST)
        MPI_Bcast(role->position == 0 ? memcpy(out, in, bytes) : out, bytes, MPI_BYTE, 0, c);
    else
        return false;
    return true;
}

static void close_mpi(Transport *t, bool in_step)
{
    Mpi *mpi = (Mpi *)t;
    if (!in_step) {
        /* An abort loses what the launcher has yet to pass on, such as the reason for it. */
        nanosleep(&(struct timespec){.tv_nsec = 500000000}, NULL);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    while (mpi->oldest)
        retire(mpi);
    for (Circle *c; (c = mpi->circles); free(c)) {
        mpi->circles = c->next;
        MPI_Comm_free(&c->communicator);
    }
    free(mpi);
    MPI_Finalize();
}

__attribute__((visibility("default"))) TransportOpen transport_open_mpi;

Transport *transport_open_mpi(void)
{
    int provided;
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided) != MPI_SUCCESS)
        return NULL;
    Mpi *mpi = allocate(sizeof *mpi);
    Transport t = {
        .post = post, .next = next, .close = close_mpi, .trade = trade, .offload = offload};
    MPI_Comm_rank(MPI_COMM_WORLD, &t.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &t.size);
    *mpi = (Mpi){.transport = t};
    return &mpi->transport;
}
