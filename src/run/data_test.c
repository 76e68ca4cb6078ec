#include "base/test.h"
#include "run/data.h"

#include <math.h>

static Difference difference_of(Type type, const void *got, const void *want, int64_t count)
{
    Tensor *arrays[] = {tensor_borrow(type, INTS(count), got),
                        tensor_borrow(type, INTS(count), want)};
    Difference d = tensor_difference(arrays[0], arrays[1], tolerance_default(type));
    tensors_release(arrays, 2);
    return d;
}

TEST(special_values_agree_with_themselves)
{
    Difference d =
        difference_of(TYPE_F32, (float[]){NAN, INFINITY, -0.0F}, (float[]){-NAN, INFINITY, 0}, 3);
    ck_assert(d.mismatches == 0 && d.position == -1);
}

TEST(an_infinity_widens_no_tolerance)
{
    Difference d =
        difference_of(TYPE_F32, (float[]){INFINITY, 1, NAN}, (float[]){INFINITY, 2, 3}, 3);
    ck_assert(d.mismatches == 2 && d.position == 2 && isinf(d.largest));
}

TEST(rounding_is_reported_but_is_no_mismatch)
{
    Difference d = difference_of(TYPE_F32, (float[]){1, 1e-6F}, (float[]){1, 0}, 2);
    ck_assert(d.mismatches == 0 && d.position == 1 && d.largest == 1e-6F);
}

TEST(large_integers_must_be_equal)
{
    Difference d = difference_of(TYPE_S64, (int64_t[]){INT64_MAX}, (int64_t[]){INT64_MAX - 1}, 1);
    ck_assert(d.mismatches == 1 && d.largest == 1);
}
