/* Gives two models one buffer for a donated input and its output, and then separate ones. */
#include "crossed.h"
#include "update.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int32_t table[40][50], updated[40][50], row[50];
static int32_t x[900], y[900], apart[3][900], product[900];

int main(void)
{
    for (int i = 0; i < 900; i++)
        table[i / 50][i % 50] = row[i % 50] = x[i] = y[899 - i] = i;
    void *memory = malloc(UPDATE_WORKSPACE_BYTES(1) + CROSSED_WORKSPACE_BYTES(1));
    int failed = !memory || update_run(table[0], row, &(int32_t){3}, updated[0], memory, 1) ||
                 update_run(table[0], row, &(int32_t){3}, table[0], memory, 1) ||
                 crossed_run(x, y, apart[0], apart[1], apart[2], memory, 1) ||
                 crossed_run(x, y, x, y, product, memory, 1);
    free(memory);
    printf("%d %d %d\n", table[3][1], x[1], y[0]);
    return failed || memcmp(table, updated, sizeof table) || memcmp(x, apart[0], sizeof x) ||
           memcmp(y, apart[1], sizeof y) || memcmp(product, apart[2], sizeof product);
}
