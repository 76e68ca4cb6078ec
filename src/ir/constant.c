#include "ir/constant.h"

const Literal *constant_literal(const Instr *in)
{
    const Literal *literal = in && in->op == OP_CONSTANT ? attr(in, ATTR_VALUE).literal : NULL;
    return literal && literal_is_known(literal) ? literal : NULL;
}

const void *constant_element(const Instr *in)
{
    if (in && in->op == OP_BROADCAST && in->operands[0]->shape->type == in->shape->type)
        in = in->operands[0];
    const Literal *literal = constant_literal(in);
    return literal && literal->shape->element_count == 1 ? literal->data : NULL;
}

bool constant_is(const Instr *in, double number)
{
    const void *element = constant_element(in);
    if (!element)
        return false;
    Type type = in->shape->type;
    return element_real(type, element, 0) == number &&
           (!type_is(type, CLASS_COMPLEX) || element_real(type_real_part(type), element, 1) == 0);
}

bool constant_integer(const Instr *in, __int128 *value)
{
    const void *element = constant_element(in);
    if (!element || !type_is(in->shape->type, CLASS_PRED | CLASS_INTEGER))
        return false;
    int64_t wrapped = element_int(in->shape->type, element, 0);
    *value = in->shape->type == TYPE_U64 ? (__int128)(uint64_t)wrapped : wrapped;
    return true;
}
