/* Unit tests, on Check. A `*_test.c` file defines tests with TEST and needs no list of them.
 * `CK_RUN_CASE=src/base/ints_test.c build/unit-tests` runs one file's. */
#pragma once

#include <check.h>

void test_register(const char *file, const TTest *test);

#define TEST(name)                                                                                 \
    static void name##_body(void);                                                                 \
    START_TEST(name)                                                                               \
    {                                                                                              \
        name##_body();                                                                             \
    }                                                                                              \
    END_TEST                                                                                       \
    __attribute__((constructor)) static void name##_register(void)                                 \
    {                                                                                              \
        test_register(__FILE__, name);                                                             \
    }                                                                                              \
    static void name##_body(void)
