/* HloModuleProto to and from bytes, or the text form of those. In a build without protobuf-c, all
 * of these fail and say so. */
#pragma once

#include "ir/module.h"

enum { PROTO_SIZE_LIMIT = INT32_MAX }; /* Protocol Buffers' own. */

typedef SLICE(Literal) Literals;

/* What a snapshot holds besides its module, in whose arena this lives. */
typedef struct {
    Literals arguments;    /* For each device, a tuple of all its arguments. */
    const Literal *result; /* May be NULL. */
} Recording;

/* Reads an HloModuleProto, with the guarantees of module_parse_text. It is bare, or inside an
 * HloProto, an HloSnapshot or an HloUnoptimizedSnapshot; `recording` may be NULL. `path` is for
 * messages, which name instructions since there are no lines. */
Module *module_deserialize(const char *path, Str bytes, Recording *recording, Diags *diags);
Module *module_parse_proto_text(const Source *source, Recording *recording, Diags *diags);

/* An OpSharding, which then lives in `m`; NULL after adding an error. */
const Sharding *sharding_deserialize(Module *m, Str bytes, Diags *diags);

typedef enum {
    PROTO_MODULE, /* A binary HloModuleProto. */
    PROTO_HLO,    /* The same inside an HloProto, as in XLA's dumps. */
    PROTO_TEXT,   /* The text of that, as upstream's hlo-opt prints it. */
} ProtoForm;

/* Appends a normal module's proto. False after adding an error. */
bool module_serialize(Buf *out, const Module *m, ProtoForm form, Diags *diags);
