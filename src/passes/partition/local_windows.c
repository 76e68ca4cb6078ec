/* One device's part of the instructions whose dimensions shift, and so need halos. */
#include "passes/partition/spmd.h"

#include <stdlib.h>

static int64_t whole_size(const Job *j, int operand, int64_t dim)
{
    return j->values[operand]->shape->dims.at[dim];
}

static Instr *build_halo_of(Job *j, int operand, int dim, Part part, Reach reach, Instr *fill)
{
    return build_halo(j->s, j->tilings[operand], dim, (Parts){&part, 1}, reach, fill);
}

static int64_t floor_divide(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

/* Moving data. */

/* A dimension is cut here, or picked from by the device that has the element, or else shifted. */
Instr *local_slice(Job *j)
{
    Slice whole = attr(j->in, ATTR_SLICE).slice;
    SliceDim *before = COPY_ARRAY(j->s->arena, whole.at, whole.count);
    SliceDim *after = NEW_ARRAY(j->s->arena, SliceDim, whole.count);
    Instr *x = j->operands[0];
    const Shape *shard = x->shape;
    for (int dim = 0; dim < whole.count; dim++) {
        int64_t held = shard->dims.at[dim], start = whole.at[dim].start % held;
        after[dim] = (SliceDim){0, j->shape->dims.at[dim], 1};
        if (job_axes(j, 0, dim).count)
            before[dim] = job_axes(j, 1, dim).count ? (SliceDim){0, held, 1}
                                                    : (SliceDim){start, start + 1, 1};
    }
    x = build_slice(j->b, x, (Slice){before, whole.count});
    bool is_strided = false;
    for (int dim = 0; dim < whole.count; dim++) {
        SliceDim s = whole.at[dim];
        int64_t each = j->shape->dims.at[dim], length = (each - 1) * s.stride + 1;
        if (!job_axes(j, 1, dim).count) {
            x = build_only_on(j->s, job_axes(j, 0, dim), s.start / shard->dims.at[dim], x,
                              build_nothing(j->b, shard->type));
        } else if (j->in->shape->dims.at[dim] < whole_size(j, 0, dim)) {
            x = build_halo_of(j, 0, dim, (Part){x, s.start, s.limit, 0},
                              (Reach){0, each * s.stride, length}, NULL);
            after[dim] = (SliceDim){0, length, s.stride};
            is_strided |= s.stride > 1;
        }
    }
    return is_strided ? build_slice(j->b, x, (Slice){after, whole.count}) : x;
}

/* Puts `holes` elements after each, which keeps the shards equal. */
static Part build_spaced(Job *j, Instr *x, int dim, int64_t holes, Instr *fill)
{
    Instr *spaced = holes ? build_pad_axis(j->b, x, fill, dim, (PadDim){0, holes, holes}) : x;
    return (Part){spaced, 0, (whole_size(j, 0, dim) - 1) * (holes + 1) + 1, 0};
}

Instr *local_pad(Job *j)
{
    Padding whole = attr(j->in, ATTR_PADDING).padding;
    PadDim *rest = COPY_ARRAY(j->s->arena, whole.at, whole.count);
    Instr *x = j->operands[0], *fill = j->operands[1];
    bool has_rest = false;
    for (int dim = 0; dim < whole.count; dim++) {
        bool is_padded = rest[dim].low || rest[dim].high || rest[dim].interior;
        has_rest |= is_padded && !job_axes(j, 0, dim).count;
        if (!is_padded || !job_axes(j, 0, dim).count)
            continue;
        Part part = build_spaced(j, x, dim, rest[dim].interior, fill);
        int64_t each = j->shape->dims.at[dim];
        part.end = min64(part.end, j->in->shape->dims.at[dim] - rest[dim].low);
        x = build_halo_of(j, 0, dim, part, (Reach){-rest[dim].low, each, each}, fill);
        rest[dim] = (PadDim){0};
    }
    return has_rest ? build_pad(j->b, x, fill, (Padding){rest, whole.count}) : x;
}

/* So a roll is one exchange between neighbours. */
const Instr *concatenated_slice(const Instr *in, int i)
{
    const Instr *slice = in->op == OP_CONCATENATE ? in->operands[i] : NULL;
    if (!slice || slice->op != OP_SLICE || slice->operands[0]->shape->dynamic)
        return NULL;
    int64_t along = attr_ints(in, ATTR_DIMENSIONS).at[0];
    Ints source = slice->operands[0]->shape->dims;
    for (int dim = 0; dim < source.count; dim++)
        if (dim != along && source.at[dim] != slice->shape->dims.at[dim])
            return NULL;
    bool is_dense = attr(slice, ATTR_SLICE).slice.at[along].stride == 1;
    return is_dense && source.at[along] / 2 <= in->shape->dims.at[along] ? slice : NULL;
}

Instr *local_concatenate(Job *j)
{
    int dim = attr_ints(j->in, ATTR_DIMENSIONS).at[0], count = j->in->operand_count;
    Part *parts = NEW_ARRAY(j->s->arena, Part, count);
    int64_t position = 0, each = j->shape->dims.at[dim];
    for (int i = 0; i < count; i++) {
        const Instr *slice = concatenated_slice(j->in, i);
        int64_t begin = slice ? attr(slice, ATTR_SLICE).slice.at[dim].start : 0;
        int64_t size = j->in->operands[i]->shape->dims.at[dim];
        parts[i] = (Part){j->operands[i], begin, begin + size, position};
        position += size;
        if (slice && !job_axes(j, 0, dim).count)
            j->operands[i] = build_slice_axis(j->b, j->operands[i], dim, begin, begin + size);
    }
    if (!job_axes(j, 0, dim).count)
        return job_build_with(j, NO_ATTRIBUTES);
    return build_halo(j->s, j->tilings[0], dim, (Parts){parts, count}, (Reach){0, each, each},
                      NULL);
}

Instr *local_reverse(Job *j)
{
    Ints dims = attr_ints(j->in, ATTR_DIMENSIONS);
    FOR_EACH(dim, dims) {
        int64_t size = whole_size(j, 0, *dim), each = j->shape->dims.at[*dim];
        if (job_axes(j, 0, *dim).count)
            j->operands[0] = build_halo_of(j, 0, *dim, (Part){j->operands[0], 0, size, 0},
                                           (Reach){size - each, -each, each}, NULL);
    }
    return job_build_with(j, NO_ATTRIBUTES);
}

/* Windows. */

/* Gives an operand all that `count` windows cover, where each device's start `step` further on than
 * the last one's, and returns the window for that. Holes are spelled out only if the devices would
 * meet them at different places. */
static WindowDim fetch_windows(Job *j, int operand, int dim, WindowDim w, int64_t count,
                               int64_t step, Instr *fill)
{
    int64_t span = (count - 1) * w.stride + (w.size - 1) * w.window_dilation + 1;
    bool keeps_holes = step % w.base_dilation == 0;
    Part part =
        build_spaced(j, j->operands[operand], dim, keeps_holes ? 0 : w.base_dilation - 1, fill);
    int64_t spacing = w.base_dilation = keeps_holes ? w.base_dilation : 1;
    int64_t first = -floor_divide(w.pad_low, spacing);
    int64_t length = max64(floor_divide(span - 1 - w.pad_low, spacing) - first + 1, 1);
    j->operands[operand] =
        build_halo_of(j, operand, dim, part, (Reach){first, step / spacing, length}, fill);
    w.pad_low += first * spacing;
    w.pad_high = span - w.pad_low - ((length - 1) * spacing + 1);
    return w;
}

static WindowDim *copy_window(Job *j)
{
    Window window = attr(j->in, ATTR_WINDOW).window;
    return COPY_ARRAY(j->s->arena, window.at, window.count);
}

static Attr local_groups(const Job *j, AttrId id, int64_t dim)
{
    int64_t groups = attr_int(j->in, id), tiles = tiles_along(j->s->grid, j->tilings[0], (int)dim);
    return (Attr){id, .value.number = groups > 1 ? groups / tiles : 1};
}

Instr *local_convolution(Job *j)
{
    const DimLabels *labels = attr(j->in, ATTR_DIM_LABELS).labels;
    WindowDim *window = copy_window(j);
    Instr *zero = build_scalar_int(j->b, j->operands[0]->shape->type, 0);
    const Shape *kernel = j->operands[1]->shape;
    j->operands[0] = job_masked(j, 0, zero);
    j->operands[1] = job_masked(j, 1, build_scalar_int(j->b, kernel->type, 0));
    for (int i = 0; i < labels->spatial_count; i++) {
        int dim = labels->input.spatial[i];
        int64_t count = j->shape->dims.at[labels->output.spatial[i]];
        WindowDim w = window[i];
        w.size = kernel->dims.at[labels->kernel.spatial[i]];
        int64_t step =
            convolution_contracts(j->in, i) ? w.size * w.window_dilation : count * w.stride;
        if (job_axes(j, 0, dim).count)
            window[i] = fetch_windows(j, 0, dim, w, count, step, zero);
    }
    return job_build_with(j, ATTRS(WITH(WINDOW, .window = {window, labels->spatial_count}),
                                   local_groups(j, ATTR_FEATURE_GROUP_COUNT, labels->input.feature),
                                   local_groups(j, ATTR_BATCH_GROUP_COUNT, labels->input.batch)));
}

/* Each device scans its own shard, and adds the totals of those before it. */
static Instr *build_cumulative(Job *j, int dim, Opcode fold)
{
    Spmd *s = j->s;
    Builder *b = j->b;
    WindowDim *window = copy_window(j);
    Tiling axes = job_axes(j, 0, dim);
    int64_t each = j->shape->dims.at[dim], tiles = tile_count(s->grid, axes);
    bool is_forward = window[dim].pad_low > 0;
    Type type = j->shape->type, wide = working_type(type);
    Computation *reducer = build_reducer(b, fold, wide);
    Instr *init = build_as(b, j->operands[1], wide);
    Instr *neutral = j->operands[1] = build_filling(b, fold, init);
    j->shape = shape_with_type(j->shape, wide);
    j->reduced = axes;
    j->operands[0] = build_as(b, j->operands[0], wide);
    j->operands[0] = job_masked(j, 0, neutral);
    window[dim] =
        (WindowDim){each, 1, is_forward ? each - 1 : 0, is_forward ? 0 : each - 1, 1, 1, false};
    Instr *own = job_build_with(j, ATTRS(WITH(WINDOW, .window = {window, j->shape->rank}),
                                         WITH(TO_APPLY, .computation = reducer)));

    int64_t last = is_forward ? each - 1 : 0;
    Instr *totals = build_all_gather(s, build_slice_axis(b, own, dim, last, last + 1),
                                     j->tilings[0], axes, dim);
    Instr *from_here = build_count_from(s, build_tile_offset(s, axes, -1), tiles);
    Instr *positions = build_with_int(b, OP_ADD, from_here, is_forward ? tiles : -1);
    totals = build_where_within(b, positions, tiles, INTS(dim), totals, neutral);
    Instr *carry = build_reduce(b, totals, init, INTS(dim), reducer);
    Ints others = ints_complement(s->arena, INTS(dim), j->shape->rank);
    carry = build_broadcast(b, carry, j->shape->dims, others);
    return build_as(b, build_binary(b, fold, own, carry), type);
}

Instr *local_reduce_window(Job *j)
{
    int count = j->in->operand_count / 2, rank = j->operands[0]->shape->rank, moving = 0;
    const Shape *result = count > 1 ? j->shape->elements.at[0] : j->shape;
    WindowDim *window = copy_window(j);
    Opcode fold = j->rule->fold;
    for (int dim = 0; dim < rank; dim++)
        moving += !window_is_trivial(window[dim]);
    for (int dim = 0; dim < rank; dim++) {
        WindowDim w = window[dim];
        if (!job_axes(j, 0, dim).count || window_is_trivial(w))
            continue;
        if (fold != OP_COUNT && moving == 1 && window_is_cumulative(w, whole_size(j, 0, dim)))
            return build_cumulative(j, dim, fold);
        Instr *fill = fold == OP_COUNT ? NULL : build_filling(j->b, fold, j->operands[1]);
        for (int i = 0; i < count; i++)
            window[dim] = fetch_windows(j, i, dim, w, result->dims.at[dim],
                                        result->dims.at[dim] * w.stride, fill);
    }
    return job_build_with(j, ATTRS(WITH(WINDOW, .window = {window, rank})));
}

/* Each device does all the windows that touch its shard, and keeps what falls on that. */
Instr *local_select_and_scatter(Job *j)
{
    const Shape *shard = j->shape;
    WindowDim *window = copy_window(j);
    SliceDim *own = NEW_ARRAY(j->s->arena, SliceDim, shard->rank);
    Str padding = instr_note(j->in, PADDED_WITH_NOTE);
    Instr *fill =
        padding.at ? build_scalar(j->b, shard->type, strtod(str_copy(j->s->arena, padding), NULL))
                   : NULL;
    for (int dim = 0; dim < shard->rank; dim++) {
        WindowDim w = window[dim];
        int64_t each = shard->dims.at[dim], count = whole_size(j, 1, dim), first = 0;
        bool is_padded = w.pad_low || w.pad_high, is_cut = job_axes(j, 0, dim).count;
        own[dim] = (SliceDim){0, each, 1};
        if (is_cut ? w.size <= w.stride && !is_padded : !fill || !is_padded)
            continue;
        if (!is_cut) {
            j->operands[0] =
                build_pad_axis(j->b, j->operands[0], fill, dim, (PadDim){w.pad_low, w.pad_high, 0});
            window[dim].pad_low = window[dim].pad_high = 0;
        } else {
            Part sources = {j->operands[1], 0, count, 0};
            first = -floor_divide(w.size - 1 - w.pad_low, w.stride);
            count = floor_divide(each - 1 + w.pad_low, w.stride) - first + 1;
            j->operands[1] =
                build_halo_of(j, 1, dim, sources, (Reach){first, each / w.stride, count},
                              build_nothing(j->b, j->values[1]->shape->type));
            w.pad_low -= first * w.stride;
            window[dim] = fetch_windows(j, 0, dim, w, count, each, fill);
        }
        own[dim] = (SliceDim){w.pad_low, w.pad_low + each, 1};
    }
    j->shape = j->operands[0] ? j->operands[0]->shape : NULL;
    Instr *wide = job_build_with(j, ATTRS(WITH(WINDOW, .window = {window, shard->rank}),
                                          WITH(FRONTEND_ATTRIBUTES, .pairs = {0})));
    return build_slice(j->b, wide, (Slice){own, shard->rank});
}
