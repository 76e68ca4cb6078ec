/* Halo exchange: each device gets a run of elements, along one dimension, from those that hold
 * them.
 *
 * What one device needs of another's shard is a *piece*. Pieces travel in *rounds*, each one
 * collective-permute as wide as its widest piece. If all devices see the same picture, as around a
 * convolution, the rounds are static slices, put side by side. Otherwise each device looks up in
 * tables what it sends, and gathers its run from all that it has received. */
#include "ir/constant.h"
#include "passes/partition/spmd.h"

#include <stdlib.h>

enum { MOST_MESSAGES = 1 << 22 }; /* Rounds times tiles. */

typedef struct {
    Instr *local;
    int from, to;           /* Tiles. */
    int64_t offset, length; /* In the sender's shard. */
    int64_t at;             /* In the receiver's run. */
    int64_t number;
} Piece;

typedef struct {
    Piece model;                    /* Its first. */
    const Piece **sent, **received; /* By tile. */
    int64_t begin, end;             /* Of all its pieces, in their runs. */
    int64_t widest;
} Round;

typedef struct {
    Spmd *s;
    Builder *b;
    Tiling held, axes;
    int dim, tiles;
    Reach reach;
    VEC(Piece) pieces;
    VEC(Round) rounds;
} Halo;

Instr *build_count_from(Spmd *s, Instr *first, int64_t length)
{
    const Shape *vector = shape_array(builder_shapes(&s->b), s->index_type, INTS(length));
    if (length == 1)
        return build_reshape(&s->b, first, vector->dims);
    return build_binary(&s->b, OP_ADD, build_iota(&s->b, vector, 0),
                        build_everywhere(&s->b, first, vector->dims));
}

Instr *build_take(Builder *b, Instr *x, int dim, Instr *positions)
{
    if (!x)
        return NULL;
    int64_t *sizes = COPY_ARRAY(b->arena, x->shape->dims.at, x->shape->rank);
    sizes[dim] = 1;
    return build_gather(
        b, x, positions,
        (GatherSpec){.offset_dims = ints_complement(b->arena, INTS(dim), x->shape->rank),
                     .collapsed_slice_dims = INTS(dim),
                     .start_index_map = INTS(dim),
                     .index_vector_dim = 1,
                     .slice_sizes = {sizes, x->shape->rank}});
}

Instr *build_where_within(Builder *b, Instr *positions, int64_t limit, Ints dims, Instr *x,
                          Instr *otherwise)
{
    if (b->error)
        return NULL;
    Instr *within = build_binary(b, OP_AND, build_compare_int(b, COMPARE_GE, positions, 0),
                                 build_compare_int(b, COMPARE_LT, positions, limit));
    if (otherwise->shape->rank < x->shape->rank)
        otherwise = build_everywhere(b, otherwise, x->shape->dims);
    return build_select(b, build_broadcast(b, within, x->shape->dims, dims), x, otherwise);
}

/* Planning. */

static int64_t width_of(const Halo *h, const Instr *local)
{
    return local->shape->dims.at[h->dim];
}

static void add_pieces(Halo *h, Part part, int to)
{
    int64_t start = h->reach.first + to * h->reach.step - part.position + part.begin;
    int64_t end = min64(start + h->reach.length, part.end), each = width_of(h, part.local);
    for (int64_t i = max64(start, part.begin), length; i < end; i += length) {
        length = min64(end - i, each - i % each);
        VEC_PUSH(h->s->arena, &h->pieces,
                 {part.local, i / each, to, i % each, length, i - start, h->pieces.count});
    }
}

static int longest_first(const void *a, const void *b)
{
    const Piece *x = a, *y = b;
    int64_t difference = x->length != y->length ? y->length - x->length : x->number - y->number;
    return (difference > 0) - (difference < 0);
}

static bool stays(const Piece *p)
{
    return p->from == p->to;
}

static bool has_room(const Round *r, const Piece *p, bool alike)
{
    return r->model.local == p->local && stays(&r->model) == stays(p) && !r->sent[p->from] &&
           !r->received[p->to] && (!alike || r->model.offset - r->model.at == p->offset - p->at);
}

/* Each piece joins the first round that has room. If `alike`, a round's pieces all move by as much.
 */
static void plan_rounds(Halo *h, bool alike)
{
    Arena *arena = h->s->arena;
    h->rounds.count = 0;
    FOR_EACH(p, h->pieces) {
        int64_t i = 0;
        if (h->rounds.count * h->tiles > MOST_MESSAGES) {
            builder_fail(h->b, "its halo takes over %lld exchanges", (long long)h->rounds.count);
            return;
        }
        while (i < h->rounds.count && !has_room(&h->rounds.at[i], p, alike))
            i++;
        if (i == h->rounds.count)
            VEC_PUSH(arena, &h->rounds,
                     {*p, NEW_ARRAY(arena, const Piece *, h->tiles),
                      NEW_ARRAY(arena, const Piece *, h->tiles), p->at, p->at, p->length});
        Round *r = &h->rounds.at[i];
        r->sent[p->from] = r->received[p->to] = p;
        r->begin = min64(r->begin, p->at);
        r->end = max64(r->end, p->at + p->length);
    }
}

static int by_place(const void *a, const void *b)
{
    const Round *x = a, *y = b;
    return (x->begin > y->begin) - (x->begin < y->begin);
}

static bool lie_side_by_side(Halo *h)
{
    if (h->rounds.count)
        qsort(h->rounds.at, h->rounds.count, sizeof *h->rounds.at, by_place);
    for (int64_t i = 1; i < h->rounds.count; i++)
        if (h->rounds.at[i].begin < h->rounds.at[i - 1].end)
            return false;
    return true;
}

/* Building. */

static Instr *build_round(Halo *h, const Round *r, Instr *x)
{
    if (stays(&r->model))
        return x;
    int *target_of = NEW_ARRAY(h->s->arena, int, h->tiles);
    for (int tile = 0; tile < h->tiles; tile++)
        target_of[tile] = r->sent[tile] ? r->sent[tile]->to : -1;
    return build_permute_along(h->s, x, h->held, h->axes, target_of);
}

static Ints dims_with_width(const Halo *h, const Instr *like, int64_t width)
{
    int64_t *dims = COPY_ARRAY(h->s->arena, like->shape->dims.at, like->shape->rank);
    dims[h->dim] = width;
    return (Ints){dims, like->shape->rank};
}

static Instr *build_filler(Halo *h, const Instr *like, Instr *fill, int64_t width)
{
    return build_everywhere(h->b, fill ? fill : build_scalar_int(h->b, like->shape->type, 0),
                            dims_with_width(h, like, width));
}

/* For `width` positions of the run from `first`: whether the round serves them on this device. */
static Instr *build_is_served(Halo *h, const Round *r, int64_t first, int64_t width)
{
    Builder *b = h->b;
    int64_t *begins = NEW_ARRAY(b->arena, int64_t, 2 * h->tiles), *ends = begins + h->tiles;
    for (int tile = 0; tile < h->tiles; tile++) {
        const Piece *p = r->received[tile];
        begins[tile] = p ? p->at - first : 0;
        ends[tile] = p ? begins[tile] + p->length : 0;
    }
    Ints line = INTS(width);
    Instr *index = build_iota(b, shape_array(builder_shapes(b), h->s->index_type, line), 0);
    Instr *begin = build_everywhere(b, build_by_tile(h->s, h->axes, begins), line);
    Instr *end = build_everywhere(b, build_by_tile(h->s, h->axes, ends), line);
    Instr *has_begun = build_compare(b, COMPARE_GE, index, begin);
    return build_binary(b, OP_AND, has_begun, build_compare(b, COMPARE_LT, index, end));
}

/* A permute gives zeros to a device that gets nothing. Any other gap in a round must be masked. */
static Instr *build_masked(Halo *h, const Round *r, Instr *x, Instr *fill)
{
    static const char zeros[16];
    int64_t width = r->end - r->begin;
    const void *element = constant_element(fill);
    bool gets_fill =
        !stays(&r->model) && element && !memcmp(element, zeros, type_bytes(x->shape->type));
    bool has_gaps = false;
    for (int tile = 0; tile < h->tiles; tile++)
        has_gaps |= r->received[tile] ? r->received[tile]->length < width : !gets_fill;
    if (!has_gaps)
        return x;
    Instr *mask =
        build_broadcast(h->b, build_is_served(h, r, r->begin, width), x->shape->dims, INTS(h->dim));
    return build_select(h->b, mask, x, build_filler(h, x, fill, width));
}

static Instr *build_side_by_side(Halo *h, const Instr *like, Instr *fill)
{
    InstrVec parts = {0};
    int64_t done = 0;
    FOR_EACH(r, h->rounds) {
        if (r->begin > done)
            VEC_PUSH(h->s->arena, &parts, build_filler(h, like, fill, r->begin - done));
        Instr *x = r->model.local;
        int64_t shift = r->model.offset - r->model.at;
        if (r->end - r->begin < width_of(h, x))
            x = build_slice_axis(h->b, x, h->dim, r->begin + shift, r->end + shift);
        x = build_round(h, r, x);
        VEC_PUSH(h->s->arena, &parts, fill && x ? build_masked(h, r, x, fill) : x);
        done = r->end;
    }
    if (done < h->reach.length)
        VEC_PUSH(h->s->arena, &parts, build_filler(h, like, fill, h->reach.length - done));
    return parts.count == 1 ? parts.at[0] : build_concatenate(h->b, instrs_of(parts), h->dim);
}

static int64_t slab_start(const Halo *h, const Round *r, const Piece *p)
{
    return p && !stays(p) ? min64(p->offset, width_of(h, p->local) - r->widest) : 0;
}

static Instr *build_slab(Halo *h, const Round *r)
{
    Instr *x = r->model.local;
    if (stays(&r->model) || r->widest == width_of(h, x))
        return build_round(h, r, x);
    int64_t *offsets = NEW_ARRAY(h->s->arena, int64_t, h->tiles);
    for (int tile = 0; tile < h->tiles; tile++)
        offsets[tile] = slab_start(h, r, r->sent[tile]);
    Instr **starts = NEW_ARRAY(h->s->arena, Instr *, x->shape->rank);
    for (int dim = 0; dim < x->shape->rank; dim++)
        starts[dim] = dim == h->dim ? build_by_tile(h->s, h->axes, offsets)
                                    : build_tile_offset(h->s, REPLICATED, 0);
    return build_round(h, r,
                       build_dynamic_slice(h->b, x, (Instrs){starts, x->shape->rank},
                                           dims_with_width(h, x, r->widest)));
}

/* Points the positions that a round serves at its slab, which starts at `base`. */
static Instr *build_positions_in(Halo *h, const Round *r, int64_t base, Instr *positions)
{
    int64_t *shifts = NEW_ARRAY(h->s->arena, int64_t, h->tiles);
    for (int tile = 0; tile < h->tiles; tile++) {
        const Piece *p = r->received[tile];
        shifts[tile] = p ? base + p->offset - slab_start(h, r, p) - p->at : 0;
    }
    Instr *served = build_count_from(h->s, build_by_tile(h->s, h->axes, shifts), h->reach.length);
    if (!positions)
        return served;
    return build_select(h->b, build_is_served(h, r, 0, h->reach.length), served, positions);
}

static Instr *build_gathered(Halo *h, const Instr *like, Instr *fill)
{
    InstrVec slabs = {0};
    Instr *positions = NULL;
    int64_t base = !!fill;
    if (fill) {
        VEC_PUSH(h->s->arena, &slabs, build_filler(h, like, fill, 1));
        positions =
            build_everywhere(h->b, build_tile_offset(h->s, REPLICATED, 0), INTS(h->reach.length));
    }
    FOR_EACH(r, h->rounds) {
        VEC_PUSH(h->s->arena, &slabs, build_slab(h, r));
        positions = build_positions_in(h, r, base, positions);
        base += stays(&r->model) ? width_of(h, r->model.local) : r->widest;
    }
    return build_take(h->b, build_concatenate(h->b, instrs_of(slabs), h->dim), h->dim, positions);
}

Instr *build_halo(Spmd *s, Tiling t, int dim, Parts parts, Reach reach, Instr *fill)
{
    if (s->b.error)
        return NULL;
    Halo h = {s, &s->b, t, tiling_only(t, dim), dim, tiles_along(s->grid, t, dim), .reach = reach};
    for (int tile = 0; tile < h.tiles; tile++)
        FOR_EACH(part, parts)
            add_pieces(&h, *part, tile);
    if (h.pieces.count)
        qsort(h.pieces.at, h.pieces.count, sizeof *h.pieces.at, longest_first);
    plan_rounds(&h, true);
    bool is_static = lie_side_by_side(&h);
    if (!is_static)
        plan_rounds(&h, false);
    return s->b.error
               ? NULL
               : (is_static ? build_side_by_side : build_gathered)(&h, parts.at->local, fill);
}
