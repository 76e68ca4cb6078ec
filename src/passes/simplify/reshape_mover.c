/* Moves reshapes and transposes after elementwise instructions, where several become one and may
 * meet their inverses: f(reshape(a), reshape(b)) = reshape(f(a, b)). */
#include "passes/pass.h"

enum { MOST_ELEMENTWISE_OPERANDS = 3 };

/* Of the same precision as its operand, without dynamic sizes or control edges. */
static bool is_plain(const Instr *in)
{
    const Shape *from = in->operands[0]->shape;
    return from->type == in->shape->type && !from->has_dynamic && !in->shape->has_dynamic &&
           !instr_has_control_edges(in);
}

static bool rearranges(const Instr *in)
{
    return in->op == OP_RESHAPE || in->op == OP_TRANSPOSE;
}

/* One that another has just caught up with waits for algsimp to merge the two. If all moved on,
 * none would ever meet. */
static bool is_movable(const Instr *in, const Instr *user)
{
    if (!rearranges(in) || (rearranges(in->operands[0]) && in->operands[0]->provisional))
        return false;
    return is_plain(in) && in->use_count <= user->operand_count && instr_only_user(in) == user &&
           !instr_is_root(in);
}

static bool rearranges_alike(const Instr *a, const Instr *b)
{
    return a->op == b->op && ints_equal(a->operands[0]->shape->dims, b->operands[0]->shape->dims) &&
           ints_equal(attr_ints(a, ATTR_DIMENSIONS), attr_ints(b, ATTR_DIMENSIONS));
}

static bool is_broadcast_scalar(const Instr *in)
{
    return in->op == OP_BROADCAST && in->operands[0]->shape->rank == 0 && is_plain(in);
}

/* Undoing a transpose costs a broadcast nothing, if its own axes stay in order. Gives their places
 * then; `at` is NULL otherwise. */
static Ints axes_before(Arena *arena, const Instr *model, const Instr *in)
{
    if (model->op != OP_TRANSPOSE || in->op != OP_BROADCAST || !is_plain(in))
        return NO_INTS;
    Ints axes =
        ints_select(arena, attr_ints(model, ATTR_DIMENSIONS), attr_ints(in, ATTR_DIMENSIONS));
    return ints_are_sorted(axes) ? axes : NO_INTS;
}

/* The rearrangement that all operands share, but for those that cost nothing to rearrange. */
static const Instr *shared_rearrangement(Arena *arena, const Instr *in)
{
    const Instr *model = NULL;
    for (int i = 0; i < in->operand_count; i++) {
        const Instr *operand = in->operands[i];
        if (operand->op == OP_BROADCAST || operand->op == OP_CONSTANT)
            continue;
        if (!is_movable(operand, in) || (model && !rearranges_alike(model, operand)))
            return NULL;
        model = operand;
    }
    for (int i = 0; model && i < in->operand_count; i++) {
        const Instr *operand = in->operands[i];
        if (operand->shape->rank != in->shape->rank ||
            (operand->op == OP_BROADCAST && !is_broadcast_scalar(operand) &&
             !axes_before(arena, model, operand).at))
            return NULL;
    }
    return model;
}

static Instr *build_undone(Builder *b, const Instr *model, Instr *operand)
{
    const Shape *source = model->operands[0]->shape;
    if (is_broadcast_scalar(operand))
        return build_broadcast_scalar(b, operand->operands[0], source);
    if (operand->op == OP_BROADCAST)
        return build_broadcast(b, operand->operands[0], source->dims,
                               axes_before(b->arena, model, operand));
    if (operand->op != OP_CONSTANT)
        return operand->operands[0];
    return model->op == OP_RESHAPE
               ? build_reshape(b, operand, source->dims)
               : build_transpose(b, operand,
                                 ints_inverse(b->arena, attr_ints(model, ATTR_DIMENSIONS)));
}

/* Whether moving on saves a rearrangement: it merges with another here, or with one of its kind
 * within a few steps. */
static bool leads_to_another(const Instr *in, const Instr *moving)
{
    enum { MOST_STEPS = 16 };
    Opcode kind = moving->op;
    for (int step = 0; step < MOST_STEPS; step++) {
        if (!op_has(in->op, TRAIT_ELEMENTWISE))
            return in->op == kind;
        for (int i = 0; i < in->operand_count; i++) {
            const Instr *operand = in->operands[i];
            if (operand != moving && !is_broadcast_scalar(operand) && operand->op != OP_CONSTANT)
                return step == 0 && operand->op != OP_BROADCAST;
        }
        moving = in;
        if (!(in = instr_only_user(in)))
            return false;
    }
    return false;
}

static bool move_past(PassContext *cx, Instr *in)
{
    const Instr *model = shared_rearrangement(cx->scratch, in);
    if (!model || in->shape->has_dynamic || instr_has_control_edges(in) ||
        (pass_option(cx, "only-to-merge") && !leads_to_another(in, model)))
        return false;
    Builder b = builder_before(in, cx->scratch);
    Instr *operands[MOST_ELEMENTWISE_OPERANDS];
    for (int i = 0; i < in->operand_count; i++)
        operands[i] = build_undone(&b, model, in->operands[i]);
    const Shape *shape = shape_with_dims(in->shape, model->operands[0]->shape->dims);
    Instr *early = build_like(&b, in, shape, (Instrs){operands, in->operand_count});
    return pass_replace_built(cx, &b, in, build_like(&b, model, in->shape, INSTRS(early)));
}

bool pass_reshape_mover(PassContext *cx, Computation *c)
{
    bool changed = false;
    if (module_is_scheduled(cx->module))
        return false;
    FOR_EACH_INSTR(in, c)
        changed |= op_has(in->op, TRAIT_ELEMENTWISE) && move_past(cx, in);
    return changed;
}
