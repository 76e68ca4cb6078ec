/* Pads and concatenations. */
#include "passes/algsimp/rule.h"

static Padding padding_of(const Instr *in)
{
    return attr(in, ATTR_PADDING).padding;
}

/* A pad that adds nothing is a slice. */
static Instr *pad_only_crops(Site *s)
{
    SliceDim dims[MAX_RANK];
    for (int i = 0; i < s->in->shape->rank; i++) {
        PadDim pad = padding_of(s->in).at[i];
        if (pad.low > 0 || pad.high > 0 || (pad.interior && dim(s->x, i) > 1))
            return NULL;
        dims[i] = (SliceDim){-pad.low, dim(s->x, i) + pad.high, 1};
    }
    return build_slice(s->b, s->x, (Slice){dims, s->in->shape->rank});
}

/* pad(broadcast(c), c) = pad({}, c) = broadcast(c) */
static Instr *pad_uniform(Site *s)
{
    if (is_empty(s->in) || !(is_empty(s->x) || same_uniform_value(s->x, s->y)))
        return NULL;
    return build_broadcast_scalar(s->b, s->y, s->in->shape);
}

/* pad(pad(a, c), c) = pad(a, c). What the first crops stays gone, so it must crop nothing. */
static Instr *pad_twice(Site *s)
{
    PadDim pads[MAX_RANK];
    if (!is(s->x, OP_PAD) || !same_uniform_value(rhs(s->x), s->y))
        return NULL;
    for (int i = 0; i < s->in->shape->rank; i++) {
        PadDim inner = padding_of(s->x).at[i], outer = padding_of(s->in).at[i];
        pads[i].interior = inner.interior;
        if (inner.low < 0 || inner.high < 0 || outer.interior ||
            !checked_add(inner.low, outer.low, &pads[i].low) ||
            !checked_add(inner.high, outer.high, &pads[i].high))
            return NULL;
    }
    return build_pad(s->b, lhs(s->x), s->y, (Padding){pads, s->in->shape->rank});
}

static int64_t joined_axis(const Instr *concatenation)
{
    return axes_of(concatenation).at[0];
}

static Instr *build_joined(Site *s, InstrVec parts)
{
    return parts.count == 1 ? parts.at[0]
                            : build_concatenate(s->b, instrs_of(parts), joined_axis(s->in));
}

/* concatenate(a, {}, concatenate(b, c)) = concatenate(a, b, c), concatenate(a) = a */
static Instr *flatten_parts(Site *s)
{
    enum { MOST_MERGED = 16 }; /* Or a long chain would copy its parts again at each link. */
    InstrVec parts = {0};
    bool changed = s->in->operand_count == 1;
    for (int i = 0; i < s->in->operand_count; i++) {
        Instr *part = s->in->operands[i];
        bool is_nested = is_sole(part, OP_CONCATENATE) && part->operand_count <= MOST_MERGED &&
                         joined_axis(part) == joined_axis(s->in);
        for (int k = 0; is_nested && k < part->operand_count; k++)
            VEC_PUSH(s->b->arena, &parts, part->operands[k]);
        if (!is_nested && !is_empty(part))
            VEC_PUSH(s->b->arena, &parts, part);
        changed |= is_nested || is_empty(part);
    }
    return changed && parts.count ? build_joined(s, parts) : NULL;
}

/* Whether `b` is the slice that goes on where `a` ends along an axis. */
static bool continues_slice(const Instr *a, const Instr *b, int64_t axis)
{
    if (!is(a, OP_SLICE) || !is(b, OP_SLICE) || lhs(a) != lhs(b) || is_empty(a) || is_empty(b))
        return false;
    for (int i = 0; i < a->shape->rank; i++) {
        SliceDim x = attr(a, ATTR_SLICE).slice.at[i], y = attr(b, ATTR_SLICE).slice.at[i];
        int64_t gap = y.start - x.start;
        if (x.stride != y.stride || gap % x.stride || gap / x.stride != (i == axis ? dim(a, i) : 0))
            return false;
    }
    return true;
}

/* concatenate(a[0:2], a[2:5]) = a[0:5] */
static Instr *join_slices(Site *s)
{
    InstrVec parts = {0};
    int64_t axis = joined_axis(s->in);
    for (int i = 0; i < s->in->operand_count; i++) {
        Instr *first = s->in->operands[i], *last = first;
        while (i + 1 < s->in->operand_count && continues_slice(last, s->in->operands[i + 1], axis))
            last = s->in->operands[++i];
        if (last != first) {
            Slice slice = attr(first, ATTR_SLICE).slice;
            SliceDim *dims = COPY_ARRAY(s->b->arena, slice.at, slice.count);
            dims[axis].limit = attr(last, ATTR_SLICE).slice.at[axis].limit;
            first = build_slice(s->b, lhs(first), (Slice){dims, slice.count});
        }
        VEC_PUSH(s->b->arena, &parts, first);
    }
    return parts.count < s->in->operand_count ? build_joined(s, parts) : NULL;
}

/* concatenate(broadcast(c), a, broadcast(c)) = pad(a, c) */
static Instr *concatenate_padding(Site *s)
{
    Instr *filler = uniform_value(s->x) ? s->x : s->in->operands[s->in->operand_count - 1];
    Instr *a = NULL;
    PadDim pad = {0};
    int64_t axis = joined_axis(s->in);
    if (!uniform_value(filler) || is_empty(s->in))
        return NULL;
    for (int i = 0; i < s->in->operand_count; i++) {
        Instr *part = s->in->operands[i];
        if (same_uniform_value(part, filler))
            *(a ? &pad.high : &pad.low) += dim(part, axis);
        else if (a)
            return NULL;
        else
            a = part;
    }
    return a ? build_pad_axis(s->b, a, uniform_value(filler), axis, pad)
             : build_broadcast_scalar(s->b, uniform_value(filler), s->in->shape);
}

/* concatenate(a, a, a) = broadcast(a), along an axis of size 1. */
static Instr *concatenate_repeats(Site *s)
{
    int64_t axis = joined_axis(s->in);
    for (int i = 0; i < s->in->operand_count; i++)
        if (s->in->operands[i] != s->x)
            return NULL;
    if (dim(s->x, axis) != 1 || is_empty(s->in))
        return NULL;
    Ints others = ints_complement(s->b->arena, INTS(axis), s->in->shape->rank);
    Instr *a = build_reshape(s->b, s->x, ints_select(s->b->arena, s->x->shape->dims, others));
    return build_broadcast(s->b, a, s->in->shape->dims, others);
}

/* pad(broadcast(a)) = broadcast(pad(a)), for the axes along which it repeats and is not padded. */
static Instr *pad_of_broadcast(Site *s)
{
    if (!is(s->x, OP_BROADCAST) || is_empty(s->x) || is_empty(s->in))
        return NULL;
    Arena *arena = s->b->arena;
    Ints varying = axes_of(s->x);
    IntVec kept = {0}, places = {0};
    PadDim pads[MAX_RANK];
    for (int i = 0; i < s->in->shape->rank; i++) {
        PadDim pad = pads[kept.count] = padding_of(s->in).at[i];
        if (pad.low || pad.high || pad.interior || ints_contain(varying, i))
            VEC_PUSH(arena, &kept, i);
    }
    if (kept.count == s->in->shape->rank)
        return NULL;
    FOR_EACH(axis, varying)
        VEC_PUSH(arena, &places, ints_find(ints_of(kept), *axis));
    Instr *small = build_broadcast(
        s->b, lhs(s->x), ints_select(arena, s->x->shape->dims, ints_of(kept)), ints_of(places));
    Instr *padded = build_pad(s->b, small, s->y, (Padding){pads, kept.count});
    return build_broadcast(s->b, padded, s->in->shape->dims, ints_of(kept));
}

const Rule pad_rules[] = {
    RULE(PAD, pad_only_crops),
    RULE(PAD, pad_uniform),
    RULE(PAD, pad_twice),
    CANONICAL_RULE(PAD, pad_of_broadcast, CLASS_ANY),
    RULE(CONCATENATE, flatten_parts),
    RULE(CONCATENATE, join_slices),
    RULE(CONCATENATE, concatenate_padding),
    RULE(CONCATENATE, concatenate_repeats),
    {0},
};
