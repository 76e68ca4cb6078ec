/* Arrays of devices, meshes and their axes, and replica groups. */
#include "ir/tiling.h"
#include "text/syntax.h"

static bool are_sizes(Ints dims)
{
    return dims.count <= MAX_RANK && ints_product(dims) > 0;
}

/* [2,4]T(1,0), which must count `wanted` devices. */
static void read_iota(Cursor *c, Devices *devices)
{
    const char *start = cursor_mark(c);
    Ints dims = devices->iota_dims = cursor_ints(c, '[', ']');
    devices->iota_order = *c->at == 'T' && cursor_eat(c, 'T')
                              ? cursor_ints(c, '(', ')')
                              : ints_range(cursor_arena(c), 0, dims.count);
    if (!dims.count || !are_sizes(dims) || ints_product(dims) != ints_product(devices->dims))
        cursor_fail(c, start, "the devices form a grid of %s, which this iota of %s does not fill",
                    ints_text(&c->scratch, devices->dims), ints_text(&c->scratch, dims));
    else if (!ints_is_permutation(devices->iota_order, dims.count))
        cursor_fail(c, start, "T(...) must name each of the iota's %d axes once", (int)dims.count);
    else
        *devices = devices_simplify(cursor_arena(c), *devices);
}

/* Inside a sharding, a comma after the last id cannot occur, so the list needs no closing mark. */
static void read_ids(Cursor *c, Devices *devices)
{
    const char *start = cursor_mark(c);
    c->ints.count = 0;
    do
        VEC_PUSH(&c->scratch, &c->ints, cursor_int(c));
    while (cursor_eat(c, ','));
    devices->ids = ints_copy(cursor_arena(c), ints_of(c->ints));
    if (devices->ids.count != ints_product(devices->dims))
        cursor_fail(c, start, "the devices form a grid of %s, but %lld are listed",
                    ints_text(&c->scratch, devices->dims), (long long)devices->ids.count);
}

Devices devices_read(Cursor *c, Ints dims)
{
    Devices devices = {.dims = dims};
    if (!are_sizes(dims))
        cursor_fail(c, c->at - 1,
                    "a grid of devices needs at most %d sizes, positive and not too large",
                    MAX_RANK);
    else if (cursor_eat_text(c, "<="))
        read_iota(c, &devices);
    else
        read_ids(c, &devices);
    return devices;
}

static void print_bracketed(Buf *out, const char *open, Ints list, char close)
{
    buf_text(out, open);
    ints_print(out, list);
    buf_char(out, close);
}

static void print_order(Buf *out, const Devices *devices)
{
    ints_print(out, devices->ids);
    if (devices->iota_dims.count)
        print_bracketed(out, "[", devices->iota_dims, ']');
    if (!ints_are_iota(devices->iota_order))
        print_bracketed(out, "T(", devices->iota_order, ')');
}

void devices_print(Buf *out, const Devices *devices)
{
    print_bracketed(out, "[", devices->dims, ']');
    buf_text(out, devices->iota_dims.count ? "<=" : "");
    print_order(out, devices);
}

static Str read_axis_name(Cursor *c)
{
    cursor_expect(c, '\'');
    Str name = {c->at, (int64_t)strcspn(c->at, "'\r\n")};
    c->at += name.count;
    if (*c->at != '\'')
        cursor_fail(c, name.at, "this axis name is never closed");
    cursor_eat(c, '\'');
    return name;
}

static void read_device_order(Cursor *c, Devices *devices)
{
    const char *start = c->at;
    if (!cursor_eat(c, ',') || !cursor_eat_text(c, "device_ids")) {
        c->at = start;
        return;
    }
    cursor_expect(c, '=');
    cursor_expect(c, '(');
    (cursor_peek(c) == '[' ? read_iota : read_ids)(c, devices);
    cursor_expect(c, ')');
    if (devices->iota_dims.count == 1 || ints_are_iota(devices->ids.count ? devices->ids : INTS(1)))
        *devices = (Devices){.dims = devices->dims};
}

Mesh mesh_read(Cursor *c)
{
    VEC(Str) names = {0};
    IntVec sizes = {0};
    Mesh mesh = {0};
    const char *start = cursor_mark(c);
    cursor_expect_text(c, "mesh");
    FOR_EACH_ITEM(c, '[', ']') {
        Str name = read_axis_name(c);
        if (mesh_find_axis(&mesh, name) >= 0 || names.count == MAX_RANK)
            cursor_fail(c, name.at, "a mesh has at most %d axes, with distinct names", MAX_RANK);
        cursor_expect(c, '=');
        VEC_PUSH(cursor_arena(c), &names, name);
        VEC_PUSH(cursor_arena(c), &sizes, cursor_int(c));
        mesh = (Mesh){{names.at, names.count}, {.dims = ints_of(sizes)}};
    }
    if (!are_sizes(mesh.devices.dims))
        cursor_fail(c, start, "the sizes of a mesh must be positive, and not too large");
    read_device_order(c, &mesh.devices);
    return mesh;
}

static void print_axis_name(Buf *out, Str name)
{
    buf_char(out, '\'');
    buf_str(out, name);
    buf_char(out, '\'');
}

void mesh_print(Buf *out, const Mesh *mesh)
{
    buf_text(out, "mesh[");
    for (int64_t i = 0; i < mesh->names.count; i++) {
        buf_text(out, i ? "," : "");
        print_axis_name(out, mesh->names.at[i]);
        buf_char(out, '=');
        buf_int(out, mesh->devices.dims.at[i]);
    }
    buf_char(out, ']');
    if (mesh->devices.ids.count || mesh->devices.iota_dims.count) {
        buf_text(out, ", device_ids=(");
        print_order(out, &mesh->devices);
        buf_char(out, ')');
    }
}

static AxisRef read_axis_ref(Cursor *c, const Mesh *mesh, AxisNameReader *read_name)
{
    const char *start = cursor_mark(c);
    Str name = read_name(c);
    AxisRef ref = {.axis = mesh_find_axis(mesh, name)};
    if (ref.axis < 0)
        cursor_fail(c, start, "the mesh has no axis '%.*s'", STR_ARGS(name));
    if (!cursor_eat(c, ':'))
        return ref;
    cursor_expect(c, '(');
    ref.pre_size = cursor_int(c);
    cursor_expect(c, ')');
    ref.size = cursor_int(c);
    int64_t end = ints_product(INTS(ref.pre_size, ref.size));
    if (end <= 0 || mesh->devices.dims.at[ref.axis] % end)
        cursor_fail(c, start, "this part does not divide the axis '%.*s'", STR_ARGS(name));
    return ref;
}

AxisList axes_read_named(Cursor *c, const Mesh *mesh, AxisNameReader *read_name)
{
    VEC(AxisRef) refs = {0};
    bool open = false;
    FOR_EACH_ITEM(c, '{', '}') {
        if (cursor_eat(c, '?')) {
            open = true;
            continue;
        }
        const char *start = c->at;
        AxisRef ref = read_axis_ref(c, mesh, read_name);
        FOR_EACH(earlier, refs)
            if (!c->failed && axis_refs_overlap(*earlier, ref))
                cursor_fail(c, start, "this overlaps an axis that the list already has");
        VEC_PUSH(cursor_arena(c), &refs, ref);
    }
    return (AxisList){{refs.at, refs.count}, open};
}

AxisList axes_read(Cursor *c, const Mesh *mesh)
{
    return axes_read_named(c, mesh, read_axis_name);
}

static void print_axes(Buf *out, const Mesh *mesh, const AxisList *axes, const char *separator)
{
    buf_char(out, '{');
    FOR_EACH(ref, axes->refs) {
        buf_text(out, ref == axes->refs.at ? "" : separator);
        print_axis_name(out, mesh->names.at[ref->axis]);
        if (ref->pre_size)
            buf_printf(out, ":(%lld)%lld", (long long)ref->pre_size, (long long)ref->size);
    }
    buf_text(out, !axes->open ? "}" : axes->refs.count ? ", ?}" : "?}");
}

void axes_print(Buf *out, const Mesh *mesh, const AxisList *axes)
{
    print_axes(out, mesh, axes, ", ");
}

static AttrValue read_groups(Cursor *c, UNUSED const AttrInfo *info)
{
    ReplicaGroups groups = {0};
    const char *start = cursor_mark(c);
    if (*start == '[') {
        groups.form = GROUPS_IOTA;
        groups.iota = devices_read(c, cursor_ints(c, '[', ']'));
        if (groups.iota.dims.count != 2 || groups.iota.ids.count)
            cursor_fail(c, start, "replica_groups in this form are [groups,size]<=[...]");
    } else if (*start == 'm') {
        groups.form = GROUPS_MESH;
        groups.mesh = mesh_read(c);
        groups.axes = axes_read(c, &groups.mesh);
    } else if (!(groups.listed = int_lists_read(c)).count) {
        return (AttrValue){0};
    }
    return (AttrValue){.groups = COPY_ARRAY(cursor_arena(c), &groups, 1)};
}

static void print_groups(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    if (!v.groups || v.groups->form == GROUPS_LISTED) {
        int_lists_print(out, v.groups ? v.groups->listed : (IntLists){0});
    } else if (v.groups->form == GROUPS_IOTA) {
        devices_print(out, &v.groups->iota);
    } else {
        mesh_print(out, &v.groups->mesh);
        buf_char(out, ' ');
        print_axes(out, &v.groups->mesh, &v.groups->axes, ",");
    }
}

const Syntax syntax_replica_groups = {read_groups, print_groups};
