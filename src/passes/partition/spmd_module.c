/* What spmd-partitioning does to the module as a whole, before and after its computations. */
#include "ir/constant.h"
#include "passes/partition/spmd.h"

/* slice(pad(x)) = pad(x), with less or negative padding. The shards of the padded array would be
 * out of step with both ends, where this needs only a halo. */
static void merge_slice_of_pad(PassContext *cx, Instr *in)
{
    const Instr *pad = in->op == OP_SLICE ? in->operands[0] : NULL;
    if (!pad || pad->op != OP_PAD || instr_is_dynamic(pad) || instr_has_control_edges(pad))
        return;
    Padding old = attr(pad, ATTR_PADDING).padding;
    PadDim *merged = NEW_ARRAY(cx->scratch, PadDim, old.count);
    for (int dim = 0; dim < old.count; dim++) {
        SliceDim s = attr(in, ATTR_SLICE).slice.at[dim];
        int64_t padded = pad->shape->dims.at[dim], size = pad->operands[0]->shape->dims.at[dim];
        merged[dim] = (PadDim){old.at[dim].low - s.start, old.at[dim].high - (padded - s.limit), 0};
        bool overlaps = size + min64(merged[dim].low, 0) + min64(merged[dim].high, 0) > 0;
        if (s.stride != 1 || old.at[dim].interior || !overlaps || 2 * (s.limit - s.start) < padded)
            return;
    }
    Builder b = builder_before(in, cx->scratch);
    pass_replace_built(
        cx, &b, in,
        build_pad(&b, pad->operands[0], pad->operands[1], (Padding){merged, old.count}));
}

/* Whether the slice takes back just what the pad added. */
static bool undoes(const Instr *slice, const Instr *pad)
{
    bool ok = shape_same(slice->shape, pad->operands[0]->shape);
    for (int dim = 0; ok && dim < pad->shape->rank; dim++) {
        PadDim p = attr(pad, ATTR_PADDING).padding.at[dim];
        SliceDim s = attr(slice, ATTR_SLICE).slice.at[dim];
        ok = s.start == p.low && s.stride == 1 && p.high >= 0 && !p.interior;
    }
    return ok;
}

/* JAX writes the gradient of a padded pooling as slice(select-and-scatter(pad(x))). As one
 * instruction, for the same reason, it needs only a halo. */
static void merge_padded_pooling(PassContext *cx, Instr *in)
{
    const Instr *pooling = in->op == OP_SLICE ? in->operands[0] : NULL;
    const Instr *pad =
        pooling && pooling->op == OP_SELECT_AND_SCATTER ? pooling->operands[0] : NULL;
    const void *fill = pad && pad->op == OP_PAD ? constant_element(pad->operands[1]) : NULL;
    if (!fill || !type_is(in->shape->type, CLASS_FLOAT) || pooling->use_count > 1 ||
        !undoes(in, pad) || instr_has_control_edges(pooling) || !rule_of(cx->scratch, pooling) ||
        !rule_of(cx->scratch, pad))
        return;
    Window old = attr(pooling, ATTR_WINDOW).window;
    WindowDim *window = COPY_ARRAY(cx->scratch, old.at, old.count);
    for (int dim = 0; dim < old.count; dim++) {
        if (old.at[dim].pad_low || old.at[dim].pad_high || old.at[dim].base_dilation > 1)
            return;
        window[dim].pad_low = attr(pad, ATTR_PADDING).padding.at[dim].low;
        window[dim].pad_high = attr(pad, ATTR_PADDING).padding.at[dim].high;
    }
    Arena *arena = &cx->module->arena;
    const char *number = arena_printf(arena, "%a", element_real(in->shape->type, fill, 0));
    Builder b = builder_before(in, cx->scratch);
    Attrs changes =
        ATTRS(WITH(WINDOW, .window = {window, old.count}),
              WITH(FRONTEND_ATTRIBUTES,
                   .pairs = pairs_with(arena, (Pairs){0}, PADDED_WITH_NOTE, str_of(number))));
    Instrs operands = INSTRS(pad->operands[0], pooling->operands[1], pooling->operands[2]);
    pass_replace_built(cx, &b, in, build_with(&b, pooling, in->shape, operands, changes));
}

static void survey(Spmd *s, const Instr *in)
{
    s->channel = max64(s->channel, min64(attr_int(in, ATTR_CHANNEL_ID), INT32_MAX));
    ShapeList leaves =
        shape_is_tuple(in->shape) ? shape_leaves(s->arena, in->shape) : (ShapeList){&in->shape, 1};
    FOR_EACH(leaf, leaves)
        FOR_EACH(size, (*leaf)->dims)
            s->index_type = *size > INT32_MAX / 4 ? TYPE_S64 : s->index_type;
}

/* Shardings mean nothing in a computation on elements. */
static void strip(Instr *in)
{
    attr_clear(in, ATTR_SHARDING);
    if (!instr_is_constraint(in))
        return;
    instr_replace_uses(in, in->operands[0]);
    instr_remove(in);
}

void spmd_prepare(Spmd *s)
{
    Module *m = s->cx->module;
    s->index_type = TYPE_S32;
    module_set_attr(m, ATTR_IS_SCHEDULED, (AttrValue){.number = false});
    pass_remove_uncalled(m);
    FOR_EACH_COMPUTATION(c, m) {
        FOR_EACH_INSTR(in, c) {
            survey(s, in);
            if (c->caller && !instr_runs_computations(c->caller))
                strip(in);
            if (!in->removed)
                merge_slice_of_pad(s->cx, in);
            if (!in->removed && (!c->caller || instr_runs_computations(c->caller)))
                merge_padded_pooling(s->cx, in);
        }
        computation_normalize(c);
    }
}

/* A result shares storage with a parameter only if their shards are still alike. */
static void drop_broken_aliases(Module *m, Signature local)
{
    Aliases all = module_attr(m, ATTR_INPUT_OUTPUT_ALIAS).aliases;
    VEC(Alias) kept = {0};
    FOR_EACH(alias, all) {
        const Shape *parameter =
            shape_at(local.parameters->elements.at[alias->operand], alias->index);
        if (shape_bytes(parameter) == shape_bytes(shape_at(local.result, alias->output)))
            VEC_PUSH(&m->arena, &kept, *alias);
    }
    module_set_attr(m, ATTR_INPUT_OUTPUT_ALIAS, (AttrValue){.aliases = {kept.at, kept.count}});
}

void spmd_finish(Spmd *s, const Shape *whole, const Shape *local, const Tiling *tilings)
{
    Module *m = s->cx->module;
    Signature signature = {local->elements.at[0], local->elements.at[1]};
    module_set_attr(m, ATTR_ENTRY_LAYOUT, (AttrValue){.signature = signature});
    drop_broken_aliases(m, signature);
    Buf text = {0};
    shape_print(&text, whole, false);
    module_set_note(m, WHOLE_SHAPES_NOTE, str_of(buf_finish(&text, &m->arena)));
    module_note_sharding(m, SHARDINGS_NOTE, sharding_of_tilings(&s->annotations, whole, tilings));
    pass_remove_uncalled(m);
}
