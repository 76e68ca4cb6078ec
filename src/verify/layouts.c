/* The rules of VERIFY_LAYOUTS: where no copy is made, an array keeps the order of its axes. Tiles
 * and memory spaces are a backend's own matter. */
#include "verify/verifier.h"

/* The shapes agree. */
static bool same_layouts(const Shape *a, const Shape *b)
{
    if (a == b)
        return true;
    for (int64_t i = 0; i < a->elements.count; i++)
        if (!same_layouts(a->elements.at[i], b->elements.at[i]))
            return false;
    return ints_equal(a->layout.minor_to_major, b->layout.minor_to_major);
}

bool verifier_shapes_match(const Verifier *v, const Shape *a, const Shape *b)
{
    return shapes_agree(a, b) && (v->level != VERIFY_LAYOUTS || same_layouts(a, b));
}

const char *verifier_show(Verifier *v, const Shape *s)
{
    return v->level == VERIFY_LAYOUTS ? shape_text_with_layout(&v->arena, s)
                                      : shape_text(&v->arena, s);
}

static bool check_operand(Verifier *v, const Instr *in, int operand, const Shape *wanted,
                          const char *whose)
{
    const Shape *s = in->operands[operand]->shape;
    return same_layouts(s, wanted) ||
           instr_error(v->diags, in, operand_place(in, operand),
                       "operand %d is %s, but must have the layout of %s, %s", operand,
                       verifier_show(v, s), whose, verifier_show(v, wanted));
}

static bool check_result(Verifier *v, const Instr *in, const Shape *wanted)
{
    return same_layouts(in->shape, wanted) ||
           instr_error(v->diags, in, instr_place(in),
                       "the result is declared as %s, but would have the layout %s",
                       verifier_show(v, in->shape), verifier_show(v, wanted));
}

/* A branch takes one operand, after the selector; any other callee takes them all. */
static bool check_callee_layouts(Verifier *v, const Instr *in)
{
    for (int i = 0; i < instr_callee_count(in); i++) {
        const Computation *callee = instr_callee(in, i);
        int first = in->op == OP_CONDITIONAL ? i + 1 : 0;
        for (int p = 0; p < callee->parameters.count; p++)
            if (!check_operand(v, in, first + p, callee->parameters.at[p]->shape, "its parameter"))
                return false;
        if (in->op == OP_CONDITIONAL && !check_result(v, in, callee->root->shape))
            return false;
    }
    return in->op != OP_WHILE || check_result(v, in, attr_computation(in, ATTR_BODY)->root->shape);
}

static bool keeps_layout(Opcode op)
{
    return op_has(op, TRAIT_ELEMENTWISE) || op == OP_CONCATENATE || op == OP_SLICE ||
           op == OP_DYNAMIC_SLICE || op == OP_DYNAMIC_UPDATE_SLICE || op == OP_PAD ||
           op == OP_REVERSE || op == OP_MAP || op == OP_REDUCE_WINDOW ||
           op == OP_SELECT_AND_SCATTER;
}

/* A fusion's insides are never stored, so their layouts mean nothing. */
static bool check_kept(Verifier *v, const Instr *in)
{
    if (!shape_is_array(in->shape) || computation_is_fused(in->parent))
        return true;
    for (int i = 0; i < in->operand_count; i++)
        if (in->operands[i]->shape->rank == in->shape->rank &&
            !check_operand(v, in, i, in->shape, "the result"))
            return false;
    return true;
}

/* Tiles may pad either side, so only plain arrays must have one size. */
static bool check_bitcast(Verifier *v, const Instr *in)
{
    const Shape *x = in->operands[0]->shape;
    return x->layout.details || in->shape->layout.details || infer_check_runnable(in, v->diags);
}

static bool check_constraints(Verifier *v, const Instr *in)
{
    const Shape *constraints = attr(in, ATTR_LAYOUT_CONSTRAINTS).shape;
    for (int i = 0; constraints && i < in->operand_count; i++)
        if (!check_operand(v, in, i, constraints->elements.at[i], "its constraint"))
            return false;
    return true;
}

bool verify_layouts(Verifier *v, const Instr *in)
{
    if (keeps_layout(in->op))
        return check_kept(v, in);
    if (in->op == OP_BITCAST)
        return check_bitcast(v, in);
    if (in->op == OP_CUSTOM_CALL)
        return check_constraints(v, in);
    if (!op_passes_values_on(in->op))
        return true;
    bool calls = op_has(in->op, TRAIT_CONTROL_FLOW) || in->op == OP_FUSION;
    return (!calls || check_callee_layouts(v, in)) &&
           check_result(v, in, infer_shape(in, v->diags));
}
