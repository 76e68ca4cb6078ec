/* What rules ask about operands. */
#include "ir/constant.h"
#include "passes/algsimp/rule.h"

/* Opcodes whose operands have types of their own. */
static bool mixes_types(Opcode op)
{
    return op == OP_CONVERT || op == OP_BITCAST_CONVERT || op == OP_DOT || op == OP_CONVOLUTION ||
           op == OP_CUSTOM_CALL || op == OP_CONDITIONAL;
}

/* One has no zero, and the others no number 1 that differs from -1. */
static bool lacks_identities(Type type)
{
    return type == TYPE_F8E8M0FNU || type_bits(type) == 1;
}

static bool stretches_an_axis(const Instr *broadcast)
{
    Ints axes = axes_of(broadcast);
    for (int64_t i = 0; i < axes.count; i++)
        if (dim(lhs(broadcast), i) != dim(broadcast, axes.at[i]))
            return true;
    return false;
}

bool is_regular(const Instr *in)
{
    Type type = in->op == OP_COMPARE ? lhs(in)->shape->type : in->shape->type;
    if (in->shape->has_dynamic || lacks_identities(type) ||
        (in->control && instr_has_control_edges(in)))
        return false;
    for (int i = 0; i < in->operand_count; i++) {
        const Shape *operand = in->operands[i]->shape;
        if (operand->has_dynamic)
            return false;
        if (operand->type != type && type_is(operand->type, CLASS_FLOAT) &&
            type_is(type, CLASS_FLOAT) && !mixes_types(in->op))
            return false;
    }
    return in->op != OP_BROADCAST || !stretches_an_axis(in);
}

Instr *uniform_value(Instr *in)
{
    if (is(in, OP_BROADCAST))
        in = lhs(in);
    return shape_is_scalar(in->shape) ? in : NULL;
}

bool is_constant(const Instr *in)
{
    if (in->op == OP_BROADCAST && lhs(in)->op == OP_CONSTANT && is_regular(in))
        in = lhs(in);
    return constant_literal(in) && shape_is_array(in->shape) && is_regular(in);
}

const void *splat_element(const Instr *in)
{
    return is_constant(in) ? constant_element(in) : NULL;
}

bool is_value(const Instr *in, double value)
{
    return constant_is(in, value) && is_constant(in);
}

bool is_all_ones(const Instr *in)
{
    const void *element = splat_element(in);
    if (!element || !has_class(in, CLASS_BITS))
        return false;
    return has_class(in, CLASS_SIGNED) ? is_value(in, -1)
                                       : range_of(in).least == range_of_type(in->shape->type).most;
}

bool same_uniform_value(Instr *a, Instr *b)
{
    const void *x = splat_element(a), *y = splat_element(b);
    if (x && y)
        return a->shape->type == b->shape->type && memcmp(x, y, type_bytes(a->shape->type)) == 0;
    return uniform_value(a) && uniform_value(a) == uniform_value(b);
}

bool is_identity_of(Opcode op, const Instr *in)
{
    return splat_element(in) && op_has_identity(op, in->shape->type, splat_element(in));
}

bool is_neutral(Opcode reducer, const Instr *init)
{
    return op_is_idempotent(reducer) || is_identity_of(reducer, init);
}

Ints reshape_axis_map(Arena *arena, Ints from, Ints to)
{
    int64_t *map = NEW_ARRAY(arena, int64_t, from.count);
    int64_t before_from = 1, before_to = 1, k = 0;
    for (int64_t i = 0; i < from.count; before_from *= from.at[i++]) {
        while (k < to.count && (before_to < before_from ||
                                (before_to == before_from && to.at[k] == 1 && from.at[i] != 1)))
            before_to *= to.at[k++];
        bool is_kept = k < to.count && before_to == before_from && to.at[k] == from.at[i];
        map[i] = is_kept ? k : -1;
        if (is_kept)
            before_to *= to.at[k++];
    }
    return (Ints){map, from.count};
}

static bool is_mappable(const Computation *c)
{
    enum { LARGEST = 32 };
    if (c->instr_count > LARGEST || c->id_limit > LARGEST)
        return false;
    FOR_EACH_INSTR(in, c) {
        bool is_leaf = in->op == OP_PARAMETER || in->op == OP_CONSTANT;
        bool is_scalar =
            shape_is_scalar(in->shape) && (is_leaf || op_has(in->op, TRAIT_ELEMENTWISE));
        if (!is_regular(in) || !(is_scalar || (in->op == OP_TUPLE && in == c->root)))
            return false;
    }
    return true;
}

Instr *build_mapped(Builder *b, const Computation *c, Instrs arguments, const Shape *like)
{
    if (!is_mappable(c))
        return NULL;
    Instr **twin = NEW_ARRAY(b->arena, Instr *, c->id_limit);
    FOR_EACH_INSTR(in, c) {
        Instr **operands = NEW_ARRAY(b->arena, Instr *, in->operand_count);
        for (int i = 0; i < in->operand_count; i++)
            operands[i] = twin[in->operands[i]->id];
        Instrs list = {operands, in->operand_count};
        if (in->op == OP_PARAMETER) {
            Instr *argument = arguments.at[attr_int(in, ATTR_NUMBER)];
            if (!argument || argument->shape->type != in->shape->type)
                return NULL;
            twin[in->id] = argument;
        } else if (in->op == OP_CONSTANT) {
            twin[in->id] = build_broadcast_scalar(b, build_like(b, in, in->shape, list), like);
        } else if (in->op == OP_TUPLE) {
            twin[in->id] = build_tuple(b, list);
        } else {
            twin[in->id] = build_like(b, in, shape_with_dims(in->shape, like->dims), list);
        }
    }
    return twin[c->root->id];
}
