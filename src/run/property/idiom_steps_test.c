/* Steps that make several instructions at once, in the patterns of rewrites that need an operand
 * to have no other user. Single steps seldom meet so. */
#include "run/property/generator.h"

enum { SUMMABLE = CLASS_INTEGER | CLASS_FLOAT };

static Instrs some_starts(Generator *g, const Instr *x)
{
    InstrVec starts = {0};
    FOR_EACH(size, x->shape->dims)
        VEC_PUSH(g->b.arena, &starts, gen_indices(g, TYPE_S32, NO_INTS, *size));
    return instrs_of(starts);
}

static Ints some_window(Generator *g, const Instr *x)
{
    IntVec sizes = {0};
    FOR_EACH(size, x->shape->dims)
        VEC_PUSH(g->b.arena, &sizes, gen_between(g, min64(*size, 1), *size));
    return ints_of(sizes);
}

static Instr *flattened(Generator *g, Instr *x, int64_t kept)
{
    Ints dims = x->shape->dims;
    int64_t merged = ints_product((Ints){dims.at, dims.count - kept});
    return build_reshape(
        &g->b, x, ints_concat(g->b.arena, INTS(merged), (Ints){dims.at + dims.count - kept, kept}));
}

static Instr *around_a_write(Generator *g)
{
    Instr *x = gen_array(g, SUMMABLE, 1);
    bool adds = gen_one_in(g, 2);
    Instr *update = gen_shaped(g, x->shape->type, some_window(g, x));
    Instrs starts = some_starts(g, x);
    Instr *written =
        build_dynamic_update_slice(&g->b, adds ? build_zeros(&g->b, x->shape) : x, update, starts);
    return adds ? build_binary(&g->b, OP_ADD, written, x)
                : build_select(&g->b, gen_shaped(g, TYPE_PRED, x->shape->dims), written, x);
}

/* x[i] = f(x[i]), or nearly. */
static Instr *rewritten_window(Generator *g)
{
    Instr *x = gen_array(g, SUMMABLE, 1);
    Instrs starts = some_starts(g, x);
    Instr *old = build_dynamic_slice(&g->b, x, gen_one_in(g, 4) ? some_starts(g, x) : starts,
                                     some_window(g, x));
    Instr *other = gen_one_in(g, 4) ? build_reverse(&g->b, old, INTS(0)) : gen_like(g, old);
    return build_dynamic_update_slice(&g->b, x, build_binary(&g->b, OP_MAXIMUM, old, other),
                                      starts);
}

/* A select whose costly choice few elements take, or most. */
static Instr *piecewise(Generator *g)
{
    Instr *x = gen_array(g, CLASS_FLOAT, 0), *choices[2];
    int side = (int)gen_below(g, 2);
    choices[side] = build_unary(&g->b, OP_TANH, build_unary(&g->b, OP_LOGISTIC, x));
    choices[!side] = gen_like(g, x);
    Instr *p = build_compare(&g->b, COMPARE_GT, x, build_splat_int(&g->b, x->shape, 3));
    return build_select(&g->b, p, choices[0], choices[1]);
}

static Instr *read_of_temporary(Generator *g)
{
    Instr *x = gen_array(g, CLASS_INTEGER, 1);
    x = gen_one_in(g, 2) ? build_transpose(&g->b, x, gen_permutation(g, x->shape->rank))
                         : build_iota(&g->b, x->shape, gen_below(g, x->shape->rank));
    Instrs starts = some_starts(g, x);
    return build_dynamic_slice(&g->b, x, starts, some_window(g, x));
}

static Instr *sum_of_temporary(Generator *g)
{
    Instr *x = gen_array(g, CLASS_SIGNED | CLASS_FLOAT, 2);
    int64_t kind = gen_below(g, 3);
    x = kind == 0   ? build_unary(&g->b, OP_NEGATE, x)
        : kind == 1 ? flattened(g, x, 1)
                    : build_concatenate(&g->b, INSTRS(x, gen_like(g, x)), x->shape->rank - 1);
    return build_sum(&g->b, x, INTS(x->shape->rank - 1));
}

static Instr *end_of_running_sum(Generator *g)
{
    Instr *x = flattened(g, gen_array(g, SUMMABLE, 1), 0);
    Type type = x->shape->type;
    int64_t size = x->shape->element_count, at = size - ONE_OF(g, 1, 1, 2);
    if (at < 0)
        return NULL;
    WindowDim running = {size, 1, size - 1, 0, 1, 1, 0};
    Instr *sums = build(&g->b, OP_REDUCE_WINDOW, NULL, INSTRS(x, build_scalar_int(&g->b, type, 0)),
                        ATTRS(WITH(WINDOW, .window = {&running, 1}),
                              WITH(TO_APPLY, .computation = build_reducer(&g->b, OP_ADD, type))));
    return build_slice_axis(&g->b, sums, 0, at, at + 1);
}

static Instr *layer_on_flattened(Generator *g)
{
    Instr *x = gen_array(g, SUMMABLE, 3);
    x = flattened(g, build_transpose(&g->b, x, gen_permutation(g, x->shape->rank)), 1);
    const Shape *shape = shape_with_dims(x->shape, INTS(2, x->shape->dims.at[0]));
    Literal *weights = literal_new(&g->b.computation->module->arena, shape);
    random_fill(g->random, shape->type, weights->data, shape->element_count);
    return build_dot(&g->b, x, build_constant(&g->b, weights),
                     (DotSpec){.lhs_contracting = INTS(0), .rhs_contracting = INTS(1)});
}

static Instr *reversed_offset(Generator *g)
{
    Instr *x = gen_array(g, SUMMABLE, 1);
    Instr *sum = build_binary(&g->b, OP_ADD, x, build_splat_int(&g->b, x->shape, 1));
    return build_reverse(&g->b, sum, gen_axes(g, 1, x->shape->rank));
}

/* A product large enough for the runtime, and what fusion may take for its epilogue. */
static Instr *after_a_product(Generator *g)
{
    Type type = ONE_OF(g, TYPE_S32, TYPE_S32, TYPE_F32);
    Instr *x = gen_shaped(g, ONE_OF(g, type, type, TYPE_S8), INTS(ONE_OF(g, 9, 14), 12));
    Instr *w = gen_shaped(g, ONE_OF(g, type, TYPE_S8, TYPE_U8),
                          INTS(12, ONE_OF(g, 3, 5, 8), ONE_OF(g, 2, 4)));
    x = build_convert(&g->b, x, type);
    w = build_convert(&g->b, w, type);
    Instr *y =
        build_dot(&g->b, x, w, (DotSpec){.lhs_contracting = INTS(1), .rhs_contracting = INTS(0)});
    int64_t axis = ONE_OF(g, 2, 2, 1, 0), size = y->shape->dims.at[axis];
    if (gen_one_in(g, 2))
        return gen_one_in(g, 2) ? y : build_reverse(&g->b, y, INTS(axis));
    Instr *head = build_slice_axis(&g->b, y, axis, 0, 1),
          *rest = build_slice_axis(&g->b, y, axis, 1, size);
    return build_concatenate(&g->b, INSTRS(rest, head), axis);
}

const Step idiom_steps[] = {
    {after_a_product, 3},    {around_a_write, 2},
    {read_of_temporary, 2},  {sum_of_temporary, 2},
    {end_of_running_sum, 1}, {layer_on_flattened, 2},
    {reversed_offset, 1},    {rewritten_window, 2},
    {piecewise, 2},          {0},
};
