/* Makes every array row-major, so both ends of a channel agree. A layout that the outside world
 * sees is pinned, and is converted by a copy: those of the entry's parameters and result, of infeed
 * and outfeed, and of a custom call with layout constraints. A bitcast, the one operation whose
 * value depends on layouts, is first spelt out as transposes and a reshape. */
#include "passes/expand/expand.h"
#include "passes/lower/leaves.h"

static int64_t bits_of(const Shape *array)
{
    int64_t bits;
    bool fits = checked_multiply(array->element_count, type_bits(array->type), &bits);
    return shape_is_array(array) && fits ? bits : -1;
}

/* The same bits as elements of another type, in some shape. bitcast-convert keeps complex numbers
 * and others apart, so those go by way of their parts. */
static Instr *reinterpret(Builder *b, Instr *x, const Shape *from, const Shape *to)
{
    Type source = type_real_part(from->type), target = type_real_part(to->type);
    if (source != from->type) {
        x = build_reshape(b, x, INTS(from->element_count, 1));
        x = build_concatenate(b, INSTRS(build_unary(b, OP_REAL, x), build_unary(b, OP_IMAG, x)), 1);
    }
    int ratio = type_bits(target) / type_bits(source);
    if (ratio > 1)
        x = build_reshape(b, x, INTS(bits_of(to) / type_bits(target), ratio));
    x = build_bitcast_convert(b, x, target);
    if (target == to->type)
        return x;
    x = build_reshape(b, x, INTS(to->element_count, 2));
    return build_binary(b, OP_COMPLEX, build_slice_axis(b, x, 1, 0, 1),
                        build_slice_axis(b, x, 1, 1, 2));
}

static Instr *spell_out_bitcast(Builder *b, const Instr *in)
{
    Instr *x = in->operands[0];
    const Shape *from = x->shape, *to = in->shape;
    if (bits_of(from) < 0 || bits_of(from) != bits_of(to))
        return builder_fail(b, "%s and %s are not arrays of one size", shape_text(b->arena, from),
                            shape_text(b->arena, to));
    x = build_to_memory_order(b, x);
    if (from->type != to->type)
        x = reinterpret(b, x, from, to);
    return build_from_memory_order(b, x, to);
}

static void remove_bitcasts(PassContext *cx, Computation *c)
{
    FOR_EACH_INSTR_REVERSE(in, c) { /* Users first: each must see its operand's old layout. */
        if (in->op != OP_BITCAST || !shape_is_array(in->shape))
            continue;
        Builder b = builder_before(in, cx->scratch);
        pass_replace_built(cx, &b, in, spell_out_bitcast(&b, in));
    }
}

static Literal plain_literal(Arena *arena, Literal literal)
{
    literal.shape = literal.shape->plain;
    if (!shape_is_tuple(literal.shape))
        return literal;
    literal.elements = COPY_ARRAY(arena, literal.elements, literal.shape->elements.count);
    for (int64_t i = 0; i < literal.shape->elements.count; i++)
        literal.elements[i] = plain_literal(arena, literal.elements[i]);
    return literal;
}

static void make_row_major(Instr *in)
{
    Arena *arena = &in->parent->module->arena;
    in->shape = in->shape->plain;
    if (in->op == OP_CONSTANT) {
        Literal literal = plain_literal(arena, *attr(in, ATTR_VALUE).literal);
        attr_set(in, ATTR_VALUE, (AttrValue){.literal = COPY_ARRAY(arena, &literal, 1)});
    }
}

static Instr *build_in_layout(Builder *b, Instr *x, const Shape *shape)
{
    if (x->shape == shape)
        return x;
    InstrVec leaves = build_leaves(b, x);
    ShapeList wanted = shape_leaves(b->arena, shape);
    for (int64_t i = 0; i < leaves.count && !b->error; i++)
        if (shape_is_array(wanted.at[i]) && leaves.at[i]->shape != wanted.at[i])
            leaves.at[i] = build(b, OP_COPY, wanted.at[i], INSTRS(leaves.at[i]), NO_ATTRIBUTES);
    return build_from_leaves(b, shape, leaves);
}

/* Gives `in` the layouts of `shape`, and its users a row-major copy. */
static void pin_result(PassContext *cx, Instr *in, const Shape *shape)
{
    if (shape == in->shape)
        return;
    VEC(Use *) uses = {0};
    FOR_EACH_USE(use, in)
        VEC_PUSH(cx->scratch, &uses, use);
    in->shape = shape;
    if (!uses.count && !instr_is_root(in))
        return;
    Builder b = builder_before(in, cx->scratch);
    b.before = in->next;
    Instr *copy = build_in_layout(&b, in, shape->plain);
    FOR_EACH(use, uses)
        instr_set_operand((*use)->user, use_operand_index(*use), copy);
    if (instr_is_root(in))
        computation_set_root(in->parent, copy);
}

/* `x` in the layouts of `shape`. A row-major copy of what has them already is not copied back. */
static Instr *build_pinned(Builder *b, Instr *x, const Shape *shape)
{
    bool is_round_trip = x->op == OP_COPY && x->operands[0]->shape == shape && x->shape != shape &&
                         !instr_has_control_edges(x);
    return is_round_trip ? x->operands[0] : build_in_layout(b, x, shape);
}

static void pin_operand(PassContext *cx, Instr *in, int index, const Shape *shape)
{
    Builder b = builder_before(in, cx->scratch);
    Instr *old = in->operands[index];
    instr_set_operand(in, index, build_pinned(&b, old, shape));
    pass_remove_if_dead(cx, old);
}

/* The attribute that states the layouts of its operands, if it has one. */
static AttrId layout_attr(const Instr *in)
{
    if (attr_present(in, ATTR_LAYOUT_CONSTRAINTS))
        return ATTR_LAYOUT_CONSTRAINTS;
    return attr_present(in, ATTR_OUTFEED_SHAPE) ? ATTR_OUTFEED_SHAPE : ATTR_NONE;
}

static void pin(PassContext *cx, Instr *in, const Shape *declared, Signature entry)
{
    AttrId id = layout_attr(in);
    if (in->op == OP_PARAMETER && in->parent == cx->module->entry)
        pin_result(cx, in, entry.parameters->elements.at[attr_int(in, ATTR_NUMBER)]);
    if (id == ATTR_OUTFEED_SHAPE)
        pin_operand(cx, in, 0, attr(in, id).shape);
    for (int i = 0; id == ATTR_LAYOUT_CONSTRAINTS && i < in->operand_count; i++)
        pin_operand(cx, in, i, attr(in, id).shape->elements.at[i]);
    if (in->op == OP_INFEED || id == ATTR_LAYOUT_CONSTRAINTS)
        pin_result(cx, in, declared);
}

static void unpin(Instr *in)
{
    AttrId id = layout_attr(in);
    if (id != ATTR_NONE)
        attr_set(in, id, (AttrValue){.shape = attr(in, id).shape->plain});
}

static void assign_layouts(PassContext *cx, Computation *c, Signature entry, bool keep_pinned)
{
    const Shape **declared = NEW_ARRAY(cx->scratch, const Shape *, c->id_limit);
    int original = c->id_limit;
    FOR_EACH_INSTR(in, c) {
        declared[in->id] = in->shape;
        if (in->shape != in->shape->plain)
            make_row_major(in);
    }
    FOR_EACH_INSTR_REVERSE(in, c) { /* Copies that changed a layout now do nothing. */
        if (in->op == OP_COPY && declared[in->id] != declared[in->operands[0]->id] &&
            pass_can_replace(in, in->operands[0]))
            pass_replace(cx, in, in->operands[0]);
    }
    FOR_EACH_INSTR(in, c) {
        if (in->id < original && keep_pinned)
            pin(cx, in, declared[in->id], entry);
        else if (!keep_pinned)
            unpin(in);
    }
    if (c == cx->module->entry) {
        Builder b = builder_at_end(c, cx->scratch);
        Instr *old = c->root;
        computation_set_root(c, build_pinned(&b, old, entry.result));
        pass_remove_if_dead(cx, old);
    }
}

/* Of what the pass can change, in a normal module. */
static uint64_t fingerprint(Module *m)
{
    uint64_t hash = attr_hash(ATTR_ENTRY_LAYOUT, module_attr(m, ATTR_ENTRY_LAYOUT));
    FOR_EACH_COMPUTATION(c, m) {
        FOR_EACH_INSTR(in, c) {
            AttrId id = layout_attr(in);
            hash = hash_word(hash_word(hash, in->op), (uintptr_t)in->shape);
            hash = hash_word(hash, id == ATTR_NONE ? 0 : (uintptr_t)attr(in, id).shape);
        }
    }
    return hash;
}

bool pass_layout_assignment(PassContext *cx, Module *m)
{
    bool keep_pinned = pass_option(cx, "keep-pinned");
    uint64_t before = fingerprint(m);
    Signature entry = module_entry_layout(m);
    if (!keep_pinned) {
        entry = (Signature){entry.parameters->plain, entry.result->plain};
        module_set_attr(m, ATTR_ENTRY_LAYOUT, (AttrValue){.signature = entry});
    }
    FOR_EACH_COMPUTATION(c, m) {
        remove_bitcasts(cx, c);
        assign_layouts(cx, c, entry, keep_pinned);
    }
    module_normalize(m);
    return fingerprint(m) != before;
}
