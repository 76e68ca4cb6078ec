/* ragged-dot and scaled-dot in terms of dot. */
#include "ir/dot.h"
#include "passes/expand/expand.h"

static Ints renumbered(Arena *arena, Ints axes, int64_t dropped)
{
    int64_t *lower = COPY_ARRAY(arena, axes.at, axes.count);
    for (int64_t i = 0; i < axes.count; i++)
        lower[i] -= lower[i] > dropped;
    return (Ints){lower, axes.count};
}

/* A dot of `in`'s type, whose right side may lack the axis `dropped`. */
static Instr *build_plain_dot(Builder *b, const Instr *in, Ints dims, Instrs operands,
                              int64_t dropped)
{
    DotAxes rhs = dot_axes(b->arena, in, 1);
    rhs.batch = renumbered(b->arena, rhs.batch, dropped);
    rhs.contracting = renumbered(b->arena, rhs.contracting, dropped);
    Attr precision = WITH(OPERAND_PRECISION, .ints = attr_ints(in, ATTR_OPERAND_PRECISION));
    Attrs axes = dot_attributes(b->arena, dot_axes(b->arena, in, 0), rhs);
    return build(b, OP_DOT, shape_with_dims(in->shape, dims), operands,
                 attrs_with(b->arena, axes, precision));
}

/* One iteration of a loop over the groups. */
typedef struct {
    Builder *b;
    Instr *lhs, *rhs, *index;
    Instr *begin, *end; /* Of the group; one for each list of sizes. */
} Group;

/* `inside` within the group and `outside` elsewhere. The last of `axes` is the ragged one, and
 * those before it choose the list of sizes, if there are several. */
static Instr *select_group(const Group *g, Ints axes, Instr *inside, Instr *outside)
{
    Builder *b = g->b;
    if (b->error)
        return NULL;
    Ints dims = inside->shape->dims, choosing = {axes.at, g->begin->shape->rank};
    Instr *places =
        build_iota(b, shape_with_type(inside->shape, TYPE_S64), axes.at[axes.count - 1]);
    Instr *after =
        build_compare(b, COMPARE_GE, places, build_broadcast(b, g->begin, dims, choosing));
    Instr *before =
        build_compare(b, COMPARE_LT, places, build_broadcast(b, g->end, dims, choosing));
    return build_select(b, build_binary(b, OP_AND, after, before), inside, outside);
}

/* The group's rows of the result are the product with the group's matrix. */
static Instr *add_ragged_rows(const Group *g, const Instr *in, Instr *result)
{
    Arena *arena = g->b->arena;
    int64_t ragged = attr_ints(in, ATTR_LHS_RAGGED_DIMS).at[0];
    int64_t group_axis = attr_ints(in, ATTR_RHS_GROUP_DIMS).at[0];
    DotAxes lhs = dot_axes(arena, in, 0);
    int64_t place = lhs.batch.count + ints_find(lhs.free, ragged);
    Instr *matrix = build_slice_without_axis(g->b, g->rhs, group_axis, g->index);
    Instr *product = build_plain_dot(g->b, in, in->shape->dims, INSTRS(g->lhs, matrix), group_axis);
    return select_group(g, ints_range(arena, 0, place + 1), product, result);
}

/* The group's matrix in the result sums over the group's stretch of the contracted axis. */
static Instr *add_ragged_sum(const Group *g, const Instr *in, Instr *result)
{
    Arena *arena = g->b->arena;
    int64_t ragged = attr_ints(in, ATTR_LHS_RAGGED_DIMS).at[0];
    int64_t count = ints_find(dot_axes(arena, in, 0).contracting, ragged) + 1;
    Instr *sides[] = {g->lhs, g->rhs};
    for (int i = 0; i < 2; i++) {
        DotAxes side = dot_axes(arena, in, i);
        Ints axes = ints_concat(arena, side.batch, (Ints){side.contracting.at, count});
        sides[i] = select_group(g, axes, sides[i], build_filled(g->b, sides[i], 0));
    }
    Ints dims = {in->shape->dims.at + 1, in->shape->rank - 1};
    Instr *product = build_plain_dot(g->b, in, dims, (Instrs){sides, 2}, MAX_RANK);
    return build_update_at(g->b, result, 0, g->index, product);
}

static Instr *expand_ragged_dot(Builder *b, Instr *in)
{
    if (in->op != OP_RAGGED_DOT || instr_is_dynamic(in))
        return NULL;
    Instr *lhs = in->operands[0], *rhs = in->operands[1];
    if (ints_contain(dot_axes(b->arena, in, 0).batch, attr_ints(in, ATTR_LHS_RAGGED_DIMS).at[0]))
        return build_plain_dot(b, in, in->shape->dims, INSTRS(lhs, rhs), MAX_RANK);
    const Shape *sizes = in->operands[2]->shape;
    int64_t last = sizes->rank - 1;
    if (sizes->element_count == 0)
        return build_zeros(b, in->shape);
    Instr *begin =
        build_zeros(b, shape_array(sizes->table, TYPE_S64, (Ints){sizes->dims.at, last}));
    CountedLoop loop = loop_begin(
        b, sizes->dims.at[last],
        INSTRS(build_zeros(b, in->shape), begin, lhs, rhs, build_as(b, in->operands[2], TYPE_S64)));
    Group g = {&loop.body, loop.state[2], loop.state[3], loop.index, loop.state[1], NULL};
    g.end = loop.state[1] = build_binary(
        g.b, OP_ADD, g.begin, build_slice_without_axis(g.b, loop.state[4], last, loop.index));
    loop.state[0] = attr_present(in, ATTR_RHS_GROUP_DIMS) ? add_ragged_rows(&g, in, loop.state[0])
                                                          : add_ragged_sum(&g, in, loop.state[0]);
    return loop_end(b, &loop)[0];
}

/* Each scale multiplies a block of the operand. */
static Instr *build_scaled(Builder *b, Instr *x, Instr *scale, Type type)
{
    const Shape *blocks = scale->shape, *whole = x->shape;
    x = build_as(b, x, type);
    if (whole->element_count == 0)
        return x;
    scale = build_as(b, scale, type);
    if (blocks->element_count == 1)
        return build_binary(b, OP_MULTIPLY, x,
                            build_broadcast_scalar(b, build_with_dims(b, scale, NO_INTS), whole));
    for (int axis = 0; axis < blocks->rank; axis++)
        scale = build_repeated(b, scale, axis, whole->dims.at[axis] / blocks->dims.at[axis]);
    return build_binary(b, OP_MULTIPLY, x, scale);
}

static Instr *expand_scaled_dot(Builder *b, Instr *in)
{
    if (in->op != OP_SCALED_DOT || instr_is_dynamic(in))
        return NULL;
    Type type = working_type(in->shape->type);
    Instr *lhs = build_scaled(b, in->operands[0], in->operands[2], type);
    Instr *rhs = build_scaled(b, in->operands[1], in->operands[3], type);
    return build_plain_dot(b, in, in->shape->dims, INSTRS(lhs, rhs), MAX_RANK);
}

bool pass_ragged_dot_rewriter(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, expand_ragged_dot);
}

bool pass_scaled_dot_rewriter(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, expand_scaled_dot);
}
