/* Runs computations: instructions in order, with calls, conditionals and loops. Calls go on a stack
 * of frames in the heap, so their depth has no limit. A value is released at its last use, so loops
 * run in bounded memory, and an array that is updated there is updated in place. */
#include "device/device.h"
#include "interp/element.h"
#include "interp/eval.h"

#include <stdlib.h>

/* A rule that applies a computation does recurse, and uses a few KB of stack. */
enum { MAX_APPLICATIONS = 100 };

typedef struct {
    Tensor *value;
    int uses_left;
} Slot;

struct Frame {
    Frame *caller;
    /* NULL at the base of a stack, which waits for one value, and then has it in `held`. */
    const Computation *computation;
    const Instr *at; /* Being evaluated; NULL at the end. */
    Tensor *held;    /* A loop's state while its condition runs; an async-start's operands. */
    int64_t iteration;
    Slot slots[]; /* By instruction id. */
};

/* Takes over a reference. A tuple is taken apart at once, lest it keep its arrays shared. */
static void define(Frame *f, const Instr *in, Tensor *value)
{
    int uses = in->use_count + (in == f->computation->root);
    if (value->type == TYPE_TUPLE) {
        FOR_EACH_USE(use, in) {
            if (use->user->op != OP_GET_TUPLE_ELEMENT)
                continue;
            define(f, use->user, tensor_retain(value->elements[attr_int(use->user, ATTR_INDEX)]));
            uses--;
        }
    }
    if (uses > 0)
        f->slots[in->id] = (Slot){value, uses};
    else
        tensor_release(value);
}

/* A reference to a value; at its last use, the frame's own. */
static Tensor *take(Frame *f, const Instr *in)
{
    Slot *slot = &f->slots[in->id];
    Tensor *value = slot->value;
    if (--slot->uses_left > 0)
        return tensor_retain(value);
    slot->value = NULL;
    return value;
}

/* From `in` on, the first instruction that `define` does not see to. */
static const Instr *next_to_evaluate(const Instr *in)
{
    while (in && (in->op == OP_PARAMETER || in->op == OP_GET_TUPLE_ELEMENT))
        in = in->next;
    return in;
}

/* Starts a computation. Its frame gets references of its own to the arguments. */
static bool enter(Eval *e, const Computation *c, Tensor *const *arguments)
{
    if (e->folding && e->budget-- <= 0)
        return false;
    Frame *f = calloc(1, sizeof *f + c->id_limit * sizeof(Slot));
    if (!f)
        return eval_lacks_memory(e, c->root);
    *f = (Frame){.caller = e->frame, .computation = c, .at = next_to_evaluate(c->first)};
    for (int64_t i = 0; i < c->parameters.count; i++)
        define(f, c->parameters.at[i], tensor_retain(arguments[i]));
    e->frame = f;
    return true;
}

static void leave(Eval *e)
{
    Frame *f = e->frame;
    for (int id = 0; f->at && id < f->computation->id_limit; id++)
        tensor_release(f->slots[id].value);
    tensor_release(f->held);
    e->frame = f->caller;
    free(f);
}

/* Ends the current instruction with a reference to its value; NULL if it failed. */
static bool finish(Frame *f, Tensor *value)
{
    if (!value)
        return false;
    if (f->computation)
        define(f, f->at, value);
    else
        f->held = value;
    f->at = f->computation ? next_to_evaluate(f->at->next) : NULL;
    return true;
}

/* Tests the condition of the current loop on a reference to its state. */
static bool test_loop(Eval *e, Tensor *state)
{
    e->frame->held = state;
    if (e->options.device && DEVICE_STOPPED(e->options.device))
        return false;
    return enter(e, attr_computation(e->frame->at, ATTR_CONDITION), &state);
}

/* True takes the first branch. An index that is out of range takes the last. */
static bool enter_branch(Eval *e, const Instr *in, Tensor *const *operands)
{
    Computations branches = attr(in, ATTR_BRANCHES).computations;
    ScalarInt choice = element_int(operands[0]->type, operands[0]->data, 0);
    if (operands[0]->type == TYPE_PRED)
        choice = !choice;
    if (choice >= (ScalarInt)branches.count)
        choice = branches.count - 1;
    return enter(e, branches.at[choice], &operands[1 + choice]);
}

/* The operation runs when it starts. */
static bool start_async(Eval *e, const Instr *in, Tensor *const *operands)
{
    Tensor *tuple = e->frame->held = tensor_new_tuple(in->operand_count);
    if (!tuple)
        return eval_lacks_memory(e, in);
    for (int i = 0; i < in->operand_count; i++)
        tuple->elements[i] = tensor_retain(operands[i]);
    return enter(e, attr_computation(in, ATTR_CALLS), operands);
}

/* (operands, result, context...), from references to the first two. */
static Tensor *async_tuple(Eval *e, const Instr *in, Tensor *operands, Tensor *result)
{
    Tensor *tuple = tensor_of_shape(in->shape);
    if (!tuple) {
        tensors_release((Tensor *[]){operands, result}, 2);
        eval_lacks_memory(e, in);
        return NULL;
    }
    tensors_release(tuple->elements, 2);
    tuple->elements[0] = operands;
    tuple->elements[1] = result;
    return tuple;
}

/* Either finishes the current instruction or enters a computation for it. */
static bool begin(Eval *e, Tensor **operands)
{
    Frame *f = e->frame;
    const Instr *in = f->at;
    switch (in->op) {
    case OP_CALL:
    case OP_FUSION:
        return enter(e, instr_callee(in, 0), operands);
    case OP_CONDITIONAL:
        return enter_branch(e, in, operands);
    case OP_WHILE:
        f->iteration = 0;
        return test_loop(e, tensor_retain(operands[0]));
    case OP_ASYNC_START:
        return start_async(e, in, operands);
    default:
        return finish(f, eval_instr(e, in, operands));
    }
}

/* Goes on with the current instruction, given a reference to what its callee returned. */
static bool resume(Eval *e, Tensor *value)
{
    Frame *f = e->frame;
    Tensor *held = f->held;
    f->held = NULL;
    if (f->at && f->at->op == OP_ASYNC_START)
        return finish(f, async_tuple(e, f->at, held, value));
    if (!f->at || f->at->op != OP_WHILE)
        return finish(f, value);
    if (!held) {
        f->iteration++;
        return test_loop(e, value);
    }
    bool again = *value->data;
    tensor_release(value);
    if (!again)
        return finish(f, held);
    bool ok = enter(e, attr_computation(f->at, ATTR_BODY), &held);
    tensor_release(held);
    return ok;
}

static bool advance(Eval *e)
{
    Frame *f = e->frame;
    const Instr *in = f->at;
    if (!in) {
        Tensor *value = take(f, f->computation->root);
        leave(e);
        return resume(e, value);
    }
    Tensor *few[8] = {0};
    int count = in->operand_count;
    Tensor **operands = count <= COUNT_OF(few) ? few : malloc(count * sizeof *operands);
    if (!operands)
        return eval_lacks_memory(e, in);
    for (int i = 0; i < count; i++)
        operands[i] = take(f, in->operands[i]);
    bool ok = begin(e, operands);
    tensors_release(operands, count);
    if (operands != few)
        free(operands);
    return ok;
}

/* Runs until only `base` is left, and removes that too. Returns its value, or NULL. */
static Tensor *run_down_to(Eval *e, Frame *base, bool ok)
{
    while (ok && e->frame != base)
        ok = advance(e);
    while (e->frame != base)
        leave(e);
    e->frame = base->caller;
    if (!ok)
        tensors_release(&base->held, 1);
    return base->held;
}

static Tensor *run_computation(Eval *e, const Computation *c, Tensor *const *arguments)
{
    Frame base = {.caller = e->frame};
    e->frame = &base;
    return run_down_to(e, &base, enter(e, c, arguments));
}

Tensor *step_call(Step *s, const Computation *c, Tensor *const *arguments)
{
    Eval *e = s->eval;
    if (e->applications == MAX_APPLICATIONS) {
        step_error(s, "reductions, maps and sorts are nested more than %d deep, which is the limit",
                   MAX_APPLICATIONS);
        return NULL;
    }
    e->applications++;
    Tensor *result = run_computation(e, c, arguments);
    e->applications--;
    return result;
}

Callers eval_callers(Arena *arena, const Eval *e)
{
    enum { MOST_CALLERS = 32 };
    Callers callers = {0};
    for (const Frame *f = e->frame; f && callers.count < MOST_CALLERS; f = f->caller)
        if (f != e->frame && f->at)
            VEC_PUSH(arena, &callers, {f->at, f->iteration});
    return callers;
}

Tensor *interp_run(const Module *m, Tensor *const *arguments, InterpOptions options, Diags *diags)
{
    Eval e = {.options = options, .diags = diags};
    e.appliers.arena = e.plans.arena = &e.arena;
    random_seed(e.random, options.seed);
    if (options.trap == TRAP_NAN_IN_RESULT)
        tape_begin(&e, m->entry, arguments);
    Tensor *result = run_computation(&e, m->entry, arguments);
    if (e.tape && !tape_end(&e, result))
        tensors_release(&result, 1);
    arena_free(&e.arena);
    return result;
}

/* Copies a value into a literal of zeros, if it has the literal's dimensions. */
static bool fill_literal(Literal *l, const Tensor *value)
{
    if (value->type != l->shape->type || !ints_equal(value->dims, l->shape->dims))
        return false;
    if (l->data)
        memcpy(l->data, value->data, tensor_bytes(value));
    for (int64_t i = 0; value->type == TYPE_TUPLE && i < value->count; i++)
        if (!fill_literal(&l->elements[i], value->elements[i]))
            return false;
    return true;
}

static Tensor *run_on_literals(Eval *e, const Instr *in, const Literal *const *literals)
{
    Tensor **operands = NEW_ARRAY(&e->arena, Tensor *, in->operand_count);
    bool ok = true;
    for (int i = 0; ok && i < in->operand_count; i++)
        ok = (operands[i] = tensor_borrow_literal(literals[i]));
    Frame base = {.at = in};
    e->frame = &base;
    Tensor *result = run_down_to(e, &base, ok && begin(e, operands));
    tensors_release(operands, in->operand_count);
    return result;
}

const Literal *interp_fold(const Instr *in, const Literal *const *operands, int64_t *budget)
{
    if (in->op == OP_PARAMETER || in->shape->has_dynamic || in->shape->node_count > *budget)
        return NULL;
    Diags ignored = {0};
    Eval e = {.diags = &ignored, .folding = true, .budget = *budget};
    e.appliers.arena = &e.arena;
    Tensor *result = run_on_literals(&e, in, operands);
    Literal *l = result ? literal_new(&in->parent->module->arena, in->shape) : NULL;
    if (l && !fill_literal(l, result))
        l = NULL;
    *budget = max64(e.budget, 0);
    tensor_release(result);
    arena_free(&e.arena);
    diags_free(&ignored);
    return l;
}
