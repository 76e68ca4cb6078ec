/* Stands in for this folder in a build without its libraries. */
#include "weights/weights.h"

static bool absent(const char *path, Diags *diags)
{
    return diag_error(diags, NOWHERE,
                      "'%s' needs libzip and Jansson, which this build lacks; run "
                      "'scripts/install-packages weights' and build again",
                      path);
}

bool weights_read(UNUSED NamedArrays *arrays, const char *path, Diags *diags)
{
    return absent(path, diags);
}

bool npz_write(const char *path, UNUSED Tensors arrays, Diags *diags)
{
    return absent(path, diags);
}
