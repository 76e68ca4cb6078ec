#include "ir/module.h"

#include "base/file.h"

#include <stdlib.h>

Module *module_new(const char *name)
{
    Module *m = calloc(1, sizeof *m);
    if (!m)
        out_of_memory();
    m->name = str_copy(&m->arena, str_of(name));
    m->shapes = NEW(&m->arena, Shapes);
    *m->shapes = (Shapes){&m->arena, {.arena = &m->arena}};
    return m;
}

void module_free(Module *m)
{
    if (!m)
        return;
    source_free(&m->owned_source);
    arena_free(&m->arena);
    free(m);
}

void module_set_attr(Module *m, AttrId id, AttrValue value)
{
    m->attrs = attr_is_redundant(*attr_slot(module_attrs, id), value)
                   ? attrs_without(&m->arena, m->attrs, id)
                   : attrs_with(&m->arena, m->attrs, (Attr){.id = id, .value = value});
    if (id == ATTR_IS_SCHEDULED)
        FOR_EACH_COMPUTATION(c, m)
            c->edited = true;
}

Signature module_entry_layout(const Module *m)
{
    Signature given = module_attr(m, ATTR_ENTRY_LAYOUT).signature;
    return given.result ? given : computation_signature(m->entry);
}

Place module_attr_place(const Module *m, AttrId id)
{
    const Attr *a = attrs_find(m->attrs, id);
    return (Place){m->source, a && a->span.end ? a->span : m->span};
}

int64_t module_instr_count(const Module *m)
{
    int64_t count = 0;
    FOR_EACH_COMPUTATION(c, m)
        count += c->instr_count;
    return count;
}

static void list_append(Computation *c)
{
    Module *m = c->module;
    c->previous = m->last;
    c->next = NULL;
    *(m->last ? &m->last->next : &m->first) = c;
    m->last = c;
}

static void list_unlink(Computation *c)
{
    *(c->previous ? &c->previous->next : &c->module->first) = c->next;
    *(c->next ? &c->next->previous : &c->module->last) = c->previous;
}

Computation *computation_new(Module *m, const char *name)
{
    Computation *c = NEW(&m->arena, Computation);
    c->name = str_copy(&m->arena, str_of(name));
    c->provisional = c->edited = true;
    c->id = m->id_limit++;
    c->module = m;
    list_append(c);
    m->computation_count++;
    return c;
}

void computation_remove(Computation *c)
{
    assert(!c->removed && c != c->module->entry);
    list_unlink(c);
    c->removed = true;
    c->module->computation_count--;
}

void computation_move_to_end(Computation *c)
{
    list_unlink(c);
    list_append(c);
}

void computation_set_root(Computation *c, Instr *root)
{
    c->root = root;
    c->edited = true;
}

Signature computation_signature(const Computation *c)
{
    Arena scratch = {0};
    const Shape **shapes = NEW_ARRAY(&scratch, const Shape *, c->parameters.count);
    for (int64_t i = 0; i < c->parameters.count; i++)
        shapes[i] = c->parameters.at[i]->shape;
    ShapeList list = {shapes, c->parameters.count};
    Signature signature = {shape_tuple(c->module->shapes, list), c->root->shape};
    arena_free(&scratch);
    return signature;
}

Place computation_place(const Computation *c)
{
    return (Place){c->module->source, c->span};
}

Instr *computation_add_parameter(Computation *c, const Shape *shape)
{
    Instr *parameter = instr_new(c, c->first, OP_PARAMETER, shape, NO_INSTRS);
    attr_set_int(parameter, ATTR_NUMBER, c->parameters.count);
    VEC_PUSH(&c->module->arena, &c->parameters, parameter);
    return parameter;
}

Instr *computation_index_parameters(Computation *c)
{
    c->parameters = (InstrVec){0};
    FOR_EACH_INSTR(in, c)
        if (in->op == OP_PARAMETER)
            VEC_PUSH(&c->module->arena, &c->parameters, in);
    return computation_sort_parameters(c);
}

Instr *computation_sort_parameters(Computation *c)
{
    Arena *arena = &c->module->arena;
    InstrVec found = c->parameters;
    c->parameters = (InstrVec){NEW_ARRAY(arena, Instr *, found.count), found.count, found.count};
    FOR_EACH(parameter, found) {
        int64_t number = attr_int(*parameter, ATTR_NUMBER);
        if (number < 0 || number >= found.count || c->parameters.at[number])
            return *parameter;
        c->parameters.at[number] = *parameter;
    }
    return NULL;
}

void computation_renumber_parameters(Computation *c)
{
    int64_t count = 0;
    for (int64_t i = 0; i < c->parameters.count; i++) {
        Instr *parameter = c->parameters.at[i];
        if (parameter->removed)
            continue;
        if (count != i)
            attr_set_int(parameter, ATTR_NUMBER, count);
        c->parameters.at[count++] = parameter;
    }
    c->parameters.count = count;
}
