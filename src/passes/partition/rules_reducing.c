/* The factor rules of products, reductions and windows. */
#include "ir/dot.h"
#include "passes/partition/notes.h"
#include "passes/partition/rules.h"

void factors_of_dot(Rule *r, const Instr *in)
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

void factors_of_convolution(Rule *r, const Instr *in)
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

void factors_of_reduce(Rule *r, const Instr *in)
{
    int count = in->operand_count / 2;
    const Computation *reducer = attr_computation(in, ATTR_TO_APPLY);
    r->gathers = !reducer_is_plain(reducer);
    bool can_split = !r->gathers || (reducer_extremum(reducer).with_index &&
                                     attr_ints(in, ATTR_DIMENSIONS).count == 1);
    for (int i = 0; i < count; i++) {
        Type type = reducer->parameters.at[i]->shape->type;
        for (int term = i; term < r->term_count; term += count)
            can_split &= r->terms[term].shape->type == type;
    }
    r->fold = fold_of(r, ATTR_TO_APPLY);
    if (!op_is_idempotent(r->fold) && working_type(in->shape->type) != in->shape->type)
        r->fold = OP_COUNT;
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

void factors_of_reduce_window(Rule *r, const Instr *in)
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
void factors_of_select_and_scatter(Rule *r, const Instr *in)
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
