/* Slices, which move towards the arrays that they read. */
#include "passes/algsimp/rule.h"

static Slice slice_of(const Instr *in)
{
    return attr(in, ATTR_SLICE).slice;
}

/* `count` elements, of which there is at least one. */
static SliceDim elements_from(int64_t start, int64_t count, int64_t stride)
{
    return (SliceDim){start, start + (count - 1) * stride + 1, count > 1 ? stride : 1};
}

static SliceDim *copy_of_slice(Site *s)
{
    return COPY_ARRAY(s->b->arena, slice_of(s->in).at, slice_of(s->in).count);
}

/* A slice of everything does nothing. */
static Instr *whole_slice(Site *s)
{
    return shape_same(s->x->shape, s->in->shape) ? s->x : NULL;
}

/* slice(slice(a)) = slice(a) */
static Instr *slice_twice(Site *s)
{
    if (!is(s->x, OP_SLICE) || is_empty(s->in))
        return NULL;
    SliceDim *dims = copy_of_slice(s);
    for (int i = 0; i < s->in->shape->rank; i++) {
        SliceDim inner = slice_of(s->x).at[i];
        int64_t stride = dim(s->in, i) > 1 ? inner.stride * dims[i].stride : 1;
        dims[i] = elements_from(inner.start + dims[i].start * inner.stride, dim(s->in, i), stride);
    }
    return build_slice(s->b, lhs(s->x), (Slice){dims, s->in->shape->rank});
}

/* slice(broadcast(a)) = broadcast(slice(a)) */
static Instr *slice_of_broadcast(Site *s)
{
    if (!is(s->x, OP_BROADCAST) || is_empty(s->in))
        return NULL;
    Ints axes = axes_of(s->x);
    SliceDim *dims = NEW_ARRAY(s->b->arena, SliceDim, axes.count);
    for (int64_t i = 0; i < axes.count; i++)
        dims[i] = slice_of(s->in).at[axes.at[i]];
    Instr *part = build_slice(s->b, lhs(s->x), (Slice){dims, axes.count});
    if (!part || !(is_sole(s->x, OP_BROADCAST) || shape_same(part->shape, lhs(s->x)->shape)))
        return NULL;
    return build_broadcast(s->b, part, s->in->shape->dims, axes);
}

/* The start of an iota is an iota. */
static Instr *slice_of_iota(Site *s)
{
    if (!is(s->x, OP_IOTA))
        return NULL;
    int64_t axis = attr_int(s->x, ATTR_IOTA_DIMENSION);
    SliceDim along = slice_of(s->in).at[axis];
    return along.start == 0 && along.stride == 1 ? build_iota(s->b, s->in->shape, axis) : NULL;
}

/* slice(reverse(a)) = reverse(slice(a)) */
static Instr *slice_of_reverse(Site *s)
{
    if (!is_sole(s->x, OP_REVERSE) || is_empty(s->in))
        return NULL;
    SliceDim *dims = copy_of_slice(s);
    Ints axes = axes_of(s->x);
    FOR_EACH(axis, axes) {
        SliceDim *d = &dims[*axis];
        int64_t count = dim(s->in, *axis), last = d->start + (count - 1) * d->stride;
        *d = elements_from(dim(s->x, *axis) - 1 - last, count, d->stride);
    }
    return build_reverse(s->b, build_slice(s->b, lhs(s->x), (Slice){dims, s->in->shape->rank}),
                         axes);
}

/* slice(concatenate(a, b, c)) reads only the parts that it overlaps. */
static Instr *slice_of_concatenation(Site *s)
{
    if (!is(s->x, OP_CONCATENATE) || is_empty(s->in))
        return NULL;
    int64_t axis = axes_of(s->x).at[0], first = 0, count = 0, size = 0;
    SliceDim *dims = copy_of_slice(s), *along = &dims[axis];
    Instr **parts = s->x->operands;
    while (along->start >= dim(parts[first], axis))
        along->start -= dim(parts[first++], axis);
    *along = elements_from(along->start, dim(s->in, axis), along->stride);
    while (size < along->limit)
        size += dim(parts[first + count++], axis);
    if (count == s->x->operand_count)
        return NULL;
    Instr *overlapped =
        count == 1 ? parts[first] : build_concatenate(s->b, (Instrs){parts + first, count}, axis);
    bool is_cheaper = count == 1 || is_sole(s->x, OP_CONCATENATE) ||
                      (overlapped && shape_same(overlapped->shape, s->in->shape));
    return is_cheaper ? build_slice(s->b, overlapped, (Slice){dims, s->in->shape->rank}) : NULL;
}

typedef enum { READS_PADDING, READS_OPERAND, READS_UNEVENLY } Overlap;

/* Turns a slice of `count` elements of a padded axis into a slice of the axis and its padding. */
static Overlap overlap_along(SliceDim *slice, PadDim *pad, int64_t count, int64_t size)
{
    enum { LARGEST = 1 << 30 }; /* Keeps the arithmetic from overflowing. */
    if (pad->interior > LARGEST || size > LARGEST || pad->low < -LARGEST || slice->stride > LARGEST)
        return READS_UNEVENLY;
    int64_t step = pad->interior + 1, stride = count > 1 ? slice->stride : step;
    int64_t start = slice->start - pad->low, last = (size - 1) * step;
    int64_t before = start < 0 ? (-start + stride - 1) / stride : 0;
    int64_t inside = start > last ? 0 : min64((last - start) / stride + 1, count) - before;
    if (inside <= 0 || (stride % step == 0 && start % step != 0))
        return READS_PADDING;
    if (stride % step != 0)
        return READS_UNEVENLY;
    *slice = elements_from((start + before * stride) / step, inside, stride / step);
    *pad = (PadDim){before, count - before - inside, 0};
    return READS_OPERAND;
}

/* slice(pad(a, c)) = pad(slice(a), c), of which one is often needless. */
static Instr *slice_of_pad(Site *s)
{
    if (!is(s->x, OP_PAD) || is_empty(s->in) || is_empty(lhs(s->x)))
        return NULL;
    Instr *a = lhs(s->x);
    int rank = a->shape->rank;
    SliceDim *dims = copy_of_slice(s);
    PadDim *pads = COPY_ARRAY(s->b->arena, attr(s->x, ATTR_PADDING).padding.at, rank);
    bool is_even = true;
    for (int i = 0; i < rank; i++) {
        if (dim(s->in, i) == dim(s->x, i)) {
            dims[i] = (SliceDim){0, dim(a, i), 1};
            continue;
        }
        Overlap overlap = overlap_along(&dims[i], &pads[i], dim(s->in, i), dim(a, i));
        if (overlap == READS_PADDING)
            return build_broadcast_scalar(s->b, rhs(s->x), s->in->shape);
        is_even &= overlap == READS_OPERAND;
    }
    Instr *part = is_even ? build_slice(s->b, a, (Slice){dims, rank}) : NULL;
    bool pads_nothing = true;
    for (int i = 0; i < rank; i++)
        pads_nothing &= !pads[i].low && !pads[i].high && !pads[i].interior;
    if (!part || !(pads_nothing || shape_same(part->shape, a->shape)))
        return NULL;
    return build_pad(s->b, part, rhs(s->x), (Padding){pads, rank});
}

/* reshape(slice(reshape(a))) = reshape(slice(a)), if the inner reshape keeps the sliced axes. */
static Instr *slice_between_reshapes(Site *s)
{
    if (!is_sole(s->x, OP_SLICE) || !is(lhs(s->x), OP_RESHAPE) || is_empty(s->in))
        return NULL;
    Instr *inner = lhs(s->x), *a = lhs(inner);
    Ints map = reshape_axis_map(s->b->arena, inner->shape->dims, a->shape->dims);
    SliceDim *dims = NEW_ARRAY(s->b->arena, SliceDim, a->shape->rank);
    for (int i = 0; i < a->shape->rank; i++)
        dims[i] = (SliceDim){0, dim(a, i), 1};
    for (int i = 0; i < inner->shape->rank; i++) {
        if (dim(s->x, i) == dim(inner, i))
            continue;
        if (map.at[i] < 0)
            return NULL;
        dims[map.at[i]] = slice_of(s->x).at[i];
    }
    return build_reshape(s->b, build_slice(s->b, a, (Slice){dims, a->shape->rank}),
                         s->in->shape->dims);
}

/* The row-major position at which a slice starts, if it takes one unbroken run; otherwise -1. */
static int64_t start_of_run(const Instr *slice)
{
    int64_t start = 0;
    bool has_begun = false;
    for (int i = 0; i < slice->shape->rank; i++) {
        SliceDim along = slice_of(slice).at[i];
        if (has_begun ? dim(slice, i) != dim(lhs(slice), i) : dim(slice, i) > 1 && along.stride > 1)
            return -1;
        has_begun |= dim(slice, i) > 1;
        start = start * dim(lhs(slice), i) + along.start;
    }
    return start;
}

/* The same, if the slice is a run of elements that is also a slice of a. */
static Instr *run_between_reshapes(Site *s)
{
    if (!is_sole(s->x, OP_SLICE) || !is(lhs(s->x), OP_RESHAPE) || is_empty(s->in))
        return NULL;
    Instr *a = lhs(lhs(s->x));
    int64_t start = start_of_run(s->x), count = s->in->shape->element_count;
    SliceDim dims[MAX_RANK];
    for (int i = a->shape->rank - 1; start >= 0 && i >= 0; start /= dim(a, i--)) {
        int64_t taken = min64(count, dim(a, i)), first = start % dim(a, i);
        if (count % taken || first + taken > dim(a, i))
            return NULL;
        dims[i] = (SliceDim){first, first + taken, 1};
        count /= taken;
    }
    if (start < 0)
        return NULL;
    return build_reshape(s->b, build_slice(s->b, a, (Slice){dims, a->shape->rank}),
                         s->in->shape->dims);
}

/* An axis of which one element is taken needs no stride. */
static Instr *needless_stride(Site *s)
{
    SliceDim *dims = copy_of_slice(s);
    bool changed = false;
    for (int i = 0; i < s->in->shape->rank; i++) {
        if (dim(s->in, i) == 1 && dims[i].stride > 1) {
            dims[i] = elements_from(dims[i].start, 1, 1);
            changed = true;
        }
    }
    return changed ? build_slice(s->b, s->x, (Slice){dims, s->in->shape->rank}) : NULL;
}

const Rule slice_rules[] = {
    RULE(SLICE, whole_slice),
    RULE(SLICE, slice_twice),
    RULE(SLICE, slice_of_broadcast),
    RULE(SLICE, slice_of_iota),
    RULE(SLICE, slice_of_reverse),
    RULE(SLICE, slice_of_concatenation),
    RULE(SLICE, slice_of_pad),
    CANONICAL_RULE(SLICE, needless_stride, CLASS_ANY),
    RULE(RESHAPE, slice_between_reshapes),
    RULE(RESHAPE, run_between_reshapes),
    {0},
};
