/* The libFuzzer target of `make fuzz`: parse, verify, print, and the same again. */
#include "verify/round_trip.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const char *bytes, size_t size);

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    bool read;
    const char *fault = round_trip_fault((Str){bytes, (int64_t)size}, &read);
    if (fault) {
        fprintf(stderr, "%s\n", fault);
        abort();
    }
    return 0;
}
