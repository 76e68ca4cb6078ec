/* Stopping at the instruction where a NaN or an infinity is born, and saying how. */
#include "interp/trap.h"

#include "interp/element.h"
#include "text/printer.h"

#include <math.h>

Health element_health(const Tensor *array, int64_t position)
{
    if (!type_is(array->type, CLASS_INEXACT))
        return FINITE;
    ScalarComplex z = element_complex(array->type, array->data, position);
    if (isnan(__real__ z) || isnan(__imag__ z))
        return NOT_A_NUMBER;
    return isinf(__real__ z) || isinf(__imag__ z) ? INFINITE : FINITE;
}

Health tensor_health(const Tensor *t)
{
    Health worst = FINITE;
    bool may_be_bad = t->type == TYPE_TUPLE || type_is(t->type, CLASS_INEXACT);
    for (int64_t i = 0; may_be_bad && worst < NOT_A_NUMBER && i < t->count; i++)
        worst = max64(worst,
                      t->type == TYPE_TUPLE ? tensor_health(t->elements[i]) : element_health(t, i));
    return worst;
}

bool event_is_elementwise(const Event *event)
{
    return op_has(event->in->op, TRAIT_ELEMENTWISE) ||
           (event->in->op == OP_BITCAST_CONVERT &&
            event->result->count == event->operands[0]->count);
}

/* The worst of what the result's element at a position was computed from. */
static Health sources_health(const Event *event, int64_t position)
{
    Health worst = FINITE;
    for (int k = 0; k < event->in->operand_count; k++) {
        const Tensor *x = event->operands[k];
        worst =
            max64(worst, event_is_elementwise(event) && x->dims.count ? element_health(x, position)
                                                                      : tensor_health(x));
    }
    return worst;
}

/* The least and the greatest of a real array. */
static void print_range(Buf *out, const Tensor *x)
{
    int64_t least = 0, greatest = 0;
    for (int64_t i = 0; i < x->count; i++) {
        double value = element_real(x->type, x->data, i);
        least = value < element_real(x->type, x->data, least) ? i : least;
        greatest = value > element_real(x->type, x->data, greatest) ? i : greatest;
    }
    buf_text(out, "has values from ");
    element_print(out, x->type, x->data, least);
    buf_text(out, " to ");
    element_print(out, x->type, x->data, greatest);
}

void event_note_operands(const Event *event, int64_t position, Diags *diags)
{
    for (int k = 0; k < event->in->operand_count; k++) {
        const Tensor *x = event->operands[k];
        Buf text = {0};
        if (x->type == TYPE_TUPLE || x->count == 0)
            continue;
        if (event_is_elementwise(event) || x->count == 1) {
            buf_text(&text, "is ");
            element_print(&text, x->type, x->data, x->count == 1 ? 0 : position);
        } else {
            print_range(&text, x);
        }
        diag_note(diags, NOWHERE, "operand %d, '%s', %s", k, event->in->operands[k]->name,
                  buf_view(&text).at);
        buf_free(&text);
    }
}

void event_note_callers(const Event *event, bool only_loops, Diags *diags)
{
    enum { MOST_CALLS = 4 };
    int calls = 0;
    FOR_EACH(caller, event->callers) {
        const Instr *in = caller->in;
        if (in->op == OP_WHILE)
            diag_note(diags, instr_place(in), "in iteration %lld of '%s', counting from 0",
                      (long long)caller->iteration, in->name);
        else if (!only_loops && calls++ < MOST_CALLS)
            diag_note(diags, instr_place(in), "called by '%s'", in->name);
    }
}

const char *event_text(Arena *arena, const Event *event, const Tensor *array, int64_t position)
{
    return arena_printf(arena, "'%s' makes %s%s%s", event->in->name,
                        element_health(array, position) == INFINITE ? "an infinity" : "a NaN",
                        array->dims.count ? " at index " : "",
                        array->dims.count ? tensor_index_text(arena, array, position) : "");
}

Trail event_trail(Arena *arena, const Event *event, TrailKind kind)
{
    InstrVec calls = {0};
    VEC_PUSH(arena, &calls, (Instr *)event->in);
    FOR_EACH(caller, event->callers)
        VEC_PUSH(arena, &calls, (Instr *)caller->in);
    return trail_through(arena, instrs_of(calls), kind);
}

const char *event_line(Arena *arena, const Event *event)
{
    Trail stack = trail_user_frames(arena, event_trail(arena, event, TRAIL_STACK));
    return stack.count ? arena_printf(arena, "%.*s:%lld", STR_ARGS(VEC_LAST(&stack).file),
                                      (long long)VEC_LAST(&stack).line)
                       : NULL;
}

/* Adds an error, or a warning, and the notes that explain it. */
static void report(Step *s, Event event, const Tensor *array, int64_t position, bool from_finite)
{
    Diags *diags = s->eval->diags;
    event.callers = eval_callers(&s->arena, s->eval);
    const char *what = event_text(&s->arena, &event, array, position);
    if (from_finite)
        step_error(s, "%s from finite operands", what);
    else
        diag_warning(diags, instr_place(s->in), "%s from an infinity", what);
    event_note_operands(&event, position, diags);
    const char *line = event_line(&s->arena, &event);
    if (line)
        diag_note(diags, NOWHERE, "it comes from %s", line);
    event_note_callers(&event, false, diags);
}

/* A NaN that is made from an infinity does not stop the run, but the first gets a warning. */
static bool check_array(Step *s, const Tensor *array)
{
    Eval *e = s->eval;
    Event event = {s->in, s->operands, .result = s->result};
    Health trapped = e->options.trap == TRAP_NAN ? NOT_A_NUMBER : INFINITE;
    for (int64_t i = 0; i < array->count; i++) {
        Health health = element_health(array, i);
        if (health < trapped)
            continue;
        Health sources = sources_health(&event, i);
        if (sources == FINITE || (sources < health && !e->warned)) {
            report(s, event, array, i, sources == FINITE);
            e->warned = true;
        }
        if (sources == FINITE)
            return false;
        if (!event_is_elementwise(&event))
            break;
    }
    return true;
}

bool step_check_trap(Step *s)
{
    Opcode op = s->in->op;
    bool only_moves = op == OP_CONSTANT || op == OP_TUPLE || op == OP_DYNAMIC_UPDATE_SLICE ||
                      op_has(op, TRAIT_FORWARDS | TRAIT_TRANSFER | TRAIT_COLLECTIVE);
    if (only_moves)
        return true;
    Tensors arrays = tensor_arrays(&s->arena, s->result);
    FOR_EACH(array, arrays)
        if (type_is((*array)->type, CLASS_INEXACT) && !check_array(s, *array))
            return false;
    return true;
}
