/* The factor rule of each opcode. */
#include "custom/custom_call.h"
#include "ir/dot.h"
#include "ir/indexing.h"
#include "passes/expand/scatter.h"
#include "passes/partition/annotation.h"
#include "passes/partition/factors.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CONCATENATED = 64 }; /* Each part may take a collective of its own. */

static int add_factor(Rule *r, FactorKind kind, int64_t size)
{
    VEC_PUSH(r->arena, &r->factors, {kind, .size = size});
    return r->factors.count - 1;
}

static int64_t size_of(const Rule *r, int term, int64_t dim)
{
    assert(dim < r->terms[term].shape->rank);
    return r->terms[term].shape->dims.at[dim];
}

static int rank_of(const Rule *r, int term)
{
    return r->terms[term].shape->rank;
}

static void link_dim(Rule *r, int factor, int term, int64_t dim)
{
    VEC_PUSH(r->arena, &r->terms[term].links, {dim, factor, -1});
}

/* The factor is a part of the dimension, after those that were linked just before. */
static void link_part(Rule *r, int factor, int term, int64_t dim)
{
    Term *t = &r->terms[term];
    int major = t->links.count && VEC_LAST(&t->links).dim == dim ? VEC_LAST(&t->links).factor : -1;
    VEC_PUSH(r->arena, &t->links, {dim, factor, major});
    r->factors.at[factor].even |= r->factors.at[factor].size != size_of(r, term, dim);
}

/* A new factor that is one dimension of each of two terms. */
static int join(Rule *r, FactorKind kind, int a, int64_t dim_a, int b, int64_t dim_b)
{
    int factor = add_factor(r, kind, size_of(r, a, dim_a));
    link_dim(r, factor, a, dim_a);
    link_dim(r, factor, b, dim_b);
    return factor;
}

/* A new factor that is the same dimension of all terms that have it. */
static Factor *join_all(Rule *r, FactorKind kind, int64_t dim)
{
    int factor = add_factor(r, kind, 0);
    for (int term = 0; term < r->term_count; term++) {
        if (dim < rank_of(r, term)) {
            link_dim(r, factor, term, dim);
            r->factors.at[factor].size = max64(r->factors.at[factor].size, size_of(r, term, dim));
        }
    }
    return &r->factors.at[factor];
}

/* A dimension of one term alone. */
static Factor *add_reduced(Rule *r, int term, int64_t dim)
{
    link_dim(r, add_factor(r, FACTOR_REDUCED, size_of(r, term, dim)), term, dim);
    return &VEC_LAST(&r->factors);
}

static void join_leading(Rule *r, int64_t count, bool even)
{
    for (int dim = 0; dim < count; dim++)
        join_all(r, FACTOR_PARALLEL, dim)->even = even;
}

static void set_halo(Factor *f, int64_t halo, int64_t read, int64_t held)
{
    f->halo = halo;
    f->drift = llabs(read - held);
}

/* One device picks an element, and the others add zeros to it. */
static bool can_be_picked(const Rule *r)
{
    return r->terms[0].shape->type != TYPE_F8E8M0FNU;
}

/* Rounding each device's sum to fewer than 16 bits would leave little of the whole. */
static bool holds_partial_sums(const Shape *array)
{
    return !type_is(array->type, CLASS_FLOAT) || type_bits(array->type) >= 16;
}

/* Elements and their movement. */

static void elementwise(Rule *r, UNUSED const Instr *in)
{
    join_leading(r, rank_of(r, r->operand_count), false);
}

/* Each device has all of it. */
static void constant(UNUSED Rule *r, UNUSED const Instr *in)
{
}

/* A computation may not end on the values in padding. */
static void map(Rule *r, UNUSED const Instr *in)
{
    join_leading(r, rank_of(r, 0), true);
}

static void bitcast_convert(Rule *r, UNUSED const Instr *in)
{
    join_leading(r, min64(rank_of(r, 0), rank_of(r, 1)), false);
}

static void broadcast(Rule *r, const Instr *in)
{
    Ints dims = attr_ints(in, ATTR_DIMENSIONS);
    for (int dim = 0; dim < in->shape->rank; dim++) {
        int factor = add_factor(r, FACTOR_PARALLEL, size_of(r, 1, dim));
        int64_t source = ints_find(dims, dim);
        link_dim(r, factor, 1, dim);
        if (source >= 0 && size_of(r, 0, source) == size_of(r, 1, dim))
            link_dim(r, factor, 0, source);
    }
}

static void transpose(Rule *r, const Instr *in)
{
    for (int dim = 0; dim < in->shape->rank; dim++)
        join(r, FACTOR_PARALLEL, 0, attr_ints(in, ATTR_DIMENSIONS).at[dim], 1, dim);
}

static int64_t gcd(int64_t a, int64_t b)
{
    return b ? gcd(b, a % b) : a;
}

/* Takes common divisors off both shapes, from the major end. Where there are none, as between [3,2]
 * and [2,3], all is whole until the two have covered equally many elements. */
static void reshape(Rule *r, UNUSED const Instr *in)
{
    int dim[2] = {-1, -1};
    int64_t left[2] = {1, 1};
    for (;;) {
        for (int side = 0; side < 2; side++) {
            while (left[side] == 1 && ++dim[side] < rank_of(r, side))
                left[side] = size_of(r, side, dim[side]);
            if (left[side] == 1)
                return;
        }
        int64_t common = gcd(left[0], left[1]);
        int factor = common > 1 ? add_factor(r, FACTOR_PARALLEL, common) : -1;
        for (int side = 0; common > 1 && side < 2; side++) {
            link_part(r, factor, side, dim[side]);
            left[side] /= common;
        }
        if (left[0] == 1 || left[1] == 1)
            continue;
        while (left[0] != left[1]) {
            int side = left[1] < left[0];
            left[side] *= size_of(r, side, ++dim[side]);
        }
        left[0] = left[1] = 1;
    }
}

static void reverse(Rule *r, const Instr *in)
{
    for (int dim = 0; dim < in->shape->rank; dim++) {
        bool turns = ints_contain(attr_ints(in, ATTR_DIMENSIONS), dim);
        set_halo(join_all(r, turns ? FACTOR_WINDOWED : FACTOR_PARALLEL, dim), 0, 0,
                 turns ? size_of(r, 0, dim) : 0);
    }
}

static void slice(Rule *r, const Instr *in)
{
    for (int dim = 0; dim < in->shape->rank; dim++) {
        SliceDim s = attr(in, ATTR_SLICE).slice.at[dim];
        int64_t size = size_of(r, 0, dim), taken = size_of(r, 1, dim);
        if (taken == size)
            join_all(r, FACTOR_PARALLEL, dim);
        else if (taken == 1 && can_be_picked(r))
            add_reduced(r, 0, dim);
        else if (s.stride <= size)
            set_halo(join_all(r, FACTOR_WINDOWED, dim), 0, taken * s.stride, size);
    }
}

static void pad(Rule *r, const Instr *in)
{
    for (int dim = 0; dim < in->shape->rank; dim++) {
        PadDim p = attr(in, ATTR_PADDING).padding.at[dim];
        if (!p.low && !p.high && !p.interior)
            join_all(r, FACTOR_PARALLEL, dim);
        else if (p.interior <= in->shape->dims.at[dim])
            set_halo(join_all(r, FACTOR_WINDOWED, dim), llabs(p.low), 0, llabs(p.low + p.high));
    }
}

static void concatenate(Rule *r, const Instr *in)
{
    for (int dim = 0; dim < in->shape->rank; dim++) {
        if (dim != attr_ints(in, ATTR_DIMENSIONS).at[0])
            join_all(r, FACTOR_PARALLEL, dim);
        else if (in->operand_count <= MOST_CONCATENATED)
            set_halo(join_all(r, FACTOR_WINDOWED, dim), 0, 0, in->shape->dims.at[dim]);
    }
}

/* In the older form, one vector holds all starts. */
static bool has_scalar_starts(const Rule *r)
{
    return rank_of(r, r->operand_count - 1) == 0;
}

static void dynamic_slice(Rule *r, const Instr *in)
{
    for (int dim = 0; has_scalar_starts(r) && dim < in->shape->rank; dim++) {
        if (size_of(r, 0, dim) == in->shape->dims.at[dim])
            join(r, FACTOR_PARALLEL, 0, dim, r->operand_count, dim);
        else if (can_be_picked(r))
            add_reduced(r, 0, dim);
    }
}

static void dynamic_update_slice(Rule *r, const Instr *in)
{
    for (int dim = 0; has_scalar_starts(r) && dim < in->shape->rank; dim++) {
        int factor = join(r, FACTOR_PARALLEL, 0, dim, r->operand_count, dim);
        if (size_of(r, 1, dim) == size_of(r, 0, dim))
            link_dim(r, factor, 1, dim);
    }
}

/* Gather and scatter. */

Indexing indexing_of(Arena *arena, const Instr *in)
{
    bool gathers = in->op == OP_GATHER;
    const IndexingAttrs *names = gathers ? &gather_attrs : &scatter_attrs;
    int rank = in->operands[0]->shape->rank;
    int index_rank = in->operands[in->operand_count / 2]->shape->rank;
    const Shape *slices = gathers ? in->shape : in->operands[in->operand_count - 1]->shape;
    Ints within = attr_ints(in, names->window);
    const int64_t *next_within = within.at,
                  *next_batch = ints_complement(arena, within, slices->rank).at;
    int64_t *window = NEW_ARRAY(arena, int64_t, rank),
            *batch = NEW_ARRAY(arena, int64_t, index_rank);
    for (int dim = 0; dim < rank; dim++) {
        bool is_dropped = ints_contain(attr_ints(in, names->collapsed), dim) ||
                          ints_contain(attr_ints(in, names->operand_batch), dim);
        window[dim] = is_dropped ? -1 : *next_within++;
    }
    for (int dim = 0; dim < index_rank; dim++)
        batch[dim] = dim == attr_int(in, ATTR_INDEX_VECTOR_DIM) ? -1 : *next_batch++;
    return (Indexing){{window, rank},
                      gathers ? attr_ints(in, ATTR_SLICE_SIZES) : scatter_window(arena, in),
                      {batch, index_rank},
                      attr_ints(in, names->index_map)};
}

static void gather(Rule *r, const Instr *in)
{
    Indexing x = indexing_of(r->arena, in);
    for (int dim = 0; dim < x.batch.count; dim++) {
        if (x.batch.at[dim] < 0)
            continue;
        int factor = join(r, FACTOR_PARALLEL, 1, dim, 2, x.batch.at[dim]);
        int64_t paired = ints_find(attr_ints(in, ATTR_START_BATCHING_DIMS), dim);
        if (paired >= 0)
            link_dim(r, factor, 0, attr_ints(in, ATTR_OPERAND_BATCHING_DIMS).at[paired]);
    }
    for (int dim = 0; dim < x.window.count; dim++) {
        if (x.window.at[dim] >= 0 && x.sizes.at[dim] == size_of(r, 0, dim))
            join(r, FACTOR_PARALLEL, 0, dim, 2, x.window.at[dim]);
        else if (x.sizes.at[dim] == 1 && ints_contain(x.index_map, dim) && can_be_picked(r))
            add_reduced(r, 0, dim);
    }
}

/* Links the same dimension of `count` terms in a row. */
static void link_each(Rule *r, int factor, int first, int count, int64_t dim)
{
    for (int term = first; term < first + count; term++)
        link_dim(r, factor, term, dim);
}

/* The opcode of a reducer of one array, if devices can fold their results with it. */
static Opcode fold_of(const Rule *r, AttrId id)
{
    const Computation *reducer = attr_computation(r->in, id);
    Opcode op = reducer_op(reducer);
    bool fits = reducer->root->shape->type == r->in->shape->type &&
                (op_is_idempotent(op) || holds_partial_sums(r->in->shape));
    return fits ? op : OP_COUNT;
}

static void scatter(Rule *r, const Instr *in)
{
    Indexing x = indexing_of(r->arena, in);
    int count = in->operand_count / 2, indices = count, updates = count + 1;
    r->fold = fold_of(r, ATTR_TO_APPLY);
    for (int dim = 0; dim < x.window.count; dim++) {
        int64_t paired = ints_find(attr_ints(in, ATTR_INPUT_BATCHING_DIMS), dim);
        bool is_indexed = ints_contain(x.index_map, dim);
        bool is_full = x.window.at[dim] >= 0 && x.sizes.at[dim] == size_of(r, 0, dim);
        if (paired < 0 && !is_full && !(is_indexed && x.sizes.at[dim] == 1))
            continue;
        int factor = add_factor(r, FACTOR_PARALLEL, size_of(r, 0, dim));
        link_each(r, factor, 0, count, dim);
        link_each(r, factor, r->operand_count, count, dim);
        if (paired >= 0) {
            int64_t batch = attr_ints(in, ATTR_SCATTER_BATCHING_DIMS).at[paired];
            link_dim(r, factor, indices, batch);
            link_each(r, factor, updates, count, x.batch.at[batch]);
        } else if (is_full && !(is_indexed && x.sizes.at[dim] == 1)) {
            link_each(r, factor, updates, count, x.window.at[dim]);
        }
    }
    for (int dim = 0; r->fold != OP_COUNT && x.index_map.count && dim < x.batch.count; dim++)
        if (x.batch.at[dim] >= 0 && !ints_contain(attr_ints(in, ATTR_SCATTER_BATCHING_DIMS), dim))
            join(r, FACTOR_REDUCED, indices, dim, updates, x.batch.at[dim]);
}

/* Products, reductions and windows. */

static void dot(Rule *r, const Instr *in)
{
    DotAxes lhs = dot_axes(r->arena, in, 0), rhs = dot_axes(r->arena, in, 1);
    Ints ragged = attr_ints(in, ATTR_LHS_RAGGED_DIMS);
    int result = r->operand_count, next = 0;
    if (ragged.count && (lhs.batch.count || rank_of(r, 2) > 1))
        return;
    for (; next < lhs.batch.count; next++)
        link_dim(r, join(r, FACTOR_PARALLEL, 0, lhs.batch.at[next], 1, rhs.batch.at[next]), 2,
                 next);
    next = in->shape->rank - lhs.free.count - rhs.free.count; /* Past a dimension of groups. */
    FOR_EACH(dim, lhs.free)
        join(r, ints_contain(ragged, *dim) ? FACTOR_WHOLE : FACTOR_PARALLEL, 0, *dim, result,
             next++);
    FOR_EACH(dim, rhs.free)
        join(r, FACTOR_PARALLEL, 1, *dim, result, next++);
    r->work = 2 * (double)in->shape->element_count;
    for (int i = 0; i < lhs.contracting.count; i++) {
        r->work *= (double)size_of(r, 0, lhs.contracting.at[i]);
        if (holds_partial_sums(in->shape) && !ints_contain(ragged, lhs.contracting.at[i]))
            join(r, FACTOR_REDUCED, 0, lhs.contracting.at[i], 1, rhs.contracting.at[i]);
    }
}

bool window_is_trivial(WindowDim w)
{
    return w.size == 1 && w.stride == 1 && !w.pad_low && !w.pad_high && w.base_dilation == 1;
}

bool window_is_cumulative(WindowDim w, int64_t size)
{
    bool is_dense = w.stride == 1 && w.base_dilation == 1 && w.window_dilation == 1;
    return is_dense && w.size >= size && w.size > 1 && min64(w.pad_low, w.pad_high) == 0 &&
           max64(w.pad_low, w.pad_high) == w.size - 1;
}

/* Whether sums and products of its numbers are far from overflowing. */
static bool is_modest(WindowDim w)
{
    int64_t largest = max64(max64(w.size, w.stride), max64(w.base_dilation, w.window_dilation));
    return largest < 1 << 28 && llabs(w.pad_low) < 1 << 28 && llabs(w.pad_high) < 1 << 28;
}

/* For `count` windows, which are `step` apart and `extent` long. */
static void set_window_halo(Factor *f, WindowDim w, int64_t count, int64_t step, int64_t extent)
{
    set_halo(f, max64(extent - step, 0) / w.base_dilation, count * step / w.base_dilation, f->size);
}

bool convolution_contracts(const Instr *in, int spatial)
{
    const DimLabels *labels = attr(in, ATTR_DIM_LABELS).labels;
    WindowDim w = attr(in, ATTR_WINDOW).window.at[spatial];
    return w.size > in->shape->dims.at[labels->output.spatial[spatial]] && !w.reversed &&
           holds_partial_sums(in->shape);
}

static void convolution_features(Rule *r, const Instr *in, const DimLabels *labels)
{
    ConvAxes x = labels->input, k = labels->kernel, y = labels->output;
    int64_t feature_groups = attr_int(in, ATTR_FEATURE_GROUP_COUNT);
    int64_t batch_groups = attr_int(in, ATTR_BATCH_GROUP_COUNT);
    if (feature_groups == 1 && holds_partial_sums(in->shape))
        join(r, FACTOR_REDUCED, 0, x.feature, 1, k.feature);
    if (batch_groups == 1)
        join(r, FACTOR_PARALLEL, 0, x.batch, 2, y.batch);
    if (feature_groups == 1 && batch_groups == 1) {
        join(r, FACTOR_PARALLEL, 1, k.batch, 2, y.feature);
    } else if (feature_groups == 1 || batch_groups == 1) {
        int groups = add_factor(r, FACTOR_PARALLEL, feature_groups * batch_groups);
        link_part(r, groups, 0, feature_groups > 1 ? x.feature : x.batch);
        link_part(r, groups, 1, k.batch);
        link_part(r, groups, 2, y.feature);
        r->factors.at[groups].even = true;
    }
}

static void convolution(Rule *r, const Instr *in)
{
    const DimLabels *labels = attr(in, ATTR_DIM_LABELS).labels;
    convolution_features(r, in, labels);
    r->work = 2 * (double)in->shape->element_count * (double)size_of(r, 1, labels->kernel.feature);
    for (int i = 0; i < labels->spatial_count; i++) {
        WindowDim w = attr(in, ATTR_WINDOW).window.at[i];
        int64_t input = labels->input.spatial[i], output = labels->output.spatial[i];
        int64_t outputs = size_of(r, 2, output);
        r->work *= (double)w.size;
        if (!is_modest(w))
            continue;
        if (convolution_contracts(in, i)) {
            join(r, FACTOR_REDUCED, 0, input, 1, labels->kernel.spatial[i]);
            set_window_halo(&VEC_LAST(&r->factors), w, w.size, w.window_dilation,
                            (outputs - 1) * w.stride + 1);
        } else {
            join(r, FACTOR_WINDOWED, 0, input, 2, output);
            set_window_halo(&VEC_LAST(&r->factors), w, outputs, w.stride,
                            (w.size - 1) * w.window_dilation + 1);
        }
    }
}

static void reduce(Rule *r, const Instr *in)
{
    int count = in->operand_count / 2;
    const Computation *reducer = attr_computation(in, ATTR_TO_APPLY);
    bool is_plain = reducer_is_plain(reducer);
    bool can_split = is_plain || (reducer_extremum(reducer).with_index &&
                                  attr_ints(in, ATTR_DIMENSIONS).count == 1);
    for (int i = 0; i < count; i++) {
        const Shape *x = r->terms[i].shape;
        can_split &=
            x->type == r->terms[count + i].shape->type &&
            x->type == r->terms[2 * count + i].shape->type &&
            (!is_plain || op_is_idempotent(reducer_operation(reducer, i)) || holds_partial_sums(x));
    }
    r->fold = fold_of(r, ATTR_TO_APPLY);
    r->work *= (double)(reducer->instr_count - reducer->parameters.count);
    for (int dim = 0, next = 0; dim < rank_of(r, 0); dim++) {
        bool is_reduced = ints_contain(attr_ints(in, ATTR_DIMENSIONS), dim);
        if (is_reduced && !can_split)
            continue;
        int factor =
            add_factor(r, is_reduced ? FACTOR_REDUCED : FACTOR_PARALLEL, size_of(r, 0, dim));
        link_each(r, factor, 0, count, dim);
        if (!is_reduced)
            link_each(r, factor, r->operand_count, count, next++);
    }
}

static void reduce_window(Rule *r, const Instr *in)
{
    Window window = attr(in, ATTR_WINDOW).window;
    bool can_pad = fold_of(r, ATTR_TO_APPLY) != OP_COUNT &&
                   r->terms[0].shape->type == in->shape->type &&
                   r->terms[1].shape->type == in->shape->type;
    r->fold = can_pad ? fold_of(r, ATTR_TO_APPLY) : OP_COUNT;
    int moving = 0;
    FOR_EACH(w, window)
        moving += !window_is_trivial(*w);
    for (int dim = 0; dim < window.count; dim++) {
        WindowDim w = window.at[dim];
        bool is_padded = w.pad_low > 0 || w.pad_high > 0 || w.base_dilation > 1;
        r->work *= (double)w.size;
        if (window_is_trivial(w))
            join_all(r, FACTOR_PARALLEL, dim);
        else if (can_pad && moving == 1 && window_is_cumulative(w, size_of(r, 0, dim)))
            join_all(r, FACTOR_WINDOWED, dim)->halo = 2;
        else if (is_modest(w) && (can_pad || !is_padded))
            set_window_halo(join_all(r, FACTOR_WINDOWED, dim), w, size_of(r, r->operand_count, dim),
                            w.stride, (w.size - 1) * w.window_dilation + 1);
    }
}

/* No value can stand in for padding, which is never selected. */
static void select_and_scatter(Rule *r, const Instr *in)
{
    bool can_overlap = fold_of(r, ATTR_SCATTER) == OP_ADD;
    for (int dim = 0; dim < in->shape->rank; dim++) {
        WindowDim w = attr(in, ATTR_WINDOW).window.at[dim];
        int64_t size = size_of(r, 0, dim);
        if (!is_modest(w) || w.base_dilation > 1 || w.window_dilation > 1 || size % w.stride)
            continue;
        bool is_padded = w.pad_low || w.pad_high, are_apart = w.size <= w.stride && !is_padded;
        if (!are_apart && (!can_overlap || w.size < w.stride ||
                           (is_padded && !instr_note(in, PADDED_WITH_NOTE).at)))
            continue;
        Factor *f = join_all(r, are_apart ? FACTOR_PARALLEL : FACTOR_WINDOWED, dim);
        *f = (Factor){f->kind, size / w.stride, !window_is_trivial(w), are_apart ? 0 : 2 * w.size,
                      0};
    }
}

/* What works on whole rows or matrices. */

static void sort(Rule *r, const Instr *in)
{
    for (int dim = 0; dim < rank_of(r, 0); dim++)
        join_all(r, dim == attr_ints(in, ATTR_DIMENSIONS).at[0] ? FACTOR_WHOLE : FACTOR_PARALLEL,
                 dim);
    const Computation *comparator = attr_computation(in, ATTR_TO_APPLY);
    r->work *= log2(r->work + 1) * (comparator ? comparator->instr_count : 1);
}

static void topk(Rule *r, const Instr *in)
{
    int last = rank_of(r, 0) - 1;
    join_leading(r, last, false);
    r->fold = OP_COUNT;
    if (!attr_present(in, ATTR_TO_APPLY))
        add_reduced(r, 0, last)->even = true;
}

static void fft(Rule *r, const Instr *in)
{
    join_leading(r, in->shape->rank - attr_ints(in, ATTR_FFT_LENGTH).count, false);
    for (int dim = r->factors.count; dim < in->shape->rank; dim++)
        if (size_of(r, 0, dim) == size_of(r, 1, dim))
            join_all(r, FACTOR_WHOLE, dim);
    r->work *= 8 * log2(r->work + 1);
}

static void matrices(Rule *r, const Instr *in)
{
    int rank = in->shape->rank, free = rank - 2 + !!attr_int(in, ATTR_LEFT_SIDE);
    join_leading(r, rank - 2, false);
    r->work *= (double)size_of(r, 0, rank - 1);
    if (in->op == OP_TRIANGULAR_SOLVE)
        join(r, FACTOR_PARALLEL, 1, free, 2, free);
}

/* JAX says how many dimensions are a batch. LAPACK and TopK imply it. */
static int64_t batch_rank(Rule *r, const Instr *in)
{
    Str stated = instr_note(in, "num_batch_dims");
    if (stated.at)
        return strtol(str_copy(r->arena, stated), NULL, 10);
    if (instr_calls_target(in, "TopK"))
        return rank_of(r, 0) - 1;
    return str_starts_with(attr(in, ATTR_CUSTOM_CALL_TARGET).text, "lapack_") ? rank_of(r, 0) - 2
                                                                              : 0;
}

static void custom_call(Rule *r, const Instr *in)
{
    if (!in->operand_count || (instr_has_effect(in) && !custom_call_is_marker(in)))
        return;
    r->passes_through = custom_call_is_marker(in);
    int64_t count = r->passes_through ? rank_of(r, 0) : batch_rank(r, in);
    for (int term = 0; term < r->term_count; term++)
        for (int dim = 0; dim < count; dim++)
            if (dim >= rank_of(r, term) || size_of(r, term, dim) != size_of(r, 0, dim))
                return;
    join_leading(r, count, !r->passes_through);
}

/* A collective of the program's own works along manual axes or replicas, so others pass through. */
static void collective(Rule *r, const Instr *in)
{
    for (int i = 0; r->term_count == 2 * r->operand_count && i < r->operand_count; i++)
        for (int dim = 0; dim < rank_of(r, i); dim++)
            if (!ints_contain(attr_ints(in, ATTR_DIMENSIONS), dim) &&
                (in->op != OP_ALL_TO_ALL || in->operand_count == 1))
                join(r, FACTOR_PARALLEL, i, dim, r->operand_count + i, dim);
}

static const struct {
    void (*describe)(Rule *r, const Instr *in);
    bool passes_through;
} rules[OP_COUNT] = {
    [OP_CONSTANT] = {constant, true},
    [OP_IOTA] = {elementwise, true},
    [OP_COPY] = {elementwise, true},
    [OP_MAP] = {map, true},
    [OP_BITCAST_CONVERT] = {bitcast_convert, true},
    [OP_BROADCAST] = {broadcast, true},
    [OP_TRANSPOSE] = {transpose, true},
    [OP_RESHAPE] = {reshape, true},
    [OP_REVERSE] = {reverse, true},
    [OP_SLICE] = {slice, true},
    [OP_PAD] = {pad, true},
    [OP_CONCATENATE] = {concatenate, true},
    [OP_DYNAMIC_SLICE] = {dynamic_slice, true},
    [OP_DYNAMIC_UPDATE_SLICE] = {dynamic_update_slice, true},
    [OP_GATHER] = {gather},
    [OP_SCATTER] = {scatter},
    [OP_DOT] = {dot},
    [OP_RAGGED_DOT] = {dot},
    [OP_CONVOLUTION] = {convolution},
    [OP_REDUCE] = {reduce},
    [OP_REDUCE_WINDOW] = {reduce_window},
    [OP_SELECT_AND_SCATTER] = {select_and_scatter},
    [OP_SORT] = {sort},
    [OP_TOPK] = {topk},
    [OP_FFT] = {fft},
    [OP_CHOLESKY] = {matrices},
    [OP_TRIANGULAR_SOLVE] = {matrices},
    [OP_CUSTOM_CALL] = {custom_call},
    [OP_ALL_REDUCE] = {collective, true},
    [OP_ALL_GATHER] = {collective, true},
    [OP_REDUCE_SCATTER] = {collective, true},
    [OP_ALL_TO_ALL] = {collective, true},
    [OP_COLLECTIVE_PERMUTE] = {collective, true},
    [OP_COLLECTIVE_BROADCAST] = {collective, true},
};

const Rule *rule_of(Arena *arena, const Instr *in)
{
    bool is_elementwise = op_has(in->op, TRAIT_ELEMENTWISE);
    if ((!is_elementwise && !rules[in->op].describe) || in->shape->depth > 1)
        return NULL;
    ShapeList results = shape_leaves(arena, in->shape);
    Rule *r = NEW(arena, Rule);
    *r = (Rule){arena,
                in,
                .operand_count = in->operand_count,
                .term_count = in->operand_count + results.count,
                .fold = OP_ADD,
                .passes_through = is_elementwise || rules[in->op].passes_through};
    r->terms = NEW_ARRAY(arena, Term, r->term_count);
    for (int i = 0; i < r->term_count; i++) {
        const Shape *s =
            i < in->operand_count ? in->operands[i]->shape : results.at[i - in->operand_count];
        if (!shape_is_array(s) || s->dynamic || s->element_count <= 0 || s->rank > MAX_RANK / 2)
            return NULL;
        r->terms[i].shape = s;
        r->work = fmax(r->work, (double)s->element_count);
    }
    (is_elementwise ? elementwise : rules[in->op].describe)(r, in);
    return r;
}
