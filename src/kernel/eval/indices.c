/* The operations for indices, loads and stores. Where the elements of a block are evenly spaced,
 * only the first one's offset is computed. */
#include "kernel/eval/translator.h"

enum { INDEX_BYTES = sizeof(int64_t) };

static Register emit_index(Translator *t, const Index *x);

static Register emit_atom(Translator *t, const Index *atom, bool every_lane)
{
    if (atom->kind == INDEX_COUNTER) {
        Register first = t->counters[atom->depth];
        return every_lane && t->in_blocks && atom->depth == t->in_blocks->depth
                   ? emit_pure(t, INDEX_BYTES, (Op){.run = t->primitives->ramp}, REGISTERS(first))
                   : first;
    }
    const Node *value = atom->value;
    Register x = atom->kind == INDEX_VALUE
                     ? emit_integer_cast(t, value_of(t, value), value->type, TYPE_S64)
                     : emit_index(t, atom->operand);
    Op op = {t->primitives->clamp, .with = {atom->low, atom->high}};
    if (atom->divisor)
        op = (Op){atom->kind == INDEX_DIV ? primitive_divide : primitive_modulo,
                  .with = {atom->divisor}};
    return emit_pure(t, INDEX_BYTES, op, REGISTERS(x));
}

/* The terms of x, plus a constant. Those of outer loops are added first, and so outside. */
static Register emit_sum(Translator *t, const Index *x, int64_t constant, bool every_lane)
{
    Register sum = emit_constant(t, INDEX_BYTES, constant);
    Register *atoms = NEW_ARRAY(t->scratch, Register, x->terms.count);
    for (int64_t i = 0; i < x->terms.count; i++)
        atoms[i] = emit_atom(t, x->terms.at[i].atom, every_lane);
    if (x->terms.count == 1 && x->terms.at[0].scale == 1 && constant == 0)
        return atoms[0];
    for (int depth = 0; depth <= t->scope->depth; depth++)
        for (int64_t i = 0; i < x->terms.count; i++)
            if (atoms[i].scope->depth == depth)
                sum = emit_pure(t, INDEX_BYTES,
                                (Op){t->primitives->affine, .with = {x->terms.at[i].scale}},
                                REGISTERS(sum, atoms[i]));
    return sum;
}

static Register emit_index(Translator *t, const Index *x)
{
    return emit_sum(t, x, x->constant, true);
}

static bool is_evenly_spaced(const Translator *t, const Index *x, int64_t *stride)
{
    *stride = 0;
    return !t->in_blocks || index_stride(x, t->in_blocks->depth, stride);
}

static Register emit_load(Translator *t, const Node *n)
{
    const Accesses *accesses = &t->primitives->accesses[n->type];
    int64_t stride;
    bool is_even = is_evenly_spaced(t, n->index, &stride);
    Register offset = emit_sum(t, n->index, 0, !is_even);
    Register out = register_new(t, type_bytes(carrier_of(n->type)), offset.varies || stride);
    emit_into(t, out,
              (Op){offset.varies ? accesses->gather : accesses->load,
                   .with = {n->number, n->index->constant, stride}},
              REGISTERS(offset));
    return out;
}

Register emit_indexed(Translator *t, const Node *n)
{
    if (n->kind == NODE_LOAD)
        return emit_load(t, n);
    Register index = emit_index(t, n->index);
    if (n->kind == NODE_INDEX)
        return emit_integer_cast(t, index, TYPE_S64, n->type);
    const Node zero = {NODE_CONSTANT, .type = TYPE_S64};
    const Node compare = {NODE_OP, TYPE_PRED, OP_COMPARE, COMPARE_GE, .operands = NODES(&zero)};
    return emit_operation(t, &compare, REGISTERS(index, value_of(t, &zero)));
}

void emit_store(Translator *t, const Node *n)
{
    const Accesses *accesses = &t->primitives->accesses[n->type];
    const Node *condition = n->operands.at[1];
    int64_t stride;
    bool is_plain = is_evenly_spaced(t, n->index, &stride) && condition->kind == NODE_CONSTANT &&
                    condition->bits[0];
    Register x[] = {emit_sum(t, n->index, 0, !is_plain), value_of(t, n->operands.at[0]),
                    is_plain ? (Register){0} : value_of(t, condition)};
    for (int i = is_plain; t->in_blocks && i < 3 - is_plain; i++)
        x[i] = emit_varying(t, x[i]);
    emit_into(t, (Register){.varies = t->in_blocks},
              (Op){is_plain ? accesses->store : accesses->scatter,
                   .with = {n->number, n->index->constant, stride}},
              (Registers){x, COUNT_OF(x)});
}
