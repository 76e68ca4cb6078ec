#include "device/roles.h"

#include <ctype.h>

typedef struct {
    Arena *arena;
    const Instr *in;
    Diags *diags;
    int replicas, partitions;
    GroupMode mode;
    Role *roles;
} Grid;

int64_t module_device_count(const Module *m)
{
    int64_t replicas = module_attr(m, ATTR_REPLICA_COUNT).number;
    int64_t partitions = module_attr(m, ATTR_NUM_PARTITIONS).number, count;
    bool usable = replicas > 0 && partitions > 0 && checked_multiply(replicas, partitions, &count);
    return usable ? count : INT64_MAX;
}

bool module_speaks_of(const Module *m, GroupMode across)
{
    FOR_EACH_COMPUTATION(c, m)
        FOR_EACH_INSTR(in, c)
            if (in->op == (across == ACROSS_REPLICAS ? OP_REPLICA_ID : OP_PARTITION_ID) ||
                (op_has(in->op, TRAIT_COLLECTIVE) && !op_has(in->op, TRAIT_FINISHES) &&
                 collective_group_mode(in) == across))
                return true;
    return false;
}

static int id_limit(const Grid *g)
{
    if (g->mode == ACROSS_DEVICES)
        return g->replicas * g->partitions;
    return g->mode == ACROSS_PARTITIONS ? g->partitions : g->replicas;
}

/* How many times each group or pair stands for one of devices. */
static int copy_count(const Grid *g)
{
    return g->mode == ACROSS_REPLICAS     ? g->partitions
           : g->mode == ACROSS_PARTITIONS ? g->replicas
                                          : 1;
}

static int device_at(const Grid *g, int copy, int64_t id)
{
    if (g->mode == ACROSS_DEVICES)
        return id;
    return g->mode == ACROSS_PARTITIONS ? copy * g->partitions + id : id * g->partitions + copy;
}

static bool too_few(const Grid *g, int64_t id)
{
    static const char *const nouns[] = {"replica", "partition", "replica", "device"};
    return diag_error(g->diags, instr_place(g->in),
                      "%s names %s %lld, but the run has only %d; set --devices, or replica_count "
                      "and num_partitions in the module's header",
                      op_name(g->in->op), nouns[g->mode], (long long)id, id_limit(g));
}

/* People add and omit channel_id freely. Where there is one partition, or one replica, ids above 0
 * can only be of the other kind. */
static bool check_ids(Grid *g, IntLists lists)
{
    FOR_EACH(list, lists) {
        FOR_EACH(id, *list) {
            if (*id > 0 && id_limit(g) == 1 && copy_count(g) > 1)
                g->mode = g->mode == ACROSS_REPLICAS ? ACROSS_PARTITIONS : ACROSS_REPLICAS;
            if (*id < 0 || *id >= id_limit(g))
                return too_few(g, *id);
        }
    }
    return true;
}

static bool named_twice(const Grid *g, int device, const char *how)
{
    return diag_error(g->diags, instr_place(g->in), "%s names device %d twice %s",
                      op_name(g->in->op), device, how);
}

static bool add_group(Grid *g, int copy, Ints ids)
{
    int each = g->mode == ACROSS_BOTH ? g->partitions : 1;
    int size = (int)ids.count * each;
    int *members = NEW_ARRAY(g->arena, int, size);
    for (int i = 0; i < size; i++) {
        members[i] = device_at(g, copy, ids.at[i / each]) + i % each;
        Role *role = &g->roles[members[i]];
        if (role->group.size)
            return named_twice(g, members[i], "in its groups");
        role->group = (Group){members, size};
        role->position = i;
    }
    return true;
}

static bool assign_groups(Grid *g)
{
    const ReplicaGroups *given = attr(g->in, ATTR_REPLICA_GROUPS).groups;
    int64_t count = replica_groups_count(given), size = replica_groups_size(given);
    if (count > MAX_DEVICES || size > MAX_DEVICES)
        return too_few(g, max64(count, size) - 1);
    Ints all = ints_range(g->arena, 0, id_limit(g));
    IntLists groups = size ? replica_groups_expand(g->arena, given) : (IntLists){&all, 1};
    if (!check_ids(g, groups))
        return false;
    for (int copy = 0; copy < copy_count(g); copy++)
        FOR_EACH(ids, groups)
            if (!add_group(g, copy, *ids))
                return false;
    return true;
}

static bool assign_pairs(Grid *g, IntLists pairs)
{
    if (!check_ids(g, pairs))
        return false;
    for (int copy = 0; copy < copy_count(g); copy++) {
        FOR_EACH(pair, pairs) {
            int source = device_at(g, copy, pair->at[0]), target = device_at(g, copy, pair->at[1]);
            if (g->roles[source].target != NO_DEVICE)
                return named_twice(g, source, "as a source");
            if (g->roles[target].source != NO_DEVICE)
                return named_twice(g, target, "as a target");
            g->roles[source].target = target;
            g->roles[target].source = source;
        }
    }
    return true;
}

/* The attribute is a string to the reader: {{0,1},{1,2}}. */
static bool assign_pairs_in_text(Grid *g, Str text)
{
    VEC(Ints) pairs = {0};
    IntVec ids = {0};
    bool valid = true, in_number = false;
    FOR_EACH(c, text) {
        bool is_digit = isdigit((unsigned char)*c);
        if (is_digit && !in_number)
            VEC_PUSH(g->arena, &ids, 0);
        if (is_digit)
            VEC_LAST(&ids) = min64(VEC_LAST(&ids) * 10 + (*c - '0'), INT32_MAX);
        if (*c == '}' && ids.count) {
            valid &= ids.count == 2;
            VEC_PUSH(g->arena, &pairs, ints_of(ids));
            ids = (IntVec){0};
        }
        valid &= is_digit || (*c && strchr("{}, \t\r\n", *c));
        in_number = is_digit;
    }
    if (!valid || ids.count)
        return diag_error(g->diags, attr_place(g->in, ATTR_FRONTEND_ATTRIBUTES),
                          SEND_RECV_PAIRS " must be pairs of ids, such as {{0,1},{1,2}}");
    return assign_pairs(g, (IntLists){pairs.at, pairs.count});
}

const Role *roles_of(Arena *arena, const Instr *in, Diags *diags)
{
    const Module *m = in->parent->module;
    int64_t count = module_device_count(m);
    assert(count <= MAX_DEVICES);
    Grid g = {arena,
              in,
              diags,
              module_attr(m, ATTR_REPLICA_COUNT).number,
              module_attr(m, ATTR_NUM_PARTITIONS).number,
              collective_group_mode(in),
              NEW_ARRAY(arena, Role, count)};
    Str text = pairs_get(attr(in, ATTR_FRONTEND_ATTRIBUTES).pairs, SEND_RECV_PAIRS);
    bool to_itself = op_has(in->op, TRAIT_TRANSFER) && !text.at;
    for (int i = 0; i < count; i++)
        g.roles[i].source = g.roles[i].target = to_itself ? i : NO_DEVICE;
    bool ok = to_itself;
    if (op_attr_slot(in->op, ATTR_REPLICA_GROUPS))
        ok = assign_groups(&g);
    else if (op_attr_slot(in->op, ATTR_SOURCE_TARGET_PAIRS))
        ok = assign_pairs(&g, attr(in, ATTR_SOURCE_TARGET_PAIRS).lists);
    else if (!to_itself)
        ok = assign_pairs_in_text(&g, text);
    return ok ? g.roles : NULL;
}
