/* Rules about devices: replica groups, source-target pairs and shardings. The compact forms stand
 * for billions of ids and are sound by construction, so only listed ids are looked at. */
#include "verify/verifier.h"

/* An id that occurs more than `allowed` times, or -1. No id is negative. */
static int64_t find_repeated(Ints ids, int64_t allowed)
{
    Arena scratch = {0};
    Ints sorted = ints_sorted(&scratch, ids);
    int64_t found = -1;
    for (int64_t i = allowed; i < sorted.count && found < 0; i++)
        if (sorted.at[i] == sorted.at[i - allowed])
            found = sorted.at[i];
    arena_free(&scratch);
    return found;
}

/* Ids are from 0 to below `limit`, and none occurs more than `allowed` times. */
static bool check_ids(Verifier *v, const Instr *in, AttrId id, const char *noun, Ints ids,
                      int64_t limit, int64_t allowed)
{
    FOR_EACH(device, ids) {
        if (*device < 0)
            return instr_error(v->diags, in, attr_place(in, id), "%s %" PRId64 " is negative", noun,
                               *device);
        if (*device >= limit)
            return instr_error(v->diags, in, attr_place(in, id),
                               "%s %" PRId64 " is out of range: it must be below %" PRId64, noun,
                               *device, limit);
    }
    int64_t repeated = find_repeated(ids, allowed);
    return repeated < 0 ||
           instr_error(v->diags, in, attr_place(in, id), "%s %" PRId64 " is named too often in %s",
                       noun, repeated, attr_table[id].name.at);
}

/* How many things the ids of a collective count; 1 if the module does not say. */
static int64_t id_count(const Verifier *v, GroupMode mode)
{
    int64_t replicas = module_attr(v->module, ATTR_REPLICA_COUNT).number;
    int64_t partitions = module_attr(v->module, ATTR_NUM_PARTITIONS).number;
    return mode == ACROSS_DEVICES      ? replicas * partitions
           : mode == ACROSS_PARTITIONS ? partitions
                                       : replicas;
}

static const char *id_noun(GroupMode mode)
{
    return mode == ACROSS_DEVICES ? "device" : mode == ACROSS_PARTITIONS ? "partition" : "replica";
}

static bool is_all_reduce(const Instr *in)
{
    return in->op == OP_ALL_REDUCE || in->op == OP_ALL_REDUCE_START;
}

/* Only an all-reduce may have groups of several sizes. */
static bool list_members(Verifier *v, const Instr *in, IntLists groups, IntVec *members)
{
    Place place = attr_place(in, ATTR_REPLICA_GROUPS);
    FOR_EACH(group, groups) {
        if (group->count == 0)
            return instr_error(v->diags, in, place, "a group must not be empty");
        if (group->count != groups.at[0].count && !is_all_reduce(in))
            return instr_error(v->diags, in, place,
                               "the groups must have one size, but have %" PRId64 " and %" PRId64,
                               groups.at[0].count, group->count);
        FOR_EACH(id, *group)
            VEC_PUSH(&v->arena, members, *id);
    }
    return true;
}

static bool check_replica_groups(Verifier *v, const Instr *in)
{
    const ReplicaGroups *groups = attr(in, ATTR_REPLICA_GROUPS).groups;
    GroupMode mode = collective_group_mode(in);
    Place place = attr_place(in, ATTR_REPLICA_GROUPS);
    if (attr_int(in, ATTR_USE_GLOBAL_DEVICE_IDS) && !attr_present(in, ATTR_CHANNEL_ID))
        return instr_error(v->diags, in, attr_place(in, ATTR_USE_GLOBAL_DEVICE_IDS),
                           "use_global_device_ids needs a channel_id");
    if (replica_groups_count(groups) == 0)
        return mode != ACROSS_DEVICES ||
               instr_error(v->diags, in, place, "use_global_device_ids needs replica_groups");
    IntVec members = {0};
    if (groups->form == GROUPS_LISTED &&
        (!list_members(v, in, groups->listed, &members) ||
         !check_ids(v, in, ATTR_REPLICA_GROUPS, id_noun(mode), ints_of(members), members.count, 1)))
        return false;
    int64_t named =
        members.count ? members.count : replica_groups_count(groups) * replica_groups_size(groups);
    int64_t wanted = id_count(v, mode);
    return wanted == 1 || named == wanted ||
           instr_error(v->diags, in, place,
                       "the groups name %" PRId64 " %ss, but the module has %" PRId64, named,
                       id_noun(mode), wanted);
}

/* In place, a device may take part once for each offset that it is given. */
static int64_t pairs_per_device(const Instr *in)
{
    if (!attr_present(in, ATTR_PERMUTE_SLICE_SIZES) || in->operand_count != 4)
        return 1;
    const Shape *offsets = in->operands[2]->shape;
    if (shape_is_tuple(in->operands[0]->shape) && offsets->elements.count)
        offsets = offsets->elements.at[0];
    return max64(offsets->elements.count, 1);
}

static bool check_pairs(Verifier *v, const Instr *in)
{
    IntLists pairs = attr(in, ATTR_SOURCE_TARGET_PAIRS).lists;
    int64_t limit = id_count(v, collective_group_mode(in));
    for (int end = 0; end < 2; end++) {
        IntVec ids = {0};
        FOR_EACH(pair, pairs) {
            if (pair->count != 2)
                return instr_error(v->diags, in, attr_place(in, ATTR_SOURCE_TARGET_PAIRS),
                                   "%s is not a source and a target", ints_text(&v->arena, *pair));
            VEC_PUSH(&v->arena, &ids, pair->at[end]);
        }
        if (!check_ids(v, in, ATTR_SOURCE_TARGET_PAIRS, end ? "target" : "source", ints_of(ids),
                       limit == 1 ? INT32_MAX : limit, pairs_per_device(in)))
            return false;
    }
    return true;
}

static bool check_all_reduce(Verifier *v, const Instr *in)
{
    if (in->op == OP_ALL_REDUCE && attr_present(in, ATTR_CHANNEL_ID) &&
        attr_int(in, ATTR_CHANNEL_ID) < 1)
        return instr_error(v->diags, in, attr_place(in, ATTR_CHANNEL_ID),
                           "channel_id must be positive");
    if (!v->all_reduce)
        v->all_reduce = in;
    return attr_int(in, ATTR_CONSTRAIN_LAYOUT) == attr_int(v->all_reduce, ATTR_CONSTRAIN_LAYOUT) ||
           instr_error(v->diags, in, attr_place(in, ATTR_CONSTRAIN_LAYOUT),
                       "it differs from '%.200s' in constrain_layout, which all of a module's "
                       "all-reduces must share",
                       v->all_reduce->name);
}

bool verify_groups(Verifier *v, const Instr *in)
{
    if (!op_has(in->op, TRAIT_COLLECTIVE) || op_has(in->op, TRAIT_FINISHES))
        return true;
    if (attr_present(in, ATTR_SOURCE_TARGET_PAIRS))
        return check_pairs(v, in);
    return check_replica_groups(v, in) && (!is_all_reduce(in) || check_all_reduce(v, in));
}

static bool check_tiles(Verifier *v, const Instr *in, const Sharding *sharding, const Shape *s)
{
    Place place = attr_place(in, ATTR_SHARDING);
    int64_t partitions = module_attr(v->module, ATTR_NUM_PARTITIONS).number;
    const Devices *devices = sharding->named ? &sharding->named->mesh.devices : &sharding->tiles;
    int64_t count = ints_product(devices->dims);
    int64_t rank = sharding->named ? sharding->named->dims.count
                                   : devices->dims.count - sharding->subgroups.count -
                                         sharding->last_tile_replicated;
    if (sharding->named && rank == 0)
        return true;
    if (shape_is_array(s) && rank != s->rank)
        return instr_error(v->diags, in, place,
                           "the sharding is for rank %" PRId64 ", but %s has rank %d", rank,
                           verifier_show(v, s), s->rank);
    if (count == 1 && !sharding->named)
        return instr_error(v->diags, in, place,
                           "the sharding has one tile: write {replicated} or {maximal device=N}");
    if (partitions > 1 && count != partitions)
        return instr_error(v->diags, in, place,
                           "the sharding names %" PRId64 " devices, but num_partitions is %" PRId64,
                           count, partitions);
    return check_ids(v, in, ATTR_SHARDING, "device", devices->ids,
                     partitions > 1 ? partitions : INT64_MAX, 1);
}

/* Device -1 is the host, which has a part only in a module with transfers. */
static bool has_transfers(Verifier *v)
{
    if (!v->looked_for_transfers)
        FOR_EACH_COMPUTATION(c, v->module)
            FOR_EACH_INSTR(in, c)
                v->found_transfer |= op_has(in->op, TRAIT_TRANSFER);
    v->looked_for_transfers = true;
    return v->found_transfer;
}

static bool check_leaf_sharding(Verifier *v, const Instr *in, const Sharding *sharding,
                                const Shape *s)
{
    int64_t partitions = module_attr(v->module, ATTR_NUM_PARTITIONS).number;
    if (shape_is_token(s))
        return true;
    if (sharding->kind == SHARDING_TILED)
        return check_tiles(v, in, sharding, s);
    if (sharding->kind != SHARDING_MAXIMAL || (sharding->device == -1 && has_transfers(v)))
        return true;
    return check_ids(v, in, ATTR_SHARDING, "device", INTS(sharding->device),
                     partitions > 1 ? partitions : INT64_MAX, 1);
}

/* A tuple sharding has an entry for each leaf, and for each empty tuple within. */
static int64_t sharded_part_count(const Shape *s)
{
    int64_t count = !shape_is_tuple(s) || s->elements.count == 0;
    for (int64_t i = 0; shape_is_tuple(s) && i < s->elements.count; i++)
        count += sharded_part_count(s->elements.at[i]);
    return count;
}

static bool check_parts(Verifier *v, const Instr *in, const Sharding *const **next, const Shape *s)
{
    if (!shape_is_tuple(s) || s->elements.count == 0)
        return check_leaf_sharding(v, in, *(*next)++, s);
    FOR_EACH(element, s->elements)
        if (!check_parts(v, in, next, *element))
            return false;
    return true;
}

bool verify_sharding(Verifier *v, const Instr *in)
{
    const Sharding *sharding = attr(in, ATTR_SHARDING).sharding;
    if (!sharding || shape_is_token(in->shape))
        return true;
    if (sharding->kind != SHARDING_TUPLE)
        return check_leaf_sharding(v, in, sharding, in->shape);
    Place place = attr_place(in, ATTR_SHARDING);
    if (!shape_is_tuple(in->shape))
        return instr_error(v->diags, in, place, "the sharding is a tuple, but %s is not",
                           verifier_show(v, in->shape));
    int64_t count = sharding->elements.count, wanted = sharded_part_count(in->shape);
    if (count == 0 && in->shape->leaf_count == 0)
        return true;
    if (count != wanted)
        return instr_error(v->diags, in, place,
                           "the sharding must have an entry for each array of %s: %" PRId64
                           ", not %" PRId64,
                           verifier_show(v, in->shape), wanted, count);
    const Sharding *const *next = sharding->elements.at;
    return check_parts(v, in, &next, in->shape);
}
