#include "passes/partition/partition.h"

#include "passes/partition/passes.h"
#include "passes/plan.h"
#include "text/reader.h"

/* What has no factor rule is first spelled out in what has. Calls are inlined so that sums can stay
 * unreduced across them. */
static const PipelineStep steps[] = {
    STEP(upgrade),
    STEP(shardy_xla),
    STEP(async_to_sync),
    STEP(defuser),
    STEP(batchnorm_expander),
    STEP(scan_expander),
    STEP(call_inliner),
    STEP(dce),
    STEP(sharding_propagation),
    STEP(cse),
    STEP(spmd_partitioning),
    STEP(loop_all_reduce_motion),
};

bool module_is_partitioned(const Module *m)
{
    const char *suffix = strstr(m->entry->name, "_spmd");
    return module_note(m, WHOLE_SHAPES_NOTE).at || (suffix && (!suffix[5] || suffix[5] == '.'));
}

static bool is_tiled(const Sharding *s)
{
    bool tiled = s && s->kind == SHARDING_TILED;
    for (int64_t i = 0; s && i < s->elements.count; i++)
        tiled |= is_tiled(s->elements.at[i]);
    return tiled;
}

/* Outside a manual region, only a partitioned module speaks of other partitions. */
const Instr *module_awaits_partitioning(const Module *m)
{
    const Instr *tiled = NULL;
    bool communicates = false;
    if (module_is_partitioned(m) || module_is_scheduled(m))
        return NULL;
    FOR_EACH_COMPUTATION(c, m) {
        FOR_EACH_INSTR(in, c) {
            if (instr_bounds_manual(in) || instr_note(in, "xla.sdy.manual_axes").at)
                return in;
            if (!tiled && is_tiled(attr(in, ATTR_SHARDING).sharding))
                tiled = in;
            communicates |= in->op == OP_PARTITION_ID ||
                            (op_has(in->op, TRAIT_COLLECTIVE) && attr_present(in, ATTR_CHANNEL_ID));
        }
    }
    return communicates ? NULL : tiled;
}

bool module_partition(Module *m, PipelineOptions options, Diags *diags)
{
    bool is_sharded = module_partition_count(m) > 1 || module_note(m, "xla.sdy.meshes").at ||
                      module_awaits_partitioning(m);
    return module_is_partitioned(m) || !is_sharded ||
           pipeline_run(&(Pipeline){.top = ONCE("partition", steps)}, m, options, diags);
}

bool module_propagate_shardings(Module *m, Diags *diags)
{
    Pipeline pipeline = {.top = ONCE("propagate", steps)};
    while (steps[pipeline.top.steps.count - 1].pass != &pass_table[PASS_ROW_sharding_propagation])
        pipeline.top.steps.count--;
    return pipeline_run(&pipeline, m, (PipelineOptions){0}, diags);
}

/* Shared by the passes. */

/* Each leaf is kept track of, and tuples of tuples can have far more than their text shows. */
static bool has_few_leaves(const Module *m, Diags *diags)
{
    enum { MOST_LEAVES = 1 << 24 };
    int64_t left = MOST_LEAVES;
    FOR_EACH_COMPUTATION(c, m)
        FOR_EACH_INSTR(in, c)
            if ((left -= in->shape->node_count) < 0)
                return diag_error(diags, instr_place(in),
                                  "a module of over %d arrays is too large to partition",
                                  MOST_LEAVES);
    return true;
}

bool partitioning_begin(PassContext *cx, Annotations *annotations)
{
    static const PipelineStep flatten[] = {STEP(flatten_call_graph)};
    Module *m = cx->module;
    return !module_is_partitioned(m) && module_partition_count(m) > 1 &&
           pipeline_run(&(Pipeline){.top = ONCE("flatten", flatten)}, m, (PipelineOptions){0},
                        cx->diags) &&
           has_few_leaves(m, cx->diags) && annotations_open(annotations, cx->scratch, m, cx->diags);
}

Instr *build_marker(Builder *b, const char *target, const Shape *shape, Instr *x, const Sharding *s)
{
    Instr *marker = build(b, OP_CUSTOM_CALL, shape, INSTRS(x),
                          ATTRS(WITH(CUSTOM_CALL_TARGET, .text = str_of(target))));
    if (marker && s)
        attr_set(marker, ATTR_SHARDING, (AttrValue){.sharding = s});
    return marker;
}

bool instr_runs_computations(const Instr *in)
{
    return in->op == OP_CALL || in->op == OP_WHILE || in->op == OP_CONDITIONAL;
}

const Instr *instr_argument(const Instr *in, int callee, int parameter)
{
    return in->op == OP_WHILE ? in : in->operands[in->op == OP_CALL ? parameter : callee + 1];
}

bool instr_forwards(const Instr *in)
{
    return op_has(in->op, TRAIT_FORWARDS) || (in->op == OP_COPY && shape_is_tuple(in->shape));
}

bool instr_bounds_manual(const Instr *in)
{
    return (instr_calls_target(in, TO_MANUAL_TARGET) ||
            instr_calls_target(in, FROM_MANUAL_TARGET)) &&
           in->operand_count == 1 && shape_is_array(in->shape) &&
           in->shape->type == in->operands[0]->shape->type &&
           in->shape->rank == in->operands[0]->shape->rank;
}

Tiling tiling_pinned(Grid *g, Tiling outer, Tiling inner)
{
    Tiling pinned = {0}, manual = tiling_only(inner, MANUAL);
    FOR_EACH(cut, outer)
        if (cut->dim >= UNREDUCED && !tiling_admits(g, manual, cut->axis))
            tiling_add(g, &pinned, cut->axis, cut->dim);
    return pinned;
}

int64_t instr_placement(const Instr *in)
{
    const Sharding *s = attr(in, ATTR_SHARDING).sharding;
    s = s && s->elements.count ? s->elements.at[0] : s;
    return s && s->kind == SHARDING_MAXIMAL && instr_has_effect(in) ? max64(s->device, 0) : -1;
}

/* The boundary. */

static bool fits(WholeArray whole, const Shape *local, int64_t partitions)
{
    const Sharding *s = whole.sharding;
    if (!s || s->named || whole.shape->type != local->type || whole.shape->rank != local->rank)
        return false;
    bool is_cut = s->kind == SHARDING_TILED;
    bool ok = !is_cut ||
              (ints_product(s->tiles.dims) == partitions &&
               s->tiles.dims.count == local->rank + s->subgroups.count + s->last_tile_replicated);
    for (int dim = 0; ok && dim < local->rank; dim++)
        ok = local->dims.at[dim] ==
             shard_size(whole.shape->dims.at[dim], is_cut ? s->tiles.dims.at[dim] : 1);
    return ok;
}

static int64_t sharded_parts(const Shape *s)
{
    int64_t count = !shape_is_tuple(s) || !s->elements.count;
    for (int64_t i = 0; shape_is_tuple(s) && i < s->elements.count; i++)
        count += sharded_parts(s->elements.at[i]);
    return count;
}

static bool list_arrays(const Module *m, Arena *arena, const Shape *whole, const Shape *local,
                        const Sharding **shardings, WholeArrays *arrays)
{
    VEC(WholeArray) found = {0};
    ShapeList wholes = shape_leaves(arena, whole), locals = shape_leaves(arena, local);
    bool ok = wholes.count == locals.count;
    for (int64_t i = 0; ok && i < wholes.count; i++) {
        WholeArray array = {wholes.at[i], shardings[i]};
        ok = fits(array, locals.at[i], module_attr(m, ATTR_NUM_PARTITIONS).number);
        if (shape_is_array(array.shape))
            VEC_PUSH(arena, &found, array);
    }
    *arrays = (WholeArrays){found.at, found.count};
    return ok;
}

bool module_boundary(const Module *m, Module *owner, Boundary *boundary)
{
    Str text = module_note(m, WHOLE_SHAPES_NOTE);
    Diags ignored = {0};
    const Shape *both = text.at ? shape_parse(owner, WHOLE_SHAPES_NOTE, text, &ignored) : NULL;
    const Sharding *s = module_noted_sharding(m, SHARDINGS_NOTE, owner);
    diags_free(&ignored);
    if (!both || both->elements.count != 2 || !s || s->elements.count != sharded_parts(both))
        return false;
    const Sharding **leaves = sharding_leaves(&owner->arena, s, both);
    const Shape *parameters = both->elements.at[0], *result = both->elements.at[1];
    Signature local = computation_signature(m->entry);
    return list_arrays(m, &owner->arena, parameters, local.parameters, leaves, &boundary->inputs) &&
           list_arrays(m, &owner->arena, result, local.result, leaves + parameters->leaf_count,
                       &boundary->outputs);
}

Shard shard_of(WholeArray array, int64_t partition)
{
    const Sharding *s = array.sharding;
    int rank = array.shape->rank;
    Shard shard = {0};
    for (int dim = 0; dim < rank; dim++)
        shard.sizes[dim] = array.shape->dims.at[dim];
    if (s->kind != SHARDING_TILED) {
        *(s->kind == SHARDING_UNREDUCED ? &shard.term : &shard.copy) = partition;
        return shard;
    }
    int64_t position = ints_product(s->tiles.dims) - 1;
    while (position > 0 && devices_at(&s->tiles, position) != partition)
        position--;
    for (int64_t dim = s->tiles.dims.count - 1; dim >= 0; dim--) {
        int64_t tiles = s->tiles.dims.at[dim], index = position % tiles;
        position /= tiles;
        if (dim < rank) {
            int64_t size = shard.sizes[dim], each = shard_size(size, tiles);
            shard.starts[dim] = min64(index * each, size);
            shard.sizes[dim] = min64(each, size - shard.starts[dim]);
        } else if (s->subgroups.count && s->subgroups.at[dim - rank] == SHARDING_UNREDUCED) {
            shard.term = index;
        } else {
            shard.copy = shard.copy * tiles + index;
        }
    }
    return shard;
}
