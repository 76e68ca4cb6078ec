/* Shape rules of gather and scatter. They mirror each other: a scatter's updates are laid out as
 * the result of the gather with the same dimension numbers. */
#include "ir/indexing.h"
#include "infer/rules.h"

typedef struct {
    Dims batch;       /* The indices' axes, but for the one along which an index runs. */
    uint64_t dropped; /* The operand's axes that are collapsed or batched. */
    uint64_t window;
    int rank; /* Of the result, or of the updates. */
} Indexing;

static bool expect_ascending(Infer *cx, AttrId id)
{
    return ints_are_sorted(attr_ints(cx->in, id)) ||
           attr_error(cx, id, "%s must be in ascending order", attr_name(id));
}

static bool expect_disjoint(Infer *cx, AttrId id, AttrId other)
{
    uint64_t both = axes_mask(attr_ints(cx->in, id)) & axes_mask(attr_ints(cx->in, other));
    return !both || attr_error(cx, id, "axis %d is in both %s and %s", __builtin_ctzll(both),
                               attr_name(id), attr_name(other));
}

static bool check_index_vector(Infer *cx, const IndexingAttrs *roles, const Shape *x,
                               const Shape *indices)
{
    int64_t axis = attr_int(cx->in, ATTR_INDEX_VECTOR_DIM);
    if (axis < 0 || axis > indices->rank)
        return attr_error(cx, ATTR_INDEX_VECTOR_DIM,
                          "index_vector_dim must be from 0 to %d, the rank of the indices, %s",
                          indices->rank, show(cx, indices));
    int64_t length = axis < indices->rank ? indices->dims.at[axis] : 1;
    int64_t mapped = attr_ints(cx->in, roles->index_map).count;
    if (!sizes_agree(length, mapped))
        return attr_error(cx, roles->index_map,
                          "%s must have an entry for each component of an index in %s: %" PRId64
                          ", not %" PRId64,
                          attr_name(roles->index_map), show(cx, indices), length, mapped);
    return expect_axes(cx, roles->index_map, x);
}

static bool check_batching(Infer *cx, const IndexingAttrs *roles, const Shape *x,
                           const Shape *indices)
{
    Ints ours = attr_ints(cx->in, roles->operand_batch);
    Ints theirs = attr_ints(cx->in, roles->index_batch);
    bool strict = cx->must_run; /* XLA overlooks these two faults. */
    if (!expect_axes(cx, roles->operand_batch, x) ||
        !expect_axes(cx, roles->index_batch, indices) ||
        !expect_disjoint(cx, roles->operand_batch, roles->collapsed) ||
        (strict && !expect_disjoint(cx, roles->operand_batch, roles->index_map)))
        return false;
    if (ours.count != theirs.count)
        return attr_error(cx, roles->index_batch, "%s and %s must be equally long",
                          attr_name(roles->operand_batch), attr_name(roles->index_batch));
    if (ints_contain(theirs, attr_int(cx->in, ATTR_INDEX_VECTOR_DIM)))
        return attr_error(cx, roles->index_batch, "%s must not name index_vector_dim",
                          attr_name(roles->index_batch));
    for (int i = 0; strict && i < ours.count; i++)
        if (!sizes_agree(x->dims.at[ours.at[i]], indices->dims.at[theirs.at[i]]))
            return attr_error(cx, roles->index_batch,
                              "batch axis %" PRId64 " of %s and %" PRId64 " of %s differ in size",
                              ours.at[i], show(cx, x), theirs.at[i], show(cx, indices));
    return true;
}

static bool check_indexing(Infer *cx, const IndexingAttrs *roles, int index_operand, Indexing *out)
{
    const Instr *in = cx->in;
    const Shape *x = expect_array(cx, 0, CLASS_ANY);
    const Shape *indices = x ? expect_array(cx, index_operand, CLASS_INTEGER) : NULL;
    if (!indices || !check_index_vector(cx, roles, x, indices) ||
        !expect_axes(cx, roles->collapsed, x) || !expect_ascending(cx, roles->collapsed) ||
        !check_batching(cx, roles, x, indices))
        return false;
    for (int axis = 0; axis < indices->rank; axis++)
        if (axis != attr_int(in, ATTR_INDEX_VECTOR_DIM))
            dims_add_axis(&out->batch, indices, axis);
    out->dropped =
        axes_mask(attr_ints(in, roles->collapsed)) | axes_mask(attr_ints(in, roles->operand_batch));
    Ints window = attr_ints(in, roles->window);
    int kept = x->rank - __builtin_popcountll(out->dropped);
    if (window.count != kept)
        return attr_error(cx, roles->window,
                          "%s must have an entry for each axis of %s that a slice keeps: %d, not "
                          "%" PRId64,
                          attr_name(roles->window), show(cx, x), kept, window.count);
    out->rank = out->batch.rank + kept;
    if (out->rank > MAX_RANK)
        return infer_error(cx, "its slices would have rank %d, past the limit of %d", out->rank,
                           MAX_RANK);
    if (!ints_are_axes(window, out->rank))
        return attr_error(cx, roles->window, "%s must name distinct axes below %d",
                          attr_name(roles->window), out->rank);
    out->window = axes_mask(window);
    return expect_ascending(cx, roles->window);
}

/* Interleaves the batch axes with the axes of `slice` that are not dropped. */
static Dims lay_out(const Indexing *indexing, const Dims *slice)
{
    Dims dims = {0};
    for (int i = 0, batch = 0, axis = 0; i < indexing->rank; i++) {
        bool in_window = indexing->window >> i & 1;
        while (in_window && indexing->dropped >> axis & 1)
            axis++;
        const Dims *from = in_window ? slice : &indexing->batch;
        int at = in_window ? axis++ : batch++;
        dims_add(&dims, from->at[at], from->dynamic >> at & 1);
    }
    return dims;
}

const Shape *infer_gather(Infer *cx, const Instr *in)
{
    Indexing indexing = {0};
    const Shape *x = operand_shape(in, 0);
    if (!check_indexing(cx, &gather_attrs, 1, &indexing) ||
        !expect_one_per_axis(cx, ATTR_SLICE_SIZES, x))
        return NULL;
    Ints sizes = attr_ints(in, ATTR_SLICE_SIZES);
    Dims slice = {0};
    for (int i = 0; i < x->rank; i++) {
        int64_t size = sizes.at[i], whole = x->dims.at[i];
        if (size < 0 || (size > whole && whole != DIM_UNBOUNDED))
            return attr_error(cx, ATTR_SLICE_SIZES,
                              "a slice of size %" PRId64 " does not fit in axis %d of %s", size, i,
                              show(cx, x));
        if (size > 1 && indexing.dropped >> i & 1)
            return attr_error(cx, ATTR_SLICE_SIZES,
                              "axis %d is collapsed or batched, so its slice size must be at most "
                              "1, not %" PRId64,
                              i, size);
        dims_add(&slice, size, shape_is_dynamic_dim(x, i) && size == whole);
    }
    Dims dims = lay_out(&indexing, &slice);
    return result_array(cx, x->type, &dims);
}

/* Batch axes are as long as the indices'; window axes are at most as long as the operand's. */
static bool check_updates(Infer *cx, const Indexing *indexing, int operand)
{
    const Shape *updates = expect_array(cx, operand, CLASS_ANY);
    if (!updates)
        return false;
    if (updates->rank != indexing->rank)
        return operand_error(cx, operand, "the updates must have rank %d, but are %s",
                             indexing->rank, show(cx, updates));
    Dims whole = dims_of(operand_shape(cx->in, 0)), most = lay_out(indexing, &whole);
    for (int i = 0; i < updates->rank; i++) {
        bool in_window = indexing->window >> i & 1;
        int64_t size = updates->dims.at[i];
        if (!sizes_agree(size, most.at[i]) && !(in_window && size < most.at[i]))
            return operand_error(
                cx, operand, "axis %d of the updates, %s, must have size %s%" PRId64 " as in %s", i,
                show(cx, updates), in_window ? "at most " : "", most.at[i],
                in_window ? "the operand" : "the indices");
    }
    return true;
}

const Shape *infer_scatter(Infer *cx, const Instr *in)
{
    int count = in->operand_count / 2;
    if (count == 0 || in->operand_count % 2 == 0)
        return infer_error(cx,
                           "it takes arrays, indices and an update for each array, so not %d "
                           "operands",
                           in->operand_count);
    Indexing indexing = {0};
    if (!check_indexing(cx, &scatter_attrs, count, &indexing) ||
        !check_updates(cx, &indexing, count + 1))
        return NULL;
    for (int i = 1; i < count; i++)
        if (!expect_same_dims(cx, i, 0) || !expect_same_dims(cx, count + 1 + i, count + 1))
            return NULL;
    if (!expect_reducer(cx, ATTR_TO_APPLY, count, 0, count + 1))
        return NULL;
    return result_one_or_tuple(cx, operand_shapes(cx, count));
}
