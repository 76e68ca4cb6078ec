/* The protos that come and go with an executable. */
#include "hlo.pb-c.h"
#include "pjrt/plugin.h"
#include "proto/mapping.h"

static Str pack(Arena *arena, const Pb *pb, Diags *diags)
{
    Buf out = {0};
    message_pack(&out, pb, diags);
    int64_t size = out.count;
    return (Str){buf_finish(&out, arena), size};
}

static bool read_assignment(Arena *arena, const Pb *build, CompileOptions *o, Diags *diags)
{
    IntLists by_partition = pb_int_lists(arena, build, "device_assignment.computation_devices");
    int64_t count = o->replicas * o->partitions, *ids = NEW_ARRAY(arena, int64_t, count);
    bool fits = by_partition.count == o->partitions;
    for (int64_t i = 0; fits && i < count; i++) {
        Ints replicas = by_partition.at[i % o->partitions];
        if ((fits = replicas.count == o->replicas))
            ids[i] = replicas.at[i / o->partitions];
    }
    o->device_ids = by_partition.count ? (Ints){ids, count} : ints_range(arena, 0, count);
    return fits || !by_partition.count ||
           diag_error(diags, NOWHERE,
                      "the device assignment is not for %d replicas of %d partitions",
                      (int)o->replicas, (int)o->partitions);
}

/* XLA's options tune XLA, and change nothing here. Any other name is a mistake. */
static bool check_overrides(const Pb *pb, Diags *diags)
{
    Pbs overrides = pb_children(pb, "env_option_overrides");
    FOR_EACH(o, overrides) {
        Str name = pb_str(*o, "key");
        if (!str_starts_with(name, "xla_"))
            return diag_error(diags, NOWHERE, "No such compile option: '%.*s'", STR_ARGS(name));
    }
    return true;
}

static const char *text_or_null(Arena *arena, const Pb *pb, const char *path)
{
    return pb_str(pb, path).count ? str_copy(arena, pb_str(pb, path)) : NULL;
}

bool options_read(Arena *arena, Str bytes, CompileOptions *o, Diags *diags)
{
    const Pb *pb = message_unpack_shallow(arena, bytes, &pb__compile_options__descriptor);
    if (!pb)
        return diag_error(diags, NOWHERE, "the compile options are no CompileOptionsProto");
    const Pb *build = pb_child(pb, "executable_build_options");
    *o = (CompileOptions){
        .bytes = {str_copy(arena, bytes), bytes.count},
        .replicas = max64(pb_int(build, "num_replicas"), 1),
        .partitions = max64(pb_int(build, "num_partitions"), 1),
        .dump_to = text_or_null(arena, build, "debug_options.xla_dump_to"),
        .dump_pass_re = text_or_null(arena, build, "debug_options.xla_dump_hlo_pass_re"),
        .wants_partitioning = pb_int(build, "use_spmd_partitioning"),
        .open_parameters =
            pb_copy_ints(arena, build, "allow_spmd_sharding_propagation_to_parameters"),
        .open_results = pb_copy_ints(arena, build, "allow_spmd_sharding_propagation_to_output")};
    bool is_portable = pb_int(pb, "compile_portable_executable");
    int most = is_portable ? 1 : MAX_DEVICES;
    if (o->replicas > most || o->partitions > most / o->replicas)
        return diag_error(diags, NOWHERE, "replicas times partitions must be at most %d", most);
    return check_overrides(pb, diags) && (is_portable || read_assignment(arena, build, o, diags));
}

Str assignment_write(Arena *arena, const CompileOptions *o, Diags *diags)
{
    if (!o->device_ids.count)
        return STR("");
    Pb *pb = pb_new(arena, &pb__device_assignment__descriptor);
    assignment_to_pb(arena, o->device_ids, o->partitions, pb);
    return pack(arena, pb, diags);
}

Str sharding_write(Arena *arena, const Sharding *s, Diags *diags)
{
    static const Sharding replicated = {.kind = SHARDING_REPLICATED};
    Pb *pb = pb_new(arena, &pb__sharding__descriptor);
    sharding_to_pb(&(Encoder){.arena = arena, .diags = diags}, s ? s : &replicated, pb);
    return pack(arena, pb, diags);
}

Str module_write_with_config(Arena *arena, const Module *m, Diags *diags)
{
    Arena scratch = {0};
    Encoder e = {.arena = &scratch, .diags = diags};
    Pb *pb = pb_new(&scratch, &pb__module_with_config__descriptor);
    Pb *config = pb_make_child(&scratch, pb, "config");
    module_to_pb(&e, m, pb_make_child(&scratch, pb, "hlo_module"));
    signature_to_pb(&e, module_entry_layout(m), m->entry,
                    pb_make_child(&scratch, config, "entry_computation_layout"));
    pb_set_int(&scratch, config, "replica_count", module_attr(m, ATTR_REPLICA_COUNT).number);
    pb_set_int(&scratch, config, "num_partitions", module_attr(m, ATTR_NUM_PARTITIONS).number);
    Str bytes = pack(arena, pb, diags);
    FOR_EACH(inner, e.borrowed)
        module_free(*inner);
    arena_free(&scratch);
    return bytes;
}

Str saved_write(Arena *arena, Str program, Str options, Diags *diags)
{
    Pb *pb = pb_new(arena, &pb__saved_executable__descriptor);
    pb_set_str(arena, pb, "platform", STR(PLATFORM_NAME));
    pb_set_str(arena, pb, "program", program);
    pb_set_str(arena, pb, "options", options);
    return pack(arena, pb, diags);
}

bool saved_read(Arena *arena, Str saved, Str *program, Str *options, Diags *diags)
{
    const Pb *pb = message_unpack_shallow(arena, saved, &pb__saved_executable__descriptor);
    if (!pb || !str_is(pb_str(pb, "platform"), PLATFORM_NAME) || !pb_has(pb, "options"))
        return diag_error(diags, NOWHERE, "this is no executable of hlo-tools, or it is damaged");
    *program = pb_str(pb, "program");
    *options = pb_str(pb, "options");
    return true;
}
