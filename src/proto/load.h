/* Modules in either of their forms: HLO text, or a binary HloModuleProto. */
#pragma once

#include "proto/codec.h"

/* In the order of FORMAT_CHOICES, so that a tool's --format flag can hold one. */
typedef enum { FORMAT_AUTO, FORMAT_TEXT, FORMAT_PROTO, FORMAT_PROTO_TEXT } Format;

#define FORMAT_CHOICES "auto|hlo|pb|pbtxt"
#define FORMAT_HELP                                                                                \
    "HLO text, or a binary HloModuleProto or HloProto;\nby default, as the file's extension says"

/* What FORMAT_AUTO means for a path: .pb is a proto, .pbtxt its text form, and the rest text. */
Format format_resolve(Format format, const char *path);

/* As module_parse_file, in any format. The text form of a proto is refused with advice. */
Module *module_load(const char *path, Format format, Diags *diags);
