#include "base/test.h"
#include "runtime/scalar_complex.h"
#include "runtime/scalar_int.h"
#include "runtime/scalar_real.h"

#include <math.h>
#include <stdint.h>

TEST(the_widest_integers_do_not_overflow)
{
    ScalarInt least = (ScalarInt)INT64_MIN;
    ck_assert_uint_eq(scalar_divide_signed(least, -1ULL, 64), least);
    ck_assert_uint_eq(scalar_remainder_signed(least, -1ULL, 64), 0);
    ck_assert_uint_eq(scalar_mulhi_signed(least, 2, 64), -1ULL);
    ck_assert_uint_eq(scalar_mulhi_unsigned(-1ULL, -1ULL, 64), -2ULL);
    ck_assert_uint_eq(scalar_shift_right_arithmetic(least, 64, 64), -1ULL);
    ck_assert_uint_eq(scalar_signed_of_real(0x1p63, 64), INT64_MAX);
    ck_assert_uint_eq(scalar_unsigned_of_real(0x1p64, 64), UINT64_MAX);
}

TEST(extremes_keep_nan_and_order_zeros)
{
    ck_assert(isnan(scalar_maximum_real(1, NAN)) && isnan(scalar_maximum_real(NAN, 1)));
    ck_assert(isnan(scalar_minimum_real(1, NAN)) && isnan(scalar_minimum_real(NAN, 1)));
    ck_assert(!signbit(scalar_maximum_real(-0.0, 0)) && !signbit(scalar_maximum_real(0, -0.0)));
    ck_assert(signbit(scalar_minimum_real(-0.0, 0)) && signbit(scalar_minimum_real(0, -0.0)));
}

TEST(reducing_precision_rounds_to_even_and_has_no_subnormals)
{
    ck_assert(scalar_reduce_precision(1.125, 8, 127, 5, 2) == 1);
    ck_assert(scalar_reduce_precision(1.375, 8, 127, 5, 2) == 1.5);
    ck_assert(scalar_reduce_precision(0x1p-15, 8, 127, 5, 2) == 0);
    ck_assert(isinf(scalar_reduce_precision(65520, 8, 127, 5, 10)));
    ck_assert(scalar_reduce_precision(0x1.8p-128, 8, 127, 8, 2) == 0x1p-127);
}

TEST(complex_functions_do_not_cancel_near_zero)
{
    ScalarComplex z = scalar_complex(1e-20, 1e-20);
    ck_assert_double_lt(__builtin_cabs(scalar_expm1_complex(z) - z), 1e-35);
    ck_assert_double_lt(__builtin_cabs(scalar_log1p_complex(z) - z), 1e-35);
}
