/* The generator's steps that move elements. */
#include "run/property/generator.h"

#include "infer/infer.h"

static int64_t *copy_of(Generator *g, Ints list)
{
    return COPY_ARRAY(g->b.arena, list.at, list.count);
}

static Instr *broadcast(Generator *g)
{
    Instr *x = gen_array(g, CLASS_ANY, 0);
    int64_t rank = x->shape->rank + gen_below(g, x->shape->rank < 4 ? 3 : 1);
    int64_t *dims = copy_of(g, gen_dims(g, rank));
    Ints axes = gen_one_in(g, 5) ? (Ints){gen_permutation(g, rank).at, x->shape->rank}
                                 : gen_axes(g, x->shape->rank, rank);
    for (int i = 0; i < axes.count; i++)
        dims[axes.at[i]] = x->shape->dims.at[i];
    return build_broadcast(&g->b, x, (Ints){dims, rank}, axes);
}

/* Merges, splits and adds axes. */
static Instr *reshape(Generator *g)
{
    Instr *x = gen_array(g, CLASS_ANY, 0);
    IntVec dims = {0};
    FOR_EACH(size, x->shape->dims) {
        int64_t factor = ONE_OF(g, 1, 2, 2, 3, 5, 7);
        if (dims.count && gen_one_in(g, 2))
            VEC_LAST(&dims) *= *size;
        else if (*size != 1 || gen_one_in(g, 2))
            VEC_PUSH(g->b.arena, &dims, *size);
        if (dims.count && dims.count < 4 && VEC_LAST(&dims) % factor == 0) {
            int64_t rest = VEC_LAST(&dims) / factor;
            VEC_LAST(&dims) = factor;
            VEC_PUSH(g->b.arena, &dims, rest);
        }
    }
    if (dims.count < 4 && gen_one_in(g, 4))
        VEC_PUSH(g->b.arena, &dims, 1);
    return build_reshape(&g->b, x, ints_of(dims));
}

static Instr *transpose(Generator *g)
{
    Instr *x = gen_array(g, CLASS_ANY, 2);
    return build_transpose(&g->b, x, gen_permutation(g, x->shape->rank));
}

/* The same bytes, read with other sizes and another layout. */
static Instr *bitcast(Generator *g)
{
    Instr *x = gen_array(g, CLASS_ANY, 1);
    const Shape *s = shape_select(x->shape, gen_permutation(g, x->shape->rank));
    s = shape_with_layout(s, (Layout){gen_permutation(g, s->rank), NULL});
    return build(&g->b, OP_BITCAST, s, INSTRS(x), NO_ATTRIBUTES);
}

static Instr *reverse(Generator *g)
{
    Instr *x = gen_array(g, CLASS_ANY, 1);
    return build_reverse(&g->b, x, gen_axes(g, gen_between(g, 0, x->shape->rank), x->shape->rank));
}

/* From 1 to `size`, and often `size` itself. */
static int64_t part_of(Generator *g, int64_t size)
{
    return size == 0 || gen_one_in(g, 2) ? size : gen_between(g, 1, size);
}

static Ints parts_of(Generator *g, Ints dims)
{
    int64_t *sizes = copy_of(g, dims);
    for (int i = 0; i < dims.count; i++)
        sizes[i] = part_of(g, sizes[i]);
    return (Ints){sizes, dims.count};
}

static Instr *slice(Generator *g)
{
    Instr *x = gen_array(g, CLASS_ANY, 1);
    SliceDim ranges[MAX_RANK];
    for (int i = 0; i < x->shape->rank; i++) {
        int64_t size = part_of(g, x->shape->dims.at[i]);
        int64_t start = gen_between(g, 0, x->shape->dims.at[i] - size);
        ranges[i] = (SliceDim){start, start + size, ONE_OF(g, 1, 1, 1, 1, 1, 2, 3)};
    }
    return build_slice(&g->b, x, (Slice){ranges, x->shape->rank});
}

static Instr *pad(Generator *g)
{
    Instr *x = gen_array(g, CLASS_ANY, 1);
    PadDim padding[MAX_RANK] = {0};
    for (int i = 0; i < x->shape->rank; i++) {
        PadDim some = {.low = ONE_OF(g, 0, 0, 1, 2, -1)};
        some.high = ONE_OF(g, 0, 0, 1, 3, -1, -2);
        some.interior = ONE_OF(g, 0, 0, 0, 0, 1, 2);
        if (!gen_one_in(g, 3) && padded_size(x->shape->dims.at[i], &some) >= 0)
            padding[i] = some;
    }
    Instr *value = gen_shaped(g, x->shape->type, NO_INTS);
    return build_pad(&g->b, x, value, (Padding){padding, x->shape->rank});
}

static Instr *concatenate(Generator *g)
{
    Instr *parts[4] = {gen_array(g, CLASS_ANY, 1)};
    const Shape *s = parts[0]->shape;
    int64_t axis = gen_below(g, s->rank), count = ONE_OF(g, 1, 2, 2, 2, 3, 4);
    int64_t *dims = copy_of(g, s->dims);
    for (int i = 1; i < count; i++) {
        dims[axis] = part_of(g, s->dims.at[axis]);
        parts[i] = gen_shaped(g, s->type, (Ints){dims, s->rank});
    }
    Instr *first = parts[0], **place = &parts[gen_below(g, count)];
    parts[0] = *place;
    *place = first;
    return build_concatenate(&g->b, (Instrs){parts, count}, axis);
}

static Type index_type(Generator *g)
{
    return ONE_OF(g, TYPE_S32, TYPE_S32, TYPE_S32, TYPE_U32, TYPE_S64, TYPE_U64, TYPE_S8, TYPE_U8);
}

static Instrs start_indices(Generator *g, Ints dims)
{
    InstrVec starts = {0};
    Type type = index_type(g);
    FOR_EACH(size, dims)
        VEC_PUSH(g->b.arena, &starts, gen_indices(g, type, NO_INTS, *size));
    return instrs_of(starts);
}

static Instr *dynamic_slice(Generator *g)
{
    Instr *x = gen_array(g, CLASS_ANY, 1);
    Ints sizes = parts_of(g, x->shape->dims);
    return build_dynamic_slice(&g->b, x, start_indices(g, x->shape->dims), sizes);
}

static Instr *dynamic_update_slice(Generator *g)
{
    Instr *x = gen_array(g, CLASS_ANY, 1);
    Instr *update = gen_shaped(g, x->shape->type, parts_of(g, x->shape->dims));
    Instrs starts = start_indices(g, x->shape->dims);
    if (gen_one_in(g, 3))
        update = build_binary(&g->b, OP_ADD,
                              build_dynamic_slice(&g->b, x, starts, update->shape->dims), update);
    Instr *updated = build_dynamic_update_slice(&g->b, x, update, starts);
    if (gen_one_in(g, 4))
        return build_dynamic_slice(&g->b, updated, starts, update->shape->dims);
    return updated;
}

/* Dimension numbers for a gather from `x`, and indices to go with them. */
static Instr *random_indexing(Generator *g, const Shape *x, GatherSpec *spec)
{
    Arena *arena = g->b.arena;
    Ints order = gen_permutation(g, x->rank);
    int64_t *sizes = copy_of(g, parts_of(g, x->dims));
    int64_t batched = x->rank > 1 && gen_one_in(g, 4), *dims = copy_of(g, gen_dims(g, 3));
    int64_t batch_rank = gen_between(g, batched, 2), length = gen_between(g, 1, x->rank - batched);
    IntVec collapsed = {0};
    for (int axis = 0; axis < x->rank; axis++) {
        bool is_batch = batched && axis == order.at[0];
        if (is_batch || gen_one_in(g, 2))
            sizes[axis] = 1;
        if (!is_batch && sizes[axis] == 1 && !gen_one_in(g, 4))
            VEC_PUSH(arena, &collapsed, axis);
    }
    int64_t vector_axis = gen_one_in(g, 3) ? gen_between(g, 0, batch_rank) : batch_rank;
    int64_t batch_axis = vector_axis == 0, kept = x->rank - collapsed.count - batched;
    dims[batch_axis] = batched ? x->dims.at[order.at[0]] : dims[batch_axis];
    dims[vector_axis] = length;
    bool implicit = length == 1 && vector_axis == batch_rank && gen_one_in(g, 2);
    *spec = (GatherSpec){.offset_dims = gen_axes(g, kept, kept + batch_rank),
                         .collapsed_slice_dims = ints_of(collapsed),
                         .start_index_map = {order.at + batched, length},
                         .operand_batching_dims = {order.at, batched},
                         .start_batching_dims = ints_repeat(arena, batch_axis, batched),
                         .index_vector_dim = vector_axis,
                         .slice_sizes = {sizes, x->rank}};
    return gen_indices(g, index_type(g), (Ints){dims, batch_rank + !implicit},
                       x->dims.at[order.at[batched]]);
}

static Instr *gather_from(Generator *g, Instr *x)
{
    GatherSpec spec;
    if (x->shape->element_count == 0)
        return NULL;
    Instr *indices = random_indexing(g, x->shape, &spec);
    return build_gather(&g->b, x, indices, spec);
}

static Instr *gather(Generator *g)
{
    return gather_from(g, gen_array(g, CLASS_ANY, 1));
}

/* The mirror image of a gather, whose result has the shape of the updates. */
static Instr *scatter(Generator *g)
{
    Instr *x = gen_array(g, CLASS_PRED | CLASS_INTEGER | CLASS_FLOAT, 1), *read = gather_from(g, x);
    if (!read || read->shape->element_count > g->scale->max_elements)
        return NULL;
    Instr *updates = gen_one_in(g, 4) ? read : gen_like(g, read);
    bool associates;
    Computation *combiner = gen_reducer(g, x->shape->type, &associates);
    return build(&g->b, OP_SCATTER, NULL, INSTRS(x, read->operands[1], updates),
                 ATTRS({ATTR_UPDATE_WINDOW_DIMS, .value = attr(read, ATTR_OFFSET_DIMS)},
                       {ATTR_INSERTED_WINDOW_DIMS, .value = attr(read, ATTR_COLLAPSED_SLICE_DIMS)},
                       {ATTR_SCATTER_INDEX_MAP, .value = attr(read, ATTR_START_INDEX_MAP)},
                       {ATTR_INPUT_BATCHING_DIMS, .value = attr(read, ATTR_OPERAND_BATCHING_DIMS)},
                       {ATTR_SCATTER_BATCHING_DIMS, .value = attr(read, ATTR_START_BATCHING_DIMS)},
                       {ATTR_INDEX_VECTOR_DIM, .value = attr(read, ATTR_INDEX_VECTOR_DIM)},
                       WITH(TO_APPLY, .computation = combiner)));
}

const Step movement_steps[] = {
    {broadcast, 6},
    {reshape, 7},
    {transpose, 6},
    {bitcast, 1},
    {reverse, 3},
    {slice, 7},
    {pad, 5},
    {concatenate, 5},
    {gather, 3},
    {scatter, 2},
    {dynamic_slice, 4},
    {dynamic_update_slice, 4},
    {0},
};
