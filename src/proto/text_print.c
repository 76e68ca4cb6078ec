/* A message in the text format of Protocol Buffers, by its descriptor. */
#include "proto/mapping.h"
#include "text/decimal.h"
#include "text/syntax.h"

typedef ProtobufCFieldDescriptor FieldType;

static void print_scalar(Buf *out, const FieldType *field, const void *value)
{
    const ProtobufCBinaryData *bytes = value;
    const ProtobufCEnumValue *named =
        field->type == PROTOBUF_C_TYPE_ENUM
            ? protobuf_c_enum_descriptor_get_value(field->descriptor, *(const int *)value)
            : NULL;
    if (field->type == PROTOBUF_C_TYPE_BYTES)
        string_print(out, (Str){(const char *)bytes->data, (int64_t)bytes->len});
    else if (field->type == PROTOBUF_C_TYPE_FLOAT)
        decimal_print_float(out, *(const float *)value);
    else if (field->type == PROTOBUF_C_TYPE_DOUBLE)
        decimal_print_double(out, *(const double *)value);
    else if (field->type == PROTOBUF_C_TYPE_BOOL)
        buf_text(out, *(const int *)value ? "true" : "false");
    else if (field->type == PROTOBUF_C_TYPE_UINT64)
        buf_uint(out, *(const uint64_t *)value);
    else if (named)
        buf_text(out, named->name);
    else
        buf_int(out, field->type == PROTOBUF_C_TYPE_ENUM ? *(const int *)value
                                                         : *(const int64_t *)value);
}

static void print_field(Buf *out, const FieldType *field, const void *value, int depth)
{
    buf_repeat(out, ' ', 2 * depth);
    buf_text(out, field->name);
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        buf_text(out, " {\n");
        proto_text_print(out, *(const Pb *const *)value, depth + 1);
        buf_repeat(out, ' ', 2 * depth);
        buf_char(out, '}');
    } else {
        buf_text(out, ": ");
        print_scalar(out, field, value);
    }
    buf_char(out, '\n');
}

void proto_text_print(Buf *out, const Pb *pb, int depth)
{
    const FieldType *field = pb->descriptor->fields, *end = field + pb->descriptor->n_fields;
    for (; field < end; field++) {
        int64_t count;
        const char *values = pb_values(pb, field, &count);
        for (int64_t i = 0; i < count; i++)
            print_field(out, field, values + i * pb_item_size(field), depth);
    }
}
