/* Shrinkers that change the shape of a tuple or an argument list. */
#include "infer/builder.h"
#include "inspect/shrink.h"

/* Which of `count` positions the leading sites, those of one instruction, drop. */
static const bool *take_dropped(Surgery *s, Candidates *sites, int64_t count)
{
    bool *dropped = NEW_ARRAY(&s->arena, bool, count);
    for (const Instr *in = sites->at->in; sites->count && sites->at->in == in; sites->count--)
        dropped[sites->at++->index] = true;
    return dropped;
}

static Instr *element_of(Builder *b, Instr *tuple, int64_t index)
{
    return tuple->op == OP_TUPLE && index < tuple->operand_count
               ? tuple->operands[index]
               : build_get_tuple_element(b, tuple, index);
}

/* The tuple without the dropped elements, or NULL. */
static Instr *narrow(Surgery *s, Instr *tuple, const bool *dropped)
{
    Builder b = builder_at_end(tuple->parent, &s->arena);
    InstrVec kept = {0};
    for (int64_t i = 0; i < tuple->shape->elements.count; i++)
        if (!dropped[i])
            VEC_PUSH(&s->arena, &kept, element_of(&b, tuple, i));
    return build_tuple(&b, instrs_of(kept));
}

void find_result_elements(Surgery *s, Instr *in, CandidateVec *sites)
{
    for (int i = 0; in == s->module->entry->root && in->op == OP_TUPLE && i < in->operand_count;
         i++)
        add_site(s, sites, in, i);
}

void drop_result_elements(Surgery *s, Candidates sites)
{
    Instr *tuple = sites.at->in;
    Instr *root = narrow(
        s, tuple, take_dropped(s, &sites, tuple->shape->elements.count + tuple->operand_count));
    if (root)
        surgery_set_root(s, tuple->parent, root);
}

/* Gives a value the narrow shape. Its users get the wide one back, with zeros in the gaps. */
static void narrow_in_place(Surgery *s, Instr *value, const Shape *shape, const bool *dropped)
{
    ShapeList wide = value->shape->elements;
    Instr *stand_in = instr_new(value->parent, NULL, OP_TUPLE, value->shape, NO_INSTRS);
    instr_replace_uses(value, stand_in);
    value->shape = shape;
    attr_clear(value, ATTR_SHARDING);
    attr_clear(value, ATTR_ORIGIN);
    Builder b = builder_at_end(value->parent, &s->arena);
    InstrVec parts = {0}, users = {0};
    for (int64_t i = 0, next = 0; i < wide.count; i++)
        VEC_PUSH(&s->arena, &parts,
                 dropped[i] ? build_zeros(&b, wide.at[i])
                            : build_get_tuple_element(&b, value, next++));
    if (b.error)
        return;
    instr_set_operands(stand_in, instrs_of(parts));
    VEC_PUSH(&s->arena, &s->suspects, stand_in);
    FOR_EACH_USE(use, stand_in)
        if (use->user->op == OP_GET_TUPLE_ELEMENT)
            VEC_PUSH(&s->arena, &users, use->user);
    FOR_EACH(user, users)
        if ((uint64_t)attr_int(*user, ATTR_INDEX) < (uint64_t)parts.count)
            surgery_replace(s, *user, parts.at[attr_int(*user, ATTR_INDEX)]);
}

/* False too once another loop has narrowed a computation that the two share. */
static bool has_tuple_state(const Instr *loop)
{
    const Computation *body = attr_computation(loop, ATTR_BODY);
    const Computation *condition = attr_computation(loop, ATTR_CONDITION);
    return shape_is_tuple(loop->shape) && body != condition && body->parameters.count == 1 &&
           condition->parameters.count == 1 && shape_same(loop->shape, loop->operands[0]->shape) &&
           shape_same(loop->shape, body->root->shape) &&
           shape_same(loop->shape, body->parameters.at[0]->shape) &&
           shape_same(loop->shape, condition->parameters.at[0]->shape);
}

void find_state_elements(Surgery *s, Instr *in, CandidateVec *sites)
{
    if (in->op == OP_WHILE && has_tuple_state(in))
        for (int64_t i = 0; i < in->shape->elements.count; i++)
            add_site(s, sites, in, i);
}

void drop_state_elements(Surgery *s, Candidates sites)
{
    while (sites.count) {
        Instr *loop = sites.at->in;
        const bool *dropped = take_dropped(s, &sites, loop->shape->elements.count);
        Computation *body = attr_computation(loop, ATTR_BODY);
        Instr *start = has_tuple_state(loop) ? narrow(s, loop->operands[0], dropped) : NULL;
        Instr *next = start ? narrow(s, body->root, dropped) : NULL;
        if (!next)
            continue;
        VEC_PUSH(&s->arena, &s->suspects, loop->operands[0]);
        instr_set_operand(loop, 0, start);
        surgery_set_root(s, body, next);
        narrow_in_place(s, body->parameters.at[0], start->shape, dropped);
        narrow_in_place(s, attr_computation(loop, ATTR_CONDITION)->parameters.at[0], start->shape,
                        dropped);
        narrow_in_place(s, loop, start->shape, dropped);
    }
}

/* Arguments that a callee ignores, and any of a custom call's. */
void find_unused_arguments(Surgery *s, Instr *in, CandidateVec *sites)
{
    bool calls = in->op == OP_CALL || in->op == OP_FUSION;
    InstrVec parameters = calls ? instr_callee(in, 0)->parameters : (InstrVec){0};
    for (int i = 0; i < in->operand_count; i++)
        if (in->op == OP_CUSTOM_CALL || in->op == OP_AFTER_ALL ||
            (i < parameters.count && !parameters.at[i]->use_count &&
             !instr_is_root(parameters.at[i])))
            add_site(s, sites, in, i);
}

void drop_arguments(Surgery *s, Candidates sites)
{
    while (sites.count) {
        Instr *in = sites.at->in;
        const bool *dropped = take_dropped(s, &sites, in->operand_count);
        Computation *callee = in->op == OP_CALL || in->op == OP_FUSION ? instr_callee(in, 0) : NULL;
        InstrVec kept = {0};
        for (int i = 0; i < in->operand_count; i++) {
            VEC_PUSH(&s->arena, dropped[i] ? &s->suspects : &kept, in->operands[i]);
            if (dropped[i] && callee && !callee->parameters.at[i]->removed)
                instr_remove(callee->parameters.at[i]);
        }
        instr_set_operands(in, instrs_of(kept));
    }
}

void find_calls(Surgery *s, Instr *in, CandidateVec *sites)
{
    if (in->op == OP_CALL && is_in_entry(in) && shape_is_tuple(in->shape))
        add_site(s, sites, in, 0);
}

/* The callee returns a new argument, which takes fewer instructions than a tuple of zeros. */
void pass_results_in(Surgery *s, Candidates sites)
{
    FOR_EACH(site, sites) {
        Instr *call = site->in;
        Computation *callee = instr_callee(call, 0);
        InstrVec arguments = {0};
        for (int i = 0; i < call->operand_count; i++)
            VEC_PUSH(&s->arena, &arguments, call->operands[i]);
        VEC_PUSH(&s->arena, &arguments, computation_add_parameter(call->parent, call->shape));
        instr_set_operands(call, instrs_of(arguments));
        surgery_set_root(s, callee, computation_add_parameter(callee, call->shape));
    }
}
