/* Dots that share an operand become one: x a and x b are slices of x [a b].
 *
 * The shared operand may be on either side, and behind transposes. So each use of it is traced to
 * its source, and two uses are alike if they take the same axes of it for batch and for sums. */
#include "passes/batches.h"
#include "passes/canonical/dots.h"

enum { MOST_STEPS = 8 };

/* One operand of a dot, as a view of its source. Axes of size 1 have no part in it. */
typedef struct View View;
struct View {
    Instr *dot, *source;
    int side, steps;             /* From the operand to the source. */
    Ints source_axis;            /* For each axis of the operand; -1 if its size is 1. */
    uint64_t batch, contracting; /* Masks of the source's axes. */
    View *first;                 /* The first view that is like it. */
    int64_t count;               /* Of the views like it, if it is the first. */
    Instr *first_merged;         /* Likewise, the first dot that chose such a view. */
};

static Ints long_axes(Arena *arena, const Instr *x)
{
    IntVec axes = {0};
    for (int axis = 0; axis < x->shape->rank; axis++)
        if (x->shape->dims.at[axis] != 1)
            VEC_PUSH(arena, &axes, axis);
    return ints_of(axes);
}

/* Steps over a transpose, or a reshape that only adds and drops axes of size 1. */
static bool trace(Arena *arena, Instr **x, int64_t *axes, int count)
{
    bool transposes = instr_is_plain(*x, OP_TRANSPOSE);
    if ((!transposes && !instr_is_plain(*x, OP_RESHAPE)) || instr_has_control_edges(*x))
        return false;
    Instr *before = (*x)->operands[0];
    Ints to = long_axes(arena, *x), from = long_axes(arena, before);
    if (transposes)
        from = ints_select(arena, attr_ints(*x, ATTR_DIMENSIONS), to);
    if (!ints_equal(ints_select(arena, before->shape->dims, from),
                    ints_select(arena, (*x)->shape->dims, to)))
        return false;
    for (int i = 0; i < count; i++)
        axes[i] = axes[i] < 0 ? -1 : from.at[ints_find(to, axes[i])];
    *x = before;
    return true;
}

static uint64_t mask_of(const View *view, Ints axes)
{
    uint64_t mask = 0;
    FOR_EACH(axis, axes)
        if (view->source_axis.at[*axis] >= 0)
            mask |= (uint64_t)1 << view->source_axis.at[*axis];
    return mask;
}

static View *view_of_operand(Arena *arena, Instr *dot, int side)
{
    const Shape *shape = dot->operands[side]->shape;
    int64_t *axes = NEW_ARRAY(arena, int64_t, shape->rank);
    for (int axis = 0; axis < shape->rank; axis++)
        axes[axis] = shape->dims.at[axis] == 1 ? -1 : axis;
    View *view = NEW(arena, View);
    *view = (View){dot, dot->operands[side], side, .source_axis = {axes, shape->rank}};
    while (view->steps < MOST_STEPS && trace(arena, &view->source, axes, shape->rank))
        view->steps++;
    view->batch = mask_of(view, attr_ints(dot, dot_attrs[side].batch));
    view->contracting = mask_of(view, attr_ints(dot, dot_attrs[side].contracting));
    return view;
}

static bool views_alike(const void *item, const void *key)
{
    const View *a = item, *b = key;
    Ints precision = attr_ints(a->dot, ATTR_OPERAND_PRECISION);
    bool may_swap = !attr_present(a->dot, ATTR_DOT_ALGORITHM) &&
                    (precision.count < 2 || precision.at[0] == precision.at[1]);
    return a->source == b->source && a->batch == b->batch && a->contracting == b->contracting &&
           (a->side == b->side || may_swap) && a->dot->shape->type == b->dot->shape->type &&
           a->dot->operands[!a->side]->shape->type == b->dot->operands[!b->side]->shape->type &&
           attrs_agree(a->dot, b->dot,
                       INTS(ATTR_LHS_BATCH_DIMS, ATTR_LHS_CONTRACTING_DIMS, ATTR_RHS_BATCH_DIMS,
                            ATTR_RHS_CONTRACTING_DIMS));
}

static bool is_candidate(const PassContext *cx, const Instr *in)
{
    if (!instr_is_plain(in, OP_DOT) || instr_has_control_edges(in) ||
        attr_present(in, ATTR_SHARDING) || (!in->use_count && !instr_is_root(in)))
        return false;
    const Shape *shapes[] = {in->shape, in->operands[0]->shape, in->operands[1]->shape};
    int64_t room = pass_option(cx, "max-bytes");
    for (int i = 0; i < 3; i++)
        if (shapes[i]->element_count == 0 || (room -= shape_bytes(shapes[i])) < 0)
            return false;
    return true;
}

/* Of each dot's two views, chooses the one that more dots have. */
static Instr **choose_kinds(PassContext *cx, const Computation *c, View **chosen)
{
    Map seen = {.arena = cx->scratch};
    View **views = NEW_ARRAY(cx->scratch, View *, 2 * c->id_limit);
    Instr **kinds = NEW_ARRAY(cx->scratch, Instr *, c->id_limit);
    FOR_EACH_INSTR(in, c) {
        for (int side = 0; side < 2 && is_candidate(cx, in); side++) {
            View *view = views[2 * in->id + side] = view_of_operand(cx->scratch, in, side);
            void **slot = map_slot(&seen, hash_word(0, view->source->id), views_alike, view);
            view->first = *slot = *slot ? *slot : view;
            view->first->count++;
        }
    }
    FOR_EACH_INSTR(in, c) {
        View **pair = &views[2 * in->id];
        if (!pair[0])
            continue;
        chosen[in->id] = pair[pair[1]->first->count > pair[0]->first->count];
        Instr **kind = &chosen[in->id]->first->first_merged;
        kinds[in->id] = *kind = *kind ? *kind : in;
    }
    return kinds;
}

/* The source may be a dot that has been merged and replaced since. */
static Instr *present_source(const View *view)
{
    Instr *x = view->dot->operands[view->side];
    for (int i = 0; i < view->steps; i++)
        x = x->operands[0];
    return x;
}

/* The positions in `axes`, plus `offset`, in the order that the source has them. */
static Ints in_source_order(Arena *arena, const View *view, Ints axes, int64_t offset)
{
    IntVec positions = {0};
    for (int64_t wanted = -1; wanted < view->source->shape->rank; wanted++)
        for (int64_t i = 0; i < axes.count; i++)
            if (view->source_axis.at[axes.at[i]] == wanted)
                VEC_PUSH(arena, &positions, i + offset);
    return ints_of(positions);
}

static Ints joined(Arena *arena, Ints batch, Ints first, Ints second, bool swapped)
{
    return ints_concat(arena, ints_concat(arena, batch, swapped ? second : first),
                       swapped ? first : second);
}

/* The dot that a batch becomes. Its other operand has one free axis, along which they are joined:
 * the last on the right, and the first after the batch axes on the left. */
typedef struct {
    Factor shared;
    bool shares_right;
} Merger;

static Instr *build_part(Builder *b, const Merger *m, const View *view)
{
    Arena *arena = b->arena;
    Instr *x = view->dot->operands[!view->side];
    DotAxes own = dot_axes(arena, view->dot, !view->side);
    DotAxes shared = dot_axes(arena, view->dot, view->side);
    Ints batch = ints_select(arena, own.batch, in_source_order(arena, view, shared.batch, 0));
    Ints summed =
        ints_select(arena, own.contracting, in_source_order(arena, view, shared.contracting, 0));
    Ints sizes = m->shared.array->shape->dims;
    int64_t free = ints_product(ints_select(arena, x->shape->dims, own.free));
    Ints dims =
        joined(arena, ints_select(arena, sizes, m->shared.axes.batch),
               ints_select(arena, sizes, m->shared.axes.contracting), INTS(free), m->shares_right);
    x = build_with_order(b, x, joined(arena, batch, summed, own.free, m->shares_right));
    return build_with_dims(b, x, dims);
}

/* A dot's result from its slice of the merged one. */
static Instr *build_result(Builder *b, const Merger *m, const View *view, Instr *slice)
{
    Arena *arena = b->arena;
    const Shape *shape = view->dot->shape;
    DotAxes shared = dot_axes(arena, view->dot, view->side);
    int64_t own_count = shape->rank - shared.batch.count - shared.free.count;
    int64_t own_at = shared.batch.count + (view->side ? 0 : shared.free.count);
    int64_t shared_at = shared.batch.count + (view->side ? own_count : 0);
    Ints order = joined(arena, in_source_order(arena, view, shared.batch, 0),
                        in_source_order(arena, view, shared.free, shared_at),
                        ints_range(arena, own_at, own_at + own_count), m->shares_right);
    slice = build_with_dims(b, slice, ints_select(arena, shape->dims, order));
    return build_with_order(b, slice, ints_inverse(arena, order));
}

static Ints axes_in(Arena *arena, uint64_t mask)
{
    IntVec axes = {0};
    for (; mask; mask &= mask - 1)
        VEC_PUSH(arena, &axes, __builtin_ctzll(mask));
    return ints_of(axes);
}

static bool merge(PassContext *cx, Instrs dots, View *const *chosen)
{
    Arena *arena = cx->scratch;
    Builder b = builder_before(dots.at[0], arena);
    View **views = NEW_ARRAY(arena, View *, dots.count);
    Instr **parts = NEW_ARRAY(arena, Instr *, dots.count);
    for (int64_t i = 0; i < dots.count; i++)
        views[i] = chosen[dots.at[i]->id];
    DotAxes axes = {axes_in(arena, views[0]->batch),
                    .contracting = axes_in(arena, views[0]->contracting)};
    Merger m = {{present_source(views[0]), axes}, views[0]->side};
    for (int64_t i = 0; i < dots.count; i++)
        parts[i] = build_part(&b, &m, views[i]);

    int64_t batch = axes.batch.count, first_summed = batch + m.shares_right;
    int64_t axis = m.shares_right ? batch : batch + axes.contracting.count;
    Factor factors[2];
    factors[m.shares_right] = m.shared;
    factors[!m.shares_right] = (Factor){
        build_concatenate(&b, (Instrs){parts, dots.count}, axis),
        {ints_range(arena, 0, batch),
         .contracting = ints_range(arena, first_summed, first_summed + axes.contracting.count)}};
    Instr *merged = build_dot_like(&b, dots.at[0], factors);
    if (!merged)
        return pass_replace_built(cx, &b, dots.at[0], NULL);
    for (int64_t i = 0, start = 0; i < dots.count; i++) {
        int64_t size = parts[i]->shape->dims.at[axis];
        b = builder_before(dots.at[i], arena);
        Instr *slice = build_slice_axis(
            &b, merged, m.shares_right ? batch : merged->shape->rank - 1, start, start + size);
        expand_replace(cx, &b, dots.at[i], build_result(&b, &m, views[i], slice));
        start += size;
    }
    return true;
}

bool pass_dot_merger(PassContext *cx, Computation *c)
{
    if (module_is_scheduled(cx->module))
        return false;
    View **chosen = NEW_ARRAY(cx->scratch, View *, c->id_limit);
    Batches batches = find_batches(cx->scratch, c, choose_kinds(cx, c, chosen));
    bool changed = false;
    FOR_EACH(batch, batches)
        changed |= batch->count > 1 && merge(cx, *batch, chosen);
    return changed;
}
