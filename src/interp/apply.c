/* Applying a computation to elements, as reductions and sorts do millions of times. Nearly every
 * such computation is a few elementwise operations on scalars, which need no tensors: each
 * instruction gets a cell. Any other is run like a call. */
#include "analysis/reducer.h"
#include "interp/element.h"
#include "interp/eval.h"

typedef struct {
    Operation op;
    char *result, *operands[MAX_ELEMENT_OPERANDS];
} Action;

struct Applier {
    const Computation *computation;
    Instrs results;
    Cell *cells; /* By instruction id. NULL if the computation is not that simple. */
    VEC(Action) actions;
    Tensor **arguments; /* Room for those of a call. */
};

/* Arranges for the instruction's cell to get its value, if that can be done. */
static bool plan_instr(Arena *arena, Applier *a, const Instr *in)
{
    if (!shape_is_scalar(in->shape))
        return in->op == OP_TUPLE && instr_is_root(in) && in->use_count == 0;
    if (in->op == OP_PARAMETER)
        return true;
    Action action = {.result = a->cells[in->id].bytes};
    if (in->op == OP_CONSTANT) {
        const char *value = attr(in, ATTR_VALUE).literal->data;
        if (value)
            element_copy(action.result, value, type_bytes(in->shape->type));
        return value;
    }
    action.op = operation_of(in);
    if (!action.op.apply)
        return false;
    for (int i = 0; i < in->operand_count; i++)
        action.operands[i] = a->cells[in->operands[i]->id].bytes;
    VEC_PUSH(arena, &a->actions, action);
    return true;
}

Applier *applier_of(Step *s, const Computation *c)
{
    Eval *e = s->eval;
    Applier *a = map_get(&e->appliers, c);
    if (a)
        return a;
    a = NEW(&e->arena, Applier);
    map_put(&e->appliers, c, a);
    a->computation = c;
    a->results = c->root->op == OP_TUPLE ? instr_operands(c->root) : (Instrs){&c->root, 1};
    a->arguments = NEW_ARRAY(&e->arena, Tensor *, c->parameters.count);
    a->cells = e->options.trap && !e->tape ? NULL : NEW_ARRAY(&e->arena, Cell, c->id_limit);
    FOR_EACH_INSTR(in, c)
        if (a->cells && !plan_instr(&e->arena, a, in))
            a->cells = NULL;
    return a;
}

Tensor *applier_argument(Step *s, const Applier *a, int parameter, Tensor *array)
{
    return step_convert(s, array, a->computation->parameters.at[parameter]->shape->type);
}

Type applier_result_type(const Applier *a, int result)
{
    const Shape *shape = a->computation->root->shape;
    return (shape_is_tuple(shape) ? shape->elements.at[result] : shape)->type;
}

static bool call_on_tensors(Step *s, Applier *a, char *const *arguments, char *const *results)
{
    InstrVec parameters = a->computation->parameters;
    bool ok = true;
    for (int64_t i = 0; ok && i < parameters.count; i++) {
        Tensor *scalar = a->arguments[i] = tensor_new(parameters.at[i]->shape->type, NO_INTS);
        if (scalar)
            memcpy(scalar->data, arguments[i], tensor_bytes(scalar));
        ok = scalar || eval_lacks_memory(s->eval, s->in);
    }
    Tensor *value = ok ? step_call(s, a->computation, a->arguments) : NULL;
    tensors_release(a->arguments, parameters.count);
    if (!value)
        return false;
    Tensors scalars = tensor_parts(&value);
    for (int64_t i = 0; i < scalars.count; i++)
        memcpy(results[i], scalars.at[i]->data, tensor_bytes(scalars.at[i]));
    tensor_release(value);
    return true;
}

bool applier_call(Step *s, Applier *a, char *const *arguments, char *const *results)
{
    if (!a->cells)
        return call_on_tensors(s, a, arguments, results);
    FOR_EACH(parameter, a->computation->parameters)
        element_copy(a->cells[(*parameter)->id].bytes, *arguments++,
                     type_bytes((*parameter)->shape->type));
    FOR_EACH(action, a->actions)
        action->op.apply(&action->op, action->result, action->operands);
    FOR_EACH(result, a->results)
        element_copy(*results++, a->cells[(*result)->id].bytes, type_bytes((*result)->shape->type));
    return step_spend(s, max64(a->actions.count, 1), 1);
}

static Type parameter_type(const Reducer *f, int number)
{
    return f->computation->parameters.at[number]->shape->type;
}

/* A sum in 64 bits is nearest to those in all the orders that are allowed. */
static Operation plain_operation(const Reducer *f, int array)
{
    Opcode op = reducer_operation(f->computation, array);
    Type type = parameter_type(f, array);
    bool is_sum = op == OP_ADD && type_is(type, CLASS_INEXACT);
    return operation_accumulating(op, is_sum ? type_widest(type) : working_type(type), type);
}

Reducer reducer_begin(Step *s, AttrId computation, int count)
{
    const Computation *c = attr_computation(s->in, computation);
    Reducer f = {applier_of(s, c), c, count, .cells = NEW_ARRAY(&s->arena, char *, 3 * count)};
    for (int k = 0; k < 3 * count; k++)
        f.cells[k] = NEW(&s->arena, Cell)->bytes;
    f.plain = reducer_is_plain(c) ? NEW_ARRAY(&s->arena, Operation, count) : NULL;
    for (int k = 0; f.plain && k < count; k++)
        f.plain[k] = plain_operation(&f, k);
    return f;
}

static Type gathered_type(const Reducer *f, int array)
{
    return f->plain ? f->plain[array].type : parameter_type(f, array);
}

void reducer_load(Reducer *f, Tensor *const *arrays, int64_t position)
{
    for (int k = 0; k < f->count; k++) {
        Cell first;
        element_convert(parameter_type(f, k), first.bytes, arrays[k]->type,
                        tensor_at(arrays[k], position));
        element_convert(gathered_type(f, k), f->cells[k], parameter_type(f, k), first.bytes);
    }
}

bool reducer_add(Step *s, Reducer *f, Tensor *const *arrays, int64_t position)
{
    char **terms = f->cells + f->count, **results = terms + f->count;
    for (int k = 0; k < f->count; k++) {
        element_convert(parameter_type(f, f->count + k), terms[k], arrays[k]->type,
                        tensor_at(arrays[k], position));
        if (f->plain)
            f->plain[k].apply(&f->plain[k], f->cells[k], (char *[]){f->cells[k], terms[k]});
    }
    if (f->plain)
        return step_spend(s, f->count, 1);
    if (!applier_call(s, f->applier, f->cells, results))
        return false;
    for (int k = 0; k < f->count; k++)
        element_convert(parameter_type(f, k), f->cells[k], applier_result_type(f->applier, k),
                        results[k]);
    return true;
}

void reducer_store(Step *s, const Reducer *f, int64_t position)
{
    for (int k = 0; k < f->count; k++) {
        Cell last;
        element_convert(parameter_type(f, k), last.bytes, gathered_type(f, k), f->cells[k]);
        element_convert(step_output(s, k)->type, tensor_at(step_output(s, k), position),
                        parameter_type(f, k), last.bytes);
    }
}

bool reducer_into(Step *s, Reducer *f, int64_t target, Tensor *const *arrays, int64_t source)
{
    reducer_load(f, tensor_parts(&s->result).at, target);
    if (!reducer_add(s, f, arrays, source))
        return false;
    reducer_store(s, f, target);
    return true;
}
