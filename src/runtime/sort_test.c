#include "base/test.h"
#include "ir/type.h"
#include "runtime/host.h"
#include "runtime/sort.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST = 90000 };

/* Few distinct values, so that stability matters, and for floats all the special ones. */
static void *random_elements(Type type, int64_t count)
{
    static const double specials[] = {0, -0.0, INFINITY, -INFINITY, NAN};
    void *data = malloc(count * type_bytes(type));
    for (int64_t i = 0; i < count; i++) {
        int64_t value = lrand48() % 2001 - 1000;
        element_set_int(type, data, i, value * (type_bits(type) < 32 ? 1 : 1234567));
        if (type_is(type, CLASS_FLOAT) && value % 10 == 0)
            element_set_real(type, data, i, specials[lrand48() % COUNT_OF(specials)]);
    }
    return data;
}

/* Negative if a comes first. */
static int compare(RtKey key, double a, double b)
{
    int order = isnan(a) || isnan(b) ? !isnan(b) - !isnan(a) : (a > b) - (a < b);
    if (key.order == RT_FLOAT_TOTAL && a == b)
        order = !signbit(a) - !signbit(b);
    return key.descending ? -order : order;
}

static const struct {
    Type type;
    RtKey key;
} cases[] = {
    {TYPE_F32, {0, RT_FLOAT_CANONICAL, 32, false, 0x7f800000}},
    {TYPE_F32, {0, RT_FLOAT_TOTAL, 32, true, 0}},
    {TYPE_F64, {0, RT_FLOAT_TOTAL, 64, false, 0}},
    {TYPE_BF16, {0, RT_FLOAT_CANONICAL, 16, true, 0x7f80}},
    {TYPE_S32, {0, RT_SIGNED, 32, true, 0}},
    {TYPE_U32, {0, RT_UNSIGNED, 32, false, 0}},
    {TYPE_S4, {0, RT_SIGNED, 4, false, 0}},
};

/* Sorts two interleaved rows, with their positions, and checks order and stability. */
static void check_sort(Runtime *rt, Type type, RtKey key, int64_t length, RtComparator *less)
{
    static int positions[2 * LONGEST], order[2 * LONGEST];
    for (int i = 0; i < 2 * length; i++)
        positions[i] = i;
    RtSort s = {1, length, 2, 2, !less, (int[]){type_bytes(type), sizeof(int)}, &key, less, NULL};
    void *x = random_elements(type, 2 * length), *sorted = malloc(2 * length * type_bytes(type));
    void *scratch = malloc(sort_scratch_bytes(&s) + 1);
    rt->sort(rt, &s, (void *[]){x, positions}, (void *[]){sorted, order}, scratch);
    for (int64_t i = 0; i < 2 * length; i++) {
        int c =
            i < 2 ? -1
                  : compare(key, element_real(type, sorted, i - 2), element_real(type, sorted, i));
        if (order[i] % 2 != i % 2 ||
            element_bits(type, sorted, i) != element_bits(type, x, order[i]) || c > 0 ||
            (c == 0 && order[i - 2] >= order[i]))
            ck_abort_msg("%s, length %ld: element %ld", type_name(type), (long)length, (long)i);
    }
    free(x);
    free(sorted);
    free(scratch);
}

static void less_unsigned(UNUSED const void *context, void *elements)
{
    uint32_t **x = elements;
    *(bool *)x[4] = *x[0] < *x[1];
}

TEST(sorting_is_ordered_and_stable)
{
    static const int64_t lengths[] = {1, 2, 15, 16, 17, 100, 700, 3000, LONGEST};
    Runtime *rt = runtime_new(2);
    for (int i = 0; i < COUNT_OF(lengths); i++) {
        for (int c = 0; c < (lengths[i] == LONGEST ? 1 : COUNT_OF(cases)); c++)
            check_sort(rt, cases[c].type, cases[c].key, lengths[i], NULL);
        check_sort(rt, TYPE_U32, (RtKey){0}, lengths[i], less_unsigned);
    }
    runtime_free(rt);
}

TEST(top_k_is_the_start_of_a_stable_sort)
{
    enum { LENGTH = 2999 };
    static int positions[LENGTH], order[LENGTH], indices[LENGTH];
    static double sorted[LENGTH], values[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        positions[i] = i;
    Runtime *rt = runtime_new(1);
    for (int c = 0; c < COUNT_OF(cases); c++) {
        int bytes = type_bytes(cases[c].type);
        void *x = random_elements(cases[c].type, LENGTH);
        RtSort s = {1, LENGTH, 1, 2, 1, (int[]){bytes, sizeof(int)}, &cases[c].key, NULL, NULL};
        rt->sort(rt, &s, (void *[]){x, positions}, (void *[]){sorted, order}, NULL);
        for (int64_t k = 1; k < 7 * (int64_t)LENGTH; k *= 7) {
            RtTopK t = {1, LENGTH, rt_min(k, LENGTH), cases[c].key};
            rt->top_k(rt, &t, x, values, indices, NULL);
            ck_assert(memcmp(indices, order, t.k * sizeof(int)) == 0);
            ck_assert(memcmp(values, sorted, t.k * bytes) == 0);
        }
        free(x);
    }
    runtime_free(rt);
}
