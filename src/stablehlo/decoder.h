/* What the parts of the bytecode reader share. The first error sticks: after it every read gives
 * zeros, and every list is empty. */
#pragma once

#include "stablehlo/operation.h"

typedef struct {
    const uint8_t *at, *end;
} Bytes;

/* An attribute or a type, which is decoded when it is first used. */
typedef struct {
    Str dialect;
    Bytes bytes;
    bool is_encoded; /* Otherwise it is text. */
    bool is_open;
    const Term *term;
    int height; /* Of the terms within it. */
} Encoded;
typedef VEC(Encoded) EncodedTable;

typedef struct {
    Str name;
    const OperationInfo *info; /* Looked up at its first use. */
    int version;
} OperationName;

typedef struct {
    Tree *tree;
    Diags *diags;
    const uint8_t *file;  /* Offsets count from here. */
    const uint8_t *start; /* Of the bytecode in it. */
    bool failed;
    uint64_t version;
    Str producer;
    int depth, height;
    int64_t allowance; /* Of what entries that are used many times stand for. */
    VEC(Str) strings, dialects, resources;
    VEC(OperationName) names;
    EncodedTable attributes, types;
    VEC(Bytes) properties;
    Values values;
    int64_t first_visible; /* In `values`: where the innermost isolated region starts. */
} Decoder;

/* bytes.c */
bool is_bytecode(Str bytes);
bool decoder_fail(Decoder *d, const Bytes *where, const char *format, ...) PRINTF_LIKE(3);
bool decoder_spend(Decoder *d, const Bytes *where, int64_t work);
Bytes take_bytes(Decoder *d, Bytes *b, uint64_t count);
uint8_t take_byte(Decoder *d, Bytes *b);
uint64_t take_varint(Decoder *d, Bytes *b);
int64_t take_signed(Decoder *d, Bytes *b);
uint64_t take_flagged(Decoder *d, Bytes *b, bool *flag);
int64_t take_count(Decoder *d, Bytes *b); /* Of items that each take a byte or more. */
Str take_string(Decoder *d, Bytes *b);
Str take_blob(Decoder *d, Bytes *b);
Ints take_ints(Decoder *d, Bytes *b);

/* Whether the index is below `count`; otherwise an error. */
bool check_index(Decoder *d, const Bytes *where, uint64_t index, int64_t count, const char *what);

#define FOR_EACH_TAKEN(d, b)                                                                       \
    for (int64_t left_ = take_count(d, b); left_ > 0 && !(d)->failed; left_--)

static inline Str bytes_text(Bytes b)
{
    return (Str){(const char *)b.at, b.end - b.at};
}

/* decode_terms.c. Only an optional attribute can be NULL. */
const Term *take_attribute(Decoder *d, Bytes *b);
const Term *take_optional_attribute(Decoder *d, Bytes *b);
const Term *take_type(Decoder *d, Bytes *b);
const Shape *take_shape(Decoder *d, Bytes *b);
const Shape *shape_at_index(Decoder *d, const Bytes *where, uint64_t index);

/* decode_shardy.c */
const Term *decode_shardy(Decoder *d, Bytes *b, uint64_t code);
