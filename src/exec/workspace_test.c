#include "base/map.h"
#include "base/test.h"
#include "exec/workspace.h"

static int64_t pack(Allocation *allocations, int64_t count)
{
    Arena arena = {0};
    Allocations list = {0};
    for (int64_t i = 0; i < count; i++)
        VEC_PUSH(&arena, &list, &allocations[i]);
    int64_t bytes = workspace_pack(&arena, list);
    arena_free(&arena);
    return bytes;
}

TEST(allocations_that_meet_in_time_do_not_in_space)
{
    Allocation t[300];
    for (int i = 0; i < COUNT_OF(t); i++) {
        uint64_t random = hash_word(hash_word(1, i), 2);
        int64_t begin = random % 200;
        t[i] = (Allocation){begin, begin + (random >> 16) % 30,
                            .bytes = 64 * (1 + (random >> 32) % 50)};
    }
    int64_t bytes = pack(t, COUNT_OF(t)), clashes = 0;
    for (Allocation *a = t; a < t + COUNT_OF(t); a++) {
        ck_assert(a->offset % 64 == 0 && a->offset + a->bytes <= bytes);
        for (Allocation *b = t; b < a; b++)
            clashes += a->begin <= b->end && b->begin <= a->end &&
                       a->offset < b->offset + b->bytes && b->offset < a->offset + a->bytes;
    }
    ck_assert_int_eq(clashes, 0);
}

TEST(the_memory_freed_last_is_taken_first)
{
    Allocation t[] = {{0, 1, .bytes = 64},
                      {0, 9, .bytes = 64},
                      {0, 2, .bytes = 64},
                      {0, 9, .bytes = 64},
                      {3, 4, .bytes = 64}};
    ck_assert_int_eq(pack(t, COUNT_OF(t)), 256);
    ck_assert_int_eq(t[4].offset, t[2].offset);
}

TEST(a_workspace_past_64_bits_is_refused)
{
    Allocation t[] = {{0, 1, .bytes = INT64_MAX / 2 + 1}, {1, 2, .bytes = INT64_MAX / 2 + 1}};
    ck_assert_int_eq(pack(t, COUNT_OF(t)), -1);
}

TEST(a_host_takes_borrowers_that_fit_and_leave_before_it_begins)
{
    Arena arena = {0};
    Allocation lender = {5, 9, .bytes = 128};
    Allocation t[] = {
        {0, 5, .bytes = 128}, {0, 4, .bytes = 192}, {1, 4, .bytes = 128}, {2, 3, .bytes = 64}};
    Allocations left =
        workspace_borrow(&arena, (Allocations){(Allocation *[]){t, t + 1, t + 2, t + 3}, 4, 4},
                         (Allocations){(Allocation *[]){&lender}, 1, 1});
    ck_assert_int_eq(left.count, 3);
    ck_assert_ptr_eq(t[2].lender, &lender);
    arena_free(&arena);
}
