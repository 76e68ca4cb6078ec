/* Evaluating one instruction: finding its rule, and the services that rules share. */
#include "device/describe.h"
#include "infer/infer.h"
#include "interp/eval.h"

static const struct {
    Rule *rule;
    bool fills;
} rules[OP_COUNT] = {
#define FILLS(op, name) [OP_##op] = {eval_##name, true},
#define MAKES(op, name) [OP_##op] = {eval_##name, false},
#include "interp/rule.def"
};

bool step_error(Step *s, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    diag_add(s->eval->diags, SEVERITY_ERROR, instr_place(s->in), format, args);
    va_end(args);
    return false;
}

bool eval_lacks_memory(Eval *e, const Instr *in)
{
    return diag_error(e->diags, instr_place(in),
                      "not enough memory to compute '%s', whose result %s takes %.3g GB", in->name,
                      shape_text(&e->arena, in->shape), (double)shape_bytes(in->shape) / 1e9);
}

bool step_spend(Step *s, int64_t count, int64_t each)
{
    Eval *e = s->eval;
    int64_t work;
    if (!e->folding)
        return true;
    if (count < 0 || each < 0 || !checked_multiply(count, each, &work) || work > e->budget)
        return false;
    e->budget -= work;
    return true;
}

bool step_yield(Step *s, Tensor *result)
{
    s->result = result;
    return result || eval_lacks_memory(s->eval, s->in);
}

Tensor *step_hold(Step *s, Tensor *temporary)
{
    if (temporary)
        VEC_PUSH(&s->arena, &s->temporaries, temporary);
    else
        eval_lacks_memory(s->eval, s->in);
    return temporary;
}

Tensor *step_temporary(Step *s, Type type, Ints dims)
{
    return step_spend(s, ints_product(dims), 1) ? step_hold(s, tensor_new(type, dims)) : NULL;
}

Tensor *step_materialize(Step *s, const View *from, Type type)
{
    Tensor *copy = step_temporary(s, type, view_dims(from));
    if (copy) {
        View to = view_of(copy);
        view_copy(&to, from);
    }
    return copy;
}

Tensor *step_arrange(Step *s, Tensor *array, Ints axes, Type type)
{
    if (ints_are_iota(axes) && type == array->type)
        return array;
    View from = view_of(array);
    view_select(&from, axes);
    return step_materialize(s, &from, type);
}

Tensor *step_convert(Step *s, Tensor *array, Type type)
{
    View from = view_of(array);
    return type == array->type ? array : step_materialize(s, &from, type);
}

Tensor *step_writable(Step *s, int operand, Type type)
{
    Tensor *array = s->operands[operand];
    if (array->references > 1 || array->borrowed || array->type != type) {
        View from = view_of(array);
        array = step_materialize(s, &from, type);
    }
    return array ? tensor_retain(array) : NULL;
}

/* Zeros of the instruction's shape; but if `dims.at` is set, each array has those dimensions. */
static bool allocate_result(Step *s, Ints dims)
{
    const Shape *shape = s->in->shape;
    if (!step_spend(s, shape_is_tuple(shape) ? shape_bytes(shape) : shape->element_count, 1))
        return false;
    if (!dims.at)
        return step_yield(s, tensor_of_shape(shape));
    if (!shape_is_tuple(shape))
        return step_yield(s, tensor_new(shape->type, dims));
    if (!step_yield(s, tensor_new_tuple(shape->elements.count)))
        return false;
    for (int64_t i = 0; i < shape->elements.count; i++)
        if (!(s->result->elements[i] = tensor_new(shape->elements.at[i]->type, dims)))
            return eval_lacks_memory(s->eval, s->in);
    return true;
}

static bool is_empty_array(const Tensor *t)
{
    return t->type != TYPE_TUPLE && t->count == 0;
}

/* Folding meets what a run never does: older forms, and instructions without a meaning. */
static bool can_fold(const Instr *in)
{
    if (op_has(in->op, TRAIT_EFFECT) || op_is_exchange(in->op) || in->op == OP_CUSTOM_CALL)
        return false;
    int first_start = in->op == OP_DYNAMIC_SLICE ? 1 : in->op == OP_DYNAMIC_UPDATE_SLICE ? 2 : 0;
    bool has_vector_start =
        first_start && first_start < in->operand_count && in->operands[first_start]->shape->rank;
    bool is_old = has_vector_start || (in->op == OP_SELECT && !shape_is_array(in->shape)) ||
                  in->op == (attr_present(in, ATTR_TO_APPLY) ? OP_TOPK : OP_SORT);
    return !is_old && infer_check_runnable(in, NULL);
}

static bool apply_rule(Step *s)
{
    Opcode op = op_has(s->in->op, TRAIT_ELEMENTWISE) ? OP_ADD : s->in->op;
    if (s->eval->folding && !can_fold(s->in))
        return false;
    Ints dims = NO_INTS;
    if (!step_spend(s, 1, 1) || (step_is_dynamic(s) && !step_fit(s, &dims)))
        return false;
    if (!rules[op].fills)
        return rules[op].rule(s);
    return allocate_result(s, dims) && (is_empty_array(s->result) || rules[op].rule(s));
}

/* The tape needs the operands as they were, so none is updated in place. */
static bool apply_on_tape(Step *s)
{
    Tensor **operands = NEW_ARRAY(&s->arena, Tensor *, s->in->operand_count);
    for (int i = 0; i < s->in->operand_count; i++)
        operands[i] = step_hold(s, tensor_retain(s->operands[i]));
    if (!apply_rule(s))
        return false;
    if (!s->eval->applications)
        tape_record(s->eval, s->in, operands, s->result);
    return true;
}

Tensor *eval_instr(Eval *e, const Instr *in, Tensor **operands)
{
    Step s = {.eval = e, .in = in, .operands = operands};
    bool ok = e->options.trap == TRAP_NAN_IN_RESULT
                  ? apply_on_tape(&s)
                  : apply_rule(&s) && (!e->options.trap || step_check_trap(&s));
    if (!ok)
        tensors_release(&s.result, 1);
    tensors_release(s.temporaries.at, s.temporaries.count);
    arena_free(&s.arena);
    return s.result;
}
