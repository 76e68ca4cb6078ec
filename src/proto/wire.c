/* A walk over the encoding before protobuf-c unpacks it. That library says only whether it failed,
 * not where, and recurses without a limit. */
#include "hlo.pb-c.h"
#include "proto/mapping.h"

enum { DEEPEST = MAX_NESTING + 16 };

typedef struct {
    uint64_t number;
    int type;
    Str content; /* Of WIRE_BYTES: as much as there is. */
    enum { WHOLE, CUT, MALFORMED } state;
} WireField;

static bool take_varint(Str *bytes, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 70 && bytes->count; shift += 7) {
        uint8_t byte = *bytes->at++;
        bytes->count--;
        *value |= (uint64_t)(byte & 127) << shift;
        if (byte < 128)
            return true;
    }
    return false;
}

static WireField take_field(Str *bytes)
{
    uint64_t tag, value = 0;
    bool whole = take_varint(bytes, &tag);
    WireField f = {tag >> 3, tag & 7, STR(""), WHOLE};
    uint64_t size = f.type == WIRE_FIXED64 ? 8 : f.type == WIRE_FIXED32 ? 4 : 0;
    if (whole &&
        (!f.number || tag > UINT32_MAX || (!size && f.type != WIRE_VARINT && f.type != WIRE_BYTES)))
        return (WireField){.state = MALFORMED};
    if (!whole || (!size && !take_varint(bytes, &value)))
        return (WireField){.state = bytes->count ? MALFORMED : CUT};
    size = f.type == WIRE_BYTES ? value : size;
    f.state = size > (uint64_t)bytes->count ? CUT : WHOLE;
    f.content = (Str){bytes->at, f.state == CUT ? bytes->count : (int64_t)size};
    bytes->at += f.content.count;
    bytes->count -= f.content.count;
    return f;
}

/* The content of the first field, if that is number 1 and a message, as opposed to a name. */
static bool enter_wrapper(Str *bytes)
{
    Str rest = *bytes;
    WireField f = take_field(&rest);
    *bytes = f.content;
    return f.number == 1 && f.type == WIRE_BYTES && f.content.count && f.content.at[0] < ' ' &&
           f.content.at[0] > 0;
}

const ProtobufCMessageDescriptor *wire_file_type(Str *bytes, Str *raw)
{
    Str rest = *bytes, inner = *bytes;
    uint64_t size; /* Or else the first tag, which is smaller than any module. */
    if (take_varint(&rest, &size) && size >= ' ' && rest.count && *rest.at == '\n') {
        *bytes = (Str){rest.at, size < (uint64_t)rest.count ? (int64_t)size : rest.count};
        *raw = (Str){rest.at + bytes->count, rest.count - bytes->count};
        return &pb__unoptimized_snapshot__descriptor;
    }
    if (!enter_wrapper(&inner))
        return &pb__module__descriptor;
    if (enter_wrapper(&inner))
        return &pb__snapshot__descriptor;
    rest = *bytes;
    take_field(&rest);
    WireField second = take_field(&rest);
    return second.number == 3 && second.type == WIRE_BYTES ? &pb__hlo__descriptor
                                                           : &pb__unoptimized_snapshot__descriptor;
}

typedef struct {
    Place file;
    Diags *diags;
    Arena arena;
    Map warned;
    Str computation, instruction; /* The names of those being walked. */
} Walk;

static const char *whereabouts(Walk *w)
{
    if (!w->computation.count && !w->instruction.count)
        return "";
    Str name = w->instruction.count ? w->instruction : w->computation;
    return arena_printf(&w->arena, " in %s '%s'",
                        w->instruction.count ? "instruction" : "computation",
                        name_from_pb(&w->arena, (Str){name.at, min64(name.count, 200)}));
}

/* Warns once of each field that the schema lacks, or has only to name it. */
static void warn_if_dropped(Walk *w, const ProtobufCMessageDescriptor *type,
                            const ProtobufCFieldDescriptor *field, uint64_t number)
{
    static const char prefix[] = "dropped_";
    if (field && !str_starts_with(str_of(field->name), prefix))
        return;
    char *what =
        field ? arena_printf(&w->arena, "%s has no place in HLO text", field->name + strlen(prefix))
              : arena_printf(&w->arena, "field %u of %s is unknown to this version",
                             (unsigned)number, type->short_name);
    void **slot = map_str_slot(&w->warned, str_of(what));
    if (!*slot)
        diag_warning(w->diags, w->file, "%s, and is dropped%s", what, whereabouts(w));
    *slot = what;
}

static bool walk(Walk *w, Str bytes, const ProtobufCMessageDescriptor *type, int depth)
{
    Str *name = type == &pb__instruction__descriptor   ? &w->instruction
                : type == &pb__computation__descriptor ? &w->computation
                                                       : NULL;
    if (depth > DEEPEST)
        return diag_error(w->diags, w->file, "messages nest deeper than the limit of %d%s",
                          MAX_NESTING, whereabouts(w));
    while (bytes.count) {
        WireField f = take_field(&bytes);
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(type, f.number);
        bool is_message = field && field->type == PROTOBUF_C_TYPE_MESSAGE;
        if (f.state == MALFORMED || (is_message && f.type != WIRE_BYTES))
            return diag_error(w->diags, w->file,
                              "this is not an HloModuleProto, or it is damaged%s", whereabouts(w));
        if (name && f.number == 1)
            *name = f.content;
        if (is_message && !walk(w, f.content, field->descriptor, depth + 1))
            return false;
        if (f.state == CUT)
            return diag_error(w->diags, w->file, "the proto is cut short%s", whereabouts(w));
        if (f.type != WIRE_BYTES || f.content.count)
            warn_if_dropped(w, type, field, f.number);
        if (type == &pb__module__descriptor)
            w->computation = w->instruction = STR("");
    }
    return true;
}

bool wire_check(const Source *file, Str bytes, const ProtobufCMessageDescriptor *type, Diags *diags)
{
    Diags found = {0};
    Walk w = {.file = {.source = file}, .diags = &found};
    w.warned.arena = &w.arena;
    bool ok = walk(&w, bytes, type, 0);
    /* What is no proto is full of unknown fields, which would bury the error. */
    if (ok)
        diags_merge(diags, &found);
    else
        diag_error(diags, w.file, "%s", VEC_LAST(&found.list).message);
    diags_free(&found);
    arena_free(&w.arena);
    return ok;
}
