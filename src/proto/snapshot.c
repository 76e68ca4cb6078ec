/* The arguments and the result in a snapshot.
 *
 * To get past the limit on a proto's size, XLA may leave an unoptimized snapshot's arguments out of
 * the message and write them after it. Each is then the size of its ShapeProto in 8 bytes, that
 * proto, and the elements of its arrays, of which narrow ones are packed from the low bits up. */
#include "hlo.pb-c.h"
#include "proto/mapping.h"

static Str take(Decoder *d, Str *raw, int64_t size)
{
    if (size < 0 || size > raw->count) {
        decode_fail(d, "the file is cut short");
        return STR("");
    }
    *raw = (Str){raw->at + size, raw->count - size};
    return (Str){raw->at - size, size};
}

static Str take_elements(Decoder *d, Str *raw, const Shape *s)
{
    int bits = s->type == TYPE_PRED ? 1 : type_bits(s->type);
    if (bits > 4)
        return take(d, raw, shape_bytes(s));
    int64_t count = s->element_count, per_byte = 8 / bits;
    Str packed = take(d, raw, count / per_byte + (count % per_byte != 0));
    if (d->error)
        return STR("");
    char *bytes = arena_alloc(d->scratch, count, 1);
    for (int64_t i = 0; i < count; i++)
        bytes[i] =
            (char)((uint8_t)packed.at[i / per_byte] >> i % per_byte * bits & ((1 << bits) - 1));
    return (Str){bytes, count};
}

static Literal take_value(Decoder *d, Str *raw, const Shape *s)
{
    Literal l = {s, .elements = NEW_ARRAY(d->home, Literal, s->elements.count)};
    if (shape_is_array(s))
        return (Literal){s, .data = elements_from_bytes(d, s, take_elements(d, raw, s))};
    for (int64_t i = 0; i < s->elements.count && !d->error; i++)
        l.elements[i] = take_value(d, raw, s->elements.at[i]);
    return l;
}

static Literal take_literal(Decoder *d, Str *raw)
{
    int64_t size = 0;
    Str head = take(d, raw, sizeof size);
    memcpy(&size, head.at, head.count);
    Diags ignored = {0}; /* Without a message, the shape is reported as missing. */
    const Pb *pb = message_unpack(d->scratch, d->m->source, take(d, raw, size),
                                  &pb__shape__descriptor, &ignored);
    diags_free(&ignored);
    return take_value(d, raw, shape_from_pb(d, pb));
}

static Literal arguments_from_pb(Decoder *d, const Pb *pb, Str *raw)
{
    Pbs given = pb_children(pb, "arguments");
    Pbs outside = pb->descriptor == &pb__inputs__descriptor
                      ? pb_children(pb, "arguments_descriptors")
                      : (Pbs){0};
    int64_t count = given.count ? given.count : outside.count;
    Literal *values = NEW_ARRAY(d->home, Literal, count);
    const Shape **shapes = NEW_ARRAY(d->scratch, const Shape *, count);
    for (int64_t i = 0; i < count; i++) {
        if (!given.count && pb_int(outside.at[i], "version"))
            decode_fail(d, "an argument is in a newer version of the format");
        values[i] = given.count ? literal_from_pb(d, given.at[i]) : take_literal(d, raw);
        shapes[i] = values[i].shape;
        if (shapes[i]->has_dynamic)
            decode_fail(d, "an argument has a dynamic shape, which is not supported");
    }
    return (Literal){shape_tuple(d->m->shapes, (ShapeList){shapes, count}), .elements = values};
}

bool recording_from_pb(Module *m, Arena *scratch, const Pb *outer, Str raw, Recording *recording,
                       Diags *diags)
{
    Decoder d = {m, &m->arena, scratch, .diags = diags};
    bool has_one_device = outer->descriptor == &pb__snapshot__descriptor;
    Pbs devices = has_one_device ? (Pbs){(Pb *const *)&outer, 1}
                  : outer->descriptor == &pb__unoptimized_snapshot__descriptor
                      ? pb_children(outer, "partitions")
                      : (Pbs){0};
    Literal *arguments = NEW_ARRAY(d.home, Literal, devices.count), *result = NULL;
    for (int64_t i = 0; i < devices.count; i++)
        arguments[i] = arguments_from_pb(&d, devices.at[i], &raw);
    if (has_one_device && pb_has(outer, "result")) {
        result = NEW(d.home, Literal);
        *result = literal_from_pb(&d, pb_child(outer, "result"));
    }
    *recording = (Recording){{arguments, devices.count}, result};
    return !d.error ||
           diag_error(diags, (Place){.source = m->source}, "in the snapshot's values, %s", d.error);
}
