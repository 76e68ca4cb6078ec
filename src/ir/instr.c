#include "ir/module.h"

static Arena *arena_of(const Instr *in)
{
    return &in->parent->module->arena;
}

static void link_use(Instr *user, int index, Instr *operand)
{
    Use *use = &user->operand_uses[index];
    user->operands[index] = operand;
    use->user = user;
    use->link = &operand->first_use;
    use->next = operand->first_use;
    if (use->next)
        use->next->link = &use->next;
    operand->first_use = use;
    operand->use_count++;
}

static void unlink_use(Instr *user, int index)
{
    Use *use = &user->operand_uses[index];
    *use->link = use->next;
    if (use->next)
        use->next->link = use->link;
    user->operands[index]->use_count--;
}

void instr_set_operand(Instr *in, int index, Instr *operand)
{
    unlink_use(in, index);
    link_use(in, index, operand);
    in->parent->edited = true;
}

void instr_set_operands(Instr *in, Instrs operands)
{
    for (int i = 0; i < in->operand_count; i++)
        unlink_use(in, i);
    in->operands = NEW_ARRAY(arena_of(in), Instr *, operands.count);
    in->operand_uses = NEW_ARRAY(arena_of(in), Use, operands.count);
    in->operand_count = (int)operands.count;
    for (int i = 0; i < operands.count; i++)
        link_use(in, i, operands.at[i]);
    in->parent->edited = true;
}

static void list_insert(Instr *in, Instr *before)
{
    Computation *c = in->parent;
    in->next = before;
    in->previous = before ? before->previous : c->last;
    *(in->previous ? &in->previous->next : &c->first) = in;
    *(before ? &before->previous : &c->last) = in;
    c->edited = true;
}

/* Leaves the instruction's own links, so that a walk can go on from it. */
static void list_unlink(Instr *in)
{
    Computation *c = in->parent;
    *(in->previous ? &in->previous->next : &c->first) = in->next;
    *(in->next ? &in->next->previous : &c->last) = in->previous;
    c->edited = true;
}

Instr *instr_new(Computation *c, Instr *before, Opcode op, const Shape *shape, Instrs operands)
{
    Instr *in = NEW(&c->module->arena, Instr);
    in->op = op;
    in->id = c->id_limit++;
    in->name = op_name(op);
    in->provisional = true;
    in->shape = shape;
    in->parent = c;
    instr_set_operands(in, operands);
    list_insert(in, before);
    c->instr_count++;
    return in;
}

Instr *instr_clone(Computation *c, Instr *before, const Instr *in, Instrs operands)
{
    Instr *copy = instr_new(c, before, in->op, in->shape, operands);
    copy->name = in->name;
    copy->span = in->span;
    copy->attrs = in->attrs;
    for (int i = 0; i < min64(in->operand_count, operands.count); i++)
        copy->operand_uses[i].span = in->operand_uses[i].span;
    return copy;
}

void instr_remove(Instr *in)
{
    assert(in->use_count == 0 && !instr_is_root(in) && !in->removed);
    for (int i = 0; i < in->operand_count; i++)
        unlink_use(in, i);
    instr_drop_control_edges(in);
    list_unlink(in);
    in->removed = true;
    in->parent->instr_count--;
}

void instr_move_before(Instr *in, Instr *before)
{
    if (in == before)
        return;
    list_unlink(in);
    list_insert(in, before);
}

void instr_replace_uses(Instr *in, Instr *replacement)
{
    if (in == replacement)
        return;
    FOR_EACH_USE(use, in)
        if (use->user != replacement)
            instr_set_operand(use->user, use_operand_index(use), replacement);
    if (instr_is_root(in))
        computation_set_root(in->parent, replacement);
}

void instr_rename(Instr *in, const char *name)
{
    in->name = str_copy(arena_of(in), str_of(name));
    in->provisional = in->parent->edited = true;
}

bool instr_is_root(const Instr *in)
{
    return in->parent->root == in;
}

Instr *instr_only_user(const Instr *in)
{
    FOR_EACH_USE(use, in)
        if (use->user != in->first_use->user)
            return NULL;
    return in->first_use ? in->first_use->user : NULL;
}

void attr_set(Instr *in, AttrId id, AttrValue value)
{
    const AttrSlot *slot = op_attr_slot(in->op, id);
    assert(slot);
    if (attr_is_redundant(*slot, value))
        attr_clear(in, id);
    else
        in->attrs = attrs_with(arena_of(in), in->attrs, (Attr){.id = id, .value = value});
}

void attr_set_int(Instr *in, AttrId id, int64_t number)
{
    attr_set(in, id, (AttrValue){.number = number});
}

void attr_set_ints(Instr *in, AttrId id, Ints ints)
{
    attr_set(in, id, (AttrValue){.ints = ints_copy(arena_of(in), ints)});
}

void attr_clear(Instr *in, AttrId id)
{
    in->attrs = attrs_without(arena_of(in), in->attrs, id);
}

int instr_callee_count(const Instr *in)
{
    int64_t count = 0;
    FOR_EACH(a, in->attrs)
        count += attr_callees(a).count;
    return (int)count;
}

/* The attribute that names callee `*index`, which becomes the position within it. */
static const Attr *callee_attr(const Instr *in, int *index)
{
    const Attr *a = in->attrs.at;
    for (; *index >= attr_callees(a).count; a++)
        *index -= (int)attr_callees(a).count;
    return a;
}

Computation *instr_callee(const Instr *in, int index)
{
    const Attr *a = callee_attr(in, &index);
    return attr_callees(a).at[index];
}

void instr_set_callee(Instr *in, int index, Computation *callee)
{
    Attr a = *callee_attr(in, &index);
    if (attr_table[a.id].kind == KIND_COMPUTATION) {
        a.value.computation = callee;
    } else {
        Computations *list = &a.value.computations;
        Computation **copy = COPY_ARRAY(arena_of(in), list->at, list->count);
        copy[index] = callee;
        list->at = copy;
    }
    in->attrs = attrs_with(arena_of(in), in->attrs, a);
}

void instr_map_callees(Instr *in, Computation *const *by_id)
{
    Attr *attrs = NULL;
    for (int64_t i = 0; i < in->attrs.count; i++) {
        Computations old = attr_callees(&in->attrs.at[i]);
        if (old.count == 0)
            continue;
        Computation **mapped = NEW_ARRAY(arena_of(in), Computation *, old.count);
        for (int64_t j = 0; j < old.count; j++)
            mapped[j] = by_id[old.at[j]->id];
        attrs = attrs ? attrs : COPY_ARRAY(arena_of(in), in->attrs.at, in->attrs.count);
        if (attr_table[attrs[i].id].kind == KIND_COMPUTATION)
            attrs[i].value.computation = mapped[0];
        else
            attrs[i].value.computations.at = mapped;
    }
    if (attrs)
        in->attrs.at = attrs;
}

/* XLA's rule: a collective counts if it has a channel or pinned layouts, or is split in two. */
bool instr_has_effect(const Instr *in)
{
    if (op_has(in->op, TRAIT_COLLECTIVE))
        return op_has(in->op, TRAIT_STARTS | TRAIT_FINISHES) || attr_present(in, ATTR_CHANNEL_ID) ||
               attr_present(in, ATTR_CONSTRAIN_LAYOUT);
    return op_has(in->op, TRAIT_EFFECT | TRAIT_TRANSFER) ||
           (in->op == OP_CUSTOM_CALL && attr_present(in, ATTR_HAS_SIDE_EFFECT));
}

TransferForm instr_transfer_form(const Instr *in)
{
    if (!op_has(in->op, TRAIT_TRANSFER))
        return FORM_TODAY;
    if (op_has(in->op, TRAIT_FINISHES)) {
        const Instr *start = in->operand_count == 1 ? in->operands[0] : NULL;
        return start && op_has(start->op, TRAIT_STARTS) ? instr_transfer_form(start) : FORM_TODAY;
    }
    if (in->operand_count < op_table[in->op].arity)
        return FORM_BEFORE_TOKENS;
    const Shape *s = in->shape;
    bool is_pair = s && shape_is_tuple(s) && s->elements.count == 2 &&
                   s->elements.at[1]->type == TYPE_U32 && s->elements.at[1]->rank == 0;
    return is_pair && op_has(in->op, TRAIT_STARTS) ? FORM_2018 : FORM_TODAY;
}

static Place place_or_instr(const Instr *in, Span span)
{
    return (Place){in->parent->module->source, span.end ? span : in->span};
}

Place instr_place(const Instr *in)
{
    return place_or_instr(in, in->span);
}

Place attr_place(const Instr *in, AttrId id)
{
    const Attr *a = attrs_find(in->attrs, id);
    return place_or_instr(in, a ? a->span : in->span);
}

Place operand_place(const Instr *in, int index)
{
    return place_or_instr(in, in->operand_uses[index].span);
}
