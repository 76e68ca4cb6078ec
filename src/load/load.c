#include "load/load.h"

#include "base/file.h"
#include "stablehlo/stablehlo.h"

static const char blanks[] = " \t\n\v\f\r";

/* A binary proto starts with the tag of a low field that has a length, and has another tag after
 * the module's name. Such tags are control characters, though the first is often a line feed. A
 * snapshot may have its own length before all that. */
static bool starts_like_proto(const Source *source)
{
    enum { HEAD = 4096, ESCAPE = 0x1b, DELIMITED = 2 };
    const unsigned char *bytes = (const unsigned char *)source->text;
    int64_t length = 0;
    while (bytes[length] >= 128)
        length++;
    if ((bytes[0] % 8 != DELIMITED || bytes[0] >= ESCAPE) && bytes[length + 1] != '\n')
        return false;
    for (int64_t i = 0; i < min64(source->size, HEAD); i++)
        if (bytes[i] < ESCAPE && !memchr(blanks, bytes[i], sizeof blanks - 1))
            return true;
    return false;
}

/* The text of a proto opens some messages, as in `hlo_module {`, and then comes to `name:`. */
static bool starts_like_proto_text(const Source *source)
{
    const char *at = source->text + (strncmp(source->text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    for (;; at++) {
        while (*(at += strspn(at, blanks)) == '#')
            at += strcspn(at, "\n");
        size_t word = strspn(at, "abcdefghijklmnopqrstuvwxyz_");
        at += word + strspn(at + word, blanks);
        if (!word || *at != '{')
            return word && *at == ':';
    }
}

Format source_format(const Source *source, Format asked)
{
    if (asked != FORMAT_AUTO)
        return asked;
    if (starts_like_proto(source)) /* First, since the module's name may look like anything. */
        return FORMAT_PROTO;
    if (starts_like_proto_text(source))
        return FORMAT_PROTO_TEXT;
    return stablehlo_recognize(source) ? FORMAT_STABLEHLO : FORMAT_TEXT;
}

Module *module_from_source(Source *source, LoadOptions options, Diags *diags)
{
    switch (source_format(source, options.format)) {
    case FORMAT_PROTO:
        return module_deserialize(source->path, (Str){source->text, source->size},
                                  options.recording, diags);
    case FORMAT_PROTO_TEXT:
        return module_parse_proto_text(source, options.recording, diags);
    case FORMAT_STABLEHLO:
        return stablehlo_read(source, diags);
    default:
        return module_parse_span(source, (Span){0, source->size}, options.text, diags);
    }
}

static Module *load_owning(Source source, LoadOptions options, Diags *diags)
{
    Module *m = module_from_source(&source, options, diags);
    if (m && m->source == &source) {
        m->owned_source = source;
        m->source = &m->owned_source;
    } else {
        source_free(&source);
    }
    return m;
}

Module *module_load(const char *path, LoadOptions options, Diags *diags)
{
    Source source;
    return source_read(&source, path, diags) ? load_owning(source, options, diags) : NULL;
}

Module *module_load_bytes(const char *path, Str bytes, LoadOptions options, Diags *diags)
{
    Source source;
    return source_from_text(&source, path, bytes, diags) ? load_owning(source, options, diags)
                                                         : NULL;
}
