/* When collectives run: split into a start and a done, joined again, or put in one order. */
#include "passes/collective/collective.h"
#include "passes/expand/wrappers.h"

/* The collective that a start begins, or the instruction itself. */
static const Instr *begun_by(const Instr *in)
{
    return in->op == OP_ASYNC_START ? attr_computation(in, ATTR_CALLS)->root : in;
}

/* The start of the collective that `in` finishes; `in` if it is a whole one; otherwise NULL. */
static Instr *start_of_finished(Instr *in)
{
    Instr *start = op_has(in->op, TRAIT_FINISHES) ? in->operands[0] : in;
    bool is_done = !op_has(in->op, TRAIT_STARTS);
    return is_done && op_has(begun_by(start)->op, TRAIT_COLLECTIVE) ? start : NULL;
}

static void hand_on_annotations(const Instr *from, Instr *to)
{
    static const AttrId kept[] = {ATTR_FRONTEND_ATTRIBUTES, ATTR_BACKEND_CONFIG, ATTR_METADATA};
    for (int i = 0; i < COUNT_OF(kept); i++)
        if (attr_present(from, kept[i]) && !attr_present(to, kept[i]))
            attr_set(to, kept[i], attr(from, kept[i]));
}

/* An async-start around a computation that is only `in`. */
static Instr *build_wrapped_start(Builder *b, const Instr *in)
{
    Builder inner = builder_inner(b, "async_computation");
    Instr **parameters = NEW_ARRAY(b->arena, Instr *, in->operand_count);
    for (int i = 0; i < in->operand_count; i++)
        parameters[i] = build_parameter(&inner, in->operands[i]->shape);
    Instr *root = build_like(&inner, in, in->shape, (Instrs){parameters, in->operand_count});
    Computation *wrapped = builder_finish_inner(b, &inner, root);
    Instr *start = build(
        b, OP_ASYNC_START, NULL, instr_operands(in),
        ATTRS(WITH(CALLS, .computation = wrapped), WITH(ASYNC_THREAD, .text = in->parent->thread)));
    if (start) {
        wrapped->thread = in->parent->thread;
        wrapped->caller = start;
    }
    return start;
}

/* A start that keeps its inputs beside its result has the shape (inputs, result). */
static Instr *build_start(Builder *b, const Instr *in, const Pairing *pairing)
{
    const Shape *inputs = in->operands[0]->shape;
    if (in->operand_count > 1 && !attr_present(in, ATTR_PERMUTE_SLICE_SIZES)) {
        const Shape **all = NEW_ARRAY(b->arena, const Shape *, in->operand_count);
        for (int i = 0; i < in->operand_count; i++)
            all[i] = in->operands[i]->shape;
        inputs = shape_tuple(inputs->table, (ShapeList){all, in->operand_count});
    }
    Instr like = *in;
    like.op = pairing->start;
    const Shape *pair = shape_tuple(inputs->table, SHAPES(inputs, in->shape));
    return build_like(b, &like, pairing->result < 0 ? in->shape : pair, instr_operands(in));
}

/* The verifier allows that of a whole collective, but not of a start. */
static bool mixes_precisions(const Instr *in)
{
    for (int i = 0; in->op == OP_ALL_REDUCE && i < in->operand_count; i++)
        if (!shape_same(in->operands[i]->shape,
                        in->operand_count > 1 ? in->shape->elements.at[i] : in->shape))
            return true;
    return false;
}

/* The start waits for what the collective waited for, and the done takes the other edges. */
static Instr *split(PassContext *cx, Builder *b, Instr *in)
{
    if (!op_has(in->op, TRAIT_COLLECTIVE) || op_has(in->op, TRAIT_STARTS | TRAIT_FINISHES) ||
        !in->operand_count || mixes_precisions(in) || !pass_option(cx, op_name(in->op)))
        return NULL;
    const Pairing *pairing = pairing_of(in->op);
    Instr *start = pairing ? build_start(b, in, pairing) : build_wrapped_start(b, in);
    Instr *done =
        build(b, pairing ? pairing->done : OP_ASYNC_DONE, in->shape, INSTRS(start), NO_ATTRIBUTES);
    if (!done)
        return NULL;
    hand_on_annotations(in, start);
    Instrs before = instr_predecessors(in), after = instr_successors(in);
    FOR_EACH(first, before)
        instr_add_control_edge(*first, start);
    FOR_EACH(then, after)
        instr_add_control_edge(done, *then);
    instr_drop_control_edges(in);
    return done;
}

COLLECTIVE_PASS(async_collective_creator, split)

/* The whole collective goes where the start was. Something that is ordered after the start and
 * before the done would have to be on both sides of it. */
static bool join(PassContext *cx, Instr *start, Instr *done)
{
    if (start->use_count > 1 || instr_is_root(start) ||
        (start->op == OP_ASYNC_START &&
         attr_computation(start, ATTR_CALLS)->instr_count > start->operand_count + 1) ||
        (instr_successors(start).count && instr_predecessors(done).count))
        return false;
    Builder b = builder_before(start, cx->scratch);
    Instr *whole = build_whole(&b, start, done->shape);
    if (whole) {
        hand_on_annotations(start, whole);
        instr_copy_control_edges(start, whole);
    }
    if (!pass_replace_built(cx, &b, done, whole))
        return false;
    if (!start->removed)
        instr_remove(start);
    return true;
}

/* A pair gains nothing if no work lies between its halves in the schedule. */
bool pass_async_collectives_to_sync(PassContext *cx, Module *m)
{
    bool changed = false;
    for (Computation *c = module_is_scheduled(m) ? m->first : NULL; c; c = c->next) {
        int last_work = computation_is_wrapped(c) ? c->id_limit : -1;
        FOR_EACH_INSTR(in, c) {
            Instr *start = op_has(in->op, TRAIT_FINISHES) ? start_of_finished(in) : NULL;
            bool is_idle =
                in->op == OP_BITCAST || in->op == OP_GET_TUPLE_ELEMENT || in->op == OP_PARAMETER ||
                start ||
                (op_has(in->op, TRAIT_STARTS) && op_has(begun_by(in)->op, TRAIT_COLLECTIVE));
            if (!is_idle)
                last_work = (int)max64(last_work, in->id);
            if (start && start->id > last_work)
                changed |= join(cx, start, in);
        }
    }
    if (changed)
        pass_remove_uncalled(m);
    return changed;
}

/* Each collective starts after the one before it is done. `follows` counts, for each instruction,
 * the collectives that it is known to come after; as they form a chain, a number says which. */
bool pass_collectives_linearizer(PassContext *cx, Computation *c)
{
    int *follows = NEW_ARRAY(cx->scratch, int, c->id_limit), count = 0;
    Instr *previous = NULL;
    bool changed = false;
    for (Instr *in = cx->has_peers ? NULL : c->first; in; in = in->next) {
        Instrs inputs[] = {instr_operands(in), instr_predecessors(in)};
        for (int i = 0; i < 2; i++)
            FOR_EACH(input, inputs[i])
                follows[in->id] = (int)max64(follows[in->id], follows[(*input)->id]);
        Instr *start = start_of_finished(in);
        /* The previous one may be waiting for what this start must precede. */
        if (!start || (previous && start->id < previous->id && instr_successors(start).count))
            continue;
        if (follows[start->id] < count) {
            instr_add_control_edge(previous, start);
            changed = true;
        }
        follows[in->id] = ++count;
        previous = in;
    }
    return changed;
}
