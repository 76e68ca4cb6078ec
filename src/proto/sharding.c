/* The converters for shardings and replica groups. What they read goes through the reader's checks,
 * so here it is only made safe to print. */
#include "hlo.pb-c.h"
#include "ir/tiling.h"
#include "proto/mapping.h"

/* Meshes. */

static const Record mesh_devices =
    RECORD(Devices, MEMBER("device_ids", INTS, Devices, ids),
           MEMBER("iota_transform.reshape_dims", INTS, Devices, iota_dims),
           MEMBER("iota_transform.transpose_perm", INTS, Devices, iota_order));

static const Record axis_ref = RECORD(AxisRef, MEMBER("mesh_axis_index", INT, AxisRef, axis),
                                      MEMBER("sub_axis_info.pre_size", INT, AxisRef, pre_size),
                                      MEMBER("sub_axis_info.size", INT, AxisRef, size));

static Mesh mesh_from_pb(Decoder *d, const Pb *pb)
{
    Pbs axes = pb_children(pb, "axes");
    Str *names = NEW_ARRAY(d->scratch, Str, axes.count);
    int64_t *sizes = NEW_ARRAY(d->scratch, int64_t, axes.count);
    for (int64_t i = 0; i < axes.count; i++) {
        names[i] = pb_str(axes.at[i], "name");
        sizes[i] = pb_int(axes.at[i], "size");
    }
    Mesh mesh = {{names, axes.count}, {.dims = {sizes, axes.count}}};
    record_from_pb(d->scratch, &mesh_devices, pb, &mesh.devices);
    return mesh;
}

static void mesh_to_pb(Encoder *e, const Mesh *mesh, Pb *owner)
{
    Pb *pb = pb_make_child(e->arena, owner, "mesh");
    Pb **axes = pb_make_children(e->arena, pb, "axes", mesh->names.count);
    for (int64_t i = 0; i < mesh->names.count; i++) {
        pb_set_str(e->arena, axes[i], "name", mesh->names.at[i]);
        pb_set_int(e->arena, axes[i], "size", mesh->devices.dims.at[i]);
    }
    record_to_pb(e->arena, &mesh_devices, &mesh->devices, pb);
}

static AxisList axes_from_pb(Decoder *d, const Mesh *mesh, const Pb *pb, const char *path)
{
    AxisList axes = {0};
    axes.refs.at = records_from_pb(d->scratch, &axis_ref, pb, path, &axes.refs.count);
    FOR_EACH(ref, axes.refs)
        if (ref->axis < 0 || ref->axis >= mesh->names.count)
            decode_fail(d, "its mesh has no axis %lld", (long long)ref->axis);
    return axes;
}

static void axes_to_pb(Encoder *e, AxisList axes, Pb *pb, const char *path)
{
    records_to_pb(e->arena, &axis_ref, axes.refs.at, axes.refs.count, pb, path);
}

/* Shardings. */

static const int64_t kind_numbers[] = {
    [SHARDING_REPLICATED] = 0, [SHARDING_MAXIMAL] = 1, [SHARDING_TUPLE] = 2,
    [SHARDING_TILED] = 3,      [SHARDING_MANUAL] = 4,  [SHARDING_UNKNOWN] = 5,
    [SHARDING_UNREDUCED] = 6};

static const Record tiles =
    RECORD(Devices, MEMBER("tile_assignment_dimensions", INTS, Devices, dims),
           MEMBER("tile_assignment_devices", INTS, Devices, ids),
           MEMBER("iota_reshape_dims", INTS, Devices, iota_dims),
           MEMBER("iota_transpose_perm", INTS, Devices, iota_order));

static ShardingKind kind_numbered(Decoder *d, int64_t number)
{
    int64_t kind = ints_find((Ints){kind_numbers, COUNT_OF(kind_numbers)}, number);
    if (kind < 0)
        decode_fail(d, "its sharding has the unknown type %lld", (long long)number);
    return max64(kind, 0);
}

static void metadata_from_pb(Decoder *d, Sharding *s, const Pb *pb)
{
    int64_t count;
    const Metadata *all = records_from_pb(d->scratch, &metadata_record, pb, "metadata", &count);
    const Metadata **list = NEW_ARRAY(d->scratch, const Metadata *, count);
    for (int64_t i = 0; i < count; i++)
        list[i] = &all[i];
    s->metadata.at = list;
    s->metadata.count = count;
}

static void metadata_to_pb(Encoder *e, const Sharding *s, Pb *pb)
{
    Pb **next = pb_make_children(e->arena, pb, "metadata", s->metadata.count);
    FOR_EACH(metadata, s->metadata)
        record_to_pb(e->arena, &metadata_record, *metadata, *next++);
}

/* A mesh of one device and no axes is "maximal". */
static void named_from_pb(Decoder *d, Sharding *s, const Pb *pb)
{
    NamedSharding *named = NEW(d->scratch, NamedSharding);
    const Mesh *mesh = &named->mesh;
    named->mesh = mesh_from_pb(d, pb_child(pb, "mesh"));
    named->replicated = axes_from_pb(d, mesh, pb, "replicated_axes");
    named->unreduced = axes_from_pb(d, mesh, pb, "unreduced_axes");
    named->manual = axes_from_pb(d, mesh, pb, "manual_axes");
    named->reduction = pb_int(pb, "reduction_op");
    if (named->reduction > UNREDUCED_MIN)
        decode_fail(d, "its sharding has an unknown reduction_op");
    Pbs given = pb_children(pb, "dim_shardings");
    AxisList *dims = NEW_ARRAY(d->scratch, AxisList, given.count);
    for (int64_t i = 0; i < given.count; i++) {
        dims[i] = axes_from_pb(d, mesh, given.at[i], "axes");
        dims[i].open = !pb_int(given.at[i], "is_closed");
    }
    named->dims.at = dims;
    named->dims.count = given.count;
    bool is_maximal = !mesh->names.count && mesh->devices.ids.count;
    s->named = named;
    s->kind = is_maximal ? SHARDING_MAXIMAL : SHARDING_TILED;
    s->device = is_maximal ? mesh->devices.ids.at[0] : 0;
    metadata_from_pb(d, s, pb);
}

/* A sharding that is manual or unreduced as a whole lists every axis as such. */
static AxisList axes_of_kind(Encoder *e, const Sharding *s, ShardingKind kind, AxisList given)
{
    if (s->kind != kind)
        return given;
    AxisRef *refs = NEW_ARRAY(e->arena, AxisRef, s->named->mesh.names.count);
    for (int64_t i = 0; i < s->named->mesh.names.count; i++)
        refs[i].axis = i;
    return (AxisList){{refs, s->named->mesh.names.count}, false};
}

static void named_to_pb(Encoder *e, const Sharding *s, Pb *pb)
{
    const NamedSharding *named = s->named;
    mesh_to_pb(e, &named->mesh, pb);
    if (s->kind == SHARDING_MAXIMAL)
        pb_set_int(e->arena, pb, "mesh.device_ids", s->device);
    axes_to_pb(e, named->replicated, pb, "replicated_axes");
    axes_to_pb(e, axes_of_kind(e, s, SHARDING_UNREDUCED, named->unreduced), pb, "unreduced_axes");
    axes_to_pb(e, axes_of_kind(e, s, SHARDING_MANUAL, named->manual), pb, "manual_axes");
    pb_set_unless_zero(e->arena, pb, "reduction_op", named->reduction);
    Pb **next = pb_make_children(e->arena, pb, "dim_shardings", named->dims.count);
    FOR_EACH(axes, named->dims) {
        axes_to_pb(e, *axes, *next, "axes");
        pb_set_int(e->arena, *next++, "is_closed", !axes->open);
    }
    metadata_to_pb(e, s, pb);
}

static void tiling_from_pb(Decoder *d, Sharding *s, const Pb *pb)
{
    Ints numbers = pb_copy_ints(d->scratch, pb, "last_tile_dims");
    IntVec subgroups = {0};
    FOR_EACH(number, numbers) {
        VEC_PUSH(d->scratch, &subgroups, kind_numbered(d, *number));
        if (VEC_LAST(&subgroups) > SHARDING_UNREDUCED)
            decode_fail(d, "its sharding has a last tile dimension of type %lld",
                        (long long)*number);
    }
    record_from_pb(d->scratch, &tiles, pb, &s->tiles);
    s->subgroups = ints_of(subgroups);
    s->last_tile_replicated = pb_int(pb, "replicate_on_last_tile_dim");
}

static const Sharding *sharding_from_pb(Decoder *d, const Pb *pb)
{
    Sharding *s = NEW(d->scratch, Sharding);
    if (pb_has(pb, "named_sharding")) {
        named_from_pb(d, s, pb_child(pb, "named_sharding"));
        return s;
    }
    s->kind = kind_numbered(d, pb_int(pb, "type"));
    if (s->kind == SHARDING_TILED && pb_ints(pb, "tile_assignment_devices").count == 1)
        s->kind = SHARDING_MAXIMAL;
    s->device = pb_int(pb, "tile_assignment_devices");
    if (s->kind == SHARDING_TILED)
        tiling_from_pb(d, s, pb);
    if (pb_int(pb, "is_shard_group"))
        s->group_kind = pb_int(pb, "shard_group_type") ? SHARD_LIKE : SHARD_AS;
    s->group = pb_int(pb, "shard_group_id");
    metadata_from_pb(d, s, pb);
    Pbs given = pb_children(pb, "tuple_shardings");
    VEC(const Sharding *) elements = {0};
    FOR_EACH(element, given)
        VEC_PUSH(d->scratch, &elements, sharding_from_pb(d, *element));
    s->elements.at = elements.at;
    s->elements.count = elements.count;
    return s;
}

void sharding_to_pb(Encoder *e, const Sharding *s, Pb *pb)
{
    if (s->named) {
        named_to_pb(e, s, pb_make_child(e->arena, pb, "named_sharding"));
        return;
    }
    pb_set_int(e->arena, pb, "type", kind_numbers[s->kind]);
    record_to_pb(e->arena, &tiles, &s->tiles, pb);
    if (s->kind == SHARDING_MAXIMAL) {
        pb_set_int(e->arena, pb, "tile_assignment_dimensions", 1);
        pb_set_int(e->arena, pb, "tile_assignment_devices", s->device);
    }
    Ints numbers = {kind_numbers, COUNT_OF(kind_numbers)};
    pb_set_ints(e->arena, pb, "last_tile_dims", ints_select(e->arena, numbers, s->subgroups));
    if (s->last_tile_replicated)
        pb_set_int(e->arena, pb, "replicate_on_last_tile_dim", true);
    if (s->group_kind != SHARD_ALONE) {
        pb_set_int(e->arena, pb, "is_shard_group", true);
        pb_set_int(e->arena, pb, "shard_group_id", s->group);
        pb_set_int(e->arena, pb, "shard_group_type", s->group_kind == SHARD_LIKE);
    }
    metadata_to_pb(e, s, pb);
    Pb **next = pb_make_children(e->arena, pb, "tuple_shardings", s->elements.count);
    FOR_EACH(element, s->elements)
        sharding_to_pb(e, *element, *next++);
}

static bool read_sharding(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    if (!pb_has(owner, b->path))
        return false;
    *v = reread(d, b->id, (AttrValue){.sharding = sharding_from_pb(d, pb_child(owner, b->path))});
    if (!d->error && shape_is_tuple(d->in->shape))
        v->sharding = sharding_for_leaves(d->home, v->sharding, d->in->shape->leaf_count);
    return true;
}

const Sharding *sharding_deserialize(Module *m, Str bytes, Diags *diags)
{
    Arena scratch = {0};
    Decoder d = {m, &m->arena, &scratch, .diags = diags};
    const Pb *pb = message_unpack(&scratch, &(Source){.path = "sharding"}, bytes,
                                  &pb__sharding__descriptor, diags);
    AttrValue v = pb ? reread(&d, ATTR_SHARDING, (AttrValue){.sharding = sharding_from_pb(&d, pb)})
                     : (AttrValue){0};
    if (d.error)
        diag_error(diags, NOWHERE, "%s", d.error);
    arena_free(&scratch);
    return d.error ? NULL : v.sharding;
}

static void write_sharding(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    sharding_to_pb(e, v.sharding, pb_make_child(e->arena, owner, b->path));
}

static bool read_domain(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    const Pb *entry = pb_child(owner, b->path), *exit = pb_child(owner, "domain_entry_sharding");
    Domain domain = {entry ? sharding_from_pb(d, entry) : NULL,
                     exit ? sharding_from_pb(d, exit) : NULL};
    *v = reread(d, b->id, (AttrValue){.domain = domain});
    return true;
}

static void write_domain(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    if (v.domain.entry)
        sharding_to_pb(e, v.domain.entry, pb_make_child(e->arena, owner, b->path));
    if (v.domain.exit)
        sharding_to_pb(e, v.domain.exit, pb_make_child(e->arena, owner, "domain_entry_sharding"));
}

/* Replica groups, in the places where they are and have been. */

static const Record iota_groups =
    RECORD(Devices, MEMBER("iota_reshape_dims", INTS, Devices, iota_dims),
           MEMBER("iota_transpose_perm", INTS, Devices, iota_order));

static bool read_groups(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    const Pb *list = pb_child(owner, b->path),
             *mesh = pb_child(owner, "mesh_axes_replica_group_list");
    const Pb *iota = list ? pb_child(list, "iota_replica_group_list")
                          : pb_child(owner, "iota_collective_device_list");
    Ints dims = INTS(pb_int(iota, "num_replica_groups"), pb_int(iota, "num_devices_per_group"));
    ReplicaGroups groups = {.form = mesh   ? GROUPS_MESH
                                    : iota ? GROUPS_IOTA
                                           : GROUPS_LISTED,
                            .listed =
                                pb_int_lists(d->scratch, list ? list : owner, "replica_groups"),
                            .iota.dims = dims,
                            .mesh = mesh_from_pb(d, pb_child(mesh, "mesh"))};
    record_from_pb(d->scratch, &iota_groups, iota, &groups.iota);
    groups.axes = axes_from_pb(d, &groups.mesh, mesh, "axes");
    *v = reread(d, b->id, (AttrValue){.groups = &groups});
    return true;
}

/* A reader that knows only the first place would otherwise take all devices for one group. */
static void write_groups_of_old(Encoder *e, const ReplicaGroups *groups, Pb *owner)
{
    enum { MOST_LISTED = 1 << 24 }; /* In a module, since a short text can stand for billions. */
    int64_t count = ints_product(INTS(replica_groups_count(groups), replica_groups_size(groups)));
    if (groups && groups->form != GROUPS_LISTED) {
        if (count < 0 || count > MOST_LISTED - e->listed_devices) {
            diag_warning(
                e->diags, attr_place(e->in, ATTR_REPLICA_GROUPS),
                "the groups are too large to list, so XLA from before 2024 will miss them");
            return;
        }
        e->listed_devices += count;
    }
    pb_set_int_lists(e->arena, owner, "replica_groups", replica_groups_expand(e->arena, groups));
}

static void write_groups(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    ReplicaGroups groups = v.groups ? *v.groups : (ReplicaGroups){0};
    write_groups_of_old(e, v.groups, owner);
    if (groups.form == GROUPS_LISTED) {
        pb_set_int_lists(e->arena, pb_make_child(e->arena, owner, b->path), "replica_groups",
                         groups.listed);
    } else if (groups.form == GROUPS_IOTA) {
        Pb *pb = pb_make_child(e->arena, owner, "iota_collective_device_list");
        pb_set_int(e->arena, pb, "num_replica_groups", groups.iota.dims.at[0]);
        pb_set_int(e->arena, pb, "num_devices_per_group", groups.iota.dims.at[1]);
        record_to_pb(e->arena, &iota_groups, &groups.iota, pb);
    } else {
        Pb *pb = pb_make_child(e->arena, owner, "mesh_axes_replica_group_list");
        mesh_to_pb(e, &groups.mesh, pb);
        axes_to_pb(e, groups.axes, pb, "axes");
    }
}

const Converter convert_sharding = {read_sharding, write_sharding};
const Converter convert_domain = {read_domain, write_domain};
const Converter convert_groups = {read_groups, write_groups};
