/* The shorthand for asynchronous operations: `negate-start(x)` is an async-start of a computation
 * that holds one negate, and `negate-update` and `negate-done` continue it. */
#include "ir/async.h"
#include "text/parser.h"

static bool check_start(Parser *p, const Draft *d)
{
    const Shape *s = d->shape;
    Opcode op = d->spelling.wrapped;
    if (!s || !shape_is_tuple(s) || s->elements.count < 2 || !shape_is_tuple(s->elements.at[0]))
        return cursor_fail_at(&p->text, d->shape_span,
                              "an asynchronous start has the shape ((operands), result, ...)");
    if (op_table[op].arity != ANY_ARITY && s->elements.at[0]->elements.count > op_table[op].arity)
        return cursor_fail_at(&p->text, d->shape_span,
                              "%s takes %d operands, but the shape lists %lld", op_name(op),
                              op_table[op].arity, (long long)s->elements.at[0]->elements.count);
    return true;
}

/* Moves the attributes of the wrapped opcode from the draft to `root`. Both can have aliases; they
 * stay with the start if they cannot be the root's. */
static void move_wrapped_attrs(Parser *p, const Draft *d, Instr *root)
{
    const AttrSlot *row = op_table[root->op].attrs;
    root->attrs = parser_take_attrs(p, row, NULL, op_name(root->op));
    bool keeps_aliases =
        async_aliases_are_the_starts(attr(root, ATTR_OUTPUT_ALIASING).aliases, root);
    if (keeps_aliases)
        attr_clear(root, ATTR_OUTPUT_ALIASING);
    int64_t count = d->first_attr;
    for (int64_t i = d->first_attr; i < p->attrs.count; i++) {
        AttrId id = p->attrs.at[i].id;
        if (!attr_slot(row, id) || (id == ATTR_OUTPUT_ALIASING && keeps_aliases))
            p->attrs.at[count++] = p->attrs.at[i];
    }
    p->attrs.count = count;
}

bool async_wrap(Parser *p, Instr *start)
{
    const Draft *d = parser_draft(p);
    Opcode op = d->spelling.wrapped;
    if (!check_start(p, d))
        return false;
    Computation *c = computation_new(p->text.module, "async_wrapped");
    ShapeList bound = start->shape->elements.at[0]->elements;
    const Shape *unbound = shape_tuple(start->shape->table, (ShapeList){0});
    for (int64_t i = 0; i < bound.count || !op_takes_operands(op, i); i++) {
        Instr *parameter = computation_add_parameter(c, i < bound.count ? bound.at[i] : unbound);
        parameter->name = "async_param";
        instr_move_before(parameter, NULL);
    }
    c->root = instr_new(c, NULL, op, start->shape->elements.at[1], instrs_of(c->parameters));

    c->span = start->span;
    c->provisional = false;
    FOR_EACH_INSTR(in, c) {
        in->span = start->span;
        in->provisional = false;
    }
    p->names_clash = true;

    move_wrapped_attrs(p, d, c->root);
    if (attrs_find(draft_attrs(p, d), ATTR_CALLS))
        return cursor_fail_at(&p->text, d->opcode_span, "%s-start has no attribute 'calls'",
                              op_name(op));
    parser_add_attr(p, (Attr){.id = ATTR_CALLS, .value.computation = c});
    if (!p->text.failed)
        fixup_instr(p, c->root);
    return !p->text.failed;
}

/* A start may leave operands for its updates to bind, and the result for its done. */
static void bind_late(const Instr *start, const Instr *step)
{
    Computation *c = attr_computation(start, ATTR_CALLS);
    const Shape *early = shape_at(start->shape, INTS(0));
    if (!step->shape || !early || early->elements.count >= c->parameters.count)
        return;
    const Shape *bound = step->op == OP_ASYNC_UPDATE ? shape_at(step->shape, INTS(0)) : NULL;
    for (int64_t i = 0; bound && i < min64(bound->elements.count, c->parameters.count); i++)
        c->parameters.at[i]->shape = bound->elements.at[i];
    if (step->op == OP_ASYNC_DONE)
        c->root->shape = step->shape;
}

bool async_check_repeats(Parser *p, Instr *step)
{
    const Draft *d = parser_draft(p);
    Attrs given = draft_attrs(p, d);
    const Instr *start = async_start_of(step, &p->starts);
    if (!start)
        return true; /* The verifier will say what is wrong with the chain. */
    const Instr *wrapped = attr_computation(start, ATTR_CALLS)->root;
    if (d->spelling.wrapped != OP_COUNT && d->spelling.wrapped != wrapped->op)
        return cursor_fail_at(&p->text, d->opcode_span,
                              "this continues an asynchronous %s, not a %s", op_name(wrapped->op),
                              op_name(d->spelling.wrapped));
    if (d->spelling.wrapped != OP_COUNT)
        bind_late(start, step);
    FOR_EACH(a, given) {
        if (attr_slot(common_attrs, a->id))
            continue;
        bool is_wrapped = d->spelling.wrapped != OP_COUNT && op_attr_slot(wrapped->op, a->id);
        if (!attr_equal(a->id, a->value, attr(is_wrapped ? wrapped : start, a->id)))
            return cursor_fail_at(&p->text, a->span,
                                  "this differs from the start of the operation");
    }
    return true;
}

/* Everything that a start calls, at any depth, runs on its thread. */
static void spread_thread(Parser *p, Computation *wrapped, Str thread)
{
    VEC(Computation *) pending = {0};
    VEC_PUSH(parser_scratch(p), &pending, wrapped);
    while (pending.count) {
        Computation *c = VEC_POP(&pending);
        if (map_get(&p->spread, c) && str_equal(c->thread, thread))
            continue;
        map_put(&p->spread, c, c);
        c->thread = thread;
        FOR_EACH_INSTR(in, c) {
            if (in->op == OP_ASYNC_START) /* It has a thread of its own. */
                continue;
            for (int i = instr_callee_count(in); i-- > 0;)
                VEC_PUSH(parser_scratch(p), &pending, instr_callee(in, i));
        }
    }
}

/* What a step wraps may be a step in turn. */
static void hand_down_attr(Parser *p, const Instr *step, const Attr *a)
{
    for (const Instr *start;
         async_is_step(step->op) && (start = async_start_of(step, &p->starts));) {
        Instr *wrapped = attr_computation(start, ATTR_CALLS)->root;
        if (attr_equal(a->id, a->value, attr(wrapped, a->id)))
            return;
        attr_set(wrapped, a->id, a->value);
        step = wrapped;
    }
}

void async_hand_down(Parser *p, const Instr *step)
{
    if (step->op == OP_ASYNC_START)
        spread_thread(p, attr_computation(step, ATTR_CALLS), attr(step, ATTR_ASYNC_THREAD).text);
    FOR_EACH(a, step->attrs)
        if (a->id != ATTR_SHARDING && attr_slot(common_attrs, a->id))
            hand_down_attr(p, step, a);
}
