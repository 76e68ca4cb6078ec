/* Moves what is the same in every iteration out of a loop, and carries it in the loop's state. */
#include "analysis/trip_count.h"
#include "passes/simplify/loop.h"

typedef struct {
    bool is_invariant;
    bool is_wanted_inside, is_wanted_outside;
    int64_t source_bytes; /* Of the stored arrays that it is computed from. */
    Instr *outside;       /* Its copy. */
} Motion;

static bool reads_state(const WhileLoop *loop, const Instr *in)
{
    return in->op == OP_GET_TUPLE_ELEMENT && in->operands[0] == loop->current;
}

/* A loop may run no times, so nothing moves that could fail, wait or take for ever. */
static bool may_move(PassContext *cx, const WhileLoop *loop, const Instr *in)
{
    unsigned pinning = TRAIT_EFFECT | TRAIT_COLLECTIVE | TRAIT_CONTROL_FLOW | TRAIT_FORWARDS |
                       TRAIT_STARTS | TRAIT_FINISHES;
    if (in == loop->next || in->op == OP_PARAMETER || in->op == OP_CUSTOM_CALL ||
        in->op == OP_FUSION || in->shape->has_token || instr_has_control_edges(in))
        return false;
    if (in->op == OP_CONSTANT)
        return literal_is_known(attr(in, ATTR_VALUE).literal);
    return reads_state(loop, in) ? loop_keeps(loop, attr_int(in, ATTR_INDEX))
                                 : !(pass_traits(cx, in) & pinning);
}

static void find_invariants(PassContext *cx, const WhileLoop *loop, Motion *motions)
{
    FOR_EACH_INSTR(in, loop->body) {
        Motion *motion = &motions[in->id];
        bool is_stored = in->op == OP_CONSTANT || reads_state(loop, in);
        motion->is_invariant = may_move(cx, loop, in);
        motion->source_bytes = is_stored ? shape_bytes(in->shape) : 0;
        for (int i = 0; !is_stored && i < in->operand_count; i++) {
            const Motion *operand = &motions[in->operands[i]->id];
            motion->is_invariant &= operand->is_invariant;
            motion->source_bytes = max64(motion->source_bytes, operand->source_bytes);
        }
    }
}

/* Carrying a value pays if computing it is real work, and it is not much larger than its sources.
 */
static bool is_worth_carrying(const Instr *in, const Motion *motion)
{
    enum { SMALL_BYTES = 1024, MOST_GROWTH = 2 };
    static const bool is_free[OP_COUNT] = {[OP_BITCAST] = true,
                                           [OP_BROADCAST] = true,
                                           [OP_CONSTANT] = true,
                                           [OP_COPY] = true,
                                           [OP_GET_TUPLE_ELEMENT] = true,
                                           [OP_IOTA] = true,
                                           [OP_RESHAPE] = true,
                                           [OP_REVERSE] = true,
                                           [OP_SLICE] = true,
                                           [OP_TRANSPOSE] = true,
                                           [OP_TUPLE] = true};
    int64_t bytes = shape_bytes(in->shape);
    bool adds_zeros = in->op == OP_CONVERT && in->shape->type != in->operands[0]->shape->type &&
                      type_real_part(in->shape->type) == in->operands[0]->shape->type;
    return motion->is_invariant && !is_free[in->op] && !adds_zeros && bytes >= 0 &&
           (bytes <= SMALL_BYTES || bytes / MOST_GROWTH <= motion->source_bytes);
}

/* The instructions whose values the state will carry, last first. */
static Instrs choose_carried(Arena *arena, const WhileLoop *loop, Motion *motions)
{
    InstrVec carried = {0};
    FOR_EACH_INSTR_REVERSE(in, loop->body) {
        Motion *motion = &motions[in->id];
        motion->is_wanted_inside |= !motion->is_invariant;
        if (motion->is_wanted_inside && is_worth_carrying(in, motion)) {
            VEC_PUSH(arena, &carried, in);
            motion->is_wanted_inside = false;
            motion->is_wanted_outside = true;
        }
        for (int i = 0; !reads_state(loop, in) && i < in->operand_count; i++) {
            motions[in->operands[i]->id].is_wanted_inside |= motion->is_wanted_inside;
            motions[in->operands[i]->id].is_wanted_outside |= motion->is_wanted_outside;
        }
    }
    return instrs_of(carried);
}

static void copy_outside(Builder *b, const WhileLoop *loop, const Instr *initial, Motion *motions)
{
    FOR_EACH_INSTR(in, loop->body) {
        if (!motions[in->id].is_wanted_outside)
            continue;
        Instr **operands = NEW_ARRAY(b->arena, Instr *, in->operand_count);
        for (int i = 0; i < in->operand_count; i++)
            operands[i] = motions[in->operands[i]->id].outside;
        motions[in->id].outside = reads_state(loop, in)
                                      ? initial->operands[attr_int(in, ATTR_INDEX)]
                                      : build_copy_of(b, in, (Instrs){operands, in->operand_count});
    }
}

static void append_elements(PassContext *cx, Instr *tuple, const Shape *shape, Instrs more)
{
    InstrVec elements = {0};
    for (int i = 0; i < tuple->operand_count; i++)
        VEC_PUSH(cx->scratch, &elements, tuple->operands[i]);
    FOR_EACH(element, more)
        VEC_PUSH(cx->scratch, &elements, *element);
    instr_set_operands(tuple, instrs_of(elements));
    tuple->shape = shape;
}

static const Shape *widened_shape(PassContext *cx, const Shape *tuple, Instrs more)
{
    VEC(const Shape *) shapes = {0};
    FOR_EACH(shape, tuple->elements)
        VEC_PUSH(cx->scratch, &shapes, *shape);
    FOR_EACH(in, more)
        VEC_PUSH(cx->scratch, &shapes, (*in)->shape);
    return shape_tuple(cx->module->shapes, (ShapeList){shapes.at, shapes.count});
}

static void carry(PassContext *cx, const WhileLoop *loop, Instrs carried, Motion *motions)
{
    Ints all = ints_range(cx->scratch, 0, loop->size);
    Builder b = builder_before(loop->in, cx->scratch);
    Instr *old_initial = loop->in->operands[0], *initial = build_subtuple(&b, old_initial, all);
    b.before = initial;
    copy_outside(&b, loop, initial, motions);
    if (!tuple_is_only_read(loop->in))
        tuple_spell_out(cx, loop->in);

    Instr *states[] = {loop->in, loop->tested, loop->current};
    for (int i = 0; i < COUNT_OF(states); i++) {
        states[i]->shape = widened_shape(cx, states[i]->shape, carried);
        states[i]->parent->edited = true;
        attr_clear(states[i], ATTR_ORIGIN);
    }
    Instr **values = NEW_ARRAY(cx->scratch, Instr *, carried.count);
    Instr **reads = NEW_ARRAY(cx->scratch, Instr *, carried.count);
    for (int64_t i = 0; i < carried.count; i++) {
        Builder inside = builder_before(carried.at[i], cx->scratch);
        values[i] = motions[carried.at[i]->id].outside;
        reads[i] = build_get_tuple_element(&inside, loop->current, loop->size + i);
    }
    append_elements(cx, initial, widened_shape(cx, initial->shape, carried),
                    (Instrs){values, carried.count});
    append_elements(cx, loop->next, widened_shape(cx, loop->next->shape, carried),
                    (Instrs){reads, carried.count});
    attr_clear(loop->next, ATTR_ORIGIN);
    for (int64_t i = carried.count - 1; i >= 0; i--)
        pass_replace(cx, carried.at[i], reads[i]);
    instr_set_operand(loop->in, 0, initial);
    pass_remove_if_dead(cx, old_initial);
}

static bool has_sharded_state(const WhileLoop *loop)
{
    const Instr *states[] = {loop->in, loop->in->operands[0], loop->tested, loop->current,
                             loop->next};
    for (int i = 0; i < COUNT_OF(states); i++)
        if (attr_present(states[i], ATTR_SHARDING))
            return true;
    return false;
}

static bool hoist(PassContext *cx, Instr *in, bool owns_callees)
{
    WhileLoop loop;
    int64_t trips = loop_trip_count(in);
    if (!owns_callees || trips == 0 || trips == 1 || !loop_view(in, &loop) ||
        has_sharded_state(&loop) || instr_mark(in, "_xla_disable_loop_instr_hoisting").at)
        return false;
    /* What leaves a loop is looked at again in the loop around it, and so on. */
    int64_t *work_left = cx->state;
    if ((*work_left -= loop.body->instr_count) < 0)
        return false;
    Motion *motions = NEW_ARRAY(cx->scratch, Motion, loop.body->id_limit);
    find_invariants(cx, &loop, motions);
    Instrs carried = choose_carried(cx->scratch, &loop, motions);
    if (carried.count)
        carry(cx, &loop, carried, motions);
    return carried.count;
}

bool pass_loop_hoisting(PassContext *cx, Module *m)
{
    int64_t work_left = module_instr_count(m) + INLINING_LIMIT;
    cx->state = COPY_ARRAY(cx->lasting, &work_left, 1);
    return rewrite_each(cx, OP_WHILE, hoist);
}
