#include "stablehlo/tree.h"

Term *term_new(Tree *tree, Term term)
{
    term.text.at = term.text.at ? term.text.at : "";
    return COPY_ARRAY(&tree->arena, &term, 1);
}

void entries_add(Tree *tree, Entries *entries, Str key, const Term *value)
{
    VEC_PUSH(&tree->arena, entries, {.key = key, .value = value});
}

const Entry *entries_find(Entries entries, const char *key)
{
    Str wanted = str_of(key);
    FOR_EACH(entry, entries)
        if (str_equal(entry->key, wanted))
            return entry;
    return NULL;
}

const Term *entries_get(Entries entries, const char *key)
{
    const Entry *entry = entries_find(entries, key);
    return entry ? entry->value : NULL;
}

Value *region_add_argument(Tree *tree, Region *region, const Shape *shape, const Term *location)
{
    Value *value = NEW(&tree->arena, Value);
    *value = (Value){.shape = shape, .location = location};
    VEC_PUSH(&tree->arena, &region->arguments, value);
    return value;
}

void region_append(Region *region, Operation *op)
{
    *(region->last ? &region->last->next : &region->first) = op;
    region->last = op;
}

void operation_set_results(Tree *tree, Operation *op, ShapeList shapes)
{
    op->results = NEW_ARRAY(&tree->arena, Value, shapes.count);
    op->result_count = shapes.count;
    for (int64_t i = 0; i < shapes.count; i++)
        op->results[i].shape = shapes.at[i];
}
