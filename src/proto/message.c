#include "proto/message.h"

typedef ProtobufCFieldDescriptor FieldType;

/* A field within a message, which is NULL if the way there is missing. */
typedef struct {
    char *message;
    const FieldType *field;
} Spot;

#define VALUE(spot, Type) (*(Type *)((spot).message + (spot).field->offset))
#define QUANTIFIER(spot, Type) (*(Type *)((spot).message + (spot).field->quantifier_offset))

Pb *pb_new(Arena *arena, const ProtobufCMessageDescriptor *type)
{
    Pb *pb = arena_alloc(arena, 1, type->sizeof_message);
    pb->descriptor = type;
    return pb;
}

/* The field that the path starts with. Moves the path on, to NULL after the last. */
static const FieldType *step(const ProtobufCMessageDescriptor *type, const char **path)
{
    char head[64] = "";
    const char *dot = strchr(*path, '.');
    const char *name = dot ? memcpy(head, *path, dot - *path) : *path;
    const FieldType *field = protobuf_c_message_descriptor_get_field_by_name(type, name);
    assert(field);
    *path = dot ? dot + 1 : NULL;
    return field;
}

const FieldType *pb_field(const ProtobufCMessageDescriptor *type, const char *path)
{
    const FieldType *field = step(type, &path);
    return path ? pb_field(field->descriptor, path) : field;
}

static Pb *child_at(Arena *maker, Spot spot)
{
    if (maker && !VALUE(spot, Pb *))
        VALUE(spot, Pb *) = pb_new(maker, spot.field->descriptor);
    return VALUE(spot, Pb *);
}

/* With a `maker`, the messages on the way are made. */
static Spot find(Arena *maker, const Pb *pb, const char *path)
{
    if (!pb)
        return (Spot){0};
    Spot spot = {(char *)pb, step(pb->descriptor, &path)};
    return path ? find(maker, child_at(maker, spot), path) : spot;
}

static bool is_list(Spot spot)
{
    return spot.field->label == PROTOBUF_C_LABEL_REPEATED;
}

static int64_t count_at(Spot spot)
{
    return spot.message ? (int64_t)QUANTIFIER(spot, size_t) : 0;
}

const void *pb_values(const Pb *pb, const FieldType *field, int64_t *count)
{
    Spot spot = {(char *)pb, field};
    *count = is_list(spot)                            ? count_at(spot)
             : field->type == PROTOBUF_C_TYPE_MESSAGE ? VALUE(spot, Pb *) != NULL
                                                      : QUANTIFIER(spot, protobuf_c_boolean);
    return is_list(spot) ? VALUE(spot, void *) : spot.message + field->offset;
}

bool pb_has(const Pb *pb, const char *path)
{
    Spot spot = find(NULL, pb, path);
    int64_t count = 0;
    if (spot.message)
        pb_values((Pb *)spot.message, spot.field, &count);
    return count;
}

/* A bool and an enum take an int. */
static bool is_narrow(const FieldType *field)
{
    return field->type == PROTOBUF_C_TYPE_BOOL || field->type == PROTOBUF_C_TYPE_ENUM;
}

int64_t pb_item_size(const FieldType *field)
{
    if (field->type == PROTOBUF_C_TYPE_BYTES || field->type == PROTOBUF_C_TYPE_MESSAGE)
        return field->type == PROTOBUF_C_TYPE_BYTES ? sizeof(ProtobufCBinaryData) : sizeof(Pb *);
    return is_narrow(field) || field->type == PROTOBUF_C_TYPE_FLOAT ? 4 : 8;
}

static int64_t int_at(const FieldType *field, const void *items, int64_t index)
{
    return is_narrow(field) ? ((const int *)items)[index] : ((const int64_t *)items)[index];
}

int64_t pb_int(const Pb *pb, const char *path)
{
    Spot spot = find(NULL, pb, path);
    if (!spot.message || is_list(spot))
        return count_at(spot) ? int_at(spot.field, VALUE(spot, void *), 0) : 0;
    return int_at(spot.field, spot.message + spot.field->offset, 0);
}

double pb_real(const Pb *pb, const char *path)
{
    Spot spot = find(NULL, pb, path);
    if (!spot.message)
        return 0;
    return spot.field->type == PROTOBUF_C_TYPE_FLOAT ? VALUE(spot, float) : VALUE(spot, double);
}

static Str str_in(ProtobufCBinaryData bytes)
{
    return bytes.len ? (Str){(const char *)bytes.data, (int64_t)bytes.len} : STR("");
}

static ProtobufCBinaryData bytes_of(Str s)
{
    return (ProtobufCBinaryData){s.count, (uint8_t *)(s.at ? s.at : "")};
}

Str pb_str(const Pb *pb, const char *path)
{
    Spot spot = find(NULL, pb, path);
    if (!spot.message || is_list(spot))
        return count_at(spot)
                   ? (Str){VALUE(spot, char *), count_at(spot) * pb_item_size(spot.field)}
                   : STR("");
    return str_in(VALUE(spot, ProtobufCBinaryData));
}

Ints pb_ints(const Pb *pb, const char *path)
{
    Spot spot = find(NULL, pb, path);
    assert(!spot.message || !is_narrow(spot.field));
    return count_at(spot) ? (Ints){VALUE(spot, int64_t *), count_at(spot)} : NO_INTS;
}

Ints pb_copy_ints(Arena *arena, const Pb *pb, const char *path)
{
    Spot spot = find(NULL, pb, path);
    int64_t *list = count_at(spot) ? NEW_ARRAY(arena, int64_t, count_at(spot)) : NULL;
    for (int64_t i = 0; list && i < count_at(spot); i++)
        list[i] = int_at(spot.field, VALUE(spot, void *), i);
    return (Ints){list, count_at(spot)};
}

const Pb *pb_child(const Pb *pb, const char *path)
{
    Spot spot = find(NULL, pb, path);
    return spot.message ? VALUE(spot, Pb *) : NULL;
}

Pbs pb_children(const Pb *pb, const char *path)
{
    Spot spot = find(NULL, pb, path);
    return count_at(spot) ? (Pbs){VALUE(spot, Pb **), count_at(spot)} : (Pbs){0};
}

Strs pb_strs(Arena *arena, const Pb *pb, const char *path)
{
    Spot spot = find(NULL, pb, path);
    Str *strs = NEW_ARRAY(arena, Str, count_at(spot));
    for (int64_t i = 0; i < count_at(spot); i++)
        strs[i] = str_in(VALUE(spot, ProtobufCBinaryData *)[i]);
    return (Strs){strs, count_at(spot)};
}

static Spot present(Spot spot)
{
    QUANTIFIER(spot, protobuf_c_boolean) = true;
    return spot;
}

static void set_list(Spot spot, const void *items, int64_t count)
{
    VALUE(spot, const void *) = items;
    QUANTIFIER(spot, size_t) = count;
}

void pb_set_int(Arena *arena, Pb *pb, const char *path, int64_t value)
{
    Spot spot = find(arena, pb, path);
    if (is_list(spot))
        pb_set_ints(arena, pb, path, (Ints){COPY_ARRAY(arena, &value, 1), 1});
    else if (is_narrow(spot.field))
        VALUE(present(spot), int) = (int)value;
    else
        VALUE(present(spot), int64_t) = value;
}

void pb_set_unless_zero(Arena *arena, Pb *pb, const char *path, int64_t value)
{
    if (value)
        pb_set_int(arena, pb, path, value);
    else
        find(arena, pb, path);
}

void pb_set_real(Arena *arena, Pb *pb, const char *path, double value)
{
    Spot spot = present(find(arena, pb, path));
    if (spot.field->type == PROTOBUF_C_TYPE_FLOAT)
        VALUE(spot, float) = (float)value;
    else
        VALUE(spot, double) = value;
}

void pb_set_str(Arena *arena, Pb *pb, const char *path, Str value)
{
    Spot spot = find(arena, pb, path);
    if (is_list(spot))
        set_list(spot, value.at, value.count / pb_item_size(spot.field));
    else
        VALUE(present(spot), ProtobufCBinaryData) = bytes_of(value);
}

void pb_set_ints(Arena *arena, Pb *pb, const char *path, Ints value)
{
    Spot spot = find(arena, pb, path);
    int *narrow = is_narrow(spot.field) ? NEW_ARRAY(arena, int, value.count) : NULL;
    for (int64_t i = 0; narrow && i < value.count; i++)
        narrow[i] = (int)value.at[i];
    set_list(spot, narrow ? (const void *)narrow : value.at, value.count);
}

void pb_set_strs(Arena *arena, Pb *pb, const char *path, Strs value)
{
    ProtobufCBinaryData *list = NEW_ARRAY(arena, ProtobufCBinaryData, value.count);
    for (int64_t i = 0; i < value.count; i++)
        list[i] = bytes_of(value.at[i]);
    set_list(find(arena, pb, path), list, value.count);
}

Pb *pb_make_child(Arena *arena, Pb *pb, const char *path)
{
    return child_at(arena, find(arena, pb, path));
}

Pb **pb_make_children(Arena *arena, Pb *pb, const char *path, int64_t count)
{
    Spot spot = find(arena, pb, path);
    Pb **children = NEW_ARRAY(arena, Pb *, count);
    for (int64_t i = 0; i < count; i++)
        children[i] = pb_new(arena, spot.field->descriptor);
    set_list(spot, children, count);
    return children;
}

IntLists pb_int_lists(Arena *arena, const Pb *pb, const char *path)
{
    Pbs children = pb_children(pb, path);
    Ints *lists = NEW_ARRAY(arena, Ints, children.count);
    for (int64_t i = 0; i < children.count; i++)
        lists[i] = pb_copy_ints(arena, children.at[i], children.at[i]->descriptor->fields->name);
    return (IntLists){lists, children.count};
}

void pb_set_int_lists(Arena *arena, Pb *pb, const char *path, IntLists lists)
{
    Pb **children = pb_make_children(arena, pb, path, lists.count);
    for (int64_t i = 0; i < lists.count; i++)
        pb_set_ints(arena, children[i], children[i]->descriptor->fields->name, lists.at[i]);
}

void record_from_pb(Arena *arena, const Record *record, const Pb *pb, void *to)
{
    for (const Member *m = record->members; m->path; m++) {
        void *at = (char *)to + m->offset;
        Str text = m->as == AS_STR ? pb_str(pb, m->path) : STR("");
        if (m->as == AS_INT)
            *(int64_t *)at = pb_int(pb, m->path);
        else if (m->as == AS_INT32)
            *(int32_t *)at = (int32_t)pb_int(pb, m->path);
        else if (m->as == AS_REAL)
            *(double *)at = pb_real(pb, m->path);
        else if (m->as == AS_STR)
            *(Str *)at = text.count ? (Str){str_copy(arena, text), text.count} : STR("");
        else
            *(Ints *)at = pb_copy_ints(arena, pb, m->path);
    }
}

void record_to_pb(Arena *arena, const Record *record, const void *from, Pb *pb)
{
    for (const Member *m = record->members; m->path; m++) {
        const void *at = (const char *)from + m->offset;
        if (m->as == AS_INT && *(const int64_t *)at)
            pb_set_int(arena, pb, m->path, *(const int64_t *)at);
        else if (m->as == AS_INT32 && *(const int32_t *)at)
            pb_set_int(arena, pb, m->path, *(const int32_t *)at);
        else if (m->as == AS_REAL && *(const double *)at != 0)
            pb_set_real(arena, pb, m->path, *(const double *)at);
        else if (m->as == AS_STR && ((const Str *)at)->count)
            pb_set_str(arena, pb, m->path, *(const Str *)at);
        else if (m->as == AS_INTS && ((const Ints *)at)->count)
            pb_set_ints(arena, pb, m->path, *(const Ints *)at);
    }
}

void *records_from_pb(Arena *arena, const Record *record, const Pb *pb, const char *path,
                      int64_t *count)
{
    Pbs children = pb_children(pb, path);
    char *items = arena_alloc(arena, children.count, record->size);
    for (int64_t i = 0; i < children.count; i++)
        record_from_pb(arena, record, children.at[i], items + i * record->size);
    *count = children.count;
    return items;
}

void records_to_pb(Arena *arena, const Record *record, const void *from, int64_t count, Pb *pb,
                   const char *path)
{
    Pb **children = pb_make_children(arena, pb, path, count);
    for (int64_t i = 0; i < count; i++)
        record_to_pb(arena, record, (const char *)from + i * record->size, children[i]);
}
