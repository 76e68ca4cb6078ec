/* Between the IR and messages: what the files of the codec share. */
#pragma once

#include "proto/codec.h"
#include "proto/message.h"

/* The first error sticks. After one, decoding goes on with harmless values until the instruction's
 * end, where the error is reported with the instruction's name. */
typedef struct {
    Module *m;
    Arena *home, *scratch; /* The module's, and the messages'. */
    Diags *diags;
    const char *error;
    Strs payloads;
    Map names;        /* Of instructions. */
    Map computations; /* By id. */
    const Instr *in;  /* Being read, with its shape and operands; NULL for the module. */
} Decoder;

typedef struct {
    const Module *m;
    Arena *arena;
    Diags *diags;
    const Instr *in;        /* Being written; NULL for the module. */
    bool as_xla_prints;     /* Ids count from 0, and some defaults are spelled out. */
    int64_t listed_devices; /* Of replica groups that are written a second time. */
    VEC(Module *) borrowed; /* Made on the way; the messages point into them. */
} Encoder;

static inline int64_t computation_id_to_pb(const Encoder *e, const Computation *c)
{
    return c->id + !e->as_xla_prints;
}

/* Returns false. */
bool decode_fail(Decoder *d, const char *format, ...) PRINTF_LIKE(2);

/* For a Map. */
static inline const void *id_key(int64_t id)
{
    return (const void *)((uintptr_t)id ^ (uintptr_t)1 << (8 * sizeof(uintptr_t) - 1));
}

/* decode.c and encode.c. The messages live in the arena. */
Module *module_from_pb(Arena *arena, const char *path, const Pb *pb, Diags *diags);
void module_to_pb(Encoder *e, const Module *m, Pb *pb);

/* encode.c: fills in a DeviceAssignment. The ids are by replica, and then by partition. */
void assignment_to_pb(Arena *arena, Ints ids, int64_t partitions, Pb *pb);

/* file.c: each may add an error, and unpacking then returns NULL. */
void message_pack(Buf *out, const Pb *pb, Diags *diags);
Pb *message_unpack(Arena *arena, const Source *file, Str bytes,
                   const ProtobufCMessageDescriptor *type, Diags *diags);

/* For a type that cannot contain itself. It skips unknown fields, and gives no reason for NULL. */
Pb *message_unpack_shallow(Arena *arena, Str bytes, const ProtobufCMessageDescriptor *type);

/* snapshot.c: the values in a message around a module, and in the bytes that follow that. */
bool recording_from_pb(Module *m, Arena *scratch, const Pb *outer, Str raw, Recording *recording,
                       Diags *diags);

/* text_read.c appends the encoding of a message, and returns which of the types it has, or NULL
 * after adding an error. The list ends with NULL. text_print.c goes back. */
const ProtobufCMessageDescriptor *proto_text_read(Buf *out, const Source *source,
                                                  const ProtobufCMessageDescriptor *const *types,
                                                  Diags *diags);
void proto_text_print(Buf *out, const Pb *pb, int depth);

/* The name with '_' for each character that text cannot hold. */
char *name_from_pb(Arena *arena, Str name);

/* wire.c: whether the bytes are a whole message of that type, nested no deeper than shapes may be.
 * Adds an error if not, and a warning for each kind of field that the schema lacks. */
bool wire_check(const Source *file, Str bytes, const ProtobufCMessageDescriptor *type,
                Diags *diags);

/* The type of the message that a file holds. XLA may put a snapshot's length before it, and raw
 * arguments after it: then `bytes` becomes the message alone, and `raw` the rest. */
const ProtobufCMessageDescriptor *wire_file_type(Str *bytes, Str *raw);

/* Copies of a list of strings, in the module. */
Strs texts_from_pb(Decoder *d, const Pb *pb, const char *path);

/* values.c: data that is in a message, or else among the module's payloads. */
Str payload_from_pb(Decoder *d, const Pb *pb);

/* frames.c */
void frames_from_pb(Decoder *d, const Pb *module);
void frames_to_pb(Encoder *e, Pb *module);

/* sharding.c */
void sharding_to_pb(Encoder *e, const Sharding *s, Pb *pb);

/* shapes.c */
const Shape *shape_from_pb(Decoder *d, const Pb *pb);
void shape_to_pb(Encoder *e, const Shape *s, Pb *pb);
void signature_to_pb(Encoder *e, Signature s, const Computation *c, Pb *pb); /* Accepts no `c`. */
Literal literal_from_pb(Decoder *d, const Pb *pb);

/* A literal's data from elements in the order of the layout, each in whole bytes. */
void *elements_from_bytes(Decoder *d, const Shape *s, Str bytes);

/* attrs.c: all the attributes of a row. The owner is an instruction with that opcode, or with
 * OP_COUNT, the module. */
Attrs attrs_from_pb(Decoder *d, Attrs attrs, Opcode op, const AttrSlot *row, const Pb *owner);
void attrs_to_pb(Encoder *e, Attrs attrs, Opcode op, const AttrSlot *row, Pb *owner);

/* Where an attribute is, within an instruction or a module. */
typedef struct Binding Binding;

typedef struct {
    bool (*read)(Decoder *d, const Binding *b, const Pb *owner,
                 AttrValue *v); /* False if absent. */
    void (*write)(Encoder *e, const Binding *b, AttrValue v, Pb *owner);
} Converter;

struct Binding {
    AttrId id;
    const char *path;
    const Converter *converter; /* If it is not its kind's. */
    const Record *record;       /* For convert_record and convert_records. */
    Opcode only;                /* If not 0, the one opcode that this is for. */
    int64_t shift;              /* Added to a number; a computation's place among the callees. */
};

/* values.c, shapes.c, notes.c and sharding.c */
extern const Converter convert_number, convert_positive, convert_optional, convert_tristate,
    convert_channel, convert_spelling, convert_real, convert_text, convert_config, convert_thread,
    convert_ints, convert_enums, convert_source_targets, convert_slice_sizes, convert_record,
    convert_records, convert_labels, convert_callee, convert_callees, convert_shape,
    convert_constraints, convert_signature, convert_literal, convert_input_aliases, convert_pairs,
    convert_accuracy, convert_statistics, convert_origin, convert_recoveries, convert_sharding,
    convert_domain, convert_groups, convert_metadata, convert_watches;
extern const Record metadata_record;

/* The value as the reader makes it from its text: checked, and in its simplest form. It must be
 * safe to print. */
AttrValue reread(Decoder *d, AttrId id, AttrValue v);
