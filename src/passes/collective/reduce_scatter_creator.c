/* An all-reduce of which each device keeps only its own share is a reduce-scatter.
 *
 * Partitioners spell a share's offset in many ways: tables, products, clamps. None is matched here.
 * The offset is computed for every device instead, and compared with its place in its group. */
#include "device/roles.h"
#include "infer/infer.h"
#include "interp/interp.h"
#include "ir/constant.h"
#include "passes/collective/collective.h"

typedef struct {
    GroupMode mode;
    int64_t replicas, partitions;
} Grid;

typedef struct {
    Arena *arena;
    int64_t replica, partition;
    int steps;      /* That are left for this device. */
    int64_t budget; /* Likewise for all, as in interp_fold. */
} Evaluation;

enum { MOST_STEPS = 64, MOST_WORK = 1 << 20 };

/* NULL if it depends on more than constants and the device. */
static const Literal *evaluate(Evaluation *e, const Instr *in)
{
    if (in->op == OP_CONSTANT)
        return constant_literal(in);
    if (in->op == OP_REPLICA_ID || in->op == OP_PARTITION_ID) {
        Literal *id = literal_new(e->arena, in->shape);
        element_set_int(in->shape->type, id->data, 0,
                        in->op == OP_REPLICA_ID ? e->replica : e->partition);
        return id;
    }
    if (in->op == OP_PARAMETER || instr_callee_count(in) || --e->steps < 0)
        return NULL;
    const Literal **operands = NEW_ARRAY(e->arena, const Literal *, in->operand_count);
    for (int i = 0; i < in->operand_count; i++)
        if (!(operands[i] = evaluate(e, in->operands[i])))
            return NULL;
    return interp_fold(in, operands, &e->budget);
}

/* Where a device's slice starts along an axis, once it is clamped; or -1. */
static int64_t start_on(Evaluation *e, const Instr *slice, int axis)
{
    e->steps = MOST_STEPS;
    const Literal *start = evaluate(e, slice->operands[axis + 1]);
    if (!start)
        return -1;
    int64_t last = slice->operands[0]->shape->dims.at[axis] - slice->shape->dims.at[axis];
    int64_t value = element_int(start->shape->type, start->data, 0);
    return value >= 0 ? min64(value, last) : start->shape->type == TYPE_U64 ? last : 0;
}

/* The size of a group, if every member's slice is the share that belongs to its place; else 0. */
static int64_t check_group(Evaluation *e, Grid grid, Ints ids, const Instr *slice, int axis)
{
    GroupMode mode = grid.mode;
    int64_t copies = mode == ACROSS_DEVICES ? 1 : grid.partitions;
    for (int64_t i = 0; i < ids.count * copies; i++) {
        int64_t id = ids.at[i / copies], place = mode == ACROSS_BOTH ? i : i / copies;
        e->replica = mode == ACROSS_DEVICES ? id / grid.partitions : id;
        e->partition = mode == ACROSS_DEVICES ? id % grid.partitions : i % copies;
        if (e->replica >= grid.replicas ||
            start_on(e, slice, axis) != place * slice->shape->dims.at[axis])
            return 0;
    }
    return mode == ACROSS_BOTH ? ids.count * copies : ids.count;
}

/* Where the header is silent, the groups tell how many devices there are, and a run takes them for
 * what the module speaks of. If the groups do not tell either, --fast-math assumes that the shares
 * cover the array. */
static Grid grid_of(PassContext *cx, const Instr *sum, IntLists groups, int64_t shares)
{
    const Module *m = cx->module;
    GroupMode mode = collective_group_mode(sum);
    if (module_device_count(m) > 1)
        return (Grid){mode, module_attr(m, ATTR_REPLICA_COUNT).number,
                      module_attr(m, ATTR_NUM_PARTITIONS).number};
    if (!cx->state) {
        bool *are_partitions = cx->state = NEW(cx->lasting, bool);
        *are_partitions =
            module_speaks_of(m, ACROSS_PARTITIONS) && !module_speaks_of(m, ACROSS_REPLICAS);
    }
    int64_t size = groups.count ? groups.at[0].count : 0, named = groups.count * size;
    if (mode == ACROSS_BOTH && size)
        return (Grid){mode, named, cx->fast_math ? shares / size : 0};
    int64_t devices = named ? named : cx->fast_math ? shares : 0;
    return *(bool *)cx->state ? (Grid){mode, 1, devices} : (Grid){mode, devices, 1};
}

/* Into how many shares the slice cuts the axis, or 0. */
static int64_t count_shares(PassContext *cx, const Instr *sum, const Instr *slice, int axis)
{
    IntLists groups = collective_groups(cx->scratch, sum);
    if (groups.count != replica_groups_count(attr(sum, ATTR_REPLICA_GROUPS).groups))
        return 0;
    int64_t whole = slice->operands[0]->shape->dims.at[axis];
    Grid grid = grid_of(cx, sum, groups, whole / slice->shape->dims.at[axis]);
    if (grid.replicas < 1 || grid.partitions < 1 ||
        grid.replicas > MOST_LISTED_DEVICES / grid.partitions)
        return 0;
    Ints all = ints_range(cx->scratch, 0, grid.replicas);
    groups = groups.count ? groups : (IntLists){&all, 1};
    Evaluation e = {cx->scratch, .budget = MOST_WORK};
    int64_t size = 0;
    FOR_EACH(ids, groups)
        if (ids->count != groups.at[0].count || !(size = check_group(&e, grid, *ids, slice, axis)))
            return 0;
    return size;
}

/* The one axis along which it takes a part, or -1. Any other start is clamped to 0. */
static int sliced_axis(const Instr *slice)
{
    int found = -1;
    for (int axis = 0; axis < slice->shape->rank; axis++) {
        if (slice->shape->dims.at[axis] == slice->operands[0]->shape->dims.at[axis])
            continue;
        if (found >= 0)
            return -1;
        found = axis;
    }
    return found;
}

/* The all-reduce whose result only the slice needs, as it is or reshaped; or NULL. */
static const Instr *sum_for(const Instr *slice)
{
    const Instr *user = slice, *x = slice->operands[0];
    if (instr_is_plain(x, OP_RESHAPE) && !instr_has_control_edges(x) &&
        collective_only_serves(x, slice))
        x = (user = x)->operands[0];
    return collective_is_free(x, OP_ALL_REDUCE) && collective_only_serves(x, user) ? x : NULL;
}

static Instr *create_reduce_scatter(PassContext *cx, Builder *b, Instr *in)
{
    const Instr *sum = instr_is_plain(in, OP_DYNAMIC_SLICE) ? sum_for(in) : NULL;
    if (!sum || in->operand_count != in->shape->rank + 1 || in->shape->element_count == 0)
        return NULL;
    int axis = sliced_axis(in);
    int64_t shares = axis < 0 ? 0 : count_shares(cx, sum, in, axis);
    if (shares < 2)
        return NULL;
    Instr *x = build_with_dims(b, sum->operands[0], in->operands[0]->shape->dims);
    int64_t kept = shares * in->shape->dims.at[axis];
    if (kept < in->operands[0]->shape->dims.at[axis])
        x = build_slice_axis(b, x, axis, 0, kept);
    Instr like = *sum;
    like.op = OP_REDUCE_SCATTER;
    return build_with(b, &like, in->shape, INSTRS(x), ATTRS(WITH(DIMENSIONS, .ints = INTS(axis))));
}

COLLECTIVE_PASS(reduce_scatter_creator, create_reduce_scatter)
