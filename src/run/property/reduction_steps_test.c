/* The generator's steps that combine many elements into one, or order them. */
#include "run/property/generator.h"

#include "infer/infer.h"
#include "passes/expand/expand.h"

#include <math.h>

enum { REAL = CLASS_INTEGER | CLASS_FLOAT, ORDERED = REAL | CLASS_PRED };

/* Floats are not multiplied, since the order would decide whether they overflow. */
static Opcode plain_operation(Generator *g, Type type)
{
    if (type_is(type, CLASS_COMPLEX))
        return OP_ADD;
    return type_is(type, CLASS_FLOAT) || gen_one_in(g, 2)
               ? ONE_OF(g, OP_ADD, OP_ADD, OP_MAXIMUM, OP_MINIMUM)
               : ONE_OF(g, OP_MULTIPLY, OP_AND, OP_OR, OP_XOR);
}

Computation *gen_reducer(Generator *g, Type type, bool *associates)
{
    int64_t kind = type_is(type, CLASS_INTEGER) ? gen_below(g, 10) : -1;
    *associates = kind != 0 && kind != 1;
    if (kind < 0 || kind > 3)
        return build_reducer(&g->b, plain_operation(g, type), type);
    Builder b = builder_inner(&g->b, "odd");
    const Shape *scalar = shape_scalar(builder_shapes(&b), type);
    Instr *x = build_parameter(&b, scalar), *y = build_parameter(&b, scalar);
    if (kind == 0) /* A hash of the terms and their order. */
        build_binary(&b, OP_ADD, build_with_int(&b, OP_MULTIPLY, x, 3), y);
    else if (kind == 1)
        build_binary(&b, ONE_OF(g, OP_SUBTRACT, OP_MULHI), x, y);
    else if (kind == 2) /* The last positive term. */
        build_select(&b, build_compare_int(&b, COMPARE_GT, y, 0), y, x);
    else /* A sum whose neutral value is -1. */
        build_with_int(&b, OP_ADD, build_binary(&b, OP_ADD, x, y), 1);
    return builder_finish_inner(&g->b, &b, NULL);
}

static Ints some_axes(Generator *g, const Instr *x)
{
    int64_t count = gen_one_in(g, 2) ? 1 : gen_between(g, 0, x->shape->rank);
    return (Ints){gen_permutation(g, x->shape->rank).at, count};
}

/* Half are the identity of a sum, which rewrites look for. */
static Instr *initial_value(Generator *g, Type type)
{
    return gen_one_in(g, 2) ? build_scalar(&g->b, type, 0) : gen_shaped(g, type, NO_INTS);
}

static Instr *reduce(Generator *g)
{
    Instr *x = gen_array(g, ORDERED, 1), *initial = initial_value(g, x->shape->type);
    bool associates;
    Computation *reducer = gen_reducer(g, x->shape->type, &associates);
    return build_reduce(&g->b, x, initial, some_axes(g, x), reducer);
}

/* As a softmax or a norm does: a reduction goes back into its operand. */
static Instr *normalize(Generator *g)
{
    Instr *reduced = reduce(g), *x = reduced->operands[0];
    Ints kept = ints_complement(g->b.arena, attr_ints(reduced, ATTR_DIMENSIONS), x->shape->rank);
    Instr *spread = build_broadcast(&g->b, reduced, x->shape->dims, kept);
    return build_binary(&g->b, ONE_OF(g, OP_ADD, OP_MULTIPLY, OP_MAXIMUM), x, spread);
}

static Instr *keep_elements(Generator *g, Instr *tuple)
{
    for (int64_t i = 0; i < tuple->shape->elements.count; i++)
        if (!gen_one_in(g, 4))
            gen_keep(g, build_get_tuple_element(&g->b, tuple, i));
    return NULL;
}

static WindowDim random_window(Generator *g, int64_t size, bool dilates)
{
    WindowDim w = {.size = size, .stride = ONE_OF(g, 1, 1, 2, 3), 0, 0, 1, 1};
    w.pad_low = ONE_OF(g, 0, 0, 1, size - 1, dilates ? -1 : 0);
    w.pad_high = ONE_OF(g, 0, 0, 1, size / 2, dilates ? -1 : 0);
    w.base_dilation += dilates && gen_one_in(g, 6);
    w.window_dilation += dilates && gen_one_in(g, 5);
    return w;
}

static Window pooling_window(Generator *g, const Shape *x, bool dilates)
{
    WindowDim *window = NEW_ARRAY(g->b.arena, WindowDim, x->rank);
    for (int i = 0; i < x->rank; i++) {
        int64_t size = ONE_OF(g, 1, 2, 2, 3, min64(max64(x->dims.at[i], 1), 8));
        window[i] = gen_one_in(g, 2) ? (WindowDim){1, 1, 0, 0, 1, 1, 0}
                                     : random_window(g, size, dilates && x->dims.at[i] > 1);
    }
    return (Window){window, x->rank};
}

/* Along some axes, everything up to each element or from it on, as in a cumulative sum. */
static Window running_window(Generator *g, const Shape *x)
{
    int64_t most = type_is(x->type, CLASS_INEXACT) ? 1 << 15 : 1 << 20; /* Noise is slow. */
    WindowDim *window = NEW_ARRAY(g->b.arena, WindowDim, x->rank);
    int64_t terms = x->element_count;
    for (int i = x->rank - 1; i >= 0; i--) {
        bool runs = x->dims.at[i] && terms * x->dims.at[i] <= most && !gen_one_in(g, 3);
        int64_t size = runs ? x->dims.at[i] : 1, low = gen_one_in(g, 3) ? 0 : size - 1;
        window[i] = (WindowDim){size, 1, low, size - 1 - low, 1, 1, false};
        terms *= size;
    }
    return (Window){window, x->rank};
}

Instr *gen_reduction(Generator *g, Instrs operands, Computation *reducer, bool associates)
{
    const Instr *x = operands.at[0];
    Attr apply = WITH(TO_APPLY, .computation = reducer);
    if (gen_one_in(g, 3))
        return build(&g->b, OP_REDUCE, NULL, operands,
                     ATTRS(WITH(DIMENSIONS, .ints = some_axes(g, x)), apply));
    Window window = associates && gen_one_in(g, 2) ? running_window(g, x->shape)
                                                   : pooling_window(g, x->shape, true);
    return build(&g->b, OP_REDUCE_WINDOW, NULL, operands,
                 ATTRS(WITH(WINDOW, .window = window), apply));
}

static Instr *any_reduction(Generator *g)
{
    Instr *x = gen_array(g, CLASS_ANY, 1), *initial = initial_value(g, x->shape->type);
    bool associates;
    Computation *reducer = gen_reducer(g, x->shape->type, &associates);
    return gen_reduction(g, INSTRS(x, initial), reducer, associates);
}

/* Two reductions side by side, in one instruction. */
static Instr *reduction_of_two(Generator *g)
{
    Instr *operands[4] = {gen_array(g, CLASS_ANY, 1)}, *p[4], *results[2];
    operands[1] = gen_shaped(g, gen_type(g, ORDERED), operands[0]->shape->dims);
    for (int i = 0; i < 2; i++)
        operands[2 + i] = initial_value(g, operands[i]->shape->type);
    bool associates[2];
    Computation *each[2];
    for (int i = 0; i < 2; i++)
        each[i] = gen_reducer(g, operands[i]->shape->type, &associates[i]);
    Builder b = builder_inner(&g->b, "both");
    for (int i = 0; i < 4; i++)
        p[i] = build_parameter(&b, each[i % 2]->root->shape);
    for (int i = 0; i < 2; i++)
        results[i] = build_inlined(&b, each[i], INSTRS(p[i], p[2 + i]));
    Computation *both = builder_finish_inner(&g->b, &b, build_tuple(&b, (Instrs){results, 2}));
    return keep_elements(
        g, gen_reduction(g, (Instrs){operands, 4}, both, associates[0] && associates[1]));
}

static Instr *select_and_scatter(Generator *g)
{
    Instr *x = gen_array(g, REAL, 1);
    Type type = x->shape->type;
    Window window = pooling_window(g, x->shape, false);
    int64_t dims[MAX_RANK];
    for (int i = 0; i < window.count; i++)
        dims[i] = window_output_size(x->shape->dims.at[i], &window.at[i]);
    Instr *source = gen_shaped(g, type, (Ints){dims, window.count});
    Instr *initial = initial_value(g, type);
    Computation *select = build_comparator(&g->b, COMPARE_GE, type);
    bool associates;
    return build(&g->b, OP_SELECT_AND_SCATTER, NULL, INSTRS(x, source, initial),
                 ATTRS(WITH(WINDOW, .window = window), WITH(SELECT, .computation = select),
                       WITH(SCATTER, .computation = gen_reducer(g, type, &associates))));
}

static Instr *dot(Generator *g)
{
    Arena *arena = g->b.arena;
    Instr *x = gen_array(g, REAL | CLASS_COMPLEX, 1);
    int64_t rank = x->shape->rank, batch = gen_one_in(g, 3) ? gen_below(g, rank) : 0;
    int64_t contracting = min64(ONE_OF(g, 0, 1, 1, 1, 1, 2), rank - batch);
    Ints ours = gen_permutation(g, rank), shared = {ours.at, batch + contracting};
    Ints sizes = ints_concat(arena, ints_select(arena, x->shape->dims, shared),
                             gen_dims(g, ONE_OF(g, 0, 1, 1, 1, 2)));
    if (ints_product(sizes) > g->scale->max_elements)
        sizes.count = shared.count;
    Ints theirs = gen_permutation(g, sizes.count);
    Instr *y =
        gen_shaped(g, x->shape->type, ints_select(arena, sizes, ints_inverse(arena, theirs)));
    Ints x_batch = {ours.at, batch}, x_contracting = {ours.at + batch, contracting};
    Ints y_batch = {theirs.at, batch}, y_contracting = {theirs.at + batch, contracting};
    if (gen_one_in(g, 3))
        return build_dot(&g->b, y, x, (DotSpec){y_batch, y_contracting, x_batch, x_contracting});
    return build_dot(&g->b, x, y, (DotSpec){x_batch, x_contracting, y_batch, y_contracting});
}

static ConvAxes random_conv_axes(Generator *g, int64_t rank)
{
    Ints order = gen_permutation(g, rank);
    ConvAxes axes = {order.at[0], order.at[1], {0}};
    for (int i = 2; i < rank; i++)
        axes.spatial[i - 2] = order.at[i];
    return axes;
}

static Instr *convolution(Generator *g)
{
    Instr *x = gen_array(g, CLASS_FLOAT | CLASS_SIGNED, 3);
    Ints dims = x->shape->dims;
    if (dims.count > 5 || x->shape->element_count == 0)
        return NULL;
    DimLabels labels = {.spatial_count = dims.count - 2, .input = random_conv_axes(g, dims.count)};
    labels.kernel = random_conv_axes(g, dims.count);
    labels.output = random_conv_axes(g, dims.count);
    int64_t features = dims.at[labels.input.feature], kernel[5];
    int64_t groups = ONE_OF(g, 1, 1, features, features % 2 ? 1 : 2);
    int64_t batch_groups = groups == 1 && gen_one_in(g, 6) ? dims.at[labels.input.batch] : 1;
    kernel[labels.kernel.feature] = features / groups;
    kernel[labels.kernel.batch] = groups * batch_groups > 1
                                      ? groups * batch_groups * ONE_OF(g, 1, 1, 2)
                                      : min64(gen_size(g), 20);
    WindowDim window[3];
    for (int i = 0; i < labels.spatial_count; i++) {
        kernel[labels.kernel.spatial[i]] = ONE_OF(g, 1, 1, 2, 3);
        window[i] = random_window(g, kernel[labels.kernel.spatial[i]],
                                  dims.at[labels.input.spatial[i]] > 1);
        window[i].reversed = gen_one_in(g, 8);
    }
    if (labels.spatial_count && gen_one_in(g, 3))
        x = build_pad_axis(&g->b, x, build_scalar_int(&g->b, x->shape->type, 0),
                           labels.input.spatial[0], (PadDim){1, 2, gen_one_in(g, 3)});
    Instr *y = gen_shaped(g, x->shape->type, (Ints){kernel, dims.count});
    /* Padding times infinity may be NaN, or be skipped. */
    if (type_is(y->shape->type, CLASS_FLOAT))
        y = build_select(&g->b, build_unary(&g->b, OP_IS_FINITE, y), y,
                         build_zeros(&g->b, y->shape));
    return build(&g->b, OP_CONVOLUTION, NULL, INSTRS(x, y),
                 ATTRS(WITH(WINDOW, .window = {window, labels.spatial_count}),
                       WITH(DIM_LABELS, .labels = &labels),
                       WITH(FEATURE_GROUP_COUNT, .number = groups),
                       WITH(BATCH_GROUP_COUNT, .number = batch_groups)));
}

static Instr *sort(Generator *g)
{
    Instr *arrays[3] = {gen_array(g, ORDERED, 1)}, *p[6];
    const Shape *keys = arrays[0]->shape;
    int64_t count = gen_between(g, 1, 3), axis = gen_below(g, keys->rank);
    for (int i = 1; i < count; i++)
        arrays[i] = gen_shaped(g, gen_type(g, ORDERED), keys->dims);
    Builder b = builder_inner(&g->b, "before");
    for (int i = 0; i < 2 * count; i++)
        p[i] = build_parameter(&b, shape_scalar(builder_shapes(&b), arrays[i / 2]->shape->type));
    CompareOrder order = type_is(keys->type, CLASS_FLOAT) ? ORDER_TOTAL : ORDER_NATURAL;
    build(&b, OP_COMPARE, NULL, (Instrs){p, 2},
          ATTRS(WITH(DIRECTION, .number = ONE_OF(g, COMPARE_LT, COMPARE_GT)),
                WITH(COMPARE_ORDER, .number = order)));
    Instr *sorted =
        build(&g->b, OP_SORT, NULL, (Instrs){arrays, count},
              ATTRS(WITH(DIMENSIONS, .ints = INTS(axis)), WITH(IS_STABLE, .number = count > 1),
                    WITH(TO_APPLY, .computation = builder_finish_inner(&g->b, &b, NULL))));
    return count == 1 ? sorted : keep_elements(g, sorted);
}

static Instr *topk(Generator *g)
{
    Instr *x = gen_array(g, REAL, 1);
    int64_t k = gen_between(g, 0, x->shape->dims.at[x->shape->rank - 1]);
    return keep_elements(
        g, build(&g->b, OP_TOPK, NULL, INSTRS(x),
                 ATTRS(WITH(K, .number = k), WITH(LARGEST, .number = gen_below(g, 2)))));
}

/* A running sum. */
static Instr *scan(Generator *g)
{
    Instr *x = gen_array(g, REAL, 1);
    int64_t axis = gen_below(g, x->shape->rank);
    Instr *init =
        gen_shaped(g, x->shape->type, ints_without(g->b.arena, x->shape->dims, INTS(axis)));
    Builder b = builder_inner(&g->b, "accumulate");
    Instr *next = build_parameter(&b, init->shape), *carry = build_parameter(&b, init->shape);
    Instr *sum = build_binary(&b, OP_ADD, next, carry);
    Computation *body = builder_finish_inner(&g->b, &b, build_tuple(&b, INSTRS(sum, sum)));
    return keep_elements(
        g, build(&g->b, OP_SCAN, NULL, INSTRS(x, init),
                 ATTRS(WITH(DIMENSIONS, .ints = INTS(axis)), WITH(NUM_CARRIES, .number = 1),
                       WITH(IS_REVERSE, .number = gen_below(g, 2)),
                       WITH(TO_APPLY, .computation = body))));
}

/* So that no product of three overflows on the way to a result. */
static Instr *moderate(Builder *b, Instr *x)
{
    if (type_table[x->shape->type].format.exponent_bits < 8)
        return x;
    return build_clamp(b, build_splat(b, x->shape, -1e9), x, build_splat(b, x->shape, 1e9));
}

/* Terms cancel within, out of the reach of noise, so a result is only as exact as they are large.
 * Adding a number of their size makes that error a relative one. */
static Instr *batch_norm(Generator *g)
{
    Instr *x = moderate(&g->b, gen_array(g, CLASS_FLOAT, 2));
    int64_t axis = gen_below(g, x->shape->rank);
    Opcode op = ONE_OF(g, OP_BATCH_NORM_INFERENCE, OP_BATCH_NORM_TRAINING, OP_BATCH_NORM_GRAD);
    Instr *scale = gen_shaped(g, x->shape->type, INTS(x->shape->dims.at[axis]));
    Instr *offset = moderate(&g->b, gen_like(g, scale));
    Instr *variance = build_unary(&g->b, OP_ABS, offset);
    Instr *operands[] = {x, scale, offset, variance,
                         op == OP_BATCH_NORM_GRAD ? moderate(&g->b, gen_like(g, x)) : variance};
    Instr *y = build(&g->b, op, NULL, (Instrs){operands, op_table[op].arity},
                     ATTRS(WITH(EPSILON, .real = 0.125), WITH(FEATURE_INDEX, .number = axis)));
    if (shape_is_tuple(y->shape))
        y = build_get_tuple_element(&g->b, y, gen_below(g, 3));
    return build_binary(&g->b, OP_ADD, y, build_splat(&g->b, y->shape, 16));
}

/* An array of small whole numbers, for algorithms that differ in where a NaN spreads. */
static Instr *finite_array(Generator *g, Ints dims)
{
    Instr *whole = build_convert(&g->b, gen_shaped(g, TYPE_S4, dims), TYPE_F32);
    return build_binary(&g->b, OP_ADD, whole, build_splat(&g->b, whole->shape, 0.5));
}

/* One for Winograd's method. No terms cancel, and some pixels dwarf the rest. */
static Instr *dense_convolution(Generator *g)
{
    static const DimLabels labels = {2, {0, 3, {1, 2}}, {3, 2, {0, 1}}, {0, 3, {1, 2}}};
    int64_t features = ONE_OF(g, 24, 33);
    Ints dims = INTS(2, ONE_OF(g, 17, 20), 19, features);
    if (ints_product(dims) > g->scale->max_elements)
        return NULL;
    Instr *image = build_unary(&g->b, OP_ABS, finite_array(g, dims));
    Instr *place =
        build_with_int(&g->b, OP_REMAINDER, build_positions(&g->b, TYPE_S32, dims), 5003);
    image = build_select(&g->b, build_compare_int(&g->b, COMPARE_EQ, place, 999),
                         build_filled(&g->b, image, gen_one_in(g, 4) ? NAN : 1e9), image);
    Instr *kernel = build_unary(&g->b, OP_ABS, finite_array(g, INTS(3, 3, features, 25)));
    WindowDim window[] = {{3, 1, 1, 1, 1, 1, false}, {3, 1, 0, 0, 1, 1, gen_one_in(g, 2)}};
    Instr *sums =
        build(&g->b, OP_CONVOLUTION, NULL, INSTRS(image, kernel),
              ATTRS(WITH(WINDOW, .window = {window, 2}), WITH(DIM_LABELS, .labels = &labels)));
    return build_unary(&g->b, OP_LOG, sums);
}

static Instr *triangular_solve(Generator *g)
{
    int64_t n = min64(gen_size(g), 6), columns = gen_size(g), left = gen_below(g, 2),
            flags = gen_below(g, 12);
    Instr *a = finite_array(g, INTS(n, n));
    Instr *b = finite_array(g, left ? INTS(n, columns) : INTS(columns, n));
    return build(&g->b, OP_TRIANGULAR_SOLVE, NULL, INSTRS(a, b),
                 ATTRS(WITH(LEFT_SIDE, .number = left), WITH(LOWER, .number = flags % 2),
                       WITH(UNIT_DIAGONAL, .number = flags / 2 % 2),
                       WITH(TRANSPOSE_A, .number = flags / 4)));
}

/* As in a batch norm, terms cancel within, so a number of their size is added to each part. */
static Instr *fft(Generator *g)
{
    Ints dims = gen_dims(g, gen_between(g, 1, 3));
    int64_t count = gen_between(g, 1, dims.count);
    Ints lengths = {dims.at + dims.count - count, count};
    Instr *x = finite_array(g, dims);
    for (FftType type = FFT_RFFT; type <= FFT_IRFFT && !gen_one_in(g, 4); type++)
        x = build(&g->b, OP_FFT, NULL, INSTRS(x),
                  ATTRS(WITH(FFT_TYPE, .number = type), WITH(FFT_LENGTH, .ints = lengths)));
    double size = 16 * sqrt((double)ints_product(lengths));
    Instr *real = build_with_real(&g->b, OP_ADD, build_unary(&g->b, OP_REAL, x), size);
    return build_binary(&g->b, OP_COMPLEX, real,
                        build_with_real(&g->b, OP_ADD, build_unary(&g->b, OP_IMAG, x), size));
}

static Instr *random_bits(Generator *g)
{
    Instr *state = gen_shaped(g, TYPE_U64, INTS(2));
    Type type = ONE_OF(g, TYPE_U32, TYPE_U64);
    const Shape *bits = shape_array(builder_shapes(&g->b), type, gen_dims(g, gen_below(g, 3)));
    const Shape *both = shape_tuple(builder_shapes(&g->b), SHAPES(state->shape, bits));
    return keep_elements(
        g, build(&g->b, OP_RNG_BIT_GENERATOR, both, INSTRS(state),
                 ATTRS(WITH(RNG_ALGORITHM, .number = ONE_OF(g, RNG_THREE_FRY, RNG_PHILOX)))));
}

const Step reduction_steps[] = {
    {reduce, 12},
    {normalize, 3},
    {any_reduction, 10},
    {reduction_of_two, 3},
    {select_and_scatter, 1},
    {dot, 10},
    {convolution, 4},
    {dense_convolution, 1},
    {sort, 2},
    {topk, 1},
    {scan, 1},
    {batch_norm, 1},
    {triangular_solve, 1},
    {fft, 1},
    {random_bits, 1},
    {0},
};
