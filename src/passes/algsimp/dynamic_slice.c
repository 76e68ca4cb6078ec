/* Reading and writing at computed places. Each dynamic-slice and dynamic-update-slice clamps its
 * own start, so that its window lies within the array. */
#include "passes/algsimp/rule.h"

static Instrs starts_of(const Instr *in)
{
    int first = in->op == OP_DYNAMIC_SLICE ? 1 : 2;
    return (Instrs){in->operands + first, in->operand_count - first};
}

static const Instr *window_of(const Instr *in)
{
    return in->op == OP_DYNAMIC_SLICE ? in : rhs(in);
}

/* Not the older form, whose starts are one vector. */
static bool has_scalar_starts(const Instr *in)
{
    Instrs starts = starts_of(in);
    return starts.count == in->shape->rank && (!starts.count || starts.at[0]->shape->rank == 0);
}

static bool is_dynamic(const Instr *in, Opcode op)
{
    return is(in, op) && has_scalar_starts(in);
}

static int64_t slack_along(const Instr *in, int axis)
{
    return dim(lhs(in), axis) - dim(window_of(in), axis);
}

/* Where the window starts after clamping, or -1 if that varies. */
static int64_t known_start(const Instr *in, int axis)
{
    int64_t slack = slack_along(in, axis);
    Range range = range_of(starts_of(in).at[axis]);
    if (slack == 0 || range.most <= 0)
        return 0;
    if (range.least >= slack)
        return slack;
    return range.least == range.most ? (int64_t)range.least : -1;
}

static bool same_window(const Instr *a, const Instr *b)
{
    if (!has_scalar_starts(a) || !shape_same(window_of(a)->shape, window_of(b)->shape))
        return false;
    for (int i = 0; i < a->shape->rank; i++)
        if (starts_of(a).at[i] != starts_of(b).at[i] &&
            (known_start(a, i) < 0 || known_start(a, i) != known_start(b, i)))
            return false;
    return true;
}

/* A window as large as the array is the array. */
static Instr *whole_window(Site *s)
{
    if (!shape_same(window_of(s->in)->shape, s->x->shape))
        return NULL;
    return s->in->op == OP_DYNAMIC_SLICE ? s->x : s->y;
}

/* With known starts, a dynamic-slice is a slice. */
static Instr *read_at_known_place(Site *s)
{
    SliceDim dims[MAX_RANK];
    if (!has_scalar_starts(s->in))
        return NULL;
    for (int i = 0; i < s->in->shape->rank; i++) {
        int64_t start = known_start(s->in, i);
        if (start < 0)
            return NULL;
        dims[i] = (SliceDim){start, start + dim(s->in, i), 1};
    }
    return build_slice(s->b, s->x, (Slice){dims, s->in->shape->rank});
}

/* dynamic-slice(broadcast(a)) = broadcast(dynamic-slice(a)) */
static Instr *read_broadcast(Site *s)
{
    if (!is(s->x, OP_BROADCAST) || !has_scalar_starts(s->in) || is_empty(s->in))
        return NULL;
    Ints axes = axes_of(s->x), sizes = ints_select(s->b->arena, s->in->shape->dims, axes);
    Instr *starts[MAX_RANK], *a = lhs(s->x);
    for (int64_t i = 0; i < axes.count; i++)
        starts[i] = starts_of(s->in).at[axes.at[i]];
    if (!ints_equal(sizes, a->shape->dims)) {
        if (!is_sole(s->x, OP_BROADCAST))
            return NULL;
        a = build_dynamic_slice(s->b, a, (Instrs){starts, axes.count}, sizes);
    }
    return build_broadcast(s->b, a, s->in->shape->dims, axes);
}

/* The starts of `inner` as a window of the array that `outer` is a window of. That needs no
 * arithmetic, and clamps alike, if along each axis one of them takes everything. */
static bool compose_starts(const Instr *outer, const Instr *inner, Instr **starts)
{
    for (int i = 0; i < outer->shape->rank; i++) {
        if (slack_along(outer, i) && slack_along(inner, i))
            return false;
        starts[i] = starts_of(slack_along(outer, i) ? outer : inner).at[i];
    }
    return true;
}

/* dynamic-slice(dynamic-slice(a)) = dynamic-slice(a), along different axes. */
static Instr *read_twice(Site *s)
{
    Instr *starts[MAX_RANK];
    if (!is_dynamic(s->x, OP_DYNAMIC_SLICE) || !has_scalar_starts(s->in) ||
        !compose_starts(s->x, s->in, starts))
        return NULL;
    return build_dynamic_slice(s->b, lhs(s->x), (Instrs){starts, s->in->shape->rank},
                               s->in->shape->dims);
}

/* Reading what was just written gives the update. */
static Instr *read_update(Site *s)
{
    return is_dynamic(s->x, OP_DYNAMIC_UPDATE_SLICE) && same_window(s->in, s->x) ? rhs(s->x) : NULL;
}

/* Writing nothing, or what is there already, leaves the array. */
static Instr *write_no_change(Site *s)
{
    bool writes_back =
        is_dynamic(s->y, OP_DYNAMIC_SLICE) && lhs(s->y) == s->x && same_window(s->in, s->y);
    return writes_back || is_empty(s->y) || same_uniform_value(s->x, s->y) ? s->x : NULL;
}

/* Writing a window twice leaves the second update. */
static Instr *write_twice(Site *s)
{
    if (!is_dynamic(s->x, OP_DYNAMIC_UPDATE_SLICE) || !same_window(s->in, s->x) ||
        !is_sole(s->x, OP_DYNAMIC_UPDATE_SLICE))
        return NULL;
    return build_dynamic_update_slice(s->b, lhs(s->x), s->y, starts_of(s->in));
}

/* Reading a window, writing into it and writing it back is one write, along different axes. */
static Instr *write_through_window(Site *s)
{
    Instr *starts[MAX_RANK];
    if (!is_dynamic(s->y, OP_DYNAMIC_UPDATE_SLICE) || !is_dynamic(lhs(s->y), OP_DYNAMIC_SLICE) ||
        lhs(lhs(s->y)) != s->x || !same_window(s->in, lhs(s->y)) ||
        !compose_starts(s->in, s->y, starts))
        return NULL;
    return build_dynamic_update_slice(s->b, s->x, rhs(s->y), (Instrs){starts, s->in->shape->rank});
}

/* XLA offloads an array to the host by finding the writes that follow this mark. */
static bool is_being_offloaded(const Instr *in)
{
    if (in->op == OP_RESHAPE || in->op == OP_BITCAST)
        in = lhs(in);
    return str_is(attr(in, ATTR_CUSTOM_CALL_TARGET).text, "MoveToHost");
}

/* Writing y into broadcast(c) at a known place is pad(y, c). */
static Instr *write_into_uniform(Site *s)
{
    PadDim pads[MAX_RANK];
    if (!uniform_value(s->x) || !has_scalar_starts(s->in) || is_being_offloaded(s->y))
        return NULL;
    for (int i = 0; i < s->in->shape->rank; i++) {
        int64_t start = known_start(s->in, i);
        if (start < 0)
            return NULL;
        pads[i] = (PadDim){start, slack_along(s->in, i) - start, 0};
    }
    return build_pad(s->b, s->y, uniform_value(s->x), (Padding){pads, s->in->shape->rank});
}

/* Along an axis that the window takes whole, the start need not be computed. */
static Instr *needless_start(Site *s)
{
    Instrs starts = starts_of(s->in);
    for (int i = 0; has_scalar_starts(s->in) && i < starts.count; i++) {
        if (slack_along(s->in, i) || starts.at[i]->operand_count == 0)
            continue;
        Instr **operands = COPY_ARRAY(s->b->arena, s->in->operands, s->in->operand_count);
        Instr *zero = build_zeros(s->b, starts.at[i]->shape);
        for (int k = i; k < starts.count; k++)
            if (!slack_along(s->in, k))
                operands[s->in->operand_count - starts.count + k] = zero;
        return build_like(s->b, s->in, s->in->shape, (Instrs){operands, s->in->operand_count});
    }
    return NULL;
}

const Rule dynamic_slice_rules[] = {
    RULE(DYNAMIC_SLICE, whole_window),
    RULE(DYNAMIC_SLICE, read_update),
    RULE(DYNAMIC_SLICE, read_at_known_place),
    RULE(DYNAMIC_SLICE, read_broadcast),
    RULE(DYNAMIC_SLICE, read_twice),
    RULE(DYNAMIC_SLICE, needless_start),
    RULE(DYNAMIC_UPDATE_SLICE, whole_window),
    RULE(DYNAMIC_UPDATE_SLICE, write_no_change),
    RULE(DYNAMIC_UPDATE_SLICE, write_twice),
    RULE(DYNAMIC_UPDATE_SLICE, write_through_window),
    RULE(DYNAMIC_UPDATE_SLICE, write_into_uniform),
    RULE(DYNAMIC_UPDATE_SLICE, needless_start),

    {0},
};
