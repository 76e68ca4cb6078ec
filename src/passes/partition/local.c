/* One device's part of an instruction. For most opcodes that is the instruction itself, on shards.
 */
#include "ir/constant.h"
#include "passes/expand/reduction.h"
#include "passes/partition/spmd.h"

Instr *job_build_with(Job *j, Attrs changes)
{
    return build_with(j->b, j->in, j->shape, (Instrs){j->operands, j->in->operand_count}, changes);
}

static bool is_reduced(const Job *j, int term, int64_t dim)
{
    Tiling axes = job_axes(j, term, dim);
    return axes.count && tiling_dim_of(j->reduced, axes.at[0].axis) != ABSENT;
}

static Instr *build_offset(Job *j, int term, int64_t dim)
{
    Tiling axes = job_axes(j, term, dim);
    int64_t size = j->rule->terms[term].shape->dims.at[dim];
    return build_tile_offset(j->s, axes, shard_size(size, tile_count(j->s->grid, axes)));
}

Instr *job_masked(Job *j, int operand, Instr *fill)
{
    const Shape *whole = j->values[operand]->shape;
    Instr *x = j->operands[operand];
    for (int dim = 0; x && dim < whole->rank; dim++) {
        int64_t size = whole->dims.at[dim];
        if (!is_reduced(j, operand, dim) ||
            size % tiles_along(j->s->grid, j->tilings[operand], dim) == 0)
            continue;
        Instr *positions =
            build_count_from(j->s, build_offset(j, operand, dim), x->shape->dims.at[dim]);
        x = build_where_within(j->b, positions, size, INTS(dim), x, fill);
    }
    return x;
}

Instr *build_filling(Builder *b, Opcode fold, Instr *init)
{
    if (!init || op_is_idempotent(fold))
        return init;
    Type type = init->shape->type;
    return fold == OP_ADD ? build_nothing(b, type) : build_scalar(b, type, op_identity(fold, type));
}

/* Where a reduction starts on this device, so that its initial value counts once in all. */
static Instr *build_start(Job *j, int operand)
{
    Opcode fold = j->rule->fold;
    Instr *x = j->operands[operand];
    const void *element = constant_element(j->in->operands[operand]);
    if (!j->unreduced.count || op_is_idempotent(fold) ||
        (element && op_has_identity(fold, x->shape->type, element)))
        return x;
    return build_only_on(j->s, j->unreduced, 0, x, build_filling(j->b, fold, x));
}

/* Indices. */

/* In the index type, within [low, high]. */
static Instr *build_clamped(Job *j, Instr *x, int64_t low, int64_t high)
{
    Builder *b = j->b;
    if (x && x->shape->type == TYPE_U64)
        x = build_with_int(b, OP_MINIMUM, x, high);
    if (x && x->shape->type != j->s->index_type)
        x = build_as(b, x, TYPE_S64);
    if (x)
        x = build_clamp(b, build_splat_int(b, x->shape, low), x,
                        build_splat_int(b, x->shape, high));
    return build_as(b, x, j->s->index_type);
}

static Instr *build_minus_offset(Job *j, Instr *x, int dim)
{
    Instr *offset = x ? build_broadcast_scalar(j->b, build_offset(j, 0, dim), x->shape) : NULL;
    return build_binary(j->b, OP_SUBTRACT, x, offset);
}

static Instr *local_iota(Job *j)
{
    int dim = attr_int(j->in, ATTR_IOTA_DIMENSION);
    if (!job_axes(j, 0, dim).count)
        return job_build_with(j, NO_ATTRIBUTES);
    Instr *line = build_count_from(j->s, build_offset(j, 0, dim), j->shape->dims.at[dim]);
    return build_broadcast(j->b, build_as(j->b, line, j->shape->type), j->shape->dims, INTS(dim));
}

/* Each device takes what it has of the slice, and zeros for the rest. */
static Instr *local_dynamic_slice(Job *j)
{
    const Shape *shard = j->operands[0]->shape, *whole = j->values[0]->shape;
    int64_t *sizes = COPY_ARRAY(j->s->arena, j->shape->dims.at, shard->rank);
    for (int dim = 0; dim < shard->rank; dim++)
        sizes[dim] = is_reduced(j, 0, dim) ? shard->dims.at[dim] : sizes[dim];
    Instr *x = build_dynamic_slice(j->b, j->operands[0],
                                   (Instrs){j->operands + 1, j->in->operand_count - 1},
                                   (Ints){sizes, shard->rank});
    for (int dim = 0; dim < shard->rank; dim++) {
        if (!is_reduced(j, 0, dim))
            continue;
        int64_t size = j->shape->dims.at[dim];
        Instr *start = build_clamped(j, j->operands[1 + dim], 0, whole->dims.at[dim] - size);
        Instr *positions = build_count_from(j->s, build_minus_offset(j, start, dim), size);
        x = build_where_within(j->b, positions, sizes[dim], INTS(dim),
                               build_take(j->b, x, dim, positions),
                               build_nothing(j->b, shard->type));
    }
    return x;
}

/* Each device rewrites the window of its shard that is nearest to the update, with the part of the
 * update that falls on it. */
static Instr *local_dynamic_update_slice(Job *j)
{
    Builder *b = j->b;
    const Shape *shard = j->shape, *whole = j->in->shape, *update = j->values[1]->shape;
    if (tiling_equal(j->tilings[0], j->tilings[1]))
        return job_build_with(j, NO_ATTRIBUTES);
    Instr *piece = j->operands[1], **positions = NEW_ARRAY(b->arena, Instr *, shard->rank);
    Instrs starts = {j->operands + 2, shard->rank};
    for (int dim = 0; dim < shard->rank; dim++) {
        int64_t size = update->dims.at[dim], width = min64(size, shard->dims.at[dim]);
        Instr **start = &j->operands[2 + dim];
        *start = build_clamped(j, *start, 0, whole->dims.at[dim] - size);
        if (job_axes(j, 0, dim).count == job_axes(j, 1, dim).count)
            continue;
        Instr *relative = build_minus_offset(j, *start, dim);
        *start = build_clamped(j, relative, 0, shard->dims.at[dim] - width);
        positions[dim] =
            build_count_from(j->s, build_binary(b, OP_SUBTRACT, *start, relative), width);
        piece = size > 1 ? build_take(b, piece, dim, positions[dim]) : piece;
    }
    Instr *old = piece ? build_dynamic_slice(b, j->operands[0], starts, piece->shape->dims) : NULL;
    for (int dim = 0; dim < shard->rank; dim++)
        if (positions[dim])
            piece =
                build_where_within(b, positions[dim], update->dims.at[dim], INTS(dim), piece, old);
    return build_dynamic_update_slice(b, j->operands[0], piece, starts);
}

/* Makes the indices of a gather or scatter count from this device's shard, along the dimensions in
 * `shifted`. Returns their components. A gather clamps an index, and a scatter drops it. */
static Instr **shift_indices(Job *j, const Indexing *x, uint64_t shifted)
{
    int operand = j->in->operand_count / 2, beyond = j->in->op == OP_SCATTER;
    int64_t vector = attr_int(j->in, ATTR_INDEX_VECTOR_DIM), count = x->index_map.count;
    Instr *indices = j->operands[operand], **components = NEW_ARRAY(j->s->arena, Instr *, count);
    for (int64_t k = 0; k < count; k++) {
        int64_t dim = x->index_map.at[k], size = j->values[0]->shape->dims.at[dim];
        Instr *component = count > 1 ? build_slice_axis(j->b, indices, vector, k, k + 1) : indices;
        component = build_clamped(j, component, -beyond, size - 1 + beyond);
        components[k] = shifted >> dim & 1 ? build_minus_offset(j, component, dim) : component;
    }
    j->operands[operand] =
        count > 1 ? build_concatenate(j->b, (Instrs){components, count}, vector) : components[0];
    return components;
}

static Instr *local_gather(Job *j)
{
    Indexing x = indexing_of(j->s->arena, j->in);
    const Shape *shard = j->operands[0]->shape;
    int64_t *sizes = COPY_ARRAY(j->s->arena, x.sizes.at, shard->rank);
    uint64_t picked = 0;
    for (int dim = 0; dim < shard->rank; dim++) {
        sizes[dim] = min64(sizes[dim], shard->dims.at[dim]);
        picked |= (uint64_t)is_reduced(j, 0, dim) << dim;
    }
    Instr **components = picked ? shift_indices(j, &x, picked) : NULL;
    Instr *result = job_build_with(j, ATTRS(WITH(SLICE_SIZES, .ints = {sizes, shard->rank}),
                                            WITH(INDICES_ARE_SORTED, .number = false)));
    Ints batch = ints_complement(j->s->arena, attr_ints(j->in, ATTR_OFFSET_DIMS), j->shape->rank);
    for (int64_t k = 0; picked && k < x.index_map.count; k++) {
        if (!(picked >> x.index_map.at[k] & 1))
            continue;
        Instr *positions =
            build_with_dims(j->b, components[k], ints_select(j->s->arena, j->shape->dims, batch));
        result = build_where_within(j->b, positions, shard->dims.at[x.index_map.at[k]], batch,
                                    result, build_nothing(j->b, j->shape->type));
    }
    return result;
}

static Instr *local_scatter(Job *j)
{
    Indexing x = indexing_of(j->s->arena, j->in);
    int indices = j->in->operand_count / 2;
    uint64_t shifted = 0;
    FOR_EACH(dim, x.index_map)
        shifted |= (uint64_t)(x.sizes.at[*dim] == 1 && job_axes(j, 0, *dim).count) << *dim;
    bool has_padding = j->reduced.count &&
                       shard_bytes(j->s->grid, j->values[indices]->shape, j->tilings[indices]) *
                               tile_count(j->s->grid, j->tilings[indices]) >
                           (double)shape_bytes(j->values[indices]->shape);
    if (shifted || has_padding)
        shift_indices(j, &x, shifted);
    j->operands[indices] = job_masked(j, indices, build_scalar_int(j->b, j->s->index_type, -1));
    j->operands[0] = build_start(j, 0);
    return job_build_with(
        j, ATTRS(WITH(INDICES_ARE_SORTED, .number = false), WITH(UNIQUE_INDICES, .number = false)));
}

/* Reductions. */

static Instr *local_dot(Job *j)
{
    for (int side = 0; j->reduced.count && side < 2; side++)
        j->operands[side] =
            job_masked(j, side, build_scalar_int(j->b, j->values[side]->shape->type, 0));
    return job_build_with(j, NO_ATTRIBUTES);
}

/* One array of a plain reduction, whose terms are kept in the working type to the end. */
static Instr *build_all_reduced(Job *j, int array)
{
    Builder *b = j->b;
    int count = j->in->operand_count / 2, result = 2 * count + array;
    Opcode op = reducer_operation(attr_computation(j->in, ATTR_TO_APPLY), array);
    Type type = j->values[array]->shape->type, wide = working_type(type);
    Instr *init = build_as(b, j->operands[count + array], wide),
          *filling = build_filling(b, op, init);
    j->operands[array] = build_as(b, j->operands[array], wide);
    Instr *own = build_reduce(b, job_masked(j, array, filling), filling,
                              attr_ints(j->in, ATTR_DIMENSIONS), build_reducer(b, op, wide));
    Value sums = {shape_with_type(j->rule->terms[result].shape, wide),
                  .manual = j->s->occasion.manual};
    Version terms = {own, tiling_merged(j->s->grid, j->tilings[result], j->reduced)};
    Instr *total = reshard(j->s, &sums, terms, j->tilings[result], op);
    if (total && filling != init)
        total = build_binary(b, op, build_broadcast_scalar(b, init, total->shape), total);
    return build_as(b, total, type);
}

/* No all-reduce can fold an argmax, so the devices' are gathered and reduced again. */
static Instr *build_reduced_twice(Job *j)
{
    int count = j->in->operand_count / 2;
    Tiling axes = tiling_minus(j->tilings[0], j->tilings[2 * count]);
    for (int i = 0; i < count; i++)
        j->operands[i] = job_masked(j, i, j->operands[count + i]);
    Instr *own = job_build_with(j, NO_ATTRIBUTES);
    for (int i = 0; own && i < count; i++) {
        Instr *x = build_get_tuple_element(j->b, own, i);
        x = build_reshape(j->b, x, ints_concat(j->s->arena, INTS(1), x->shape->dims));
        j->operands[i] = build_all_gather(j->s, x, j->tilings[0], axes, 0);
    }
    return job_build_with(j, ATTRS(WITH(DIMENSIONS, .ints = INTS(0))));
}

static Instr *local_reduce(Job *j)
{
    if (j->reduced.count && j->rule->gathers)
        return build_reduced_twice(j);
    if (j->reduced.count && j->rule->fold == OP_COUNT) {
        InstrVec results = {0};
        for (int i = 0; i < j->in->operand_count / 2; i++)
            VEC_PUSH(j->s->arena, &results, build_all_reduced(j, i));
        return build_results_like(j->b, j->in, instrs_of(results));
    }
    if (j->unreduced.count) {
        j->operands[0] = job_masked(j, 0, build_filling(j->b, j->rule->fold, j->operands[1]));
        j->operands[1] = build_start(j, 1);
    }
    return job_build_with(j, NO_ATTRIBUTES);
}

/* The best of all are among the best of each. Devices are gathered in order, so ties fall alike. */
static Instr *local_topk(Job *j)
{
    if (!j->reduced.count)
        return job_build_with(j, NO_ATTRIBUTES);
    Builder *b = j->b;
    int last = j->operands[0]->shape->rank - 1;
    Tiling axes = job_axes(j, 0, last);
    int64_t k = min64(attr_int(j->in, ATTR_K), j->operands[0]->shape->dims.at[last]);
    Instr *own = build_with(b, j->in, NULL, INSTRS(j->operands[0]), ATTRS(WITH(K, .number = k)));
    Instr *places = build_get_tuple_element(b, own, 1);
    if (!places)
        return NULL;
    Instr *offset = build_as(b, build_offset(j, 0, last), places->shape->type);
    places = build_binary(b, OP_ADD, places, build_broadcast_scalar(b, offset, places->shape));
    j->operands[0] =
        build_all_gather(j->s, build_get_tuple_element(b, own, 0), j->tilings[0], axes, last);
    Instr *best = job_build_with(j, NO_ATTRIBUTES);
    Ints rows = ints_range(b->arena, 0, last);
    places = build_gather(b, build_all_gather(j->s, places, j->tilings[0], axes, last),
                          build_get_tuple_element(b, best, 1),
                          (GatherSpec){.collapsed_slice_dims = INTS(last),
                                       .start_index_map = INTS(last),
                                       .operand_batching_dims = rows,
                                       .start_batching_dims = rows,
                                       .index_vector_dim = last + 1,
                                       .slice_sizes = ints_repeat(b->arena, 1, last + 1)});
    return build_tuple(b, INSTRS(build_get_tuple_element(b, best, 0), places));
}

static Instr *local_custom_call(Job *j)
{
    const Shape *constraints = attr(j->in, ATTR_LAYOUT_CONSTRAINTS).shape;
    if (!constraints)
        return job_build_with(j, NO_ATTRIBUTES);
    int64_t count = constraints->elements.count;
    const Shape **shards = NEW_ARRAY(j->s->arena, const Shape *, count);
    for (int64_t i = 0; i < count; i++)
        shards[i] = shard_shape(j->s, constraints->elements.at[i], j->tilings[i]);
    constraints = shape_tuple(builder_shapes(j->b), (ShapeList){shards, count});
    return job_build_with(j, ATTRS(WITH(LAYOUT_CONSTRAINTS, .shape = constraints)));
}

static Instr *(*const handlers[OP_COUNT])(Job *j) = {
    [OP_IOTA] = local_iota,
    [OP_SLICE] = local_slice,
    [OP_PAD] = local_pad,
    [OP_CONCATENATE] = local_concatenate,
    [OP_REVERSE] = local_reverse,
    [OP_DYNAMIC_SLICE] = local_dynamic_slice,
    [OP_DYNAMIC_UPDATE_SLICE] = local_dynamic_update_slice,
    [OP_GATHER] = local_gather,
    [OP_SCATTER] = local_scatter,
    [OP_DOT] = local_dot,
    [OP_RAGGED_DOT] = local_dot,
    [OP_CONVOLUTION] = local_convolution,
    [OP_REDUCE] = local_reduce,
    [OP_REDUCE_WINDOW] = local_reduce_window,
    [OP_SELECT_AND_SCATTER] = local_select_and_scatter,
    [OP_TOPK] = local_topk,
    [OP_CUSTOM_CALL] = local_custom_call,
};

Instr *job_build(Job *j)
{
    /* These two may stand for more than themselves. */
    bool is_cut = j->in->op == OP_CONCATENATE || instr_note(j->in, PADDED_WITH_NOTE).at;
    for (int term = 0; term < j->rule->term_count; term++)
        is_cut |= j->tilings[term].count;
    return is_cut && handlers[j->in->op] ? handlers[j->in->op](j)
                                         : job_build_with(j, NO_ATTRIBUTES);
}
