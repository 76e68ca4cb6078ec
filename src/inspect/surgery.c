#include "inspect/surgery.h"

#include "infer/builder.h"
#include "inspect/describe.h"

Surgery surgery_begin(Module *m)
{
    Surgery s = {m, .signature = computation_signature(m->entry)};
    FOR_EACH_COMPUTATION(c, m) {
        if (!c->caller && c != m->entry)
            VEC_PUSH(&s.arena, &s.uncalled, c);
    }
    return s;
}

static void remove_unused(Surgery *s)
{
    while (s->suspects.count) {
        Instr *in = VEC_POP(&s->suspects);
        if (in->removed || in->use_count || instr_is_root(in) ||
            (in->op == OP_PARAMETER && in->parent != s->module->entry))
            continue;
        for (int i = 0; i < in->operand_count; i++)
            VEC_PUSH(&s->arena, &s->suspects, in->operands[i]);
        instr_remove(in);
    }
}

static void remove_unreached(Surgery *s)
{
    Module *m = s->module;
    bool *reached = NEW_ARRAY(&s->arena, bool, m->id_limit);
    VEC_PUSH(&s->arena, &s->uncalled, m->entry);
    while (s->uncalled.count) {
        Computation *c = VEC_POP(&s->uncalled);
        if (reached[c->id] || c->removed)
            continue;
        reached[c->id] = c->edited = true;
        FOR_EACH_INSTR(in, c)
            for (int i = 0, count = instr_callee_count(in); i < count; i++)
                VEC_PUSH(&s->arena, &s->uncalled, instr_callee(in, i));
    }
    FOR_EACH_COMPUTATION(c, m)
        if (!reached[c->id])
            computation_remove(c);
}

/* These speak of the entry's parameters and result by position. */
static void update_header(Surgery *s)
{
    static const AttrId positional[] = {ATTR_INPUT_OUTPUT_ALIAS, ATTR_BUFFER_DONOR,
                                        ATTR_PROPAGATE_TO_PARAMETERS, ATTR_PROPAGATE_TO_OUTPUT};
    Module *m = s->module;
    Signature now = computation_signature(m->entry);
    if (now.parameters == s->signature.parameters && now.result == s->signature.result)
        return;
    for (int i = 0; i < COUNT_OF(positional); i++)
        m->attrs = attrs_without(&m->arena, m->attrs, positional[i]);
    module_set_attr(m, ATTR_ENTRY_LAYOUT, (AttrValue){.signature = now});
}

void surgery_finish(Surgery *s)
{
    remove_unused(s);
    remove_unreached(s);
    FOR_EACH_COMPUTATION(c, s->module)
        computation_renumber_parameters(c);
    update_header(s);
    module_normalize(s->module);
    arena_free(&s->arena);
}

void surgery_replace(Surgery *s, Instr *in, Instr *replacement)
{
    instr_replace_uses(in, replacement);
    VEC_PUSH(&s->arena, &s->suspects, in);
    VEC_PUSH(&s->arena, &s->suspects, replacement);
}

void surgery_set_root(Surgery *s, Computation *c, Instr *root)
{
    VEC_PUSH(&s->arena, &s->suspects, c->root);
    computation_set_root(c, root);
}

void surgery_promote(Surgery *s, Computation *c)
{
    s->module->entry = c;
    s->uncalled.count = 0;
    c->thread = (Str){0};
    FOR_EACH(parameter, c->parameters)
        VEC_PUSH(&s->arena, &s->suspects, *parameter);
}

Instr *surgery_zeros(Surgery *s, Instr *like)
{
    Builder b = builder_before(like, &s->arena);
    b.origin = NULL;
    Instr *zeros = build_zeros(&b, like->shape);
    if (zeros)
        instr_rename(zeros, like->name);
    return zeros;
}

Instr *surgery_parameter(Surgery *s, Instr *like)
{
    if (shape_is_token(like->shape))
        return surgery_zeros(s, like);
    Instr *parameter = computation_add_parameter(like->parent, like->shape);
    instr_rename(parameter, like->name);
    return parameter;
}

bool instr_is_irreplaceable(const Instr *in)
{
    return op_has(in->op, TRAIT_STARTS) || in->op == OP_ASYNC_UPDATE;
}

/* A start is no use without its done. */
static Instr *last_step(Instr *in)
{
    while (instr_is_irreplaceable(in) && instr_only_user(in))
        in = instr_only_user(in);
    return in;
}

bool module_extract(Module *m, const char *name, int64_t depth, Diags *diags)
{
    Instr *root = module_find(m, name, NULL, diags);
    if (!root)
        return false;
    Surgery s = surgery_begin(m);
    Computation *c = root->parent;
    surgery_promote(&s, c);
    computation_set_root(c, root = last_step(root));
    /* By id: 0 if it goes, 1 if it becomes a parameter, and more the nearer it is to the root. */
    int64_t *reach = NEW_ARRAY(&s.arena, int64_t, c->id_limit), limit = c->id_limit;
    reach[root->id] = min64(depth, limit) + 2;
    for (Instr *in = root; in; in = instr_previous(in)) {
        if (in->id >= limit)
            continue;
        bool known = in->op == OP_CONSTANT && literal_is_known(attr(in, ATTR_VALUE).literal);
        if (reach[in->id] == 1 && in->op != OP_PARAMETER && !known)
            surgery_replace(&s, in, surgery_parameter(&s, in));
        for (int i = 0; i < in->operand_count && reach[in->id] > 1; i++) {
            const Instr *operand = in->operands[i];
            reach[operand->id] =
                max64(reach[operand->id], reach[in->id] - !instr_is_irreplaceable(operand));
        }
    }
    FOR_EACH_INSTR(in, c)
        VEC_PUSH(&s.arena, &s.suspects, in);
    surgery_finish(&s);
    return true;
}
