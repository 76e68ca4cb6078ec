#include "base/ints.h"
#include "base/test.h"

TEST(permutation_names_each_axis_once)
{
    ck_assert(ints_is_permutation(INTS(2, 0, 1), 3));
    ck_assert(!ints_is_permutation(INTS(1, 1), 2));
    ck_assert(!ints_is_permutation(INTS(0, 2), 2));
    ck_assert(!ints_is_permutation(INTS(0, -1), 2));
}

TEST(product_reports_overflow_unless_a_size_is_zero)
{
    ck_assert_int_eq(ints_product(NO_INTS), 1);
    ck_assert_int_eq(ints_product(INTS(INT64_MAX, 2)), -1);
    ck_assert_int_eq(ints_product(INTS(INT64_MAX, 2, 0)), 0);
}

TEST(selecting_by_the_inverse_undoes_a_permutation)
{
    Arena arena = {0};
    Ints order = INTS(2, 0, 1), moved = ints_select(&arena, INTS(5, 6, 7), order);
    ck_assert_str_eq(ints_text(&arena, moved), "{7,5,6}");
    ck_assert(ints_equal(ints_select(&arena, moved, ints_inverse(&arena, order)), INTS(5, 6, 7)));
    arena_free(&arena);
}
