/* The generator's steps that combine many elements into one, or order them. */
#include "run/property/generator.h"

#include "infer/infer.h"

enum { REAL = CLASS_INTEGER | CLASS_FLOAT, ORDERED = REAL | CLASS_PRED };

/* An initial value may be used any number of times, so it is an identity unless the operation is
 * idempotent. Floats are not multiplied, since the order would decide whether they overflow. */
static Computation *random_reducer(Generator *g, Type type, Instr **init)
{
    Opcode op = type_is(type, CLASS_FLOAT) || gen_one_in(g, 2)
                    ? ONE_OF(g, OP_ADD, OP_ADD, OP_MAXIMUM, OP_MINIMUM)
                    : ONE_OF(g, OP_MULTIPLY, OP_AND, OP_OR, OP_XOR);
    bool idempotent = op != OP_ADD && op != OP_MULTIPLY && op != OP_XOR;
    *init = idempotent ? gen_shaped(g, type, NO_INTS)
                       : build_scalar_int(&g->b, type, op == OP_MULTIPLY);
    return build_reducer(&g->b, op, type);
}

static Ints some_axes(Generator *g, const Instr *x)
{
    int64_t count = gen_one_in(g, 2) ? 1 : gen_between(g, 0, x->shape->rank);
    return (Ints){gen_permutation(g, x->shape->rank).at, count};
}

static Instr *reduce(Generator *g)
{
    Instr *x = gen_array(g, ORDERED, 1), *init;
    Computation *reducer = random_reducer(g, x->shape->type, &init);
    return build_reduce(&g->b, x, init, some_axes(g, x), reducer);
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

/* The largest value and the first place where it is. */
static Instr *argmax(Generator *g)
{
    Instr *x = gen_array(g, CLASS_INTEGER, 1), *p[4];
    Type types[] = {x->shape->type, TYPE_S32};
    int64_t axis = gen_below(g, x->shape->rank);
    Builder b = builder_inner(&g->b, "argmax");
    for (int i = 0; i < 4; i++)
        p[i] = build_parameter(&b, shape_scalar(builder_shapes(&b), types[i % 2]));
    Instr *tied = build_compare(&b, COMPARE_EQ, p[0], p[2]);
    Instr *earlier = build_binary(&b, OP_AND, tied, build_compare(&b, COMPARE_LT, p[1], p[3]));
    Instr *wins = build_binary(&b, OP_OR, build_compare(&b, COMPARE_GT, p[0], p[2]), earlier);
    Instr *value = build_select(&b, wins, p[0], p[2]), *place = build_select(&b, wins, p[1], p[3]);
    Computation *reducer = builder_finish_inner(&g->b, &b, build_tuple(&b, INSTRS(value, place)));
    Instr *places = build_iota(&g->b, shape_with_type(x->shape, TYPE_S32), axis);
    Instr *floor = build_scalar_int(&g->b, types[0], 0);
    Instr *nowhere = build_scalar_int(&g->b, TYPE_S32, -1);
    return keep_elements(g, build(&g->b, OP_REDUCE, NULL, INSTRS(x, places, floor, nowhere),
                                  ATTRS(WITH(DIMENSIONS, .ints = INTS(axis)),
                                        WITH(TO_APPLY, .computation = reducer))));
}

/* A sum over the part of an axis that a size known only at run time leaves. */
static Instr *dynamic_sum(Generator *g)
{
    Instr *x = gen_array(g, REAL, 1);
    int64_t axis = gen_below(g, x->shape->rank);
    Instr *zero = build_scalar_int(&g->b, TYPE_S32, 0), *wish = gen_like(g, zero);
    Instr *size =
        build_clamp(&g->b, zero, wish, build_scalar_int(&g->b, TYPE_S32, x->shape->dims.at[axis]));
    Instr *part = build(&g->b, OP_SET_DIMENSION_SIZE, NULL, INSTRS(x, size),
                        ATTRS(WITH(DIMENSIONS, .ints = INTS(axis))));
    return build_sum(&g->b,
                     build_binary(&g->b, OP_SUBTRACT, part, build_unary(&g->b, OP_NEGATE, part)),
                     INTS(axis));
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

static Instr *reduce_window(Generator *g)
{
    Instr *x = gen_array(g, ORDERED, 1), *init;
    Computation *reducer = random_reducer(g, x->shape->type, &init);
    return build(&g->b, OP_REDUCE_WINDOW, NULL, INSTRS(x, init),
                 ATTRS(WITH(WINDOW, .window = pooling_window(g, x->shape, true)),
                       WITH(TO_APPLY, .computation = reducer)));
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
    Computation *select = build_comparator(&g->b, COMPARE_GE, type);
    return build(&g->b, OP_SELECT_AND_SCATTER, NULL,
                 INSTRS(x, source, build_scalar_int(&g->b, type, 0)),
                 ATTRS(WITH(WINDOW, .window = window), WITH(SELECT, .computation = select),
                       WITH(SCATTER, .computation = build_reducer(&g->b, OP_ADD, type))));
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
    if (type_is(y->shape->type,
                CLASS_FLOAT)) /* Padding times infinity may be NaN, or be skipped. */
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

/* Terms cancel within, out of the reach of noise, so a result is only as exact as they are large.
 * Adding a number of their size makes that error a relative one. */
static Instr *batch_norm(Generator *g)
{
    Instr *x = gen_array(g, CLASS_FLOAT, 2);
    int64_t axis = gen_below(g, x->shape->rank);
    Opcode op = ONE_OF(g, OP_BATCH_NORM_INFERENCE, OP_BATCH_NORM_TRAINING, OP_BATCH_NORM_GRAD);
    Instr *scale = gen_shaped(g, x->shape->type, INTS(x->shape->dims.at[axis]));
    Instr *offset = gen_like(g, scale), *variance = build_unary(&g->b, OP_ABS, offset);
    Instr *operands[] = {x, scale, offset, variance,
                         op == OP_BATCH_NORM_GRAD ? gen_like(g, x) : variance};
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

static Instr *fft(Generator *g)
{
    Ints dims = gen_dims(g, gen_between(g, 1, 3));
    int64_t count = gen_between(g, 1, dims.count);
    Ints lengths = {dims.at + dims.count - count, count};
    Instr *x = finite_array(g, dims);
    for (FftType type = FFT_RFFT; type <= FFT_IRFFT && !gen_one_in(g, 4); type++)
        x = build(&g->b, OP_FFT, NULL, INSTRS(x),
                  ATTRS(WITH(FFT_TYPE, .number = type), WITH(FFT_LENGTH, .ints = lengths)));
    return x;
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
    {argmax, 1},
    {dynamic_sum, 1},
    {reduce_window, 5},
    {select_and_scatter, 1},
    {dot, 10},
    {convolution, 4},
    {sort, 2},
    {topk, 1},
    {scan, 1},
    {batch_norm, 1},
    {triangular_solve, 1},
    {fft, 1},
    {random_bits, 1},
    {0},
};
