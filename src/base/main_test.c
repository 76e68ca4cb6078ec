/* The program that runs every unit test, from the project's root. */
#include "base/test.h"

#include <stdlib.h>
#include <string.h>

enum { HANG_SECONDS = 600 };

static Suite *suite;

void test_register(const char *file, const TTest *test)
{
    static const char *last_file;
    static TCase *group;
    if (!suite)
        suite = suite_create("hlo-tools");
    if (!last_file || strcmp(file, last_file) != 0) {
        last_file = file;
        group = tcase_create(file);
        tcase_set_timeout(group, HANG_SECONDS);
        suite_add_tcase(suite, group);
    }
    tcase_add_test(group, test);
}

int main(void)
{
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner), run = srunner_ntests_run(runner);
    srunner_free(runner);
    return failed == 0 && run > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
