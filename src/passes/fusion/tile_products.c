/* product-tiler: where an operand of a dot is far larger than what it is computed from, and than
 * what the dot makes of it, both are done a block at a time, in a loop:
 *
 *     dot(f(a), b)  =  for each block i:  result[i] = dot(f(a[i]), b[i])
 *
 * The blocks divide axes that the dot keeps, so each element is computed just as before. The scores
 * of attention, or weights times their scales, then pass through the cache and never exist whole.
 */
#include "analysis/access.h"
#include "ir/dot.h"
#include "passes/expand/expand.h"

enum {
    MAX_PARTS = 200,
    MAX_MASK_DEPTH = 6,
    LEAST_BLOCKS = 4,
    /* How many times the operand must outweigh what it comes from, and the result, which is copied.
     */
    SOURCE_RATIO = 2,
    RESULT_RATIO = 8,
};

typedef struct Part Part;

/* An instruction, of which the loop needs a block. */
struct Part {
    Instr *in;
    Ints axes;       /* For each divided axis of the dot, its own; or -1 if it has none. */
    Part **operands; /* NULL if it is not computed in the loop, but sliced from the whole. */
    int uses;        /* By parts that exist in the loop alone. */
    Instr *block;
};

typedef struct {
    PassContext *cx;
    VEC(Part *) parts; /* The dot is first. */
    Ints sizes;        /* Of a block, on each divided axis. */
    Instr **starts;    /* Likewise. */
} Tiling;

/* The axis of `to` whose elements are those of an axis of `from`; or -1. */
static int64_t axis_through_reshape(Ints from, int64_t axis, Ints to)
{
    for (int64_t i = 0; i < to.count; i++)
        if (to.at[i] == from.at[axis] &&
            ints_product((Ints){to.at, i}) == ints_product((Ints){from.at, axis}))
            return i;
    return -1;
}

static int64_t axis_through_dot(Arena *arena, const Instr *dot, int side, int64_t axis)
{
    DotAxes own = dot_axes(arena, dot, side);
    if (axis < own.batch.count)
        return own.batch.at[axis];
    int64_t i = axis - (side ? dot->shape->rank - own.free.count : own.batch.count);
    return i >= 0 && i < own.free.count ? own.free.at[i] : -1;
}

/* The axis of an operand that an axis of the result comes from; -1 if there is none. */
static int64_t operand_axis(Arena *arena, const Instr *in, int operand, int64_t axis)
{
    const Shape *shape = in->operands[operand]->shape;
    if (axis < 0 || shape->rank == 0)
        return -1;
    switch (in->op) {
    case OP_BROADCAST:
        return ints_find(attr_ints(in, ATTR_DIMENSIONS), axis);
    case OP_TRANSPOSE:
        return attr_ints(in, ATTR_DIMENSIONS).at[axis];
    case OP_REDUCE:
        return ints_complement(arena, attr_ints(in, ATTR_DIMENSIONS), shape->rank).at[axis];
    case OP_RESHAPE:
        return axis_through_reshape(in->shape->dims, axis, shape->dims);
    case OP_DOT:
        return axis_through_dot(arena, in, operand, axis);
    default:
        return axis;
    }
}

static bool only_rearranges(const Instr *in)
{
    return in->op == OP_BROADCAST || in->op == OP_TRANSPOSE || in->op == OP_RESHAPE;
}

/* Whether it is made cheaply from next to nothing, so that other users are no reason to store it.
 */
static bool is_mask(const Instr *in, int depth)
{
    if (in->op == OP_BROADCAST || in->op == OP_IOTA || (in->op == OP_CONSTANT && !in->shape->rank))
        return true;
    bool cheap = op_has(in->op, TRAIT_ELEMENTWISE) && !op_has(in->op, TRAIT_COSTLY);
    bool all = depth < MAX_MASK_DEPTH && (cheap || only_rearranges(in));
    for (int i = 0; all && i < in->operand_count; i++)
        all = is_mask(in->operands[i], depth + 1);
    return all;
}

/* Whether its block follows from blocks of its operands, with no costly work repeated. */
static bool is_divisible(const Tiling *t, const Part *p)
{
    const Instr *in = p->in;
    if (!shape_is_array(in->shape) || instr_is_dynamic(in) || instr_has_control_edges(in) ||
        pass_has_effect(t->cx, in))
        return false;
    FOR_EACH(axis, p->axes)
        if (in->op == OP_RESHAPE && *axis >= 0 && operand_axis(t->cx->scratch, in, 0, *axis) < 0)
            return false;
    if (in->op == OP_DOT || in->op == OP_REDUCE || op_has(in->op, TRAIT_COSTLY))
        return !ints_contain(p->axes, -1) &&
               (in->op == OP_DOT || in->op == OP_REDUCE || op_has(in->op, TRAIT_ELEMENTWISE));
    return op_has(in->op, TRAIT_ELEMENTWISE) || only_rearranges(in) || is_mask(in, 0);
}

static Part *part_of(Tiling *t, Instr *in, Ints axes)
{
    FOR_EACH(p, t->parts)
        if ((*p)->in == in && ints_equal((*p)->axes, axes))
            return *p;
    VEC_PUSH(t->cx->scratch, &t->parts, COPY_ARRAY(t->cx->scratch, (&(Part){in, .axes = axes}), 1));
    return VEC_LAST(&t->parts);
}

/* Has the loop compute it, if that is possible. */
static bool part_open(Tiling *t, Part *p)
{
    Arena *arena = t->cx->scratch;
    if (p->operands || t->parts.count > MAX_PARTS || !is_divisible(t, p))
        return p->operands;
    p->operands = NEW_ARRAY(arena, Part *, p->in->operand_count + 1);
    for (int i = 0; i < p->in->operand_count; i++) {
        int64_t *axes = NEW_ARRAY(arena, int64_t, p->axes.count);
        for (int64_t k = 0; k < p->axes.count; k++)
            axes[k] = operand_axis(arena, p->in, i, p->axes.at[k]);
        p->operands[i] = part_of(t, p->in->operands[i], (Ints){axes, p->axes.count});
    }
    return true;
}

/* Notes a use. What has no others moves into the loop, as far back as the operands of a dot. */
static void part_use(Tiling *t, Part *p, bool user_moves)
{
    bool moves = user_moves && ++p->uses == p->in->use_count && !instr_is_root(p->in);
    if ((moves || (!p->operands && is_mask(p->in, 0))) && part_open(t, p) && p->in->op != OP_DOT)
        for (int i = 0; i < p->in->operand_count; i++)
            part_use(t, p->operands[i], moves);
}

/* Finds what the loop has, if it divides these axes of the dot. Returns whether that saves storing
 * the operand, and keeps nothing nearly as large. */
static bool tiling_plan(Tiling *t, Instr *dot, int side, Ints axes)
{
    t->parts.count = 0;
    Part *root = part_of(t, dot, axes);
    if (!part_open(t, root))
        return false;
    Part *stored = root->operands[side];
    part_use(t, stored, true);
    while (stored->operands && only_rearranges(stored->in))
        stored = stored->operands[0];
    int64_t largest = 0, bytes = shape_bytes(stored->in->shape);
    FOR_EACH(p, t->parts)
        largest = max64(largest, (*p)->operands ? 0 : shape_bytes((*p)->in->shape));
    return stored->operands && bytes / SOURCE_RATIO >= largest &&
           bytes / RESULT_RATIO >= shape_bytes(dot->shape);
}

/* The fewest rows of the operand that a planned block should have. Each block reads all of the
 * other operand, and of an earlier dot's; and dividing the last axis cuts the runs of memory short.
 */
static int64_t least_rows(const Tiling *t, int side)
{
    enum { FEW = 64, MANY = 512, FOR_EACH_COLUMN = 4 };
    const Part *root = t->parts.at[0], *operand = root->operands[side];
    bool wants_many = operand->axes.at[0] == operand->in->shape->rank - 1;
    FOR_EACH(p, t->parts)
        wants_many |= *p != root && (*p)->operands && (*p)->in->op == OP_DOT;
    Ints free = dot_axes(t->cx->scratch, root->in, !side).free;
    int64_t columns = shape_select(root->in->operands[!side]->shape, free)->element_count;
    return max64(wants_many ? MANY : FEW, FOR_EACH_COLUMN * min64(columns, INT32_MAX));
}

/* Chooses axes of the dot, outermost first, and how much of each a block has. */
static Ints choose_axes(Tiling *t, Instr *dot, int side, int64_t block_bytes)
{
    Arena *arena = t->cx->scratch;
    const Shape *operand = dot->operands[side]->shape;
    DotAxes own = dot_axes(arena, dot, side);
    int64_t bytes = shape_bytes(operand), rows = shape_select(operand, own.free)->element_count;
    IntVec axes = {0}, sizes = {0};
    for (int64_t axis = 0; axis < dot->shape->rank && bytes > block_bytes; axis++) {
        if (operand_axis(arena, dot, side, axis) < 0 || !tiling_plan(t, dot, side, INTS(axis)))
            continue;
        int64_t length = dot->shape->dims.at[axis];
        int64_t count = min64(length, (bytes - 1) / block_bytes + 1);
        bool is_batch = axis < own.batch.count;
        count = is_batch ? count : min64(count, rows / least_rows(t, side));
        if (count < 2)
            continue;
        /* The last block steps back over the one before, which should waste little. */
        int64_t size = (length - 1) / count + 1;
        while ((size - length % size) % size > length / 16)
            size--;
        VEC_PUSH(arena, &axes, axis);
        VEC_PUSH(arena, &sizes, size);
        bytes = bytes / length * size;
        rows = is_batch ? rows : rows / length * size;
    }
    t->sizes = ints_of(sizes);
    return ints_of(axes);
}

static Ints block_dims(const Tiling *t, const Part *p)
{
    int64_t *dims = COPY_ARRAY(t->cx->scratch, p->in->shape->dims.at, p->in->shape->rank);
    for (int64_t k = 0; k < p->axes.count; k++)
        if (p->axes.at[k] >= 0)
            dims[p->axes.at[k]] = t->sizes.at[k];
    return (Ints){dims, p->in->shape->rank};
}

static Instrs block_starts(Builder *b, const Tiling *t, const Part *p)
{
    Instr **starts = NEW_ARRAY(b->arena, Instr *, p->in->shape->rank);
    for (int axis = 0; axis < p->in->shape->rank; axis++) {
        int64_t k = ints_find(p->axes, axis);
        starts[axis] = k < 0 ? build_scalar_int(b, TYPE_S64, 0) : t->starts[k];
    }
    return (Instrs){starts, p->in->shape->rank};
}

static Instr *block_sliced(Builder *b, const Tiling *t, const Part *p, Instr *whole)
{
    Ints dims = block_dims(t, p);
    return ints_equal(dims, p->in->shape->dims)
               ? whole
               : build_dynamic_slice(b, whole, block_starts(b, t, p), dims);
}

static Instr *block_of(Builder *b, const Tiling *t, Part *p)
{
    if (p->block || b->error)
        return p->block;
    const Instr *in = p->in;
    if (in->operand_count == 0) /* Fusion makes a slice of an iota into arithmetic. */
        return p->block = block_sliced(b, t, p, build_like(b, in, in->shape, NO_INSTRS));
    Instr **operands = NEW_ARRAY(b->arena, Instr *, in->operand_count);
    for (int i = 0; i < in->operand_count; i++)
        operands[i] = block_of(b, t, p->operands[i]);
    return p->block = build_like(b, in, shape_with_dims(in->shape, block_dims(t, p)),
                                 (Instrs){operands, in->operand_count});
}

/* Joins a list of blocks. Along an axis that they do not divide, the last overlaps the one before.
 */
static Instr *build_joined(Builder *b, const Tiling *t, Instr *list, Ints counts)
{
    const Part *root = t->parts.at[0];
    Ints block = block_dims(t, root);
    int64_t *dims = COPY_ARRAY(b->arena, block.at, block.count);
    IntVec order = {0};
    for (int64_t axis = 0; axis < block.count; axis++) {
        int64_t k = ints_find(root->axes, axis);
        if (k >= 0)
            VEC_PUSH(b->arena, &order, k);
        VEC_PUSH(b->arena, &order, counts.count + axis);
        dims[axis] *= k < 0 ? 1 : counts.at[k];
    }
    Instr *x = build_reshape(b, list, ints_concat(b->arena, counts, block));
    x = build_reshape(b, build_with_order(b, x, ints_of(order)), (Ints){dims, block.count});
    FOR_EACH(axis, root->axes) {
        int64_t end = dims[*axis], last = end - block.at[*axis];
        int64_t overlap = end - root->in->shape->dims.at[*axis];
        if (overlap)
            x = build_concatenate(b,
                                  INSTRS(build_slice_axis(b, x, *axis, 0, last),
                                         build_slice_axis(b, x, *axis, last + overlap, end)),
                                  *axis);
    }
    return x;
}

static Instr *build_loop(Builder *b, Tiling *t)
{
    Part *root = t->parts.at[0];
    int64_t *counts = NEW_ARRAY(b->arena, int64_t, t->sizes.count), trips = 1;
    for (int64_t k = 0; k < t->sizes.count; trips *= counts[k++])
        counts[k] = (root->in->shape->dims.at[root->axes.at[k]] - 1) / t->sizes.at[k] + 1;
    Ints list = ints_concat(b->arena, INTS(trips), block_dims(t, root));
    InstrVec state = {0};
    VEC_PUSH(b->arena, &state, build_zeros(b, shape_with_dims(root->in->shape, list)));
    FOR_EACH(p, t->parts)
        if (!(*p)->operands)
            VEC_PUSH(b->arena, &state, (*p)->in);

    CountedLoop loop = loop_begin(b, trips, instrs_of(state));
    Builder *body = &loop.body;
    t->starts = NEW_ARRAY(b->arena, Instr *, t->sizes.count);
    Instr *rest = build_as(body, loop.index, TYPE_S64), **whole = loop.state + 1;
    for (int64_t k = t->sizes.count - 1; k >= 0; k--) {
        Instr *place = k ? build_with_int(body, OP_REMAINDER, rest, counts[k]) : rest;
        t->starts[k] = build_with_int(body, OP_MULTIPLY, place, t->sizes.at[k]);
        rest = k ? build_with_int(body, OP_DIVIDE, rest, counts[k]) : NULL;
    }
    FOR_EACH(p, t->parts)
        if (!(*p)->operands)
            (*p)->block = block_sliced(body, t, *p, *whole++);
    loop.state[0] = build_update_at(body, loop.state[0], 0, loop.index, block_of(body, t, root));
    return build_joined(b, t, loop_end(b, &loop)[0], (Ints){counts, t->sizes.count});
}

static Instr *tile(PassContext *cx, Builder *b, Instr *in)
{
    int64_t block_bytes = max64(pass_option(cx, "block-bytes"), 1);
    if (in->op != OP_DOT || in->shape->element_count == 0 || 2 * in->shape->rank > MAX_RANK)
        return NULL;
    for (int side = 0; side < 2; side++) {
        if (shape_bytes(in->operands[side]->shape) / LEAST_BLOCKS < block_bytes)
            continue;
        Tiling t = {.cx = cx};
        Ints axes = choose_axes(&t, in, side, block_bytes);
        if (axes.count && tiling_plan(&t, in, side, axes))
            return build_loop(b, &t);
    }
    return NULL;
}

/* The loops that it makes are not looked at again. */
bool pass_product_tiler(PassContext *cx, Module *m)
{
    VEC(Computation *) present = {0};
    FOR_EACH_COMPUTATION(c, m)
        if (!computation_is_wrapped(c))
            VEC_PUSH(cx->scratch, &present, c);
    bool changed = false;
    FOR_EACH(c, present)
        changed |= expand_each_in_context(cx, *c, tile);
    return changed;
}
