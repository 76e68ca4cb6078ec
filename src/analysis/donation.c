#include "analysis/donation.h"

typedef struct {
    Arena *arena;
    const Dataflow *flow;
    Donations list;
    Map taken; /* The parameters and results in the list. */
} Pairing;

/* The arrays at an index; none if there is no such place. */
static ValueVec arrays_at(const Pairing *p, const Instr *in, Ints index)
{
    if (!in || !shape_at(in->shape, index))
        return (ValueVec){0};
    Value *v = dataflow_value(p->flow, in);
    FOR_EACH(i, index)
        v = shape_is_tuple(v->shape) ? v->elements[*i] : v;
    return value_leaves(p->arena, v);
}

static ValueVec donated_arrays(const Pairing *p, const Alias *alias)
{
    InstrVec parameters = p->flow->module->entry->parameters;
    bool exists = alias->operand >= 0 && alias->operand < parameters.count;
    return arrays_at(p, exists ? parameters.at[alias->operand] : NULL, alias->index);
}

static void add_donation(Pairing *p, Value *parameter, Value *result)
{
    VEC_PUSH(p->arena, &p->list, {parameter, result});
    map_put(&p->taken, parameter, parameter);
    if (result)
        map_put(&p->taken, result, result);
}

static ValueVec *values_of_size(Map *sizes, const Value *v)
{
    void **slot = map_str_slot(sizes, (Str){(const char *)&v->bytes, sizeof v->bytes});
    return *slot = *slot ? *slot : NEW(sizes->arena, ValueVec);
}

static void pair_donors(Pairing *p, Aliases donors)
{
    Map free = {.arena = p->arena};
    ValueVec results = arrays_at(p, p->flow->module->entry->root, NO_INTS);
    while (results.count) {
        Value *result = VEC_POP(&results);
        ValueVec *alike = values_of_size(&free, result);
        if (!map_get(&p->taken, result))
            VEC_PUSH(p->arena, alike, result);
    }
    FOR_EACH(donor, donors) {
        ValueVec arrays = donated_arrays(p, donor);
        FOR_EACH(array, arrays) {
            ValueVec *alike = values_of_size(&free, *array);
            if (!map_get(&p->taken, *array))
                add_donation(p, *array, alike->count ? VEC_POP(alike) : NULL);
        }
    }
}

Donations module_donations(Arena *arena, const Dataflow *flow)
{
    Pairing p = {arena, flow, .taken = {.arena = arena}};
    const Module *m = flow->module;
    Aliases aliases = module_attr(m, ATTR_INPUT_OUTPUT_ALIAS).aliases;
    FOR_EACH(alias, aliases) {
        ValueVec arrays = donated_arrays(&p, alias);
        ValueVec results = arrays_at(&p, m->entry->root, alias->output);
        for (int64_t i = 0; i < min64(arrays.count, results.count); i++)
            if (!map_get(&p.taken, arrays.at[i]))
                add_donation(&p, arrays.at[i], results.at[i]);
    }
    if (module_attr(m, ATTR_BUFFER_DONOR).aliases.count)
        pair_donors(&p, module_attr(m, ATTR_BUFFER_DONOR).aliases);
    return p.list;
}
