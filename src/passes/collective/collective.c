#include "passes/collective/collective.h"

#include "device/roles.h"
#include "infer/infer.h"
#include "passes/batches.h"

/* Removes a collective that has lost its last user, who may have been a reshape away. */
static void remove_if_spent(PassContext *cx, Instr *in)
{
    if (in->removed && in->op == OP_RESHAPE)
        in = in->operands[0];
    bool is_collective = op_has(in->op, TRAIT_COLLECTIVE) || in->op == OP_ASYNC_START;
    if (!is_collective || in->removed || in->use_count || instr_is_root(in))
        return;
    instr_remove(in);
    for (int i = 0; i < in->operand_count; i++)
        pass_remove_if_dead(cx, in->operands[i]);
}

bool collectives_rewrite(PassContext *cx, Computation *c, ContextExpander *expander)
{
    bool changed = false;
    for (Instr *in = cx->has_peers ? NULL : c->first; in; in = instr_next(in)) {
        Builder b = builder_before(in, cx->scratch);
        Instr *result = expander(cx, &b, in);
        if (!expand_replace(cx, &b, in, result))
            continue;
        for (int i = 0; i < in->operand_count; i++)
            if (in->operands[i] != result)
                remove_if_spent(cx, in->operands[i]);
        changed = true;
    }
    return changed;
}

static Str mark(const Instr *in, const char *key)
{
    return pairs_get(attr(in, ATTR_FRONTEND_ATTRIBUTES).pairs, key);
}

bool collective_is_free(const Instr *in, Opcode op)
{
    return instr_is_plain(in, op) && in->operand_count == 1 && shape_is_array(in->shape) &&
           !attr_present(in, ATTR_CONSTRAIN_LAYOUT) && !instr_has_control_edges(in) &&
           !mark(in, "_scheduling_group_id").at;
}

bool collective_only_serves(const Instr *in, const Instr *user)
{
    return instr_only_user(in) == user && !instr_is_root(in);
}

Opcode collective_operation(const Instr *in)
{
    return reducer_op(attr_computation(in, ATTR_TO_APPLY));
}

static bool reduce_alike(const Instr *a, const Instr *b)
{
    const Computation *x = attr_computation(a, ATTR_TO_APPLY);
    const Computation *y = attr_computation(b, ATTR_TO_APPLY);
    return !x || (a->shape->type == b->shape->type &&
                  (x == y || (reducer_op(x) != OP_COUNT && reducer_op(x) == reducer_op(y) &&
                              x->root->shape == y->root->shape)));
}

static bool have_same_groups(const Instr *a, const Instr *b)
{
    return collective_group_mode(a) == collective_group_mode(b) &&
           attr_present(a, ATTR_REPLICA_GROUPS) == attr_present(b, ATTR_REPLICA_GROUPS) &&
           (!attr_present(a, ATTR_REPLICA_GROUPS) ||
            attr_equal(ATTR_REPLICA_GROUPS, attr(a, ATTR_REPLICA_GROUPS),
                       attr(b, ATTR_REPLICA_GROUPS)));
}

bool collectives_alike_but_for_groups(const Instr *a, const Instr *b)
{
    static const char key[] = "collective_group_key";
    return a->op == b->op && collective_group_mode(a) == collective_group_mode(b) &&
           reduce_alike(a, b) && str_equal(mark(a, key), mark(b, key)) &&
           attrs_agree(
               a, b,
               INTS(ATTR_CHANNEL_ID, ATTR_REPLICA_GROUPS, ATTR_TO_APPLY, ATTR_FRONTEND_ATTRIBUTES));
}

bool collectives_alike(const Instr *a, const Instr *b)
{
    return collectives_alike_but_for_groups(a, b) && have_same_groups(a, b);
}

int64_t collective_group_size(const Instr *in)
{
    const Module *m = in->parent->module;
    const ReplicaGroups *groups = attr(in, ATTR_REPLICA_GROUPS).groups;
    GroupMode mode = collective_group_mode(in);
    int64_t size = replica_groups_size(groups);
    int64_t partitions = module_attr(m, ATTR_NUM_PARTITIONS).number;
    if (size && groups->form == GROUPS_LISTED)
        FOR_EACH(group, groups->listed)
            if (group->count != size)
                return 0;
    if (size && mode != ACROSS_BOTH)
        return size;
    if (module_device_count(m) == 1)
        return 0;
    if (!size)
        size = mode == ACROSS_PARTITIONS ? partitions : module_attr(m, ATTR_REPLICA_COUNT).number;
    return mode != ACROSS_BOTH || checked_multiply(size, partitions, &size) ? size : 0;
}

static bool is_replicated_input(const Instr *parameter, const Instr *among)
{
    Ints flags = attr_ints(parameter, ATTR_PARAMETER_REPLICATION);
    return parameter->parent == parameter->parent->module->entry && flags.count &&
           !ints_contain(flags, false) && collective_group_mode(among) == ACROSS_REPLICAS;
}

static bool is_uniform(const Instr *x, const Instr *among, int *steps)
{
    if (--*steps < 0)
        return false;
    if (x->op == OP_PARAMETER)
        return is_replicated_input(x, among);
    if (x->op == OP_ALL_REDUCE || x->op == OP_ALL_GATHER)
        return have_same_groups(x, among);
    bool is_local = x->op != OP_REPLICA_ID && x->op != OP_PARTITION_ID && x->op != OP_CUSTOM_CALL &&
                    !op_has(x->op, TRAIT_COLLECTIVE | TRAIT_TRANSFER | TRAIT_EFFECT);
    for (int i = 0; is_local && i < instr_callee_count(x); i++)
        is_local = x->op != OP_WHILE && reducer_is_plain(instr_callee(x, i));
    for (int i = 0; is_local && i < x->operand_count; i++)
        is_local = is_uniform(x->operands[i], among, steps);
    return is_local;
}

bool value_is_uniform(const Instr *x, const Instr *among)
{
    return is_uniform(x, among, &(int){256});
}

IntLists collective_groups(Arena *arena, const Instr *in)
{
    const ReplicaGroups *groups = attr(in, ATTR_REPLICA_GROUPS).groups;
    int64_t count = replica_groups_count(groups);
    bool is_small = count && replica_groups_size(groups) <= MOST_LISTED_DEVICES / count;
    return is_small ? replica_groups_expand(arena, groups) : (IntLists){0};
}
