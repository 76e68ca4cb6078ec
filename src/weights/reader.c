#include "weights/reader.h"

#include <errno.h>
#include <sys/stat.h>

bool weights_fail(WeightReader *r, const char *format, ...)
{
    Buf why = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&why, format, args);
    va_end(args);
    diag_error(r->diags, NOWHERE, "cannot read '%s': %s", r->path, buf_view(&why).at);
    buf_free(&why);
    return false;
}

void weights_add(WeightReader *r, Str name, Tensor *array, bool is_raw)
{
    Arena *arena = &r->arrays->arena;
    VEC_PUSH(arena, &r->arrays->list, {str_copy(arena, name), r->path, array, is_raw});
}

/* A .safetensors file has eight bytes of length, which may be any, and then a brace. */
static bool read_by_content(WeightReader *r)
{
    struct stat status;
    if (fstat(fileno(r->file), &status) != 0 || !S_ISREG(status.st_mode))
        return weights_fail(r, "it is not a regular file; for a folder, use --input-dir");
    r->size = status.st_size;
    char start[9] = {0};
    if (!fread(start, 1, sizeof start, r->file) || fseeko(r->file, 0, SEEK_SET) != 0)
        return weights_fail(r, "%s", r->size ? strerror(errno) : "the file is empty");
    if (start[8] == '{')
        return safetensors_read(r);
    if (memcmp(start, "PK", 2) == 0)
        return npz_read(r);
    return weights_fail(r, memcmp(start + 1, "NUMPY", 5) == 0
                               ? "it is one array, without a name; give it with --input"
                               : "it is neither a .npz nor a .safetensors file");
}

bool weights_read(NamedArrays *arrays, const char *path, Diags *diags)
{
    WeightReader r = {arrays, path, fopen(path, "rbe"), .diags = diags};
    if (!r.file)
        return weights_fail(&r, "%s", strerror(errno));
    bool ok = read_by_content(&r);
    fclose(r.file);
    return ok;
}
