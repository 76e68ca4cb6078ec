/* protobuf-c's messages, by the names of their fields. A path such as "dot.lhs_batch" leads through
 * inner messages: reading takes a missing one, or NULL, as empty, and writing makes it. */
#pragma once

#include "base/ints.h"

#include <protobuf-c/protobuf-c.h>

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

typedef ProtobufCMessage Pb;
typedef SLICE(Pb *) Pbs;
typedef SLICE(Str) Strs;

Pb *pb_new(Arena *arena, const ProtobufCMessageDescriptor *type);

/* The field at the end of a path. */
const ProtobufCFieldDescriptor *pb_field(const ProtobufCMessageDescriptor *type, const char *path);

/* The values that one of a message's own fields has, and the bytes that each takes. */
const void *pb_values(const Pb *pb, const ProtobufCFieldDescriptor *field, int64_t *count);
int64_t pb_item_size(const ProtobufCFieldDescriptor *field);

/* Results point into the message. */
bool pb_has(const Pb *pb, const char *path);
int64_t pb_int(const Pb *pb, const char *path); /* Of a list, the first. */
double pb_real(const Pb *pb, const char *path);
Str pb_str(const Pb *pb, const char *path); /* Of a list of reals, its bytes. */
Ints pb_ints(const Pb *pb, const char *path);
Ints pb_copy_ints(Arena *arena, const Pb *pb, const char *path); /* Of bools and enums too. */
const Pb *pb_child(const Pb *pb, const char *path);              /* NULL if it is absent. */
Pbs pb_children(const Pb *pb, const char *path);
Strs pb_strs(Arena *arena, const Pb *pb, const char *path);

/* Strings and lists are not copied. */
void pb_set_int(Arena *arena, Pb *pb, const char *path, int64_t value);
void pb_set_unless_zero(Arena *arena, Pb *pb, const char *path,
                        int64_t value); /* It makes the way. */
void pb_set_real(Arena *arena, Pb *pb, const char *path, double value);
void pb_set_str(Arena *arena, Pb *pb, const char *path, Str value);
void pb_set_ints(Arena *arena, Pb *pb, const char *path, Ints value);
void pb_set_strs(Arena *arena, Pb *pb, const char *path, Strs value);
Pb *pb_make_child(Arena *arena, Pb *pb, const char *path); /* Unless it is there. */
Pb **pb_make_children(Arena *arena, Pb *pb, const char *path, int64_t count);

/* Lists of messages that each hold one list. Reading copies. */
IntLists pb_int_lists(Arena *arena, const Pb *pb, const char *path);
void pb_set_int_lists(Arena *arena, Pb *pb, const char *path, IntLists lists);

/* A Record ties the members of a struct to the fields of a message, for both directions. */
typedef struct {
    const char *path; /* NULL ends a record. */
    enum { AS_INT, AS_INT32, AS_REAL, AS_STR, AS_INTS } as;
    size_t offset;
} Member;

typedef struct {
    size_t size;
    const Member *members;
} Record;

// clang-format off
#define MEMBER(path, as, Type, member) {path, AS_##as, offsetof(Type, member)}
#define RECORD(Type, ...) {sizeof(Type), (const Member[]){__VA_ARGS__, {0}}}
// clang-format on

/* Reading copies everything to the arena. Writing leaves out zeros. */
void record_from_pb(Arena *arena, const Record *record, const Pb *pb, void *to);
void record_to_pb(Arena *arena, const Record *record, const void *from, Pb *pb);

/* The same for a repeated field. */
void *records_from_pb(Arena *arena, const Record *record, const Pb *pb, const char *path,
                      int64_t *count);
void records_to_pb(Arena *arena, const Record *record, const void *from, int64_t count, Pb *pb,
                   const char *path);
