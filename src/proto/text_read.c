/* From the text format of Protocol Buffers to their encoding, by the descriptors. All else is then
 * as for a binary file. */
#include "proto/mapping.h"
#include "text/syntax.h"

#include <errno.h>
#include <stdlib.h>

typedef ProtobufCMessageDescriptor MessageType;
typedef ProtobufCFieldDescriptor FieldType;

/* A length is filled in after its content, so it has the size of the largest. */
enum { LENGTH_BYTES = 5 };

static char peek(Cursor *c)
{
    while (cursor_peek(c) == '#')
        c->at += strcspn(c->at, "\n");
    return cursor_peek(c);
}

static bool eat(Cursor *c, char wanted)
{
    return peek(c) && cursor_eat(c, wanted);
}

static void put_varint(Buf *out, uint64_t value)
{
    for (; value > 127; value >>= 7)
        buf_char(out, (char)(value | 128));
    buf_char(out, (char)value);
}

static int64_t open_bytes(Buf *out, const FieldType *field)
{
    put_varint(out, field->id << 3 | WIRE_BYTES);
    buf_repeat(out, 0, LENGTH_BYTES);
    return out->count;
}

static void close_bytes(Buf *out, int64_t start)
{
    for (int i = 0; i < LENGTH_BYTES; i++)
        out->at[start - LENGTH_BYTES + i] =
            (char)(((out->count - start) >> 7 * i & 127) | (i + 1 < LENGTH_BYTES ? 128 : 0));
}

static uint64_t read_integer(Cursor *c, const FieldType *field)
{
    const char *start = cursor_mark(c);
    char *end;
    errno = 0;
    uint64_t value = field->type == PROTOBUF_C_TYPE_UINT64 && *start != '-'
                         ? strtoull(start, &end, 0)
                         : (uint64_t)strtoll(start, &end, 0);
    if (end == start || is_name_char(*end))
        return cursor_expected(c, "an integer");
    c->at = end;
    return errno ? cursor_fail(c, start, "this integer is too large for 64 bits") : value;
}

static uint64_t read_named(Cursor *c, const FieldType *field)
{
    static const char *const truths[] = {"false", "true", "f", "t", NULL};
    if (field->type == PROTOBUF_C_TYPE_BOOL)
        return cursor_choice(c, truths) % 2;
    Str name = cursor_word(c, "a name");
    const ProtobufCEnumValue *value = protobuf_c_enum_descriptor_get_value_by_name(
        field->descriptor, str_copy(&c->scratch, name));
    return value ? value->value
                 : cursor_fail(c, name.at, "%s has no value '%.*s'", field->name, STR_ARGS(name));
}

static void read_number(Cursor *c, Buf *out, const FieldType *field)
{
    bool is_float = field->type == PROTOBUF_C_TYPE_FLOAT;
    if (is_float || field->type == PROTOBUF_C_TYPE_DOUBLE) {
        double wide = cursor_real(c);
        float narrow = (float)wide;
        c->at += *c->at == 'f';
        put_varint(out, field->id << 3 | (is_float ? WIRE_FIXED32 : WIRE_FIXED64));
        buf_bytes(out, is_float ? (void *)&narrow : &wide, pb_item_size(field));
        return;
    }
    bool has_names = field->type == PROTOBUF_C_TYPE_BOOL || field->type == PROTOBUF_C_TYPE_ENUM;
    put_varint(out, field->id << 3 | WIRE_VARINT);
    put_varint(out,
               has_names && is_letter(peek(c)) ? read_named(c, field) : read_integer(c, field));
}

/* Strings that follow one another are one. */
static void read_strings(Cursor *c, Buf *out)
{
    do
        buf_str(out, string_read(c));
    while (peek(c) == '"');
}

static void read_fields(Cursor *c, Buf *out, const MessageType *type, char close);

static void read_message(Cursor *c, Buf *out, const MessageType *type)
{
    char close = eat(c, '<') ? '>' : '}';
    if (cursor_enter(c) && (close == '>' || cursor_expect(c, '{')))
        read_fields(c, out, type, close);
    cursor_leave(c);
}

static void skip_value(Cursor *c, Buf *out)
{
    int64_t start = out->count;
    char first = peek(c);
    if (first == '{' || first == '<')
        read_message(c, out, NULL);
    else if (first == '"')
        read_strings(c, out);
    else if (!is_name_char(first))
        cursor_expected(c, "a value");
    else
        while (is_name_char(*c->at) || *c->at == '+')
            c->at++;
    out->count = start;
}

static void read_value(Cursor *c, Buf *out, const FieldType *field)
{
    peek(c);
    if (!field) {
        skip_value(c, out);
    } else if (field->type == PROTOBUF_C_TYPE_MESSAGE || field->type == PROTOBUF_C_TYPE_BYTES) {
        int64_t start = open_bytes(out, field);
        if (field->type == PROTOBUF_C_TYPE_MESSAGE)
            read_message(c, out, field->descriptor);
        else
            read_strings(c, out);
        close_bytes(out, start);
    } else {
        read_number(c, out, field);
    }
}

/* NULL if the schema lacks it. */
static const FieldType *field_named(const MessageType *type, Str name)
{
    char text[64] = "";
    memcpy(text, name.at, min64(name.count, sizeof text - 1));
    return type ? protobuf_c_message_descriptor_get_field_by_name(type, text) : NULL;
}

static void warn_of_field(Cursor *c, const MessageType *type, Str name)
{
    void **warned = map_str_slot(&c->warned, name);
    if (*warned)
        return;
    *warned = c;
    Suggestion near = {.word = name};
    for (unsigned i = 0; i < type->n_fields; i++)
        suggest_consider(&near, type->fields[i].name);
    cursor_warn(c, cursor_span(c, name.at, c->at),
                "this version has no place for '%.*s', which is dropped%s", STR_ARGS(name),
                suggest_text(&near));
}

/* Without a type, it only skips them. */
static void read_fields(Cursor *c, Buf *out, const MessageType *type, char close)
{
    while (!c->failed && (close ? !eat(c, close) : peek(c) || c->at < c->end)) {
        Str name =
            cursor_word(c, close ? "a field's name, or the end of the message" : "a field's name");
        const FieldType *field = field_named(type, name);
        if (type && !field)
            warn_of_field(c, type, name);
        eat(c, ':');
        if ((field && field->label != PROTOBUF_C_LABEL_REPEATED) || !eat(c, '[')) {
            read_value(c, out, field);
        } else if (!eat(c, ']')) {
            do
                read_value(c, out, field);
            while (eat(c, ','));
            cursor_expect(c, ']');
        }
        if (!eat(c, ','))
            eat(c, ';');
    }
}

/* The first field tells the type. */
const MessageType *proto_text_read(Buf *out, const Source *source, const MessageType *const *types,
                                   Diags *diags)
{
    Cursor c;
    Module *strings = module_new("");
    const char *start = source->text + (strncmp(source->text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    cursor_open(&c, strings, source, start, diags);
    peek(&c);
    Str first = cursor_word(&c, "a field's name");
    while (*types && !field_named(*types, first))
        types++;
    if (!*types)
        cursor_fail(&c, first.at,
                    "expected the text of a proto, which starts with hlo_module, hlo or name");
    c.at = start;
    read_fields(&c, out, *types, '\0');
    cursor_close(&c);
    module_free(strings);
    return c.failed ? NULL : *types;
}
