/* reduction-splitter: does a large reduce in two stages, where one would leave threads or vector
 * lanes idle, would walk across the cache, or would let a long sum drift. The blocks depend on the
 * shape alone. */
#include "analysis/access.h"
#include "ir/constant.h"
#include "passes/expand/reduction.h"

enum {
    BLOCK_ELEMENTS = 16384,
    MAX_BLOCKS = 128,
    MIN_BLOCK_ROWS = 32,
    ENOUGH_RESULTS = 16, /* For threads to share. */
    LANES = 32,
    /* The most floats that one stage adds up: down a column, and in the lanes along a row. */
    LONGEST_COLUMN = 1 << 13,
    LONGEST_ROW = 1 << 18,
};

/* The operand with adjacent axes of one kind merged, and axes of size 1 dropped. */
typedef struct {
    IntVec dims, reduced;
} Runs;

static Runs runs_of(Arena *arena, const Instr *in)
{
    Runs runs = {0};
    Ints dims = in->operands[0]->shape->dims;
    bool was_reduced = false;
    for (int64_t axis = 0; axis < dims.count; axis++) {
        bool is_reduced = ints_contain(attr_ints(in, ATTR_DIMENSIONS), axis);
        if (dims.at[axis] == 1)
            continue;
        if (!runs.dims.count || is_reduced != was_reduced) {
            if (is_reduced)
                VEC_PUSH(arena, &runs.reduced, runs.dims.count);
            VEC_PUSH(arena, &runs.dims, 1);
        }
        VEC_LAST(&runs.dims) *= dims.at[axis];
        was_reduced = is_reduced;
    }
    return runs;
}

static Ints with_axis_split(Arena *arena, Ints dims, int64_t axis, int64_t outer, int64_t inner)
{
    return ints_concat(arena, ints_concat(arena, (Ints){dims.at, axis}, INTS(outer, inner)),
                       (Ints){dims.at + axis + 1, dims.count - axis - 1});
}

/* One reduced axis of the runs, cut into `count` equal blocks and a rest. */
typedef struct {
    int64_t axis, count;
} Blocks;

static int64_t blocks_for_speed(const Instr *in, Runs runs)
{
    Ints dims = ints_of(runs.dims);
    bool by_columns = VEC_LAST(&runs.reduced) != dims.count - 1;
    int64_t axis = runs.reduced.at[0], length = dims.at[axis];
    if (instr_array_shape(in)->element_count >= ENOUGH_RESULTS && !(by_columns && axis == 0))
        return 0;
    int64_t most = min64(min64(ints_product(dims) / BLOCK_ELEMENTS, MAX_BLOCKS),
                         by_columns ? length / MIN_BLOCK_ROWS : length);
    bool is_short = !by_columns && runs.reduced.count == 1 && length < most * MIN_BLOCK_ROWS;
    return most < 4 || is_short ? 0 : most;
}

static bool adds_floats(const Instr *in)
{
    for (int i = 0; i < in->operand_count / 2; i++)
        if (type_is(in->operands[i]->shape->type, CLASS_INEXACT) &&
            reducer_operation(attr_computation(in, ATTR_TO_APPLY), i) == OP_ADD)
            return true;
    return false;
}

/* No blocks, if one stage will do. */
static Blocks choose_blocks(const Instr *in, Runs runs)
{
    Blocks blocks = {runs.reduced.at[0], blocks_for_speed(in, runs)};
    FOR_EACH(axis, runs.reduced) {
        int64_t longest = *axis == runs.dims.count - 1 ? LONGEST_ROW : LONGEST_COLUMN;
        int64_t needed = 2 * ((runs.dims.at[*axis] - 1) / longest);
        if (adds_floats(in) && needed > blocks.count)
            blocks = (Blocks){*axis, needed};
    }
    int64_t length = runs.dims.at[blocks.axis];
    for (int64_t fewer = blocks.count; fewer > 1 && fewer >= blocks.count / 2; fewer--)
        if (length % fewer == 0)
            return (Blocks){blocks.axis, fewer};
    return blocks;
}

static Instr *reduce_in_blocks(Builder *b, const Instr *in, Terms terms)
{
    Runs runs = runs_of(b->arena, in);
    Blocks blocks = choose_blocks(in, runs);
    Ints dims = ints_of(runs.dims), reduced = ints_of(runs.reduced);
    int64_t axis = blocks.axis, length = dims.at[axis], whole = length - length % blocks.count;
    IntVec inner = {0};
    FOR_EACH(each, reduced)
        VEC_PUSH(b->arena, &inner, *each + (*each >= axis));

    Instr *x = build_reshape(b, terms.array, dims);
    Instr *main =
        build_reshape(b, whole < length ? build_slice_axis(b, x, axis, 0, whole) : x,
                      with_axis_split(b->arena, dims, axis, blocks.count, whole / blocks.count));
    Instr *partial = build_reduce(b, main, terms.neutral, ints_of(inner), terms.reducer);
    Instr *total = build_reduce(b, partial, terms.neutral, INTS(axis - ints_find(reduced, axis)),
                                terms.reducer);
    if (whole < length) {
        Instr *rest = build_slice_axis(b, x, axis, whole, length);
        total = build_binary(b, terms.reducer->root->op, total,
                             build_reduce(b, rest, terms.neutral, reduced, terms.reducer));
    }
    return build_reshape(b, total, instr_array_shape(in)->dims);
}

/* Whether the second array counts up along the one axis that is reduced, without wrapping. */
static bool has_rising_indices(const Instr *in, int64_t length)
{
    const Instr *indices = in->operands[1];
    const Instr *iota = indices->op == OP_BROADCAST ? indices->operands[0] : indices;
    if (iota->op != OP_IOTA)
        return false;
    int64_t axis = attr_int(iota, ATTR_IOTA_DIMENSION);
    Type type = iota->shape->type;
    return iota->shape->dims.at[axis] == length &&
           (length - 1) >> min64(type_bits(type) - type_is(type, CLASS_SIGNED), 63) == 0 &&
           ints_contain(attr_ints(in, ATTR_DIMENSIONS),
                        iota == indices ? axis : attr_ints(indices, ATTR_DIMENSIONS).at[axis]);
}

/* An argmax or argmin that takes its pairs in any order: of two NaNs too, the lower index wins. */
static Computation *build_unordered_extremum(Builder *b, const Computation *reducer)
{
    Builder inner = builder_inner(b, reducer->name);
    Instr *p[4];
    for (int i = 0; i < 4; i++)
        p[i] = build_parameter(&inner, reducer->parameters.at[i]->shape);
    Direction better = reducer_extremum(reducer).op == OP_MAXIMUM ? COMPARE_GT : COMPARE_LT;
    Instr *wins[2]; /* Both do for two NaNs, and neither for equal numbers. */
    for (int side = 0; side < 2; side++) {
        Instr *mine = p[2 * side], *theirs = p[2 - 2 * side];
        Instr *is_nan = build_compare(&inner, COMPARE_NE, mine, mine);
        wins[side] =
            build_binary(&inner, OP_OR, is_nan, build_compare(&inner, better, mine, theirs));
    }
    Instr *keep = build_select(&inner, build_binary(&inner, OP_XOR, wins[0], wins[1]), wins[0],
                               build_compare(&inner, COMPARE_LT, p[1], p[3]));
    Instr *value = build_select(&inner, keep, p[0], p[2]);
    Instr *index = build_select(&inner, keep, p[1], p[3]);
    return builder_finish_inner(b, &inner, build_tuple(&inner, INSTRS(value, index)));
}

/* An argmax runs one element after another, so a long row is first folded into a short one, whose
 * elements vectors can advance side by side. Each lane finds its own first, in order. */
static Instr *split_into_lanes(Builder *b, const Instr *in, Runs runs)
{
    const Computation *reducer = attr_computation(in, ATTR_TO_APPLY);
    int64_t last = runs.dims.count - 1, length = runs.dims.at[last], lanes = gcd64(length, LANES);
    if (runs.reduced.count != 1 || runs.reduced.at[0] != last || lanes < 8 || length < 16 * lanes ||
        !reducer_extremum(reducer).with_index || !has_rising_indices(in, length))
        return NULL;
    Ints kept = instr_array_shape(in)->dims;
    Ints dims = ints_concat(b->arena, kept, INTS(length / lanes, lanes));
    Instr **operands = COPY_ARRAY(b->arena, in->operands, 4);
    for (int i = 0; i < 2; i++)
        operands[i] = build_reshape(b, operands[i], dims);
    Attr axis = WITH(DIMENSIONS, .ints = INTS(kept.count));
    Instr *folded = build_with(b, in, NULL, (Instrs){operands, 4}, ATTRS(axis));
    for (int i = 0; i < 2; i++)
        operands[i] = build_get_tuple_element(b, folded, i);
    return build(b, OP_REDUCE, in->shape, (Instrs){operands, 4},
                 ATTRS(axis, WITH(TO_APPLY, .computation = build_unordered_extremum(b, reducer))));
}

/* An argmax's reducer for indices of another type, which it only compares and selects; NULL if it
 * has dead code, which might do more. */
static Computation *build_with_index_type(Builder *b, const Computation *reducer, Type type)
{
    FOR_EACH_INSTR(in, reducer)
        if (!in->use_count && in->op != OP_PARAMETER && in != reducer->root)
            return NULL;
    Builder inner = builder_inner(b, reducer->name);
    Instr **twins = NEW_ARRAY(b->arena, Instr *, reducer->id_limit);
    for (int i = 0; i < 4; i++) {
        const Instr *old = reducer->parameters.at[i];
        twins[old->id] =
            build_parameter(&inner, i % 2 ? shape_with_type(old->shape, type) : old->shape);
    }
    FOR_EACH_INSTR(in, reducer) {
        Instr **operands = NEW_ARRAY(b->arena, Instr *, in->operand_count);
        for (int i = 0; i < in->operand_count; i++)
            operands[i] = twins[in->operands[i]->id];
        if (in->op != OP_PARAMETER)
            twins[in->id] = build_like(&inner, in, NULL, (Instrs){operands, in->operand_count});
    }
    return builder_finish_inner(b, &inner, twins[reducer->root->id]);
}

/* Indices of s64 would halve the lanes of narrower values, so they are counted in s32 if they fit.
 */
static Instr *with_narrow_indices(Builder *b, const Instr *in, Runs runs)
{
    const Computation *wide = attr_computation(in, ATTR_TO_APPLY);
    if (!reducer_extremum(wide).with_index)
        return NULL;
    Ints axes = attr_ints(in, ATTR_DIMENSIONS);
    const Shape *indices = in->operands[1]->shape;
    int64_t length = indices->dims.at[axes.at[0]];
    if (indices->type != TYPE_S64 || type_bits(in->operands[0]->shape->type) == 64 ||
        axes.count > 1 || length > INT32_MAX || !has_rising_indices(in, length) ||
        !constant_is(in->operands[3], 0))
        return NULL;
    Computation *reducer = build_with_index_type(b, wide, TYPE_S32);
    if (!reducer)
        return NULL;
    Instr *iota = build_iota(b, shape_with_type(indices, TYPE_S32), axes.at[0]);
    Instr *narrow =
        build_with(b, in, NULL,
                   INSTRS(in->operands[0], iota, in->operands[2], build_scalar_int(b, TYPE_S32, 0)),
                   ATTRS(WITH(TO_APPLY, .computation = reducer)));
    Instr *in_lanes = narrow ? split_into_lanes(b, narrow, runs) : NULL;
    if (in_lanes) {
        instr_remove(narrow);
        narrow = in_lanes;
    }
    return build_tuple(b,
                       INSTRS(build_get_tuple_element(b, narrow, 0),
                              build_convert(b, build_get_tuple_element(b, narrow, 1), TYPE_S64)));
}

static Instr *split(Builder *b, Instr *in)
{
    if (in->op != OP_REDUCE || instr_is_dynamic(in) || in->operands[0]->shape->element_count == 0 ||
        in->operands[0]->shape->rank == MAX_RANK)
        return NULL;
    Runs runs = runs_of(b->arena, in);
    if (!runs.reduced.count)
        return NULL;
    if (reducer_is_plain(attr_computation(in, ATTR_TO_APPLY)))
        return choose_blocks(in, runs).count ? build_in_stages(b, in, reduce_in_blocks) : NULL;
    Instr *narrowed = with_narrow_indices(b, in, runs);
    return narrowed ? narrowed : split_into_lanes(b, in, runs);
}

bool pass_reduction_splitter(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, split);
}
