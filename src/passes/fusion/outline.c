/* Turns groups into fusion instructions. */
#include "analysis/in_place.h"
#include "passes/fusion/group.h"

typedef struct {
    Fuser *f;
    const Group *group;
    Computation *fused;
    Map copies, parameters; /* From instructions outside. */
    InstrVec operands;
    Instr *target; /* The parameter for the first array that the group updates. */
} Outliner;

static Instr *new_parameter(Outliner *o, Instr *operand)
{
    VEC_PUSH(o->f->arena, &o->operands, operand);
    return computation_add_parameter(o->fused, operand->shape);
}

static Instr *parameter_for(Outliner *o, Instr *operand)
{
    if (!map_get(&o->parameters, operand))
        map_put(&o->parameters, operand, new_parameter(o, operand));
    return map_get(&o->parameters, operand);
}

/* Room for the operands of a copy of `in`. */
static Instr **new_operands(const Outliner *o, const Instr *in)
{
    return NEW_ARRAY(o->f->arena, Instr *, in->operand_count);
}

static Instr *copy(Outliner *o, const Instr *in, Instr **operands)
{
    return instr_clone(o->fused, NULL, in, (Instrs){operands, in->operand_count});
}

static Instr *copy_views(Outliner *o, Instr *view, const Instr *source)
{
    if (view == source)
        return parameter_for(o, view);
    Instr **operands = new_operands(o, view);
    operands[0] = copy_views(o, view->operands[0], source);
    for (int i = 1; i < view->operand_count; i++)
        operands[i] = parameter_for(o, view->operands[i]);
    return copy(o, view, operands);
}

static Instr *copy_hero(Outliner *o, Instr *hero)
{
    const Instr *core = hero_core(hero);
    Instr **operands = new_operands(o, core);
    for (int i = 0; i < core->operand_count; i++)
        operands[i] = copy_views(o, core->operands[i], hero_source(o->f, core->operands[i]));
    Instr *result = copy(o, core, operands);
    return hero == core ? result : copy(o, hero, &result);
}

/* An array that is updated in place gets a parameter that nothing else reads. */
static Instr *copy_member(Outliner *o, const Instr *in)
{
    const Group *g = o->group;
    int targets = g->updates && in == g->anchor ? instr_update_targets(in) : 0;
    bool reads_target = g->updates && (targets || instr_is_replaced_slice(in, g->anchor));
    if (reads_target && !o->target)
        o->target = new_parameter(o, in->operands[0]);
    Instr **operands = new_operands(o, in);
    for (int i = 0; i < in->operand_count; i++) {
        Instr *inside = map_get(&o->copies, in->operands[i]);
        operands[i] = i == 0 && reads_target ? o->target
                      : i < targets          ? new_parameter(o, in->operands[i])
                      : inside               ? inside
                                             : parameter_for(o, in->operands[i]);
    }
    return copy(o, in, operands);
}

/* kLoop promises that all outputs are written by one loop nest, and kCustom that they are written
 * last: see analysis/in_place.h. */
static FusionKind fusion_kind(const Group *g)
{
    if (g->hero)
        return FUSION_OUTPUT;
    int64_t count = instr_array_shape(g->anchor)->element_count;
    bool one_size = true, has_borders = false;
    FOR_EACH(output, g->outputs)
        one_size &= instr_array_shape(*output)->element_count == count;
    FOR_EACH(member, g->members)
        has_borders |= (*member)->op == OP_CONCATENATE || (*member)->op == OP_PAD ||
                       (*member)->op == OP_DYNAMIC_UPDATE_SLICE;
    if (!g->updates && count <= REGISTER_FUSION_ELEMENTS && (has_borders || !one_size))
        return FUSION_CUSTOM;
    return one_size && !g->reduces ? FUSION_LOOP : FUSION_INPUT;
}

/* Returns the fusion, which nothing uses yet, or NULL if the group is one plain instruction. */
static Instr *group_outline(Fuser *f, const Group *g)
{
    Instr *anchor = g->anchor;
    const Instr *core = g->hero ? hero_core(g->hero) : NULL;
    if (g->hero ? !g->members.count && core == anchor &&
                      hero_source(f, core->operands[0]) == core->operands[0] &&
                      hero_source(f, core->operands[1]) == core->operands[1]
                : g->members.count == 1)
        return NULL;
    Outliner o = {f, g, computation_new(anchor->parent->module, "fused_computation"),
                  .copies = {.arena = f->arena}, .parameters = {.arena = f->arena}};
    if (g->hero)
        map_put(&o.copies, g->hero, copy_hero(&o, g->hero));
    for (int64_t i = g->members.count - 1; i >= 0; i--)
        map_put(&o.copies, g->members.at[i], copy_member(&o, g->members.at[i]));

    InstrVec results = {0};
    FOR_EACH(output, g->outputs)
        VEC_PUSH(f->arena, &results, map_get(&o.copies, *output));
    Builder b = builder_at_end(o.fused, f->arena);
    computation_set_root(o.fused,
                         results.count > 1 ? build_tuple(&b, instrs_of(results)) : results.at[0]);

    Instr *fusion =
        instr_new(anchor->parent, anchor, OP_FUSION, o.fused->root->shape, instrs_of(o.operands));
    const Instr *origin = core ? core : anchor;
    fusion->span = origin->span;
    attr_set_int(fusion, ATTR_FUSION_KIND, fusion_kind(g));
    attr_set(fusion, ATTR_CALLS, (AttrValue){.computation = o.fused});
    if (attr_present(origin, ATTR_METADATA))
        attr_set(fusion, ATTR_METADATA, attr(origin, ATTR_METADATA));
    if (results.count == 1 && attr_present(anchor, ATTR_SHARDING))
        attr_set(fusion, ATTR_SHARDING, attr(anchor, ATTR_SHARDING));
    return fusion;
}

static void group_replace(Fuser *f, const Group *g, Instr *fusion)
{
    instr_copy_control_edges(g->anchor, fusion);
    instr_drop_control_edges(g->anchor);
    Builder b = builder_before(g->anchor, f->arena);
    for (int64_t i = 0; i < g->outputs.count; i++)
        instr_replace_uses(g->outputs.at[i],
                           g->outputs.count > 1 ? build_get_tuple_element(&b, fusion, i) : fusion);
}

bool groups_outline(Fuser *f, PassContext *cx, Computation *c)
{
    bool *was_used = NEW_ARRAY(f->arena, bool, c->id_limit), changed = false;
    int first_new = c->id_limit;
    FOR_EACH_INSTR(in, c)
        was_used[in->id] = in->use_count > 0;
    /* Every group is copied before any is replaced, since they may have members in common. */
    Instr **fusions = NEW_ARRAY(f->arena, Instr *, f->groups.count);
    for (int64_t i = f->groups.count - 1; i >= 0; i--)
        fusions[i] = group_outline(f, f->groups.at[i]);
    for (int64_t i = 0; i < f->groups.count; i++) {
        if (!fusions[i])
            continue;
        group_replace(f, f->groups.at[i], fusions[i]);
        was_used[f->groups.at[i]->anchor->id] = changed = true;
    }
    FOR_EACH_INSTR_REVERSE(in, c)
        if (in->id < first_new && was_used[in->id] && !in->use_count && pass_is_removable(cx, in))
            instr_remove(in);
    return changed;
}
