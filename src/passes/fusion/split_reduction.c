/* reduction-splitter: does a large reduce in two stages, where one would leave threads or vector
 * lanes idle, or would walk across the cache. The blocks depend on the shape alone. */
#include "analysis/access.h"
#include "ir/constant.h"
#include "passes/pass.h"

enum {
    BLOCK_ELEMENTS = 16384,
    MAX_BLOCKS = 128,
    MIN_BLOCK_ROWS = 32,
    ENOUGH_RESULTS = 16, /* For threads to share. */
    LANES = 32,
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

/* A reduce like `in` of other arrays, which are first reshaped to `dims`. */
static Instr *reduce_like(Builder *b, const Instr *in, Instrs arrays, Ints dims, Ints axes)
{
    Instr **operands = COPY_ARRAY(b->arena, in->operands, in->operand_count);
    for (int64_t i = 0; i < arrays.count; i++)
        operands[i] = ints_equal(arrays.at[i]->shape->dims, dims)
                          ? arrays.at[i]
                          : build_reshape(b, arrays.at[i], dims);
    return build(b, OP_REDUCE, NULL, (Instrs){operands, in->operand_count},
                 ATTRS(WITH(DIMENSIONS, .ints = axes),
                       WITH(TO_APPLY, .computation = attr_computation(in, ATTR_TO_APPLY))));
}

/* Each block starts from the initial value, so that must change nothing when it is repeated. */
static bool may_repeat_initial_value(const Instr *in)
{
    const Computation *reducer = attr_computation(in, ATTR_TO_APPLY);
    const Instr *initial = in->operands[1];
    Opcode op = reducer->root->op;
    if (!reducer_is_one_operation(reducer))
        return false;
    if (op == OP_MAXIMUM || op == OP_MINIMUM || op == OP_AND || op == OP_OR)
        return true;
    return op == OP_ADD && type_bits(initial->shape->type) >= 32 &&
           !type_is(initial->shape->type, CLASS_COMPLEX) && constant_is(initial, 0);
}

/* Cuts the first reduced axis into blocks. What does not fill a block is reduced apart. */
static Instr *split_into_blocks(Builder *b, const Instr *in, Runs runs)
{
    Ints dims = ints_of(runs.dims), reduced = ints_of(runs.reduced);
    bool by_columns = VEC_LAST(&runs.reduced) != dims.count - 1;
    if (in->shape->element_count >= ENOUGH_RESULTS && !(by_columns && reduced.at[0] == 0))
        return NULL;
    int64_t axis = reduced.at[0], length = dims.at[axis];
    int64_t most = min64(min64(ints_product(dims) / BLOCK_ELEMENTS, MAX_BLOCKS),
                         by_columns ? length / MIN_BLOCK_ROWS : length);
    if (most < 4 || (!by_columns && reduced.count == 1 && length / most < MIN_BLOCK_ROWS))
        return NULL;
    int64_t blocks = most;
    while (length % blocks && blocks > most / 2)
        blocks--;
    blocks = length % blocks ? most : blocks;
    int64_t whole = length - length % blocks;

    Instr *x = build_reshape(b, in->operands[0], dims);
    IntVec inner = {0};
    FOR_EACH(each, reduced)
        VEC_PUSH(b->arena, &inner, *each + 1);
    Instr *main = whole < length ? build_slice_axis(b, x, axis, 0, whole) : x;
    Instr *partial =
        reduce_like(b, in, INSTRS(main),
                    with_axis_split(b->arena, dims, axis, blocks, whole / blocks), ints_of(inner));
    Instr *total = reduce_like(b, in, INSTRS(partial), partial->shape->dims, INTS(axis));
    if (whole < length) {
        Instr *rest = build_slice_axis(b, x, axis, whole, length);
        total = build_binary(b, attr_computation(in, ATTR_TO_APPLY)->root->op, total,
                             reduce_like(b, in, INSTRS(rest), rest->shape->dims, reduced));
    }
    return build_reshape(b, total, in->shape->dims);
}

/* Whether it keeps a value and the index that it has along an iota, as argmax does. */
static bool picks_an_element(const Instr *in)
{
    const Instr *root = attr_computation(in, ATTR_TO_APPLY)->root, *indices = in->operands[1];
    if (in->operand_count != 4 || root->op != OP_TUPLE)
        return false;
    indices = indices->op == OP_BROADCAST ? indices->operands[0] : indices;
    for (int i = 0; i < 2; i++)
        if (root->operands[i]->op != OP_SELECT || in->operands[2 + i]->op != OP_CONSTANT)
            return false;
    return indices->op == OP_IOTA;
}

/* Such a reducer runs one element after another, so a long row is first folded into a short one,
 * whose elements vectors can advance side by side. */
static Instr *split_into_lanes(Builder *b, const Instr *in, Runs runs)
{
    int64_t last = runs.dims.count - 1, length = runs.dims.at[last], lanes = gcd64(length, LANES);
    if (runs.reduced.count != 1 || runs.reduced.at[0] != last || lanes < 8 || length < 16 * lanes)
        return NULL;
    Instr *folded = reduce_like(
        b, in, (Instrs){in->operands, 2},
        with_axis_split(b->arena, ints_of(runs.dims), last, length / lanes, lanes), INTS(last));
    Ints kept = instr_array_shape(in)->dims;
    return reduce_like(
        b, in, INSTRS(build_get_tuple_element(b, folded, 0), build_get_tuple_element(b, folded, 1)),
        ints_concat(b->arena, kept, INTS(lanes)), INTS(kept.count));
}

bool pass_reduction_splitter(PassContext *cx, Computation *c)
{
    bool changed = false;
    FOR_EACH_INSTR(in, c) {
        if (in->op != OP_REDUCE || in->operands[0]->shape->has_dynamic ||
            in->operands[0]->shape->element_count == 0 || in->operands[0]->shape->rank == MAX_RANK)
            continue;
        Runs runs = runs_of(cx->scratch, in);
        if (!runs.reduced.count)
            continue;
        Builder b = builder_before(in, cx->scratch);
        Instr *split = may_repeat_initial_value(in) ? split_into_blocks(&b, in, runs)
                       : picks_an_element(in)       ? split_into_lanes(&b, in, runs)
                                                    : NULL;
        if (split)
            changed |= pass_replace_built(cx, &b, in, split);
    }
    return changed;
}
