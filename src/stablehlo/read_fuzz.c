/* The libFuzzer target of `make fuzz` for StableHLO's two readers. */
#include "stablehlo/read_property.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const char *bytes, size_t size);

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    Diags diags = {0};
    const char *fault = reading_fault((Str){bytes, (int64_t)size}, &diags);
    if (fault) {
        fprintf(stderr, "%s\n", fault);
        abort();
    }
    diags_free(&diags);
    return 0;
}
