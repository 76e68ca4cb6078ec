/* Linear scan. A register is in use from the first operation that names it to the last; one that
 * comes into a loop from outside, to the end of that loop. */
#include "kernel/eval/op.h"

typedef struct Lifetime Lifetime;
struct Lifetime {
    int64_t first, last; /* Positions from 1, so that 0 is "not yet". */
    int64_t bytes, offset;
    Lifetime *next; /* Of those that end at one position; then, of the free ones of its size. */
};

enum { REGISTERS_PER_OP = 4 };

static int32_t *register_of(Op *op, int i)
{
    return (int32_t *[]){&op->out, &op->x, &op->y, &op->z}[i];
}

static void find_lifetimes(Arena *arena, OpVec ops, Lifetime *lifetimes)
{
    VEC(Range) loops = {0}; /* Around the operation, outermost first. Both ends are included. */
    for (int64_t at = 1; at <= ops.count; at++) {
        Op *op = &ops.at[at - 1];
        while (loops.count && VEC_LAST(&loops).end < at)
            loops.count--;
        for (int i = 0; i < REGISTERS_PER_OP; i++) {
            Lifetime *life = &lifetimes[*register_of(op, i)];
            life->first = life->first ? life->first : at;
            life->last = max64(life->last, at + op->body);
            FOR_EACH(loop, loops)
                if (loop->begin >= life->first)
                    life->last = max64(life->last, loop->end);
        }
        if (op->body)
            VEC_PUSH(arena, &loops, (Range){at, at + op->body});
    }
}

int64_t registers_allocate(Arena *scratch, OpVec ops, Ints bytes)
{
    Lifetime *lifetimes = NEW_ARRAY(scratch, Lifetime, bytes.count);
    Lifetime **ending = NEW_ARRAY(scratch, Lifetime *, ops.count + 1);
    Lifetime *free_by_size[64] = {0}; /* Sizes are powers of two. */
    find_lifetimes(scratch, ops, lifetimes);
    int64_t frame_bytes = 0;
    for (int64_t at = 1; at <= ops.count; at++) {
        for (int i = 0; i < REGISTERS_PER_OP; i++) {
            int32_t *number = register_of(&ops.at[at - 1], i);
            Lifetime *life = &lifetimes[*number];
            if (*number && !life->bytes) {
                life->bytes = bytes.at[*number];
                Lifetime **spare = &free_by_size[__builtin_ctzll(life->bytes)];
                life->offset = *spare ? (*spare)->offset : frame_bytes;
                frame_bytes += *spare ? 0 : life->bytes;
                *spare = *spare ? (*spare)->next : NULL;
                life->next = ending[life->last];
                ending[life->last] = life;
            }
            *number = (int32_t)life->offset;
        }
        for (Lifetime *life = ending[at], *next; life; life = next) {
            Lifetime **spare = &free_by_size[__builtin_ctzll(life->bytes)];
            next = life->next;
            life->next = *spare;
            *spare = life;
        }
    }
    return frame_bytes + WIDEST_VECTOR; /* A copy from the middle of a register reads past it. */
}
