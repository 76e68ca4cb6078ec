#include "analysis/access.h"

enum { MAX_CONCATENATED = 32 }; /* Operands: each adds a case to the kernel. */

/* The operand of one access, and the element that reads it. */
typedef struct {
    Accessor *accessor;
    Indices *table;
    Arena *arena;
    const Instr *in;
    int operand;
    const Index *at, *within;
    Ints dims, operand_dims;
    const int64_t *operand_strides;
    Access access;
} Reader;

bool instr_is_view(const Instr *in)
{
    return in->op == OP_RESHAPE || in->op == OP_BROADCAST || in->op == OP_TRANSPOSE ||
           in->op == OP_REVERSE || in->op == OP_SLICE || in->op == OP_DYNAMIC_SLICE;
}

bool instr_is_reduction(const Instr *in)
{
    return in->op == OP_REDUCE || in->op == OP_REDUCE_WINDOW;
}

const Shape *instr_array_shape(const Instr *in)
{
    return shape_is_tuple(in->shape) ? in->shape->elements.at[0] : in->shape;
}

static int64_t *dense_strides(Arena *arena, Ints dims)
{
    int64_t *strides = NEW_ARRAY(arena, int64_t, dims.count);
    for (int64_t axis = dims.count - 1, stride = 1; axis >= 0; stride *= dims.at[axis--])
        strides[axis] = stride;
    return strides;
}

static const int64_t *select_strides(const Reader *r, const int64_t *strides, Ints axes)
{
    return ints_select(r->arena, (Ints){strides, MAX_RANK}, axes).at;
}

static int64_t *zero_strides(const Reader *r)
{
    return NEW_ARRAY(r->arena, int64_t, r->dims.count);
}

static void add(Reader *r, const Index *x, int64_t scale)
{
    r->access.offset = index_add(r->table, r->access.offset, x, scale);
}

static void add_restrided(Reader *r, const int64_t *strides)
{
    add(r, index_restride(r->table, r->at, r->dims, strides), 1);
}

static void guard(Reader *r, const Index *not_negative)
{
    if (not_negative->low < 0)
        VEC_PUSH(r->arena, &r->access.guards, not_negative);
}

/* Moves to a coordinate that only counts if it is in [0, last]. */
static void add_guarded(Reader *r, const Index *coordinate, int64_t last, int64_t stride)
{
    guard(r, coordinate);
    guard(r, index_affine(r->table, coordinate, -1, last));
    add(r, index_clamp(r->table, coordinate, 0, last), stride);
}

/* Moves along an axis whose elements have been put `spacing` apart. */
static void add_spaced(Reader *r, int64_t axis, const Index *position, int64_t spacing)
{
    guard(r, index_affine(r->table, index_mod(r->table, position, spacing), -1, 0));
    add_guarded(r, index_div(r->table, position, spacing), r->operand_dims.at[axis] - 1,
                r->operand_strides[axis]);
}

static const Index *coordinate(const Reader *r, int64_t axis)
{
    return index_coordinate(r->table, r->at, r->dims, axis);
}

static const Index *scalar_start(const Reader *r, int64_t operand, int64_t last)
{
    return r->accessor->start(r->accessor, r->in->operands[operand], index_constant(r->table, 0), 0,
                              last);
}

/* Also for the scalar bounds of a clamp, and the like. */
static void read_same(Reader *r)
{
    if (r->operand_dims.count)
        add(r, r->at, 1);
}

static void read_broadcast(Reader *r)
{
    Ints axes = attr_ints(r->in, ATTR_DIMENSIONS);
    int64_t *strides = zero_strides(r);
    for (int64_t i = 0; i < axes.count; i++)
        strides[axes.at[i]] = r->operand_dims.at[i] == 1 ? 0 : r->operand_strides[i];
    add_restrided(r, strides);
}

static void read_transpose(Reader *r)
{
    add_restrided(r, select_strides(r, r->operand_strides, attr_ints(r->in, ATTR_DIMENSIONS)));
}

static void read_reverse(Reader *r)
{
    int64_t *strides = dense_strides(r->arena, r->dims);
    Ints axes = attr_ints(r->in, ATTR_DIMENSIONS);
    FOR_EACH(axis, axes) {
        add(r, index_constant(r->table, r->dims.at[*axis] - 1), strides[*axis]);
        strides[*axis] = -strides[*axis];
    }
    add_restrided(r, strides);
}

static void read_slice(Reader *r)
{
    Slice slice = attr(r->in, ATTR_SLICE).slice;
    int64_t *strides = zero_strides(r);
    for (int64_t axis = 0; axis < slice.count; axis++) {
        add(r, index_constant(r->table, slice.at[axis].start), r->operand_strides[axis]);
        if (r->dims.at[axis] > 1)
            strides[axis] = r->operand_strides[axis] * slice.at[axis].stride;
    }
    add_restrided(r, strides);
}

/* The box of r->dims within the operand, whose starts are the last operands. */
static void read_dynamic_slice(Reader *r)
{
    for (int64_t axis = 0; axis < r->dims.count; axis++) {
        int64_t operand = r->in->operand_count - r->dims.count + axis;
        add(r, scalar_start(r, operand, r->operand_dims.at[axis] - r->dims.at[axis]),
            r->operand_strides[axis]);
    }
    add_restrided(r, r->operand_strides);
}

static void read_dynamic_update_slice(Reader *r)
{
    if (r->operand == 0) {
        read_same(r);
        return;
    }
    int64_t *strides = zero_strides(r);
    for (int64_t axis = 0; axis < r->dims.count; axis++) {
        int64_t slack = r->dims.at[axis] - r->operand_dims.at[axis];
        const Index *start = scalar_start(r, 2 + axis, slack);
        if (slack)
            add_spaced(r, axis, index_add(r->table, coordinate(r, axis), start, -1), 1);
        else
            strides[axis] = r->operand_strides[axis];
    }
    add_restrided(r, strides);
}

static void read_pad(Reader *r)
{
    if (r->operand == 1)
        return;
    Padding padding = attr(r->in, ATTR_PADDING).padding;
    int64_t *strides = zero_strides(r);
    for (int64_t axis = 0; axis < padding.count; axis++) {
        PadDim pad = padding.at[axis];
        if (pad.low || pad.high || pad.interior)
            add_spaced(r, axis, index_affine(r->table, coordinate(r, axis), 1, -pad.low),
                       r->operand_dims.at[axis] > 1 ? pad.interior + 1 : 1);
        else
            strides[axis] = r->operand_strides[axis];
    }
    add_restrided(r, strides);
}

/* Seen as [outer, inner], where the operands lie side by side along `inner`. Where it costs no
 * division, only the axis itself is clamped, so that what follows it stays in order. */
static void read_concatenate(Reader *r)
{
    int64_t axis = attr_ints(r->in, ATTR_DIMENSIONS).at[0], minor = r->operand_strides[axis];
    int64_t whole = r->dims.at[axis] * minor, part = r->operand_dims.at[axis] * minor;
    const Index *inner = index_mod(r->table, r->at, whole);
    add(r, index_div(r->table, r->at, whole), part);
    int64_t unit = part ? index_free_divisor(r->table, inner, minor) : 1;
    const Index *position = index_add(r->table, inner, r->within, -minor);
    add(r, index_mod(r->table, position, unit), 1);
    add_guarded(r, index_div(r->table, position, unit), part / unit - 1, unit);
}

Ints reduction_dims(Arena *arena, const Instr *in)
{
    if (in->op == OP_REDUCE)
        return ints_select(arena, in->operands[0]->shape->dims,
                           ints_sorted(arena, attr_ints(in, ATTR_DIMENSIONS)));
    Window window = attr(in, ATTR_WINDOW).window;
    IntVec sizes = {0};
    FOR_EACH(dim, window)
        VEC_PUSH(arena, &sizes, dim->size);
    return ints_of(sizes);
}

static void read_reduce(Reader *r)
{
    if (r->operand >= r->in->operand_count / 2)
        return;
    Ints reduced = ints_sorted(r->arena, attr_ints(r->in, ATTR_DIMENSIONS));
    Ints kept = ints_complement(r->arena, reduced, r->operand_dims.count);
    add_restrided(r, select_strides(r, r->operand_strides, kept));
    add(r,
        index_restride(r->table, r->within, reduction_dims(r->arena, r->in),
                       select_strides(r, r->operand_strides, reduced)),
        1);
}

static void read_reduce_window(Reader *r)
{
    if (r->operand >= r->in->operand_count / 2)
        return;
    Window window = attr(r->in, ATTR_WINDOW).window;
    Ints box = reduction_dims(r->arena, r->in);
    int64_t *strides = zero_strides(r);
    for (int64_t axis = 0; axis < window.count; axis++) {
        WindowDim w = window.at[axis];
        const Index *tap = index_coordinate(r->table, r->within, box, axis);
        const Index *position = index_affine(r->table, tap, w.window_dilation, -w.pad_low);
        if (w.pad_low <= 0 && w.pad_high <= 0 && w.base_dilation == 1) {
            add(r, position, r->operand_strides[axis]);
            strides[axis] = r->dims.at[axis] > 1 ? r->operand_strides[axis] * w.stride : 0;
        } else {
            add_spaced(r, axis, index_add(r->table, position, coordinate(r, axis), w.stride),
                       w.base_dilation);
        }
    }
    add_restrided(r, strides);
}

/* The attributes that gather and scatter have in common. */
typedef struct {
    const Instr *indices;
    Ints index_map, operand_batching, index_batching;
    Ints window_axes; /* Of the operand. */
    Ints index_axes;  /* Of the indices: all but the index vector's. */
    int64_t vector_axis;
} Windows;

static Windows windows_of(Arena *arena, const Instr *in)
{
    bool gathers = in->op == OP_GATHER;
    Windows w = {
        .indices = in->operands[gathers ? 1 : in->operand_count / 2],
        .index_map = attr_ints(in, gathers ? ATTR_START_INDEX_MAP : ATTR_SCATTER_INDEX_MAP),
        .operand_batching =
            attr_ints(in, gathers ? ATTR_OPERAND_BATCHING_DIMS : ATTR_INPUT_BATCHING_DIMS),
        .index_batching =
            attr_ints(in, gathers ? ATTR_START_BATCHING_DIMS : ATTR_SCATTER_BATCHING_DIMS),
        .vector_axis = attr_int(in, ATTR_INDEX_VECTOR_DIM),
    };
    Ints dropped = attr_ints(in, gathers ? ATTR_COLLAPSED_SLICE_DIMS : ATTR_INSERTED_WINDOW_DIMS);
    w.window_axes = ints_complement(arena, ints_concat(arena, dropped, w.operand_batching),
                                    in->operands[0]->shape->rank);
    int rank = w.indices->shape->rank;
    w.index_axes = ints_complement(arena, (Ints){&w.vector_axis, w.vector_axis < rank}, rank);
    return w;
}

/* Moves to the start of the window that r->at chooses, whose `batch_axes` run over the indices.
 * A window that does not fit is clamped for a gather, and dropped for a scatter. */
static void add_window_start(Reader *r, Windows w, Ints batch_axes, Ints sizes)
{
    const int64_t *index_strides = dense_strides(r->arena, w.indices->shape->dims);
    int64_t *to_indices = zero_strides(r), *to_operand = zero_strides(r);
    for (int64_t i = 0; i < batch_axes.count; i++) {
        int64_t pair = ints_find(w.index_batching, w.index_axes.at[i]);
        to_indices[batch_axes.at[i]] = index_strides[w.index_axes.at[i]];
        if (pair >= 0)
            to_operand[batch_axes.at[i]] = r->operand_strides[w.operand_batching.at[pair]];
    }
    add_restrided(r, to_operand);
    const Index *vector = index_restride(r->table, r->at, r->dims, to_indices);
    int64_t margin = r->in->op == OP_SCATTER;
    for (int64_t i = 0; i < w.index_map.count; i++) {
        int64_t axis = w.index_map.at[i], last = r->operand_dims.at[axis] - sizes.at[axis];
        const Index *offset =
            index_affine(r->table, vector, 1, i ? i * index_strides[w.vector_axis] : 0);
        add_guarded(r, r->accessor->start(r->accessor, w.indices, offset, -margin, last + margin),
                    last, r->operand_strides[axis]);
    }
}

static void read_gather(Reader *r)
{
    Windows w = windows_of(r->arena, r->in);
    Ints offset_axes = attr_ints(r->in, ATTR_OFFSET_DIMS);
    int64_t *strides = zero_strides(r), *sizes = NEW_ARRAY(r->arena, int64_t, MAX_RANK);
    for (int64_t axis = 0; axis < r->operand_dims.count; axis++)
        sizes[axis] = max64(attr_ints(r->in, ATTR_SLICE_SIZES).at[axis], 1);
    for (int64_t i = 0; i < offset_axes.count; i++)
        strides[offset_axes.at[i]] = r->operand_strides[w.window_axes.at[i]];
    add_restrided(r, strides);
    add_window_start(r, w, ints_complement(r->arena, offset_axes, r->dims.count),
                     (Ints){sizes, r->operand_dims.count});
}

static void (*const readers[OP_COUNT])(Reader *r) = {
    [OP_RESHAPE] = read_same,
    [OP_BROADCAST] = read_broadcast,
    [OP_TRANSPOSE] = read_transpose,
    [OP_REVERSE] = read_reverse,
    [OP_SLICE] = read_slice,
    [OP_DYNAMIC_SLICE] = read_dynamic_slice,
    [OP_DYNAMIC_UPDATE_SLICE] = read_dynamic_update_slice,
    [OP_PAD] = read_pad,
    [OP_CONCATENATE] = read_concatenate,
    [OP_GATHER] = read_gather,
    [OP_REDUCE] = read_reduce,
    [OP_REDUCE_WINDOW] = read_reduce_window,
};

bool instr_is_loopable(const Instr *in)
{
    if (in->op == OP_CONCATENATE)
        return in->operand_count <= MAX_CONCATENATED;
    if (in->op == OP_BITCAST_CONVERT)
        return type_bits(in->shape->type) == type_bits(in->operands[0]->shape->type);
    if (in->op == OP_DYNAMIC_SLICE || in->op == OP_DYNAMIC_UPDATE_SLICE)
        return in->operand_count == access_data_operands(in) + in->shape->rank &&
               (!in->shape->rank || !in->operands[in->operand_count - 1]->shape->rank);
    return readers[in->op] || in->op == OP_IOTA ||
           (op_has(in->op, TRAIT_ELEMENTWISE) && in->op != OP_STOCHASTIC_CONVERT);
}

int access_data_operands(const Instr *in)
{
    if (in->op == OP_DYNAMIC_SLICE || in->op == OP_GATHER)
        return 1;
    return in->op == OP_DYNAMIC_UPDATE_SLICE ? 2 : in->operand_count;
}

static Reader reader_new(Accessor *accessor, const Instr *in, int operand, const Index *at,
                         Ints dims)
{
    Indices *table = accessor->indices;
    Arena *arena = table->interned.arena;
    Ints operand_dims = in->operands[operand]->shape->dims;
    return (Reader){accessor,
                    table,
                    arena,
                    in,
                    operand,
                    at,
                    NULL,
                    dims,
                    operand_dims,
                    dense_strides(arena, operand_dims),
                    {.offset = index_constant(table, 0)}};
}

static Access reader_finish(const Reader *r)
{
    FOR_EACH(guard, r->access.guards)
        if ((*guard)->high < 0)
            return (Access){0};
    return r->access;
}

Access access_operand(Accessor *accessor, const Instr *in, int operand, const Index *at,
                      const Index *within)
{
    const Shape *shape = in->operands[operand]->shape;
    if (shape->element_count == 0)
        return (Access){0};
    if (!readers[in->op])
        return (Access){.offset = shape->rank ? at : index_constant(accessor->indices, 0)};
    Reader r = reader_new(accessor, in, operand, at, instr_array_shape(in)->dims);
    r.within = within;
    readers[in->op](&r);
    return reader_finish(&r);
}

const Index *access_updated(Accessor *accessor, const Instr *in, const Index *at)
{
    Reader r = reader_new(accessor, in, 0, at, in->operands[1]->shape->dims);
    read_dynamic_slice(&r);
    return r.access.offset;
}

static const Shape *scatter_updates(const Instr *in)
{
    return in->operands[in->operand_count - 1]->shape;
}

/* The size of a window along each axis of the operand. */
static Ints scatter_window_sizes(Arena *arena, const Instr *in, Windows w)
{
    int rank = in->operands[0]->shape->rank;
    int64_t *sizes = NEW_ARRAY(arena, int64_t, rank);
    for (int axis = 0; axis < rank; axis++) {
        int64_t i = ints_find(w.window_axes, axis);
        sizes[axis] =
            i < 0 ? 1 : scatter_updates(in)->dims.at[attr_ints(in, ATTR_UPDATE_WINDOW_DIMS).at[i]];
    }
    return (Ints){sizes, rank};
}

ScatterBox scatter_box(Arena *arena, const Instr *in)
{
    Ints dims = scatter_updates(in)->dims, window_axes = attr_ints(in, ATTR_UPDATE_WINDOW_DIMS);
    ScatterBox box = {ints_without(arena, dims, window_axes), ints_select(arena, dims, window_axes),
                      true, 1};
    Windows w = windows_of(arena, in);
    for (int64_t i = 0;
         i < w.index_axes.count && ints_contain(w.index_batching, w.index_axes.at[i]); i++)
        box.independent *= max64(box.batch_dims.at[i], 1);
    Ints sizes = scatter_window_sizes(arena, in, w);
    FOR_EACH(axis, w.index_map)
        box.disjoint &=
            sizes.at[*axis] == 1 || sizes.at[*axis] == in->operands[0]->shape->dims.at[*axis];
    return box;
}

const Index *access_scatter_update(Accessor *accessor, const Instr *in, const Index *batch,
                                   const Index *within)
{
    Reader r = reader_new(accessor, in, in->operand_count - 1, batch, NO_INTS);
    ScatterBox box = scatter_box(r.arena, in);
    Ints window_axes = attr_ints(in, ATTR_UPDATE_WINDOW_DIMS);
    Ints batch_axes = ints_complement(r.arena, window_axes, r.operand_dims.count);
    return index_add(r.table,
                     index_restride(r.table, batch, box.batch_dims,
                                    select_strides(&r, r.operand_strides, batch_axes)),
                     index_restride(r.table, within, box.window_dims,
                                    select_strides(&r, r.operand_strides, window_axes)),
                     1);
}

Access access_scatter_target(Accessor *accessor, const Instr *in, const Index *batch,
                             const Index *within)
{
    ScatterBox box = scatter_box(accessor->indices->interned.arena, in);
    Reader r = reader_new(accessor, in, 0, batch, box.batch_dims);
    Windows w = windows_of(r.arena, in);
    add(&r,
        index_restride(r.table, within, box.window_dims,
                       select_strides(&r, r.operand_strides, w.window_axes)),
        1);
    add_window_start(&r, w, ints_range(r.arena, 0, box.batch_dims.count),
                     scatter_window_sizes(r.arena, in, w));
    return reader_finish(&r);
}
