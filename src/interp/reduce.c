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

static bool is_float_sum(const Computation *c)
{
    const Instr *root = c->root;
    return root->op == OP_ADD && type_is(root->shape->type, CLASS_FLOAT) &&
           root->operands[0]->op == OP_PARAMETER && root->operands[1]->op == OP_PARAMETER &&
           root->operands[0] != root->operands[1];
}

/* Any order of summation is allowed, and this one is nearest to them all: in f64, rounding once. */
static bool sum_rows(Step *s, const Tensor *rows, int64_t length)
{
    Tensor *init = s->operands[1], *result = step_output(s, 0);
    for (int64_t i = 0; i < result->count; i++) {
        double sum = load_real(init->type, init->data);
        for (int64_t j = 0; j < length; j++)
            sum += load_real(rows->type, tensor_at(rows, i * length + j));
        store_real(result->type, tensor_at(result, i), sum);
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
    if (is_float_sum(attr_computation(s->in, ATTR_TO_APPLY)))
        return step_spend(s, results, length) && sum_rows(s, rows[0], length);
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
