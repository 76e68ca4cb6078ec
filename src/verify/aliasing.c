/* Rules about results that share storage with operands, or with the entry's parameters. */
#include "verify/verifier.h"

Str verifier_part_key(Verifier *v, int64_t operand, Ints index)
{
    Ints key = ints_concat(&v->arena, INTS(operand), index);
    return (Str){(const char *)key.at, key.count * (int64_t)sizeof *key.at};
}

static const Shape *unpinned(const Shape *s)
{
    return s->type == TYPE_BUFFER ? s->elements.at[0] : s;
}

static bool check_alias(Verifier *v, const Instr *in, const Alias *alias)
{
    Place place = attr_place(in, ATTR_OUTPUT_ALIASING);
    if (alias->operand < 0 || alias->operand >= in->operand_count)
        return instr_error(v->diags, in, place, "there is no operand %" PRId64 " to alias",
                           alias->operand);
    const Shape *whole = in->operands[alias->operand]->shape;
    const Shape *input = shape_at(whole, alias->index),
                *output = shape_at(in->shape, alias->output);
    if (!input || !output)
        return instr_error(v->diags, in, place, "there is no part %s in %s to alias",
                           ints_text(&v->arena, input ? alias->output : alias->index),
                           verifier_show(v, input ? in->shape : whole));
    Pairs marks = attr(in, ATTR_FRONTEND_ATTRIBUTES).pairs;
    if (in->op == OP_CUSTOM_CALL && pairs_get(marks, "xla_skip_custom_call_alias_shape_check").at)
        return true;
    if (in->op == OP_ASYNC_START || is_custom_call(in, "Pin") || is_custom_call(in, "Unpin")) {
        input = unpinned(input);
        output = unpinned(output);
    }
    return verifier_shapes_match(v, input, output) ||
           instr_error(v->diags, in, place,
                       "part %s of the result is %s, and cannot alias %s of operand %" PRId64,
                       ints_text(&v->arena, alias->output), verifier_show(v, output),
                       verifier_show(v, input), alias->operand);
}

bool verify_aliasing(Verifier *v, const Instr *in)
{
    Aliases aliases = attr(in, ATTR_OUTPUT_ALIASING).aliases;
    FOR_EACH(alias, aliases)
        if (!check_alias(v, in, alias))
            return false;
    return true;
}

/* The part of a parameter that an entry of attribute `id` gives away. `given` has those so far. */
static const Shape *donated_part(Verifier *v, AttrId id, const Alias *alias, Map *given)
{
    Place place = module_attr_place(v->module, id);
    const char *index = ints_text(&v->arena, alias->index);
    const Shape *part = shape_at(module_entry_layout(v->module).parameters, INTS(alias->operand));
    part = part ? shape_at(part, alias->index) : NULL;
    void **slot = map_str_slot(given, verifier_part_key(v, alias->operand, alias->index));
    if (!part || *slot) {
        diag_error(v->diags, place, "%s: part %s of parameter %" PRId64 " %s",
                   attr_table[id].name.at, index, alias->operand,
                   part ? "is already aliased or donated" : "does not exist");
        return NULL;
    }
    *slot = v;
    return part;
}

static int64_t memory_space(const Shape *s)
{
    return s->layout.details ? s->layout.details->memory_space : 0;
}

static bool check_entry_alias(Verifier *v, const Alias *alias, Map *given)
{
    Place place = module_attr_place(v->module, ATTR_INPUT_OUTPUT_ALIAS);
    const Shape *input = donated_part(v, ATTR_INPUT_OUTPUT_ALIAS, alias, given);
    const Shape *output = shape_at(module_entry_layout(v->module).result, alias->output);
    const char *index = ints_text(&v->arena, alias->output);
    if (!input)
        return false;
    if (!output)
        return diag_error(v->diags, place, "input_output_alias: the result has no part %s", index);
    bool sizes_differ = v->level == VERIFY_LAYOUTS && shape_bytes(input) != shape_bytes(output);
    if (sizes_differ || memory_space(input) != memory_space(output))
        return diag_error(v->diags, place,
                          "input_output_alias: part %s of the result, %s, differs in %s from %s of "
                          "parameter %" PRId64,
                          index, shape_text_with_layout(&v->arena, output),
                          sizes_differ ? "size" : "memory space",
                          shape_text_with_layout(&v->arena, input), alias->operand);
    return true;
}

bool verify_entry_aliasing(Verifier *v)
{
    Aliases aliases = module_attr(v->module, ATTR_INPUT_OUTPUT_ALIAS).aliases;
    Aliases donors = module_attr(v->module, ATTR_BUFFER_DONOR).aliases;
    Map given = {.arena = &v->arena};
    FOR_EACH(alias, aliases)
        if (!check_entry_alias(v, alias, &given))
            return false;
    FOR_EACH(donor, donors)
        if (!donated_part(v, ATTR_BUFFER_DONOR, donor, &given))
            return false;
    return true;
}
