#include "base/map.h"
#include "base/test.h"
#include "cpu/workspace.h"

static int64_t pack(Tenant *tenants, int64_t count)
{
    Arena arena = {0};
    Tenants list = {0};
    for (int64_t i = 0; i < count; i++)
        VEC_PUSH(&arena, &list, &tenants[i]);
    int64_t bytes = workspace_pack(&arena, list);
    arena_free(&arena);
    return bytes;
}

TEST(tenants_that_meet_in_time_do_not_in_space)
{
    Tenant t[300];
    for (int i = 0; i < COUNT_OF(t); i++) {
        uint64_t random = hash_word(hash_word(1, i), 2);
        int64_t begin = random % 200;
        t[i] = (Tenant){begin, begin + (random >> 16) % 30, 64 * (1 + (random >> 32) % 50), 0};
    }
    int64_t bytes = pack(t, COUNT_OF(t)), clashes = 0;
    for (Tenant *a = t; a < t + COUNT_OF(t); a++) {
        ck_assert(a->offset % 64 == 0 && a->offset + a->bytes <= bytes);
        for (Tenant *b = t; b < a; b++)
            clashes += a->begin <= b->end && b->begin <= a->end &&
                       a->offset < b->offset + b->bytes && b->offset < a->offset + a->bytes;
    }
    ck_assert_int_eq(clashes, 0);
}

TEST(the_memory_freed_last_is_taken_first)
{
    Tenant t[] = {{0, 1, 64, 0}, {0, 9, 64, 0}, {0, 2, 64, 0}, {0, 9, 64, 0}, {3, 4, 64, 0}};
    ck_assert_int_eq(pack(t, COUNT_OF(t)), 256);
    ck_assert_int_eq(t[4].offset, t[2].offset);
}

TEST(a_workspace_past_64_bits_is_refused)
{
    Tenant t[] = {{0, 1, INT64_MAX / 2 + 1, 0}, {1, 2, INT64_MAX / 2 + 1, 0}};
    ck_assert_int_eq(pack(t, COUNT_OF(t)), -1);
}
