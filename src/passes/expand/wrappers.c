/* Instructions that only wrap or annotate others: fusions, asynchronous pairs, sharding marks. */
#include "passes/expand/wrappers.h"
#include "custom/custom_call.h"

#include "ir/async.h"

bool pass_defuser(PassContext *cx, Module *m)
{
    bool changed = false;
    FOR_EACH_COMPUTATION(c, m) { /* Callees first, so a fusion has no fusions left inside. */
        FOR_EACH_INSTR(in, c) {
            if (in->op != OP_FUSION || (c->caller && c->caller->op == OP_ASYNC_START))
                continue; /* What an async-start wraps is one instruction. */
            Computation *fused = attr_computation(in, ATTR_CALLS);
            pass_inline_call(cx, in);
            if (!fused->removed)
                computation_remove(fused);
            changed = true;
        }
    }
    return changed;
}

static const Pairing pairings[] = {
    {OP_ASYNC_START, OP_ASYNC_DONE, OP_CALL, 1},
    {OP_COPY_START, OP_COPY_DONE, OP_COPY, 0},
    {OP_ALL_GATHER_START, OP_ALL_GATHER_DONE, OP_ALL_GATHER, 1},
    {OP_ALL_REDUCE_START, OP_ALL_REDUCE_DONE, OP_ALL_REDUCE, -1},
    {OP_COLLECTIVE_PERMUTE_START, OP_COLLECTIVE_PERMUTE_DONE, OP_COLLECTIVE_PERMUTE, 1},
};

const Pairing *pairing_of(Opcode op)
{
    for (const Pairing *p = pairings; p < pairings + COUNT_OF(pairings); p++)
        if (op == p->start || op == p->done || op == p->whole)
            return p;
    return NULL;
}

Instr *build_whole(Builder *b, const Instr *start, const Shape *shape)
{
    Opcode op = pairing_of(start->op)->whole;
    if (op == OP_CALL && op_has(attr_computation(start, ATTR_CALLS)->root->op, TRAIT_STARTS))
        return builder_fail(b, "it wraps the start of a transfer that has no done");
    /* The shorthand's computation and names are not in the text, so they must not show now. */
    const Instr *wrapped = op == OP_CALL ? async_abbreviated(start) : NULL;
    if (wrapped) {
        Instr *whole = build_inlined(b, wrapped->parent, instr_operands(start));
        if (whole)
            instr_rename(whole, op_name(whole->op));
        return whole;
    }
    if (op == OP_CALL)
        return build_call(b, attr_computation(start, ATTR_CALLS), instr_operands(start));
    Attrs attrs =
        op == OP_COPY ? NO_ATTRIBUTES : attrs_without(b->arena, start->attrs, ATTR_SHARDING);
    return build(b, op, shape, instr_operands(start), attrs_without(b->arena, attrs, ATTR_ORIGIN));
}

/* A start becomes the whole operation, and a tuple of the start's own shape. So its done may be
 * anywhere, even in another iteration of a loop. */
static Instr *expand_start(Builder *b, const Instr *in, const Pairing *pairing)
{
    if (pairing->result < 0)
        return build_whole(b, in, in->shape);
    ShapeList shapes = in->shape->elements;
    Instr **parts = NEW_ARRAY(b->arena, Instr *, shapes.count);
    for (int i = 0; i < shapes.count; i++) /* Nothing reads the operands or the context. */
        parts[i] =
            i == pairing->result ? build_whole(b, in, shapes.at[i]) : build_zeros(b, shapes.at[i]);
    return build_tuple(b, (Instrs){parts, shapes.count});
}

static Instr *expand_async(Builder *b, Instr *in)
{
    if (in->op == OP_ASYNC_UPDATE)
        return in->operands[0];
    const Pairing *p = pairing_of(in->op);
    if (!p || in->op == p->whole)
        return NULL;
    if (in->op == p->start)
        return expand_start(b, in, p);
    return p->result < 0 ? in->operands[0] : build_get_tuple_element(b, in->operands[0], p->result);
}

bool pass_async_to_sync(PassContext *cx, Module *m)
{
    bool changed = false;
    FOR_EACH_COMPUTATION(c, m)
        changed |= expand_each(cx, c, expand_async);
    if (changed)
        pass_remove_uncalled(m);
    return changed;
}

static Instr *drop_marker(Builder *b, Instr *in)
{
    if (in->op == OP_DOMAIN)
        return in->operands[0];
    if (!custom_call_is_marker(in))
        return NULL;
    bool is_same = in->operand_count == 1 && shape_same(in->shape, in->operands[0]->shape);
    return is_same ? in->operands[0] : build_tuple(b, instr_operands(in));
}

bool pass_sharding_remover(PassContext *cx, Computation *c)
{
    bool changed = false;
    FOR_EACH_INSTR(in, c) {
        if (attr_present(in, ATTR_SHARDING)) {
            attr_clear(in, ATTR_SHARDING);
            changed = true;
        }
    }
    return expand_each(cx, c, drop_marker) || changed;
}
