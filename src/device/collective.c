/* The collectives for which a group meets. Each is made of *trades*, in which every member gives
 * each other a piece, copied once. A reduction folds the members' values in the group's order, so
 * its result depends on neither timing nor transport. */
#include "device/endpoint.h"

#include <stdlib.h>
#include <string.h>

/* An all-reduce works on this many bytes a member at a time, to stay within the cache. */
enum { REDUCE_CHUNK = 256 << 10 };

/* One part of one collective, on one device. */
typedef struct {
    Endpoint *e;
    const Exchange *x;
    const Role *role;
    int size, position;
    const Part *part;
    char *in, *out;
} Job;

/* Returns once all members are at matching instructions. In round k each tells the member 2^k
 * places on, so all have heard from all, directly or not, after log2(size) rounds. */
static bool meet(const Job *j)
{
    const int *members = j->role->group.members;
    for (int step = 1; step < j->size; step *= 2) {
        int to = members[(j->position + step) % j->size];
        int from = members[(j->position + j->size - step) % j->size];
        endpoint_post(j->e, to, message_small(j->e, CHANNEL_COLLECTIVES, NULL, 0));
        Message *m = endpoint_take_collective(j->e, from);
        if (!m)
            return false;
        free(m);
    }
    return true;
}

/* Members lend their pieces by address, and each says when it has copied. Even after a failure no
 * member leaves before the others are done with its memory. */
static bool trade_in_memory(const Job *j)
{
    Endpoint *e = j->e;
    const int *members = j->role->group.members;
    bool ok = true;
    for (int i = 0; i < j->size; i++)
        if (e->sends[i].bytes)
            endpoint_post(e, members[i],
                          message_small(e, CHANNEL_COLLECTIVES, &e->sends[i], sizeof(Payload)));
    for (int i = 0; i < j->size; i++) {
        Message *loan = e->receives[i].bytes ? endpoint_take_answer(e, members[i]) : NULL;
        ok &= loan || !e->receives[i].bytes;
        if (loan) {
            Payload lent;
            memcpy(&lent, loan->data, sizeof lent);
            memcpy(e->receives[i].at, lent.at, lent.bytes);
            loan->from = e->rank;
            endpoint_post(e, members[i], loan);
        }
    }
    for (int i = 0; i < j->size; i++) {
        Message *returned = e->sends[i].bytes ? endpoint_take_answer(e, members[i]) : NULL;
        ok &= returned || !e->sends[i].bytes;
        free(returned);
    }
    return ok;
}

/* Trades the endpoint's `sends` for its `receives`. */
static bool trade(const Job *j)
{
    Endpoint *e = j->e;
    Payload *mine = &e->sends[j->position], *kept = &e->receives[j->position];
    if (kept->bytes && kept->at != mine->at)
        memcpy(kept->at, mine->at, kept->bytes);
    mine->bytes = kept->bytes = 0;
    if (!e->transport->trade)
        return trade_in_memory(j);
    e->transport->trade(e->transport, j->role, e->sends, e->receives);
    return true;
}

/* Payload i is `bytes` long, at `stride` times i. */
static void lay_out(const Job *j, Payload *pieces, char *at, int64_t stride, int64_t bytes)
{
    for (int i = 0; i < j->size; i++)
        pieces[i] = (Payload){at + i * stride, bytes};
}

/* Memory until the next call, or NULL after failing. */
static char *scratch(Endpoint *e, int64_t bytes)
{
    if (bytes > e->scratch.bytes) {
        free(e->scratch.at);
        e->scratch.at = malloc(bytes);
        e->scratch.bytes = e->scratch.at ? bytes : 0;
        if (!e->scratch.at)
            endpoint_fail(e, STATUS_NO_MEMORY, NO_DEVICE, NULL);
    }
    return e->scratch.at;
}

/* out[column][row] = in[row][column], for `total` bytes. */
static char *transpose(char *out, const char *in, int64_t rows, int64_t columns, int64_t total)
{
    int64_t cell = total / rows / columns;
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns; column++)
            memcpy(out + (column * rows + row) * cell, in + (row * columns + column) * cell, cell);
    return out;
}

/* The input, with the share of each member in one piece. */
static char *split(const Job *j, char *room)
{
    const Part *part = j->part;
    return part->rows == 1 ? j->in : transpose(room, j->in, part->rows, j->size, part->bytes);
}

/* Trades for a piece of `bytes` from each member, and joins those in the output. */
static bool trade_and_join(const Job *j, char *room, int64_t bytes)
{
    int64_t rows = j->part->rows;
    lay_out(j, j->e->receives, rows == 1 ? j->out : room, bytes, bytes);
    if (!trade(j))
        return false;
    if (rows > 1)
        transpose(j->out, room, j->size, rows, bytes * j->size);
    return true;
}

/* Trades for `bytes` from each member, and folds those into `out`. */
static bool trade_and_fold(const Job *j, char *room, int64_t bytes, char *out)
{
    Payload *values = j->e->receives;
    lay_out(j, values, room, bytes, bytes);
    values[j->position] = j->e->sends[j->position];
    if (!trade(j))
        return false;
    Combine *combine = combine_table[j->part->number][j->x->fold];
    for (int i = 1; i < j->size; i++)
        combine(out, i == 1 ? values[0].at : out, values[i].at, bytes / j->part->unit);
    return true;
}

static bool all_gather(const Job *j)
{
    int64_t bytes = j->part->bytes;
    char *room = scratch(j->e, j->part->rows == 1 ? 1 : bytes * j->size);
    lay_out(j, j->e->sends, j->in, 0, bytes);
    return room && trade_and_join(j, room, bytes);
}

static bool all_to_all(const Job *j)
{
    int64_t bytes = j->part->bytes, share = bytes / j->size;
    char *room = scratch(j->e, j->part->rows == 1 ? 1 : 2 * bytes);
    if (!room)
        return false;
    lay_out(j, j->e->sends, split(j, room), share, share);
    return trade_and_join(j, j->part->rows == 1 ? NULL : room + bytes, share);
}

static bool reduce_scatter(const Job *j)
{
    int64_t bytes = j->part->bytes, share = bytes / j->size;
    char *room = scratch(j->e, j->part->rows == 1 ? bytes : 2 * bytes);
    if (!room)
        return false;
    lay_out(j, j->e->sends, split(j, room + bytes), share, share);
    return trade_and_fold(j, room, share, j->out);
}

/* Cuts `bytes` into a piece for each member, between elements. */
static void share_out(const Job *j, Payload *pieces, char *at, int64_t bytes)
{
    int64_t unit = j->part->unit, count = bytes / unit;
    for (int i = 0; i < j->size; i++) {
        int64_t begin = count * i / j->size, end = count * (i + 1) / j->size;
        pieces[i] = (Payload){at + begin * unit, (end - begin) * unit};
    }
}

/* Each member reduces its share of a chunk, and hands that to all. Of little data each reduces the
 * whole, which saves a trade. */
static bool all_reduce(const Job *j)
{
    Endpoint *e = j->e;
    int64_t bytes = j->part->bytes, chunk = (int64_t)REDUCE_CHUNK * j->size;
    char *room = scratch(e, chunk);
    if (!room)
        return false;
    if (bytes * j->size <= REDUCE_CHUNK / 16) {
        lay_out(j, e->sends, j->in, 0, bytes);
        return trade_and_fold(j, room, bytes, j->out);
    }
    for (int64_t done = 0; done < bytes; done += chunk) {
        chunk = chunk < bytes - done ? chunk : bytes - done;
        share_out(j, e->sends, j->in + done, chunk);
        Payload mine = e->sends[j->position];
        char *reduced = j->out + (mine.at - j->in);
        if (!trade_and_fold(j, room, mine.bytes, reduced))
            return false;
        lay_out(j, e->sends, reduced, 0, mine.bytes);
        share_out(j, e->receives, j->out + done, chunk);
        if (!trade(j))
            return false;
    }
    return true;
}

static bool broadcast(const Job *j)
{
    lay_out(j, j->e->sends, j->in, 0, j->position == 0 ? j->part->bytes : 0);
    lay_out(j, j->e->receives, j->out, 0, 0);
    j->e->receives[0].bytes = j->part->bytes;
    return trade(j);
}

/* Operand i goes to member i. */
static bool tuple_all_to_all(const Job *j, const void *const *inputs, void *const *outputs)
{
    for (int i = 0; i < j->size; i++) {
        j->e->sends[i] = (Payload){(char *)inputs[i], j->x->parts[i].bytes};
        j->e->receives[i] = (Payload){outputs[i], j->x->parts[i].bytes};
    }
    return trade(j);
}

static bool (*const methods[EXCHANGE_KIND_COUNT])(const Job *) = {
    [EXCHANGE_ALL_REDUCE] = all_reduce, [EXCHANGE_REDUCE_SCATTER] = reduce_scatter,
    [EXCHANGE_ALL_GATHER] = all_gather, [EXCHANGE_ALL_TO_ALL] = all_to_all,
    [EXCHANGE_BROADCAST] = broadcast,
};

static bool run_part(const Job *j)
{
    Transport *t = j->e->transport;
    if (j->size == 0)
        memset(j->out, 0, j->part->bytes);
    else if (j->size == 1)
        memcpy(j->out, j->in, j->part->bytes);
    else if (!t->offload || !t->offload(t, j->x, j->part, j->in, j->out))
        return methods[j->x->kind](j);
    return true;
}

/* A broadcast gives zeros to a device that is in none of its groups. */
bool collective_run(Endpoint *e, const Exchange *x, const void *const *inputs, void *const *outputs)
{
    const Role *role = &x->roles[e->rank];
    Job j = {.e = e, .x = x, .role = role, .size = role->group.size, .position = role->position};
    if (j.size == 0 && x->kind != EXCHANGE_BROADCAST)
        return endpoint_fail(e, STATUS_NO_GROUP, NO_DEVICE, NULL);
    if (!meet(&j))
        return false;
    if (x->kind == EXCHANGE_TUPLE_ALL_TO_ALL)
        return tuple_all_to_all(&j, inputs, outputs);
    for (int i = 0; i < x->part_count; i++) {
        j.part = &x->parts[i];
        j.in = (char *)inputs[i];
        j.out = outputs[i];
        if (j.part->bytes && !run_part(&j))
            return false;
    }
    return true;
}
