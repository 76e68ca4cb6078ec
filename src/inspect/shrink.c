#include "inspect/shrink.h"

#include "infer/builder.h"

bool instr_is_filler(const Instr *in)
{
    if (in->op == OP_BROADCAST)
        return in->operands[0]->op == OP_CONSTANT && shape_is_scalar(in->operands[0]->shape);
    return !in->operand_count ? in->op == OP_PARAMETER || in->op == OP_CONSTANT ||
                                    in->op == OP_AFTER_ALL || in->op == OP_TUPLE
                              : in->op == OP_TUPLE;
}

/* What nothing uses. A root stands for its whole computation. */

static void find_unused(Surgery *s, Instr *in, CandidateVec *sites)
{
    bool unused = instr_is_root(in) ? !in->parent->caller && !is_in_entry(in)
                                    : !in->use_count && (in->op != OP_PARAMETER || is_in_entry(in));
    if (unused)
        add_site(s, sites, in, 0);
}

static void remove_unused(Surgery *s, Candidates sites)
{
    FOR_EACH(site, sites) {
        if (instr_is_root(site->in))
            computation_remove(site->in->parent);
        else
            VEC_PUSH(&s->arena, &s->suspects, site->in);
    }
}

/* Cutting a stretch out of the entry. What came after it starts from parameters, and what came
 * before it becomes the result; so either half of a module can stand alone. */

static void find_cuts(Surgery *s, Instr *in, CandidateVec *sites)
{
    bool holds_results = in->op == OP_TUPLE && instr_is_root(in);
    if (is_in_entry(in) && in->operand_count && !holds_results && !instr_is_irreplaceable(in))
        add_site(s, sites, in, 0);
}

/* Marks the sites, and the starts of those that are dones. */
static bool *mark_cut(Surgery *s, Computation *c, Candidates sites)
{
    bool *cut = NEW_ARRAY(&s->arena, bool, c->id_limit);
    FOR_EACH(site, sites)
        cut[site->in->id] = true;
    FOR_EACH_INSTR_REVERSE(in, c)
        for (int i = 0; cut[in->id] && i < in->operand_count; i++)
            cut[in->operands[i]->id] |= instr_is_irreplaceable(in->operands[i]);
    return cut;
}

static InstrVec results_after_cut(Surgery *s, Computation *c, const bool *cut)
{
    bool *used = NEW_ARRAY(&s->arena, bool, c->id_limit);
    InstrVec results = {0};
    FOR_EACH_INSTR(in, c)
        for (int i = 0; i < in->operand_count; i++)
            used[in->operands[i]->id] |= !cut[in->id] && !(in == c->root && in->op == OP_TUPLE);
    FOR_EACH_INSTR(in, c) {
        bool was_wanted = in == c->root ? in->op != OP_TUPLE : in->use_count > 0;
        if (was_wanted && !cut[in->id] && !used[in->id] && in->operand_count)
            VEC_PUSH(&s->arena, &results, in);
    }
    return results;
}

static void cut_out(Surgery *s, Candidates sites)
{
    Computation *c = s->module->entry;
    const bool *cut = mark_cut(s, c, sites);
    InstrVec results = results_after_cut(s, c, cut);
    Builder b = builder_at_end(c, &s->arena);
    Instr *root = results.count == 1 ? results.at[0] : build_tuple(&b, instrs_of(results));
    if (!root)
        return;
    surgery_set_root(s, c, root);
    FOR_EACH(site, sites)
        surgery_replace(s, site->in, surgery_parameter(s, site->in));
}

/* Making another computation the entry, and moving the entry's root up to an operand. These sites
 * are alternatives, so the first of a run stands for it. */

static void find_computations(Surgery *s, Instr *in, CandidateVec *sites)
{
    if (instr_is_root(in) && !is_in_entry(in))
        add_site(s, sites, in, 0);
}

static void promote(Surgery *s, Candidates sites)
{
    surgery_promote(s, sites.at->in->parent);
}

static void find_roots(Surgery *s, Instr *in, CandidateVec *sites)
{
    for (int i = 0; is_in_entry(in) && instr_is_root(in) && i < in->operand_count; i++)
        add_site(s, sites, in->operands[i], 0);
}

static void move_root(Surgery *s, Candidates sites)
{
    surgery_set_root(s, s->module->entry, sites.at->in);
}

/* Replacing instructions, and so dropping what only they used. */

static bool is_replaceable(const Instr *in)
{
    return in->op != OP_PARAMETER && !instr_is_irreplaceable(in);
}

static void find_inputs(Surgery *s, Instr *in, CandidateVec *sites)
{
    if (is_in_entry(in) && in->use_count && is_replaceable(in))
        add_site(s, sites, in, 0);
}

static void make_parameters(Surgery *s, Candidates sites)
{
    FOR_EACH(site, sites)
        surgery_replace(s, site->in, surgery_parameter(s, site->in));
}

static void find_values(Surgery *s, Instr *in, CandidateVec *sites)
{
    bool is_large = in->op == OP_CONSTANT && in->shape->element_count > 1;
    if (is_replaceable(in) && (is_large || !instr_is_filler(in)))
        add_site(s, sites, in, 0);
}

static void make_zeros(Surgery *s, Candidates sites)
{
    FOR_EACH(site, sites) {
        Instr *zeros = surgery_zeros(s, site->in);
        if (zeros)
            surgery_replace(s, site->in, zeros);
    }
}

static void find_bypasses(Surgery *s, Instr *in, CandidateVec *sites)
{
    for (int i = 0; is_replaceable(in) && i < in->operand_count; i++)
        if (shape_same(in->operands[i]->shape, in->shape))
            add_site(s, sites, in, i);
}

static void bypass(Surgery *s, Candidates sites)
{
    FOR_EACH(site, sites)
        surgery_replace(s, site->in, site->in->operands[site->index]);
}

static void find_any(Surgery *s, Instr *in, CandidateVec *sites)
{
    if (!instr_is_irreplaceable(in) && (in->op != OP_PARAMETER || is_in_entry(in)))
        add_site(s, sites, in, 0);
}

/* Each gives way to its computation's first parameter of the same shape, if there is one. */
static void reuse_parameters(Surgery *s, Candidates sites)
{
    Map first = {0};
    FOR_EACH(site, sites) {
        Computation *c = site->in->parent;
        if (site == sites.at || site[-1].in->parent != c) {
            first = (Map){.arena = &s->arena};
            for (int64_t i = c->parameters.count; i-- > 0;)
                map_put(&first, c->parameters.at[i]->shape->plain, c->parameters.at[i]);
        }
        Instr *parameter = map_get(&first, site->in->shape->plain);
        if (parameter)
            surgery_replace(s, site->in, parameter);
    }
}

/* Attributes. ATTR_NONE stands for the control edges. */

static void find_decorations(Surgery *s, Instr *in, CandidateVec *sites)
{
    FOR_EACH(a, in->attrs)
        if (attr_slot(common_attrs, a->id))
            add_site(s, sites, in, a->id);
    if (instr_has_control_edges(in))
        add_site(s, sites, in, ATTR_NONE);
}

static void find_options(Surgery *s, Instr *in, CandidateVec *sites)
{
    FOR_EACH(a, in->attrs) {
        const AttrSlot *slot = attr_slot(op_table[in->op].attrs, a->id);
        if (slot && slot->mode != MODE_NEEDED)
            add_site(s, sites, in, a->id);
    }
}

static void drop_attrs(UNUSED Surgery *s, Candidates sites)
{
    FOR_EACH(site, sites) {
        if (site->index == ATTR_NONE)
            instr_drop_control_edges(site->in);
        else
            attr_clear(site->in, site->index);
    }
}

static void find_module_attrs(Surgery *s, Instr *in, CandidateVec *sites)
{
    FOR_EACH(a, s->module->attrs)
        if (in == s->module->entry->root && a->id != ATTR_ENTRY_LAYOUT)
            add_site(s, sites, in, a->id);
}

static void drop_module_attrs(Surgery *s, Candidates sites)
{
    FOR_EACH(site, sites)
        s->module->attrs = attrs_without(&s->module->arena, s->module->attrs, site->index);
}

Shrinkers shrinkers(void)
{
    static const Shrinker table[] = {
        {find_unused, remove_unused},
        {find_cuts, cut_out},
        {find_computations, promote},
        {find_inputs, make_parameters},
        {find_result_elements, drop_result_elements},
        {find_roots, move_root},
        {find_any, reuse_parameters},
        {find_values, make_zeros},
        {find_bypasses, bypass},
        {find_state_elements, drop_state_elements},
        {find_calls, pass_results_in},
        {find_unused_arguments, drop_arguments},
        {find_decorations, drop_attrs},
        {find_options, drop_attrs},
        {find_module_attrs, drop_module_attrs},
    };
    return (Shrinkers){table, COUNT_OF(table)};
}
