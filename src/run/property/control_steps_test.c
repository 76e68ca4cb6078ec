/* The generator's steps with tuples, calls, loops and tokens. */
#include "run/property/generator.h"

enum { INNER_STEPS = 5 };

static Instr *current_token(Generator *g)
{
    if (!g->token)
        g->token = build_token(&g->b);
    return g->token;
}

/* An array, or a tuple of such values and tokens. */
static Instr *random_value(Generator *g, int levels)
{
    if (levels == 0 || gen_one_in(g, 3))
        return gen_array(g, CLASS_ANY, 0);
    InstrVec parts = {0};
    for (int64_t left = gen_between(g, 1, 3); left > 0; left--)
        VEC_PUSH(g->b.arena, &parts,
                 gen_one_in(g, 8) ? current_token(g) : random_value(g, levels - 1));
    return build_tuple(&g->b, instrs_of(parts));
}

/* Puts the parts of a value in the pool. */
static Instr *unpack(Generator *g, Instr *value)
{
    if (shape_is_token(value->shape))
        g->token = value;
    else if (shape_is_array(value->shape))
        gen_keep(g, value);
    for (int64_t i = 0; i < value->shape->elements.count; i++)
        unpack(g, build_get_tuple_element(&g->b, value, i));
    return NULL;
}

static Instr *value_of_shape(Generator *g, const Shape *s)
{
    if (shape_is_token(s))
        return build_after_all(&g->b, INSTRS(current_token(g)));
    if (shape_is_array(s))
        return gen_shaped(g, s->type, s->dims);
    InstrVec parts = {0};
    FOR_EACH(element, s->elements)
        VEC_PUSH(g->b.arena, &parts, value_of_shape(g, *element));
    return build_tuple(&g->b, instrs_of(parts));
}

/* A computation of `arguments` that yields `result`, or anything if that is NULL. */
static Computation *random_callee(Generator *g, const char *name, Instrs arguments,
                                  const Shape *result)
{
    Generator inner = gen_inner(g, name);
    FOR_EACH(argument, arguments)
        unpack(&inner, build_parameter(&inner.b, (*argument)->shape));
    gen_steps(&inner, INNER_STEPS);
    Instr *root = result ? value_of_shape(&inner, result) : random_value(&inner, 1);
    return builder_finish_inner(&g->b, &inner.b, root);
}

static Instr *tuple(Generator *g)
{
    Instr *value = random_value(g, 2);
    return unpack(g, gen_one_in(g, 2)
                         ? value
                         : build_unary(&g->b, ONE_OF(g, OP_OPT_BARRIER, OP_COPY), value));
}

/* Some computations are called twice. */
static Instr *call(Generator *g)
{
    Instr *arguments[3];
    Instrs list = {arguments, gen_below(g, 4)};
    for (int i = 0; i < list.count; i++)
        arguments[i] = random_value(g, 1);
    Computation *callee = random_callee(g, "callee", list, NULL);
    unpack(g, build_call(&g->b, callee, list));
    if (!gen_one_in(g, 3))
        return NULL;
    for (int i = 0; i < list.count; i++)
        arguments[i] = value_of_shape(g, arguments[i]->shape);
    return unpack(g, build_call(&g->b, callee, list));
}

/* A computation in which something is unused cannot be fused, and is called instead. */
static Instr *fusion(Generator *g)
{
    Instr *x = gen_array(g, CLASS_ANY, 0);
    Generator inner = gen_inner(g, "fused");
    inner.depth = 2;
    Instr *parameter = build_parameter(&inner.b, x->shape);
    gen_keep(&inner, parameter);
    gen_steps(&inner, INNER_STEPS);
    Computation *fused = builder_finish_inner(&g->b, &inner.b, gen_array(&inner, CLASS_ANY, 0));
    computation_sweep(fused);
    if (parameter->use_count == 0)
        return build_call(&g->b, fused, INSTRS(x));
    return build(
        &g->b, OP_FUSION, NULL, INSTRS(x),
        ATTRS(WITH(FUSION_KIND, .number = FUSION_LOOP), WITH(CALLS, .computation = fused)));
}

static Instr *conditional(Generator *g)
{
    Instr *arguments[3];
    Computation *branches[3];
    int64_t count = ONE_OF(g, 1, 2, 2, 2, 3);
    Instr *selector = count == 2 && !gen_one_in(g, 4) ? gen_shaped(g, TYPE_PRED, NO_INTS)
                                                      : gen_indices(g, TYPE_S32, NO_INTS, count);
    for (int i = 0; i < count; i++) {
        arguments[i] = random_value(g, 1);
        branches[i] =
            random_callee(g, "branch", INSTRS(arguments[i]), i ? branches[0]->root->shape : NULL);
    }
    return unpack(g, build_conditional(&g->b, selector, (Instrs){arguments, count},
                                       (Computations){branches, count}));
}

/* Element 0 of a loop's state goes from about `start` to `limit`, which it may overshoot. */
typedef struct {
    Type type;
    int64_t start, step, limit;
    Direction direction;
} Counter;

static Counter random_counter(Generator *g)
{
    Counter c = {.type = ONE_OF(g, TYPE_S32, TYPE_S32, TYPE_U32, TYPE_S64, TYPE_S8)};
    c.step = ONE_OF(g, 1, 1, 1, 2, 3, -1, -2);
    c.start = c.step > 0 ? ONE_OF(g, 0, 0, 0, 2) : 9;
    c.limit = c.start + (c.step > 0 ? gen_below(g, 5) : -gen_below(g, 5));
    c.direction = c.step > 0 ? ONE_OF(g, COMPARE_LT, COMPARE_LT, COMPARE_LE)
                             : ONE_OF(g, COMPARE_GT, COMPARE_GE);
    return c;
}

static Computation *loop_condition(Generator *g, const Shape *state, Counter counter)
{
    Builder b = builder_inner(&g->b, "condition");
    Instr *count = build_get_tuple_element(&b, build_parameter(&b, state), 0);
    build_compare(&b, counter.direction, count, build_scalar_int(&b, counter.type, counter.limit));
    return builder_finish_inner(&g->b, &b, NULL);
}

/* Each element is passed on as it is, updated from itself, or replaced. */
static Computation *loop_body(Generator *g, const Shape *state, Counter counter)
{
    Generator inner = gen_inner(g, "body");
    Builder *b = &inner.b;
    Instr *parameter = build_parameter(b, state);
    Instr **parts = NEW_ARRAY(b->arena, Instr *, state->elements.count);
    for (int64_t i = 0; i < state->elements.count; i++) {
        parts[i] = build_get_tuple_element(b, parameter, i);
        unpack(&inner, parts[i]);
    }
    gen_steps(&inner, INNER_STEPS);
    parts[0] = build_binary(b, OP_ADD, parts[0], build_scalar_int(b, counter.type, counter.step));
    for (int64_t i = 1; i < state->elements.count; i++) {
        Instr *next = gen_one_in(g, 4) ? parts[i] : value_of_shape(&inner, parts[i]->shape);
        bool adds = next != parts[i] && shape_is_array(next->shape) && gen_one_in(g, 2);
        parts[i] = adds ? build_binary(b, OP_ADD, parts[i], next) : next;
    }
    return builder_finish_inner(&g->b, b, build_tuple(b, (Instrs){parts, state->elements.count}));
}

static Instr *loop(Generator *g)
{
    Counter counter = random_counter(g);
    Instr *parts[4] = {build_scalar_int(&g->b, counter.type, counter.start)};
    if (gen_one_in(g, 4)) {
        Instr *late = build_convert(&g->b, gen_shaped(g, TYPE_PRED, NO_INTS), counter.type);
        parts[0] = build_binary(&g->b, OP_ADD, parts[0], late);
    }
    int64_t count = gen_between(g, 2, 4);
    for (int i = 1; i < count; i++)
        parts[i] = gen_one_in(g, 8) ? current_token(g) : random_value(g, gen_one_in(g, 6));
    Instr *init = build_tuple(&g->b, (Instrs){parts, count});
    Computation *condition = loop_condition(g, init->shape, counter);
    return unpack(g, build_while(&g->b, init, condition, loop_body(g, init->shape, counter)));
}

static Instr *add_dependency(Generator *g)
{
    Instr *x = gen_array(g, CLASS_ANY, 0);
    return build_binary(&g->b, OP_ADD_DEPENDENCY, x, current_token(g));
}

static Instr *control_edge(Generator *g)
{
    Instr *first = gen_array(g, CLASS_ANY, 0);
    Instr *then = build_unary(&g->b, OP_COPY, gen_array(g, CLASS_ANY, 0));
    instr_add_control_edge(first, then);
    return then;
}

/* No other step makes a cbrt. The text `cbrt-start` hides an instruction that, as in XLA, takes the
 * name "cbrt" when it is read, so another of that name would not read back as it was printed. */
static Instr *cbrt_later(Generator *g)
{
    Instr *x = gen_array(g, CLASS_FLOAT, 0);
    Builder b = builder_inner(&g->b, "wrapped");
    build_unary(&b, OP_CBRT, build_parameter(&b, x->shape));
    Instr *start = build(&g->b, OP_ASYNC_START, NULL, INSTRS(x),
                         ATTRS(WITH(CALLS, .computation = builder_finish_inner(&g->b, &b, NULL))));
    return build_unary(&g->b, OP_ASYNC_DONE, start);
}

static Instr *copy_later(Generator *g)
{
    Instr *start = build_unary(&g->b, OP_COPY_START, gen_array(g, CLASS_ANY, 0));
    return build_unary(&g->b, OP_COPY_DONE, start);
}

/* The program sends an array to itself, on a channel of its own. */
static Instr *loopback(Generator *g)
{
    if (g->depth > 0)
        return NULL;
    Instr *x = gen_array(g, CLASS_ANY, 0);
    int64_t channel = g->b.computation->id_limit;
    Instr *sent = build_send_with_token(&g->b, x, current_token(g), channel);
    return unpack(g, build_recv_with_token(&g->b, x->shape, sent, channel));
}

const Step control_steps[] = {
    {tuple, 3},
    {call, 3},
    {fusion, 2},
    {conditional, 4},
    {loop, 6},
    {add_dependency, 1},
    {control_edge, 1},
    {copy_later, 1},
    {loopback, 1},
    {cbrt_later, 1},
    {0},
};
