/* Stopping at the instruction where a NaN or an infinity is born, and saying how. */
#include "interp/element.h"
#include "interp/eval.h"
#include "text/printer.h"

#include <math.h>

/* From the best to the worst. */
typedef enum { FINITE, INFINITE, NOT_A_NUMBER } Health;

static Health element_health(const Tensor *array, int64_t position)
{
    if (!type_is(array->type, CLASS_INEXACT))
        return FINITE;
    ScalarComplex z = element_complex(array->type, array->data, position);
    if (isnan(__real__ z) || isnan(__imag__ z))
        return NOT_A_NUMBER;
    return isinf(__real__ z) || isinf(__imag__ z) ? INFINITE : FINITE;
}

static Health health_of(const Tensor *t)
{
    Health worst = FINITE;
    for (int64_t i = 0; i < t->count; i++)
        worst =
            max64(worst, t->type == TYPE_TUPLE ? health_of(t->elements[i]) : element_health(t, i));
    return worst;
}

/* Whether a result's element comes from the operands' at its own index alone. */
static bool is_elementwise(const Step *s)
{
    return op_has(s->in->op, TRAIT_ELEMENTWISE) ||
           (s->in->op == OP_BITCAST_CONVERT && s->result->count == s->operands[0]->count);
}

/* The worst of what the result's element at a position was computed from. */
static Health sources_health(const Step *s, int64_t position)
{
    Health worst = FINITE;
    for (int k = 0; k < s->in->operand_count; k++) {
        const Tensor *x = s->operands[k];
        worst = max64(worst, is_elementwise(s) && x->dims.count ? element_health(x, position)
                                                                : health_of(x));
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

static void note_operands(Step *s, int64_t position)
{
    for (int k = 0; k < s->in->operand_count; k++) {
        const Tensor *x = s->operands[k];
        Buf text = {0};
        if (x->type == TYPE_TUPLE || x->count == 0)
            continue;
        if (is_elementwise(s) || x->count == 1) {
            buf_text(&text, "is ");
            element_print(&text, x->type, x->data, x->count == 1 ? 0 : position);
        } else {
            print_range(&text, x);
        }
        diag_note(s->eval->diags, NOWHERE, "operand %d, '%s', %s", k, s->in->operands[k]->name,
                  buf_finish(&text, &s->arena));
    }
}

/* Adds an error, or a warning, and the notes that explain it. */
static void report(Step *s, const Tensor *array, int64_t position, bool from_finite)
{
    Diags *diags = s->eval->diags;
    Buf text = {0};
    buf_printf(&text, "'%s' makes ", s->in->name);
    buf_text(&text, element_health(array, position) == INFINITE ? "an infinity" : "a NaN");
    if (array->dims.count)
        buf_printf(&text, " at index %s", tensor_index_text(&s->arena, array, position));
    const char *what = buf_finish(&text, &s->arena);
    if (from_finite)
        step_error(s, "%s from finite operands", what);
    else
        diag_warning(diags, instr_place(s->in), "%s from an infinity", what);
    note_operands(s, position);
    UserLine line = instr_user_line(s->in);
    if (line.line)
        diag_note(diags, NOWHERE, "it comes from %.*s:%lld", STR_ARGS(line.file),
                  (long long)line.line);
    eval_note_callers(s->eval);
}

/* A NaN that is made from an infinity does not stop the run, but the first gets a warning. */
static bool check_array(Step *s, const Tensor *array)
{
    Eval *e = s->eval;
    Health trapped = e->options.trap == TRAP_NAN ? NOT_A_NUMBER : INFINITE;
    for (int64_t i = 0; i < array->count; i++) {
        Health health = element_health(array, i);
        if (health < trapped)
            continue;
        Health sources = sources_health(s, i);
        if (sources == FINITE || (sources < health && !e->warned)) {
            report(s, array, i, sources == FINITE);
            e->warned = true;
        }
        if (sources == FINITE)
            return false;
        if (!is_elementwise(s))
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
