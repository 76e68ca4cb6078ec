/* The shorthand for asynchronous operations: `negate-start(x)` is an async-start of a computation
 * that holds one negate, and `negate-update` and `negate-done` continue it. */
#include "ir/async.h"
#include "text/parser.h"

/* The wrapped instruction shares these with its start. A sharding is for the start's own shape. */
static const AttrSlot shared_attrs[] = {{ATTR_FRONTEND_ATTRIBUTES, MODE_OPTIONAL},
                                        {ATTR_METADATA, MODE_OPTIONAL},
                                        {ATTR_BACKEND_CONFIG, MODE_OPTIONAL},
                                        {ATTR_NONE, MODE_OPTIONAL}};

static bool check_start(Parser *p, const Draft *d)
{
    const Shape *s = d->shape;
    Opcode op = d->spelling.wrapped;
    if (!s || !shape_is_tuple(s) || s->elements.count < 2 || !shape_is_tuple(s->elements.at[0]))
        return cursor_fail_at(&p->text, d->shape_span,
                              "an asynchronous start has the shape ((operands), result, ...)");
    if (!op_takes_operands(op, s->elements.at[0]->elements.count))
        return cursor_fail_at(&p->text, d->shape_span,
                              "%s takes %d operands, but the shape lists %lld", op_name(op),
                              op_table[op].arity, (long long)s->elements.at[0]->elements.count);
    return true;
}

/* Leaves on the draft only what the start itself takes. */
static void drop_wrapped_attrs(Parser *p, const Draft *d)
{
    int64_t count = d->first_attr;
    for (int64_t i = d->first_attr; i < p->attrs.count; i++)
        if (!attr_slot(op_table[d->spelling.wrapped].attrs, p->attrs.at[i].id))
            p->attrs.at[count++] = p->attrs.at[i];
    p->attrs.count = count;
}

bool async_wrap(Parser *p, Instr *start)
{
    const Draft *d = parser_draft(p);
    Opcode op = d->spelling.wrapped;
    if (!check_start(p, d))
        return false;
    Computation *c = computation_new(p->text.module, "async_wrapped");
    FOR_EACH(shape, start->shape->elements.at[0]->elements) {
        Instr *parameter = computation_add_parameter(c, *shape);
        parameter->name = "async_param";
        instr_move_before(parameter, NULL);
    }
    c->root = instr_new(c, NULL, op, start->shape->elements.at[1], instrs_of(c->parameters));
    c->root->attrs = parser_take_attrs(p, op_table[op].attrs, shared_attrs, op_name(op));
    c->thread = attrs_get(draft_attrs(p, d), ATTR_ASYNC_THREAD).text;
    c->span = start->span;
    c->provisional = false;
    FOR_EACH_INSTR(in, c) {
        in->span = start->span;
        in->provisional = false;
    }
    p->names_clash = true;

    drop_wrapped_attrs(p, d);
    if (attrs_find(draft_attrs(p, d), ATTR_CALLS))
        return cursor_fail_at(&p->text, d->opcode_span, "%s-start has no attribute 'calls'",
                              op_name(op));
    parser_add_attr(p, (Attr){.id = ATTR_CALLS, .value.computation = c});
    if (!p->text.failed)
        fixup_instr(p, c->root);
    return !p->text.failed;
}

bool async_check_repeats(Parser *p, Instr *step)
{
    const Draft *d = parser_draft(p);
    Attrs given = draft_attrs(p, d);
    const Instr *start = async_start_of(step);
    if (!start)
        return true; /* The verifier will say what is wrong with the chain. */
    const Instr *wrapped = attr_computation(start, ATTR_CALLS)->root;
    if (d->spelling.wrapped != OP_COUNT && d->spelling.wrapped != wrapped->op)
        return cursor_fail_at(&p->text, d->opcode_span,
                              "this continues an asynchronous %s, not a %s", op_name(wrapped->op),
                              op_name(d->spelling.wrapped));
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
