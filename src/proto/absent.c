/* Takes the place of the codec in a build without protobuf-c. */
#include "proto/codec.h"

static bool refuse(Diags *diags)
{
    return diag_error(diags, NOWHERE,
                      "this build has no support for protos; install protobuf-c "
                      "(scripts/install-packages proto) and build again");
}

Module *module_deserialize(UNUSED const char *path, UNUSED Str bytes, UNUSED Recording *recording,
                           Diags *diags)
{
    refuse(diags);
    return NULL;
}

Module *module_parse_proto_text(UNUSED const Source *source, UNUSED Recording *recording,
                                Diags *diags)
{
    refuse(diags);
    return NULL;
}

const Sharding *sharding_deserialize(UNUSED Module *m, UNUSED Str bytes, Diags *diags)
{
    refuse(diags);
    return NULL;
}

bool module_serialize(UNUSED Buf *out, UNUSED const Module *m, UNUSED ProtoForm form, Diags *diags)
{
    return refuse(diags);
}
