/* Two routes are tried. One fixes the axes: it takes the first move that applies, cheap ones first,
 * and gathers what is in the way. The other first gets the number of tiles of each dimension right,
 * with whatever axes, since one collective-permute can then put every tile in its place. */
#include "passes/partition/route.h"

#include <math.h>

/* What a collective costs besides its bytes, so that of equal routes the shorter wins. */
static const double latency = 4;

typedef struct {
    Grid *grid;
    const Shape *shape;
    Tiling now, goal;
    Route route;
} Search;

double shard_bytes(const Grid *g, const Shape *array, Tiling t)
{
    double bytes = type_bytes(array->type);
    for (int dim = 0; dim < array->rank; dim++)
        bytes *= (double)shard_size(array->dims.at[dim], tiles_along(g, t, dim));
    return bytes;
}

static void push_move(Search *s, MoveKind kind, Tiling axes, int dim, Tiling after)
{
    double before = shard_bytes(s->grid, s->shape, s->now);
    if (kind == MOVE_EMBED || kind == MOVE_SPREAD)
        s->route.cost += latency;
    else if (kind != MOVE_SLICE)
        s->route.cost += latency + fmax(before, shard_bytes(s->grid, s->shape, after));
    VEC_PUSH(s->grid->arena, &s->route.moves, {kind, axes, dim, after});
    s->now = after;
}

/* Takes the axes from where they are, and gives them to `dim` unless that is ABSENT. */
static bool move(Search *s, MoveKind kind, Tiling axes, int dim)
{
    Tiling after = tiling_minus(s->now, axes);
    if (axes.count)
        push_move(s, kind, axes, dim,
                  dim == ABSENT ? after : tiling_with(s->grid, after, axes, dim));
    return axes.count;
}

static Tiling run_of(Tiling t, int begin, int end)
{
    Tiling run = {.count = end - begin};
    memcpy(run.at, t.at + begin, run.count * sizeof *t.at);
    return run;
}

/* Whether each of fewer tiles is made of whole ones of more. With padding that need not be so: of 6
 * elements, halves have 3 and quarters 2. */
static bool nests(const Search *s, int dim, int fewer, int more)
{
    int64_t size = s->shape->dims.at[dim];
    return fewer == 1 || shard_size(size, fewer) == more / fewer * shard_size(size, more);
}

/* Whether adding axes to these can give the dimension its goal. */
static bool leads_to_goal(const Search *s, int dim, Tiling axes)
{
    Tiling goal = tiling_only(s->goal, dim);
    return tiling_starts_with(goal, axes) &&
           nests(s, dim, tile_count(s->grid, axes), tile_count(s->grid, goal));
}

/* The axes that a dimension is yet to get; none while it has wrong ones. */
static Tiling lacking(const Search *s, int dim)
{
    Tiling now = tiling_only(s->now, dim);
    return leads_to_goal(s, dim, now) ? tiling_minus(tiling_only(s->goal, dim), now) : REPLICATED;
}

static bool can_append(const Search *s, int dim, Tiling axes)
{
    return leads_to_goal(s, dim, tiling_with(s->grid, tiling_only(s->now, dim), axes, dim));
}

/* The moves that fix axes. */

/* Gives a dimension its next axes, if they are unused, or for a reduce-scatter unreduced. */
static bool try_cut(Search *s, MoveKind kind)
{
    for (int dim = 0; dim < s->shape->rank; dim++) {
        Tiling next = lacking(s, dim), taken = s->now;
        int count = 0;
        for (; count < next.count; count++) {
            int axis = next.at[count].axis;
            if (kind == MOVE_SLICE ? !tiling_admits(s->grid, taken, axis)
                                   : tiling_dim_of(s->now, axis) != UNREDUCED)
                break;
            if (kind == MOVE_SLICE)
                tiling_add(s->grid, &taken, axis, dim);
        }
        if (count && can_append(s, dim, run_of(next, 0, count)))
            return move(s, kind, run_of(next, 0, count), dim);
    }
    return false;
}

static bool try_all_reduce(Search *s)
{
    Tiling axes = tiling_minus(tiling_only(s->now, UNREDUCED), tiling_only(s->goal, UNREDUCED));
    return move(s, MOVE_ALL_REDUCE, axes, ABSENT);
}

static bool can_drop(const Search *s, int dim, Tiling minor)
{
    int tiles = tiles_along(s->grid, s->now, dim);
    return nests(s, dim, tiles / tile_count(s->grid, minor), tiles);
}

static bool try_all_to_all(Search *s)
{
    for (int to = 0; to < s->shape->rank; to++) {
        Tiling next = lacking(s, to);
        int from = next.count ? tiling_dim_of(s->now, next.at[0].axis) : ABSENT;
        Tiling axes = from >= 0 ? tiling_only(s->now, from) : REPLICATED;
        while (axes.count && axes.at[0].axis != next.at[0].axis)
            axes = run_of(axes, 1, axes.count);
        if (axes.count && tiling_starts_with(next, axes) && can_drop(s, from, axes) &&
            can_append(s, to, axes))
            return move(s, MOVE_ALL_TO_ALL, axes, to);
    }
    return false;
}

static bool try_permute(Search *s, Tiling target)
{
    bool can = !tiling_equal(s->now, target) &&
               tiling_equal(tiling_only(s->now, UNREDUCED), tiling_only(target, UNREDUCED));
    for (int dim = 0; can && dim < s->shape->rank; dim++)
        can = tiles_along(s->grid, s->now, dim) == tiles_along(s->grid, target, dim);
    if (can)
        push_move(s, MOVE_PERMUTE, REPLICATED, ABSENT, target);
    return can;
}

/* The minor axes that must go from a dimension. */
static Tiling wrong_axes(const Search *s, int dim)
{
    Tiling axes = tiling_only(s->now, dim);
    int kept = axes.count;
    while (kept && !(leads_to_goal(s, dim, run_of(axes, 0, kept)) &&
                     can_drop(s, dim, run_of(axes, kept, axes.count))))
        kept--;
    return run_of(axes, kept, axes.count);
}

static bool try_embed(Search *s)
{
    for (int dim = 0; dim < s->shape->rank; dim++) {
        Tiling axes = tiling_only(s->now, dim);
        int first = axes.count;
        while (first && tiling_dim_of(s->goal, axes.at[first - 1].axis) == UNREDUCED)
            first--;
        axes = run_of(axes, first, axes.count);
        if (axes.count && can_drop(s, dim, axes))
            return move(s, MOVE_EMBED, axes, UNREDUCED);
    }
    return false;
}

/* First what the goal has no use for, after which an all-to-all may do; otherwise the least. */
static bool try_all_gather(Search *s)
{
    Tiling useless = {0}, least = {0};
    for (int dim = 0; dim < s->shape->rank; dim++) {
        Tiling wrong = wrong_axes(s, dim);
        int first = wrong.count;
        while (first && tiling_dim_of(s->goal, wrong.at[first - 1].axis) < 0)
            first--;
        if (can_drop(s, dim, run_of(wrong, first, wrong.count)))
            useless = tiling_with(s->grid, useless, run_of(wrong, first, wrong.count), dim);
        if (wrong.count &&
            (!least.count || tile_count(s->grid, wrong) < tile_count(s->grid, least)))
            least = wrong;
    }
    return move(s, MOVE_ALL_GATHER, useless.count ? useless : least, ABSENT);
}

/* Axes of two orders of devices may block each other, until those that are unreduced have gone. */
static bool try_spread(Search *s)
{
    Tiling unreduced = tiling_only(s->now, UNREDUCED);
    if (!tiling_equal(tiling_of_dims(s->now), tiling_of_dims(s->goal)))
        return move(s, MOVE_ALL_REDUCE, unreduced, ABSENT);
    return move(s, MOVE_SPREAD, tiling_minus(tiling_only(s->goal, UNREDUCED), unreduced),
                UNREDUCED);
}

static void fix_axes(Search *s)
{
    while (try_cut(s, MOVE_SLICE) || try_cut(s, MOVE_REDUCE_SCATTER) || try_all_reduce(s) ||
           try_all_to_all(s) || try_permute(s, s->goal) || try_embed(s) || try_all_gather(s) ||
           try_spread(s))
        continue;
    assert(tiling_equal(s->now, s->goal));
}

/* The moves that fix counts. */

/* Whether `a` has the prime more often than `b`. */
static bool has_more(int a, int b, int prime)
{
    for (; a % prime == 0; a /= prime, b /= prime)
        if (b % prime)
            return true;
    return false;
}

static bool needs(const Search *s, int dim, int prime)
{
    return has_more(tiles_along(s->grid, s->goal, dim), tiles_along(s->grid, s->now, dim), prime);
}

static bool spares(const Search *s, int dim, int prime)
{
    return has_more(tiles_along(s->grid, s->now, dim), tiles_along(s->grid, s->goal, dim), prime);
}

static void borrow_unused_axes(Search *s)
{
    Tiling wanted = tiling_of_dims(s->goal);
    FOR_EACH(cut, wanted) {
        int prime = axis_size(s->grid, cut->axis);
        int have = tile_count(s->grid, tiling_of_dims(s->now));
        if (!has_more(tile_count(s->grid, wanted), have, prime) ||
            !tiling_admits(s->grid, s->now, cut->axis))
            continue;
        int dim = cut->dim;
        for (int other = 0; !needs(s, dim, prime); other++)
            dim = other;
        move(s, MOVE_SLICE, (Tiling){1, {*cut}}, dim);
    }
}

static void trade_spare_axes(Search *s, int from, int to)
{
    Search trial = *s;
    Tiling axes = tiling_only(s->now, from);
    int kept = axes.count;
    for (; kept; kept--) {
        Tiling last = run_of(axes, kept - 1, kept);
        int prime = tile_count(s->grid, last);
        if (!spares(&trial, from, prime) || !needs(&trial, to, prime))
            break;
        trial.now = tiling_with(s->grid, tiling_minus(trial.now, last), last, to);
    }
    move(s, MOVE_ALL_TO_ALL, run_of(axes, kept, axes.count), to);
}

/* Ends in the goal with some more minor axes, which are then to be gathered. */
static void fix_counts(Search *s)
{
    borrow_unused_axes(s);
    try_all_reduce(s);
    for (int from = 0; from < s->shape->rank; from++)
        for (int to = 0; to < s->shape->rank; to++)
            trade_spare_axes(s, from, to);
    Tiling target = s->goal, held = tiling_of_dims(s->now);
    for (int dim = 0; dim < s->shape->rank; dim++)
        for (int i = held.count - 1; i >= 0; i--)
            if (has_more(tiles_along(s->grid, held, dim), tiles_along(s->grid, target, dim),
                         axis_size(s->grid, held.at[i].axis)) &&
                tiling_admits(s->grid, target, held.at[i].axis))
                tiling_add(s->grid, &target, held.at[i].axis, dim);
    try_permute(s, target);
}

static bool is_even(const Search *s, Tiling t)
{
    for (int dim = 0; dim < s->shape->rank; dim++)
        if (s->shape->dims.at[dim] % tiles_along(s->grid, t, dim))
            return false;
    return true;
}

static Route search(Grid *g, const Shape *array, Tiling from, Tiling to)
{
    Search by_axes = {g, array, from, .goal = to}, by_counts = by_axes;
    fix_axes(&by_axes);
    if (by_axes.route.cost == 0 || !is_even(&by_axes, from) || !is_even(&by_axes, to))
        return by_axes.route;
    fix_counts(&by_counts);
    fix_axes(&by_counts);
    return by_counts.route.cost < by_axes.route.cost ? by_counts.route : by_axes.route;
}

typedef struct {
    const Shape *shape;
    Tiling from, to;
    Route route;
} Known;

static bool is_same_question(const void *item, const void *key)
{
    const Known *a = item, *b = key;
    return a->shape == b->shape && tiling_equal(a->from, b->from) && tiling_equal(a->to, b->to);
}

const Route *route_between(Routes *routes, const Shape *array, Tiling from, Tiling to)
{
    Known asked = {array->plain, from, .to = to};
    uint64_t hash = tiling_hash(tiling_hash((uintptr_t)asked.shape, from), to);
    Known **known = (Known **)map_slot(&routes->known, hash, is_same_question, &asked);
    if (!*known) {
        asked.route = search(routes->grid, array, from, to);
        *known = COPY_ARRAY(routes->grid->arena, &asked, 1);
    }
    return &(*known)->route;
}
