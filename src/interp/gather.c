/* gather and scatter, which mirror each other: for each index vector, a window of the operand is
 * matched with a window of the other array, gather's result or scatter's updates. */
#include "interp/element.h"
#include "interp/eval.h"
#include "ir/indexing.h"

typedef struct {
    /* The indices, as [batch..., component]. */
    const Tensor *indices;
    Ints batch;
    int64_t vector_axis;

    Ints start_axes; /* The operand's axis for each component. */
    Ints operand_batching, indices_batching;

    Ints operand_window_axes; /* The operand's axes that the other array has too... */
    Ints other_window_axes;   /* ...and which those are. */
    Ints other_batch_axes;
} Indexing;

static bool indexing_of(Step *s, IndexingAttrs names, Tensor *indices, const Tensor *other,
                        Indexing *x)
{
    Arena *arena = &s->arena;
    x->vector_axis = attr_int(s->in, ATTR_INDEX_VECTOR_DIM);
    x->start_axes = attr_ints(s->in, names.index_map);
    x->operand_batching = attr_ints(s->in, names.operand_batch);
    x->indices_batching = attr_ints(s->in, names.index_batch);
    Ints dropped = ints_concat(arena, attr_ints(s->in, names.collapsed), x->operand_batching);
    x->operand_window_axes = ints_complement(arena, dropped, s->operands[0]->dims.count);
    x->other_window_axes = attr_ints(s->in, names.window);
    x->other_batch_axes = ints_complement(arena, x->other_window_axes, other->dims.count);
    x->batch = ints_select(arena, other->dims, x->other_batch_axes);

    Ints vector = x->vector_axis < indices->dims.count ? INTS(x->vector_axis) : NO_INTS;
    Ints order = ints_concat(arena, ints_complement(arena, vector, indices->dims.count), vector);
    x->indices = step_arrange(s, indices, order, indices->type);
    return x->indices;
}

/* Where in the operand the window of one batch index starts, in or out of bounds. */
static void window_start(const Indexing *x, const Coordinates *batch, int rank, int64_t *start)
{
    for (int axis = 0; axis < rank; axis++)
        start[axis] = 0;
    for (int64_t i = 0; i < x->start_axes.count; i++)
        start[x->start_axes.at[i]] = element_index(x->indices->type, x->indices->data,
                                                   batch->position * x->start_axes.count + i);
    for (int64_t i = 0; i < x->operand_batching.count; i++) {
        int64_t axis = x->indices_batching.at[i];
        start[x->operand_batching.at[i]] = batch->at[axis - (axis > x->vector_axis)];
    }
}

/* The two arrays as views for finding where a window starts, and as views of their windows. */
typedef struct {
    View operand, operand_window, other_batch, other_window;
    int64_t last_start[MAX_RANK]; /* Along each axis of the operand; negative if none fits. */
} Windows;

static void windows_init(Windows *w, const Indexing *x, const Tensor *operand, const Tensor *other)
{
    w->operand = w->operand_window = view_of(operand);
    w->other_batch = w->other_window = view_of(other);
    view_select(&w->other_batch, x->other_batch_axes);
    view_select(&w->other_window, x->other_window_axes);
    view_select(&w->operand_window, x->operand_window_axes);
    view_crop(&w->operand_window, view_dims(&w->other_window));
    for (int axis = 0; axis < w->operand.rank; axis++) {
        int64_t kept = ints_find(x->operand_window_axes, axis);
        w->last_start[axis] = w->operand.dims[axis] - (kept < 0 ? 1 : w->other_window.dims[kept]);
    }
}

/* Moves both windows to a batch index. Returns false if the operand's is out of bounds. */
static bool windows_move(Windows *w, const Indexing *x, const Coordinates *batch, bool clamp)
{
    int64_t start[MAX_RANK];
    window_start(x, batch, w->operand.rank, start);
    for (int axis = 0; axis < w->operand.rank; axis++) {
        if (clamp)
            start[axis] = max64(min64(start[axis], w->last_start[axis]), 0);
        if (start[axis] < 0 || start[axis] > w->last_start[axis])
            return false;
    }
    w->operand_window.offset = view_position(&w->operand, start);
    w->other_window.offset = view_position(&w->other_batch, batch->at);
    return true;
}

/* A start is clamped so that the window is inside. Gathering from an empty array gives zeros. */
bool eval_gather(Step *s)
{
    Indexing x;
    if (!indexing_of(s, gather_attrs, s->operands[1], s->result, &x))
        return false;
    Windows w;
    windows_init(&w, &x, s->operands[0], s->result);
    FOR_EACH_INDEX(batch, x.batch)
    if (windows_move(&w, &x, &batch, true))
        view_copy(&w.other_window, &w.operand_window);
    return true;
}

static bool start_from_operands(Step *s, int count)
{
    if (!shape_is_tuple(s->in->shape))
        return (s->result = step_writable(s, 0, s->in->shape->type));
    if (!step_yield(s, tensor_new_tuple(count)))
        return false;
    for (int k = 0; k < count; k++)
        if (!(s->result->elements[k] = step_writable(s, k, s->in->shape->elements.at[k]->type)))
            return false;
    return true;
}

/* Updates are combined in order. A window that is even partly out of bounds is dropped. */
bool eval_scatter(Step *s)
{
    int count = s->in->operand_count / 2;
    Tensor **updates = s->operands + count + 1;
    Indexing x;
    if (!start_from_operands(s, count) || !step_spend(s, updates[0]->count, 1) ||
        !indexing_of(s, scatter_attrs, s->operands[count], updates[0], &x))
        return false;
    if (updates[0]->count == 0)
        return true;
    Windows w;
    windows_init(&w, &x, step_output(s, 0), updates[0]);
    Reducer reducer = reducer_begin(s, ATTR_TO_APPLY, count);
    FOR_EACH_INDEX(batch, x.batch)
    {
        if (!windows_move(&w, &x, &batch, false))
            continue;
        FOR_EACH_INDEX(i, view_dims(&w.other_window))
        if (!reducer_into(s, &reducer, view_position(&w.operand_window, i.at), updates,
                          view_position(&w.other_window, i.at)))
            return false;
    }
    return true;
}
