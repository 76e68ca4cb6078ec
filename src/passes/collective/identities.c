/* Identities of collectives, each a pass of its own. */
#include "infer/infer.h"
#include "passes/collective/collective.h"

/* A gather or a scatter that keeps the shape is among groups of one. */
static bool moves_nothing(const Instr *in)
{
    return (in->op == OP_ALL_GATHER || in->op == OP_REDUCE_SCATTER) && in->operand_count == 1 &&
           !instr_is_dynamic(in) && shape_same(in->shape, in->operands[0]->shape);
}

/* What the pair that `done` ends is given, if it yields just that. */
static Instr *passed_through(const Instr *done)
{
    const Instr *start = done->operands[0];
    if (start->op != OP_ASYNC_START || start->use_count > 1 || instr_has_control_edges(start))
        return NULL;
    const Computation *wrapped = attr_computation(start, ATTR_CALLS);
    bool is_bare = start->operand_count == 1 && wrapped->instr_count == 2;
    return is_bare && moves_nothing(wrapped->root) ? start->operands[0] : NULL;
}

/* Among n devices that all hold x, the maximum is x and the sum is n x. */
static Instr *simplify_all_reduce(UNUSED PassContext *cx, Builder *b, Instr *in)
{
    if (in->op == OP_ASYNC_DONE)
        return passed_through(in);
    if (moves_nothing(in))
        return in->operands[0];
    if (!collective_is_free(in, OP_ALL_REDUCE))
        return NULL;
    Instr *x = in->operands[0];
    int64_t size = collective_group_size(in);
    Opcode op = collective_operation(in);
    Type type = in->shape->type;
    if (size == 1 || (op_is_idempotent(op) && value_is_uniform(x, in)))
        return x;
    if (!size || op != OP_ADD || type_is(type, CLASS_COMPLEX) || !value_is_uniform(x, in))
        return NULL;
    x = build_with_int(b, OP_MULTIPLY, build_as(b, x, working_type(type)), size);
    return build_as(b, x, type);
}

/* For each id, the number of its group. Verified groups name each id below their total once. */
static Ints group_numbers(Arena *arena, IntLists groups)
{
    int64_t total = 0;
    FOR_EACH(group, groups)
        total += group->count;
    int64_t *numbers = NEW_ARRAY(arena, int64_t, total);
    for (int64_t i = 0; i < groups.count; i++)
        FOR_EACH(id, groups.at[i])
            numbers[*id] = i;
    return (Ints){numbers, total};
}

/* Each outer group joins the inner groups of its members. That is one reduction if it takes each
 * once, and if any two outer groups join either the same inner ones or none in common. Fills
 * `joined_into`, which counts from 1, and returns how many groups result, or 0. */
static int64_t join_groups(Arena *arena, Ints inner, IntLists outer, int64_t *joined_into)
{
    int64_t *last_taken_by = NEW_ARRAY(arena, int64_t, inner.count);
    IntVec sizes = {0};
    for (int64_t i = 0; i < outer.count; i++) {
        int64_t known = joined_into[inner.at[outer.at[i].at[0]]];
        if (!known)
            VEC_PUSH(arena, &sizes, outer.at[i].count);
        else if (sizes.at[known - 1] != outer.at[i].count)
            return 0;
        FOR_EACH(id, outer.at[i]) {
            int64_t group = inner.at[*id];
            if (joined_into[group] != known || last_taken_by[group] == i + 1)
                return 0;
            joined_into[group] = known ? known : sizes.count;
            last_taken_by[group] = i + 1;
        }
    }
    return sizes.count;
}

/* NULL if there are none. */
static const ReplicaGroups *folded_groups(Arena *arena, const Instr *first, const Instr *second)
{
    IntLists outer = collective_groups(arena, second);
    Ints inner = group_numbers(arena, collective_groups(arena, first));
    int64_t *joined_into = NEW_ARRAY(arena, int64_t, inner.count);
    bool is_one_grid = inner.count == group_numbers(arena, outer).count;
    int64_t count = is_one_grid ? join_groups(arena, inner, outer, joined_into) : 0;
    if (!count)
        return NULL;
    Arena *lasting = &first->parent->module->arena;
    IntVec *members = NEW_ARRAY(arena, IntVec, count);
    for (int64_t id = 0; id < inner.count; id++)
        VEC_PUSH(arena, &members[joined_into[inner.at[id]] - 1], id);
    Ints *lists = NEW_ARRAY(lasting, Ints, count);
    for (int64_t i = 0; i < count; i++)
        lists[i] = ints_copy(lasting, ints_of(members[i]));
    ReplicaGroups *groups = NEW(lasting, ReplicaGroups);
    *groups = (ReplicaGroups){GROUPS_LISTED, .listed = {lists, count}};
    return groups;
}

/* all-reduce(all-reduce(x)) along two axes of a grid of devices is one over both. Groups of
 * replicas with all their partitions would count each partition twice. */
static Instr *fold_all_reduces(UNUSED PassContext *cx, Builder *b, Instr *in)
{
    Instr *inner = collective_is_free(in, OP_ALL_REDUCE) ? in->operands[0] : NULL;
    if (!inner || !collective_is_free(inner, OP_ALL_REDUCE) || !collective_only_serves(inner, in) ||
        !collectives_alike_but_for_groups(inner, in) || collective_operation(in) == OP_COUNT ||
        collective_group_mode(in) == ACROSS_BOTH)
        return NULL;
    const ReplicaGroups *groups = folded_groups(b->arena, inner, in);
    return groups ? build_with(b, in, in->shape, instr_operands(inner),
                               ATTRS(WITH(REPLICA_GROUPS, .groups = groups)))
                  : NULL;
}

/* reduce-scatter(x) + reduce-scatter(y) = reduce-scatter(x + y), and so for any plain reducer. */
static Instr *reassociate(UNUSED PassContext *cx, Builder *b, Instr *in)
{
    if (!op_has(in->op, TRAIT_COMMUTES) || !instr_is_plain(in, in->op))
        return NULL;
    for (int i = 0; i < 2; i++)
        if (!collective_is_free(in->operands[i], OP_REDUCE_SCATTER) ||
            !collective_only_serves(in->operands[i], in))
            return NULL;
    const Instr *x = in->operands[0], *y = in->operands[1];
    if (!collectives_alike(x, y) || collective_operation(x) != in->op ||
        !shape_same(x->operands[0]->shape, y->operands[0]->shape))
        return NULL;
    Instr *local = build_binary(b, in->op, x->operands[0], y->operands[0]);
    return build_like(b, x, in->shape, INSTRS(local));
}

static Ints with_size(Arena *arena, Ints dims, int64_t axis, Ints sizes)
{
    Ints after = {dims.at + axis + 1, dims.count - axis - 1};
    return ints_concat(arena, ints_concat(arena, (Ints){dims.at, axis}, sizes), after);
}

static Instr *build_gathered(Builder *b, const Instr *in, Instr *x, int64_t axis, int64_t devices)
{
    if (!x)
        return NULL;
    Ints dims = with_size(b->arena, x->shape->dims, axis, INTS(x->shape->dims.at[axis] * devices));
    return build_with(b, in, shape_with_dims(x->shape, dims), INSTRS(x),
                      ATTRS(WITH(DIMENSIONS, .ints = INTS(axis))));
}

/* all-gather(broadcast(x)) = broadcast(all-gather(x)), which sends less. If x lacks the gathered
 * axis, it gets one that counts the devices. */
static Instr *gather_before_broadcast(UNUSED PassContext *cx, Builder *b, Instr *in)
{
    const Instr *wide = collective_is_free(in, OP_ALL_GATHER) ? in->operands[0] : NULL;
    if (!wide || !instr_is_plain(wide, OP_BROADCAST) || instr_has_control_edges(wide))
        return NULL;
    Instr *x = wide->operands[0];
    Ints axes = attr_ints(wide, ATTR_DIMENSIONS), dims = wide->shape->dims;
    if (x->shape->element_count >= wide->shape->element_count || x->shape->rank == MAX_RANK ||
        !ints_equal(ints_select(b->arena, dims, axes), x->shape->dims))
        return NULL;
    int64_t axis = attr_ints(in, ATTR_DIMENSIONS).at[0];
    int64_t devices = in->shape->dims.at[axis] / dims.at[axis];
    if (ints_contain(axes, axis))
        return build_broadcast(b, build_gathered(b, in, x, ints_find(axes, axis), devices),
                               in->shape->dims, axes);
    IntVec places = {0};
    VEC_PUSH(b->arena, &places, axis);
    FOR_EACH(place, axes)
        VEC_PUSH(b->arena, &places, *place + (*place > axis));
    x = build_reshape(b, x, ints_concat(b->arena, INTS(1), x->shape->dims));
    x = build_broadcast(b, build_gathered(b, in, x, 0, devices),
                        with_size(b->arena, dims, axis, INTS(devices, dims.at[axis])),
                        ints_of(places));
    return build_reshape(b, x, in->shape->dims);
}

/* An all-to-all that splits an array is one on a tuple of its slices. */
static Instr *decompose_all_to_all(UNUSED PassContext *cx, Builder *b, Instr *in)
{
    int64_t devices = collective_is_free(in, OP_ALL_TO_ALL) ? collective_group_size(in) : 0;
    if (!devices || devices > MOST_LISTED_DEVICES)
        return NULL;
    int64_t axis = attr_ints(in, ATTR_DIMENSIONS).at[0], size = in->shape->dims.at[axis] / devices;
    Instr **parts = NEW_ARRAY(b->arena, Instr *, devices);
    for (int64_t i = 0; i < devices; i++)
        parts[i] = build_slice_axis(b, in->operands[0], axis, i * size, (i + 1) * size);
    Instr *exchanged =
        build_with(b, in, NULL, (Instrs){parts, devices}, ATTRS(WITH(DIMENSIONS, .ints = NO_INTS)));
    for (int64_t i = 0; i < devices; i++)
        parts[i] = build_get_tuple_element(b, exchanged, i);
    return build_concatenate(b, (Instrs){parts, devices}, axis);
}

COLLECTIVE_PASS(all_reduce_simplifier, simplify_all_reduce)
COLLECTIVE_PASS(all_reduce_folder, fold_all_reduces)
COLLECTIVE_PASS(reduce_scatter_reassociate, reassociate)
COLLECTIVE_PASS(all_gather_broadcast_reorder, gather_before_broadcast)
COLLECTIVE_PASS(all_to_all_decomposer, decompose_all_to_all)
