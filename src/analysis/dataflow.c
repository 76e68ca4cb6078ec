/* One sweep over each computation, callees first. Recursion follows tuple nesting only. */
#include "analysis/dataflow.h"

typedef struct {
    Arena *arena;
    Dataflow *flow;
    bool follows_calls;
    /* The place being defined. */
    Instr *instr;
    IntVec index;
    int64_t leaf;
} Sweep;

static bool is_view(const Instr *in)
{
    const Shape *from = in->operands[0]->shape, *to = in->shape;
    if (in->op == OP_BITCAST)
        return shape_is_array(from) && shape_is_array(to) && shape_bytes(from) == shape_bytes(to);
    return from->type == to->type && shape_is_row_major(from) && shape_is_row_major(to) &&
           !from->has_dynamic && !to->has_dynamic;
}

bool instr_only_forwards(const Instr *in)
{
    switch (in->op) {
    case OP_TUPLE:
    case OP_GET_TUPLE_ELEMENT:
    case OP_AFTER_ALL:
        return true;
    case OP_BITCAST:
    case OP_RESHAPE:
        return is_view(in);
    case OP_COPY: /* The copy of a tuple is shallow. */
        return !shape_is_array(in->shape);
    default:
        return op_has(in->op, TRAIT_FORWARDS);
    }
}

static int64_t width_of(const Value *v)
{
    return shape_is_tuple(v->shape) ? v->shape->elements.count : 0;
}

static Value *operand_value(const Sweep *s, int operand)
{
    return dataflow_value(s->flow, s->instr->operands[operand]);
}

/* A value at the current place. A tuple's elements are left to the caller. */
static Value *define_top(Sweep *s, const Shape *shape)
{
    Value *v = NEW(s->arena, Value);
    *v = (Value){.id = (int)s->flow->values.count,
                 .instr = s->instr,
                 .index = ints_copy(s->arena, ints_of(s->index)),
                 .leaf = s->leaf,
                 .shape = shape};
    if (shape_is_tuple(shape)) {
        v->elements = NEW_ARRAY(s->arena, Value *, shape->elements.count);
    } else {
        v->bytes = shape_is_array(shape) ? max64(shape_bytes(shape), 0) : 0;
        s->leaf++;
    }
    VEC_PUSH(s->arena, &s->flow->values, v);
    return v;
}

static Value *forward(Sweep *s, Value *v)
{
    s->leaf += v->shape->leaf_count;
    return v;
}

/* Defines all of a shape but its element `place`, which is `held`. */
static Value *define_around(Sweep *s, const Shape *shape, int64_t place, Value *held)
{
    Value *v = define_top(s, shape);
    for (int64_t i = 0; i < width_of(v); i++) {
        VEC_PUSH(s->arena, &s->index, i);
        v->elements[i] =
            i == place ? forward(s, held) : define_around(s, shape->elements.at[i], -1, NULL);
        s->index.count--;
    }
    return v;
}

static Value *define_all(Sweep *s)
{
    return define_around(s, s->instr->shape, -1, NULL);
}

static Value *define_tuple_of_operands(Sweep *s, const Shape *shape)
{
    Value *v = define_top(s, shape);
    for (int i = 0; i < s->instr->operand_count; i++)
        v->elements[i] = operand_value(s, i);
    return v;
}

static const Shape *element_shape(const Shape *shape, int64_t place)
{
    return shape_at(shape, INTS(place));
}

static bool lists_operands(const Shape *shape, const Instr *in)
{
    bool same = shape_is_tuple(shape) && shape->elements.count == in->operand_count;
    for (int i = 0; i < in->operand_count && same; i++)
        same = shape_same(shape->elements.at[i], in->operands[i]->shape);
    return same;
}

/* A start keeps its operands in its result, so that they live until its done. */
static Value *define_start(Sweep *s, int64_t place)
{
    const Instr *in = s->instr;
    const Shape *held = element_shape(in->shape, place);
    if (held && in->operand_count && shape_same(held, in->operands[0]->shape))
        return define_around(s, in->shape, place, operand_value(s, 0));
    if (!held || !lists_operands(held, in))
        return define_all(s);
    VEC_PUSH(s->arena, &s->index, place);
    Value *operands = define_tuple_of_operands(s, held);
    s->index.count--;
    return define_around(s, in->shape, place, operands);
}

/* A done forwards the result that its start made room for. */
static Value *define_done(Sweep *s, int64_t place)
{
    const Instr *in = s->instr;
    const Shape *ready = element_shape(in->operands[0]->shape, place);
    if (!ready)
        return define_all(s);
    Value *result = operand_value(s, 0)->elements[place];
    if (shape_same(ready, in->shape))
        return result;
    const Shape *first = element_shape(in->shape, 0);
    return first && shape_same(ready, first) ? define_around(s, in->shape, 0, result)
                                             : define_all(s);
}

/* Makes each leaf of `from` a source of the same leaf of `to`. */
static void link(Sweep *s, Value *from, Value *to)
{
    if (!shape_is_tuple(to->shape))
        VEC_PUSH(s->arena, &to->sources, from);
    for (int64_t i = 0; i < width_of(to); i++)
        link(s, from->elements[i], to->elements[i]);
}

/* What the body leaves alone is the initial value; the rest is new. */
static Value *define_state(Sweep *s, const Shape *shape, Value *initial, Value *old, Value *next)
{
    if (old == next)
        return forward(s, initial);
    Value *v = define_top(s, shape);
    if (!shape_is_tuple(shape)) {
        link(s, initial, v);
        link(s, next, v);
    }
    for (int64_t i = 0; i < width_of(v); i++) {
        VEC_PUSH(s->arena, &s->index, i);
        v->elements[i] = define_state(s, shape->elements.at[i], initial->elements[i],
                                      old->elements[i], next->elements[i]);
        s->index.count--;
    }
    return v;
}

static Value *parameter_value(const Sweep *s, const Computation *c, int number)
{
    return dataflow_value(s->flow, c->parameters.at[number]);
}

static Value *define_loop(Sweep *s)
{
    const Computation *body = attr_computation(s->instr, ATTR_BODY);
    Value *old = parameter_value(s, body, 0), *next = dataflow_value(s->flow, body->root);
    Value *state = define_state(s, s->instr->shape, operand_value(s, 0), old, next);
    link(s, state, old);
    link(s, state, parameter_value(s, attr_computation(s->instr, ATTR_CONDITION), 0));
    return state;
}

static Value *define_call(Sweep *s)
{
    const Instr *in = s->instr;
    Value *result = define_all(s);
    for (int i = 0, count = instr_callee_count(in); i < count; i++) {
        const Computation *callee = instr_callee(in, i);
        int first_argument = in->op == OP_CONDITIONAL ? i + 1 : 0;
        for (int p = 0; p < callee->parameters.count; p++)
            link(s, operand_value(s, first_argument + p), parameter_value(s, callee, p));
        link(s, dataflow_value(s->flow, callee->root), result);
    }
    return result;
}

static Value *evaluate(Sweep *s)
{
    const Instr *in = s->instr;
    switch (in->op) {
    case OP_TUPLE:
        return define_tuple_of_operands(s, in->shape);
    case OP_GET_TUPLE_ELEMENT:
        return operand_value(s, 0)->elements[attr_int(in, ATTR_INDEX)];
    case OP_AFTER_ALL:
        return define_all(s);
    case OP_WHILE:
        return s->follows_calls ? define_loop(s) : define_all(s);
    case OP_CALL:
    case OP_CONDITIONAL:
        return s->follows_calls ? define_call(s) : define_all(s);
    case OP_SEND:
    case OP_ASYNC_START:
    case OP_ALL_GATHER_START:
    case OP_COLLECTIVE_PERMUTE_START:
        return define_start(s, 0);
    case OP_COPY_START:
        return define_start(s, 1);
    case OP_RECV_DONE:
    case OP_COPY_DONE:
        return define_done(s, 0);
    case OP_ASYNC_DONE:
    case OP_ALL_GATHER_DONE:
    case OP_COLLECTIVE_PERMUTE_DONE:
        return define_done(s, 1);
    case OP_ASYNC_UPDATE:
    case OP_ALL_REDUCE_DONE:
        return in->operand_count && shape_same(in->shape, in->operands[0]->shape)
                   ? operand_value(s, 0)
                   : define_all(s);
    default:
        return instr_only_forwards(in) ? operand_value(s, 0) : define_all(s);
    }
}

static void add_reader(Sweep *s, Value *v)
{
    if (v->readers.count && VEC_LAST(&v->readers) == s->instr)
        return;
    VEC_PUSH(s->arena, &v->readers, s->instr);
    for (int64_t i = 0; i < width_of(v); i++)
        add_reader(s, v->elements[i]);
}

static void mark_escaping(Value *v)
{
    if (v->escapes)
        return;
    v->escapes = true;
    for (int64_t i = 0; i < width_of(v); i++)
        mark_escaping(v->elements[i]);
}

static void sweep_computation(Sweep *s, const Computation *c)
{
    Value **results = s->flow->results[c->id] = NEW_ARRAY(s->arena, Value *, c->id_limit);
    FOR_EACH_INSTR(in, c) {
        s->instr = in;
        s->leaf = 0;
        results[in->id] = evaluate(s);
        int operands_read = instr_only_forwards(in) ? 0 : in->operand_count;
        for (int i = 0; i < operands_read; i++)
            add_reader(s, operand_value(s, i));
    }
    mark_escaping(results[c->root->id]);
}

static const Dataflow *analyze(Arena *arena, const Module *m, bool follows_calls)
{
    Dataflow *flow = NEW(arena, Dataflow);
    *flow = (Dataflow){.module = m,
                       .calls = call_graph_build(arena, m),
                       .locals = NEW_ARRAY(arena, ValueVec, m->id_limit),
                       .results = NEW_ARRAY(arena, Value **, m->id_limit)};
    Sweep sweep = {.arena = arena, .flow = flow, .follows_calls = follows_calls};
    FOR_EACH_COMPUTATION(c, m) {
        int64_t first = flow->values.count;
        if (!computation_is_fused(c))
            sweep_computation(&sweep, c);
        flow->locals[c->id].count = flow->values.count - first;
    }
    Value **next = flow->values.at;
    FOR_EACH_COMPUTATION(c, m) {
        flow->locals[c->id].at = next;
        next += flow->locals[c->id].count;
    }
    return flow;
}

const Dataflow *dataflow_analyze(Arena *arena, const Module *m)
{
    return analyze(arena, m, true);
}

const Dataflow *points_to_analyze(Arena *arena, const Module *m)
{
    return analyze(arena, m, false);
}

static void list_leaves(Value *v, ValueVec *leaves)
{
    if (!shape_is_tuple(v->shape))
        leaves->at[leaves->count++] = v;
    for (int64_t i = 0; i < width_of(v); i++)
        list_leaves(v->elements[i], leaves);
}

ValueVec value_leaves(Arena *arena, Value *v)
{
    ValueVec leaves = {NEW_ARRAY(arena, Value *, v->shape->leaf_count), 0, v->shape->leaf_count};
    list_leaves(v, &leaves);
    return leaves;
}
