/* Canonical forms of broadcasts, slices, and the vectors of sizes that dynamic shapes leave. */
#include "passes/batches.h"
#include "passes/expand/expand.h"

/* A broadcast does not also transpose. */
static Instr *sort_broadcast(Builder *b, Instr *in)
{
    Ints axes = attr_ints(in, ATTR_DIMENSIONS);
    if (!instr_is_plain(in, OP_BROADCAST) || ints_are_sorted(axes))
        return NULL;
    Ints sorted = ints_sorted(b->arena, axes);
    IntVec order = {0};
    FOR_EACH(axis, sorted)
        VEC_PUSH(b->arena, &order, ints_find(axes, *axis));
    Instr *x = build_transpose(b, in->operands[0], ints_of(order));
    return build_with(b, in, in->shape, INSTRS(x), ATTRS(WITH(DIMENSIONS, .ints = sorted)));
}

static bool can_bypass(const Instr *in, Opcode op)
{
    return instr_is_plain(in, op) && !instr_has_control_edges(in);
}

/* concatenate(concatenate(a, b), c) = concatenate(a, b, c) */
static Instr *flatten_concatenate(Builder *b, const Instr *in)
{
    enum { MOST_PARTS = 256 }; /* Each level of nesting could double them. */
    Ints axis = attr_ints(in, ATTR_DIMENSIONS);
    InstrVec parts = {0};
    bool is_nested = false;
    for (int i = 0; i < in->operand_count; i++) {
        Instr *x = in->operands[i];
        bool opens = can_bypass(x, OP_CONCATENATE) && parts.count + x->operand_count < MOST_PARTS &&
                     ints_equal(attr_ints(x, ATTR_DIMENSIONS), axis);
        Instrs inner = opens ? instr_operands(x) : INSTRS(x);
        FOR_EACH(part, inner)
            VEC_PUSH(b->arena, &parts, *part);
        is_nested |= opens;
    }
    return is_nested ? build_like(b, in, in->shape, instrs_of(parts)) : NULL;
}

/* The vector that a slice of a concatenation cuts out again. */
static Instr *sliced_part(const Instr *in)
{
    if (in->shape->rank != 1 || !can_bypass(in->operands[0], OP_CONCATENATE))
        return NULL;
    SliceDim slice = attr(in, ATTR_SLICE).slice.at[0];
    Instrs parts = instr_operands(in->operands[0]);
    FOR_EACH(part, parts) {
        if (slice.start == 0 && slice.stride == 1 && shape_same((*part)->shape, in->shape))
            return *part;
        slice.start -= (*part)->shape->element_count;
    }
    return NULL;
}

static Instr *simplify_sizes(Builder *b, Instr *in)
{
    if (can_bypass(in, OP_CONCATENATE))
        return flatten_concatenate(b, in);
    if (can_bypass(in, OP_SLICE))
        return sliced_part(in);
    if (!can_bypass(in, OP_RESHAPE) && !can_bypass(in, OP_CONVERT))
        return NULL;
    Instr *x = in->operands[0];
    bool undoes = can_bypass(x, OP_RESHAPE) || (can_bypass(x, OP_BROADCAST) && !in->shape->rank);
    if (in->op == OP_RESHAPE && undoes && x->operands[0]->shape == in->shape)
        return x->operands[0];
    return x->shape == in->shape ? x : NULL;
}

EXPANDER_PASS(broadcast_canonicalizer, sort_broadcast)
EXPANDER_PASS(dynamic_dimension_simplifier, simplify_sizes)

/* Whether it is elementwise on the same slice of each of several arrays of one size. */
static bool works_on_slices(const Instr *in)
{
    if (!op_has(in->op, TRAIT_ELEMENTWISE) || !can_bypass(in, in->op) ||
        attr_present(in, ATTR_SHARDING) || (!in->use_count && !instr_is_root(in)))
        return false;
    const Instr *first = in->operands[0];
    for (int i = 0; i < in->operand_count; i++) {
        const Instr *x = in->operands[i];
        if (!can_bypass(x, OP_SLICE) ||
            !attr_equal(ATTR_SLICE, attr(x, ATTR_SLICE), attr(first, ATTR_SLICE)) ||
            !ints_equal(x->operands[0]->shape->dims, first->operands[0]->shape->dims))
            return false;
    }
    return true;
}

static bool does_the_same(const Instr *a, const Instr *b)
{
    bool same = a->op == b->op && a->shape->type == b->shape->type && works_on_slices(b) &&
                attrs_agree(a, b, NO_INTS);
    for (int i = 0; same && i < a->operand_count; i++)
        same = a->operands[i]->operands[0] == b->operands[i]->operands[0];
    return same;
}

/* f(slice(x)) = slice(f(x)), where the slices that f is applied to are together as large as x. */
static bool sink_slices(PassContext *cx, Instr *in, Map *seen)
{
    Instr *sources[3];
    int rarest = 0; /* Its peers are found among the users of the source that has fewest. */
    for (int i = 0; i < in->operand_count; i++) {
        sources[i] = in->operands[i]->operands[0];
        rarest = sources[i]->use_count < sources[rarest]->use_count ? i : rarest;
    }
    const Instr *source = in->operands[rarest]->operands[0];
    InstrVec peers = {0};
    int64_t uncovered = source->shape->element_count;
    FOR_EACH_USE(slice, source) {
        FOR_EACH_USE(use, slice->user) {
            if (map_get(seen, use->user) || !does_the_same(in, use->user))
                continue;
            map_put(seen, use->user, in);
            VEC_PUSH(cx->scratch, &peers, use->user);
            uncovered = max64(uncovered - use->user->shape->element_count, 0);
        }
    }
    if (uncovered || peers.count < 2)
        return false;
    Builder b = builder_before(in, cx->scratch);
    Instr *whole = build_like(&b, in, shape_with_dims(in->shape, source->shape->dims),
                              (Instrs){sources, in->operand_count});
    FOR_EACH(peer, peers) {
        b = builder_before(*peer, cx->scratch);
        Slice slice = attr((*peer)->operands[0], ATTR_SLICE).slice;
        expand_replace(cx, &b, *peer, build_slice(&b, whole, slice));
    }
    return true;
}

bool pass_slice_sinker(PassContext *cx, Computation *c)
{
    Map seen = {.arena = cx->scratch};
    bool changed = false;
    FOR_EACH_INSTR(in, c)
        changed |= !map_get(&seen, in) && works_on_slices(in) && sink_slices(cx, in, &seen);
    return changed;
}
