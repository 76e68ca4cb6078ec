#include "custom/custom_call.h"
#include "interp/eval.h"

static const CustomCall *description_of(Step *s)
{
    Eval *e = s->eval;
    CustomCall *call = map_get(&e->plans, s->in);
    if (call)
        return call;
    call = NEW(&e->arena, CustomCall);
    if (!custom_call_describe(&e->arena, s->in, e->options.custom_calls, call, e->diags))
        return NULL;
    map_put(&e->plans, s->in, call);
    return call;
}

/* The elements of the arrays within some values, at the bounds of their shapes. NULL after adding
 * an error. */
static void **arrays_of(Step *s, Tensor *const *values, int count, ShapeList shapes)
{
    void **data = NEW_ARRAY(&s->arena, void *, shapes.count + 1);
    for (int64_t i = 0, next = 0; i < count; i++) {
        Tensors arrays = tensor_arrays(&s->arena, values[i]);
        FOR_EACH(array, arrays) {
            Ints bounds = shapes.at[next]->dims;
            Tensor *whole = ints_equal((*array)->dims, bounds)
                                ? *array
                                : step_hold(s, tensor_resize(*array, bounds));
            if (!whole)
                return NULL;
            data[next++] = whole->data;
        }
    }
    return data;
}

bool eval_custom_call(Step *s)
{
    const CustomCall *call = description_of(s);
    if (!call)
        return false;
    if (call->kind == CUSTOM_MARKER) {
        bool is_one =
            s->in->operand_count == 1 && shape_same(s->in->shape, s->in->operands[0]->shape);
        return is_one ? eval_forward(s) : eval_tuple(s);
    }
    if (!step_yield(s, tensor_of_shape(s->in->shape)))
        return false;
    if (call->kind == CUSTOM_TOP_K)
        return eval_topk(s);
    void **operands = arrays_of(s, s->operands, s->in->operand_count, call->operands);
    return operands && custom_call_run(call, operands, arrays_of(s, &s->result, 1, call->results),
                                       s->eval->diags);
}
