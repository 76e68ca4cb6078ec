/* What is done to a computation once all of it is there: the simplifications that depend on uses,
 * and then the steps from StableHLO's looser operations to HLO's. */
#include "stablehlo/translator.h"

#include "infer/infer.h"

/* As MLIR sees it, which never looks into the function that a call names. */
bool has_effects(const Translator *t, const Instr *in)
{
    for (int i = 0; i < instr_callee_count(in); i++)
        if (map_get(&t->effects, instr_callee(in, i)))
            return true;
    return instr_has_effect(in) || in->op == OP_CALL ||
           op_has(in->op, TRAIT_COLLECTIVE | TRAIT_STARTS | TRAIT_FINISHES);
}

static bool is_unused(const Instr *in)
{
    return !in->use_count && !instr_is_root(in);
}

/* An operation of several results keeps an element for each, used or not, as long as it stays. */
static bool remove_if_dead(Instr *in)
{
    if (instr_is_root(in) || in->op == OP_PARAMETER)
        return false;
    FOR_EACH_USE(use, in)
        if (use->user->op != OP_GET_TUPLE_ELEMENT || !is_unused(use->user))
            return false;
    while (in->first_use)
        instr_remove(in->first_use->user);
    if (in->op == OP_GET_TUPLE_ELEMENT && in->operands[0]->op != OP_TUPLE)
        return false;
    instr_remove(in);
    return true;
}

static bool is_private(const Instr *in, Opcode op)
{
    return in->op == op && in->use_count == 1 && !attr_present(in, ATTR_SHARDING) &&
           !attr_present(in, ATTR_FRONTEND_ATTRIBUTES);
}

/* concatenate(concatenate(x, y), z) = concatenate(x, y, z), where nothing else uses the inner one.
 */
static void flatten(Translator *t, Instr *in)
{
    InstrVec parts = {0}, pending = {0};
    VEC_PUSH(t->arena, &pending, in);
    while (pending.count) {
        Instr *part = VEC_POP(&pending);
        bool is_inner =
            is_private(part, OP_CONCATENATE) &&
            ints_equal(attr_ints(part, ATTR_DIMENSIONS), attr_ints(in, ATTR_DIMENSIONS));
        if (part != in && !is_inner)
            VEC_PUSH(t->arena, &parts, part);
        else
            for (int i = part->operand_count - 1; i >= 0; i--)
                VEC_PUSH(t->arena, &pending, part->operands[i]);
    }
    if (parts.count != in->operand_count)
        instr_set_operands(in, instrs_of(parts));
}

/* select(broadcast(not(p)), x, y) = select(broadcast(p), y, x), likewise. */
static void unnegate(Instr *in)
{
    Instr *condition = in->operands[0];
    if (!is_private(condition, OP_BROADCAST) || condition->operands[0]->op != OP_NOT)
        return;
    instr_set_operand(condition, 0, condition->operands[0]->operands[0]);
    instr_set_operands(in, INSTRS(condition, in->operands[2], in->operands[1]));
}

void computation_prune(Translator *t, Computation *c)
{
    FOR_EACH_INSTR_REVERSE(in, c) {
        if (has_effects(t, in))
            map_put(&t->effects, c, c);
        else
            remove_if_dead(in);
    }
    FOR_EACH_INSTR_REVERSE(in, c) {
        if (is_unused(in) && !has_effects(t, in) && remove_if_dead(in))
            continue;
        if (in->op == OP_CONCATENATE)
            flatten(t, in);
        else if (in->op == OP_SELECT)
            unnegate(in);
    }
}

/* Gives it the layout that XLA's builder would, which follows from its operands'. */
static void derive_layout(Translator *t, Instr *in)
{
    bool may_differ = in->op == OP_TRANSPOSE || op_has(in->op, TRAIT_CONTROL_FLOW);
    for (int i = 0; i < in->operand_count; i++)
        may_differ |= in->operands[i]->shape != in->operands[i]->shape->plain;
    if (!may_differ)
        return;
    const Shape *declared = in->shape;
    in->shape = in->op == OP_TRANSPOSE ? NULL : declared;
    const Shape *derived = in->op == OP_SELECT
                               ? shape_with_type(in->operands[0]->shape, declared->type)
                               : infer_shape(in, t->diags);
    in->shape = derived && shape_same(derived, declared) ? derived : declared;
}

/* A transpose puts the axes in order. Axes of size 1 that grow are then dropped by a reshape. */
static void legalize_broadcast(Translator *t, Builder *b, Instr *in)
{
    Instr *x = in->operands[0];
    Ints axes = attr_ints(in, ATTR_DIMENSIONS);
    if (!ints_are_sorted(axes)) {
        Ints sorted = ints_sorted(t->arena, axes);
        IntVec order = {0};
        FOR_EACH(axis, sorted)
            VEC_PUSH(t->arena, &order, ints_find(axes, *axis));
        if (!(x = build_transpose(b, x, ints_of(order))))
            return;
        derive_layout(t, x);
        axes = sorted;
    }
    int64_t *narrow = COPY_ARRAY(t->arena, in->shape->dims.at, in->shape->rank);
    IntVec kept = {0};
    for (int i = 0; i < axes.count; i++)
        narrow[axes.at[i]] = x->shape->dims.at[i];
    for (int i = 0; i < in->shape->rank; i++)
        if (narrow[i] == in->shape->dims.at[i])
            VEC_PUSH(t->arena, &kept, i);
    if (kept.count < in->shape->rank) {
        const Shape *shape =
            shape_dynamic_array(t->module->shapes, in->shape->type, (Ints){narrow, in->shape->rank},
                                in->shape->dynamic);
        x = build(b, OP_BROADCAST, shape, INSTRS(x), ATTRS(WITH(DIMENSIONS, .ints = axes)));
        axes = ints_of(kept);
        x = build(b, OP_RESHAPE, shape_select(shape, axes), INSTRS(x), NO_ATTRIBUTES);
    }
    if (x && x != in->operands[0]) {
        instr_set_operand(in, 0, x);
        attr_set_ints(in, ATTR_DIMENSIONS, axes);
    }
}

void computation_legalize(Translator *t, Computation *c)
{
    FOR_EACH_INSTR(in, c) {
        Builder b = builder_before(in, t->arena);
        if (in->op == OP_BROADCAST && in->operands[0]->shape->rank)
            legalize_broadcast(t, &b, in);
        if (in->op == OP_SELECT || in->op == OP_CLAMP)
            for (int i = 0; i < in->operand_count; i++)
                if (in->shape->rank && !in->operands[i]->shape->rank)
                    instr_set_operand(
                        in, i, build_broadcast(&b, in->operands[i], in->shape->dims, NO_INTS));
        if (b.error) {
            FAIL(t, "%s", b.error);
            return;
        }
        derive_layout(t, in);
    }
}
