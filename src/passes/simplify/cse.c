/* Common subexpression elimination: merges instructions that compute the same value. */
#include "passes/simplify/equal.h"
#include "passes/simplify/tuples.h"

typedef struct {
    Classes *classes;
    const Instr *in;
} Key;

static bool is_mergeable(PassContext *cx, const Instr *in)
{
    if (in->op == OP_PARAMETER || in->op == OP_ASYNC_UPDATE || in->shape->type == TYPE_BUFFER ||
        op_has(in->op, TRAIT_STARTS | TRAIT_FINISHES) || instr_has_control_edges(in))
        return false;
    if (in->op == OP_CONSTANT)
        return literal_is_known(attr(in, ATTR_VALUE).literal);
    if (in->op == OP_CUSTOM_CALL && in->operand_count == 0)
        return false; /* It may stand for fresh memory. */
    return !pass_has_effect(cx, in);
}

static uint64_t value_hash(Classes *classes, const Instr *in)
{
    uint64_t hash = operation_hash(classes, in);
    if (op_has(in->op, TRAIT_COMMUTES))
        return hash_word(hash,
                         hash_word(0, in->operands[0]->id) + hash_word(0, in->operands[1]->id));
    for (int i = 0; i < in->operand_count; i++)
        hash = hash_word(hash, in->operands[i]->id);
    return hash;
}

static bool same_operands(const Instr *a, const Instr *b)
{
    if (op_has(a->op, TRAIT_COMMUTES) && a->operands[0] == b->operands[1])
        return a->operands[1] == b->operands[0];
    for (int i = 0; i < a->operand_count; i++)
        if (a->operands[i] != b->operands[i])
            return false;
    return true;
}

static bool can_stand_in(const void *item, const void *wanted)
{
    const Key *key = wanted;
    const Instr *earlier = item;
    return operation_equal(key->classes, earlier, key->in) && same_operands(earlier, key->in) &&
           (earlier->shape == key->in->shape || !pass_layout_matters(key->in));
}

bool pass_cse(PassContext *cx, Computation *c)
{
    if (c->instr_count - c->parameters.count < 2)
        return false;
    if (!cx->state)
        cx->state = classes_new(cx->lasting, cx->module);
    Map values = {.arena = cx->scratch};
    bool changed = false;
    FOR_EACH_INSTR(in, c) {
        changed |= in->op == OP_FUSION && tuple_merge_equal_results(cx, in);
        if (!is_mergeable(cx, in))
            continue;
        void **slot =
            map_slot(&values, value_hash(cx->state, in), can_stand_in, &(Key){cx->state, in});
        if (!*slot) {
            *slot = in;
            continue;
        }
        instr_replace_uses(in, *slot);
        instr_remove(in);
        changed = true;
    }
    return changed;
}
