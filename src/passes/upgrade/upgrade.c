/* Rewrites the structures of older XLA versions, so that today's XLA and our backends accept them.
 * Older spellings are already gone: the reader replaces those. */
#include "passes/upgrade/upgrade.h"

#include "ir/names.h"

/* A sort without a comparator put its first operand in ascending order, NaNs last. */
static bool upgrade_sort(PassContext *cx, Instr *in)
{
    if (attr_present(in, ATTR_TO_APPLY) || in->operand_count == 0)
        return false;
    for (int i = 0; i < in->operand_count; i++)
        if (!shape_is_array(in->operands[i]->shape))
            return false;
    Builder b = builder_before(in, cx->scratch), inner = builder_inner(&b, "compare");
    for (int i = 0; i < 2 * in->operand_count; i++)
        build_parameter(&inner, shape_scalar(builder_shapes(&b), in->operands[i / 2]->shape->type));
    bool is_float = type_is(in->operands[0]->shape->type, CLASS_FLOAT);
    Instr *less =
        build(&inner, OP_COMPARE, NULL, (Instrs){inner.computation->parameters.at, 2},
              ATTRS(WITH(DIRECTION, .number = COMPARE_LT),
                    WITH(COMPARE_ORDER, .number = is_float ? ORDER_TOTAL : ORDER_NATURAL)));
    Computation *comparator = builder_finish_inner(&b, &inner, less);
    if (comparator)
        attr_set(in, ATTR_TO_APPLY, (AttrValue){.computation = comparator});
    return comparator;
}

/* One vector of start indices becomes a scalar for each axis. */
static bool upgrade_start_indices(PassContext *cx, Instr *in)
{
    int first = in->op == OP_DYNAMIC_SLICE ? 1 : 2;
    if (in->operand_count != first + 1 ||
        !ints_equal(in->operands[first]->shape->dims, INTS(in->operands[0]->shape->rank)))
        return false;
    Builder b = builder_before(in, cx->scratch);
    InstrVec operands = {0};
    for (int i = 0; i < first; i++)
        VEC_PUSH(cx->scratch, &operands, in->operands[i]);
    for (int axis = 0; axis < in->operands[0]->shape->rank; axis++)
        VEC_PUSH(cx->scratch, &operands,
                 build_reshape(&b, build_slice_axis(&b, in->operands[first], 0, axis, axis + 1),
                               NO_INTS));
    if (!b.error)
        instr_set_operands(in, instrs_of(operands));
    return true;
}

bool pass_dynamic_index_splitter(PassContext *cx, Computation *c)
{
    bool changed = false;
    FOR_EACH_INSTR(in, c)
        if (in->op == OP_DYNAMIC_SLICE || in->op == OP_DYNAMIC_UPDATE_SLICE)
            changed |= upgrade_start_indices(cx, in);
    return changed;
}

static Instr *select_leaves(Builder *b, Instr *condition, Instr *yes, Instr *no)
{
    if (b->error)
        return NULL;
    if (shape_is_token(yes->shape))
        return build_after_all(b, INSTRS(yes, no));
    if (!shape_is_tuple(yes->shape))
        return build_select(b, build_broadcast_scalar(b, condition, yes->shape), yes, no);
    InstrVec parts = {0};
    for (int64_t i = 0; i < yes->shape->elements.count; i++) {
        Instr *first = build_get_tuple_element(b, yes, i);
        VEC_PUSH(b->arena, &parts,
                 select_leaves(b, condition, first, build_get_tuple_element(b, no, i)));
    }
    return build_tuple(b, instrs_of(parts));
}

/* tuple-select chose between whole tuples. */
static bool upgrade_tuple_select(PassContext *cx, Instr *in)
{
    Instr **x = in->operands;
    if (!shape_is_scalar(x[0]->shape) || !shape_same(x[1]->shape, in->shape) ||
        !shape_same(x[2]->shape, in->shape))
        return false;
    Builder b = builder_before(in, cx->scratch);
    return pass_replace_built(cx, &b, in, select_leaves(&b, x[0], x[1], x[2]));
}

/* topk had a comparator, which in practice only chose between the largest and the smallest. */
static bool upgrade_topk(PassContext *cx, Instr *in)
{
    const Computation *comparator = attr_computation(in, ATTR_TO_APPLY);
    if (!comparator)
        return false;
    const Instr *root = comparator->root;
    Direction direction = attr_int(root, ATTR_DIRECTION);
    if (root->op != OP_COMPARE || direction == COMPARE_EQ || direction == COMPARE_NE ||
        comparator->parameters.count < 2 || root->operands[0] != comparator->parameters.at[0] ||
        root->operands[1] != comparator->parameters.at[1])
        return diag_error(cx->diags, attr_place(in, ATTR_TO_APPLY),
                          "today's topk cannot express this comparator; use a sort and slices");
    attr_set_int(in, ATTR_LARGEST, direction == COMPARE_GT || direction == COMPARE_GE);
    attr_clear(in, ATTR_TO_APPLY);
    return true;
}

static bool (*const rewrites[OP_COUNT])(PassContext *cx, Instr *in) = {
    [OP_SORT] = upgrade_sort,
    [OP_DYNAMIC_SLICE] = upgrade_start_indices,
    [OP_DYNAMIC_UPDATE_SLICE] = upgrade_start_indices,
    [OP_TUPLE_SELECT] = upgrade_tuple_select,
    [OP_TOPK] = upgrade_topk,
    [OP_SEND] = upgrade_transfer,
    [OP_RECV] = upgrade_transfer,
    [OP_INFEED] = upgrade_transfer,
    [OP_OUTFEED] = upgrade_transfer,
};

static bool upgrade_name(PassContext *cx, Instr *in)
{
    const char *name = name_for_xla(cx->scratch, in->name);
    if (name == in->name)
        return false;
    instr_rename(in, name);
    return true;
}

bool pass_upgrade(PassContext *cx, Module *m)
{
    bool changed = false;
    FOR_EACH_COMPUTATION(c, m) {
        FOR_EACH_INSTR(in, c) {
            changed |= upgrade_name(cx, in);
            changed |= rewrites[in->op] && rewrites[in->op](cx, in);
        }
    }
    return changed;
}
