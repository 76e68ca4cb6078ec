/* Runs two models, the second on the result of the first. */
#include "best.h"
#include "layer.h"

#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 2 };

static float x[64][96], weights[96][80], scores[64][80], values[64][2];
static int32_t classes[64][2];

int main(void)
{
    for (int i = 0; i < 64; i++) {
        x[i][i] = 1;
        weights[i][i + 1] = 2;
        weights[i][i + 7] = 0.5F;
    }
    void *first = malloc(LAYER_WORKSPACE_BYTES(THREADS)), *second = malloc(BEST_WORKSPACE_BYTES(1));
    int failed = !first || !second || layer_run(x[0], weights[0], scores[0], first, THREADS) ||
                 best_run(scores[0], values[0], classes[0], second, 1);
    for (int i = 0; !failed && i < 64; i += 63)
        printf("row %d: class %d has %.4f, class %d has %.4f\n", i, classes[i][0], values[i][0],
               classes[i][1], values[i][1]);
    free(first);
    free(second);
    return failed;
}
