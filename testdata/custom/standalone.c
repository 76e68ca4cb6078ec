#include "model.h"

#include <stdlib.h>

int main(void)
{
    double a[] = {0, 3, 0, 4, 0, 0}, values[2];
    void *workspace = malloc(MODEL_WORKSPACE_BYTES(1));
    int status = model_run(a, values, workspace, 1);
    free(workspace);
    return status || values[0] != 4 || values[1] != 3;
}
