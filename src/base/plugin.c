#include "base/plugin.h"

#include <dlfcn.h>

const void *plugin_symbol(const char *path, const char *symbol, const char *what, Diags *diags)
{
    /* Without a slash, the loader would look everywhere but here. */
    Buf file = {0};
    buf_printf(&file, "%s%s", strchr(path, '/') ? "" : "./", path);
    void *library = dlopen(buf_view(&file).at, RTLD_NOW);
    const void *address = library ? dlsym(library, symbol) : NULL;
    if (!address)
        diag_error(diags, NOWHERE, "cannot load %s: %s", what, dlerror());
    buf_free(&file);
    return address;
}
