/* Cancels tuple and get-tuple-element against each other. */
#include "passes/pass.h"

/* get-tuple-element(tuple(a, b), 1) = b, also through reads that could not be replaced. */
static Instr *element_read(Instr *in)
{
    if (in->op != OP_GET_TUPLE_ELEMENT || instr_has_control_edges(in))
        return in;
    Instr *tuple = element_read(in->operands[0]);
    if (tuple->op != OP_TUPLE || instr_has_control_edges(tuple))
        return in;
    return tuple->operands[attr_int(in, ATTR_INDEX)];
}

/* tuple(get-tuple-element(t, 0), get-tuple-element(t, 1), ...) = t */
static Instr *tuple_rebuilt(Instr *in)
{
    for (int i = 0; i < in->operand_count; i++) {
        const Instr *element = in->operands[i];
        if (element->op != OP_GET_TUPLE_ELEMENT || attr_int(element, ATTR_INDEX) != i ||
            element->operands[0] != in->operands[0]->operands[0] ||
            instr_has_control_edges(element))
            return in;
    }
    return in->operand_count ? in->operands[0]->operands[0] : in;
}

bool pass_tuple_simplifier(PassContext *cx, Computation *c)
{
    bool changed = false;

    FOR_EACH_INSTR(in, c) {
        Instr *same = in->op == OP_TUPLE ? tuple_rebuilt(in) : element_read(in);
        if (same == in || !pass_can_replace(in, same))
            continue;
        pass_replace(cx, in, same);
        changed = true;
    }
    return changed;
}
