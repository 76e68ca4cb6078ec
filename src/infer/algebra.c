/* Shape rules of products, convolution and the rest of linear algebra. */
#include "infer/rules.h"
#include "ir/dot.h"

/* A product may accumulate in any type, so the declared one counts. */
static const Shape *product_result(Infer *cx, const Dims *dims)
{
    const Instr *in = cx->in;
    Type type = in->shape && shape_is_array(in->shape)
                    ? in->shape->type
                    : type_promote(operand_shape(in, 0)->type, operand_shape(in, 1)->type);
    return result_array(cx, type, dims);
}

/* The batch and contracting axes of one side of a dot, as a mask. */
static bool check_dot_side(Infer *cx, int operand, uint64_t *used)
{
    AttrId batch = dot_attrs[operand].batch, contracting = dot_attrs[operand].contracting;
    const Shape *x = expect_array(cx, operand, CLASS_ANY);
    if (!x || !expect_axes(cx, batch, x) || !expect_axes(cx, contracting, x))
        return false;
    uint64_t a = axes_mask(attr_ints(cx->in, batch)), b = axes_mask(attr_ints(cx->in, contracting));
    *used = a | b;
    return !(a & b) || attr_error(cx, contracting, "axis %d is in both %s and %s",
                                  __builtin_ctzll(a & b), attr_name(batch), attr_name(contracting));
}

static bool check_dot_pairs(Infer *cx, AttrId left, AttrId right)
{
    const Shape *lhs = operand_shape(cx->in, 0), *rhs = operand_shape(cx->in, 1);
    Ints a = attr_ints(cx->in, left), b = attr_ints(cx->in, right);
    if (a.count != b.count)
        return attr_error(cx, b.count ? right : left, "%s and %s must be equally long",
                          attr_name(left), attr_name(right));
    for (int i = 0; i < a.count; i++)
        if (!sizes_agree(lhs->dims.at[a.at[i]], rhs->dims.at[b.at[i]]))
            return attr_error(cx, right,
                              "axis %" PRId64 " of %s is paired with axis %" PRId64
                              " of %s, whose size differs",
                              a.at[i], show(cx, lhs), b.at[i], show(cx, rhs));
    return true;
}

static bool check_dot(Infer *cx, uint64_t used[2])
{
    return check_dot_side(cx, 0, &used[0]) && check_dot_side(cx, 1, &used[1]) &&
           check_dot_pairs(cx, dot_attrs[0].batch, dot_attrs[1].batch) &&
           check_dot_pairs(cx, dot_attrs[0].contracting, dot_attrs[1].contracting);
}

/* After any that `dims` has: the batch axes, then the unused ones of each side. */
static const Shape *dot_result(Infer *cx, Dims *dims, const uint64_t used[2])
{
    Ints batch = attr_ints(cx->in, ATTR_LHS_BATCH_DIMS);
    FOR_EACH(axis, batch)
        dims_add_axis(dims, operand_shape(cx->in, 0), *axis);
    for (int side = 0; side < 2; side++)
        dims_add_others(dims, operand_shape(cx->in, side), used[side]);
    return product_result(cx, dims);
}

const Shape *infer_dot(Infer *cx, UNUSED const Instr *in)
{
    uint64_t used[2];
    return check_dot(cx, used) ? dot_result(cx, &(Dims){0}, used) : NULL;
}

/* The sizes of the groups run along their last axis. Any axes before it are the batch axes and the
 * axes of the ragged one's own kind that precede it. */
static bool check_group_sizes(Infer *cx, int64_t ragged, uint64_t lhs_used)
{
    const Shape *lhs = operand_shape(cx->in, 0), *sizes = expect_array(cx, 2, CLASS_INTEGER);
    Ints batch = attr_ints(cx->in, ATTR_LHS_BATCH_DIMS);
    Ints contracting = attr_ints(cx->in, ATTR_LHS_CONTRACTING_DIMS);
    if (!sizes || sizes->rank == 1)
        return sizes;
    Dims dims = {0};
    for (int i = 0; i < batch.count && batch.at[i] != ragged; i++)
        dims_add_axis(&dims, lhs, batch.at[i]);
    for (int i = 0; i < ints_find(contracting, ragged); i++)
        dims_add_axis(&dims, lhs, contracting.at[i]);
    if (!(lhs_used >> ragged & 1))
        dims_add_others(&dims, lhs, lhs_used | ~(uint64_t)0 << ragged);
    dims_add(&dims, sizes->rank ? sizes->dims.at[sizes->rank - 1] : DIM_UNBOUNDED, false);
    const Shape *wanted = result_array(cx, sizes->type, &dims);
    if (wanted && sizes->rank == 0)
        return operand_error(cx, 2, "the group sizes must be %s, not a scalar", show(cx, wanted));
    return wanted && expect_operand(cx, 2, wanted);
}

/* A ragged free axis selects among matrices along the right side's group axis. A ragged contracting
 * axis gives a result for each group. A ragged batch axis changes nothing. */
const Shape *infer_ragged_dot(Infer *cx, const Instr *in)
{
    const Shape *rhs = operand_shape(in, 1), *sizes = operand_shape(in, 2);
    uint64_t used[2];
    int64_t ragged, group;
    if (!check_dot(cx, used) ||
        !expect_axis(cx, ATTR_LHS_RAGGED_DIMS, operand_shape(in, 0), &ragged) ||
        !check_group_sizes(cx, ragged, used[0]))
        return NULL;
    Dims dims = {0};
    if (used[0] >> ragged & 1) {
        if (attr_present(in, ATTR_RHS_GROUP_DIMS))
            return attr_error(cx, ATTR_RHS_GROUP_DIMS,
                              "a ragged batch or contracting axis takes no rhs_group_dims");
        if (ints_contain(attr_ints(in, ATTR_LHS_CONTRACTING_DIMS), ragged))
            dims_add_axis(&dims, sizes, sizes->rank - 1);
        return dot_result(cx, &dims, used);
    }
    if (!expect_axis(cx, ATTR_RHS_GROUP_DIMS, rhs, &group))
        return NULL;
    if (used[1] >> group & 1 || !sizes_agree(rhs->dims.at[group], sizes->dims.at[sizes->rank - 1]))
        return attr_error(cx, ATTR_RHS_GROUP_DIMS,
                          "rhs_group_dims must name a free axis of %s as long as the last of %s",
                          show(cx, rhs), show(cx, sizes));
    used[1] |= (uint64_t)1 << group;
    return dot_result(cx, &dims, used);
}

/* Each scale covers a block of its operand. A single bf16 beside a bf16 operand is no scale. */
static bool check_scale(Infer *cx, int side)
{
    const Shape *x = operand_shape(cx->in, side), *scale = expect_array(cx, side + 2, CLASS_ANY);
    if (!scale || (x->type == TYPE_BF16 && scale->type == TYPE_BF16 && scale->element_count == 1))
        return scale;
    bool divides = scale->rank == x->rank;
    for (int i = 0; divides && i < x->rank; i++) {
        int64_t blocks = scale->dims.at[i];
        divides = sizes_agree(x->dims.at[i], blocks) || (blocks && x->dims.at[i] % blocks == 0);
    }
    if (!divides)
        return operand_error(cx, side + 2, "each size of the scale, %s, must divide that of %s",
                             show(cx, scale), show(cx, x));
    return attr_ints(cx->in, ATTR_LHS_CONTRACTING_DIMS).count == 1 ||
           attr_error(cx, ATTR_LHS_CONTRACTING_DIMS, "it must contract exactly one axis");
}

const Shape *infer_scaled_dot(Infer *cx, const Instr *in)
{
    const Shape *s = infer_dot(cx, in);
    if (!s || !check_scale(cx, 0) || !check_scale(cx, 1))
        return NULL;
    if (operand_shape(in, 2)->rank == 0 && operand_shape(in, 3)->rank == 0)
        return operand_error(cx, 2, "at least one scale must not be a scalar");
    return s;
}

static bool labels_are_axes(const ConvAxes *axes, int64_t spatial_count)
{
    int64_t all[MAX_SPATIAL + 2] = {axes->batch, axes->feature};
    if (spatial_count < 0 || spatial_count > MAX_SPATIAL)
        return false;
    memcpy(all + 2, axes->spatial, sizeof axes->spatial);
    return ints_are_axes((Ints){all, spatial_count + 2}, spatial_count + 2);
}

/* The sizes of a convolution's operand. A sparse one stores one element of each block, and may be a
 * tuple of those and their positions. */
static bool dense_sizes(Infer *cx, int operand, const DimLabels *labels, Dims *dims)
{
    const Sparsity *sparsity = attr(cx->in, ATTR_SPARSITY_CONFIG).sparsity;
    bool sparse = sparsity && sparsity->operands[operand].block;
    const Shape *x = sparse ? shape_at(operand_shape(cx->in, operand), INTS(0)) : NULL;
    if (sparse && cx->must_run)
        return attr_error(cx, ATTR_SPARSITY_CONFIG, "a sparse convolution cannot be run");
    if (!x || !shape_is_array(x))
        x = expect_array(cx, operand, CLASS_ANY);
    if (!x)
        return false;
    if (x->rank != labels->spatial_count + 2)
        return operand_error(cx, operand,
                             "by dim_labels operand %d must have rank %" PRId64 ", but is %s",
                             operand, labels->spatial_count + 2, show(cx, x));
    *dims = dims_of(x);
    if (!sparse)
        return true;
    int64_t axis = sparsity->operands[operand].dimension, block = sparsity->operands[operand].block;
    if (sparsity->operands[operand].nonzero != 1 || block < 0 || axis < 0 || axis >= x->rank ||
        !checked_multiply(dims->at[axis], block, &dims->at[axis]))
        return attr_error(cx, ATTR_SPARSITY_CONFIG,
                          "the sparsity of operand %d must be 1xN, along an axis of %s", operand,
                          show(cx, x));
    return true;
}

static bool expect_multiple(Infer *cx, const char *what, int64_t size, AttrId groups)
{
    int64_t count = attr_int(cx->in, groups);
    if (count < 1)
        return attr_error(cx, groups, "%s must be positive", attr_name(groups));
    return size == DIM_UNBOUNDED || size % count == 0 ||
           attr_error(cx, groups, "%s is %" PRId64 ", which does not divide the %" PRId64 " %s",
                      attr_name(groups), count, size, what);
}

static bool check_conv_groups(Infer *cx, const DimLabels *labels, const Dims *input,
                              const Dims *kernel)
{
    int64_t features = input->at[labels->input.feature], outputs = kernel->at[labels->kernel.batch];
    int64_t groups = attr_int(cx->in, ATTR_FEATURE_GROUP_COUNT);
    if (!expect_multiple(cx, "input features", features, ATTR_FEATURE_GROUP_COUNT) ||
        !expect_multiple(cx, "output features", outputs, ATTR_FEATURE_GROUP_COUNT) ||
        !expect_multiple(cx, "output features", outputs, ATTR_BATCH_GROUP_COUNT) ||
        !expect_multiple(cx, "inputs of the batch", input->at[labels->input.batch],
                         ATTR_BATCH_GROUP_COUNT))
        return false;
    if (groups > 1 && attr_int(cx->in, ATTR_BATCH_GROUP_COUNT) > 1)
        return attr_error(cx, ATTR_BATCH_GROUP_COUNT,
                          "it cannot group both features and the batch");
    int64_t taken = kernel->at[labels->kernel.feature];
    return features == DIM_UNBOUNDED || sizes_agree(features / groups, taken) ||
           operand_error(cx, 1,
                         "the kernel takes %" PRId64 " input features, but the input has %" PRId64
                         "%s",
                         taken, features / groups, groups > 1 ? " in each group" : "");
}

static bool check_conv_window(Infer *cx, const DimLabels *labels, const Dims *kernel)
{
    Window window = attr(cx->in, ATTR_WINDOW).window;
    if (window.count != labels->spatial_count)
        return attr_error(cx, ATTR_WINDOW,
                          "the window has %" PRId64 " axes, but dim_labels has %" PRId64
                          " spatial ones",
                          window.count, labels->spatial_count);
    for (int i = 0; i < window.count; i++)
        if (!sizes_agree(window.at[i].size, kernel->at[labels->kernel.spatial[i]]))
            return attr_error(cx, ATTR_WINDOW,
                              "along spatial axis %d the window has size %" PRId64
                              ", but the kernel %" PRId64,
                              i, window.at[i].size, kernel->at[labels->kernel.spatial[i]]);
    return true;
}

const Shape *infer_convolution(Infer *cx, const Instr *in)
{
    const DimLabels *labels = attr(in, ATTR_DIM_LABELS).labels;
    int64_t count = labels->spatial_count;
    if (!labels_are_axes(&labels->input, count) || !labels_are_axes(&labels->kernel, count) ||
        !labels_are_axes(&labels->output, count))
        return attr_error(cx, ATTR_DIM_LABELS, "dim_labels must label each axis once");
    Dims input, kernel, places = {0};
    if (!dense_sizes(cx, 0, labels, &input) || !dense_sizes(cx, 1, labels, &kernel) ||
        !check_conv_groups(cx, labels, &input, &kernel) ||
        !check_conv_window(cx, labels, &kernel) ||
        !dims_add_windows(cx, &places, &input, (Ints){labels->input.spatial, count}))
        return NULL;
    const ConvAxes *output = &labels->output;
    int64_t batch = input.at[labels->input.batch];
    Dims dims = {.rank = input.rank};
    dims.at[output->batch] =
        batch == DIM_UNBOUNDED ? batch : batch / attr_int(in, ATTR_BATCH_GROUP_COUNT);
    dims.at[output->feature] = kernel.at[labels->kernel.batch];
    dims.dynamic = (input.dynamic >> labels->input.batch & 1) << output->batch;
    for (int i = 0; i < count; i++) {
        dims.at[output->spatial[i]] = places.at[i];
        dims.dynamic |= (places.dynamic >> i & 1) << output->spatial[i];
    }
    return product_result(cx, &dims);
}

/* A real signal of length n has n/2 + 1 distinct frequencies. */
static int64_t half_spectrum(int64_t length)
{
    return length ? length / 2 + 1 : 0;
}

const Shape *infer_fft(Infer *cx, const Instr *in)
{
    FftType kind = attr_int(in, ATTR_FFT_TYPE);
    Ints lengths = attr_ints(in, ATTR_FFT_LENGTH);
    const Shape *x = expect_array(cx, 0, kind == FFT_RFFT ? CLASS_FLOAT : CLASS_COMPLEX);
    if (!x)
        return NULL;
    if (kind == FFT_RFFT && x->type != TYPE_F32 && x->type != TYPE_F64)
        return operand_error(cx, 0, "operand 0 must be f32 or f64, but is %s", show(cx, x));
    if (lengths.count < 1 || lengths.count > min64(x->rank, 3))
        return attr_error(cx, ATTR_FFT_LENGTH,
                          "fft_length must have 1 to 3 entries, and no more than %s has axes",
                          show(cx, x));
    bool keeps_shape = kind == FFT_FFT || kind == FFT_IFFT;
    for (int i = 0; i < lengths.count && (cx->must_run || !keeps_shape); i++) {
        int axis = x->rank - (int)lengths.count + i;
        bool halved = kind == FFT_IRFFT && axis == x->rank - 1;
        int64_t size = x->dims.at[axis], length = lengths.at[i];
        bool fits = halved ? sizes_agree(size, length / 2 + 1) || size == half_spectrum(length)
                           : sizes_agree(size, length);
        if (length < 0 || !fits)
            return attr_error(cx, ATTR_FFT_LENGTH,
                              "a length of %" PRId64 " does not suit axis %d of %s", length, axis,
                              show(cx, x));
    }
    if (keeps_shape)
        return x;
    Dims dims = dims_of(x);
    int64_t last = lengths.at[lengths.count - 1];
    dims.at[x->rank - 1] = kind == FFT_RFFT ? half_spectrum(last) : last;
    Type complex_type = x->type == TYPE_F32 ? TYPE_C64 : TYPE_C128;
    return result_array(cx, kind == FFT_RFFT ? complex_type : type_real_part(x->type), &dims);
}

const Shape *infer_cholesky(Infer *cx, UNUSED const Instr *in)
{
    const Shape *a = expect_array(cx, 0, CLASS_INEXACT);
    if (a && (a->rank < 2 || !sizes_agree(a->dims.at[a->rank - 1], a->dims.at[a->rank - 2])))
        return operand_error(cx, 0, "operand 0 must hold square matrices, but is %s", show(cx, a));
    return a;
}

const Shape *infer_triangular_solve(Infer *cx, const Instr *in)
{
    const Shape *a = infer_cholesky(cx, in), *b = operand_shape(in, 1);
    if (!a || !expect_same_type(cx, 1, 0))
        return NULL;
    int free_axis = a->rank - (attr_int(in, ATTR_LEFT_SIDE) ? 1 : 2);
    bool fits = a->rank == b->rank;
    for (int i = 0; fits && i < a->rank; i++)
        fits = i == free_axis || sizes_agree(a->dims.at[i], b->dims.at[i]);
    return fits ? b
                : operand_error(cx, 1, "operand 1 is %s, but may differ from %s only in axis %d",
                                show(cx, b), show(cx, a), free_axis);
}

/* After the input, each operand has a value per feature, but for the gradient, which comes last. */
const Shape *infer_batch_norm(Infer *cx, const Instr *in)
{
    const Shape *x = expect_array(cx, 0, CLASS_FLOAT);
    int64_t axis;
    if (!x || !expect_axis(cx, ATTR_FEATURE_INDEX, x, &axis))
        return NULL;
    const Shape *features = shape_select(x, INTS(axis));
    for (int i = 1; i < in->operand_count; i++)
        if (!expect_operand(cx, i, in->op == OP_BATCH_NORM_GRAD && i == 4 ? x : features))
            return NULL;
    if (in->op == OP_BATCH_NORM_INFERENCE)
        return x;
    return shape_tuple(cx->shapes, SHAPES(x, features, features));
}
