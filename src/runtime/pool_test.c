#include "base/test.h"
#include "runtime/host.h"

#include <unistd.h>

enum { ITEMS = 1000, GRAIN = 7 };

static void count_items(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    (void)rt;
    for (int64_t i = begin; i < end; i++)
        ((int *)env)[i] += begin % GRAIN == 0;
}

static void count_nested(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    rt->parallel(rt, count_items, (int *)env + begin, end - begin, GRAIN);
}

TEST(every_item_is_done_once)
{
    for (int threads = 1; threads <= 9; threads += 4) {
        Runtime *rt = runtime_new(threads);
        int counts[ITEMS] = {0};
        for (int count = 0; count <= ITEMS; count++) {
            rt->parallel(rt, count % 2 ? count_nested : count_items, counts, count, GRAIN);
            if (count == ITEMS / 2)
                usleep(20000); /* The workers fall asleep. */
        }
        for (int i = 0; i < ITEMS; i++)
            ck_assert_int_eq(counts[i], ITEMS - i);
        runtime_free(rt);
    }
}
