#include "analysis/in_place.h"

static bool is_update(const Instr *in)
{
    return in->op == OP_DYNAMIC_UPDATE_SLICE || in->op == OP_SCATTER;
}

static bool is_elementwise(const Instr *in)
{
    if (in->op == OP_BITCAST_CONVERT)
        return in->shape->rank == in->operands[0]->shape->rank;
    return op_has(in->op, TRAIT_ELEMENTWISE);
}

static bool has_several_outputs(const Computation *fused)
{
    return fused->root->op == OP_TUPLE;
}

/* Whether all that depends on `source` uses element i of it for its own element i alone. The
 * search ends at `sink`. */
static bool flows_by_element(const Instr *source, const Instr *sink)
{
    const Computation *c = source->parent;
    Arena arena = {0};
    bool *depends = NEW_ARRAY(&arena, bool, c->id_limit), ok = true;
    depends[source->id] = true;
    for (const Instr *in = source->next; in && ok; in = in->next) {
        for (int i = 0; i < in->operand_count && in != sink; i++)
            depends[in->id] |= depends[in->operands[i]->id];
        bool keeps_order = in->op == OP_RESHAPE && !has_several_outputs(c);
        ok = !depends[in->id] || keeps_order ||
             (is_elementwise(in) && in->shape->element_count == source->shape->element_count);
    }
    arena_free(&arena);
    return ok;
}

bool instr_is_replaced_slice(const Instr *slice, const Instr *update)
{
    if (slice->op != OP_DYNAMIC_SLICE || update->op != OP_DYNAMIC_UPDATE_SLICE ||
        slice->operands[0] != update->operands[0] ||
        slice->operand_count != update->operand_count - 1 ||
        !ints_equal(slice->shape->dims, update->operands[1]->shape->dims))
        return false;
    for (int i = 1; i < slice->operand_count; i++)
        if (slice->operands[i] != update->operands[i + 1])
            return false;
    return true;
}

static bool works_in_registers(const Instr *fusion)
{
    if (attr_int(fusion, ATTR_FUSION_KIND) != FUSION_CUSTOM)
        return false;
    FOR_EACH_INSTR(in, attr_computation(fusion, ATTR_CALLS))
        if (in->shape->element_count > REGISTER_FUSION_ELEMENTS)
            return false;
    return true;
}

static int fusion_updated_operand(const Instr *fusion, int64_t leaf)
{
    const Computation *c = attr_computation(fusion, ATTR_CALLS);
    const Instr *in = c->root, *update = NULL;
    int length = 0;
    if (in->shape->depth > 1 || works_in_registers(fusion))
        return -1;
    if (has_several_outputs(c)) {
        in = in->operands[leaf];
        leaf = 0;
    }
    if (in->op == OP_GET_TUPLE_ELEMENT && in->use_count == 1 && in->operands[0]->op == OP_SCATTER) {
        update = in->operands[0];
        in = update->operands[attr_int(in, ATTR_INDEX)];
        length++;
    }
    for (; is_update(in) && in->use_count <= 1; in = in->operands[leaf], leaf = 0, length++)
        update = in;
    if (!update || in->op != OP_PARAMETER)
        return -1;
    bool is_target = false;
    FOR_EACH_USE(use, in) {
        if (use->user == update && !is_target)
            is_target = true;
        else if (length > 1 || !instr_is_replaced_slice(use->user, update) ||
                 !flows_by_element(use->user, update))
            return -1;
    }
    return (int)attr_int(in, ATTR_NUMBER);
}

static int declared_operand(const Instr *call, int64_t leaf)
{
    Aliases aliases = attr(call, ATTR_OUTPUT_ALIASING).aliases;
    FOR_EACH(alias, aliases) {
        bool is_flat = call->shape->depth <= 1 && alias->index.count == 0 &&
                       alias->output.count == call->shape->depth;
        if (is_flat && leaf == (alias->output.count ? alias->output.at[0] : 0))
            return (int)alias->operand;
    }
    return -1;
}

int instr_updated_operand(const Instr *in, int64_t leaf)
{
    if (in->op == OP_FUSION)
        return fusion_updated_operand(in, leaf);
    if (in->op == OP_CUSTOM_CALL)
        return declared_operand(in, leaf);
    return is_update(in) ? (int)leaf : -1;
}

static bool same_footprint(const Shape *a, const Shape *b)
{
    bool same_order = (shape_is_row_major(a) && shape_is_row_major(b)) ||
                      (ints_equal(a->dims, b->dims) &&
                       ints_equal(a->layout.minor_to_major, b->layout.minor_to_major));
    return shape_is_array(a) && shape_is_array(b) && a->element_count == b->element_count &&
           type_bytes(a->type) == type_bytes(b->type) && same_order;
}

/* One loop computes them all. */
static bool outputs_are_alike(const Computation *fused)
{
    Instrs outputs =
        has_several_outputs(fused) ? instr_operands(fused->root) : (Instrs){&fused->root, 1};
    FOR_EACH(output, outputs)
        if (is_update(*output) || !shape_is_array((*output)->shape) ||
            !ints_equal((*output)->shape->dims, outputs.at[0]->shape->dims))
            return false;
    return true;
}

bool instr_may_overwrite(const Instr *in, int64_t leaf, int operand)
{
    const Shape *old = in->operands[operand]->shape;
    if (in->op != OP_FUSION)
        return is_elementwise(in) && same_footprint(in->shape, old);
    const Computation *c = attr_computation(in, ATTR_CALLS);
    if (works_in_registers(in))
        return shape_is_array(old);
    if (attr_int(in, ATTR_FUSION_KIND) != FUSION_LOOP || !outputs_are_alike(c))
        return false;
    if (operand >= c->parameters.count)
        return false;
    bool several = has_several_outputs(c);
    return same_footprint(several ? in->shape->elements.at[leaf] : in->shape, old) &&
           flows_by_element(c->parameters.at[operand], several ? c->root : NULL);
}
