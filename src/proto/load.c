#include "proto/load.h"

#include "base/file.h"
#include "proto/codec.h"
#include "text/reader.h"

Format format_resolve(Format format, const char *path)
{
    if (format != FORMAT_AUTO)
        return format;
    if (path && str_ends_with(str_of(path), ".pb"))
        return FORMAT_PROTO;
    if (path && str_ends_with(str_of(path), ".pbtxt"))
        return FORMAT_PROTO_TEXT;
    return FORMAT_TEXT;
}

static Module *load_proto(const char *path, Diags *diags)
{
    Buf bytes = {0};
    const char *name = path && strcmp(path, "-") != 0 ? path : "<stdin>";
    bool ok = file_read(path, PROTO_SIZE_LIMIT, &bytes, diags);
    Module *m = ok ? module_deserialize(name, buf_view(&bytes), diags) : NULL;
    buf_free(&bytes);
    return m;
}

Module *module_load(const char *path, Format format, Diags *diags)
{
    switch (format_resolve(format, path)) {
    case FORMAT_PROTO:
        return load_proto(path, diags);
    case FORMAT_PROTO_TEXT:
        diag_error(diags, NOWHERE,
                   "the text form of a proto is not read; use the binary form (.pb) or HLO text");
        return NULL;
    default:
        return module_parse_file(path, diags);
    }
}
