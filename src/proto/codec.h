/* HloModuleProto to and from bytes. In a build without protobuf-c, both fail and say so. */
#pragma once

#include "ir/module.h"

enum { PROTO_SIZE_LIMIT = INT32_MAX }; /* Protocol Buffers' own. */

/* Reads an HloModuleProto, bare or inside an HloProto, with the guarantees of module_parse_text.
 * `path` is for messages, which name instructions since there are no lines. */
Module *module_deserialize(const char *path, Str bytes, Diags *diags);

/* Appends a normal module's HloModuleProto. False after adding an error. */
bool module_serialize(Buf *out, const Module *m, Diags *diags);
