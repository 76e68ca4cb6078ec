/* With operands of 0, every result is tanh(1/2). */
#include "long_epilogue.h"

#include <math.h>
#include <stdlib.h>

static float x[12 * 64], w[64 * 544], y[12 * 544];

int main(void)
{
    long_epilogue_run(x, w, y, malloc(LONG_EPILOGUE_WORKSPACE_BYTES(2)), 2);
    for (int i = 0; i < 12 * 544; i++)
        if (fabs(y[i] - tanh(0.5)) > 1e-6)
            return 1;
    return 0;
}
