/* Sums of products: the dots and convolution. Each arranges its operands as batches of matrices in
 * the widest type of their kind, multiplies those, and rounds or wraps once at the end. */
#include "ir/dot.h"
#include "interp/element.h"
#include "interp/eval.h"

/* Sizes of [batch, m, k] x [batch, k, n] = [batch, m, n]. */
typedef struct {
    int64_t batch, m, k, n;
} Product;

/* row += *factor * other, for `n` elements of one of the widest types. */
static void add_multiple(Type type, void *row, const void *factor, const void *other, int64_t n)
{
    if (type == TYPE_F64) {
        double *to = row, a = *(const double *)factor;
        for (int64_t j = 0; j < n; j++)
            to[j] += a * ((const double *)other)[j];
    } else if (type == TYPE_S64) {
        uint64_t *to = row, a = *(const uint64_t *)factor;
        for (int64_t j = 0; j < n; j++)
            to[j] += a * ((const uint64_t *)other)[j];
    } else {
        ScalarComplex *to = row, a = *(const ScalarComplex *)factor;
        for (int64_t j = 0; j < n; j++)
            to[j] += scalar_multiply_complex(a, ((const ScalarComplex *)other)[j]);
    }
}

/* sum += lhs x rhs. Each array is a sequence of blocks of the product's sizes; one of each is used.
 */
static void multiply_add(Product p, Tensor *sum, int64_t sum_block, const Tensor *lhs,
                         int64_t lhs_block, const Tensor *rhs, int64_t rhs_block)
{
    for (int64_t b = 0; b < p.batch; b++) {
        int64_t sum_row = (sum_block * p.batch + b) * p.m,
                lhs_row = (lhs_block * p.batch + b) * p.m;
        int64_t rhs_row = (rhs_block * p.batch + b) * p.k;
        for (int64_t i = 0; i < p.m; i++)
            for (int64_t k = 0; k < p.k; k++)
                add_multiple(sum->type, tensor_at(sum, (sum_row + i) * p.n),
                             tensor_at(lhs, (lhs_row + i) * p.k + k),
                             tensor_at(rhs, (rhs_row + k) * p.n), p.n);
    }
}

/* Rounds the sums into a view of the result that has their order. */
static bool store_sums(const View *result, const Tensor *sum)
{
    View from = view_of_dense(sum->type, view_dims(result), sum->data);
    view_copy(result, &from);
    return true;
}

static int64_t size_of(Step *s, int operand, Ints axes)
{
    return ints_product(ints_select(&s->arena, s->operands[operand]->dims, axes));
}

static Product product_of(Step *s, DotAxes lhs, DotAxes rhs)
{
    return (Product){size_of(s, 0, lhs.batch), size_of(s, 0, lhs.free),
                     size_of(s, 0, lhs.contracting), size_of(s, 1, rhs.free)};
}

/* The array in the widest type of the result's kind, with three groups of axes in this order. */
static Tensor *widen(Step *s, Tensor *array, Ints first, Ints second, Ints third)
{
    Ints order = ints_concat(&s->arena, ints_concat(&s->arena, first, second), third);
    return step_arrange(s, array, order, type_widest(s->result->type));
}

static Tensor *new_sums(Step *s, int64_t terms)
{
    if (!step_spend(s, s->result->count, terms))
        return NULL;
    return step_temporary(s, type_widest(s->result->type), s->result->dims);
}

static bool dot(Step *s, Tensor *lhs, Tensor *rhs)
{
    DotAxes l = dot_axes(&s->arena, s->in, 0), r = dot_axes(&s->arena, s->in, 1);
    Product p = product_of(s, l, r);
    Tensor *sum = new_sums(s, p.k);
    if (!sum || !(lhs = widen(s, lhs, l.batch, l.free, l.contracting)) ||
        !(rhs = widen(s, rhs, r.batch, r.contracting, r.free)))
        return false;
    multiply_add(p, sum, 0, lhs, 0, rhs, 0);
    View result = view_of(s->result);
    return store_sums(&result, sum);
}

bool eval_dot(Step *s)
{
    return dot(s, s->operands[0], s->operands[1]);
}

/* Each scale covers an equal block of the array; a scalar covers all of it. */
static Tensor *scaled(Step *s, const Tensor *array, const Tensor *scale)
{
    View from = view_of(array);
    Tensor *product = step_materialize(s, &from, TYPE_F64);
    if (!product)
        return NULL;
    FOR_EACH_INDEX(i, array->dims)
    {
        int64_t block = 0;
        for (int64_t axis = 0; axis < scale->dims.count; axis++) {
            int64_t blocks = scale->dims.at[axis];
            block = block * blocks + i.at[axis] / (array->dims.at[axis] / blocks);
        }
        ((double *)product->data)[i.position] *= element_real(scale->type, scale->data, block);
    }
    return product;
}

bool eval_scaled_dot(Step *s)
{
    Tensor *lhs = scaled(s, s->operands[0], s->operands[2]);
    Tensor *rhs = lhs ? scaled(s, s->operands[1], s->operands[3]) : NULL;
    return rhs && dot(s, lhs, rhs);
}

/* The group of one of the positions that the lhs's batch axes and `axes`, among which is the ragged
 * one, span; or -1 if it is past the last. The sizes are one list, or one for each index of the
 * axes before the ragged one. */
static int64_t group_at(Step *s, Ints axes, int64_t position)
{
    const Tensor *sizes = s->operands[2];
    Ints dims = s->operands[0]->dims;
    int64_t ragged = attr_ints(s->in, ATTR_LHS_RAGGED_DIMS).at[0];
    for (int64_t i = axes.count - 1; axes.at[i] != ragged; i--)
        position /= dims.at[axes.at[i]];
    int64_t groups = sizes->dims.at[sizes->dims.count - 1], rest = position % dims.at[ragged];
    int64_t list = sizes->dims.count > 1 ? position / dims.at[ragged] : 0;
    for (int64_t group = 0; group < groups; group++) {
        rest -= max64(element_index(sizes->type, sizes->data, list * groups + group), 0);
        if (rest < 0)
            return group;
    }
    return -1;
}

/* If the ragged axis is a free one, each row is multiplied by its group's rhs. If it is contracted,
 * each term goes to its group's result. If it is a batch axis, the groups change nothing. */
bool eval_ragged_dot(Step *s)
{
    DotAxes l = dot_axes(&s->arena, s->in, 0), r = dot_axes(&s->arena, s->in, 1);
    int64_t ragged = attr_ints(s->in, ATTR_LHS_RAGGED_DIMS).at[0];
    if (ints_contain(l.batch, ragged))
        return eval_dot(s);
    bool by_rows = ints_contain(l.free, ragged);
    Ints grouped = by_rows ? l.free : l.contracting;
    Ints rhs_outer = ints_concat(&s->arena, attr_ints(s->in, ATTR_RHS_GROUP_DIMS), r.batch);
    Product p = product_of(s, l, r);
    Tensor *sum = new_sums(s, p.k), *lhs, *rhs;
    if (!sum ||
        !(lhs = widen(s, s->operands[0], l.batch, grouped, by_rows ? l.contracting : l.free)) ||
        !(rhs = widen(s, s->operands[1], rhs_outer, r.contracting, r.free)))
        return false;
    int64_t span = by_rows ? p.m : p.k;
    for (int64_t i = 0; i < p.batch * span; i++) {
        int64_t group = group_at(s, grouped, i), block = group * p.batch + i / span;
        if (group >= 0 && by_rows)
            multiply_add((Product){1, 1, p.k, p.n}, sum, i, lhs, i, rhs, block);
        else if (group >= 0)
            multiply_add((Product){1, p.m, 1, p.n}, sum, block, lhs, i, rhs, i);
    }
    View result = view_of(s->result);
    return store_sums(&result, sum);
}

/* An array of a convolution as [spatial..., group, rows, columns], where `split` is the axis that
 * the groups divide. */
static View as_matrices(const Tensor *array, const ConvAxes *axes, int64_t split, int64_t groups,
                        int64_t rows, int64_t columns)
{
    View v = view_of(array);
    int spatial = v.rank - 2;
    int64_t order[MAX_SPATIAL + 3];
    memcpy(order, axes->spatial, spatial * sizeof *order);
    memcpy(order + spatial, (int64_t[]){v.rank, rows, columns}, 3 * sizeof *order);
    view_split(&v, split, groups);
    view_select(&v, (Ints){order, v.rank});
    return v;
}

/* At each output position, each tap of the window adds, for each group, the product of a
 * [batch, input feature] matrix with an [input feature, output feature] one. */
bool eval_convolution(Step *s)
{
    const DimLabels *labels = attr(s->in, ATTR_DIM_LABELS).labels;
    const ConvAxes *in = &labels->input, *k = &labels->kernel, *out = &labels->output;
    Window window = attr(s->in, ATTR_WINDOW).window;
    int64_t batch_groups = attr_int(s->in, ATTR_BATCH_GROUP_COUNT);
    int64_t groups = batch_groups * attr_int(s->in, ATTR_FEATURE_GROUP_COUNT), n = window.count;
    View input = as_matrices(s->operands[0], in, batch_groups > 1 ? in->batch : in->feature, groups,
                             in->batch, in->feature);
    View kernel = as_matrices(s->operands[1], k, k->batch, groups, k->feature, k->batch);
    View result = as_matrices(s->result, out, out->feature, groups, out->batch, out->feature);
    for (int axis = 0; axis < n; axis++)
        if (window.at[axis].reversed)
            view_slice(&kernel, axis, kernel.dims[axis] - 1, kernel.dims[axis], -1);
    Product p = {groups, result.dims[n + 1], kernel.dims[n + 1], result.dims[n + 2]};
    if (p.k == 0)
        return true;
    Tensor *sum = new_sums(s, s->operands[1]->count / (groups * p.n)), *lhs, *rhs;
    if (!sum || !(lhs = step_materialize(s, &input, sum->type)) ||
        !(rhs = step_materialize(s, &kernel, sum->type)))
        return false;
    Ints outputs = {result.dims, n}, taps = {kernel.dims, n};
    FOR_EACH_INDEX(i, outputs)
    {
        FOR_EACH_INDEX(tap, taps)
        {
            int64_t source = window_position(window, i.at, tap.at, lhs->dims);
            if (source >= 0)
                multiply_add(p, sum, i.position, lhs, source, rhs, tap.position);
        }
    }
    return store_sums(&result, sum);
}
