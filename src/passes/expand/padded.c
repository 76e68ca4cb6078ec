/* For each opcode: how to keep the padding of its operands out of its result, and the result's
 * sizes. */
#include "passes/expand/padded.h"

#include "ir/dot.h"
#include "passes/expand/reduction.h"

#include <math.h>

typedef struct {
    Builder *b;
    const Instr *in;
    const Shape *shape, *array; /* The static result, and its first array. */
    const Padded *x;
    Instr **data; /* The operands to compute on. */
    Instr **sizes;
} Rewrite;

Instr *padded_extent(Builder *b, Padded x, int64_t axis)
{
    return x.sizes[axis] ? x.sizes[axis] : build_scalar_int(b, TYPE_S32, x.bounds.at[axis]);
}

static bool is_dynamic(Padded x, Ints axes)
{
    FOR_EACH(axis, axes)
        if (x.sizes[*axis])
            return true;
    return false;
}

static Ints all_axes(const Rewrite *r, Padded x)
{
    return ints_range(r->b->arena, 0, x.bounds.count);
}

static Instr *indices_along(Builder *b, Ints dims, int64_t axis)
{
    return build_iota(b, shape_array(builder_shapes(b), TYPE_S32, dims), axis);
}

static Instr *is_within(Builder *b, Padded x, int64_t axis)
{
    return build_compare(b, COMPARE_LT, indices_along(b, x.bounds, axis),
                         build_everywhere(b, x.sizes[axis], x.bounds));
}

/* Fills operand `i` where `x` has padding along some axes, with zero if `filler` is NULL. */
static void mask_like(Rewrite *r, int i, Padded x, Ints axes, Instr *filler)
{
    FOR_EACH(axis, axes) {
        if (!x.sizes[*axis])
            continue;
        Instr *fill =
            filler ? build_everywhere(r->b, filler, x.bounds) : build_filled(r->b, r->x[i].data, 0);
        r->data[i] = build_select(r->b, is_within(r->b, x, *axis), r->data[i], fill);
    }
}

static void mask(Rewrite *r, int i, Ints axes, Instr *filler)
{
    mask_like(r, i, r->x[i], axes, filler);
}

/* The lesser of two sizes, either of which may be NULL for the bound. */
static Instr *least_size(Builder *b, Instr *one, Instr *other)
{
    if (!one || !other || one == other)
        return one ? one : other;
    return build_binary(b, OP_MINIMUM, one, other);
}

/* The first `count` operands' bounds, with the least of their sizes. */
static Padded overlap(const Rewrite *r, int count)
{
    Padded all = {NULL, NEW_ARRAY(r->b->arena, Instr *, r->x[0].bounds.count), r->x[0].bounds};
    for (int i = 0; i < count; i++)
        for (int64_t axis = 0; axis < all.bounds.count; axis++)
            all.sizes[axis] = least_size(r->b, all.sizes[axis], r->x[i].sizes[axis]);
    return all;
}

static Instr *compute(const Rewrite *r)
{
    return build_like(r->b, r->in, r->shape, (Instrs){r->data, r->in->operand_count});
}

static Instr *refuse(const Rewrite *r)
{
    return builder_fail(r->b, "%s is not supported on this dynamic dimension", op_name(r->in->op));
}

/* The result's axes from `first` on are no longer than these axes of `x`. Returns the next axis of
 * the result. */
static int64_t take_sizes(Rewrite *r, int64_t first, Padded x, Ints axes)
{
    FOR_EACH(axis, axes) {
        r->sizes[first] = least_size(r->b, r->sizes[first], x.sizes[*axis]);
        first++;
    }
    return first;
}

/* The leading axes of the operands are the result's; the last `coupled` must be static. */
static Instr *by_element(Rewrite *r, int coupled)
{
    for (int i = 0; i < r->in->operand_count; i++) {
        int64_t rank = r->x[i].bounds.count, free = max64(rank - coupled, 0);
        if (is_dynamic(r->x[i], ints_range(r->b->arena, free, rank)))
            return refuse(r);
        take_sizes(r, 0, r->x[i], ints_range(r->b->arena, 0, min64(free, r->array->rank)));
    }
    return compute(r);
}

static Instr *pad_broadcast(Rewrite *r)
{
    Ints axes = attr_ints(r->in, ATTR_DIMENSIONS);
    for (int64_t i = 0; i < axes.count; i++)
        r->sizes[axes.at[i]] = r->x[0].sizes[i];
    return compute(r);
}

static Instr *pad_transpose(Rewrite *r)
{
    take_sizes(r, 0, r->x[0], attr_ints(r->in, ATTR_DIMENSIONS));
    return compute(r);
}

/* Where no value is neutral, one more array tells the reducer which elements count. */
static Instr *reduce_present(Rewrite *r, Padded x, Ints axes)
{
    Builder *b = r->b;
    Instr *yes = build_scalar(b, TYPE_PRED, 1), *present = build_everywhere(b, yes, x.bounds);
    FOR_EACH(axis, axes)
        if (x.sizes[*axis])
            present = build_binary(b, OP_AND, present, is_within(b, x, *axis));
    Computation *reducer = build_optional_reducer(b, attr_computation(r->in, ATTR_TO_APPLY));
    Instrs operands =
        optional_operands(b->arena, (Instrs){r->data, r->in->operand_count}, present, yes);
    Instr *all =
        build_with(b, r->in, NULL, operands, ATTRS(WITH(TO_APPLY, .computation = reducer)));
    ShapeList results = shape_leaves(b->arena, r->shape);
    for (int i = 0; i < results.count; i++)
        r->data[i] = build_as(b, build_get_tuple_element(b, all, i), results.at[i]->type);
    return build_results_like(b, r->in, (Instrs){r->data, results.count});
}

/* The reduce or reduce-window, without the padding that `x` has along these axes. */
static Instr *reduce_within(Rewrite *r, Padded x, Ints axes)
{
    const Computation *reducer = attr_computation(r->in, ATTR_TO_APPLY);
    if (!is_dynamic(x, axes))
        return compute(r);
    if (!reducer_is_plain(reducer))
        return reduce_present(r, x, axes);
    for (int i = 0, count = r->in->operand_count / 2; i < count; i++)
        mask_like(r, i, x, axes, build_neutral(r->b, reducer, i, r->data[count + i]));
    return compute(r);
}

static Instr *pad_reduce(Rewrite *r)
{
    Ints axes = attr_ints(r->in, ATTR_DIMENSIONS);
    Padded x = overlap(r, r->in->operand_count / 2);
    take_sizes(r, 0, x, ints_complement(r->b->arena, axes, x.bounds.count));
    return reduce_within(r, x, axes);
}

/* Both sides are masked to the shorter, since 0 times infinity is not 0. */
static Instr *pad_dot(Rewrite *r)
{
    Arena *arena = r->b->arena;
    Instr on_data = *r->in; /* Its own operands are by now tuples of data and sizes. */
    on_data.operands = r->data;
    DotAxes axes[] = {dot_axes(arena, &on_data, 0), dot_axes(arena, &on_data, 1)};
    int64_t next = axes[0].batch.count;
    for (int i = 0; i < 2; i++) {
        Padded x = r->x[i];
        x.sizes = COPY_ARRAY(arena, x.sizes, x.bounds.count);
        for (int64_t k = 0; k < axes[i].contracting.count; k++) {
            Instr **size = &x.sizes[axes[i].contracting.at[k]];
            *size = least_size(r->b, *size, r->x[!i].sizes[axes[!i].contracting.at[k]]);
        }
        mask_like(r, i, x, axes[i].contracting, NULL);
        take_sizes(r, 0, x, axes[i].batch);
        next = take_sizes(r, next, x, axes[i].free);
    }
    return compute(r);
}

/* max(size - 1, 0) * gaps + size + margin, or NULL for a static size. */
static Instr *spaced_size(Builder *b, Instr *size, int64_t gaps, int64_t margin)
{
    if (!size)
        return NULL;
    Instr *between = build_with_int(b, OP_MAXIMUM, build_with_int(b, OP_SUBTRACT, size, 1), 0);
    Instr *spaced = build_binary(b, OP_ADD, build_with_int(b, OP_MULTIPLY, between, gaps), size);
    return build_with_int(b, OP_MAXIMUM, build_with_int(b, OP_ADD, spaced, margin), 0);
}

static Instr *window_count(Builder *b, Instr *size, WindowDim w)
{
    int64_t extent = (w.size - 1) * w.window_dilation + 1;
    Instr *room =
        spaced_size(b, size, w.base_dilation - 1, w.pad_low + w.pad_high - extent + w.stride);
    return build_with_int(b, OP_DIVIDE, room, w.stride);
}

static Instr *pad_reduce_window(Rewrite *r)
{
    Window window = attr(r->in, ATTR_WINDOW).window;
    Padded x = overlap(r, r->in->operand_count / 2);
    for (int64_t axis = 0; axis < window.count; axis++)
        r->sizes[axis] = window_count(r->b, x.sizes[axis], window.at[axis]);
    return reduce_within(r, x, all_axes(r, x));
}

static Instr *pad_convolution(Rewrite *r)
{
    const DimLabels *labels = attr(r->in, ATTR_DIM_LABELS).labels;
    Window window = attr(r->in, ATTR_WINDOW).window;
    bool is_grouped = attr_present(r->in, ATTR_BATCH_GROUP_COUNT);
    if (is_dynamic(r->x[1], (Ints){labels->kernel.spatial, labels->spatial_count}) ||
        (is_grouped && r->x[0].sizes[labels->input.batch]))
        return refuse(r);
    mask(r, 0, all_axes(r, r->x[0]), NULL);
    mask(r, 1, all_axes(r, r->x[1]), NULL);
    r->sizes[labels->output.batch] = r->x[0].sizes[labels->input.batch];
    r->sizes[labels->output.feature] = r->x[1].sizes[labels->kernel.batch];
    for (int64_t i = 0; i < labels->spatial_count; i++)
        r->sizes[labels->output.spatial[i]] =
            window_count(r->b, r->x[0].sizes[labels->input.spatial[i]], window.at[i]);
    return compute(r);
}

static Instr *pad_pad(Rewrite *r)
{
    Padding padding = attr(r->in, ATTR_PADDING).padding;
    mask(r, 0, all_axes(r, r->x[0]), r->data[1]);
    for (int64_t axis = 0; axis < padding.count; axis++) {
        PadDim p = padding.at[axis];
        r->sizes[axis] = spaced_size(r->b, r->x[0].sizes[axis], p.interior, p.low + p.high);
    }
    return compute(r);
}

static Instr *pad_slice(Rewrite *r)
{
    Slice slice = attr(r->in, ATTR_SLICE).slice;
    mask(r, 0, all_axes(r, r->x[0]), NULL);
    for (int64_t axis = 0; axis < slice.count; axis++) {
        SliceDim s = slice.at[axis];
        if (!shape_is_dynamic_dim(r->in->shape, axis) && r->array->dims.at[axis] == 1)
            continue;
        Instr *limit = build_with_int(r->b, OP_MINIMUM, r->x[0].sizes[axis], s.limit);
        Instr *room = spaced_size(r->b, limit, 0, s.stride - 1 - s.start);
        r->sizes[axis] = build_with_int(r->b, OP_DIVIDE, room, s.stride);
    }
    return compute(r);
}

/* A slice of a whole axis is as short as the axis. Any other reads zeros in the padding. */
static Instr *size_if_whole(Padded x, int64_t axis, int64_t extent)
{
    return extent == x.bounds.at[axis] ? x.sizes[axis] : NULL;
}

static Instr *pad_dynamic_slice(Rewrite *r)
{
    Ints extent = r->array->dims;
    mask(r, 0, all_axes(r, r->x[0]), NULL);
    for (int axis = 0; axis < extent.count; axis++)
        r->sizes[axis] = size_if_whole(r->x[0], axis, extent.at[axis]);
    return compute(r);
}

/* The padding of the update is made what is there already. That needs room past the end. */
static Instr *pad_dynamic_update_slice(Rewrite *r)
{
    Builder *b = r->b;
    Padded x = r->x[0], update = r->x[1];
    Instr **starts = r->data + 2;
    int64_t rank = x.bounds.count;
    take_sizes(r, 0, x, all_axes(r, x));
    for (int64_t axis = 0; axis < rank; axis++) {
        Instr *last =
            build_binary(b, OP_SUBTRACT, padded_extent(b, x, axis), padded_extent(b, update, axis));
        Type type = r->x[2].data->shape->type == TYPE_U64 ? TYPE_U64 : TYPE_S64;
        last = build_as(b, build_with_int(b, OP_MAXIMUM, last, 0), type);
        starts[axis] = build_binary(b, OP_MINIMUM, build_as(b, starts[axis], type), last);
    }
    if (!is_dynamic(update, all_axes(r, update)))
        return compute(r);
    PadDim *room = NEW_ARRAY(b->arena, PadDim, rank);
    SliceDim *whole = NEW_ARRAY(b->arena, SliceDim, rank);
    for (int64_t axis = 0; axis < rank; axis++) {
        room[axis].high = update.bounds.at[axis];
        whole[axis] = (SliceDim){0, x.bounds.at[axis], 1};
    }
    Instr *wide = build_pad(b, x.data, build_scalar(b, r->array->type, 0), (Padding){room, rank});
    Instr *old = build_dynamic_slice(b, wide, (Instrs){starts, rank}, update.bounds);
    for (int64_t axis = 0; axis < rank; axis++)
        if (update.sizes[axis])
            update.data = build_select(b, is_within(b, update, axis), update.data, old);
    wide = build_dynamic_update_slice(b, wide, update.data, (Instrs){starts, rank});
    return build_slice(b, wide, (Slice){whole, rank});
}

static Instr **zero_starts(Builder *b, int64_t rank)
{
    Instr **starts = NEW_ARRAY(b->arena, Instr *, rank), *zero = build_scalar_int(b, TYPE_S32, 0);
    for (int64_t i = 0; i < rank; i++)
        starts[i] = zero;
    return starts;
}

/* Each part is written over the padding of the one before. */
static Instr *pad_concatenate(Rewrite *r)
{
    int64_t axis = attr_ints(r->in, ATTR_DIMENSIONS).at[0], rank = r->array->rank;
    Instr *joined = build_zeros(r->b, r->shape), **starts = zero_starts(r->b, rank);
    for (int i = 0; i < r->in->operand_count; i++) {
        take_sizes(r, 0, r->x[i], all_axes(r, r->x[i]));
        joined = build_dynamic_update_slice(r->b, joined, r->data[i], (Instrs){starts, rank});
        starts[axis] = build_binary(r->b, OP_ADD, starts[axis], padded_extent(r->b, r->x[i], axis));
    }
    r->sizes[axis] = starts[axis];
    return joined;
}

/* Reversing puts the padding first; a shift puts it last again. */
static Instr *pad_reverse(Rewrite *r)
{
    Padded x = r->x[0];
    Ints axes = attr_ints(r->in, ATTR_DIMENSIONS);
    Instr *reversed = by_element(r, 0), **starts = zero_starts(r->b, x.bounds.count);
    FOR_EACH(axis, axes) {
        int64_t bound = x.bounds.at[*axis];
        if (!x.sizes[*axis])
            continue;
        Instr *zero = build_scalar(r->b, r->array->type, 0);
        reversed = build_pad_axis(r->b, reversed, zero, *axis, (PadDim){0, bound, 0});
        starts[*axis] = build_binary(r->b, OP_SUBTRACT, build_scalar_int(r->b, TYPE_S32, bound),
                                     x.sizes[*axis]);
    }
    return build_dynamic_slice(r->b, reversed, (Instrs){starts, x.bounds.count}, x.bounds);
}

static Instr *within_bound(const Rewrite *r, Instr *size, int64_t axis)
{
    size = build_with_int(r->b, OP_MAXIMUM, size, 0);
    return build_with_int(r->b, OP_MINIMUM, size, r->array->dims.at[axis]);
}

static Instr *pad_reshape(Rewrite *r)
{
    Padded x = r->x[0], y = {NULL, r->sizes, r->array->dims};
    if (r->array->element_count == 0)
        return build_zeros(r->b, r->shape);
    for (int axis = 0; axis + 1 < r->in->operand_count; axis++)
        r->sizes[axis] = shape_is_dynamic_dim(r->in->shape, axis)
                             ? within_bound(r, r->data[axis + 1], axis)
                             : NULL;
    if (r->in->op == OP_RESHAPE && !padded_reshaped_sizes(r->b, x, r->in->shape, r->sizes))
        return refuse(r);
    bool padding_is_last =
        !is_dynamic(x, ints_range(r->b->arena, min64(1, x.bounds.count), x.bounds.count)) &&
        r->in->shape->dynamic <= 1 && ints_product(x.bounds) == r->array->element_count;
    return padding_is_last ? build_with_dims(r->b, x.data, y.bounds) : padded_reshape(r->b, x, y);
}

/* One more operand says which elements are real, and those come first. */
static Instr *pad_sort(Rewrite *r)
{
    Builder *b = r->b;
    int64_t axis = attr_ints(r->in, ATTR_DIMENSIONS).at[0];
    int count = r->in->operand_count;
    Padded x = overlap(r, count);
    take_sizes(r, 0, x, all_axes(r, x));
    if (!x.sizes[axis])
        return compute(r);
    Computation *less = attr_computation(r->in, ATTR_TO_APPLY);
    Builder inner = builder_inner(b, "real_first");
    InstrVec pairs = {0}, sorted = {0};
    FOR_EACH(parameter, less->parameters)
        VEC_PUSH(b->arena, &pairs, build_parameter(&inner, (*parameter)->shape));
    const Shape *flag = shape_scalar(builder_shapes(b), TYPE_PRED);
    Instr *first_is_real = build_parameter(&inner, flag);
    Instr *second_is_real = build_parameter(&inner, flag);
    Instr *precedes = build_binary(&inner, OP_OR, build_unary(&inner, OP_NOT, second_is_real),
                                   build_inlined(&inner, less, instrs_of(pairs)));
    less = builder_finish_inner(b, &inner, build_binary(&inner, OP_AND, first_is_real, precedes));
    Instrs operands = {r->data, count + 1};
    r->data[count] = is_within(b, x, axis);
    Instr *all = build(b, OP_SORT, NULL, operands,
                       ATTRS(WITH(DIMENSIONS, .ints = INTS(axis)), WITH(IS_STABLE, .number = true),
                             WITH(TO_APPLY, .computation = less)));
    for (int i = 0; i < count; i++)
        VEC_PUSH(b->arena, &sorted, build_get_tuple_element(b, all, i));
    return build_results_like(b, r->in, instrs_of(sorted));
}

static Ints batch_axes(const Rewrite *r, Padded indices)
{
    int64_t vector = attr_int(r->in, ATTR_INDEX_VECTOR_DIM), rank = indices.bounds.count;
    return ints_complement(r->b->arena, vector < rank ? INTS(vector) : NO_INTS, rank);
}

static Instr *pad_gather(Rewrite *r)
{
    Arena *arena = r->b->arena;
    Ints offsets = attr_ints(r->in, ATTR_OFFSET_DIMS), batch = batch_axes(r, r->x[1]);
    Ints dropped = ints_concat(arena, attr_ints(r->in, ATTR_COLLAPSED_SLICE_DIMS),
                               attr_ints(r->in, ATTR_OPERAND_BATCHING_DIMS));
    Ints kept = ints_complement(arena, dropped, r->x[0].bounds.count);
    Ints others = ints_complement(arena, offsets, r->array->rank);
    for (int64_t i = 0; i < offsets.count; i++)
        r->sizes[offsets.at[i]] =
            size_if_whole(r->x[0], kept.at[i], r->array->dims.at[offsets.at[i]]);
    mask(r, 0, all_axes(r, r->x[0]), NULL);
    for (int64_t i = 0; i < others.count; i++)
        r->sizes[others.at[i]] = r->x[1].sizes[batch.at[i]];
    return compute(r);
}

/* Indices in the padding become -1, whose updates are dropped. */
static Instr *pad_scatter(Rewrite *r)
{
    int indices = r->in->operand_count / 2;
    take_sizes(r, 0, r->x[0], all_axes(r, r->x[0]));
    r->data[indices] = build_as(r->b, r->data[indices], TYPE_S64);
    mask(r, indices, batch_axes(r, r->x[indices]), build_scalar_int(r->b, TYPE_S64, -1));
    Instr *scatter = compute(r);
    if (scatter) {
        attr_clear(scatter, ATTR_INDICES_ARE_SORTED);
        attr_clear(scatter, ATTR_UNIQUE_INDICES);
    }
    return scatter;
}

static Instr *pad_get_dimension_size(Rewrite *r)
{
    return padded_extent(r->b, r->x[0], attr_ints(r->in, ATTR_DIMENSIONS).at[0]);
}

/* Elements that a larger size brings in are zero. A size out of range is clamped. */
static Instr *pad_set_dimension_size(Rewrite *r)
{
    int64_t axis = attr_ints(r->in, ATTR_DIMENSIONS).at[0];
    mask(r, 0, INTS(axis), NULL);
    take_sizes(r, 0, r->x[0], all_axes(r, r->x[0]));
    r->sizes[axis] = within_bound(r, r->data[1], axis);
    return r->data[0];
}

static Instr *pad_elementwise(Rewrite *r)
{
    return by_element(r, 0);
}

static Instr *pad_fft(Rewrite *r)
{
    return by_element(r, (int)attr_ints(r->in, ATTR_FFT_LENGTH).count);
}

/* The first or last value of a type in its total order. For floats that is often a NaN. */
static Instr *build_extreme(Builder *b, Type type, bool is_last)
{
    if (!type_is(type, CLASS_FLOAT))
        return build_as(b, build_scalar(b, TYPE_F64, is_last ? INFINITY : -INFINITY), type);
    FloatSpecials specials = type_table[type].format.specials;
    uint64_t sign = 1ULL << (type_bits(type) - 1), bits = is_last ? ~sign : UINT64_MAX;
    if (specials == FLOAT_POWER_OF_2)
        bits = is_last ? UINT64_MAX : 0;
    if (specials == FLOAT_NO_MINUS_0 && !is_last)
        bits = sign;
    Literal *l = literal_new(&b->computation->module->arena, shape_scalar(builder_shapes(b), type));
    element_set_bits(type, l->data, 0, bits);
    return build_constant(b, l);
}

/* The padding ranks last: it gets the worst value, and it loses ties by its place. Where it still
 * makes up the number, it becomes zero. */
static Instr *pad_topk(Rewrite *r)
{
    Builder *b = r->b;
    int64_t last = r->array->rank - 1;
    take_sizes(r, 0, r->x[0], ints_range(b->arena, 0, last));
    if (!r->x[0].sizes[last])
        return compute(r);
    mask(r, 0, INTS(last), build_extreme(b, r->array->type, !attr_int(r->in, ATTR_LARGEST)));
    Instr *best = compute(r), *values = build_get_tuple_element(b, best, 0);
    Instr *is_real = is_within(b, (Padded){values, r->x[0].sizes, r->array->dims}, last);
    values = build_select(b, is_real, values, build_filled(b, values, 0));
    return build_tuple(b, INSTRS(values, build_get_tuple_element(b, best, 1)));
}

/* Windows in the padding scatter a neutral value. None may straddle its edge. */
static Instr *pad_select_and_scatter(Rewrite *r)
{
    Window window = attr(r->in, ATTR_WINDOW).window;
    for (int64_t axis = 0; axis < window.count; axis++)
        if (r->x[0].sizes[axis] && window.at[axis].pad_high > 0)
            return refuse(r);
    Instr *neutral = build_neutral(r->b, attr_computation(r->in, ATTR_SCATTER), 0, r->data[2]);
    if (!neutral && is_dynamic(r->x[1], all_axes(r, r->x[1])))
        return refuse(r);
    mask(r, 1, all_axes(r, r->x[1]), neutral);
    take_sizes(r, 0, r->x[0], all_axes(r, r->x[0]));
    return compute(r);
}

static Instr *pad_matrices(Rewrite *r)
{
    return by_element(r, 2);
}

static Instr *(*const rules[OP_COUNT])(Rewrite *) = {
    [OP_BITCAST_CONVERT] = pad_elementwise,
    [OP_BROADCAST] = pad_broadcast,
    [OP_CHOLESKY] = pad_matrices,
    [OP_CONCATENATE] = pad_concatenate,
    [OP_CONVOLUTION] = pad_convolution,
    [OP_COPY] = pad_elementwise,
    [OP_DOT] = pad_dot,
    [OP_DYNAMIC_RESHAPE] = pad_reshape,
    [OP_DYNAMIC_SLICE] = pad_dynamic_slice,
    [OP_DYNAMIC_UPDATE_SLICE] = pad_dynamic_update_slice,
    [OP_FFT] = pad_fft,
    [OP_GATHER] = pad_gather,
    [OP_GET_DIMENSION_SIZE] = pad_get_dimension_size,
    [OP_IOTA] = pad_elementwise,
    [OP_MAP] = pad_elementwise,
    [OP_PAD] = pad_pad,
    [OP_REDUCE] = pad_reduce,
    [OP_REDUCE_WINDOW] = pad_reduce_window,
    [OP_RESHAPE] = pad_reshape,
    [OP_REVERSE] = pad_reverse,
    [OP_RNG] = pad_elementwise,
    [OP_SCATTER] = pad_scatter,
    [OP_SELECT_AND_SCATTER] = pad_select_and_scatter,
    [OP_SET_DIMENSION_SIZE] = pad_set_dimension_size,
    [OP_SLICE] = pad_slice,
    [OP_SORT] = pad_sort,
    [OP_TOPK] = pad_topk,
    [OP_TRANSPOSE] = pad_transpose,
    [OP_TRIANGULAR_SOLVE] = pad_matrices,
};

Instr *padded_compute(Builder *b, const Instr *in, const Shape *shape, const Padded *operands,
                      Instr **sizes)
{
    const Shape *array = shape->elements.count ? shape->elements.at[0] : shape;
    Instr **data = NEW_ARRAY(b->arena, Instr *, in->operand_count + 1); /* Room for sort's flags. */
    for (int i = 0; i < in->operand_count; i++)
        data[i] = operands[i].data;
    Rewrite r = {b, in, shape, array, operands, data, sizes};
    if (op_has(in->op, TRAIT_ELEMENTWISE))
        return pad_elementwise(&r);
    return rules[in->op] ? rules[in->op](&r) : refuse(&r);
}
