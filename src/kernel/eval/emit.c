/* Registers, and operations on them. Since equal pure operations are one, and each goes as far out
 * as it can, index arithmetic is shared and hoisted without being asked. */
#include "kernel/eval/translator.h"

typedef struct {
    Op op;
    Register result;
} Pure;

Register register_new(Translator *t, int lane_bytes, bool varies)
{
    VEC_PUSH(t->scratch, &t->register_bytes, varies ? t->block * lane_bytes : WIDEST_VECTOR);
    return (Register){(int)t->register_bytes.count - 1, lane_bytes, varies, t->scope};
}

static Op with_operands(Op op, Registers operands)
{
    int32_t *fields[] = {&op.x, &op.y, &op.z};
    for (int64_t i = 0; i < operands.count; i++)
        *fields[i] = operands.at[i].number;
    return op;
}

static void append(Translator *t, Scope *scope, Register out, Op op)
{
    op.out = out.number;
    op.lanes = op.lanes ? op.lanes : !out.varies;
    VEC_PUSH(t->scratch, &scope->ops, op);
}

void emit_into(Translator *t, Register out, Op op, Registers operands)
{
    append(t, t->scope, out, with_operands(op, operands));
}

static bool same_op(const void *item, const void *key)
{
    const Op *a = item, *b = key;
    return a->run == b->run && a->x == b->x && a->y == b->y && a->z == b->z &&
           a->operation == b->operation && !memcmp(a->with, b->with, sizeof a->with);
}

static Register emit_once(Translator *t, int lane_bytes, bool varies, Op op, Registers operands)
{
    op = with_operands(op, operands);
    uint64_t hash = hash_word(hash_word((uintptr_t)op.run, op.with[0]), op.with[1]);
    Scope *scope = t->root;
    FOR_EACH(x, operands) {
        scope = x->scope->depth > scope->depth ? x->scope : scope;
        hash = hash_word(hash, x->number);
    }
    Pure **known = (Pure **)map_slot(&t->pure, hash, same_op, &op);
    if (!*known) {
        *known = NEW(t->scratch, Pure);
        **known = (Pure){op, register_new(t, lane_bytes, varies)};
        (*known)->result.scope = scope;
        append(t, scope, (*known)->result, op);
    }
    Register result = (*known)->result;
    result.lane_bytes = lane_bytes; /* A constant's bytes may serve for lanes of both sizes. */
    return result;
}

Register emit_varying(Translator *t, Register x)
{
    if (x.varies)
        return x;
    Primitive *splat =
        x.lane_bytes > 8 ? primitive_splat_complex : t->primitives->splat[x.lane_bytes == 8];
    return emit_once(t, x.lane_bytes, true, (Op){splat, .lanes = t->block}, REGISTERS(x));
}

Register emit_pure(Translator *t, int lane_bytes, Op op, Registers operands)
{
    bool varies = op.run == t->primitives->ramp;
    Register spread[3];
    FOR_EACH(x, operands)
        varies |= x->varies;
    for (int64_t i = 0; i < operands.count; i++)
        spread[i] = varies && operands.count > 1 ? emit_varying(t, operands.at[i]) : operands.at[i];
    return emit_once(t, lane_bytes, varies, op, (Registers){spread, operands.count});
}

Register emit_constant(Translator *t, int lane_bytes, uint64_t bits)
{
    bits = lane_bytes == 8 ? bits : (uint32_t)bits * 0x100000001U;
    return emit_pure(t, lane_bytes, (Op){t->primitives->fill, .with = {(int64_t)bits}},
                     (Registers){0});
}

Register value_of(Translator *t, const Node *n)
{
    if (n->kind != NODE_CONSTANT)
        return t->values[n->id];
    Type carrier = carrier_of(n->type);
    uint64_t lane = 0;
    element_convert(carrier, (char *)&lane, n->type, (const char *)n->bits);
    return emit_constant(t, type_bytes(carrier), n->type == TYPE_PRED ? -lane : lane);
}
