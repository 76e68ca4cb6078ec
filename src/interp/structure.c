/* The opcodes that build, take apart or pass on whole values. */
#include "interp/eval.h"

bool eval_constant(Step *s)
{
    const Literal *value = attr(s->in, ATTR_VALUE).literal;
    if (!literal_is_known(value))
        return step_error(s,
                          "constant '%s' was printed as {...}, so its value is unknown; dump the "
                          "module again with --xla_dump_large_constants=true",
                          s->in->name);
    return step_yield(s, tensor_borrow_literal(value));
}

bool eval_tuple(Step *s)
{
    if (!step_yield(s, tensor_new_tuple(s->in->operand_count)))
        return false;
    for (int i = 0; i < s->in->operand_count; i++)
        s->result->elements[i] = tensor_retain(s->operands[i]);
    return true;
}

static bool yield_element(Step *s, int64_t index)
{
    return step_yield(s, tensor_retain(s->operands[0]->elements[index]));
}

bool eval_get_tuple_element(Step *s)
{
    return yield_element(s, attr_int(s->in, ATTR_INDEX));
}

/* An array may be declared in another precision than its operand. */
bool eval_forward(Step *s)
{
    Tensor *value = s->operands[0];
    if (shape_is_array(s->in->shape))
        value = step_convert(s, value, s->in->shape->type);
    return value && step_yield(s, tensor_retain(value));
}

/* (copy, original, context) */
bool eval_copy_start(Step *s)
{
    if (!step_yield(s, tensor_new_tuple(3)))
        return false;
    Tensor **elements = s->result->elements;
    elements[0] = tensor_retain(s->operands[0]);
    elements[1] = tensor_retain(s->operands[0]);
    elements[2] = tensor_new(TYPE_U32, NO_INTS);
    return elements[2] || eval_lacks_memory(s->eval, s->in);
}

bool eval_copy_done(Step *s)
{
    return yield_element(s, 0);
}

bool eval_async_done(Step *s)
{
    return yield_element(s, 1);
}

bool eval_after_all(Step *s)
{
    return step_yield(s, tensor_new(TYPE_TOKEN, NO_INTS));
}
