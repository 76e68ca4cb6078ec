/* Builds the moves of a route, and the collectives and tables that they are made of. */
#include "passes/partition/spmd.h"

/* What a device knows of itself. */

Instr *build_by_tile(Spmd *s, Tiling axes, const int64_t *by_tile)
{
    Builder *b = &s->b;
    int count = s->grid->devices;
    int64_t *by_device = NEW_ARRAY(s->arena, int64_t, count);
    bool varies = false;
    for (int device = 0; device < count; device++) {
        by_device[device] = by_tile[tile_index(s->grid, axes, device)];
        varies |= by_device[device] != by_device[0];
    }
    Instr **id = (Instr **)map_str_slot(&s->tables, STR("partition-id"));
    Str key = {(const char *)by_device, count * (int64_t)sizeof *by_device};
    Instr **entry = (Instr **)map_str_slot(&s->tables, key);
    if (!*entry && !varies)
        *entry = build_scalar_int(b, s->index_type, by_device[0]);
    if (*entry)
        return *entry;
    if (!*id)
        *id = build(b, OP_PARTITION_ID, NULL, NO_INSTRS, NO_ATTRIBUTES);
    Instr *table = build_vector(b, s->index_type, (Ints){by_device, count});
    return *entry = build_slice_without_axis(b, table, 0, *id);
}

Instr *build_tile_offset(Spmd *s, Tiling axes, int64_t step)
{
    int tiles = tile_count(s->grid, axes);
    int64_t *offsets = NEW_ARRAY(s->arena, int64_t, tiles);
    for (int i = 0; i < tiles; i++)
        offsets[i] = i * step;
    return build_by_tile(s, axes, offsets);
}

Instr *build_only_on(Spmd *s, Tiling axes, int64_t tile, Instr *x, Instr *otherwise)
{
    Builder *b = &s->b;
    if (!x || !axes.count)
        return x;
    Instr *is_here = build_compare_int(b, COMPARE_EQ, build_tile_offset(s, axes, 1), tile);
    return build_select(b, build_broadcast_scalar(b, is_here, shape_with_type(x->shape, TYPE_PRED)),
                        x, build_broadcast_scalar(b, otherwise, x->shape));
}

Instr *build_nothing(Builder *b, Type type)
{
    return build_scalar(b, type, -0.0);
}

/* Collectives. */

static Devices order_along(Spmd *s, Arena *arena, Tiling held, Tiling axes)
{
    Tiling others = tiling_minus(tiling_merged(s->grid, held, s->occasion.manual), axes);
    return grid_order(s->grid, arena, others, axes);
}

/* With global ids, each replica has the groups of the first, shifted. */
static const ReplicaGroups *groups_along(Spmd *s, Tiling held, Tiling axes, bool is_global)
{
    Module *m = s->cx->module;
    Arena *arena = &m->arena;
    int64_t replicas = is_global ? module_attr(m, ATTR_REPLICA_COUNT).number : 1;
    int64_t devices = s->grid->devices, size = tile_count(s->grid, axes);
    int64_t count = replicas * devices / size;
    Devices order = order_along(s, arena, held, axes);
    ReplicaGroups *groups = NEW(arena, ReplicaGroups);
    if (!order.ids.count && replicas == 1) {
        order.dims = ints_copy(arena, INTS(count, size));
        *groups = (ReplicaGroups){GROUPS_IOTA, .iota = order};
        return groups;
    }
    Ints *lists = NEW_ARRAY(arena, Ints, count);
    int64_t *ids = NEW_ARRAY(arena, int64_t, count * size);
    for (int64_t i = 0; i < count * size; i++)
        ids[i] = i / devices * devices + devices_at(&order, i % devices);
    for (int64_t i = 0; i < count; i++)
        lists[i] = (Ints){ids + i * size, size};
    groups->listed = (IntLists){lists, count};
    return groups;
}

static Instr *build_collective(Spmd *s, Opcode op, Instr *x, Attrs attrs)
{
    const Occasion *o = &s->occasion;
    Arena *arena = &s->cx->module->arena;
    Pairs notes = pairs_with(arena, (Pairs){0}, FROM_NOTE,
                             tiling_text(&s->annotations, o->from_shape, o->from));
    Str to = tiling_text(&s->annotations, o->to_shape, o->to);
    if (o->is_step)
        to = str_of(arena_printf(arena, "%s by %s", to.at, op_name(s->b.origin->op)));
    notes = pairs_with(arena, notes, TO_NOTE, to);
    attrs = attrs_with(s->arena, attrs, WITH(CHANNEL_ID, .number = ++s->channel));
    attrs = attrs_with(s->arena, attrs, WITH(FRONTEND_ATTRIBUTES, .pairs = notes));
    return build(&s->b, op, NULL, INSTRS(x), attrs);
}

static Computation *reducer_for(Spmd *s, Opcode fold, Type type)
{
    Computation **known = &s->reducers[type][fold];
    if (!*known)
        *known = build_reducer(&s->b, type == TYPE_PRED ? op_on_preds(fold) : fold, type);
    return *known;
}

/* `dim` and `fold` count only for the opcodes that take them. */
static Instr *build_among(Spmd *s, Opcode op, Instr *x, Tiling held, Tiling axes, int dim,
                          Opcode fold)
{
    if (!x)
        return NULL;
    bool is_global = op_attr_slot(op, ATTR_USE_GLOBAL_DEVICE_IDS);
    Attrs attrs =
        attrs_with(s->arena, NO_ATTRIBUTES,
                   WITH(REPLICA_GROUPS, .groups = groups_along(s, held, axes, is_global)));
    if (is_global)
        attrs = attrs_with(s->arena, attrs, WITH(USE_GLOBAL_DEVICE_IDS, .number = true));
    if (op_attr_slot(op, ATTR_DIMENSIONS))
        attrs =
            attrs_with(s->arena, attrs, WITH(DIMENSIONS, .ints = ints_repeat(s->arena, dim, 1)));
    if (op_attr_slot(op, ATTR_TO_APPLY))
        attrs = attrs_with(s->arena, attrs,
                           WITH(TO_APPLY, .computation = reducer_for(s, fold, x->shape->type)));
    return build_collective(s, op, x, attrs);
}

Instr *build_all_gather(Spmd *s, Instr *x, Tiling held, Tiling axes, int dim)
{
    return build_among(s, OP_ALL_GATHER, x, held, axes, dim, OP_COUNT);
}

/* `targets` is by device, with -1 for those that send nothing. */
static Instr *build_permute(Spmd *s, Instr *x, const int *targets)
{
    Arena *arena = &s->cx->module->arena;
    VEC(Ints) pairs = {0};
    for (int device = 0; device < s->grid->devices; device++)
        if (targets[device] >= 0)
            VEC_PUSH(arena, &pairs, ints_copy(arena, INTS(device, targets[device])));
    return build_collective(s, OP_COLLECTIVE_PERMUTE, x,
                            ATTRS(WITH(SOURCE_TARGET_PAIRS, .lists = {pairs.at, pairs.count})));
}

Instr *build_permute_along(Spmd *s, Instr *x, Tiling held, Tiling axes, const int *target_of)
{
    Devices order = order_along(s, s->arena, held, axes);
    int tiles = tile_count(s->grid, axes), *targets = NEW_ARRAY(s->arena, int, s->grid->devices);
    for (int i = 0; i < s->grid->devices; i++) {
        int target = target_of[i % tiles];
        targets[devices_at(&order, i)] =
            target < 0 ? -1 : devices_at(&order, i - i % tiles + target);
    }
    return build_permute(s, x, targets);
}

/* Moves. */

/* A device that has the tile that it needs keeps it. The others pair up in order. */
static Instr *build_relocation(Spmd *s, Instr *x, Tiling from, Tiling to)
{
    const Grid *g = s->grid;
    Devices needers = grid_order(g, s->arena, to, REPLICATED);
    int copies = g->devices / tile_count(g, to), *targets = NEW_ARRAY(s->arena, int, g->devices);
    int *served = NEW_ARRAY(s->arena, int, tile_count(g, to));
    for (int device = 0; device < g->devices; device++) {
        int tile = tile_index(g, from, device), target = device;
        if (tile_index(g, to, device) != tile)
            do
                target = devices_at(&needers, tile * copies + served[tile]++);
            while (tile_index(g, from, target) == tile);
        targets[device] = target;
    }
    return build_permute(s, x, targets);
}

static Instr *build_resized(Builder *b, Instr *x, int dim, int64_t size)
{
    int64_t more = x ? size - x->shape->dims.at[dim] : 0;
    if (more <= 0)
        return more ? build_slice_axis(b, x, dim, 0, size) : x;
    return build_pad_axis(b, x, build_scalar_int(b, x->shape->type, 0), dim,
                          (PadDim){.high = more});
}

/* Dimension `at` of x runs over the tiles of `axes`, as the major part of it. Makes each of those
 * axes the major part of its own dimension instead. */
static Instr *build_interleaved(Spmd *s, Instr *x, int at, Tiling axes)
{
    if (!x)
        return NULL;
    IntVec split = {0}, order = {0}, merged = {0};
    int rank = x->shape->rank, next = at;
    for (int dim = 0; dim < rank; dim++) {
        for (int i = 0; dim == at && i < axes.count; i++)
            VEC_PUSH(s->arena, &split, axis_size(s->grid, axes.at[i].axis));
        int64_t size = x->shape->dims.at[dim] / (dim == at ? tile_count(s->grid, axes) : 1);
        VEC_PUSH(s->arena, &split, size);
        for (int i = tiling_only(axes, dim).count; i > 0; i--)
            VEC_PUSH(s->arena, &order, next++);
        VEC_PUSH(s->arena, &order, dim < at ? dim : dim + axes.count);
        VEC_PUSH(s->arena, &merged, size * tiles_along(s->grid, axes, dim));
    }
    if (ints_are_iota(ints_of(order)))
        return build_with_dims(&s->b, x, ints_of(merged));
    x = build_transpose(&s->b, build_reshape(&s->b, x, ints_of(split)), ints_of(order));
    return build_reshape(&s->b, x, ints_of(merged));
}

/* Where a device's own part is, when `axes` cut dimension `cut` into parts of those sizes. */
static Instrs build_starts(Spmd *s, Tiling axes, int cut, Ints sizes)
{
    Instr **starts = NEW_ARRAY(s->arena, Instr *, sizes.count);
    for (int dim = 0; dim < sizes.count; dim++)
        starts[dim] = build_tile_offset(s, dim == cut ? axes : REPLICATED, sizes.at[dim]);
    return (Instrs){starts, sizes.count};
}

static Instr *build_embedded(Spmd *s, Instr *x, Tiling axes, int dim)
{
    Builder *b = &s->b;
    Ints part = x->shape->dims;
    int64_t *whole = COPY_ARRAY(s->arena, part.at, part.count);
    whole[dim] *= tile_count(s->grid, axes);
    Instr *nothing =
        build_broadcast(b, build_nothing(b, x->shape->type), (Ints){whole, part.count}, NO_INTS);
    return build_dynamic_update_slice(b, nothing, x, build_starts(s, axes, dim, part));
}

static Instr *build_move(Spmd *s, Instr *x, Tiling held, const Move *m, Ints sizes, Opcode fold)
{
    int first = m->axes.at[0].dim;
    switch (m->kind) {
    case MOVE_SLICE:
        return build_dynamic_slice(&s->b, x, build_starts(s, m->axes, m->dim, sizes), sizes);
    case MOVE_REDUCE_SCATTER:
        return build_among(s, OP_REDUCE_SCATTER, x, held, m->axes, m->dim, fold);
    case MOVE_ALL_REDUCE:
        return build_among(s, OP_ALL_REDUCE, x, held, m->axes, 0, fold);
    case MOVE_ALL_TO_ALL:
        x = build_among(s, OP_ALL_TO_ALL, x, held, m->axes, m->dim, fold);
        return build_interleaved(s, x, m->dim, m->axes);
    case MOVE_PERMUTE:
        return build_relocation(s, x, held, m->after);
    case MOVE_ALL_GATHER:
        return build_interleaved(s, build_all_gather(s, x, held, m->axes, first), first, m->axes);
    case MOVE_EMBED:
        return build_embedded(s, x, m->axes, first);
    default:
        return build_only_on(s, m->axes, 0, x, build_nothing(&s->b, x->shape->type));
    }
}

Instr *reshard(Spmd *s, const Value *v, Version from, Tiling to, Opcode fold)
{
    if (!from.local || tiling_equal(from.tiling, to))
        return from.local;
    if (v->shape->element_count == 0)
        return build_zeros(&s->b, shard_shape(s, v->shape, to));
    Occasion outer = s->occasion;
    s->occasion = (Occasion){v->shape, v->shape, from.tiling, to, .manual = v->manual};
    Tiling held = tiling_merged(s->grid, from.tiling, v->manual);
    const Route *route =
        route_between(&s->routes, v->shape, held, tiling_merged(s->grid, to, v->manual));
    Instr *x = from.local;
    for (const Move *m = route->moves.at; x && m < route->moves.at + route->moves.count; m++) {
        Ints sizes = shard_shape(s, v->shape, m->after)->dims;
        if (m->dim >= 0)
            x = build_resized(&s->b, x, m->dim, sizes.at[m->dim] * tile_count(s->grid, m->axes));
        x = build_move(s, x, held, m, sizes, fold);
        for (int dim = 0; dim < sizes.count; dim++)
            x = build_resized(&s->b, x, dim, sizes.at[dim]);
        held = m->after;
    }
    s->occasion = outer;
    return x;
}
