#include "base/map.h"

#include "base/test.h"

static bool is_at_least(const void *item, const void *key)
{
    return *(const int *)item >= *(const int *)key;
}

/* Some of these hashes start in the last slot, and their items wrap around. */
TEST(the_oldest_match_is_found_after_growing)
{
    int items[] = {1, 2, 3};
    for (uint64_t hash = 1; hash < 100; hash++) {
        Arena arena = {0};
        Map map = {.arena = &arena};
        for (int i = 0; i < COUNT_OF(items); i++)
            *map_slot(&map, hash, is_at_least, &items[i]) = &items[i];
        map_reserve(&map, 100);
        ck_assert_ptr_eq(map_find(&map, hash, is_at_least, &items[0]), &items[0]);
        arena_free(&arena);
    }
}
