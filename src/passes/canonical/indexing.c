/* Gather and scatter, brought in steps to one form: no batching dimensions, a matrix of indices
 * with a row for each window, and windows of the operand's rank behind one axis that counts them.
 * From there a gather is a loop of dynamic slices. */
#include "ir/indexing.h"
#include "passes/expand/scatter.h"

/* The indices and dimension numbers of either, as in IndexingAttrs. */
typedef struct {
    Instr *indices;
    int64_t vector_axis;
    Ints window, collapsed, index_map;
    bool is_sorted;
} Indexing;

static IndexingAttrs names_of(const Instr *in)
{
    return in->op == OP_GATHER ? gather_attrs : scatter_attrs;
}

static Instr *indices_of(const Instr *in)
{
    return in->operands[in->operand_count / 2];
}

static bool is_batched(const Instr *in)
{
    return attr_ints(in, names_of(in).operand_batch).count;
}

/* The verifier lets an index name a batching dimension, which then has two starts. */
static bool is_indexing(const Instr *in, Opcode op)
{
    if (!instr_is_plain(in, op))
        return false;
    Ints batch = attr_ints(in, names_of(in).operand_batch);
    FOR_EACH(axis, batch)
        if (ints_contain(attr_ints(in, names_of(in).index_map), *axis))
            return false;
    return true;
}

static Instr *build_vector_axis(Builder *b, Instr *indices, int64_t axis)
{
    if (!indices || axis < indices->shape->rank)
        return indices;
    return build_reshape(b, indices, ints_concat(b->arena, indices->shape->dims, INTS(1)));
}

static Type type_that_counts(const Shape *indices, Ints axes)
{
    int bits = type_bits(indices->type) - type_is(indices->type, CLASS_SIGNED);
    int64_t most = 0;
    FOR_EACH(axis, axes)
        most = max64(most, indices->dims.at[*axis]);
    return bits >= 63 || most >> bits == 0 ? indices->type : index_type_for(most);
}

/* A batching dimension is a collapsed one whose index is an iota. */
static Indexing unbatch(Builder *b, const Instr *in)
{
    IndexingAttrs names = names_of(in);
    Ints batch = attr_ints(in, names.operand_batch), sources = attr_ints(in, names.index_batch);
    Indexing x = {
        indices_of(in),
        attr_int(in, ATTR_INDEX_VECTOR_DIM),
        attr_ints(in, names.window),
        ints_sorted(b->arena, ints_concat(b->arena, batch, attr_ints(in, names.collapsed))),
        ints_concat(b->arena, batch, attr_ints(in, names.index_map)),
        attr_int(in, ATTR_INDICES_ARE_SORTED)};
    if (!batch.count)
        return x;
    Instr *given = build_as(b, x.indices, type_that_counts(x.indices->shape, sources));
    if (!(given = build_vector_axis(b, given, x.vector_axis)))
        return x;
    int64_t *dims = COPY_ARRAY(b->arena, given->shape->dims.at, given->shape->rank);
    dims[x.vector_axis] = 1;
    const Shape *component = shape_with_dims(given->shape, (Ints){dims, given->shape->rank});
    InstrVec parts = {0};
    FOR_EACH(axis, sources)
        VEC_PUSH(b->arena, &parts, build_iota(b, component, *axis));
    VEC_PUSH(b->arena, &parts, given);
    x.indices = build_concatenate(b, instrs_of(parts), x.vector_axis);
    x.is_sorted &= ints_are_iota(sources) && ints_are_sorted(x.index_map);
    return x;
}

/* `operands` has a place for the indices. */
static Instr *build_indexing(Builder *b, const Instr *in, const Shape *shape, Instr **operands,
                             Indexing x)
{
    IndexingAttrs names = names_of(in);
    operands[in->operand_count / 2] = x.indices;
    return build_with(b, in, shape, (Instrs){operands, in->operand_count},
                      ATTRS({names.window, .value.ints = x.window},
                            {names.collapsed, .value.ints = x.collapsed},
                            {names.index_map, .value.ints = x.index_map},
                            {names.operand_batch, .value.ints = NO_INTS},
                            {names.index_batch, .value.ints = NO_INTS},
                            WITH(INDEX_VECTOR_DIM, .number = x.vector_axis),
                            WITH(INDICES_ARE_SORTED, .number = x.is_sorted)));
}

static Instr **operands_of(Builder *b, const Instr *in)
{
    return COPY_ARRAY(b->arena, in->operands, in->operand_count);
}

static Instr *normalize_batched(Builder *b, Instr *in)
{
    if (!(is_indexing(in, OP_GATHER) || is_indexing(in, OP_SCATTER)) || !is_batched(in))
        return NULL;
    return build_indexing(b, in, in->shape, operands_of(b, in), unbatch(b, in));
}

static Ints simple_window(Arena *arena, const Instr *in)
{
    return ints_range(arena, 1, in->operands[0]->shape->rank + 1);
}

static bool is_simple(Arena *arena, const Instr *in)
{
    return indices_of(in)->shape->rank == 2 && attr_int(in, ATTR_INDEX_VECTOR_DIM) == 1 &&
           ints_equal(attr_ints(in, names_of(in).window), simple_window(arena, in));
}

/* The simple form of `x`. Its windows keep their order. */
static Indexing simplify(Builder *b, const Instr *in, Indexing x)
{
    Instr *indices = build_vector_axis(b, x.indices, x.vector_axis);
    if (indices) {
        Ints others = ints_complement(b->arena, INTS(x.vector_axis), indices->shape->rank);
        int64_t count = ints_product(ints_select(b->arena, indices->shape->dims, others));
        indices = build_with_order(b, indices, ints_concat(b->arena, others, INTS(x.vector_axis)));
        indices = build_with_dims(b, indices, INTS(count, x.index_map.count));
    }
    return (Indexing){indices, 1, simple_window(b->arena, in), NO_INTS, x.index_map, x.is_sorted};
}

/* How gather's result or scatter's updates relate to the simple form. */
typedef struct {
    Ints order;      /* The axes that count windows, and then those within one. */
    Ints batch, all; /* The sizes of the first kind, and of all in that order. */
} Windows;

static Windows windows_of(Arena *arena, const Shape *other, Ints window)
{
    Ints outer = ints_complement(arena, window, other->rank);
    Ints order = ints_concat(arena, outer, window);
    return (Windows){order, ints_select(arena, other->dims, outer),
                     ints_select(arena, other->dims, order)};
}

/* The result of a gather from that of its simple form. */
static Instr *build_gathered(Builder *b, const Instr *in, Instr *simple)
{
    Windows w = windows_of(b->arena, in->shape, attr_ints(in, ATTR_OFFSET_DIMS));
    Ints uncollapsed = ints_concat(b->arena, w.batch, attr_ints(in, ATTR_SLICE_SIZES));
    simple = build_with_dims(b, build_with_dims(b, simple, uncollapsed), w.all);
    return build_with_order(b, simple, ints_inverse(b->arena, w.order));
}

static Instr *simplify_gather(Builder *b, Instr *in)
{
    if (!is_indexing(in, OP_GATHER) || is_simple(b->arena, in))
        return NULL;
    if (in->operands[0]->shape->element_count == 0 || in->shape->element_count == 0)
        return build_zeros(b, in->shape);
    if (ints_contain(attr_ints(in, ATTR_SLICE_SIZES), 0))
        return NULL;
    Indexing x = simplify(b, in, unbatch(b, in));
    return build_gathered(b, in, build_indexing(b, in, NULL, operands_of(b, in), x));
}

static Instr *simplify_scatter(Builder *b, Instr *in)
{
    if (!is_indexing(in, OP_SCATTER) || is_simple(b->arena, in) ||
        in->operands[0]->shape->element_count == 0)
        return NULL;
    int count = in->operand_count / 2;
    Instr **operands = operands_of(b, in), **updates = operands + count + 1;
    Computation *combine = attr_computation(in, ATTR_TO_APPLY);
    if (count == 1 && updates[0]->shape == operands[0]->shape && shape_is_scalar(in->shape) &&
        shape_same(computation_signature(combine).parameters,
                   shape_tuple(in->shape->table, SHAPES(in->shape, in->shape))) &&
        shape_same(combine->root->shape, in->shape))
        return build_inlined(b, combine, INSTRS(operands[0], updates[0]));
    Windows w = windows_of(b->arena, updates[0]->shape, attr_ints(in, ATTR_UPDATE_WINDOW_DIMS));
    Ints dims = ints_concat(b->arena, INTS(ints_product(w.batch)), scatter_window(b->arena, in));
    for (int i = 0; i < count; i++)
        updates[i] = build_with_dims(b, build_with_order(b, updates[i], w.order), dims);
    return build_indexing(b, in, in->shape, operands, simplify(b, in, unbatch(b, in)));
}

/* The window that a row of indices, [1, n], points at. */
static Instr *build_window(Builder *b, const Instr *in, Instr *x, Instr *row, Ints index_map)
{
    Ints sizes = attr_ints(in, ATTR_SLICE_SIZES);
    Instr **starts = NEW_ARRAY(b->arena, Instr *, sizes.count);
    for (int64_t axis = 0; row && axis < sizes.count; axis++) {
        int64_t k = ints_find(index_map, axis);
        starts[axis] = k < 0 ? build_scalar_int(b, row->shape->type, 0)
                             : build_reshape(b, build_slice_axis(b, row, 1, k, k + 1), NO_INTS);
    }
    return build_dynamic_slice(b, x, (Instrs){starts, sizes.count}, sizes);
}

static Instr *expand_gather(PassContext *cx, Builder *b, Instr *in)
{
    if (!is_indexing(in, OP_GATHER) || in->shape->element_count == 0 ||
        ints_contain(attr_ints(in, ATTR_SLICE_SIZES), 0))
        return NULL;
    Instr *operand = in->operands[0];
    Ints sizes = attr_ints(in, ATTR_SLICE_SIZES), offsets = attr_ints(in, ATTR_OFFSET_DIMS);
    if (ints_equal(sizes, operand->shape->dims)) { /* Every start is clamped to 0. */
        Instr *window = build_reshape(b, operand, ints_select(b->arena, in->shape->dims, offsets));
        return build_broadcast(b, window, in->shape->dims, offsets);
    }
    int64_t count = in->shape->element_count / ints_product(sizes);
    if (count > 1 && pass_option(cx, "only-simple"))
        return NULL;
    Indexing x = simplify(b, in, unbatch(b, in));
    if (count == 1)
        return build_with_dims(b, build_window(b, in, operand, x.indices, x.index_map),
                               in->shape->dims);
    Instr *zeros = build_everywhere(b, build_scalar_int(b, in->shape->type, 0),
                                    ints_concat(b->arena, INTS(count), sizes));
    CountedLoop loop = loop_begin(b, count, INSTRS(operand, x.indices, zeros));
    Instr *row = build_slice_at(&loop.body, loop.state[1], 0, loop.index);
    Instr *window = build_window(&loop.body, in, loop.state[0], row, x.index_map);
    loop.state[2] = build_update_at(&loop.body, loop.state[2], 0, loop.index, window);
    return build_gathered(b, in, loop_end(b, &loop)[2]);
}

EXPANDER_PASS(batched_indexing_normalizer, normalize_batched)
EXPANDER_PASS(gather_simplifier, simplify_gather)
EXPANDER_PASS(scatter_simplifier, simplify_scatter)
CONTEXT_EXPANDER_PASS(gather_expander, expand_gather)
