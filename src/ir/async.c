#include "ir/async.h"

const Instr *async_start_of(const Instr *step, Map *known)
{
    const Instr *at = step->op == OP_ASYNC_DONE ? step->operands[0] : step;
    while (at->op == OP_ASYNC_UPDATE && at->operand_count) {
        const Instr *end = known ? map_get(known, at) : NULL;
        at = end ? end : at->operands[0];
    }
    if (known && step->op == OP_ASYNC_UPDATE)
        map_put(known, step, (void *)at);
    return at->op == OP_ASYNC_START ? at : NULL;
}

const char *async_suffix(Opcode step)
{
    return op_name(step) + strlen("async");
}

bool async_can_abbreviate(Opcode op)
{
    static const bool has_own_start[OP_COUNT] = {[OP_ALL_GATHER] = true,
                                                 [OP_ALL_REDUCE] = true,
                                                 [OP_COLLECTIVE_PERMUTE] = true,
                                                 [OP_COPY] = true};
    bool is_split = op_has(op, TRAIT_STARTS | TRAIT_FINISHES) || async_is_step(op);
    return !has_own_start[op] && !is_split && op != OP_PARAMETER && op != OP_CONSTANT;
}

bool async_aliases_are_the_starts(Aliases aliases, const Instr *wrapped)
{
    FOR_EACH(alias, aliases)
        if (!shape_at(wrapped->shape, alias->output))
            return true;
    return false;
}

const Instr *async_abbreviated(const Instr *start)
{
    if (!start)
        return NULL;
    const Computation *c = attr_computation(start, ATTR_CALLS);
    const Instr *root = c->root;
    if (c->instr_count != c->parameters.count + 1 || root->operand_count != c->parameters.count ||
        !async_can_abbreviate(root->op))
        return NULL;
    const Shape *inputs = shape_at(start->shape, INTS(0)),
                *result = shape_at(start->shape, INTS(1));
    if (!result || !shape_is_tuple(inputs) || inputs->elements.count != root->operand_count)
        return NULL;
    for (int i = 0; i < root->operand_count; i++)
        if (root->operands[i] != c->parameters.at[i])
            return NULL;
    Aliases aliases = attr(start, ATTR_OUTPUT_ALIASING).aliases;
    bool is_ambiguous =
        aliases.count && op_attr_slot(root->op, ATTR_OUTPUT_ALIASING) &&
        (attr_present(root, ATTR_OUTPUT_ALIASING) || !async_aliases_are_the_starts(aliases, root));
    return is_ambiguous || attr_present(root, ATTR_SHARDING) ? NULL : root;
}
