/* Convolutions for a backend that lacks groups, a fourth spatial dimension, or pred. */
#include "passes/expand/expand.h"

static bool is_dense_convolution(const Instr *in)
{
    return instr_is_plain(in, OP_CONVOLUTION) && !attr_present(in, ATTR_SPARSITY_CONFIG);
}

/* One of the three arrays of a convolution that is being rewritten. */
typedef struct {
    Ints dims;
    ConvAxes *axes;
} Labelled;

typedef struct {
    DimLabels labels;
    Labelled arrays[3]; /* Input, kernel, output. */
    WindowDim window[MAX_SPATIAL];
} Convolution;

static void convolution_init(Convolution *conv, const Instr *in)
{
    Window window = attr(in, ATTR_WINDOW).window;
    *conv = (Convolution){*attr(in, ATTR_DIM_LABELS).labels,
                          .arrays = {{in->operands[0]->shape->dims, &conv->labels.input},
                                     {in->operands[1]->shape->dims, &conv->labels.kernel},
                                     {in->shape->dims, &conv->labels.output}}};
    for (int64_t i = 0; i < window.count; i++)
        conv->window[i] = window.at[i];
}

/* Reshapes to the new sizes and back. Without `keeps_groups` the result has none. */
static Instr *build_convolution(Builder *b, const Instr *in, const Convolution *conv,
                                bool keeps_groups)
{
    Attrs changes =
        ATTRS(WITH(DIM_LABELS, .labels = &conv->labels),
              WITH(WINDOW, .window = {conv->window, conv->labels.spatial_count}),
              WITH(FEATURE_GROUP_COUNT, .number = 1), WITH(BATCH_GROUP_COUNT, .number = 1));
    changes.count -= keeps_groups ? 2 : 0;
    Instr *input = build_reshape(b, in->operands[0], conv->arrays[0].dims);
    Instr *kernel = build_reshape(b, in->operands[1], conv->arrays[1].dims);
    const Shape *shape = shape_with_dims(in->shape, conv->arrays[2].dims);
    return build_reshape(b, build_with(b, in, shape, INSTRS(input, kernel), changes),
                         in->shape->dims);
}

/* Moves the labels of the axes from `first` on. */
static void shift_labels(ConvAxes *axes, int64_t spatial_count, int64_t first, int by)
{
    axes->batch += axes->batch >= first ? by : 0;
    axes->feature += axes->feature >= first ? by : 0;
    for (int64_t i = 0; i < spatial_count; i++)
        axes->spatial[i] += axes->spatial[i] >= first ? by : 0;
}

/* Splits an axis in two, of which the first counts the groups and is a new spatial dimension. */
static void split_groups(Arena *arena, Labelled *x, int64_t spatial, int64_t axis, int64_t groups)
{
    Ints before = {x->dims.at, axis}, after = {x->dims.at + axis + 1, x->dims.count - axis - 1};
    Ints split = ints_concat(arena, before, INTS(groups, x->dims.at[axis] / groups));
    x->dims = ints_concat(arena, split, after);
    shift_labels(x->axes, spatial, axis, 1);
    x->axes->spatial[spatial] = axis;
}

/* With g groups along a spatial dimension, dilated by g, a window of size g that moves by g - 1
 * meets one group at each step: group j, at its own place j. */
static Instr *convert_groups(Builder *b, Instr *in)
{
    if (!is_dense_convolution(in))
        return NULL;
    int64_t by_batch = attr_int(in, ATTR_BATCH_GROUP_COUNT);
    int64_t groups = by_batch * attr_int(in, ATTR_FEATURE_GROUP_COUNT);
    Convolution conv;
    convolution_init(&conv, in);
    DimLabels *labels = &conv.labels;
    if (groups == 1 || (by_batch > 1 && by_batch != groups) || labels->spatial_count == MAX_SPATIAL)
        return NULL;
    int64_t axes[] = {by_batch > 1 ? labels->input.batch : labels->input.feature,
                      labels->kernel.batch, labels->output.feature};
    for (int i = 0; i < 3; i++)
        split_groups(b->arena, &conv.arrays[i], labels->spatial_count, axes[i], groups);
    conv.window[labels->spatial_count++] = (WindowDim){
        .size = groups, .stride = groups - 1, .base_dilation = groups, .window_dilation = 1};
    return build_convolution(b, in, &conv, false);
}

static void drop_spatial(Arena *arena, Convolution *conv, int64_t spatial)
{
    int64_t count = --conv->labels.spatial_count, later = count - spatial;
    memmove(conv->window + spatial, conv->window + spatial + 1, later * sizeof *conv->window);
    for (Labelled *x = conv->arrays; x < conv->arrays + 3; x++) {
        int64_t *axes = x->axes->spatial, axis = axes[spatial];
        memmove(axes + spatial, axes + spatial + 1, later * sizeof *axes);
        axes[count] = 0;
        x->dims = ints_without(arena, x->dims, INTS(axis));
        shift_labels(x->axes, count, axis, -1);
    }
}

/* Of four spatial dimensions, those go in which one element meets one element. */
static Instr *expand_4d(Builder *b, Instr *in)
{
    if (!is_dense_convolution(in) || attr(in, ATTR_DIM_LABELS).labels->spatial_count != 4)
        return NULL;
    Convolution conv;
    convolution_init(&conv, in);
    for (int i = 3; i >= 0; i--) {
        WindowDim w = conv.window[i];
        if (conv.arrays[0].dims.at[conv.labels.input.spatial[i]] == 1 && w.size == 1 &&
            !w.pad_low && !w.pad_high)
            drop_spatial(b->arena, &conv, i);
    }
    return conv.labels.spatial_count < 4 ? build_convolution(b, in, &conv, true) : NULL;
}

/* A sum of zeros and ones is 0 only if all are, however it is rounded. */
static Instr *expand_pred(Builder *b, Instr *in)
{
    if (!is_dense_convolution(in) || in->shape->type != TYPE_PRED ||
        in->operands[0]->shape->type != TYPE_PRED || in->operands[1]->shape->type != TYPE_PRED)
        return NULL;
    Instr *input = build_convert(b, in->operands[0], TYPE_F16);
    Instr *kernel = build_convert(b, in->operands[1], TYPE_F16);
    Instr *sums = build_like(b, in, shape_with_type(in->shape, TYPE_F16), INSTRS(input, kernel));
    return build_convert(b, sums, TYPE_PRED);
}

EXPANDER_PASS(convolution_group_converter, convert_groups)
EXPANDER_PASS(convolution_4d_expander, expand_4d)
EXPANDER_PASS(convolution_pred_expander, expand_pred)
