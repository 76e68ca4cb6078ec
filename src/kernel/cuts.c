#include "kernel/cuts.h"

#include "analysis/access.h"

typedef struct Cut {
    int64_t factor; /* The extent of the inner of two loops, or 0. */
    IntVec borders; /* Where consecutive loops start. */
    bool settled;   /* An earlier round decided. */
} Cut;

static Arena *arena_of(const Cuts *cuts)
{
    return cuts->by_counter.arena;
}

static Cut *cut_of(Cuts *cuts, const Index *counter)
{
    if (!map_get(&cuts->by_counter, counter))
        map_put(&cuts->by_counter, counter, NEW(arena_of(cuts), Cut));
    return map_get(&cuts->by_counter, counter);
}

typedef struct {
    const Cuts *cuts;
    int64_t unrolled;
} Cutter;

static void expand(Cutter c, const Axis *axis, int depth, const Index *offset, Segments *out);

static void expand_range(Cutter c, const Axis *axis, int depth, const Index *offset, int64_t begin,
                         int64_t end, Segments *out)
{
    const Index *counter = index_counter(c.cuts->indices, depth, begin, end);
    offset = index_add(c.cuts->indices, offset, counter, axis->stride);
    if (index_is_constant(counter)) {
        expand(c, axis->inner, depth, offset, out);
        return;
    }
    Segment loop = {counter, .iteration = axis->iteration};
    expand(c, axis->inner, depth + 1, offset, &loop.body);
    VEC_PUSH(arena_of(c.cuts), out, loop);
}

static void expand(Cutter c, const Axis *axis, int depth, const Index *offset, Segments *out)
{
    if (!axis) {
        VEC_PUSH(arena_of(c.cuts), out, (Segment){.offset = offset});
        return;
    }
    if (axis->extent == 0)
        return;
    const Cut *cut =
        map_get(&c.cuts->by_counter, index_counter(c.cuts->indices, depth, 0, axis->extent));
    if (!axis->inner && axis->extent <= c.unrolled) {
        for (int64_t i = 0; i < axis->extent; i++)
            expand_range(c, axis, depth, offset, i, i + 1, out);
    } else if (cut && cut->factor && axis->iteration < ITERATE_ROWS) {
        Axis inner = {cut->factor, axis->stride, axis->iteration, axis->inner};
        Axis outer = {axis->extent / cut->factor, axis->stride * cut->factor, axis->iteration,
                      &inner};
        c.unrolled = min64(c.unrolled, SHORT_AXIS);
        expand(c, &outer, depth, offset, out);
    } else {
        /* Without unrolling, stores may meet, so each stays in a loop of its own. */
        Ints borders = cut && c.unrolled ? ints_of(cut->borders) : NO_INTS;
        for (int64_t i = 0; i <= borders.count; i++)
            expand_range(c, axis, depth, offset, i ? borders.at[i - 1] : 0,
                         i < borders.count ? borders.at[i] : axis->extent, out);
    }
}

Segments cuts_apply(const Cuts *cuts, const Axis *axis, int depth, int64_t unrolled)
{
    Segments segments = {0};
    expand((Cutter){cuts, unrolled}, axis, depth, index_constant(cuts->indices, 0), &segments);
    return segments;
}

void cuts_add_factor(Cuts *cuts, int64_t extent, int64_t factor)
{
    *cut_of(cuts, index_counter(cuts->indices, 0, 0, extent)) = (Cut){factor, .settled = true};
}

/* In (k i + ...) / d, cutting i by d / k leaves the division to the outer loop alone. The least
 * factor goes first, so that arrays with the same rows end up with the same outer loop. */
static void find_factors(Cuts *cuts, const Index *x)
{
    FOR_EACH(term, x->terms) {
        const Index *atom = term->atom;
        if (!atom->operand)
            continue;
        find_factors(cuts, atom->operand);
        FOR_EACH(inner, atom->operand->terms) {
            if (!atom->divisor || inner->atom->kind != INDEX_COUNTER || inner->atom->low)
                continue;
            int64_t extent = index_extent(inner->atom);
            int64_t factor = atom->divisor / gcd64(inner->scale, atom->divisor);
            Cut *cut = cut_of(cuts, inner->atom);
            if (cut->settled || factor == 1 || factor >= extent || extent % factor)
                continue;
            if (!cut->factor)
                VEC_PUSH(arena_of(cuts), &cuts->latest, cut);
            cut->factor = cut->factor ? min64(cut->factor, factor) : factor;
        }
    }
}

static bool settle(Cuts *cuts)
{
    FOR_EACH(cut, cuts->latest) {
        (*cut)->settled = true;
        Ints sorted = ints_sorted(arena_of(cuts), ints_of((*cut)->borders));
        (*cut)->borders.count = 0;
        FOR_EACH(border, sorted)
            if (border == sorted.at || *border != border[-1])
                (*cut)->borders.at[(*cut)->borders.count++] = *border;
    }
    return cuts->latest.count > 0;
}

bool cuts_add_factors(Cuts *cuts, const Graph *g)
{
    cuts->latest.count = 0;
    FOR_EACH(n, g->nodes)
        if ((*n)->index)
            find_factors(cuts, (*n)->index);
    return settle(cuts);
}

/* The counter that alone decides a guard, if its loop can still be cut. */
static const Index *guarded_counter(Cuts *cuts, const Node *n)
{
    if (n->kind != NODE_GUARD || n->index->terms.count != 1)
        return NULL;
    const Index *counter = n->index->terms.at[0].atom;
    return counter->kind == INDEX_COUNTER && !counter->low && !cut_of(cuts, counter)->settled
               ? counter
               : NULL;
}

/* The innermost loops go first: a guard costs most there. */
bool cuts_add_borders(Cuts *cuts, const Graph *g)
{
    LoopSet guarded = 0;
    FOR_EACH(n, g->nodes)
        if (guarded_counter(cuts, *n))
            guarded |= (*n)->index->loops;
    cuts->latest.count = 0;
    FOR_EACH(n, g->nodes) {
        const Index *counter = guarded_counter(cuts, *n);
        if (!counter || counter->depth != depth_inside(guarded) - 1)
            continue;
        int64_t scale = (*n)->index->terms.at[0].scale, constant = (*n)->index->constant;
        Cut *cut = cut_of(cuts, counter);
        if (!cut->borders.count)
            VEC_PUSH(arena_of(cuts), &cuts->latest, cut);
        VEC_PUSH(arena_of(cuts), &cut->borders,
                 scale > 0 ? -floor_div(constant, scale) : floor_div(constant, -scale) + 1);
    }
    return settle(cuts);
}

void cuts_undo_borders(Cuts *cuts)
{
    FOR_EACH(cut, cuts->latest)
        (*cut)->borders.count = 0;
}
