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
        if (slack_along(s->in, i) || starts.at[i]->op == OP_CONSTANT)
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

/* Moves the window of `in` to an array with these dimensions, whose axis i is axis map[i] of the
 * present one. Returns false if an axis that has no such place is longer than 1. */
static bool move_window(Builder *b, const Instr *in, Ints map, Ints dims, Instr **starts,
                        int64_t *sizes)
{
    if (!has_scalar_starts(in) || in->shape->rank == 0 || is_empty(window_of(in)))
        return false;
    Instr *zero = build_zeros(b, starts_of(in).at[0]->shape);
    for (int64_t i = 0; i < dims.count; i++) {
        if (map.at[i] < 0 && dims.at[i] != 1)
            return false;
        starts[i] = map.at[i] < 0 ? zero : starts_of(in).at[map.at[i]];
        sizes[i] = map.at[i] < 0 ? 1 : dim(window_of(in), map.at[i]);
    }
    return true;
}

/* dynamic-slice(transpose(a)) = transpose(dynamic-slice(a)); likewise for a reshape that only adds
 * and drops axes of size 1. */
static Instr *read_rearranged(Site *s)
{
    Instr *starts[MAX_RANK];
    int64_t sizes[MAX_RANK];
    bool is_transposed = is_sole(s->x, OP_TRANSPOSE);
    if (!is_transposed && !is_sole(s->x, OP_RESHAPE))
        return NULL;
    Ints dims = lhs(s->x)->shape->dims;
    Ints map = is_transposed ? ints_inverse(s->b->arena, axes_of(s->x))
                             : reshape_axis_map(s->b->arena, dims, s->x->shape->dims);
    if (!move_window(s->b, s->in, map, dims, starts, sizes))
        return NULL;
    Instr *part = build_dynamic_slice(s->b, lhs(s->x), (Instrs){starts, dims.count},
                                      (Ints){sizes, dims.count});
    return is_transposed ? build_transpose(s->b, part, axes_of(s->x))
                         : build_reshape(s->b, part, s->in->shape->dims);
}

/* reshape(dynamic-update-slice(a, u)) = dynamic-update-slice(reshape(a), reshape(u)), likewise. */
static Instr *reshape_of_write(Site *s)
{
    Instr *starts[MAX_RANK];
    int64_t sizes[MAX_RANK];
    Ints dims = s->in->shape->dims;
    if (!is_sole(s->x, OP_DYNAMIC_UPDATE_SLICE) ||
        !move_window(s->b, s->x, reshape_axis_map(s->b->arena, dims, s->x->shape->dims), dims,
                     starts, sizes))
        return NULL;
    Instr *array = build_reshape(s->b, lhs(s->x), dims);
    Instr *update = build_reshape(s->b, rhs(s->x), (Ints){sizes, dims.count});
    return build_dynamic_update_slice(s->b, array, update, (Instrs){starts, dims.count});
}

/* dynamic-slice(iota, i) = iota + clamp(i) */
static Instr *read_iota(Site *s)
{
    if (!is(s->x, OP_IOTA) || !has_scalar_starts(s->in) || is_empty(s->in))
        return NULL;
    int axis = (int)attr_int(s->x, ATTR_IOTA_DIMENSION);
    Instr *start = starts_of(s->in).at[axis];
    if (slack_along(s->in, axis) > range_of_type(start->shape->type).most)
        return NULL;
    Instr *low = build_zeros(s->b, start->shape);
    Instr *high = build_splat_int(s->b, start->shape, slack_along(s->in, axis));
    Instr *first = build_convert(s->b, build_clamp(s->b, low, start, high), s->in->shape->type);
    Instr *offsets = build_iota(s->b, s->in->shape, axis);
    return build_binary(s->b, OP_ADD, offsets, build_broadcast_scalar(s->b, first, s->in->shape));
}

static bool is_sole_write(const Instr *in)
{
    return is_sole(in, OP_DYNAMIC_UPDATE_SLICE) && has_scalar_starts(in);
}

/* The part of an array that lies where `write` writes. */
static Instr *build_window(Builder *b, Instr *array, const Instr *write)
{
    return build_dynamic_slice(b, array, starts_of(write), rhs(write)->shape->dims);
}

/* x + dynamic-update-slice(0, u) = dynamic-update-slice(x, dynamic-slice(x) + u), which is how
 * the gradient of a dynamic-slice accumulates. */
static Instr *add_written(Site *s)
{
    if (!is_sole_write(s->y) || !is_value(lhs(s->y), 0))
        return NULL;
    Instr *sum = build_binary(s->b, OP_ADD, build_window(s->b, s->x, s->y), rhs(s->y));
    return build_dynamic_update_slice(s->b, s->x, sum, starts_of(s->y));
}

/* select(p, dynamic-update-slice(a, u), a) need only select within the window. */
static Instr *select_written(Site *s)
{
    for (int side = 0; side < 2 && s->x->shape->rank == s->in->shape->rank; side++) {
        Instr *write = s->in->operands[1 + side], *a = s->in->operands[2 - side], *choices[2];
        if (!is_sole_write(write) || lhs(write) != a)
            continue;
        Instr *p = build_window(s->b, s->x, write);
        choices[side] = rhs(write);
        choices[!side] = build_window(s->b, a, write);
        return build_dynamic_update_slice(s->b, a, build_select(s->b, p, choices[0], choices[1]),
                                          starts_of(write));
    }
    return NULL;
}

const Rule dynamic_slice_rules[] = {
    RULE(DYNAMIC_SLICE, whole_window),
    RULE(DYNAMIC_SLICE, read_update),
    RULE(DYNAMIC_SLICE, read_at_known_place),
    RULE(DYNAMIC_SLICE, read_broadcast),
    RULE(DYNAMIC_SLICE, read_twice),
    RULE_FOR(DYNAMIC_SLICE, read_iota, CLASS_INTEGER),
    CANONICAL_RULE(DYNAMIC_SLICE, read_rearranged, CLASS_ANY),
    RULE(DYNAMIC_SLICE, needless_start),
    RULE(DYNAMIC_UPDATE_SLICE, whole_window),
    RULE(DYNAMIC_UPDATE_SLICE, write_no_change),
    RULE(DYNAMIC_UPDATE_SLICE, write_twice),
    RULE(DYNAMIC_UPDATE_SLICE, write_through_window),
    RULE(DYNAMIC_UPDATE_SLICE, write_into_uniform),
    RULE(DYNAMIC_UPDATE_SLICE, needless_start),
    RULE(ADD, add_written),
    RULE(SELECT, select_written),
    CANONICAL_RULE(RESHAPE, reshape_of_write, CLASS_ANY),
    {0},
};
