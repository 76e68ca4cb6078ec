/* elementwise-loop-unroller: a loop that does a little arithmetic on each element of large arrays
 * spends its time carrying them to memory and back, as the rounds of JAX's random bits do. With
 * several iterations in one body, fusion makes one kernel of them:
 *
 *     for 20 times: x = f(x)     becomes     for 2 times: x = f(f(...f(x)))
 *
 * The factor divides the trip count, so the condition holds wherever it is no longer asked. */
#include "analysis/call_graph.h"
#include "analysis/trip_count.h"
#include "ir/constant.h"
#include "passes/expand/expand.h"

enum {
    LEAST_ELEMENTS = 1 << 14, /* Smaller arrays stay in the nearest cache. */
    SMALL_ELEMENTS = 1 << 10,
    MOST_OPERATIONS = 200, /* On large arrays, in the unrolled body. */
    MOST_INSTRUCTIONS = 1000,
    MOST_ITERATIONS = 10,
};

static bool is_small(const Instr *in)
{
    return !shape_is_array(in->shape) || in->shape->element_count <= SMALL_ELEMENTS;
}

static bool only_names(const Instr *in)
{
    return in->op == OP_PARAMETER || in->op == OP_TUPLE || in->op == OP_GET_TUPLE_ELEMENT ||
           in->op == OP_CONSTANT || in->op == OP_RESHAPE || in->op == OP_IOTA;
}

/* Whether an element of it needs only the same element of any large array. */
static bool is_local(const Instr *in)
{
    int first = in->op == OP_GATHER; /* Of the operands that may be large. */
    bool reads_small = true;
    for (int i = 0; i < in->operand_count; i++)
        reads_small &= is_small(in->operands[i]) || (first && i >= first);
    if (instr_is_control_flow(in) || instr_has_effect(in) || op_has(in->op, TRAIT_COLLECTIVE))
        return false;
    return only_names(in) || op_has(in->op, TRAIT_ELEMENTWISE) ||
           (reads_small && (is_small(in) || in->op == OP_BROADCAST || in->op == OP_GATHER));
}

/* Integers are divided by a constant with a product and a shift. */
static int operation_count(const Instr *in)
{
    bool divides = in->op == OP_DIVIDE || in->op == OP_REMAINDER;
    if (divides && type_is(in->shape->type, CLASS_INTEGER) && constant_element(in->operands[1]))
        return 3;
    return op_has(in->op, TRAIT_COSTLY) ? 20 : 1;
}

/* How many times the body fits in one kernel; 1 if it is not worth it. */
static int64_t most_iterations(const Computation *body)
{
    int64_t operations = 0, elements = 0;
    FOR_EACH_INSTR(in, body) {
        if (!is_local(in) || in->shape->has_dynamic)
            return 1;
        if (is_small(in) || only_names(in) || in->op == OP_BROADCAST)
            continue;
        operations += operation_count(in);
        elements = max64(elements, in->shape->element_count);
    }
    if (elements < LEAST_ELEMENTS)
        return 1;
    return min64(min64(MOST_OPERATIONS / operations, MOST_INSTRUCTIONS / body->instr_count),
                 MOST_ITERATIONS);
}

static Instr *build_iterations(Builder *b, Computation *body, Instr *state, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        state = build_inlined(b, body, INSTRS(state));
    return state;
}

static Instr *unroll(PassContext *cx, Builder *b, Instr *in)
{
    if (in->op != OP_WHILE || pass_has_effect(cx, in) || instr_has_control_edges(in))
        return NULL;
    Computation *body = attr_computation(in, ATTR_BODY);
    int64_t factor = most_iterations(body), trips = factor > 1 ? loop_trip_count(in) : -1;
    while (factor > 1 && (trips < 2 || trips % factor))
        factor--;
    if (factor < 2)
        return NULL;
    if (factor == trips)
        return build_iterations(b, body, in->operands[0], trips);
    Builder inner = builder_inner(b, body->name);
    Instr *next = build_iterations(&inner, body, build_parameter(&inner, in->shape), factor);
    return build_while(b, in->operands[0], attr_computation(in, ATTR_CONDITION),
                       builder_finish_inner(b, &inner, next));
}

CONTEXT_EXPANDER_PASS(elementwise_loop_unroller, unroll)
