/* The factor rule of each opcode. */
#include "passes/partition/rules.h"
#include "custom/custom_call.h"
#include "ir/indexing.h"
#include "passes/expand/scatter.h"
#include "passes/partition/annotation.h"

#include <math.h>

enum { MOST_CONCATENATED = 64 }; /* Each part may take a collective of its own. */

/* One device picks an element, and the others add zeros to it. */
static bool can_be_picked(const Rule *r)
{
    return r->terms[0].shape->type != TYPE_F8E8M0FNU;
}

/* Elements and their movement. */

static void elementwise(Rule *r, UNUSED const Instr *in)
{
    join_leading(r, rank_of(r, r->operand_count), false);
}

/* Each device has all of it. */
static void constant(UNUSED Rule *r, UNUSED const Instr *in)
{
}

/* A computation may not end on the values in padding. */
static void map(Rule *r, UNUSED const Instr *in)
{
    join_leading(r, rank_of(r, 0), true);
}

static void bitcast_convert(Rule *r, UNUSED const Instr *in)
{
    join_leading(r, min64(rank_of(r, 0), rank_of(r, 1)), false);
}

static void broadcast(Rule *r, const Instr *in)
{
    Ints dims = attr_ints(in, ATTR_DIMENSIONS);
    for (int dim = 0; dim < in->shape->rank; dim++) {
        int factor = add_factor(r, FACTOR_PARALLEL, size_of(r, 1, dim));
        int64_t source = ints_find(dims, dim);
        link_dim(r, factor, 1, dim);
        if (source >= 0 && size_of(r, 0, source) == size_of(r, 1, dim))
            link_dim(r, factor, 0, source);
    }
}

static void transpose(Rule *r, const Instr *in)
{
    for (int dim = 0; dim < in->shape->rank; dim++)
        join(r, FACTOR_PARALLEL, 0, attr_ints(in, ATTR_DIMENSIONS).at[dim], 1, dim);
}

static int64_t gcd(int64_t a, int64_t b)
{
    return b ? gcd(b, a % b) : a;
}

/* Takes common divisors off both shapes, from the major end. Where there are none, as between [3,2]
 * and [2,3], all is whole until the two have covered equally many elements. */
static void reshape(Rule *r, UNUSED const Instr *in)
{
    int dim[2] = {-1, -1};
    int64_t left[2] = {1, 1};
    for (;;) {
        for (int side = 0; side < 2; side++) {
            while (left[side] == 1 && ++dim[side] < rank_of(r, side))
                left[side] = size_of(r, side, dim[side]);
            if (left[side] == 1)
                return;
        }
        int64_t common = gcd(left[0], left[1]);
        int factor = common > 1 ? add_factor(r, FACTOR_PARALLEL, common) : -1;
        for (int side = 0; common > 1 && side < 2; side++) {
            link_part(r, factor, side, dim[side]);
            left[side] /= common;
        }
        if (left[0] == 1 || left[1] == 1)
            continue;
        while (left[0] != left[1]) {
            int side = left[1] < left[0];
            left[side] *= size_of(r, side, ++dim[side]);
        }
        left[0] = left[1] = 1;
    }
}

static void reverse(Rule *r, const Instr *in)
{
    for (int dim = 0; dim < in->shape->rank; dim++) {
        bool turns = ints_contain(attr_ints(in, ATTR_DIMENSIONS), dim);
        set_halo(join_all(r, turns ? FACTOR_WINDOWED : FACTOR_PARALLEL, dim), 0, 0,
                 turns ? size_of(r, 0, dim) : 0);
    }
}

static void slice(Rule *r, const Instr *in)
{
    for (int dim = 0; dim < in->shape->rank; dim++) {
        SliceDim s = attr(in, ATTR_SLICE).slice.at[dim];
        int64_t size = size_of(r, 0, dim), taken = size_of(r, 1, dim);
        if (taken == size)
            join_all(r, FACTOR_PARALLEL, dim);
        else if (taken == 1 && can_be_picked(r))
            add_reduced(r, 0, dim);
        else if (s.stride <= size)
            set_halo(join_all(r, FACTOR_WINDOWED, dim), 0, taken * s.stride, size);
    }
}

static void pad(Rule *r, const Instr *in)
{
    for (int dim = 0; dim < in->shape->rank; dim++) {
        PadDim p = attr(in, ATTR_PADDING).padding.at[dim];
        if (!p.low && !p.high && !p.interior)
            join_all(r, FACTOR_PARALLEL, dim);
        else if (p.interior <= in->shape->dims.at[dim])
            set_halo(join_all(r, FACTOR_WINDOWED, dim), llabs(p.low), 0, llabs(p.low + p.high));
    }
}

static void concatenate(Rule *r, const Instr *in)
{
    for (int dim = 0; dim < in->shape->rank; dim++) {
        if (dim != attr_ints(in, ATTR_DIMENSIONS).at[0])
            join_all(r, FACTOR_PARALLEL, dim);
        else if (in->operand_count <= MOST_CONCATENATED)
            set_halo(join_all(r, FACTOR_WINDOWED, dim), 0, 0, in->shape->dims.at[dim]);
    }
}

/* In the older form, one vector holds all starts. */
static bool has_scalar_starts(const Rule *r)
{
    return rank_of(r, r->operand_count - 1) == 0;
}

static void dynamic_slice(Rule *r, const Instr *in)
{
    for (int dim = 0; has_scalar_starts(r) && dim < in->shape->rank; dim++) {
        if (size_of(r, 0, dim) == in->shape->dims.at[dim])
            join(r, FACTOR_PARALLEL, 0, dim, r->operand_count, dim);
        else if (can_be_picked(r))
            add_reduced(r, 0, dim);
    }
}

static void dynamic_update_slice(Rule *r, const Instr *in)
{
    for (int dim = 0; has_scalar_starts(r) && dim < in->shape->rank; dim++) {
        int factor = join(r, FACTOR_PARALLEL, 0, dim, r->operand_count, dim);
        if (size_of(r, 1, dim) == size_of(r, 0, dim))
            link_dim(r, factor, 1, dim);
    }
}

/* Gather and scatter. */

Indexing indexing_of(Arena *arena, const Instr *in)
{
    bool gathers = in->op == OP_GATHER;
    const IndexingAttrs *names = gathers ? &gather_attrs : &scatter_attrs;
    int rank = in->operands[0]->shape->rank;
    int index_rank = in->operands[in->operand_count / 2]->shape->rank;
    const Shape *slices = gathers ? in->shape : in->operands[in->operand_count - 1]->shape;
    Ints within = attr_ints(in, names->window);
    const int64_t *next_within = within.at,
                  *next_batch = ints_complement(arena, within, slices->rank).at;
    int64_t *window = NEW_ARRAY(arena, int64_t, rank),
            *batch = NEW_ARRAY(arena, int64_t, index_rank);
    for (int dim = 0; dim < rank; dim++) {
        bool is_dropped = ints_contain(attr_ints(in, names->collapsed), dim) ||
                          ints_contain(attr_ints(in, names->operand_batch), dim);
        window[dim] = is_dropped ? -1 : *next_within++;
    }
    for (int dim = 0; dim < index_rank; dim++)
        batch[dim] = dim == attr_int(in, ATTR_INDEX_VECTOR_DIM) ? -1 : *next_batch++;
    return (Indexing){{window, rank},
                      gathers ? attr_ints(in, ATTR_SLICE_SIZES) : scatter_window(arena, in),
                      {batch, index_rank},
                      attr_ints(in, names->index_map)};
}

static void gather(Rule *r, const Instr *in)
{
    Indexing x = indexing_of(r->arena, in);
    for (int dim = 0; dim < x.batch.count; dim++) {
        if (x.batch.at[dim] < 0)
            continue;
        int factor = join(r, FACTOR_PARALLEL, 1, dim, 2, x.batch.at[dim]);
        int64_t paired = ints_find(attr_ints(in, ATTR_START_BATCHING_DIMS), dim);
        if (paired >= 0)
            link_dim(r, factor, 0, attr_ints(in, ATTR_OPERAND_BATCHING_DIMS).at[paired]);
    }
    for (int dim = 0; dim < x.window.count; dim++) {
        if (x.window.at[dim] >= 0 && x.sizes.at[dim] == size_of(r, 0, dim))
            join(r, FACTOR_PARALLEL, 0, dim, 2, x.window.at[dim]);
        else if (x.sizes.at[dim] == 1 && ints_contain(x.index_map, dim) && can_be_picked(r))
            add_reduced(r, 0, dim);
    }
}

static void scatter(Rule *r, const Instr *in)
{
    Indexing x = indexing_of(r->arena, in);
    int count = in->operand_count / 2, indices = count, updates = count + 1;
    r->fold = fold_of(r, ATTR_TO_APPLY);
    for (int dim = 0; dim < x.window.count; dim++) {
        int64_t paired = ints_find(attr_ints(in, ATTR_INPUT_BATCHING_DIMS), dim);
        bool is_indexed = ints_contain(x.index_map, dim);
        bool is_full = x.window.at[dim] >= 0 && x.sizes.at[dim] == size_of(r, 0, dim);
        if (paired < 0 && !is_full && !(is_indexed && x.sizes.at[dim] == 1))
            continue;
        int factor = add_factor(r, FACTOR_PARALLEL, size_of(r, 0, dim));
        link_each(r, factor, 0, count, dim);
        link_each(r, factor, r->operand_count, count, dim);
        if (paired >= 0) {
            int64_t batch = attr_ints(in, ATTR_SCATTER_BATCHING_DIMS).at[paired];
            link_dim(r, factor, indices, batch);
            link_each(r, factor, updates, count, x.batch.at[batch]);
        } else if (is_full && !(is_indexed && x.sizes.at[dim] == 1)) {
            link_each(r, factor, updates, count, x.window.at[dim]);
        }
    }
    for (int dim = 0; r->fold != OP_COUNT && x.index_map.count && dim < x.batch.count; dim++)
        if (x.batch.at[dim] >= 0 && !ints_contain(attr_ints(in, ATTR_SCATTER_BATCHING_DIMS), dim))
            join(r, FACTOR_REDUCED, indices, dim, updates, x.batch.at[dim]);
}

/* What works on whole rows or matrices. */

static void sort(Rule *r, const Instr *in)
{
    for (int dim = 0; dim < rank_of(r, 0); dim++)
        join_all(r, dim == attr_ints(in, ATTR_DIMENSIONS).at[0] ? FACTOR_WHOLE : FACTOR_PARALLEL,
                 dim);
    const Computation *comparator = attr_computation(in, ATTR_TO_APPLY);
    r->work *= log2(r->work + 1) * (comparator ? comparator->instr_count : 1);
}

static void topk(Rule *r, const Instr *in)
{
    int last = rank_of(r, 0) - 1;
    join_leading(r, last, false);
    r->fold = OP_COUNT;
    r->gathers = true;
    if (!attr_present(in, ATTR_TO_APPLY))
        add_reduced(r, 0, last)->even = true;
}

static void fft(Rule *r, const Instr *in)
{
    join_leading(r, in->shape->rank - attr_ints(in, ATTR_FFT_LENGTH).count, false);
    for (int dim = r->factors.count; dim < in->shape->rank; dim++)
        if (size_of(r, 0, dim) == size_of(r, 1, dim))
            join_all(r, FACTOR_WHOLE, dim);
    r->work *= 8 * log2(r->work + 1);
}

static void matrices(Rule *r, const Instr *in)
{
    int rank = in->shape->rank, free = rank - 2 + !!attr_int(in, ATTR_LEFT_SIDE);
    join_leading(r, rank - 2, false);
    r->work *= (double)size_of(r, 0, rank - 1);
    if (in->op == OP_TRIANGULAR_SOLVE)
        join(r, FACTOR_PARALLEL, 1, free, 2, free);
}

/* JAX says how many dimensions are a batch. LAPACK and TopK imply it. */
static int64_t batch_rank(Rule *r, const Instr *in)
{
    Str stated = instr_note(in, "num_batch_dims");
    if (stated.at)
        return strtol(str_copy(r->arena, stated), NULL, 10);
    if (instr_calls_target(in, "TopK"))
        return rank_of(r, 0) - 1;
    return str_starts_with(attr(in, ATTR_CUSTOM_CALL_TARGET).text, "lapack_") ? rank_of(r, 0) - 2
                                                                              : 0;
}

static void custom_call(Rule *r, const Instr *in)
{
    if (!in->operand_count || (instr_has_effect(in) && !custom_call_is_marker(in)))
        return;
    r->passes_through = custom_call_is_marker(in);
    int64_t count = r->passes_through ? rank_of(r, 0) : batch_rank(r, in);
    for (int term = 0; term < r->term_count; term++)
        for (int dim = 0; dim < count; dim++)
            if (dim >= rank_of(r, term) || size_of(r, term, dim) != size_of(r, 0, dim))
                return;
    join_leading(r, count, !r->passes_through);
}

/* A collective of the program's own works along manual axes or replicas, so others pass through. */
static void collective(Rule *r, const Instr *in)
{
    for (int i = 0; r->term_count == 2 * r->operand_count && i < r->operand_count; i++)
        for (int dim = 0; dim < rank_of(r, i); dim++)
            if (!ints_contain(attr_ints(in, ATTR_DIMENSIONS), dim) &&
                (in->op != OP_ALL_TO_ALL || in->operand_count == 1))
                join(r, FACTOR_PARALLEL, i, dim, r->operand_count + i, dim);
}

static const struct {
    Describe *describe;
    bool passes_through;
} rules[OP_COUNT] = {
    [OP_CONSTANT] = {constant, true},
    [OP_IOTA] = {elementwise, true},
    [OP_COPY] = {elementwise, true},
    [OP_MAP] = {map, true},
    [OP_BITCAST_CONVERT] = {bitcast_convert, true},
    [OP_BROADCAST] = {broadcast, true},
    [OP_TRANSPOSE] = {transpose, true},
    [OP_RESHAPE] = {reshape, true},
    [OP_REVERSE] = {reverse, true},
    [OP_SLICE] = {slice, true},
    [OP_PAD] = {pad, true},
    [OP_CONCATENATE] = {concatenate, true},
    [OP_DYNAMIC_SLICE] = {dynamic_slice, true},
    [OP_DYNAMIC_UPDATE_SLICE] = {dynamic_update_slice, true},
    [OP_GATHER] = {gather, false},
    [OP_SCATTER] = {scatter, false},
    [OP_DOT] = {factors_of_dot, false},
    [OP_RAGGED_DOT] = {factors_of_dot, false},
    [OP_CONVOLUTION] = {factors_of_convolution, false},
    [OP_REDUCE] = {factors_of_reduce, false},
    [OP_REDUCE_WINDOW] = {factors_of_reduce_window, false},
    [OP_SELECT_AND_SCATTER] = {factors_of_select_and_scatter, false},
    [OP_SORT] = {sort, false},
    [OP_TOPK] = {topk, false},
    [OP_FFT] = {fft, false},
    [OP_CHOLESKY] = {matrices, false},
    [OP_TRIANGULAR_SOLVE] = {matrices, false},
    [OP_CUSTOM_CALL] = {custom_call, false},
    [OP_ALL_REDUCE] = {collective, true},
    [OP_ALL_GATHER] = {collective, true},
    [OP_REDUCE_SCATTER] = {collective, true},
    [OP_ALL_TO_ALL] = {collective, true},
    [OP_COLLECTIVE_PERMUTE] = {collective, true},
    [OP_COLLECTIVE_BROADCAST] = {collective, true},
};

const Rule *rule_of(Arena *arena, const Instr *in)
{
    bool is_elementwise = op_has(in->op, TRAIT_ELEMENTWISE);
    if ((!is_elementwise && !rules[in->op].describe) || in->shape->depth > 1)
        return NULL;
    ShapeList results = shape_leaves(arena, in->shape);
    Rule *r = NEW(arena, Rule);
    *r = (Rule){arena,
                in,
                .operand_count = in->operand_count,
                .term_count = in->operand_count + results.count,
                .fold = OP_ADD,
                .passes_through = is_elementwise || rules[in->op].passes_through};
    r->terms = NEW_ARRAY(arena, Term, r->term_count);
    for (int i = 0; i < r->term_count; i++) {
        const Shape *s =
            i < in->operand_count ? in->operands[i]->shape : results.at[i - in->operand_count];
        if (!shape_is_array(s) || s->dynamic || s->element_count <= 0 || s->rank > MAX_RANK / 2)
            return NULL;
        r->terms[i].shape = s;
        r->work = fmax(r->work, (double)s->element_count);
    }
    (is_elementwise ? elementwise : rules[in->op].describe)(r, in);
    return r;
}
