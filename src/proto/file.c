/* Whole files: which message one holds, and in which form. */
#include "hlo.pb-c.h"
#include "proto/mapping.h"

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size, 1);
}

static void keep(UNUSED void *arena, UNUSED void *memory)
{
}

Pb *message_unpack_shallow(Arena *arena, Str bytes, const ProtobufCMessageDescriptor *type)
{
    ProtobufCAllocator allocator = {allocate, keep, arena};
    return protobuf_c_message_unpack(type, &allocator, bytes.count, (const uint8_t *)bytes.at);
}

static void *refuse(const Source *file, const char *reason, Diags *diags)
{
    diag_error(diags, (Place){.source = file}, "%s", reason);
    return NULL;
}

static const char damaged[] = "this is not an HloModuleProto, or it is damaged";

Pb *message_unpack(Arena *arena, const Source *file, Str bytes,
                   const ProtobufCMessageDescriptor *type, Diags *diags)
{
    if (bytes.count > PROTO_SIZE_LIMIT)
        return refuse(file, "a proto is at most 2 GiB", diags);
    if (!wire_check(file, bytes, type, diags))
        return NULL;
    Pb *pb = message_unpack_shallow(arena, bytes, type);
    return pb ? pb : refuse(file, damaged, diags);
}

static Module *decode(const char *path, const ProtobufCMessageDescriptor *type, Str bytes, Str raw,
                      Recording *recording, Diags *diags)
{
    Arena arena = {0};
    Source file = {.path = path};
    const Pb *outer = message_unpack(&arena, &file, bytes, type, diags), *pb = outer;
    if (type != &pb__module__descriptor)
        pb = pb_child(outer, type == &pb__snapshot__descriptor ? "hlo.hlo_module" : "hlo_module");
    Module *m = pb      ? module_from_pb(&arena, path, pb, diags)
                : outer ? refuse(&file, damaged, diags)
                        : NULL;
    if (m && recording && !recording_from_pb(m, &arena, outer, raw, recording, diags)) {
        module_free(m);
        m = NULL;
    }
    arena_free(&arena);
    return m;
}

Module *module_deserialize(const char *path, Str bytes, Recording *recording, Diags *diags)
{
    if (!bytes.count || str_starts_with(bytes, "HloModule"))
        return refuse(
            &(Source){.path = path},
            bytes.count ? "expected a binary HloModuleProto, but this is HLO text; use --format=hlo"
                        : "expected a binary HloModuleProto, but this is empty",
            diags);
    Str raw = STR("");
    const ProtobufCMessageDescriptor *type = wire_file_type(&bytes, &raw);
    return decode(path, type, bytes, raw, recording, diags);
}

Module *module_parse_proto_text(const Source *source, Recording *recording, Diags *diags)
{
    /* As text, an HloProto is an unoptimized snapshot without arguments. */
    static const ProtobufCMessageDescriptor *const types[] = {
        &pb__module__descriptor, &pb__snapshot__descriptor, &pb__unoptimized_snapshot__descriptor,
        NULL};
    Buf bytes = {0};
    const ProtobufCMessageDescriptor *type = proto_text_read(&bytes, source, types, diags);
    Module *m =
        type ? decode(source->path, type, buf_view(&bytes), STR(""), recording, diags) : NULL;
    buf_free(&bytes);
    return m;
}

void message_pack(Buf *out, const Pb *pb, Diags *diags)
{
    size_t size = protobuf_c_message_get_packed_size(pb);
    if (size > PROTO_SIZE_LIMIT)
        diag_error(diags, NOWHERE, "the module is too large for a proto: the limit is 2 GiB");
    else
        out->count +=
            (int64_t)protobuf_c_message_pack(pb, (uint8_t *)buf_reserve(out, (int64_t)size));
}

bool module_serialize(Buf *out, const Module *m, ProtoForm form, Diags *diags)
{
    Arena arena = {0};
    Encoder e = {.arena = &arena, .diags = diags, .as_xla_prints = form == PROTO_TEXT};
    int64_t errors = diags->errors;
    Pb *outer = pb_new(&arena, &pb__hlo__descriptor),
       *pb = pb_make_child(&arena, outer, "hlo_module");
    module_to_pb(&e, m, pb);
    if (diags->errors == errors && form == PROTO_TEXT)
        proto_text_print(out, outer, 0);
    else if (diags->errors == errors)
        message_pack(out, form == PROTO_HLO ? outer : pb, diags);
    FOR_EACH(inner, e.borrowed)
        module_free(*inner);
    arena_free(&arena);
    return diags->errors == errors;
}
