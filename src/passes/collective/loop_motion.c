/* One all-reduce after a loop, in place of one in each iteration.
 *
 * That is possible if nothing in the loop depends on its result, which only ends in elements of the
 * state: added to a running sum, or stored in one row of a table that the loop fills. On the way
 * there it may pass through instructions that commute with the reduction. */
#include "analysis/trip_count.h"
#include "infer/infer.h"
#include "ir/constant.h"
#include "passes/collective/collective.h"
#include "passes/simplify/loop.h"

typedef struct {
    PassContext *cx;
    WhileLoop loop;
    int *reads;      /* How often the condition and the body read each element. */
    Instr **awaited; /* For each element, the all-reduce that it is to have after the loop. */
    InstrVec moved;
} Motion;

/* The element that `in` updates from `old`, if nothing else sees either value; or -1. */
static int64_t private_slot(const Motion *m, const Instr *in, const Instr *old)
{
    if (old->op != OP_GET_TUPLE_ELEMENT || old->operands[0] != m->loop.current ||
        old->use_count != 1 || in->use_count != 1 || !shape_same(old->shape, in->shape))
        return -1;
    int64_t slot = attr_int(old, ATTR_INDEX);
    return m->reads[slot] == 1 && m->loop.next->operands[slot] == in ? slot : -1;
}

/* Whether it takes each value below `rows` once: it is the counter, or a constant minus that. */
static bool visits_each_row(const Motion *m, const Instr *index, int64_t rows)
{
    LoopCounter counter;
    if (!loop_counter(m->loop.in, &counter) || !counter.is_known || counter.start < 0 ||
        loop_trip_count(m->loop.in) != rows)
        return false;
    __int128 first = counter.start, step = counter.step, top;
    if (index->op == OP_SUBTRACT && step == 1 && constant_integer(index->operands[0], &top)) {
        first = top - first;
        step = -1;
        index = index->operands[1];
    }
    return index->op == OP_GET_TUPLE_ELEMENT && index->operands[0] == m->loop.current &&
           attr_int(index, ATTR_INDEX) == counter.slot &&
           ((first == 0 && step == 1) || (first == rows - 1 && step == -1));
}

static bool fills_table(const Motion *m, const Instr *update)
{
    const Shape *table = update->shape, *row = update->operands[1]->shape;
    for (int axis = 0; axis < table->rank && update->operand_count == table->rank + 2; axis++)
        if (row->dims.at[axis] != table->dims.at[axis])
            return row->dims.at[axis] == 1 && row->type == table->type &&
                   row->element_count * table->dims.at[axis] == table->element_count &&
                   visits_each_row(m, update->operands[axis + 2], table->dims.at[axis]);
    return false;
}

/* The element of the state in which a use of the reduced value ends, or -1. */
static int64_t end_of(const Motion *m, const Use *use, Opcode op)
{
    const Instr *in = use->user;
    int operand = use_operand_index(use);
    if (in->op == OP_ADD && op == OP_ADD && in->operands[operand]->shape->type == in->shape->type)
        return private_slot(m, in, in->operands[!operand]);
    if (in->op == OP_DYNAMIC_UPDATE_SLICE && operand == 1 && fills_table(m, in))
        return private_slot(m, in, in->operands[0]);
    return -1;
}

/* Masking and scaling commute with a sum, if all devices do them alike. */
static bool commutes(const Motion *m, const Use *use, const Instr *reduction)
{
    const Instr *in = use->user;
    int operand = use_operand_index(use);
    Type from = in->operands[operand]->shape->type, to = in->shape->type;
    if (in->op == OP_CONVERT)
        return type_is(from, CLASS_FLOAT) && conversion_is_lossless(from, to);
    if (from != to)
        return false;
    if (in->op == OP_RESHAPE || in->op == OP_TRANSPOSE || in->op == OP_SLICE)
        return true;
    if (collective_operation(reduction) != OP_ADD)
        return false;
    if (in->op == OP_SELECT)
        return operand > 0 && constant_is(in->operands[3 - operand], 0) &&
               value_is_uniform(in->operands[0], reduction);
    return in->op == OP_MULTIPLY && (m->cx->fast_math || type_is(to, CLASS_INTEGER)) &&
           in->operands[!operand]->op == OP_BROADCAST &&
           value_is_uniform(in->operands[!operand], reduction);
}

static void try_to_move(Motion *m, Instr *reduction)
{
    Arena *arena = m->cx->scratch;
    Opcode op = collective_operation(reduction);
    InstrVec pending = {0};
    IntVec slots = {0};
    VEC_PUSH(arena, &pending, reduction);
    while (pending.count) {
        const Instr *value = VEC_POP(&pending);
        FOR_EACH_USE(use, value) {
            if (instr_is_dynamic(use->user))
                return;
            int64_t slot = end_of(m, use, op);
            if (slot >= 0)
                VEC_PUSH(arena, &slots, slot);
            else if (commutes(m, use, reduction))
                VEC_PUSH(arena, &pending, use->user);
            else
                return;
        }
    }
    FOR_EACH(slot, slots)
        m->awaited[*slot] = reduction;
    if (slots.count)
        VEC_PUSH(arena, &m->moved, reduction);
}

/* Returns whether any all-reduce can move. */
static bool plan(Motion *m, PassContext *cx, Instr *in)
{
    *m = (Motion){.cx = cx};
    if (instr_has_control_edges(in) || !loop_view(in, &m->loop))
        return false;
    m->reads = NEW_ARRAY(cx->scratch, int, m->loop.size);
    m->awaited = NEW_ARRAY(cx->scratch, Instr *, m->loop.size);
    for (int i = 0; i < 2; i++)
        FOR_EACH_USE(use, i ? m->loop.current : m->loop.tested)
            m->reads[attr_int(use->user, ATTR_INDEX)]++;
    FOR_EACH_INSTR(inner, m->loop.body)
        if (collective_is_free(inner, OP_ALL_REDUCE) && !attr_present(inner, ATTR_SHARDING) &&
            collective_operation(inner) != OP_COUNT)
            try_to_move(m, inner);
    return m->moved.count;
}

static Instr *build_reduction(Builder *b, const Instr *reduction, Instr *x)
{
    Computation *reducer = attr_computation(reduction, ATTR_TO_APPLY);
    if (x && reducer->root->shape->type != x->shape->type)
        reducer = build_reducer(b, reducer_op(reducer), x->shape->type);
    return build_with(b, reduction, NULL, INSTRS(x), ATTRS(WITH(TO_APPLY, .computation = reducer)));
}

/* A running sum starts from 0, since what it started from must not count once for each device. */
static Instr *build_moved(Builder *b, const Motion *m)
{
    int size = m->loop.size;
    Instr **initial = NEW_ARRAY(b->arena, Instr *, size);
    Instr **state = NEW_ARRAY(b->arena, Instr *, size);
    for (int i = 0; i < size; i++) {
        state[i] = initial[i] = build_element(b, m->loop.in->operands[0], i);
        if (m->awaited[i] && m->loop.next->operands[i]->op == OP_ADD)
            state[i] = build_zeros(b, initial[i]->shape);
    }
    Instr *loop = build_copy_of(b, m->loop.in, INSTRS(build_tuple(b, (Instrs){state, size})));
    attr_clear(loop, ATTR_ORIGIN);
    for (int i = 0; i < size; i++) {
        Instr *final = build_get_tuple_element(b, loop, i);
        if (m->awaited[i])
            final = build_reduction(b, m->awaited[i], final);
        state[i] = state[i] == initial[i] ? final : build_binary(b, OP_ADD, initial[i], final);
    }
    return build_tuple(b, (Instrs){state, size});
}

static bool move_reductions(PassContext *cx, Instr *in, bool owns_callees)
{
    Motion m;
    if (!plan(&m, cx, in))
        return false;
    if (!owns_callees) {
        attr_set(in, ATTR_BODY, (AttrValue){.computation = computation_clone(m.loop.body)});
        plan(&m, cx, in);
    }
    Builder b = builder_before(in, cx->scratch);
    Instr *result = build_moved(&b, &m);
    FOR_EACH(reduction, m.moved)
        pass_replace(cx, *reduction, (*reduction)->operands[0]);
    return pass_replace_built(cx, &b, in, result);
}

bool pass_loop_all_reduce_motion(PassContext *cx, UNUSED Module *m)
{
    return !cx->has_peers && rewrite_each(cx, OP_WHILE, move_reductions);
}
