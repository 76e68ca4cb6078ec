/* Side effects, removal and replacement. */
#include "passes/pass.h"

#define TRAITS_KNOWN (1U << 31)

bool computation_is_wrapped(const Computation *c)
{
    return c->caller && (c->caller->op == OP_FUSION || c->caller->op == OP_ASYNC_START);
}

typedef VEC(Computation *) Pending;

static unsigned *known_traits(PassContext *cx, const Computation *c)
{
    while (cx->known_traits.count <= c->id)
        VEC_PUSH(cx->lasting, &cx->known_traits, 0);
    return &cx->known_traits.at[c->id];
}

/* The traits as far as they are known. Callees whose traits are not go to `pending`. */
static unsigned traits_so_far(PassContext *cx, const Instr *in, Pending *pending)
{
    unsigned traits = op_table[in->op].traits;
    if (instr_has_effect(in) || (cx->has_peers && traits & TRAIT_COLLECTIVE))
        traits |= TRAIT_EFFECT;
    FOR_EACH(a, in->attrs) {
        Computations callees = attr_callees(a);
        FOR_EACH(callee, callees) {
            unsigned known = *known_traits(cx, *callee);
            if (!known)
                VEC_PUSH(cx->scratch, pending, *callee);
            traits |= known;
        }
    }
    return traits;
}

unsigned pass_traits(PassContext *cx, const Instr *in)
{
    Pending pending = {0};
    unsigned traits = traits_so_far(cx, in, &pending);
    if (pending.count == 0)
        return traits & ~TRAITS_KNOWN;
    while (pending.count) {
        Computation *c = VEC_LAST(&pending);
        int64_t waiting = pending.count;
        traits = *known_traits(cx, c);
        if (!traits)
            FOR_EACH_INSTR(inner, c)
                traits |= traits_so_far(cx, inner, &pending);
        if (pending.count == waiting)
            *known_traits(cx, VEC_POP(&pending)) = traits | TRAITS_KNOWN;
    }
    return traits_so_far(cx, in, &pending) & ~TRAITS_KNOWN;
}

static bool continues_async(const Instr *in)
{
    return in->operand_count && (op_has(in->op, TRAIT_FINISHES) || in->op == OP_ASYNC_UPDATE);
}

/* The end of an asynchronous operation goes only if the whole operation can. An update is asked
 * once its end has gone, so the chain is not followed again. */
bool pass_is_removable(PassContext *cx, const Instr *in)
{
    for (bool follow = in->op != OP_ASYNC_UPDATE;; in = in->operands[0]) {
        if (in->op == OP_PARAMETER || instr_is_root(in) || instr_has_control_edges(in) ||
            pass_has_effect(cx, in))
            return false;
        if (!follow || !continues_async(in))
            return true;
        if (in->operands[0]->use_count > 1)
            return false;
    }
}

static void remove_with_dead_operands(PassContext *cx, Instr *in)
{
    VEC_PUSH(cx->lasting, &cx->dying, in);
    while (cx->dying.count) {
        Instr *dead = VEC_POP(&cx->dying);
        if (dead->removed)
            continue;
        instr_remove(dead);
        for (int i = 0; i < dead->operand_count; i++)
            if (dead->operands[i]->use_count == 0 && pass_is_removable(cx, dead->operands[i]))
                VEC_PUSH(cx->lasting, &cx->dying, dead->operands[i]);
    }
}

bool pass_remove_if_dead(PassContext *cx, Instr *in)
{
    if (in->removed || in->use_count || !pass_is_removable(cx, in))
        return false;
    remove_with_dead_operands(cx, in);
    return true;
}

/* Counts the calls that `c` makes, and lists each callee when its first is found. */
static void count_calls(const Computation *c, int *counts, Arena *arena, Pending *found)
{
    FOR_EACH_INSTR(in, c) {
        FOR_EACH(a, in->attrs) {
            Computations callees = attr_callees(a);
            FOR_EACH(callee, callees)
                if (counts[(*callee)->id]++ == 0)
                    VEC_PUSH(arena, found, *callee);
        }
    }
}

int *pass_count_callers(Arena *arena, const Module *m)
{
    int *counts = NEW_ARRAY(arena, int, m->id_limit);
    Pending found = {0};
    FOR_EACH_COMPUTATION(c, m)
        count_calls(c, counts, arena, &found);
    return counts;
}

bool pass_remove_uncalled(Module *m)
{
    Arena scratch = {0};
    int *counts = NEW_ARRAY(&scratch, int, m->id_limit), before = m->computation_count;
    Pending reached = {0};
    count_calls(m->entry, counts, &scratch, &reached);
    while (reached.count)
        count_calls(VEC_POP(&reached), counts, &scratch, &reached);
    FOR_EACH_COMPUTATION(c, m)
        if (counts[c->id] == 0 && c != m->entry)
            computation_remove(c);
    arena_free(&scratch);
    return m->computation_count < before;
}

bool pass_layout_matters(const Instr *in)
{
    FOR_EACH_USE(use, in)
        if (op_reads_layout(use->user->op))
            return true;
    return module_is_scheduled(in->parent->module);
}

/* The shardings of the entry's parameters say how its caller passes the arguments. */
static bool has_fixed_sharding(const Instr *in)
{
    return attr_present(in, ATTR_SHARDING) ||
           (in->op == OP_PARAMETER && in->parent == in->parent->module->entry);
}

bool pass_can_replace(const Instr *in, const Instr *replacement)
{
    if (!shape_same(in->shape, replacement->shape) || instr_has_control_edges(in))
        return false;
    if (in->shape != replacement->shape && pass_layout_matters(in))
        return false;
    return !attr_present(in, ATTR_SHARDING) || !has_fixed_sharding(replacement) ||
           attr_equal(ATTR_SHARDING, attr(in, ATTR_SHARDING), attr(replacement, ATTR_SHARDING));
}

static void inherit(Instr *heir, const Instr *in, AttrId id)
{
    if (attr_present(in, id) && !attr_present(heir, id))
        attr_set(heir, id, attr(in, id));
}

/* Whether an instruction's layout may be chosen freely. */
static bool can_take_layout(const Instr *in)
{
    return shape_is_array(in->shape) && in->op != OP_BITCAST && in->op != OP_GET_TUPLE_ELEMENT &&
           !op_has(in->op, TRAIT_FORWARDS | TRAIT_CONTROL_FLOW | TRAIT_FINISHES);
}

/* A constant's value has its shape too, and the reader would drop its packing. */
static void set_layout(Instr *in, const Shape *shape)
{
    const LayoutDetails *details = shape->layout.details;
    in->shape = shape;
    if (in->op != OP_CONSTANT)
        return;
    if (details && details->element_bits)
        in->shape = shape_with_layout(shape, (Layout){shape->layout.minor_to_major, NULL});
    Literal *value = COPY_ARRAY(&in->parent->module->arena, attr(in, ATTR_VALUE).literal, 1);
    value->shape = in->shape;
    attr_set(in, ATTR_VALUE, (AttrValue){.literal = value});
}

static void take_over(Instr *heir, const Instr *in)
{
    inherit(heir, in, ATTR_METADATA);
    inherit(heir, in, ATTR_FRONTEND_ATTRIBUTES);
    instr_copy_control_edges(in, heir);
    if (!shape_same(heir->shape, in->shape))
        return;
    inherit(heir, in, ATTR_ORIGIN);
    if (can_take_layout(heir))
        set_layout(heir, in->shape);
}

static void keep_layout_for_readers(Instr *in, Instr *replacement)
{
    Instr *copy = NULL;
    FOR_EACH_USE(use, in) {
        if (!op_reads_layout(use->user->op))
            continue;
        if (!copy) {
            copy = instr_new(in->parent, in, OP_COPY, in->shape, INSTRS(replacement));
            copy->span = in->span;
        }
        instr_set_operand(use->user, 0, copy);
    }
}

void pass_replace(PassContext *cx, Instr *in, Instr *replacement)
{
    if (replacement->provisional && replacement->use_count == 0 && !instr_is_root(replacement))
        take_over(replacement, in);
    if (shape_same(in->shape, replacement->shape) && !has_fixed_sharding(replacement))
        inherit(replacement, in, ATTR_SHARDING);
    if (in->shape != replacement->shape)
        keep_layout_for_readers(in, replacement);
    /* The replacement outlives this call even if nothing uses it. */
    replacement->use_count++;
    instr_replace_uses(in, replacement);
    remove_with_dead_operands(cx, in);
    replacement->use_count--;
}

bool pass_replace_built(PassContext *cx, Builder *b, Instr *in, Instr *replacement)
{
    if (b->error)
        return diag_error(cx->diags, instr_place(in), "%s cannot rewrite '%s': %s", cx->pass->name,
                          in->name, b->error);
    pass_replace(cx, in, replacement);
    return true;
}

Instr *build_with(Builder *b, const Instr *in, const Shape *shape, Instrs operands, Attrs changes)
{
    Instr changed = *in;
    FOR_EACH(change, changes)
        changed.attrs = attrs_with(b->arena, changed.attrs, *change);
    return build_like(b, &changed, shape, operands);
}
