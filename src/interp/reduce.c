/* The opcodes that apply a computation across arrays: map and reduce. */
#include "interp/element.h"
#include "interp/eval.h"

bool eval_map(Step *s)
{
    int count = s->in->operand_count;
    Applier *f = applier_of(s, attr_computation(s->in, ATTR_TO_APPLY));
    Tensor **arrays = NEW_ARRAY(&s->arena, Tensor *, count);
    char **arguments = NEW_ARRAY(&s->arena, char *, count);
    for (int k = 0; k < count; k++)
        if (!(arrays[k] = applier_argument(s, f, k, s->operands[k])))
            return false;
    for (int64_t i = 0; i < s->result->count; i++) {
        Cell value;
        for (int k = 0; k < count; k++)
            arguments[k] = tensor_at(arrays[k], i);
        if (!applier_call(s, f, arguments, (char *[]){value.bytes}))
            return false;
        element_convert(s->result->type, tensor_at(s->result, i), applier_result_type(f, 0),
                        value.bytes);
    }
    return true;
}

/* With the reduced axes moved last, each result is a fold of one row. */
bool eval_reduce(Step *s)
{
    int count = s->in->operand_count / 2;
    Ints reduced = ints_sorted(&s->arena, attr_ints(s->in, ATTR_DIMENSIONS));
    Ints kept = ints_complement(&s->arena, reduced, s->operands[0]->dims.count);
    Ints order = ints_concat(&s->arena, kept, reduced);
    Tensor **rows = NEW_ARRAY(&s->arena, Tensor *, count);
    for (int k = 0; k < count; k++)
        if (!(rows[k] = step_arrange(s, s->operands[k], order, s->operands[k]->type)))
            return false;
    int64_t results = step_output(s, 0)->count, length = results ? rows[0]->count / results : 0;
    Reducer f = reducer_begin(s, ATTR_TO_APPLY, count);
    for (int64_t i = 0; i < results; i++) {
        reducer_load(&f, s->operands + count, 0);
        for (int64_t j = 0; j < length; j++)
            if (!reducer_add(s, &f, rows, i * length + j))
                return false;
        reducer_store(s, &f, i);
    }
    return true;
}
