/* Modules in any of their forms, which are told apart by content and not by a file's name. */
#pragma once

#include "proto/codec.h"
#include "text/reader.h"

/* In the order of FORMAT_CHOICES, so that a tool's --format flag can hold one. */
typedef enum { FORMAT_AUTO, FORMAT_TEXT, FORMAT_PROTO, FORMAT_PROTO_TEXT, FORMAT_STABLEHLO } Format;

#define FORMAT_CHOICES "auto|hlo|pb|pbtxt|stablehlo"
#define FORMAT_HELP                                                                                \
    "HLO text, a proto in binary or as text, or\nStableHLO; by default, as the content shows"

#define FORMAT_SYNONYMS                                                                            \
    "txt=hlo|text=hlo|textproto=pbtxt|proto_text=pbtxt|unoptimized_snapshot_proto_text=pbtxt|"     \
    "proto_binary=pb|snapshot_proto_binary=pb|unoptimized_snapshot_proto_binary=pb"

/* The rows of a tool's table of flags that fill a LoadOptions. */
// clang-format off
#define LOAD_FLAGS(options)                                                                        \
    {"format", FORMAT_CHOICES, FORMAT_HELP, .number = &(options).format,                           \
     .synonyms = FORMAT_SYNONYMS},                                                                 \
    {"allow-unknown-attributes", .help = "keep them as text, with a warning",                      \
     .on = &(options).text.allow_unknown_attributes}
// clang-format on

/* All zeros are the defaults. */
typedef struct {
    int64_t format; /* A Format. */
    ReadOptions text;
    Recording *recording; /* If not NULL, gets the values in a snapshot. */
} LoadOptions;

/* The format that was asked for or, for FORMAT_AUTO, the one that the source starts like. */
Format source_format(const Source *source, Format asked);

/* As module_parse_file, in any format. */
Module *module_load(const char *path, LoadOptions options, Diags *diags);

/* The same for bytes, which are copied. `path` is for messages. */
Module *module_load_bytes(const char *path, Str bytes, LoadOptions options, Diags *diags);

/* The same for a source that was read already, and that must outlive the module. */
Module *module_from_source(Source *source, LoadOptions options, Diags *diags);
