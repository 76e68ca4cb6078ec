#include "base/arena.h"
#include "base/pages.h"
#include "base/test.h"

#include <string.h>

/* Each is filled, so one that overlapped an earlier piece would not come zeroed. */
TEST(pieces_of_any_size_are_zeroed_and_apart)
{
    static const size_t sizes[] = {0,  1000,    WORTH_A_HUGE_PAGE,   HUGE_PAGE_BYTES / 2 + 1,
                                   24, 3 << 20, HUGE_PAGE_BYTES / 2, HUGE_PAGE_BYTES};
    Arena arena = {0};
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < COUNT_OF(sizes); i++) {
            char *piece = NEW_ARRAY(&arena, char, sizes[i]);
            ck_assert_ptr_null(memchr(piece, 1, sizes[i]));
            memset(piece, 1, sizes[i]);
        }
        arena_expect(&arena, HUGE_PAGE_BYTES);
    }
    arena_free(&arena);
}
