/* Rewrites that leave only what the runtime computes. What they add is for fusion to absorb. */
#include "cpu/runtime_calls.h"

#include "analysis/reducer.h"
#include "exec/product.h"
#include "exec/sorting.h"
#include "infer/infer.h"
#include "ir/dot.h"
#include "passes/expand/expand.h"

#include <math.h>

enum { SHORT_ROW = 64 };

/* The type in which a product is summed. */
static Type sum_type(const Instr *in)
{
    Type result = in->shape->type;
    const Type types[] = {result, in->operands[0]->shape->type, in->operands[1]->shape->type};
    bool complex = false, inexact = false, wide = false;
    for (int i = 0; i < COUNT_OF(types); i++) {
        complex |= type_is(types[i], CLASS_COMPLEX);
        inexact |= type_is(types[i], CLASS_INEXACT);
        wide |= working_type(type_real_part(types[i])) == TYPE_F64;
    }
    if (inexact)
        return complex ? (wide ? TYPE_C128 : TYPE_C64) : (wide ? TYPE_F64 : TYPE_F32);
    return product_takes_type(result) ? result : TYPE_S32;
}

/* Whether an operand has its depth before its last axis. */
static bool sums_down_columns(const Instr *in, int side)
{
    return !ints_contain(attr_ints(in, dot_attrs[side].contracting),
                         in->operands[side]->shape->rank - 1);
}

/* Whether a vector multiplies a matrix that has to be converted or computed first, and is large or
 * has short rows. Its elements can then stay in registers from their making. */
static bool folds_fresh_matrix(const Instr *in, ProductSizes s)
{
    enum { LARGE_MATRIX = 1 << 14, WHOLE_VECTORS = 8 };
    const Instr *matrix = in->operands[s.rows == 1];
    bool has_short_rows = s.depth <= SHORT_ROW && s.depth % WHOLE_VECTORS == 0;
    if (min64(s.rows, s.columns) > 1 ||
        (matrix->shape->element_count < LARGE_MATRIX && !has_short_rows))
        return false;
    while (matrix->op == OP_RESHAPE && matrix->use_count == 1)
        matrix = matrix->operands[0];
    return matrix->shape->type != sum_type(in) ||
           (op_has(matrix->op, TRAIT_ELEMENTWISE) && matrix->use_count == 1);
}

/* Whether loops of its own do better than a call: the dot is tiny, or reuses little. A shallow one
 * may be twice as deep if its columns lie side by side. */
static bool dot_is_simple(const Instr *in)
{
    enum { SHALLOW = 4, SMALL_MATRICES = 128, SMALL_IN_ALL = 512 };
    ProductSizes s = product_sizes(in);
    double each = (double)s.rows * (double)s.columns * (double)s.depth;
    return in->shape->rank + attr_ints(in, ATTR_RHS_CONTRACTING_DIMS).count <= MAX_RANK &&
           (s.depth <= SHALLOW * (sums_down_columns(in, 1) ? 2 : 1) ||
            (s.rows == 1 && s.columns == 1) || each <= SMALL_MATRICES ||
            each * (double)s.batch <= SMALL_IN_ALL || folds_fresh_matrix(in, s));
}

/* Spreads an operand of a dot over the result's axes and then the contracted ones. Its free axes go
 * to the result's from `first_free` on. */
static Instr *spread(Builder *b, Instr *x, Ints batch, Ints contracted, int64_t first_free,
                     Ints dims)
{
    if (!x)
        return NULL;
    Arena *a = b->arena;
    Ints free = ints_complement(a, ints_concat(a, batch, contracted), x->shape->rank);
    Ints order = ints_concat(a, ints_concat(a, batch, free), contracted);
    Ints axes = ints_concat(a, ints_range(a, 0, batch.count),
                            ints_range(a, first_free, first_free + free.count));
    axes = ints_concat(a, axes, ints_range(a, dims.count - contracted.count, dims.count));
    x = ints_are_iota(order) ? x : build_transpose(b, x, order);
    return axes.count == dims.count ? x : build_broadcast(b, x, dims, axes);
}

static Instr *build_dot_as_sum(Builder *b, const Instr *in, Instr *lhs, Instr *rhs)
{
    enum { LONG_COLUMN = 128 };
    Ints batch = attr_ints(in, ATTR_LHS_BATCH_DIMS),
         contracted = attr_ints(in, ATTR_LHS_CONTRACTING_DIMS);
    const Shape *left = in->operands[0]->shape;
    Ints dims =
        ints_concat(b->arena, in->shape->dims, ints_select(b->arena, left->dims, contracted));
    ProductSizes s = product_sizes(in);
    bool depth_first =
        s.depth >= LONG_COLUMN && folds_fresh_matrix(in, s) && sums_down_columns(in, s.rows == 1);
    lhs = spread(b, lhs, batch, contracted, batch.count, dims);
    rhs = spread(b, rhs, attr_ints(in, ATTR_RHS_BATCH_DIMS),
                 attr_ints(in, ATTR_RHS_CONTRACTING_DIMS), left->rank - contracted.count, dims);
    Instr *products = build_binary(b, OP_MULTIPLY, lhs, rhs);
    if (s.depth == 1)
        return contracted.count ? build_reshape(b, products, in->shape->dims) : products;
    Ints summed = ints_range(b->arena, in->shape->rank, dims.count);
    if (!depth_first)
        return build_sum(b, products, summed);
    /* With the depth first, reduction-splitter sees that the rows are to be taken a few at a time.
     */
    Ints order = ints_concat(b->arena, summed, ints_range(b->arena, 0, in->shape->rank));
    return build_sum(b, build_transpose(b, products, order), ints_range(b->arena, 0, summed.count));
}

/* Into how many slices to cut a dot's depth, to be summed afterwards. Threads can then share a deep
 * product with a small result, and each reads whole rows of a matrix that a vector multiplies. */
static int64_t dot_slice_count(const Instr *in)
{
    enum {
        MOST = 16,
        LEAST_DEPTH = 64,
        LARGE_MATRIX = 1 << 18,
        TALL_MATRIX = 1 << 14, /* Is enough where the rows are too short to share. */
        SMALL_RESULT = 1 << 12,
        DEEP = 1 << 12
    };
    ProductSizes s = product_sizes(in);
    if (s.batch > 1 || attr_ints(in, ATTR_LHS_CONTRACTING_DIMS).count != 1 ||
        in->operands[0]->shape->rank + in->operands[1]->shape->rank >= MAX_RANK)
        return 1;
    const Shape *matrix = in->operands[s.rows == 1]->shape;
    int64_t results = in->shape->element_count;
    bool wanted =
        s.rows == 1 || s.columns == 1
            ? sums_down_columns(in, s.rows == 1) && results <= 4 * SMALL_RESULT &&
                  matrix->element_count >= (results <= SHORT_ROW ? TALL_MATRIX : LARGE_MATRIX)
            : results <= SMALL_RESULT && s.depth >= DEEP;
    int64_t count = wanted ? MOST : 1;
    while (count > 1 && (s.depth % count || s.depth / count < LEAST_DEPTH))
        count /= 2;
    return count;
}

/* Cuts the one contracted axis in two, and makes the outer part the first batch axis. */
static Instr *slice_depth(Builder *b, Instr *x, int64_t count, Ints *batch, Ints *contracted)
{
    if (!x)
        return NULL;
    Arena *a = b->arena;
    Ints dims = x->shape->dims;
    int64_t axis = contracted->at[0], *axes = NEW_ARRAY(a, int64_t, batch->count + 1);
    axes[0] = axis;
    for (int64_t i = 0; i < batch->count; i++)
        axes[i + 1] = batch->at[i] + (batch->at[i] > axis);
    *batch = (Ints){axes, batch->count + 1};
    *contracted = ints_copy(a, INTS(axis + 1));
    Ints leading = ints_concat(a, (Ints){dims.at, axis}, INTS(count, dims.at[axis] / count));
    return build_reshape(
        b, x, ints_concat(a, leading, (Ints){dims.at + axis + 1, dims.count - axis - 1}));
}

static Instr *build_dot_in_slices(Builder *b, const Instr *in, Instr *lhs, Instr *rhs, Type type,
                                  int64_t count)
{
    DotSpec spec = {attr_ints(in, ATTR_LHS_BATCH_DIMS), attr_ints(in, ATTR_LHS_CONTRACTING_DIMS),
                    attr_ints(in, ATTR_RHS_BATCH_DIMS), attr_ints(in, ATTR_RHS_CONTRACTING_DIMS)};
    lhs = slice_depth(b, lhs, count, &spec.lhs_batch, &spec.lhs_contracting);
    rhs = slice_depth(b, rhs, count, &spec.rhs_batch, &spec.rhs_contracting);
    Instr *slices = build_dot(b, lhs, rhs, spec);
    if (slices)
        slices->shape = shape_with_type(slices->shape, type);
    return build_sum(b, slices, INTS(0));
}

/* Pads a convolution's input so that no window reaches past it, and returns the window for that. */
static Window pad_input(Builder *b, const Instr *in, Instr **input)
{
    Window old = attr(in, ATTR_WINDOW).window;
    WindowDim *window = COPY_ARRAY(b->arena, old.at, old.count);
    int rank = in->shape->rank;
    PadDim *padding = NEW_ARRAY(b->arena, PadDim, rank);
    bool fill_holes = window_phase_count(old) > MAX_PHASES, needed = fill_holes;
    for (int64_t d = 0; d < old.count; d++) {
        WindowDim *w = &window[d];
        PadDim *pad = &padding[attr(in, ATTR_DIM_LABELS).labels->input.spatial[d]];
        if (fill_holes) {
            pad->interior = w->base_dilation - 1;
            w->base_dilation = 1;
        }
        pad->low = max64(w->pad_low, 0) / w->base_dilation;
        pad->high = max64(w->pad_high, 0) / w->base_dilation;
        w->pad_low -= pad->low * w->base_dilation;
        w->pad_high -= pad->high * w->base_dilation;
        needed |= pad->low || pad->high;
    }
    if (needed && *input)
        *input = build_pad(b, *input, build_scalar(b, (*input)->shape->type, 0),
                           (Padding){padding, rank});
    return (Window){window, old.count};
}

/* The product `in`, summed in `type`, on operands that the runtime takes; `in` itself if nothing
 * changes. */
static Instr *build_real_product(Builder *b, Instr *in, Instr *lhs, Instr *rhs, Type type)
{
    if (in->op == OP_DOT && dot_is_simple(in))
        return build_dot_as_sum(b, in, lhs, rhs);
    if (in->op == OP_DOT && dot_slice_count(in) > 1)
        return build_dot_in_slices(b, in, lhs, rhs, type, dot_slice_count(in));
    Window window = in->op == OP_CONVOLUTION ? pad_input(b, in, &lhs) : (Window){0};
    if (!lhs || !rhs)
        return NULL;
    if (lhs == in->operands[0] && rhs == in->operands[1] && type == in->shape->type)
        return in;
    Instr *product = instr_clone(b->computation, b->before, in, INSTRS(lhs, rhs));
    product->shape = shape_with_type(in->shape, type);
    if (window.count) {
        window.at = COPY_ARRAY(&b->computation->module->arena, window.at, window.count);
        attr_set(product, ATTR_WINDOW, (AttrValue){.window = window});
    }
    return product;
}

/* (a + bi)(c + di) = (ac - bd) + (ad + bc)i */
static Instr *build_complex_product(Builder *b, Instr *in, Instr *lhs, Instr *rhs, Type part)
{
    Instr *left[] = {build_unary(b, OP_REAL, lhs), build_unary(b, OP_IMAG, lhs)};
    Instr *right[] = {build_unary(b, OP_REAL, rhs), build_unary(b, OP_IMAG, rhs)};
    Instr *parts[2];
    for (int i = 0; i < 2; i++) {
        Instr *first = build_real_product(b, in, left[0], right[i], part);
        parts[i] = build_binary(b, i ? OP_ADD : OP_SUBTRACT, first,
                                build_real_product(b, in, left[1], right[!i], part));
    }
    return build_binary(b, OP_COMPLEX, parts[0], parts[1]);
}

/* A bound on the magnitude of an integer operand's elements. */
static double magnitude_bound(const Instr *x)
{
    Type type = x->shape->type, from = x->op == OP_CONVERT ? x->operands[0]->shape->type : type;
    if (type_is(from, type_is(type, CLASS_SIGNED) ? CLASS_INTEGER : CLASS_UNSIGNED) &&
        type_bits(from) < type_bits(type))
        type = from;
    return ldexp(1, type_bits(type) - type_is(type, CLASS_SIGNED));
}

/* A float type that holds every partial sum of a product of narrow integers exactly, since floats
 * multiply faster; otherwise `type`. */
static Type exact_float_type(const Instr *in, Type type)
{
    if (!type_is(type, CLASS_INTEGER) || (in->op == OP_DOT && dot_is_simple(in)))
        return type;
    const Shape *kernel = in->operands[1]->shape;
    int64_t terms = in->op == OP_DOT
                        ? product_sizes(in).depth
                        : kernel->element_count /
                              kernel->dims.at[attr(in, ATTR_DIM_LABELS).labels->kernel.batch];
    double bound =
        (double)terms * magnitude_bound(in->operands[0]) * magnitude_bound(in->operands[1]);
    return bound <= 0x1p24 ? TYPE_F32 : bound < 0x1p31 ? TYPE_F64 : type;
}

/* Whether the runtime would copy the operands in runs, and so can widen them as it goes. */
static bool copies_in_runs(const Instr *in)
{
    enum { LEAST_FEATURES = 16 };
    ProductSizes s = product_sizes(in);
    if (s.rows == 1 || s.columns == 1)
        return false;
    if (in->op == OP_DOT)
        return !dot_is_simple(in);
    int64_t features = attr(in, ATTR_DIM_LABELS).labels->kernel.feature;
    return in->operands[1]->shape->dims.at[features] >= LEAST_FEATURES &&
           !(type_is(sum_type(in), CLASS_FLOAT) && product_suits_winograd(in));
}

/* The narrowest form of an operand that the runtime widens; NULL if there is none. */
static Instr *narrow_form(Instr *x, Type sum)
{
    Instr *source = x->op == OP_CONVERT ? x->operands[0] : x;
    if (conversion_is_lossless(source->shape->type, x->shape->type) &&
        product_widens(source->shape->type, sum))
        return source;
    return product_widens(x->shape->type, sum) ? x : NULL;
}

static Instr *prepare_product(Builder *b, Instr *in)
{
    Type type = sum_type(in);
    bool widens = copies_in_runs(in);
    Instr *lhs = widens ? narrow_form(in->operands[0], type) : NULL,
          *rhs = widens ? narrow_form(in->operands[1], type) : NULL;
    Type working = lhs && rhs ? type : exact_float_type(in, type);
    if (working != type) /* Which rules out Winograd's method. */
        attr_set_ints(in, ATTR_OPERAND_PRECISION, INTS(PRECISION_HIGHEST, PRECISION_HIGHEST));
    lhs = lhs && working == type ? lhs : build_as(b, in->operands[0], working);
    rhs = rhs && working == type ? rhs : build_as(b, in->operands[1], working);
    Instr *product = type_is(type, CLASS_COMPLEX)
                         ? build_complex_product(b, in, lhs, rhs, type_real_part(type))
                         : build_real_product(b, in, lhs, rhs, working);
    return build_as(b, working != type ? build_convert(b, product, TYPE_S32) : product,
                    in->shape->type);
}

/* A float whose bits are in no usual order is selected as f32, which holds each of its values. */
static Instr *prepare_top_k(Builder *b, Instr *in)
{
    Type type = in->operands[0]->shape->type;
    if (sort_takes_type(type) || !type_is(type, CLASS_FLOAT))
        return in;
    Instr *wide = build_like(b, in, NULL, INSTRS(build_convert(b, in->operands[0], TYPE_F32)));
    Instr *values = build_convert(b, build_get_tuple_element(b, wide, 0), type);
    return build_tuple(b, INSTRS(values, build_get_tuple_element(b, wide, 1)));
}

static Instr *prepare(Builder *b, Instr *in)
{
    if (in->op == OP_TOPK)
        return prepare_top_k(b, in);
    if (in->op != OP_DOT && in->op != OP_CONVOLUTION && in->op != OP_FFT)
        return in;
    bool empty = in->shape->element_count == 0;
    for (int i = 0; i < in->operand_count; i++)
        empty |= in->operands[i]->shape->element_count == 0;
    if (empty)
        return build_zeros(b, in->shape);
    return in->op == OP_FFT ? in : prepare_product(b, in);
}

bool runtime_calls_prepare(Module *m)
{
    Arena scratch = {0};
    bool changed = false;
    FOR_EACH_COMPUTATION(c, m)
        FOR_EACH_INSTR(in, c) {
            Builder b = builder_before(in, &scratch);
            Instr *replacement = prepare(&b, in);
            if (replacement && replacement != in) {
                instr_copy_control_edges(in, replacement);
                instr_replace_uses(in, replacement);
                instr_remove(in);
            }
            changed |= replacement != in;
        }
    arena_free(&scratch);
    return changed;
}
