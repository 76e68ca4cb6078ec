#include "ir/devices.h"

int64_t devices_at(const Devices *devices, int64_t position)
{
    if (devices->ids.count)
        return devices->ids.at[position];
    Ints dims = devices->iota_dims;
    int64_t id = dims.count ? 0 : position;
    for (int64_t i = dims.count - 1; i >= 0; i--) {
        int64_t axis = devices->iota_order.at[i];
        int64_t stride = ints_product((Ints){dims.at + axis + 1, dims.count - axis - 1});
        id += position % dims.at[axis] * stride;
        position /= dims.at[axis];
    }
    return id;
}

static int64_t axis_size(const Mesh *mesh, const AxisRef *ref)
{
    return ref->pre_size ? ref->size : mesh->devices.dims.at[ref->axis];
}

/* The distance, in row-major positions of the mesh, between neighbours along an axis. */
static int64_t axis_stride(const Mesh *mesh, const AxisRef *ref)
{
    Ints dims = mesh->devices.dims;
    int64_t span = ints_product((Ints){dims.at + ref->axis, dims.count - ref->axis});
    return span / max64(ref->pre_size, 1) / axis_size(mesh, ref);
}

int64_t replica_groups_size(const ReplicaGroups *groups)
{
    if (!groups)
        return 0;
    if (groups->form == GROUPS_LISTED)
        return groups->listed.count ? groups->listed.at[0].count : 0;
    if (groups->form == GROUPS_IOTA)
        return groups->iota.dims.at[1];
    int64_t size = 1;
    FOR_EACH(ref, groups->axes.refs)
        size *= axis_size(&groups->mesh, ref);
    return size;
}

int64_t replica_groups_count(const ReplicaGroups *groups)
{
    if (!groups)
        return 0;
    if (groups->form == GROUPS_LISTED)
        return groups->listed.count;
    if (groups->form == GROUPS_IOTA)
        return groups->iota.dims.at[0];
    return ints_product(groups->mesh.devices.dims) / replica_groups_size(groups);
}

static bool starts_group(const ReplicaGroups *groups, int64_t position)
{
    FOR_EACH(ref, groups->axes.refs)
        if (position / axis_stride(&groups->mesh, ref) % axis_size(&groups->mesh, ref))
            return false;
    return true;
}

static int64_t member_offset(const ReplicaGroups *groups, int64_t member)
{
    int64_t offset = 0;
    for (int64_t i = groups->axes.refs.count - 1; i >= 0; i--) {
        const AxisRef *ref = &groups->axes.refs.at[i];
        offset += member % axis_size(&groups->mesh, ref) * axis_stride(&groups->mesh, ref);
        member /= axis_size(&groups->mesh, ref);
    }
    return offset;
}

IntLists replica_groups_expand(Arena *arena, const ReplicaGroups *groups)
{
    if (!groups || groups->form == GROUPS_LISTED)
        return groups ? groups->listed : (IntLists){0};
    int64_t count = replica_groups_count(groups), size = replica_groups_size(groups), start = 0;
    Ints *lists = NEW_ARRAY(arena, Ints, count);
    for (int64_t g = 0; g < count; g++, start++) {
        int64_t *ids = NEW_ARRAY(arena, int64_t, size);
        while (!starts_group(groups, start))
            start++;
        for (int64_t i = 0; i < size; i++)
            ids[i] = groups->form == GROUPS_IOTA
                         ? devices_at(&groups->iota, g * size + i)
                         : devices_at(&groups->mesh.devices, start + member_offset(groups, i));
        lists[g] = (Ints){ids, size};
    }
    return (IntLists){lists, count};
}

int64_t mesh_find_axis(const Mesh *mesh, Str name)
{
    FOR_EACH(known, mesh->names)
        if (str_equal(*known, name))
            return known - mesh->names.at;
    return -1;
}
