/* Removes loops that run at most once, and elements of a loop's state that it need not carry. */
#include "analysis/trip_count.h"
#include "passes/simplify/loop.h"

static bool skip_loop(PassContext *cx, Instr *in)
{
    if (!pass_can_replace(in, in->operands[0]))
        return false;
    pass_replace(cx, in, in->operands[0]);
    return true;
}

static bool run_once(PassContext *cx, Instr *in)
{
    Builder b = builder_before(in, cx->scratch);
    Instr *call = build_call(&b, attr_computation(in, ATTR_BODY), instr_operands(in));
    return pass_replace_built(cx, &b, in, call);
}

static bool keeps_everything(const WhileLoop *loop)
{
    for (int i = 0; i < loop->size; i++)
        if (!loop_keeps(loop, i))
            return false;
    return true;
}

static bool is_known_before(const WhileLoop *loop, int64_t index)
{
    return loop_keeps(loop, index) && !loop->in->shape->elements.at[index]->has_token;
}

/* What reads an unchanged element after the loop can read it before. */
static bool forward_kept_elements(PassContext *cx, const WhileLoop *loop)
{
    Instrs reads = tuple_reads(cx->scratch, loop->in);
    bool changed = false;
    FOR_EACH(read, reads) {
        int64_t index = attr_int(*read, ATTR_INDEX);
        Instr *initial = loop_initial(loop, index);
        if (initial && is_known_before(loop, index) && pass_can_replace(*read, initial)) {
            pass_replace(cx, *read, initial);
            changed = true;
        }
    }
    return changed;
}

typedef struct {
    const Instr *initial, *next; /* `next` is NULL for an element that the loop keeps. */
    int index;
} History;

static bool same_history(const void *a, const void *b)
{
    const History *x = a, *y = b;
    return x->initial == y->initial && x->next == y->next;
}

/* Elements that start alike and change alike are equal. Gives, for each, the first that it equals.
 */
static Ints first_equals(PassContext *cx, const WhileLoop *loop)
{
    Map seen = {.arena = cx->scratch};
    History *histories = NEW_ARRAY(cx->scratch, History, loop->size);
    int64_t *first = NEW_ARRAY(cx->scratch, int64_t, loop->size);
    if (loop->in->operands[0]->op != OP_TUPLE || attr_present(loop->in, ATTR_SHARDING))
        return ints_range(cx->scratch, 0, loop->size);
    for (int i = 0; i < loop->size; i++) {
        History *h = &histories[i];
        *h = (History){loop_initial(loop, i), loop_keeps(loop, i) ? NULL : loop->next->operands[i],
                       i};
        uint64_t hash = hash_word(hash_word(0, h->initial->id), h->next ? h->next->id : -1);
        void **slot = map_slot(&seen, hash, same_history, h);
        *slot = *slot ? *slot : h;
        int earlier = ((const History *)*slot)->index;
        ShapeList shapes = loop->in->shape->elements;
        first[i] = shapes.at[earlier] == shapes.at[i] ? earlier : i;
    }
    return (Ints){first, loop->size};
}

static bool merge_equal_elements(const WhileLoop *loop, Ints first)
{
    bool changed = false;
    Instr *tuples[] = {loop->in, loop->tested, loop->current};
    for (int k = 0; k < COUNT_OF(tuples); k++) {
        FOR_EACH_USE(use, tuples[k]) {
            int64_t index =
                use->user->op == OP_GET_TUPLE_ELEMENT ? attr_int(use->user, ATTR_INDEX) : 0;
            if (first.at[index] == index)
                continue;
            attr_set_int(use->user, ATTR_INDEX, first.at[index]);
            changed = use->user->parent->edited = true;
        }
    }
    return changed;
}

/* Which elements matter: those read after the loop or by its condition, and those from which the
 * body computes one that matters, or anything else that has to stay. */
static Ints needed_elements(PassContext *cx, const WhileLoop *loop, Ints first)
{
    bool *is_needed = NEW_ARRAY(cx->scratch, bool, loop->size);
    bool *is_live = NEW_ARRAY(cx->scratch, bool, loop->body->id_limit);
    InstrVec pending = {0};
    bool is_taken_whole = !tuple_is_only_read(loop->in);
    for (int i = 0; is_taken_whole && i < loop->size; i++)
        is_needed[first.at[i]] |= !is_known_before(loop, i);
    tuple_mark_reads(loop->in, is_needed);
    FOR_EACH_USE(use, loop->tested)
        is_needed[attr_int(use->user, ATTR_INDEX)] |=
            use->user->use_count || !pass_is_removable(cx, use->user);
    for (int i = 0; i < loop->size; i++)
        if (is_needed[i])
            VEC_PUSH(cx->scratch, &pending, loop->next->operands[i]);
    FOR_EACH_INSTR(in, loop->body)
        if (in != loop->next && !pass_is_removable(cx, in))
            VEC_PUSH(cx->scratch, &pending, in);
    while (pending.count) {
        Instr *in = VEC_POP(&pending);
        if (is_live[in->id])
            continue;
        is_live[in->id] = true;
        for (int i = 0; i < in->operand_count; i++)
            VEC_PUSH(cx->scratch, &pending, in->operands[i]);
        if (in->op == OP_GET_TUPLE_ELEMENT && in->operands[0] == loop->current) {
            is_needed[attr_int(in, ATTR_INDEX)] = true;
            VEC_PUSH(cx->scratch, &pending, loop->next->operands[attr_int(in, ATTR_INDEX)]);
        }
    }
    return flagged(cx->scratch, is_needed, loop->size);
}

/* A compiler may have noted there which element is the counter. */
static bool has_numbered_elements(const Instr *in)
{
    Str config = attr(in, ATTR_BACKEND_CONFIG).text;
    return config.count && memmem(config.at, config.count, "tuple_ind", strlen("tuple_ind"));
}

/* Puts the whole result together again, from the `kept` elements and the initial state. */
static void rebuild_result(PassContext *cx, const WhileLoop *loop, Ints kept, Ints first)
{
    Instr *whole = tuple_spell_out(cx, loop->in);
    Builder b = builder_before(whole, cx->scratch);
    bool *stays = NEW_ARRAY(cx->scratch, bool, loop->size);
    FOR_EACH(index, kept)
        stays[*index] = true;
    for (int i = 0; i < loop->size; i++) {
        Instr *read = whole->operands[i];
        if (stays[i])
            continue;
        instr_set_operand(whole, i,
                          is_known_before(loop, i)
                              ? build_get_tuple_element(&b, loop->in->operands[0], i)
                              : build_get_tuple_element(&b, loop->in, first.at[i]));
        instr_remove(read);
    }
}

static bool remove_needless_elements(PassContext *cx, const WhileLoop *loop, Ints first)
{
    Ints kept = needed_elements(cx, loop, first);
    if (kept.count == loop->size)
        return false;
    if (!tuple_is_only_read(loop->in))
        rebuild_result(cx, loop, kept, first);
    Builder b = builder_before(loop->in, cx->scratch);
    Instr *initial = loop->in->operands[0];
    instr_set_operand(loop->in, 0, build_subtuple(&b, initial, kept));
    pass_remove_if_dead(cx, initial);
    tuple_narrow(cx, loop->next, kept);
    FOR_EACH_INSTR_REVERSE(in, loop->body)
        pass_remove_if_dead(cx, in);
    FOR_EACH_INSTR_REVERSE(in, loop->condition)
        pass_remove_if_dead(cx, in);
    tuple_narrow(cx, loop->current, kept);
    tuple_narrow(cx, loop->tested, kept);
    tuple_narrow(cx, loop->in, kept);
    return true;
}

static bool simplify_loop(PassContext *cx, Instr *in, bool owns_callees)
{
    const Computation *body = attr_computation(in, ATTR_BODY);
    unsigned traits = pass_traits(cx, in);
    if (traits & TRAIT_TRANSFER || (!in->use_count && !instr_is_root(in)))
        return false;
    bool may_go = !(traits & TRAIT_EFFECT);
    int64_t trips = loop_trip_count(in);
    if (may_go && (trips == 0 || body->root->op == OP_PARAMETER))
        return skip_loop(cx, in);
    if (may_go && trips == 1 &&
        !str_is(instr_mark(in, "skip-simplify-while-loops_trip-count-one"), "true"))
        return run_once(cx, in);

    WhileLoop loop;
    if (!owns_callees || !loop_view(in, &loop))
        return false;
    if (may_go && keeps_everything(&loop))
        return skip_loop(cx, in);
    bool changed = loop_sink_constants(cx, &loop);
    changed |= forward_kept_elements(cx, &loop);
    if (in->removed || has_numbered_elements(in))
        return changed;
    Ints first = first_equals(cx, &loop);
    changed |= merge_equal_elements(&loop, first);
    return remove_needless_elements(cx, &loop, first) || changed;
}

bool pass_loop_simplifier(PassContext *cx, Module *m UNUSED)
{
    return rewrite_each(cx, OP_WHILE, simplify_loop);
}
