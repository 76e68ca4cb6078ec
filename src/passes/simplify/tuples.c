#include "passes/simplify/tuples.h"

#include <stdlib.h>

bool tuple_is_only_read(const Instr *tuple)
{
    FOR_EACH_USE(use, tuple)
        if (use->user->op != OP_GET_TUPLE_ELEMENT)
            return false;
    return shape_is_tuple(tuple->shape) && !instr_is_root(tuple);
}

void tuple_mark_reads(const Instr *tuple, bool *flags)
{
    FOR_EACH_USE(use, tuple)
        if (use->user->op == OP_GET_TUPLE_ELEMENT)
            flags[attr_int(use->user, ATTR_INDEX)] = true;
}

static int compare_ids(const void *a, const void *b)
{
    return (*(Instr *const *)a)->id - (*(Instr *const *)b)->id;
}

Instrs tuple_reads(Arena *arena, const Instr *tuple)
{
    Instr **reads = NEW_ARRAY(arena, Instr *, tuple->use_count);
    int64_t count = 0;
    FOR_EACH_USE(use, tuple)
        if (use->user->op == OP_GET_TUPLE_ELEMENT)
            reads[count++] = use->user;
    qsort(reads, count, sizeof *reads, compare_ids);
    return (Instrs){reads, count};
}

Ints flagged(Arena *arena, const bool *flags, int64_t count)
{
    IntVec positions = {0};
    for (int64_t i = 0; i < count; i++)
        if (flags[i])
            VEC_PUSH(arena, &positions, i);
    return ints_of(positions);
}

/* Gives `to` the part of the sharding of `from` that describes the `kept` elements. A tuple's
 * sharding lists one for each leaf, and for each empty tuple if there is nothing else to list. */
static void narrow_sharding(Instr *to, const Instr *from, Ints kept)
{
    const Sharding *whole = attr(from, ATTR_SHARDING).sharding;
    if (!whole || whole->kind != SHARDING_TUPLE) {
        if (whole)
            attr_set(to, ATTR_SHARDING, (AttrValue){.sharding = whole});
        return;
    }
    Arena *arena = &to->parent->module->arena;
    VEC(const Sharding *) leaves = {0};
    ShapeList elements = from->shape->elements;
    bool is_regular = whole->elements.count == from->shape->leaf_count;
    for (int64_t i = 0, leaf = 0, next = 0; is_regular && next < kept.count; i++) {
        for (int64_t k = 0; i == kept.at[next] && k < elements.at[i]->leaf_count; k++)
            VEC_PUSH(arena, &leaves, whole->elements.at[leaf + k]);
        leaf += elements.at[i]->leaf_count;
        next += i == kept.at[next];
    }
    Sharding *part = COPY_ARRAY(arena, whole, 1);
    part->elements.at = leaves.at;
    part->elements.count = leaves.count;
    attr_set(to, ATTR_SHARDING, (AttrValue){.sharding = leaves.count ? part : NULL});
}

void tuple_narrow(PassContext *cx, Instr *tuple, Ints kept)
{
    const Shape **shapes = NEW_ARRAY(cx->scratch, const Shape *, kept.count);
    Instr **operands = NEW_ARRAY(cx->scratch, Instr *, kept.count);
    int64_t *new_index = NEW_ARRAY(cx->scratch, int64_t, tuple->shape->elements.count);
    for (int64_t i = 0; i < kept.count; i++) {
        shapes[i] = tuple->shape->elements.at[kept.at[i]];
        operands[i] = tuple->op == OP_TUPLE ? tuple->operands[kept.at[i]] : NULL;
        new_index[kept.at[i]] = i;
    }
    FOR_EACH_USE(use, tuple)
        if (use->user->op == OP_GET_TUPLE_ELEMENT)
            attr_set_int(use->user, ATTR_INDEX, new_index[attr_int(use->user, ATTR_INDEX)]);
    narrow_sharding(tuple, tuple, kept);
    attr_clear(tuple, ATTR_ORIGIN);
    attr_clear(tuple, ATTR_PARAMETER_REPLICATION);
    tuple->shape = shape_tuple(cx->module->shapes, (ShapeList){shapes, kept.count});
    tuple->parent->edited = true;
    if (tuple->op != OP_TUPLE)
        return;
    Instrs before = instr_operands(tuple);
    instr_set_operands(tuple, (Instrs){operands, kept.count});
    FOR_EACH(operand, before)
        pass_remove_if_dead(cx, *operand);
}

/* Gives `to` the sharding of `from`, in the form that tuple_extend gives its shape. One that is not
 * a tuple holds for all elements of a tuple. */
static void extend_sharding(Instr *to, const Instr *from, bool has_extra)
{
    static const Sharding replicated = {.kind = SHARDING_REPLICATED};
    const Sharding *given = attr(from, ATTR_SHARDING).sharding;
    if (given && (given->kind == SHARDING_TUPLE || !shape_is_tuple(from->shape))) {
        Arena *arena = &to->parent->module->arena;
        VEC(const Sharding *) leaves = {0};
        if (!shape_is_tuple(from->shape))
            VEC_PUSH(arena, &leaves, given);
        for (int64_t i = 0; from->shape->elements.count && i < given->elements.count; i++)
            VEC_PUSH(arena, &leaves, given->elements.at[i]);
        if (has_extra)
            VEC_PUSH(arena, &leaves, &replicated);
        Sharding whole = {SHARDING_TUPLE, .elements = {leaves.at, leaves.count}};
        given = COPY_ARRAY(arena, &whole, 1);
    }
    attr_set(to, ATTR_SHARDING, (AttrValue){.sharding = given});
}

void tuple_extend(PassContext *cx, Instr *in, const Shape *extra)
{
    const Shape *old = in->shape;
    bool was_tuple = shape_is_tuple(old);
    if (was_tuple && !extra)
        return;
    ShapeList kept = was_tuple ? old->elements : (ShapeList){&old, 1};
    const Shape **shapes = NEW_ARRAY(cx->scratch, const Shape *, kept.count + 1);
    for (int64_t i = 0; i <= kept.count; i++)
        shapes[i] = i < kept.count ? kept.at[i] : extra;
    extend_sharding(in, in, extra);
    attr_clear(in, ATTR_ORIGIN);
    attr_clear(in, ATTR_PARAMETER_REPLICATION);
    in->shape = shape_tuple(old->table, (ShapeList){shapes, kept.count + (extra != NULL)});
    in->parent->edited = true;

    VEC(Use *) uses = {0};
    FOR_EACH_USE(use, in)
        if (use->user->op != OP_GET_TUPLE_ELEMENT)
            VEC_PUSH(cx->scratch, &uses, use);
    if (!uses.count && !instr_is_root(in))
        return;
    Builder b = builder_after(in, cx->scratch);
    Instr *value = was_tuple ? build_subtuple(&b, in, ints_range(cx->scratch, 0, kept.count))
                             : build_get_tuple_element(&b, in, 0);
    FOR_EACH(use, uses)
        instr_set_operand((*use)->user, use_operand_index(*use), value);
    if (instr_is_root(in))
        computation_set_root(in->parent, value);
}

Instr *build_extended(Builder *b, Instr *value, Instr *extra)
{
    bool is_tuple = shape_is_tuple(value->shape);
    if (is_tuple && !extra)
        return value;
    InstrVec elements = {0};
    for (int64_t i = 0; i < (is_tuple ? value->shape->elements.count : 1); i++)
        VEC_PUSH(b->arena, &elements, is_tuple ? build_element(b, value, i) : value);
    if (extra)
        VEC_PUSH(b->arena, &elements, extra);
    Instr *tuple = build_tuple(b, instrs_of(elements));
    if (tuple)
        extend_sharding(tuple, value, extra);
    return tuple;
}

Instr *build_element(Builder *b, Instr *tuple, int64_t index)
{
    bool is_spelled_out = tuple->op == OP_TUPLE && !instr_has_control_edges(tuple);
    return is_spelled_out ? tuple->operands[index] : build_get_tuple_element(b, tuple, index);
}

Instr *build_subtuple(Builder *b, Instr *tuple, Ints kept)
{
    Instr **elements = NEW_ARRAY(b->arena, Instr *, kept.count);
    for (int64_t i = 0; i < kept.count; i++)
        elements[i] = build_element(b, tuple, kept.at[i]);
    Instr *part = build_tuple(b, (Instrs){elements, kept.count});
    narrow_sharding(part, tuple, kept);
    return part;
}

Instr *tuple_spell_out(PassContext *cx, Instr *tuple)
{
    Builder b = builder_before(tuple, cx->scratch);
    b.before = tuple->next;
    Instr *whole =
        build_subtuple(&b, tuple, ints_range(cx->scratch, 0, tuple->shape->elements.count));
    FOR_EACH_USE(use, tuple)
        if (use->user->op != OP_GET_TUPLE_ELEMENT)
            instr_set_operand(use->user, use_operand_index(use), whole);
    if (instr_is_root(tuple))
        computation_set_root(tuple->parent, whole);
    return whole;
}

static bool yields_alike(const Instr *in, int64_t i, int64_t k)
{
    for (int n = 0, count = instr_callee_count(in); n < count; n++) {
        const Instr *root = instr_callee(in, n)->root;
        if (root->op != OP_TUPLE || root->operands[i] != root->operands[k])
            return false;
    }
    return in->shape->elements.at[i] == in->shape->elements.at[k];
}

bool tuple_merge_equal_results(PassContext *cx, Instr *in)
{
    const Instr *root = instr_callee(in, 0)->root;
    Map first_place = {.arena = cx->scratch};
    bool changed = false;
    if (root->op != OP_TUPLE || attr_present(in, ATTR_SHARDING) ||
        attr_present(in, ATTR_OUTPUT_ALIASING))
        return false;
    for (int i = root->operand_count - 1; i >= 0; i--)
        map_put(&first_place, root->operands[i], &root->operands[i]);
    FOR_EACH_USE(use, in) {
        if (use->user->op != OP_GET_TUPLE_ELEMENT)
            continue;
        int64_t index = attr_int(use->user, ATTR_INDEX);
        int64_t first = (Instr **)map_get(&first_place, root->operands[index]) - root->operands;
        if (first != index && yields_alike(in, first, index)) {
            attr_set_int(use->user, ATTR_INDEX, first);
            changed = true;
        }
    }
    return changed;
}

bool tuple_reads_wait(const Instr *tuple)
{
    FOR_EACH_USE(use, tuple)
        if (instr_predecessors(use->user).count)
            return true;
    return false;
}

void tuple_unwrap(PassContext *cx, Instr *tuple)
{
    const Sharding *sharding = attr(tuple, ATTR_SHARDING).sharding;
    Instrs reads = tuple_reads(cx->scratch, tuple);
    tuple->shape = tuple->shape->elements.at[0];
    if (sharding && sharding->kind == SHARDING_TUPLE && !shape_is_tuple(tuple->shape))
        attr_set(tuple, ATTR_SHARDING, (AttrValue){.sharding = sharding->elements.at[0]});
    FOR_EACH(read, reads) {
        instr_copy_control_edges(*read, tuple);
        pass_replace(cx, *read, tuple);
    }
}

void replace_root(PassContext *cx, Computation *c, Instr *root)
{
    Instr *old = c->root;
    computation_set_root(c, root);
    pass_remove_if_dead(cx, old);
}
