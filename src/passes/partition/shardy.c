/* Rewrites what Shardy leaves in frontend attributes and custom calls as HLO's own shardings, in
 * the form that names mesh axes, and as the custom calls that came before Shardy. */
#include "passes/partition/passes.h"
#include "passes/partition/shardy_syntax.h"

#define SDY "xla.sdy."

typedef struct {
    Shardy shardy;
    PassContext *cx;
    Arena *arena;     /* The module's. */
    AxisList *manual; /* By computation: the axes of the manual computations around it. */
    bool changed;
} Import;

static Place note_place(const Instr *in)
{
    return attr_place(in, ATTR_FRONTEND_ATTRIBUTES);
}

static void set_sharding(Instr *in, const Sharding *s)
{
    attr_set(in, ATTR_SHARDING, (AttrValue){.sharding = s});
}

static const Sharding *tuple_of(Import *im, ShardingVec leaves)
{
    Sharding tuple = {SHARDING_TUPLE, .elements = {leaves.at, leaves.count}};
    return COPY_ARRAY(im->arena, &tuple, 1);
}

static AxisList joined(Import *im, AxisList a, AxisList b)
{
    VEC(AxisRef) all = {0};
    FOR_EACH(ref, a.refs)
        VEC_PUSH(im->arena, &all, *ref);
    FOR_EACH(ref, b.refs)
        VEC_PUSH(im->arena, &all, *ref);
    return (AxisList){.refs = {all.at, all.count}};
}

static const Sharding *with_manual(Import *im, const Sharding *s, AxisList manual)
{
    if (!s->named || !manual.refs.count)
        return s;
    NamedSharding named = *s->named;
    named.manual = manual;
    FOR_EACH(ref, manual.refs)
        if (ref->axis >= named.mesh.names.count)
            return s;
    return sharding_named(im->arena, named);
}

static bool is_flat(const Shape *s)
{
    return s->node_count == s->leaf_count + shape_is_tuple(s);
}

/* One sharding for each leaf of `shape`, or none after adding an error. */
static ShardingVec read_for(Import *im, const Shape *shape, Str text, Place place)
{
    int64_t errors = im->cx->diags->errors;
    ShardingVec all = shardy_read_shardings(&im->shardy, text, place);
    if (all.count == 1 && all.at[0]->kind == SHARDING_MAXIMAL)
        while (all.count < shape->leaf_count)
            VEC_PUSH(im->arena, &all, all.at[0]);
    else if (im->cx->diags->errors == errors && (all.count != shape->leaf_count || !is_flat(shape)))
        all.count = diag_error(im->cx->diags, place, "there are %lld shardings for %s",
                               (long long)all.count, shape_text(im->cx->scratch, shape));
    return all;
}

/* A transfer's shardings are for StableHLO's results, which lack its context. They say only who
 * does it: one device, or within a manual computation, each. */
static void import_transfer(Import *im, Instr *in, Str text, Place place)
{
    static const Sharding manual = {.kind = SHARDING_MANUAL};
    ShardingVec all = shardy_read_shardings(&im->shardy, text, place);
    if (all.count && all.at[0]->kind == SHARDING_MAXIMAL)
        set_sharding(in, all.at[0]);
    else if (im->manual[in->parent->id].refs.count)
        set_sharding(in, &manual);
}

static void import_sharding(Import *im, Instr *in, Str text, Place place)
{
    if (op_has(in->op, TRAIT_TRANSFER) && attr_int(in, ATTR_IS_HOST_TRANSFER)) {
        import_transfer(im, in, text, place);
        return;
    }
    ShardingVec all = read_for(im, in->shape, text, place);
    FOR_EACH(s, all)
        *s = with_manual(im, *s, im->manual[in->parent->id]);
    if (all.count)
        set_sharding(in, shape_is_tuple(in->shape) ? tuple_of(im, all) : all.at[0]);
}

static void replace(Import *im, Builder *b, Instr *in, Instr *replacement)
{
    if (b->error) {
        diag_error(im->cx->diags, instr_place(in), "'%s' is malformed: %s", in->name, b->error);
        return;
    }
    instr_copy_control_edges(in, replacement);
    instr_replace_uses(in, replacement);
    instr_remove(in);
}

/* Manual computations. */

/* The sharding within: manual along the axes, and otherwise left to propagation. */
static const Sharding *inner_sharding(Import *im, const Mesh *mesh, int rank, AxisList manual)
{
    AxisList *dims = NEW_ARRAY(im->arena, AxisList, rank);
    for (int dim = 0; dim < rank; dim++)
        dims[dim].open = true;
    return sharding_named(im->arena, (NamedSharding){*mesh, {dims, rank}, .manual = manual});
}

static AxisList manual_axes_of(Import *im, const Instr *boundary, const Mesh *mesh)
{
    Str text = instr_note(boundary, SDY "manual_axes");
    AxisList around = im->manual[boundary->parent->id];
    if (!text.at || !mesh)
        return around;
    return joined(im, around,
                  shardy_read_manual_axes(&im->shardy, mesh, text, note_place(boundary)));
}

static void import_boundary(Import *im, Instr *in, bool enters)
{
    Str text = instr_note(in, enters ? SDY "in_shardings" : SDY "out_shardings");
    ShardingVec outer = text.at ? read_for(im, in->shape, text, note_place(in)) : (ShardingVec){0};
    Builder b = builder_before(in, im->cx->scratch);
    ShapeList shapes = shape_leaves(b.arena, in->shape);
    InstrVec results = {0};
    if (outer.count < in->operand_count || shapes.count != in->operand_count)
        builder_fail(&b, "it needs a result and a sharding for each operand");
    for (int i = 0; !b.error && i < in->operand_count; i++) {
        Instr *x = in->operands[i];
        const NamedSharding *named = outer.at[i]->named;
        if (named && shape_is_array(x->shape)) {
            const Sharding *outside = with_manual(im, outer.at[i], im->manual[in->parent->id]);
            const Sharding *inside = inner_sharding(im, &named->mesh, x->shape->rank,
                                                    manual_axes_of(im, in, &named->mesh));
            x = build_marker(&b, CONSTRAINT_TARGET, x->shape, x, enters ? outside : inside);
            x = build_marker(&b, enters ? TO_MANUAL_TARGET : FROM_MANUAL_TARGET, shapes.at[i], x,
                             enters ? inside : outside);
        }
        if (x && !shape_same(x->shape, shapes.at[i]))
            builder_fail(&b, "operand %d cannot become %s", i, shape_text(b.arena, shapes.at[i]));
        VEC_PUSH(b.arena, &results, x);
    }
    replace(im, &b, in,
            shape_is_tuple(in->shape) || b.error ? build_tuple(&b, instrs_of(results))
                                                 : results.at[0]);
}

/* The boundary that a manual computation's call takes its first operand from, or else gives its
 * results to; NULL for any other instruction. */
static const Instr *boundary_of(const Instr *call)
{
    const Instr *in = call->operand_count ? call->operands[0] : call;
    in = in->op == OP_GET_TUPLE_ELEMENT ? in->operands[0] : in;
    if (call->op != OP_CALL || !strstr(instr_callee(call, 0)->name, "manual_computation_body"))
        return NULL;
    if (instr_calls_target(in, SDY "GlobalToLocalShape"))
        return in;
    in = call->first_use ? call->first_use->user : call;
    in = in->op == OP_GET_TUPLE_ELEMENT && in->first_use ? in->first_use->user : in;
    return instr_calls_target(in, SDY "LocalToGlobalShape") ? in : NULL;
}

static const Mesh *mesh_of(Import *im, const Instr *boundary)
{
    Str text = instr_note(boundary, SDY "in_shardings");
    text = text.at ? text : instr_note(boundary, SDY "out_shardings");
    Shardy quiet = im->shardy;
    quiet.diags = &(Diags){0};
    ShardingVec all = text.at ? shardy_read_shardings(&quiet, text, NOWHERE) : (ShardingVec){0};
    diags_free(quiet.diags);
    return all.count && all.at[0]->named ? &all.at[0]->named->mesh : NULL;
}

static void mark_callees(Import *im, const Instr *in)
{
    const Instr *boundary = boundary_of(in);
    for (int i = 0; instr_runs_computations(in) && i < instr_callee_count(in); i++)
        im->manual[instr_callee(in, i)->id] =
            boundary ? manual_axes_of(im, boundary, mesh_of(im, boundary))
                     : im->manual[in->parent->id];
}

/* The rest. */

static void import_group(Import *im, Instr *in)
{
    Builder b = builder_before(in, im->cx->scratch);
    Str id = instr_note(in, SDY "sharding_group_id");
    Sharding *member = NEW(im->arena, Sharding);
    *member = (Sharding){SHARDING_UNKNOWN, .group_kind = SHARD_AS,
                         .group = (int64_t)(hash_bytes(0, id.at, id.count) >> 33)};
    Instr *x = in->operands[0], *marker = build_marker(&b, CONSTRAINT_TARGET, x->shape, x, member);
    if (marker) /* Nothing need use it. */
        attr_set_int(marker, ATTR_HAS_SIDE_EFFECT, true);
    replace(im, &b, in, shape_same(in->shape, x->shape) ? marker : build_zeros(&b, in->shape));
}

/* A tuple of results has placeholders for the shardings that were left open. An only result is
 * the element of such a tuple, and its plain sharding cannot say that it is unreduced. */
static void import_results(Import *im, Instr *root)
{
    static const Sharding unknown = {.kind = SHARDING_UNKNOWN};
    ShardingVec all = {0};
    bool any = false, is_only = root->op == OP_GET_TUPLE_ELEMENT && shape_is_array(root->shape) &&
                                root->operands[0]->operand_count == 1;
    const Instr *list = is_only ? root->operands[0] : root;
    for (int i = 0; list->op == OP_TUPLE && is_flat(list->shape) && i < list->operand_count; i++) {
        const Instr *x = list->operands[i];
        Str text = instr_note(x, SDY "sharding");
        ShardingVec one = {0};
        if (text.at && instr_calls_target(x, SDY "FuncResultSharding"))
            one = read_for(im, x->shape, text, note_place(x));
        VEC_PUSH(im->arena, &all, one.count ? one.at[0] : &unknown);
        any |= one.count;
    }
    if (any)
        set_sharding(root, is_only ? all.at[0] : tuple_of(im, all));
}

static void drop_notes(Import *im, Instr *in)
{
    Pairs all = attr(in, ATTR_FRONTEND_ATTRIBUTES).pairs, kept = all;
    bool is_body =
        in->op == OP_CALL && strstr(instr_callee(in, 0)->name, "manual_computation_body");
    FOR_EACH(pair, all)
        if (str_starts_with(pair->key, SDY) || (is_body && str_is(pair->key, "inlineable")))
            kept = pairs_with(im->arena, kept, str_copy(im->arena, pair->key), (Str){0});
    if (kept.count < all.count) {
        attr_set(in, ATTR_FRONTEND_ATTRIBUTES, (AttrValue){.pairs = kept});
        im->changed = true;
    }
}

static void import_instr(Import *im, Instr *in)
{
    Str text = instr_note(in, SDY "sharding");
    bool enters = instr_calls_target(in, SDY "GlobalToLocalShape");
    if (enters || instr_calls_target(in, SDY "LocalToGlobalShape")) {
        import_boundary(im, in, enters);
    } else if (instr_calls_target(in, SDY "ShardingGroup") && in->operand_count == 1) {
        import_group(im, in);
    } else {
        /* The elements of an operation's tuple repeat its attributes. */
        if (text.at &&
            !(in->op == OP_GET_TUPLE_ELEMENT && attr_present(in->operands[0], ATTR_SHARDING)))
            import_sharding(im, in, text, note_place(in));
        if (instr_calls_target(in, SDY "FuncResultSharding") ||
            instr_calls_target(in, SDY "PropagationBarrier")) {
            attr_set(in, ATTR_CUSTOM_CALL_TARGET, (AttrValue){.text = STR(CONSTRAINT_TARGET)});
            attr_clear(in, ATTR_HAS_SIDE_EFFECT);
        }
        drop_notes(im, in);
    }
    im->changed |= in->removed;
}

static void import_tuple(Import *im, const char *key, Instr *in)
{
    Module *m = im->cx->module;
    if (in && module_note(m, key).at)
        import_sharding(im, in, module_note(m, key),
                        module_attr_place(m, ATTR_FRONTEND_ATTRIBUTES));
    module_set_note(m, key, (Str){0});
}

bool pass_shardy_xla(PassContext *cx, Module *m)
{
    Import im = {{m, cx->diags, .meshes.arena = cx->scratch},
                 cx,
                 &m->arena,
                 .manual = NEW_ARRAY(cx->scratch, AxisList, m->id_limit)};
    int64_t errors = cx->diags->errors;
    Str meshes = module_note(m, SDY "meshes");
    if (meshes.at)
        shardy_read_meshes(&im.shardy, meshes, module_attr_place(m, ATTR_FRONTEND_ATTRIBUTES));
    if (cx->diags->errors == errors)
        import_results(&im, m->entry->root);
    for (Computation *c = m->last; c && cx->diags->errors == errors; c = c->previous) {
        FOR_EACH_INSTR(in, c)
            mark_callees(&im, in);
        for (Instr *in = c->first; in && cx->diags->errors == errors; in = instr_next(in))
            import_instr(&im, in);
    }
    if (!meshes.at)
        return im.changed;
    InstrVec parameters = m->entry->parameters;
    import_tuple(&im, SDY "tuple_args_shardings", parameters.count == 1 ? parameters.at[0] : NULL);
    import_tuple(&im, SDY "tuple_results_shardings", m->entry->root);
    module_set_note(m, SDY "meshes", (Str){0});
    if (im.shardy.main)
        module_note_mesh(m, *im.shardy.main);
    return true;
}
