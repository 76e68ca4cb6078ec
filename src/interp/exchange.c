/* Transfers and collectives, which the device carries out. */
#include "device/exchange.h"
#include "device/describe.h"
#include "interp/eval.h"

static const Exchange *description_of(Step *s)
{
    Eval *eval = s->eval;
    const Exchange *x = map_get(&eval->plans, s->in);
    if (!x && (x = exchange_describe(&eval->arena, s->in, eval->diags)))
        map_put(&eval->plans, s->in, (void *)x);
    return x;
}

static void **data_of(Arena *arena, Tensor *const *arrays, int64_t count)
{
    void **data = NEW_ARRAY(arena, void *, count);
    for (int64_t i = 0; i < count; i++)
        data[i] = arrays[i]->data;
    return data;
}

bool eval_exchange(Step *s)
{
    Device *device = s->eval->options.device;
    if (!device)
        return step_error(s, "%s needs a device to run on", op_name(s->in->op));
    const Exchange *x = description_of(s);
    if (!x)
        return false;

    VEC(Tensor *) inputs = {0};
    for (int i = 0; i < s->in->operand_count; i++) {
        Tensors arrays = tensor_arrays(&s->arena, s->operands[i]);
        FOR_EACH(array, arrays)
            VEC_PUSH(&s->arena, &inputs, *array);
    }
    ShapeList shapes = shape_arrays(&s->arena, s->in->shape);
    Tensor **outputs = NEW_ARRAY(&s->arena, Tensor *, shapes.count);
    for (const Forward *f = x->forwards; f < x->forwards + x->forward_count; f++)
        outputs[f->output] = f->input < 0 ? NULL : inputs.at[f->input];
    for (int64_t i = 0; i < shapes.count; i++)
        if (!outputs[i] &&
            !(outputs[i] = step_temporary(s, shapes.at[i]->type, shapes.at[i]->dims)))
            return false;

    Tensor *const *next = outputs;
    return device->exchange(device, x, (const void **)data_of(&s->arena, inputs.at, inputs.count),
                            data_of(&s->arena, outputs, shapes.count)) &&
           step_yield(s, tensor_assemble(s->in->shape, &next));
}
