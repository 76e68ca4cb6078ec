#include "analysis/trip_count.h"
#include "base/test.h"
#include "text/reader.h"

static int64_t trips(const char *type, const char *start, const char *direction, const char *limit,
                     const char *step)
{
    Buf text = {0};
    Diags diags = {0};
    buf_printf(&text,
               "test { i = %s[] parameter(0)  go = compare(i, %s[] constant(%s)), direction=%s }\n"
               "step { i = %s[] parameter(0)  next = add(%s[] constant(%s), i) }\n"
               "ENTRY e { loop = %s[] while(%s[] constant(%s)), condition=test, body=step,\n"
               "          backend_config={\"known_trip_count\":{\"n\":\"77\"}} }",
               type, type, limit, direction, type, type, step, type, type, start);
    Module *m = module_parse_text("loop.hlo", buf_view(&text), &diags);
    ck_assert_ptr_nonnull(m);
    int64_t count = loop_trip_count(m->entry->root);
    ck_assert_int_eq(loop_trip_estimate(m->entry->root), count < 0 ? 77 : count);
    module_free(m);
    diags_free(&diags);
    buf_free(&text);
    return count;
}

TEST(trip_count_rounds_up)
{
    ck_assert_int_eq(trips("s32", "0", "LT", "10", "1"), 10);
    ck_assert_int_eq(trips("s32", "0", "LE", "10", "5"), 3);
    ck_assert_int_eq(trips("s32", "-3", "LT", "1", "5"), 1);
    ck_assert_int_eq(trips("s32", "10", "GT", "0", "-3"), 4);
    ck_assert_int_eq(trips("s32", "5", "LT", "5", "1"), 0);
    ck_assert_int_eq(trips("s32", "0", "NE", "6", "2"), 3);
    ck_assert_int_eq(trips("u64", "18446744073709551610", "LT", "18446744073709551615", "1"), 5);
}

TEST(trip_count_is_unknown_where_the_counter_wraps)
{
    ck_assert_int_eq(trips("s8", "120", "LT", "125", "9"), -1);
    ck_assert_int_eq(trips("u8", "0", "LE", "255", "1"), -1);
    ck_assert_int_eq(trips("s32", "0", "NE", "7", "2"), -1);
    ck_assert_int_eq(trips("s32", "0", "LT", "7", "-1"), -1);
    ck_assert_int_eq(trips("s32", "0", "LT", "7", "0"), -1);
}
